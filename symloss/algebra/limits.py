"""Limits in a scalar, through aggregates, with the number of classes left as a symbol."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, lru_cache

from sympy import And, Basic, Expr, Function, Piecewise, S, Symbol, log

from symloss.algebra.given import Given
from symloss.algebra.kinks import NOT_CONTINUOUS
from symloss.algebra.series.cases import Limits
from symloss.algebra.series.index_free import IndexFree
from symloss.algebra.series.radicals import raised
from symloss.algebra.series.signs import SignOracle
from symloss.algebra.series.terms import NoLimitError, line
from symloss.algebra.terms import MOST_CLASSES_WORKED_OUT
from symloss.algebra.tidy import tidy
from symloss.errors import SymlossError
from symloss.nodes import (
    INDEX,
    Binder,
    Entry,
    N,
    Root,
    Stack,
    Within,
    contains,
    depends_on,
    is_vector,
    mapped,
    piecewise,
    subexpressions,
    substitute,
    symbols_of,
    write_entries,
    write_out,
)

_FIRST_CLASSES = 12
_INFINITE = (S.Infinity, S.NegativeInfinity)
_UNDEFINED = (S.NaN, S.ComplexInfinity)


def limit_at(expr: Expr, symbol: Symbol, value: Expr, given: Given) -> Expr:
    """Put ``value`` for ``symbol``; where that is singular or infinite, take the limit.

    It is taken from each side that ``given`` allows, and must be finite and the same on both.
    """
    value = S(value)
    if not depends_on(expr, symbol):
        return expr
    there = _given_at(symbol, value, given)
    is_uneven = _is_singular_at_some_classes(expr, symbol, value, given.n)
    if not (value.is_infinite or is_uneven):
        try:
            return _substituted(expr, symbol, value, SignOracle(there))
        except NoLimitError:
            pass
    try:
        sides = _sides(symbol, value, given, there)
        first, *others = (_limit(expr, symbol, value, side, there) for side in sides)
        if first.is_infinite or (is_uneven and first.has(*_INFINITE)):
            raise NoLimitError("it is infinite")
        if any(
            first != other and not SignOracle(there).vanishes(first - other) for other in others
        ):
            raise NoLimitError("the limits from the two sides differ")
    except NoLimitError as error:
        raise NoLimitError(
            f"The formula has no limit that can be found at {symbol} = {value}: {error}. "
            f"Give {symbol} another value, or give the other parameters and n theirs first."
        ) from None
    return first


def limit_from_above(expr: Expr, t: Symbol, given: Given) -> Expr:
    """Return the limit as ``t`` falls to 0, which may be infinite."""
    try:
        return _limit(expr, t, S.Zero, 1, _given_at(t, S.Zero, given))
    except NoLimitError as error:
        raise NoLimitError(f"No limit of {expr} can be found: {error}.") from None


@lru_cache(maxsize=256)
def limit_or_nan(expr: Expr, t: Symbol, given: Given) -> Expr:
    """Return the limit as ``t`` falls to 0, or nan if none can be found."""
    try:
        return limit_from_above(expr, t, given)
    except SymlossError:
        return S.NaN


def _given_at(symbol: Symbol, value: Expr, given: Given) -> Given:
    """Return what is still known of the other parameters once ``symbol`` has reached ``value``."""
    parts = And.make_args(given.condition)
    if value.is_infinite:
        return Given(given.n, And(*(part for part in parts if not depends_on(part, symbol))))
    kept = []
    for part in parts:
        try:
            kept.append(substitute(part, {symbol: value}))
        except TypeError:  # The condition divides by zero there.
            continue
    return Given(given.n, And(*(part for part in kept if part is not S.false)))


def _along(symbol: Symbol, value: Expr, side: int, given: Given) -> Limits[IndexFree]:
    return Limits(lambda using: IndexFree(using, {symbol: line(value, S(side))}), given)


def _sides(symbol: Symbol, value: Expr, given: Given, there: Given) -> list[int]:
    if value.is_infinite:
        return [1]
    condition = And(*(part for part in And.make_args(given.condition) if depends_on(part, symbol)))
    truths = {side: _along(symbol, value, side, there).truth(condition) for side in (1, -1)}
    return [side for side, truth in truths.items() if truth is not S.false] or [1, -1]


def _substituted(expr: Expr, symbol: Symbol, value: Expr, signs: SignOracle) -> Expr:
    @cache
    def visit(node: Basic) -> Basic:
        if not depends_on(node, symbol):
            return node
        if node.is_Symbol:
            return substitute(node, {symbol: value})
        return _rebuilt(node, visit, signs)

    return visit(expr)


def _limit(expr: Expr, symbol: Symbol, value: Expr, side: int, given: Given) -> Expr:
    if _is_singular_at_some_classes(expr, symbol, value, given.n):
        return _class_by_class(expr, symbol, value, side, given)
    try:
        return _for_all_classes(expr, symbol, value, side, given)
    except NoLimitError:
        is_few = 0 < (given.n or 0) <= MOST_CLASSES_WORKED_OUT
        if not (value.is_infinite and is_few and _tells_classes_apart(expr)):
            raise
    return _class_by_class(expr, symbol, value, side, given)


def _class_by_class(expr: Expr, symbol: Symbol, value: Expr, side: int, given: Given) -> Expr:
    if given.n is None:
        raise NoLimitError("it is singular for some classes only")
    entries = write_entries(expr, given.n) if is_vector(expr) else [write_out(expr, given.n)]
    limits = [_for_all_classes(entry, symbol, value, side, given) for entry in entries]
    return Stack(*limits) if is_vector(expr) else limits[0]


def _for_all_classes(expr: Expr, symbol: Symbol, value: Expr, side: int, given: Given) -> Expr:
    """Expand only the smallest subexpressions that need it, so that the rest keep their form."""
    limits, signs = _along(symbol, value, side, given), SignOracle(given)
    failures: dict[Basic, NoLimitError] = {}

    @cache
    def visit(node: Basic) -> Basic:
        if not depends_on(node, symbol):
            return node
        if node in failures:
            raise failures[node]
        try:
            if not (node.is_Symbol or isinstance(node, NOT_CONTINUOUS)):
                return _rebuilt(node, finite, signs)
        except NoLimitError:
            if isinstance(node, Binder):
                raise
        try:
            return tidy(limits.of(node), given)
        except NoLimitError as error:
            failures[node] = error
            raise

    def finite(node: Basic) -> Basic:
        limit = visit(node)
        if limit is not node and limit.has(*_INFINITE) and not limit.has(Root):
            raise NoLimitError("it is infinite")
        return limit

    return visit(expr)


def _tells_classes_apart(expr: Expr) -> bool:
    is_uneven = contains(expr, Stack, Within) or INDEX in symbols_of(expr)
    return is_uneven and not contains(expr, Binder)


def _is_singular_at_some_classes(expr: Expr, symbol: Symbol, value: Expr, n: int | None) -> bool:
    """Say whether a divisor vanishes at some classes only. A series takes them all alike."""
    if value.is_infinite or not _tells_classes_apart(expr):
        return False
    if n is None and contains(expr, Within):  # A sum's limits may leave that class out.
        return False
    for node in subexpressions(expr):
        is_divisor = isinstance(node, log) or (node.is_Pow and not node.exp.is_positive)
        base = node.args[0] if is_divisor else S.One
        if is_vector(base) and depends_on(base, symbol) and _tells_classes_apart(base):
            there = substitute(base, {symbol: value})
            if n is not None and (n <= MOST_CLASSES_WORKED_OUT or contains(there, Stack, Within)):
                entries = write_entries(there, n)
            else:
                places = (*range(1, min(n or _FIRST_CLASSES, _FIRST_CLASSES) + 1), n or N)
                entries = tuple(Entry(there, place) for place in places)
            if 0 in entries and any(entry != 0 for entry in entries):
                return True
    return False


def _rebuilt(node: Basic, visit: Callable[[Basic], Basic], signs: SignOracle) -> Basic:
    """Rebuild ``node`` from the values of its arguments. Raise if it is singular at them."""
    if isinstance(node, Piecewise):
        pieces = []
        for piece, condition in node.args:
            if (truth := visit(condition)) is not S.false:
                pieces.append((visit(piece), truth))
            if truth is S.true:
                break
        result = piecewise(*pieces)
    elif node.is_Pow:
        base, exponent = map(visit, node.args)
        is_zero = (
            base != node.base and not exponent.is_positive and signs.vanishes(base)
        ) or base == 0
        if is_zero and signs.of(exponent) != 1:
            raise NoLimitError("it divides by zero")
        result = S.Zero if is_zero else raised(base, exponent)
    elif isinstance(node, log) and signs.vanishes(visit(node.args[0])):
        raise NoLimitError("it takes the logarithm of zero")
    else:
        result = mapped(node, visit)
    if result in _UNDEFINED or (isinstance(node, Function) and result.is_infinite):
        raise NoLimitError("it is not defined")
    if isinstance(result, Root) and not depends_on(result.residual, result.bound):
        raise NoLimitError("its equation holds for every value of the unknown")
    return result
