"""The incomplete beta function as plain arithmetic, which every back end can differentiate."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count

import mpmath

from symloss.export.arrays.terms import ONE, ZERO, Term, apply, constant, where

_TOLERANCE = 1e-17
"""Less than a float's, so that the derivatives have converged too."""


def incomplete_beta(x: Term, rest: Term, a: float, b: float) -> Term:
    """Return it by a continued fraction in x, or in ``rest``, which is 1 - x, if x is large."""
    turn = (a + 1) / (a + b + 2)
    is_low = x <= constant(turn)
    low = apply("continued_fraction", where(is_low, x, ZERO), *_needed(turn, a, b))
    high = apply("continued_fraction", where(is_low, ZERO, rest), *_needed(1 - turn, b, a))
    power = x ** constant(a) * rest ** constant(b)
    return where(is_low, power / (low * a), constant(float(mpmath.beta(a, b))) - power / (high * b))


def ball_of_beta(x: Term, a: Term, b: Term) -> Term:
    """Return it in FLINT's balls, from the nearer end, as FLINT is very slow close to 1."""
    is_low = x + x <= ONE
    sides = where(is_low, x, -x + 1), where(is_low, a, b), where(is_low, b, a)
    part = apply("beta_lower", *sides)
    whole = apply("gamma", a) * apply("gamma", b) * apply("rgamma", a + b)
    return where(is_low, part, whole - part)


def _numerators(a: float, b: float) -> Iterator[float]:
    yield -(a + b) / (a + 1)
    for m in count(1):
        yield m * (b - m) / ((a + 2 * m - 1) * (a + 2 * m))
        yield -(a + m) * (a + b + m) / ((a + 2 * m) * (a + 2 * m + 1))


def _needed(z: float, a: float, b: float) -> list[float]:
    """Return numerators until the convergents at z agree, by Steed's method."""
    numerators = _numerators(a, b)
    taken = [next(numerators)]
    change, ratio, value = taken[0] * z, 1.0, 1.0
    while abs(change) > _TOLERANCE * abs(value):
        taken.append(next(numerators))
        value, ratio = value + change, 1 / (1 + taken[-1] * z * ratio)
        change *= ratio - 1
    return taken
