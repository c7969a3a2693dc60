"""Intervals with rational ends that may be open or infinite, so that they keep strict signs."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from math import inf
from typing import Any

from flint import arb

from symloss.algebra.decide.signs import Signs
from symloss.exact.conversions import to_fmpq

End = Any
"""An integer, a ``Fraction``, or an infinite float."""

_LARGEST_EXACT_POWER = 64
_LARGEST_BINARY_EXPONENT = 2000


@dataclass(frozen=True, slots=True)
class Range:
    """The numbers from ``low`` to ``high``. A closed end may be attained; an open one is not."""

    low: End = -inf
    high: End = inf
    low_closed: bool = False
    high_closed: bool = False

    @classmethod
    def closed(cls, low: End, high: End) -> Range:
        return cls(low, high, low != -inf, high != inf)

    @classmethod
    def point(cls, value: End) -> Range:
        return cls(value, value, True, True)

    @classmethod
    def spanning(cls, ends: Iterable[tuple[End, bool]]) -> Range:
        """Return the least range that reaches each end, given with whether it is attained."""
        ends = list(ends)
        low, high = min(ends)[0], max(ends)[0]
        return cls(low, high, (low, True) in ends, (high, True) in ends)

    @classmethod
    def hull(cls, ranges: Iterable[Range]) -> Range:
        return cls.spanning(end for part in ranges for end in part.ends)

    @classmethod
    def around(cls, ball: arb) -> Range:
        """Return a range that holds one of flint's balls."""
        if not ball.is_finite():
            return cls()
        return cls.closed(_rounded_down(ball.lower()), -_rounded_down(-ball.upper()))

    @property
    def ends(self) -> tuple[tuple[End, bool], ...]:
        return (self.low, self.low_closed), (self.high, self.high_closed)

    @property
    def is_empty(self) -> bool:
        return self.low > self.high or (self.low == self.high and self.low not in self)

    @property
    def is_bounded(self) -> bool:
        return self.low != -inf and self.high != inf

    @property
    def signs(self) -> Signs:
        return Signs((self.low < 0) + 2 * (0 in self) + 4 * (self.high > 0))

    @property
    def inner_point(self) -> End:
        if self.is_bounded:
            return Fraction(self.low + self.high, 2)
        return self.low + 1 if self.low != -inf else self.high - 1 if self.high != inf else 0

    def __contains__(self, value: End) -> bool:
        above = value > self.low or (self.low_closed and value == self.low)
        return above and (value < self.high or (self.high_closed and value == self.high))

    def __and__(self, other: Range) -> Range:
        low, high = max(self.low, other.low), min(self.high, other.high)
        return Range(low, high, low in self and low in other, high in self and high in other)

    def __neg__(self) -> Range:
        return Range(-self.high, -self.low, self.high_closed, self.low_closed)

    def __add__(self, other: Range) -> Range:
        return Range(
            -inf if -inf in (self.low, other.low) else self.low + other.low,
            inf if inf in (self.high, other.high) else self.high + other.high,
            self.low_closed and other.low_closed,
            self.high_closed and other.high_closed,
        )

    def __mul__(self, other: Range) -> Range:
        return Range.spanning(_times(*a, *b) for a in self.ends for b in other.ends)

    def __abs__(self) -> Range:
        halves = (side & NONNEGATIVE for side in (self, -self))
        return Range.hull(half for half in halves if not half.is_empty)

    def __pow__(self, exponent: Fraction | int) -> Range:
        if exponent <= 0:
            return (self**-exponent).reciprocal() if exponent else Range.point(1)
        if exponent.denominator > 1:
            return self.through(lambda z: z ** to_fmpq(exponent), NONNEGATIVE, NONNEGATIVE)
        if exponent % 2 == 0 and self.low < 0:
            return abs(self) ** exponent
        if exponent > _LARGEST_EXACT_POWER:
            image = NONNEGATIVE if self.low >= 0 else REALS
            return self.through(lambda z: z ** int(exponent), REALS, image)
        return Range(self.low**exponent, self.high**exponent, self.low_closed, self.high_closed)

    def reciprocal(self) -> Range:
        if self.low < 0:
            return -(-self).reciprocal() if self.high <= 0 else REALS
        if self.high == 0:
            return REALS
        low = 0 if self.high == inf else 1 / Fraction(self.high)
        high = inf if self.low == 0 else 1 / Fraction(self.low)
        return Range(low, high, self.high_closed, self.low_closed and self.low != 0)

    def through(self, function: Callable[[arb], arb], domain: Range, image: Range) -> Range:
        """Apply a strictly increasing function, which maps ``domain`` into ``image``."""
        part = self & domain
        if part.is_empty:
            return image
        low, high = (
            Range.around(function(ball_at(end))) if abs(end) != inf else REALS
            for end in (part.low, part.high)
        )
        closed = part.low_closed and low.low != -inf, part.high_closed and high.high != inf
        return Range(low.low, high.high, *closed) & image

    def largest(self, other: Range) -> Range:
        """Return the range of the larger of two quantities."""
        low = max(self.low, other.low)
        attained = all(part.low < low or part.low_closed for part in (self, other))
        high, high_closed = max(self.ends[1], other.ends[1])
        return Range(low, high, attained, high_closed)


REALS = Range()
POSITIVE = Range(0, inf)
NONNEGATIVE = Range.closed(0, inf)
OPEN_UNIT = Range(0, 1)


def ball_at(number: End) -> arb:
    """Return a ball around a rational number."""
    return arb(to_fmpq(number))


def _times(a: End, a_closed: bool, b: End, b_closed: bool) -> tuple[End, bool]:
    if a == 0 or b == 0:
        return 0, (a == 0 and a_closed) or (b == 0 and b_closed)
    if inf in (abs(a), abs(b)):
        return inf if (a > 0) == (b > 0) else -inf, False
    return a * b, a_closed and b_closed


def _rounded_down(exact: arb) -> End:
    mantissa, exponent = map(int, exact.man_exp())
    if exponent > _LARGEST_BINARY_EXPONENT:
        return 2**_LARGEST_BINARY_EXPONENT if mantissa > 0 else -inf
    if exponent < -_LARGEST_BINARY_EXPONENT:
        return 0 if mantissa > 0 else Fraction(mantissa, 2**_LARGEST_BINARY_EXPONENT)
    return mantissa * Fraction(2) ** exponent
