"""Cut a function of one variable at its kinks."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from sympy import Basic, Expr, Piecewise, Symbol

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
        kink = first_kink(piece.expr, variable)
        if kink is None:
            done.append(piece)
            continue
        for branch, lower, upper in reversed(list(resolve(piece._replace(expr=kink)))):
            pending.append(Piece(piece.expr.xreplace({kink: branch}), lower, upper))
        if len(pending) + len(done) > MOST_PIECES:
            raise TooLargeError(f"The formula has more than {MOST_PIECES} pieces. Use fewer kinks.")
    return done


def first_kink(expr: Basic, variable: Symbol) -> Basic | None:
    """Return a kink whose switches are smooth. A piece waits until its condition is settled."""
    if not depends_on(expr, variable) or isinstance(expr, Root):
        return None
    parts = [condition for _, condition in expr.args] if isinstance(expr, Piecewise) else expr.args
    kinks = (first_kink(part, variable) for part in parts)
    inside = next((kink for kink in kinks if kink is not None), None)
    return expr if inside is None and isinstance(expr, KINKS) else inside
