"""Turn what a floating-point search suspects into exact points, and recheck them rigorously."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal, localcontext
from fractions import Fraction
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

import numpy as np
from flint import arb, ctx
from sympy import log

from symloss.exact.conversions import to_fmpq, to_rational
from symloss.geometry.concavity.searching.balls import NoEnclosureError, Number
from symloss.geometry.concavity.searching.landscape import Landscape
from symloss.nodes import P, SumOver
from symloss.numeric.arithmetic import PRECISION_LOCK

Point = tuple[Fraction, ...]

MOST_CLASSES_LISTED = 1_000_000

_BITS = 256
_LONGEST_SHOWN = 10**60
_ALL_DIGITS = 17
_FEWER_DIGITS = (1, 2, 3, 4, 6, 9, 13)
_SIMPLE_DENOMINATOR = 1000
_TIDYING_WORK = 60_000
_MOST_ENTRIES_SHOWN = 8


@dataclass(frozen=True)
class Fault:
    """Two points whose midpoint is ``gap`` below their chord, or one at which there is no value."""

    landscape: Landscape
    points: tuple[Point, ...]
    gap: str | None = None

    @property
    def witness(self) -> tuple[tuple[Any, ...], ...]:
        """The points, with an entry for every class; or as ``(entry, count)``, if too many."""
        runs = [
            tuple(zip(map(to_rational, point), self.landscape.sizes, strict=True))
            for point in self.points
        ]
        if self.landscape.n > MOST_CLASSES_LISTED:
            return tuple(runs)
        return tuple(tuple(e for entry, size in own for e in [entry] * size) for own in runs)

    def shown_points(self) -> list[str]:
        """Return the points as text, with long runs of equal entries counted."""
        return [_shown(point, self.landscape.sizes) for point in self.points]


def _shown(point: Point, sizes: Sequence[int]) -> str:
    words = []
    for entry, run in groupby(zip(point, sizes, strict=True), itemgetter(0)):
        size, text = sum(map(itemgetter(1), run)), _briefly(entry)
        words += [text] * size if size < 4 else [f"{size} entries of {text}"]
    if len(words) > _MOST_ENTRIES_SHOWN:
        words[_MOST_ENTRIES_SHOWN - 2 : -1] = ["..."]
    return f"({', '.join(words)})"


def _briefly(entry: Fraction) -> str:
    """Write a fraction of very many digits as a simple one and a small decimal."""
    if entry.denominator < _LONGEST_SHOWN:
        return str(entry)
    near = entry.limit_denominator(10**_ALL_DIGITS)
    gap = entry - near
    with localcontext(prec=_ALL_DIGITS):
        rest = f"{(Decimal(abs(gap.numerator)) / gap.denominator).normalize():e}"
    return f"{near} {'+' if gap > 0 else '-'} {rest}" if near else rest


def undefined_at(landscape: Landscape, point: np.ndarray) -> Fault | None:
    """Return a fault if the risk has no real, finite value at or very near ``point``."""

    def fails(nearby: Point) -> bool:
        try:
            return min(nearby) > 0 and not arb(_height(landscape, nearby)).is_finite()
        except NoEnclosureError:
            return False

    if not fails(_rounded(landscape, point, _ALL_DIGITS, 1)):
        return None
    options = (_rounded(landscape, point, digits, 1) for digits in (*_FEWER_DIGITS, _ALL_DIGITS))
    return Fault(landscape, (next(filter(fails, options)),))


def sagging_at(
    landscape: Landscape, centre: np.ndarray, step: np.ndarray, offset: Fraction = Fraction(0)
) -> Fault | None:
    """Return a fault if the risk is below its chord, on a segment whose middle is ``offset``
    steps from ``centre``, and whose ends are one step from there.
    """

    def tried(digits: int, stretch: float) -> Fault | None:
        return below_chord(landscape, *_segment(landscape, centre, step * stretch, digits, offset))

    found = tried(_ALL_DIGITS, 1)
    if found is None:
        return None
    plainer = (tried(*choice) for choice in _plainer_choices(centre, step))
    return next(filter(None, islice(plainer, _TIDYING_WORK // landscape.cost)), found)


def below_chord(landscape: Landscape, first: Point, second: Point) -> Fault | None:
    """Return a fault if the risk is surely below its chord, halfway between two points."""
    gap = sag(landscape, first, second)
    if not (gap.is_finite() and gap > 0):
        return None
    return Fault(landscape, tuple(sorted((first, second))), gap.mid().str(3, radius=False))


def sag_ratio(landscape: Landscape, centre: np.ndarray, step: np.ndarray) -> float:
    """Return how many times further than the Shannon entropy the risk rises above a chord."""
    ends = _segment(landscape, centre, step, _ALL_DIGITS, Fraction(0))
    entropy = replace(landscape, expr=-SumOver(P * log(P)))
    return float(sag(landscape, *ends) / sag(entropy, *ends))


def _segment(
    landscape: Landscape, centre: np.ndarray, step: np.ndarray, digits: int, offset: Fraction
) -> list[Point]:
    middle, move = _rounded(landscape, centre, digits, 1), _rounded(landscape, step, digits, 0)
    pairs = list(zip(middle, move, strict=True))
    return [tuple(c + (offset + side) * d for c, d in pairs) for side in (-1, 1)]


def _plainer_choices(centre: np.ndarray, step: np.ndarray) -> Iterator[tuple[int, float]]:
    """Yield numbers of digits and lengths of step, those that read best first."""
    reach = 1 / np.abs(step / centre).max()
    for digits in _FEWER_DIGITS:
        for shrink in range(3 * digits + 2):
            yield digits, max(reach * 0.7 / 2.2**shrink, 1)


def _rounded(landscape: Landscape, row: np.ndarray, digits: int, total: int) -> Point:
    """Round each entry but the one of most weight, which makes up the ``total``."""
    entries = [_fraction(float(entry), digits) for entry in row]
    last = int((np.abs(row) * landscape.counts).argmax())
    entries[last] = Fraction(0)
    rest = sum(entry * size for entry, size in zip(entries, landscape.sizes, strict=True))
    entries[last] = Fraction(total - rest, landscape.sizes[last])
    return tuple(entries)


def _fraction(number: float, digits: int) -> Fraction:
    decimal = Fraction(Decimal(f"{number:.{digits - 1}e}"))
    if digits < _ALL_DIGITS or abs(number) < 0.5 / _SIMPLE_DENOMINATOR:
        return decimal
    simple = decimal.limit_denominator(_SIMPLE_DENOMINATOR)
    return simple if abs(simple - decimal) < abs(decimal) / 10**14 else decimal


def sag(landscape: Landscape, first: Point, second: Point) -> arb:
    """Return how far the midpoint is below the chord, or nan if that is not known."""
    if min(*first, *second) <= 0:
        return arb.nan()
    middle = tuple((a + b) / 2 for a, b in zip(first, second, strict=True))
    bits = _precision((*first, *second))
    try:
        heights = [_height(landscape, point, bits) for point in (first, second, middle)]
    except NoEnclosureError:
        return arb.nan()
    with PRECISION_LOCK, ctx.workprec(bits):
        return arb((heights[0] + heights[1]) / 2 - heights[2])


def _precision(point: Point) -> int:
    longest = max(entry.denominator for entry in point)
    return _BITS + max(8 * int(1 / min(point)).bit_length(), 2 * longest.bit_length())


def _height(landscape: Landscape, point: Point, bits: int = 0) -> Number:
    with PRECISION_LOCK, ctx.workprec(bits or _precision(point)):
        return landscape.enclosure(landscape.expr, {P: list(map(to_fmpq, point))})
