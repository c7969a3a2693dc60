"""The inverse of the canonical link: the q that maximises ``<v, q> + L(q)``, and that maximum."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

from sympy import Expr, S

from symloss.algebra.given import Given
from symloss.geometry.link.antipolars import of_known_antipolar
from symloss.geometry.link.linear import (
    of_capped_sum,
    of_greatest_entry,
    of_least_entry,
    of_linear,
    of_polyhedral,
)
from symloss.geometry.link.means import of_power_sum, of_product
from symloss.geometry.link.parts import Conjugate, from_top, unshifted
from symloss.geometry.link.separable import separable_conjugate
from symloss.geometry.link.two_classes import (
    Regions,
    loss_in_lead,
    of_two_classes,
    point_in_lead,
    regions_for_print,
)
from symloss.geometry.risk import Origin, Risk
from symloss.geometry.tips import for_solver, has_tip_in_one_variable
from symloss.nodes import (
    Argmax,
    Binder,
    N,
    Optimum,
    P,
    Q,
    SumOver,
    V,
    contains,
    depth_of,
    substitute,
    unnamed,
)


def conjugate(risk: Risk) -> Conjugate:
    """Return the conjugate of ``risk``, from the first rule that applies, or with fewer roots."""
    return _conjugate(risk, risk.origin)


@lru_cache(maxsize=256)
def _conjugate(risk: Risk, _origin: Origin | None) -> Conjugate:
    """Equal risks may differ in origin, which a rule reads, so it is part of the cache's key."""
    expr = unnamed(risk.expr)
    if has_tip_in_one_variable(expr, risk.given):
        return _by_definition(expr, risk.given)
    first = next((found for rule in RULES if (found := rule(expr, risk.given)) is not None), None)
    first = first or of_known_antipolar(risk) or _by_definition(expr, risk.given)
    other = of_two_classes(expr, risk.given) if contains(first.point, Binder) else None
    return min(first, other or first, key=lambda found: depth_of(unnamed(found.point), V))


def printed_point(risk: Risk) -> Expr:
    """Return the inverse link as a paper would state it."""
    regions = _regions_for_print(risk)
    return unshifted(conjugate(risk).point) if regions is None else point_in_lead(regions)


def printed_loss(risk: Risk) -> Expr:
    """Return the Fenchel-Young loss as a paper would state it."""
    if (regions := _regions_for_print(risk)) is None:
        return unshifted(conjugate(risk).value) - V
    return loss_in_lead(regions, unnamed(risk.expr))


def _regions_for_print(risk: Risk) -> Regions | None:
    return regions_for_print(conjugate(risk).point, unnamed(risk.expr), risk.given)


def _by_definition(expr: Expr, given: Given) -> Conjugate:
    top, below = from_top(V)
    gain = SumOver(below * Q) + substitute(for_solver(expr, given), {P: Q})
    program = (Q, gain, S.One, given.n or N)
    return Conjugate(top + Optimum(*program), Argmax(*program))


RULES: tuple[Callable[[Expr, Given], Conjugate | None], ...] = (
    of_linear,
    separable_conjugate,
    of_power_sum,
    of_product,
    of_greatest_entry,
    of_least_entry,
    of_polyhedral,
    of_two_classes,
    of_capped_sum,
)
