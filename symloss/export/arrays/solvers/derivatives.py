"""Give derivatives to what numpy found on the host."""

from __future__ import annotations

import math
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from symloss.errors import SymlossError

HIGHEST_ORDER = 3


def as_rows(xp: Any, inputs: Any, index: Any, entrywise: bool) -> tuple[Any, tuple[Any, ...]]:
    """Return the inputs' common leading shape, and each input with one row a problem."""
    parts = [part + 0.0 * index[: None if entrywise else 1] for part in inputs]
    parts = [part[..., None] for part in parts] if entrywise else parts
    shape = np.broadcast_shapes(*(tuple(part.shape[:-1]) for part in parts))
    wide = (xp.broadcast_to(part, (*shape, part.shape[-1])) for part in parts)
    return shape, tuple(xp.reshape(part, (-1, part.shape[-1])) for part in wide)


def unpacked(xp: Any, solve: Any, shapes: Any, inputs: Any) -> list[Any]:
    """Run ``solve`` in numpy, and split each row of its result into arrays of these shapes."""
    count, ends = inputs[0].shape[0], [0, *accumulate(map(math.prod, shapes))]
    packed = xp.on_host(solve, xp.broadcast_to(inputs[0][:, :1], (count, ends[-1])), *inputs)
    parts = (packed[:, start:end] for start, end in pairwise(ends))
    return [xp.reshape(part, (count, *shape)) for part, shape in zip(parts, shapes, strict=True)]


def infinitesimal(xp: Any, value: Any, where: Any) -> Any:
    """Return zeros that have the derivatives of ``value``, where they are wanted."""
    value = xp.where(where, value, 0.0)
    return value - xp.frozen(value)


def up_to_highest_order(xp: Any, value: Any) -> Any:
    """Return ``value`` plus a zero, each of whose derivatives is such a zero, until one raises."""

    def zero(order: int, at: Any) -> Any:
        if order > HIGHEST_ORDER:
            raise SymlossError(
                f"Through a root or an optimum, derivatives go up to order {HIGHEST_ORDER}."
            )
        return xp.zero_with_slope(partial(zero, order + 1), at)

    return value + zero(0, value)
