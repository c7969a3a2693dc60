"""Split functions of one variable at their kinks, jumps and singular points."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations, pairwise
from typing import NamedTuple

from sympy import Abs, Basic, Expr, Piecewise, S, Tuple, log, sign
from sympy.core.relational import Relational

from symloss.errors import SymlossError
from symloss.nodes import (
    Extremum,
    Indicator,
    Root,
    depends_on,
    mapped,
    subexpressions,
    substitute,
)
from symloss.regret.smooth.line import AT, RealLine, inner

MOST_PIECES = 64
"""The most smooth pieces that a loss of one variable may have."""

_KINKS = (Abs, sign, Indicator, Extremum, Piecewise)


class Piece(NamedTuple):
    """An open interval, and functions that are smooth on it."""

    low: Expr
    high: Expr
    functions: Tuple


def smooth_pieces(functions: Tuple, low: Expr, high: Expr, line: RealLine) -> list[Piece]:
    """Cover an interval, but for finitely many points, with smooth pieces from left to right."""
    pending, done = [Piece(low, high, functions)], []
    while pending:
        low, high, functions = pending.pop()
        kink = _first_kink(functions)
        switches = _switches(kink) if kink is not None else _singular_parts(functions)
        cuts = line.ordered(zero for part in switches for zero in line.zeros(part, low, high))
        for start, end in reversed(list(pairwise([low, *cuts, high]))):
            if kink is None:
                done.append(Piece(start, end, functions))
            else:
                choice = _chosen(kink, inner(start, end), line)
                pending.append(Piece(start, end, functions.xreplace({kink: choice})))
        if len(pending) + len(done) > MOST_PIECES:
            raise SymlossError(f"The loss has more than {MOST_PIECES} pieces. Use fewer kinks.")
    starts = line.ordered(piece.low for piece in done)
    return sorted(done, key=lambda piece: starts.index(piece.low))


def value_at(expr: Basic, point: Expr, line: RealLine) -> Basic:
    """Evaluate at a point that may hold parameters, deciding each kink."""
    while (kink := _first_kink(expr)) is not None:
        expr = expr.xreplace({kink: _chosen(kink, point, line)})
    return substitute(expr, {AT: point})


def _first_kink(expr: Basic) -> Basic | None:
    """Return a kink whose switches are smooth. A piece waits until its condition is settled."""
    if not depends_on(expr, AT) or isinstance(expr, Root):
        return None
    parts = [condition for _, condition in expr.args] if isinstance(expr, Piecewise) else expr.args
    inside = next((kink for kink in map(_first_kink, parts) if kink is not None), None)
    return expr if inside is None and isinstance(expr, _KINKS) else inside


def _switches(kink: Basic) -> list[Expr]:
    if isinstance(kink, Piecewise):
        nodes = (node for _, condition in kink.args for node in subexpressions(condition))
        return [test.lhs - test.rhs for test in nodes if isinstance(test, Relational)]
    if isinstance(kink, Extremum):
        return [first - second for first, second in combinations(kink.args, 2)]
    return [kink.args[0]]


def _singular_parts(node: Basic) -> Iterator[Expr]:
    """Yield what is under a root, a logarithm or a fraction bar, innermost first."""
    if depends_on(node, AT) and not isinstance(node, Root):
        for arg in node.args:
            yield from _singular_parts(arg)
        is_singular = node.is_Pow and not (node.exp.is_Integer and node.exp > 0)
        if (is_singular or isinstance(node, log)) and depends_on(node.args[0], AT):
            yield node.args[0]


def _chosen(kink: Basic, point: Expr, line: RealLine) -> Expr:
    """Return the piece of ``kink`` that is in force at ``point``."""

    def side(expr: Expr) -> int:
        return line.sign(substitute(expr, {AT: point}))

    def truth(condition: Basic) -> Basic:
        if isinstance(condition, Relational):
            return condition.func(side(condition.lhs - condition.rhs), 0)
        return mapped(condition, truth)

    if isinstance(kink, Piecewise):
        for piece, condition in kink.args:
            if truth(condition) is S.true:
                return piece
        raise SymlossError(
            f"A Piecewise has no value at {point}. End it with a piece whose condition is True."
        )
    if isinstance(kink, Extremum):
        best = kink.args[0]
        for rival in kink.args[1:]:
            best = rival if side(rival - best) == kink.sign else best
        return best
    (argument,) = kink.args
    if isinstance(kink, Abs):
        return -argument if side(argument) < 0 else argument
    return S(side(argument) if isinstance(kink, sign) else int(side(argument) >= 0))
