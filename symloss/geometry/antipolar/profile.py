"""Functions of one power sum, entropy or product: Tsallis and Rényi entropies, and their kin.

The minimiser is the cheapest point of some level set of that sum. Those points form one curve
q(t), from the cheapest vertex at t = 0 to the top of the risk, and the least cost is convex in
the risk. So the ratio is least where that cost's slope, times the risk, overtakes the cost.
"""

from __future__ import annotations

from dataclasses import dataclass

from sympy import Expr, S, Symbol, exp, log

from symloss.algebra.decide import is_positive, is_proved
from symloss.algebra.given import Given
from symloss.algebra.shapes import TOTAL, Term, match_profile
from symloss.algebra.shapes.spelling import lowest_terms
from symloss.algebra.tidy import cleaned, tidy
from symloss.geometry.antipolar.dual import Dual, loss_along
from symloss.nodes import (
    Crossing,
    Maximum,
    MinOver,
    Named,
    P,
    SumOver,
    X,
    derivative,
    is_vector,
    substitute,
)

_T = Symbol("temperature_", positive=True)


@dataclass(frozen=True)
class _Curve:
    """A multiple of q(t), the sum at q(t), and the rate at which the cost grows with that sum."""

    direction: Expr
    total: Expr
    rate: Expr


def of_profile(expr: Expr, given: Given) -> Dual | None:
    """Find the temperature t of the minimiser by one root."""
    shape = match_profile(expr, given)
    if shape is None or not is_positive(shape.inner.weights, given):
        return None
    curve = _curve(shape.inner, given)
    if curve is None:
        return None
    slope = derivative(shape.outer, TOTAL)
    at_point = {TOTAL: curve.total}
    # The risk over its slope stays finite at a vertex, where the slope itself may not.
    reach = substitute(tidy(shape.outer / slope, given), at_point)
    residual = curve.rate * reach - SumOver(X * curve.direction) / SumOver(curve.direction)
    at_root = {_T: Named("t", Crossing(_T, residual, S.Zero, S.Infinity))}
    value = substitute(cleaned(curve.rate / substitute(slope, at_point), given), at_root)
    reason = "The minimiser is the cheapest point of a level set of one sum; one root says which."
    loss = loss_along(substitute(curve.direction, at_root), Named("lambda", value))
    return Dual(value, loss, (reason,))


def _curve(term: Term, given: Given) -> _Curve | None:
    excess = (X - MinOver(X)) / _T
    a, weights = term.exponent, term.weights
    if term.kernel == P * log(P) and not is_vector(weights):
        u = Named("u", exp(-excess))
        return _Curve(u, -SumOver(u * excess) / SumOver(u) - log(SumOver(u)), -_T)
    if term.kernel == log(P):
        u = Named("u", weights / (1 + excess))
        return _Curve(u, SumOver(weights * log(u / SumOver(u))), _T / SumOver(u))
    if a is None or is_vector(a) or not is_positive(a, given):
        return None
    base = 1 + lowest_terms(1 - a) * excess
    if not is_proved(a < 1, given):
        base = Maximum(base, 0)
    u = Named("u", (base / weights) ** lowest_terms(1 / (a - 1)))
    rate = _T * SumOver(u) ** (a - 1) / (a * (1 - a))
    return _Curve(u, SumOver(weights * u**a) / SumOver(u) ** a, rate)
