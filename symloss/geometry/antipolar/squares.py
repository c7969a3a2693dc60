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
from symloss.nodes import (
    Indicator,
    Maximum,
    MinOver,
    Named,
    RunningSum,
    Share,
    SumOver,
    X,
    is_vector,
)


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


@dataclass(frozen=True)
class _Support:
    """The entries that ``mask`` keeps, in a problem whose constant is c."""

    entries: _Sorted
    mask: Expr
    c: Expr

    @property
    def mass(self) -> Expr:
        return self.mask * self.entries.mass

    @property
    def k(self) -> Expr:
        return Named("k", SumOver(self.mass))

    @property
    def s(self) -> Expr:
        return Named("s", SumOver(self.mass * self.entries.key))

    @property
    def excess(self) -> Expr:
        return self.c * self.k - 1

    @property
    def spread(self) -> Expr:
        return Named("V", SumOver(self.mass * (self.entries.key - self.s / self.k) ** 2))

    @property
    def discriminant(self) -> Expr:
        """``s**2/k - (c k - 1) V``, in a form that keeps its digits as the least key nears 0."""
        key = self.entries.key
        least, others = Named("z", MinOver(key)), self.mass - Share(-key) / self.c
        mean = self.c * (self.s - least / self.c) / self.excess
        spread = Named("W", SumOver(others * (key - mean) ** 2))
        return least * (2 * self.s - self.k * least) - self.excess * spread


def of_brier(expr: Expr, given: Given) -> Dual | None:
    """``c - sum(w p**2)``: on each support the stationary ratio solves a quadratic."""
    shape = _deficit(expr, given)
    if shape is None:
        return None
    scale, c, mass = shape
    entries = _Sorted(X, mass)
    slack = X**2 - c * entries.squared_gaps - Maximum(c * entries.gaps - X, 0) ** 2
    on = _Support(entries, Named("m", Indicator(slack)), c)
    value = on.s + sqrt(Named("D", on.s**2 - on.k * on.excess * on.spread))
    root = sqrt(Named("D", on.k * on.discriminant))
    loss = on.mass * (1 + on.k * (c * on.s - on.excess * X) / root)
    factor = 1 / on.excess / (2 * scale)
    reason = "For a constant less a sum of squares, the minimiser is affine in x where x is least."
    return Dual(value * factor, loss * factor, (reason,), _strictness(given))


def of_root_of_brier(expr: Expr, given: Given) -> Dual | None:
    """``sqrt(c - sum(w p**2))``: the antipolar's square is the inverse form on the support."""
    shape = _deficit_under_root(expr, given)
    if shape is None:
        return None
    scale, c, mass = shape
    entries = _Sorted(X, mass)
    on = _Support(entries, Named("m", Indicator(X - c * entries.gaps)), c)
    value = sqrt(Named("D", on.discriminant / on.excess))
    loss = on.mass * (c * on.s / on.excess - X) / value
    reason = "The root of a quadratic form gives the root of its inverse, on the cheapest classes."
    return Dual(value / scale, loss / scale, (reason,), _strictness(given))


def of_round_ball(expr: Expr, given: Given) -> Dual | None:
    """``<v, p> - |p|``: the antipolar t solves ``|(t v - x)+| = t``, a quadratic."""
    shape = match_power_sum(expr, given)
    if shape is None or shape.exponent != 2:
        return None
    radius = -shape.scale
    if not (is_positive(radius, given) and is_positive(shape.weights, given)):
        return None
    centre = settled(shape.linear / radius, given)
    h, direction = (S.One, centre) if is_vector(centre) else (centre, S.One)
    entries = _Sorted(X / direction, settled(direction**2 / shape.weights, given))
    mask = Named("m", Indicator(entries.key**2 - h**2 * entries.squared_gaps))
    on = _Support(entries, mask, h**2)
    value = (h * on.s + Named("R", sqrt(on.s**2 / on.k - on.excess * on.spread))) / on.excess
    root = Named("R", sqrt(on.discriminant))
    level = Named("lambda", (h * on.s + root) / on.excess)
    loss = Maximum(centre * level - X, 0) / (shape.weights * root)
    reason = "For a Euclidean ball the antipolar t solves |(t v - x)+| = t, a quadratic."
    return Dual(value / radius, loss / radius, (reason,), _strictness(given))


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
