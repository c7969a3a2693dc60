"""The smooth pieces of a two-class risk."""

from __future__ import annotations

from dataclasses import dataclass

from sympy import Abs, Expr, Piecewise, S, Symbol, sqrt

from symloss.algebra.decide import decide, is_proved, sign_of
from symloss.algebra.elimination import irreducible_factors
from symloss.algebra.given import Given
from symloss.algebra.kinks import KINKS, switches
from symloss.algebra.shapes.coefficients import lowest_terms
from symloss.algebra.shapes.spelling import written
from symloss.nodes import (
    Extremum,
    P,
    contains,
    depends_on,
    subexpressions,
    substitute,
)

FIRST = Symbol("first_", positive=True)
"""The probability of the first class."""

MOST_CUTS = 12
"""The most times that an interval is cut on the way to any one piece."""


@dataclass(frozen=True)
class Piece:
    """A risk is the smooth ``expr``, in p1 and p2, where ``lower < p1 < upper``."""

    expr: Expr
    lower: Expr
    upper: Expr


def along_edge(expr: Expr, first: Expr = FIRST) -> Expr:
    """Return a two-class expression at the point whose first probability is ``first``."""
    return substitute(expr, {P.at(1): first, P.at(2): 1 - first})


def match_pieces(expr: Expr, given: Given) -> list[Piece] | None:
    """Cut a two-class risk at its kinks, if they can be found exactly. Pieces come in order."""
    full = written(expr, given) if given.n == 2 else None
    return None if full is None else _cut(Piece(full, S.Zero, S.One), given, MOST_CUTS)


def _cut(piece: Piece, given: Given, budget: int) -> list[Piece] | None:
    kinks = [node for node in subexpressions(piece.expr) if _is_kink(node)]
    kink = next((k for k in kinks if not any(_is_kink(n) for n in _switching(k))), None)
    if kink is None:
        return None if kinks else [piece]
    cuts = [_zeros(switch, piece, given) for switch in switches(kink)]
    if None in cuts or budget == 0:
        return None
    at = next((zeros[0] for zeros in cuts if zeros), None)
    if at is None:
        branch = _branch(kink, (piece.lower + piece.upper) / 2, given)
        if branch is None:
            return None
        smoother = Piece(piece.expr.xreplace({kink: branch}), piece.lower, piece.upper)
        return _cut(smoother, given, budget)
    left = _cut(Piece(piece.expr, piece.lower, at), given, budget - 1)
    right = left and _cut(Piece(piece.expr, at, piece.upper), given, budget - 1)
    if not (left and right):
        return None
    if left[-1].expr != right[0].expr:
        return left + right
    return [*left[:-1], Piece(left[-1].expr, left[-1].lower, right[0].upper), *right[1:]]


def _is_kink(node: Expr) -> bool:
    return isinstance(node, KINKS) and depends_on(node, P)


def _switching(kink: Expr) -> list[Expr]:
    return [node for switch in switches(kink) for node in subexpressions(switch)]


def _zeros(switch: Expr, piece: Piece, given: Given) -> list[Expr] | None:
    """Return points inside the piece that include every zero of ``switch``."""
    function = along_edge(switch)
    if not depends_on(function, FIRST):
        return []
    factors = irreducible_factors(function, FIRST)
    zeros = []
    for factor in [function] if factors is None else factors:
        if factors is None or factor.degree() > 2:
            inside = given.also((piece.lower < FIRST) & (piece.upper > FIRST))
            if not sign_of(factor.as_expr(), inside):
                return None
            continue
        roots = _real_roots(factor.all_coeffs(), given)
        places = [decide((piece.lower < r) & (r < piece.upper), given) for r in roots or []]
        if roots is None or None in places:
            return None
        zeros += [root for root, place in zip(roots, places, strict=True) if place]
    return zeros


def _real_roots(coefficients: list[Expr], given: Given) -> list[Expr] | None:
    if not sign_of(coefficients[0], given):
        return None
    if len(coefficients) == 2:
        return [lowest_terms(-coefficients[1] / coefficients[0])]
    a, b, c = coefficients
    discriminant = (b**2 - 4 * a * c).expand()
    if is_proved(discriminant < 0, given):
        return []
    roots = [((side * sqrt(discriminant) - b) / (2 * a)).expand() for side in (-1, 1)]
    return roots if is_proved(discriminant >= 0, given) else None


def _branch(kink: Expr, point: Expr, given: Given) -> Expr | None:
    """Return the branch that a kink takes where the first probability is ``point``."""
    if isinstance(kink, Piecewise):
        for branch, test in kink.args:
            holds = decide(along_edge(test, point), given)
            if holds is not False:
                return branch if holds else None
    if isinstance(kink, Abs):
        side = sign_of(along_edge(kink.args[0], point), given)
        return side * kink.args[0] if side else None
    if not isinstance(kink, Extremum):
        value = along_edge(kink, point)
        return None if contains(value, *KINKS) else value
    for own in kink.args:
        gaps = (along_edge(kink.sign * (own - rival), point) for rival in kink.args)
        if all(is_proved(gap >= 0, given) for gap in gaps):
            return own
    return None
