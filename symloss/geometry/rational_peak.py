"""Round a numeric maximiser to a rational point, and prove that the point is optimal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import islice, permutations
from typing import Any

import numpy as np
from sympy import Add, Expr, Rational, S, Symbol

from symloss.algebra.limits import limit_from_above
from symloss.exact.conversions import to_fraction
from symloss.exact.duality import EMPTY, Inequality
from symloss.exact.integers import primitive
from symloss.exact.simplex import Tableau
from symloss.geometry.derive import loss_at, loss_of
from symloss.geometry.risk import Risk
from symloss.nodes import (
    CHOICES,
    P,
    Stack,
    contains,
    evaluate,
    sign_of_number,
    substitute,
    write_entries,
)

_LARGEST_DENOMINATOR = 10**5
_COARSE_DENOMINATOR = 60
_LEVEL = 1e-13
_MOST_TRIED = 2
_MOST_CLASSES_AT_KINK = 5
_STEP = Symbol("step_", positive=True)


def rational_peak(risk: Risk, guess: Sequence[float]) -> tuple[Expr, Expr] | None:
    """Return the height and the simplest point near ``guess`` that is proved to be a maximiser."""
    return next(
        filter(None, (_proved_peak(risk, point) for point in _roundings(risk, guess))), None
    )


def _roundings(risk: Risk, guess: Sequence[float]) -> Iterator[tuple[Expr, ...]]:
    """Yield rational points, the simplest first. If the peak is flat, a far one may be on it."""
    n = len(guess)
    grid = [_apportioned(guess, total) for total in range(2, _COARSE_DENOMINATOR + 1)]
    near = [Rational(Fraction(float(q)).limit_denominator(_LARGEST_DENOMINATOR)) for q in guess]
    is_exact = sum(near) == 1 and np.allclose(np.array(near, float), guess, rtol=0, atol=1e-10)
    if not is_exact or max(q.q for q in near) > _COARSE_DENOMINATOR:
        grid = [(Rational(1, n),) * n, *grid]
        top, *heights = evaluate(risk.expr, {P: np.array([guess, *grid], float)}, n).ravel()
        level = (p for p, h in zip(grid, heights, strict=False) if h >= top - _LEVEL * abs(top))
        yield from islice(dict.fromkeys(level), _MOST_TRIED)
    if is_exact:
        yield tuple(near)


def _apportioned(shares: Sequence[float], total: int) -> tuple[Expr, ...]:
    """Round to fractions over ``total`` that still sum to 1."""
    steps = np.diff(np.round(np.cumsum([0, *shares]) * total))
    return tuple(Rational(int(step), total) for step in steps)


def _proved_peak(risk: Risk, point: Sequence[Expr]) -> tuple[Expr, Expr] | None:
    """Return the height and the point, if some supergradient there nowhere exceeds the risk."""
    losses = loss_at(risk, point)
    height = Add(*(q * loss for q, loss in zip(point, losses, strict=True) if q != 0))
    if _nowhere_positive([loss - height for loss in losses]):
        return height, Stack(*point)
    if len(point) > _MOST_CLASSES_AT_KINK or not contains(loss_of(risk), *CHOICES):
        return None
    excesses = {tuple(loss - height for loss in piece) for piece in _tied_losses(risk, point)}
    return (height, Stack(*point)) if _some_mixture_is_nowhere_positive(list(excesses)) else None


def _nowhere_positive(entries: Sequence[Expr]) -> bool:
    return all(sign_of_number(entry) in (0, -1) for entry in entries)


def _tied_losses(risk: Risk, point: Sequence[Expr]) -> Iterator[list[Expr]]:
    """Yield the loss just off ``point``, as it is left for each of some points inside."""
    n = len(point)
    entries = write_entries(loss_of(risk), n)
    for j, k in permutations(range(n), 2):
        # Close to vertex j, a little towards k, and off every other plane of symmetry.
        pull = [10**6 * (i == j) + 10**3 * (i == k) + i + 1 for i in range(n)]
        near = [q + _STEP * (S(w) / sum(pull) - q) for q, w in zip(point, pull, strict=True)]
        at = {P: Stack(*near)}
        yield [limit_from_above(substitute(entry, at), _STEP, risk.given) for entry in entries]


def _some_mixture_is_nowhere_positive(rows: Sequence[Sequence[Expr]]) -> bool:
    if len(rows[0]) == 2:
        # The risk rises towards the point from both sides.
        return all(any(_nowhere_positive([row[y]]) for row in rows) for y in (0, 1))
    if not all(entry.is_Rational for row in rows for entry in row):
        return False
    count = len(rows)
    columns = zip(*rows, strict=True)
    limits: list[Any] = [(0, *(-to_fraction(e) for e in column)) for column in columns]
    limits += [(0, *(int(j == k) for k in range(count))) for j in range(count)]
    limits.append((-1, *[1] * count))
    return Tableau(count, [Inequality(primitive(row)) for row in limits]).floor != EMPTY
