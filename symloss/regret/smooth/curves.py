"""The loss vectors of two classes, as a curve that is cut into stretches."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from sympy import Expr, S, Tuple

from symloss.algebra.line import AT, Cell, RealLine, factored, inner
from symloss.algebra.pieces import Piece
from symloss.errors import SymlossError
from symloss.nodes import derivative, substitute
from symloss.regret.smooth.branches import Contact, Stretch
from symloss.regret.smooth.pieces import smooth_pieces, value_at


class Linked(NamedTuple):
    """The row of the target that a stretch links to, and a point of the stretch."""

    report: int
    inside: Expr


def surrogate_curve(losses: tuple[Expr, Expr], link: Expr, line: RealLine) -> list[Stretch]:
    """Cut up two losses of a real report. ``link`` gives the number of the target's row."""
    functions = Tuple(*losses, link)
    pieces = list(smooth_pieces(Piece(functions, S.NegativeInfinity, S.Infinity), line))
    stretches: list[Stretch] = []
    for (first, second, report), low, high in pieces:
        for loss in (first, second):
            _require_finite(loss, low, high, line)
        stretches += _monotone_stretches((first, second), low, high, int(report), line)
    for piece in pieces[1:]:
        first, second, report = value_at(functions, piece.lower, line)
        # Where a formula such as x log|x| has no value, its limits stand for it.
        if not Tuple(first, second).has(S.NaN, S.ComplexInfinity):
            stretches.append(_point(piece.lower, first, second, int(report)))
    # Points go first, so that a corner which is attained is known to be.
    return sorted(stretches, key=lambda stretch: stretch.start is not stretch.end)


def proper_curve(risk: Expr, link: Expr, line: RealLine) -> list[Stretch]:
    """Cut up the proper loss of ``risk``, a function of the second probability, as is ``link``."""
    stretches: list[Stretch] = []
    for (piece, report), low, high in smooth_pieces(Piece(Tuple(risk, link), S.Zero, S.One), line):
        slope = derivative(piece, AT)
        start, end = (
            Contact(x, x, line.limit(piece, x, side), line.limit(slope, x, side))
            for x, side in ((low, 1), (high, -1))
        )
        if stretches:
            # At a kink the loss is the mean of the two sides.
            tied = start._replace(slope=(stretches[-1].end.slope + start.slope) / 2)
            vector = tied.tangent_at(S.Zero), tied.tangent_at(S.One)
            stretches.insert(0, _point(low, *vector, int(value_at(link, low, line))))
        is_arc = line.compare(start.slope, end.slope) != 0
        losses = piece - AT * slope, piece + (1 - AT) * slope
        rates, source = (int(is_arc), -int(is_arc)), Linked(int(report), inner(low, high))
        stretches.append(Stretch(losses, rates, (AT, AT - 1), AT, start, end, is_arc, source))
    # A link may give a certain forecast a report of its own.
    lowest = next(stretch for stretch in stretches if stretch.start.x == 0)
    for stretch, end in ((lowest, lowest.start), (stretches[-1], stretches[-1].end)):
        report = int(value_at(link, end.x, line))
        if report != stretch.source.report and not end.slope.is_infinite:
            vector = end.tangent_at(S.Zero), end.tangent_at(S.One)
            stretches.insert(0, _point(end.x, *vector, report))
    return stretches


def _point(x: Expr, first: Expr, second: Expr, report: int) -> Stretch:
    contact = Contact(x, S.Zero, first, second - first)
    return Stretch(
        (first, second),
        (0, 0),
        (S.Zero, S.Zero),
        S.Zero,
        contact,
        contact,
        False,
        Linked(report, x),
    )


def _require_finite(loss: Expr, low: Expr, high: Expr, line: RealLine) -> None:
    middle = inner(low, high)
    value = substitute(loss, {AT: middle})
    if value.is_number and not (value.evalf(15).is_real and value.is_finite is not False):
        raise SymlossError(f"The loss is not real and finite at {middle}. It must be, everywhere.")
    for end, side in ((low, 1), (high, -1)):
        limit = line.limit(loss, end, side)
        if limit is S.NegativeInfinity:
            raise SymlossError(
                f"The loss falls without bound towards {end}, so no report is best. "
                "Cut it off below, as in max(0, ...)."
            )
        if limit.is_infinite and not end.is_infinite:
            raise SymlossError(f"The loss is infinite at {end}. It must be finite everywhere.")


def _monotone_stretches(
    losses: tuple[Expr, Expr], low: Expr, high: Expr, report: int, line: RealLine
) -> Iterator[Stretch]:
    slopes = derivative(losses[0], AT), derivative(losses[1], AT)
    turns = [cell.low for slope in slopes for cell in line.cells(slope, low, high)]
    for start, end in pairwise(line.ordered([*turns, high])):
        first, second = (line.cells(slope, start, end)[0].sign for slope in slopes)
        weight, cells = S.Zero, [Cell(start, end, 0)]
        if first * second < 0:
            weight = factored(slopes[0] / (slopes[0] - slopes[1]))
            cells = _curvature(slopes, first, start, end, line)
        for cell in cells:
            left, right = (
                _end(losses, weight, x, side, line) for x, side in ((cell.low, 1), (cell.high, -1))
            )
            source = Linked(report, inner(cell.low, cell.high))
            yield Stretch(
                losses, (first, second), slopes, weight, left, right, cell.sign > 0, source
            )


def _curvature(
    slopes: tuple[Expr, Expr], rate: int, low: Expr, high: Expr, line: RealLine
) -> list[Cell]:
    """Return the sign of the objective's second derivative, at the weight that makes it level."""
    bends = [derivative(slope, AT) for slope in slopes]
    signs = [line.proved_sign(factored(bend), low, high) for bend in bends]
    if None not in signs and not {-1, 1} <= set(signs):
        return [Cell(low, high, signs[0] or signs[1] or 0)]
    return line.cells(rate * (slopes[0] * bends[1] - slopes[1] * bends[0]), low, high)


def _end(losses: tuple[Expr, Expr], weight: Expr, x: Expr, side: int, line: RealLine) -> Contact:
    first, second = limits = [line.limit(loss, x, side) for loss in losses]
    level = line.limit(weight, x, side)
    if not any(limit.is_infinite for limit in limits):
        return Contact(x, level, line.plain((1 - level) * first + level * second), second - first)
    # Factoring keeps the complement of a weight that is exponentially close to 1.
    value = line.limit(factored(1 - weight) * losses[0] + weight * losses[1], x, side)
    return Contact(x, level, value, line.limit(losses[1] - losses[0], x, side))
