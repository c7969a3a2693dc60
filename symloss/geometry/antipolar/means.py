"""Concave power sums and Cobb-Douglas products, alone or with a linear term."""

from __future__ import annotations

from dataclasses import replace

from sympy import Eq, Expr, Piecewise, S

from symloss.algebra.decide import is_nonnegative, is_positive, is_proved
from symloss.algebra.given import Given
from symloss.algebra.shapes import PowerSum, match_power_sum, match_product
from symloss.algebra.shapes.spelling import lowest_terms, settled, vanishes
from symloss.geometry.antipolar.dual import LEVEL, Dual, named_root, ratio_at_uniform
from symloss.geometry.antipolar.linear import least_ratio
from symloss.nodes import (
    Maximum,
    MaxOver,
    Minimum,
    Named,
    ProductOver,
    Stack,
    SumOver,
    X,
    is_vector,
    substitute,
)


def of_mean(expr: Expr, given: Given) -> Dual | None:
    """Conjugate a power sum or a product that has no linear term."""
    linear, dual = _conjugated(expr, given) or (None, None)
    return dual if linear == 0 else None


def of_mean_and_linear(expr: Expr, given: Given) -> Dual | None:
    """With <v, p> added, the antipolar is the largest t with ``rho*(x - t v) >= t``."""
    linear, dual = _conjugated(expr, given) or (None, None)
    if linear is None or dual is None:
        return None
    upper = ratio_at_uniform(expr, given)
    vertex = None if is_nonnegative(-linear, given) else least_ratio(linear, given)
    if vertex is not None:
        if not (is_nonnegative(linear, given) or is_positive(MaxOver(linear), given)):
            return None
        upper = Minimum(upper, vertex.value)

    def left_over(level: Expr) -> dict[Expr, Expr]:
        return {X: X - level * linear}

    value = named_root(LEVEL - substitute(dual.value, left_over(LEVEL)), S.Zero, upper)
    slope = Named("g", substitute(dual.loss, left_over(value)))
    reason = "Adding <v, p> gives the largest t for which that antipolar at x - t v is at least t."
    shifted = Dual(value, slope / (1 + SumOver(linear * slope)), (*dual.reasons, reason))
    power_sum = match_power_sum(expr, given)
    if vertex is None or power_sum is None or is_positive(power_sum.exponent, given):
        return shifted
    # With a negative exponent the slope at a vertex is finite, so the minimiser may lie there.
    if not is_positive(-power_sum.exponent, given):
        return None
    room = substitute(dual.value, {X: Maximum(X - vertex.value * linear, 0)})
    at_vertex = room >= vertex.value
    return replace(
        shifted,
        value=Piecewise((vertex.value, at_vertex), (value, True)),
        loss=Piecewise((vertex.loss, at_vertex), (shifted.loss, True)),
    )


def _conjugated(expr: Expr, given: Given) -> tuple[Expr, Dual] | None:
    """Return the linear term of a risk, and the antipolar of the rest."""
    power_sum = match_power_sum(expr, given)
    if power_sum is not None:
        dual = _of_power_sum(power_sum, given)
        return None if dual is None else (power_sum.linear, dual)
    product = match_product(expr, given)
    if product is None or not (is_positive(product.scale, given)):
        return None
    shares = product.exponents
    excess = SumOver(shares) - 1
    if not is_positive(shares, given) or not (
        vanishes(excess, given) or is_proved(Eq(excess, 0), given)
    ):
        return None
    if is_vector(shares):
        shares = shares if isinstance(shares, Stack) else Named("w", shares)
        value = ProductOver((X / shares) ** shares) / product.scale
    else:
        value = ProductOver(X**shares) / settled(shares * product.scale, given)
    reason = "A Cobb-Douglas risk is conjugated by the inequality of weighted means."
    return product.linear, Dual(value, value * shares / X, (reason,), strict=True)


def _of_power_sum(shape: PowerSum, given: Given) -> Dual | None:
    """Conjugate the exponent, by the reverse Hölder inequality."""
    hypotheses = (shape.scale, shape.weights)
    if not all(is_positive(part, given) for part in hypotheses):
        return None
    if not is_proved(shape.exponent <= 1, given):
        return None
    conjugate = lowest_terms(shape.exponent / (shape.exponent - 1))
    weights = shape.weights ** lowest_terms(1 / (1 - shape.exponent))
    total = SumOver(weights * X**conjugate)
    value = total ** (1 / conjugate) / shape.scale
    slope = total ** lowest_terms(1 / conjugate - 1) / shape.scale
    loss = slope * weights * X ** lowest_terms(conjugate - 1)
    reasons = ("A power sum's exponent is conjugated, by the reverse Hölder inequality.",)
    if is_proved(shape.exponent < 1, given):
        return Dual(value, loss, reasons, strict=True)
    flat, is_flat = (
        least_ratio(settled(shape.scale * shape.weights, given), given),
        Eq(shape.exponent, 1),
    )
    return Dual(
        Piecewise((flat.value, is_flat), (value, True)),
        Piecewise((flat.loss, is_flat), (loss, True)),
        reasons,
    )
