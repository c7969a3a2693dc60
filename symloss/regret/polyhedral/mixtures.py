"""Mixtures of the embedded reports, among which the hardest point to link always lies.

Every loss vector of a surrogate is at least a mixture of the embedded ones. By convexity, the same
mixture of the reports does no worse than that.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from symloss.exact.duality import Inequality
from symloss.exact.integers import Integers, Point, Rational, both_ways, divided, dot
from symloss.exact.polyhedra import unit
from symloss.regret.surrogate import Polyhedral


class Space(NamedTuple):
    """A polyhedron of points ``x``, each with a report whose losses are at most linear in ``x``."""

    inequalities: Sequence[Inequality]
    losses: Sequence[Sequence[Rational]]
    """For each label, the coefficients of ``(1, x)``."""
    coordinates: Sequence[Sequence[Rational]]
    """For each coordinate of the report, the coefficients of ``x``."""

    @property
    def size(self) -> int:
        return len(self.losses[0]) - 1

    def report(self, x: Integers, denominator: int) -> Point:
        return divided((dot(row, x) for row in self.coordinates), denominator)


def smaller_space(surrogate: Polyhedral) -> Space:
    """Return the mixtures or the lifted reports, whichever has the smaller linear program."""
    lift, labels = surrogate.lift, len(surrogate.losses)
    reports, losses = zip(*surrogate.embedded_losses.items(), strict=True)
    size = len(reports)
    if size * size > lift.size * len(lift.inequalities):
        costs = [lift.cost(unit(label, labels)) for label in range(labels)]
        return Space(lift.inequalities, costs, [unit(k, k + 1) for k in range(lift.dimension)])
    rows = [*(unit(k + 1, k + 2) for k in range(size)), *both_ways([(-1, *[1] * size)])]
    costs = [[0, *column] for column in zip(*losses, strict=True)]
    return Space(list(map(Inequality, rows)), costs, list(zip(*reports, strict=True)))


def needed_vertices(excess: np.ndarray, regrets: np.ndarray) -> list[int]:
    """Return columns that give each report the constant that all do, at any mixture.

    ``excess`` has a row for each embedded report, and ``regrets`` one for each of the target's. A
    column can go if a positive combination of others has no more excess and no less regret, since
    a ratio of sums is at most the largest ratio.
    """
    kept: list[tuple[int, list[int], int]] = []
    size, columns = len(excess), np.concatenate([excess, regrets]).T.tolist()
    for v in np.lexsort((excess.sum(axis=0), np.count_nonzero(excess, axis=0))).tolist():
        rest = columns[v]
        spent = ~(own := _support(rest[:size]))
        for _, part, support in reversed(kept):
            if support and not support & spent:
                rest = _less_a_multiple(rest, part, size)
                if max(rest[size:]) <= 0:
                    break
                spent = ~_support(rest[:size])
        if max(rest[size:]) > 0:
            kept.append((v, columns[v], own))
    return sorted(v for v, _, _ in kept)


def _support(entries: list[int]) -> int:
    return int.from_bytes(bytes(map(bool, entries)), "little")


def _less_a_multiple(rest: list[int], part: list[int], size: int) -> list[int]:
    """Take off as much of ``part`` as keeps ``size`` entries non-negative, and clear fractions."""
    top, bottom = 1, 0
    for own, other in zip(rest, part[:size], strict=False):
        if own * bottom < top * other:
            top, bottom = own, other
    return [own * bottom - top * other for own, other in zip(rest, part, strict=True)]
