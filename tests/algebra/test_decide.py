import random

import numpy as np
import pytest
from sympy import Abs, Eq, Ne, Rational, S, cos, exp, log, pi, sin, sqrt, tanh

from symloss.algebra.decide import Signs, decide, range_of, sample_parameters, signs_of
from symloss.algebra.given import Given
from symloss.nodes import (
    INDEX,
    Entry,
    Evaluator,
    Maximum,
    MaxOver,
    Minimum,
    MinOver,
    N,
    P,
    ProductOver,
    Stack,
    SumOver,
    X,
    cumulative,
    parameter,
    vector_parameter,
)

a, b, c = map(parameter, "abc")
w = vector_parameter("w")
p1, p2, p3 = P.coordinates(3)
F = cumulative(P)


def given(condition=S.true, n=None):
    return Given(n, condition)


TRUE = [
    (a / (a - 1) < 1, given(a < 1)),
    (a / (a - 1) > 1, given(a > 1)),
    (a**2 - a + 1 > 0, given()),
    (a < 1, given(1 / a > 1)),
    (a < 2, given(Abs(a) < 1)),
    (a < c, given((a < b) & (b <= c))),
    (a < 1, given((a + b <= 1) & (b > 0))),
    (a / (a + b) < 1, given((a > 0) & (b > 0))),
    (a * b < 1, given((a > 0) & (b > 0) & (a < 1) & (b <= 1))),
    ((a - 1) ** 2 > 0, given(Ne(a, 1))),
    ((a < 0) | (a > 0), given(Ne(a, 0))),
    (a**2 > 1, given((a < -1) | (a > 1))),
    (a < 2, given(a < sqrt(2))),
    (N / (N - 1) <= 2, given()),
    (log(N) > 0, given()),
    (N ** (-1 / a) < 1, given(a > 0)),
    (INDEX >= 1, given()),
    (1 - p1 - p2 >= 0, given()),
    (1 - p1 - p2 > 0, given(n=3)),
    (Eq(p1 + p2 + p3, 1), given(n=3)),
    (1 - p1**2 - p2**2 - p3**2 > 0, given(n=3)),
    (1 - 4 * p1 * p2 >= 0, given(n=2)),
    (P - P**2 > 0, given()),
    (P**a < P, given(a > 1)),
    (SumOver(P**2) < 1, given()),
    (sqrt(SumOver(P**2)) < 1, given()),
    (SumOver(P**a) > 1, given(a < 1)),
    ((1 - SumOver(P**a)) / (a - 1) > 0, given(Ne(a, 1))),
    (SumOver(P * log(P)) < 0, given()),
    (SumOver(P**2) > SumOver(P**3), given()),
    (SumOver(w * P) > 1, given(w > 1)),
    (w / SumOver(w) < 1, given(w > 0)),
    (Entry(w, 2) > 0, given(w > 0)),
    (ProductOver(P**w) < 1, given(w > 0)),
    (MaxOver(P) >= P, given()),
    (SumOver(X) > X, given()),
    (MinOver(P) <= Rational(1, 2), given()),
    (F <= 1, given()),
    (F * (1 - F) >= 0, given()),
    (Eq(Entry(F, N), 1), given()),
    (Stack(1, 2, 3) - Stack(0, 1, 2) > 0, given(n=3)),
    (Minimum(p1, p2) <= p1, given()),
    (sin(pi * P) > 0, given()),
    (exp(P) < exp(1), given()),
]

OPEN = [
    (a / (a - 1) < 1, given()),
    (a > 0, given(a >= 0)),
    (1 - p1 - p2 > 0, given()),
    (1 - 4 * p1 * p2 > 0, given(n=2)),
    (F < 1, given()),
    (SumOver(P**a) < 1, given(a >= 1)),
    (SumOver(w) ** 2 > 1, given((w > 1) | (w < -1))),
    (SumOver(w) ** 2 > 0, given(Ne(w, 0))),
    (MaxOver(P) > P, given()),
    (a**b > 0, given()),
    (N > 2, given()),
]


@pytest.mark.parametrize(("claim", "assumed"), TRUE, ids=str)
def test_true_claim_is_proved_and_its_negation_refuted(claim, assumed):
    assert decide(claim, assumed) is True
    assert decide(~claim, assumed) is False


@pytest.mark.parametrize(("claim", "assumed"), OPEN, ids=str)
def test_claim_that_sometimes_holds_is_not_decided(claim, assumed):
    assert decide(claim, assumed) is None


def random_expression(chance, depth):
    if depth == 0:
        numbers = [S(1), S(2), Rational(1, 2), S(-1)]
        return chance.choice([P, P, p1, p2, a, b, w, N, F, *numbers])
    left, right = (random_expression(chance, chance.randrange(depth)) for _ in range(2))
    binary = [left + right, left - right, left - right, left * right, left / right, left**right]
    unary = [log, exp, sqrt, Abs, tanh, cos, SumOver, SumOver, MaxOver, MinOver, ProductOver]
    options = [*binary, *binary, Maximum(left, right), *unary]
    choice = chance.choice(options)
    return choice(left) if choice in unary else choice


@pytest.mark.parametrize("n", [2, 3, None])
def test_no_value_of_a_random_expression_escapes_its_signs_or_range(n):
    chance, rng = random.Random(n or 0), np.random.default_rng(0)
    assumed = given((a > 0) & (a <= 1) & (b >= a) & (w > 0), n)
    for _ in range(400):
        expr = random_expression(chance, 4)
        if expr.has(S.ImaginaryUnit, S.NaN, S.ComplexInfinity):
            continue
        classes = n or chance.choice([2, 4])
        first = np.minimum(rng.uniform(0.01, 1.3, (200, 1)), 1)
        values = {
            P: rng.dirichlet(np.ones(classes), 200),
            w: rng.exponential(size=(200, classes)),
            a: first,
            b: first + np.maximum(rng.normal(1, 2, (200, 1)), 0),
        }
        found = Evaluator(values, classes)(expr)
        found = found[np.abs(found) < 1e6]
        signs, bounds = signs_of(expr, assumed), range_of(expr, assumed)
        assert Signs.POSITIVE in signs or not np.any(found > 1e-6), expr
        assert Signs.NEGATIVE in signs or not np.any(found < -1e-6), expr
        assert all(bounds.low <= value + 1e-6 for value in np.sort(found)[:1].tolist()), expr
        assert all(bounds.high >= value - 1e-6 for value in np.sort(found)[-1:].tolist()), expr


@pytest.mark.parametrize(
    "condition", [a > 0, (a < b) & (b < 1), Eq(a + b, 1) & (a > 0) & (b > 0), (a < 0) | (a > 5)]
)
def test_samples_satisfy_the_conditions(condition):
    samples = sample_parameters([a + b], given(condition), 4)
    assert len(samples) == 4
    assert all(condition.subs(sample) for sample in samples)


def test_sampled_vector_has_the_stated_total():
    (sample,) = sample_parameters([w], given((w > 0) & Eq(SumOver(w), 1), 4), 1)
    assert (len(sample[w]), sum(sample[w])) == (4, 1)


def test_contradictory_conditions_have_no_samples():
    assert sample_parameters([a], given((a > 1) & (a < 0)), 2) == []
