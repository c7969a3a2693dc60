"""Check that each entry of an optimal point has its own digits, which the bracket does not show.

The slopes are worked out again with their rounding errors enlarged, and the step that they then
advise must leave every entry as it is. So the errors are measured, and not bounded.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from symloss.numeric.arithmetic import Floats, arithmetic_of, is_finite
from symloss.numeric.concave import SHAKE, Model, every, is_level, total

_PATTERNS = 6
LEFT_OVER = 2.0**-10
"""The share of an error that a last, short step may leave."""


def patterns(count: int, point: Any) -> Any:
    """Return rows of numbers between -1 and 1, one for each class, that follow no order."""
    return np.cos(np.outer(np.arange(1, count + 1), np.arange(1, point.shape[1] + 1) ** 2))


def noise_of(samples: Any) -> Any:
    """Return a generous measure of rounding errors, from enlarged ones along the first axis."""
    return abs(samples).max(axis=0) * 2 / SHAKE


def leeway_of(model: Model, cost: Any, scores: Any) -> Any:
    """Return how far each slope may be out, for all that inputs in floats can tell."""
    prices = cost / total(cost * model.point)
    # Only the ratios of the costs matter, and one that is nearly all that is spent sets the unit.
    freedom = np.where(is_level(cost)[:, None], 0, np.minimum(2 * abs(1 - prices * model.point), 1))
    return (abs(model.value) * prices * freedom + abs(scores)) * arithmetic_of(cost).vagueness


def has_digits(
    point: Any,
    moves: Any,
    slopes: Any,
    noise: Any,
    leeway: Any,
    respond: Callable[[Any, Any], Any],
    numbers: Floats,
) -> Any:
    """Say in which rows the entries that ``moves`` shift are still right, as are the zeros.

    A zero is right if its slope points outwards in spite of the ``noise``. A class with infinite
    ``leeway`` is masked. ``respond(rows, pushes)`` gives the moves for other changes of slope.
    """
    is_live = point > 0
    error = np.where(is_live, moves, slopes + 2 * noise)
    is_right = (error <= point * (numbers.slack * numbers.eps)) | ~is_finite(leeway)
    if len(rows := np.flatnonzero(~every(is_right) & ~every(leeway == 0))):
        leeway = np.where(is_finite(leeway[rows]), leeway[rows], 0)
        shifts = abs(respond(rows, leeway[:, None] * patterns(_PATTERNS, point))).max(axis=1)
        tilts = 2 * (leeway + total(leeway * point[rows]))
        is_right[rows] |= error[rows] <= np.where(is_live[rows], shifts, tilts)
    return every(is_right)
