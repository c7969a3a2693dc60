"""The report that is hardest to link, which sets the least constant of any link.

That constant is ``1/t`` for the least ``t`` such that, at some ``u``, every target report has a
vertex where the surrogate's regret is at most ``t`` times its own. The search branches on that
vertex. One program for each vertex rules it out for all the reports at once.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import count
from math import inf

from symloss.errors import TooLargeError
from symloss.exact.duality import Inequality
from symloss.exact.integers import Point, Rational, divided, primitive
from symloss.exact.polyhedra import unit
from symloss.exact.simplex import Tableau
from symloss.progress import tracked
from symloss.regret.envelope import Vertex
from symloss.regret.piecewise import search
from symloss.regret.piecewise.forms import values_at
from symloss.regret.surrogate import Polyhedral

Costly = dict[Vertex, Rational]
"""A target report's regret at each vertex where it has some."""


def hardest_point(
    surrogate: Polyhedral, reports: Iterable[Costly], sufficient: Fraction
) -> tuple[Point, Fraction]:
    """Return where ``constant_at`` is greatest, and its value, which is at most ``sufficient``."""
    lift, choices = surrogate.lift, list(reports)
    # In a symmetric problem the centre is often the hardest point, which ends the search soonest.
    embedded = list(surrogate.embedding.level_sets)
    centre = divided(map(sum, zip(*embedded, strict=True)), len(embedded))
    tree = _Tree(surrogate, centre, constant_at(centre, surrogate, choices))
    t = unit(lift.size + 1, lift.size + 2)
    at_least = Inequality(primitive((-1 / sufficient, *t[1:])))
    tree.explore(
        Tableau(lift.size + 1, [*lift.inequalities, at_least]).minimise(t), choices, 1.0, 1
    )
    return tree.best, 1 / Fraction(tree.cutoff)


def constant_at(u: Point, surrogate: Polyhedral, reports: Iterable[Costly]) -> Fraction:
    """Return the least constant that any report has at ``u``."""
    excess = _regrets(values_at(surrogate.losses, u), surrogate.embedding.vertices)
    return min(
        max((Fraction(regret) / excess[v] for v, regret in costly.items()), default=Fraction(0))
        for costly in reports
        if all(excess[vertex] for vertex in costly)
    )


def _regrets(losses: Sequence[Rational], vertices: Iterable[Vertex]) -> Costly:
    scale, *whole = primitive((1, *losses))
    return {
        v: Fraction(sum(v.weights[y] * whole[y] for y in v.support), scale) - v.risk
        for v in vertices
    }


class _Tree:
    """The hardest point so far, and its ``t``. Programs are in the lifted report and ``t``."""

    def __init__(self, surrogate: Polyhedral, start: Point, constant: Fraction) -> None:
        self.best, self.cutoff = start, 1 / constant if constant else inf
        self._surrogate, self._lift = surrogate, surrogate.lift
        self._cases, self._done = tracked(count(1), "Cases"), 0.0

    def explore(self, tableau: Tableau, choices: list[Costly], share: float, depth: int) -> None:
        """Lower the cutoff as far as one more vertex from each of ``choices`` allows.

        This branch counts as ``share`` of the whole tree.
        """
        t = tableau.floor.value
        if t >= self.cutoff:
            return
        if depth > search.MAX_DEPTH:
            raise TooLargeError(
                f"The search for the best link went over {search.MAX_DEPTH} cases deep. Give a "
                "link, or use fewer reports."
            )
        denominator, *x = tableau.solution[0]
        u = divided(x[: self._surrogate.dimension], denominator)
        excess = _regrets(values_at(self._surrogate.losses, u), self._surrogate.embedding.vertices)
        broken = [
            k
            for k, costly in enumerate(choices)
            if all(excess[vertex] > t * regret for vertex, regret in costly.items())
        ]
        if not broken:
            self.best, self.cutoff = u, t
            return
        if not all(choices) or not (choices := self._within_reach(tableau, choices, excess)):
            return
        own = choices.pop(
            min(range(len(choices)), key=lambda k: (len(choices[k]), k not in broken))
        )
        children = {v: self._within(tableau, v, regret) for v, regret in own.items()}
        # The tightest cases are the quickest, and each one done shortens the rest.
        done, part = self._done, share / len(own)
        for k, vertex in enumerate(sorted(children, key=lambda v: -children[v].floor.value)):
            self._done = done + k * part
            unmet = [costly for costly in choices if costly.get(vertex, 0) < own[vertex]]
            self.explore(children[vertex], unmet, part, depth + 1)
            if t >= self.cutoff:
                return
            # Every point that is as close as this to optimal at the vertex has now been seen.
            for costly in choices:
                if costly.get(vertex, inf) <= own[vertex]:
                    del costly[vertex]

    def _within_reach(
        self, tableau: Tableau, choices: list[Costly], excess: Costly
    ) -> list[Costly]:
        """Drop the vertices that need a ``t`` past the cutoff. Return nothing if one loses all."""
        if self.cutoff == inf:
            return [costly.copy() for costly in choices]
        at_most = Inequality(primitive((Fraction(self.cutoff), *[0] * self._lift.size, -1)))
        room = tableau.copy().add([at_most])

        def least_loss(weights: Sequence[int]) -> Fraction:
            self._count_case()
            return Fraction(room.minimise(self._lift.cost(weights)).floor.value)

        labels = len(self._surrogate.losses)
        # The least of a sum is at least the sum of the least, which is often enough.
        least = _regrets([least_loss(unit(y, labels)) for y in range(labels)], excess)
        solved = {vertex for vertex in excess if vertex.is_corner}
        kept = {}
        for k in sorted(range(len(choices)), key=lambda k: len(choices[k])):
            for vertex, regret in choices[k].items():
                if vertex not in solved and least[vertex] < self.cutoff * regret <= excess[vertex]:
                    least[vertex] = least_loss(vertex.weights) - vertex.risk
                    solved.add(vertex)
            kept[k] = {v: r for v, r in choices[k].items() if least[v] < self.cutoff * r}
            if not kept[k]:
                return []
        return [kept[k] for k in range(len(choices))]

    def _count_case(self) -> None:
        """Raise if the part of the tree that is done has cost more than its share of the limit."""
        number, limit = next(self._cases), search.MAX_CASES
        if number > min(search.TRIAL_CASES + limit * self._done, limit):
            raise TooLargeError(
                f"The search for the best link reached {number} cases when {self._done:.0%} done, "
                f"and the limit for the whole is {limit}. Give a link or use fewer labels, or "
                "raise TRIAL_CASES and MAX_CASES in symloss.regret.piecewise.search."
            )

    def _within(self, tableau: Tableau, vertex: Vertex, regret: Rational) -> Tableau:
        self._count_case()
        constant, *slopes = self._lift.cost(vertex.weights)
        row = (vertex.risk - constant, *(-slope for slope in slopes), regret)
        return tableau.copy().add([Inequality(primitive(row))])
