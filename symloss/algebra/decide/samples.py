"""Values of parameters that satisfy their conditions, for numeric checks and searches."""

from __future__ import annotations

import random
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import lru_cache
from math import inf
from typing import Any

import numpy as np
from sympy import And, Basic, Eq, Expr, Symbol, ordered
from sympy.logic.boolalg import Boolean

from symloss.algebra.decide.bounds import bounds, range_of
from symloss.algebra.decide.facts import Case, cases_of
from symloss.algebra.decide.ranges import Range
from symloss.algebra.given import Given, parameters_of
from symloss.exact.conversions import to_rational
from symloss.nodes import Evaluator, Stack, SumOver, Vector, derivative, substitute, symbols_of

SAMPLE_CLASSES = 3
"""The length of a vector parameter's value when the number of classes is not fixed."""

_TRIES_A_SAMPLE = 40
_NEAR_END = 100
# None is 0, 1/2 or a whole number, where formulas tend to be singular or special.
_DISTANCES = tuple(Fraction(k, 10) for k in (17, 3, 26, 7, 13, 43, 1, 9, 22, 74, 11, 4, 34))
_SHARES = tuple(Fraction(k, 100) for k in (35, 70, 15, 55, 90, 45, 5, 80, 30, 65, 97))


def sample_parameters(
    exprs: Basic | Iterable[Basic], given: Given, count: int = 3
) -> list[dict[Symbol, Any]]:
    """Return up to ``count`` distinct values of the parameters, the same in every run.

    A scalar's value is a sympy rational, and a vector's a tuple of them. With no parameters the
    answer is ``[{}]``; it is ``[]`` if no values were found that satisfy the conditions.
    """
    parts = [exprs] if isinstance(exprs, Basic) else exprs
    return [dict(found) for found in _samples(parameters_of(*parts, given.condition), given, count)]


def ends_of(symbol: Symbol, given: Given) -> Iterator[tuple[Expr | None, Expr]]:
    """Yield each finite end of a parameter's range, if it is closed, and a value just inside."""
    span = range_of(symbol, given)
    step = to_rational(min(span.high - span.low, 1)) / _NEAR_END
    for (end, is_closed), inwards in zip(span.ends, (step, -step), strict=True):
        if abs(end) != inf:
            yield to_rational(end) if is_closed else None, to_rational(end) + inwards


def samples_near_ends(expr: Basic, given: Given) -> list[dict[Symbol, Any]]:
    """Return the first sample with each scalar in turn moved close to an end of its range."""
    moved = (
        sample | {symbol: inside}
        for sample in sample_parameters(expr, given, 1)
        for symbol in sample
        if not isinstance(symbol, Vector)
        for _, inside in ends_of(symbol, given)
    )
    return [each for each in moved if _holds(given.condition, each, given.n or SAMPLE_CLASSES)]


def at_sample(expr: Expr, values: dict[Symbol, Any]) -> Expr:
    """Put in values that ``sample_parameters`` gave."""
    entries = {s: Stack(*v) if isinstance(v, tuple) else v for s, v in values.items()}
    return substitute(expr, entries)


@lru_cache(maxsize=256)
def _samples(parameters: tuple[Symbol, ...], given: Given, count: int) -> list[dict[Symbol, Any]]:
    if not parameters:
        return [{}]
    n = given.n or SAMPLE_CLASSES
    found: list[dict[Symbol, Any]] = []
    for values in _candidates(parameters, given, n, count * _TRIES_A_SAMPLE):
        if values not in found and _holds(given.condition, values, n):
            found.append(values)
        if len(found) == count:
            break
    return found


def _candidates(
    parameters: tuple[Symbol, ...], given: Given, n: int, count: int
) -> Iterator[dict[Symbol, Any]]:
    cases, chance = cases_of(given), random.Random(0)
    for attempt in range(count if cases else 0):
        case, turn = cases[attempt % len(cases)], attempt // len(cases)
        values: dict[Symbol, Any] = {}
        for k, symbol in enumerate(parameters):
            allowed = bounds(symbol, case)
            if isinstance(symbol, Vector):
                entries = [_pick(allowed, chance.randrange(1000)) for _ in range(n)]
                values[symbol] = _with_total(entries, symbol, case)
            else:
                values[symbol] = _pick(allowed, chance.randrange(1000) if k else turn)
        yield _meeting_equations(values, Given(n).sized(given.condition))


def _pick(allowed: Range, turn: int) -> Expr:
    if allowed.is_bounded:
        return to_rational(
            allowed.low + (allowed.high - allowed.low) * _SHARES[turn % len(_SHARES)]
        )
    distance = _DISTANCES[turn % len(_DISTANCES)]
    if allowed.low != -inf:
        return to_rational(allowed.low + distance)
    if allowed.high != inf:
        return to_rational(allowed.high - distance)
    return to_rational(-distance if turn % 3 == 2 else distance)


def _with_total(entries: list[Expr], vector: Vector, case: Case) -> tuple[Expr, ...]:
    """Scale the entries so that their sum is in its range."""
    allowed, total = case.ranges.get(SumOver(vector)), sum(entries)
    scale = 1 if allowed is None or total == 0 else _pick(allowed, 1) / total
    return tuple(entry * scale for entry in entries)


def _meeting_equations(values: dict[Symbol, Any], condition: Boolean) -> dict[Symbol, Any]:
    """Move one scalar onto each equation, by a Newton step, which is exact if it is linear."""
    scalars = {symbol: value for symbol, value in values.items() if not isinstance(symbol, Vector)}
    for equation in ordered(part for part in And.make_args(condition) if isinstance(part, Eq)):
        gap = equation.lhs - equation.rhs
        if symbols_of(gap) and symbols_of(gap) <= set(scalars):
            moved = parameters_of(gap)[-1]
            step = substitute(gap / derivative(gap, moved), scalars)
            if step.is_number and step.is_finite:
                scalars[moved] -= step
    return {**values, **scalars}


def _holds(condition: Boolean, values: dict[Symbol, Any], n: int) -> bool:
    evaluate = Evaluator(values, n)
    return all(
        np.allclose(evaluate(part.lhs), evaluate(part.rhs), rtol=1e-13, atol=1e-13)
        if isinstance(part, Eq)
        else np.all(evaluate(part))
        for part in And.make_args(condition)
    )
