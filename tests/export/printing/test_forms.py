"""Formulas read as a paper would print them."""

import pytest
from sympy import Rational, exp, log, oo, sqrt

from symloss.export.printing import expression_latex, expression_text
from symloss.nodes import (
    INDEX,
    Argmax,
    Crossing,
    Indicator,
    Lead,
    Maximum,
    MaxOver,
    MinOver,
    N,
    Named,
    Optimum,
    P,
    ProductOver,
    Root,
    RunningSum,
    Share,
    Stack,
    SumOver,
    Within,
    X,
    fresh,
    parameter,
    vector_parameter,
)
from symloss.nodes.sized import exposed
from tests.export.printing.examples import GINI, PROGRAM, SHORT, F, a, p1, p2, t, x1, x2

level = fresh(x1)
FORMS = [
    (1 - 2 * P + SumOver(P**2), "1 - 2 p_y + sum_i p_i^2", r"1 - 2 p_y + \sum_i p_i^2"),
    (-log(P), "-log(p_y)", r"-\log p_y"),
    (N / (N - 1), "n/(n - 1)", r"\frac{n}{n - 1}"),
    (
        -(SumOver(P**a) - 1) / (a - 1),
        "(1 - sum_i p_i^a)/(a - 1)",
        r"\frac{1 - \sum_i p_i^a}{a - 1}",
    ),
    (1 - P / sqrt(SumOver(P**2)), "1 - p_y/norm(p, 2)", r"1 - \frac{p_y}{\lVert p \rVert_2}"),
    (
        P ** (a - 1) * SumOver(P**a) ** (1 / a - 1),
        "(p_y/norm(p, a))^(a - 1)",
        r"\left(\frac{p_y}{\lVert p \rVert_a}\right)^{a - 1}",
    ),
    (
        sqrt(2 * x1 * x2) + 1 / sqrt(3),
        "1/sqrt(3) + sqrt(2 x_1 x_2)",
        r"\frac{1}{\sqrt{3}} + \sqrt{2 x_1 x_2}",
    ),
    ((p1 - 1) * log(1 - p1), "-(1 - p_1) log(1 - p_1)", r"-(1 - p_1) \log(1 - p_1)"),
    (Maximum(0, a - X) ** 2, "max(0, a - x_y)^2", "(a - x_y)_+^2"),
    (SumOver(Within(P, 2, N - 1)), "sum_{i=2}^{n - 1} p_i", r"\sum_{i=2}^{n - 1} p_i"),
    (RunningSum(P, -INDEX), "sum_{i >= y} p_i", r"\sum_{i \ge y} p_i"),
    (RunningSum(P, X), "sum_{i: x_i <= x_y} p_i", r"\sum_{i : x_i \le x_y} p_i"),
    (SumOver(X * Indicator(a - X)), "sum_{i: x_i <= a} x_i", r"\sum_{i : x_i \le a} x_i"),
    (oo * p1, "oo", r"\infty"),
]


@pytest.mark.parametrize(("expr", "text", "latex"), FORMS, ids=[form[1] for form in FORMS])
def test_paper_form(expr, text, latex):
    assert (expression_text(expr), expression_latex(expr)) == (text, latex)


@pytest.mark.parametrize(
    ("expr", "text"),
    [
        (1 - Share(P), "1 - [y = argmax_i p_i] (ties share equally)"),
        (Lead(-3 * p1 / 4, -p2 / 4), "[3 p_1 < p_2] (ties share equally)"),
        (SumOver(F * (1 - F)), "sum_i F_i (1 - F_i), where F_i = sum_{j <= i} p_j"),
        (ProductOver(P ** Stack(Rational(1, 3), 2)), "prod_i p_i^(w_i), where w = (1/3, 2)"),
        (1 / Optimum(*PROGRAM), "min_{q in simplex} <x, q>/(1 - sum_i q_i^3)"),
        (Argmax(*PROGRAM), "q_y, where q = argmin_{r in simplex} <x, r>/(1 - sum_i r_i^3)"),
        (
            Crossing(level, log(SumOver(exp(-X / level))), MinOver(X), MaxOver(X)),
            "lambda, where lambda > 0 solves sum_i exp(-x_i/lambda) = 1",
        ),
    ],
)
def test_names_come_with_their_definitions(expr, text):
    assert expression_text(expr) == text


def test_a_bracket_is_kept_if_it_may_select_the_root():
    residual = SumOver((X - level) ** -2) - 1
    assert "in [0, min_i x_i]" in expression_text(Crossing(level, residual, 0, MinOver(X)))


def test_a_root_that_may_rest_at_an_end_says_so():
    assert "take the end" in expression_text(Root(t, t - x1, 0, 1))
    assert "take the end" not in expression_text(Crossing(t, t**3 + t - p1, 0, 1))


def test_indices_and_names_avoid_the_parameters():
    i, y, d = parameter("i"), vector_parameter("y"), parameter("D")
    printed = expression_text(y * P + d * Named("D", SumOver(P**i)))
    assert printed == "D A + y_c p_c, where A = sum_j p_j^i"


def test_two_subterms_never_share_a_name():
    printed = expression_text(Named("D", GINI) / Named("D", 1 + p1))
    assert printed.count("D =") == printed.count("A =") == 1


def test_the_index_of_a_root_is_defined_once():
    root = Named("mu", Crossing(t, SumOver(Named("q", exp(X - t))) - 1, -oo, oo))
    printed = expression_text(X * Named("q", exp(X - root)))
    assert printed.count("exp") == 1


@pytest.mark.parametrize(
    "expr", [expr for expr in SHORT if not expr.has(Named, Lead)][:24], ids=str
)
def test_an_exposed_expression_prints_as_the_original_does(expr):
    assert expression_text(exposed(expr, None, {X: "x"})) == expression_text(expr)
