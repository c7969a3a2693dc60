"""Links whose other classes keep a tiny weight, however far the leading score is ahead."""

import mpmath
import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose

import symloss as sl
from tests.export.arrays.examples import BACKENDS, exported

P = sympy.Symbol("p")
POLES_AT_ONE = [
    "sqrt(1 - p**2)",
    "sqrt(1 - p**2)/10**6",
    "sqrt(1 - p)",
    "log(1 - p)",
    "-1/(1 - p)",
    "(1 - p**3)**(1/3)",
    "sqrt(1 - p) - p**2",
]


def runner_up(summand, lead):
    """Return the share at which the two slopes differ by the lead, and the leader's loss."""
    expr = sympy.sympify(summand)
    f, slope = (sympy.lambdify(P, part, "mpmath") for part in (expr, expr.diff(P)))
    low, high = mpmath.mpf(10) ** -60, mpmath.mpf(0.5)
    for _ in range(80):
        share = mpmath.sqrt(low * high)
        low, high = (share, high) if slope(share) - slope(1 - share) > lead else (low, share)
    return float(share), float(f(share) + f(1 - share) + f(mpmath.mpf(0)) - lead * share)


@pytest.mark.parametrize("summand", POLES_AT_ONE)
def test_the_runner_up_keeps_its_digits_where_the_slope_has_a_pole_at_one(summand):
    loss, v = sl.from_risk(f"sum({summand})"), [[0.3, -2, lead] for lead in (30, 3e3, 3e5, 3e11)]
    with mpmath.workdps(100):
        shares, losses = np.array([runner_up(summand, mpmath.mpf(c) - a) for a, _, c in v]).T
    expected = np.stack([shares, 0 * shares, 1 - shares], axis=1)
    assert_allclose(loss.inverse_link.to_numpy()(v), expected, rtol=1e-12)
    assert_allclose(loss.fenchel_young.to_numpy()(v, 2), losses, rtol=1e-12)
    exact = sympy.N(loss.inverse_link(["3/10", -2, 3000]), 20)
    assert_allclose(np.array(exact, float).ravel(), expected[1], rtol=1e-12)


@pytest.mark.parametrize("backend", BACKENDS)
def test_classes_far_behind_share_out_their_weight_by_their_own_scores(backend):
    # The root treats the first two classes as one, so the entropy alone parts them.
    link = exported(sl.from_risk("sqrt(p1 + p2) - sum(p log p)", 3).inverse_link, backend)
    found = link(np.array([[0.3, 0.1, lead] for lead in (3.0, 3e5, 3e11)]))
    assert_allclose(found[:, 0] / found[:, 1], np.exp(0.3 - 0.1), rtol=1e-12)


def test_rounding_in_a_step_does_not_excuse_a_tiny_entry():
    link = sl.from_risk("sqrt(p1 + p2) - p1^2 - 2 p2^2", 3).inverse_link.to_numpy()
    share = link([-3e4, -3e4 - 0.2, 0.1])[0]
    assert_allclose(0.5 / np.sqrt(share) - 2 * share, 3e4 + 0.1, rtol=1e-12)


def test_a_large_value_at_a_kink_does_not_swamp_the_slopes_along_it():
    link = sl.from_risk("10^6 min(p1 + p2, 1/2) - sum(p log p)", 3).inverse_link.to_numpy()
    v = np.random.default_rng(0).normal(size=(12, 3)) / 3 + [0, 0, 5]
    assert_allclose(link(v)[:, 0], 0.5 / (1 + np.exp(v[:, 1] - v[:, 0])), rtol=1e-12)


@pytest.mark.parametrize(("a", "lead"), [("13/12", 12.0), ("11/10", 10.67), ("3/2", 3 - 2.0**-18)])
def test_the_tail_of_a_sparse_loss_is_not_taken_for_noise(a, lead):
    loss = sl.tsallis(a).fenchel_young
    exact = sympy.N(loss([sympy.Rational(lead), 0, 0])[0], 20)
    assert exact > 0
    assert_allclose(loss.to_numpy()([lead, 0, 0], 0), float(exact), rtol=1e-9)


def test_one_weight_far_behind_keeps_its_digits_beside_a_larger_one():
    v = np.array([7.0428, 3644.2, 14.656])
    q = sl.from_risk("-sum(exp(7 p))").inverse_link.to_numpy()(v)
    slopes = 7 * np.expm1(7 * q)
    assert_allclose(slopes[2] - slopes[0], v[2] - v[0], rtol=1e-14)
    exact = sympy.N(sl.from_risk("-sum(exp(7 p))").inverse_link(list(map(sympy.Rational, v))))
    assert_allclose(q, np.array(exact, float).ravel(), rtol=1e-12)


def test_a_large_constant_in_the_risk_leaves_its_link_as_it_is():
    v = [[1.49343115, -1.25906553, 1.51392377], [0.3, -0.2, 0.1]]
    plain, raised = (sl.from_risk(f"{k} - sum(p log p) + min(p1, p2)", 3) for k in (0, 10**6))
    assert_allclose(raised.inverse_link.to_numpy()(v), plain.inverse_link.to_numpy()(v), rtol=1e-12)
