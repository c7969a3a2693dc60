"""Sets and balls with flat parts, at reports that have zeros."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog, minimize
from scipy.special import lambertw

import symloss as sl

ARC = 1 - 0.5**0.5
FLOOR = -np.log((1 - np.exp(-0.5)) / 2)


# Each corner is worked out by hand: the cheapest point, and of those the one with the least sum.
@pytest.mark.parametrize(
    ("make", "report", "corner"),
    [
        (lambda: sl.from_norm("max(sqrt(x1^2 + x2^2), |x3|)", 1), [0, 0, 1], [ARC, ARC, 0]),
        (lambda: sl.from_norm("max(sqrt(x1^2 + x2^2), |x3|)", 1), [1, 0, 0], [0, 1, 0]),
        (
            lambda: sl.from_norm("max(norm(x, 2), sqrt(2) max(|x|))", 1, n=3),
            [1, 1, 0],
            [ARC, ARC, 1],
        ),
        (lambda: sl.from_set("x2 >= max(0, 1 - x1)^2"), [0, 1], [1, 0]),
        (lambda: sl.from_set("sum(min(x, 1)) >= 2", 3), [0, 0, 1], [1, 1, 0]),
        (lambda: sl.from_set("(x1 + 1) (x2 + 1) >= 4"), [0, 1], [3, 0]),
        (lambda: sl.from_set("sum(exp(-x)) <= 2", 3), [0, 0, 1], [np.log(2), np.log(2), 0]),
        (
            lambda: sl.from_set("sum(exp(-x)) <= 1 and min(x) >= 1/2", 3),
            [0, 0, 1],
            [FLOOR, FLOOR, 0.5],
        ),
    ],
)
def test_a_report_with_zeros_gets_the_corner_of_its_face(make, report, corner):
    loss = make()
    assert_allclose(np.array(loss(report).evalf(), float).ravel(), corner, atol=1e-14)
    assert_allclose(loss.risk.to_numpy()(report), np.average(corner, weights=report), atol=1e-14)


@pytest.mark.parametrize(
    ("text", "corner"),
    [("sum(max(0, 1 - x)) <= 0", [1, 1]), ("min(x1, 2) + min(x2, 1) >= 3", [2, 1])],
)
def test_a_condition_that_is_an_equality_all_over_its_set_still_has_its_edge(text, corner):
    assert_allclose(sl.from_set(text, 2).to_numpy()([0.3, 0.7]), corner)


def test_a_condition_that_hides_its_edge_is_refused():
    with pytest.raises(sl.SymlossError, match="hides its edge"):
        sl.from_set("sum(max(0, 1 - x)^2) + max(0, 3 - x1 - x2)^3 <= 0")


@pytest.mark.parametrize("n", [2, 3, 7, 40])
@pytest.mark.parametrize("has_weights", [False, True])
def test_a_capped_sum_is_as_cheap_as_linprog_finds(n, has_weights):
    chance = np.random.default_rng(n)
    w = chance.uniform(0.2, 2, n) if has_weights else np.ones(n)
    if has_weights:
        f = partial(sl.from_set("sum(w_i max(0, 2 - x_i)) <= 1/3", where="w_i > 0").to_numpy(), w=w)
        least = 2 * w.sum() - 1 / 3
    else:
        f, least = sl.from_set("sum(min(x, 2)) >= n + 1/2").to_numpy(), n + 1 / 2
    for p in (chance.dirichlet(np.ones(n)), chance.integers(1, 3, n), w, np.eye(n)[0]):
        x = f(p)
        assert_allclose(w @ x, least)
        assert_allclose(p @ x, linprog(p, [-w], [-least], bounds=(0, 2)).fun, atol=1e-12)


def test_top_k_loss_comes_from_its_set_and_ties_share():
    loss = sl.from_set("sum(min(x, 1)) >= n - k", where="0 < k < 2")
    assert list(4 * loss.subs(n=4, k="3/2")([4, 2, 2, 1])) == [0, 3, 3, 4]


@pytest.mark.parametrize("p", [[1, 2, 3, 4], [1, 30, 30, 900], [0, 1, 2, 2]])
def test_a_capped_curve_is_as_cheap_as_a_search_finds(p):
    constraint = {"type": "ineq", "fun": lambda x: 2 - np.exp(-x).sum()}
    p, bounds = np.array(p) / sum(p), [(0, np.log(4))] * 4
    best = minimize(p.dot, np.ones(4), bounds=bounds, constraints=constraint, tol=1e-14)
    assert_allclose(sl.from_set("sum(max(1/4, exp(-x))) <= n/2").to_numpy()(p), best.x, atol=1e-5)


@pytest.mark.parametrize(
    ("norm", "n"),
    [
        ("abs(x1 - 2 x2) + abs(x2 - 2 x3)", 3),
        ("abs(x1 - 3 x2)", 2),
        ("sqrt(sum(x^2) - sum(x)^2/n)", 8),
    ],
)
def test_a_seminorm_is_refused_with_a_point_where_it_vanishes(norm, n):
    with pytest.raises(sl.SymlossError, match="not a norm"):
        sl.from_norm(norm, n=n)


def test_a_norm_is_not_proved_one_at_parameters_where_it_is_none():
    loss = sl.from_norm("sqrt(x1^2 + x2^2 + x3^2 + c x1 x2/2)", n=3, where="c > 0")
    with pytest.raises(sl.SymlossError):
        loss.to_numpy()([0.1, 0.1, 0.8], c=5)


def test_a_set_whose_slope_never_flattens_has_a_risk():
    x = np.linspace(0.05, 5, 200_001)
    other = lambertw(np.exp(1 - x - np.log(x))).real
    risk = sl.from_set("sum(x + log(x)) >= 1", n=2).risk.to_numpy()([0.3, 0.7])
    assert risk == pytest.approx((0.3 * x + 0.7 * other).min())


@pytest.mark.parametrize(
    ("norm", "dual"),
    [
        ("sqrt(x1^2 + x3^2) + 2 sqrt(x2^2 + x4^2)", max(np.hypot(1, 3), np.hypot(2, 4) / 2)),
        ("3 max(sqrt(x1^2 + x2^2 + x3^2), 2 abs(x4))", (np.sqrt(14) + 4 / 2) / 3),
    ],
)
def test_a_norm_of_separate_blocks_has_a_closed_dual(norm, dual):
    loss = sl.from_norm(norm, 1)
    assert loss.properness.status == "proved"
    assert loss.risk.to_numpy()([0.1, 0.2, 0.3, 0.4]) == pytest.approx(1 - dual / 10)


def test_bounds_pass_along_a_chain_of_parameters():
    loss = sl.from_weight("[b < p]", where="0 < a < b < c < 1")
    # The loss of class 1 is the integral of t over the window, up to the report.
    assert loss.to_numpy()([0.5, 0.5], b=0.25)[0] == pytest.approx(3 / 32)


def test_a_norm_that_needs_a_program_takes_its_classes_before_or_after():
    norm = "norm(x, 2) + norm(x, oo)/2"
    assert sl.from_norm(norm).subs(n=3) == sl.from_norm(norm, n=3)
