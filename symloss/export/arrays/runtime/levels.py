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
_ROUGH_ROUNDS = {1: 2, 2: 3}
"""By the power: how many moves are made in single precision."""
_MOST_ROUNDS = 4
_ROUNDING = 1e-15


def water_level(xp: Any, z: Any, top: Any, volume: Any, power: float) -> Any:
    """Return the t at which ``sum(max(z - t, 0)^power)`` is ``volume``.

    The power is 1 or 2, and ``top`` is the largest z.
    """
    if xp is not np or z.ndim != 2 or z.size < _FEWEST_UNSORTED or np.ndim(volume):
        return _by_sorting(xp, z, volume, power)
    level = np.full((len(z), 1), top - volume ** (1 / power))
    if z.strides[0] > z.strides[1] and np.count_nonzero(live := z >= level) < _FEW_ENTRIES * z.size:
        return _by_filtering(z, level, live, volume, power)
    return _by_masking(z, level, volume, power)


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


def _moved(z: Any, level: Any, volume: float, power: float) -> tuple[Any, Any]:
    """Return the level that the classes above ``level`` need, and how many they are."""
    excess = z - level
    counts, first = true_count(excess > 0.0), total(np, excess.clip(0.0, np.inf, excess))
    surplus = (first if power == 1 else dot(np, excess, excess)) - volume
    return level + _rise(np, counts, first, surplus, power), counts


def _by_masking(z: Any, start: Any, volume: float, power: float) -> Any:
    """Move the level until few rows change their classes. The first moves need few digits."""
    rough, level = z.astype(np.float32), start.astype(np.float32)
    for _ in range(_ROUGH_ROUNDS[int(power)]):
        level = _moved(rough, level, volume, power)[0]
    for _ in range(_MOST_ROUNDS):
        level, counts = _moved(z, level.astype(float), volume, power)
        moving = np.flatnonzero((true_count(z > level) != counts) | (counts == 0))
        if len(moving) <= _FEW_ROWS * len(z):
            break
    if 0 < len(moving) * z.shape[1] < _FEWEST_UNSORTED:
        level[moving] = _by_sorting(np, z[moving], volume, power)
    elif len(moving):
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
