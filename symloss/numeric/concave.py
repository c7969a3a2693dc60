"""What the methods for programs share: the local model, a step on the simplex, and the bracket.

They maximise ``L(q) / <c, q>`` by climbing ``L(q) - ratio * <c, q>``, with the ratio at the
current point. Any loss vector l of L, or a mixture of them, bounds the maximum by ``max(l / c)``.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from symloss.numeric.arithmetic import Floats, is_finite
from symloss.numeric.chains import chain_bend, chain_factor
from symloss.numeric.rows import Rows

CERTIFIED = 0.6
"""A bracket must close on this share of the working precision's digits."""
SHARP = 0.45
"""And the last step on this share, which noise along a flat direction allows."""
SHAKE = 8
"""Enlarged rounding errors are of up to so many last places."""
SHORT_FALL = 1e-4
"""The factor by which an entry first falls towards 0."""
_STEEPEST = 1e3
_SHORT = 8
"""Numpy is slow to reduce rows of so few entries, so they are taken a column at a time."""


def total(entries: Any) -> Any:
    """Sum over the last axis, and keep it."""
    return (entries @ np.ones(entries.shape[-1], entries.dtype))[..., None]


def largest(entries: Any) -> Any:
    """Return the greatest entry along the last axis, and keep it."""
    if entries.shape[-1] > _SHORT:
        return entries.max(axis=-1, keepdims=True)
    return reduce(np.maximum, entries.T).T[..., None]


def every(flags: Any) -> Any:
    """Say which rows are true throughout."""
    return reduce(np.logical_and, flags.T) if flags.shape[1] <= _SHORT else flags.all(axis=1)


@dataclass
class Tangent:
    """A function to first order. The fields may have any leading axes."""

    point: Any
    value: Any
    gradient: Any

    @property
    def loss(self) -> Any:
        """The values, at the vertices, of the tangent plane."""
        return self.gradient + (self.value - total(self.gradient * self.point))


@dataclass
class Model(Tangent, Rows):
    """A concave function to second order, at one point a row. Scalars have a last axis of 1.

    The Hessian is ``diag(diagonal) + left.T @ right``, whose factors have shape (rows, rank, n).
    To that is added the ``chain`` of a ranked risk, which otherwise has no columns.
    At a kink, any supergradient and any piece's Hessian will do.
    """

    diagonal: Any
    left: Any
    right: Any
    chain: Any
    baseline: Any
    """The least magnitude, for an objective whose terms may all vanish at its optimum."""

    own_curvature: Any = None
    """Minus the Hessian's diagonal. It is worked out from the rest, as is the next."""
    size: Any = None
    """The size of the terms that make up the value."""

    def __post_init__(self) -> None:
        if self.own_curvature is None:
            self.own_curvature = -self.diagonal - self._factored_diagonal()
            if self.chain.shape[1]:
                self.own_curvature += chain_bend(self.chain, self.point)
            self.size = abs(self.value) + total(self.point * abs(self.gradient))

    def _factored_diagonal(self) -> Any:
        return (self.left * self.right).sum(axis=1) if self.left.shape[1] else 0

    @property
    def is_defined(self) -> Any:
        return is_finite(self.value + total(self.gradient + self.own_curvature))[:, 0]

    @property
    def magnitude(self) -> Any:
        """The size to which the value's rounding error is relative."""
        return self.size + self.baseline

    def hessian(self, numbers: Floats) -> Any:
        """Return the Hessian in full."""
        matrices = numbers.product(self.left.transpose(0, 2, 1), self.right)
        if self.chain.shape[1]:
            sides = numbers.array(chain_factor(self.point))
            matrices += numbers.product(sides.transpose(0, 2, 1) * self.chain[:, None], sides)
        index = np.arange(self.point.shape[1])
        matrices[:, index, index] += self.diagonal
        return matrices


@dataclass(frozen=True)
class Oracle:
    """Some objectives. Each function takes points with no entry 0, and the objectives' numbers."""

    model: Callable[[Any, Any], Model]
    shaken: Callable[[Any, Any], tuple[Tangent, Tangent]] | None
    """Gives the tangent, and samples of it with enlarged rounding errors along a new first axis.
    Without it, the entries of a point are not checked one by one."""
    scores: Any
    """The part of each gradient that is an input. It is -inf for a masked class."""
    numbers: Floats


@dataclass
class Solution(Rows):
    """The greatest ratios and their points. Where ``certified`` is false they are only guesses."""

    value: Any
    point: Any
    certified: Any
    sharp: Any
    """Whether each entry of the point has its own digits too."""

    @classmethod
    def unknown(cls, points: Any, numbers: Floats) -> Solution:
        """Return the record of rows that have yet to be solved."""
        flags = (np.zeros(len(points), bool) for _ in range(2))
        return cls(numbers.full(len(points), np.nan), points.copy(), *flags)

    def packed(self) -> Any:
        """Return each value followed by its point."""
        return np.concatenate([self.value[:, None], self.point], axis=1)


def restricted(oracle: Oracle, rows: Any) -> Oracle:
    """Return the oracle for some of the rows."""

    def within(function: Any) -> Any:
        return function and (lambda points, some: function(points, rows[some]))

    return Oracle(within(oracle.model), within(oracle.shaken), oracle.scores[rows], oracle.numbers)


def is_level(cost: Any) -> Any:
    """Say in which rows the costs are equal."""
    return every(cost == cost[:, :1])


def with_baseline(oracle: Oracle, cost: Any, *, is_positive: bool = False) -> Oracle:
    """Give a baseline to the rows with equal costs, whose optimum may well be 0."""
    numbers = oracle.numbers
    baseline = numbers.full((len(cost), 1), 0) + numbers.floor**2
    if not is_positive and (rows := np.flatnonzero(is_level(cost))).size:
        model = model_near(oracle, on_simplex(cost[rows] / cost[rows], numbers), rows, numbers)
        size = model.magnitude + total(abs(model.own_curvature) * model.point**2)
        # One huge score says nothing of the others, hence the cap.
        baseline[rows] += np.where(size < 1, size, 1) / 8

    def based(points: Any, rows: Any) -> Model:
        return replace(oracle.model(points, rows), baseline=baseline[rows])

    return replace(oracle, model=based)


def model_near(oracle: Oracle, points: Any, rows: Any, numbers: Floats) -> Model:
    """Return the models at ``points``, or beside any that is an apex, where slopes are 0/0."""
    model = oracle.model(points, rows)
    if (undefined := ~model.is_defined).any():
        nudge = 1 + numbers.array(np.cos(np.arange(points.shape[1]) ** 2)) * (16 * numbers.eps)
        beside = points[undefined] * nudge
        model[undefined] = oracle.model(beside / total(beside), rows[undefined])
    return model


def scale_of(model: Model, cost: Any) -> Any:
    """Return the size to which errors in the value are relative."""
    # With equal costs a constant can be added to the objective, so its value sets no scale.
    return np.where(is_level(cost)[:, None] | (model.value == 0), model.magnitude, abs(model.value))


def excess_of(model: Tangent, cost: Any) -> Any:
    """Return the slopes of the ratio towards the vertices, for costs scaled to a mean of 1."""
    spent = total(cost * model.point)
    return model.gradient - total(model.gradient * model.point) - model.value * (cost / spent - 1)


def closes(excess: Any, model: Model, cost: Any, numbers: Floats) -> Any:
    """Say which brackets close, with room for rounding error.

    ``excess`` is a loss vector less the value times ``cost``, which has mean 1 under the point.
    """
    scale, noise = scale_of(model, cost), model.magnitude * numbers.eps
    within = every(excess + 16 * noise <= cost * (scale * numbers.share(CERTIFIED)))
    return within & (noise <= scale * numbers.share(0.8))[:, 0]


def fitted_powers(
    powers: Any, points: tuple[Any, Any], curvatures: tuple[Any, Any], numbers: Floats
) -> Any:
    """Fit s to a slope like ``a - b * q**s`` in each entry, from its curvature at two points.

    Entropy has s = 0, a square root -1/2, and a quadratic 1. The fit stays as it was in entries
    that have barely moved.
    """
    growth = numbers.divide(points[1], points[0])
    if not (has_moved := abs(growth - 1) > 0.05).any():
        return powers
    bending = numbers.log(numbers.divide(curvatures[1], curvatures[0]))
    fit = 1 + numbers.divide(bending, numbers.log(growth))
    fit = np.where(fit < 1, np.where(abs(fit) < 0.05, 0, np.maximum(fit, -2)), 1)
    return np.where(has_moved, fit, powers)


def along_powers(point: Any, step: Any, powers: Any, numbers: Floats) -> Any:
    """Move each entry to where its slope has changed as much as a linear model says of ``step``.

    So an entry with an infinite slope at 0 crosses any number of magnitudes at once.
    """
    relative = step / point
    powers = np.where(abs(powers) > numbers.eps, powers, numbers.eps)
    return point * numbers.exp(numbers.log1p(np.maximum(powers * relative, -1)) / powers)


def on_simplex(point: Any, numbers: Floats) -> Any:
    """Scale to a sum of 1, keeping each entry that is on the floor there, and a nan as it is."""
    return np.maximum(np.where(point <= numbers.floor, 0, point / total(point)), numbers.floor)


def with_zeros(point: Any, excess: Any, cost: Any, rate: Any, numbers: Floats) -> Any:
    """Put the entries that rest on the floor, or that are mere rounding error, at 0.

    If an entry's slope grows like a logarithm it is never 0, and can be solved for below the floor.
    ``rate`` is that growth, and like ``excess`` it is relative to the objective's magnitude.
    """
    steep = rate > 64 * numbers.eps
    fall = np.where(steep, np.minimum(numbers.divide(excess, rate), 0), -np.inf)
    idle = ~steep & (point * np.maximum(cost, 1) <= 64 * numbers.eps)
    # So steep a slope is a power, which the logarithm would take for 0. This guess fails the check.
    fall = np.where(rate > _STEEPEST, np.maximum(fall, -1), fall)
    point = np.where((point <= numbers.floor) | idle, point * numbers.exp(fall), point)
    return np.where(point > numbers.least, point, 0 * point)
