"""Sums of capped entries, against the linear programs that define their links and antipolars."""

import numpy as np
import pytest
from scipy.optimize import linprog

import symloss as sl

N, CAP = 40, 1 / 20
LOSS = sl.from_risk("sum(min(p, 2/n))", N)
UNDER_ENTRY = np.hstack([-np.eye(N), np.eye(N)])


def rows(seed):
    """Return scores that are apart, close, and tied."""
    drawn = np.random.default_rng(seed).normal(size=(3, N))
    return [drawn[0] * 3 + 5, drawn[1] / 10, drawn[2].round()]


@pytest.mark.parametrize("v", rows(0))
def test_the_inverse_link_attains_the_greatest_gain(v):
    bounds = [(0, None)] * N + [(0, CAP)] * N
    best = linprog(
        -np.r_[v, np.ones(N)], UNDER_ENTRY, np.zeros(N), [[1] * N + [0] * N], [1], bounds
    )
    q = LOSS.inverse_link.to_numpy()(v)
    assert (q.sum(), v @ q + np.minimum(q, CAP).sum()) == pytest.approx((1, -best.fun))


@pytest.mark.parametrize("x", np.exp(rows(1)))
def test_the_antipolar_is_the_least_cost_of_a_unit_of_risk(x):
    under_cap = np.hstack([np.full((N, N), -CAP), np.eye(N)])
    limits = np.vstack([UNDER_ENTRY, under_cap, np.r_[np.zeros(N), -np.ones(N)]])
    least = linprog(np.r_[x, np.zeros(N)], limits, np.r_[np.zeros(2 * N), -1]).fun
    loss = LOSS.antipolar().to_numpy()(x)
    assert (loss @ x, LOSS.homogenised.to_numpy()(loss)) == pytest.approx((least, 1))


def test_a_free_class_does_not_make_a_vertex_with_no_risk_the_cheapest():
    loss = sl.from_risk("sum(min(p, 1 - p))").antipolar().to_numpy()([0, 1, 1])
    assert loss.tolist() == pytest.approx([1 / 2, 1 / 4, 1 / 4])
