"""A bundle method for objectives with kinks, which needs no knowledge of where they are.

Each supergradient is a plane above the objective, and a step maximises the least plane, bent by
the Hessian. Far from the optimum, a step that falls short adds its plane to the bundle. Near it,
the planes are taken afresh at every step, from a neighbourhood that shrinks faster than linearly.
They are then the tied pieces at one point, and the steps are Newton's for the conditions on them.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from symloss.numeric.arithmetic import Floats, arithmetic_of, is_finite
from symloss.numeric.concave import (
    Model,
    Oracle,
    Solution,
    along_powers,
    below_floor,
    closes,
    fitted_powers,
    largest,
    lowest,
    model_near,
    on_simplex,
    total,
)
from symloss.numeric.quadratic import Quadratic, solve_quadratic
from symloss.numeric.rows import Rows

_SPARE_PLANES = 4
_NEAR_GAIN = 1e-9
"""The optimum is near when a step promises to gain less than this."""
_NEAR_STEP = 1e-3
_FIRST_RADIUS = 1e-7
_TINY_ENTRY = 1e-6


@dataclass
class _Bundle(Rows):
    rows: Any
    cost: Any
    """The cost, scaled to a mean of 1 under the point."""
    here: Model
    curvature: Any
    """Minus the Hessian; near the optimum, that of the tied pieces' mixture."""
    powers: Any
    losses: Any
    """The planes, as loss vectors: (rows, slots, n)."""
    sources: Any
    """The point that each plane came from."""
    ages: Any
    weights: Any
    """The last multipliers: one a slot, then one for each entry's lower bound."""
    damping: Any
    radius: Any
    """How far from the point planes are taken: inf, until the optimum is near."""

    @property
    def unit(self) -> Any:
        """The length by which each entry's steps are measured. A costly entry takes short ones."""
        return 1 / np.maximum(self.cost, 1)

    @property
    def own_curvature(self) -> Any:
        return self.curvature.diagonal(axis1=1, axis2=2)

    @property
    def steep(self) -> Any:
        """The tiny entries whose slope is infinite at 0, which no plane can model."""
        return (self.powers < 0.25) & (self.here.point < self.unit * _TINY_ENTRY)


@dataclass
class _Step(Rows):
    change: Any
    gain: Any
    """What the planes promise, in units of the objective."""
    excess: Any
    """The mixture of the planes, less the value times the cost."""
    held: Any
    length: Any
    force: Any
    """The size of the slope that the step answers, relative to the objective."""


def climb_kinks(oracle: Oracle, cost: Any, start: Any) -> Solution:
    """Climb from ``start``. A row whose bracket does not close is returned uncertified."""
    numbers = arithmetic_of(cost)
    count, n = cost.shape
    found = Solution(numbers.full(count, np.nan), start.copy(), np.zeros(count, bool))
    state = _opened(model_near(oracle, start, np.arange(count), numbers), cost, numbers)
    for remaining in range(150 + 25 * n + numbers.bits // 4, -1, -1):
        if not len(state.rows):
            break
        step = _best_step(state, numbers)
        narrow = (state.radius <= numbers.eps**0.75) & (
            (step.length <= numbers.eps**0.7) | (step.force <= numbers.eps**0.8)
        )
        trial = _trial(state, step, numbers)
        moved = abs(trial - state.here.point) > state.here.point * numbers.eps**0.6
        settled = narrow[:, 0] & ~(moved & state.steep).any(axis=1)
        certified = settled & closes(step.excess, state.here, state.cost, numbers)
        if (over := certified | ~is_finite(step.gain[:, 0]) | (remaining == 0)).any():
            best = np.where(step.length <= numbers.eps**0.7, trial, state.here.point)
            best = below_floor(best, step.excess, state.own_curvature, numbers)
            value = (state.here.value + step.gain) / total(cost[state.rows] * state.here.point)
            found[state.rows[over]] = Solution(value[:, 0], best, certified)[over]
            state, step, trial = state[~over], step[~over], trial[~over]
        if len(trial):
            _probe(state, step, trial, oracle, numbers)
    return found


def _opened(here: Model, cost: Any, numbers: Floats) -> _Bundle:
    count, n = cost.shape
    slots = n + _SPARE_PLANES
    weights = numbers.full((count, slots + n), 0)
    weights[:, 0] += 1
    losses, sources = (part[:, None].repeat(slots, axis=1) for part in (_loss(here), here.point))
    state = _Bundle(
        np.arange(count),
        cost,
        here,
        -here.hessian(numbers),
        numbers.full(cost.shape, 1),
        losses,
        sources,
        np.zeros((count, slots), int),
        weights,
        numbers.full((count, 1), 0.1),
        numbers.full((count, 1), _FIRST_RADIUS),
    )
    return state[here.is_defined]


def _loss(model: Model) -> Any:
    return model.gradient + (model.value - total(model.gradient * model.point))


def _best_step(state: _Bundle, numbers: Floats) -> _Step:
    here, point = state.here, state.here.point
    state.cost = state.cost / total(state.cost * point)
    (count, slots, n), unit, scale = state.losses.shape, state.unit, here.magnitude + numbers.floor
    near = state.radius < np.inf
    excesses = state.losses - (here.value * state.cost)[:, None]
    slopes = excesses * (unit / scale)[:, None]
    tilts = 1 / np.maximum(abs(slopes).max(axis=2), 1)
    heights = (excesses @ point[..., None])[..., 0] / scale * tilts
    # Far from the optimum an entry falls gradually, since a steep one would be slow to climb back.
    room = np.where(near, np.where(state.steep & (point > numbers.floor), 1, point), point * 0.9)
    metric = state.curvature * (unit / scale)[:, None] * unit[..., None]
    metric[:, range(n), range(n)] += np.minimum(state.damping, state.radius) + numbers.eps**0.5
    problem = Quadratic(
        metric,
        unit,
        np.concatenate(
            [slopes * tilts[..., None], np.tile(np.eye(n, dtype=int), (count, 1, 1))], 1
        ),
        np.concatenate([heights, room / unit], axis=1),
        np.concatenate([tilts, numbers.full((count, n), 0)], axis=1),
    )
    state.weights[:, :slots] /= tilts
    change, gain, weights = solve_quadratic(problem, state.weights, numbers)
    weights[:, :slots] *= tilts
    state.weights, shares = weights, weights[:, :slots]
    excess = numbers.divide((shares[:, None] @ excesses)[:, 0], total(shares))
    force = largest(abs(metric @ change[..., None])[..., 0])
    held = weights[:, slots:] > 0
    change = np.where(held, -room, change * unit)
    return _Step(change, gain[:, None] * scale, excess, held, largest(abs(change) / unit), force)


def _trial(state: _Bundle, step: _Step, numbers: Floats) -> Any:
    point, tiny = state.here.point, state.unit * _TINY_ENTRY
    straight = point + step.change
    curved = along_powers(point, step.change, state.powers, numbers)
    curved = np.minimum(curved, np.maximum(straight, 10 * tiny))
    trial = np.where((point < tiny) & ~step.held, curved, straight)
    return on_simplex(np.maximum(trial, lowest(point, numbers)), numbers)


def _probe(state: _Bundle, step: _Step, trial: Any, oracle: Oracle, numbers: Floats) -> None:
    """Take a plane on the way to ``trial``, and go there unless the plane cuts the step off."""
    here, near = state.here, (state.radius < np.inf)[:, 0]
    share = np.minimum(numbers.divide(state.radius, step.length), 1)
    probe = on_simplex(here.point * (1 - share) + trial * share, numbers)
    there = model_near(oracle, probe, state.rows, numbers)
    loss, defined = _loss(there), there.is_defined
    rise = total((loss - here.value * state.cost) * (here.point + step.change))
    noise = here.magnitude * (16 * numbers.eps)
    sound = (rise >= step.gain / 4 - noise)[:, 0] & defined
    _add_plane(state, np.flatnonzero(defined), loss, there.point)

    easy = sound & (rise >= step.gain * 0.4)[:, 0]
    factor = np.where(easy, 0.2, np.where(defined, 1, 10))[:, None]
    state.damping = np.maximum(state.damping * factor, 1e-6)
    astray = near & ~(defined & ~sound) & (step.length > _NEAR_STEP)[:, 0]
    state.radius[astray] = numbers.array(np.inf)[()]
    arrived = (step.gain <= here.magnitude * _NEAR_GAIN)[:, 0]
    if (rows := np.flatnonzero(sound & ~near & ~arrived)).size:
        _move(state, rows, there[rows], -there[rows].hessian(numbers), numbers)
    if (rows := np.flatnonzero(sound & ~astray & (near | arrived))).size:
        part = state[rows]
        _resample(part, trial[rows], step.length[rows], oracle, numbers)
        state[rows] = part


def _add_plane(state: _Bundle, rows: Any, losses: Any, sources: Any) -> None:
    """Put new planes in the slots that have been idle longest."""
    slots = state.ages.shape[1]
    state.ages = np.where(state.weights[:, :slots] > 0, 0, state.ages + 1)
    slot = state.ages[rows].argmax(axis=1)
    state.losses[rows, slot], state.sources[rows, slot] = losses[rows], sources[rows]
    state.ages[rows, slot] = 0


def _move(state: _Bundle, rows: Any, there: Model, curvature: Any, numbers: Floats) -> None:
    points = (state.here.point[rows], there.point)
    curvatures = (state.own_curvature[rows], curvature.diagonal(axis1=1, axis2=2))
    state.powers[rows] = fitted_powers(state.powers[rows], points, curvatures, numbers)
    state.here[rows], state.curvature[rows] = there, curvature


def _resample(state: _Bundle, centre: Any, length: Any, oracle: Oracle, numbers: Floats) -> None:
    """Move to ``centre``, and take the planes in use again, in the same directions but nearer."""
    count, slots, n = state.losses.shape
    # The step has missed the kink by about the square of its length, or of the old radius.
    former = np.where(state.radius < np.inf, state.radius, _FIRST_RADIUS * 100)
    radius = 100 * np.maximum(length, former) ** 1.8
    state.radius = np.minimum(np.maximum(radius, 256 * numbers.eps), _NEAR_STEP / 10)
    rows, used = np.nonzero(state.weights[:, :slots] > 0)
    offsets = np.where(state.steep[rows], 0, state.sources[rows, used] - state.here.point[rows])
    spans = largest(abs(offsets) / state.unit[rows]) + numbers.floor
    points = np.maximum(centre[rows] + offsets * (state.radius[rows] / spans), centre[rows] / 2)
    points = np.concatenate([centre, on_simplex(points, numbers)])
    models = model_near(oracle, points, np.concatenate([state.rows, state.rows[rows]]), numbers)
    there, around = models[:count], models[count:]

    mixed = numbers.full((count, n, n), 0)
    np.add.at(mixed, rows, around.hessian(numbers) * state.weights[rows, used, None, None])
    _move(state, slice(None), there, -mixed, numbers)
    state.losses[:], state.sources[:] = _loss(there)[:, None], there.point[:, None]
    state.losses[rows, used], state.sources[rows, used] = _loss(around), around.point
