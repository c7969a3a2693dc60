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
    integer_array,
    primitive,
    product,
    scaled,
)
from symloss.exact.polyhedra import Cone, unit
from symloss.exact.simplex import Tableau
from symloss.regret.certificate import Certificate, Problem, proved_floors
from symloss.regret.forms import Probe
from symloss.regret.lift import Lift
from symloss.regret.progress import tracked
from symloss.regret.search import search
from symloss.regret.surrogate import Polyhedral, generators_of


class _Distances:
    """Programs in ``(u, s, x)``, where ``x`` is lifted and ``s`` bounds its distance from ``u``."""

    def __init__(self, lift: Lift, inequalities: Sequence[Inequality]) -> None:
        self._lift = lift
        d = lift.dimension
        rows = [self._moved(inequality.row) for inequality in inequalities]
        for k in range(d):
            for step in (unit(k, d), tuple(-entry for entry in unit(k, d))):
                rows.append((0, *step, 1, *(-entry for entry in step)))
        self._tableau = Tableau(d + 1 + lift.size, map(Inequality, rows))

    def restricted(self, inequalities: Sequence[Inequality]) -> Tableau:
        """Return a program in which ``u`` satisfies the inequalities."""
        return self._tableau.copy().add(inequalities)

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
    distances = _Distances(surrogate.lift, surrogate.lift.inequalities)
    vertices = list(surrogate.embedding.vertices)
    regrets = target.regrets(vertices)
    steepness = {vertex: surrogate.expected(vertex.weights).steepness for vertex in vertices}

    @cache
    def program(rule: int) -> Tableau:
        implied = (lemma.atom.inequalities[0] for lemma in certificate.rules[rule].lemmas)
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


def hoffman_constant(surrogate: Polyhedral) -> Fraction:
    """Return the greatest ratio of the distance from an optimal set to the regret, over vertices.

    On a cell where the loss is linear that is a convex function over a linear one, so it peaks at
    a vertex of the cell or along a ray. The lifted polyhedron has all of those.
    """
    lift, d = surrogate.lift, surrogate.dimension
    rows = [unit(0, lift.size + 1), *(inequality.row for inequality in lift.inequalities)]
    points, rays, _ = generators_of(Cone(lift.size + 1, "the surrogate's linear pieces", rows), d)
    at_points = _greatest_ratio(surrogate, [(1, *point) for point in points], Fraction(0))
    # Far along a ray only slopes matter, so the same search runs with every constant dropped.
    return _greatest_ratio(surrogate, [(0, *ray) for ray in [(0,) * d, *rays]], at_points)


def _greatest_ratio(
    surrogate: Polyhedral, generators: Sequence[Sequence[Rational]], greatest: Fraction
) -> Fraction:
    """Raise ``greatest`` to the ratio at each generator. Every vertex has an optimal one."""
    lift, d = surrogate.lift, surrogate.dimension
    constant = int(generators[0][0])
    inequalities = [Inequality((constant * row[0], *row[1:])) for row, _ in lift.inequalities]
    distances = _Distances(lift, inequalities)
    weights = [vertex.weights for vertex in surrogate.embedding.vertices]
    totals = np.array([sum(each) for each in weights], dtype=object)

    places, place_scale = as_integers(generators)
    probes = map(Probe, places.tolist())
    losses, loss_scale = as_integers([[p.value(f)[0] for f in surrogate.losses] for p in probes])
    regrets = product(integer_array(weights), losses.T)
    regrets -= regrets.min(axis=1, keepdims=True)
    vertex_of, optima = np.nonzero(regrets == 0)
    starts = np.searchsorted(vertex_of, range(len(weights)))

    for k in tracked(range(len(generators)), "Hoffman constant"):
        # The nearest optimal generator bounds the distance, and most ratios need no more than that.
        reach = np.minimum.reduceat(np.abs(places - places[k]).max(axis=1)[optima], starts)
        tops, bottoms = reach * totals * loss_scale, regrets[:, k].astype(object)
        (open_,) = np.nonzero(tops * greatest.denominator > bottoms * greatest.numerator)
        open_ = open_[bottoms[open_] > 0]
        if not len(open_):
            continue
        equations = [
            Inequality(primitive([-sign * entry, *scaled(unit(j, d), sign)]))
            for j, entry in enumerate(generators[k][1:])
            for sign in (1, -1)
        ]
        tableau = distances.restricted(equations)
        for at_most, q in sorted(((Fraction(tops[q], bottoms[q]), q) for q in open_), reverse=True):
            if at_most <= greatest:
                break
            distance = distances.to_optimal_set(tableau, weights[q]).floor.value
            regret = Fraction(bottoms[q], totals[q] * loss_scale * place_scale)
            greatest = max(greatest, Fraction(distance) / regret)
    return greatest
