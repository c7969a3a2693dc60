"""However its cases are spelt, a risk has one loss, which is proper on the joins too."""

from itertools import product

import numpy as np
import pytest
from sympy import Rational, oo

import symloss as sl

SPELLINGS = {
    "min(p, (1 - p)/2)": [
        "p [p < 1/3] + (1 - p)/2 [p >= 1/3]",
        "p [3 p <= 1] + (1 - p) (1 - [p <= 1/3])/2",
        "p [p < 1/3] + [p = 1/3]/3 + (1 - p)/2 [p > 1/3]",
        "p + (1 - 3 p)/2 [p1 < 2 p2]",
        "Piecewise((p, p < 1/3), (1/3, p <= 1/3), ((1 - p)/2, True))",
    ],
    "min(p, 1/3, 1 - p)": [
        "p [p < 1/3] + [p >= 1/3] [p < 2/3]/3 + (1 - p) [p >= 2/3]",
        "Piecewise((Piecewise((p, p < 1/3), (1/3, True)), p <= 2/3), (1 - p, True))",
        "Piecewise((1/3, abs(p - 1/2) < 1/6), (p, p <= 1/3), (1 - p, True))",
    ],
    "p (1 - p)": [
        "Piecewise((2/9, Eq(p, 1/3)), (p (1 - p), True))",
        "p (1 - p) [p != 1/3] + 2/9 [p = 1/3]",
        "p1 p2 [p1 < p2] + p1 p2 [p1 >= p2]",
    ],
    "sqrt(min(p, (1 - p)/2))": ["sqrt(p [p < 1/3] + (1 - p)/2 [p >= 1/3])"],
    "sum(min(p, 1/3))": [
        "sum(p [p < 1/3] + [p >= 1/3]/3)",
        "sum(p [p < 1/3]) + sum([p = 1/3])/3 + sum([p > 1/3])/3",
    ],
    "min(p1, p2)": [
        "Piecewise((p1, Eq(p1, min(p1, p2))), (p2, True))",
        "Piecewise((1 - p, Eq(abs(p - 1/2), p - 1/2)), (p, True))",
    ],
    "1 - sum(p^2)": ["1 - sum(Piecewise((1/9, Eq(p, 1/3)), (p^2, True)))"],
}


@pytest.mark.parametrize(
    ("plain", "cased"), [(plain, cased) for plain in SPELLINGS for cased in SPELLINGS[plain]]
)
def test_cases_give_the_loss_of_the_plain_spelling(plain, cased):
    want, got = sl.from_risk(plain, 2), sl.from_risk(cased, 2)
    for point in [(1, 5), (1, 2), (1, 1), (2, 1), (5, 1)]:
        values = np.array(want(point).n(), float).ravel()
        assert np.array(got(point).n(), float).ravel() == pytest.approx(values)
        assert got.to_numpy()(point) == pytest.approx(values)


@pytest.mark.parametrize(
    ("plain", "cased"),
    [
        ("-sum((1 - p) log(1 - p))", "-sum(Piecewise((0, Eq(p, 1)), ((1 - p) log(1 - p), True)))"),
        ("sum(sqrt(p (1 - p)))", "sum(Piecewise((0, p >= 1), (sqrt(p (1 - p)), True)))"),
        ("sqrt(p (1 - p))", "Piecewise((sqrt(p (1 - p)), (p > 0) & (p < 1)), (0, True))"),
        ("p (1 - p)", "Piecewise((0, Eq(p, 2)), (p (1 - p), True))"),
        ("-p3 log(p3)", "Piecewise((0, Eq(p1 + p2, 1)), (-p3 log(p3), True))"),
    ],
)
def test_a_case_for_the_boundary_does_not_reach_the_formula(plain, cased):
    assert sl.from_risk(cased).latex() == sl.from_risk(plain).latex()


@pytest.mark.parametrize(
    "risk",
    [
        "(1 - p1) [p1 >= p2] [p1 >= p3] + (1 - p2) [p2 > p1] [p2 >= p3]"
        " + (1 - p3) [p3 > p1] [p3 > p2]",
        "Piecewise((1 - p1, (p1 >= p2) & (p1 >= p3)), (1 - p2, (p2 > p1) & (p2 >= p3)),"
        " (1 - p3, (p3 > p1) & (p3 > p2)), (0, True))",
    ],
)
def test_sides_that_hold_nowhere_play_no_part_where_joins_meet(risk):
    loss, plain = sl.from_risk(risk), sl.from_risk("1 - max(p)", 3)
    for point in [(2, 2, 1), (1, 2, 2), (3, 1, 1), (1, 0, 1)]:
        assert loss(point) == plain(point)
    # The losses at the centre are the mixtures of (0, 1, 1), (1, 0, 1) and (1, 1, 0).
    assert sum(loss([1, 1, 1])) == 2 and max(loss([1, 1, 1])) <= 1


@pytest.mark.parametrize(
    ("plain", "cased", "n"),
    [
        ("1 - max(p)", "Piecewise((1 - p1, p1 >= max(p)), (1 - max(p), True))", None),
        ("1 - max(p)", "1 - sum(p [p = max(p)])/sum([p = max(p)])", None),
        ("1 - max(p)", "Piecewise((1 - p1, Eq(p1, max(p))), (1 - p2, p2 > p3), (1 - p3, True))", 3),
        (
            "1 - max(p)",
            "Piecewise((1 - p1, p1 >= max(p2, p3)), (1 - p2, p2 >= max(p1, p3)), (1 - p3, True))",
            3,
        ),
        (
            "1 - max(p) + sum(min(p, 1/3))",
            "Piecewise((1 - p1, (p1 >= p2) & (p1 >= p3)), (1 - p2, (p2 > p1) & (p2 >= p3)),"
            " (1 - p3, True)) + sum(Piecewise((p, p < 1/3), (1/3, True)))",
            3,
        ),
        (
            "min(1/2, 1 - max(p))",
            "Piecewise((1/2, max(p) <= 1/2), (1 - p1, p1 > 1/2), (1 - max(p2, p3), True))",
            3,
        ),
        ("min(1/2, 1 - max(p))", "Piecewise((1/2, sum([p > 1/2]) < 1), (1 - max(p), True))", 3),
    ],
)
def test_a_test_that_holds_a_kink_leaves_the_loss_proper(plain, cased, n):
    points = np.array([p for p in product(range(4), repeat=3) if any(p)], float)
    points /= points.sum(axis=1, keepdims=True)
    risks = sl.from_risk(plain, 3).risk.to_numpy()(points)
    expected = sl.from_risk(cased, n).to_numpy()(points) @ points.T
    assert np.diag(expected) == pytest.approx(risks)
    assert (expected >= risks - 1e-12).all()


@pytest.mark.parametrize(
    ("risk", "where", "values"),
    [
        ("Piecewise((1/2, Eq(p1/p2, 1)), ((p1 - p2)/log(p1/p2), True))", None, {}),
        ("Piecewise((p2, Eq(a p1, p2)), ((a p1 - p2)/log(a p1/p2), True))", "a > 0", {"a": 1}),
        ("Piecewise((1/2, Eq(p, 1/2)), ((p - 1/2) cot(p - 1/2)/2, True))", None, {}),
        (
            "Piecewise((1/2, Eq(p1, p2)), ((a - 1) (p1^a - p2^a)/(a (p1^(a-1) - p2^(a-1))), True))",
            "1 < a < 2",
            {"a": 1.5},
        ),
    ],
)
def test_a_case_for_a_removable_singularity_is_kept_however_it_is_spelt(risk, where, values):
    assert sl.from_risk(risk, where=where).to_numpy()([1, 1], **values) == pytest.approx(0.5)


def test_the_antipolar_is_found_at_a_removable_singularity():
    loss = sl.from_risk("Piecewise((2/3, Eq(p1, 2 p2)), ((p1 - 2 p2)/log(p1/(2 p2)), True))")
    # At the loss of a point, the antipolar's loss is that point over its risk.
    assert loss.antipolar().to_numpy()([0.5, 1]) == pytest.approx([1, 0.5])


def test_a_case_for_a_removable_singularity_has_the_derivatives_of_the_limit():
    loss = sl.from_risk("Piecewise((2/3, Eq(p1, 2 p2)), ((p1 - 2 p2)/log(p1/(2 p2)), True))")
    # The logarithmic mean of x and y has the slope 1/2 in each where they are equal.
    assert list(loss([2, 1])) == [Rational(1, 2), 1]
    assert loss.to_numpy()([2, 1]) == pytest.approx([0.5, 1])
    beside = loss.weight(Rational(1, 3) + Rational(1, 10**9))
    assert float(loss.weight(Rational(1, 3))) == pytest.approx(float(beside.n(30)))
    assert loss([1, 0])[1] == oo


def test_a_case_that_a_parameter_squeezes_to_a_point_has_no_slope_of_its_own():
    risk = "Piecewise((p/a, p < a), (1, p <= 1/3), (3 (1 - p)/2, True))"
    loss = sl.from_risk(risk, where="0 < a <= 1/3").subs(a="1/3")
    assert loss([2, 1]) == sl.from_risk("min(3 p, 3 (1 - p)/2)")([2, 1])


@pytest.mark.parametrize("place", ["1/3", "1/pi"])
def test_a_jump_at_one_point_is_refused(place):
    with pytest.raises(sl.SymlossError, match="concave"):
        sl.from_risk(f"Piecewise((0, Eq(p, {place})), (p (1 - p), True))")


def test_cases_with_one_test_print_as_one_list():
    loss = sl.from_risk("1 - sum(Piecewise((p^2, p < 2/5), (4 p/5 - 4/25, True)))")
    assert repr(loss).count("cases") == 2


def test_joins_that_meet_are_not_written_out_for_very_many_classes():
    gini = "1 - sum(p^2)"
    risk = f"Piecewise((p1, (p1 <= p2) & (p1 <= {gini})), (p2, p2 <= {gini}), ({gini}, True))"
    loss = sl.from_risk(risk, 10_000)
    assert len(str(loss.formula)) < 1000
    assert list(loss.to_numpy()([1] * 10_000)[:3]) == [0.5, 0.5, 0]
