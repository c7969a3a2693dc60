"""Run an expansion with more terms, or case by case in the parameters, until it gives a limit."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import Generic, TypeVar

from sympy import Add, Eq, Expr, Mul, S, StrictGreaterThan, default_sort_key, log
from sympy.logic.boolalg import Boolean

from symloss.algebra.decide import decide
from symloss.algebra.given import Given
from symloss.algebra.series.arithmetic import LENGTHS, Arithmetic
from symloss.algebra.series.expansion import Expansion
from symloss.algebra.series.signs import SignOracle
from symloss.algebra.series.slow import SlowArithmetic
from symloss.algebra.series.terms import CancelledError, NoLimitError, UnknownSignError
from symloss.nodes import (
    Maximum,
    Minimum,
    Node,
    contains,
    is_vector,
    piecewise,
    substitute,
    symbols_of,
)

_MOST_SPLITS = 4
_ATTEMPTS = (
    *((Arithmetic, length) for length in LENGTHS[:-1]),
    (SlowArithmetic, LENGTHS[-2]),
    (Arithmetic, LENGTHS[-1]),
)

Kind = TypeVar("Kind", bound=Expansion)


class Limits(Generic[Kind]):
    """Takes limits along one path. ``expansion`` starts an expansion along it."""

    def __init__(self, expansion: Callable[[Arithmetic], Kind], given: Given) -> None:
        self._signs = SignOracle(given)
        self._start = cache(lambda signs, kind, length: expansion(kind(signs, length)))

    def of(self, expr: Expr, position: int = 0) -> Expr:
        """Return the limit of ``expr``, or of one entry. It may have cases in the parameters."""
        return self._in_case(expr, position, self._signs)

    def truth(self, condition: Boolean) -> Boolean:
        """Return what a condition comes to, close to the end of the path."""
        return self._start(self._signs, *_ATTEMPTS[-1]).truth(condition)

    def _in_case(self, expr: Expr, position: int, signs: SignOracle) -> Expr:
        try:
            for attempt in _ATTEMPTS[:-1]:
                with suppress(CancelledError):
                    return signs.pin(self._start(signs, *attempt).limit(expr, position))
            return signs.pin(self._start(signs, *_ATTEMPTS[-1]).limit(expr, position))
        except UnknownSignError as error:
            quantity = _undecided_part(signs.pin(error.quantity), signs)
            is_of_parameters = symbols_of(quantity) and not (
                is_vector(quantity) or contains(quantity, Node)
            )
            if len(signs.assumed) == _MOST_SPLITS or not is_of_parameters:
                raise
            return self._split(expr, position, signs, quantity)

    def _split(self, expr: Expr, position: int, signs: SignOracle, quantity: Expr) -> Expr:
        found = []
        for condition, case in _cases(quantity, signs):
            try:
                value = self._in_case(expr, position, case)
            except NoLimitError:
                if not isinstance(condition, Eq):
                    raise
                continue  # The formula itself is singular at this value of the parameter.
            if not value.has(S.NaN, S.ComplexInfinity):
                found.append((value, condition, case))
        if not found:
            raise UnknownSignError(quantity)
        *rest, (last, _, _) = found
        pieces = [(value, test) for value, test, case in rest if value != case.pin(last)]
        return _joined(pieces, last)


def _undecided_part(quantity: Expr, signs: SignOracle) -> Expr:
    """Return one factor of unknown sign, so that the cases read well and can be solved."""
    quantity = quantity.as_content_primitive()[1]
    unknown = (factor for factor in Mul.make_args(quantity) if signs.of(factor) is None)
    factor = next(unknown, quantity)
    return factor.base if factor.is_Pow and signs.of(factor.base) is None else factor


def _joined(pieces: list[tuple[Expr, Boolean]], otherwise: Expr) -> Expr:
    """Return the cases as a ``Piecewise``, or as the maximum or minimum that they spell."""
    if pieces and isinstance(pieces[-1][1], StrictGreaterThan):
        value, test = pieces[-1]
        is_continuous = all(tied in (value, otherwise) for tied, _ in pieces)
        if is_continuous and {value, otherwise} == set(test.args):
            return (Maximum if value == test.lhs else Minimum)(value, otherwise)
    return piecewise(*pieces, (otherwise, True))


def _cases(quantity: Expr, signs: SignOracle) -> Iterator[tuple[Boolean, SignOracle]]:
    """Yield the signs that ``quantity`` may have, each as a condition and as what it implies."""
    if quantity.as_coeff_Add()[1].could_extract_minus_sign():
        quantity = -quantity
    left, right = _sides(quantity)
    for sign, condition in ((0, Eq(left, right)), (1, left > right), (-1, left < right)):
        if decide(condition, signs.given) is False:
            continue
        assumed = (*signs.assumed, (quantity, sign))
        if sign:
            yield condition, SignOracle(signs.given.also(condition), assumed, signs.pinned)
        else:
            yield condition, SignOracle(signs.given, assumed, signs.pinned + _solved(left - right))


def _sides(quantity: Expr) -> tuple[Expr, Expr]:
    """Return two expressions that compare as ``quantity`` does with 0."""
    right = -Add(*(term for term in Add.make_args(quantity) if term.could_extract_minus_sign()))
    left = quantity + right
    if isinstance(left, log) and isinstance(right, log):
        return left.args[0], right.args[0]
    return left, right


def _solved(quantity: Expr) -> tuple[tuple[Expr, Expr], ...]:
    """Solve ``quantity = 0`` for a parameter in which it is linear, if there is one."""
    top = quantity.as_numer_denom()[0]
    for symbol in () if contains(top, Node) else sorted(symbols_of(top), key=default_sort_key):
        if (slope := top.diff(symbol)).is_number and slope.is_nonzero:
            return ((symbol, -substitute(top, {symbol: 0}) / slope),)
    return ()
