"""Cumulative probabilities that are certain: the last one is exactly 1."""

from __future__ import annotations

from typing import Any

from sympy import Add, Basic, Dummy, Expr, Pow, S, log, sift, sign
from sympy.logic.boolalg import Boolean

from symloss.algebra.decide import is_positive
from symloss.algebra.given import Given
from symloss.algebra.limits import limit_from_above
from symloss.errors import SymlossError
from symloss.nodes import (
    INDEX,
    Entry,
    Indicator,
    N,
    P,
    RunningSum,
    SumOver,
    Within,
    contains,
    mapped,
    mixes_classes,
    subexpressions,
)

_GAP = Dummy(positive=True)
_HEAD, _TAIL = RunningSum(P, INDEX), RunningSum(P, -INDEX)
_HIDDEN = {_HEAD: Dummy(), _TAIL: Dummy()}


def without_certain_terms(expr: Basic, given: Given) -> Basic:
    """Take the term of a sum in which a running probability is 1 out of the sum, as a limit.

    Left inside, a term such as ``(1 - F) log(1 - F)`` would have no value and no derivative.
    """
    if not contains(expr, RunningSum):
        return expr
    expr = mapped(expr, lambda arg: without_certain_terms(arg, given))
    if not isinstance(expr, SumOver):
        return expr
    body = _without_strict_sums(expr.body)
    if _is_polynomial(body):
        return SumOver(body) if _vector_count(body) < _vector_count(expr.body) else expr
    if _vector_count(body) > _vector_count(expr.body) and not _may_vanish_badly(expr.body):
        body = expr.body
    body, first, last = body.args if isinstance(body, Within) else (body, S.One, N)
    groups = sift(Add.make_args(body), lambda term: (term.has(_HEAD), term.has(_TAIL)))
    return Add(*(_sum(Add(*terms), first, last, given) for terms in groups.values()))


def _sum(body: Expr, first: Expr, last: Expr, given: Given) -> Expr:
    certain = S.Zero
    if body.has(_HEAD) and last == N and first in (1, 2):
        certain, last = _certain_term(body, _HEAD, N, given), N - 1
    if first == 1 and last in (N, N - 1) and not _is_smooth_in_full_tail(body, given):
        certain, first = certain + _certain_term(body, _TAIL, S.One, given), S(2)
    for running, is_uncertain in ((_HEAD, last == N - 1), (_TAIL, first == 2)):
        body = _short_of_one(body, running) if is_uncertain else body
    return certain + SumOver(body if (first, last) == (1, N) else Within(body, first, last))


def _is_smooth_in_full_tail(body: Expr, given: Given) -> bool:
    """Say whether the tail sum, where it is 1, leaves each base and argument of log positive."""
    curved = (node for node in subexpressions(body) if _is_curved(node) and node.has(_TAIL))
    return all(
        isinstance(node, log | Pow)
        and is_positive(_at_own_class(node.args[0], _TAIL, S.One), given)
        for node in curved
    )


def _certain_term(body: Expr, running: Expr, position: Expr, given: Given) -> Expr:
    term = limit_from_above(Entry(_at_own_class(body, running, 1 - _GAP), position), _GAP, given)
    if term.has(S.Infinity, S.NegativeInfinity):
        raise SymlossError(
            f"{SumOver(body)} is infinite, as the cumulative probability of all the classes is 1. "
            "Stop the sum one class short."
        )
    return term


def _at_own_class(expr: Basic, running: Expr, value: Expr) -> Any:
    """Put a value for a running sum, but not where other classes use it. A test gets exactly 1."""
    if expr == running:
        return value
    if mixes_classes(expr) and not isinstance(expr, Within):
        return expr
    inner = S.One if isinstance(expr, Boolean | Indicator | sign) else value
    return mapped(expr, lambda arg: _at_own_class(arg, running, inner))


def _short_of_one(expr: Basic, running: Expr) -> Any:
    """Decide each test of a running sum against 1, at classes where it is less."""
    if mixes_classes(expr):
        return expr
    if expr.is_Relational or isinstance(expr, Indicator | sign):
        gap = expr.lhs - expr.rhs if expr.is_Relational else expr.args[0]
        if gap in (running - 1, 1 - running):
            return expr.xreplace({running: S.Zero})
    return mapped(expr, lambda arg: _short_of_one(arg, running))


def _without_strict_sums(expr: Basic) -> Any:
    """Write each sum of p over j > i, or over j < i, as what the opposite sum leaves."""
    expr = mapped(expr, _without_strict_sums)
    scales = expr.as_coefficients_dict() if isinstance(expr, Add) else {}
    for running, opposite in ((_TAIL, _HEAD), (_HEAD, _TAIL)):
        if (scale := scales.get(running)) and scale == -scales.get(P, 0):
            return expr + scale * (1 - opposite - running + P)
    return expr


def _may_vanish_badly(body: Expr) -> bool:
    """Say whether a strict sum, which is 0 at one end class, stands under a logarithm or a root."""
    curved = (node for node in subexpressions(body) if _is_curved(node))
    return not isinstance(body, Within) and any(_without_strict_sums(n) != n for n in curved)


def _vector_count(body: Expr) -> int:
    """Count how many of p and its two running sums the body holds."""
    return body.has(_HEAD) + body.has(_TAIL) + body.xreplace(_HIDDEN).has(P)


def _is_polynomial(body: Expr) -> bool:
    return not any(map(_is_curved, subexpressions(body)))


def _is_curved(node: Basic) -> bool:
    return node.is_Function or (node.is_Pow and not (node.exp.is_Integer and node.exp > 0))
