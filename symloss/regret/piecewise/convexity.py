"""Decide whether a piecewise-linear form is convex, however it is spelt."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from itertools import islice
from random import Random

from symloss.errors import TooLargeError, WitnessedError
from symloss.exact.integers import Point
from symloss.regret.piecewise.conditions import Atom
from symloss.regret.piecewise.expressions import show, to_numbers
from symloss.regret.piecewise.forms import Form, Probe, largest, pieces_beside, values_at
from symloss.regret.piecewise.search import find_point, settled

MAX_PIECES = 64
"""The most linear pieces of a formula whose spelling does not show it to be convex."""

_GUESSES = 200
_REMEDY = "A polyhedral surrogate must be a maximum of linear formulas, or a sum of such maxima."


class NotConvexError(WitnessedError):
    """``witness`` holds three points in a line, the second above the chord, or one at a jump."""


def plainly_convex(form: Form, dimension: int, name: str) -> Form:
    """Return ``form`` spelt with sums and maxima alone, or raise if it is not convex."""
    if form.is_plainly_convex:
        return form
    # Summands that are convex by themselves are not multiplied out.
    parts = [Form((), {term: weight}) for term, weight in form.terms.items()]
    try:
        convex = [p if p.is_plainly_convex else _as_maximum(p, dimension, name) for p in parts]
    except NotConvexError:
        return _as_maximum(form, dimension, name)
    return sum(convex, Form(form.linear))


def _as_maximum(form: Form, dimension: int, name: str) -> Form:
    """Return the largest of the pieces in force. A convex form is never below one."""
    pieces = dict(islice(_pieces_in_force(form, dimension, name), MAX_PIECES + 1))
    is_whole = len(pieces) <= MAX_PIECES
    for piece, point in islice(pieces.items(), None if is_whole else 1):
        below = Atom(piece - form, strict=True)
        # With too many pieces it is refused either way, so only a guess may give a better reason.
        guessed = filter(below.holds, _guesses(dimension))
        if probe := find_point(below, dimension) if is_whole else next(guessed, None):
            chord = _failing_chord(form - piece, settled(probe, dimension, below), point)
            first, middle, last = map(show, chord)
            raise NotConvexError(
                f"{name} is not convex: at u = {middle} it lies above its chord from {first} to "
                f"{last}. {_REMEDY}",
                tuple(map(to_numbers, chord)),
            )
    if not is_whole:
        raise TooLargeError(
            f"{name} has more than {MAX_PIECES} linear pieces, and its spelling does not show it "
            "to be convex. Write it with sums, positive multiples, max, and abs of linear formulas."
        )
    return largest(pieces)


def _pieces_in_force(form: Form, dimension: int, name: str) -> Iterator[tuple[Form, Point]]:
    """Yield pieces, each with a point of its own, until ``form`` is nowhere above them all."""
    pieces: list[Form] = []
    guesses = _guesses(dimension)
    point: Point = (Fraction(0),) * dimension
    while True:
        (piece,) = pieces_beside([form], point)
        if any(values_at([form - piece], point)):
            raise NotConvexError(
                f"{name} is not convex: it jumps at u = {show(point)}. {_REMEDY}",
                (to_numbers(point),),
            )
        yield piece, point
        pieces.append(piece)
        above = Atom(form - largest(pieces), strict=True)
        probe = next(filter(above.holds, guesses), None) or find_point(above, dimension)
        if probe is None:
            return
        point = settled(probe, dimension, above)


def _guesses(dimension: int) -> Iterator[Probe]:
    """Yield points of growing sizes, which find most pieces far sooner than a search does."""
    chance = Random(0)
    for reach in range(1, _GUESSES):
        point = (chance.randint(-reach * reach, reach * reach) for _ in range(dimension))
        yield Probe((reach, *point), (0,) * (dimension + 1))


def _failing_chord(gap: Form, low: Point, beside: Point) -> tuple[Point, Point, Point]:
    """Return three points in a line at which ``gap`` is negative, zero and zero."""
    step = Fraction(1)
    while True:
        middle = tuple(entry + step**k for k, entry in enumerate(beside, 1))
        last = tuple(m + (m - a) * step ** (len(low) + 1) for a, m in zip(low, middle, strict=True))
        if values_at([gap], middle) == values_at([gap], last) == (0,):
            return low, middle, last
        step /= 2
