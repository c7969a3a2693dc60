"""Kinks that no abs or max shows, inside sums over the classes and away from the centre."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sympy import Rational, S, pi

import symloss as sl

HALF = [2, 1, 1]
TRUTHS = np.vstack([np.random.default_rng(0).dirichlet(np.ones(3), 300), np.eye(3)])
POINTED = [
    ("sum(asin(4 p (1 - p)))", HALF),
    ("3 - sum(sqrt(1 - cos(p - 1/2))) - sum(p^2)", HALF),
    ("4 - sum(acosh(1 + (p - 1/2)^2)) - sum(p^2)", HALF),
    ("2 - sqrt(p1^2 + p2^2 - p1 - p2/2 + 5/16)", HALF),
    ("3 - sqrt(1000 (p1 - p2 - 1/5)^2 + p3^2 - p3/2 + 1/16)/20", [19, 11, 10]),
    ("4 - exp(sqrt(sum(p^2) - 1/3))", [1, 1, 1]),
    ("4 - sqrt(sum(p^2) - 1/3) (1 + sum(p^2))", [1, 1, 1]),
    ("6 - acos(sum(sqrt(p/3))) - 3 sum(p^2)", [1, 1, 1]),
]


def assert_supports(loss, partial, report):
    truths = np.vstack([TRUTHS, 0.99 * report + 0.01 * TRUTHS])
    risk = loss.risk.to_numpy()
    assert_allclose(partial @ report, risk(report), atol=1e-7)
    assert np.all(truths @ partial >= risk(truths) - 1e-7)


@pytest.mark.parametrize(("text", "tip"), POINTED)
def test_the_loss_at_and_beside_a_tip_is_a_supergradient(text, tip):
    loss, report = sl.from_risk(text, n=3), np.array(tip) / sum(tip)
    assert_supports(loss, np.array(loss(tip), dtype=float).ravel(), report)
    for step in (0, 1e-9):
        beside = report + step * np.array([1, -3, 2])
        assert_supports(loss, loss.to_numpy()(beside), beside)
    assert loss.mixability == 0


def test_the_loss_beside_a_tip_on_a_face_is_finite():
    loss, report = sl.from_risk(POINTED[0][0]), np.array([0.5 + 1e-12, 0.5 - 1e-12, 0])
    assert_supports(loss, loss.to_numpy()(report), report)


def test_the_regret_of_a_tip_is_the_gap_to_its_plane():
    loss = sl.from_risk(POINTED[1][0], n=3)
    gap = (loss(HALF) - loss([1, 2, 3])).dot([1, 2, 3]) / 6
    assert_allclose(float(loss.regret([1, 2, 3], HALF)), float(gap))


@pytest.mark.parametrize(
    ("hidden", "plain"),
    [
        ("n - sum(sqrt(1 - 4 p + 4 p^2))", "n - sum(abs(1 - 2 p))"),
        ("2 - sum(sqrt(p^2 - 2 p/n + 1/n^2))", "2 - sum(abs(p - 1/n))"),
        ("3 - sum((1 - 4 p (1 - p))^(3/4))", "3 - sum(abs(1 - 2 p)^(3/2))"),
        ("3 - sum(sqrt(1 - 4 cumsum(p) (1 - cumsum(p))))", "3 - sum(abs(1 - 2 cumsum(p)))"),
        ("3 - sum(sqrt((p - 1/2)^2 + (p - 1/2)^4))", "3 - sum(abs(p - 1/2) sqrt(1 + (p - 1/2)^2))"),
        ("sum(asin(sin(pi p)))", "pi sum(min(p, 1 - p))"),
        ("sum(acos(cos(2 pi p)))", "2 pi sum(min(p, 1 - p))"),
        ("sum(asin(cos(p - 1/4)))", "sum(pi/2 - abs(p - 1/4))"),
        ("sum(acos(-sin(pi p)))", "pi sum(1 - abs(p - 1/2))"),
        ("sum(acos(sin(p)))", "sum(pi/2 - p)"),
    ],
)
def test_a_hidden_absolute_value_is_proved_and_has_the_same_loss(hidden, plain):
    loss, same = sl.from_risk(hidden), sl.from_risk(plain)
    assert loss.properness.status == "proved"
    for report in (HALF, [1, 1, 1], [1, 1, 0], [1, 2, 7]):
        assert_allclose(*(np.array(each(report), dtype=float) for each in (loss, same)))


@pytest.mark.parametrize(
    ("text", "n"),
    [
        ("sum(sqrt(1 - 4 p + 4 p^2))/10^6 - sum(p log(p))", 5),
        ("sqrt(sum(p^2) - 1/3)/10^9 - sum(p^2)", 3),
        ("sqrt(p1^2 - 2 p1 p2 + p2^2)/1000 - sum(p^2)", None),
        ("-sum(asin(4 p (1 - p)))/10^5 - sum(p^2)", None),
        ("sum(asin(sin(5 p)))", 3),
        ("sum(acosh(1 + (p - 1/3)^2))", None),
        ("sqrt(exp(2 p1) - 2 exp(p1 + p2) + exp(2 p2))/1000 - sum(p^2)", 3),
    ],
)
def test_a_convex_hidden_kink_is_refuted(text, n):
    with pytest.raises(sl.NotConcaveError):
        sl.from_risk(text, n=n)


def test_a_zero_on_the_boundary_is_no_tip():
    assert S.Infinity in sl.from_risk("sum(sqrt(1 - cos(sqrt(p))))")([1, 1, 0])


def test_a_cone_is_not_mixable_at_any_number_of_classes():
    assert sl.from_risk("1 - sqrt(sum((p - 1/n)^2))").mixability == 0


def test_a_weight_is_refused_at_a_tip():
    with pytest.raises(sl.SymlossError, match="point mass"):
        _ = sl.from_risk("asin(4 p (1 - p))").weight


def test_a_peak_may_lie_on_a_tip():
    loss = sl.from_risk("6 - 2 sqrt(1 - cos(p - 3/10)) - p^2")
    assert list(loss.maximiser) == [Rational(7, 10), Rational(3, 10)]


def test_the_duals_of_a_pointed_summand_rest_on_its_tips():
    loss = sl.from_risk(POINTED[0][0])
    assert_allclose(loss.inverse_link.to_numpy()([0, 0.1, -9]), [0.5, 0.5, 0], atol=1e-9)
    assert_allclose(loss.antipolar().homogenised.to_numpy()([1, 1, 9]), float(1 / pi))
    assert "cases" not in str(loss.antipolar().risk)


@pytest.mark.parametrize(
    ("risk", "weight"),
    [
        ("2 - sqrt(sin(p1 - p2)^4 + (p1 - p2)^4)", 8 * 2**0.5),
        ("1 - (1 - cos(p1 - p2))^(3/4)", np.inf),
    ],
)
def test_the_weight_at_a_smooth_tip_is_its_limit(risk, weight):
    formula = sl.from_risk(risk).weight
    assert float(formula("1/2")) == pytest.approx(weight)
    assert formula.to_numpy()(0.5) == pytest.approx(weight)


def test_the_weight_of_a_power_of_a_distance_holds_where_the_power_is_a_square():
    weight = sl.from_risk("1 - abs(2 p - 1)^a", where="a > 1").weight
    assert weight.subs(a=2)("1/2") == 8
    assert weight.to_numpy()(0.5, a=2) == 8


def test_a_tip_within_cases_is_not_taken_for_a_join():
    tip = "asin(4 p (1 - p))"
    loss = sl.from_risk(f"Piecewise(({tip}, p < 3/4), ({tip} - (p - 3/4), True))")
    assert loss.to_numpy()([1, 1]) == pytest.approx([np.pi / 2] * 2)
    assert [float(entry) for entry in loss([1, 1])] == pytest.approx([np.pi / 2] * 2)


@pytest.mark.parametrize(
    ("risk", "report"),
    [
        ("min(p1, 2 p2)", (2, 1)),
        ("3 - sqrt((p1 - p2)^2 + (p1 - 2 p3)^2)", (2, 2, 1)),
        ("min(p1, 2 p2, 3 p3) - sum(p log p)", (6, 3, 2)),
        ("min(p1, 2 p2) + 1/sum(1/p)", (2, 1, 1)),
    ],
)
def test_a_certain_truth_leaves_a_report_on_its_kink(risk, report):
    loss = sl.from_risk(risk, len(report))
    truths = np.eye(len(report), dtype=int).tolist()
    want = [
        float(paid - loss.risk(truth)) for paid, truth in zip(loss(report), truths, strict=True)
    ]
    assert [float(loss.regret(truth, report)) for truth in truths] == pytest.approx(want)
    assert loss.regret.to_numpy()(truths, report) == pytest.approx(want)


SLIGHT_KINKS = [
    "-sum(p log p) - max(p)/1000",
    "1 - sum(p^2) - |p1 - 1/3|/10^40",
    "-sum(p log p) + sum(min(p, 10^-6))",
    "1 - sum(p^2) + min(1 - sum(p^2), 10^-12)",
    "1 - sum(p^2) + min(p1 p2, 10^-40)",
    "min(-sum(p log p), 10^-9)",
]


@pytest.mark.parametrize("text", SLIGHT_KINKS)
def test_a_kink_that_is_slight_or_near_an_end_has_a_mass_and_is_not_mixable(text):
    with pytest.raises(sl.SymlossError, match="holds a point mass of"):
        _ = sl.from_risk(text, 2).weight
    assert sl.from_risk(text, 2).mixability == sl.from_risk(text, 3).mixability == 0


def test_a_weight_needs_to_know_if_a_parameter_makes_a_kink():
    with pytest.raises(sl.SymlossError, match="c - 1/4"):
        _ = sl.from_risk("min(p (1 - p), c)", where="c > 0").weight
    assert sl.from_risk("min(p (1 - p), c)", where="c > 1").weight.expr == 2
    assert sl.from_risk("-max(0, p - c)^2").weight("1/2", c="1/3") == 2


@pytest.mark.parametrize(("text", "weight"), [("min(p1 p2, 1/4)", 2), ("-max(p)^2 - min(p)^2", 4)])
def test_pieces_that_only_touch_leave_no_dent_in_the_weight(text, weight):
    assert sl.from_risk(text, 2).weight("1/2") == weight


def test_a_weight_is_refused_at_a_value_that_sharpens_the_risk_to_a_kink():
    weight = sl.from_risk("2 - p1^2 - sqrt((p1 - 1/2)^2 + a)", 2, where="a >= 0").weight
    assert weight("1/2", a=4) == Rational(5, 2)
    with pytest.raises(sl.SymlossError, match="kink"):
        weight.subs(a=0)


@pytest.mark.parametrize(
    ("text", "n", "point"),
    [
        ("1 - sqrt(sum(max(p - 0.6, 0)^2))", 3, [1, 2, 2]),
        ("1 - sqrt(sum((max(p, 0.6) - 0.6)^2))", 3, [1, 2, 2]),
        ("1 - sqrt(sum([p > 0.6] (p - 0.6)^2))", 3, [1, 2, 2]),
        ("1 - sqrt(sum(max(p - 1/10, 0)^2))", None, range(20, 40)),
        ("1 - sqrt(sum((p - 1/8)^2))", None, [1] * 8),
    ],
)
def test_a_root_that_is_zero_on_a_region_or_only_with_many_classes_has_a_loss(text, n, point):
    assert sl.from_risk(text, n).to_numpy()(list(point)) == pytest.approx(1)


def test_an_export_takes_the_mean_at_a_kink_that_a_parameter_brings_about():
    loss = sl.from_risk("2 - sum(sqrt((p - 1/4)^2 + c))", 3, where="c >= 0")
    assert list(loss.to_numpy()([1, 1, 2], c=0)) == pytest.approx([9 / 4, 9 / 4, 5 / 4])
