"""Concave power sums and Cobb-Douglas products, alone or with a linear term."""

from __future__ import annotations

from dataclasses import dataclass

from sympy import Eq, Expr, S, Symbol

from symloss.algebra.decide import is_nonnegative, is_positive, is_proved
from symloss.algebra.given import Given
from symloss.algebra.shapes import PowerSum, Product, match_power_sum, match_product
from symloss.algebra.shapes.coefficients import lowest_terms, settled, vanishes
from symloss.geometry.antipolar.dual import LEVEL, Dual, loss_along, named_root, ratio_at_uniform
from symloss.geometry.antipolar.linear import least_ratio
from symloss.nodes import (
    Crossing,
    MaxOver,
    MinOver,
    Named,
    ProductOver,
    Stack,
    SumOver,
    X,
    is_vector,
    piecewise,
    substitute,
)
from symloss.nodes.restated import paraphrased

_SLACK = Symbol("slack_", positive=True)


@dataclass(frozen=True)
class _Mean:
    """A linear term, and a mean with its antipolar. A product is the mean of exponent 0."""

    linear: Expr
    weights: Expr
    exponent: Expr
    dual: Dual

    def value_at(self, prices: Expr) -> Expr:
        return substitute(self.dual.value, {X: prices})

    def direction_at(self, prices: Expr) -> Expr:
        return Named("u", (self.weights / prices) ** lowest_terms(1 / (1 - self.exponent)))


def of_mean(expr: Expr, given: Given) -> Dual | None:
    """Conjugate a power sum or a product that has no linear term."""
    mean = _mean(expr, given)
    return mean.dual if mean is not None and mean.linear == 0 else None


def of_mean_and_linear(expr: Expr, given: Given) -> Dual | None:
    """With <v, p> added, the antipolar is the largest t with ``rho*(x - t v) >= t``."""
    mean = _mean(expr, given)
    if mean is None or not is_proved(mean.exponent < 1, given):
        return None
    reason = "Adding <v, p> gives the largest t for which that antipolar at x - t v is at least t."
    reasons = (*mean.dual.reasons, reason)
    if is_nonnegative(-mean.linear, given):
        residual = LEVEL - mean.value_at(X - LEVEL * mean.linear)
        # The residual is convex and starts below 0, so a reader needs no upper end.
        ends = (ratio_at_uniform(expr, given), S.Infinity)
        value = paraphrased(*(named_root(residual, S.Zero, upper) for upper in ends))
        return Dual(value, loss_along(mean.direction_at(X - value * mean.linear), value), reasons)
    if not is_positive(MaxOver(mean.linear), given):
        return None
    return Dual(*_below_vertex(mean, given), reasons)


def _below_vertex(mean: _Mean, given: Given) -> tuple[Expr, Expr]:
    """Solve for the gap below the best vertex's ratio, since x - t v would lose its digits."""
    v, vertex = mean.linear, least_ratio(mean.linear, given)
    # This is x - t v at the vertex, written so that its least entry is exactly 0.
    gain = Named("r", v / X)
    gap = Named("g", X * (MaxOver(gain) - gain) / MaxOver(gain) if is_vector(v) else X - MinOver(X))
    residual = mean.value_at(gap + _SLACK * v) + _SLACK - vertex.value
    slack = Named("t", Crossing(_SLACK, residual, S.Zero, vertex.value))
    value = vertex.value - slack
    loss = loss_along(mean.direction_at(gap / slack + v), Named("lambda", value))
    if is_nonnegative(mean.exponent, given):
        return value, loss
    # With a negative exponent the slope at a vertex is finite, so the minimiser may lie there.
    at_vertex = (mean.exponent < 0) & (mean.value_at(gap) >= vertex.value)
    return (
        piecewise((vertex.value, at_vertex), (value, True)),
        piecewise((vertex.loss, at_vertex), (loss, True)),
    )


def _mean(expr: Expr, given: Given) -> _Mean | None:
    if (power := match_power_sum(expr, given)) and (dual := _of_power_sum(power, given)):
        return _Mean(power.linear, power.weights, power.exponent, dual)
    if (product := match_product(expr, given)) and (dual := _of_product(product, given)):
        weights = product.exponents if is_vector(product.exponents) else S.One
        return _Mean(product.linear, weights, S.Zero, dual)
    return None


def _of_product(shape: Product, given: Given) -> Dual | None:
    """Divide x by the exponents, by the inequality of weighted means."""
    shares, excess = shape.exponents, SumOver(shape.exponents) - 1
    if not (is_positive(shape.scale, given) and is_positive(shares, given)):
        return None
    if not (vanishes(excess, given) or is_proved(Eq(excess, 0), given)):
        return None
    if is_vector(shares):
        shares = shares if isinstance(shares, Stack) else Named("w", shares)
        value = ProductOver((X / shares) ** shares) / shape.scale
    else:
        value = ProductOver(X**shares) / settled(shares * shape.scale, given)
    reason = "A Cobb-Douglas risk is conjugated by the inequality of weighted means."
    return Dual(value, value * shares / X, (reason,), strict=True)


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
        piecewise((flat.value, is_flat), (value, True)),
        piecewise((flat.loss, is_flat), (loss, True)),
        reasons,
    )
