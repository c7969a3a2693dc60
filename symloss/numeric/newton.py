"""Projected Newton steps on the simplex, for objectives that are smooth at their optimum."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from symloss.numeric.arithmetic import Floats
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
    every,
    excess_of,
    fitted_powers,
    largest,
    model_near,
    on_simplex,
    scale_of,
    total,
    with_zeros,
)
from symloss.numeric.digits import LEFT_OVER, has_digits, leeway_of, noise_of
from symloss.numeric.rows import Rows

_USUAL_STEPS = 5
_SLIDE = 1e3
_MOST_SETBACKS = {True: 2, False: 10}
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
    stride: Any
    """The greatest relative change of an entry in the last step."""
    is_sliding: Any
    """Whether the proposed step stops where a sliding entry reaches 0."""


def climb(oracle: Oracle, cost: Any, start: Any, *, is_hasty: bool = False) -> Solution:
    """Climb from ``start``. A row that stalls is returned uncertified, at its best point.

    If it ``is_hasty``, it gives up at the second step that must be shortened.
    """
    numbers = oracle.numbers
    count, patience = len(cost), 1 if is_hasty else _MOST_SETBACKS[cost.dtype == float]
    rows = np.arange(count)
    last, ahead = model_near(oracle, start, rows, numbers), start.copy()
    powers, ones = numbers.full(cost.shape, 1), numbers.full((count, 1), 1)
    state = _Climb(rows, cost, last, powers, ones, np.zeros(count, int), ones, ones, ones, ones < 0)
    state, is_settled = state[last.is_defined], np.zeros(count, bool)
    for remaining in range(numbers.bits, -1, -1):
        if not len(state.rows):
            break
        trial, excess, settled = _propose(state, numbers.bits - remaining, oracle)
        if (over := settled | (state.setbacks > patience) | (remaining == 0)).any():
            done, going = np.flatnonzero(over), np.flatnonzero(~over)
            rows = state.rows[done]
            last[rows], ahead[rows], is_settled[rows] = state.here[done], trial[done], settled[done]
            state, trial, excess = state[going], trial[going], excess[going]
        if len(trial):
            _judge(state, model_near(oracle, trial, state.rows, numbers), excess, numbers)
    return _conclude(last, cost, ahead, is_settled, oracle)


def _propose(state: _Climb, steps: int, oracle: Oracle) -> tuple[Any, Any, Any]:
    """Return the next points, the slopes towards the vertices, and which rows have settled."""
    here, point, numbers = state.here, state.here.point, oracle.numbers
    cost = state.cost / total(state.cost * point)
    excess = excess_of(here, state.cost)
    # An entry is held if its own slope would still point outwards when it reached 0.
    bend = _bend_to_vertices(here) * point
    outward = (excess * (1 - point) * state.powers + bend <= 0) & (state.powers > 0)
    # Beside its own vertex, that slope is all rounding error.
    held = (excess < 0) & ((outward & (point < 0.99)) | (point <= numbers.floor))
    damping = abs(excess) * 0.01 + _least_damping(here, numbers)
    step, held, state.is_sliding = _step_within_faces(here, excess, held, damping, numbers)
    step = step * state.length
    # The powers may be to blame for a step that fails twice.
    is_straight = (state.length < 0.25) | state.is_sliding
    curved = along_powers(point, step, np.where(is_straight, 1, state.powers), numbers)
    curved = np.minimum(curved, np.maximum(point + step, 1 / np.maximum(cost, 1)))
    curved = _boosted(state, curved, ~held) if steps > _USUAL_STEPS else curved
    # Until a short fall has shown how steep an entry's slope is, a long one may be far too long.
    is_deep = (point <= SHORT_FALL) & (steps > 0)
    least = np.where(is_deep, numbers.floor, point * SHORT_FALL)
    trial = np.where(held, point * (1 - state.length), curved)
    if numbers.is_gradual:
        least = np.where(is_deep, point ** (1 + state.length), least)
        trial = np.where(is_deep & held, least, trial)
    trial = on_simplex(np.maximum(trial, least), numbers)
    still = abs(trial - point) <= point * (state.length * _stillness(oracle))
    if numbers.bits > Floats.bits:
        # Across a sharp ridge the slopes settle long after the point.
        still &= closes(excess, here, cost, numbers)[:, None]
    slight = np.minimum(cost, 1) * (abs(here.value) * numbers.level)
    level = abs(excess) <= np.maximum(slight, here.magnitude * (8 * numbers.eps))
    return trial, excess, every(still | level)


def _step_within_faces(
    model: Model, excess: Any, held: Any, damping: Any, numbers: Floats
) -> tuple[Any, Any, Any]:
    """Return Newton's step, the entries that are held, and the rows in which some slide to 0.

    Entries slide where their curvatures cancel, as on the flank of a cusp. The step stops when
    one reaches 0, unless that one is slight already. Floats leave all this to more digits.
    """
    point = model.point
    while True:
        step = newton_steps(model, excess[:, None], ~held, damping, numbers)[:, 0]
        if numbers.bits == Floats.bits:
            return step, held, np.zeros((len(step), 1), bool)
        slides = (abs(step) * model.own_curvature > _SLIDE * abs(excess)) & (point < SHORT_FALL)
        stops = slides & (step < -point) & ~held
        if not (is_slight := stops & (point * _SLIDE < largest(slides * point))).any():
            overshoot = largest(np.where(stops, -step / point, 1))
            return step / overshoot, held, overshoot > 1
        held = held | is_slight


def _least_damping(model: Model, numbers: Floats) -> Any:
    """Return what bounds steps along flat directions, and keeps stiff ones from cancelling."""
    return (model.magnitude + abs(model.own_curvature)) * numbers.share(0.5)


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


def newton_steps(model: Model, pushes: Any, free: Any, damping: Any, numbers: Floats) -> Any:
    """Return the best steps for the quadratic model that move mass among the free entries.

    There is one for each set of slopes in ``pushes``, which has shape (rows, sides, n).
    """
    count, rank, n = model.left.shape
    zero, sides = numbers.array(0), pushes.shape[1]
    if rank + 1 >= n:
        system = numbers.full((count, n + 1, n + 1), 0)
        system[:, :n, :n] = np.where(free[:, None] & free[..., None], -model.hessian(numbers), zero)
        system[:, range(n), range(n)] += np.where(free, damping, 1)
        system[:, n, :n] = system[:, :n, n] = np.where(free, 1, zero)
        side = numbers.full((count, n + 1, sides), 0)
        side[:, :n] = np.where(free[..., None], pushes.transpose(0, 2, 1), zero)
        return numbers.solve(system, side)[:, :n].transpose(0, 2, 1)
    give = np.where(free, numbers.divide(1, damping - model.diagonal), zero)
    pushes = np.concatenate([pushes, model.left], axis=1)
    if model.chain.shape[1]:
        steps = chain_response(model.chain, give, pushes)
    else:
        level = numbers.divide(pushes @ give[..., None], total(give)[..., None])
        steps = give[:, None] * (pushes - level)
    if not rank:
        return steps
    # By the Woodbury identity, one unknown is left for each factor.
    gauged = model.right @ steps.transpose(0, 2, 1)
    amounts = numbers.solve(np.eye(rank, dtype=int) - gauged[..., sides:], gauged[..., :sides])
    return steps[:, :sides] + amounts.transpose(0, 2, 1) @ steps[:, sides:]


def _judge(state: _Climb, there: Model, excess: Any, numbers: Floats) -> None:
    """Move to the trial points that rise enough, and shorten the other rows' steps."""
    here = state.here
    spent = total(state.cost * there.point) / total(state.cost * here.point)
    rise = (there.value - here.value * spent) / np.minimum(spent, 1)
    promised = np.maximum(total(excess * (there.point - here.point)), 0)
    enough = rise >= promised * 0.01 - here.magnitude * (16 * numbers.eps)
    failed = ~(enough[:, 0] & there.is_defined)
    if numbers.bits > Floats.bits:
        # Short steps that do not shrink are rounding error, and could go on for a step a bit.
        former, state.stride = state.stride, largest(abs(there.point / here.point - 1))
        failed |= ((state.stride < numbers.share(0.25)) & (state.stride > former * 0.95))[:, 0]
    points, curvatures = (here.point, there.point), (here.own_curvature, there.own_curvature)
    fitted = fitted_powers(state.powers, points, curvatures, numbers)
    # A slide leaves the curvatures as they are, which says nothing of their powers.
    state.powers = np.where(state.is_sliding, state.powers, fitted)
    if failed.any():
        there[failed] = here[failed]
    overshot = failed & (state.boost > 1)[:, 0]
    state.boost, failed = (
        np.where(overshot[:, None], state.boost / 8, state.boost),
        failed & ~overshot,
    )
    state.here, state.setbacks = there, state.setbacks + failed
    state.length = np.where(failed[:, None], state.length / 4, numbers.array(1))


def _conclude(here: Model, cost: Any, trial: Any, settled: Any, oracle: Oracle) -> Solution:
    numbers, spent, excess = oracle.numbers, total(cost * here.point), excess_of(here, cost)
    certified = settled & closes(excess, here, cost / spent, numbers)
    # An entry that settled by its slope may lie along a flat direction, where steps are noise.
    moves = abs(trial - here.point)
    is_still = every(moves <= here.point * _stillness(oracle))
    is_short = is_still | every(moves <= numbers.share(CERTIFIED))
    is_sharp = settled & is_still if oracle.shaken else np.zeros_like(settled)
    is_sharp |= certified & every(moves <= numbers.share(SHARP))
    scale, best = here.magnitude, np.where(is_short[:, None], trial, here.point)
    rate = here.own_curvature * here.point / scale
    point = with_zeros(best, excess / scale, cost / spent, rate, numbers)
    point = np.where((certified | is_sharp)[:, None], point, here.point)
    found = Solution((here.value / spent)[:, 0], point, certified, is_sharp)
    return polished(found, oracle, cost, here, best)


def _stillness(oracle: Oracle) -> Any:
    """Return the relative step at which to stop. In floats, the polish saves a step."""
    is_polished = oracle.shaken and oracle.numbers.bits == Floats.bits
    return oracle.numbers.share(0.36 if is_polished else CERTIFIED)


def polished(found: Solution, oracle: Oracle, cost: Any, near: Model, stand_ins: Any) -> Solution:
    """Take a last step in the ``sharp`` rows, which stay so if each entry then has its digits.

    The models ``near`` are at almost the same points. The zeros have positive ``stand_ins``.
    """
    if oracle.shaken is None or not len(rows := np.flatnonzero(found.sharp)):
        return found
    if not found.sharp.all():
        cost, near, stand_ins = cost[rows], near[rows], stand_ins[rows]
    numbers, point = oracle.numbers, found.point.take(rows, axis=0)
    point = np.where(oracle.scores.take(rows, axis=0) > -np.inf, point, 0 * point)
    probe = np.where(free := point > 0, point, stand_ins)
    # An entry below the floor moves in proportion to its stand-in.
    gearing = np.where(near.point > numbers.floor, 1, probe / near.point)
    damping = _least_damping(near, numbers)

    def respond(some: Any, pushes: Any) -> Any:
        model = near if isinstance(some, slice) else near[some]
        steps = newton_steps(model, pushes, free[some], damping[some], numbers)
        return steps * gearing[some, None]

    # The tangents may have more digits than the steps, and keep them until they have cancelled.
    plain, shaken = oracle.shaken(probe, rows)
    slopes, spent = excess_of(plain, cost), total(cost * plain.point)
    errors = np.asarray(excess_of(shaken, cost) - slopes, cost.dtype)
    slopes = np.asarray(slopes, cost.dtype)
    steps = respond(slice(None), np.stack([slopes, *errors], axis=1)).transpose(1, 0, 2)
    is_short = every(abs(steps[0]) <= point * numbers.share(SHARP))[:, None]
    # Beside a large value the damping is large too, and leaves more of the error.
    left = np.maximum(numbers.divide(2 * damping, abs(near.own_curvature) + 2 * damping), LEFT_OVER)
    moves = abs(steps[0]) * np.where(is_short, left, 1) + noise_of(steps[1:])
    # An entry that is all error belongs to a class whose slope is level at 0.
    is_idle = (point < 2 * moves) & (point < numbers.share(SHARP))
    best = np.where(is_idle, 0 * point, np.where(is_short, point + steps[0], point))

    certified = found.certified[rows] | closes(slopes, near, cost / spent, numbers)
    blur = noise_of(shaken.value - plain.value) / (numbers.slack * numbers.eps)
    leeway = leeway_of(near, cost, oracle.scores[rows])
    sharp = certified & (blur <= scale_of(near, cost))[:, 0]
    sharp &= has_digits(point, moves, slopes, noise_of(errors), leeway, respond, numbers)
    found[rows] = Solution((plain.value / spent)[:, 0], best, certified, sharp)
    return found
