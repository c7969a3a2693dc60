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
    closes,
    fitted_powers,
    largest,
    lowest,
    model_near,
    on_simplex,
    total,
    with_zeros,
)
from symloss.numeric.quadratic import Quadratic, solve_quadratic
from symloss.numeric.rows import Rows

_SPARE_PLANES = 4
_NEAR_GAIN = 1e-9
"""The optimum is near when a step promises to gain less than this."""
_FIRST_RADIUS, _WIDEST_RADIUS = 1e-7, 1e-4
_TINY_ENTRY = 1e-6
_SHARPEST = 1e4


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
        point = self.here.point
        bends = self.own_curvature * point > self.here.magnitude * (_TINY_ENTRY * 100)
        return bends & (point < self.unit * _TINY_ENTRY) & (self.radius < np.inf)


@dataclass
class _Step(Rows):
    change: Any
    trial: Any
    """Where the change leads, once the steep entries have followed their powers."""
    gain: Any
    """What the planes promise, in units of the objective."""
    excess: Any
    """The mixture of the planes, less the value times the cost."""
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
        moved = abs(step.trial - state.here.point) > state.here.point * numbers.eps**0.6
        settled = narrow[:, 0] & ~(moved & state.steep).any(axis=1)
        certified = settled & closes(step.excess, state.here, state.cost, numbers)
        # Rounding error may be too large for even a perfect bracket to close.
        hopeless = narrow[:, 0] & ~closes(step.excess * 0, state.here, state.cost / 4, numbers)
        if (over := certified | hopeless | ~is_finite(step.gain[:, 0]) | (remaining == 0)).any():
            best = np.where(step.length <= numbers.eps**0.7, step.trial, state.here.point)
            scale = state.here.magnitude
            rate = state.own_curvature * state.here.point / scale
            best = with_zeros(best, step.excess / scale, state.cost, rate, numbers)
            value = (state.here.value + step.gain) / total(cost[state.rows] * state.here.point)
            found[state.rows[over]] = Solution(value[:, 0], best, certified)[over]
            state, step = state[~over], step[~over]
        if len(state.rows):
            _probe(state, step, oracle, numbers)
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
        _softened(-here.hessian(numbers), here, numbers),
        numbers.full(cost.shape, 0),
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


def _softened(curvature: Any, here: Model, numbers: Floats) -> Any:
    """Cap the curvature, which is unbounded beside a cone's apex. Planes model that better."""
    n = curvature.shape[1]
    give = here.point**2 / (here.magnitude * _SHARPEST)
    own = abs(curvature.diagonal(axis1=1, axis2=2))
    sharp = largest(own * give)[:, 0] > 1
    # Rounding error must not make a large Hessian indefinite.
    curvature[:, range(n), range(n)] += (
        own * np.where(sharp, 64 * numbers.eps, numbers.eps**0.5)[:, None]
    )
    if sharp.any():
        system = np.eye(n, dtype=int) + curvature[sharp] * give[sharp, None]
        curvature[sharp] = numbers.solve(system, curvature[sharp])
    return curvature


def _best_step(state: _Bundle, numbers: Floats) -> _Step:
    here, point = state.here, state.here.point
    state.cost = state.cost / total(state.cost * point)
    (count, slots, n), unit, scale = state.losses.shape, state.unit, here.magnitude
    near = state.radius < np.inf
    excesses = state.losses - (here.value * state.cost)[:, None]
    slopes = excesses * (unit / scale)[:, None]
    tilts = 1 / np.maximum(abs(slopes).max(axis=2), 1)
    heights = (excesses @ point[..., None])[..., 0] / scale * tilts
    # Far from the optimum an entry falls gradually, since a steep one would be slow to climb back.
    steep = state.steep
    room = np.where(steep, 1, np.where(near, point, point * 0.9))
    damping = np.minimum(state.damping, state.radius) + numbers.eps**0.5
    # A steep entry has no bound. Instead its logarithm may about double, or rest on the floor.
    former = (state.weights[:, None, :slots] @ excesses)[:, 0]
    reach = np.where((point > numbers.floor) | (former > 0), 1 - numbers.log(point), numbers.eps)
    restraint = np.where(steep, abs(former) * unit**2 / (scale * point * reach), 0)
    metric = state.curvature * (unit / scale)[:, None] * unit[..., None]
    metric[:, range(n), range(n)] += damping + restraint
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
    force = largest(np.where(steep, 0, abs(metric @ change[..., None])[..., 0]))
    change = np.where(weights[:, slots:] > 0, -room, change * unit)
    curved = np.minimum(along_powers(point, change, state.powers, numbers), unit * _TINY_ENTRY * 10)
    trial = np.where(steep, curved, point + change)
    trial = on_simplex(np.maximum(trial, lowest(point, numbers)), numbers)
    length = largest(np.maximum(abs(change), abs(trial - point)) / unit)
    return _Step(change, trial, gain[:, None] * scale, excess, length, force)


def _probe(state: _Bundle, step: _Step, oracle: Oracle, numbers: Floats) -> None:
    """Take a plane on the way to the trial point, and go there unless the plane cuts the step off."""
    here, near = state.here, (state.radius < np.inf)[:, 0]
    share = np.minimum(numbers.divide(state.radius, step.length), 1)
    probe = on_simplex(here.point * (1 - share) + step.trial * share, numbers)
    there = model_near(oracle, probe, state.rows, numbers)
    loss, defined = _loss(there), there.is_defined
    rise = total((loss - here.value * state.cost) * (here.point + step.change))
    noise = here.magnitude * (16 * numbers.eps)
    sound = (rise >= step.gain / 4 - noise)[:, 0] & defined
    _add_plane(state, np.flatnonzero(defined), loss, there.point)

    easy = sound & (rise >= step.gain * 0.4)[:, 0]
    factor = np.where(easy, 0.2, np.where(defined, 1, 10))[:, None]
    state.damping = np.maximum(state.damping * factor, 1e-6)
    # A long step from a small neighbourhood may cross a kink, so look further before taking it.
    gain = step.gain / here.magnitude
    bold = (np.maximum(gain, step.length**2) > state.radius * 10)[:, 0]
    astray = near & ((sound & bold) | ~defined)
    wider = np.maximum(state.radius * 100, state.radius**0.75)
    state.radius[astray] = np.where(wider <= _WIDEST_RADIUS, wider, np.inf)[astray]
    arrived = near | (gain <= _NEAR_GAIN)[:, 0]
    if (rows := np.flatnonzero(sound & ~arrived)).size:
        there = state.here[rows] = there[rows]
        state.curvature[rows] = _softened(-there.hessian(numbers), there, numbers)
        state.powers[rows] *= 0
    if (rows := np.flatnonzero(sound & arrived & ~astray)).size:
        part = state[rows]
        miss = np.maximum(gain[rows], step.length[rows] ** 2)
        _resample(part, step.trial[rows], miss, oracle, numbers)
        state[rows] = part


def _add_plane(state: _Bundle, rows: Any, losses: Any, sources: Any) -> None:
    """Put new planes in the slots that have been idle longest."""
    slots = state.ages.shape[1]
    state.ages = np.where(state.weights[:, :slots] > 0, 0, state.ages + 1)
    slot = state.ages[rows].argmax(axis=1)
    state.losses[rows, slot], state.sources[rows, slot] = losses[rows], sources[rows]
    state.ages[rows, slot] = 0


def _into_pieces(state: _Bundle, rows: Any, slots: Any) -> Any:
    """Return, for each of these planes, a direction from the kink into the piece that it is from."""
    unit, point = state.unit[rows], state.here.point[rows]

    def scaled(direction: Any) -> Any:
        return direction / (largest(abs(direction) / unit) + 1e-300)

    # The way to its source may run along the kink, so add the way in which it falls below the rest.
    mixture = (state.weights[:, None, : state.ages.shape[1]] @ state.losses)[rows, 0]
    fall, free = (
        mixture - state.losses[rows, slots],
        np.where(point > unit * _TINY_ENTRY, unit**2, 0),
    )
    fall = (fall - total(fall * free) / total(free)) * free
    return scaled(np.where(state.steep[rows], 0, state.sources[rows, slots] - point)) + scaled(fall)


def _resample(state: _Bundle, centre: Any, miss: Any, oracle: Oracle, numbers: Floats) -> None:
    """Move to ``centre``, and take the planes in use again, in the same directions but nearer."""
    count, slots, n = state.losses.shape
    near = state.radius < np.inf
    # The centre is off the kink by about ``miss``, or by the error of the old planes.
    miss = np.maximum(miss, np.where(near, state.radius**2, _NEAR_GAIN / 10))
    state.radius = np.minimum(
        100 * np.maximum(miss - 64 * numbers.eps, 3 * numbers.eps), _WIDEST_RADIUS
    )
    rows, used = np.nonzero(state.weights[:, :slots] > 0)
    offsets = _into_pieces(state, rows, used) * state.radius[rows]
    points = np.maximum(centre[rows] + offsets, centre[rows] / 2)
    points = np.concatenate([centre, on_simplex(points, numbers)])
    models = model_near(oracle, points, np.concatenate([state.rows, state.rows[rows]]), numbers)
    there, around = models[:count], models[count:]

    mixed = numbers.full((count, n, n), 0)
    np.add.at(mixed, rows, around.hessian(numbers) * state.weights[rows, used, None, None])
    curvatures = (state.own_curvature, -mixed.diagonal(axis1=1, axis2=2))
    fit = fitted_powers(state.powers, (state.here.point, centre), curvatures, numbers)
    state.powers = np.where(
        near & (abs(numbers.log(centre / state.here.point)) > 1), fit, state.powers
    )
    state.here, state.curvature = there, _softened(-mixed, there, numbers)
    state.losses[:], state.sources[:] = _loss(there)[:, None], there.point[:, None]
    state.losses[rows, used], state.sources[rows, used] = _loss(around), around.point
