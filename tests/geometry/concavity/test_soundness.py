"""Verdicts on seeded random risks, held against plain midpoints."""

import random

import numpy as np
import pytest
import sympy
from sympy import Abs, Piecewise, Rational, S, exp, log, sin, sqrt, tanh

from symloss.algebra.decide import sample_parameters
from symloss.algebra.given import Given
from symloss.errors import NotConcaveError, SymlossError
from symloss.geometry.concavity import assess
from symloss.nodes import (
    INDEX,
    Maximum,
    MaxOver,
    Minimum,
    MinOver,
    P,
    ProductOver,
    SumOver,
    cumulative,
    evaluate,
    parameter,
    write_out,
)

NUMBERS = [Rational(k) for k in ("1", "2", "3", "-1", "-2", "1/2", "1/3", "3/2", "-1/2")]
A = parameter("a")


def random_risk(chance, depth, numbers):
    def number():
        return chance.choice(numbers)

    def grown(depth, leaf):
        if depth <= 0:
            return leaf()
        x, y = grown(depth - 1, leaf), grown(chance.randrange(depth), leaf)
        cut = Rational(chance.randint(1, 3), 4)
        forms = [
            lambda: x + number() * y,
            lambda: x + number() * y,
            lambda: number() * x,
            lambda: x + number(),
            lambda: x * y,
            lambda: x / (y + 1),
            lambda: x ** number(),
            lambda: x ** number(),
            lambda: x ** number() * y ** number(),
            lambda: -x * log(x),
            lambda: chance.choice([log, exp, sqrt, tanh, sin])(x),
            lambda: Abs(x - cut),
            lambda: chance.choice([Minimum, Maximum])(x, y * number()),
            lambda: Piecewise((x, leaf() < cut), (y, True)),
        ]
        return chance.choice(forms)()

    def entry():
        return chance.choice([P, P, P, P, 1 - P, INDEX * P, cumulative(P)])

    def scalar():
        if chance.random() < 0.4:
            return chance.choice([P.at(1), P.at(2), 1 - P.at(1), P.at(1) + 2 * P.at(2)])
        over = chance.choice([SumOver] * 5 + [MaxOver, MinOver, ProductOver])
        return over(grown(chance.randint(0, 1), entry))

    try:
        risk = chance.choice([1, -1]) * grown(depth, scalar)
    except (TypeError, ValueError):
        return P.at(1)
    return P.at(1) if risk.has(S.ImaginaryUnit, S.NaN, S.ComplexInfinity) else risk


def midpoint_gaps(risk, values, n):
    rng = np.random.default_rng(0)
    first, far = rng.dirichlet(np.full(n, 0.7), (2, 2000)) * (1 - n * 1e-4) + 1e-4
    second = first + (far - first) * rng.choice([1, 0.1], (2000, 1))
    points = (first, second, (first + second) / 2)
    left, right, middle = (evaluate(risk, {**values, P: point}, n) for point in points)
    return ((left + right) / 2 - middle) / (1 + abs(left) + abs(right))


def check_verdict(risk, given):
    try:
        verdict = assess(risk, given)
    except NotConcaveError as error:
        if not risk.has(A):
            first, second = error.witness
            middle = [(s + t) / 2 for s, t in zip(first, second, strict=True)]
            written, p = write_out(risk, len(first)), P.coordinates(len(first))
            at = [written.subs(dict(zip(p, q, strict=True))) for q in (first, second, middle)]
            assert sum(first) == sum(second) == 1 and min(first + second) > 0
            assert sympy.N(at[0] + at[1] - 2 * at[2], 20, maxn=2000) > 0, risk
        return "refuted"
    except SymlossError:
        return "undefined"
    if verdict.status == "proved":
        for values in sample_parameters(risk, Given(given.n, verdict.condition), 6):
            for n in [given.n] if given.n else [2, 3, 5]:
                assert not np.any(midpoint_gaps(risk, values, n) > 1e-9), (risk, verdict, values)
    return verdict.status


@pytest.mark.parametrize("n", [2, 3, None])
def test_proofs_and_witnesses_agree_with_midpoints(n):
    chance = random.Random(n or 0)
    risks = [random_risk(chance, chance.randint(1, 2), NUMBERS) for _ in range(80)]
    verdicts = [check_verdict(risk, Given(n)) for risk in risks]
    assert min(verdicts.count("proved"), verdicts.count("refuted")) >= 10


def test_condition_holds_only_where_the_risk_is_concave():
    chance = random.Random(1)
    risks = (random_risk(chance, 1, [A, A, 1 / A, 1 - A, *NUMBERS[:3]]) for _ in range(40))
    verdicts = [check_verdict(risk, Given(3)) for risk in risks if risk.has(A)]
    assert verdicts.count("proved") >= 5
