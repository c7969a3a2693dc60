"""The exact transfer for two classes (Bartlett, Jordan and McAuliffe), and its rate near 0."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sympy import Eq, Expr, Piecewise, S, Symbol, log, sqrt

from symloss.algebra.curve_forms import shortest, shortest_constant
from symloss.algebra.line import AT, STEP, RealLine, UndecidableError, approach
from symloss.algebra.series.radicals import raised
from symloss.nodes import Named, Root, contains, derivative, substitute
from symloss.regret.smooth.branches import Contact, Stretch
from symloss.regret.smooth.envelope import lower_envelope
from symloss.regret.smooth.gaps import Gap, Mistake, gaps_of, graph_of, least_gaps

THETA = Symbol("theta_", real=True)
"""The target regret: the argument of psi."""


class Evidence(NamedTuple):
    """A distribution and a surrogate report that link to a row of the target, at least nearby."""

    p: tuple[Expr, ...]
    u: tuple[Expr, ...]
    report: int
    inside: tuple[Expr, ...]


@dataclass(frozen=True)
class Transfer:
    """Target regret grows like ``constant * surrogate_regret**rate``, if these are not ``None``."""

    rate: Expr | None
    constant: Expr | None
    evidence: Evidence | None
    is_proved: bool
    psi: Expr | None = None
    """The least surrogate regret at a target regret of ``THETA``, if there are two classes."""
    form: tuple[Expr, ...] | None = None
    """What stands for the difference of two rows, where the simplex's edge stops the worst move."""


class Part(NamedTuple):
    """A part of the convex hull: an arc of ``gap``, or a chord that ends on it."""

    low: Expr
    high: Expr
    chord: Expr | None
    gap: Gap


def two_class_transfer(
    curve: Sequence[Stretch], mistakes: Sequence[Mistake], line: RealLine
) -> Transfer:
    """Return the transfer of a curve of losses, each of whose stretches links to one report."""
    linked = {stretch.source.report for stretch in curve}
    mistakes = [mistake for mistake in mistakes if mistake.report in linked]
    if any(mistake.rate == 0 for mistake in mistakes):
        raise UndecidableError(
            "A report of the target is worse than another by the same amount for both labels. "
            "Remove it, and link to the better one."
        )
    gaps = least_gaps([gap for mistake in mistakes for gap in gaps_of(curve, mistake, line)], line)
    if not gaps:
        return Transfer(
            S.One, S.Zero, None, line.is_proved, Piecewise((0, THETA <= 0), (S.Infinity, True))
        )
    parts = _hull(gaps, line)
    rate, constant, evidence = _near_zero(parts[0], line)
    return Transfer(rate, constant, evidence, line.is_proved, _joined(parts, line))


def _hull(gaps: Sequence[Gap], line: RealLine) -> list[Part]:
    """Return the greatest convex function under the gaps that never falls and is 0 at 0."""
    origin = Contact(S.Zero, S.Zero, S.Zero, S.Zero)
    stretches = [stretch for gap in gaps for stretch in graph_of(gap, line)]
    stretches.append(
        Stretch((S.Zero, S.Zero), (0, 0), (S.Zero, S.Zero), S.Zero, origin, origin, False)
    )
    parts: list[Part] = []
    reached = (S.Zero, S.Zero)
    for low, high, branch in lower_envelope(stretches, S.Zero, S.One, line):
        gap = branch.stretch.source
        start, end = (branch.at(weight).x for weight in (low, high))
        if line.compare(reached[0], start) < 0:
            slope = line.plain((gap.at(start).value - reached[1]) / (start - reached[0]))
            if parts and contains(reached[0], Root) and _is_tangent(parts[-1], line):
                # The tangent at one end spares the roots that define the other.
                arc, touch = parts[-1].gap, {AT: reached[0]}
                slope, reached = (
                    substitute(arc.slope, touch),
                    (reached[0], substitute(arc.value, touch)),
                )
            elif contains(start, Root) and branch.is_arc and line.compare(gap.low, start) < 0:
                slope = substitute(gap.slope, {AT: start})
            chord = line.plain(reached[1] - slope * reached[0]) + slope * AT
            parts.append(Part(reached[0], start, chord, gap))
        if branch.is_arc:
            parts.append(Part(start, end, None, gap))
        reached = (end, gap.at(end).value if gap else S.Zero)
    return parts


def _is_tangent(part: Part, line: RealLine) -> bool:
    """Say whether a part is an arc that ends where its gap is smooth."""
    return part.chord is None and line.compare(part.high, part.gap.high) < 0


def _joined(parts: Sequence[Part], line: RealLine) -> Expr:
    pieces: list[tuple[Expr, Expr]] = []
    for low, high, chord, gap in parts:
        formula = gap.formula if chord is None else shortest(chord, low, high, line)
        if pieces and pieces[-1][0] == formula:
            pieces.pop()
        pieces.append((formula, high >= AT))
    last = parts[-1]
    best = last.gap.best.at(last.gap.mistake.weight(last.high))
    if last.chord is None and contains(pieces[-1][0], Root, Named) and best.x.is_infinite:
        pieces.insert(0, (last.gap.at(last.high).value, Eq(AT, last.high)))
    if line.compare(last.high, S.One) < 0:
        pieces.append((S.Infinity, S.true))  # No distribution has so much target regret.
    *rest, (otherwise, _) = pieces
    rest = [(formula, condition.canonical) for formula, condition in rest]
    return substitute(Piecewise(*rest, (otherwise, True)), {AT: THETA})


def _near_zero(part: Part, line: RealLine) -> tuple[Expr | None, Expr | None, Evidence]:
    """Return the rate, the constant and where they are met, from the first part of the hull."""
    gap = part.gap
    if part.chord is not None:
        slope, evidence = derivative(part.chord, AT), _evidence(gap, part.high)
        return (None, None, evidence) if slope == 0 else (S.One, line.plain(1 / slope), evidence)
    slope, evidence = gap.at(S.Zero).slope, _evidence(gap, S.Zero)
    if slope != 0:
        return S.One, line.plain(1 / slope), evidence
    if not gap.wrong.is_arc and (bend := _bend(gap, line)) != 0 and not bend.is_infinite:
        return S.Half, shortest_constant(sqrt(2 / bend), line), evidence
    regret, value = (substitute(part, {STEP: AT}) for part in _germ(gap))
    rate = line.limit(log(regret) / log(value), S.Zero, 1)
    power = line.limit(regret ** (1 / rate) / value, S.Zero, 1) if rate != 0 else S.Zero
    return rate, shortest_constant(raised(power, rate), line), evidence


def _bend(gap: Gap, line: RealLine) -> Expr:
    """Return the gap's second derivative at 0, where only the best risk is curved."""
    first, second = gap.best.stretch.losses
    bend = derivative(first - second, AT) / derivative(gap.best.stretch.weight, AT)
    return line.limit(bend, *_start(gap)) / gap.mistake.rate**2


def _start(gap: Gap) -> tuple[Expr, int]:
    """Return the best report at a regret of 0, and the side to which it moves from there."""
    side = gap.best.stretch.rates[0] * (1 if gap.mistake.rate > 0 else -1)
    return gap.best.at(gap.mistake.weight(S.Zero)).x, side


def _germ(gap: Gap) -> tuple[Expr, Expr]:
    """Return the target regret and the gap along a path on which both fall to 0 with ``STEP``."""
    if gap.wrong.is_arc:
        return STEP, substitute(gap.value, {AT: STEP})
    # The best report itself is a parameter of the path, so nothing need be solved.
    best = gap.best.through(approach(*_start(gap)))
    return gap.mistake.regret(best.weight), gap.wrong.at(best.weight).value - best.value


def _evidence(gap: Gap, regret: Expr) -> Evidence:
    weight = gap.mistake.weight(regret)
    x, stretch = gap.wrong.at(weight).x, gap.wrong.stretch
    inside = stretch.source.inside if x in (stretch.start.x, stretch.end.x) else x
    return Evidence((1 - weight, weight), (x,), gap.mistake.report, (inside,))
