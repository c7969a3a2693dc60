"""A bundle method for objectives with kinks, which needs no knowledge of where they are.

Each supergradient is a plane above the objective, and a step maximises the least plane, bent by
the Hessian. Far from the optimum, a step that falls short adds its plane to the bundle. Near it,
the planes are taken afresh at every step, from a neighbourhood that shrinks faster than linearly.
They are then the tied pieces at one point, and the steps are Newton's for the conditions on them.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from symloss.numeric.arithmetic import Floats, is_finite
from symloss.numeric.concave import (
    CERTIFIED,
    SHAKE,
    SHARP,
    Model,
    Oracle,
    Solution,
    closes,
    largest,
    model_near,
    on_simplex,
    total,
    with_zeros,
)
from symloss.numeric.digits import LEFT_OVER, has_digits, leeway_of, noise_of, patterns
from symloss.numeric.planes import Bundle, Step, best_step

_STEPS, _STEPS_A_CLASS = 150, 25
_MOST_IDLE_STEPS = 40
_STALLS, _STALLS_A_CLASS = 12, 4
_SPARE_PLANES = 4
_STEP_ULPS = 64
_NEAR = 1e-9
"""The optimum is near when a step promises to gain less than this."""
_FIRST_RADIUS, _WIDEST_RADIUS = 1e-7, 1e-4
_SHARPEST = 100
"""The relative curvature that is left beside a cone's apex."""


def climb_kinks(oracle: Oracle, cost: Any, start: Any) -> Solution:
    """Climb from ``start``. A row whose bracket does not close is returned uncertified."""
    numbers = oracle.numbers
    found = Solution.unknown(start, numbers)
    for bundle, step, certified in _climbed(oracle, cost, start):
        here, size = bundle.here, bundle.here.magnitude
        best = np.where(step.length <= numbers.share(0.7), step.trial, here.point)
        gone = bundle.conic & (bundle.faint(numbers) | ~_pays_its_way(bundle))
        gone &= gone.sum(axis=1, keepdims=True) > 1  # It takes two entries to form a cone.
        gone |= bundle.faint(numbers) & (bundle.idle > _MOST_IDLE_STEPS)[:, None]
        best = np.where(gone & certified[:, None], best * 0, best)
        best = with_zeros(best, bundle.excess / size, bundle.cost, bundle.stiffness / size, numbers)
        value = (here.value + step.gain) / total(cost[bundle.rows] * here.point)
        sharp = certified & (step.length[:, 0] <= numbers.share(SHARP))
        if oracle.shaken is not None and len(rows := np.flatnonzero(sharp)):
            sharp[rows] = _has_digits(oracle, bundle[rows], step.trial[rows], best[rows])
        found[bundle.rows] = Solution(value[:, 0], best, certified, sharp)
    return found


def _has_digits(oracle: Any, bundle: Bundle, trial: Any, point: Any) -> Any:
    """Say where each entry of ``point`` has its own digits, from the steps for shaken planes."""
    numbers, (rows, slots) = oracle.numbers, np.nonzero(bundle.weights > 0)
    plain, shaken = oracle.shaken(bundle.sources[rows, slots], bundle.rows[rows])
    samples = shaken.loss - plain.loss
    # A plane is rounded too, class by class, and a large value then swamps its slopes.
    rounding = abs(plain.loss) * (SHAKE * numbers.eps / 2)
    samples = samples + rounding * patterns(len(samples), point)[:, None]
    errors = numbers.full((len(point), len(samples), *bundle.losses.shape[1:]), 0)
    errors[rows, :, slots] = samples.transpose(1, 0, 2)

    def respond(some: Any, changes: Any) -> Any:
        count, sides = changes.shape[:2]
        copies = bundle[some.repeat(sides)]
        copies.losses = copies.losses + changes.reshape(count * sides, -1, point.shape[1])
        return best_step(copies, numbers).trial.reshape(count, sides, -1) - trial[some, None]

    moves = noise_of(respond(np.arange(len(point)), errors).transpose(1, 0, 2))
    moves += abs(trial - point) + abs(trial - bundle.here.point) * LEFT_OVER
    noise = noise_of((errors.transpose(1, 0, 2, 3) * bundle.weights[..., None]).sum(axis=2))
    leeway = leeway_of(bundle.here, bundle.cost, oracle.scores[bundle.rows])
    gone = (point == 0) & (bundle.here.point > numbers.floor)
    slopes = bundle.excess + _rise_towards_zero(oracle, bundle, gone)

    def shifts(some: Any, changes: Any) -> Any:
        """A step's own rounding error must not pass for the input's, beside a tiny entry."""
        return np.maximum(abs(respond(some, changes)) - _STEP_ULPS * numbers.eps, 0)

    return has_digits(point, moves, slopes, noise, leeway, shifts, numbers)


def _rise_towards_zero(oracle: Any, bundle: Bundle, gone: Any) -> Any:
    """Return how far the slopes rise as some entries shrink together, as at a cusp."""
    rises = 0 * bundle.cost
    rows, slots = np.nonzero((bundle.weights > 0) & gone.any(axis=1, keepdims=True))
    if len(rows):
        shrunk = bundle.sources[rows, slots] * np.where(gone[rows], oracle.numbers.eps**2, 1)
        deeper = oracle.shaken(on_simplex(shrunk, oracle.numbers), bundle.rows[rows])[0]
        changes = deeper.loss - bundle.losses[rows, slots]
        np.add.at(rises, rows, changes * bundle.weights[rows, slots, None])
    return np.maximum(rises, 0)


def tied_pieces(oracle: Oracle, cost: Any, optimum: Any) -> tuple[Any, Any]:
    """Return the weights of the n planes that certify an optimum, and the ways to their pieces."""
    count, n = cost.shape
    weights, ways = np.full((count, n), np.nan), np.zeros((count, n, n))
    for bundle, _, _ in _climbed(oracle, cost, optimum):
        heaviest = np.arange(len(bundle.rows))[:, None], np.argsort(-bundle.weights, axis=1)[:, :n]
        offsets = bundle.sources[heaviest] - bundle.here.point[:, None]
        weights[bundle.rows] = bundle.weights[heaviest]
        ways[bundle.rows] = offsets / bundle.radius[..., None]
    return weights, ways


def _climbed(oracle: Oracle, cost: Any, start: Any) -> Iterator[tuple[Bundle, Step, Any]]:
    """Yield rows as they finish, with their last step and whether their brackets have closed."""
    numbers = oracle.numbers
    count, n = cost.shape
    bundle = _opened(model_near(oracle, start, np.arange(count), numbers), cost, numbers)
    for remaining in range(_STEPS + _STEPS_A_CLASS * n + numbers.bits // 4, -1, -1):
        if not len(bundle.rows):
            break
        step = best_step(bundle, numbers)
        bundle.keep_proof()
        certified = _is_certified(bundle, step, numbers)
        if (over := certified | _is_hopeless(bundle, step, numbers) | (remaining == 0)).any():
            yield bundle[over], step[over], certified[over]
            bundle, step = bundle[~over], step[~over]
        if len(bundle.rows):
            _probe(bundle, step, oracle, numbers)


def _opened(here: Model, cost: Any, numbers: Floats) -> Bundle:
    count, n = cost.shape
    slots = n + _SPARE_PLANES
    bundle = Bundle(
        rows=np.arange(count),
        cost=cost,
        here=here,
        curvature=_softened(-here.hessian(numbers), here, _FIRST_RADIUS, numbers),
        losses=here.loss[:, None].repeat(slots, axis=1),
        sources=here.point[:, None].repeat(slots, axis=1),
        ages=np.zeros((count, slots), int),
        weights=numbers.array(np.eye(1, slots)).repeat(count, axis=0),
        pressures=numbers.full((count, n), 0),
        proof=here.loss,
        idle=np.zeros(count, int),
        least_gain=numbers.full(count, np.inf),
        stalls=np.zeros(count, int),
        damping=numbers.full((count, 1), 0.1),
        radius=numbers.full((count, 1), _FIRST_RADIUS),
        reach=numbers.full((count, 1), 1),
    )
    return bundle[here.is_defined]


def _is_certified(bundle: Bundle, step: Step, numbers: Floats) -> Any:
    """Say where the bracket closes, and the point is as good as rounding allows."""
    here, point = bundle.here, bundle.here.point
    still = (step.length <= numbers.share(0.7)) | (step.force <= numbers.level * 128)
    settled = (still & (bundle.radius <= numbers.share(0.75)))[:, 0]
    # Tiny entries are to have their own digits too.
    moves = abs(step.trial - point) > point * numbers.share(CERTIFIED)
    slopes = abs(bundle.excess) * bundle.unit > bundle.scale * numbers.share(0.7)
    gone = bundle.conic & bundle.faint(numbers)
    exact = ~(bundle.tiny & moves & slopes & ~gone).any(axis=1)
    # At a corner where kinks meet they may never settle, but earlier planes still bound the value.
    bundle.idle += (step.length <= numbers.share(0.7))[:, 0]
    former = closes(bundle.proof - here.value * bundle.cost, here, bundle.cost, numbers)
    current = closes(bundle.excess, here, bundle.cost, numbers)
    return settled & ((exact & current) | (former & (bundle.idle > _MOST_IDLE_STEPS)))


def _is_hopeless(bundle: Bundle, step: Step, numbers: Floats) -> Any:
    """Say where steps fail or cycle, or rounding would keep even a perfect bracket open."""
    gain = step.gain[:, 0]
    spent = gain <= bundle.here.magnitude[:, 0] * (64 * numbers.eps)
    noisy = spent & ~closes(bundle.cost * 0, bundle.here, bundle.cost / 2, numbers)
    advances = spent | ~bundle.is_near[:, 0] | (gain < bundle.least_gain / 2)
    bundle.least_gain = np.where(advances, gain, bundle.least_gain)
    bundle.stalls = np.where(advances, 0, bundle.stalls + 1)
    cycles = bundle.stalls > _STALLS + _STALLS_A_CLASS * bundle.cost.shape[1]
    failing = ((bundle.damping > 1e6) | (bundle.reach < 1e-9))[:, 0]
    return noisy | cycles | failing | ~is_finite(gain)


def _softened(curvature: Any, here: Model, radius: Any, numbers: Floats) -> Any:
    """Cap the curvature, which is unbounded beside a cone's apex. Planes model that better."""
    n = curvature.shape[1]
    give = here.point**2 / (here.magnitude * _SHARPEST)
    own = abs(curvature.diagonal(axis1=1, axis2=2))
    is_apex = largest(own * give) > np.maximum(100, 1e-6 / radius)
    # Rounding error must not make a large Hessian indefinite.
    curvature[:, range(n), range(n)] += own * np.where(
        is_apex, 64 * numbers.eps, numbers.share(0.5)
    )
    if (rows := np.flatnonzero(is_apex)).size:
        system = np.eye(n, dtype=int) + curvature[rows] * give[rows, None]
        curvature[rows] = numbers.solve(system, curvature[rows])
    return curvature


def _probe(bundle: Bundle, step: Step, oracle: Oracle, numbers: Floats) -> None:
    """Take a plane on the way to the trial point, and go there unless it cuts the step off."""
    here, near = bundle.here, bundle.is_near[:, 0]
    # Near the optimum it is taken at the radius, even past a short step: well inside one piece.
    share = np.where(
        bundle.is_near & (step.length > 0), numbers.divide(bundle.radius, step.length), 1
    )
    share = np.where(bundle.tiny, np.minimum(share, 1), share)
    probe = here.point * (1 - share) + step.trial * share
    probe = on_simplex(np.where(share > 1, np.maximum(probe, here.point / 2), probe), numbers)
    there = model_near(oracle, probe, bundle.rows, numbers)
    rise = total((there.loss - here.value * bundle.cost) * (here.point + step.change))
    noise, defined = here.magnitude * (16 * numbers.eps), there.is_defined
    sound = defined & (rise >= step.gain / 4 - noise)[:, 0]
    bundle.add(np.flatnonzero(defined), there)

    easy = sound & (rise >= step.gain * 0.4)[:, 0]
    bundle.damping[easy] *= np.where(bundle.damping[easy] < 1e-12, 1e-3, 0.2)
    bundle.damping[~defined] *= 10
    bundle.reach[~defined] /= 8
    # The trial point will miss a known kink by about this much.
    miss = np.maximum((step.gain - 4 * noise) / bundle.scale, step.length**2)
    # A long step from a small neighbourhood may cross another, so look further before taking it.
    bold = near & sound & (miss > bundle.radius * 10)[:, 0]
    wider = np.maximum(bundle.radius * 100, bundle.radius**0.75)
    bundle.radius[bold] = np.where(wider <= _WIDEST_RADIUS, wider, np.inf)[bold]

    arrived = near | (miss <= _NEAR)[:, 0]
    if (rows := np.flatnonzero(sound & ~arrived)).size:
        there = bundle.here[rows] = there[rows]
        bundle.curvature[rows] = _softened(-there.hessian(numbers), there, _FIRST_RADIUS, numbers)
    if (rows := np.flatnonzero(sound & arrived & ~bold)).size:
        moved = bundle[rows]
        before = _greatest_tiny_slope(moved)
        _resample(moved, step.trial[rows], miss[rows], oracle, numbers)
        # A tiny entry that falls too far costs almost nothing, but its slope soars.
        kept = (_greatest_tiny_slope(moved) <= 2 * before + 2) & moved.here.is_defined
        bundle[rows[kept]] = moved[kept]
        bundle.reach[rows] = np.minimum(bundle.reach[rows] * np.where(kept, 2, 1 / 8)[:, None], 8)


def _greatest_tiny_slope(bundle: Bundle) -> Any:
    return (bundle.excess * bundle.unit / bundle.scale * bundle.tiny).max(axis=1)


def _resample(bundle: Bundle, centre: Any, miss: Any, oracle: Oracle, numbers: Floats) -> None:
    """Move to ``centre``, and take the planes in use again, from their pieces but nearer."""
    count, n = centre.shape
    # The old planes' own error adds to the miss.
    miss = np.maximum(miss, np.where(bundle.is_near, bundle.radius**2, _NEAR / 10))
    bundle.radius = np.minimum(100 * np.maximum(miss, 3 * numbers.eps), _WIDEST_RADIUS)
    rows, slots = np.nonzero(bundle.weights > 0)
    points = centre[rows] + _into_pieces(bundle, rows, slots) * bundle.radius[rows]
    points = np.concatenate([centre, on_simplex(np.maximum(points, centre[rows] / 2), numbers)])
    models = model_near(oracle, points, np.concatenate([bundle.rows, bundle.rows[rows]]), numbers)
    there, around = models[:count], models[count:]

    mixed, hessians = numbers.full((count, n, n), 0), around.hessian(numbers)
    np.add.at(mixed, rows, hessians * bundle.weights[rows, slots, None, None])
    bundle.here, bundle.curvature = there, _softened(-mixed, there, bundle.radius, numbers)
    owners, first = np.unique(rows, return_index=True)
    planes = _carried(around, hessians, centre[rows], numbers)
    for store, fresh in ((bundle.losses, planes), (bundle.sources, around.point)):
        store[owners] = fresh[first, None]
        store[rows, slots] = fresh
    # The centre's own plane is left out if the others touch there, as it may be a blend of them.
    height = total(bundle.mixture * centre) - there.value
    is_loose = height > there.magnitude * (100 * bundle.radius**2 + 16 * numbers.eps)
    bundle.add(np.flatnonzero(is_loose), there)


def _carried(around: Model, hessians: Any, centre: Any, numbers: Floats) -> Any:
    """Return each plane as at ``centre``, if that is very near, so as not to bias a step."""
    change = (hessians @ (centre - around.point)[..., None])[..., 0]
    change -= total(change * around.point)
    is_near = total(abs(change) * around.point) <= around.magnitude * numbers.share(CERTIFIED)
    return around.loss + np.where(is_near & is_finite(change), change, 0)


def _into_pieces(bundle: Bundle, rows: Any, slots: Any) -> Any:
    """Return, for each of these planes, a direction from the kink into its piece."""
    unit = bundle.unit[rows]

    def scaled(direction: Any) -> Any:
        return direction / (largest(abs(direction) / unit) + 1e-300)

    way = np.where(bundle.steep[rows], 0, bundle.sources[rows, slots] - bundle.here.point[rows])
    # The way to its source may run along the kink, so add the way in which it falls below the rest.
    fall = bundle.mixture[rows] - bundle.losses[rows, slots]
    free = np.where(bundle.tiny[rows], 0, unit**2)
    return scaled(way) + scaled((fall - total(fall * free) / total(free)) * free)


def _pays_its_way(bundle: Bundle) -> Any:
    """Say where a small cone earns what it costs, as one that is tied at a kink may."""
    held = np.where(bundle.conic, bundle.here.point, 0)
    spent = total(bundle.cost * held) * abs(bundle.here.value)
    return (abs(total(bundle.excess * held)) < spent * 1e-3) & (
        spent > bundle.here.magnitude * 1e-9
    )
