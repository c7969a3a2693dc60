"""Call the kernels of a formula on numpy arrays.

The quick kernel takes every row, and says which it doubts. Those go to the careful kernel, and the
few that it doubts in turn are worked out in numbers that have no limit of range, or of precision.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from symloss.export.arrays.runtime.checks import (
    Signature,
    check_parameter_shapes,
    check_rows,
    checked_labels,
    layout,
    real_array,
    refuse_parameters,
)
from symloss.export.arrays.runtime.doubts import JOG, cancels, either_doubt, jogged
from symloss.export.arrays.runtime.limits import limit_values
from symloss.export.arrays.runtime.operations import pick
from symloss.export.arrays.runtime.precise import (
    closed_values,
    exact_values,
    exact_values_on_faces,
    precise_values,
    trending_values,
)

Kernels = Mapping[str, Callable[..., Any]]

_LAST_STAGES = {
    "wide": limit_values,
    "at_zeros": closed_values,
    "exact_on_faces": exact_values_on_faces,
    "precise": precise_values,
    "trending": trending_values,
    "exact": exact_values,
}
"""Each gives the values at some rows, and says which rows it cannot vouch for."""

_EXCUSED = 16
"""An error is excused if rounding the input by so many last places would do as much."""


class Rows:
    """An array, broadcast to a shape and seen as a list of rows, with no copy of the whole."""

    def __init__(self, array: np.ndarray, shape: tuple[int, ...]) -> None:
        self.shape = shape
        if array.shape[:-1] != shape:
            array = np.broadcast_to(array, (*shape, array.shape[-1]))
        is_flat = array.ndim <= 2 or array.flags.c_contiguous
        self.array = array.reshape(-1, array.shape[-1]) if is_flat else array

    def __getitem__(self, rows: Any) -> np.ndarray:
        if self.array.ndim == 2:
            return self.array[rows] if isinstance(rows, slice) else self._taken(rows)
        if isinstance(rows, slice):
            rows = np.arange(rows.start, rows.stop)
        return self.array[np.unravel_index(rows, self.shape)]

    def _taken(self, rows: np.ndarray) -> np.ndarray:
        # `take` is the faster, but would first copy the whole of a strided array.
        return self.array.take(rows, axis=0) if self.array.flags.c_contiguous else self.array[rows]


class Call:
    """One call of an exported function: its checked input, and its output."""

    def __init__(
        self, signature: Signature, kernels: Kernels, points: Any, y: Any, parameters: Any
    ) -> None:
        self.signature, self.kernels = signature, kernels
        arrays = list(map(real_array, points, signature.letters))
        labels = None if y is None else real_array(y, "y")
        self.shape, self.n = layout(signature, arrays, labels)
        self.points = [
            Rows(array[..., None] if domain == "unit" else array, self.shape)
            for array, domain in zip(arrays, signature.domains, strict=True)
        ]
        self.labels = None if labels is None else Rows(labels[..., None], self.shape)
        self.sizes = np.float64(self.n), np.arange(1.0, self.n + 1)
        self.parameters = self._checked(parameters)
        self.has_classes = signature.per_class and y is None
        dtype = np.result_type(*arrays)
        self.out = np.empty(
            (math.prod(self.shape), self.n if self.has_classes else 1),
            dtype if dtype.kind == "f" else float,
        )

    def _checked(self, parameters: Any) -> list[Any]:
        names = self.signature.parameters
        values = [array.astype(float)[()] for array in map(real_array, parameters, names)]
        check_parameter_shapes(self.signature, values, self.n)
        if "allowed" in self.kernels:
            with np.errstate(all="ignore"):
                if not np.all(self.kernels["allowed"](np, *self.sizes, *values)):
                    refuse_parameters(self.signature, values)
        return values

    def result(self) -> Any:
        """Return the output, in the shape of the input."""
        return self.out.reshape((*self.shape, self.n) if self.has_classes else self.shape)[()]

    def run(self) -> Any:
        """Work out every row, and return the result."""
        if len(self.out):
            with np.errstate(all="ignore"):
                self.redo(self.attempt(slice(0, len(self.out))))
        return self.result()

    def attempt(self, rows: slice) -> np.ndarray:
        """Run the quick kernel on some rows, and return the numbers of those that it doubts."""
        inputs = [self.load(point[rows]) for point in self.points] + self.labels_of(rows)
        value, inexact, unsafe = self.quick_kernel(rows)(np, *self.sizes, *inputs, *self.parameters)
        self.store(rows, value)
        return rows.start + flagged(either_doubt(np, inexact, unsafe), rows.stop - rows.start)

    def quick_kernel(self, rows: slice) -> Callable[..., Any]:
        return self.kernels["quick" if self.labels is None else "quick_observed"]

    def redo(self, rows: np.ndarray) -> None:
        """Check some doubted rows, and work them out with care."""
        if not len(rows):
            return
        # Adding zero turns -0.0 into 0.0, whose reciprocal has the right sign.
        blocks = [self.load(point[rows], is_scanned=True) + 0.0 for point in self.points]
        check_rows(self.signature, blocks, rows, self.shape)
        value, unsafe, size = self._careful(blocks)
        inexact = cancels(np, value, size)
        if np.any(unsafe) or np.any(inexact):
            unsafe = np.broadcast_to(unsafe, (len(rows), 1))[:, 0]
            is_left = unsafe.copy()
            if len(some := np.flatnonzero(np.ravel(inexact) & ~unsafe)):
                is_left[some] = self._is_avoidable(_taken(blocks, some), value[some], size[some])
            value = self._mended(blocks, np.array(value), unsafe, is_left)
        self.keep(rows, value)

    def _mended(self, blocks: list[Any], value: Any, unsafe: Any, is_left: Any) -> np.ndarray:
        """Pass the rows that are left down the last stages. Only unsafe ones need range."""
        if "exact" in self.kernels:  # Floats may leave a solver's row far out, and yet plausible.
            value[unsafe] = math.nan
        for stage in self.signature.last_stages:
            if len(some := np.flatnonzero(is_left & unsafe if stage == "wide" else is_left)):
                given = _taken(blocks, some), self.parameters
                found, is_left[some] = _LAST_STAGES[stage](self.signature, self.kernels, *given)
                value[some] = np.where(np.isnan(found), value[some], found)
        return value

    def _careful(self, blocks: list[np.ndarray]) -> tuple[np.ndarray, Any, np.ndarray]:
        value, unsafe, size = self.kernels["careful"](np, *self.sizes, *blocks, *self.parameters)
        shape = len(blocks[0]), self.n if self.signature.per_class else 1
        return np.broadcast_to(value, shape), unsafe, np.broadcast_to(size, shape)

    def _is_avoidable(self, blocks: list[np.ndarray], value: np.ndarray, size: np.ndarray) -> Any:
        """Say where the error is far more than rounding the input would cause."""
        pattern = np.arange(1, self.n + 1) ** 2
        moved = [jogged(np, v, k * pattern[: v.shape[1]]) for k, v in enumerate(blocks, start=1)]
        response = abs(self._careful(moved)[0] - value) / JOG
        return np.ravel(cancels(np, value, np.where(size < _EXCUSED * response, 0.0, size)))

    def keep(self, rows: np.ndarray, value: Any) -> None:
        if self.labels is not None and np.shape(value)[-1:] == (self.n,):
            value = pick(np, value, self.labels[rows].astype(np.intp))
        self.store(rows, value + 0.0)

    def labels_of(self, rows: slice) -> list[np.ndarray]:
        if self.labels is None:
            return []
        return [checked_labels(self.labels[rows], self.n, rows.start, self.shape)]

    def load(self, block: np.ndarray, *, is_scanned: bool = False) -> np.ndarray:
        """Return a block for a kernel. The careful one always scans it for the largest entry."""
        return block.astype(float, copy=False)

    def store(self, rows: Any, value: Any) -> None:
        self.out[rows] = value


def _taken(blocks: list[np.ndarray], rows: np.ndarray) -> list[np.ndarray]:
    return [block[rows] for block in blocks]


def flagged(flags: Any, count: int) -> np.ndarray:
    """Return the numbers of the flagged rows. One flag stands for all ``count`` rows."""
    if np.size(flags) == 1:
        return np.arange(count if flags else 0)
    return np.flatnonzero(flags)
