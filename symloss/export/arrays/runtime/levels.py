"""The level above which the scores' excesses, or their squares, have a given total.

Sparsemax and 1.5-entmax are such levels. Once the classes above it are known, it has a formula.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from symloss.export.arrays.runtime.operations import (
    cumulative,
    dot,
    gather,
    largest,
    order,
    smallest,
    total,
    true_count,
)

_FEWEST_UNSORTED = 2048
_FEW_ENTRIES = 0.15
_FEW_ROWS = 1 / 8
_MOST_ROUNDS = 6
_ROUNDING = 1e-15


def water_level(xp: Any, z: Any, volume: Any, power: float) -> Any:
    """Return the t at which ``sum(max(z - t, 0)^power)`` is ``volume``. The power is 1 or 2."""
    if xp is not np or z.ndim != 2 or z.size < _FEWEST_UNSORTED or np.ndim(volume):
        return _by_sorting(xp, z, volume, power)
    level = largest(np, z) - volume ** (1 / power)
    live = z >= level
    if z.strides[0] > z.strides[1] and np.count_nonzero(live) < _FEW_ENTRIES * z.size:
        return _by_filtering(z, level, live, volume, power)
    return _by_masking(z, level, live, volume, power)


def _rise(xp: Any, count: Any, excess: Any, surplus: Any, power: float) -> Any:
    """Return the rise that sheds a surplus of volume, if no class crosses the level meanwhile."""
    if power == 1:
        return surplus / count
    return surplus / (excess + xp.sqrt((excess * excess - count * surplus).clip(0.0, np.inf)))


def _by_sorting(xp: Any, z: Any, volume: Any, power: float) -> Any:
    ranked = gather(xp, z, order(xp, -z))
    counts = cumulative(xp, xp.ones_like(ranked))
    if power == 1:
        return largest(xp, (cumulative(xp, ranked) - volume) / counts)
    depth = ranked[..., :1] - ranked
    # This is the volume that lies above each score.
    filled = cumulative(xp, depth * depth) + depth * (counts * depth - 2 * cumulative(xp, depth))
    live = filled < volume
    level = smallest(xp, xp.where(live, ranked, ranked[..., :1]))
    excess, count = xp.where(live, ranked - level, 0.0), largest(xp, xp.where(live, counts, 1.0))
    return level + _rise(xp, count, total(xp, excess), dot(xp, excess, excess) - volume, power)


def _by_masking(z: Any, start: Any, live: Any, volume: float, power: float) -> Any:
    """Move the level to what the classes above it need, until few rows change their classes."""
    level, excess, counts = start, np.empty_like(z), true_count(live)
    heights, floor = z, start
    for _ in range(_MOST_ROUNDS):
        np.subtract(heights, floor, out=excess).clip(0.0, np.inf, excess)
        first = total(np, excess)
        surplus = (first if power == 1 else dot(np, excess, excess)) - volume
        rise = _rise(np, counts, first, surplus, power)
        level = level + rise
        # With a power of 1 the level only rises, so the excess is all that the cache need hold.
        heights, floor = (excess, rise.clip(0.0, np.inf)) if power == 1 else (z, level)
        before, counts = counts, true_count(heights > floor)
        moving = np.flatnonzero(counts != before)
        if len(moving) <= _FEW_ROWS * len(z):
            break
    if len(moving):
        z, start = z[moving], start[moving]
        level[moving] = _by_filtering(z, start, z >= start, volume, power)
    return level


def _by_filtering(z: Any, start: Any, live: Any, volume: float, power: float) -> Any:
    """Raise the level from below, and drop the entries that it passes, until none is in doubt."""
    places, level = np.flatnonzero(live), start[:, 0]
    rows = places // z.shape[1]
    excess = z.ravel()[places] - level[rows]
    while True:
        counts, first = (np.bincount(rows, terms, len(z)) for terms in (None, excess))
        filled = first if power == 1 else np.bincount(rows, excess * excess, len(z))
        rise = _rise(np, counts, first, filled - volume, power)
        # Newton's step for the norm never passes the level, as that rise may.
        safe = rise if power == 1 else (filled - np.sqrt(filled * volume)) / first
        left = excess - safe[rows]
        kept = np.flatnonzero(left >= 0)
        if len(kept) == len(rows):
            doubtful = np.where(safe > _ROUNDING * np.sqrt(volume), rise, -np.inf)
            if not (excess < doubtful[rows]).any():
                return (level + rise)[:, None]
        level, rows, excess = level + safe, rows[kept], left[kept]
