"""Two classes: the minimiser is where the losses are in the ratio of the prices."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from sympy import Eq, Expr, Piecewise, S, Symbol
from sympy.logic.boolalg import Boolean

from symloss.algebra.given import Given
from symloss.algebra.inversion import invert
from symloss.algebra.limits import limit_from_above
from symloss.algebra.shapes import (
    FIRST,
    Piece,
    along_edge,
    match_linear,
    match_pieces,
    match_quadric,
)
from symloss.algebra.shapes.spelling import lowest_terms, written
from symloss.algebra.tidy import size, tidy
from symloss.errors import SymlossError
from symloss.geometry.antipolar.dual import Dual
from symloss.geometry.antipolar.supports import UndecidedError, stationary
from symloss.nodes import Crossing, Named, P, Stack, X, derivative, substitute

Pair = tuple[Expr, Expr]

_X1, _X2 = X.coordinates(2)
_STEP = Symbol("step_", positive=True)


@dataclass(frozen=True)
class _Region:
    """The antipolar and its loss where ``test`` holds, and no earlier region's does."""

    value: Expr
    loss: Expr
    test: Boolean


@lru_cache(maxsize=64)
def of_two_classes(expr: Expr, given: Given) -> Dual | None:
    """As x2/x1 grows, the minimiser crosses each smooth piece and rests at each kink and end."""
    full = written(expr, given) if given.n == 2 else None
    if full is None:
        return None
    pieces = match_pieces(expr, given) or [Piece(full, S.Zero, S.One)]
    try:
        regions = _regions(pieces, given)
    except SymlossError:  # A limit at the end of a piece was not found.
        return None
    *early, last = regions
    value = Piecewise(
        *((r.value, r.test) for r in early if not isinstance(r.test, Eq)), (last.value, True)
    )
    loss = Piecewise(*((r.loss, r.test) for r in early), (last.loss, True))
    reason = (
        "With two classes, the minimiser q has losses in the ratio of x, or is a kink or an end."
    )
    return Dual(value, loss, (reason,))


def _regions(pieces: list[Piece], given: Given) -> list[_Region]:
    regions: list[_Region] = []
    arriving: Pair | None = None
    for piece in pieces:
        losses = _losses(piece.expr, given)
        leaving = _losses_at(losses, piece.lower, 1, given)
        corner = _corner(piece.lower, leaving, given)
        flat = match_linear(piece.expr, given) is not None
        if corner is not None and (flat or not _is_smooth(arriving, leaving)):
            regions.append(_Region(*corner, _balance(leaving) < 0))
        arriving = _losses_at(losses, piece.upper, -1, given)
        if not flat:
            regions.append(_Region(*_inside(piece, losses, given), _balance(arriving) <= 0))
        elif corner is not None and (end := _corner(piece.upper, arriving, given)) is not None:
            regions.append(_Region(corner[0], (corner[1] + end[1]) / 2, Eq(_balance(leaving), 0)))
    if arriving is not None and (corner := _corner(S.One, arriving, given)) is not None:
        regions.append(_Region(*corner, S.true))
    return regions


def _losses(expr: Expr, given: Given) -> Pair:
    p1, p2 = P.coordinates(2)
    slope = derivative(expr, p1) - derivative(expr, p2)
    return tidy(expr + p2 * slope, given), tidy(expr - p1 * slope, given)


def _losses_at(losses: Pair, point: Expr, side: int, given: Given) -> Pair:
    """Return the limits of the losses at a point, from its right (``side`` 1) or its left."""
    first, second = (
        lowest_terms(limit_from_above(along_edge(loss, point + side * _STEP), _STEP, given))
        for loss in losses
    )
    return first, second


def _is_smooth(arriving: Pair | None, leaving: Pair) -> bool:
    return (
        arriving is not None
        and (arriving[0] - leaving[0]).expand() == 0 == (arriving[1] - leaving[1]).expand()
    )


def _balance(losses: Pair) -> Expr:
    """Return what is positive when the minimiser lies to the right of a point with these losses."""
    first, second = losses
    if S.Infinity in losses:
        return S.One if first is S.Infinity else S.NegativeOne
    return _X2 * first - _X1 * second


def _corner(point: Expr, losses: Pair, given: Given) -> Pair | None:
    """Return the ratio at a point and its gradient, unless the point is never the minimiser."""
    if S.Infinity in losses:
        return None
    height = lowest_terms((point * losses[0] + (1 - point) * losses[1]).expand())
    if height == 0:
        return None
    first, second = lowest_terms(point / height), lowest_terms((1 - point) / height)
    return first * _X1 + second * _X2, Stack(first, second)


def _inside(piece: Piece, losses: Pair, given: Given) -> Pair:
    """Return the ratio and its gradient at the stationary point within a curved piece."""
    conic = _on_conic(piece.expr, given)
    if conic is not None:
        return conic
    first, second = map(along_edge, losses)
    ratio = along_edge(tidy(losses[1] / losses[0], given))
    place = invert(ratio, FIRST, _X2 / _X1, given, (piece.lower, piece.upper))
    if place is None:
        place = Crossing(FIRST, _X1 * second - _X2 * first, piece.lower, piece.upper)
        q = Named("q", place)
        loss = Stack(q, 1 - q) / along_edge(piece.expr, q)
        return (q * _X1 + (1 - q) * _X2) / along_edge(piece.expr, q), loss
    # Name the probability with the shorter formula, which is then not a difference from 1.
    q = Named("q", place) if size(place) <= size(1 - place) else 1 - Named("q", 1 - place)
    forms = (x / substitute(loss, {FIRST: q}) for x, loss in ((_X1, first), (_X2, second)))
    value = min(forms, key=size)
    return value, value * Stack(q, 1 - q) / (q * _X1 + (1 - q) * _X2)


def _on_conic(expr: Expr, given: Given) -> Pair | None:
    shape = match_quadric(expr, given)
    try:
        point = None if shape is None else stationary(shape, (0, 1), given)
    except UndecidedError:
        return None
    if point is None:
        return None
    return tidy(point.value, given), Stack(*(tidy(entry, given) for entry in point.loss))
