"""Search for a reason why a condition is not a superprediction set."""

from __future__ import annotations

from collections.abc import Sequence

import mpmath
import numpy as np
from sympy import Expr, Symbol, pi

from symloss.algebra.decide import at_sample, is_nonnegative
from symloss.algebra.given import Given
from symloss.algebra.limits import limit_or_nan
from symloss.algebra.terms import MOST_CLASSES_WORKED_OUT
from symloss.errors import SymlossError
from symloss.geometry.sources.probing import Setting, shown
from symloss.nodes import (
    Stack,
    X,
    gradient,
    substitute,
    write_out,
)
from symloss.numeric.arithmetic import PRECISION_LOCK

_SCALE = Symbol("scale_", positive=True)
_RAYS = 200
_CLASSES_AT_ONCE = 5000
_MARGIN = 1e-6
_SLACK = 1e-12
_SUSPECTS = 3
_OVERFLOWS = 1e5
_LARGEST = 1e300
_DIGITS = 1200
_NEAR_LOG_SCALES = np.arange(-40.0, 41.0)
_FAR_LOG_SCALES = np.arange(-650.0, 651.0, 10)
_RISES = (0.1, 1.0, 30.0, *(10.0**2**k for k in range(1, 9)))


class NoEdgeError(SymlossError):
    """No edge was found. There may be one beyond the range of floats."""


def checked_edge(excess: Expr, parts: Sequence[Expr], setting: Setting) -> np.ndarray:
    """Return points on the edge of the set ``excess <= 0``, or refuse it.

    Each of ``parts`` has to be at most 0 all over the set.
    """
    edge = _edge_points(excess, setting)
    _check_points(excess, edge, setting)
    for inner in edge[:1] if setting.n <= MOST_CLASSES_WORKED_OUT else ():
        _check_at_infinity(parts, inner, setting)
    return edge


def _refusal(fault: str, setting: Setting) -> SymlossError:
    return SymlossError(f"{fault} A superprediction set is convex and closed upward.{setting}")


def _edge_points(excess: Expr, setting: Setting) -> np.ndarray:
    """Return where some rays enter the set. Refuse one that is seen to be empty or everything."""

    def holds(points: np.ndarray) -> np.ndarray:
        return setting.at(excess, X, points) <= 0

    chance, n = np.random.default_rng(0), setting.n
    count = min(_RAYS, 4 + 4000 // n)
    rays = np.exp(chance.normal(size=(count, n)) * np.geomspace(0.02, 12, count)[:, None])
    scales = _NEAR_LOG_SCALES

    def along_rays(scales: np.ndarray) -> np.ndarray:
        runs = np.array_split(np.exp(scales), min(len(scales), 1 + n // _CLASSES_AT_ONCE))
        return np.concatenate([setting.at(excess, X, run[:, None, None] * rays) for run in runs])

    inside = along_rays(scales) <= 0
    if inside.all() or not inside.any():
        scales = _FAR_LOG_SCALES
        far = along_rays(scales)
        # An excess that only tends to 0 underflows, which must not pass for being in the set.
        inside = (far < 0) | ((far == 0) & inside.any())
    if inside.all() or not inside.any():
        size = "every" if inside.any() else "no"
        fault = f"The condition holds at {size} x tried, from 1e-280 to 1e280, with {n} classes."
        raise NoEdgeError(str(_refusal(fault, setting)))
    rays, inside = rays[inside.any(axis=0)], inside[:, inside.any(axis=0)]
    high = scales[inside.argmax(axis=0)]
    low = high - (scales[1] - scales[0])
    for _ in range(40):
        middle = (low + high) / 2
        is_in = holds(np.exp(middle)[:, None] * rays)
        low, high = np.where(is_in, low, middle), np.where(is_in, middle, high)
    # A ray that starts in the set has no edge, so any plain point of it will do.
    plain = scales[np.where(inside, np.abs(scales)[:, None], np.inf).argmin(axis=0)]
    edge = np.exp(np.where(inside[0], plain, high))[:, None] * rays
    return edge[holds(edge)]


def _check_points(excess: Expr, edge: np.ndarray, setting: Setting) -> None:
    """Refuse a set that lacks a point above one of ``edge``, or between two."""
    # A tiny set has tiny excesses, which any slack would hide.
    slack = _SLACK if edge[:1].sum() > _MARGIN else 0

    def is_outside(points: np.ndarray, *, precise: bool = False) -> np.ndarray:
        # Rounding must not decide, so the point has to be outside when moved up a little too.
        near = np.stack([points, points * (1 + _MARGIN)])
        values = setting.at(excess, X, near, precise=precise)
        # Far out, a value may be lost to overflow. Nearer, the condition has no meaning there.
        is_void = np.isnan(values.astype(float)) & (near.max(axis=-1) < _OVERFLOWS)
        return ((values > slack) | is_void).all(axis=0)

    def first_outside(points: np.ndarray) -> int | None:
        suspects = np.flatnonzero(is_outside(points))[:_SUSPECTS]
        with PRECISION_LOCK, mpmath.workdps(_DIGITS):
            return next((k for k in suspects if is_outside(points[k], precise=True)), None)

    chance, n = np.random.default_rng(0), setting.n
    sizes = np.maximum(edge.max(axis=1, keepdims=True), 1)
    for rise in _RISES:
        for lift in (np.arange(n) == chance.integers(n, size=(len(edge), 1)), 1.0):
            above = edge + lift * sizes * np.minimum(rise, _LARGEST / sizes)
            if (k := first_outside(above)) is not None:
                fault = f"The set holds {shown(edge[k])} but not {shown(above[k])}, above it."
                raise _refusal(fault, setting)
    for shift in range(1, min(len(edge), 30)):
        other = np.roll(edge, shift, axis=0)
        if (k := first_outside((edge + other) / 2)) is not None:
            ends = f"{shown(edge[k])} and {shown(other[k])}"
            fault = f"The set is not convex: it holds {ends} but not their midpoint."
            raise _refusal(fault, setting)


def _check_at_infinity(excesses: Sequence[Expr], inner: np.ndarray, setting: Setting) -> None:
    """Refuse a set with a clause that fails in the end, as one entry of a point in it grows.

    A convex set is closed upward if it holds the axes' rays from just one of its points.
    """
    given = Given(setting.n)
    # Sympy would work out a tower of whole numbers.
    start = [pi * (int(entry) + 1) for entry in inner]
    for general in excesses:
        excess = given.sized(at_sample(general, setting.values))
        if is_nonnegative(-gradient(excess, X), given):
            continue
        written = write_out(excess, setting.n)
        for j in range(setting.n):
            ray = Stack(*start[:j], start[j] + 1 / _SCALE, *start[j + 1 :])
            if limit_or_nan(substitute(written, {X: ray}), _SCALE, given).is_extended_positive:
                fault = f"The set holds {shown(inner)} but not points above it with x{j + 1} large."
                raise _refusal(fault, setting)
