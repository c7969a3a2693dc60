"""Functions of one power sum, entropy or product: Tsallis and Rényi entropies, and their kin.

The minimiser is the cheapest point of some level set of that sum. Those points form one curve
q(t), from the cheapest vertex at t = 0 to the top of the risk, and the least cost is convex in
the risk. So the ratio is least where that cost's slope, times the risk, overtakes the cost.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

from sympy import Expr, Mul, S, Symbol, exp, log

from symloss.algebra.decide import is_positive, is_proved, sign_of
from symloss.algebra.given import Given
from symloss.algebra.limits import limit_from_above
from symloss.algebra.shapes import TOTAL, Profile, Term, match_profile
from symloss.algebra.shapes.coefficients import lowest_terms, settled, vanishes
from symloss.algebra.tidy import cleaned, tidy
from symloss.errors import SymlossError
from symloss.geometry.antipolar.dual import Dual, loss_along, ratio_at_uniform, second_least
from symloss.nodes import (
    Crossing,
    Maximum,
    MaxOver,
    MinOver,
    Named,
    P,
    SumOver,
    X,
    depends_on,
    derivative,
    is_vector,
    subexpressions,
    substitute,
    unnamed,
)
from symloss.nodes.restated import paraphrased

_T = Symbol("temperature_", positive=True)
_MULTIPLIER = Symbol("multiplier_", real=True)


@dataclass(frozen=True)
class _Curve:
    """At the temperature t: a multiple of q, the cost of q, and the sum at q."""

    direction: Expr
    cost: Expr
    total: Expr
    rate: Expr
    """The rate at which the cost grows with the sum."""
    reach: Expr | None = None
    """A constant that bounds the size of ``t / rate``, with its sign."""


def of_profile(expr: Expr, given: Given) -> Dual | None:
    """Find the temperature t of the minimiser by one root."""
    shape = match_profile(expr, given)
    if shape is None or not is_positive(shape.inner.weights, given):
        return None
    curve = _curve(shape.inner, given)
    if curve is None:
        return None
    slope, at_point = derivative(shape.outer, TOTAL), {TOTAL: curve.total}
    if not _is_regular_at_top(slope, curve, given):
        return None
    # The risk over its slope stays finite at a vertex, where the slope itself may not.
    quotient = substitute(tidy(shape.outer / slope, given), at_point)
    upper = S.Infinity
    if curve.reach is not None and not depends_on(slope, TOTAL):
        upper = tidy(slope * curve.reach, given) * ratio_at_uniform(expr, given)
    residual = tidy(curve.rate * quotient - curve.cost, given)
    at_root = {_T: Named("t", Crossing(_T, residual, _lowest(shape, given), upper))}
    value = substitute(cleaned(curve.rate / substitute(slope, at_point), given), at_root)
    loss = loss_along(substitute(curve.direction, at_root), Named("lambda", value))
    value, loss = map(paraphrased, (value, loss), _for_print(shape, slope, given))
    reason = "The minimiser is the cheapest point of a level set of one sum; one root says which."
    return Dual(value, loss, (reason,))


def _for_print(shape: Profile, slope: Expr, given: Given) -> tuple[Expr, Expr]:
    """Return the value and the loss by a Lagrange multiplier, which reads better but cancels.

    Each case has a multiple u of q, the product of the value and the risk's slope, and the side of
    the least price on which the multiplier lies.
    """
    term, a, m = shape.inner, shape.inner.exponent or S.Zero, _MULTIPLIER
    if term.kernel == P * log(P):
        u, rate, side, ends = Named("u", exp(-X / m)), -m, 1, (S.Zero, S.Infinity)
    elif not (side := sign_of(a - 1, given) or 0):
        # Times a - 1, the multiplier serves on both sides of the exponent 1.
        u = Named("u", (Maximum(m - (a - 1) * X, 0) / term.weights) ** lowest_terms(1 / (a - 1)))
        rate, side = SumOver(u) ** (a - 1) / (a * (1 - a)), 1
        ends = ((a - 1) * MinOver(X), S.Infinity)
    else:
        gap = Maximum(m - X, 0) if side > 0 else X - m
        u = Named("u", (gap / term.weights) ** lowest_terms(1 / (a - 1)))
        rate = -side * SumOver(u) ** (a - 1) / (a or 1)
        ends = (MinOver(X), side * S.Infinity)[::side]
    q = Named("q", u / SumOver(u))
    total = SumOver(term.weights * substitute(term.kernel, {P: q}))
    value = Named("lambda", rate * substitute(tidy(1 / slope, given), {TOTAL: total}))
    residual = value * substitute(tidy(shape.outer, given), {TOTAL: total}) - SumOver(X * q)
    root = {m: Named("mu" if ends[0] != 0 else "t", Crossing(m, side * residual, *ends))}
    return substitute(value, root), substitute(loss_along(q, value), root)


def _is_regular_at_top(slope: Expr, curve: _Curve, given: Given) -> bool:
    """Say whether the slope at the top is finite and not 0, as the root needs to reach it."""
    top = tidy(settled(substitute(unnamed(curve.total), {X: S.One, _T: S.One}), given), given)
    powers = (node for node in subexpressions(slope) if node.is_Pow and depends_on(node, TOTAL))
    parts = [power.base for power in powers]
    parts += [part for part in Mul.make_args(slope) if depends_on(part, TOTAL)]
    return all(sign_of(tidy(substitute(part, {TOTAL: top}), given), given) for part in parts)


def _lowest(shape: Profile, given: Given) -> Expr:
    """Return the temperature at which a second class comes in, if the minimiser must have two."""
    a = shape.inner.exponent
    if a is None or shape.inner.weights != 1 or is_proved(a < 1, given):
        return S.Zero
    at_vertex = S.One
    with suppress(SymlossError):  # Below a second class, a risk such as 1/(1/0 + 1) is nan.
        at_vertex = limit_from_above(substitute(shape.outer, {TOTAL: 1 - _T}), _T, given)
    if not vanishes(at_vertex, given):
        return S.Zero
    steepness = a - 1 if is_proved(a > 1, given) else Maximum(a - 1, 0)
    return paraphrased(steepness * (second_least() - MinOver(X)), S.Zero)


def _curve(term: Term, given: Given) -> _Curve | None:
    gap = Named("g", X - MinOver(X))
    a, weights = term.exponent, term.weights

    def mean_gap(u: Expr) -> Expr:
        return Named("d", SumOver(u * gap) / SumOver(u))

    if term.kernel == P * log(P) and not is_vector(weights):
        u = Named("u", exp(-gap / _T))
        return _Curve(u, MinOver(X) + mean_gap(u), -mean_gap(u) / _T - log(SumOver(u)), -_T)
    if term.kernel == log(P):
        u = Named("u", weights / (1 + gap / _T))
        total = Named("s", SumOver(weights * log(u / SumOver(u))))
        return _Curve(u, MinOver(X) + mean_gap(u), total, _T / SumOver(u))
    if a is None or is_vector(a) or not is_positive(a, given):
        return None
    flatter, steeper = is_proved(a < 1, given), is_proved(a > 1, given)
    base = 1 + lowest_terms(1 - a) * gap / _T
    u = Named("u", ((base if flatter else Maximum(base, 0)) / weights) ** lowest_terms(1 / (a - 1)))
    mass = SumOver(u) ** lowest_terms(1 - a)
    # The sum of u lies between its value at a vertex and its value at the top of the risk.
    ends = [] if flatter else [MaxOver(weights)]
    ends += [] if steeper else [SumOver(weights ** (1 / (1 - a))) ** (1 - a)]
    reach = a * (1 - a) * Maximum(*(settled(end, given) for end in ends))
    total = mass * (1 + (1 - a) * mean_gap(u) / _T)
    return _Curve(u, MinOver(X) + mean_gap(u), total, _T / (a * (1 - a) * mass), reach)
