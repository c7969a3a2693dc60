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
from symloss.algebra.shapes.spelling import lowest_terms, settled
from symloss.algebra.tidy import tidy
from symloss.geometry.antipolar.dual import Dual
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
    """The point q(t), the sum there, and the rate at which the cost grows with that sum."""

    point: Expr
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
    reach = tidy(shape.outer / derivative(shape.outer, TOTAL), given)
    cost = SumOver(X * curve.point)
    residual = curve.rate * substitute(reach, {TOTAL: curve.total}) - cost
    at_root = {_T: Named("t", Crossing(_T, residual, S.Zero, S.Infinity))}
    height = substitute(substitute(shape.outer, {TOTAL: curve.total}), at_root)
    reason = (
        "The minimiser is the cheapest point of a level set of one sum, and one root says which."
    )
    return Dual(
        substitute(cost, at_root) / height, substitute(curve.point, at_root) / height, (reason,)
    )


def _curve(term: Term, given: Given) -> _Curve | None:
    excess = (X - MinOver(X)) / _T
    a, weights = term.exponent, term.weights
    if term.kernel == P * log(P) and not is_vector(weights):
        point, mass = _normalised(exp(-excess))
        return _Curve(point, -SumOver(point * excess) - log(mass), -_T)
    if term.kernel == log(P):
        point, mass = _normalised(weights / (1 + excess))
        return _Curve(point, SumOver(weights * log(point)), _T / mass)
    if a is None or is_vector(a) or not is_positive(a, given):
        return None
    base = 1 + lowest_terms(1 - a) * excess
    if not is_proved(a < 1, given):
        base = Maximum(base, 0)
    point, mass = _normalised((base / weights) ** lowest_terms(1 / (a - 1)))
    rate = _T * mass ** (a - 1) / settled(a * (1 - a), given)
    return _Curve(point, SumOver(weights * point**a), rate)


def _normalised(direction: Expr) -> tuple[Expr, Expr]:
    named = Named("u", direction)
    return named / SumOver(named), SumOver(named)
