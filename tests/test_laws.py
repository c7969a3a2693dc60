import pickle

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose

from tests.examples import NAMES, classes, example

pytestmark = pytest.mark.parametrize("name", NAMES)


def points(loss, count=40):
    return np.random.default_rng(0).dirichlet(np.ones(classes(loss)), count)


def test_the_honest_report_is_best(name):
    loss = example(name)
    grid = points(loss)
    expected = grid @ loss.to_numpy()(grid).T  # Rows are truths, columns are reports.
    assert_allclose(expected.diagonal(), expected.min(axis=1), rtol=1e-9)


def test_the_expected_loss_of_the_truth_is_the_risk(name):
    loss = example(name)
    grid = points(loss)
    assert_allclose((grid * loss.to_numpy()(grid)).sum(axis=1), loss.risk.to_numpy()(grid), 1e-9)


def test_the_loss_has_degree_zero_and_the_risk_degree_one(name):
    loss = example(name)
    grid = points(loss, 5)
    assert_allclose(loss.to_numpy()(7 * grid), loss.to_numpy()(grid), rtol=1e-8, atol=1e-12)
    assert_allclose(loss.homogenised.to_numpy()(7 * grid), 7 * loss.risk.to_numpy()(grid), 1e-9)


def test_the_regret_is_the_excess_expected_loss(name):
    loss = example(name)
    truths, reports = points(loss, 10).reshape(2, 5, -1)
    f = loss.to_numpy()
    excess = (truths * (f(reports) - f(truths))).sum(axis=1)
    assert_allclose(loss.regret.to_numpy()(truths, reports), excess, rtol=1e-7, atol=1e-10)


def test_numpy_agrees_with_the_exact_value(name):
    loss = example(name)
    point = [7, 2, 4][: classes(loss)]
    exact = [float(sympy.N(value, 20)) for value in loss(point)]
    assert_allclose(loss.to_numpy()(point), exact, rtol=1e-10, atol=1e-13)


def test_the_normalisation_is_one_over_the_greatest_risk(name):
    loss = example(name)
    loss = loss.subs(n=classes(loss))
    risk = loss.risk.to_numpy()
    peak = risk([float(sympy.N(entry)) for entry in loss.maximiser])
    assert_allclose(peak * float(loss.normalisation), 1, rtol=1e-9)
    assert risk(points(loss, 300)).max() <= peak * (1 + 1e-9)


def test_a_loss_survives_pickling(name):
    loss = example(name)
    copy = pickle.loads(pickle.dumps(loss))
    assert copy == loss
    assert hash(copy) == hash(loss)
    assert copy.latex() == loss.latex()
