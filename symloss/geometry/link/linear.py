"""The inverse links of piecewise linear risks."""

from __future__ import annotations

from sympy import Add, Expr, S

from symloss.algebra.decide import Range, is_positive
from symloss.algebra.given import Given
from symloss.algebra.kinks import KINKS
from symloss.algebra.shapes import (
    corners_of,
    match_least_entry,
    match_linear,
    match_rows,
    match_separable,
)
from symloss.algebra.shapes.coefficients import settled
from symloss.algebra.tidy import cleaned, tidy
from symloss.geometry.concavity.proving.curves import arcs_of
from symloss.geometry.concavity.proving.inquiry import Inquiry
from symloss.geometry.link.parts import ENTRY, Conjugate, attained, from_top, sorted_threshold
from symloss.nodes import (
    Entry,
    Indicator,
    Lead,
    Maximum,
    MaxOver,
    Minimum,
    N,
    Named,
    P,
    RunningSum,
    Share,
    Stack,
    SumOver,
    V,
    contains,
    depends_on,
    is_vector,
    split_scalar,
    substitute,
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


def of_capped_sum(expr: Expr, given: Given) -> Conjugate | None:
    """For ``sum(min(p, c))``, the scores near the top get c in turn, and the best has the rest."""
    shape = match_separable(expr, given)
    summand = None if shape is None else substitute(shape.summand, {P: ENTRY})
    if summand is None or is_vector(summand) or not contains(summand, *KINKS):
        return None
    arcs = arcs_of(given.sized(summand), ENTRY, Range(0, 1), Inquiry(given)) or []
    if len(arcs) != 2 or any(depends_on(arc.slope, ENTRY) for arc in arcs):
        return None
    cap, reach = arcs[0].high, tidy(arcs[0].slope - arcs[1].slope, given)
    through = Named("b", RunningSum(S.One, -V))
    before = Named("a", given.sized(N) - RunningSum(S.One, V))
    # Tied scores share what is left.
    filled = Minimum(cap, Maximum(0, (1 - cap * before) / (through - before)))
    below = from_top(V)[1]
    turns = Named("u", filled * Indicator(below - paraphrased(S.Zero, MaxOver(below)) + reach))
    q = Named("q", turns + Share(V) * Maximum(0, 1 - SumOver(turns)))
    return attained(q, substitute(expr, {P: q}))
