"""The least value of ``(1 - w) F(x) + w G(x)`` over a curve, as a function of the weight w.

It is concave in w, and is made of the curve's corners, which give lines, and of its convex arcs.
This is a two-class Bayes risk; and, for the curve ``(f(x), -x)``, it gives the convex hull of f.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from sympy import Expr, Mul, S, Symbol, Tuple, count_ops, exp, log

from symloss.algebra.curve_forms import shortest
from symloss.algebra.elimination import irreducible_factors
from symloss.algebra.line import AT, RealLine, factored, inner
from symloss.nodes import Crossing, Root, contains, depends_on, substitute

WEIGHT = Symbol("weight_", positive=True)

_MOST_HALVINGS = 8
_MOST_OPERATIONS = 200
"""A closed minimiser that would add more to the losses is no clearer than its equation."""


class Contact(NamedTuple):
    """A point ``x`` of a curve, a weight at which it is stationary, and the objective there."""

    x: Expr
    weight: Expr
    value: Expr
    slope: Expr

    def tangent_at(self, weight: Expr) -> Expr:
        return self.value + self.slope * (weight - self.weight)

    def moved_to(self, weight: Expr) -> Contact:
        """Return the same point under another weight."""
        return self._replace(weight=weight, value=self.tangent_at(weight))


@dataclass(frozen=True)
class Stretch:
    """A part of a curve, from ``start`` to ``end``, on which F and G are smooth and monotone."""

    losses: tuple[Expr, Expr]
    rates: tuple[int, int]
    """The signs of their derivatives."""
    slopes: tuple[Expr, Expr]
    """The derivatives, but for a common positive factor."""
    weight: Expr
    """The weight at which each point is stationary, if the rates are opposite."""
    start: Contact
    end: Contact
    is_arc: bool
    """Whether its points are strict local minima at their weights."""
    source: Any = None


@dataclass(frozen=True, eq=False)
class Branch:
    """A local minimum for the weights from ``first`` to ``last``: a corner, or an arc."""

    first: Contact
    last: Contact
    stretch: Stretch
    is_arc: bool
    line: RealLine
    known: dict[Expr, Contact] = field(default_factory=dict)

    @cached_property
    def general(self) -> Contact:
        """The contact at the symbol ``WEIGHT``."""
        if not self.is_arc:
            return self.at(WEIGHT)
        return self.through(self._minimiser(), WEIGHT)

    def _minimiser(self) -> Expr:
        if self.stretch.weight == AT:
            return WEIGHT
        uses = Tuple(*self.stretch.losses).count(AT)
        equations = self._odds_equation(), (self.stretch.weight, WEIGHT)
        found = (self.line.inverse(*equation, *self.span) for equation in equations)
        x = min((x for x in found if x is not None), key=count_ops, default=None)
        if x is not None and count_ops(x) * uses <= _MOST_OPERATIONS:
            return x
        first, second = self.stretch.slopes
        return Crossing(AT, (1 - WEIGHT) * first + WEIGHT * second, *self.span)

    def _odds_equation(self) -> tuple[Expr, Expr]:
        """Return ``-F'/G' = w/(1 - w)``, with any power common to its two factors undone."""
        first, second = map(factored, self.stretch.slopes)
        odds, value = factored(-first / second), WEIGHT / (1 - WEIGHT)
        scale, moving = odds.as_independent(AT, as_Add=False)
        powers = [part.as_base_exp() for part in Mul.make_args(moving.powsimp(combine="exp"))]
        if len(powers) != 2 or depends_on(powers[0][1], AT):
            return odds, value
        (top, power), (bottom, other) = powers
        if (power + other).expand() != 0:
            return odds, value
        side = self.line.sign(substitute(top / bottom, {AT: inner(*self.span)}))
        return side * top / bottom, (self.line.sign(scale) * value / scale) ** (1 / power)

    @property
    def span(self) -> tuple[Expr, Expr]:
        return self.stretch.start.x, self.stretch.end.x

    def through(self, x: Expr, weight: Expr | None = None) -> Contact:
        """Return the contact of an arc at the point ``x``."""
        weight = substitute(self.stretch.weight, {AT: x}) if weight is None else weight
        first, second = (substitute(loss, {AT: x}) for loss in self.stretch.losses)
        return Contact(x, weight, (1 - weight) * first + weight * second, second - first)

    def at(self, weight: Expr) -> Contact:
        """Return the contact at ``weight``."""
        if not self.is_arc:
            return self.first.moved_to(weight)
        if weight not in self.known:
            ends = (c for c in (self.first, self.last) if self.line.compare(c.weight, weight) == 0)
            self.known[weight] = next(ends, None) or self.through(
                self.line.plain(substitute(self.general.x, {WEIGHT: weight})), weight
            )
        return self.known[weight]


class Segment(NamedTuple):
    """An interval of weights, and the branch that is lowest on it."""

    low: Expr
    high: Expr
    branch: Branch


def lower_envelope(
    stretches: Sequence[Stretch], low: Expr, high: Expr, line: RealLine
) -> list[Segment]:
    """Return the lowest branches, in order, for the weights from ``low`` to ``high``."""
    branches = [*_arcs(stretches, line), *_corners(stretches, line)]
    ends = (contact.weight for branch in branches for contact in (branch.first, branch.last))
    inside = [w for w in ends if line.compare(low, w) < 0 and line.compare(w, high) < 0]
    envelope: list[Segment] = []
    for start, end in pairwise(line.ordered([low, high, *inside])):
        first, *rivals = (
            branch
            for branch in branches
            if line.compare(branch.first.weight, start)
            <= 0
            <= line.compare(branch.last.weight, end)
        )
        segments = [Segment(start, end, first)]
        for rival in rivals:
            segments = _merged([part for own in segments for part in _lower(own, rival, line, 0)])
        envelope += segments
    return _merged(envelope)


def _merged(segments: list[Segment]) -> list[Segment]:
    merged: list[Segment] = []
    for segment in segments:
        is_same = merged and merged[-1].branch is segment.branch
        merged.append(segment._replace(low=merged.pop().low) if is_same else segment)
    return merged


def _arcs(stretches: Sequence[Stretch], line: RealLine) -> Iterator[Branch]:
    for stretch in stretches:
        if stretch.is_arc:
            first, last = (stretch.start, stretch.end)[:: stretch.rates[0]]
            yield Branch(first, last, stretch, True, line)


class _Corner(NamedTuple):
    """An end of some stretches, and the bounds that they put on the weights at which it is best."""

    contact: Contact
    stretch: Stretch
    floors: list[Expr]
    ceilings: list[Expr]


def _corners(stretches: Sequence[Stretch], line: RealLine) -> Iterator[Branch]:
    """Yield each finite end, for the weights at which no stretch that meets it leads downhill."""
    corners: list[_Corner] = []
    for stretch in stretches:
        for contact, inwards in ((stretch.start, 1), (stretch.end, -1)):
            if contact.value.is_infinite or contact.slope.is_infinite:
                continue
            corner = next((c for c in corners if _coincide(c.contact, contact, line)), None)
            if corner is None:
                corners.append(corner := _Corner(contact, stretch, [S.Zero], [S.One]))
            first, second = (inwards * rate for rate in stretch.rates)
            if first < 0:
                corner.floors.append(contact.weight if second > 0 else S.One)
            if second < 0:
                corner.ceilings.append(contact.weight if first > 0 else S.Zero)
    for contact, stretch, floors, ceilings in corners:
        low, high = line.ordered(floors)[-1], line.ordered(ceilings)[0]
        if line.compare(low, high) < 0:
            yield Branch(contact.moved_to(low), contact.moved_to(high), stretch, False, line)


def _coincide(first: Contact, second: Contact, line: RealLine) -> bool:
    return not (
        line.compare(first.x, second.x)
        or line.compare(first.slope, second.slope)
        or line.compare(first.tangent_at(second.weight), second.value)
    )


def _lower(segment: Segment, rival: Branch, line: RealLine, depth: int) -> list[Segment]:
    """Return the lower of two branches. Each is concave, so its ends bound it and its slope."""
    low, high, own = segment
    (a, b), (c, d) = ((branch.at(low), branch.at(high)) for branch in (own, rival))
    before, after = line.compare(a.value, c.value), line.compare(b.value, d.value)
    is_monotone = line.compare(b.slope, c.slope) >= 0 or line.compare(d.slope, a.slope) >= 0
    if not is_monotone and not _is_under(a, b, c, d, line) and not _is_under(c, d, a, b, line):
        if depth < _MOST_HALVINGS:
            middle = inner(low, high)
            halves = (Segment(low, middle, own), Segment(middle, high, own))
            return [part for half in halves for part in _lower(half, rival, line, depth + 1)]
        line.is_proved = False
    if before * after >= 0:
        return [Segment(low, high, rival if before + after > 0 else own)]
    first, second = (own, rival) if before < 0 else (rival, own)
    switch = _switch(first, second, low, high, line)
    return [Segment(low, switch, first), Segment(switch, high, second)]


def _is_under(a: Contact, b: Contact, c: Contact, d: Contact, line: RealLine) -> bool:
    """Say whether a tangent of the branch from a to b is under the chord from c to d."""
    return any(
        all(line.compare(own.tangent_at(end.weight), end.value) <= 0 for end in (c, d))
        for own in (a, b)
        if not own.slope.is_infinite
    )


def _switch(first: Branch, second: Branch, low: Expr, high: Expr, line: RealLine) -> Expr:
    """Return the weight at which ``second`` passes under ``first``."""
    if not (first.is_arc or second.is_arc):
        gap = second.at(S.Zero).value - first.at(S.Zero).value
        return line.plain(gap / (first.first.slope - second.first.slope))
    arc, other, sign = (first, second, 1) if first.is_arc else (second, first, -1)
    if not contains(Tuple(*arc.stretch.losses, *other.stretch.losses, low, high), Root):
        gap = substitute(arc.general.value - other.general.value, {WEIGHT: AT})
        if (weight := _algebraic_zero(shortest(gap, low, high, line), low, high, line)) is not None:
            return weight
    # Solving for a point of the arc, and not for the weight, spares a root within a root.
    moving, direction = arc.through(AT), arc.stretch.rates[0]
    start, end = (arc.at(low).x, arc.at(high).x)[::direction]
    gap = moving.value - substitute(other.general.value, {WEIGHT: moving.weight})
    gap = shortest(gap, start, end, line)
    x = _algebraic_zero(gap, start, end, line)
    contact = arc.through(line.crossing(gap, start, end, sign * direction) if x is None else x)
    contact = Contact(*map(line.plain, contact))
    arc.known[contact.weight] = contact
    return contact.weight


def _algebraic_zero(gap: Expr, low: Expr, high: Expr, line: RealLine) -> Expr | None:
    if contains(gap, Root, exp, log) or irreducible_factors(gap, AT) is None:
        return None
    return next(iter(line.zeros(gap, low, high)), None)
