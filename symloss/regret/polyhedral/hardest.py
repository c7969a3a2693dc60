"""The report that is hardest to link, which sets the least constant of any link.

That constant is ``1/t`` for the least ``t`` such that, at some ``u``, every target report has a
vertex where the surrogate's regret is at most ``t`` times its own. The search branches on that
vertex, among those that the others do not make needless. One program for each vertex rules it out
for all the reports at once.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import count
from math import floor, inf
from typing import NamedTuple

import numpy as np

from symloss.errors import TooLargeError
from symloss.exact.duality import Inequality
from symloss.exact.integers import (
    Integers,
    Point,
    Rational,
    as_integers,
    divided,
    fitted,
    fitted_times,
    integer_array,
    magnitude,
    negated,
    primitive,
    product,
)
from symloss.exact.polyhedra import unit
from symloss.exact.simplex import Tableau
from symloss.progress import tracked
from symloss.regret.envelope import Vertex
from symloss.regret.piecewise import search
from symloss.regret.polyhedral.mixtures import Space, needed_vertices, smaller_space
from symloss.regret.surrogate import Polyhedral
from symloss.regret.target import LossTable

MAX_RULE = 15_000
"""The most inequalities times labels in the shortest rule of a link that needs a search."""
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
        self._is_costly = np.ascontiguousarray(self.regrets.T != 0)
        self._columns = {vertex: v for v, vertex in enumerate(self.vertices)}

    def optimal_at(self, vertices: Iterable[Vertex]) -> list[int]:
        """Return the numbers of the reports that have no regret at any of these."""
        is_costly = self._is_costly[[self._columns[vertex] for vertex in vertices]]
        return np.flatnonzero(~is_costly.any(axis=0)).tolist()

    def embedded_regrets(self) -> np.ndarray:
        """Return each embedded report's regret at each vertex, on a scale of its own."""
        losses, _ = as_integers(list(self.surrogate.embedded_losses.values()))
        risks = product(losses, self._weights.T)
        return risks - risks.min(axis=0)

    def excess_rows(self, losses: Sequence[Sequence[Rational]]) -> tuple[np.ndarray, int]:
        """Return ``excess`` for losses that are linear in ``(1, x)``, and its denominator."""
        whole, denominator = as_integers(losses)
        rows = _times(product(self._weights, whole), self.scale).astype(object)
        rows[:, 0] -= _times(self._risks, denominator)
        return fitted(rows), denominator

    def excess(self, losses: Sequence[Rational]) -> Ratios:
        """Return the regret of a loss vector at each vertex."""
        denominator, *whole = primitive((1, *losses))
        totals = fitted_times(self._weights, [tuple(whole)])[:, 0]
        return Ratios(_times(totals, self.scale) - _times(self._risks, denominator), denominator)

    def constant_at(self, u: Point) -> Fraction:
        """Return the least constant that any report has at ``u``."""
        return self.constant_for(self.surrogate.lift.losses_at(u))

    def constant_for(self, losses: Point) -> Fraction:
        """Return the least constant that any report has against a loss vector."""
        excess = self.excess(losses)
        gaps = excess.numerators.tolist()
        rows = self.regrets[~self._is_costly[excess.numerators == 0].any(axis=0)]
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
    embedded = list(contest.surrogate.embedding.level_sets)
    # In a symmetric problem the centre is often the hardest point, which needs no search.
    centre = _mean(embedded)
    if contest.constant_at(centre) == sufficient:
        return centre, sufficient
    _require_short_rules(contest)
    # In others it is often the mean of a few neighbours. A good start shortens the search.
    sizes = range(2, min(len(embedded), len(contest.surrogate.losses) + 1))
    start = max([centre, *(_mean(embedded[:size]) for size in sizes)], key=contest.constant_at)
    space = smaller_space(contest.surrogate)
    tree = _Tree(contest, space, start)
    t = unit(space.size + 1, space.size + 2)
    at_least = Inequality(primitive((-1 / sufficient, *t[1:])))
    root = Tableau(space.size + 1, [*space.inequalities, at_least]).minimise(t)
    tree.explore(root, tree.regrets, 1.0, 1)
    return tree.best, 1 / Fraction(tree.cutoff)


def _mean(points: Sequence[Point]) -> Point:
    return divided(map(sum, zip(*points, strict=True)), len(points))


def _require_short_rules(contest: Contest) -> None:
    """Raise before a search whose link would be too long. A rule has one inequality a regret."""
    shortest = int(np.count_nonzero(contest.regrets, axis=1).min())
    if shortest * (labels := len(contest.surrogate.losses)) > MAX_RULE:
        raise TooLargeError(
            f"Each rule of the best link would have {shortest} or more inequalities in the losses "
            f"of {labels} labels, and the limit on their product is {MAX_RULE}. Give a link or use "
            "fewer labels, or raise MAX_RULE in symloss.regret.polyhedral.hardest."
        )


class _Tree:
    """The hardest point so far, and its ``t``. Programs are in a point of the space, and ``t``."""

    def __init__(self, contest: Contest, space: Space, start: Point) -> None:
        constant = contest.constant_at(start)
        self.best, self.cutoff = start, 1 / constant if constant else inf
        self._contest, self._space = contest, space
        self._needed = needed_vertices(contest.embedded_regrets(), contest.regrets)
        rows, self._scale = contest.excess_rows(space.losses)
        self._excess = rows[self._needed]
        self._costs: list[Integers] = list(map(tuple, self._excess.tolist()))
        self.regrets = fitted(_times(contest.regrets[:, self._needed], self._scale))
        self._totals = [sum(contest.vertices[v].weights) for v in self._needed]
        self._cases, self._done = tracked(count(1), "Cases"), 0.0
        table = space.size * len(space.inequalities)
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
        x = tableau.solution[0][:-1]
        excess = Ratios(fitted_times(self._excess, [x])[:, 0], x[0])
        is_met = ((excess.over(t, choices) <= 0) & (choices > 0)).any(axis=1)
        if is_met.all():
            self.best, self.cutoff = self._space.report(x[1:], x[0]), t
            return
        if depth > 1:  # At the root, every vertex has an optimal report.
            choices = self._within_reach(tableau, choices, excess)
        sizes = np.count_nonzero(choices, axis=1)
        if not sizes.all():
            return
        report = np.lexsort((is_met, sizes))[0]
        own, choices = choices[report], np.delete(choices, report, axis=0)
        children = {v: self._within(tableau, v, int(own[v])) for v in np.flatnonzero(own).tolist()}
        # The tightest cases are the quickest, and each one done shortens the rest. Of equally
        # tight ones, that with the most regret shortens them most.
        regret = {v: Fraction(int(own[v]), self._totals[v]) for v in children}
        order = sorted(children, key=lambda v: (-children[v].floor.value, -regret[v]))
        done, part = self._done, share / len(children)
        unseen: list[Inequality] = []
        for k, v in enumerate(order):
            self._done = done + k * part
            child = children.pop(v)
            if child.floor.value < self.cutoff and child.add(unseen).floor.value < self.cutoff:
                self.explore(child, choices[choices[:, v] < own[v]], part, depth + 1)
                if t >= self.cutoff:
                    return
                # The earlier cases could be cut off too, but that slows each program too much.
                unseen = self._beyond(v, int(own[v]))
            # Every point that is as close as this to optimal at the vertex has now been seen.
            choices[choices[:, v] <= own[v], v] = 0

    def _within_reach(self, tableau: Tableau, choices: np.ndarray, excess: Ratios) -> np.ndarray:
        """Drop the vertices that need a ``t`` past the cutoff, until some report has none left."""
        if self.cutoff == inf or not choices.any(axis=1).all():
            return choices
        cutoff = Fraction(self.cutoff)
        room = tableau.within([Inequality(primitive((cutoff, *[0] * self._space.size, -1)))])

        def least(cost: Sequence[Rational]) -> Fraction:
            self._count_case()
            return Fraction(room.minimise(cost).floor.value)

        is_doubtful = excess.over(cutoff, choices) >= 0
        kept = choices.copy()
        if np.count_nonzero((is_doubtful & (kept > 0)).any(axis=0)) > 2 * len(self._space.losses):
            # The least of a sum is at least the sum of the least, which is often enough.
            tops, bottom = self._contest.excess(list(map(least, self._space.losses)))
            floors = Ratios(_times(tops[self._needed], self._scale), bottom)
            kept[floors.over(cutoff, choices) >= 0] = 0
        is_open = np.ones(len(self._needed), dtype=bool)
        for report in np.argsort(np.count_nonzero(choices, axis=1), kind="stable"):
            for v in np.flatnonzero(is_open & is_doubtful[report] & (kept[report] > 0)):
                is_open[v] = False
                kept[kept[:, v] <= least(self._costs[v]) // cutoff, v] = 0
            if not kept[report].any():
                break
        return kept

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
        return tableau.within([Inequality(primitive((*negated(self._costs[v]), regret)))])

    def _beyond(self, v: int, regret: int) -> list[Inequality]:
        """Cut off a case that has been searched. The level is rounded to keep the numbers small."""
        constant, *slopes = self._costs[v]
        level = floor(self.cutoff * regret) if self.cutoff < inf else 0
        return [Inequality(primitive((constant - level, *slopes)))]
