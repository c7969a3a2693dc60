"""Peaks with cases in their parameters, against the greatest risk on a grid."""

from itertools import product

import numpy as np
import pytest
from sympy import Rational

import symloss as sl

STEPS = {2: 2000, 3: 240}


def greatest_on_grid(loss):
    steps = STEPS[loss.n]
    heads = np.array(list(product(range(steps + 1), repeat=loss.n - 1)))
    points = np.column_stack([heads, steps - heads.sum(axis=1)])
    return loss.risk.to_numpy()(points[points[:, -1] >= 0] / steps).max()


@pytest.mark.parametrize(
    ("risk", "n", "where", "values"),
    [
        ("9 - p1^3 - a p2^3", 2, "0 <= a <= 3", [0, 1, 3]),
        ("9 - exp(a p1) - p2^2", 2, "-1 <= a <= 2", [-1, 0, 1, 2]),
        ("p2^2 log(p2) - 2 p2^2 + a p2 + 9", 2, "-3 < a < 4", [-1, 0, 2, 3, "7/2"]),
        ("20 - (p1 + 2 p2 + 3 p3 - a)^2", 3, "0 <= a <= 4", [0, 1, 2, 3, 4]),
        ("9 - (p1 + 2 p2 + 3 p3 - a)^2 + p2", 3, "0 < a < 4", ["1/4", 1, 2, 3, "15/4"]),
        ("sum(min(a (1 - F), (1 - a) F)) where F = cumsum(p)", 3, "0 < a < 1", ["1/4", "4/5"]),
        ("a - sum(F log(F)) where F = cumsum(p)", 3, "a >= 0", [0, 1]),
        ("p1^a + 2 p2^a + 3 p3^a", 3, "0 < a <= 1", ["1/2"]),
    ],
)
def test_the_formula_for_a_peak_holds_at_each_value(risk, n, where, values):
    loss = sl.from_risk(risk, n, where=where)
    for a in map(Rational, values):
        member, height = loss.subs(a=a), float(1 / loss.normalisation.subs("a", a))
        point = np.array(loss.maximiser.subs("a", a), dtype=float).ravel()
        assert height == pytest.approx(greatest_on_grid(member), rel=1e-4)
        assert height == pytest.approx(member.risk.to_numpy()(point))


def test_a_ranked_risk_peaks_alike_at_any_n():
    loss = sl.from_risk("sum(min(0.8 (1 - F), 0.2 F)) where F = cumsum(p)")
    assert str(loss.normalisation) == "25/(4*(n - 1))"
