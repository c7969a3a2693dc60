"""Any sum of strictly concave summands whose slopes can be inverted."""

from __future__ import annotations

from sympy import Expr, S

from symloss.algebra.decide import sign_of
from symloss.algebra.given import Given
from symloss.algebra.limits import limit_or_nan
from symloss.algebra.shapes import match_separable
from symloss.algebra.terms import size
from symloss.algebra.tidy import normal_form, tidy
from symloss.geometry.antipolar.dual import LEVEL, Dual, loss_along, named_root, ratio_at_uniform
from symloss.geometry.link.linear import of_capped_sum
from symloss.geometry.link.parts import unshifted
from symloss.geometry.link.separable import separable_conjugate
from symloss.nodes import (
    Indicator,
    Maximum,
    MaxOver,
    MinOver,
    N,
    Named,
    P,
    Root,
    RunningSum,
    Share,
    SumOver,
    V,
    X,
    contains,
    depends_on,
    derivative,
    is_vector,
    mapped,
    piecewise,
    subexpressions,
    substitute,
    unnamed,
)
from symloss.nodes.restated import paraphrased

_LEAST_POWER = S.One / 4
_LONGEST_ENTRY = 600
"""The loss grows as the square of the entry, and sympy walks all of it to build an exponential."""
_SCORES = {V: -X / LEVEL, V - MaxOver(V): (MinOver(X) - X) / LEVEL}


def of_separable(expr: Expr, given: Given) -> Dual | None:
    """The minimiser is the inverse link at ``-x/t``, for the t that is the ratio there."""
    shape, found = match_separable(expr, given), separable_conjugate(expr, given)
    if shape is None or found is None:
        return None
    # A root for each class would make three levels, which is slower than the definition.
    if any(isinstance(node, Root) and is_vector(node) for node in subexpressions(found.point)):
        return None
    if _is_flat_at_a_vertex(shape.summand) or _is_very_steep(found.point):
        return None
    entry, plain = (_named_entry(_at_prices(q)) for q in (found.point, unshifted(found.point)))
    if size(unnamed(entry)) > _LONGEST_ENTRY:
        return None
    upper = ratio_at_uniform(expr, given)
    dual = _by_level(entry, _gain(shape.summand, entry, given), upper)
    shown = _by_level(plain, substitute(tidy(shape.summand, given), {P: plain}), S.Infinity)
    reason = "Each entry of the minimiser inverts its summand's slope at a level set by the ratio."
    value, loss = map(paraphrased, dual, shown)
    return Dual(value, loss, (reason,))


def of_capped(expr: Expr, given: Given) -> Dual | None:
    """The same holds for a sum of capped entries, whose inverse link is a sort."""
    shape, found = match_separable(expr, given), of_capped_sum(expr, given)
    if shape is None or found is None:
        return None
    whole, none = (substitute(shape.summand, {P: end}) for end in (S.One, S.Zero))
    if (at_vertex := sign_of(tidy(given.sized(whole + (N - 1) * none), given), given)) is None:
        return None
    entry = _named_entry(_at_prices(found.point))
    if at_vertex == 0:  # A vertex would be 0/0 at a price of 0, so the runner-up is always in.
        is_second = Indicator(1 - given.sized(N) + RunningSum(S.One, -X))
        tests = (node for node in subexpressions(entry) if isinstance(node, Indicator))
        entry = entry.xreplace({test: Maximum(test, is_second) for test in tests})
    ranks = (node for node in subexpressions(entry) if isinstance(node, RunningSum | Share))
    entry = entry.xreplace({rank: substitute(rank, {LEVEL: S.One}) for rank in ranks})
    surplus = LEVEL * substitute(expr, {P: entry}) - SumOver(X * entry)
    level = named_root(surplus, S.Zero, ratio_at_uniform(expr, given))
    reason = "The minimiser fills the cheapest classes to their caps, while they pay at the ratio."
    return Dual(level, loss_along(substitute(entry, {LEVEL: level}), level), (reason,))


def _named_entry(entry: Expr) -> Named:
    return entry if isinstance(entry, Named) else Named("q", entry)


def _by_level(entry: Expr, gain: Expr, upper: Expr) -> tuple[Expr, Expr]:
    """Return the level at which the cost of the minimiser matches its gain, and the loss there."""
    level = named_root(LEVEL * SumOver(gain) - SumOver(X * entry), S.Zero, upper)
    return level, loss_along(substitute(entry, {LEVEL: level}), level)


def _is_very_steep(entry: Expr) -> bool:
    """Say whether a class enters the support so steeply that floats lose it in an inner root."""
    powers = (node for node in subexpressions(entry) if node.is_Pow and node.exp.is_Rational)
    return any(0 < power.exp < _LEAST_POWER and contains(power.base, Maximum) for power in powers)


def _is_flat_at_a_vertex(summand: Expr) -> bool:
    """Say whether a summand has no curvature at 1, and a vertex may yet be the minimiser.

    The inner root would rest there with an infinite slope, which no precision resolves quickly.
    """
    curve = substitute(summand, {P: LEVEL})
    bend = derivative(derivative(curve, LEVEL), LEVEL)
    return substitute(bend, {LEVEL: S.One}) == 0 and substitute(curve, {LEVEL: S.One}) != 0


def _gain(summand: Expr, entry: Named, given: Given) -> Expr:
    """Return the summand at ``entry``. In floats a dear class's entry underflows to 0."""
    if not substitute(summand, {P: S.Zero}).has(S.NaN, S.ComplexInfinity):
        return substitute(tidy(summand, given), {P: entry})
    gain = substitute(normal_form(summand, given), {P: entry})
    at_zero = limit_or_nan(substitute(summand, {P: LEVEL}), LEVEL, given)
    return piecewise((gain, entry > 0), (at_zero, True))


def _at_prices(node: Expr) -> Expr:
    """Put ``-x/t`` for the scores."""
    if node in _SCORES:
        return _SCORES[node]
    return mapped(node, _at_prices) if depends_on(node, V) else node
