"""Run a kernel on wide numbers, for its limit on the boundary or its value far out of range."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from symloss.export.arrays.runtime.checks import Signature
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

_STAND_INS = (1e-5, 1e-7, 1e-9)
"""As a last resort, a limit is judged from the values after these steps."""

_SETTLED = 1e-6
_SLOW_RATE = 0.25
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
) -> np.ndarray:
    """Return a formula's values at some valid rows, along the line to the uniform point."""
    xp, n = WideArrays(), max(2, *(point.shape[-1] for point in points))
    out = np.full((len(points[0]), n if signature.per_class else 1), math.nan)

    def run(stage: str, xp: Any, inputs: list[Any]) -> Any:
        sizes = np.float64(n), np.arange(1.0, n + 1)
        return kernels[stage](xp, *map(xp.asarray, (*sizes, *inputs, *parameters)))

    def moved(rows: Any, step: Any, where: Callable[..., Any]) -> list[Any]:
        pairs = zip(signature.domains, points, strict=True)
        return [_moved(domain, point[rows], step, where) for domain, point in pairs]

    has_zero = np.any([(point == 0).any(axis=-1) for point in points], axis=0)
    # A solver would hide how fast its answer moves with the step.
    is_hidden = has_zero & signature.has_solver & (signature.domains[-1] != "scores")
    if not is_hidden.all():
        inputs = moved(~is_hidden, xp.vanishing(), choose)
        out[~is_hidden] = wide(run("careful", xp, inputs)[0]).limit()
    if is_hidden.any():
        out[is_hidden] = run("careful", np, [point[is_hidden] for point in points])[0]

    rows = has_zero & (points[-1].max(axis=-1) < _NEAR_VERTEX * points[-1].sum(axis=-1))
    if "on_face" in kernels and rows.any():
        inputs = [*(point[rows] for point in points), xp.vanishing()]
        value = wide(run("on_face", xp, inputs)).limit()
        out[rows] = np.where(np.isnan(value), out[rows], value)

    rows = is_hidden | np.isnan(out).any(axis=-1)
    if rows.any():
        nearby = (run("careful", np, moved(rows, step, np.where))[0] for step in _STAND_INS)
        is_kept = ~is_hidden[rows, None] & ~np.isnan(out[rows])
        out[rows] = np.where(is_kept, out[rows], _extrapolated(out[rows], *nearby))
    return out


def _extrapolated(guess: Any, far: Any, middle: Any, near: Any) -> Any:
    """Return where three values are heading. If they bear out the guess, or 0, that is exact."""
    change = near - middle
    is_moving = abs(change) > _SETTLED * abs(near)
    rate = np.where(is_moving, change / (middle - far), 0.0)

    def is_ahead(target: Any) -> Any:
        distance = (target - near) / change
        return np.where(
            is_moving, (distance >= 0) & (distance < 10), abs(target - near) <= _SETTLED * abs(near)
        )

    limit = np.where(rate > 0, near + change * rate / (1 - rate), near)
    # Along a logarithm's slow approach to 0, the guess is only where floats ran out of digits.
    vanishes = is_ahead(0.0) & (~is_ahead(guess) | (rate > _SLOW_RATE))
    limit = np.where(vanishes, 0.0, np.where(is_ahead(guess), guess, limit))
    is_endless = (rate > 0.9) & (change * near > 0) & (abs(change) > _SETTLED * abs(far))
    return np.where(np.isnan(near), guess, np.where(is_endless, near * math.inf, limit))


def _moved(domain: str, point: np.ndarray, t: Any, where: Callable[..., Any]) -> Any:
    """Move the entries that lie on the boundary a step of ``t`` inside."""
    if domain == "scores":
        return where(point == -math.inf, -1.0 / t, point)
    if domain == "simplex" and isinstance(t, Wide):
        t = t * summed(wide(point))[..., None]
    elif domain != "unit" and not isinstance(t, Wide):
        t = t * np.nan_to_num(np.where(point > 0, point, math.inf).min(-1, keepdims=True), posinf=1)
    return where(point == 0, t, point)
