"""A bundle method for objectives with kinks, which needs no knowledge of where they are.

Each supergradient is a plane above the objective, and a step maximises the least plane, bent by
the Hessian. Far from the optimum, a step that falls short adds its plane to the bundle. Near it,
the planes are taken afresh at every step, from a neighbourhood that shrinks faster than linearly.
They are then the tied pieces at one point, and the steps are Newton's for the conditions on them.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from symloss.numeric.arithmetic import Floats, arithmetic_of, is_finite
from symloss.numeric.concave import (
    SHARP,
    Model,
    Oracle,
    Solution,
    closes,
    largest,
    model_near,
    on_simplex,
    scale_of,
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
_FAINT = 1000
"""An entry within so many rounding errors of 0 is too small to matter to a plane."""
_SHARPEST = 100


@dataclass
class _Bundle(Rows):
    rows: Any
    cost: Any
    """The cost, scaled to a mean of 1 under the point."""
    here: Model
    curvature: Any
    """Minus the Hessian; near the optimum, that of the tied pieces' mixture."""
    reach: Any
    """By what share a step may change the logarithm of a tiny entry."""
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
        drag = -_loss(self.here) / self.here.magnitude
        return 1 / np.maximum(np.maximum(self.cost, drag), 1)

    @property
    def scale(self) -> Any:
        return scale_of(self.here, self.cost)

    @property
    def own_curvature(self) -> Any:
        return self.curvature.diagonal(axis1=1, axis2=2)

    @property
    def tiny(self) -> Any:
        return self.here.point < self.unit * _TINY_ENTRY

    @property
    def mixture(self) -> Any:
        """The planes in use, averaged."""
        return (self.weights[:, None, : self.ages.shape[1]] @ self.losses)[:, 0]

    @property
    def excess(self) -> Any:
        """The slopes of that mixture towards the vertices. At the optimum none is positive."""
        return self.mixture - self.here.value * self.cost

    @property
    def conic(self) -> Any:
        """The vanishing entries whose slopes depend only on their ratios, as in sqrt(q1 q2).

        They are 0 at the optimum, but it is their ratios that certify it.
        """
        point = self.here.point
        radial = (self.curvature @ (point * self.tiny)[..., None])[..., 0]
        return self.steep & (abs(radial) < self.own_curvature * point * _TINY_ENTRY)

    @property
    def steep(self) -> Any:
        """The tiny entries whose slope is infinite at 0, which no plane can model."""
        bends = self.own_curvature * self.here.point > self.scale * (_TINY_ENTRY * 100)
        return bends & self.tiny & (self.radius < np.inf)


@dataclass
class _Step(Rows):
    change: Any
    trial: Any
    """Where the change leads, once the steep entries have moved geometrically."""
    gain: Any
    """What the planes promise, in units of the objective."""
    length: Any
    force: Any
    """The size of the slope that the step answers, relative to the objective."""


def climb_kinks(oracle: Oracle, cost: Any, start: Any) -> Solution:
    """Climb from ``start``. A row whose bracket does not close is returned uncertified."""
    numbers = arithmetic_of(cost)
    found = Solution.unknown(start, numbers)
    for state, step, certified in _climbed(oracle, cost, start):
        here = state.here
        best = np.where(step.length <= numbers.eps**0.7, step.trial, here.point)
        best = np.where(state.conic & certified[:, None], best * 0, best)
        excess, rate = (
            state.excess / here.magnitude,
            state.own_curvature * here.point / here.magnitude,
        )
        value = (here.value + step.gain) / total(cost[state.rows] * here.point)
        best = with_zeros(best, excess, state.cost, rate, numbers)
        sharp = step.length[:, 0] <= numbers.eps**SHARP
        found[state.rows] = Solution(value[:, 0], best, certified, sharp)
    return found


def tied_pieces(oracle: Oracle, cost: Any, optimum: Any) -> tuple[Any, Any]:
    """Return the weights of the n planes that certify an optimum, and a way into each's piece."""
    count, n = cost.shape
    weights, offsets = np.full((count, n), np.nan), np.zeros((count, n, n))
    for state, _, _ in _climbed(oracle, cost, optimum):
        each = np.arange(len(state.rows))[:, None]
        heaviest = np.argsort(-state.weights[:, : n + _SPARE_PLANES], axis=1)[:, :n]
        weights[state.rows] = state.weights[each, heaviest]
        ways = state.sources[each, heaviest] - state.here.point[:, None]
        offsets[state.rows] = ways / state.radius[..., None]
    return weights, offsets


def _climbed(oracle: Oracle, cost: Any, start: Any) -> Iterator[tuple[_Bundle, _Step, Any]]:
    """Yield rows as they finish, with their last step and whether their brackets have closed."""
    numbers = arithmetic_of(cost)
    count, n = cost.shape
    state = _opened(model_near(oracle, start, np.arange(count), numbers), cost, numbers)
    for remaining in range(150 + 25 * n + numbers.bits // 4, -1, -1):
        if not len(state.rows):
            break
        step = _best_step(state, numbers)
        here, excess = state.here, state.excess
        certified = _has_settled(state, step, numbers) & closes(excess, here, state.cost, numbers)
        # Rounding error may be too large for even a perfect bracket to close.
        stalled = (step.gain <= here.magnitude * (64 * numbers.eps))[:, 0]
        hopeless = stalled & ~closes(excess * 0, here, state.cost / 2, numbers)
        hopeless |= (state.damping > 1e6)[:, 0] | (state.reach < 1e-9)[:, 0]
        if (over := certified | hopeless | ~is_finite(step.gain[:, 0]) | (remaining == 0)).any():
            yield state[over], step[over], certified[over]
            state, step = state[~over], step[~over]
        if len(state.rows):
            _probe(state, step, oracle, numbers)


def _has_settled(state: _Bundle, step: _Step, numbers: Floats) -> Any:
    """Say where the point is as good as rounding allows, in its tiny entries' own digits too."""
    still = (step.length <= numbers.eps**0.7) | (step.force <= numbers.level * 128)
    moved = abs(step.trial - state.here.point) > state.here.point * numbers.eps**0.6
    sloped = abs(state.excess) * state.unit > state.scale * numbers.eps**0.7
    gone = state.conic & (state.here.point <= state.unit * (_FAINT * numbers.eps))
    narrow = still & (state.radius <= numbers.eps**0.75)
    return narrow[:, 0] & ~(moved & sloped & state.tiny & ~gone).any(axis=1)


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
        _softened(-here.hessian(numbers), here, _FIRST_RADIUS, numbers),
        numbers.full((count, 1), 1),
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


def _softened(curvature: Any, here: Model, radius: Any, numbers: Floats) -> Any:
    """Cap the curvature, which is unbounded beside a cone's apex. Planes model that better."""
    n = curvature.shape[1]
    give = here.point**2 / (here.magnitude * _SHARPEST)
    own = abs(curvature.diagonal(axis1=1, axis2=2))
    sharp = (largest(own * give) > np.maximum(100, 1e-6 / radius))[:, 0]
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
    (count, slots, n), unit, scale = state.losses.shape, state.unit, state.scale
    near = state.radius < np.inf
    excesses = state.losses - (here.value * state.cost)[:, None]
    slopes = excesses * (unit / scale)[:, None]
    tilts = 1 / np.maximum(abs(slopes).max(axis=2), 1)
    heights = (excesses @ point[..., None])[..., 0] / scale * tilts
    # Far from the optimum an entry falls gradually, since a steep one would be slow to climb back.
    # Conic entries fall together, in a straight line, for as long as the planes can tell.
    conic = state.conic
    falling = conic & (point > unit * (_FAINT * numbers.eps))
    steep = state.steep & ~falling
    room = np.where(steep, 1, np.where(near, point, point * 0.9))
    room = np.where(falling, point * (1 - numbers.exp(-4 * np.minimum(state.reach, 2))), room)
    damping = np.minimum(state.damping, state.radius) + numbers.eps**0.5
    # A steep entry has no bound. It is restrained instead, and wholly if it has got to 0.
    former, reach = state.excess, state.reach * (1 - numbers.log(point))
    reach = np.where(conic & steep, np.minimum(state.reach, 1), reach)
    slack = np.where(((point > numbers.floor) & ~conic) | (former > 0), reach, numbers.eps)
    restraint = np.where(steep, abs(former) * unit**2 / (scale * point * slack), 0)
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
    state.weights = weights
    force = largest(np.where(steep, 0, abs(metric @ change[..., None])[..., 0]))
    change = np.where(weights[:, slots:] > 0, -room, change * unit)
    geometric = np.minimum(point * numbers.exp(change / point), unit * _TINY_ENTRY * 10)
    trial = np.maximum(np.where(steep, geometric, point + change), point * numbers.exp(-reach))
    trial = on_simplex(trial, numbers)
    length = largest(np.maximum(abs(change), abs(trial - point)) / unit)
    return _Step(change, trial, gain[:, None] * scale, length, force)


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
    state.damping = (
        state.damping
        * np.where(
            easy, np.where(state.damping[:, 0] < 1e-12, 1e-3, 0.2), np.where(defined, 1, 10)
        )[:, None]
    )
    state.reach[~defined] /= 8
    # A long step from a small neighbourhood may cross a kink, so look further before taking it.
    miss = np.maximum((step.gain - 4 * noise) / state.scale, step.length**2)
    bold = (miss > state.radius * 10)[:, 0]
    astray = near & sound & bold
    wider = np.maximum(state.radius * 100, state.radius**0.75)
    state.radius[astray] = np.where(wider <= _WIDEST_RADIUS, wider, np.inf)[astray]
    arrived = near | (miss <= _NEAR_GAIN)[:, 0]
    if (rows := np.flatnonzero(sound & ~arrived)).size:
        there = state.here[rows] = there[rows]
        state.curvature[rows] = _softened(-there.hessian(numbers), there, _FIRST_RADIUS, numbers)
    if (rows := np.flatnonzero(sound & arrived & ~astray)).size:
        part = state[rows]
        _resample(part, step.trial[rows], miss[rows], oracle, numbers)
        # A tiny entry that falls too far costs almost nothing, but its slope soars.
        before, after = (largest(b.excess * b.unit / b.scale * b.tiny) for b in (state[rows], part))
        kept = (after <= 2 * before + 2)[:, 0] & part.here.is_defined
        state[rows[kept]] = part[kept]
        state.reach[rows] = np.minimum(state.reach[rows] * np.where(kept, 2, 0.125)[:, None], 8)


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
    fall = state.mixture[rows] - state.losses[rows, slots]
    free = np.where(state.tiny[rows], 0, unit**2)
    fall = (fall - total(fall * free) / total(free)) * free
    return scaled(np.where(state.steep[rows], 0, state.sources[rows, slots] - point)) + scaled(fall)


def _resample(state: _Bundle, centre: Any, miss: Any, oracle: Oracle, numbers: Floats) -> None:
    """Move to ``centre``, and take the planes in use again, in the same directions but nearer."""
    count, slots, n = state.losses.shape
    # The centre is off the kink by about ``miss``, or by the error of the old planes.
    miss = np.maximum(miss, np.where(state.radius < np.inf, state.radius**2, _NEAR_GAIN / 10))
    state.radius = np.minimum(100 * np.maximum(miss, 3 * numbers.eps), _WIDEST_RADIUS)
    rows, used = np.nonzero(state.weights[:, :slots] > 0)
    offsets = _into_pieces(state, rows, used) * state.radius[rows]
    points = np.maximum(centre[rows] + offsets, centre[rows] / 2)
    points = np.concatenate([centre, on_simplex(points, numbers)])
    models = model_near(oracle, points, np.concatenate([state.rows, state.rows[rows]]), numbers)
    there, around = models[:count], models[count:]

    mixed = numbers.full((count, n, n), 0)
    np.add.at(mixed, rows, around.hessian(numbers) * state.weights[rows, used, None, None])
    state.here, state.curvature = there, _softened(-mixed, there, state.radius, numbers)
    # The idle slots take copies, since the centre's own plane may be a blend of tied pieces.
    owners, first = np.unique(rows, return_index=True)
    for store, fresh in ((state.losses, _loss(around)), (state.sources, around.point)):
        store[owners] = fresh[first, None]
        store[rows, used] = fresh
