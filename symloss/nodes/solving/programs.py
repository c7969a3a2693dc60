"""Solve a batch of programs, with as much precision as it takes to certify each."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import mpmath
import numpy as np

from symloss.errors import SymlossError
from symloss.nodes.base import contains
from symloss.nodes.solving.attempts import certified_solution, cost_spread
from symloss.nodes.solving.batch import Batch, kept_guesses
from symloss.nodes.solving.curvature import model_of, shaken_at
from symloss.nodes.solving.effort import begin_row
from symloss.nodes.solving.oracles import cost_of, mask_of, oracle_of, scores_of, wide_bits
from symloss.nodes.substitution import Binder
from symloss.numeric.arithmetic import PRECISION_LOCK, Floats, Precise, is_finite
from symloss.numeric.barrier import follow_path
from symloss.numeric.concave import Solution, Tangent, on_simplex, total
from symloss.numeric.newton import climb
from symloss.numeric.programs import maximise

_MOST_STAND_INS = 4
_HOPELESS_BITS = 36
"""At a wider spread, floats take many steps to fail."""
_FAR_BEHIND = -1e30


def solve_nested_programs(batch: Batch) -> Solution:
    """Solve programs inside another problem, whose own check allows for their last digits."""
    return solve_programs(batch, is_nested=True)


def solve_programs(batch: Batch, *, is_nested: bool = False) -> Solution:
    """Return each program's optimum and its point, or nan where an input is not valid.

    In floats, a row with a score of -inf is left as they find it: not ``sharp``, or else nan.
    """
    numbers = Precise() if batch.precise else Floats()
    is_limit = (scores_of(batch) == -np.inf).any(axis=1) & (not batch.precise)
    batch, masked = _unmasked(batch)
    cost = cost_of(batch)
    if batch.precise:
        guess = batch.converted(precise=False).remembered(_in_floats)
        found = Solution.unknown(numbers.full(cost.shape, np.nan), numbers)
    else:
        found = guess = _in_floats(batch, is_checked=not is_nested)
    valid = guess.certified.copy()
    if len(rows := np.flatnonzero(~valid)):
        valid[rows] = _is_valid(batch.converted(batch.precise, rows), cost[rows])

    if len(lone := np.flatnonzero(valid & (masked.sum(axis=1) == batch.n - 1))):
        # There is nothing to choose, and the slopes at the vertex need not exist.
        vertex = on_simplex(numbers.array(1 - masked[lone]), numbers)
        with np.errstate(all="ignore"):
            value = model_of(batch, vertex, lone).value[:, 0] / total(cost[lone] * vertex)[:, 0]
        found[lone] = Solution(value, vertex, is_finite(value), is_finite(value))
    # More digits of a stand-in for -inf are slow to find, and the limit is known exactly.
    found.point[is_limit & ~found.certified] = found.value[is_limit & ~found.certified] = np.nan
    if len(rows := np.flatnonzero(valid & ~is_limit & ~found.sharp)):
        # A batch may well have one awkward row throughout, such as scores that are all 0.
        distinct, places = _distinct(batch.converted(batch.precise, rows))
        some = rows[distinct]
        found[rows] = _sharpened(batch.converted(batch.precise, some), guess[some], is_nested)[
            places
        ]
    found.point[masked] *= 0
    return found


def _distinct(batch: Batch) -> tuple[Any, Any]:
    """Return the first row with each set of inputs, and every row's place among those."""
    firsts: dict[Any, int] = {}
    keys = (
        tuple(tuple(part[row % len(part)]) for part in batch.inputs) for row in range(batch.count)
    )
    return np.unique(
        [firsts.setdefault(key, row) for row, key in enumerate(keys)], return_inverse=True
    )


def _sharpened(batch: Batch, guess: Solution, is_nested: bool) -> Solution:
    """Solve the programs of which floats have made only a ``guess``."""
    numbers = Precise() if batch.precise else Floats()
    found = Solution.unknown(numbers.array(guess.point), numbers)
    if not (batch.precise or is_nested) and len(rows := np.flatnonzero(guess.certified)):
        found[rows] = _refined(batch.converted(False, rows), guess.point[rows])
    for row in np.flatnonzero(~found.sharp):
        begin_row()
        with PRECISION_LOCK, mpmath.workprec(numbers.bits):
            found[[row]] = _solve_precisely(batch.converted(True, [row]), guess[[row]], is_nested)
    found.certified[:] = found.sharp[:] = True
    return found


def _in_floats(batch: Batch, *, is_checked: bool = False) -> Solution:
    """Solve what floats can. Where they cannot, the point is a start for more digits, or nan."""
    cost = cost_of(batch)
    found = Solution.unknown(np.full(cost.shape, np.nan), Floats())
    rows = np.flatnonzero(_is_valid(batch, cost) & ((cost > 0) & is_finite(cost)).all(axis=1))
    spread = np.ptp(np.log2(cost[rows]), axis=1)
    # Near a vertex a solver within the objective loses digits, which the bracket cannot see.
    # And a mere start is not worth the many steps that floats would take to fail.
    has_solver = contains(batch.template.problem.objective, Binder)
    is_narrow = spread < (
        wide_bits(batch) if has_solver else np.inf if is_checked else _HOPELESS_BITS
    )
    rows, spread = rows[is_narrow], spread[is_narrow]
    behind = scores_of(batch)[rows] <= _FAR_BEHIND
    start = np.where(behind, 0, 1 / cost[rows]) if behind.any() else None
    guess = maximise(
        oracle_of(batch.converted(False, rows), is_checked=is_checked), cost[rows], start
    )
    # An entry that they left at 0 without proof may only be too small for them.
    doubted = np.flatnonzero(~guess.certified)
    guess.point[doubted] = np.maximum(guess.point[doubted], Floats.floor)
    guess.point[doubted[spread[doubted] >= Floats.bits]] = np.nan
    found[rows] = guess
    return found


def _refined(batch: Batch, start: Any) -> Solution:
    """Solve in floats, but take the last step by slopes in more digits, as most rows only need."""
    precise = batch.converted(precise=True)

    def shaken(points: Any, rows: Any) -> tuple[Tangent, Tangent]:
        points = Precise().array(points)
        return shaken_at(precise, points / total(points), rows)

    with PRECISION_LOCK, mpmath.workprec(2 * Floats.bits):
        return maximise(
            replace(oracle_of(batch), shaken=shaken), cost_of(batch), start, [climb, follow_path]
        )


def _is_valid(batch: Batch, cost: Any) -> Any:
    program = batch.template.problem
    # At the centre itself, rounding could make a radicand such as sum(q**2) - 1/n negative.
    inside = 2 + np.cos(np.arange(batch.n))
    there = batch.at(np.arange(batch.count), {program.bound: inside / inside.sum()})
    is_defined = is_finite(there(program.objective))[..., 0]
    return is_defined & (cost >= 0).all(axis=1) & is_finite(cost).any(axis=1)


def _unmasked(batch: Batch) -> tuple[Batch, Any]:
    """Put one number in place of each score that is all but -inf, and say which they were."""
    low = mask_of(batch)
    classes = scores_of(batch) <= low
    if not classes.any():
        return batch, classes
    inputs = [np.maximum(part, low) if part.shape[1] > 1 else part for part in batch.inputs]
    return Batch(batch.template, inputs, batch.n, batch.precise), classes


def _solve_precisely(batch: Batch, guess: Solution, is_nested: bool) -> Solution:
    """Solve one program in mpmath numbers. A cost of 0 or inf is the limit of stand-ins for it."""
    numbers, cost = Precise(), cost_of(batch)
    proper = (cost > 0) & is_finite(cost)
    if proper.all():
        if numbers.bits > Floats.bits and not is_nested and cost_spread(cost) >= wide_bits(batch):
            # The long way there is taken once, in few digits, for all the precisions asked for.
            with mpmath.workprec(Floats.bits):
                rounded = Batch(batch.template, [+part for part in batch.inputs], batch.n, True)
                guess = rounded.remembered(solve_programs)
        # Inputs that agree in floats, as at the next precision, have nearly the same solution.
        key = batch.template, *(tuple(map(float, part.flat)) for part in batch.inputs)
        with kept_guesses() as guesses:
            guesses[key] = certified_solution(batch, cost, guesses.get(key, guess), is_nested)
            return guesses[key]
    sizes = cost[proper] if proper.any() else numbers.array([1])
    previous = None
    for attempt in range(_MOST_STAND_INS):
        small = numbers.eps ** (2 + attempt**2)
        stand_in = np.where(cost == 0, sizes.min() * small, sizes.max() / small)
        found = certified_solution(batch, np.where(proper, cost, stand_in), guess, False)
        found.point[found.point < numbers.eps**0.75] *= 0
        if previous is not None:
            if abs(found.value[0] - previous) <= abs(previous) * numbers.eps * 256:
                return found
            if not previous / 1.2 < found.value[0] < previous * 1.2:
                found.value[0] = mpmath.inf if found.value[0] > previous else mpmath.mpf(0)
                return found
        previous = found.value[0]
    raise SymlossError(
        "The optimum approaches its limit at a cost of 0 too slowly to be found. "
        "Use a small positive entry in place of the zero."
    )
