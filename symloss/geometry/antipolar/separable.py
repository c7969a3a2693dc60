"""Any sum of strictly concave summands whose slopes can be inverted."""

from __future__ import annotations

from sympy import Expr, Piecewise, S, Symbol

from symloss.algebra.decide import is_positive
from symloss.algebra.given import Given
from symloss.algebra.inversion import invert
from symloss.algebra.limits import limit_from_above
from symloss.algebra.shapes import match_separable
from symloss.algebra.shapes.spelling import settled
from symloss.algebra.tidy import tidy
from symloss.errors import SymlossError
from symloss.geometry.antipolar.dual import LEVEL, Dual, loss_along, named_root, ratio_at_uniform
from symloss.nodes import (
    Crossing,
    MaxOver,
    MinOver,
    N,
    Named,
    P,
    SumOver,
    X,
    derivative,
    substitute,
)

_ENTRY = Symbol("entry_", positive=True)
_SHIFT = Symbol("shift_", real=True)


def of_separable(expr: Expr, given: Given) -> Dual | None:
    """At a level t each entry matches its slope to x/t, less a shift that makes them sum to 1."""
    shape = match_separable(expr, given)
    if shape is None:
        return None
    slope = tidy(derivative(shape.summand, P), given)
    if not is_positive(-derivative(slope, P), given):
        return None
    target = X / LEVEL - _SHIFT
    entry = invert(slope, P, target, given)
    if entry is None:
        return None
    try:
        floor = _limit(shape.summand, _ENTRY, given)
        steepest, flattest = _limit(slope, _ENTRY, given), -_limit(-slope, 1 - _ENTRY, given)
    except SymlossError:
        return None
    if steepest.has(S.Infinity, S.NegativeInfinity) and steepest is not S.Infinity:
        return None
    if flattest.has(S.Infinity, S.NegativeInfinity) and flattest is not S.NegativeInfinity:
        return None
    gain = substitute(shape.summand, {P: Named("q", entry)})
    if steepest is not S.Infinity:
        used = target < steepest
        entry, gain = Piecewise((entry, used), (0, True)), Piecewise((gain, used), (floor, True))
    # At the lower end no entry is above 1/n. At the upper, one is 1, or else none is below 1/n.
    even = X / LEVEL - substitute(slope, {P: 1 / N})
    upper = MaxOver(even) if flattest is S.NegativeInfinity else MinOver(X / LEVEL - flattest)
    shift = {_SHIFT: Named("mu", Crossing(_SHIFT, SumOver(entry) - 1, MinOver(even), upper))}
    residual = substitute(LEVEL * SumOver(gain) - SumOver(X * entry), shift)
    level = named_root(residual, S.Zero, ratio_at_uniform(substitute(expr, {P: 1 / N})))
    point = Named("q", substitute(substitute(entry, shift), {LEVEL: level}))
    reason = "Each entry of the minimiser inverts its summand's slope; two nested roots place it."
    return Dual(level, loss_along(point, level), (reason,))


def _limit(expr: Expr, entry: Expr, given: Given) -> Expr:
    value = limit_from_above(substitute(expr, {P: entry}), _ENTRY, given)
    return value if value.has(S.Infinity, S.NegativeInfinity) else settled(value, given)
