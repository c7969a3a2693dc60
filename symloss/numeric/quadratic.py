"""The step that is best for a bundle of planes, by a dual active-set method on many rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from symloss.numeric.arithmetic import Floats
from symloss.numeric.rows import Rows


@dataclass
class Quadratic(Rows):
    """Maximise ``v - u @ metric @ u / 2`` where ``heights + slopes @ u >= tilts * v``.

    Also ``balance @ u = 0``. A plane has a positive tilt, and a bound on u has none. Each
    constraint's largest coefficient is about 1.
    """

    metric: Any
    balance: Any
    slopes: Any
    heights: Any
    tilts: Any


def solve_quadratic(problem: Quadratic, weights: Any, numbers: Floats) -> tuple[Any, Any, Any]:
    """Return u, v and the constraints' multipliers, from the guess ``weights`` at the last.

    The guess is not negative, and gives some weight to a plane. Rounding can make the pivots
    cycle, so they are counted; the caller's bracket is what vouches for a result.
    """
    count, size, n = problem.slopes.shape
    steps, gains = numbers.full((count, n), np.nan), numbers.full(count, np.nan)
    weights = weights / (weights * problem.tilts).sum(axis=1, keepdims=True)
    found, rows, working = weights.copy(), np.arange(count), weights > 0
    for _ in range(2 * size + 10):
        step, gain, target = _on_working_set(problem, working, weights, numbers)
        each = np.arange(len(rows))
        # Go towards the new multipliers until one reaches 0, and release its constraint.
        room = np.where(target < 0, numbers.divide(weights, weights - target), 1)
        leaving = room.argmin(axis=1)
        blocked = (target < 0).any(axis=1)
        weights = np.maximum(weights + room[each, leaving, None] * (target - weights), 0)
        weights[each[blocked], leaving[blocked]] = numbers.array(0)[()]
        working[each[blocked], leaving[blocked]] = False

        slack = problem.heights + (problem.slopes @ step[..., None])[..., 0]
        slack = np.where(working, 0, slack - problem.tilts * gain[:, None])
        entering = slack.argmin(axis=1)
        violated = ~blocked & (slack[each, entering] < -4 * numbers.eps)
        working[each[violated], entering[violated]] = True

        steps[rows], gains[rows], found[rows] = step, gain, weights
        going = blocked | violated
        if not going.any():
            break
        if not going.all():
            problem, rows = problem[going], rows[going]
            weights, working = weights[going], working[going]
    return steps, gains, found


def _on_working_set(
    problem: Quadratic, working: Any, weights: Any, numbers: Floats
) -> tuple[Any, Any, Any]:
    """Solve the problem with the working constraints as equations, and without the others."""
    count, _, n = problem.slopes.shape
    width = working.sum(axis=1).max()
    chosen = np.arange(count)[:, None], np.argsort(~working, axis=1, kind="stable")[:, :width]
    used, zero, end = working[chosen], numbers.array(0), n + width
    # If the equations are dependent, this pull towards the old multipliers leaves a long move
    # along their dependence, which shows the one to release.
    pull = 32 * numbers.eps
    system = numbers.full((count, end + 2, end + 2), 0)
    system[:, :n, :n] = -problem.metric
    system[:, n:end, :n] = np.where(used[..., None], problem.slopes[chosen], zero)
    system[:, :n, n:end] = system[:, n:end, :n].transpose(0, 2, 1)
    system[:, range(n, end), range(n, end)] = np.where(used, pull, 1)
    system[:, n:end, end] = system[:, end, n:end] = np.where(used, -problem.tilts[chosen], zero)
    system[:, :n, -1] = system[:, -1, :n] = problem.balance
    side = numbers.full((count, end + 2), 0)
    side[:, n:end] = np.where(used, weights[chosen] * pull - problem.heights[chosen], zero)
    side[:, end] = -1
    unknowns = numbers.solve(system, side[..., None])[..., 0]
    target = numbers.full(weights.shape, 0)
    target[chosen] = np.where(used, unknowns[:, n:end], zero)
    return unknowns[:, :n], unknowns[:, end], target
