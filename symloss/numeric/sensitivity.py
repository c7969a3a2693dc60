"""How the solution of a program moves when the program does."""

from __future__ import annotations

from typing import Any

import numpy as np

from symloss.numeric.arithmetic import Floats
from symloss.numeric.bundle import tied_pieces
from symloss.numeric.concave import Oracle, model_near, on_simplex, restricted, total, with_baseline

_MOST_TRIES = 8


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
        weights, sources = np.ones((count, 1)), np.maximum(point, least)[:, None]
        if pieces > 1:
            weights, sources = _inside_pieces(oracle, cost, point, eps)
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
    at_vertex = (point > least).sum(axis=1) == 1
    inverse[at_vertex] = 0
    return weights, sources, inverse[:, :size, :size]


def _merged(weights: Any, planes: Any, tolerance: Any) -> Any:
    """Move the weight of each plane to the first that is from the same piece."""
    merged, rows = np.zeros_like(weights), np.arange(len(weights))
    for k in range(weights.shape[1]):
        is_same = abs(planes - planes[:, k, None]).sum(axis=2) <= tolerance
        merged[rows, is_same.argmax(axis=1)] += weights[:, k]
    return merged


def _inside_pieces(oracle: Oracle, cost: Any, point: Any, eps: float) -> tuple[Any, Any]:
    """Return the tied pieces' weights, and a point well inside each; nan if none are found."""
    numbers, (count, n), least = Floats(), point.shape, eps**4
    weights, sources = np.full((count, n), np.nan), np.maximum(point, least)[:, None].repeat(n, 1)
    rows = np.arange(count)
    for attempt in range(_MOST_TRIES):
        here, jitter = point[rows], np.cos((np.arange(n) + attempt) ** 2)
        start = on_simplex(np.maximum(here, least) * (1 + attempt * 1e-9 * jitter), numbers)
        shares, ways = tied_pieces(restricted(oracle, rows), cost[rows], start)
        # The jitter breaks any tie that is left, at which another back end might round differently.
        ways += jitter * np.minimum(here[:, None], 1 / 50)
        offsets = np.where(here[:, None] > eps**0.5, ways * eps**0.65, 0)
        inside = np.maximum(here[:, None] + offsets, least)
        models = model_near(oracle, inside.reshape(-1, n), rows.repeat(n), numbers)
        # They are the right pieces if their mixture is still level on the face.
        losses, tolerance = models.loss.reshape(-1, n, n), models.magnitude[::n] * eps**0.4
        mixture = (shares[:, None] @ losses)[:, 0]
        excess = mixture - cost[rows] * total(mixture * here) / total(cost[rows] * here)
        is_level = (total(abs(excess) * here) <= tolerance)[:, 0]
        shares = _merged(shares, losses * here[:, None], tolerance)
        weights[rows[is_level]], sources[rows[is_level]] = shares[is_level], inside[is_level]
        if not len(rows := rows[~is_level]):
            break
    return weights, sources
