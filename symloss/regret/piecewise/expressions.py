"""Between sympy expressions in ``u1, u2, ...`` and exact piecewise-linear forms."""

from __future__ import annotations

import re
from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache

from sympy import Abs, Add, And, Basic, Eq, Expr, Mul, Ne, Not, Or, Piecewise, Rel, S, Symbol, sign
from sympy.logic.boolalg import Boolean, BooleanFunction

from symloss.errors import SymlossError, TooLargeError, WitnessedError
from symloss.exact.conversions import to_fraction, to_rational
from symloss.exact.integers import Rational
from symloss.exact.polyhedra import unit
from symloss.nodes import (
    Indicator,
    Maximum,
    Minimum,
    parameter,
    subexpressions,
    substitute,
    symbols_of,
)
from symloss.regret.piecewise.conditions import (
    AllOf,
    AnyOf,
    Atom,
    Choice,
    Condition,
    Junction,
    compared,
)
from symloss.regret.piecewise.counts import is_plainly_empty
from symloss.regret.piecewise.forms import Form, largest, weighted_sum
from symloss.regret.piecewise.search import case_tally, expected_cases, find_point, settled

MAX_DIMENSION = 1000
"""The largest number that a coordinate of the report may have."""


def coordinate(position: int) -> Symbol:
    """Return the symbol of one coordinate of the report, counted from 1."""
    return parameter(f"u{position}")


def in_coordinates(expr: Basic) -> Basic:
    """Return ``expr`` with a bare ``u`` as ``u1``. Any name that is no coordinate is an error."""
    named = substitute(expr, {parameter("u"): coordinate(1)})
    dimension_of([named])
    return named


def dimension_of(exprs: Iterable[Basic]) -> int:
    """Return the largest number of a coordinate in ``exprs``; 1 if there is none."""
    symbols = {symbol for expr in exprs for symbol in symbols_of(expr)}
    return max(map(_position, sorted(symbols, key=lambda symbol: symbol.name)), default=1)


def require_rational(number: Expr) -> Fraction:
    """Return a sympy number as a ``Fraction``, or refuse it if it is not rational."""
    if not number.is_Rational:
        raise SymlossError(
            f"{number} is not a rational number, and polyhedral bounds are worked out in exact "
            "rationals. Give a fraction or a decimal."
        )
    return to_fraction(number)


def to_number(value: Rational | float) -> Expr:
    """Return a rational as sympy's. The only float in use is infinity."""
    return S.Infinity if isinstance(value, float) else to_rational(value)


def to_numbers(values: Iterable[Rational]) -> tuple[Expr, ...]:
    """Return rationals as sympy's."""
    return tuple(map(to_number, values))


def show(values: Iterable[Rational]) -> str:
    """Return a point as text, such as ``(1, -1/2)``."""
    return f"({', '.join(map(str, values))})"


def is_piecewise_linear(expr: Basic) -> bool:
    """Say whether ``expr`` has no curved part, whatever its coefficients are."""
    varying = [arg for arg in expr.args if symbols_of(arg)]
    if isinstance(expr, Mul) and sum(not _is_step(factor) for factor in varying) > 1:
        return False
    is_flat = isinstance(expr, Add | Mul | Abs | Maximum | Minimum | Piecewise | Indicator | sign)
    is_logic = not isinstance(expr, Expr)
    return not varying or ((is_flat or is_logic) and all(map(is_piecewise_linear, varying)))


@lru_cache(maxsize=1 << 12)
def to_form(expr: Expr) -> Form:
    """Return a piecewise-linear expression as a form."""
    if not symbols_of(expr):
        return Form([require_rational(expr)])
    if isinstance(expr, Symbol):
        position = _position(expr)
        return Form(unit(position, position + 1))
    if isinstance(expr, Add):
        return weighted_sum([1] * len(expr.args), map(to_form, expr.args))
    if isinstance(expr, Maximum):
        return largest(map(to_form, expr.args))
    if isinstance(expr, Minimum):
        return -largest(-to_form(arg) for arg in expr.args)
    if isinstance(expr, Abs):
        inner = to_form(expr.args[0])
        return largest([inner, -inner])
    varying = [factor for factor in Mul.make_args(expr) if symbols_of(factor)]
    if isinstance(expr, Mul) and len(varying) == 1:
        weight = Mul(*(factor for factor in expr.args if factor is not varying[0]))
        return weighted_sum([require_rational(weight)], [to_form(varying[0])])
    for node in subexpressions(expr):
        if branches := _branches(node):
            return _to_choice(expr, node, branches)
    raise SymlossError(
        f"{expr} is not piecewise linear. Use sums, rational multiples, max, min and abs."
    )


@lru_cache(maxsize=1 << 12)
def to_condition(claim: Boolean) -> Condition:
    """Return a condition on piecewise-linear expressions as a ``Condition``."""
    if claim in (S.true, S.false):
        return AllOf(()) if claim is S.true else AnyOf(())
    if isinstance(claim, And | Or):
        return (AllOf if isinstance(claim, And) else AnyOf)(map(to_condition, claim.args))
    if isinstance(claim, Not):
        return to_condition(claim.args[0]).negation
    if isinstance(claim, BooleanFunction):
        return to_condition(claim.to_nnf(simplify=False))
    if isinstance(claim, Eq | Ne):
        gap = to_form(claim.lhs) - to_form(claim.rhs)
        equal = AllOf([compared(gap), compared(-gap)])
        return equal if isinstance(claim, Eq) else equal.negation
    if isinstance(claim, Rel):
        return compared(to_form(claim.gts) - to_form(claim.lts), claim.rel_op in ("<", ">"))
    raise SymlossError(f"{claim} is not a condition. Write one such as u1 >= 0.")


@lru_cache(maxsize=1 << 12)
def from_form(form: Form) -> Expr:
    """Return a form whose terms are all maxima as an expression."""
    constant, *slopes = to_numbers(form.linear)
    kinks = (Maximum(*map(from_form, term.pieces)) for term in form.terms)
    return Add(
        constant,
        *(slope * coordinate(k) for k, slope in enumerate(slopes, 1) if slope),
        *map(Mul, to_numbers(form.terms.values()), kinks),
    )


def from_condition(condition: Condition) -> Boolean:
    """Return a condition as sympy's, with the constant of each inequality on the right."""
    if isinstance(condition, Junction):
        return (And if isinstance(condition, AllOf) else Or)(*map(from_condition, condition.parts))
    assert isinstance(condition, Atom)
    varying, factor = condition.form.shape()
    level = to_number(-factor * condition.form.linear[0])
    claim = Rel(from_form(varying), level, ">" if condition.strict else ">=", evaluate=False)
    if varying.is_constant:
        return claim.doit()
    starts_negative = not varying.terms and next(filter(None, varying.linear)) < 0
    return claim.reversedsign if starts_negative else claim


def require_cover(conditions: Iterable[Condition], dimension: int, fault: str) -> None:
    """Raise unless some condition holds at every point. ``fault`` has a place for a bare one."""
    last_first = list(conditions)[::-1]
    # The last is usually True, and even setting up a search is slow with many coordinates.
    if any(isinstance(condition, AllOf) and not condition.parts for condition in last_first):
        return
    if is_plainly_empty(uncovered := AnyOf(last_first).negation):
        return
    if probe := find_point(
        uncovered, dimension, case_tally([expected_cases(uncovered, dimension)])
    ):
        point = settled(probe, dimension, uncovered)
        raise WitnessedError(fault.format(show(point)), to_numbers(point))


def _branches(node: Basic) -> list[tuple[Expr, Boolean]]:
    """Return the values that a switch takes, each with its condition. Other nodes have none."""
    if isinstance(node, Indicator):
        return [(S.One, node.args[0] >= 0), (S.Zero, S.true)]
    if isinstance(node, sign):
        return [(S.One, node.args[0] > 0), (-S.One, node.args[0] < 0), (S.Zero, S.true)]
    return [tuple(pair) for pair in node.args] if isinstance(node, Piecewise) else []


def _to_choice(expr: Expr, switch: Basic, branches: list[tuple[Expr, Boolean]]) -> Form:
    conditions = [to_condition(claim) for _, claim in branches]
    require_cover(
        conditions,
        dimension_of([switch]),
        "A Piecewise has no value at u = {}. End it with a piece whose condition is True.",
    )
    pieces = (to_form(expr.xreplace({switch: value})) for value, _ in branches)
    return Form((), {Choice(pieces, conditions): 1})


def _is_step(expr: Basic) -> bool:
    """Say whether ``expr`` depends on the report only through the conditions of switches."""
    parts = [value for value, _ in _branches(expr)] or expr.args
    return not expr.is_Symbol and all(map(_is_step, parts))


def _position(symbol: Symbol) -> int:
    if symbol.name == "u":
        raise SymlossError(
            "A sum over u runs over one score for each label, and only in a surrogate. Write this "
            "one out, in u1, u2, ..."
        )
    match = re.fullmatch(r"u([1-9][0-9]{0,8})", symbol.name)
    if not match or int(match[1]) > MAX_DIMENSION:
        raise (TooLargeError if match else SymlossError)(
            f"{symbol.name} is not a coordinate of the report. Those are u1, u2, ..., up to "
            f"u{MAX_DIMENSION}; give a number in place of any other name."
        )
    return int(match[1])
