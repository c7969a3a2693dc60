"""Work out again, beyond floats, the rows at which a formula with a root loses its digits.

That happens where one entry is far below another: the root then lies so near an end of its range
that the gap between them rounds away.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import mpmath
import numpy as np

from symloss.algebra.definition import Definition, Domain
from symloss.export.arrays.runtime.calling import Call
from symloss.nodes import Root, evaluate, subexpressions
from symloss.numeric.arithmetic import PRECISION_LOCK

_LOPSIDED = 1e-4
_NUDGE = 1e-10
_AGREEMENT = 1e-11
_ROWS_AT_ONCE = 4096


def is_refinable(definition: Definition) -> bool:
    """Say whether this is a function of one non-negative vector that holds a root."""
    domains = [argument.domain for argument in definition.arguments]
    return domains in ([Domain.SIMPLEX], [Domain.ORTHANT]) and bool(_roots(definition))


def refine(call: Call, definition: Definition, again: Callable[[np.ndarray], Any]) -> None:
    """Mend the output of ``call``. ``again`` gives the formula's float values at other rows."""
    # A root that is itself a probability sticks at 1, and a second run would only agree.
    sticks = call.n == 2 and any((root.lower, root.upper) == (0, 1) for root in _roots(definition))
    degree = int(definition.arguments[0].domain is Domain.ORTHANT)
    for start in range(0, len(call.out), _ROWS_AT_ONCE):
        points = call.points[0][slice(start, min(start + _ROWS_AT_ONCE, len(call.out)))]
        if points.min() >= _LOPSIDED * points.max():
            continue
        least = points.min(axis=-1)
        rows = np.flatnonzero((least > 0) & (least < _LOPSIDED * points.max(axis=-1)))
        if len(rows) and not sticks:
            rows = rows[_lost_digits(points[rows].astype(float), again, degree)]
        for row in rows:
            values = _in_many_digits(definition, points[row].astype(float), call.parameters)
            call.keep(np.array([start + row]), values)


def _lost_digits(points: np.ndarray, again: Callable[[np.ndarray], Any], degree: int) -> np.ndarray:
    # Scaling changes nothing but the rounding.
    first, second = (again(s * points).reshape(len(points), -1) / s**degree for s in (1, 0.7))
    noisy = ~np.isclose(first, second, rtol=_AGREEMENT, atol=0).all(axis=-1)
    if first.shape[1] == 1:
        return noisy
    # Two runs may also round alike. The cheapest class's entry then fails to follow its price.
    cheapest = points == points.min(axis=-1, keepdims=True)
    nudged = again(np.where(cheapest, (1 + _NUDGE) * points, points))
    with np.errstate(all="ignore"):
        response = np.abs(nudged.max(axis=-1) / first.max(axis=-1) - 1) / _NUDGE
    stuck = ~((response > 1e-4) & (response < 10))
    return noisy | (stuck & (points.min(axis=-1) < _LOPSIDED**2 * points.max(axis=-1)))


def _roots(definition: Definition) -> list[Root]:
    return [node for node in subexpressions(definition.expr) if isinstance(node, Root)]


def _in_many_digits(definition: Definition, point: np.ndarray, parameters: list[Any]) -> np.ndarray:
    (argument,) = definition.arguments
    spread = math.log2(point.max()) - math.log2(point.min())
    with PRECISION_LOCK, mpmath.workprec(80 + int(3 * spread)):
        entries = np.array([mpmath.mpf(entry) for entry in point])
        values = dict(zip(definition.parameters, parameters, strict=True))
        values[argument.symbol] = entries / (
            sum(entries) if argument.domain is Domain.SIMPLEX else 1
        )
        return np.asarray(
            evaluate(definition.expr, values, len(point), precise=True), float
        ).reshape(1, -1)
