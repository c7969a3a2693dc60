"""Keep sympy from building a number with millions of digits for a power such as 12^0.123456789.

It gathers all the primes of the base under one root. Any product, substitution or exponential may
ask it to, so the guard is on ``Integer`` itself. It changes no value, and no short root.
"""

from __future__ import annotations

from math import prod

from sympy import Expr, Integer, Mul, integer_nthroot, sift

_MOST_BITS = 256
_TRIAL_DIVISORS = 1 << 15
"""Sympy's own limit, so that it finds the same factors."""

_under_one_root = Integer._eval_power


def _by_multiplicity(base: Integer, exponent: Expr) -> Expr | None:
    """Raise the primes of each multiplicity on their own, if one root might be long."""
    is_high = exponent.is_Rational and (exponent.q - 2) * base.p.bit_length() > _MOST_BITS
    # An exact root takes no factoring, which may fail on a long base.
    if is_high and not integer_nthroot(abs(base.p), exponent.q)[1]:
        counts = base.factors(limit=_TRIAL_DIVISORS)
        groups = sift(counts, counts.get)
        if len(groups) > 1:
            return Mul(*(Integer(prod(primes)) ** (k * exponent) for k, primes in groups.items()))
    return _under_one_root(base, exponent)


def guard_high_roots() -> None:
    """Put the guard in place, for the whole process."""
    Integer._eval_power = _by_multiplicity
