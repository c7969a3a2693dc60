import random

import pytest

from symloss.exact import simplex
from symloss.exact.duality import EMPTY, Floor, Inequality
from symloss.exact.integers import dot
from symloss.exact.simplex import Tableau, UnboundedError


def assert_optimal(tableau, cost, inequalities):
    """A feasible point and a dual solution of the same value leave nothing to doubt."""
    assert tableau.dual.floor(cost, inequalities) == tableau.floor
    if tableau.floor != EMPTY:
        vertex, drift = tableau.solution
        assert dot(cost, vertex) == tableau.floor.value * vertex[0]
        for row, strict in inequalities:
            slack = (dot(row, vertex), dot(row, drift))
            assert slack > (0, 0) if strict else slack >= (0, 0)


@pytest.mark.parametrize("greedy_pivots", [0, 200])
@pytest.mark.parametrize("size", [1, 3, 10**5, 10**20])
def test_degenerate_programs_end_with_matching_primal_and_dual(size, greedy_pivots, monkeypatch):
    monkeypatch.setattr(simplex, "_GREEDY_PIVOTS", greedy_pivots)
    rng = random.Random(size)
    for _ in range(150):
        dimension = rng.randint(1, 5)

        def row(dimension=dimension):
            return tuple(rng.randint(-size, size) for _ in range(dimension + 1))

        inequalities = [Inequality(row(), rng.random() < 0.3) for _ in range(rng.randint(0, 8))]
        tableau = Tableau(dimension, inequalities)
        for _ in range(3):
            cost = row()
            try:
                tableau.minimise(cost)
            except UnboundedError as error:
                direction = (0, *error.witness)
                assert dot(cost, direction) < 0
                assert all(dot(each.row, direction) >= 0 for each in inequalities)
                continue
            assert_optimal(tableau, cost, inequalities)
            inequalities.append(Inequality(row(), rng.random() < 0.3))
            assert_optimal(tableau.add(inequalities[-1:]), cost, inequalities)


def test_a_set_can_be_empty_although_its_relaxation_is_not():
    assert Tableau(1, [Inequality((-1, 1), True), Inequality((1, -1))]).floor == EMPTY


def test_an_infimum_on_an_open_boundary_is_strict():
    assert Tableau(1, [Inequality((-1, 1), True)]).minimise((0, 2)).floor == Floor(2, True)


def test_a_second_objective_breaks_ties_in_the_first():
    square = [Inequality(row) for row in [(0, 1, 0), (0, 0, 1), (1, -1, 0), (1, 0, -1)]]
    face = Tableau(2, square).minimise((0, 1, 0)).optimal_face()
    assert face.minimise((0, -5, -1)).floor == Floor(-1)
