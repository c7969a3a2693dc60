"""Find which branch of a kink is in force along a line, and where that changes."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import groupby, pairwise

from sympy import Expr, S, Symbol

from symloss.algebra.kinks import piece_chosen, switches
from symloss.algebra.line import AT, RealLine, inner, zero_of_line
from symloss.algebra.pieces import Piece, cut_at_kinks, require_few_pieces
from symloss.errors import SymlossError
from symloss.nodes import Extremum, Root, contains, depends_on, substitute


def branches(line: RealLine, kink: Piece, along: Callable[[Expr], Expr] = S) -> list[Piece]:
    """Resolve a kink, for ``cut_at_kinks``. ``along`` makes a switch a function of ``AT``."""
    node, low, high = kink
    if isinstance(node, Extremum) and len(node.args) > 2:
        return _envelope(line, kink, along)
    gaps = (gap for gap in map(along, switches(node)) if depends_on(gap, AT))
    zeros = (zero for gap in gaps for zero in _zeros_and_poles(line, gap, low, high))
    spans = pairwise([low, *line.ordered(zeros), high])
    return [Piece(branch_at(line, node, inner(*span), along), *span) for span in spans]


def _zeros_and_poles(line: RealLine, gap: Expr, low: Expr, high: Expr) -> list[Expr]:
    """Return where a switch may change sign."""
    parts = (gap, 1 / gap) if zero_of_line(gap) is None else (gap,)
    return [zero for part in parts for zero in line.zeros(part, low, high)]


def _envelope(line: RealLine, kink: Piece, along: Callable[[Expr], Expr]) -> list[Piece]:
    """Take an extremum's arguments in turn, as most pairs cross where neither is in force."""
    first, *rivals = kink.expr.args
    pieces = [kink._replace(expr=first)]
    for rival in rivals:
        duels = (piece._replace(expr=kink.expr.func(piece.expr, rival)) for piece in pieces)
        parts = (part for duel in duels for part in branches(line, duel, along))
        runs = (list(run) for _, run in groupby(parts, lambda part: part.expr))
        pieces = [run[0]._replace(upper=run[-1].upper) for run in runs]
        require_few_pieces(len(pieces))
    return pieces


def branch_at(line: RealLine, kink: Expr, point: Expr, along: Callable[[Expr], Expr] = S) -> Expr:
    """Return the branch of ``kink`` that is in force at ``point``."""
    branch = piece_chosen(kink, lambda gap: line.sign(substitute(along(gap), {AT: point})))
    if branch is S.NaN:
        raise SymlossError(
            f"A Piecewise has no value at {point}. End it with a piece whose condition is True."
        )
    return branch


def exact_pieces(line: RealLine, expr: Expr, variable: Symbol, at: Expr) -> list[Piece] | None:
    """Cut ``expr`` at its kinks, if their places are proved and in closed form.

    ``at`` gives ``variable`` in terms of ``AT``, which goes from 0 to 1.
    """
    resolve = partial(branches, line, along=lambda gap: substitute(gap, {variable: at}))
    pieces = cut_at_kinks(Piece(expr, S.Zero, S.One), variable, resolve)
    is_closed = not any(contains(piece.upper, Root) for piece in pieces)
    return pieces if line.is_proved and is_closed else None
