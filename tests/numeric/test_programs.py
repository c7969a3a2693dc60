import mpmath
import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sympy import Rational, S, sqrt

import symloss as sl
from symloss.errors import SymlossError
from symloss.nodes import (
    Argmax,
    Evaluator,
    MaxOver,
    Minimum,
    N,
    Optimum,
    P,
    Q,
    Stack,
    SumOver,
    V,
    X,
    evaluate,
    substitute,
)
from tests.numeric.programs import BRIER, ENTROPY, OBJECTIVES


def solved(objective, costs, precise=False):
    costs = np.asarray(costs, dtype=float)
    at = Evaluator({X: costs}, costs.shape[-1], precise=precise)
    return at(Optimum(Q, objective, X, N))[..., 0], at(Argmax(Q, objective, X, N))


def costs_of(rows, n, spread):
    costs = np.exp(spread * np.random.default_rng(n).normal(size=(rows, n)))
    costs[0] = 1
    return costs


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("n", [3, 6])
@pytest.mark.parametrize("name", OBJECTIVES)
def test_no_point_that_cvxpy_finds_beats_the_optimum(name, n):
    cp = pytest.importorskip("cvxpy")
    objective, stated = OBJECTIVES[name]
    costs = costs_of(8, n, 0.7)
    q, price = cp.Variable(n, nonneg=True), cp.Parameter(n)
    problem = cp.Problem(cp.Maximize(stated(cp, q) - price @ q), [cp.sum(q) == 1])
    for cost, value, point in zip(costs, *solved(objective, costs), strict=True):
        price.value = value * cost
        assert abs(problem.solve(solver="CLARABEL")) < 1e-6
        q.value = point
        assert_allclose(stated(cp, q).value / (cost @ point), value, rtol=1e-11)


@pytest.mark.parametrize("spread", [0.7, 5])
@pytest.mark.parametrize("name", OBJECTIVES)
def test_floats_agree_with_thirty_digits(name, spread):
    objective, costs = OBJECTIVES[name][0], costs_of(20, 4, spread)
    value, point = solved(objective, costs)
    with mpmath.workdps(30):
        exact_value, exact_point = solved(objective, costs[1:4], precise=True)
    assert_allclose(value[1:4], exact_value.astype(float), rtol=1e-12)
    assert_allclose(point[1:4], exact_point.astype(float), rtol=1e-10, atol=1e-140)


def test_tiny_entries_keep_their_own_digits():
    scores = np.array([[0, -3, -60, -400, -700.0]])
    point = evaluate(Argmax(Q, SumOver(V * Q) + ENTROPY, 1, N), {V: scores}, 5)
    assert_allclose(point, softmax(scores, axis=1), rtol=1e-12)


def test_a_face_has_exact_zeros():
    assert_array_equal(solved(BRIER, [1, 1, 10])[1], [0.5, 0.5, 0])
    # Here the middle class's slope is level too, so nothing pushes it out.
    assert solved(OBJECTIVES["ranked"][0], [1, 1, 1], precise=True)[1][1] == 0


@pytest.mark.parametrize("small", [1e-8, 1e-30, 1e-200, 0])
def test_costs_may_span_any_range(small):
    assert_allclose(solved(BRIER, [small, 1])[0], 2 / (np.sqrt(small) + 1) ** 2, rtol=1e-12)


def test_a_cone_beside_a_very_cheap_vertex_needs_no_last_resort(monkeypatch):
    monkeypatch.delattr("symloss.nodes.solving.attempts.maximise_by_cuts")
    # There the root of Brier's risk is sqrt(2 q2), which is best where both classes cost alike.
    value, point = solved(sqrt(BRIER) + ENTROPY, [1e-100, 1, 3])
    assert_allclose([value, *point], [0.5**0.5 * 1e50, 1, 1e-100, 0], rtol=1e-12)


def test_a_free_class_can_make_the_ratio_infinite():
    assert_array_equal(solved(ENTROPY, [[0, 1], [0, 0]])[0], np.inf)


def test_an_invalid_row_gives_nan_and_spoils_no_other():
    value, _ = solved(BRIER, [[1, 1], [np.nan, 1], [-1, 1]])
    assert_array_equal(value, [0.5, np.nan, np.nan])
    assert solved(BRIER, np.ones((0, 3)))[1].shape == (0, 3)


def test_a_point_on_a_kink_has_every_digit():
    share = sympy.Symbol("s")
    ratio = (2 - share - 2 * share**2 - (1 - 2 * share) ** 2) / (21 * share + 20 * (1 - 2 * share))
    best = min(sympy.solve(ratio.diff(share)))
    with mpmath.workdps(60):
        value, point = solved(1 - MaxOver(Q) + BRIER, [10, 11, 20], precise=True)
        assert abs(point[0] - sympy.N(best, 60)) < 1e-59
        assert abs(value - sympy.N(ratio.subs(share, best), 60)) < 1e-59


def test_the_apex_of_a_cone_has_every_digit():
    objective = BRIER + 1 - sqrt(SumOver((Q - Stack(2, 2, 4, 3) / 11) ** 2))
    with mpmath.workdps(25):
        assert abs(solved(objective, [1, 1, 1, 1], precise=True)[1][0] * 11 - 2) < 1e-24


def test_an_apex_at_the_centre_is_found_though_its_radicand_cancels():
    value, point = solved(2 - sqrt(SumOver(Q**2) - 1 / N), [10, 11, 12])
    assert_allclose([value, *point], [2 / 11, 1 / 3, 1 / 3, 1 / 3], rtol=1e-13)


def test_an_optimum_may_have_infinite_curvature():
    # The middle cost is the mean, so the best point is (1/3 + t, 1/3, 1/3 - t).
    value, point = solved(1 - SumOver(abs(Q - Rational(1, 3)) ** Rational(3, 2)), [10, 11, 12])
    t = mpmath.findroot(lambda t: 3 * t**0.5 * (11 - 2 * t) - 2 * (1 - 2 * t**1.5), 0.004)
    assert_allclose(point, np.array([1 / 3 + t, 1 / 3, 1 / 3 - t], float), rtol=1e-13)
    assert_allclose(value, float((1 - 2 * t**1.5) / (11 - 2 * t)), rtol=1e-13)


def test_a_score_of_minus_infinity_masks_its_class():
    for risk in (ENTROPY, OBJECTIVES["kinked entropy"][0]):
        point = Argmax(Q, SumOver(V * Q) + risk, 1, N)
        assert_allclose(evaluate(point, {V: [0, -np.inf, 0]}, 3), [0.5, 0, 0.5], rtol=1e-12)


def test_an_optimum_of_zero_may_lie_where_kinks_meet():
    risk = Minimum(sqrt(Q.at(1) * Q.at(2)), 2 * Q.at(3), Q.at(4) + Q.at(5))
    point = evaluate(Argmax(Q, SumOver(V * Q) + risk, 1, N), {V: [-0.3, -0.8, -0.5, 0, -1.6]}, 5)
    assert_allclose(point, [0, 0, 0, 1, 0], rtol=1e-12)


def test_a_very_flat_peak_is_still_placed_exactly():
    objective = 1 - (Q.at(1) - Rational(1, 3)) ** 4
    assert_allclose(solved(objective, [1, 1])[1], [1 / 3, 2 / 3], rtol=1e-12)
    with mpmath.workdps(30):
        assert abs(3 * solved(objective, [1, 1], precise=True)[1][0] - 1) < 1e-29


def test_hundreds_of_classes_meet_the_conditions_for_an_optimum():
    costs = costs_of(3, 400, 0.5)
    value, q = solved(ENTROPY + BRIER, costs)
    loss = -np.log(q) + 1 - 2 * q + (q**2).sum(axis=1, keepdims=True)
    assert_allclose(loss, value[:, None] * costs, rtol=1e-11)


@pytest.mark.parametrize("name", ["entropy and brier", "brier"])
def test_a_program_of_programs_undoes_the_antipolar(name):
    risk, point = OBJECTIVES[name][0], Stack(Rational(1, 5), Rational(3, 10), S.Half)
    antipolar = 1 / Optimum(Q, risk, P, 3)
    with mpmath.workdps(30):
        expected = evaluate(substitute(risk, {Q: point}), {}, 3, precise=True)[()]
        assert abs(sympy.N(1 / Optimum(P, antipolar, point, 3), 20) - expected) < 1e-19


def test_a_program_may_have_its_own_number_of_classes():
    costs = Stack(SumOver(X), MaxOver(X))
    value = evaluate(Optimum(Q, sqrt(Q.at(1) * Q.at(2)), costs, 2), {X: [1, 2, 6]}, 3)
    assert_allclose(value, 0.5 / np.sqrt(9 * 6))


def test_a_bracket_that_cannot_close_is_an_error():
    jump = sympy.Piecewise((Q.at(1), Q.at(1) < S.Half), (Q.at(1) / 2, True))
    with pytest.raises(SymlossError, match="cannot certify"):
        solved(jump + BRIER / 100, [2, 1])


@pytest.mark.parametrize("mean", ["1/sum(1/p)", "sum(p^-3)^(-1/3)"])
def test_entries_that_vanish_together_are_exactly_zero(mean):
    x = np.random.default_rng(0).uniform(0.2, 2, (40, 25))
    both, alone = (sl.from_risk(f"1 - norm(p, 2) + {term}").antipolar() for term in (mean, 0))
    values = [dual.homogenised.to_numpy()(x) for dual in (both, alone)]
    # The mean is 0 on a face, so an optimum there is that of the rest.
    on_face = (both.to_numpy()(x) == 0).any(axis=1)
    assert on_face.sum() > 5
    assert_allclose(values[0][on_face], values[1][on_face], rtol=1e-13)
    assert np.all(values[0][~on_face] < values[1][~on_face])


def test_tiny_entries_that_a_product_holds_up_keep_their_digits():
    x = np.random.default_rng(0).uniform(0.2, 2, (40, 25))
    loss = sl.from_risk("1 - norm(p, 2) + prod(p)^(1/n)")
    q = loss.antipolar().to_numpy()(x)
    assert 0 < q.min() < 1e-11
    ratios = loss.to_numpy()(q) / x
    assert_allclose(ratios / ratios[:, :1], 1, rtol=1e-9)
