from itertools import combinations, product

import pytest
from sympy import Rational

import symloss as sl

STRICT = [
    ("-sum(p log(p))", None, None),
    ("1 - sum(p^2)", 10_000, None),
    ("1 - norm(p, a)", None, "a > 1"),
    ("sum(p^(a/(a - 1)))^((a - 1)/a)", None, "a < 1"),
    ("prod(p_i^(w_i/sum(w_j)))", None, "w_i > 0"),
    ("sum(cumsum(p) (1 - cumsum(p)))", None, None),
    ("-sum((1 - cumsum(p)) log(1 - cumsum(p)))", None, None),
    ("log(sum(p^a))/(1 - a)", None, "0 < a < 1"),
    ("a/(a - 1) (1 - sum(p^a)^(1/a))", None, "a > 0"),
    ("2 - log(sum(exp(p)))", None, None),
    ("sqrt(-sum(p log(p)) (1 - sum(p^2)))", None, None),
    ("1 - sum(p^2)/sum(w_i p_i)", None, "w_i > 0"),
    ("sum(sin(pi p))", None, None),
    ("-sum(tan(p))", None, None),
    ("sum(p sqrt(-log(p)))", None, None),
    ("1 - sum(abs(p - 1/n)^(3/2))", None, None),
    ("-sum(p log(p)) - (1 - sum(p^2))", None, None),
    ("-p1 log(p1) - p2 log(p2) - 2 p1 p2", None, None),
    ("-log(p1^2 + p2^2)", None, None),
    ("-log(sum(p^(3/2)))", 2, None),
    ("exp(-sum(p log(p)))", 2, None),
    ("1 - (2p - 1)^4", None, None),
    ("min(p1, p2) + 2 p1 p2", None, None),
    ("Piecewise((p - p^2, p < 1/3), (2/9 + (p - 1/3)/3 - 3 (p - 1/3)^2, True))", None, None),
    ("p1 p2 + p1 p3 + 2 p2 p3", None, None),
    ("2 - sqrt(p1^2 + p1 p2 + p2^2 + p3^2)", None, None),
    ("sqrt(p1 p2) + sqrt(p2 p3)", None, None),
    ("-sum(p log(p)) + sin(5 p1 p2)/20", 3, None),
]

FLAT = [
    ("sum_{i,j} min(p_i, p_j)", None, None),
    ("n - sum_{i,j} abs(p_i - p_j)", 100, None),
    ("sum_{i,j} w_i w_j min(p_i, p_j)", None, "w_i > 0"),
    ("1", None, None),
    ("1 - max(p)", None, None),
    ("1 - max(p)^2", 3, None),
    ("min(-sum(p log(p)), 1/2)", None, None),
    ("Piecewise((p (1 - c), p < c), ((1 - p) c, True))", None, "0 < c < 1"),
    ("Piecewise((p1, p1 < p2), (p2, True))", 3, None),
    ("sqrt(p1 p2)", 3, None),
    ("sqrt((p1 + p2) p3)", None, None),
    ("-(p1 + p2) log(p1 + p2) - p3 log(p3)", None, None),
    ("-p1 log(p1/(p1 + p2)) - p2 log(p2/(p1 + p2))", 3, None),
    ("sum(w_i^2 p_i) - sum(w_i p_i)^2", None, None),
    ("1 - sqrt(sum((p - 1/n)^2))", None, None),
]

# Each risk, with values at which it is concave, and values at which it is not.
CONDITIONS = [
    ("(1 - sum(p^a))/(a - 1)", ["1/100", "1", "50"], ["-1/100"]),
    ("sum(p^a)^(1/a)", ["-5", "1/2", "1"], ["101/100"]),
    ("sum(p^a)", ["1/100", "1"], ["-1/100", "101/100"]),
    ("-p1 log(p1) - p2 log(p2) - a p1 p2", ["-3", "2"], ["201/100"]),
    ("-sum(p log(p)) - a (1 - sum(p^2))", ["1"], ["101/100"]),
    ("-sum(p^a log(p))", ["1/2", "1"], ["1/10", "11/10"]),
    ("(sum(p^a)^((1 - b)/(1 - a)) - 1)/(1 - b)", ["2, 3/2", "1/2, 0"], ["2, 7/5", "1/2, -1/10"]),
    ("p1^a p2^b p3^c", ["1/2, 1/4, 1/4"], ["1/2, 1/2, 1/4"]),
    ("a sum(sqrt(p)) + b (1 - max(p)) - c sum(p log(p))", ["1, 2, 3"], ["1, -2, 3"]),
]


@pytest.mark.parametrize(("risk", "n", "where"), STRICT)
def test_strictly_concave_risk_is_proved_so(risk, n, where):
    verdict = sl.from_risk(risk, n, where=where).properness
    assert (verdict.status, verdict.strict) == ("proved", True)


@pytest.mark.parametrize(("risk", "n", "where"), FLAT)
def test_risk_with_a_flat_segment_is_proved_but_not_strict(risk, n, where):
    verdict = sl.from_risk(risk, n, where=where).properness
    assert (verdict.status, verdict.strict) == ("proved", False)


@pytest.mark.parametrize(("risk", "good", "bad"), CONDITIONS)
def test_condition_parts_the_concave_values_from_the_others(risk, good, bad):
    verdict = sl.from_risk(risk).properness
    symbols = sorted(verdict.condition.free_symbols, key=str)

    def holds(values):
        pairs = zip(symbols, map(Rational, values.split(",")), strict=True)
        return bool(verdict.condition.subs(list(pairs)))

    assert verdict.status == "proved"
    assert all(map(holds, good)) and not any(map(holds, bad))


def test_nest_of_means_is_proved():
    risk = "1/(1/(sqrt(p1) + sqrt(p2))^2 + 1/(p3 p4^2)^(1/3) + 2/p5)"
    assert sl.from_risk(risk).properness.status == "proved"


def test_reason_says_when_part_of_the_stated_range_is_left_out():
    verdict = sl.from_risk("sum(p^a)^(1/a)", where="0 < a < 3").properness
    assert "a <= 1" in verdict.reason and "left out" in verdict.reason


def test_reason_gives_the_second_derivative():
    assert "second derivative -1/p < 0" in sl.log_loss().properness.reason


def test_family_whose_end_is_a_kinked_limit_is_not_called_strict():
    assert sl.norm_loss().properness.strict is None


@pytest.mark.parametrize("n", [None, 10_000])
def test_risk_with_neither_proof_nor_fault_is_checked(n):
    verdict = sl.from_risk("prod(1 - p)", n).properness
    assert (verdict.status, verdict.strict) == ("checked", None)


def test_search_widens_a_lone_value_that_is_proved():
    # The second derivative is -pi^2 sin(pi p) (1 + 8 a cos(pi p)).
    condition = sl.from_risk("sin(pi p) + a sin(2 pi p)").properness.condition
    (a,) = condition.free_symbols
    assert [bool(condition.subs(a, k / 100)) for k in (-13, -5, 5, 13)] == [0, 1, 1, 0]


def test_search_narrows_the_range_of_a_lone_parameter():
    verdict = sl.from_risk("-log(p1^a + p2^a)", where="a > 1").properness
    (a,) = verdict.condition.free_symbols
    assert verdict.status == "checked"
    assert verdict.condition.subs(a, 2) and not verdict.condition.subs(a, 3)


def test_a_sine_has_the_sign_of_an_angle_that_a_condition_keeps_small():
    loss = sl.from_risk("sum(p sin(b (1 - p)))", where="0 < b < pi/2")
    assert (loss.properness.status, loss.properness.strict) == ("proved", True)


@pytest.mark.parametrize("risk", ["sum_{i,j} max(p_i, p_j)", "sum_{i,j} min(p_i^2, p_j^2)"])
def test_pairs_that_are_no_minima_of_concave_functions_are_refuted(risk):
    with pytest.raises(sl.NotConcaveError):
        sl.from_risk(risk)


def test_weighted_products_of_pairs_get_their_whole_range():
    condition = sl.from_risk("sum_{k != l} c_k c_l p_k p_l", 3, where="c > 0").properness.condition
    (minor,) = (part for part in condition.args if len(part.free_symbols) == 3)
    symbols = sorted(minor.free_symbols, key=str)
    # It is concave just when the roots of the three coefficients are the sides of a triangle.
    for c in product((1, 2, 3, 11, 30), repeat=3):
        sides = sorted((first * second) ** 0.5 for first, second in combinations(c, 2))
        holds = bool(minor.subs(list(zip(symbols, c, strict=True))))
        assert holds == (sides[2] <= sides[0] + sides[1])


@pytest.mark.parametrize(
    ("risk", "reports"),
    [
        ("sqrt(p1 p2) - (p1 - p2)^2 + 1", ([1, 1, 2], [1, 1, 6])),
        ("3 - sqrt(sum((p - 1/n)^2)) - (p1 - p2)^2", ([1, 1, 2], [1, 1, 6])),
    ],
)
def test_rays_that_share_only_a_form_with_zeros_are_not_strict(risk, reports):
    loss = sl.from_risk(risk, 3)
    first, second = (loss([Rational(k, sum(report)) for k in report]) for report in reports)
    assert (first - second).evalf(chop=True).is_zero_matrix
    assert not loss.properness.strict


@pytest.mark.parametrize(
    ("risk", "where"),
    [
        ("1 - sum(p^2) - min(sum(p^2), 1/10)", None),
        ("a (1 - sum(p^2)) - min(sum(p^2), 2/5)/100", "a >= 1"),
    ],
)
def test_a_convex_kink_that_needs_more_classes_is_found(risk, where):
    with pytest.raises(sl.NotConcaveError):
        sl.from_risk(risk, where=where)


def test_a_checked_range_is_tried_at_its_end():
    condition = sl.from_risk("-log(sum(p^a))", 3, where="0 < a <= 2").properness.condition
    assert [bool(condition.subs(*condition.free_symbols, a)) for a in (1.5, 2)] == [True, False]


def test_an_irrational_bound_rules_out_the_values_beyond_it():
    condition = sl.from_risk("sum(p - p^a)", where="sqrt(2) < a < pi").properness.condition
    assert condition.subs(*condition.free_symbols, 2)
    with pytest.raises(sl.NotConcaveError):
        sl.from_risk("-log(sum(p^a))", 3, where="sqrt(5) < a < pi")


@pytest.mark.parametrize("weight", ["(n + 1 - i)", "(n - i)", "(1 - i/n)"])
def test_weights_that_fall_to_the_last_class_keep_their_sign(weight):
    assert sl.from_risk(f"sum_i {weight} p_i (1 - p_i)").properness.status == "proved"
    with pytest.raises(sl.NotConcaveError):
        sl.from_risk(f"sum_i ({weight} - 3) p_i (1 - p_i)")
