"""The inverse link of any risk of two classes."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from sympy import Expr, S

from symloss.algebra.curve_forms import shortest_in
from symloss.algebra.decide import sign_of
from symloss.algebra.given import Given, parameters_of
from symloss.algebra.kinks import KINKS
from symloss.algebra.line import AT
from symloss.algebra.pieces import Piece
from symloss.algebra.shapes import match_pieces
from symloss.algebra.shapes.coefficients import lowest_terms
from symloss.algebra.terms import size
from symloss.algebra.tidy import tidy, tidy_twice
from symloss.geometry.link.parts import ENTRY, Conjugate, at_forecast, attained
from symloss.geometry.link.slopes import inverse_of, range_of
from symloss.nodes import (
    Binder,
    Entry,
    Named,
    P,
    Root,
    RunningSum,
    Stack,
    SumOver,
    V,
    contains,
    depends_on,
    derivative,
    differential,
    piecewise,
    sign_of_number,
    subexpressions,
    substitute,
    write_out,
)

_LEAD = Named("d", V.at(2) - V.at(1))
_POINTS = {1: Stack(ENTRY, 1 - ENTRY), 2: Stack(1 - ENTRY, ENTRY)}
_LARGEST_SHORTENED = 400
"""The size of the largest function that is shortened. One with parameters takes far longer."""
_LONGEST_UNNAMED = 14


class _Region(NamedTuple):
    """A class's probability where its score's lead, ``AT``, is from ``lower`` to ``upper``."""

    entry: Expr
    risk: Expr
    lower: Expr
    upper: Expr
    given: Given

    def shortest(self, function: Expr) -> Expr:
        effort = size(function) * (1 + 3 * len(parameters_of(function)))
        if effort > _LARGEST_SHORTENED or contains(function, Root):
            return function
        other = shortest_in(AT, Piece(function, self.lower, self.upper), self.given)
        # A rationalised form may be 0/0 at some lead, where the first was not.
        within = self.given.also((self.lower < AT) & (self.upper > AT))
        is_defined = sign_of(other.as_numer_denom()[1], within)
        return min(other, function, key=size) if is_defined else function


Regions = tuple[_Region, ...]


def of_two_classes(expr: Expr, given: Given) -> Conjugate | None:
    """Each probability is where the slope of the risk meets the difference of the scores."""
    if given.n != 2 or contains(expr, Binder):
        return None
    # Solving for each, rather than taking one from 1, keeps the digits of the smaller.
    point = Stack(_lone_entry(expr, 1, -_LEAD, given), _lone_entry(expr, 2, _LEAD, given))
    has_kinks, u = contains(write_out(expr, 2), *KINKS), Named("u", point)
    if contains(point, Root) and (has_kinks or parameters_of(expr)):
        # Where the risk is straight, each root is the least of many, and they may not sum to 1.
        point = u / SumOver(u) if has_kinks else u
        if parameters_of(expr):  # At some value it may be straight from end to end.
            # With no kinks the sum is 1 or 0, though floats may stop a root just short of 0.
            least = S.Zero if has_kinks else S.Half
            point = piecewise((point, SumOver(u) > least), (S.Half, True))
    q, written = Named("q", point), write_out(expr, 2)
    ends = ((Entry(q, k), substitute(written, {P: path})) for k, path in _POINTS.items())
    return attained(q, at_forecast(expr, q, ends, given))


def regions_for_print(point: Expr, expr: Expr, given: Given) -> Regions | None:
    """Return the second class's regions, if ``point`` sorts two classes or solves for each."""
    if not contains(point, RunningSum, Stack):
        return None
    if not contains(point, Binder):
        return _regions(expr, 2, given)
    if _LEAD not in subexpressions(point):
        return None
    root = _by_root(expr, 2, AT, given)
    return (_Region(root, write_out(expr, 2), S.NegativeInfinity, S.Infinity, given),)


def point_in_lead(regions: Regions) -> Expr:
    """Return the inverse link for print, as short cases in the difference of the scores."""
    q = Named("q", _cases(regions, lambda region: region.shortest(region.entry)))
    return Stack(1 - q, q)


def loss_in_lead(regions: Regions, expr: Expr) -> Expr:
    """Return the Fenchel-Young loss likewise, in terms of the inverse link if that is shorter."""
    point = point_in_lead(regions)
    by_point = _LEAD * point.args[1] + substitute(write_out(expr, 2), {P: point})
    first = _cases(regions, _first_loss)
    if contains(first, Root) or size(first) > size(by_point) + 2 * size(point.args[1].body):
        first = by_point
    if first is by_point or size(first) > _LONGEST_UNNAMED:
        first = Named("ell_1", first)
    return Stack(first, first - _LEAD)


def _cases(regions: Regions, value: Callable[[_Region], Expr]) -> Expr:
    cases = ((value(r), r.upper >= AT) for r in regions if r.lower != r.upper)
    return substitute(piecewise(*cases), {AT: _LEAD})


def _first_loss(region: _Region) -> Expr:
    """Return Phi less the first score. Off the kinks, that is the proper loss of that class."""
    risk, given, point = region.risk, region.given, Stack(1 - region.entry, region.entry)
    if depends_on(region.entry, AT):
        loss = tidy(risk + P.at(2) * _fall(risk, 2, given), given)
    else:
        loss = risk + P.at(2) * AT
    return region.shortest(substitute(loss, {P: point}))


def _lone_entry(expr: Expr, label: int, lead: Expr, given: Given) -> Expr:
    regions = _regions(expr, label, given)
    if regions is None:
        return _by_root(expr, label, lead, given)
    entries = (tidy(substitute(region.entry, {AT: lead}), given) for region in regions)
    tests = [lead <= r.upper if r.lower == r.upper else lead < r.upper for r in regions[:-1]]
    return piecewise(*zip(entries, [*tests, True], strict=True))


def _by_root(expr: Expr, label: int, lead: Expr, given: Given) -> Expr:
    fall = substitute(_fall(write_out(expr, 2), label, given), {P: _POINTS[label]})
    return Root(ENTRY, fall - lead, 0, 1)


def _fall(written: Expr, label: int, given: Given) -> Expr:
    """Return minus the slope of the risk in one class's probability."""
    along = {P: derivative(_POINTS[label], ENTRY)}
    return tidy_twice(-differential(written, along), given)


@lru_cache(maxsize=256)
def _regions(expr: Expr, label: int, given: Given) -> Regions | None:
    """As its lead grows, a probability crosses each curved piece and rests at each kink and end."""
    pieces = match_pieces(expr, given)
    if pieces is None:
        return None
    if label == 2:
        pieces = [Piece(risk, 1 - upper, 1 - lower) for risk, lower, upper in reversed(pieces)]
    regions, reached = [], S.NegativeInfinity
    for risk, lower, upper in pieces:
        fall, span = substitute(_fall(risk, label, given), {P: _POINTS[label]}), (lower, upper)
        if depends_on(fall, ENTRY):
            ends = range_of(fall, given, span)
            entry = ends and inverse_of(fall, AT, given, span)
        else:
            ends, entry = (fall, fall), (lower + upper) / 2
        if ends is None or entry is None:
            return None
        start, end = map(lowest_terms, ends)
        if reached != start and sign_of_number(start - reached) != 0:
            regions.append(_Region(lower, risk, reached, start, given))
        regions.append(_Region(entry, risk, start, end, given))
        reached = end
    if reached is not S.Infinity:
        regions.append(_Region(S.One, pieces[-1].expr, reached, S.Infinity, given))
    return tuple(regions)
