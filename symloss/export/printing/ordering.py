"""The order in which a paper would write terms and factors."""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum, auto

from sympy import Abs, Add, Basic, Expr, Function, Mul, Piecewise, S, Symbol, exp

from symloss.export.printing.traits import has_operator, symbol_count, varies
from symloss.nodes import (
    INDEX,
    Aggregate,
    Coordinate,
    Entry,
    Indicator,
    Lead,
    Named,
    P,
    Q,
    RunningSum,
    Share,
    V,
    Within,
    X,
    is_vector,
    owner,
    symbols_of,
)
from symloss.nodes.restated import Gaps

_SELECTORS = (Indicator, Lead, Share, Within)

IsNamed = Callable[[Basic], bool]
Power = tuple[Expr, Expr]
"""A base and its exponent."""


def ordered_terms(total: Expr) -> list[Expr]:
    """Order a sum from simple to complex, but a polynomial in parameters by falling degree."""
    terms = Add.make_args(total)
    if is_polynomial(total):
        return sorted(terms, key=lambda term: (-_degree(term), _spelling(term)))
    return sorted(terms, key=simplicity)


def is_polynomial(total: Expr) -> bool:
    """Say whether a sum is a polynomial in the parameters alone."""
    return not varies(total) and all(map(_is_monomial, Add.make_args(total)))


def _is_monomial(term: Expr) -> bool:
    powers = (factor.as_base_exp() for factor in Mul.make_args(term) if not factor.is_Rational)
    return all(base.is_Symbol and power.is_Integer and power > 0 for base, power in powers)


def _degree(term: Expr) -> int:
    return sum(f.as_base_exp()[1] for f in Mul.make_args(term) if not f.is_Rational)


def _spelling(expr: Basic) -> tuple[tuple[str, int], ...]:
    if isinstance(expr, Named):
        stem, _, number = expr.label.partition("_")
        return ((stem, int(number)),) if number.isdigit() else ((expr.label, 0),)
    return tuple(
        sorted(
            (owner(s).name, s.position if isinstance(s, Coordinate) else 0)
            for s in symbols_of(expr)
        )
    )


def simplicity(term: Expr) -> tuple[object, ...]:
    """Return a key that sorts numbers first, then parameters, letters, and sums over classes."""
    rest = term.as_coeff_Mul()[1]
    return (
        not term.is_Number,
        varies(rest),
        has_operator(rest),
        symbol_count(rest),
        _spelling(rest),
        rest.exp if rest.is_Pow and rest.exp.is_Rational else 0,
    )


class _Place(IntEnum):
    """The order of the factors in a term."""

    NUMBER = auto()
    PARAMETER = auto()
    WEIGHT = auto()
    ARGUMENT = auto()
    BRACKET = auto()
    ROOT = auto()
    INDICATOR = auto()
    FUNCTION = auto()
    OPERATOR = auto()


def factor_key(power: Power, is_named: IsNamed) -> tuple[object, ...]:
    """Return a key that sorts the factors of a term."""
    base, exponent = power
    place = _place(base, exponent, is_named)
    return (
        place,
        isinstance(base, Named) and varies(base.body),
        not base.is_Atom,
        _spelling(base),
        symbol_count(base),
    )


def _place(base: Expr, exponent: Expr, is_named: IsNamed) -> _Place:
    if is_selector(base):
        return _Place.INDICATOR
    if base.is_NumberSymbol or (base.is_Number and not varies(exponent)):
        return _Place.NUMBER
    if base == INDEX:
        return _Place.PARAMETER
    if isinstance(base, Entry) and base.args[0].is_Symbol:
        return _Place.ARGUMENT
    if base.is_Symbol and varies(base):
        is_argument = owner(base) in (P, Q, V, X) or base.name.endswith("_")
        return _Place.ARGUMENT if is_argument else _Place.WEIGHT
    if is_named(base) or isinstance(base, Named | Symbol):
        return _Place.WEIGHT if is_vector(base) else _Place.PARAMETER
    if isinstance(base, Aggregate | RunningSum | Gaps | Piecewise) and exponent is S.One:
        return _Place.OPERATOR
    if isinstance(base, Function) and not isinstance(base, exp | Abs):
        return _Place.FUNCTION
    if exponent is S.Half or isinstance(base, exp):
        return _Place.ROOT
    if base.is_Add and exponent is S.One and _is_coefficient(base):
        return _Place.PARAMETER
    return _Place.BRACKET


def is_selector(expr: Expr) -> bool:
    """Say whether ``expr`` prints as a condition in square brackets."""
    return isinstance(expr.body if isinstance(expr, Named) else expr, _SELECTORS)


def _is_coefficient(total: Expr) -> bool:
    """Say whether a sum is one like ``a - 1``, of parameters or of a named scalar."""
    name, constant = ordered_terms(total)[-1], total.as_coeff_Add()[0]
    is_offset = symbol_count(total) == 3 and constant.p < 0 and isinstance(name, Named)
    return not varies(total) or (is_offset and not is_vector(total))
