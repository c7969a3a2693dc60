"""The smooth pieces of a two-class risk."""

from __future__ import annotations

from itertools import groupby

from sympy import Expr, Symbol

from symloss.algebra.branches import exact_pieces
from symloss.algebra.given import Given
from symloss.algebra.line import AT, RealLine
from symloss.algebra.pieces import Piece
from symloss.algebra.shapes.spelling import written
from symloss.errors import SymlossError
from symloss.nodes import P, Stack, substitute

FIRST = Symbol("first_", positive=True)
"""The probability of the first class."""


def along_edge(expr: Expr, first: Expr = FIRST) -> Expr:
    """Return a two-class expression at the point whose first probability is ``first``."""
    return substitute(expr, {P.at(1): first, P.at(2): 1 - first})


def match_pieces(expr: Expr, given: Given) -> list[Piece] | None:
    """Cut a two-class risk at its kinks, in order of p1, if they can be found exactly."""
    full = written(expr, given) if given.n == 2 else None
    if full is None:
        return None
    try:
        pieces = exact_pieces(RealLine(given), full, P, Stack(AT, 1 - AT))
    except SymlossError:
        return None
    runs = (list(run) for _, run in groupby(pieces or (), key=lambda piece: piece.expr))
    return [run[0]._replace(upper=run[-1].upper) for run in runs] or None
