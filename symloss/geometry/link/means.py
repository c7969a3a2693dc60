"""The inverse links of norms, power means and products, each by one root."""

from __future__ import annotations

from sympy import Expr, S, Symbol, log

from symloss.algebra.decide import is_positive, is_proved
from symloss.algebra.given import Given
from symloss.algebra.shapes import match_power_sum, match_product
from symloss.algebra.shapes.coefficients import vanishes
from symloss.algebra.tidy import tidy
from symloss.geometry.link.parts import ENTRY, Conjugate, as_threshold, from_top
from symloss.nodes import (
    Crossing,
    Indicator,
    Maximum,
    MaxOver,
    MinOver,
    Named,
    Root,
    Share,
    SumOver,
    V,
    is_vector,
    piecewise,
    substitute,
)
from symloss.nodes.restated import paraphrased

_DEPTH = Symbol("depth_", nonnegative=True)


def of_power_sum(expr: Expr, given: Given) -> Conjugate | None:
    """The direction of q is a power of the scores' gap to one level, which makes its norm 1."""
    shape = match_power_sum(expr, given)
    if shape is None or not is_positive(shape.weights, given):
        return None
    power, weights = shape.exponent, shape.weights
    top, below = from_top(V, shape.linear)
    if is_proved((power < 0) & (shape.scale > 0), given):
        gap = (_DEPTH - below) / (shape.scale * weights)
        norm = SumOver(weights * gap ** tidy(power / (power - 1), given))
        return _from_vertex(Root(_DEPTH, norm - 1, 0, S.Infinity), weights, power, top, below)
    if is_proved((power > 1) & (shape.scale < 0), given):
        side, gap = -1, Maximum(0, below + ENTRY) / -shape.scale
        reach = -shape.scale * weights ** (1 / power)
        upper = MinOver(reach - below) if is_vector(reach) else reach
        least = S.NegativeInfinity
    elif is_proved((power > 0) & (power < 1) & (shape.scale > 0), given):
        side, gap, upper, least = 1, (ENTRY - below) / shape.scale, S.Infinity, MaxOver(below)
    else:
        return None
    norm = SumOver(weights * (gap / weights) ** tidy(power / (power - 1), given))
    level = as_threshold(Crossing(ENTRY, side * (1 - norm), 0, upper), side, least)
    plain = (gap * side * shape.scale / weights) ** tidy(1 / (power - 1), given)
    direction = paraphrased((gap / weights) ** (1 / (power - 1)), plain)
    direction = Named("u", substitute(direction, {ENTRY: level}))
    return Conjugate(top + side * level, direction / SumOver(direction))


def of_product(expr: Expr, given: Given) -> Conjugate | None:
    """A Cobb-Douglas product is the power sum of exponent 0."""
    shape = match_product(expr, given)
    if shape is None or not is_positive(shape.exponents, given):
        return None
    weights = shape.exponents
    if not (vanishes(SumOver(weights) - 1, given) and is_positive(shape.scale, given)):
        return None
    top, below = from_top(V, shape.linear)
    surplus = SumOver(weights * log((_DEPTH - below) / weights)) - log(shape.scale)
    return _from_vertex(Crossing(_DEPTH, surplus, 0, shape.scale), weights, S.Zero, top, below)


def _from_vertex(root: Root, weights: Expr, power: Expr, top: Expr, below: Expr) -> Conjugate:
    """Finish for a mean that is 0 on every face. If the level is 0, the top class takes all."""
    weights, rate = (weights if is_vector(weights) else 1), 1 / (1 - power)
    level = as_threshold(root, 1, MaxOver(below))
    inside, plain = ((weights * top_gap / (level - below)) ** rate for top_gap in (level, 1))
    scaled = piecewise((inside, level > 0), (Indicator(below), True))
    cases = piecewise((plain, level > MaxOver(below)), (Share(below), True))
    direction = Named("u", paraphrased(scaled, plain if isinstance(root, Crossing) else cases))
    return Conjugate(top + level, direction / SumOver(direction))
