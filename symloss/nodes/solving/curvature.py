"""The value, gradient and Hessian of a program's objective, for the solver."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
from sympy import Abs, Basic, Expr, Piecewise, S, Symbol, exp, log

from symloss.errors import SymlossError
from symloss.nodes.aggregates import ExtremeOver, ProductOver, RunningSum, SumOver
from symloss.nodes.base import (
    Node,
    depends_on,
    is_vector,
    mixes_classes,
    rebuilt,
    subexpressions,
)
from symloss.nodes.calculus import derivative, differential, gradient
from symloss.nodes.entries import Within
from symloss.nodes.evaluation import Evaluator
from symloss.nodes.kinks import Extremum
from symloss.nodes.solving.batch import Batch
from symloss.nodes.solving.effort import take_step
from symloss.nodes.solving.shaking import Shaken
from symloss.nodes.substitution import Binder, fresh
from symloss.nodes.symbols import INDEX, Coordinate, P, V, Vector
from symloss.numeric.arithmetic import Floats, Precise, arithmetic_of, is_finite
from symloss.numeric.concave import Model, Tangent, largest

_LEAST_ROUGH, _WIDEST_ROUGH = 1e-4, 16


@dataclass(frozen=True)
class Derivatives:
    """An objective and its derivatives, with the Hessian in the most useful form that it has."""

    value: Expr
    gradient: Expr
    diagonal: Expr = S.Zero
    factors: tuple[tuple[Expr, Expr], ...] | None = None
    """The Hessian is the diagonal plus the outer products of these pairs."""
    chains: tuple[Expr, ...] = ()
    """It may also have a second derivative in each cumulative sum, and in each tail sum."""
    change: Expr | None = None
    """Failing that, the gradient's change in the direction ``V``."""


@lru_cache(maxsize=128)
def derivatives_of(objective: Expr, point: Vector) -> Derivatives:
    """Differentiate ``objective`` twice in ``point``, or once if it holds a program."""
    objective = _through_logs(objective)
    slope = gradient(objective, point)
    try:
        change = differential(slope, {point: V})
    except SymlossError:
        return Derivatives(objective, slope)
    gauged, gauges = _without_scalars(change)
    entrywise, rising = _without_chain(gauged, INDEX)
    entrywise, falling = _without_chain(entrywise, -INDEX)
    if _mixes(entrywise, V):
        return Derivatives(objective, slope, change=change)
    factors = tuple((derivative(gauged, name), gradient(part, V)) for part, name in gauges)
    chains = () if rising == falling == 0 else (rising, falling)
    return Derivatives(objective, slope, derivative(entrywise, V), factors, chains)


def has_kinks(objective: Expr, point: Vector = P) -> bool:
    """Say whether the objective is built from anything that can have a kink in ``point``."""
    return any(
        isinstance(node, Extremum | ExtremeOver | Abs | Piecewise | Binder)
        or (isinstance(node, RunningSum) and node.key not in (INDEX, -INDEX))
        for node in subexpressions(objective)
        if depends_on(node, point)
    )


def _through_logs(objective: Expr) -> Expr:
    """Rewrite the powers of products, since a product of hundreds of probabilities underflows."""

    @cache
    def visit(node: Basic) -> Basic:
        if node.is_Pow and isinstance(node.base, ProductOver) and node.base.body.is_positive:
            return exp(visit(node.exp) * SumOver(log(visit(node.base.body))))
        return rebuilt(node, visit)

    return visit(objective)


def _without_scalars(change: Expr) -> tuple[Expr, list[tuple[Expr, Symbol]]]:
    """Put a symbol for each aggregate or entry that depends on the direction ``V``."""
    names: dict[Expr, Symbol] = {}

    @cache
    def visit(node: Basic) -> Basic:
        if not depends_on(node, V):
            return node
        if isinstance(node, Node | Coordinate) and not is_vector(node):
            return names.setdefault(node, fresh(Symbol("gauge", real=True)))
        return rebuilt(node, visit)

    return visit(change), list(names.items())


def _without_chain(change: Expr, key: Expr) -> tuple[Expr, Expr]:
    """Take out the terms that come from the curvature in running sums by ``key``, and return it."""
    inner, sums, outer = RunningSum(V, key), fresh(V), fresh(V)
    curvature = S.Zero
    for node in list(subexpressions(change)):
        if isinstance(node, RunningSum) and node.key == -key and depends_on(node, V):
            body = node.body.xreplace({inner: sums})
            rest = change.xreplace({node: outer})
            is_plain = not (depends_on(body, V) or _mixes(body, sums) or _mixes(rest, outer))
            if is_plain and not is_vector(scale := derivative(rest, outer)):
                curvature += scale * derivative(body, sums)
                change = change.xreplace({node: S.Zero})
    return change, curvature


def _mixes(expr: Expr, vector: Vector) -> bool:
    """Say whether an entry of ``expr`` may depend on other entries of ``vector``."""
    nodes = (node for node in subexpressions(expr) if depends_on(node, vector))
    return any(mixes_classes(node) and not isinstance(node, Within) for node in nodes)


def model_of(batch: Batch, points: np.ndarray, rows: np.ndarray) -> Model:
    """Model the objectives of the programs numbered ``rows``."""
    program, numbers = batch.template.problem, arithmetic_of(points)
    parts = derivatives_of(program.objective, program.bound)
    take_step(1, batch.n, batch.precise)
    at = batch.at(rows, {program.bound: points})
    count, n = points.shape

    def filled(expr: Expr, width: int = n) -> Any:
        return np.broadcast_to(at(expr), (count, width)).copy()

    slope = filled(parts.gradient)
    if parts.factors is None:
        left = _columns(batch, parts, points, rows, slope, numbers)
        right = np.tile(numbers.array(np.eye(n)), (count, 1, 1))
    else:
        left, right = (np.empty((count, len(parts.factors), n), points.dtype) for _ in range(2))
        for k, pair in enumerate(parts.factors):
            left[:, k], right[:, k] = map(at, pair)
    value, diagonal = filled(parts.value, 1), filled(parts.diagonal)
    chain = slope[:, :0]
    if parts.chains:
        rising, falling = map(filled, parts.chains)
        chain = rising[:, :-1] + falling[:, 1:]
    return Model(
        points.copy(), value, slope, diagonal, left, right, chain, numbers.full((count, 1), 0)
    )


def shaken_at(batch: Batch, points: np.ndarray, rows: np.ndarray) -> tuple[Tangent, Tangent]:
    """Return the objectives' tangents, and samples of them with enlarged rounding errors."""
    program = batch.template.problem
    parts = derivatives_of(program.objective, program.bound)

    def tangent(at: Evaluator) -> Tangent:
        slope = np.broadcast_to(at(parts.gradient), at(program.bound).shape)
        return Tangent(points, at(parts.value), slope)

    plain = batch.at(rows, {program.bound: points})
    return tangent(plain), tangent(Shaken(plain, program.bound))


def loss_at(batch: Batch, point: np.ndarray) -> Any:
    """Return the values, at the vertices, of a plane that touches one program's objective."""
    program = batch.template.problem
    parts = derivatives_of(program.objective, program.bound)
    at = batch.at(np.arange(1), {program.bound: point})
    slope = at.vector(parts.gradient).reshape(-1)
    return slope + (at(parts.value).flat[0] - slope @ point)


def _columns(
    batch: Batch, parts: Derivatives, points: Any, rows: Any, slope: Any, numbers: Floats
) -> Any:
    """Return the Hessian's columns: exactly if there is a formula, and otherwise by differences."""
    point, (count, n) = batch.template.problem.bound, points.shape
    if parts.change is not None:
        axes = numbers.array(np.eye(n))[:, None]
        columns = batch.at(rows, {point: points, V: axes})(parts.change)
    elif (columns := _rough_differences(batch, parts, points, rows)) is None:
        columns, jumps = _differences(batch, parts, points, rows, slope, numbers.eps**0.5)
        if jumps.any():
            # A step has crossed a kink. If one the other way does too, the planes must suffice.
            others, both = _differences(batch, parts, points, rows, slope, -(numbers.eps**0.5))
            columns = np.where((jumps & both).any(axis=0), 0, np.where(jumps, others, columns))
    return np.broadcast_to(columns, (n, count, n)).transpose(1, 0, 2).copy()


def _rough_differences(batch: Batch, parts: Derivatives, points: Any, rows: Any) -> Any:
    """Take the differences in floats for a precise model, unless floats would lose them.

    Each needs the inner programs solved. Steps then gain a fixed number of digits, but cost less.
    They are lost near a kink or a face, and where wide costs make a slope tiny.
    """
    if not batch.precise or batch.spread > _WIDEST_ROUGH:
        return None
    if ((points < _LEAST_ROUGH) & (points > Precise().floor)).any():
        return None
    rough, near = batch.converted(precise=False), np.maximum(Floats().array(points), Floats.floor)
    slope = rough.at(rows, {batch.template.problem.bound: near})(parts.gradient)
    columns, jumps = _differences(rough, parts, near, rows, slope, Floats.eps**0.5)
    return None if jumps.any() or not is_finite(columns).all() else Precise().array(columns)


def _differences(
    batch: Batch, parts: Derivatives, points: Any, rows: Any, slope: Any, step: Any
) -> tuple[Any, Any]:
    """Return difference quotients of the gradient, one axis a direction, and which of them jump."""
    # The objective is only defined on the simplex, so each step goes towards a vertex.
    steps = ((np.maximum(points, step) if step > 0 else points) * step).T[..., None]
    moved = points + (np.eye(points.shape[1], dtype=int)[:, None] - points) * steps
    change = batch.at(rows, {batch.template.problem.bound: moved})(parts.gradient) - slope
    # A tiny entry's slope may be steep without any kink.
    is_small = largest(abs(change) * points) <= largest(abs(slope)) * abs(step) ** 0.5
    return change / steps, ~is_small & (points.T[..., None] > abs(step))
