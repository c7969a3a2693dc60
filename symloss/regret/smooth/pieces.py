"""Split functions of one variable at their kinks, jumps and singular points."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from sympy import Basic, Expr, Piecewise, S, Tuple, log

from symloss.algebra.kinks import KINKS, piece_chosen, switches
from symloss.errors import SymlossError
from symloss.nodes import (
    Root,
    depends_on,
    substitute,
)
from symloss.regret.smooth.line import AT, RealLine, inner

MOST_PIECES = 64
"""The most smooth pieces that a loss of one variable may have."""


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
        parts = switches(kink) if kink is not None else _singular_parts(functions)
        cuts = line.ordered(zero for part in parts for zero in line.zeros(part, low, high))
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
    return expr if inside is None and isinstance(expr, KINKS) else inside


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
    piece = piece_chosen(kink, lambda switch: line.sign(substitute(switch, {AT: point})))
    if piece is S.NaN:
        raise SymlossError(
            f"A Piecewise has no value at {point}. End it with a piece whose condition is True."
        )
    return piece
