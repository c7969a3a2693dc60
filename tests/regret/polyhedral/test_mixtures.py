"""The search among mixtures, and the vertices that it leaves out, against the definitions."""

import random
from fractions import Fraction
from math import inf

import numpy as np
import pytest

import symloss as sl
from symloss.regret.polyhedral.mixtures import needed_vertices
from tests.regret.polyhedral.oracle import Oracle


def constants(weights, excess, regrets):
    """Return each report's greatest ratio of its regret to the mixture's."""
    mixed = (weights @ excess).tolist()
    return [
        max(
            (Fraction(a, b) if b else inf for a, b in zip(row, mixed, strict=True) if a),
            default=0,
        )
        for row in regrets.tolist()
    ]


@pytest.mark.parametrize("seed", range(20))
def test_the_vertices_left_out_change_no_constant(seed):
    rng = np.random.default_rng(seed)
    columns = rng.integers(0, 3, (7, 6)) * rng.integers(0, 2, (7, 6))
    sums = columns @ rng.integers(0, 2, (6, 12))
    near = np.maximum(sums + rng.integers(-1, 2, sums.shape), 0)
    excess, regrets = np.split(np.concatenate([columns, sums, near], axis=1), [4])
    needed = needed_vertices(excess, regrets)
    assert len(needed) < excess.shape[1]
    for weights in rng.integers(0, 5, (200, 4)) ** 3:
        fewer = constants(weights, excess[:, needed], regrets[:, needed])
        assert fewer == constants(weights, excess, regrets)


@pytest.mark.parametrize("seed", range(12))
def test_a_search_with_many_reports_agrees_with_z3(seed):
    rng = random.Random(seed)
    places = [(rng.randint(0, 4), rng.randint(0, 2)) for _ in range(4)]
    rows = [[abs(a - x) + abs(b - y) for x, y in places] for a, b in [*places, (2, 1), (1, 1)]]
    target = sl.Target(rows)
    surrogate = target.surrogate()
    formulas = [str(each).replace("Max", "max") for each in surrogate.formulas]
    bound = sl.regret_bound(target, surrogate)
    Oracle(target, surrogate, formulas).check_best_constant(bound.constant)
