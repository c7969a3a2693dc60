"""Run a kernel on wide numbers, for its limit on the boundary or its value far out of range."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from symloss.export.arrays.runtime.checks import Signature
from symloss.export.arrays.runtime.doubts import cancels
from symloss.export.arrays.runtime.wide import (
    BEYOND_POWERS,
    Wide,
    choose,
    exp,
    log,
    made,
    summed,
    wide,
)

_NEAR_VERTEX = 15 / 16


class WideArrays:
    """The part of the array API that kernels use, for wide numbers."""

    exp, log, asarray = staticmethod(exp), staticmethod(log), staticmethod(wide)
    any, finfo = staticmethod(np.any), staticmethod(np.finfo)

    def __getattr__(self, name: str) -> Callable[..., Wide]:
        """Return a function that is smooth, and so acts on the limit unless that is its zero."""
        if name.startswith("erf"):
            function: Any = np.vectorize(getattr(math, name), otypes=[float])
        else:
            function = getattr(np, name)

        def applied(z: Any) -> Wide:
            z = wide(z)
            is_small = ((z.growth < 0) | (z.growth == 0) & (z.scale < -60)) & (function(0.0) == 0)
            return choose(is_small, z * (function(2.0**-60) * 2.0**60), function(z.limit()))

        return applied

    def vanishing(self) -> Wide:
        return made(1.0, power=1.0)

    def on_limits(self, solve: Callable[..., Any], *operands: Any) -> Wide:
        """Call a solver on floats. Its zeros vanish faster than any power, so 0 log 0 is 0."""
        found = solve(np, *(z.limit() if isinstance(z, Wide) else z for z in operands))
        return choose(found == 0, made(1.0, power=BEYOND_POWERS), found)

    def where(self, condition: Any, chosen: Any, other: Any) -> Any:
        is_truth = getattr(chosen, "dtype", type(chosen)) in (bool, np.dtype(bool))
        return (np.where if is_truth else choose)(condition, chosen, other)

    def maximum(self, a: Any, b: Any) -> Wide:
        return choose((wide(a) > b) | np.isnan(wide(a).lead), a, b)

    def minimum(self, a: Any, b: Any) -> Wide:
        return -self.maximum(-wide(a), -wide(b))

    def ones_like(self, v: Wide) -> Wide:
        return wide(np.ones(v.shape))

    def abs(self, z: Any) -> Wide:
        return abs(wide(z))

    def sign(self, z: Any) -> Wide:
        return wide(np.sign(wide(z).lead))

    def pow(self, base: Any, exponent: Any) -> Wide:
        return wide(base) ** exponent

    def sqrt(self, z: Any) -> Wide:
        return wide(z) ** 0.5

    def expm1(self, z: Any) -> Wide:
        return choose(abs(wide(z)) < 1.0, self.__getattr__("expm1")(z), exp(z) - 1.0)

    def log1p(self, z: Any) -> Wide:
        return choose(abs(wide(z)) < 0.5, self.__getattr__("log1p")(z), log(1.0 + wide(z)))

    def sum(self, v: Wide, axis: int, keepdims: bool) -> Wide:
        return summed(v)[..., None]

    def prod(self, v: Wide, axis: int, keepdims: bool) -> Wide:
        return self._running(Wide.__mul__, v)[..., -1:]

    def max(self, v: Wide, axis: int, keepdims: bool) -> Wide:
        return self.take_along_axis(v, self.argmax(v, axis, keepdims), axis)

    def min(self, v: Wide, axis: int, keepdims: bool) -> Wide:
        return -self.max(-v, axis, keepdims)

    def argmax(self, v: Wide, axis: int, keepdims: bool) -> Any:
        return self.argsort(v, axis)[..., -1:]

    def argsort(self, v: Any, axis: int) -> Any:
        v = wide(v)
        sign = np.sign(v.lead)
        keys = (
            v.lead,
            sign * v.scale,
            sign * v.logs,
            np.where(sign == 0, 0, -sign * v.power),
            sign,
        )
        return np.lexsort(keys, axis=axis)

    def cumsum(self, v: Wide, axis: int) -> Wide:
        return self._running(Wide.__add__, v)

    def flip(self, v: Wide, axis: int) -> Wide:
        return v[..., ::-1]

    def take_along_axis(self, v: Any, positions: Any, axis: int) -> Any:
        if isinstance(v, Wide):
            return Wide(np.take_along_axis(v.parts, positions, axis))
        return np.take_along_axis(v, positions, axis)

    def concat(self, arrays: list[Wide], axis: int) -> Wide:
        return Wide(np.concatenate([array.parts for array in arrays], axis))

    def broadcast_arrays(self, *arrays: Any) -> list[Wide]:
        return list(map(Wide, np.broadcast_arrays(*(wide(array).parts for array in arrays))))

    def _running(self, combine: Callable[[Wide, Wide], Wide], v: Wide) -> Wide:
        step = 1
        while step < v.shape[-1]:
            v = self.concat([v[..., :step], combine(v[..., step:], v[..., :-step])], -1)
            step *= 2
        return v


def limit_values(
    signature: Signature, kernels: Mapping[str, Any], points: list[Any], parameters: list[Any]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the values at some valid rows, as limits, and the rows that are still in doubt."""
    xp, n = WideArrays(), max(2, *(point.shape[-1] for point in points))
    out, errors = np.empty((2, len(points[0]), n if signature.per_class else 1))

    def run(stage: str, inputs: list[Any]) -> Any:
        sizes = np.float64(n), np.arange(1.0, n + 1)
        return kernels[stage](xp, *map(xp.asarray, (*sizes, *inputs, *parameters)))

    value, _, size = run("careful", list(map(_moved, signature.domains, points)))
    out[:], errors[:] = wide(value).limit(), wide(size).limit()
    # Only a division by an exact zero gives this infinity, and the zero may be a rounded one.
    is_blown = np.broadcast_to(np.isinf(wide(value).lead), out.shape)
    has_zero = np.any([(point == 0).any(axis=-1) for point in points], axis=0)
    errors[np.isnan(errors) & has_zero[:, None]] = 0
    rows = has_zero & (points[-1].max(axis=-1) < _NEAR_VERTEX * points[-1].sum(axis=-1))
    if "on_face" in kernels and rows.any():
        value = wide(run("on_face", [*(point[rows] for point in points), xp.vanishing()])).limit()
        out[rows] = np.where(np.isnan(value), out[rows], value)
    if signature.per_class and signature.domains == ("simplex",):  # Only a zero's loss is infinite.
        is_blown = is_blown | np.isinf(out) & (points[0] > 0) & has_zero[:, None]
    if signature.has_solver and signature.domains == ("scores",):
        # A solver's rounding may be magnified without limit. Only a mask explains an infinity.
        out[np.isinf(out) & np.isfinite(points[0])] = math.nan
    return out, is_blown.any(axis=1) | np.ravel(cancels(np, out, errors))


def _moved(domain: str, point: np.ndarray) -> Wide:
    """Move the entries that lie on the boundary a vanishing step inside."""
    t = made(1.0, power=1.0)
    if domain == "scores":
        return choose(point == -math.inf, -1.0 / t, point)
    return choose(
        point == 0, t * summed(wide(point))[..., None] if domain == "simplex" else t, point
    )
