"""The inverse links of linear risks, and of minima of linear forms: each is a corner."""

from __future__ import annotations

from sympy import Add, Expr, S

from symloss.algebra.decide import is_positive
from symloss.algebra.given import Given
from symloss.algebra.shapes import corners_of, match_least_entry, match_linear, match_rows
from symloss.algebra.shapes.coefficients import settled
from symloss.algebra.tidy import cleaned
from symloss.geometry.link.parts import Conjugate, from_top, sorted_threshold
from symloss.nodes import (
    Entry,
    Indicator,
    Lead,
    Maximum,
    MaxOver,
    Minimum,
    Named,
    Share,
    Stack,
    SumOver,
    V,
    split_scalar,
)
from symloss.nodes.restated import paraphrased


def of_linear(expr: Expr, given: Given) -> Conjugate | None:
    """The best score takes all."""
    slopes = match_linear(expr, given)
    if slopes is None:
        return None
    return Conjugate(cleaned(MaxOver(V + slopes), given), cleaned(Share(V + slopes), given))


def of_greatest_entry(expr: Expr, given: Given) -> Conjugate | None:
    """For ``<u, p> - max(w p)``, w q is level on the classes whose scores pass a threshold."""
    shape = match_least_entry(expr, given)
    if shape is None or not is_positive(-shape.weights, given):
        return None
    spans = settled(-1 / shape.weights, given)
    top, below = from_top(V, shape.linear)
    level = sorted_threshold(below, spans)
    direction = split_scalar(spans)[1] * Named("m", Indicator(below - level))
    return Conjugate(top + level, direction / SumOver(direction))


def of_least_entry(expr: Expr, given: Given) -> Conjugate | None:
    """For ``<u, p> + min(w p)``, either w q is level or the best score takes all."""
    shape = match_least_entry(expr, given)
    if shape is None or not is_positive(shape.weights, given):
        return None
    total = settled(SumOver(1 / shape.weights), given)
    centre = settled(1 / (shape.weights * total), given)
    top, below = from_top(V, shape.linear)
    level = Named("M", SumOver(centre * below) + 1 / total)
    best = paraphrased(S.Zero, MaxOver(below))
    point = Lead(level, best) * centre + Lead(best, level) * Share(below)
    return Conjugate(top + Maximum(level, best), point)


def of_polyhedral(expr: Expr, given: Given) -> Conjugate | None:
    """Phi has one linear piece for each corner of the risk's graph."""
    rows = match_rows(expr, given)
    if rows is None:
        return None
    # Adding a constant to the risk moves no corner, and makes every form positive.
    lift = 1 - Minimum(*(entry for row in rows for entry in row))
    corners = corners_of([[entry + lift for entry in row] for row in rows])
    if corners is None:
        return None
    top, below = from_top(V)
    pieces = {}
    for corner in corners:
        point = [entry / sum(corner) for entry in corner]
        gain = Add(*(q * Entry(below, k) for k, q in enumerate(point, start=1)))
        pieces[gain + 1 / sum(corner) - lift] = point
    leads = (Lead.among(list(pieces), k) for k in range(len(pieces)))
    shares = ([lead * q for q in point] for lead, point in zip(leads, pieces.values(), strict=True))
    return Conjugate(top + Maximum(*pieces), Stack(*map(Add, *shares)))
