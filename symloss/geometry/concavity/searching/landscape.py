"""A risk in floating point, at one n and one value of its parameters."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np
from sympy import Add, Basic, Expr, Symbol

from symloss.algebra.given import vector_parameters_of
from symloss.exact.conversions import to_fmpq
from symloss.geometry.concavity.searching.balls import Number, enclosure
from symloss.nodes import (
    INDEX,
    Aggregate,
    Binder,
    Entry,
    Evaluator,
    N,
    P,
    ProductOver,
    RunningSum,
    Share,
    Stack,
    SumOver,
    Vector,
    Within,
    contains,
    differential,
    gradient,
    last_named_class,
    mapped,
    subexpressions,
    substitute,
    symbols_of,
)

MOST_FULL_BLOCKS = 40
"""Past this many blocks, the Hessian is taken on a random subspace."""

_SUBSPACE = 8
_PROBES = 24
_SINGLE_CLASSES = 3
_FIRST, _SECOND = Vector("first_", real=True), Vector("second_", real=True)


def treats_classes_alike(expr: Basic) -> bool:
    """Say whether the classes that ``expr`` does not name can be permuted."""
    listed = contains(expr, Stack, Within, RunningSum, Entry, Binder) or INDEX in symbols_of(expr)
    return not listed and not vector_parameters_of(expr)


def is_symmetric(expr: Basic) -> bool:
    """Say whether all the classes can be permuted."""
    return treats_classes_alike(expr) and not last_named_class(expr)


def on_groups(expr: Expr, groups: list[tuple[Expr, Expr]]) -> Expr:
    """Write out a symmetric risk, given each probability and how many classes have it."""

    @cache
    def visit(node: Basic) -> Basic:
        node = mapped(node, visit)
        if not isinstance(node, Aggregate):
            return node
        entries = [(substitute(node.body, {P: entry}), size) for entry, size in groups]
        if isinstance(node, SumOver):
            return Add(*(entry * size for entry, size in entries))
        exponents = isinstance(node, ProductOver)
        return node.combine(*(entry**size if exponents else entry for entry, size in entries))

    return visit(expr)


def block_sizes(expr: Expr, n: int) -> tuple[int, ...]:
    """Group classes that ``expr`` treats alike, so that a search costs the same at any n."""
    singles = last_named_class(expr) + _SINGLE_CLASSES
    if n <= singles + 2 or not treats_classes_alike(expr):
        return (1,) * n
    part = (n - singles) // 3 or 1
    return (*(1,) * singles, part, n - singles - part)


class _Blocks(Evaluator):
    """Evaluates with each entry standing for a block of classes that have equal probabilities."""

    def __init__(self, values: Mapping[Symbol, Any], sizes: np.ndarray) -> None:
        super().__init__({**values, N: sizes.sum()}, len(sizes))
        self.sizes = sizes

    def _compute(self, expr: Basic) -> Any:
        base, exponent = expr.args if expr.is_Pow else (expr, None)
        if isinstance(base, ProductOver) and base.body.is_positive:
            # A product of many probabilities underflows, where its root does not.
            total = self._total(np.log(self.vector(base.body)))
            return np.exp(total if exponent is None else total * self(exponent))
        if isinstance(expr, ProductOver):
            return (self.vector(expr.body) ** self.sizes).prod(axis=-1, keepdims=True)
        if isinstance(expr, SumOver):
            return self._total(self.vector(expr.body))
        value = super()._compute(expr)
        return value / self._total(value) if isinstance(expr, Share) else value

    def _total(self, entries: np.ndarray) -> np.ndarray:
        return (entries @ self.sizes)[..., None]


@lru_cache(maxsize=64)
def _differential(expr: Expr) -> Expr:
    return differential(expr, {P: _FIRST})


@lru_cache(maxsize=64)
def _second_differential(expr: Expr) -> Expr:
    return differential(_differential(expr), {P: _SECOND})


@lru_cache(maxsize=64)
def _gradient_change(expr: Expr) -> Expr:
    return differential(gradient(expr, P), {P: _FIRST})


@dataclass(frozen=True)
class Landscape:
    """A point is a row with the probability of each class in a block, for each block."""

    expr: Expr
    parameters: Mapping[Symbol, Any]
    sizes: tuple[int, ...]

    @property
    def n(self) -> int:
        return sum(self.sizes)

    @cached_property
    def counts(self) -> np.ndarray:
        return np.array(self.sizes, dtype=float)

    @cached_property
    def cost(self) -> int:
        """Roughly the number of operations in one evaluation."""
        return len(self.sizes) * sum(1 for _ in subexpressions(self.expr))

    @cached_property
    def overflows(self) -> bool:
        """Whether floats give no curvature in some part of the simplex, as for ``exp(1000 p)``."""
        rng = np.random.default_rng(0)
        with np.errstate(all="ignore"):
            points = np.concatenate([self.spread(_PROBES, depth, rng) for depth in (1.5, 12)])
            bends = self.bends(points, points**2)
        # A lone failure may be a point of symmetry, where a formula is 0/0.
        return bool((~np.isfinite(bends)).sum() > 1)

    @property
    def is_whole(self) -> bool:
        """Whether the Hessian is taken in every direction."""
        return len(self.sizes) <= MOST_FULL_BLOCKS

    @property
    def dimension(self) -> int:
        """The number of directions in which the Hessian is taken."""
        return len(self.sizes) - 1 if self.is_whole else _SUBSPACE

    def evaluate(self, expr: Expr, points: np.ndarray, others: Mapping | None = None) -> np.ndarray:
        """Return ``expr`` at each point, with one entry a block."""
        value = _Blocks({**self.parameters, P: points, **(others or {})}, self.counts)(expr)
        return np.broadcast_to(value, np.broadcast_shapes(value.shape, points.shape))

    def heights(self, points: np.ndarray) -> np.ndarray:
        return self.evaluate(self.expr, points)[..., 0]

    def slopes(self, points: np.ndarray, directions: np.ndarray) -> np.ndarray:
        return self.evaluate(_differential(self.expr), points, {_FIRST: directions})[..., 0]

    def bends(self, points: np.ndarray, directions: np.ndarray) -> np.ndarray:
        moves = dict.fromkeys((_FIRST, _SECOND), directions)
        return self.evaluate(_second_differential(self.expr), points, moves)[..., 0]

    def enclosure(self, expr: Expr, vectors: Mapping[Symbol, Sequence[Number]]) -> Number:
        """Return a rigorous value of the scalar ``expr``, at flint's current precision."""
        values = {
            symbol: [to_fmpq(entry) for entry in (value if isinstance(value, tuple) else (value,))]
            for symbol, value in self.parameters.items()
        }
        return enclosure(expr, {**values, **vectors}, self.sizes)

    def exact_bend(self, point: Sequence[Number], step: Sequence[Number]) -> Number:
        """Return a rigorous second derivative, at flint's current precision."""
        along = {P: point, _FIRST: step, _SECOND: step}
        return self.enclosure(_second_differential(self.expr), along)

    def from_logits(self, logits: np.ndarray) -> np.ndarray:
        """Return the points whose blocks have masses in proportion to ``exp(logits)``."""
        masses = np.exp(logits - logits.max(axis=-1, keepdims=True))
        return masses / masses.sum(axis=-1, keepdims=True) / self.counts

    def logits(self, points: np.ndarray) -> np.ndarray:
        return np.log(points * self.counts)

    def curvatures(self, points: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """Return the principal second derivatives at each point, in rising order, and their
        directions. These have unit length in the Fisher metric, the Hessian of minus the entropy.
        """
        frames = self._frames(points, rng)
        directions = {_FIRST: frames[:, :, None], _SECOND: frames[:, None]}
        hessians = self.evaluate(_second_differential(self.expr), points[:, None, None], directions)
        hessians = np.broadcast_to(hessians[..., 0], (len(points), self.dimension, self.dimension))
        known = np.isfinite(hessians).all(axis=(1, 2))
        values, vectors = np.linalg.eigh(np.where(known[:, None, None], hessians, 0))
        return np.where(known[:, None], values, np.nan), vectors.transpose(0, 2, 1) @ frames

    def _frames(self, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Reflect the axes of all but the heaviest block into the simplex's tangent space."""
        count, blocks = points.shape
        roots = np.sqrt(points * self.counts)
        order = np.argsort(-roots, axis=-1)
        heaviest = (np.arange(blocks) == order[:, :1]).astype(float)
        if self.is_whole:
            axes = (np.arange(blocks) == order[:, 1:, None]).astype(float)
        else:
            picks = rng.integers(blocks, size=(count, _SUBSPACE))
            bends = self._diagonal(points, rng)
            picks[:, :3] = np.column_stack([order[:, 1], bends.argmax(-1), bends.argmin(-1)])
            # A risk of ordered classes is flattest between neighbours, and steepest along a ramp.
            picks[:, 4] = (picks[:, 3] + 1) % blocks
            axes = (np.arange(blocks) == picks[..., None]).astype(float)
            axes[:, -2], axes[:, -1] = roots, rng.normal(size=roots.shape) / np.sqrt(blocks)
            axes[:, -3] = roots * np.linspace(-1, 1, blocks)
            axes *= 1 - heaviest[:, None]
        mirror = (roots + heaviest) / (1 + roots.max(axis=-1, keepdims=True))
        reflected = axes - (axes @ roots[..., None]) * mirror[:, None]
        return reflected * (roots / self.counts)[:, None]

    def _diagonal(self, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Estimate each class's own curvature, from the Hessian times random signs."""
        signs = rng.choice([-1.0, 1.0], size=points.shape)
        change = self.evaluate(_gradient_change(self.expr), points, {_FIRST: signs})
        return np.nan_to_num(points * signs * change)

    def spread(self, count: int, depth: float, rng: np.random.Generator) -> np.ndarray:
        """Return random points, with probabilities down to about ``exp(-depth)``.

        In half of them, most classes are equally likely, as at the extremes of a symmetric risk.
        """
        shape = (count, len(self.sizes))
        logits = -depth * rng.random((count, 1)) ** 0.5 * rng.random(shape)
        alike = (rng.random(shape) * shape[1] > 1.5) & (rng.random((count, 1)) < 0.5)
        logits = np.where(alike, -depth * rng.random((count, 1)), logits)
        return self.from_logits(logits + np.log(self.counts) * (rng.random((count, 1)) < 0.5))
