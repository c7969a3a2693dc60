"""What is printed means what was given: the reader, which shares no code, gets the same values."""

import random

import numpy as np
import pytest
from sympy import Abs, LambertW, Piecewise, Rational, S, atan, erf, exp, log, sin, sqrt

import symloss as sl
from symloss.export.printing import expression_latex, expression_text
from symloss.nodes import (
    INDEX,
    Entry,
    Indicator,
    Maximum,
    MaxOver,
    Minimum,
    MinOver,
    N,
    Named,
    P,
    ProductOver,
    RunningSum,
    Stack,
    SumOver,
    Within,
    cumulative,
    evaluate,
    is_vector,
    parameter,
    vector_parameter,
)
from symloss.reading import read_formula

a, rate, w = parameter("a"), parameter("rate"), vector_parameter("w")
VALUES = {P: [0.17, 0.52, 0.31], a: 1.3, rate: 0.6, w: [0.9, 1.7, 0.4]}
NUMBERS = [S(2), S(3), S(-1), S(-2), Rational(1, 2), Rational(-2, 3), Rational(5, 4), sqrt(3), S.Pi]
LEAVES = [P, P, P, 1 - P, w, a, rate, N, INDEX, P.at(1), P.at(2), Entry(P, N), Stack(1, 2, a)]
PRINTERS = {
    "text": expression_text,
    "narrow text": lambda expr: expression_text(expr, width=50),
    "latex": expression_latex,
    "narrow latex": lambda expr: expression_latex(expr, width="column"),
}


def random_expression(rng, depth):
    if depth == 0:
        return rng.choice(rng.choice([LEAVES, LEAVES, NUMBERS]))

    def part():
        return random_expression(rng, rng.randrange(depth // 2, depth))

    def positive():
        return rng.choice([P, P.at(1), 1 + part() ** 2, SumOver(P**a), SumOver(P**2), 1 - P])

    makers = [
        lambda: part() + part(),
        lambda: part() - part() + rng.choice(NUMBERS),
        lambda: rng.choice(NUMBERS) * (part() - part()),
        lambda: part() * part(),
        lambda: rng.choice(NUMBERS) * part() * part() / positive(),
        lambda: part() / (positive() * (a - 1)),
        lambda: positive() ** rng.choice([*NUMBERS, a, 1 / a, 1 / a - 1, -a]),
        lambda: sqrt(positive()) * sqrt(positive()) / sqrt(positive()),
        lambda: rng.choice([log, LambertW, sqrt])(positive()),
        lambda: rng.choice([exp, sin, atan, erf, Abs])(part() / positive()),
        lambda: rng.choice([SumOver, SumOver, ProductOver, MaxOver, MinOver])(part()),
        lambda: rng.choice([Maximum, Minimum])(rng.choice([S.Zero, part()]), part()),
        lambda: rng.choice([cumulative(part()), RunningSum(part(), rng.choice([-INDEX, P, -P]))]),
        lambda: SumOver(Within(part(), rng.choice([1, 2]), rng.choice([2, N, N - 1]))),
        lambda: Indicator(P - a / 5) * part(),
        lambda: Piecewise((part(), P.at(1) < a / 9), (part(), True)),
        lambda: Named(rng.choice(["D", "s_1", "a"]), part()),
    ]
    return rng.choice(makers)()


def random_risk(seed):
    expr = random_expression(random.Random(seed), 4)
    return SumOver(expr) if is_vector(expr) else expr


def value_of(expr):
    # A name that is printed only as w_1 reads back as a scalar.
    entries = {parameter(f"w{k}"): value for k, value in enumerate(VALUES[w], start=1)}
    return evaluate(expr, VALUES | entries, 3)


@pytest.mark.parametrize("printer", PRINTERS)
@pytest.mark.parametrize("seeds", [range(k, k + 30) for k in range(0, 120, 30)], ids=str)
def test_random_expressions_read_back_with_the_same_value(printer, seeds):
    for expr in map(random_risk, seeds):
        printed = PRINTERS[printer](expr)
        read = read_formula(printed, vectors={"p": P}, n=3)
        np.testing.assert_allclose(value_of(read), value_of(expr), 1e-8, 1e-10, err_msg=printed)


@pytest.mark.parametrize("name", ["lambda", r"\lambda_{max}", "rate", "i", "y", "E", "a1", "F"])
def test_a_risk_reads_back_whatever_its_parameter_is_called(name):
    loss = sl.from_risk(f"{name}*(1 - sum(p^2)) + sum(cumsum(p)*(1 - cumsum(p)))")
    for printed in (repr(loss.risk), loss.risk.latex()):
        assert sl.from_risk(printed).risk.expr == loss.risk.expr
