"""The Hoffman constant and the separation: the two distances in the general bound."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from functools import cache, partial
from math import inf

import numpy as np

from symloss.exact.duality import Floor, Inequality
from symloss.exact.integers import (
    Integers,
    Rational,
    as_integers,
    both_ways,
    integer_array,
    negated,
    primitive,
    product,
)
from symloss.exact.polyhedra import Cone, unit
from symloss.exact.simplex import Tableau
from symloss.progress import tracked
from symloss.regret.piecewise.forms import Probe
from symloss.regret.piecewise.lift import Lift
from symloss.regret.piecewise.search import search
from symloss.regret.polyhedral.certificate import Certificate, Problem, proved_floors
from symloss.regret.polyhedral.separable import Subproblem, separable
from symloss.regret.surrogate import Polyhedral, generators_of


class _Distances:
    """Programs in ``(u, s, x)``, where ``x`` is lifted and ``s`` bounds its distance from ``u``."""

    def __init__(self, lift: Lift, inequalities: Sequence[Inequality]) -> None:
        self._lift = lift
        d = lift.dimension
        rows = [self._moved(inequality.row) for inequality in inequalities]
        rows += [(0, *step, 1, *negated(step)) for step in both_ways(unit(k, d) for k in range(d))]
        self._tableau = Tableau(d + 1 + lift.size, map(Inequality, rows))

    def restricted(self, inequalities: Sequence[Inequality]) -> Tableau:
        """Return a program in which ``u`` satisfies the inequalities."""
        return self._tableau.within(inequalities)

    def to_optimal_set(self, tableau: Tableau, weights: Integers) -> Tableau:
        """Return a program that minimises ``s`` while ``x`` is optimal for ``weights``."""
        face = tableau.minimise(self._moved(self._lift.cost(weights))).optimal_face()
        return face.minimise(unit(self._lift.dimension + 1, self._lift.dimension + 2))

    def _moved(self, row: Sequence) -> tuple:
        return (row[0], *[0] * (self._lift.dimension + 1), *row[1:])


def separation(problem: Problem, certificate: Certificate) -> Rational | float:
    """Return the least distance from an optimal set to a report that links to a worse one."""
    target, surrogate, link = problem
    if certificate.constant is None:
        return 0
    vertices = list(surrogate.embedding.vertices)
    regrets = target.regrets(vertices)
    if split := separable(surrogate, link):
        # An optimal set is a product over the blocks, so the distance is the greatest of theirs.
        solve = cache(partial(_distance_in_block, surrogate.dimension))
        found = split.floors([vertex.weights for vertex in vertices], solve, np.maximum)
        pairs = ((report, zip(vertices, floors, strict=True)) for report, floors in found.items())
        return min((f.value for r, own in pairs for v, f in own if v in regrets[r]), default=inf)
    distances = _Distances(surrogate.lift, surrogate.lift.inequalities)
    steepness = {vertex: surrogate.expected(vertex.weights).steepness for vertex in vertices}

    @cache
    def program(rule: int) -> Tableau:
        implied = (lemma.inequality for lemma in certificate.rules[rule].lemmas)
        return distances.restricted([*link.regions[rule].inequalities, *implied])

    proved = map(partial(proved_floors, surrogate), link.regions, certificate.rules)
    # Regret grows no faster than the loss is steep, so a bound on regret is one on distance.
    candidates = sorted(
        ((floor.value - vertex.risk) / steepness[vertex], rule, vertex)
        for rule, floors in enumerate(proved)
        for vertex in regrets[link.rules[rule].report]
        if (floor := floors.at(vertex)).value < inf
    )
    least: Rational | float = inf
    for at_least, rule, vertex in tracked(candidates, "Separation"):
        if at_least >= least:
            break
        nearest = distances.to_optimal_set(program(rule), vertex.weights)
        least = min(least, search(nearest, link.regions[rule], Floor(least)).floor.value)
    return least


def _distance_in_block(dimension: int, part: Subproblem) -> Floor:
    lift, region = Lift([part.loss], dimension), part.region
    distances = _Distances(lift, lift.inequalities)
    nearest = distances.to_optimal_set(distances.restricted(region.inequalities), (1,))
    return search(nearest, region).floor


def hoffman_constant(surrogate: Polyhedral, weights: list[Integers]) -> Fraction:
    """Return the greatest ratio of distance from the optimal set to regret, at any of ``weights``.

    On a cell where the loss is linear that is a convex function over a linear one, so it peaks at
    a vertex of the cell or along a ray. The lifted polyhedron has all of those.
    """
    lift, d = surrogate.lift, surrogate.dimension
    rows = [unit(0, lift.size + 1), *(inequality.row for inequality in lift.inequalities)]
    cone = Cone(lift.size + 1, "the surrogate's linear pieces", tracked(rows, "Linear pieces"))
    points, rays, _ = generators_of(cone, d)
    at_points = _greatest_ratio(surrogate, weights, [(1, *point) for point in points], Fraction(0))
    # Far along a ray only slopes matter, so the same search runs with every constant dropped.
    return _greatest_ratio(surrogate, weights, [(0, *ray) for ray in [(0,) * d, *rays]], at_points)


def _greatest_ratio(
    surrogate: Polyhedral,
    weights: list[Integers],
    generators: Sequence[Sequence[Rational]],
    greatest: Fraction,
) -> Fraction:
    """Raise ``greatest`` to the ratio at each generator: all ``(1, point)`` or all ``(0, ray)``."""
    lift, constant = surrogate.lift, int(generators[0][0])
    inequalities = [Inequality((constant * row[0], *row[1:])) for row, _ in lift.inequalities]
    distances = _Distances(lift, inequalities)
    table = _RegretTable(surrogate, generators, weights)
    for k, (_, *u) in enumerate(tracked(generators, "Hoffman constant")):
        if candidates := table.ratios_above(greatest, k):
            tableau = distances.restricted(_equal_to(u))
            for at_most, regret, vertex in candidates:
                if at_most > greatest:
                    distance = distances.to_optimal_set(tableau, weights[vertex]).floor.value
                    greatest = max(greatest, Fraction(distance) / regret)
    return greatest


class _RegretTable:
    """The regret of each generator at each vertex, in integers. Each vertex has an optimal one."""

    def __init__(
        self,
        surrogate: Polyhedral,
        generators: Sequence[Sequence[Rational]],
        weights: list[Integers],
    ) -> None:
        self._places, self._place_scale = as_integers(generators)
        probes = map(Probe, self._places.tolist())
        losses, scale = as_integers([[p.value(f)[0] for f in surrogate.losses] for p in probes])
        self._regrets = product(integer_array(weights), losses.T)
        self._regrets -= self._regrets.min(axis=1, keepdims=True)
        self._scales = np.array([scale * sum(each) for each in weights], dtype=object)
        vertex_of, self._optima = np.nonzero(self._regrets == 0)
        self._first_optimum = np.searchsorted(vertex_of, range(len(weights)))

    def ratios_above(self, level: Fraction, k: int) -> list[tuple[Fraction, Fraction, int]]:
        """Return (bound on the ratio, regret, vertex) wherever generator ``k`` may beat ``level``.

        The bound takes the distance to the nearest optimal generator. The largest comes first.
        """
        gaps = np.abs(self._places - self._places[k]).max(axis=1)
        reach = np.minimum.reduceat(gaps[self._optima], self._first_optimum) * self._scales
        regrets = self._regrets[:, k].astype(object)
        (vertices,) = np.nonzero(reach * level.denominator > regrets * level.numerator)
        found = [
            (
                Fraction(reach[v], regrets[v]),
                Fraction(regrets[v], self._scales[v] * self._place_scale),
                v,
            )
            for v in vertices.tolist()
        ]
        return sorted(found, reverse=True)


def _equal_to(u: Sequence[Rational]) -> list[Inequality]:
    rows = [primitive((-entry, *unit(k, len(u)))) for k, entry in enumerate(u)]
    return [Inequality(row) for row in both_ways(rows)]
