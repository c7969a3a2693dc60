"""An interior-point method, for optima at which some entries vanish together.

A mean of such entries is a cone there. Its slopes depend on their ratios, which projected steps
lose and the central path keeps.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from symloss.numeric.arithmetic import Floats
from symloss.numeric.concave import (
    SHARP,
    Model,
    Oracle,
    Solution,
    closes,
    every,
    excess_of,
    largest,
    model_near,
    on_simplex,
    total,
)
from symloss.numeric.newton import newton_steps, polished
from symloss.numeric.rows import Rows

_SHRINK = 1e-3
_SLIGHT = 2e-14
"""A barrier that has this share of the objective no longer moves the larger entries."""
_NOTHING = 1e-60
_MOST_STEPS, _MOST_DECADES = 160, 6
_SHORTEST = 1e-4
"""A row whose steps must be cut to this share is probably at a kink."""


@dataclass
class _Path(Rows):
    rows: Any
    cost: Any
    here: Model
    weight: Any
    """The weight of the barrier, which is the sum of the entries' logarithms."""
    length: Any
    """The share of the Newton step to try next."""


def follow_path(oracle: Oracle, cost: Any, start: Any) -> Solution:
    """Follow the central path from near ``start``. A row that stalls is returned uncertified."""
    numbers, (count, n) = oracle.numbers, cost.shape
    found, rows = Solution.unknown(start, numbers), np.arange(count)
    inside = on_simplex(start + on_simplex(1 / cost, numbers), numbers)
    here = last = model_near(oracle, inside, rows, numbers)
    state = _Path(rows, cost, here, here.magnitude / (4 * n), numbers.full((count, 1), 1))
    # Beyond this range of costs, an entry that is near the last weight may matter.
    state = state[here.is_defined & (np.ptp(np.log10(cost), axis=1) < _MOST_DECADES)]
    for _ in range(_MOST_STEPS):
        if not len(state.rows):
            break
        here, point = state.here, state.here.point
        spent = total(state.cost * point)
        excess, pull = excess_of(here, state.cost), 1 / point - n * state.cost / spent
        noise = here.magnitude * (64 * numbers.eps)
        off = abs(excess + state.weight * pull) > np.maximum(state.weight / (2 * point), noise)
        is_central = every(~off)[:, None]
        # A row that is on the path goes along its tangent, and any other goes back to it.
        side = np.where(is_central, 0, excess) + state.weight * pull
        step = _response(state, side, numbers)
        going = state.length[:, 0] > _SHORTEST
        if len(near := np.flatnonzero(is_central & (state.weight <= here.magnitude * _SLIGHT))):
            limit, last[state.rows[near]] = _limit(state[near], step[near], oracle, numbers)
            found[state.rows[near]], going[near] = limit, ~limit.certified
        if not going.all():
            state, step, is_central = state[going], step[going], is_central[going]
        if len(step):
            _move(state, step, is_central, oracle, numbers)
    return polished(found, oracle, cost, last, last.point)


def _response(state: _Path, side: Any, numbers: Floats) -> Any:
    """Return the Newton step, of the ratio and the barrier together, for the slopes ``side``."""
    here = state.here
    damping = state.weight / here.point**2 + here.magnitude * numbers.share(0.5)
    # A cone's factors are huge, and would spoil the solve unless they were scaled alike.
    size = np.sqrt(total(here.right**2 / (damping - here.diagonal)[:, None]))
    size = np.where(size > 0, size, 1)
    balanced = replace(here, left=here.left * size, right=here.right / size)
    return newton_steps(balanced, side[:, None], here.point > 0, damping, numbers)[:, 0]


def _move(state: _Path, step: Any, is_central: Any, oracle: Oracle, numbers: Floats) -> None:
    """Lower the weight of each row on the path. Elsewhere, step if ratio and barrier rise."""
    here = state.here
    rate = step / here.point
    # An entry that the barrier holds up is a power of its weight, and any other is linear in it.
    along = np.where(rate > 0.25, _SHRINK ** np.minimum(rate, 1), 1 - rate)
    back = 1 + rate * state.length / np.maximum(largest(-rate) / 0.9, 1)
    trial = here.point * np.where(is_central, along, back)
    there = model_near(oracle, trial / total(trial), state.rows, numbers)
    spent = total(state.cost * there.point) / total(state.cost * here.point)
    barrier = total(np.log(there.point / (here.point * spent)))
    rise = there.value / spent - here.value + state.weight * barrier
    rises = is_central | (rise >= here.magnitude * (-16 * numbers.eps))
    failed = ~(rises[:, 0] & there.is_defined)
    if failed.any():
        there[failed] = here[failed]
    state.here, state.weight = there, np.where(is_central, state.weight * _SHRINK, state.weight)
    state.length = np.where(failed[:, None], state.length / 4, np.minimum(state.length * 4, 1))


def _limit(state: _Path, tangent: Any, oracle: Oracle, numbers: Floats) -> tuple[Solution, Model]:
    """Try the end of the path: each entry has stopped moving, or falls with the weight to 0."""
    point = state.here.point
    vanishes = tangent > point / 4
    # The barrier's last push keeps a steep slope clear of its rounding error, for the bracket.
    trial = np.where(vanishes, point * _NOTHING, point)
    there = model_near(oracle, trial / total(trial), state.rows, numbers)
    spent = total(state.cost * there.point)
    certified = closes(excess_of(there, state.cost), there, state.cost / spent, numbers)
    certified &= (vanishes | (abs(tangent) <= point * numbers.share(SHARP))).all(axis=1)
    # On a very flat peak, rounding error in the slopes would move the point far.
    noise = there.magnitude * np.cos(np.arange(point.shape[1])) * (64 * numbers.eps)
    sharp = largest(abs(_response(state, noise, numbers)))[:, 0] <= numbers.share(SHARP)
    # A slope that steepens all the way down is a cusp's, which holds its entries above 0.
    is_seen = vanishes & (abs(there.own_curvature) < np.inf)
    before, after = (
        largest(np.where(is_seen, at.own_curvature * at.point, 0)) for at in (state.here, there)
    )
    sharp &= (after <= 2 * before + there.magnitude * numbers.share(0.5))[:, 0]
    best = np.where(vanishes, 0, point - tangent)
    found = Solution((there.value / spent)[:, 0], best / total(best), certified, certified & sharp)
    return found, there
