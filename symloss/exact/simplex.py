"""The simplex method in integers, with warm starts, strict inequalities and dual solutions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import compress, count
from operator import sub

import numpy as np

from symloss.errors import WitnessedError
from symloss.exact.duality import EMPTY, Dual, Floor, Inequality
from symloss.exact.integers import Integers, Rational, fitted, fitted_times, primitive

_GREEDY_PIVOTS = 200
"""After this many pivots in one solve Bland's rule takes over, as it cannot cycle."""

_VERTEX, _DRIFT, _FIRST_EDGE = 0, 1, 2
_LINE = -1


class UnboundedError(WitnessedError):
    """The objective falls for ever along the direction in ``witness``."""


class Tableau:
    """A polyhedron, an objective, and a basis at which the objective is least.

    A strict inequality must hold with a slack of δ, a positive infinitesimal, so the solution is
    ``vertex + δ * drift``. The table has a row for each of those two and one for each edge that
    leaves the vertex. Its columns are their coordinates (the first being the constant 1), the
    objective along them, and each inequality along them. All are integers over one denominator,
    the determinant of the basis, so every division is exact.
    """

    def __init__(self, dimension: int, inequalities: Iterable[Inequality] = ()) -> None:
        self._objective = dimension + 1
        self._table = np.zeros((dimension + 2, dimension + 2), dtype=np.int64)
        self._table[_VERTEX, 0] = 1
        self._table[_FIRST_EDGE:, 1:-1] = np.eye(dimension, dtype=np.int64)
        self._cost, self._cost_scale = [0] * (dimension + 1), 1
        self._inequalities: list[Inequality] = []
        self._left_by = [_LINE] * dimension
        """The inequality that each edge slackens. An edge that none stops is a whole line."""
        self._contradiction: Dual | None = None
        self.add(inequalities)

    def within(self, inequalities: Iterable[Inequality] = ()) -> Tableau:
        """Return a tableau that goes on from here by itself, under more inequalities."""
        twin = object.__new__(Tableau)
        vars(twin).update(vars(self))
        twin._inequalities, twin._left_by = self._inequalities.copy(), self._left_by.copy()
        if twin.add(inequalities)._table is self._table:
            twin._table = self._table.copy()
        return twin

    def add(self, inequalities: Iterable[Inequality]) -> Tableau:
        """Impose more inequalities, and return to an optimum by the dual simplex method."""
        added = list(inequalities)
        if self._contradiction or not added:
            return self
        columns = self._along([inequality.row for inequality in added])
        if strict := [k for k, inequality in enumerate(added) if inequality.strict]:
            columns = columns.astype(np.result_type(self._table, columns), copy=False)
            columns[_DRIFT, strict] -= self._denominator
            columns = fitted(columns)
        self._table = np.concatenate([self._table, columns], axis=1)
        first = len(self._inequalities)
        self._inequalities += added
        for number in range(first, len(self._inequalities)):
            if _LINE not in self._left_by:
                break
            slopes = self._slacks[_FIRST_EDGE:, number].tolist()
            lines = (k for k, slope in enumerate(slopes) if slope and self._left_by[k] == _LINE)
            if (edge := next(lines, None)) is not None:
                self._pivot(edge, number)
        self._restore_feasibility()
        return self

    def minimise(self, cost: Sequence[Rational]) -> Tableau:
        """Make ``cost . (1, x)`` the objective, and walk from the present basis to its optimum."""
        if self._contradiction:
            return self
        self._cost_scale, *whole = primitive((1, *cost, *[0] * (self._objective - len(cost))))
        # In a run of programs, one cost often differs from the last in few places.
        changes = list(map(sub, whole, self._cost))
        moved = self._table.take([self._objective, *compress(count(), changes)], axis=1)
        column, self._cost = fitted_times(moved, [(1, *filter(None, changes))])[:, 0], whole
        self._table = self._table.astype(np.result_type(self._table, column), copy=False)
        self._table[:, self._objective] = column
        for edge, rate in enumerate(self._rates if _LINE in self._left_by else ()):
            if rate and self._left_by[edge] == _LINE:
                raise self._unbounded(edge, -1 if rate > 0 else 1)
        for pivots in count():
            rates = self._table[_FIRST_EDGE:, self._objective]
            if not (falling := (rates < 0).nonzero()[0].tolist()):
                break
            is_greedy = pivots < _GREEDY_PIVOTS
            edge = int(rates.argmin()) if is_greedy else min(falling, key=self._left_by.__getitem__)
            self._pivot(edge, self._first_met(edge))
        return self

    def optimal_face(self) -> Tableau:
        """Return a tableau for the set of minimisers. Its dual solutions hold only on that set."""
        face = self.within()
        level = [edge for edge, rate in enumerate(self._rates) if rate == 0]
        face._table = self._table[[_VERTEX, _DRIFT, *(_FIRST_EDGE + edge for edge in level)]]
        face._left_by = [self._left_by[edge] for edge in level]
        return face

    @property
    def floor(self) -> Floor:
        """The infimum of the objective; ``EMPTY`` if no point is feasible."""
        if self._contradiction:
            return EMPTY
        value, drift = self._table[:_FIRST_EDGE, self._objective].tolist()
        return Floor(Fraction(value, self._denominator * self._cost_scale), drift > 0)

    @property
    def solution(self) -> tuple[Integers, Integers]:
        """``(1, vertex)`` and ``(0, drift)``, both times one positive integer."""
        vertex, drift = self._table[:_FIRST_EDGE, : self._objective].tolist()
        return tuple(vertex), tuple(drift)

    @property
    def dual(self) -> Dual:
        """The weighted sum of inequalities that proves ``floor``."""
        scale = self._denominator * self._cost_scale
        return self._contradiction or Dual(*self._on_basis(self._rates), scale)

    @property
    def _denominator(self) -> int:
        return int(self._table[_VERTEX, 0])

    @property
    def _rates(self) -> list[int]:
        return self._table[_FIRST_EDGE:, self._objective].tolist()

    @property
    def _slacks(self) -> np.ndarray:
        return self._table[:, self._objective + 1 :]

    def _along(self, rows: Sequence[Integers]) -> np.ndarray:
        """Return the columns that these linear functions have in the table."""
        width = max(map(len, rows))
        return fitted_times(self._table[:, :width], [(*r, *[0] * (width - len(r))) for r in rows])

    def _on_basis(self, weights: Sequence[int]) -> tuple[tuple[Inequality, ...], Integers]:
        used = map(self._inequalities.__getitem__, compress(self._left_by, weights))
        return tuple(used), tuple(filter(None, weights))

    def _first_met(self, edge: int) -> int:
        """Return the inequality that stops a walk along ``edge``, the lowest-numbered of a tie."""
        slacks = self._slacks
        (closing,) = (slacks[_FIRST_EDGE + edge] < 0).nonzero()
        if not len(closing):
            raise self._unbounded(edge, 1)
        room = slacks[:_FIRST_EDGE].take(closing, axis=1)
        if len(touching := closing[(room == 0).all(axis=0)]):
            return int(touching[0])
        gaps, drifts = room.tolist()
        slopes = slacks[_FIRST_EDGE + edge][closing].tolist()
        best = 0
        for k in range(1, len(slopes)):
            nearer = gaps[k] * slopes[best] - gaps[best] * slopes[k]
            if (nearer or drifts[k] * slopes[best] - drifts[best] * slopes[k]) > 0:
                best = k
        return int(closing[best])

    def _restore_feasibility(self) -> None:
        for pivots in count():
            gaps, drifts = self._slacks[_VERTEX], self._slacks[_DRIFT]
            (broken,) = (np.where(gaps, gaps, drifts) < 0).nonzero()
            if not len(broken):
                return
            is_greedy = pivots < _GREEDY_PIVOTS + len(self._left_by)
            number = int(broken[gaps[broken].argmin() if is_greedy else 0])
            slopes, rates = self._slacks[_FIRST_EDGE:, number].tolist(), self._rates
            rising = [edge for edge, slope in enumerate(slopes) if slope > 0]
            if not rising:
                others, weights = self._on_basis([-slope for slope in slopes])
                own = self._inequalities[number]
                self._contradiction = Dual((own, *others), (self._denominator, *weights), 0)
                return
            best, *rivals = sorted(rising, key=self._left_by.__getitem__)
            for edge in rivals:
                if rates[edge] * slopes[best] < rates[best] * slopes[edge]:
                    best = edge
            if is_greedy and not any(rates):
                # With no objective to steer by, take the edge that tightens the fewest others.
                tightened = (self._slacks[_FIRST_EDGE:][rising] < 0).sum(axis=1)
                best = rising[int(tightened.argmin())]
            self._pivot(best, number)

    def _pivot(self, edge: int, number: int) -> None:
        """Walk along ``edge`` until inequality ``number`` is tight, by a step of Bareiss's rule."""
        table, denominator = self._table, self._denominator
        slopes = table[:, self._objective + 1 + number]
        pivot = int(slopes[_FIRST_EDGE + edge])
        direction = table[_FIRST_EDGE + edge] * (1 if pivot > 0 else -1)
        # If the denominator stays, so do the rows along which the inequality is level.
        rows = slopes.nonzero()[0] if abs(pivot) == denominator else slice(None)
        moved = table[rows] * abs(pivot) - slopes[rows, None] * direction
        if denominator != 1:
            moved //= denominator
        table[rows] = moved
        table[_FIRST_EDGE + edge] = direction
        if table.dtype == object or fitted(moved).dtype == object:
            self._table = fitted(table)
        self._left_by[edge] = number

    def _unbounded(self, edge: int, sign: int) -> UnboundedError:
        direction = sign * self._table[_FIRST_EDGE + edge, 1 : self._objective]
        return UnboundedError("The linear program has no least value.", tuple(direction.tolist()))
