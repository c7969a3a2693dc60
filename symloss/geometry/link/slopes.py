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

Span = tuple[Expr, Expr]

_WHOLE = (S.Zero, S.One)


def range_of(curve: Expr, given: Given, span: Span = _WHOLE) -> Span | None:
    """Return the limits at its ends of a smooth curve that is proved to increase on a span."""
    lower, upper = span
    if contains(curve, *CHOICES):
        return None
    if not is_positive(derivative(curve, ENTRY), given.also((lower < ENTRY) & (upper > ENTRY))):
        return None
    ends = []
    for near, infinity in ((lower + ENTRY, S.NegativeInfinity), (upper - ENTRY, S.Infinity)):
        end = limit_or_nan(substitute(curve, {ENTRY: near}), ENTRY, given)
        unbounded = end.has(S.Infinity, S.NegativeInfinity)
        if end.has(S.NaN, S.ComplexInfinity) or (unbounded and contains(end, Piecewise, Stack)):
            return None  # It is finite for some parameters or classes only.
        ends.append(infinity if unbounded else end)
    return ends[0], ends[1]


def inverse_of(curve: Expr, value: Expr, given: Given, span: Span = _WHOLE) -> Expr | None:
    """Return the entry at which ``curve`` has ``value``. Odds stand once, so they may overflow."""
    entry = invert(curve, ENTRY, value, given, span)
    if entry is None:
        return None
    odds, whole = fraction(entry)
    return 1 / (1 + (whole - odds) / odds) if odds in Add.make_args(whole) and odds != 1 else entry
