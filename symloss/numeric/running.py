"""Running sums in the order of a key."""

import numpy as np


def running_sum(terms: np.ndarray, key: np.ndarray) -> np.ndarray:
    """For each entry, sum ``terms`` over the entries whose ``key`` is at most its own."""
    for way in (1, -1) if key.ndim == 1 else ():
        if (np.diff(key[::way]) > 0).all():
            return np.cumsum(terms[..., ::way], axis=-1)[..., ::way]
    terms, key = np.broadcast_arrays(terms, key)
    size = key.shape[-1]
    order = np.argsort(key, axis=-1)
    ranked = np.take_along_axis(key, order, axis=-1)
    sums = np.cumsum(np.take_along_axis(terms, order, axis=-1), axis=-1)
    # Tied entries all take the sum at the last of them.
    ends = np.full(key.shape, size - 1)
    ends[..., :-1] = np.where(ranked[..., 1:] != ranked[..., :-1], np.arange(size - 1), size - 1)
    ends = np.minimum.accumulate(ends[..., ::-1], axis=-1)[..., ::-1]
    result = np.empty_like(sums)
    np.put_along_axis(result, order, np.take_along_axis(sums, ends, axis=-1), axis=-1)
    return result
