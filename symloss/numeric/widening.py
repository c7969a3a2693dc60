"""A start for a program whose costs are far apart: solve it at closer ones, and then widen them.

A point is optimal for costs in proportion to its loss vector, so the steps steer that vector. Its
entries are judged by their logarithms, as the value cannot see a class that is very cheap.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from symloss.numeric.arithmetic import Floats, Precise
from symloss.numeric.concave import Model, Oracle, total

_FIRST_REACH, _LEAST_REACH = 2.0, 0.5
"""How far the logarithm of a loss may be asked to move in one step."""
_MOST_STEPS = 40
_DEEPEST_POWER = 6


def narrowed(logarithms: Any, spread: float) -> Any:
    """Shorten the longest gaps between these numbers, so that they span no more than ``spread``."""
    order = np.argsort(logarithms)
    gaps = np.diff(logarithms[order])
    rising = np.sort(gaps)
    longest = ((spread - np.cumsum(rising) + rising) / np.arange(len(gaps), 0, -1)).max()
    return np.append(0, np.cumsum(np.minimum(gaps, longest)))[np.argsort(order)]


def is_afloat(point: Any, cost: Any) -> bool:
    """Say whether no entry is 0, or is sinking faster than a small power of the costs."""
    return bool((point > (cost.min() / cost.max()) ** _DEEPEST_POWER).all())


def widened(oracle: Oracle, cost: Any, start: Any, tolerance: Any) -> tuple[Any, Any]:
    """Return a point nearer than ``start`` to one program's optimum, and the gap that is left."""
    numbers, row = oracle.numbers, np.arange(1)
    with np.errstate(all="ignore"):
        here, powers, reach = oracle.model(start, row), numbers.full(cost.shape, 1), _FIRST_REACH
        gap = _gap(here, cost)
        for _ in range(_MOST_STEPS):
            if not (
                tolerance < gap < np.inf and reach >= _LEAST_REACH and is_afloat(here.point, cost)
            ):
                break
            aim = _aim(numbers.log(cost / here.loss)[0], reach)
            there = oracle.model(_steered(here, aim, powers), row)
            gain, hoped = gap - _gap(there, cost), min(gap, reach)
            if gain > hoped / 16:
                powers = _fitted(powers, here, there, aim.argmax())
                here, gap, reach = there, gap - gain, max(reach, 1.5 * gain)
            else:
                reach = hoped / 3
    return here.point, gap


def _gap(model: Model, cost: Any) -> Any:
    """Return the range of the logarithms of cost over loss, which is 0 at an inner optimum."""
    is_usable = model.is_defined.all() and (model.loss > 0).all()
    return np.ptp(Precise.log(cost / model.loss)) if is_usable else np.inf


def _aim(lack: Any, reach: Any) -> Any:
    """Return the changes to ask of the losses' logarithms, which would best rise by ``lack``.

    Wide gaps close one at a time, or the error in a large loss would swamp a small one.
    """
    order = np.argsort(-lack)
    gaps = -np.diff(lack[order])
    wide = np.where(gaps > 1, gaps, 0)
    closed = gaps - wide + np.clip(reach - np.cumsum(wide) + wide, 0, wide)
    return -np.append(0 * lack[0], np.cumsum(closed))[np.argsort(order)]


def _steered(model: Model, aim: Any, powers: Any) -> Any:
    """Take Newton's step for each loss to its power, which is what varies linearly."""
    numbers, point, loss = Precise(), model.point, model.loss
    powers = np.where(powers == 0, numbers.share(0.5), powers)
    pushes = loss * np.vstack([(1 - numbers.exp(aim * powers)) / powers, -aim])
    pushes -= loss * total(pushes * point) / model.value
    # The class with the greatest share stays, and so sets the scale.
    free = np.flatnonzero(np.arange(point.size) != (point * loss).argmax())
    damping = (loss / point)[0] * numbers.exp(2 * aim.min() - 4) * min(-aim.min(), 1)
    system = (_bends(model) + np.diag(damping))[np.ix_(free, free)]
    steps = 0 * pushes
    steps[:, free] = numbers.solve(system[None], pushes.T[None, free])[0].T
    growth, logarithmic = steps / point
    trial = point * np.where(growth > -0.1, 1 + growth, numbers.exp(logarithmic))
    return trial / total(trial)


def _fitted(powers: Any, here: Model, there: Model, top: int) -> Any:
    """Fit the powers: 1 for a loss that falls straight to 0, and 0 for an exponential."""
    before, after = (
        np.vstack([model.loss, _bends(model).diagonal() * model.value]) / model.loss[0, top]
        for model in (here, there)
    )
    fall, flattening = Precise.log(Precise.divide(after, before))
    fit = 1 - Precise.divide(flattening, fall)
    powers = np.where((fall < -0.3) & (abs(fit) < 4), fit, powers)
    # A long step needs many digits of a power, and most are simple.
    simple = np.round(2 * Floats().array(powers)) / 2
    return np.where(abs(powers - simple) * (1 + abs(fall)) < 0.1, Precise().array(simple), powers)


def _bends(model: Model) -> Any:
    """Return minus the Hessian of the objective's homogeneous extension."""
    moves = np.eye(model.point.shape[1], dtype=int) - model.point
    return -moves @ model.hessian(Precise())[0] @ moves.T
