"""Operations across the classes, which are the last axis. A scalar keeps that axis, of length 1."""

from __future__ import annotations

from typing import Any

import numpy as np

_TIE_ULPS = 4


def total(xp: Any, v: Any) -> Any:
    return xp.sum(v, axis=-1, keepdims=True)


def product(xp: Any, v: Any) -> Any:
    return xp.prod(v, axis=-1, keepdims=True)


def largest(xp: Any, v: Any) -> Any:
    return xp.max(v, axis=-1, keepdims=True)


def smallest(xp: Any, v: Any) -> Any:
    return xp.min(v, axis=-1, keepdims=True)


def entry(xp: Any, v: Any, position: Any) -> Any:
    """Return the same entry of every row, counting from 1."""
    return v[..., int(position) - 1 : int(position)]


def pick(xp: Any, v: Any, label: Any) -> Any:
    """Return the entry of each row that its label names, counting from 0."""
    return gather(xp, v, label)


def stack(xp: Any, *entries: Any) -> Any:
    arrays = xp.broadcast_arrays(*(xp.asarray(entry) for entry in entries))
    return xp.concat([array if array.ndim else array[..., None] for array in arrays], axis=-1)


def cumulative(xp: Any, v: Any) -> Any:
    return xp.cumsum(v, axis=-1)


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
    return xp.argmax(v, axis=-1, keepdims=True)


def marks(xp: Any, label: Any, index: Any) -> Any:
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
    slack = _TIE_ULPS * xp.finfo(top.dtype).eps
    return piece >= top * xp.where(top > 0.0, 1 - slack, 1 + slack)
