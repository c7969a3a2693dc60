"""The least surrogate regret at each target regret, for two classes, before any hull is taken."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, pairwise
from typing import NamedTuple

from sympy import Expr, S

from symloss.algebra.curve_forms import shortest
from symloss.algebra.line import AT, Cell, RealLine
from symloss.algebra.terms import size
from symloss.nodes import Named, Root, contains, derivative, substitute
from symloss.regret.smooth.branches import WEIGHT, Branch, Contact, Stretch
from symloss.regret.smooth.envelope import lower_envelope

_LONG = 50


class Mistake(NamedTuple):
    """A report that is wrong for the weights from ``low`` to ``high``, with a linear regret."""

    report: int
    low: Expr
    high: Expr
    offset: Expr
    rate: Expr

    def regret(self, weight: Expr) -> Expr:
        return self.offset + self.rate * weight

    def weight(self, regret: Expr) -> Expr:
        return (regret - self.offset) / self.rate


class Knot(NamedTuple):
    """A gap's value and slope at one target regret."""

    regret: Expr
    value: Expr
    slope: Expr


@dataclass(frozen=True)
class Gap:
    """How far ``wrong``, the least risk under a mistake, lies above ``best``, the least of all."""

    mistake: Mistake
    wrong: Branch
    best: Branch
    low: Expr
    high: Expr
    """It holds for the target regrets from ``low`` to ``high``."""

    def at(self, regret: Expr) -> Knot:
        weight = self.mistake.weight(regret)
        knot = self._between(regret, self.wrong.at(weight), self.best.at(weight))
        return Knot(*map(self.best.line.plain, knot))

    @cached_property
    def value(self) -> Expr:
        """Its value at the target regret ``AT``, in a short form."""
        return shortest(self._general.value, self.low, self.high, self.best.line)

    @cached_property
    def slope(self) -> Expr:
        """Its slope at the target regret ``AT``, in a short form."""
        return shortest(self._general.slope, self.low, self.high, self.best.line)

    @property
    def formula(self) -> Expr:
        """Its value, in terms of the best report if to put that in makes it much longer."""
        best = self._contact(self.best)
        if not self.best.is_arc or contains(self.value, Root) or size(self.value) < _LONG:
            return self.value
        report = shortest(best.x, self.low, self.high, self.best.line)
        best = self.best.through(Named("t", report), best.weight)
        named = self._between(AT, self._contact(self.wrong), best).value
        return named if size(named) + size(report) < size(self.value) else self.value

    @property
    def _general(self) -> Knot:
        return self._between(AT, self._contact(self.wrong), self._contact(self.best))

    def _contact(self, branch: Branch) -> Contact:
        weight = {WEIGHT: self.mistake.weight(AT)}
        return Contact(*(substitute(part, weight) for part in branch.general))

    @property
    def bend(self) -> int | None:
        """The sign of its second derivative, if that follows from each branch being concave."""
        if self.wrong.is_arc and self.best.is_arc:
            return 0 if self.wrong.stretch is self.best.stretch else None
        return self.best.is_arc - self.wrong.is_arc

    def _between(self, regret: Expr, wrong: Contact, best: Contact) -> Knot:
        if self.wrong.is_arc and self.bend == 0:
            return Knot(regret, S.Zero, S.Zero)
        slope = (wrong.slope - best.slope) / self.mistake.rate
        return Knot(regret, wrong.value - best.value, slope)


def mistakes_of(rows: Sequence[tuple[Expr, Expr]]) -> list[Mistake]:
    """List where each row of a two-label target has regret, in pieces on which it is linear."""
    lines = [(first, second - first) for first, second in rows]
    ties = {(c - a) / (b - d) for (a, b), (c, d) in combinations(lines, 2) if b != d}
    mistakes: list[Mistake] = []
    for report, (offset, rate) in enumerate(lines):
        for low, high in pairwise(sorted({S.Zero, S.One, *(w for w in ties if 0 < w < 1)})):
            _, least, slope = min((a + b * (low + high) / 2, a, b) for a, b in lines)
            mistake = Mistake(report, low, high, offset - least, rate - slope)
            if mistakes and mistakes[-1]._replace(low=low, high=high) == mistake:
                mistake = mistake._replace(low=mistakes.pop().low)
            if mistake.offset or mistake.rate:
                mistakes.append(mistake)
    return mistakes


def gaps_of(stretches: Sequence[Stretch], mistake: Mistake, line: RealLine) -> Iterator[Gap]:
    """Yield the gaps of one mistake, on each of which both of its branches stay the same."""
    linked = [stretch for stretch in stretches if stretch.source.report == mistake.report]
    wrong, best = (lower_envelope(s, mistake.low, mistake.high, line) for s in (linked, stretches))
    for low, high in pairwise(line.ordered([mistake.high, *(s.low for s in (*wrong, *best))])):
        branches = (
            next(s.branch for s in envelope if line.compare(s.high, high) >= 0)
            for envelope in (wrong, best)
        )
        ends = line.ordered(line.plain(mistake.regret(weight)) for weight in (low, high))
        yield Gap(mistake, *branches, *ends)


def least_gaps(gaps: Sequence[Gap], line: RealLine) -> list[Gap]:
    """Return the pointwise minimum, from left to right."""
    least: list[tuple[Gap, Expr, Expr]] = []
    for low, high in pairwise(line.ordered(end for gap in gaps for end in (gap.low, gap.high))):
        live = [g for g in gaps if line.compare(g.low, low) <= 0 <= line.compare(g.high, high)]
        parts = [(gap, low, high) for gap in live[:1]]
        for rival in live[1:]:
            parts = [
                (rival if cell.sign > 0 else own, cell.low, cell.high)
                for own, start, end in parts
                for cell in line.cells(own.value - rival.value, start, end)
            ]
        for gap, start, end in parts:
            least.append((gap, least.pop()[1] if least and least[-1][0] is gap else start, end))
    return [
        gap if (low, high) == (gap.low, gap.high) else replace(gap, low=low, high=high)
        for gap, low, high in least
    ]


def graph_of(gap: Gap, line: RealLine) -> Iterator[Stretch]:
    """Cut up the curve ``(gap, -regret)``, whose lower envelope is the gap's convex hull."""
    if gap.bend is None:
        parts = line.cells(derivative(gap.slope, AT), gap.low, gap.high)
    else:
        parts = [Cell(gap.low, gap.high, gap.bend)]
    for low, high, bend in parts:
        knots = [gap.at(low), gap.at(high)]
        first, last = (line.sign(knot.slope) for knot in knots)
        if first * last < 0:
            knots.insert(1, gap.at(line.crossing(gap.slope, low, high, last)))
        for start, end in pairwise(knots):
            rate = line.sign(start.slope) or line.sign(end.slope)
            losses, weight = (gap.value, -AT), gap.slope / (1 + gap.slope)
            left, right = _contact(start, rate), _contact(end, rate)
            yield Stretch(
                losses,
                (rate, -1),
                (gap.slope, -S.One),
                weight,
                left,
                right,
                min(rate, bend) > 0,
                gap,
            )


def _contact(knot: Knot, rate: int) -> Contact:
    regret, value, slope = knot
    weight = S.Zero if rate <= 0 else S.One if slope.is_infinite else slope / (1 + slope)
    return Contact(regret, weight, (1 - weight) * value - weight * regret, -regret - value)
