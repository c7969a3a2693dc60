"""The weight function of a two-class loss."""

from __future__ import annotations

from contextlib import suppress

import numpy as np
from sympy import Add, Basic, Expr, S, Symbol, sign

from symloss.algebra.branches import corners, exact_pieces
from symloss.algebra.curve_forms import shortest_in
from symloss.algebra.decide import sample_parameters
from symloss.algebra.definition import Argument, Definition, Domain
from symloss.algebra.given import Given
from symloss.algebra.kinks import KINKS
from symloss.algebra.line import AT, RealLine
from symloss.algebra.tidy import tidy_twice
from symloss.errors import SymlossError
from symloss.geometry.derive import with_classes
from symloss.geometry.risk import Risk
from symloss.geometry.tips import with_marked_tips
from symloss.nodes import (
    CHOICES,
    Extremum,
    Lead,
    P,
    Root,
    Stack,
    contains,
    derivative,
    differential,
    evaluate,
    piecewise,
    substitute,
    unnamed,
    write_out,
)

LONE = Symbol("p_", positive=True)
"""The probability of the second of two classes."""

_ON_LINE = {P: Stack(1 - LONE, LONE)}
_CELLS = 512
_HALVINGS = 36


def weight_definition(risk: Risk) -> Definition:
    """Return minus the second derivative of the risk, as a function of the lone probability."""
    if risk.n not in (None, 2):
        raise SymlossError(f"A weight function needs two classes, and this loss has {risk.n}.")
    risk = with_classes(risk, 2)
    along = {P: Stack(-1, 1)}
    # This refuses a program at once, so it comes first.
    bend = differential(differential(write_out(risk.expr, 2), along), along)
    marked = write_out(with_marked_tips(risk.expr, risk.given), 2)
    _refuse_jumps(differential(marked, along), risk.given)
    _refuse_slight_jumps(substitute(unnamed(marked), _ON_LINE), risk.given)
    curve = substitute(unnamed(write_out(risk.expr, 2)), _ON_LINE)
    weight = _by_pieces(curve, risk.given) if contains(curve, Extremum) else None
    if weight is None:
        # With no point mass, the weight where a sign changes is its limit.
        bend = bend.replace(_is_square_of_sign, lambda _: S.One)
        bend = bend.replace(_is_power_of_share, lambda power: power.base)
        weight = substitute(tidy_twice(-bend, risk.given), _ON_LINE)
    return Definition("weight", weight, (Argument(LONE, Domain.UNIT, "p"),), risk.given)


def _is_square_of_sign(node: Basic) -> bool:
    return bool(node.is_Pow and isinstance(node.base, sign) and node.exp.is_even)


def _is_power_of_share(node: Basic) -> bool:
    return bool(node.is_Pow and isinstance(node.base, Lead) and node.exp.is_positive)


def _refuse_jumps(slope: Expr, given: Given) -> None:
    """Raise if the slope jumps: its derivative alone would then leave out a point mass."""
    if not contains(slope, *CHOICES):
        return
    for values in sample_parameters([slope], given, 2):

        def at(t: np.ndarray, values: dict = values) -> np.ndarray:
            found = evaluate(slope, {**values, P: np.stack([1 - t, t], axis=-1)}, 2)
            return np.broadcast_to(found, t.shape)

        edges = np.linspace(1e-4, 1 - 1e-4, _CELLS)
        left, right = edges[:-1], edges[1:]
        scale = np.abs(at(left) - at(right))
        for _ in range(_HALVINGS):
            middle = (left + right) / 2
            steeper = at(left) - at(middle) > at(middle) - at(right)
            left, right = np.where(steeper, left, middle), np.where(steeper, middle, right)
        # Widening the cell takes in both halves of a jump whose tie value fell on its edge.
        jumps = at(2 * left - right) - at(2 * right - left)
        if np.any(found := jumps > 1e-3 * scale + 1e-9):
            k = int(np.argmax(found))
            raise _point_mass(f"{left[k]:.6g}", f"{jumps[k]:.6g}")


def _refuse_slight_jumps(curve: Expr, given: Given) -> None:
    """Find the kinks that a grid misses, being slight, near an end, or at other parameters."""
    kinked = Add(*(term for term in Add.make_args(curve) if contains(term, *KINKS)))
    try:
        corner = None if contains(kinked, Root) else next(corners(kinked, LONE, given), None)
    except SymlossError as error:
        raise SymlossError(f"Cannot tell if the weight holds a point mass. {error}") from None
    if corner is not None:
        raise _point_mass(*(str(part.evalf(6)) for part in corner))


def _by_pieces(curve: Expr, given: Given) -> Expr | None:
    """Differentiate each piece. A share of a tie would be wrong where two pieces only touch."""
    pieces = None
    with suppress(SymlossError):
        pieces = None if contains(curve, Root) else exact_pieces(RealLine(given), curve, LONE, AT)
    if pieces is None:
        return None
    cases = []
    for piece in pieces:
        bend = piece._replace(expr=-derivative(derivative(piece.expr, LONE), LONE))
        test = S.true if piece is pieces[-1] else piece.upper > LONE
        cases.append((shortest_in(LONE, bend, given), test))
    return piecewise(*cases)


def _point_mass(place: str, mass: str) -> SymlossError:
    return SymlossError(
        f"The risk has a kink at p = {place}, so its weight is not a function: it holds a point "
        f"mass of {mass} there."
    )
