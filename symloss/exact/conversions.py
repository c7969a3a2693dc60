"""Between the rationals of Python, sympy and FLINT. Each function takes any of the three."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

from flint import fmpq
from sympy import Rational


def to_fraction(number: Any) -> Fraction:
    """Return a rational as Python's."""
    return Fraction(int(number.numerator), int(number.denominator))


def to_rational(number: Any) -> Rational:
    """Return a rational as sympy's."""
    return Rational(int(number.numerator), int(number.denominator))


def to_fmpq(number: Any) -> fmpq:
    """Return a rational as FLINT's."""
    return fmpq(int(number.numerator), int(number.denominator))
