"""Search where floats do not reach, in ball arithmetic: by faces, by kinks, and past overflow.

A ball's exponent has no limit, so a second derivative costs the same at any depth. So deep, only
the leading behaviour at a face shows, and a few points stand for all the rest.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from functools import partial
from itertools import combinations, islice, product
from typing import Any, NamedTuple

import numpy as np
from flint import arb, ctx, fmpq
from sympy import Expr

from symloss.errors import SymlossError
from symloss.exact.conversions import to_fmpq, to_fraction
from symloss.geometry.concavity.searching.balls import NoEnclosureError
from symloss.geometry.concavity.searching.features import MOST_FEATURES, features_of
from symloss.geometry.concavity.searching.landscape import Landscape, is_symmetric
from symloss.geometry.concavity.searching.witness import Fault, Point, below_chord, sag
from symloss.geometry.concavity.structure import is_affine
from symloss.nodes import (
    Binder,
    Coordinate,
    Entry,
    P,
    contains,
    is_vector,
    subexpressions,
    symbols_of,
)
from symloss.numeric.arithmetic import PRECISION_LOCK

DEPTHS = (200, 400, 1000, 4000, 30_000)
"""Rare classes get a probability of about ``10**-depth``. A witness takes the first that does."""

_SURVEYS = ((DEPTHS[-1], 256), (1000, 4000))
"""Depths and precisions. The second keeps ``1 - p`` at a vertex, where the first loses it."""
_WORK = 12_000
_MOST_BLOCKS = 6
_MOST_RECHECKS = 2
_SHRINKS = (2, 1000)
_FLOATS_SEE = 10**9
_MOST_LINES, _STOPS, _ZOOMS = 3, 20, 5


class _Approach(NamedTuple):
    """Blocks that are rare, and the part of its probability by which each of some moves."""

    rare: frozenset[int]
    moves: Mapping[int, int]

    def laid_out(self, sizes: tuple[int, ...], small: Any) -> tuple[list[Any], list[Any]]:
        """Return the point and the step, in the kind of number that ``small`` is."""
        common = [k for k in range(len(sizes)) if k not in self.rare]
        # Unequal weights keep the point off the kinks of a maximum.
        total = sum((k + 1) * sizes[k] for k in common)
        point = [small * (k + 1) for k in range(len(sizes))]
        step = [entry * self.moves.get(k, 0) for k, entry in enumerate(point)]
        mass, change = (sum(row[k] * sizes[k] for k in self.rare) for row in (point, step))
        for k in common:
            point[k], step[k] = (1 - mass) * (k + 1) / total, -change * (k + 1) / total
        return point, step


def fault_near_faces(landscape: Landscape, effort: float = 1) -> Fault | None:
    """Return a fault that has been rechecked rigorously, with some classes extremely rare."""
    approaches = islice(_approaches(landscape), max(int(effort * _WORK / landscape.cost), 2))
    try:
        suspects = (each for each in approaches if _is_convex_at_last(landscape, each))
        faults = (_fault_along(landscape, each) for each in islice(suspects, _MOST_RECHECKS))
        return next(filter(None, faults), None)
    except SymlossError:  # A program has no second derivative in closed form.
        return None


def fault_at_fine_kinks(landscape: Landscape) -> Fault | None:
    """Cross each straight kink exactly, if the risk has numbers with more digits than floats."""
    numbers = (node for node in subexpressions(landscape.expr) if node.is_Rational)
    longest = max((max(abs(number.p), number.q) for number in numbers), default=1)
    features = features_of(landscape.expr)[:MOST_FEATURES] if longest > _FLOATS_SEE else ()
    straight = (f.inner for f in features if f.is_kink and not f.top and is_affine(f.inner))
    fine = Fraction(1, 10 ** (2 * len(str(longest))))
    for switch, block in product(straight, _chosen_blocks(landscape)):
        for first, second in _chords_across(landscape, switch, block, (Fraction(1, 2), fine)):
            if fault := below_chord(landscape, first, second):
                return fault
    return None


def fault_past_overflow(landscape: Landscape) -> Fault | None:
    """Where floats see nothing, close in on the least concave part of some lines to a vertex."""
    if (
        contains(landscape.expr, Binder)
        or landscape.cost > _WORK / _STOPS
        or not landscape.overflows
    ):
        return None
    for block in _chosen_blocks(landscape)[:_MOST_LINES]:
        start, step = Fraction(0), Fraction(1, _STOPS)
        for _ in range(_ZOOMS):
            points = [_with_mass(landscape, block, start + k * step) for k in range(_STOPS + 1)]
            chords = list(zip(points, points[2:], strict=False))
            sags = np.array([float(sag(landscape, *chord)) for chord in chords])
            worst = int(np.nan_to_num(sags, nan=-np.inf).argmax())
            if fault := below_chord(landscape, *chords[worst]):
                return fault
            start, step = start + worst * step, 2 * step / _STOPS
    return None


def _with_mass(landscape: Landscape, block: int, mass: Fraction) -> Point:
    """Return the point at which a block has this mass, on a line to its vertex."""
    line = _Approach(frozenset({block}), {block: 1})
    return tuple(line.laid_out(landscape.sizes, mass / (block + 1) / landscape.sizes[block])[0])


def _chords_across(
    landscape: Landscape, switch: Expr, block: int, lengths: Iterable[Fraction]
) -> Iterator[tuple[Point, Point]]:
    """Yield chords centred on the zero of a switch, on a line along which one block grows."""
    point = partial(_with_mass, landscape, block)
    scalar = Entry(switch, block + 1) if is_vector(switch) else switch
    start, end = (
        landscape.enclosure(scalar, {P: list(map(to_fmpq, point(Fraction(mass))))})
        for mass in (0, 1)
    )
    if isinstance(start * end, fmpq) and start * end < 0:
        zero = to_fraction(start / (start - end))
        for reach in (length * min(zero, 1 - zero) for length in lengths):
            yield point(zero - reach), point(zero + reach)


def _chosen_blocks(landscape: Landscape) -> list[int]:
    """Return a few blocks that stand for all: the first, the last, and those that are named."""
    everyone = range(len(landscape.sizes))
    named = [s.position - 1 for s in symbols_of(landscape.expr) if isinstance(s, Coordinate)]
    blocks = list(dict.fromkeys([0, everyone[-1], *sorted(named), *everyone]))
    return blocks[: 2 if is_symmetric(landscape.expr) else _MOST_BLOCKS]


def _approaches(landscape: Landscape) -> Iterator[_Approach]:
    """Yield ways to near a facet, a face where two classes vanish, and a vertex."""
    everyone, blocks = frozenset(range(len(landscape.sizes))), _chosen_blocks(landscape)
    yield from (_Approach(frozenset({k}), {k: 1}) for k in blocks)
    for j, k in combinations(blocks, 2) if len(everyone) > 2 else ():
        for moves in ({j: 1, k: 1}, {j: 1, k: -1}, {j: 1}, {k: 1}):
            yield _Approach(frozenset({j, k}), moves)
    for k in blocks if len(everyone) > 3 else ():
        yield _Approach(everyone - {k}, dict.fromkeys(everyone - {k}, 1))


def _is_convex_at_last(landscape: Landscape, approach: _Approach) -> bool:
    signs = (_bend(landscape, approach, depth, bits) for depth, bits in _SURVEYS)
    return next((sign for sign in signs if sign is not None), 0) > 0


def _bend(landscape: Landscape, approach: _Approach, depth: int, bits: int) -> int | None:
    """Return the sign of the second derivative, if this precision shows it."""
    with PRECISION_LOCK, ctx.workprec(bits):
        try:
            bend = landscape.exact_bend(*approach.laid_out(landscape.sizes, arb(10) ** -depth))
        except NoEnclosureError:
            return None
        return 1 if bend > 0 else -1 if bend <= 0 else None


def _fault_along(landscape: Landscape, approach: _Approach) -> Fault | None:
    convex = (k for k in DEPTHS if _bend(landscape, approach, k, 256 + 4 * k) == 1)
    for depth in islice(convex, _MOST_RECHECKS):
        point, step = approach.laid_out(landscape.sizes, fmpq(1, 10**depth))
        for shrink in _SHRINKS:
            first, second = (
                tuple(to_fraction(c + d / side) for c, d in zip(point, step, strict=True))
                for side in (-shrink, shrink)
            )
            if fault := below_chord(landscape, first, second):
                return fault
    return None
