"""An interior-point method, for optima at which some entries vanish together.

A mean of such entries is a cone there. Its slopes depend on their ratios, which projected steps
lose and the central path keeps.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from symloss.numeric.arithmetic import Floats, arithmetic_of
from symloss.numeric.concave import (
    SHARP,
    Model,
    Oracle,
    Solution,
    closes,
    excess_of,
    largest,
    model_near,
    on_simplex,
    total,
)
from symloss.numeric.newton import newton_step
from symloss.numeric.rows import Rows

_SHRINK = 1 / 32
_LAST_WEIGHT = 2e-14
"""Below this, the steps are mostly rounding error."""
_MOST_STEPS, _MOST_DECADES = 120, 6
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
    numbers, (count, n) = arithmetic_of(cost), cost.shape
    found, rows = Solution.unknown(start, numbers), np.arange(count)
    here = model_near(
        oracle, on_simplex(start + on_simplex(1 / cost, numbers), numbers), rows, numbers
    )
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
        is_central = ~off.any(axis=1, keepdims=True)
        is_done = (is_central & (state.weight <= here.magnitude * _LAST_WEIGHT))[:, 0]
        # With the last weight in its curvature, one step takes a vanishing entry to the next.
        damping = state.weight / point**2 + here.magnitude * numbers.eps**0.5
        state.weight = np.where(is_central, state.weight * _SHRINK, state.weight)
        step = newton_step(
            _balanced(here, damping), excess + state.weight * pull, point > 0, damping, numbers
        )
        if is_done.any():
            found[state.rows[is_done]] = _conclude(state[is_done], step[is_done], numbers)
        going = ~is_done & (state.length > _SHORTEST)[:, 0]
        state, step = (state, step) if going.all() else (state[going], step[going])
        if len(step):
            _move(state, step, oracle, numbers)
    return found


def _balanced(model: Model, damping: Any) -> Model:
    """Scale the Hessian's factors alike. Those of a cone are huge, and would spoil the solve."""
    size = np.sqrt(total(model.right**2 / (damping - model.diagonal)[:, None]))
    size = np.where(size > 0, size, 1)
    return replace(model, left=model.left * size, right=model.right / size)


def _move(state: _Path, step: Any, oracle: Oracle, numbers: Floats) -> None:
    """Take each step, short of the boundary, if the ratio and the barrier together rise."""
    here = state.here
    step = step * (state.length / np.maximum(largest(-step / here.point) / (1 - _SHRINK / 2), 1))
    trial = here.point + step
    there = model_near(oracle, trial / total(trial), state.rows, numbers)
    spent = total(state.cost * there.point) / total(state.cost * here.point)
    barrier = total(numbers.log(there.point / (here.point * spent)))
    rise = there.value / spent - here.value + state.weight * barrier
    failed = ~((rise >= here.magnitude * (-16 * numbers.eps))[:, 0] & there.is_defined)
    if failed.any():
        there[failed] = here[failed]
    state.here = there
    state.length = np.where(failed[:, None], state.length / 4, np.minimum(state.length * 4, 1))


def _conclude(state: _Path, step: Any, numbers: Floats) -> Solution:
    """Put at 0 the entries that only the barrier holds up, and take back what they cost."""
    here, excess = state.here, excess_of(state.here, state.cost)
    spent = total(state.cost * here.point)
    certified = closes(excess, here, state.cost / spent, numbers)
    vanishes = -excess > here.magnitude * here.point * 1e4
    value = here.value - total(np.where(vanishes, excess * here.point, 0))
    point = np.where(vanishes, 0, here.point)
    sharp = largest(abs(step))[:, 0] <= numbers.eps**SHARP
    return Solution((value / spent)[:, 0], point / total(point), certified, sharp)
