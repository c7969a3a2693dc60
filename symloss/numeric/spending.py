"""A program in the shares of the cost that the classes take, for optima that lie at a great depth.

There the ratio is a concave function with no cost, and an optimum beside a cheap vertex, where
steps lose their way, lies in the open. Only the objective, which cancels, needs many more bits.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any, cast

import mpmath
import numpy as np

from symloss.numeric.arithmetic import Precise
from symloss.numeric.concave import SHAKE, Model, Oracle, Solution, Tangent, total
from symloss.numeric.digits import patterns
from symloss.numeric.programs import Method, maximise


def by_spending(
    methods: list[Method], oracle: Oracle, cost: Any, start: Any, guard_bits: int
) -> Solution:
    """Apply the ``methods`` to one program in mpmath numbers."""
    numbers, tangents = oracle.numbers, cast(Any, oracle.shaken)
    rounding = SHAKE * numbers.eps
    guarded = mpmath.workprec(numbers.bits + guard_bits)

    @guarded
    def model(shares: Any, rows: Any) -> Model:
        weights = shares / cost[rows]
        found = oracle.model(weights / total(weights), rows)
        if cost.max() > cost.min():
            is_noise = mpmath.ldexp(1, -guard_bits) * found.magnitude > abs(found.value)
            found.value[is_noise] = mpmath.nan
        return _pulled_back(found, shares, cost[rows])

    @guarded
    def shaken(shares: Any, rows: Any) -> tuple[Tangent, Tangent]:
        weights = shares / cost[rows]
        plain, samples = (
            Tangent(shares, plane.value * total(weights), plane.loss / cost[rows])
            for plane in tangents(weights / total(weights), rows)
        )
        # The steps have no guard bits, so their own rounding counts too.
        samples.gradient *= 1 + patterns(len(samples.gradient), shares)[:, None] * rounding
        return plain, samples

    ones = numbers.full(cost.shape, 1)
    start = ones if start is None else start * cost
    in_shares = replace(oracle, model=model, shaken=tangents and shaken)
    found = maximise(in_shares, ones, start, methods)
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
