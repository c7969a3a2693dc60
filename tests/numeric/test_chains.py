"""A ranked risk's Hessian, kept as a chain, against the matrix that it stands for."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import symloss as sl
from symloss.numeric.chains import chain_bend, chain_factor, chain_response

RNG = np.random.default_rng(0)
N = 6
CHAIN, POINT = -RNG.uniform(0.1, 3, (1, N - 1)), RNG.dirichlet(np.ones(N), 1)
HESSIAN = np.tri(N - 1, N).T @ np.diag(CHAIN[0]) @ np.tri(N - 1, N)
TO_VERTICES = np.eye(N) - POINT


def test_the_bend_and_the_factor_give_the_curvature_along_the_simplex():
    along = TO_VERTICES @ HESSIAN @ TO_VERTICES.T
    assert_allclose(chain_bend(CHAIN, POINT)[0], -np.diag(along))
    sides = chain_factor(POINT)[0] @ TO_VERTICES.T
    assert_allclose(sides.T @ np.diag(CHAIN[0]) @ sides, along, atol=1e-14)


def test_a_response_leaves_one_slope_on_every_free_entry():
    give, pushes = np.array([[2, 0, 0.5, 1e3, 0, 1]]), RNG.normal(size=(1, 2, N))
    free = give[0] > 0
    for step, push in zip(chain_response(CHAIN, give, pushes)[0], pushes[0], strict=True):
        slopes = (push + HESSIAN @ step)[free] - step[free] / give[0, free]
        assert_allclose([step.sum(), np.ptp(slopes), *step[~free]], 0, atol=1e-12)


@pytest.mark.parametrize("sums", [r"\sum_{j=1}^k p_j", r"\sum_{j=k}^n p_j"])
def test_a_ranked_antipolar_of_many_classes_meets_its_bracket(sums):
    loss = sl.from_risk(rf"\sum_k (({sums}) - ({sums})^3)")
    x = np.random.default_rng(1).uniform(0.5, 2, (3, 300))
    value, q = loss.antipolar().homogenised.to_numpy()(x), loss.antipolar().to_numpy()(x)
    assert_allclose((x / loss.to_numpy()(q)).min(axis=1), value, rtol=1e-8)
