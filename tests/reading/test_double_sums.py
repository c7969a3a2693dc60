"""Index-free forms of random nested sums agree with Python's loops, at ties too."""

import random

import pytest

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
