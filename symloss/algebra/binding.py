"""Give values to parameters, checking their conditions and taking limits where needed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress

from sympy import And, Basic, Expr, S, Symbol
from sympy.logic.boolalg import Boolean

from symloss.algebra.given import Given
from symloss.algebra.limits import limit_at
from symloss.algebra.series.terms import NoLimitError
from symloss.algebra.terms import singular_parts
from symloss.errors import SymlossError, UndefinedTestError
from symloss.nodes import (
    Binder,
    N,
    Node,
    Stack,
    Vector,
    contains,
    depends_on,
    is_vector,
    owner,
    substitute,
    symbols_of,
    write_entries,
)

Values = Mapping[Symbol, Expr]

_STEP = Symbol("step_", real=True)


def bound_given(given: Given, n: int | None, values: Values) -> Given:
    """Return what is still assumed once ``values`` are put in; raise if they break a condition."""
    n = class_count(given, n, values)
    left = []
    for clause in And.make_args(given.condition):
        left.append(bound_condition(clause, n, values))
        if left[-1] is S.false:
            names = {owner(symbol) for symbol in symbols_of(clause)}
            chosen = {**values, N: n}.items()
            listed = ", ".join(f"{symbol} = {value}" for symbol, value in chosen if symbol in names)
            raise SymlossError(f"{listed} breaks the condition {clause}.")
    return Given(n, And(*left))


def class_count(given: Given, n: int | None, values: Values) -> int | None:
    """Return the number of classes that the loss, ``n`` and any vector values agree on."""
    counts = {"the loss": given.n, "n": n}
    counts |= {s.name: len(value.args) for s, value in values.items() if isinstance(value, Stack)}
    known = {name: count for name, count in counts.items() if count is not None}
    if len(set(known.values())) > 1:
        listed = ", ".join(f"{count} from {name}" for name, count in known.items())
        raise SymlossError(f"The numbers of classes differ: {listed}.")
    return next(iter(known.values()), None)


def bound_condition(condition: Boolean, n: int | None, values: Values) -> Boolean:
    """Put ``values`` into a condition, deciding it entry by entry where vectors are now known."""
    try:
        condition = Given(n).sized(substitute(condition, values))
    except UndefinedTestError:
        return S.false
    known = not any(isinstance(symbol, Vector) for symbol in symbols_of(condition))
    if n is None or not known or not contains(condition, Node):
        return condition
    entries = write_entries(condition, n)
    return And(*entries) if is_vector(condition) else entries[0]


def bound_expr(expr: Basic, given: Given, values: Values) -> Expr:
    """Put ``values`` into ``expr``, taking the limit at a removable singularity."""
    direct = {s: v for s, v in values.items() if isinstance(s, Vector) or symbols_of(v)}
    # A stack of equal entries has told the number of classes, and may now collapse.
    plain = {s: v.func(*v.args) if v.args else v for s, v in direct.items()}
    if _is_undefined_at(expr, plain, given.n):
        expr = _limit_beside(expr, given, plain)
    else:
        expr = substitute(expr, plain)
    given = Given(given.n, bound_condition(given.condition, given.n, direct))
    for symbol in sorted(values.keys() - direct.keys(), key=lambda s: s.name):
        expr = limit_at(expr, symbol, values[symbol], given)
        left = bound_condition(given.condition, given.n, {symbol: values[symbol]})
        given = Given(given.n, S.true if left is S.false else left)
    return expr


def _limit_beside(expr: Basic, given: Given, values: Values) -> Expr:
    """Move one value by a step. Where several meet in a divisor, their path would matter."""
    (symbol, value), *others = values.items()
    divisors = (part for part in singular_parts(expr) if depends_on(part, symbol))
    is_joint = is_vector(symbol) and not all(map(is_vector, divisors))
    if not (others or is_joint):
        beside = {symbol: value + _STEP}
        near = Given(given.n, bound_condition(given.condition, given.n, beside))
        with suppress(NoLimitError):
            return limit_at(substitute(expr, beside), _STEP, S.Zero, near)
    listed = ", ".join(f"{name} = {entries}" for name, entries in values.items())
    raise NoLimitError(f"The formula divides by zero at {listed}, and no limit was found there.")


def _is_undefined_at(expr: Basic, values: Values, n: int | None) -> bool:
    """Say whether these vectors or formulas make ``expr`` divide by zero, at any class."""

    def entries(part: Basic) -> Sequence[Expr]:
        there = substitute(part, values)
        return write_entries(there, n) if n and contains(there, Stack) else [there]

    divisors = (part for part in singular_parts(expr) if not symbols_of(part).isdisjoint(values))
    is_suspect = not contains(expr, Binder) and any(0 in entries(part) for part in divisors)
    return is_suspect and any(entry.has(S.NaN, S.ComplexInfinity) for entry in entries(expr))
