"""Antipolars that need roots, at prices many orders of magnitude apart."""

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose

import symloss as sl


@pytest.mark.parametrize("risk", ["1 - sum(p^2 + p log p)", "sum(sin(pi p) - p log p)"])
def test_a_class_too_dear_to_matter_drops_out(risk):
    value = sl.from_risk(risk).antipolar().homogenised.to_numpy()
    assert_allclose(value([1, 2, 1000]), value([1, 2]), rtol=1e-12)


@pytest.mark.parametrize("risk", ["sin(pi p)", "1 - sum(p^3)", "1 - norm(p, 3)"])
def test_a_very_cheap_class_keeps_its_digits(risk):
    dual, x = sl.from_risk(risk, 2).antipolar(), [1e-20, 1]
    exact = [float(sympy.N(entry, 20)) for entry in dual(x)]
    assert_allclose(dual.to_numpy()([x, x[::-1]]), [exact, exact[::-1]], rtol=1e-11)
    assert_allclose(dual.to_numpy()([x, x], [1, 0]), exact[::-1], rtol=1e-11)


@pytest.mark.parametrize(
    ("risk", "x"),
    [("sqrt(-sum(p log p) (1 - sum(p^2)))", [0, 1]), ("1 - sum(p^2 + p log p)", [0, 1, 2])],
)
def test_a_limit_that_is_approached_like_a_logarithm_is_reached(risk, x):
    assert sl.from_risk(risk, len(x)).antipolar().homogenised.to_numpy()(x) == 0


@pytest.mark.parametrize("risk", ["sum(erf(2 p))", "1/(1/(1 - sum(p^2)) + 1/(1 - norm(p, 2)))"])
def test_a_class_off_the_support_adds_nothing_to_the_cost(risk):
    value = sl.from_risk(risk).antipolar().homogenised.to_numpy()
    assert_allclose(value([2, 3, 2000]), value([2, 3]), rtol=1e-12)


def test_infinite_terms_that_cancel_at_a_vertex_leave_the_finite_part():
    assert_allclose(sl.from_risk("sum(sqrt(1 - p^2))").to_numpy()([1, 0, 0], 0), 2, rtol=1e-12)


def test_a_residual_that_has_lost_its_digits_is_not_taken_for_zero():
    # At the optimum q, which is parallel to the loss, logit(q) + x/value is constant.
    loss = sl.from_risk("-sum(p log p + (1 - p) log(1 - p))").antipolar().to_numpy()
    x = np.array([1e-14, 0.2, 0.3, 0.5])
    found = loss(x)
    assert_allclose(np.diff(np.log(found[1:])) / np.diff(x[1:]), -1 / (found @ x), rtol=1e-10)
    others = found[1:] / found.sum()
    entropy = 2 * others @ (1 - np.log(others))
    assert_allclose(entropy * found.sum(), 1, rtol=1e-10)
