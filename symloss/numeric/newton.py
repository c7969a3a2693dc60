"""Projected Newton steps on the simplex, for objectives that are smooth at their optimum."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from symloss.numeric.arithmetic import Floats, arithmetic_of
from symloss.numeric.chains import chain_response
from symloss.numeric.concave import (
    CERTIFIED,
    SHARP,
    SHORT_FALL,
    Model,
    Oracle,
    Solution,
    along_powers,
    closes,
    excess_of,
    fitted_powers,
    largest,
    lowest,
    model_near,
    on_simplex,
    scale_of,
    total,
    with_zeros,
)
from symloss.numeric.rows import Rows

_USUAL_STEPS = 5
_MOST_SETBACKS = {True: 4, False: 10}
"""A row that shortens so many steps is probably at a kink. Floats have the barrier to turn to."""


@dataclass
class _Climb(Rows):
    rows: Any
    cost: Any
    here: Model
    powers: Any
    length: Any
    """The share of the Newton step to try next."""
    setbacks: Any
    fall: Any
    """The greatest factor by which the last Newton step shrank a free entry."""
    boost: Any
    """To what power the next step's shrinking is raised."""


def climb(oracle: Oracle, cost: Any, start: Any, *, is_hasty: bool = False) -> Solution:
    """Climb from ``start``. A row that stalls is returned uncertified, at its best point.

    If it ``is_hasty``, it gives up at the second step that must be shortened.
    """
    numbers = arithmetic_of(cost)
    count, patience = len(cost), 1 if is_hasty else _MOST_SETBACKS[cost.dtype == float]
    rows = np.arange(count)
    found = Solution.unknown(start, numbers)
    here = model_near(oracle, start, rows, numbers)
    powers, ones = numbers.full(cost.shape, 1), numbers.full((count, 1), 1)
    state = _Climb(rows, cost, here, powers, ones, np.zeros(count, int), ones, ones)[
        here.is_defined
    ]
    for remaining in range(numbers.bits, -1, -1):
        if not len(state.rows):
            break
        trial, excess, settled = _propose(state, numbers.bits - remaining, numbers)
        if (over := settled | (state.setbacks > patience) | (remaining == 0)).any():
            found[state.rows[over]] = _conclude(
                state[over], trial[over], excess[over], settled[over], numbers
            )
            state, trial, excess = state[~over], trial[~over], excess[~over]
        if len(trial):
            _judge(state, model_near(oracle, trial, state.rows, numbers), excess, numbers)
    return found


def _propose(state: _Climb, steps: int, numbers: Floats) -> tuple[Any, Any, Any]:
    """Return the next points, the slopes towards the vertices, and which rows have settled."""
    here, point = state.here, state.here.point
    cost = state.cost / total(state.cost * point)
    excess = excess_of(here, state.cost)
    magnitude = here.magnitude
    # An entry is held if its own slope would still point outwards when it reached 0.
    bend = _bend_to_vertices(here) * point
    outward = (excess * (1 - point) * state.powers + bend <= 0) & (state.powers > 0)
    held = (excess < 0) & (outward | (point <= numbers.floor))
    # Damping bounds the steps along flat directions, and vanishes at the optimum.
    damping = abs(excess) * 0.01 + magnitude * numbers.eps**0.5
    step = newton_step(here, excess, ~held, damping, numbers) * state.length
    curved = along_powers(point, step, np.where(state.length < 1, 1, state.powers), numbers)
    curved = np.minimum(curved, np.maximum(point + step, 1 / np.maximum(cost, 1)))
    curved = _boosted(state, curved, ~held) if steps > _USUAL_STEPS else curved
    trial = np.where(held, point * (1 - state.length), curved)
    # Until a short fall has shown how steep an entry's slope is, a long one may be far too long.
    least = lowest(point, numbers) if steps else point * SHORT_FALL
    trial = on_simplex(np.maximum(trial, least), numbers)
    still = abs(trial - point) <= point * (state.length * numbers.eps**CERTIFIED)
    slight = np.minimum(cost, 1) * (abs(here.value) * numbers.level)
    level = abs(excess) <= np.maximum(slight, magnitude * (8 * numbers.eps))
    return trial, excess, (still | level).all(axis=1)


def _boosted(state: _Climb, trial: Any, free: Any) -> Any:
    """Gallop where entries shrink at a steady rate, as they do towards a very cheap vertex."""
    point = state.here.point
    ratio = np.where(free & (trial > 0), np.minimum(trial / point, 1), 1)
    fall = largest(1 / ratio)
    is_steady = (fall > 1.3) & (abs(fall - state.fall) < fall * 0.02) & (state.length == 1)
    state.fall, state.boost = fall, np.where(is_steady, np.maximum(2 * state.boost, 1), 1)
    return trial * ratio ** (state.boost - 1)


def _bend_to_vertices(model: Model) -> Any:
    """Return minus the second derivative along the line from the point to each vertex."""
    point = model.point
    pulled = model.diagonal * point
    # A chain's part of an entry's own curvature is already along that line.
    bend = model.own_curvature + 2 * pulled - total(pulled * point)
    if not model.left.shape[1]:
        return bend
    left, right = (part @ point[:, :, None] for part in (model.left, model.right))
    return bend + (left * model.right + (model.left - left) * right).sum(axis=1)


def newton_step(model: Model, excess: Any, free: Any, damping: Any, numbers: Floats) -> Any:
    """Return the best step for the quadratic model that moves mass among the free entries."""
    count, rank, n = model.left.shape
    zero = numbers.array(0)
    if rank + 1 >= n:
        system = numbers.full((count, n + 1, n + 1), 0)
        system[:, :n, :n] = np.where(free[:, None] & free[..., None], -model.hessian(numbers), zero)
        system[:, range(n), range(n)] += np.where(free, damping, 1)
        system[:, n, :n] = system[:, :n, n] = np.where(free, 1, zero)
        side = np.concatenate([np.where(free, excess, zero), numbers.full((count, 1), 0)], axis=1)
        return numbers.solve(system, side[..., None])[:, :n, 0]
    give = np.where(free, numbers.divide(1, damping - model.diagonal), zero)
    pushes = np.concatenate([excess[:, None], model.left], axis=1)
    if model.chain.shape[1]:
        steps = chain_response(model.chain, give, pushes)
    else:
        level = numbers.divide(pushes @ give[..., None], total(give)[..., None])
        steps = give[:, None] * (pushes - level)
    if not rank:
        return steps[:, 0]
    # By the Woodbury identity, one unknown is left for each factor.
    gauged = model.right @ steps.transpose(0, 2, 1)
    amounts = numbers.solve(np.eye(rank, dtype=int) - gauged[..., 1:], gauged[..., :1])
    return steps[:, 0] + (amounts.transpose(0, 2, 1) @ steps[:, 1:])[:, 0]


def _judge(state: _Climb, there: Model, excess: Any, numbers: Floats) -> None:
    """Move to the trial points that rise enough, and shorten the other rows' steps."""
    here = state.here
    spent = total(state.cost * there.point) / total(state.cost * here.point)
    rise = (there.value - here.value * spent) / np.minimum(spent, 1)
    promised = np.maximum(total(excess * (there.point - here.point)), 0)
    enough = rise >= promised * 0.01 - here.magnitude * (16 * numbers.eps)
    failed = ~(enough[:, 0] & there.is_defined)
    points, curvatures = (here.point, there.point), (here.own_curvature, there.own_curvature)
    state.powers = fitted_powers(state.powers, points, curvatures, numbers)
    if failed.any():
        there[failed] = here[failed]
    overshot = failed & (state.boost > 1)[:, 0]
    state.boost, failed = (
        np.where(overshot[:, None], state.boost / 8, state.boost),
        failed & ~overshot,
    )
    state.here, state.setbacks = there, state.setbacks + failed
    state.length = np.where(failed[:, None], state.length / 4, numbers.array(1))


def _conclude(state: _Climb, trial: Any, excess: Any, settled: Any, numbers: Floats) -> Solution:
    here = state.here
    spent = total(state.cost * here.point)
    certified = settled & closes(excess, here, state.cost / spent, numbers)
    # An entry that settled by its slope may lie along a flat direction, where steps are noise.
    length = largest(abs(trial - here.point))
    short = length <= numbers.eps**CERTIFIED
    scale, best = here.magnitude, np.where(short, trial, here.point)
    rate = here.own_curvature * here.point / scale
    best = with_zeros(best, excess / scale, state.cost / spent, rate, numbers)
    point = np.where(certified[:, None], best, here.point)
    is_sharp = length[:, 0] <= numbers.eps**SHARP
    is_sharp &= ~_is_blurred(here, state.cost / spent, point > 0, numbers)
    return Solution((here.value / spent)[:, 0], point, certified, is_sharp)


def _is_blurred(here: Model, cost: Any, is_live: Any, numbers: Floats) -> Any:
    """Say where rounding the large entries, as in ``1 - q``, has cost a small entry its digits."""
    point = here.point
    pull = here.diagonal * point + (here.left * (here.right @ point[:, :, None])).sum(axis=1)
    # Terms whose slopes cancel as well as their values still show in the curvature.
    noise = abs(pull) + np.maximum(here.magnitude, total(abs(here.diagonal) * point**2)) * cost
    if here.chain.shape[1]:
        noise += total(abs(here.chain) * point.cumsum(axis=1)[:, :-1])
    # Rounding the costs does as much as a few last places of the value.
    is_avoidable = noise > 32 * scale_of(here, cost) * cost
    is_felt = noise > numbers.slack * here.own_curvature * point
    return (is_live & is_avoidable & is_felt).any(axis=1)
