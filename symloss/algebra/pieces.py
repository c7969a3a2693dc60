"""Cut a function of one variable at its kinks."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from sympy import Add, Basic, Expr, Piecewise, Symbol, Tuple

from symloss.algebra.kinks import KINKS
from symloss.errors import TooLargeError
from symloss.nodes import Root, depends_on

MOST_PIECES = 64


class Piece(NamedTuple):
    """A function is ``expr`` between ``lower`` and ``upper``, which may be infinite."""

    expr: Expr
    lower: Expr
    upper: Expr


def cut_at_kinks(
    whole: Piece, variable: Symbol, resolve: Callable[[Piece], Iterable[Piece]]
) -> list[Piece]:
    """Return pieces with no kink in ``variable``, from left to right.

    ``resolve`` takes one kink on an interval, and gives its branch on each part of the interval.
    It may leave the kink as it is on a smaller part, to be asked again.
    """
    pending, done = [whole], []
    while pending:
        piece = pending.pop()
        # All the terms are taken at once, as rebuilding a long sum for each is slow.
        found = (first_kink(term, variable) for term in _terms(piece.expr))
        settled, splits, ends = {}, [], {piece.upper}
        for kink in dict.fromkeys(kink for kink in found if kink is not None):
            parts = list(resolve(piece._replace(expr=kink)))
            if len(parts) == 1:
                settled[kink] = parts[0].expr
            else:
                splits.append((kink, parts))
            ends.update(part.upper for part in parts)
            require_few_pieces(len(ends))
        if splits:
            kink, parts = splits[0]
            for branch, lower, upper in reversed(parts):
                pending.append(Piece(piece.expr.xreplace({**settled, kink: branch}), lower, upper))
        elif settled:
            pending.append(piece._replace(expr=piece.expr.xreplace(settled)))
        else:
            done.append(piece)
        require_few_pieces(len(pending) + len(done))
    return done


def _terms(expr: Basic) -> list[Basic]:
    if isinstance(expr, Add | Tuple):
        return [term for arg in expr.args for term in _terms(arg)]
    return [expr]


def require_few_pieces(count: int) -> None:
    """Raise if a formula has too many pieces."""
    if count > MOST_PIECES:
        raise TooLargeError(f"The formula has more than {MOST_PIECES} pieces. Use fewer kinks.")


def first_kink(expr: Basic, variable: Symbol) -> Basic | None:
    """Return a kink whose switches are smooth. A piece waits until its condition is settled."""
    if not depends_on(expr, variable) or isinstance(expr, Root):
        return None
    parts = [condition for _, condition in expr.args] if isinstance(expr, Piecewise) else expr.args
    kinks = (first_kink(part, variable) for part in parts)
    inside = next((kink for kink in kinks if kink is not None), None)
    return expr if inside is None and isinstance(expr, KINKS) else inside
