"""The value of a piecewise derivative on the joins between its pieces."""

from __future__ import annotations

from collections.abc import Collection

from sympy import Add, Basic, Eq, Expr, Piecewise, S
from sympy.core.relational import Relational

from symloss.algebra.given import Given
from symloss.algebra.terms import (
    is_constant,
    is_probability,
    like_terms,
)
from symloss.algebra.tidy import normal_form, tidy
from symloss.nodes import (
    Aggregate,
    Binder,
    P,
    contains,
    depends_on,
    mapped,
    piecewise,
    subexpressions,
    substitute,
)

_MOST_JOINS_MEETING = 3


def averaged_at_joins(expr: Basic, given: Given, tips: Collection[Expr] = ()) -> Basic:
    """Give each ``Piecewise`` the mean of its two sides, on every join across which it jumps.

    A test of one of the ``tips`` marks a point that has its value already, and is no join.
    """
    if isinstance(expr, Binder) or not contains(expr, Piecewise):
        return expr
    expr = mapped(expr, lambda arg: averaged_at_joins(arg, given, tips))
    if isinstance(expr, Piecewise) and expr.args[0].cond.has(*tips):
        return expr
    return _averaged(expr, given, _MOST_JOINS_MEETING)


def _averaged(expr: Expr, given: Given, depth: int) -> Expr:
    if not isinstance(expr, Piecewise) or depth == 0:
        return expr
    tests = (node for _, condition in expr.args for node in subexpressions(condition))
    gaps = {
        test: _gap(test, given)
        for test in tests
        if isinstance(test, Relational) and depends_on(test, P)
    }
    joins, done = [], set()
    for test, gap in gaps.items():
        if test in done or is_constant(gap):
            continue
        lines = {other: line for other, h in gaps.items() if (line := _affine_in(h, gap, given))}
        done |= {other for other, (_, offset) in lines.items() if offset == 0}
        below, above = (_averaged(_side(expr, lines, s), given, depth - 1) for s in (-1, 1))
        if not _agree_on(below - above, gap, given):
            joins.append((tidy((below + above) / 2, given), Eq(*test.args, evaluate=False)))
    return piecewise(*joins, *expr.args)


def _gap(test: Relational, given: Given) -> Expr:
    """Return the two sides' difference, with the last probability eliminated."""
    return normal_form(_eliminated(test.lhs - test.rhs, given), Given(None, given.condition))


def _eliminated(expr: Expr, given: Given) -> Expr:
    if given.n is None:
        return expr
    *others, last = P.coordinates(given.n)
    return expr.xreplace({last: 1 - Add(*others)})


def _affine_in(other: Expr, gap: Expr, given: Given) -> tuple[Expr, Expr] | None:
    """Return numbers (a, b) with ``other = a * gap + b``, if there are any."""
    part, slope = next(item for item in like_terms(gap).items() if item[0] != 1)
    ratio = like_terms(other).get(part, S.Zero) / slope
    offset = tidy(other - ratio * gap, given)
    return (ratio, offset) if ratio.is_number and offset.is_number else None


def _side(expr: Piecewise, lines: dict[Relational, tuple[Expr, Expr]], side: int) -> Expr:
    """Return the pieces that hold just to one side of a join."""
    truths = {test: test.func(offset or side * ratio, 0) for test, (ratio, offset) in lines.items()}
    return piecewise(*((piece, condition.xreplace(truths)) for piece, condition in expr.args))


def _agree_on(jump: Expr, gap: Expr, given: Given) -> bool:
    """Say whether ``jump`` plainly vanishes where ``gap`` does."""
    for part, slope in like_terms(gap).items():
        solvable = is_probability(part) or (part == P and not contains(jump, Aggregate))
        if solvable and not depends_on(root := (part - gap / slope).expand(), part):
            jump = substitute(_eliminated(jump, given), {part: root})
            break
    return tidy(jump, given) == 0
