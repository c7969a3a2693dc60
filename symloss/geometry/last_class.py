"""Cumulative probabilities that are certain: the last one is exactly 1."""

from __future__ import annotations

from sympy import Basic, Dummy, Expr, S

from symloss.algebra.given import Given
from symloss.algebra.limits import limit_from_above
from symloss.errors import SymlossError
from symloss.nodes import (
    INDEX,
    Entry,
    N,
    P,
    RunningSum,
    SumOver,
    Within,
    contains,
    mapped,
    subexpressions,
)

_GAP = Dummy(positive=True)


def without_certain_terms(expr: Basic, given: Given) -> Basic:
    """Take the term of a sum in which a running probability is 1 out of the sum, as a limit.

    Left inside, a term such as ``(1 - F) log(1 - F)`` would have no value and no derivative.
    """
    if not contains(expr, RunningSum):
        return expr
    expr = mapped(expr, lambda arg: without_certain_terms(arg, given))
    if not isinstance(expr, SumOver) or isinstance(expr.body, Within) or _is_polynomial(expr.body):
        return expr
    head, tail = RunningSum(P, INDEX), RunningSum(P, -INDEX)
    for running, certain, others in ((head, N, (1, N - 1)), (tail, S.One, (2, N))):
        if expr.body.has(running):
            near = Entry(expr.body.xreplace({running: 1 - _GAP}), certain)
            term = limit_from_above(near, _GAP, given)
            if term.has(S.Infinity, S.NegativeInfinity):
                raise SymlossError(
                    f"{expr} is infinite, as the cumulative probability of all the classes is 1. "
                    "Stop the sum one class short."
                )
            return SumOver(Within(expr.body, *others)) + term
    return expr


def _is_polynomial(body: Expr) -> bool:
    return not any(
        node.is_Function or (node.is_Pow and not (node.exp.is_Integer and node.exp > 0))
        for node in subexpressions(body)
    )
