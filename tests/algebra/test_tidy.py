import hypothesis.strategies as st
import numpy as np
import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose
from sympy import Abs, Add, Mul, Rational, S, exp, log, sqrt

from symloss.algebra.fold import fold
from symloss.algebra.given import Given
from symloss.algebra.homogeneity import homogenised
from symloss.algebra.terms import is_small, size
from symloss.algebra.tidy import normal_form, tidy
from symloss.nodes import (
    INDEX,
    MaxOver,
    P,
    ProductOver,
    Stack,
    SumOver,
    X,
    cumulative,
    evaluate,
    parameter,
    symbols_of,
    write_out,
)

A = parameter("a")
POINT = np.array([0.15, 0.6, 0.25])
LEAVES = [P, 1 - P, *P.coordinates(3), cumulative(P), INDEX, Stack(1, -2, 3), A, S(2), -S.Half]
UNARY = [SumOver, ProductOver, MaxOver, Abs, log, exp, sqrt]
UNARY += [lambda z, power=power: z**power for power in (2, -1, A, Rational(2, 3))]


def _grown(children):
    return st.one_of(
        st.builds(lambda f, z: f(z), st.sampled_from(UNARY), children),
        st.builds(lambda f, a, b: f(a, b), st.sampled_from([Add, Mul]), children, children),
    )


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.recursive(st.sampled_from(LEAVES), _grown, max_leaves=7))
def test_every_rewrite_keeps_the_value_on_the_simplex(vector):
    expr, values, known = SumOver(vector * P), {P: POINT, X: 2 * POINT, A: -0.7}, Given(3)
    want = evaluate(expr, values, 3)
    if np.isfinite(want) and abs(want) < 1e6:
        forms = [tidy(expr, known), normal_form(expr, known), homogenised(expr, known) / 2]
        for form in (*forms, fold(write_out(expr, 3), 3)):
            assert_allclose(evaluate(form, values, 3), want, rtol=1e-8, atol=1e-9)


@pytest.mark.parametrize(
    "expr",
    [
        -SumOver(P * log(P)),
        ProductOver(P ** Stack(*range(1, 7))),
        1 - MaxOver(P / INDEX),
        SumOver((P - 1 / (INDEX + 1)) ** 2),
        (1 - SumOver(P**2)) / 2,
    ],
    ids=str,
)
def test_a_written_out_aggregate_folds_back(expr):
    folded = fold(write_out(expr, 6), 6)
    assert symbols_of(folded) == {P}
    point = {P: np.arange(1, 7) / 21}
    assert_allclose(evaluate(folded, point, 6), evaluate(expr, point, 6))


def test_pairs_prefixes_and_an_eliminated_class_fold_too():
    p = P.coordinates(5)
    heads = [Add(*p[:k]) for k in range(1, 5)]
    for expr in (
        Add(*(a * b for k, a in enumerate(p) for b in p[:k])),
        Add(*(head * (1 - head) for head in heads)),
        Add(*map(sqrt, p[:4])) + sqrt(1 - heads[-1]),
    ):
        assert symbols_of(fold(expr, 5)) <= {P, INDEX}
        assert size(fold(expr, 5)) < size(expr)


def test_a_difference_cancels_against_its_negative():
    assert tidy(SumOver(P * (P - 1) / (1 - P)), Given()) == -1


def test_a_steep_exponential_counts_as_a_high_power_and_is_not_factored():
    t = P.at(1)
    assert is_small(t * exp(3 * t) - 1) and not is_small(t * exp(40 * t) - 1)
