"""An exponent that was fitted, and so has sixteen digits, is as quick as a short one."""

import numpy as np
import pytest
import sympy
from sympy import Integer, Rational

import symloss as sl

LONG = 0.3718281828459045
CLIPPED = "sum(Piecewise((a - p - p log(a), p < a), (-p log(p), True)))"


@pytest.mark.parametrize("base", [12, -12, Rational(5, 72)])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_high_root_holds_only_short_numbers(base, sign):
    power = (Integer(1) * base) ** (sign * Rational(str(LONG)))
    assert complex(power) == pytest.approx(complex(base) ** (sign * LONG))
    assert len(str(power)) < 200


@pytest.mark.parametrize(
    ("risk", "n"),
    [
        ("(sum(p^a) - 1)/(1 - a)", 3),
        ("sum((p + a)^a)", 3),
        ("sum([1, 6, 12] p^a)", 3),
        ("min(p^a, 12 (1 - p))", 2),
        ("(p1^(-a) + 12 p2^(-a))^(-1/a)", 2),
        (CLIPPED, 2),
        ("-sum(q log(q)) where q = (1 - a) p + a/n", 3),
    ],
)
def test_the_peak_and_the_antipolar_meet_their_definitions(risk, n):
    loss = sl.from_risk(risk, n, where="0 < a < 1").subs(a=LONG)
    points = np.random.default_rng(0).dirichlet(np.full(n, 0.3), 50_000)
    risks, x = loss.risk.to_numpy()(points), np.arange(2.0, 2 + n)
    assert 1 / float(loss.normalisation) == pytest.approx(risks.max(), rel=1e-3)
    least = (points @ x / risks).min()
    assert loss.antipolar().homogenised.to_numpy()(x) == pytest.approx(least, rel=1e-3)


@pytest.mark.parametrize(
    ("weight", "value"), [(f"(1 + 11 p)^{LONG}", 6.5**LONG), (f"exp({LONG} p)", np.exp(LONG / 2))]
)
def test_a_weight_comes_back(weight, value):
    assert float(sl.from_weight(weight).weight(0.5)) == pytest.approx(value)


def test_a_smooth_join_that_is_spelt_two_ways_has_no_region_in_the_link():
    loss = sl.from_risk(CLIPPED, 2, where="0 < a < 1/2").subs(a=LONG / 3)
    assert str(loss.inverse_link).count("if d") == 4
    assert loss.inverse_link.to_numpy()([0, 1])[0] == pytest.approx(1 / (1 + np.e))


def test_the_guard_on_high_roots_leaves_an_exact_root_of_a_long_number():
    assert sympy.cbrt(sympy.Integer(3**700 + 2) ** 3) == 3**700 + 2
