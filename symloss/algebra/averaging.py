"""The value of a piecewise derivative on the joins between its pieces."""

from __future__ import annotations

from collections.abc import Collection
from itertools import chain

from sympy import Add, Basic, Expr, Ge, Gt, Le, Lt, Piecewise, S
from sympy.core.relational import Relational

from symloss.algebra.decide import decide
from symloss.algebra.given import Given
from symloss.algebra.joins import (
    Join,
    are_tangled,
    eliminated,
    family_count,
    joins_of,
    own_tests,
    tests_in,
)
from symloss.algebra.terms import MOST_CLASSES_WORKED_OUT
from symloss.algebra.tidy import tidy
from symloss.nodes import (
    INDEX,
    Binder,
    N,
    P,
    Stack,
    SumOver,
    contains,
    depends_on,
    differential,
    is_vector,
    mapped,
    piecewise,
    subexpressions,
    substitute,
    write_out,
)

_MOST_JOINS_MEETING = 3
_SKEW = S(1009)
"""A step with its powers for entries runs along no join that has small coefficients."""


def averaged_at_joins(expr: Basic, given: Given, tips: Collection[Expr] = ()) -> Basic:
    """Give each ``Piecewise`` the mean of its two sides, on every join across which it jumps.

    A test of one of the ``tips`` marks a point that has its value already, and is no join.
    """
    if not tips and _may_be_dependent(expr, given):
        return _mean_of_two_approaches(expr, given)

    def visit(node: Basic) -> Basic:
        if isinstance(node, Binder) or not contains(node, Piecewise):
            return node
        node = mapped(node, visit)
        if isinstance(node, Piecewise) and node.args[0].cond.has(*tips):
            return node
        return _averaged(node, given, _MOST_JOINS_MEETING)

    return visit(expr)


def _may_be_dependent(expr: Basic, given: Given) -> bool:
    """Say whether some choice of sides may hold nowhere, as p1 < p2 < p3 < p1 does."""
    if given.n == 2 or contains(expr, Binder):
        return False
    lists = (node for node in subexpressions(expr) if isinstance(node, Piecewise))
    groups = [[t for t in tests_in(cases) if not is_vector(t.lhs - t.rhs)] for cases in lists]
    groups = [tests for tests in groups if not are_tangled(tests, given)]
    is_mixed = any(family_count(tests, given) > 1 for tests in groups)
    return is_mixed and family_count(chain(*groups), given) > 2


def _mean_of_two_approaches(expr: Basic, given: Given) -> Basic:
    """Break every tie as a step along one line does, and as the opposite step does."""
    if isinstance(expr, Stack):
        return Stack(*(_mean_of_two_approaches(entry, given) for entry in expr.args))
    skew = _SKEW**INDEX
    step = {P: skew - SumOver(skew) / N}

    def tipped(test: Relational, side: int) -> Basic:
        rise = side * differential(test.gts - test.lts, step)
        is_short = 0 < (given.n or 0) <= MOST_CLASSES_WORKED_OUT and not is_vector(rise)
        rise = tidy(write_out(rise, given.fixed_n) if is_short else rise, given)
        wins = decide(rise >= 0, given)
        if wins is None:
            return test.strict | (test.weak & (rise >= 0))
        return test.weak if wins else test.strict

    tests = [node for node in subexpressions(expr) if isinstance(node, Lt | Le | Gt | Ge)]
    moving = [test for test in tests if depends_on(test, P)]
    return Add(*(expr.xreplace({t: tipped(t, side) for t in moving}) / 2 for side in (1, -1)))


def _averaged(expr: Expr, given: Given, depth: int) -> Expr:
    if not isinstance(expr, Piecewise) or depth == 0:
        return expr
    means = []
    for join in joins_of(own_tests(expr), given):
        below, above = (_averaged(join.side(expr, s), given, depth - 1) for s in (-1, 1))
        if not _agree_on(below - above, join, given):
            means.append((tidy((below + above) / 2, given), join.equation))
    return piecewise(*means, *expr.args)


def _agree_on(jump: Expr, join: Join, given: Given) -> bool:
    """Say whether ``jump`` plainly vanishes on the join."""
    if solved := join.solved(jump):
        jump = substitute(eliminated(jump, given), dict([solved]))
    return tidy(jump, given) == 0
