"""The range and the inverse of a slope, which is an increasing curve in one entry."""

from __future__ import annotations

from sympy import Add, Expr, Piecewise, S, fraction

from symloss.algebra.decide import is_positive
from symloss.algebra.given import Given
from symloss.algebra.inversion import invert
from symloss.algebra.limits import limit_or_nan
from symloss.geometry.link.parts import ENTRY
from symloss.nodes import (
    CHOICES,
    Stack,
    contains,
    derivative,
    substitute,
)


def range_of(curve: Expr, given: Given) -> tuple[Expr, Expr] | None:
    """Return the limits at 0 and 1 of a smooth curve that is proved to increase between them."""
    if contains(curve, *CHOICES):
        return None
    if not is_positive(derivative(curve, ENTRY), given.also(ENTRY < 1)):
        return None
    ends = []
    for near, infinity in ((ENTRY, S.NegativeInfinity), (1 - ENTRY, S.Infinity)):
        end = limit_or_nan(substitute(curve, {ENTRY: near}), ENTRY, given)
        unbounded = end.has(S.Infinity, S.NegativeInfinity)
        if end.has(S.NaN, S.ComplexInfinity) or (unbounded and contains(end, Piecewise, Stack)):
            return None  # It is finite for some parameters or classes only.
        ends.append(infinity if unbounded else end)
    return ends[0], ends[1]


def inverse_of(curve: Expr, value: Expr, given: Given) -> Expr | None:
    """Return the entry at which ``curve`` has ``value``. Odds stand once, so they may overflow."""
    entry = invert(curve, ENTRY, value, given)
    if entry is None:
        return None
    odds, whole = fraction(entry)
    return 1 / (1 + (whole - odds) / odds) if odds in Add.make_args(whole) and odds != 1 else entry
