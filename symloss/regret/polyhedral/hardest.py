"""The report that is hardest to link, which sets the least constant of any link.

That constant is ``1/t`` for the least ``t`` such that, at some ``u``, every target report has a
vertex where the surrogate's regret is at most ``t`` times its own. The search branches on that
vertex. One program for each vertex rules it out for all the reports at once.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cache
from itertools import count
from math import inf
from typing import NamedTuple

import numpy as np

from symloss.errors import TooLargeError
from symloss.exact.duality import Inequality
from symloss.exact.integers import (
    Point,
    Rational,
    as_integers,
    divided,
    fitted,
    fitted_times,
    integer_array,
    magnitude,
    primitive,
)
from symloss.exact.polyhedra import unit
from symloss.exact.simplex import Tableau
from symloss.progress import tracked
from symloss.regret.envelope import Vertex
from symloss.regret.piecewise import search
from symloss.regret.surrogate import Polyhedral
from symloss.regret.target import LossTable

TRIAL_CASES = 15_000
"""The cases that a search starts with. It earns the rest in step with its progress."""
_USUAL_TABLE = 3500
"""A linear program with more variables times inequalities than this has a shorter trial."""


class Contest:
    """Each report's regret at each vertex, against the surrogate's, as arrays of integers.

    All regrets are on one scale. A report's is 0 at a vertex that does not count against it.
    """

    def __init__(self, target: LossTable, surrogate: Polyhedral) -> None:
        self.surrogate, self.vertices = surrogate, list(surrogate.embedding.vertices)
        regrets, scale = target.regret_table(self.vertices)
        (self._risks,), own = as_integers([[vertex.risk * scale for vertex in self.vertices]])
        self.regrets, self.scale = fitted(_times(regrets, own)), scale * own
        self._weights = integer_array([vertex.weights for vertex in self.vertices])
        self._columns = {vertex: v for v, vertex in enumerate(self.vertices)}

    def optimal_at(self, vertices: Iterable[Vertex]) -> list[int]:
        """Return the numbers of the reports that have no regret at any of these."""
        regrets = self.regrets[:, [self._columns[vertex] for vertex in vertices]]
        return np.flatnonzero(~regrets.any(axis=1)).tolist()

    def excess(self, losses: Sequence[Rational]) -> Ratios:
        """Return the regret of a loss vector at each vertex."""
        denominator, *whole = primitive((1, *losses))
        totals = fitted_times(self._weights, [tuple(whole)])[:, 0]
        return Ratios(_times(totals, self.scale) - _times(self._risks, denominator), denominator)

    def constant_at(self, u: Point) -> Fraction:
        """Return the least constant that any report has at ``u``."""
        excess = self.excess(self.surrogate.lift.losses_at(u))
        gaps = excess.numerators.tolist()
        rows = self.regrets[~self.regrets[:, excess.numerators == 0].any(axis=1)]
        while True:
            # A report with little regret is often the best, and rules out most of the others.
            pairs = set(zip(rows[rows.sum(axis=1).argmin()].tolist(), gaps, strict=True))
            worst = max((Fraction(regret, gap) for regret, gap in pairs if regret), default=0)
            constant = Fraction(worst * excess.denominator)
            if constant:
                rows = rows[((excess.over(1 / constant, rows) > 0) | (rows == 0)).all(axis=1)]
            if not (constant and len(rows)):
                return constant


class Ratios(NamedTuple):
    """One fraction for each vertex."""

    numerators: np.ndarray
    denominator: int

    def over(self, t: Rational, regrets: np.ndarray) -> np.ndarray:
        """Return a positive multiple of how far each passes ``t`` times each report's regret."""
        above = _times(self.numerators, t.denominator)
        return above - _times(regrets, t.numerator * self.denominator)


def _times(array: np.ndarray, factor: int) -> np.ndarray:
    """Return the exact multiple, in a type that holds the difference of any two such."""
    is_small = array.dtype != object and (magnitude(array) + 1) * abs(factor) < 1 << 61
    return (array if is_small else array.astype(object)) * factor


def hardest_point(contest: Contest, sufficient: Fraction) -> tuple[Point, Fraction]:
    """Return where ``constant_at`` is greatest, and its value, which is at most ``sufficient``."""
    lift = contest.surrogate.lift
    # In a symmetric problem the centre is often the hardest point, which ends the search soonest.
    embedded = list(contest.surrogate.embedding.level_sets)
    tree = _Tree(contest, divided(map(sum, zip(*embedded, strict=True)), len(embedded)))
    t = unit(lift.size + 1, lift.size + 2)
    at_least = Inequality(primitive((-1 / sufficient, *t[1:])))
    root = Tableau(lift.size + 1, [*lift.inequalities, at_least]).minimise(t)
    tree.explore(root, contest.regrets, 1.0, 1)
    return tree.best, 1 / Fraction(tree.cutoff)


class _Tree:
    """The hardest point so far, and its ``t``. Programs are in the lifted report and ``t``."""

    def __init__(self, contest: Contest, start: Point) -> None:
        constant = contest.constant_at(start)
        self.best, self.cutoff = start, 1 / constant if constant else inf
        self._contest, self._lift = contest, contest.surrogate.lift
        self._costs = cache(self._lift.cost)
        self._cases, self._done = tracked(count(1), "Cases"), 0.0
        table = self._lift.size * len(self._lift.inequalities)
        # However slow the cases, there is room to reach a leaf and come back.
        descent = 2 * len(contest.regrets) * len(contest.surrogate.losses)
        self._trial = min(TRIAL_CASES, max(descent, TRIAL_CASES * _USUAL_TABLE // (table + 1)))

    def explore(self, tableau: Tableau, choices: np.ndarray, share: float, depth: int) -> None:
        """Lower the cutoff as far as one more vertex from each row of ``choices`` allows.

        This branch counts as ``share`` of the whole tree.
        """
        if tableau.floor.value >= self.cutoff:
            return
        if depth > search.MAX_DEPTH:
            raise TooLargeError(
                f"The search for the best link went over {search.MAX_DEPTH} cases deep. Give a "
                "link, or use fewer reports."
            )
        t = Fraction(tableau.floor.value)
        denominator, *x = tableau.solution[0]
        u = divided(x[: self._lift.dimension], denominator)
        excess = self._contest.excess(self._lift.losses_at(u))
        is_met = ((excess.over(t, choices) <= 0) & (choices > 0)).any(axis=1)
        if is_met.all():
            self.best, self.cutoff = u, t
            return
        choices = self._within_reach(tableau, choices, excess)
        sizes = np.count_nonzero(choices, axis=1)
        if not sizes.all():
            return
        report = np.lexsort((is_met, sizes))[0]
        own, choices = choices[report], np.delete(choices, report, axis=0)
        if depth == 1:
            self._require_room(int(sizes[report]))
        children = {v: self._within(tableau, v, int(own[v])) for v in np.flatnonzero(own).tolist()}
        # The tightest cases are the quickest, and each one done shortens the rest. Of equally
        # tight ones, that with the most regret shortens them most.
        regret = {
            v: Fraction(int(own[v]), sum(self._contest.vertices[v].weights)) for v in children
        }
        order = sorted(children, key=lambda v: (-children[v].floor.value, -regret[v]))
        done, part = self._done, share / len(children)
        for k, v in enumerate(order):
            self._done = done + k * part
            self.explore(children.pop(v), choices[choices[:, v] < own[v]], part, depth + 1)
            if t >= self.cutoff:
                return
            # Every point that is as close as this to optimal at the vertex has now been seen.
            choices[choices[:, v] <= own[v], v] = 0

    def _within_reach(self, tableau: Tableau, choices: np.ndarray, excess: Ratios) -> np.ndarray:
        """Drop the vertices that need a ``t`` past the cutoff, until some report has none left."""
        if self.cutoff == inf or not choices.any(axis=1).all():
            return choices
        contest, cutoff = self._contest, Fraction(self.cutoff)
        room = tableau.within([Inequality(primitive((cutoff, *[0] * self._lift.size, -1)))])

        def least_loss(vertex: Vertex) -> Fraction:
            self._count_case()
            return Fraction(room.minimise(self._costs(vertex.weights)).floor.value)

        # The least of a sum is at least the sum of the least, which is often enough.
        least = contest.excess([least_loss(v) for v in contest.vertices if v.is_corner])
        kept = np.where(least.over(cutoff, choices) < 0, choices, 0)
        is_doubtful = excess.over(cutoff, choices) >= 0
        is_open = np.array([not vertex.is_corner for vertex in contest.vertices])
        for report in np.argsort(np.count_nonzero(choices, axis=1), kind="stable"):
            for v in np.flatnonzero(is_open & is_doubtful[report] & (kept[report] > 0)):
                vertex, is_open[v] = contest.vertices[v], False
                reach = (least_loss(vertex) - vertex.risk) * contest.scale // cutoff
                kept[kept[:, v] <= reach, v] = 0
            if not kept[report].any():
                break
        return kept

    def _require_room(self, branches: int) -> None:
        """Raise before making branches that would use up the trial at one program a label each."""
        if (cases := branches * len(self._contest.surrogate.losses)) > TRIAL_CASES:
            raise TooLargeError(
                f"The search for the best link would take about {cases} cases at one step, and "
                f"the limit is {TRIAL_CASES}. Give a link or use fewer labels, or raise "
                "TRIAL_CASES in symloss.regret.polyhedral.hardest."
            )

    def _count_case(self) -> None:
        """Raise if the part of the tree that is done has cost more than its share of the limit."""
        number, limit = next(self._cases), search.MAX_CASES
        if number > min(self._trial + limit * self._done, limit):
            raise TooLargeError(
                f"The search for the best link reached {number} cases when {self._done:.0%} done, "
                f"and the limit for the whole is {limit}. Give a link or use fewer labels, or "
                "raise MAX_CASES in symloss.regret.piecewise.search and TRIAL_CASES in "
                "symloss.regret.polyhedral.hardest."
            )

    def _within(self, tableau: Tableau, v: int, regret: int) -> Tableau:
        self._count_case()
        vertex = self._contest.vertices[v]
        constant, *slopes = self._costs(vertex.weights)
        falls = (-slope for slope in slopes)
        row = (vertex.risk - constant, *falls, Fraction(regret, self._contest.scale))
        return tableau.within([Inequality(primitive(row))])
