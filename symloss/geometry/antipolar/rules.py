"""The rules in order: closed forms, then scalar roots, then the definition."""

from __future__ import annotations

from functools import lru_cache, partial

from sympy import Expr

from symloss.algebra.given import Given
from symloss.geometry.antipolar.algebraic import of_algebraic
from symloss.geometry.antipolar.dual import Dual, Rule, loss_along
from symloss.geometry.antipolar.linear import (
    of_greatest_entry,
    of_least_entry,
    of_linear,
    of_polyhedral,
)
from symloss.geometry.antipolar.means import of_mean, of_mean_and_linear
from symloss.geometry.antipolar.nesting import of_nesting
from symloss.geometry.antipolar.one_root import of_ball, of_entropy
from symloss.geometry.antipolar.profile import of_profile
from symloss.geometry.antipolar.rescaling import of_rescaling
from symloss.geometry.antipolar.separable import of_capped, of_separable
from symloss.geometry.antipolar.squares import of_brier, of_root_of_squares, of_round_ball
from symloss.geometry.antipolar.supports import of_quadric
from symloss.geometry.antipolar.two_classes import of_two_classes
from symloss.geometry.tips import for_solver, has_tip_in_one_variable
from symloss.nodes import Argmax, N, Named, Optimum, P, X, fresh, substitute


@lru_cache(maxsize=256)
def by_structure(expr: Expr, given: Given) -> Dual | None:
    """Return the answer of the first rule that applies. None follows a slope through a tip."""
    if has_tip_in_one_variable(expr, given):
        return None
    return next((dual for rule in RULES if (dual := rule(expr, given)) is not None), None)


def by_definition(expr: Expr, given: Given) -> Dual:
    """Return the least ratio of ``<x, q>`` to the risk at q, as a convex program."""
    q = fresh(P)
    program = (q, substitute(for_solver(expr, given), {P: q}), X, N)
    value, point = 1 / Optimum(*program), Named("q", Argmax(*program))
    reason = "No rule applies, so this is the definition: the least ratio of <x, q> to the risk."
    return Dual(value, loss_along(point, value), (reason,))


def _if_closed(rule: Rule) -> Rule:
    """Hold back a rule's roots, since a later rule may do without or have a simpler one."""

    def closed(expr: Expr, given: Given) -> Dual | None:
        dual = rule(expr, given)
        return dual if dual is not None and dual.is_closed else None

    return closed


_of_nesting = partial(of_nesting, solve=by_structure)
_of_rescaling = partial(of_rescaling, solve=by_structure)

RULES: tuple[Rule, ...] = (
    of_linear,
    of_mean,
    # These two have no closed forms, so no later rule need look for one.
    of_entropy,
    of_ball,
    of_least_entry,
    _if_closed(of_two_classes),
    of_greatest_entry,
    of_brier,
    of_round_ball,
    of_root_of_squares,
    of_polyhedral,
    _if_closed(_of_nesting),
    _if_closed(_of_rescaling),
    of_quadric,
    of_mean_and_linear,
    of_profile,
    _of_nesting,
    _of_rescaling,
    of_two_classes,
    of_separable,
    of_capped,
    partial(of_algebraic, solve=by_structure),
)
