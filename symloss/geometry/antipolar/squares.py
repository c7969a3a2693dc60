"""Risks in a weighted sum of squares, whose supports a sort finds.

With u the reciprocal weights, each support is the classes whose x is below a threshold. Its test
uses ``d = sum u (x_i - x)+`` and ``e = sum u (x_i - x)+**2``, and has room to spare at the smallest
entries, so that rounding cannot drop them.
"""

from __future__ import annotations

from dataclasses import dataclass

from sympy import Expr, Piecewise, S, sqrt

from symloss.algebra.decide import is_nonnegative, is_positive, sign_of
from symloss.algebra.given import Given
from symloss.algebra.shapes import Squares, match_power_sum, match_root_of_squares, match_squares
from symloss.algebra.shapes.coefficients import settled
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
from symloss.nodes.restated import Gaps, paraphrased


@dataclass(frozen=True)
class _Sorted:
    """The entries of ``key``, each counted with its weight in ``mass``."""

    key: Expr
    mass: Expr

    def below(self, power: int) -> Expr:
        return RunningSum(self.mass * self.key**power, self.key)

    @property
    def gaps(self) -> Expr:
        return paraphrased(self.key * self.below(0) - self.below(1), Gaps(self.key, self.mass, 1))

    @property
    def squared_gaps(self) -> Expr:
        key = self.key
        sums = key**2 * self.below(0) - 2 * key * self.below(1) + self.below(2)
        return paraphrased(sums, Gaps(key, self.mass, 2))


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
        return Named("s_1", SumOver(self.mass * self.entries.key))

    @property
    def excess(self) -> Expr:
        return self.c * self.k - 1

    @property
    def spread(self) -> Expr:
        return Named("V", SumOver(self.mass * (self.entries.key - self.s / self.k) ** 2))

    @property
    def squares(self) -> Expr:
        return Named("s_2", SumOver(self.mass * self.entries.key**2))

    @property
    def discriminant(self) -> Expr:
        """``c s_1**2 - (c k - 1) s_2``, in a form that keeps its digits when the keys are close."""
        return self._as_discriminant(self.s**2 / self.k - self.excess * self.spread)

    @property
    def fine_discriminant(self) -> Expr:
        """The same, with its digits as the least key nears 0 too. A divisor needs them."""
        key = self.entries.key
        least, others = Named("z", MinOver(key)), self.mass - Share(-key) / self.c
        mean = self.c * (self.s - least / self.c) / self.excess
        spread = Named("W", SumOver(others * (key - mean) ** 2))
        return self._as_discriminant(least * (2 * self.s - self.k * least) - self.excess * spread)

    def _as_discriminant(self, stable: Expr) -> Expr:
        return paraphrased(stable, self.c * self.s**2 - self.excess * self.squares)


def of_brier(expr: Expr, given: Given) -> Dual | None:
    """``c - sum(w p**2)``: on each support the stationary ratio solves a quadratic."""
    shape = match_squares(expr, given)
    form = None if shape is None else _unit_form(shape, -1, given)
    if form is None:
        return None
    scale, c, mass = form
    entries = _Sorted(X, mass)
    slack = X**2 - c * entries.squared_gaps - Maximum(c * entries.gaps - X, 0) ** 2
    plain = Gaps(X**2, mass, 1) - c * Gaps(X, mass, 1) ** 2
    on = _Support(entries, Named("m", paraphrased(Indicator(slack), Indicator(plain))), c)
    value = on.s + sqrt(Named("D", on.k * on.discriminant))
    root = sqrt(Named("D", on.k * on.fine_discriminant))
    loss = on.mass * (1 + on.k * (c * on.s - on.excess * X) / root)
    factor = 1 / on.excess / (2 * scale)
    reason = "For a constant less a sum of squares, the minimiser is affine in x where x is least."
    return Dual(value * factor, loss * factor, (reason,), _strictness(given))


def of_root_of_squares(expr: Expr, given: Given) -> Dual | None:
    """``h + sqrt(c - sum(w p**2))`` and ``h - sqrt(c + sum(w p**2))``."""
    shape = match_root_of_squares(expr, given)
    side = None if shape is None else sign_of(shape.scale, given)
    form = _unit_form(shape.radicand, -side, given) if shape and side else None
    if shape is None or side is None or form is None:
        return None
    # A radicand that is added to has the least value c + 1/sum(u), at an apex if that is 0.
    least = settled(form[1] + 1 / SumOver(form[2]), given)
    if not (is_positive(form[1], given) or (side < 0 and is_nonnegative(least, given))):
        return None
    scale = side * shape.scale * sqrt(form[0])
    h, c, entries = settled(shape.constant / scale, given), form[1], _Sorted(X, form[2])
    found = _root_of_deficit(c, entries) if h == 0 else _lifted_root(h, side, c, entries, given)
    if found is None:
        return None
    reason = "For the root of a sum of squares, the minimiser is affine in x where x is least."
    return Dual(found[0] / scale, found[1] / scale, (reason,), _strictness(given))


def _root_of_deficit(c: Expr, entries: _Sorted) -> tuple[Expr, Expr]:
    """With no constant beside the root, the antipolar's square is the inverse form."""
    on = _Support(entries, Named("m", Indicator(X - c * entries.gaps)), c)
    value = sqrt(Named("D", on.fine_discriminant / on.excess))
    return value, on.mass * (c * on.s / on.excess - X) / value


def _lifted_root(
    h: Expr, side: int, c: Expr, entries: _Sorted, given: Given
) -> tuple[Expr, Expr] | None:
    """The antipolar t solves ``(s - h k t)**2 = g k (t**2 + side * V)``, where g = c k - side."""
    d = Named("d", entries.gaps)
    radicand = c * d**2 - side * entries.squared_gaps
    slack = X - h * sqrt(paraphrased(Maximum(radicand, 0), radicand)) - side * c * d
    on = _Support(entries, Named("m", Indicator(slack)), c)
    k, s, g = on.k, on.s, Named("g", c * on.k - side)
    has_apex = not is_positive(c, given)
    if has_apex:  # There g is exactly 0, and its root would magnify any rounding.
        whole = SumOver(entries.mass)
        omitted = SumOver(entries.mass * (1 - on.mask)) / whole
        g = Named("g", paraphrased(omitted + settled(c + 1 / whole, given) * k, c * k + 1))
    leading = k * (h**2 * k - g)
    root = Named("R", sqrt(g * k * (s**2 + side * leading * on.spread)))
    if is_positive(-side * h, given):
        value = (h * k * s - side * root) / leading
    elif is_nonnegative(h, given) and side > 0:  # The leading coefficient may vanish.
        value = (s**2 - g * k * on.spread) / (h * k * s + root)
    else:
        return None
    if has_apex:
        tilt = sqrt(g / (k * (s**2 - leading * on.spread)))
        tilt = paraphrased(Piecewise((tilt, g > 0), (0, True)), tilt)
        return value, on.mass * (h * k / leading + tilt * (k * s / leading + s - k * X))
    level = Named("lambda", value)
    return value, on.mass * (side * (s - h * k * level) - g * (k * X - s)) / root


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
    value = (h * on.s + Named("R", sqrt(on.discriminant))) / on.excess
    root = Named("R", sqrt(on.fine_discriminant))
    level = Named("lambda", (h * on.s + root) / on.excess)
    loss = Maximum(centre * level - X, 0) / (shape.weights * root)
    reason = "For a Euclidean ball the antipolar t solves |(t v - x)+| = t, a quadratic."
    return Dual(value / radius, loss / radius, (reason,), _strictness(given))


def _strictness(given: Given) -> bool | None:
    """With three classes one can be priced out, and its price then changes nothing."""
    return None if given.n in (None, 2) else False


def _unit_form(shape: Squares, sign: int, given: Given) -> tuple[Expr, Expr, Expr] | None:
    """Return the t, c and u of ``t (c + sign * sum(p**2 / u))``, if t and u are positive."""
    weights = settled(sign * shape.weights, given)
    if not is_positive(weights, given):
        return None
    scale = S.One if is_vector(weights) else weights
    return scale, settled(shape.constant / scale, given), settled(scale / weights, given)
