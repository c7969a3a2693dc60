"""Irrational constants, folded in many digits.

A difference such as ``1/1000 - sin(1/1000)`` then reaches a kernel right to its last place.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from fractions import Fraction
from functools import partialmethod
from typing import Any

import mpmath
from mpmath.libmp import from_rational, to_rational

BITS = 192
TRUSTED_BITS = 160
_SHORT = 2**53

_FINE = mpmath.MPContext()
"""A context of our own, whose precision no other thread changes."""
_FINE.prec = BITS


class Rounded(Fraction):
    """A constant that no fraction equals. With a float it gives a float."""

    __slots__ = ()

    def _with(self, operation: Callable[[Any, Any], Any], other: Any) -> Any:
        if not isinstance(other, Fraction | int):
            return operation(float(self), other) if isinstance(other, float) else NotImplemented
        value = operation(Fraction(self), Fraction(other))
        is_sum = operation in (operator.add, operator.sub)
        return 0 if is_sum and abs(value) * 2**TRUSTED_BITS < abs(self) else rounded(value)

    __add__ = __radd__ = partialmethod(_with, operator.add)
    __mul__ = __rmul__ = partialmethod(_with, operator.mul)
    __sub__ = partialmethod(_with, operator.sub)
    __truediv__ = partialmethod(_with, operator.truediv)
    __rtruediv__ = partialmethod(_with, lambda own, other: other / own)

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __neg__(self) -> Rounded:
        return Rounded(-self.numerator, self.denominator)

    def __abs__(self) -> Rounded:
        return -self if self < 0 else self


def rounded(value: Fraction) -> Fraction:
    """Return a constant from its digits. One that they show to be a short fraction is exact."""
    top, bottom = value.as_integer_ratio()
    near, fine = (_fraction(from_rational(top, bottom, k, "n")) for k in (TRUSTED_BITS, BITS))
    return near if max(abs(near.numerator), near.denominator) < _SHORT else Rounded(fine)


def is_exact(number: Any) -> bool:
    """Say whether a constant is a rational that has not been rounded."""
    return isinstance(number, Fraction | int) and not isinstance(number, Rounded)


def folded(name: str, *numbers: Any) -> Fraction | None:
    """Apply mpmath's function to finite fractions, if it has one and the result is real."""
    function = getattr(_FINE, name, None)
    if function is None or not all(isinstance(number, Fraction) for number in numbers):
        return None
    value = +function(*(_FINE.mpf(number.numerator) / number.denominator for number in numbers))
    is_real = isinstance(value, _FINE.mpf) and _FINE.isfinite(value)
    return rounded(_fraction(value._mpf_)) if is_real else None


def _fraction(digits: tuple[Any, ...]) -> Fraction:
    return Fraction(*map(int, to_rational(digits)))
