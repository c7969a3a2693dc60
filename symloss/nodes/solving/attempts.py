"""Solve one program in mpmath numbers, by ever slower and surer methods."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import mpmath
import numpy as np

from symloss.errors import SymlossError
from symloss.nodes.solving.batch import DEPTH, Batch, kept_guesses
from symloss.nodes.solving.curvature import has_kinks, loss_at
from symloss.nodes.solving.oracles import SPARE_BITS, oracle_of, wide_bits
from symloss.numeric.arithmetic import Floats, Precise, is_finite
from symloss.numeric.bundle import climb_kinks
from symloss.numeric.concave import CERTIFIED, Solution, on_simplex
from symloss.numeric.ellipsoid import maximise_by_cuts
from symloss.numeric.newton import climb
from symloss.numeric.programs import Method, maximise
from symloss.numeric.spending import by_spending, rough_starts
from symloss.numeric.widening import is_afloat, narrowed, widened

_NARROW_BITS = 4
"""The spread of costs from which wider ones are approached."""
_CLOSE = 4
"""The gap between the logarithms of costs and of losses from which Newton's steps will do."""
_MOST_FORMER = 16
_PLAINLY_HIGHER = 1e-6


def certified_solution(batch: Batch, cost: Any, guess: Solution, is_nested: bool) -> Solution:
    """Solve one program whose costs are positive and finite."""
    attempts = _attempts(batch, cost, guess, is_nested)
    found = first = next(attempts)
    while not found.sharp.all() and (better := next(attempts, None)) is not None:
        found = better
    # A bracket holds only for a concave objective, and a higher value elsewhere gives it the lie.
    if first.value[0] - found.value[0] > (abs(found.value[0]) + 1 / cost.min()) * _PLAINLY_HIGHER:
        raise _uncertified(cost)
    # What is not sharp by now is a tie, which no number of digits can decide, or lies too deep.
    found = found if found.certified.all() else _by_cuts(batch, cost, found)
    _former(batch).append((_sizes(cost), found.point))
    return found


def _by_cuts(batch: Batch, cost: Any, found: Solution) -> Solution:
    wanted = mpmath.mp.prec + cost_spread(cost)
    with mpmath.workprec(3 * wanted + 2 * batch.spread):
        rival, tolerance = on_simplex(found.point, Precise())[0], mpmath.ldexp(1, -wanted)
        cut = maximise_by_cuts(partial(loss_at, batch), cost[0], rival, tolerance)
    if cut is None:
        raise _uncertified(cost)
    found.value[0], found.point[0] = cut
    return found


def _uncertified(cost: Any) -> SymlossError:
    return SymlossError(
        "The solver cannot certify the maximum of a convex program, at the costs "
        f"({', '.join(mpmath.nstr(entry, 6) for entry in cost[0, :8])}). Check that the risk is "
        "concave, finite and not negative for these values of its parameters."
    )


def _attempts(batch: Batch, cost: Any, guess: Solution, is_nested: bool) -> Iterator[Solution]:
    """Yield the solutions of ever slower and surer methods."""
    # Of the digits that it works to, a nested program in more than floats needs none certified.
    certified = 1 if is_nested and mpmath.mp.prec > Floats.bits else CERTIFIED
    bits, spread = int((mpmath.mp.prec + SPARE_BITS) / certified), cost_spread(cost)
    oracle, is_near = partial(oracle_of, batch, is_checked=not is_nested), guess.certified.all()
    warm = Precise().array(guess.point) if is_finite(guess.point).all() else None
    program = batch.template.problem

    def plainly(method: Method) -> Solution:
        with mpmath.workprec(bits + int(spread / (1 - CERTIFIED))):
            return maximise(oracle(), cost, warm, [method])

    def deeply(methods: list[Method], bits: int) -> Solution:
        with mpmath.workprec(bits):
            deep, depth = oracle(), DEPTH + bits + spread
            numbers = deep.numbers.gradual(depth, depth)
            # The least entry may cancel to second order.
            guard = 2 * (spread - mpmath.mag(numbers.floor))
            return by_spending(
                methods, replace(deep, numbers=numbers), cost, rough_starts(cost), guard
            )

    def widely(method: Method, starts: list[Any]) -> Solution:
        with mpmath.workprec(bits):
            wide = oracle()
            wide = replace(wide, numbers=wide.numbers.gradual())
            return by_spending([method], wide, cost, starts, 3 * spread)

    if is_wide := spread >= wide_bits(batch):
        starts = [warm]
        if not is_near:
            with mpmath.workprec(bits + 3 * spread):
                starts = _approached(batch, cost, bits)
            warm = starts[0] if len(starts) == 1 else warm
        yield (smooth := widely(climb, starts))
    else:
        yield (smooth := plainly(partial(climb, is_hasty=is_near)))
        is_kinked = (
            is_near and not smooth.certified.all() and has_kinks(program.objective, program.bound)
        )
        if not (is_nested or is_kinked):
            yield deeply([climb], bits)
    if not smooth.certified.all():
        yield (kinked := plainly(climb_kinks))
        if is_wide:
            # What seemed a kink may be a sharp ridge, as Brier's antipolar has near a face.
            yield widely(partial(climb, is_hasty=True), [kinked.point])
    yield deeply([climb, climb_kinks], 3 * bits + 2 * batch.spread)


def _approached(batch: Batch, cost: Any, bits: int) -> list[Any]:
    """Return one close start for a program with wide costs, or failing that several rough ones."""
    oracle, sizes, tried = oracle_of(batch), _sizes(cost), []
    tolerance = mpmath.ldexp(1, -int(bits * CERTIFIED))
    if former := _former(batch):
        _, origin = min(reversed(former), key=lambda pair: np.ptp(pair[0] - sizes))
        if not is_afloat(origin, cost):
            return [origin, *rough_starts(cost)]
        tried.append(widened(oracle, cost, origin, tolerance))
    if not (tried and tried[0][1] <= tolerance):
        closer = 2 ** narrowed(sizes, _NARROW_BITS)[None]
        found = maximise(oracle_of(batch.converted(precise=False)), closer, closer**-0.5)
        if is_afloat(origin := Precise().array(found.point), cost):
            tried.append(widened(oracle, cost, origin, tolerance))
    close = sorted((pair for pair in tried if pair[1] <= _CLOSE), key=lambda pair: pair[1])
    return [close[0][0]] if close else [start for start, _ in tried] + rough_starts(cost)


def _former(batch: Batch) -> deque[tuple[Any, Any]]:
    """Return the latest costs' sizes and their optima. An outer solver asks for many alike."""
    with kept_guesses() as guesses:
        return guesses.setdefault((batch.template, batch.n), deque(maxlen=_MOST_FORMER))


def _sizes(cost: Any) -> Any:
    return Floats().array(Precise.log(cost[0]) / np.log(2))


def cost_spread(cost: Any) -> int:
    """Return how many bits the costs span."""
    return int(mpmath.mag(cost.max() / cost.min()))
