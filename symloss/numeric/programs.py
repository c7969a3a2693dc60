"""Maximise many concave functions over the simplex, each divided by a linear cost."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from symloss.numeric.barrier import follow_path
from symloss.numeric.bundle import climb_kinks
from symloss.numeric.concave import (
    Oracle,
    Solution,
    largest,
    on_simplex,
    restricted,
    total,
    with_baseline,
)
from symloss.numeric.newton import climb

Method = Callable[[Oracle, Any, Any], Solution]

_BLOCK = 1 << 16
"""Rows are solved in blocks of about this many entries, which stay in the processor's cache."""
_WIDE_RANGE = 1e3


def maximise(
    oracle: Oracle,
    cost: np.ndarray,
    start: Any,
    methods: Sequence[Method] = (climb, follow_path, climb_kinks),
    *,
    is_positive: bool = False,
) -> Solution:
    """Maximise ``objective(q) / <cost, q>`` over the closed simplex, for each row of ``cost``.

    Costs are positive floats or mpmath numbers. Unless a row's are equal, its objective is not
    negative. A row is ``certified`` when its bracket has closed; at a higher precision, more are.
    Each of the ``methods`` takes the rows that those before it could not certify. If the
    objective ``is_positive`` at its optimum, its value sets the scale even for equal costs.
    """
    numbers = oracle.numbers
    n = cost.shape[1]
    with np.errstate(all="ignore"):
        oracle = with_baseline(oracle, cost, is_positive=is_positive)
        start = _first_guess(oracle, cost) if start is None else on_simplex(start, numbers)
        found = Solution.unknown(start, numbers)
        for method in methods:
            size = 4 * _BLOCK // n**2 if method is climb_kinks else _BLOCK // n
            pending = np.flatnonzero(~found.certified)
            for first in range(0, len(pending), size + 1):
                rows = pending[first : first + size + 1]
                found[rows] = method(restricted(oracle, rows), cost[rows], start[rows])
    return found


def _first_guess(oracle: Oracle, cost: Any) -> Any:
    """Start in inverse proportion to the cost or, if its range is wide, to its best power."""
    numbers = oracle.numbers
    least = -largest(-cost)
    start = on_simplex(least / cost, numbers)
    rows = np.flatnonzero(largest(cost) > least * _WIDE_RANGE)
    best = numbers.full(len(rows), -np.inf)
    for power in (1, 0.5, 0) if len(rows) else ():
        point = on_simplex((least[rows] / cost[rows]) ** power, numbers)
        ratio = (oracle.model(point, rows).value / total(cost[rows] * point))[:, 0]
        better = ratio > best
        start[rows[better]], best[better] = point[better], ratio[better]
    return start
