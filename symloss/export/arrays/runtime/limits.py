"""Run a kernel on wide numbers, for its limit on the boundary or its value far out of range."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from symloss.export.arrays.runtime.checks import Signature
from symloss.export.arrays.runtime.wide import Wide, choose, exp, log, made, summed, wide

_STAND_INS = (1e-60, 1e-240)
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
        return wide(solve(np, *(z.limit() if isinstance(z, Wide) else z for z in operands)))

    def where(self, condition: Any, chosen: Any, other: Any) -> Any:
        is_truth = getattr(chosen, "dtype", type(chosen)) in (bool, np.dtype(bool))
        return (np.where if is_truth else choose)(condition, chosen, other)

    def maximum(self, a: Any, b: Any) -> Wide:
        return choose((wide(a) > b) | np.isnan(wide(a).lead), a, b)

    def minimum(self, a: Any, b: Any) -> Wide:
        return -self.maximum(-wide(a), -wide(b))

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

    def argsort(self, v: Wide, axis: int) -> Any:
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
) -> np.ndarray:
    """Return a formula's values at some valid rows, along the line to the uniform point."""
    xp, n = WideArrays(), max(2, *(point.shape[-1] for point in points))
    sizes = np.float64(n), np.arange(1.0, n + 1)
    fixed, t = [wide(value) for value in parameters], xp.vanishing()
    pairs = list(zip(signature.domains, points, strict=True))
    out = np.empty((len(points[0]), n if signature.per_class else 1))

    moved = [_moved(domain, point, t, choose) for domain, point in pairs]
    out[:] = wide(kernels["careful"](xp, *map(wide, sizes), *moved, *fixed)[0]).limit()

    if "on_face" in kernels:
        last = points[-1]
        is_spread = last.max(axis=-1) < _NEAR_VERTEX * last.sum(axis=-1)
        rows = is_spread & np.any([(point == 0).any(axis=-1) for point in points], axis=0)
        if rows.any():
            still = [wide(point[rows]) for point in points]
            value = wide(kernels["on_face"](xp, *map(wide, sizes), *still, t, *fixed)).limit()
            out[rows] = np.where(np.isnan(value), out[rows], value)

    if np.isnan(out).any():
        # A solver has hidden how fast its answer moves, so compare two tiny steps.
        far, near = (
            kernels["careful"](np, *sizes, *(_moved(*p, t, np.where) for p in pairs), *parameters)[
                0
            ]
            for t in _STAND_INS
        )
        ratio = abs(near / far)
        guess = np.where(ratio > 1.2, near * math.inf, np.where(ratio < 0.8, 0.0, near))
        out = np.where(np.isnan(out), guess, out)
    return out


def _moved(domain: str, point: np.ndarray, t: Any, where: Callable[..., Any]) -> Any:
    """Move the entries that lie on the boundary a step of ``t`` inside."""
    if domain == "scores":
        return where(point == -math.inf, -1.0 / t, point)
    if domain == "simplex":
        top = point.max(axis=-1, keepdims=True)
        t = t * top * (point / top).sum(axis=-1, keepdims=True)
    return where(point == 0, t, point)
