"""Exact integer vectors and arrays: machine words while they are safe, Python integers after."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from math import gcd, lcm
from typing import Any

import numpy as np

Rational = int | Fraction
Integers = tuple[int, ...]
Point = tuple[Fraction, ...]

_SMALL = 1 << 31
"""Below this, ``a*b - c*d`` fits a signed machine word."""
_WORD = 1 << 63


def common_denominator(values: Iterable[Rational]) -> int:
    """Return the least positive integer that clears every denominator."""
    return lcm(*{value.denominator for value in values})


def scaled(values: Iterable[Rational], scale: int) -> Integers:
    """Return ``scale * values``, where ``scale`` clears every denominator."""
    return tuple([value.numerator * (scale // value.denominator) for value in values])


def primitive(values: Sequence[Rational]) -> Integers:
    """Return the positive multiple of ``values`` whose entries are coprime integers."""
    is_whole = set(map(type, values)) == {int}
    whole: Any = tuple(values) if is_whole else scaled(values, common_denominator(values))
    divisor = gcd(*whole)
    return whole if divisor <= 1 else tuple(value // divisor for value in whole)


def divided(values: Iterable[Rational], divisor: Rational) -> Point:
    """Return ``values / divisor``."""
    return tuple(Fraction(value, divisor) for value in values)


def negated(vector: Integers) -> Integers:
    """Return ``-vector``."""
    return tuple(-entry for entry in vector)


def both_ways(vectors: Iterable[Integers]) -> list[Integers]:
    """Return each vector and its negative: an equation as inequalities, or a line as rays."""
    return [signed for vector in vectors for signed in (vector, negated(vector))]


def dot(first: Iterable[Rational], second: Iterable[Rational]) -> Any:
    """Return the inner product. The shorter vector is read as padded with zeros."""
    return sum(a * b for a, b in zip(first, second, strict=False) if a and b)


def magnitude(array: np.ndarray) -> int:
    """Return the largest absolute value in ``array``."""
    return int(np.maximum.reduce(np.abs(array), axis=None, initial=0))


def fitted(array: np.ndarray) -> np.ndarray:
    """Return ``array`` in a type in which sums of two products of its entries are exact."""
    return array.astype(np.int64 if magnitude(array) < _SMALL else object, copy=False)


def integer_array(rows: Any) -> np.ndarray:
    """Return nested sequences of integers as a ``fitted`` array."""
    return fitted(np.array(rows, dtype=object))


def as_integers(rows: Sequence[Sequence[Rational]]) -> tuple[np.ndarray, int]:
    """Return a matrix of rationals as a ``fitted`` array and its one denominator."""
    scale = common_denominator(entry for row in rows for entry in row)
    return integer_array([scaled(row, scale) for row in rows]), scale


def fitted_times(array: np.ndarray, rows: Sequence[Integers]) -> np.ndarray:
    """Return ``product(array, rows.T)`` for a ``fitted`` array, which spares a look at its size."""
    is_safe = max(sum(map(abs, row)) for row in rows) < _WORD // _SMALL
    return fitted(array @ np.array(rows, dtype=np.int64 if is_safe else object).T)


def product(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the exact matrix product, ``fitted``."""
    if magnitude(first) * magnitude(second) * len(second) >= _WORD:
        first, second = first.astype(object), second.astype(object)
    return fitted(first @ second)
