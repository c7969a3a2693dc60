"""Each entry of a program's point, against the conditions for an optimum solved in mpmath."""

import mpmath
import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose, assert_array_equal

import symloss as sl

GEOMETRIC = "sqrt(-sum(p log p)(1 - sum(p^2)))"


def geometric(q):
    return mpmath.sqrt(-sum(z * mpmath.log(z) for z in q) * (1 - sum(z * z for z in q)))


def ranked(q):
    return sum(mpmath.cbrt(z) ** 2 - z for z in np.cumsum(q))


def stationary(objective, start):
    """Return the point on the face of ``start`` where the slopes vanish, by Newton's method."""
    top, *others = (k for k in np.argsort(-start) if start[k] > 0)

    def point(logs):
        q = np.full(len(start), mpmath.mpf(0))
        q[others] = list(map(mpmath.exp, logs))
        q[top] = 1 - q.sum()
        return q

    def slopes(*logs):
        orders = np.eye(len(logs), dtype=int).tolist()
        rates = (mpmath.diff(lambda *at: objective(point(at)), logs, order) for order in orders)
        return [rate / mpmath.exp(log) for rate, log in zip(rates, logs, strict=True)]

    return point(mpmath.findroot(slopes, list(np.log(start[others])), tol=1e-60))


@pytest.mark.parametrize("scores", [(28, 29, 39), (0, 1, 20)])
def test_a_tiny_forecast_has_its_digits_where_the_risk_cancels(scores):
    link = sl.from_risk(GEOMETRIC, n=3).inverse_link
    found = link.to_numpy()(scores)
    with mpmath.workdps(160):
        expected = stationary(lambda q: q @ scores + geometric(q), found + 1e-300)
        assert abs(link(scores)[0].evalf(25) / expected[0] - 1) < 1e-23
    assert_allclose(found, expected.astype(float), rtol=1e-12)


@pytest.mark.parametrize("x", [(0.52, 2e-4, 0.48, 6e-5), (0.9, 1e-6, 0.1, 1e-3)])
def test_a_tiny_loss_of_a_ranked_antipolar_has_its_digits(x):
    found = sl.from_risk("sum(cumsum(p)^(2/3) - cumsum(p))", n=4).antipolar().to_numpy()(x)
    with mpmath.workdps(80):
        q = stationary(lambda q: ranked(q) / (q @ x), found / found.sum())
        assert_allclose(found, (q / ranked(q)).astype(float), rtol=1e-12)


@pytest.mark.parametrize("lead", [1e-5, 1e-12, 1e-20, 1e-60])
def test_a_class_that_has_only_just_entered_has_its_digits(lead):
    # The cumulative sums are (1 - lead)/2 and (1 + lead)/2.
    link = sl.from_risk("sum(cumsum(p) - cumsum(p)^2)", n=3).inverse_link
    assert_allclose(link.to_numpy()([0, lead, 0])[1], lead, rtol=1e-12)
    assert_allclose(float(link([0, sympy.Rational(lead), 0])[1].evalf()), lead, rtol=1e-14)


def test_a_class_that_is_about_to_enter_has_exactly_nothing():
    link = sl.from_risk("sum(cumsum(p) - cumsum(p)^2)", n=3).inverse_link.to_numpy()
    assert_array_equal(link(np.zeros((1000, 3))), [[0.5, 0, 0.5]] * 1000)
