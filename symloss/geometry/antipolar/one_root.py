"""Entropy and balls, whose superprediction sets have one inequality each."""

from __future__ import annotations

from sympy import Expr, S, exp, log

from symloss.algebra.decide import is_positive, is_proved
from symloss.algebra.given import Given
from symloss.algebra.shapes import match_power_sum, match_separable
from symloss.algebra.shapes.coefficients import lowest_terms, settled
from symloss.algebra.tidy import tidy
from symloss.geometry.antipolar.dual import LEVEL, Dual, loss_along, named_root, second_least
from symloss.nodes import (
    Indicator,
    Maximum,
    MaxOver,
    MinOver,
    N,
    Named,
    P,
    SumOver,
    X,
    is_vector,
    substitute,
)
from symloss.nodes.restated import paraphrased


def of_entropy(expr: Expr, given: Given) -> Dual | None:
    """``<v, p> - c sum(p log p)``: x/t is a loss vector when ``sum(exp((v - x/t)/c)) = 1``."""
    shape = match_separable(expr, given)
    term = None if shape is None else shape.sole
    if shape is None or term is None or term.kernel != P * log(P) or is_vector(term.weights):
        return None
    scale = -term.weights
    if not is_positive(scale, given):
        return None
    offset = settled(shape.linear / scale, given)
    peak = settled(log(SumOver(exp(offset))), given) if is_vector(offset) else offset + log(N)
    residual = log(SumOver(exp(offset - X / LEVEL)))
    level = named_root(residual, MinOver(X) / peak, MaxOver(X) / peak)
    loss = loss_along(Named("q", exp(offset - X / level)), level)
    reason = "For an entropy the minimiser is exponential in x, and one root makes it sum to 1."
    return Dual(level / scale, loss / scale, (reason,), strict=True)


def of_ball(expr: Expr, given: Given) -> Dual | None:
    """``<v, p> - |p|``: x/t is on the boundary when the dual norm of ``(t v - x)+`` is t."""
    shape = match_power_sum(expr, given)
    if shape is None or shape.exponent == 2 or not is_proved(shape.exponent >= 1, given):
        return None
    if not (is_positive(-shape.scale, given) and is_positive(shape.weights, given)):
        return None
    # At exponent 1 the dual norm has no such formula, which is no loss if the risk is then 0.
    vanishing = settled(shape.linear + shape.scale * shape.weights, given) is S.Zero
    if not (vanishing or is_proved(shape.exponent > 1, given)):
        return None
    conjugate = lowest_terms(shape.exponent / (shape.exponent - 1))
    power = lowest_terms(conjugate - 1)
    weights = shape.weights**-power
    shortfall = Maximum(LEVEL * shape.linear - X, 0)
    residual = SumOver(weights * shortfall**conjugate) ** (1 / conjugate) + shape.scale * LEVEL
    radius = shape.scale * SumOver(shape.weights) ** lowest_terms(1 / shape.exponent)
    upper = SumOver(X) / tidy(settled(SumOver(shape.linear) + radius, given), given)
    touches = shape.weights == 1 and vanishing
    lower = second_least() / shape.linear if touches else MinOver(X / shape.linear)
    # The root is the only positive one, so a reader needs no bracket.
    level = paraphrased(
        *(named_root(residual, *ends) for ends in ((lower, upper), (0, S.Infinity)))
    )
    direction = weights * shortfall**power
    if not is_positive(power, given):  # A power of 0 would bring back the classes left out.
        direction *= Indicator(LEVEL * shape.linear - X)
    direction = Named("u", substitute(direction, {LEVEL: level}))
    reason = "For a ball centred at v, one root t gives (t v - x)+ the dual norm t."
    return Dual(level, loss_along(direction, level), (reason,))
