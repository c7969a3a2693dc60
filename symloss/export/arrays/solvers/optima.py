"""An optimum with its point, and their derivatives."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from sympy import Add

from symloss.export.arrays.runtime.operations import total
from symloss.export.arrays.runtime.special import has_derivatives, without_slope
from symloss.export.arrays.solvers.derivatives import (
    HIGHEST_ORDER,
    as_rows,
    infinitesimal,
    unpacked,
    up_to_highest_order,
)
from symloss.export.arrays.solvers.problems import (
    Kernel,
    batch_of,
)
from symloss.nodes import symbols_of
from symloss.nodes.solving.batch import Template
from symloss.nodes.solving.curvature import has_kinks
from symloss.nodes.solving.listing import unlisted
from symloss.nodes.solving.oracles import cost_of, oracle_of
from symloss.nodes.solving.programs import solve_programs
from symloss.numeric.sensitivity import linearised


def solution_of(xp: Any, problem: Kernel, objective: Kernel, index: Any, *inputs: Any) -> Any:
    """Return each optimum, then its point. ``objective`` gives the value, gradient and cost.

    For torch and jax, two more entries say whether the point's derivatives are unknown, and
    whether its digits are in doubt.
    """
    template = unlisted(problem(xp, None, index))
    n = template.problem.size or index.shape[-1]
    if xp is np or not inputs:
        batch = batch_of(template, n, inputs)
        solved = batch.solved(solve_programs)
        found = batch.shaped(np.where(solved.sharp[:, None], solved.packed(), np.nan))
        return found if xp is np else xp.asarray(np.insert(found, [1 + n] * 2, 0, axis=-1))
    shape, inputs = as_rows(xp, inputs, index, entrywise=False)
    pieces = n if has_kinks(template.problem.objective, template.problem.bound) else 1
    solve = partial(_linearised, template, n, pieces, float(xp.finfo(index.dtype).eps))
    shapes = ((1 + n,), (1,), (pieces,), (pieces, n), (n + pieces, n + pieces))
    solution, is_blunt, weights, sources, inverse = unpacked(xp, solve, shapes, inputs)
    # With no linearisation the envelope theorem still gives the value's slope, but no more.
    is_lost = xp.any(inverse != inverse, axis=-1)[:, :1]
    inverse = xp.where(is_lost[..., None], 0.0, inverse)
    if not _has_moving_kinks(template):
        weights = xp.where(weights != weights, 1 / pieces, weights)
    moved = _followed(xp, objective, inputs, solution, weights, sources, inverse)
    # Beside a vertex the objective's slope may overflow, and then floats have no derivative.
    is_finite = xp.all(abs(moved) < np.inf, axis=-1, keepdims=True)
    solution = xp.where(is_finite, solution, np.nan) + infinitesimal(xp, moved, is_finite)
    solution = solution + without_slope(xp, is_lost, inputs, order=2)
    parts = [up_to_highest_order(xp, solution), xp.where(is_lost, 1.0, 0.0), is_blunt]
    return xp.reshape(xp.concat(parts, axis=-1), (*shape, 3 + n))


def point_of(xp: Any, solution: Any) -> Any:
    """Return the point from the result of ``solution_of``."""
    if not has_derivatives(xp):
        return solution[..., 1:]
    return solution[..., 1:-2] + without_slope(xp, solution[..., -2:-1] > 0, [solution[..., :1]])


def lacks_digits(xp: Any, solution: Any) -> Any:
    """Find the rows that only numpy has made nan, as torch and jax still want their slopes."""
    return solution[..., -1:] > 0 if has_derivatives(xp) else np.False_


def _has_moving_kinks(template: Template) -> bool:
    """Say whether the slope in an input may differ between the pieces that tie."""
    inputs, parts = set(template.symbols), Add.make_args(template.problem.objective)
    kinked = (part for part in parts if has_kinks(part, template.problem.bound))
    return any(inputs.intersection(symbols_of(part)) for part in kinked)


def _followed(
    xp: Any, objective: Kernel, inputs: Any, solution: Any, weights: Any, sources: Any, inverse: Any
) -> Any:
    """Return the ratio and the change in the point, after steps by what ``linearised`` gave."""
    (count, pieces, n), best, point = sources.shape, solution[:, :1], solution[:, 1:]
    classes = xp.asarray(np.arange(1.0, n + 1))
    spread = (xp.broadcast_to(part[:, None], (count, pieces, part.shape[1])) for part in inputs)
    repeated = [xp.reshape(part, (count * pieces, part.shape[2])) for part in spread]
    free = xp.any(inverse[:, :n] != 0.0, axis=-1)[:, None]

    # A vertex does not move, and the objective's higher derivatives there may be nan.
    movable = xp.where(xp.any(free, axis=-1, keepdims=True), sources, classes / total(xp, classes))

    def conditions(change: Any, starts: Any = movable) -> tuple[Any, Any, Any]:
        """Return the ratio, its denominator, and how far the conditions have moved."""
        points = xp.reshape(starts + xp.where(free, change[:, None, :n], 0.0), (-1, n))
        results = objective(xp, classes[-1], classes, points, *repeated)
        values, slopes, costs = (xp.reshape(part + 0.0 * points, sources.shape) for part in results)
        shares, values, cost = weights + change[:, n:], values[..., 0], costs[:, 0]
        spent = total(xp, cost * (point + change[:, :n]))
        # Beside a vertex the objective cancels, but the solver has the ratio in full.
        gained = total(xp, shares * values)
        ratio = (gained - xp.frozen(gained) + best * xp.frozen(spent)) / spent
        mixture = xp.sum(shares[..., None] * xp.where(free, slopes, 0.0), axis=1)
        errors = xp.concat([mixture - ratio * cost, values], axis=-1)
        return ratio, spent, errors - xp.frozen(errors)

    change = 0.0 * inverse[:, 0]
    ratio, spent, errors = conditions(change, sources)
    slope = errors / spent
    for step in range(HIGHEST_ORDER):
        errors = conditions(change)[2] if step else errors
        change = change + xp.sum(inverse * errors[:, None], axis=-1)
    # The ratio's slope along the change ends at 0. By Simpson's rule, its first derivative is then
    # that of the envelope theorem, however ill conditioned the point is.
    _, spent, errors = conditions(change / 2)
    gain = total(xp, (slope + 4 * errors / spent) * change) / 6
    return xp.concat([ratio + gain, change[:, :n]], axis=-1)


def _linearised(template: Template, n: int, pieces: int, eps: float, *inputs: Any) -> Any:
    batch = batch_of(template, n, inputs)
    found = batch.solved(solve_programs)
    parts = linearised(oracle_of(batch), cost_of(batch), found.point, pieces, eps)
    flat = [part.reshape(batch.count, -1) for part in (found.packed(), ~found.sharp, *parts)]
    return batch.shaped(np.concatenate(flat, axis=1))
