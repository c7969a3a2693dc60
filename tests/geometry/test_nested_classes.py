"""Risks with a case, a coordinate or an exponent inside an aggregate over the classes."""

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose

import symloss as sl


@pytest.mark.parametrize("n", [None, 3])
def test_an_extreme_of_cases_has_the_loss_of_the_class_that_attains_it(n):
    cases = sl.from_risk("min_i (2*p_i if p_i < 1/3 else 1 - p_i)", n)
    plain = sl.from_risk("min_i min(2 p_i, 1 - p_i)", n)
    for point in ([1, 4, 5], [1, 1, 18], [3, 3, 4]):
        assert cases(point) == plain(point)


@pytest.mark.parametrize(
    "text",
    ["2 - sum(sqrt(p^2 + (p1 - p2)^2))", "2 - sum(log(exp(p) + exp(p + p1)))"],
)
def test_a_mean_at_each_class_is_not_taken_for_one_mean_of_them_all(text):
    loss = sl.from_risk(text, 4)
    assert loss.regret.to_numpy()([1, 1, 3, 5], [1, 1, 5, 3]) == pytest.approx(0, abs=1e-14)
    assert not loss.properness.strict


def test_exponents_that_differ_by_class_do_not_add_up_class_by_class():
    with pytest.raises(sl.NotConcaveError):
        sl.from_risk("(100 p1^.9 + p2^.1/100 + p3^.5) (p1^.1/100 + 100 p2^.9 + p3^.5)")


def test_a_coordinate_inside_a_sum_is_no_summand_of_its_own():
    loss, point = sl.from_risk("sum_i sqrt(p_1 + i) + sum(sqrt(p))"), [0.5, 0.2, 0.3]
    assert_allclose(loss.inverse_link.to_numpy()(-loss.to_numpy()(point)), point, rtol=1e-7)


@pytest.mark.parametrize("n", [None, 3])
def test_a_product_has_a_loss_where_a_factor_is_zero(n):
    loss = sl.from_risk("1 - sum(p^2) + prod(p - 1/4)/10", n)
    assert_allclose(loss.to_numpy()([0.25, 0.25, 0.5]), [0.875, 0.875, 0.375])


@pytest.mark.parametrize(
    ("text", "truth", "report"),
    [
        ("(3*p if p < 1/4 else 1 - p)", [0.749, 0.251], [0.75, 0.25]),
        ("sum(sqrt(cumsum(where(p < 1/4, p, 1/4))))", [5, 5, 6], [4, 7, 5]),
    ],
)
def test_the_regret_of_a_report_on_a_join_is_that_of_its_loss(text, truth, report):
    loss = sl.from_risk(text, len(truth))
    gaps = loss.to_numpy()(report) - loss.to_numpy()(truth)
    expected = np.average(gaps, weights=truth)
    assert loss.regret.to_numpy()(truth, report) == pytest.approx(expected) != 0


def test_an_m_sum_has_a_loss_at_a_tip_of_its_outer_risk():
    joined = sl.m_sum("1 - sqrt(sum((p - 1/n)^2))", [sl.brier(3)] * 3)
    assert joined([1, 2, 3]) == 3 * sl.brier(3)([1, 2, 3])


def test_an_outer_risk_takes_a_vector_only_if_it_has_an_entry_for_each_class():
    with pytest.raises(sl.SymlossError, match="one by one"):
        sl.m_sum("sum_i w_i p_i", [sl.brier(), sl.zero_one()], where="w > 0")


def test_a_part_with_no_weight_leaves_a_dual_m_sum_finite_on_a_face():
    family = sl.dual_m_sum("a p1 + (1 - a) p2", [sl.brier(3), sl.log_loss(3)], where="0 <= a <= 1")
    assert_allclose(family.subs(a=1).to_numpy()([0, 1, 2]), [14 / 9, 8 / 9, 2 / 9])


def test_an_expression_at_equal_entries_keeps_its_number_of_classes():
    half = sympy.Rational(1, 2)
    assert sl.log_loss(2).risk.expr.subs({"p1": half, "p2": half}) == sympy.log(2)


def test_an_expression_keeps_the_symbols_that_are_put_into_it():
    t = sympy.Symbol("t", positive=True)
    along = sl.brier(2).risk.expr.subs({"p1": 1 - t, "p2": t})
    assert along.doit().diff(t).expand() == 2 - 4 * t
    assert along.diff(t, 2).doit() == -4


@pytest.mark.parametrize("test", ["(i - 1) p_i != 0", "(i - 1) p_i > 0", "F_i > p_i", "F_i > p_1"])
@pytest.mark.parametrize("n", [None, 3])
def test_a_test_that_ties_everywhere_at_one_class_is_no_join(test, n):
    loss = sl.from_risk(f"sum_i sqrt(p_i) [{test}] where F = cumsum(p)", n)
    plain = sl.from_risk("sum_{i=2}^n sqrt(p_i)", n)
    assert_allclose(loss.to_numpy()([1, 1, 2]), plain.to_numpy()([1, 1, 2]))


def test_a_test_that_a_parameter_makes_tie_everywhere_is_no_join():
    loss = sl.from_risk("(sqrt(p1) if a*p1 > 0 else 0)", 2, where="a >= 0")
    assert list(loss.to_numpy()([1, 3], a=0)) == [0, 0]


def test_a_class_is_never_apart_from_itself():
    risk = sl.from_risk("-sum_{j: p_j != p_1} (p_j - 1/2)^2", 2).risk
    assert risk([1, 3]) == -sympy.Rational(1, 16)


def test_an_extreme_of_cases_can_be_written_out():
    loss = sl.from_risk("9 - max(where(abs(p - 1/4) < 1/4, (p - 1/4)^2, abs(p - 1/4)/2 - 1/16))", 3)
    point = {f"p{k}": sympy.Rational(share, 10) for k, share in enumerate([1, 2, 7], 1)}
    assert loss.formula.expr.doit().subs(point) == loss([1, 2, 7])
