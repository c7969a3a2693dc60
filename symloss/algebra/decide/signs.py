"""The signs that a quantity may take, and their arithmetic."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Flag
from functools import cache, reduce
from typing import Any


class Signs(Flag):
    """A set of signs. ``a in b`` says that ``a`` is a subset of ``b``."""

    NONE = 0
    NEGATIVE = 1
    ZERO = 2
    POSITIVE = 4
    NONPOSITIVE = NEGATIVE | ZERO
    NONZERO = NEGATIVE | POSITIVE
    NONNEGATIVE = ZERO | POSITIVE
    ANY = NEGATIVE | ZERO | POSITIVE

    @classmethod
    def of(cls, number: Any) -> Signs:
        """Return the sign of a number."""
        return cls.POSITIVE if number > 0 else cls.NEGATIVE if number < 0 else cls.ZERO

    @property
    def units(self) -> list[int]:
        """Its members, as -1, 0 and 1."""
        return [unit for unit in (-1, 0, 1) if Signs.of(unit) in self]

    @property
    def is_sharp(self) -> bool:
        """Whether there is nothing more to learn."""
        return self.value.bit_count() <= 1

    def __neg__(self) -> Signs:
        return _product(self, Signs.NEGATIVE)

    def __mul__(self, other: Signs) -> Signs:
        return _product(self, other)

    def __add__(self, other: Signs) -> Signs:
        either = self | other
        if Signs.NONZERO in either:
            return Signs.ANY
        return either if Signs.ZERO in self & other else either & Signs.NONZERO

    def __pow__(self, exponent: int) -> Signs:
        signs = self if exponent % 2 else union(sign * sign for sign in self)
        return signs & Signs.NONZERO if exponent < 0 else signs


def union(sets: Iterable[Signs]) -> Signs:
    """Return the signs that any of ``sets`` allows."""
    return reduce(Signs.__or__, sets, Signs.NONE)


@cache
def _product(left: Signs, right: Signs) -> Signs:
    return union(Signs.of(a * b) for a in left.units for b in right.units)


RELATIONS = {
    "<": Signs.NEGATIVE,
    "<=": Signs.NONPOSITIVE,
    "==": Signs.ZERO,
    "!=": Signs.NONZERO,
    ">=": Signs.NONNEGATIVE,
    ">": Signs.POSITIVE,
}
"""The signs of ``lhs - rhs`` for which each relation holds."""
