"""A formula's derivatives as multilinear forms, worked out by differences among balls.

The k-th derivative at x is linear in each of its *slots*: weights for the values, and then k
directions. With one slot open it is a vector. Every derivative and transpose of that vector is
another such vector, so no Jacobian is ever stored.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from symloss.export.arrays.runtime.balls import BallArrays, Balls, balls, each
from symloss.export.arrays.runtime.calling import Kernels
from symloss.export.arrays.runtime.checks import Signature
from symloss.export.arrays.runtime.precise import pinned, spread_of
from symloss.nodes.solving.batch import kept_guesses

Kernel = Callable[..., Any]

_STEP = 2.0**-36
_PAST_POLE = 2.0**-96
_NEGLIGIBLE = 2.0**-44
"""An error is, if it is this small beside the values themselves."""


def filled(slots: Sequence[Any], value: Any) -> list[Any]:
    """Put a value in the open slot."""
    return [value if slot is None else slot for slot in slots]


def with_slot(slots: Sequence[Any], place: int, value: Any) -> list[Any]:
    """Replace a slot. ``None`` opens it."""
    return [*slots[:place], value, *slots[place + 1 :]]


@dataclass(frozen=True, eq=False)
class Derivatives:
    """Those of one formula, in a vector x that holds its points and then its parameters."""

    signature: Signature
    kernels: Kernels
    shapes: list[tuple[int, ...]]
    n: int
    most: float
    """The size at which a derivative is cut off."""

    @property
    def width(self) -> int:
        return self.n if self.signature.per_class else 1

    def shape(self, x: Any, slots: Sequence[Any]) -> tuple[int, ...]:
        """Return the shape of what goes in the open slot."""
        return (*x.shape[:-1], self.width) if slots[0] is None else tuple(x.shape)

    def at(self, x: np.ndarray, slots: Sequence[Any]) -> np.ndarray:
        """Return the derivative in each row. The value itself counts as 0."""
        out = np.zeros(self.shape(x, slots))
        closed = [slot for slot in slots if slot is not None]
        is_asked = np.all([slot.any(axis=-1) for slot in closed], axis=0) if closed else False
        for row in map(tuple, np.argwhere(is_asked)):
            given = [None if slot is None else slot[row] for slot in slots]
            is_known = all(np.isfinite(part[row]).all() for part in (x, *closed))
            with kept_guesses(), np.errstate(all="ignore"):
                out[row] = self._in_row(x[row], *given) if is_known else math.nan
        return out.clip(-self.most, self.most)

    def _in_row(self, x: np.ndarray, weights: Any, *slots: Any) -> np.ndarray:
        directions, scales = [slot for slot in slots if slot is not None], self._scales(x)
        spreads = spread_of(x[None])

        def pin(function: Kernel, width: int) -> np.ndarray:
            def run(_: Any) -> Balls:
                size = abs(self._values(balls(x)))
                size = size if weights is None else _total(size * abs(weights)) / scales.max()
                for direction in directions:
                    size = size * (abs(direction).max() / scales.max())
                found = _difference(function, balls(x), directions, scales)
                return each(_settled, found, size)[None]

            return pinned(run, spreads, width)[0]

        if weights is None:
            return pin(self._values, self.width)
        found = np.full(len(x), math.nan)
        if "gradient" in self.kernels:
            found = pin(partial(self._run, self.kernels["gradient"], balls(weights[None])), len(x))
        if np.isnan(found).any():  # The gradient's formula may be 0 times infinity.
            found = pin(partial(self._by_coordinates, weights, scales), len(x))
        return found

    def _scales(self, x: np.ndarray) -> np.ndarray:
        """Return, for each entry, a length within which the formula has no singularity."""
        lengths: dict[str, Kernel] = {
            "scores": np.ones_like,
            "unit": lambda p: np.minimum(p, 1 - p),
        }
        kinds = (*self.signature.domains, *[""] * len(self.shapes))
        parts = zip(kinds, self._parts(x), strict=False)
        scales = np.hstack([lengths.get(kind, abs)(part) for kind, part in parts])
        return np.where(scales > 0, scales, 1.0)

    def _parts(self, x: Any) -> list[Any]:
        starts = accumulate(map(math.prod, self.shapes), initial=0)
        pairs = zip(starts, self.shapes, strict=False)
        return [x[start : start + shape[0]] if shape else x[start] for start, shape in pairs]

    def _run(self, kernel: Kernel, *inputs: Balls) -> Balls:
        """Run a kernel on weights, if it takes them, and on x. Its outputs go side by side."""
        *weights, x = inputs
        parts, count = self._parts(x), len(self.signature.domains)
        points = [point[None] for point in parts[:count]]
        sizes = balls(self.n), balls(np.arange(1, self.n + 1))
        outputs = kernel(BallArrays(_PAST_POLE), *sizes, *weights, *points, *parts[count:])
        outputs = outputs if isinstance(outputs, tuple) else (outputs,)
        widths = map(math.prod, self.shapes) if weights else (self.width,)
        pairs = zip(outputs, widths, strict=True)
        return Balls(np.hstack([np.resize(balls(part).entries, width) for part, width in pairs]))

    def _values(self, x: Balls) -> Balls:
        return self._run(self.kernels["precise"], x)

    def _by_coordinates(self, weights: np.ndarray, scales: np.ndarray, x: Balls) -> Balls:
        slopes = (_difference(self._values, x, [unit], scales) for unit in np.eye(len(scales)))
        return Balls([_total(slope * weights).entries.item() for slope in slopes])


def _difference(function: Kernel, x: Balls, directions: list[Any], scales: np.ndarray) -> Balls:
    """Take a central difference in each direction. At a kink, both sides count equally."""
    if not directions:
        return function(x)
    first, *rest = directions
    step = balls(_STEP) / np.max(abs(first) / scales)
    after, before = (_difference(function, x + h * first, rest, scales) for h in (step, -step))
    return (after - before) / (2 * step)


def _total(vector: Balls) -> Balls:
    return Balls(vector.entries.sum())


def _settled(found: Any, size: Any) -> Any:
    """Drop a negligible radius, as a derivative of zero would never have digits of its own."""
    if not found.rad() <= _NEGLIGIBLE * size.abs_lower().max(found.abs_lower()):
        return found
    return found.mid() * int(0 not in found)
