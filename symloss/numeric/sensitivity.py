"""How the solution of a program moves when the program does."""

from __future__ import annotations

from typing import Any

import numpy as np

from symloss.numeric.arithmetic import Floats
from symloss.numeric.bundle import tied_pieces
from symloss.numeric.concave import Oracle, model_near, on_simplex, with_baseline


def linearised(oracle: Oracle, cost: Any, point: Any, pieces: int, eps: float) -> tuple[Any, ...]:
    """Linearise the conditions that hold at the optimal ``point``, on its face and its kink.

    They say that the tied pieces have one value, and that a mixture of their gradients, less the
    ratio times the cost, is level on the face. Return the mixture's weights, a point inside each
    piece, and the matrix that takes an error in those gradients and values to the change in the
    point and the weights that cancels it. The caller works to a relative precision of ``eps``.
    """
    numbers, (count, n) = Floats(), point.shape
    least = eps**4
    with np.errstate(all="ignore"):
        oracle = with_baseline(oracle, cost)
        weights, offsets = np.ones((count, 1)), np.zeros((count, 1, n))
        if pieces > 1:
            weights, offsets = tied_pieces(oracle, cost, on_simplex(point, numbers))
        sources = np.maximum(point[:, None] + offsets * eps**0.65, point[:, None] / 2 + least)
        sources = np.where(point[:, None] > least, sources, least)
        rows = np.arange(count).repeat(pieces)
        models = model_near(oracle, sources.reshape(-1, n), rows, numbers)
        size = n + pieces
        system = np.zeros((count, size + 2, size + 2))
        for k in range(pieces):
            system[:, :n, :n] -= models[k::pieces].hessian(numbers) * weights[:, k, None, None]
        system[:, n:size, :n] = -models.gradient.reshape(count, pieces, n)
        system[:, :n, n:size] = system[:, n:size, :n].transpose(0, 2, 1)
        system[:, :n, -2] = system[:, -2, :n] = system[:, n:size, -1] = system[:, -1, n:size] = 1
        # A flat direction, or a piece that is there twice, must not make the system singular.
        signs = np.repeat([1, -1], [n, pieces])
        system[:, range(size), range(size)] += signs * 1e-12 * models.magnitude[::pieces]
        live = np.concatenate([point > least, weights > 0, np.ones((count, 2), bool)], axis=1)
        both, identity = live[:, None] & live[..., None], np.eye(size + 2)
        inverse = numbers.solve(np.where(both, system, identity), both * identity)
    return weights, sources, inverse[:, :size, :size]
