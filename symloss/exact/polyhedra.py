"""Generators of polyhedral cones, by the double description method."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from symloss.errors import TooLargeError
from symloss.exact.integers import (
    Integers,
    Point,
    Rational,
    both_ways,
    divided,
    fitted,
    fitted_times,
    primitive,
)

MAX_VERTICES = 5000
"""The most vertices and rays that a polyhedron may have at any stage of its construction."""


class Cone:
    """The set ``{x : row . x >= 0 for each row}``, as lines and extreme rays.

    It starts with its last ``signed`` coordinates non-negative, which count as its first cuts, and
    is cut one row at a time. A ray keeps its number for as long as it lives.
    """

    def __init__(
        self, dimension: int, subject: str, rows: Iterable[Sequence[Rational]] = (), signed: int = 0
    ) -> None:
        self._subject, self._cuts, self._made = subject, signed, signed
        self._lines, self._matrix = np.split(
            np.eye(dimension, dtype=np.int64), [dimension - signed]
        )
        self._numbers = np.arange(signed)
        self._tight = np.packbits(~np.eye(signed, dtype=bool), axis=1)
        """For each ray, one bit for each cut: whether it lies on that plane."""
        self.rays: dict[int, Integers] = dict(enumerate(map(tuple, self._matrix.tolist())))
        for row in rows:
            self.cut(row)

    @property
    def lines(self) -> list[Integers]:
        return list(map(tuple, self._lines.tolist()))

    def cut(self, row: Sequence[Rational]) -> list[int]:
        """Intersect with ``row . x >= 0``, and return the numbers of the rays that this makes."""
        normal, first_new = primitive(row), self._made
        if self._cuts % 8 == 0:
            self._tight = np.pad(self._tight, [(0, 0), (0, 1)])
        slopes, heights = (fitted_times(each, [normal]) for each in (self._lines, self._matrix))
        if slopes.any():
            self._cut_line(slopes, heights)
        else:
            self._cut_rays(heights)
        self._cuts += 1
        return list(range(first_new, self._made))

    def rays_on(self, row: int) -> list[int]:
        """Return the numbers of the rays at which the ``row``-th cut is tight."""
        return self._numbers[self._lies_on(row)].tolist()

    def is_facet(self, row: int) -> bool:
        """Say whether a cut is needed, if the cone has an interior and no cut is repeated."""
        shared = np.bitwise_and.reduce(self._tight[self._lies_on(row)])
        return bool(np.bitwise_count(shared).sum() == 1)

    def _lies_on(self, row: int) -> np.ndarray:
        return self._tight[:, row // 8] & _bit(row) > 0

    def _cut_line(self, slopes: np.ndarray, heights: np.ndarray) -> None:
        """Halve a line to a ray, and slide the other generators along it onto the plane."""
        k = np.flatnonzero(slopes)[0]
        line, rise = self._lines[[k]] * np.sign(slopes[k]), abs(slopes[[k]])
        self._lines = np.delete(_meetings(line, rise, self._lines, slopes), k, axis=0)
        if heights.any():
            self._matrix = _meetings(line, rise, self._matrix, heights)
            self.rays = dict(zip(self.rays, map(tuple, self._matrix.tolist()), strict=True))
        self._tight[:, -1] |= _bit(self._cuts)
        self._add_rays(line, np.packbits([[1] * self._cuts + [0]], axis=1))

    def _cut_rays(self, heights: np.ndarray) -> None:
        signs = np.sign(heights[:, 0]).astype(np.int8)
        inner, outer = self._edges_across(signs)
        rays = _meetings(self._matrix[inner], heights[inner], self._matrix[outer], heights[outer])
        tight = self._tight[inner] & self._tight[outer]
        tight[:, -1] |= _bit(self._cuts)
        self._tight[signs == 0, -1] |= _bit(self._cuts)
        for number in self._numbers[signs < 0].tolist():
            del self.rays[number]
        self._add_rays(rays, tight, kept=signs >= 0)

    def _edges_across(self, signs: np.ndarray) -> np.ndarray:
        """Return the inner and the outer ends of the edges that cross a plane.

        Two rays are joined if no third is tight at all the cuts at which both are.
        """
        below = np.flatnonzero(signs < 0)
        # Words of bits, with a column for each ray. Products of floats would count as quickly,
        # but they leave BLAS's threads spinning on every core.
        used = self._tight[:, np.bitwise_or.reduce(self._tight[below]) > 0]
        words = np.zeros((len(used), -(-used.shape[1] // 8)), dtype=np.uint64)
        words.view(np.uint8)[:, : used.shape[1]] = used
        words = words.T.copy()
        needed = self._matrix.shape[1] - len(self._lines) - 2
        edges: list[tuple[int, int]] = []
        for outer in below.tolist():
            shared = words & words[:, [outer]]
            counts = np.bitwise_count(shared).sum(axis=0, dtype=np.int32)
            (near,) = (counts >= needed).nonzero()
            inner = near[signs[near] > 0]
            # Where no cut is spare, any that are left when one is dropped make an edge.
            if len(inner) and counts[outer] > needed + 1:
                holds = np.ones((len(inner), len(near)), dtype=bool)
                for word in shared[words[:, outer] > 0]:
                    holds &= word[inner, None] & ~word[near] == 0
                inner = inner[holds.sum(axis=1) == 2]
            edges += [(k, outer) for k in inner[::-1].tolist()]
            require_few_vertices(len(self.rays) - len(below) + len(edges), self._subject)
        return np.array(edges, dtype=np.intp).reshape(-1, 2).T

    def _add_rays(self, rays: np.ndarray, tight: np.ndarray, kept: Any = slice(None)) -> None:
        numbers = np.arange(self._made, self._made + len(rays))
        self._made += len(rays)
        self.rays.update(zip(numbers.tolist(), map(tuple, rays.tolist()), strict=True))
        self._numbers = np.concatenate([self._numbers[kept], numbers])
        self._matrix = np.concatenate([self._matrix[kept], rays])
        self._tight = np.concatenate([self._tight[kept], tight])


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
    cone = Cone(dimension, "the antipolar", [(-1, *row) for row in rows], signed=dimension)
    return sorted((divided(ray[1:], ray[0]) for ray in cone.rays.values() if ray[0]), reverse=True)


def _meetings(
    inner: np.ndarray, rises: np.ndarray, others: np.ndarray, heights: np.ndarray
) -> np.ndarray:
    """Return ``others`` moved along ``inner`` onto a plane, given how far above it each is."""
    moved = rises * others - heights * inner
    return fitted(moved // np.maximum(np.gcd.reduce(moved, axis=1, keepdims=True), 1))


def _bit(row: int) -> int:
    """Return a cut's bit within its byte, in numpy's order."""
    return 128 >> row % 8
