"""The Bayes risk of finitely many loss vectors: its vertices and its level sets."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from itertools import accumulate, compress
from math import factorial, gcd, inf, prod
from typing import NamedTuple

import numpy as np
from flint import fmpz_mat
from sympy import Expr
from sympy.utilities.iterables import multiset_permutations

from symloss.exact.conversions import to_rational
from symloss.exact.integers import (
    Integers,
    Point,
    as_integers,
    divided,
    dot,
    integer_array,
    product,
)
from symloss.exact.polyhedra import Cone, require_few_vertices
from symloss.progress import tracked

_SUBJECT = "the Bayes risk's level sets"


@dataclass(frozen=True, order=True)
class Vertex:
    """A label distribution as coprime weights, and the least weighted sum of losses there.

    Risks and regrets are homogeneous in the weights, so their ratios need no normalising.
    """

    weights: Integers
    risk: Fraction = field(hash=False)

    @cached_property
    def support(self) -> tuple[int, ...]:
        return tuple(compress(range(len(self.weights)), self.weights))

    @property
    def is_corner(self) -> bool:
        return len(self.support) == 1

    @property
    def distribution(self) -> Point:
        return divided(self.weights, sum(self.weights))


class Envelope(NamedTuple):
    """The vertices under a Bayes risk, and those of each level set that has an interior."""

    vertices: tuple[Vertex, ...]
    level_sets: dict[Point, tuple[Vertex, ...]]
    """The vertices at which each needed loss vector is optimal."""


def find_envelope(
    labels: int, best_loss: Callable[[Integers, Fraction | float], Point | None]
) -> Envelope:
    """Cut the cone ``{(risk, weights)}`` down until no loss vector is below any of its vertices.

    ``best_loss(weights, level)`` gives a loss vector that is optimal for ``weights``, or ``None``
    if none has a weighted sum below ``level``.
    """
    cone = Cone(labels + 1, _SUBJECT, signed=labels)
    losses: list[Point] = []

    def unchecked() -> Iterator[tuple[Integers, Fraction | float]]:
        # The centre's optimum usually cuts off most, which keeps the later cones small.
        yield (1,) * labels, inf
        # Oldest first, so that a problem with too many vertices grows past the limit soonest.
        while pending:
            if (ray := cone.rays.get(pending.popleft())) and any(ray[1:]):
                vertex = _to_vertex(ray)
                yield vertex.weights, vertex.risk

    pending = deque(cone.rays)
    for weights, level in tracked(unchecked(), "Vertices"):
        if loss := best_loss(weights, level):
            losses.append(loss)
            pending += cone.cut((-1, *loss))
    vertices = {number: _to_vertex(ray) for number, ray in cone.rays.items() if any(ray[1:])}
    level_sets = {
        loss: _in_order([vertices[ray] for ray in cone.rays_on(row)])
        for row, loss in enumerate(losses, labels)
        if cone.is_facet(row)
    }
    return Envelope(_in_order(list(vertices.values())), level_sets)


def envelope_of(losses: Sequence[Point]) -> Envelope:
    """Return the envelope of the given loss vectors."""
    rows = set(map(tuple, as_integers(losses)[0].tolist()))
    # A swap and a rotation make every order of the labels.
    is_symmetric = all({row[1::-1] + row[2:], row[1:] + row[:1]} <= rows for row in rows)
    return _by_symmetry(losses) if is_symmetric else _by_cuts(losses)


def _by_cuts(losses: Sequence[Point]) -> Envelope:
    matrix, _ = as_integers(losses)

    def best_loss(weights: Integers, level: Fraction | float) -> Point | None:
        best = losses[int(product(matrix, integer_array(weights)).argmin())]
        return best if dot(weights, best) < level else None

    return find_envelope(len(losses[0]), best_loss)


def _by_symmetry(losses: Sequence[Point]) -> Envelope:
    """Solve for falling weights, in the steps between them, and then permute the labels."""
    matrix, _ = as_integers(losses)
    rising = {tuple(row): losses[k] for k, row in enumerate(matrix.tolist()) if row == sorted(row)}
    in_steps = {row: tuple(accumulate(loss)) for row, loss in rising.items()}
    chamber = _by_cuts(list(in_steps.values()))
    falling, count = [], 0
    for steps in chamber.vertices:
        weights = tuple(accumulate(steps.weights[::-1]))[::-1]
        risks, size = product(matrix, integer_array(weights)), len(weights) - weights.count(0)
        tied = matrix[risks == risks.min(), :size]
        # The others are vertices only because the order of the weights changes there.
        if fmpz_mat((tied - tied[0]).tolist()).rank() == size - 1:
            falling.append(Vertex(weights, steps.risk))
            count += factorial(len(weights)) // prod(map(factorial, Counter(weights).values()))
            require_few_vertices(count, _SUBJECT)
    vertices = _in_order(
        [Vertex(tuple(each), v.risk) for v in falling for each in multiset_permutations(v.weights)]
    )
    risks = product(matrix, integer_array([vertex.weights for vertex in vertices]).T)
    level_sets = {
        loss: tuple(vertices[k] for k in np.flatnonzero(is_optimal).tolist())
        for loss, row, is_optimal in zip(losses, matrix, risks == risks.min(axis=0), strict=True)
        if in_steps[tuple(sorted(row.tolist()))] in chamber.level_sets
    }
    return Envelope(vertices, level_sets)


def _to_vertex(ray: Integers) -> Vertex:
    divisor = gcd(*(weights := ray[1:]))
    if divisor > 1:
        weights = tuple(entry // divisor for entry in weights)
    return Vertex(weights, Fraction(ray[0], divisor))


def _in_order(vertices: list[Vertex]) -> tuple[Vertex, ...]:
    """Sort by the size of the support, so that the corners come first, label by label."""
    return tuple(sorted(vertices, key=lambda v: (len(v.support), v.support, v.weights)))


def distributions_at(vertices: Iterable[Vertex]) -> tuple[tuple[Expr, ...], ...]:
    """Return the distribution at each vertex, in sympy's numbers."""
    return tuple(tuple(map(to_rational, vertex.distribution)) for vertex in vertices)
