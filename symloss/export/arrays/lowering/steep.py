"""Roots whose residual has an infinite slope wherever a class enters the support.

If a class has the weight ``max(0, t - k)^e`` with e < 1, the root is often so near a kink k that a
float cannot hold their difference. So the last kink before the root is found first. The unknown is
then the weight of that kink's class, in which the residual is smooth.
"""

from __future__ import annotations

from functools import cache
from typing import Any, NamedTuple

from sympy import Abs, Basic, Expr, Mul, Rational, S, Symbol

from symloss.algebra.decide import is_proved
from symloss.algebra.given import Given
from symloss.nodes import (
    Binder,
    Crossing,
    Maximum,
    MaxOver,
    Minimum,
    Named,
    Vector,
    contains,
    depends_on,
    is_vector,
    subexpressions,
    unnamed,
)
from symloss.nodes.base import rebuilt
from symloss.nodes.kinks import is_clip

_WEIGHT = Symbol("weight_", nonnegative=True)
_HEIGHTS = Vector("heights_", real=True)
_SMALL_SHARE = S.One / 50
_LEAST_LEVERAGE = S.One / 10**4
"""Below this, rounding error alone could pass for the residual's slope."""
_UNDERFLOWING = Rational(1, 10**280)
"""Nearer to its kink than this, a root is left to more range than floats have."""


class Stretch(Binder):
    """``Stretch(t, residual, lower, upper, order, part)``: where among the kinks a root lies.

    The parts are the kink at which it begins, the ends of the bracket for the ``order``-th root of
    the distance from there, and that kink's height above each other.
    """

    shape = "scalar"


class Heights(Stretch):
    """The last part, which is a vector."""

    shape = "vector"


class Weight(Crossing):
    """A root with one more argument: the share of its relative error that matters."""


class Clip(NamedTuple):
    """``factor * max(0, t - kinks)``, with a positive factor."""

    factor: Expr
    kinks: Expr


def clip_of(node: Basic, t: Symbol) -> Clip | None:
    """Match ``max(0, h)``, for a vector h that rises with t and is linear in t or in 1/t."""
    if not (is_clip(node) and is_vector(node)):
        return None
    fixed, moving = node.args[1].as_independent(t, as_Add=True)
    if (moving / t).is_positive and not depends_on(moving / t, t):
        return Clip(moving / t, -fixed * t / moving)
    if t.is_positive and fixed.is_positive and moving != 0 and not depends_on(moving * t, t):
        return Clip(fixed / t, -moving * t / fixed)
    return None


def from_last_kinks(expr: Expr, given: Given) -> Expr:
    """Return ``expr`` with each steep root measured from the last kink before it."""
    for root in [node for node in subexpressions(expr) if isinstance(node, Crossing)]:
        is_plain = not (root.is_nested or root.is_number or is_vector(root))
        if is_plain and not contains(root.residual, Binder):
            expr = _from_last_kink(expr, root, given)
    return expr


def _from_last_kink(expr: Expr, root: Crossing, given: Given) -> Expr:
    t, residual, lower, upper = root.opened()
    clips = {node: clip for node in subexpressions(residual) if (clip := clip_of(node, t))}
    if len(clips) != 1 or lower.is_infinite:
        return expr
    ((node, clip),) = clips.items()
    powers = (p for p in subexpressions(residual) if p.is_Pow and node in Mul.make_args(p.base))
    steep = [p.exp for p in powers if not is_proved((p.exp >= 1) | (p.exp <= 0), given)]
    if not steep:
        return expr
    order = Maximum(1, *(MaxOver(1 / e) if is_vector(e) else 1 / e for e in steep))

    problem = (t, _moved(residual, t, clip, t, t - Named("k", clip.kinks)), lower, upper, order)
    base, *ends = (Stretch(*problem, part) for part in (1, 2, 3))

    def at(part: Expr, weight: Expr) -> Expr:
        distance = weight**order
        return _moved(part, t, clip, Named("t", base + distance), distance + Heights(*problem, 4))

    # A small weight is ill conditioned anyway, unless the residual is flat in it too.
    share = _WEIGHT / Abs(base + _WEIGHT**order) ** (1 / order)
    leverage = Minimum(1, share / _SMALL_SHARE + _LEAST_LEVERAGE)
    leverage += _UNDERFLOWING / _WEIGHT**order
    return at(expr.xreplace({root: t}), Weight(_WEIGHT, at(residual, _WEIGHT), *ends, leverage))


def _moved(expr: Expr, t: Symbol, clip: Clip, value: Expr, heights: Expr) -> Expr:
    """Put ``value`` for t, and ``heights`` for its differences from the kinks."""

    @cache
    def visit(node: Basic) -> Any:
        found = clip_of(node, t)
        if found and unnamed(found.kinks) == unnamed(clip.kinks):
            return found.factor * Maximum(0, _HEIGHTS)
        return rebuilt(node, visit)

    return visit(expr).xreplace({t: value, _HEIGHTS: heights})
