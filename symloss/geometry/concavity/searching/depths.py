"""Search closer to the faces of the simplex than floats reach, in ball arithmetic.

A ball's exponent has no limit, so a second derivative costs the same at any depth. So deep, only
the leading behaviour at a face shows, and a few points stand for all the rest.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import combinations, islice
from typing import Any, NamedTuple

from flint import arb, ctx, fmpq

from symloss.errors import SymlossError
from symloss.exact.conversions import to_fraction
from symloss.geometry.concavity.searching.balls import NoEnclosureError
from symloss.geometry.concavity.searching.landscape import Landscape, is_symmetric
from symloss.geometry.concavity.searching.witness import Fault, below_chord
from symloss.nodes import Coordinate, symbols_of
from symloss.numeric.arithmetic import PRECISION_LOCK

DEPTHS = (200, 400, 1000, 4000, 30_000)
"""Rare classes get a probability of about ``10**-depth``. A witness takes the first that does."""

_SURVEYS = ((DEPTHS[-1], 256), (1000, 4000))
"""Depths and precisions. The second keeps ``1 - p`` at a vertex, where the first loses it."""
_WORK = 12_000
_MOST_BLOCKS = 6
_MOST_RECHECKS = 2
_SHRINKS = (2, 1000)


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


def _approaches(landscape: Landscape) -> Iterator[_Approach]:
    """Yield ways to near a facet, a face where two classes vanish, and a vertex."""
    everyone = frozenset(range(len(landscape.sizes)))
    named = [s.position - 1 for s in symbols_of(landscape.expr) if isinstance(s, Coordinate)]
    blocks = list(dict.fromkeys([0, max(everyone), *sorted(named), *sorted(everyone)]))
    blocks = blocks[: 2 if is_symmetric(landscape.expr) else _MOST_BLOCKS]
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
