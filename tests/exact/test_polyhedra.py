import random
from fractions import Fraction
from itertools import combinations

import pytest
from sympy import Matrix

from symloss.errors import SymlossError
from symloss.exact import polyhedra
from symloss.exact.integers import dot, primitive
from symloss.exact.polyhedra import Cone, antipolar_rows


def rays_by_brute_force(rows, dimension):
    found = set()
    for subset in combinations(rows, dimension - 1):
        kernel = Matrix(subset).nullspace()
        if len(kernel) == 1:
            for sign in (1, -1):
                ray = primitive([sign * Fraction(str(entry)) for entry in kernel[0]])
                if all(dot(row, ray) >= 0 for row in rows):
                    found.add(ray)
    return found


@pytest.mark.parametrize("seed", range(25))
def test_rays_are_the_feasible_meetings_of_planes(seed):
    rng = random.Random(seed)
    size = 10**12 if seed % 5 == 0 else 1
    rows = [(rng.randint(0, 2), *(rng.randint(-size, size) for _ in "xyz")) for _ in range(8)]
    cone = Cone(4, "a test", rows)
    assert len(cone.lines) == 4 - Matrix(rows).rank() == 0
    assert sorted(cone.rays.values()) == sorted(rays_by_brute_force(rows, 4))


def test_a_wedge_keeps_its_line():
    cone = Cone(3, "a test", [(1, -1, 0), (0, 1, -1), (1, 0, -1)])
    assert cone.lines in ([(1, 1, 1)], [(-1, -1, -1)])
    assert len(cone.rays) == 2
    assert [cone.is_facet(row) for row in range(3)] == [True, True, False]


def test_antipolar_twice_drops_only_the_redundant_rows():
    needed = [(1, 1, 0), (1, 0, 1), (0, 1, 1)]
    assert antipolar_rows(antipolar_rows([*needed, (1, 1, 1)])) == needed


def test_too_many_vertices_are_refused_with_the_size(monkeypatch):
    monkeypatch.setattr(polyhedra, "MAX_VERTICES", 100)
    with pytest.raises(SymlossError, match=r"reached \d+ of them, and the limit is 100"):
        antipolar_rows([[int(i != j) for i in range(20)] for j in range(20)])
