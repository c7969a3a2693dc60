"""The level at which a weighted excess of scores has a given total, as in sparsemax."""

from __future__ import annotations

from typing import Any

import numpy as np

from symloss.export.arrays.runtime.operations import (
    cumulative,
    dot,
    gather,
    largest,
    order,
    true_count,
)

_FEWEST_FILTERED = 2048
_FEW_ROWS = 1 / 16


def water_level(xp: Any, z: Any, volume: Any) -> Any:
    """Return the t at which ``sum(max(z - t, 0))`` is ``volume``, which is positive."""
    if xp is np and z.ndim == 2 and z.size >= _FEWEST_FILTERED:
        return _by_masking(z, volume) if z.strides[0] < z.strides[1] else _by_filtering(z, volume)
    ranked = gather(xp, z, order(xp, -z))
    counts = cumulative(xp, xp.ones_like(ranked))
    return largest(xp, (cumulative(xp, ranked) - volume) / counts)


def _by_filtering(z: np.ndarray, volume: Any) -> np.ndarray:
    """Michelot's method: raise the level to what the entries above it need, until none drops."""
    level = largest(np, z) - volume
    places = np.flatnonzero(z >= level)
    values, rows = z.ravel()[places], places // z.shape[1]
    while True:
        sums, counts = (np.bincount(rows, terms, len(z))[:, None] for terms in (values, None))
        level = (sums - volume) / counts
        kept = np.flatnonzero(values >= level[:, 0][rows])
        if len(kept) == len(rows):
            return level
        rows, values = rows[kept], values[kept]


def _by_masking(z: np.ndarray, volume: Any) -> np.ndarray:
    """Do the same for short rows, in which it is quicker to leave every entry where it is."""
    level = largest(np, z) - volume
    live, finite = z >= level, np.maximum(z, level)
    counts = true_count(live)
    while True:
        level = (dot(np, live, finite) - volume) / counts
        live &= finite >= level
        before, counts = counts, true_count(live)
        moving = np.flatnonzero(counts < before)
        if len(moving) <= _FEW_ROWS * len(z):
            break
    if len(moving):
        level[moving] = _by_filtering(z[moving], np.broadcast_to(volume, level.shape)[moving])
    return level
