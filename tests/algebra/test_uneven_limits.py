"""Limits in a parameter that differ from class to class agree with values close by."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sympy import oo

import symloss as sl

POINT = np.array([0.5, 0.2, 0.3])
TSALLIS_BY_CLASS = "sum_i (p_i - p_i^w_i)/(w_i - 1)"


@pytest.mark.parametrize(
    "text",
    [
        "1 - sum([0, 1, 1] p^a)^(1/a)",
        "1 - (sum_i (i - 1) p_i^a)^(1/a)",
        "1 - log(sum_i (i - 1) exp(a p_i))/a",
    ],
)
def test_a_class_with_no_weight_does_not_lead_in_the_limit(text):
    limit = sl.from_risk(text, 3, where="a >= 1").subs(a=oo)
    assert limit.risk.to_numpy()(POINT) == pytest.approx(0.7)


def test_a_weight_that_may_be_zero_has_a_case_in_the_limit():
    limit = sl.from_risk("1 - (b p1^a + p2^a)^(1/a)", where="a >= 1, b >= 0").subs(a=oo)
    assert [limit.risk.to_numpy()([3, 1], b=b) for b in (0, 1)] == [0.75, 0.25]


@pytest.mark.parametrize(
    ("text", "where", "value"),
    [
        ("1 - (sum_i (i - 1) p_i^a)^(1/a)", "a >= 1", oo),
        ("sum_i (p_i - p_i^(a i))/(a i - 1)", "a > 0", 1),
    ],
)
def test_such_a_limit_needs_the_number_of_classes(text, where, value):
    with pytest.raises(sl.SymlossError, match="n theirs first"):
        sl.from_risk(text, where=where).subs(a=value)


@pytest.mark.parametrize(
    ("text", "where", "at", "near"),
    [
        (TSALLIS_BY_CLASS, "w > 0", {"w": [1, 2, 3]}, {"w": [1 + 1e-6, 2, 3]}),
        (TSALLIS_BY_CLASS, "w > 0", {"w": [1, 1, 1]}, {"w": [1 + 1e-6] * 3}),
        ("sum_i (p_i - p_i^(a i))/(a i - 1)", "a > 0", {"a": 1}, {"a": 1 + 1e-6}),
    ],
)
def test_a_singularity_at_some_classes_is_removed(text, where, at, near):
    family = sl.from_risk(text, 3, where=where)
    expected = family.to_numpy()(POINT, **near)
    assert_allclose(family.subs(**at).to_numpy()(POINT), expected, rtol=1e-5)
    assert_allclose(family.to_numpy()(POINT, **at), expected, rtol=1e-5)


def test_one_parameter_may_take_the_value_of_another_at_a_singularity():
    risk = sl.from_risk("sum(p^a - p^b)/(b - a)", where="0 < a <= 1, b >= 1").risk
    assert risk.subs(a="b").to_numpy()(POINT, b=1) == pytest.approx(-POINT @ np.log(POINT))


def test_a_kink_near_a_vertex_is_seen_with_many_classes():
    family = sl.from_risk("1 - sum(max(p - 1/2, 0)^a)^(1/a)", 20, where="a >= 1")
    assert family.subs(a=oo).risk.to_numpy()([0.81] + [0.01] * 19) == pytest.approx(0.69)


@pytest.mark.parametrize(
    ("text", "where", "values"),
    [
        ("(a p1 p2 + b min(p1, p2))/(a + b)", None, {"a": "c", "b": "-c"}),
        ("sum_i w_i p_i (1 - p_i)/sum(w)", "w >= 0", {"w": [0, 0, 0]}),
        ("-sum_i p_i^2/w_i", None, {"w": [0, 1, 2]}),
    ],
)
def test_no_limit_is_taken_along_one_path_of_many(text, where, values):
    with pytest.raises(sl.SymlossError, match=r"divides by zero at [aw] = "):
        sl.from_risk(text, where=where).subs(**values)


def test_a_divisor_may_vanish_at_a_class_that_the_sum_leaves_out():
    family = sl.from_risk("sum_{i=2}^n p_i (1 - p_i)/(i - a)", where="a < 2")
    assert family.subs(a=1).risk.to_numpy()(POINT) == pytest.approx(0.16 + 0.21 / 2)
