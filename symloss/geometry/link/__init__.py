"""The inverse of the canonical link: the q that maximises ``<v, q> + L(q)``, and that maximum."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

from sympy import Expr, S

from symloss.algebra.given import Given
from symloss.algebra.homogeneity import homogenised
from symloss.algebra.shapes import match_linear
from symloss.algebra.tidy import cleaned
from symloss.geometry.link.means import of_power_sum, of_product
from symloss.geometry.link.parts import ENTRY, Conjugate, from_top
from symloss.geometry.link.separable import separable_conjugate
from symloss.geometry.link.two_classes import of_two_classes
from symloss.geometry.risk import Risk
from symloss.nodes import (
    Argmax,
    Binder,
    Maximum,
    MaxOver,
    N,
    Named,
    Optimum,
    P,
    Q,
    Root,
    Share,
    SumOver,
    V,
    X,
    contains,
    depends_on,
    gradient,
    piecewise,
    substitute,
    unnamed,
)
from symloss.nodes.solving.curvature import has_kinks


@lru_cache(maxsize=256)
def conjugate(risk: Risk) -> Conjugate:
    """Return the conjugate of ``risk``, from the first rule that applies, or in closed form."""
    expr = unnamed(risk.expr)
    first = next(found for rule in RULES if (found := rule(expr, risk.given)) is not None)
    other = of_two_classes(expr, risk.given) if contains(first.point, Binder) else None
    return first if other is None or contains(other.point, Binder) else other


def _of_linear(expr: Expr, given: Given) -> Conjugate | None:
    slopes = match_linear(expr, given)
    if slopes is None:
        return None
    return Conjugate(cleaned(MaxOver(V + slopes), given), cleaned(Share(V + slopes), given))


def _of_antipolar(expr: Expr, given: Given) -> Conjugate | None:
    """For an antipolar's program, Phi is the least t at which the first risk at t - v is 1.

    The definition keeps more digits in tiny entries, but is very slow if that risk has kinks.
    """
    scale, program = (1 / expr).as_independent(P, as_Add=False)
    if not isinstance(program, Optimum) or program.cost != P:
        return None
    q, objective, _, _ = program.opened()
    if depends_on(objective, P) or contains(objective, Binder) or not has_kinks(objective):
        return None
    risk = scale * homogenised(substitute(objective, {q: P}), given)
    top, below = from_top(V)
    depth = Named("mu", Root(ENTRY, substitute(risk, {X: ENTRY - below}) - 1, 0, S.Infinity))
    loss = Named("u", Maximum(0, substitute(gradient(risk, X), {X: depth - below})))
    return Conjugate(top + depth, piecewise((Share(V), depth <= 0), (loss / SumOver(loss), True)))


def _by_definition(expr: Expr, given: Given) -> Conjugate:
    top, below = from_top(V)
    program = (Q, SumOver(below * Q) + substitute(expr, {P: Q}), S.One, given.n or N)
    return Conjugate(top + Optimum(*program), Argmax(*program))


RULES: tuple[Callable[[Expr, Given], Conjugate | None], ...] = (
    _of_linear,
    separable_conjugate,
    of_power_sum,
    of_product,
    of_two_classes,
    _of_antipolar,
    _by_definition,
)
