"""Generators of polyhedral cones, by the double description method."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby

import numpy as np

from symloss.errors import TooLargeError
from symloss.exact.integers import (
    Integers,
    Point,
    Rational,
    both_ways,
    divided,
    integer_array,
    negated,
    primitive,
    product,
)

MAX_VERTICES = 5000
"""The most vertices and rays that a polyhedron may have at any stage of its construction."""


class Cone:
    """The set ``{x : row . x >= 0 for each row}``, as lines and extreme rays.

    It starts as the whole space and is cut one row at a time. A ray keeps its number for as long
    as it lives. Sets of rays and sets of rows are bit masks.
    """

    def __init__(self, dimension: int, subject: str, rows: Iterable[Sequence[Rational]] = ()):
        self.lines = [unit(k, dimension) for k in range(dimension)]
        self.rays: dict[int, Integers] = {}
        self._dimension = dimension
        self._subject = subject
        self._rows_at: dict[int, int] = {}
        self._rays_on: list[int] = []
        self._alive = 0
        self._made = 0
        self._matrix: np.ndarray | None = None
        for row in rows:
            self.cut(row)

    def cut(self, row: Sequence[Rational]) -> list[int]:
        """Intersect with ``row . x >= 0``, and return the numbers of the rays that this makes."""
        normal = primitive(row)
        first_new = self._made
        support = [(k, entry) for k, entry in enumerate(normal) if entry]

        def height(vector: Integers) -> int:
            return sum([entry * vector[k] for k, entry in support])

        if crossing := next(filter(height, self.lines), None):
            self._cut_line(height, crossing)
        else:
            self._cut_rays(normal)
        return list(range(first_new, self._made))

    def rays_on(self, row: int) -> list[int]:
        """Return the numbers of the rays at which the ``row``-th cut is tight."""
        return list(_members(self._rays_on[row] & self._alive))

    def is_facet(self, row: int) -> bool:
        """Say whether a cut is needed, if the cone has an interior and no cut is repeated."""
        shared = (1 << len(self._rays_on)) - 1
        for ray in self.rays_on(row):
            shared &= self._rows_at[ray]
        return shared == 1 << row

    def _cut_line(self, height: Callable[[Integers], int], line: Integers) -> None:
        """Halve ``line`` to a ray, and slide the other generators along it onto the plane."""
        self.lines.remove(line)
        if height(line) < 0:
            line = negated(line)
        rise = height(line)
        self.lines = [_meeting(line, rise, other, height(other)) for other in self.lines]
        self.rays = {k: _meeting(line, rise, ray, height(ray)) for k, ray in self.rays.items()}
        earlier_rows = (1 << len(self._rays_on)) - 1
        self._record_row(self.rays)
        self._add_ray(line, earlier_rows)
        self._matrix = None

    def _cut_rays(self, normal: Integers) -> None:
        if self._matrix is None:
            self._matrix = integer_array(list(self.rays.values())).reshape(-1, self._dimension)
        numbers = np.fromiter(self.rays, dtype=np.int64, count=len(self.rays))
        heights = product(self._matrix, integer_array(normal))
        below, level = numbers[heights < 0].tolist(), numbers[heights == 0].tolist()
        height = dict(zip(self.rays, heights.tolist(), strict=True))
        edges = []
        for outer in below:
            edges += [(inner, outer) for inner in self._neighbours(outer) if height[inner] > 0]
            require_few_vertices(len(self.rays) - len(below) + len(edges), self._subject)
        new_row = 1 << len(self._rays_on)
        crossings = [
            (
                _meeting(self.rays[inner], height[inner], self.rays[outer], height[outer]),
                self._rows_at[inner] & self._rows_at[outer] | new_row,
            )
            for inner, outer in edges
        ]
        self._record_row(level)
        for outer in below:
            del self.rays[outer], self._rows_at[outer]
            self._alive ^= 1 << outer
        for ray, rows in crossings:
            self._add_ray(ray, rows)
        added = integer_array([ray for ray, _ in crossings]).reshape(-1, self._dimension)
        self._matrix = np.concatenate([self._matrix[heights >= 0], added])

    def _neighbours(self, ray: int) -> list[int]:
        """Return the rays that share with ``ray`` a set of tight rows that lies in no other's."""
        rows = list(_members(self._rows_at[ray]))
        needed = self._dimension - len(self.lines) - 2
        # sharing[k] holds the rays that are tight on at least k of the rows so far.
        sharing = [self._alive ^ 1 << ray] + [0] * needed
        for seen, row in enumerate(rows, 1):
            fewest = max(0, needed - (len(rows) - seen) - 1)
            for k in range(min(seen, needed), fewest, -1):
                sharing[k] |= sharing[k - 1] & self._rays_on[row]
        shared = {self._rows_at[ray] & self._rows_at[k]: k for k in _members(sharing[-1])}
        widest: list[int] = []
        for _, sets in groupby(sorted(shared, key=int.bit_count, reverse=True), int.bit_count):
            widest += [own for own in sets if own not in map(own.__and__, widest)]
        return sorted(map(shared.__getitem__, widest), reverse=True)

    def _record_row(self, tight_rays: Iterable[int]) -> None:
        row, mask = 1 << len(self._rays_on), 0
        for ray in tight_rays:
            self._rows_at[ray] |= row
            mask |= 1 << ray
        self._rays_on.append(mask)

    def _add_ray(self, ray: Integers, tight_rows: int) -> None:
        number = self._made
        self._made += 1
        self.rays[number], self._rows_at[number] = ray, tight_rows
        self._alive |= 1 << number
        for row in _members(tight_rows):
            self._rays_on[row] |= 1 << number


def require_few_vertices(size: int, subject: str) -> None:
    """Raise if ``subject`` has turned out to have too many vertices."""
    if size > MAX_VERTICES:
        raise TooLargeError(
            f"Listing the vertices of {subject} reached {size} of them, and the limit is "
            f"{MAX_VERTICES}. Use a smaller problem, or raise symloss.exact.polyhedra.MAX_VERTICES."
        )


def unit(position: int, dimension: int) -> Integers:
    """Return the unit vector with its 1 at ``position``, counted from 0."""
    return (0,) * position + (1,) + (0,) * (dimension - position - 1)


def dual_rows(cone: Cone) -> list[Integers]:
    """Return the rows that cut out the dual of ``cone``: its rays, and its lines both ways."""
    return [*both_ways(cone.lines), *cone.rays.values()]


def antipolar_rows(rows: Sequence[Sequence[Rational]]) -> list[Point]:
    """Return the vertices of ``{q >= 0 : rows @ q >= 1}``, in decreasing order.

    They are the linear forms whose minimum is the antipolar of the minimum of ``rows``. A zero row
    leaves none.
    """
    dimension = 1 + len(rows[0])
    orthant = [unit(k, dimension) for k in range(dimension)]
    cone = Cone(dimension, "the antipolar", orthant + [(-1, *row) for row in rows])
    return sorted((divided(ray[1:], ray[0]) for ray in cone.rays.values() if ray[0]), reverse=True)


def _meeting(inner: Integers, rise: int, other: Integers, height: int) -> Integers:
    """Return ``other`` moved along ``inner`` onto a plane, given how far above it each is."""
    if not height:
        return other
    return primitive([rise * b - height * a for a, b in zip(inner, other, strict=True)])


def _members(mask: int) -> Iterator[int]:
    while mask:
        position = mask.bit_length() - 1
        yield position
        mask ^= 1 << position
