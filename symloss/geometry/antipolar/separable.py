"""Any sum of strictly concave summands whose slopes can be inverted."""

from __future__ import annotations

from sympy import Expr, S, Symbol, log

from symloss.algebra.decide import is_positive, sign_of
from symloss.algebra.given import Given
from symloss.algebra.inversion import invert, on_positive_part
from symloss.algebra.limits import limit_or_nan
from symloss.algebra.shapes import Separable, match_separable
from symloss.algebra.shapes.coefficients import settled
from symloss.algebra.tidy import normal_form, tidy
from symloss.geometry.antipolar.dual import LEVEL, Dual, loss_along, named_root, ratio_at_uniform
from symloss.nodes import (
    Crossing,
    MaxOver,
    MinOver,
    N,
    Named,
    P,
    SumOver,
    X,
    derivative,
    split_scalar,
    substitute,
)
from symloss.nodes.restated import paraphrased

_ENTRY = Symbol("entry_", positive=True)
_GAP = Symbol("gap_", real=True)
_SHIFT = Symbol("shift_", real=True)


def of_separable(expr: Expr, given: Given) -> Dual | None:
    """At a level t each entry matches its slope to x/t, less a shift that makes them sum to 1."""
    shape = match_separable(expr, given)
    if shape is None:
        return None
    slope = tidy(derivative(shape.summand, P), given)
    if not is_positive(-derivative(slope, P), given):
        return None
    steepest, flattest = (_end_slope(shape, end, given) for end in (_ENTRY, 1 - _ENTRY))
    if steepest is None or flattest is None:
        return None
    target = X / LEVEL - _SHIFT
    if steepest.is_infinite:
        entry = invert(slope, P, target, given)
    elif substitute(shape.summand, {P: 0}).has(S.NaN):
        return None
    else:  # An entry whose price is above the steepest slope is 0.
        inverse = invert(steepest - slope, P, _GAP, given)
        entry = inverse and on_positive_part(inverse, _GAP, steepest - target)
    if entry is None:
        return None
    entry = Named("q", entry)
    gain = substitute(tidy(shape.summand, given), {P: entry})
    # In floats a dear class's entry underflows, and 0 log 0 would be nan. Its logarithm does not.
    if steepest.is_infinite and gain.has(log(entry)):
        gain = paraphrased(gain.xreplace({log(entry): normal_form(log(entry.body), given)}), gain)
    # At the lower end no entry is above 1/n. At the upper, one is 1, or else none is below 1/n.
    even = X / LEVEL - substitute(slope, {P: 1 / N})
    upper = MaxOver(even) if flattest.is_infinite else MinOver(X / LEVEL - flattest)
    shift = {_SHIFT: Named("mu", Crossing(_SHIFT, SumOver(entry) - 1, MinOver(even), upper))}
    residual = substitute(LEVEL * SumOver(gain) - SumOver(X * entry), shift)
    level = named_root(residual, S.Zero, ratio_at_uniform(expr, given))
    point = substitute(substitute(entry, shift), {LEVEL: level})
    reason = "Each entry of the minimiser inverts its summand's slope; two nested roots place it."
    return Dual(level, loss_along(point, level), (reason,))


def _end_slope(shape: Separable, end: Expr, given: Given) -> Expr | None:
    """Return the limit of the slope at an end, if it is finite for every class or for none."""
    # Terms that share their weights may cancel, and a limit cannot see the signs of a vector.
    groups: dict[Expr, Expr] = {}
    for term in shape.curved:
        scale, weights = split_scalar(term.weights)
        groups[weights] = groups.get(weights, S.Zero) + scale * derivative(term.kernel, P)
    total = shape.linear
    for weights, slope in groups.items():
        value = limit_or_nan(substitute(slope, {P: end}), _ENTRY, given)
        if value in (S.Infinity, S.NegativeInfinity):
            total += value * (sign_of(weights, given) or S.NaN)
        else:
            total += value * weights
    if total.has(S.NaN):
        return None
    return S.Infinity if total.has(S.Infinity, S.NegativeInfinity) else settled(total, given)
