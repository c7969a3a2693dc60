"""Arrays of FLINT's balls: numbers of any precision and range, each with a bound on its error."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import cache, partial, partialmethod
from types import SimpleNamespace
from typing import Any

import numpy as np

_ARRANGING = frozenset({"sum", "prod", "cumsum", "flip", "take_along_axis"})
_BRANCHING = frozenset({"sqrt", "asin", "acos", "acosh"})


@cache
def flint() -> Any:
    """Import python-flint, which a module that stands alone may never need."""
    import flint

    return flint


def each(function: Callable[..., Any], *operands: Any) -> Balls:
    """Apply a function of balls, entry by entry."""
    return Balls(np.frompyfunc(function, len(operands), 1)(*(balls(z).entries for z in operands)))


def holds(test: Callable[..., bool], *operands: Any) -> np.ndarray:
    """Apply a test of balls, entry by entry."""
    return each(test, *operands).entries.astype(bool)


def balls(value: Any) -> Balls:
    """Convert floats, exactly."""
    if isinstance(value, Balls):
        return value
    return Balls(np.frompyfunc(flint().arb, 1, 1)(np.asarray(value, dtype=float)))


def _to_branch_point(function: Callable[..., Any], z: Any, *others: Any) -> Any:
    """Apply a function whose domain may end inside the ball ``z``."""
    value = function(z, *others)
    if not value.is_finite() and z.is_finite():
        for side in (z.rad(), -z.rad()):
            near, far = (function((z + k * side).mid(), *others) for k in (2, 4))
            if near.is_finite():
                return near + flint().arb(0, 8) * (far - near)
    return value


def _larger(a: Any, b: Any) -> Any:
    return a if a > b else b if b > a else a.max(b)


def _log(z: Any) -> Any:
    """Stay finite at 0, so that ``z log z`` is 0. Alone it is beyond floats, or too wide."""
    arb = flint().arb
    if z.is_zero():
        return -(arb(2) ** 4096)
    return arb(0, 2.0**64) if z.is_finite() and 0 in z else z.log()


class Balls:
    """An array of balls. Two that overlap count as equal."""

    __array_ufunc__ = None
    dtype = np.dtype(object)

    def __init__(self, entries: Any) -> None:
        self.entries = np.asarray(entries, dtype=object)
        self.shape, self.ndim = self.entries.shape, self.entries.ndim

    def middles(self) -> np.ndarray:
        """Return the midpoints, or nan where there is no bound."""
        return each(lambda z: z.mid() if z.rad() < math.inf else z.nan(), self).entries

    def __getitem__(self, key: Any) -> Balls:
        return Balls(self.entries[key])

    def __int__(self) -> int:
        return int(self.entries.astype(float).item())

    def _with(self, operation: Callable[[Any, Any], Any], other: Any) -> Balls:
        return Balls(operation(self.entries, balls(other).entries))

    __add__ = __radd__ = partialmethod(_with, operator.add)
    __mul__ = __rmul__ = partialmethod(_with, operator.mul)
    __sub__, __truediv__ = partialmethod(_with, operator.sub), partialmethod(_with, np.divide)

    def __rsub__(self, other: Any) -> Balls:
        return balls(other) - self

    def __rtruediv__(self, other: Any) -> Balls:
        return balls(other) / self

    def __pow__(self, exponent: Any) -> Balls:
        return each(partial(_to_branch_point, operator.pow), self, exponent)

    def __neg__(self) -> Balls:
        return Balls(-self.entries)

    def __abs__(self) -> Balls:
        return Balls(abs(self.entries))

    def __lt__(self, other: Any) -> Any:
        return self.entries < balls(other).entries

    def __gt__(self, other: Any) -> Any:
        return balls(other) < self

    def __eq__(self, other: Any) -> Any:
        return holds(lambda a, b: (gap := a - b).is_finite() and 0 in gap, self, other)

    def __le__(self, other: Any) -> Any:
        return (self < other) | (self == other)

    def __ge__(self, other: Any) -> Any:
        return (self > other) | (self == other)

    def __ne__(self, other: Any) -> Any:
        return (self < other) | (self > other)


class BallArrays:
    """The part of the array API that the precise kernel uses. ``step`` stands for a limit."""

    asarray, abs, log = staticmethod(balls), staticmethod(abs), staticmethod(partial(each, _log))

    def __init__(self, step: Any = 0.0) -> None:
        self.step = step

    def __getattr__(self, name: str) -> Callable[..., Balls]:
        if name in _ARRANGING:
            return lambda v, *rest, **axes: Balls(getattr(np, name)(v.entries, *rest, **axes))
        function = getattr(flint().arb, name)
        return partial(
            each, partial(_to_branch_point, function) if name in _BRANCHING else function
        )

    def finfo(self, dtype: Any) -> Any:
        """A ball allows for its own rounding, so a tie needs no slack."""
        return SimpleNamespace(eps=0.0)

    def vanishing(self) -> Balls:
        return balls(self.step)

    def exactly(self, text: str) -> Balls:
        """Return pi, or a fraction."""
        arb = flint().arb
        return Balls(arb.pi() if text == "pi" else arb(flint().fmpq(text)))

    def where(self, condition: Any, chosen: Any, other: Any) -> Balls:
        return Balls(np.where(condition, balls(chosen).entries, balls(other).entries))

    def maximum(self, a: Any, b: Any) -> Balls:
        return each(_larger, a, b)

    def minimum(self, a: Any, b: Any) -> Balls:
        return -self.maximum(-a, -b)

    def max(self, v: Balls, axis: int, keepdims: bool) -> Balls:
        return Balls(np.frompyfunc(_larger, 2, 1).reduce(v.entries, axis, keepdims=keepdims))

    def min(self, v: Balls, axis: int, keepdims: bool) -> Balls:
        return -self.max(-v, axis, keepdims)

    def sign(self, z: Balls) -> Balls:
        return self.where(z == 0.0, 0.0, self.sgn(z))

    def pow(self, base: Any, exponent: Any) -> Balls:
        return balls(base) ** exponent

    def lambertw(self, z: Balls, branch: float) -> Balls:
        return each(lambda z: _to_branch_point(flint().arb.lambertw, z, int(branch)), z)

    def argsort(self, v: Any, axis: int) -> np.ndarray:
        return np.argsort(balls(v).middles(), axis)

    def concat(self, arrays: list[Balls], axis: int) -> Balls:
        return Balls(np.concatenate([array.entries for array in arrays], axis))

    def broadcast_arrays(self, *arrays: Any) -> list[Balls]:
        return list(map(Balls, np.broadcast_arrays(*(balls(array).entries for array in arrays))))
