"""A program in the shares of the cost that the classes take, for costs of many magnitudes.

There the ratio is a concave function with no cost. An optimum that lay at a great depth beside a
cheap vertex, where steps lose their way, lies in the open.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import mpmath
import numpy as np

from symloss.numeric.arithmetic import Precise
from symloss.numeric.concave import Model, Oracle, Solution, on_simplex, total
from symloss.numeric.newton import climb


def climb_by_spending(oracle: Oracle, cost: Any, start: Any, guard_bits: int) -> Solution:
    """Take Newton steps in mpmath numbers. The objective cancels, so it gets more bits."""
    numbers = Precise()

    def in_shares(shares: Any, rows: Any) -> Model:
        with mpmath.workprec(numbers.bits + guard_bits):
            weights = shares / cost[rows]
            model = oracle(weights / total(weights), rows)
            is_noise = mpmath.ldexp(1, -guard_bits) * model.magnitude > abs(model.value)
            model.value[is_noise] = mpmath.nan
            return _pulled_back(model, shares, cost[rows])

    ones = numbers.full(cost.shape, 1)
    start = on_simplex(ones if start is None else start * cost, numbers)
    with np.errstate(all="ignore"):
        found = climb(in_shares, ones, start)
    weights = found.point / cost
    return replace(found, point=weights / total(weights))


def _pulled_back(model: Model, shares: Any, cost: Any) -> Model:
    """Return the model of the homogeneous objective at ``shares / cost``."""
    numbers, size = Precise(), total(shares / cost)
    axes = np.tile(numbers.array(np.eye(cost.shape[1])), (len(cost), 1, 1))
    moves = (axes - model.point[..., None]) / cost[:, None]
    bends = numbers.product(model.hessian(numbers), moves) / size[..., None]
    value, slope = model.value * size, model.loss / cost
    return Model(
        shares.copy(), value, slope, 0 * shares, moves, bends, shares[:, :0], model.baseline
    )
