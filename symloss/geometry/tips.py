"""Find the roots and angles whose slopes are 0/0 inside the simplex, and give each a case there."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache, lru_cache

from sympy import And, Basic, Expr, S
from sympy.logic.boolalg import Boolean

from symloss.algebra.decide import is_nonnegative, is_positive, sample_parameters
from symloss.algebra.given import Given, parameters_of
from symloss.algebra.tidy import cleaned
from symloss.algebra.tips import Edge, edges_of
from symloss.geometry.concavity.searching.features import touches_zero
from symloss.geometry.concavity.searching.landscape import Landscape, block_sizes
from symloss.geometry.concavity.searching.refutation import class_counts
from symloss.geometry.concavity.structure import is_affine
from symloss.nodes import (
    Binder,
    Extremum,
    N,
    Named,
    P,
    contains,
    depends_on,
    is_vector,
    mapped,
    piecewise,
    subexpressions,
    substitute,
    unnamed,
)
from symloss.nodes.restated import paraphrased

_CLASS_COUNTS = 3


def with_named_tips(expr: Expr, given: Given) -> Expr:
    """Name the argument of each tip, which keeps it whole, and so accurate near the tip."""
    return _with_each_tip(expr, given, lambda tip, _: _named(tip))


def with_marked_tips(expr: Expr, given: Given) -> Expr:
    """Return an equal expression whose derivative gives each tip a slope of 0.

    That is the mean of its slopes if it is even to first order, as a tip of a smooth argument is.
    """
    return _with_each_tip(expr, given, _in_cases)


def for_solver(expr: Expr, given: Given) -> Expr:
    """Return an objective that a solver sees to have kinks, and that prints as it was typed."""
    return paraphrased(with_marked_tips(expr, given), expr) if has_tip(expr, given) else expr


def is_apart(tip: Expr, edges: Iterable[Edge]) -> Boolean:
    """Return the test that the argument of a root or an angle is at none of these edges."""
    inside = tip.args[0]
    return And(*(inside > end if side > 0 else inside < end for end, side in edges))


def _named(tip: Expr) -> Expr:
    inside, *rest = tip.args
    return tip if isinstance(inside, Named) else tip.func(Named("D", inside), *rest)


def _in_cases(tip: Expr, edges: tuple[Edge, ...]) -> Expr:
    cases = [(S.Zero if tip.is_Pow else tip.func(e.end), ~is_apart(tip, [e])) for e in edges]
    return piecewise((tip, is_apart(tip, edges)), *cases[1:], (cases[0][0], True))


def _with_each_tip(
    expr: Expr, given: Given, change: Callable[[Expr, tuple[Edge, ...]], Expr]
) -> Expr:
    @cache
    def visit(node: Basic) -> Basic:
        if not depends_on(node, P) or isinstance(node, Binder):
            return node
        edges, node = tips_at(node, given), mapped(node, visit)
        return change(node, edges) if edges else node

    return visit(expr)


def has_tip(expr: Expr, given: Given) -> bool:
    """Say whether a tip is seen anywhere in ``expr``."""
    return any(tips_at(node, given) for node in subexpressions(expr))


def has_tip_in_one_variable(expr: Expr, given: Given) -> bool:
    """Say whether a summand, or a two-class risk, has a tip, at which no slope can be inverted."""
    nodes = (node for node in subexpressions(expr) if given.n == 2 or is_vector(node))
    return not contains(expr, Binder) and any(tips_at(node, given) for node in nodes)


@lru_cache(maxsize=1 << 10)
def tips_at(node: Basic, given: Given) -> tuple[Edge, ...]:
    """Return the edges of a root's or an angle's domain that are touched inside the simplex."""
    edges = edges_of(node) if depends_on(node, P) else ()
    if not edges or contains(node, Binder) or (node.is_Pow and is_nonnegative(node.exp - 1, given)):
        return ()
    return tuple(edge for edge in edges if _is_touched(edge.gap(unnamed(node.args[0])), given))


def _is_touched(gap: Expr, given: Given) -> bool:
    if is_affine(gap) or is_positive(gap, given):
        return False
    # A sample of the parameters may put the tip outside the simplex.
    if parameters_of(gap) and (gap.is_nonnegative or _vanishes_at_centre(gap, given)):
        return True
    # A hinge may be 0 at every class only with more classes than the search tries.
    hinges = (node for node in subexpressions(gap) if isinstance(node, Extremum))
    if any(0 in hinge.args for hinge in hinges) and is_nonnegative(gap, given):
        return True
    return any(
        touches_zero(Landscape(gap, values, block_sizes(gap, n)))
        for n in class_counts(gap, given)[:_CLASS_COUNTS]
        for values in sample_parameters(gap, Given(n, given.condition))
    )


def _vanishes_at_centre(gap: Expr, given: Given) -> bool:
    return cleaned(given.sized(substitute(gap, {P: 1 / N})), given) == 0
