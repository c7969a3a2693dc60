"""The roots of many increasing functions at once, by Newton's method inside a bracket."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from symloss.errors import SymlossError
from symloss.numeric.arithmetic import Floats, arithmetic_of, is_finite
from symloss.numeric.rows import Rows

Residual = Callable[[np.ndarray, np.ndarray], Sequence[Any]]
"""``residual(t, rows)`` gives the values and slopes, at ``t``, of the problems numbered ``rows``.

``rows`` is the same array from call to call until some problems finish. A slope may be nan.
"""

_PLAIN_STEPS = 16
_SMALL = 0.375
"""A residual below this power of the precision is not beside a pole, or a steep kink."""
_SLIVER, _UNDERFLOWING = 1e-13, 1e-100
_CLOSING = 1e-4
"""Shrinking steps of this relative length are always trusted, or many bits would take many cuts."""
_TRUSTED_STEPS = 12
"""After this many steps, every other one cuts the bracket unless the root is already near."""


@dataclass
class _Search(Rows):
    rows: Any
    lower: Any
    upper: Any
    below: Any
    """The greatest point known to lie before the root, which is at first ``lower``."""
    above: Any
    blind: Any
    """-1 or 1 if the residual is nan at ``below`` or at ``above``, and otherwise 0."""
    move: Any
    """The length of the last step."""
    reach: Any
    """By what factor the next cut closes in on an end of the bracket."""


def find_roots(
    residual: Residual, lower: Any, upper: Any, start: Any = None, *, is_smooth: bool = False
) -> tuple[Any, Any]:
    """Find, for each row, the least t in [lower, upper] beyond which the residual is >= 0.

    The ends and the optional first guess are 1-D arrays, of floats or of mpmath numbers. The ends
    may be infinite, and the residual nan there. A root has full relative accuracy at any scale, and
    is an end exactly if the sign never changes. A row that is undefined gives nan. Return the
    roots, and the last slopes that were seen beside them. Where floats fall short and more digits
    might not, the root is nan and the slope infinite. If the slope ``is_smooth``, the last step
    need not be confirmed.
    """
    numbers = arithmetic_of(lower)
    roots, slopes = (numbers.full(len(lower), math.nan) for _ in range(2))
    with np.errstate(all="ignore"):
        # Ends that are equal in theory may have crossed by rounding.
        upper = np.where(
            lower - upper <= abs(upper) * (64 * numbers.eps), np.maximum(lower, upper), upper
        )
        rows = np.flatnonzero(lower <= upper)
        start = np.full(len(lower), math.nan) if start is None else start
        start = numbers.array(start)
        reach = numbers.eps ** (0.45 if is_smooth else 0.7)
        rows = _plain_newton(residual, rows, (lower, upper), start, reach, roots, slopes)
        narrow = lower[rows] == upper[rows]
        roots[rows[narrow]], rows = lower[rows[narrow]], rows[~narrow]
        if len(rows):
            _safeguarded(residual, rows, lower[rows], upper[rows], start[rows], roots, slopes)
    return roots, slopes


def root_between(
    values: Callable[[Any], Any], points: Any, lower: Any, upper: Any
) -> tuple[Any, Any, Any]:
    """Return the last of each row's ``points`` before the root, and a bracket that holds no other.

    ``values(t)`` gives every row's residual, as a column. With no such point, the lower end serves.
    """
    # The lower end may be one of the points, and must not have passed it by rounding.
    lower, rows = lower - abs(lower) * _SLIVER, np.arange(len(lower))
    points = np.sort(np.broadcast_to(points, (len(rows), points.shape[-1])), axis=1)
    width = int((points < upper[:, None]).any(axis=0).sum())
    last, count = lower, np.zeros(len(rows), np.intp)
    for bit in reversed(range(width.bit_length())):
        tried = np.minimum(count + (1 << bit), width)
        t = points[rows, tried - 1]
        is_before = (t <= lower) | ((t < upper) & (values(t)[:, 0] < 0))
        count, last = np.where(is_before, tried, count), np.where(is_before, t, last)
        upper = np.where(is_before, upper, np.minimum(t, upper))
    return last, np.maximum(last, lower), upper


def _plain_newton(
    residual: Residual, rows: Any, ends: Any, start: Any, reach: Any, roots: Any, slopes: Any
) -> Any:
    """Take a few steps, from the guess or else the upper end, with no safeguard.

    That is enough for most problems, and on short rows the safeguards cost more than the residual.
    A step within a ratio ``reach`` is the last, if the steps shrink as they should. Return the
    rows that need more.
    """
    numbers, left = arithmetic_of(start), [rows[:0]]
    low, high, t = (part if len(rows) == len(part) else part[rows] for part in (*ends, start))
    t = np.where(
        (low <= t) & (t <= high), t, np.where(high < math.inf, high, np.maximum(2 * low, 1))
    )
    moved = 0 * t
    for remaining in range(_PLAIN_STEPS, -1, -1):
        if not len(rows):
            break
        value, slope = residual(t, rows)
        before, step = t, numbers.divide(value, slope)
        t = t - step
        if t.dtype == float and not t.min() > 0:
            # A positive root that the step overshoots may be tiny, so step in its logarithm.
            past = np.flatnonzero((t <= 0) & (low >= 0))
            t[past] = before[past] * np.exp(-step[past] / before[past])
        t = np.minimum(np.maximum(t, low), high)
        earlier, moved, size = moved, abs(t - before), abs(t)
        going = moved > size * reach
        if 2 * np.count_nonzero(going) > len(rows) and remaining:
            continue
        shrinkage = numbers.divide(moved, earlier)
        is_quadratic = moved * shrinkage * shrinkage <= size * numbers.eps
        is_noise = (shrinkage > 0.9) & (shrinkage < math.inf) & (moved <= size * numbers.eps**0.66)
        going |= (moved > size * numbers.eps**0.77) & ~(is_quadratic | is_noise)
        # Steps are short beside a pole too, but the value is not small there.
        outward = ((value < 0) & (before == high)) | ((value >= 0) & (before == low))
        is_small = (abs(value) < numbers.eps**_SMALL) | (outward & is_finite(value))
        sound = ~going & (slope > 0) & (slope < math.inf) & is_small
        done = slice(None) if sound.all() else np.flatnonzero(sound)
        roots[rows[done]], slopes[rows[done]] = t[done], slope[done]
        left.append(rows[(~going | (remaining == 0)) & ~sound])
        kept = np.flatnonzero(going)
        rows, t, low, high, moved = (part[kept] for part in (rows, t, low, high, moved))
    return np.concatenate(left)


def _safeguarded(
    residual: Residual, rows: Any, lower: Any, upper: Any, t: Any, roots: Any, slopes: Any
) -> None:
    numbers, count = arithmetic_of(t), len(t)
    memory = (np.zeros(count, int), numbers.full(count, math.inf), numbers.full(count, 2))
    search = _Search(rows, lower, upper, lower, upper, *memory)
    if (unset := ~((lower < t) & (t < upper))).any():
        t[unset] = _cut(search[unset], numbers)
    for step in range(4 * numbers.bits + 200):
        value, slope = residual(t, search.rows)
        trusted = step < _TRUSTED_STEPS or step % 2 == 0
        t, done = _advance(search, t, value, slope, trusted, numbers)
        if done.any():
            hidden = _is_hidden(search) & (t.dtype == float)
            roots[search.rows[done]] = np.where(hidden, math.nan, t)[done]
            slopes[search.rows[done]] = np.where(hidden, math.inf, slope)[done]
            search, t = search[~done], t[~done]
        if not len(t):
            return
    if t.dtype != float:
        raise SymlossError("The search for a root does not converge. Check its equation.")
    slopes[search.rows] = math.inf


def _is_hidden(search: _Search) -> Any:
    """Say where a bracket has closed on a stretch of nan, in which the root may lie anywhere."""
    end = np.where(search.blind < 0, search.lower, search.upper)
    closed = search.above - search.below <= _SLIVER * abs(search.above)
    beside_end = abs(search.above - end) <= np.maximum(_SLIVER * abs(end), _UNDERFLOWING)
    return (search.blind != 0) & closed & is_finite(end) & ~beside_end


def _advance(
    search: _Search, t: Any, value: Any, slope: Any, trusted: bool, numbers: Floats
) -> tuple[Any, Any]:
    """Narrow the bracket. Return the next points, and which of them are roots."""
    lost = _narrow(search, t, value)
    step = np.where((slope > 0) & (slope < math.inf), numbers.divide(value, slope), math.nan)
    length, following = abs(step), t - step
    # Steps are short beside a pole too, and a pole can only lie at an end.
    clearance = np.minimum(t - search.lower, search.upper - t)
    scale = np.where(abs(value) < numbers.eps**_SMALL, abs(t), np.minimum(abs(t), clearance))
    relative, shrinkage = numbers.divide(length, scale), numbers.divide(length, search.move)
    quadratic = (relative * shrinkage**2 <= numbers.eps) & (search.move < math.inf)
    done = (length <= scale * (2 * numbers.eps)) | (quadratic & (relative <= numbers.eps**0.7))
    near = relative <= numbers.eps**0.5
    slow = ~(shrinkage <= 0.4)
    # Near the root, slow progress means rounding error, and a longer step brackets it closely.
    following = np.where(near & slow & ~done, t - 4 * step, following)
    inside = (search.below < following) & (following < search.above)
    stuck = ~(done | (inside & (near | (~slow & (trusted | (relative < _CLOSING))))))
    if stuck.any():
        part = search[stuck]
        cut = _cut(part, numbers)
        closed = ~((part.below < cut) & (cut < part.above))
        following[stuck], done[stuck] = np.where(closed, _closed_root(part), cut), closed
        search.reach[stuck] = np.minimum(part.reach**2, numbers.huge**0.125)
    search.move = abs(following - t)
    following = np.minimum(np.maximum(following, search.lower), search.upper)
    following[lost] = math.nan
    return following, done | lost


def _narrow(search: _Search, t: Any, value: Any) -> Any:
    """Move one side of each bracket to ``t``. Return the rows that are undefined."""
    before, after = value < 0, value >= 0
    blank = ~(before | after)
    if blank.any() or search.blind.any():
        # A residual may overflow to nan on the way to an end, if it is defined elsewhere.
        low = (search.below == search.lower) | (search.blind < 0)
        high = (search.above == search.upper) | (search.blind > 0)
        before, after = before | (blank & low & ~high), after | (blank & high & ~low)
        side = after.astype(int) - before
        search.blind = np.where(blank, side, np.where(side == search.blind, 0, search.blind))
        blank = side == 0
    search.below, search.above = np.where(before, t, search.below), np.where(after, t, search.above)
    return blank


def _closed_root(search: _Search) -> Any:
    """Return the root of a bracket that holds no more numbers."""
    at_lower = (search.below == search.lower) | (search.blind < 0)
    root = np.where(search.blind > 0, search.upper, search.above)
    return np.where(at_lower, search.lower, np.where(search.below == 0, search.below, root))


def _cut(search: _Search, numbers: Floats) -> Any:
    """Return a point that splits each bracket, in order of magnitude as well as in length."""
    # Mirror the brackets so that their positive side is the longer.
    flip = -search.below > search.above
    low = np.where(flip, -search.above, search.below)
    high = np.where(flip, -search.below, search.above)
    fresh_below, fresh_above = search.below == search.lower, search.above == search.upper
    fresh_low = np.where(flip, fresh_above, fresh_below) | (low == 0)
    fresh_high = np.where(flip, fresh_below, fresh_above)

    middle = low / 2 + high / 2
    geometric = numbers.sqrt(abs(low)) * numbers.sqrt(abs(high))
    cut = np.where((low > 0) & (high > 4 * low), geometric, middle)
    # An end that has never moved may be the root, so the cuts gallop towards it.
    gap = (high - low) / search.reach
    down = low + np.maximum(gap, np.maximum(abs(low) * numbers.eps, numbers.tiny))
    up = high - np.maximum(gap, high * numbers.eps)
    cut = np.where(fresh_low & ~fresh_high, np.minimum(down, cut), cut)
    cut = np.where(fresh_high & ~fresh_low & (high <= 4 * low), np.maximum(up, cut), cut)
    outward = np.minimum(np.maximum(low * search.reach, search.reach / 2), numbers.huge)
    cut = np.where(is_finite(high), cut, outward)
    straddles = (low < 0) & ~(fresh_below & fresh_above & is_finite(high))
    cut = np.where(straddles | (high <= numbers.tiny), numbers.array(0), cut)
    return np.where(flip, -cut, cut)
