"""A batch of programs, as the methods in `numeric` see it."""

from __future__ import annotations

from functools import partial, reduce
from typing import Any

import numpy as np

from symloss.nodes.base import subexpressions
from symloss.nodes.solving.batch import DEPTH, Batch
from symloss.nodes.solving.curvature import model_of, shaken_at
from symloss.nodes.substitution import Binder
from symloss.nodes.symbols import Vector
from symloss.numeric.arithmetic import Floats, Precise
from symloss.numeric.concave import Oracle

SPARE_BITS = 24
_MASK = -1e100


def oracle_of(batch: Batch, *, is_checked: bool = False) -> Oracle:
    """Return the objectives. If it ``is_checked``, a point is ``sharp`` entry by entry."""
    shaken, scores = partial(shaken_at, batch) if is_checked else None, scores_of(batch)
    scores = np.where(scores <= mask_of(batch), -np.inf, scores)
    numbers = Precise() if batch.precise else Floats()
    if _holds_program(batch):
        # An entry is a cost to the inner program, which is slow where that is tiny.
        numbers = numbers.gradual(numbers.bits + SPARE_BITS + 3 * batch.spread, DEPTH)
    return Oracle(partial(model_of, batch), shaken, scores, numbers)


def cost_of(batch: Batch) -> Any:
    """Return the costs, one row a program."""
    cost = batch.at(np.arange(batch.count), {})(batch.template.problem.cost)
    return np.broadcast_to(cost, (batch.count, batch.n))


def scores_of(batch: Batch) -> Any:
    """Return the least input at each class, or 0 if that is less."""
    vectors = (part for part in batch.inputs if part.shape[1] == batch.n)
    return reduce(np.minimum, vectors, np.zeros((batch.count, batch.n)))


def mask_of(batch: Batch) -> Any:
    """Return the score at and below which a class is masked."""
    return -(Precise().huge ** 0.75) if batch.precise else _MASK


def wide_bits(batch: Batch) -> int:
    """Return the spread of costs that counts as wide. An inner program may see its square."""
    return Floats.bits // (3 if _holds_program(batch) else 2)


def _holds_program(batch: Batch) -> bool:
    parts = subexpressions(batch.template.problem.objective)
    return any(isinstance(part, Binder) and isinstance(part.bound, Vector) for part in parts)
