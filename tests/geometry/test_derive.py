import json
import re
from pathlib import Path

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose
from sympy import Rational, log, oo, sqrt

import symloss as sl

CASES = json.loads((Path(__file__).parents[1] / "cases" / "risks.json").read_text())
n, a = sympy.symbols("n a")


def floats(values):
    return [float(sympy.N(sympy.S(value), 20)) for value in values]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_reference_values(case):
    loss = sl.from_risk(case["risk"], case["n"])
    assert_allclose(floats(loss(case["point"])), floats(case["loss"]), rtol=1e-12)
    assert_allclose(floats([loss.normalisation]), floats([case["normalisation"]]), rtol=1e-12)
    if case["maximiser"]:
        assert_allclose(floats(loss.maximiser), floats(case["maximiser"]), rtol=1e-12)


@pytest.mark.parametrize(
    ("risk", "text"),
    [
        ("-sum(p log p)", "-log(p_y)"),
        ("-p1 log p1 - p2 log p2 - (1 - p1 - p2) log(1 - p1 - p2) + 0 p3", "-log(p_y)"),
        ("1 - sum(p^2)", "1 - 2 p_y + sum_i p_i^2"),
        ("sum(p (1 - p))", "1 - 2 p_y + sum_i p_i^2"),
        ("2 (p1 p2 + p2 p3 + p1 p3)", "1 - 2 p_y + sum_i p_i^2"),
    ],
)
def test_a_loss_prints_as_in_a_paper(risk, text):
    assert repr(sl.from_risk(risk, 3).formula) == text


def test_the_geometric_mean():
    assert list(sl.from_risk("prod(p)^(1/n)")([0.2, 0.8])) == [1, Rational(1, 4)]


def test_probabilities_lie_between_zero_and_one():
    assert sl.from_risk("p sqrt((1 - p)^2)") == sl.from_risk("p1 p2")


def test_the_last_cumulative_probability_adds_nothing():
    whole = sl.from_risk("-sum((1 - cumsum(p)) log(1 - cumsum(p)))")
    short = sl.from_risk("-(p2 + p3) log(p2 + p3) - p3 log(p3)")
    assert_allclose(floats(whole([1, 2, 4])), floats(short([1, 2, 4])))


@pytest.mark.parametrize(
    ("summed", "written"),
    [
        ("sum_i h(A_i)", "h(p2 + p3) + h(p3)"),
        ("sum_i h(B_i)", "h(p1) + h(p1 + p2)"),
        ("sum_{i=2}^n h(A_i)", "h(p3)"),
        ("sum_i (h(A_i) + h(p_i))", "h(p2 + p3) + 2 h(p3) + h(p1) + h(p2)"),
        ("sum_i (h(A_i) + sqrt(B_i))", "h(p2 + p3) + h(p3) + sqrt(p1) + sqrt(p1 + p2)"),
        ("sum_i sqrt(A_i B_i)", "sqrt(p3 p1)"),
    ],
)
def test_an_empty_strict_sum_adds_nothing(summed, written):
    summed, written = (re.sub(r"h\((.*?)\)", r"(-(\1) log(\1))", s) for s in (summed, written))
    sums = {"A": "A_i = sum_{j > i} p_j", "B": "B_i = sum_{j < i} p_j"}
    loss = sl.from_risk(f"{summed} where {', '.join(sums[s] for s in sums if s in summed)}")
    assert_allclose(floats(loss([1, 2, 4])), floats(sl.from_risk(written, 3)([1, 2, 4])))


def test_a_tail_sum_that_is_smooth_at_one_keeps_its_first_term():
    loss = sl.from_risk("sum_i A_i p_i/T_i where A_i = sum_{j > i} p_j, T_i = sum_{j >= i} p_j")
    assert loss.properness.status == "proved" and "p_1" not in repr(loss)
    assert_allclose(floats(loss([0, 1, 2])), [1, 4 / 9, 1 / 9])


def test_a_strict_tail_is_the_complement_of_the_cumulative_probability():
    loss = sl.from_risk("sum_i (sum_{j > i} p_j) (sum_{j <= i} p_j)")
    assert loss == sl.from_risk("sum(cumsum(p) (1 - cumsum(p)))")
    assert loss.properness.status == "proved"


@pytest.mark.parametrize(
    ("risk", "point", "want"),
    [
        ("min(p1, p2, p3)", [1, 1, 1], ["1/3"] * 3),
        ("1 - max(p)", [2, 2, 2, 1], ["2/3", "2/3", "2/3", 1]),
        ("min(3 p1, p2)", [1, 3], ["3/2", "1/2"]),
        ("1 - abs(p1 - p2)", [1, 1], [1, 1]),
        ("Piecewise((p, p < 1/4), (1/4, p < 3/4), (1 - p, True))", [3, 1], ["1/8", "5/8"]),
        ("Piecewise((p, p <= 1/2), (1 - p, p >= 1/2))", [1, 1], ["1/2", "1/2"]),
    ],
)
def test_at_a_kink_the_loss_is_the_mean_of_the_tied_pieces(risk, point, want):
    loss = sl.from_risk(risk)
    assert list(loss(point)) == list(map(Rational, want))
    assert_allclose(loss.to_numpy()(point), floats(want))


def test_the_boundary_takes_limits():
    assert (sl.log_loss().risk([1, 0]), list(sl.log_loss()([1, 0]))) == (0, [0, oo])


@pytest.mark.parametrize(
    ("family", "values", "limit"),
    [
        (sl.tsallis, {"a": 1}, sl.log_loss),
        (lambda: sl.from_risk("log(sum(p^a))/(1 - a)"), {"a": 1}, sl.log_loss),
        (sl.pseudospherical, {"a": oo}, sl.zero_one),
        (sl.concave_norm, {"a": -oo}, sl.constant),
        (lambda: sl.tsallis().antipolar(), {"a": 2}, lambda: sl.brier().antipolar()),
    ],
)
def test_a_substitution_takes_the_limit(family, values, limit):
    assert repr(family().subs(**values).formula) == repr(limit().formula)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sl.tsallis(-1), "a > 0"),
        (lambda: sl.tsallis().subs(b=1), "no parameter b"),
        (lambda: sl.tsallis([1, 2]), "one number"),
        (lambda: sl.cobb_douglas([1, -2]), "condition"),
        (lambda: sl.cobb_douglas([1, 2], n=3), "classes"),
        (lambda: sl.brier(3).subs(n=4), "classes"),
        (lambda: sl.brier().subs(n=1), "2"),
        (lambda: sl.brier()([1, -1]), "negative"),
        (lambda: sl.brier(3).weight, "classes"),
        (lambda: sl.zero_one().weight, "point mass of 2"),
        (lambda: sl.from_risk("-sum(p^2)").normalisation, "[Aa]dd"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(sl.SymlossError, match=message):
        call()


def test_weights():
    assert sl.brier().weight("1/3") == 4
    assert sl.log_loss().weight("1/3") == Rational(9, 2)
    assert sl.from_risk("-p log p").weight("1/3") == 3


def test_the_semi_inner_product_is_a_form_in_the_hessian_of_the_squared_risk():
    x = sympy.symbols("x1:4")
    risk = sum(x) - sum(entry**2 for entry in x) / sum(x)
    form = sympy.hessian(risk**2 / 2, x).subs(dict(zip(x, [1, 2, 4], strict=True)))
    want = (sympy.Matrix([[3, 1, 2]]) * form * sympy.Matrix([1, 2, 4]))[0]
    assert sl.brier().semi_inner_product([3, 1, 2], [1, 2, 4]) == want


@pytest.mark.parametrize(
    ("loss", "want"),
    [
        (sl.log_loss, 1 / log(n)),
        (sl.brier, n / (n - 1)),
        (sl.concave_norm, n ** (1 / a)),
        (sl.norm_loss, 1),
        (sl.ranked_probability, 4 / (n - 1)),
    ],
)
def test_normalisations_for_any_n(loss, want):
    assert loss().normalisation == want


@pytest.mark.parametrize(
    ("risk", "point"),
    [
        ("1 - p1^2 - p2^2 + 3 p1", [1, 0]),
        ("min(p1, 2 p2) + p1 p2", ["2/3", "1/3"]),
        ("min(p1, 2 p2, 3 p3) + (p1 p2 + p2 p3 + p1 p3)/10", ["6/11", "3/11", "2/11"]),
        ("p1 p2 (2 + p1)", [(sqrt(7) - 1) / 3, (4 - sqrt(7)) / 3]),
        ("1 - max(p1 - p2, p3, 1/4)", ["1/2", "1/2", 0]),
        ("-p log p", [1 - 1 / sympy.E, 1 / sympy.E]),
    ],
)
def test_maximisers_are_exact_on_the_boundary_and_at_kinks(risk, point):
    assert [sympy.radsimp(q).expand() for q in sl.from_risk(risk).maximiser] == list(
        map(sympy.S, point)
    )


def test_a_maximum_with_no_closed_form_has_as_many_digits_as_are_asked_for():
    t = sympy.Symbol("t")
    risk = t * (1 - t) + sqrt(1 - t)
    want = 1 / risk.subs(t, sympy.nsolve(risk.diff(t), 0.2, prec=60))
    assert abs(sympy.N(sl.from_risk("p1 p2 + sqrt(p1)").normalisation, 50) - want) < 1e-48


def test_a_constant_formula_fills_the_batch():
    assert_allclose(sl.brier().weight.to_numpy()(np.array([0.1, 0.2, 0.3])), [4, 4, 4])


def test_a_value_is_in_the_symbols_that_were_given():
    x = sympy.symbols("x_1:4", positive=True)
    slope = sl.brier(3).homogenised(x).diff(x[0])
    assert slope.subs(dict(zip(x, [2, 3, 5], strict=True))) == Rational(49, 50)
    b = sympy.Symbol("b", positive=True)
    assert sl.tsallis()([1, 3], a=b).subs(b, 2) == sl.brier()([1, 3])


def test_a_running_sum_may_use_its_index_again_inside():
    typed = sl.from_risk(r"\sum_k \sum_{i \le k} p_i (1 - \sum_{i \le k} p_i)")
    assert typed(["1/2", "1/4", "1/4"]) == sl.ranked_probability()(["1/2", "1/4", "1/4"])


def test_a_product_of_an_even_number_of_classes_may_be_negative():
    risk = sl.from_risk("1 - sum(p^2) - abs(prod(p - 1/4))/100", 4).risk
    expected = Rational(48, 100) - Rational(9, 20) * Rational(3, 20) ** 3 / 100
    assert risk(["7/10", "1/10", "1/10", "1/10"]) == expected


@pytest.mark.parametrize(
    ("text", "risk"),
    [
        ("-sum(F log(F/sum(F)))", lambda F: -(F * np.log(F / F.sum())).sum()),
        ("3 - sum(abs(F - mean(F)))", lambda F: 3 - abs(F - F.mean()).sum()),
        ("sum(sqrt(cumsum(F)))", lambda F: np.sqrt(F.cumsum()).sum()),
        ("sum(sqrt(F + F_1))", lambda F: np.sqrt(F + F[0]).sum()),
        ("sum_{k: F_k < 1} sqrt(F_k)", lambda F: np.sqrt(F[:-1]).sum()),
        ("sum_{k: F_k != 1} sqrt(1 - F_k)", lambda F: np.sqrt(1 - F[:-1]).sum()),
        ("sum_k [F_k < 1] (1 - F_k^2/2)", lambda F: (1 - F[:-1] ** 2 / 2).sum()),
    ],
)
@pytest.mark.parametrize("n", [None, 3])
def test_only_the_last_class_has_a_cumulative_probability_of_one(text, risk, n):
    found = sl.from_risk(f"{text} where F = cumsum(p)", n).risk.to_numpy()
    for point in ([0.5, 0.25, 0.25], [1, 0, 0]):
        assert_allclose(found(point), risk(np.cumsum(point)))


def test_a_ranked_risk_with_a_mean_of_its_cumulative_sums_keeps_that_mean():
    text = "sum_{k=1}^{n-1} (1 + sqrt(F_k (1 - F_k)) - (F_k - mean(F))^2) where F = cumsum(p)"
    loss = sl.from_risk(text, 3)
    top = loss.risk.to_numpy()(np.array(loss.maximiser.evalf(), dtype=float).ravel())
    assert top * float(loss.normalisation) == pytest.approx(1)
