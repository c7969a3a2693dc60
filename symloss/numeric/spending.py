"""A program in the shares of the cost that the classes take, for optima that lie at a great depth.

There the ratio is a concave function with no cost, and an optimum beside a cheap vertex, where
steps lose their way, lies in the open. The guard bits are for cancellation, not for the answer.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any, cast

import mpmath
import numpy as np

from symloss.numeric.arithmetic import Precise
from symloss.numeric.concave import SHAKE, Model, Oracle, Solution, Tangent, on_simplex, total
from symloss.numeric.digits import patterns
from symloss.numeric.programs import Method, maximise

_POWERS = (0, 1, 0.5, 2)
"""An optimum tends to be near one of these powers of the reciprocal costs."""
_NARROW = 0.1


def by_spending(
    methods: list[Method], oracle: Oracle, cost: Any, starts: list[Any], guard_bits: int
) -> Solution:
    """Apply the ``methods`` to one program in mpmath numbers."""
    numbers, tangents = oracle.numbers, cast(Any, oracle.shaken)
    rounding = SHAKE * numbers.eps

    def model(shares: Any, rows: Any) -> Model:
        weights = shares / cost[rows]
        found = oracle.model(weights / total(weights), rows)
        if cost.max() > cost.min():
            is_noise = mpmath.ldexp(1, -guard_bits) * found.magnitude > abs(found.value)
            found.value[is_noise] = mpmath.nan
        return _pulled_back(found, shares, cost[rows])

    def shaken(shares: Any, rows: Any) -> tuple[Tangent, Tangent]:
        weights = shares / cost[rows]
        plain, samples = (
            Tangent(shares, plane.value * total(weights), plane.loss / cost[rows])
            for plane in tangents(weights / total(weights), rows)
        )
        # The steps stop short of the guard bits, so errors of their size count too.
        samples.gradient *= 1 + patterns(len(samples.gradient), shares)[:, None] * rounding
        return plain, samples

    ones = numbers.full(cost.shape, 1)
    in_shares = replace(oracle, model=model, shaken=tangents and shaken)
    with mpmath.workprec(numbers.bits + guard_bits):
        start = _tightest(in_shares, [start * cost for start in starts])
        found = maximise(in_shares, ones, start, methods, is_positive=cost.max() > cost.min())
        weights = found.point / cost
        return replace(found, point=weights / total(weights))


def rough_starts(cost: Any) -> list[Any]:
    """Return points to start from if none is known to be near."""
    return [cost**-power for power in (_POWERS if cost.max() > cost.min() else (0,))]


def _tightest(oracle: Oracle, starts: list[Any]) -> Any:
    """Return the start whose bracket is narrowest, or the first at which it is narrow."""
    best, least = starts[-1], mpmath.inf
    for start in starts if len(starts) > 1 else ():
        with np.errstate(all="ignore"):
            model = oracle.model(on_simplex(start, oracle.numbers), np.arange(1))
            width = (model.loss.max() - model.value[0, 0]) / (model.magnitude[0, 0] or 1)
        if width < least:
            best, least = start, width
        if least < _NARROW:
            break
    return best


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
