"""Call the kernels of a formula on arrays that carry derivatives."""

from __future__ import annotations

import math
from functools import partial, reduce
from typing import Any

import numpy as np

from symloss.errors import SymlossError
from symloss.export.arrays.runtime.calling import Call, Kernels
from symloss.export.arrays.runtime.checks import (
    Signature,
    check_parameter_shapes,
    is_label,
    is_valid,
    layout,
)
from symloss.export.arrays.runtime.doubts import cancels
from symloss.export.arrays.runtime.operations import largest, pick
from symloss.export.arrays.runtime.special import without_slope

HEADROOM = 16
"""A derivative that would overflow stops this far short of the largest float."""

_FLOORS = {32: 1e-15, 64: 1e-90}
"""By bits: the least ratio of two entries at which the derivatives of a formula stay in range."""

_LEAST_PRICE = 1e-20
"""Nearer to a zero than this, the slopes of an antipolar through a solver have no digits."""

_MASKED = {32: 1e12, 64: 1e40}
"""By bits: how far behind a masked score is put, for its row's derivatives."""


class TensorCall:
    """One call. A framework supplies ``xp``, and the way to choose between the kernels."""

    def __init__(
        self, signature: Signature, kernels: Kernels, points: Any, y: Any, parameters: Any
    ) -> None:
        self.signature, self.kernels = signature, kernels
        arrays = list(map(self._read, points, signature.letters))
        labels = None if y is None else self._read(y, "y")
        values = list(map(self._read, parameters, signature.parameters))
        self.given = arrays, labels, values
        self.shape, self.n = layout(signature, arrays, labels)
        check_parameter_shapes(signature, values, self.n)
        self.xp, self.dtype = self.namespace(arrays)
        self.width = self.n if signature.per_class and y is None else 1
        self.points = [
            self._rows(self.xp.asarray(array[..., None] if domain == "unit" else array))
            for array, domain in zip(arrays, signature.domains, strict=True)
        ]
        self.parameters = list(map(self.xp.asarray, values))
        self.labels = []
        self.is_allowed = self.xp.asarray(0.0) == 0.0
        if "allowed" in kernels:
            # Rounded to the points' type, a parameter might land on the edge of its condition.
            xp = self.namespace([*arrays, *values])[0]
            self.is_allowed = xp.all(self.kernel(xp, "allowed", [], list(map(xp.asarray, values))))
        if labels is not None:
            labels = self._rows(self.xp.widened(labels[..., None]))
            is_class = is_label(labels, self.n)
            self.labels = [self.xp.as_labels(labels, is_class)]
            self.is_allowed = self.is_allowed & is_class

    def _read(self, value: Any, name: str) -> Any:
        try:
            return self.converted(value, name)
        except SymlossError:
            raise
        except (TypeError, ValueError, RuntimeError) as error:
            raise SymlossError(
                f"{name} must hold numbers, in rows of equal length. {error}"
            ) from None

    def converted(self, value: Any, name: str) -> Any:
        """Return ``value`` as one of the framework's arrays."""
        raise NotImplementedError

    def namespace(self, arrays: list[Any]) -> tuple[Any, Any]:
        """Return the namespace to work in, and the type of the result."""
        raise NotImplementedError

    def values(self) -> Any:
        """Return the value of each row."""
        raise NotImplementedError

    def run(self) -> Any:
        """Work out every row, and return the result."""
        xp, shape = self.xp, (*self.shape, self.n) if self.width > 1 else self.shape
        value = self.values() if math.prod(shape) else self.points[0][:, :1]
        if self.labels or "allowed" in self.kernels:
            self.refuse_if(~self.is_allowed)
            value = xp.where(self.is_allowed, value, math.nan)
        value = xp.broadcast_to(value, (math.prod(self.shape), self.width))
        return xp.finished(value.reshape(shape), self.dtype)

    def refuse_if(self, flags: Any) -> None:
        """Raise the error that numpy would, unless a trace hides the values."""
        if self.xp.known_any(flags):
            arrays, labels, values = self.given
            to_host = self.xp.to_host
            given = list(map(to_host, arrays)), None if labels is None else to_host(labels)
            Call(self.signature, self.kernels, *given, list(map(to_host, values))).run()

    def kernel(self, xp: Any, stage: str, inputs: list[Any], parameters: list[Any]) -> Any:
        return self.kernels[stage](xp, *xp.sizes(self.n), *inputs, *parameters)

    def quick(self, points: list[Any], labels: list[Any], parameters: list[Any]) -> list[Any]:
        """Return the quick kernel's values, the rows that it doubts, and those that are unsafe."""
        xp, count = self.xp, len(points[0])
        stage = "quick_observed" if labels else "quick"
        value, inexact, unsafe = self.kernel(xp, stage, points + labels, parameters)
        unsafe = xp.broadcast_to(unsafe, (count, 1))
        return [xp.broadcast_to(xp.asarray(value), (count, self.width)), unsafe | inexact, unsafe]

    def careful(
        self, xp: Any, points: list[Any], labels: list[Any], parameters: list[Any], unsafe: Any
    ) -> Any:
        """Return the careful kernel's values, and nan for an invalid row.

        A row that it cannot vouch for takes its value from numpy. Its derivatives are still the
        kernel's, from just inside the boundary, unless they would be far from the true ones.
        """
        pairs = list(zip(self.signature.domains, points, strict=True))
        valid = reduce(xp.logical_and, (is_valid(xp, *pair) for pair in pairs))
        self.refuse_if(~valid)
        inside = [xp.where(unsafe, self._inside(xp, *pair), pair[1]) for pair in pairs]
        is_moved = reduce(xp.logical_or, map(partial(_differ, xp), points, inside))
        has_solver = "exact" in self.kernels
        # In a trace, a solver's first run serves only to find the rows that have too few digits.
        is_trial = has_solver and xp.known_any(valid) is None
        given = [list(map(xp.frozen, part)) if is_trial else part for part in (inside, parameters)]
        value, rare, size = self._careful(xp, *given)
        # The quick kernel may have seen a fault that a solver hides from the careful one.
        rare = (rare | cancels(xp, value, size) | is_moved | (unsafe & has_solver)) & valid
        zeros, still = (
            partial(xp.zeros_like, xp.frozen(value)),
            map(xp.frozen, (*points, *self.given[2])),
        )
        exact = xp.branch(rare, partial(xp.on_host, self._exact_rows, zeros(), rare, *still), zeros)

        is_edge = reduce(xp.logical_or, (_on_boundary(xp, *pair) for pair in pairs))
        is_far = rare & self._is_far(xp, (value, exact, size), labels, is_moved, is_edge)
        if has_solver and (is_trial or xp.known_any(is_far)):
            # Those rows must leave the graph, or they would put nan into its derivatives.
            plain = [xp.where(is_far, self._stand_in(xp, point), point) for point in inside]
            value = self._careful(xp, plain, parameters)[0]

        change = xp.where(xp.isfinite(value), value - xp.frozen(value), 0.0)
        if "precise_change" in self.kernels:
            places = [xp.where(is_edge, *pair) for pair in zip(inside, points, strict=True)]
            inputs = [(self.signature, self.kernels), is_far, *places]
            precise = partial(self.kernel, xp, "precise_change", inputs, parameters)
            change = xp.where(is_far, xp.branch(is_far, precise, zeros), change)
        if labels:
            value, exact, change = (pick(xp, part, labels[0]) for part in (value, exact, change))
        # Where numpy alone finds a value its derivative is unknown, and must not pass for zero.
        is_lost = rare & ~is_far & ~xp.isfinite(value) & xp.isfinite(exact)
        is_lost = xp.any(is_lost, axis=-1, keepdims=True)
        change = change + without_slope(xp, is_lost, [*points, *parameters])
        return xp.where(valid, xp.where(rare, exact + change, value), math.nan)

    def _careful(self, xp: Any, points: list[Any], parameters: list[Any]) -> tuple[Any, Any, Any]:
        value, rare, size = self.kernel(xp, "careful", points, parameters)
        shape = len(points[0]), self.n if self.signature.per_class else 1
        value, size = (xp.broadcast_to(xp.asarray(part), shape) for part in (value, size))
        return value, rare, size

    def _is_far(self, xp: Any, found: Any, labels: list[Any], is_moved: Any, is_edge: Any) -> Any:
        """Find the rows whose derivatives must be worked out among balls."""
        value, exact, size = found
        is_far = is_moved & ~is_edge
        chosen = [pick(xp, part, *labels) if labels else part for part in found]
        if xp.finfo(value.dtype).bits < 64:  # Training meets such entries, and balls are slow.
            is_far = is_far & _has_few_digits(xp, *chosen[:2])
        elif "exact" not in self.kernels:
            # In a closed form, a value that is 0 has no digits to lose.
            nonzero = (xp.where(chosen[1] == 0.0, 0.0, part) for part in chosen)
            is_far = is_far | (~is_moved & _has_few_digits(xp, *nonzero))
        if "exact" in self.kernels:
            is_far = is_far | _has_few_digits(xp, value, xp.where(is_moved, value, exact), size)
        # So near a zero, the differences of a program's point would take minutes.
        return is_far & (~is_moved | ("gradient" in self.kernels))

    def _stand_in(self, xp: Any, point: Any) -> Any:
        """Return a row that is valid in every domain, and has no ties."""
        return (xp.sizes(self.n)[1][: point.shape[-1]] / self.n + 1.0) / 4

    def _inside(self, xp: Any, domain: str, point: Any) -> Any:
        floor = _FLOORS[xp.finfo(point.dtype).bits]
        if domain == "orthant" and "exact" in self.kernels:
            least = max(floor, _LEAST_PRICE) * largest(xp, xp.frozen(point))
            point = point + xp.where(point < least, least, 0.0)
        return _just_inside(xp, domain, point, floor)

    def _exact_rows(self, flags: np.ndarray, *arrays: np.ndarray) -> np.ndarray:
        """Work out the flagged rows with numpy. A ``vmap`` puts more axes before every array."""
        count, mapped = len(self.points), flags.ndim - 2
        lead = np.broadcast_shapes(*(array.shape[:mapped] for array in (flags, *arrays)))
        flags = np.broadcast_to(flags, lead + flags.shape[mapped:])
        arrays = tuple(np.broadcast_to(array, lead + array.shape[mapped:]) for array in arrays)
        out = np.zeros((*flags.shape[:-1], self.n if self.signature.per_class else 1))
        is_shared = not any(any(value.strides[:mapped]) for value in arrays[count:])
        for place in [()] if is_shared else map(tuple, np.argwhere(flags.any(axis=(-2, -1)))):
            rows = flags[place][..., 0] != 0
            points = [
                array[place][rows][:, 0] if domain == "unit" else array[place][rows]
                for array, domain in zip(arrays, self.signature.domains, strict=False)
            ]
            values = [value[place or (0,) * mapped] for value in arrays[count:]]
            try:
                found = Call(self.signature, self.kernels, points, None, values).run()
                out[place][rows] = found.reshape(-1, out.shape[-1])
            except ValueError:  # The parameters are not allowed, and a trace cannot raise.
                out[place][rows] = math.nan
        return out

    def _rows(self, array: Any) -> Any:
        width = array.shape[-1]
        return self.xp.broadcast_to(array, (*self.shape, width)).reshape(-1, width)


def _differ(xp: Any, first: Any, second: Any) -> Any:
    return xp.any(first != second, axis=-1, keepdims=True)


def _on_boundary(xp: Any, domain: str, point: Any) -> Any:
    is_edge = (point == -math.inf) if domain == "scores" else (point == 0.0)
    return xp.any(is_edge | ((point == 1.0) & (domain == "unit")), axis=-1, keepdims=True)


def _has_few_digits(xp: Any, value: Any, exact: Any, size: Any = 0.0) -> Any:
    """Find the rows that have lost half their digits, by comparison or by the error's ``size``."""
    limits = xp.finfo(value.dtype)
    error = abs(value - exact) + limits.eps * size
    return xp.any(~(error <= limits.eps**0.5 * abs(exact) + limits.tiny), axis=-1, keepdims=True)


def _just_inside(xp: Any, domain: str, point: Any, floor: Any) -> Any:
    still, limits = xp.frozen(point), xp.finfo(point.dtype)
    if domain == "scores":
        return xp.where(still == -math.inf, largest(xp, still) - _MASKED[limits.bits], point)
    if domain == "unit":
        point = point - xp.where(still == 1.0, limits.eps, 0.0)
    else:
        floor = floor * xp.where(largest(xp, still) > 0.0, largest(xp, still), 1.0)
    # Scaling keeps the derivative in the logarithm of an entry, which is what a softmax passes on.
    is_normal = still >= limits.tiny / limits.eps
    scale = xp.where(is_normal & (still < floor), floor / xp.where(is_normal, still, 1.0), 1.0)
    return point * scale + xp.where(is_normal, 0.0, floor)
