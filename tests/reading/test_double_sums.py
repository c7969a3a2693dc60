"""Index-free forms of random nested sums agree with Python's loops, at ties too."""

import random

import pytest
from sympy import Rational

from symloss import from_risk
from symloss.errors import SymlossError
from symloss.nodes import P, evaluate
from symloss.reading import read_risk

FACTORS = [
    *("p[i]", "p[j]", "i", "j", "(p[i] - p[j])**2", "(i + 2*j)", "abs(i - j)", "min(i, j)"),
    *("abs(p[i] - p[j])", "max(p[i], p[j])", "(p[i]*p[j])**0.5", "p[i]/p[j]", "2**(i - j)"),
    *("(1 if i == j else 3)", "(p[j] if p[i] < p[j] else 2)", "(1 if j >= i else p[i])", "p[n]"),
]
TESTS = [
    *("j < i", "j <= i", "i < j", "j >= i", "j != i", "j == i", "j > 1", "i < n", "j <= n - 1"),
    *("p[j] < p[i]", "p[j] >= p[i]", "j > i + 1", "p[j] > 0.15", "2*j < n", "i + j > 4"),
]
POINT = [0.1, 0.3, 0.1, 0.15, 0.35]


@pytest.mark.parametrize("seed", range(80))
def test_double_sum_has_the_value_of_its_loops(seed):
    chance = random.Random(seed)
    body = "*".join(["p[i]", "p[j]", *chance.sample(FACTORS, 2)])
    test = " and ".join(["i > 0", *chance.sample(TESTS, chance.randrange(3))])
    text = f"sum({body} for i in range(1, n + 1) for j in range(1, n + 1) if {test})"
    try:
        expr, _ = read_risk(text)
    except SymlossError as error:
        assert "Give n" in str(error)
        expr, _ = read_risk(text, len(POINT))
    expected = eval(text, {"p": [None, *POINT], "n": len(POINT)})
    assert evaluate(expr, {P: POINT}, len(POINT)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("sum_{i<j} (p_i - p_j)^2", "sum_{i != j} (p_i - p_j)^2/2"),
        ("sum_i p_i sum_{j: 3 p_j <= 3 p_i} p_j", "sum_i p_i sum_{j: p_j <= p_i} p_j"),
        ("sum_{i,j} p_i p_j [a (i - j) >= (a - 1) (i - j)]", "sum_i p_i sum_{j <= i} p_j"),
    ],
)
def test_a_sign_or_a_scale_does_not_hide_the_short_form(text, same):
    assert read_risk(text) == read_risk(same)


@pytest.mark.parametrize("n", [2, 3, 4])
@pytest.mark.parametrize(
    "body", ["(p[i] + p[j])**0.5", "p[i]*p[j]/(p[i] + p[j])", "min(p[i], 2*p[j])**0.5"]
)
def test_a_double_sum_that_does_not_part_is_not_taken_for_its_diagonal(body, n):
    text = f"sum({body} for i in range(1, n + 1) for j in range(1, n + 1))"
    point = [k / (n * (n + 1) / 2) for k in range(1, n + 1)]
    expected = eval(text, {"p": [None, *point], "n": n})
    assert from_risk(text, n).risk.to_numpy()(point) == pytest.approx(expected)


def test_pairs_may_be_picked_by_alternatives():
    assert from_risk("sum_{i,j: i < j or i > j} p_i p_j", 3) == from_risk("1 - sum(p^2)", 3)


def test_a_choice_among_few_reports_is_a_list_of_their_costs():
    listed, _ = read_risk("min_k sum_y p_y (y - k)^2", 3)
    costs = ", ".join(f"sum_y p_y (y - {k})^2" for k in (1, 2, 3))
    assert listed == read_risk(f"min({costs})", 3)[0]


@pytest.mark.parametrize(
    ("text", "same"),
    [
        (r"\min_{q \in \{0, 0.5, 1\}} (p (1-q)^2 + (1-p) q^2)", "min(p, 1/4, 1 - p)"),
        (r"\min_{v \in \{-1, 1\}} (p (1-v)^2 + (1-p) (1+v)^2)", "min(4 p, 4 (1 - p))"),
        ("min(p*(1-q)**2 + (1-p)*q**2 for q in [0, 0.5, 1])", "min(p, 1/4, 1 - p)"),
        (r"\sum_{k \in \{2, 5\}} (1 - \sum_i p_i^k)", "2 - sum(p^2) - sum(p^5)"),
        (r"\sum_{k \in \{1.5, 2.5\}} (1 - \sum_i p_i^k)", "2 - sum(p^1.5) - sum(p^2.5)"),
        ("sum(1 - sum(p**k) for k in [2, 2, 5])", "3 - 2 sum(p^2) - sum(p^5)"),
        (r"\min_r \sum_i p_i [i \ne r]", "1 - max(p)"),
        (r"\sum_{i \in [1, n]} p_i (1 - p_i)", "sum(p (1 - p))"),
    ],
)
def test_an_index_takes_just_the_values_that_are_listed(text, same):
    assert from_risk(text) == from_risk(same)


def test_limits_that_are_fractions_hold_the_classes_between_them():
    assert from_risk("1 - sum_{i <= n/2} p_i^2", 3).risk([2, 1, 1]) == Rational(3, 4)
    assert from_risk("1 - sum_{i = n/2}^{n/2} p_i^2").risk([2, 1, 1]) == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (r"\min_{q \in [0, 1]} (p (1-q)^2 + (1-p) q^2)", "real q"),
        (r"\min_{0 \le q \le 1} (p (1-q)^2 + (1-p) q^2)", "real q"),
        (r"\min_v (p_1 e^{-v} + p_2 e^v)", "real v"),
        (r"\min_{t \in [1, n]} \sum_i p_i (i - t)^2", "real t"),
        ("sum(1 - sum(p**k) for k in [2, 4])", "two values or a range"),
        (r"\sum_{k \ge 1} \sum_i p_i (1 - p_i)^k / k", "no end"),
        (r"\sum_{i \in \{1, 5\}} p_i (1 - p_i)", "beyond the classes"),
    ],
)
def test_a_range_that_is_not_of_classes_is_never_taken_for_one(text, cause):
    with pytest.raises(SymlossError, match=cause):
        from_risk(text, 2)


@pytest.mark.parametrize("n", [None, 3])
def test_a_strict_sum_never_works_out_the_term_that_it_leaves_out(n):
    strict = from_risk("1 - sum(p^2) - sum_{i<j} (p_i - p_j)^2/(j - 1)", n)
    p1, p2, p3 = point = [0.5, 0.2, 0.3]
    spread = (p1 - p2) ** 2 + ((p1 - p3) ** 2 + (p2 - p3) ** 2) / 2
    assert strict.risk.to_numpy()(point) == pytest.approx(0.62 - spread)


@pytest.mark.parametrize("text", ["sum_i p_i^2/(i - 1)", "sum(p^2/[0, 1, 2])"])
def test_a_risk_that_divides_by_zero_at_one_class_is_refused(text):
    with pytest.raises(SymlossError, match="not real and finite"):
        from_risk(text, 3)
