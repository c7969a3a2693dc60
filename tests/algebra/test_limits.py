import mpmath
import numpy as np
import pytest
import sympy as sp
from sympy import LambertW, Rational, acos, erfc, exp, log, oo, sin, sqrt, tan, tanh

from symloss.algebra.given import Given
from symloss.algebra.limits import limit_at, limit_from_above
from symloss.errors import SymlossError
from symloss.nodes import (
    MaxOver,
    Minimum,
    MinOver,
    N,
    Named,
    P,
    ProductOver,
    Share,
    SumOver,
    cumulative,
    evaluate,
    gradient,
    parameter,
    vector_parameter,
)

a, w, t = parameter("a"), vector_parameter("w"), sp.Symbol("t", positive=True)
POWERS = SumOver(P**a)
TSALLIS = (1 - POWERS) / (a - 1)
CONJUGATE_NORM = SumOver(P ** (a / (a - 1))) ** ((a - 1) / a)
SHANNON = -SumOver(P * log(P))

FAMILIES = [
    (TSALLIS, 1, a > 0, SHANNON),
    (log(POWERS) / (1 - a), 1, a < 1, SHANNON),
    ((POWERS ** (1 + a) - 1) / (1 - a**2), 1, a > 0, SHANNON),
    ((POWERS / N) ** (1 / a), 0, a < 1, ProductOver(P) ** (1 / N)),
    (CONJUGATE_NORM, 1, a <= 1, MinOver(P)),
    (CONJUGATE_NORM, 1, a >= 1, MaxOver(P)),
    (POWERS ** (1 / a), oo, a > 1, MaxOver(P)),
    (log(SumOver(exp(a * P))) / a, -oo, a < 0, MinOver(P)),
    (SumOver((P / w) ** a) ** (1 / a), -oo, (w > 0) & (a < 0), MinOver(P / w)),
    (SumOver(cumulative(P) - cumulative(P) ** a) / (a - 1), 1, a > 0, None),
    ((SumOver(w * P**a) / SumOver(w)) ** (1 / a), 0, w > 0, None),
    ((SumOver(P ** (1 - a)) + SumOver(P ** (1 + a)) - 2) / a**2, 0, a < 1, None),
]


@pytest.mark.parametrize(("risk", "value", "condition", "known"), FAMILIES, ids=str)
def test_a_limit_and_its_gradient_agree_with_the_formula_close_by(risk, value, condition, known):
    side = 1 if condition == (a >= 1) else -1
    near = sp.sign(value) * 10**25 if value in (oo, -oo) else value + side * Rational(1, 10**25)
    point = {P: [Rational(1, 5), Rational(1, 2), Rational(3, 10)], w: [2, 3, 1]}
    slopes = gradient(risk, P)
    for expr in (risk, slopes - SumOver(P * slopes)):
        limit = limit_at(expr, a, value, Given(None, condition))
        with mpmath.workdps(120):
            got = evaluate(limit, point, 3, precise=True)
            want = evaluate(expr, {**point, a: near}, 3, precise=True)
        assert np.max(abs(got - want)) < 1e-20
    if known is not None:
        assert limit_at(risk, a, value, Given(None, condition)) == known


def test_tied_classes_share_the_limit_of_a_norms_gradient():
    slope = P ** (a - 1) * POWERS ** (1 / a - 1)
    assert limit_at(slope, a, oo, Given()) == Share(P)


def test_a_regular_value_is_a_plain_substitution_that_keeps_names():
    assert limit_at(Named("T", TSALLIS) + a, a, 2, Given()) == Named("T", 1 - SumOver(P**2)) + 2


def test_a_written_out_norm_tends_to_a_minimum():
    p1, p2 = P.coordinates(2)
    assert limit_at((p1**a + p2**a) ** (1 / a), a, -oo, Given(2)) == Minimum(p1, p2)


@pytest.mark.parametrize(
    ("expr", "fault"), [(POWERS ** (1 / a), "infinite"), (1 / (1 + exp(1 / a)), "two sides differ")]
)
def test_a_missing_limit_is_refused(expr, fault):
    with pytest.raises(SymlossError, match=fault):
        limit_at(expr, a, 0, Given())


@pytest.mark.parametrize(
    ("expr", "limit"),
    [
        (t * log(t), 0),
        (t**t, 1),
        ((1 + t) ** (1 / t), sp.E),
        ((tan(t) - sin(t)) / t**3, Rational(1, 2)),
        (exp(-1 / t) / t**50, 0),
        (t * log(1 + exp(1 / t)), 1),
        (exp(sqrt(-log(t))) * t ** Rational(1, 1000), 0),
        (log(-log(t)), oo),
        (LambertW(1 / t) / log(t), -1),
        (LambertW(-t, -1) / log(t), 1),
        (erfc(1 / t) * exp(1 / t**2) / t, 1 / sqrt(sp.pi)),
        (acos(1 - t) / sqrt(t), sqrt(2)),
        ((1 - tanh(1 / t)) * exp(2 / t), 2),
        (t * sin(1 / t), 0),
        (((1 + t) ** 2 / (1 - log(t)) - 1 / (1 - log(t))) * log(t) / t, -2),
    ],
    ids=str,
)
def test_limits_from_above_are_those_of_the_textbook(expr, limit):
    assert limit_from_above(expr, t, Given()) == limit


def test_an_exponent_of_unknown_sign_gives_cases():
    limit = limit_from_above(t ** (a - 1), t, Given())
    assert [limit.subs(a, value) for value in (0, 1, 2)] == [oo, 1, 0]
    assert limit_from_above(a * t ** (a - 1) / (a - 1), t, Given(None, a > 1)) == 0


def test_an_oscillation_has_no_limit():
    with pytest.raises(SymlossError, match="No limit"):
        limit_from_above(sin(1 / t), t, Given())


def test_a_sixth_difference_of_lamberts_w_tends_to_its_sixth_derivative():
    difference = sum((-1) ** k * sp.binomial(6, k) * LambertW(sp.E + k * t) for k in range(7))
    limit = limit_from_above(difference / t**6, t, Given())
    assert float(limit) == pytest.approx(float(mpmath.diff(mpmath.lambertw, mpmath.e, 6)))
