"""Split functions of one variable at their kinks, jumps and singular points."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from sympy import Basic, Expr, log

from symloss.algebra.branches import branch_at, branches
from symloss.algebra.line import AT, RealLine
from symloss.algebra.pieces import Piece, cut_at_kinks, first_kink
from symloss.nodes import Root, depends_on, substitute


def smooth_pieces(whole: Piece, line: RealLine) -> Iterator[Piece]:
    """Cover an interval, but for finitely many points, with smooth pieces from left to right."""
    for expr, low, high in cut_at_kinks(whole, AT, partial(branches, line)):
        zeros = (zero for part in _singular_parts(expr) for zero in line.zeros(part, low, high))
        for span in pairwise([low, *line.ordered(zeros), high]):
            yield Piece(expr, *span)


def value_at(expr: Basic, point: Expr, line: RealLine) -> Basic:
    """Evaluate at a point that may hold parameters, deciding each kink."""
    while (kink := first_kink(expr, AT)) is not None:
        expr = expr.xreplace({kink: branch_at(line, kink, point)})
    return substitute(expr, {AT: point})


def _singular_parts(node: Basic) -> Iterator[Expr]:
    """Yield what is under a root, a logarithm or a fraction bar, innermost first."""
    if depends_on(node, AT) and not isinstance(node, Root):
        for arg in node.args:
            yield from _singular_parts(arg)
        is_singular = node.is_Pow and not (node.exp.is_Integer and node.exp > 0)
        if (is_singular or isinstance(node, log)) and depends_on(node.args[0], AT):
            yield node.args[0]
