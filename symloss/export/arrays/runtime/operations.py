"""Operations across the classes, which are the last axis. A scalar keeps that axis, of length 1."""

from __future__ import annotations

from typing import Any

import numpy as np

TIE_ULPS = 4
_MANY_ENTRIES = 2048
"""On fewer, the plainest numpy function is the quickest."""
_SHORT_ROW = 32
FEW_CLASSES = 48
"""With at most this many, maxima and running sums are quicker on arrays laid out by columns."""


def _is_row_major(v: Any) -> bool:
    return v.ndim == 2 and abs(v.strides[0]) > abs(v.strides[1])


def _is_large(xp: Any, v: Any) -> bool:
    return xp is np and isinstance(v, np.ndarray) and v.ndim == 2 and v.size >= _MANY_ENTRIES


def maximum(xp: Any, u: Any, v: Any, out: Any = None) -> Any:
    """Return the larger. numpy writes it to ``out``, if that is given."""
    # numpy's maximum has no vector loop for a constant, but its clip does.
    if isinstance(u, float) and _is_large(xp, v):
        return v.clip(u, np.inf, out)
    return np.maximum(u, v, out=out) if xp is np else xp.maximum(u, v)


def sparse_power(xp: Any, v: Any, exponent: Any) -> Any:
    """Return a power of entries that are often 0, each of which numpy would take by itself."""
    if not (_is_large(xp, v) and np.all(exponent > 0)):
        return v**exponent
    zeros = (v == 0.0).astype(float)
    return (v + zeros) ** exponent - zeros


def total(xp: Any, v: Any) -> Any:
    if xp is not np:
        return xp.sum(v, axis=-1, keepdims=True)
    if (_is_large(xp, v) or _is_row_major(v)) and len(v) > 16:
        # On few rows `@` would keep Python's lock, which other threads are waiting for.
        return np.dot(v, np.ones(v.shape[1], np.result_type(v, 1.0)))[:, None]
    return np.add.reduce(v, axis=-1, keepdims=True)


def dot(xp: Any, u: Any, v: Any) -> Any:
    if _is_large(xp, v) and u.shape == v.shape and not _is_row_major(v):
        return np.einsum("ij,ij->i", u, v)[:, None]
    if xp is not np or (u.ndim == v.ndim and (not _is_row_major(v) or v.shape[-1] < _SHORT_ROW)):
        return total(xp, u * v)
    return v @ u[:, None] if u.ndim == 1 else np.vecdot(u, v)[..., None]


def true_count(flags: np.ndarray) -> np.ndarray:
    """Count the flags of each row, in the narrowest integers that will do."""
    kind = np.min_scalar_type(flags.shape[-1])
    return flags.view(np.uint8).sum(axis=-1, dtype=kind, keepdims=True)


def product(xp: Any, v: Any) -> Any:
    return xp.prod(v, axis=-1, keepdims=True)


def largest(xp: Any, v: Any) -> Any:
    if _is_large(xp, v) and v.flags.c_contiguous:
        return np.maximum.reduceat(v.ravel(), np.arange(0, v.size, v.shape[1]))[:, None]
    return xp.max(v, axis=-1, keepdims=True)


def smallest(xp: Any, v: Any) -> Any:
    return xp.min(v, axis=-1, keepdims=True)


def entry(xp: Any, v: Any, position: Any) -> Any:
    """Return the same entry of every row, counting from 1."""
    return v[..., int(position) - 1 : int(position)]


def pick(xp: Any, v: Any, label: Any) -> Any:
    """Return the entry of each row that its label names, counting from 0."""
    if xp is np and v.ndim == 2 and len(v) == len(label) > 1 and v.flags.forc:
        return v.ravel("K").take(_places(v, label))
    return gather(xp, v, label)


def with_entry(xp: Any, is_marked: Any, entry: Any, v: Any, label: Any) -> Any:
    """Return ``v`` with another entry in each row, at the class that is marked by its label."""
    if not (_is_large(xp, v) and v.shape == is_marked.shape and v.dtype == float and len(v) > 1):
        return xp.where(is_marked, entry, v)
    v = v.copy("K")
    v.ravel("K")[_places(v, label)] = entry
    return v


def _places(v: np.ndarray, label: np.ndarray) -> np.ndarray:
    """Return where in memory each row's labelled entry lies."""
    row, column = (stride // v.itemsize for stride in v.strides)
    return label * column + np.arange(0, row * len(v), row)[:, None]


def spread(xp: Any, scalar: Any, index: Any) -> Any:
    """Repeat a scalar at every class."""
    return scalar + 0.0 * index


def stack(xp: Any, *entries: Any) -> Any:
    arrays = xp.broadcast_arrays(*(xp.asarray(entry) for entry in entries))
    return xp.concat([array if array.ndim else array[..., None] for array in arrays], axis=-1)


def cumulative(xp: Any, v: Any) -> Any:
    if xp is not np or _is_row_major(v) or v.size < 256 * v.shape[-1]:
        return xp.cumsum(v, axis=-1)
    sums = v.copy("F")
    for column in range(1, v.shape[1]):
        sums[:, column] += sums[:, column - 1]
    return sums


def tails(xp: Any, v: Any) -> Any:
    return xp.flip(cumulative(xp, xp.flip(v, axis=-1)), axis=-1)


def before(xp: Any, v: Any) -> Any:
    """Sum the earlier entries."""
    return xp.concat([0.0 * v[..., :1], cumulative(xp, v[..., :-1])], axis=-1)


def after(xp: Any, v: Any) -> Any:
    """Sum the later entries."""
    return xp.concat([tails(xp, v[..., 1:]), 0.0 * v[..., :1]], axis=-1)


def peak(xp: Any, v: Any) -> Any:
    """Return the label of the largest entry."""
    if xp is not np or _is_row_major(v) or v.size < 64 * v.shape[-1]:
        return xp.argmax(v, axis=-1, keepdims=True)
    return largest(
        np, (v == largest(np, v)) * np.arange(v.shape[-1], dtype=np.min_scalar_type(v.shape[-1]))
    ).astype(np.intp)


def marks(xp: Any, label: Any, index: Any) -> Any:
    if xp is np and len(index) <= FEW_CLASSES and label.ndim == 2:
        return (index[:, None] == label.T + 1.0).T
    return index == label + 1


def order(xp: Any, key: Any) -> Any:
    return xp.argsort(key, axis=-1)


def gather(xp: Any, v: Any, positions: Any) -> Any:
    if v.ndim == 1:
        return v[..., positions]
    return xp.take_along_axis(v, positions if positions.ndim > 1 else positions[None], axis=-1)


def scatter(xp: Any, v: Any, positions: Any) -> Any:
    """Undo ``gather``."""
    return gather(xp, v, xp.argsort(positions, axis=-1))


def level(xp: Any, sums: Any, key: Any) -> Any:
    """Give each entry the sum at the last entry whose key, which is sorted, ties with its own."""
    if xp is np and not (key[..., 1:] == key[..., :-1]).any():
        return sums
    sums, key = xp.broadcast_arrays(sums, key)
    step = 1
    while step < key.shape[-1]:
        ahead = xp.where(key[..., step:] == key[..., :-step], sums[..., step:], sums[..., :-step])
        sums = xp.concat([ahead, sums[..., -step:]], axis=-1)
        step *= 2
    return sums


def indicator(xp: Any, truth: Any) -> Any:
    return truth.astype(float) if xp is np else xp.where(truth, 1.0, 0.0)


def attains(xp: Any, piece: Any, top: Any) -> Any:
    return piece >= top


def reaches(xp: Any, piece: Any, top: Any) -> Any:
    """Say where ``piece`` ties with the largest piece, as far as rounding can tell."""
    slack = TIE_ULPS * xp.finfo(top.dtype).eps
    return piece >= top * xp.where(top > 0.0, 1 - slack, 1 + slack)
