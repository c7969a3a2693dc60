"""Risks in a weighted sum of squares, whose supports a sort finds.

With u the reciprocal weights, each support is the classes whose x is below a threshold. Its test
uses ``d = sum u (x_i - x)+`` and ``b = sum u (x_i - x)+**2``, and has room to spare at the smallest
entries, so that rounding cannot drop them.
"""

from __future__ import annotations

from dataclasses import dataclass

from sympy import Expr, S, sqrt

from symloss.algebra.decide import is_positive
from symloss.algebra.given import Given
from symloss.algebra.shapes import match_power_sum, match_separable
from symloss.algebra.shapes.separable import split_linear
from symloss.algebra.shapes.spelling import in_any_spelling, settled
from symloss.geometry.antipolar.dual import Dual
from symloss.nodes import Indicator, Maximum, Named, RunningSum, SumOver, X, is_vector, split_scalar


@dataclass(frozen=True)
class _Sorted:
    """The entries of ``key``, each counted with its weight in ``mass``."""

    key: Expr
    mass: Expr

    def below(self, power: int) -> Expr:
        return Named("rST"[power], RunningSum(self.mass * self.key**power, self.key))

    @property
    def gaps(self) -> Expr:
        return Named("d", self.key * self.below(0) - self.below(1))

    @property
    def squared_gaps(self) -> Expr:
        key = self.key
        return Named("b", key**2 * self.below(0) - 2 * key * self.below(1) + self.below(2))

    def moments(self, support: Expr) -> tuple[Expr, Expr, Expr]:
        """Return the mass of a support, its sum of keys, and its sum of squares about the mean."""
        count = Named("k", SumOver(support * self.mass))
        total = Named("s", SumOver(support * self.mass * self.key))
        spread = Named("V", SumOver(support * self.mass * (self.key - total / count) ** 2))
        return count, total, spread


def of_brier(expr: Expr, given: Given) -> Dual | None:
    """``c - sum(w p**2)``: on each support the stationary ratio solves a quadratic."""
    shape = _deficit(expr, given)
    if shape is None:
        return None
    scale, c, mass = shape
    entries = _Sorted(X, mass)
    slack = X**2 - c * entries.squared_gaps - Maximum(c * entries.gaps - X, 0) ** 2
    support = Named("m", Indicator(slack))
    k, s, spread = entries.moments(support)
    root = sqrt(Named("D", s**2 - k * (c * k - 1) * spread))
    divisor = 2 * scale * (c * k - 1)
    loss = support * mass * (1 + k * (c * s - (c * k - 1) * X) / root) / divisor
    reason = (
        "A constant less a sum of squares: the minimiser is affine in x on the cheapest classes."
    )
    return Dual((s + root) / divisor, loss, (reason,), strict=_strictness(given))


def of_root_of_brier(expr: Expr, given: Given) -> Dual | None:
    """``sqrt(c - sum(w p**2))``: the antipolar's square is the inverse form on the support."""
    shape = _deficit_under_root(expr, given)
    if shape is None:
        return None
    scale, c, mass = shape
    entries = _Sorted(X, mass)
    support = Named("m", Indicator(X - c * entries.gaps))
    k, s, spread = entries.moments(support)
    value = sqrt(s**2 / (k * (c * k - 1)) - spread)
    loss = support * mass * (c * s / (c * k - 1) - X) / value
    reason = "The root of a quadratic form gives the root of its inverse, on the cheapest classes."
    return Dual(value / scale, loss / scale, (reason,), strict=_strictness(given))


def of_round_ball(expr: Expr, given: Given) -> Dual | None:
    """``<v, p> - |p|``: the antipolar t solves ``|(t v - x)+| = t``, a quadratic."""
    shape = match_power_sum(expr, given)
    if shape is None or shape.exponent != 2:
        return None
    if not (is_positive(-shape.scale, given) and is_positive(shape.weights, given)):
        return None
    centre = settled(-shape.linear / shape.scale, given)
    h, direction = split_scalar(centre)
    if not is_positive(h, given):
        h, direction = S.One, centre
    entries = _Sorted(X / direction, settled(direction**2 / shape.weights, given))
    support = Named("m", Indicator(entries.key**2 - h**2 * entries.squared_gaps))
    k, s, spread = entries.moments(support)
    root = Named("R", sqrt(s**2 / k - (h**2 * k - 1) * spread))
    value = Named("lambda", (h * s + root) / (h**2 * k - 1))
    loss = Maximum(centre * value - X, 0) / (shape.weights * root)
    reason = "For a Euclidean ball the antipolar t solves |(t v - x)+| = t, a quadratic."
    return Dual(-value / shape.scale, -loss / shape.scale, (reason,), strict=_strictness(given))


def _strictness(given: Given) -> bool | None:
    """With three classes one can be priced out, and its price then changes nothing."""
    return None if given.n in (None, 2) else False


def _deficit(expr: Expr, given: Given) -> tuple[Expr, Expr, Expr] | None:
    """Return the t, c and u of ``t (c - sum(p**2 / u))``."""
    shape = match_separable(expr, given)
    if shape is None or shape.sole is None or shape.sole.exponent != 2 or is_vector(shape.linear):
        return None
    weights = settled(-shape.sole.weights, given)
    if not is_positive(weights, given):
        return None
    scale = S.One if is_vector(weights) else weights
    return scale, settled(shape.linear / scale, given), settled(scale / weights, given)


@in_any_spelling
def _deficit_under_root(expr: Expr, given: Given) -> tuple[Expr, Expr, Expr] | None:
    linear, rest = split_linear(expr, given)
    if linear != 0 or len(rest) != 1:
        return None
    ((kernel, factor),) = rest.items()
    base, exponent = kernel.as_base_exp()
    shape = _deficit(base, given) if exponent == S.Half else None
    return None if shape is None else (factor * sqrt(shape[0]), *shape[1:])
