"""The level at which a weighted excess of scores has a given total, as in sparsemax."""

from __future__ import annotations

from typing import Any

import numpy as np

from symloss.export.arrays.runtime.operations import cumulative, gather, largest, order

_FEWEST_FILTERED = 2048


def water_level(xp: Any, z: Any, volume: Any) -> Any:
    """Return the t at which ``sum(max(z - t, 0))`` is ``volume``, which is positive."""
    if xp is np and z.ndim == 2 and z.size >= _FEWEST_FILTERED:
        return _by_filtering(z, volume)
    ranked = gather(xp, z, order(xp, -z))
    counts = cumulative(xp, xp.ones_like(ranked))
    return largest(xp, (cumulative(xp, ranked) - volume) / counts)


def _by_filtering(z: np.ndarray, volume: Any) -> np.ndarray:
    """Michelot's method: raise the level to what the entries above it need, until none drops."""
    level = largest(np, z) - volume
    by_columns = z.flags.f_contiguous
    places = np.flatnonzero((z >= level).ravel("F" if by_columns else "C"))
    values = z.ravel("F" if by_columns else "C")[places]
    rows = places % len(z) if by_columns else places // z.shape[1]
    while True:
        sums, counts = (np.bincount(rows, terms, len(z))[:, None] for terms in (values, None))
        level = (sums - volume) / counts
        kept = np.flatnonzero(values >= level[:, 0][rows])
        if len(kept) == len(rows):
            return level
        rows, values = rows[kept], values[kept]
