"""Random risks from each rule's shape, in disguise, against the definition."""

import random

import pytest
import sympy
from numpy.testing import assert_allclose
from sympy import Add, Max, Min, Mul, Rational, exp, log, sqrt

import symloss as sl
from symloss.geometry.antipolar.rules import by_definition
from symloss.nodes import X, evaluate
from tests.geometry.antipolar.checks import assert_is_antipolar, prices, values_at


def weights(rng, count):
    return [Rational(rng.randint(2, 6), 4) for _ in range(count)]


def form(rng, p, power=1):
    return Add(*(w * entry**power for w, entry in zip(weights(rng, len(p)), p, strict=True)))


def power_sum(rng, p):
    exponent = rng.choice([Rational(1, 2), Rational(1, 3), -1, -2, Rational(-1, 2)])
    return form(rng, p, exponent) ** (1 / sympy.S(exponent))


def cobb_douglas(rng, p):
    shares = weights(rng, len(p))
    return Mul(*(entry ** (share / sum(shares)) for share, entry in zip(shares, p, strict=True)))


def least_entry(rng, p):
    return Min(*form(rng, p).args)


def nested(rng, p):
    outer, inner = (rng.choice([power_sum, cobb_douglas, least_entry, form]) for _ in range(2))
    return outer(rng, [inner(rng, p[:2]), *p[2:]]) if len(p) > 2 else inner(rng, p)


def quadratic(rng, p):
    return 2 * form(rng, p) + 3 - form(rng, p, 2) - (p[0] - p[-1] / 2) ** 2


def entropy(rng, p):
    return rng.randint(0, 1) * form(rng, p) - Add(*(entry * log(entry) for entry in p))


CLOSED = {
    "power sum": power_sum,
    "Cobb-Douglas": cobb_douglas,
    "least entry": lambda rng, p: least_entry(rng, p) + rng.randint(0, 1) * form(rng, p) / 4,
    "greatest entry": lambda rng, p: 3 * form(rng, p) - Max(*form(rng, p).args),
    "linear forms": lambda rng, p: Min(*(form(rng, p) for _ in range(3))),
    "nested": nested,
    "Brier": lambda rng, p: Rational(3, 2) - form(rng, p, 2),
    "root of Brier": lambda rng, p: rng.randint(0, 1) + sqrt(Rational(3, 2) - form(rng, p, 2)),
    "round ball": lambda rng, p: 3 * form(rng, p) - sqrt(form(rng, p, 2)),
    "quadratic": quadratic,
    "root of a quadratic": lambda rng, p: 2 - sqrt(form(rng, p, 2) + (p[0] - p[1]) ** 2),
}
IMPLICIT = {
    "entropy": entropy,
    "ball": lambda rng, p: 3 * form(rng, p) - form(rng, p, 3) ** Rational(1, 3),
    "Tsallis": lambda rng, p: 2 - form(rng, p, rng.choice([3, Rational(3, 2)])),
    "Renyi": lambda rng, p: log(2 * form(rng, p, Rational(1, 2))),
    "mean and linear": lambda rng, p: cobb_douglas(rng, p) + form(rng, p),
    "separable": lambda rng, p: form(rng, p, Rational(1, 2)) + form(rng, p),
}


def through_logarithms(risk, p):
    roots = (node for node in risk.atoms(sympy.Pow) if node.base in p and not node.exp.is_Integer)
    return risk.xreplace({node: exp(node.exp * log(node.base), evaluate=False) for node in roots})


DISGUISES = [
    lambda risk, p: risk,
    lambda risk, p: risk.expand(),
    lambda risk, p: sympy.together(risk),
    lambda risk, p: risk.xreplace({p[-1]: 1 - Add(*p[:-1])}),
    lambda risk, p: risk.xreplace({p[0]: 1 - Add(*p[1:])}).expand(),
    through_logarithms,
]


def disguised(shape, seed):
    rng = random.Random(f"{shape} {seed}")
    n = 2 + seed % 3
    p = sympy.symbols(f"p1:{n + 1}", positive=True)
    risk = Rational(rng.randint(1, 5), 2) * (CLOSED | IMPLICIT)[shape](rng, p)
    return sl.from_risk(rng.choice(DISGUISES)(risk, p), n), n


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", [*CLOSED, *IMPLICIT])
def test_each_shape_is_recognised_in_disguise_and_solved(shape, seed):
    loss, n = disguised(shape, seed)
    dual = loss.antipolar()
    assert dual.homogenised.kind in (["closed"] if shape in CLOSED else ["closed", "implicit"])
    assert_is_antipolar(loss._risk, dual._risk, n)


@pytest.mark.parametrize("shape", ["Brier", "round ball", "quadratic", "ball", "Tsallis"])
def test_rules_agree_with_the_convex_program_on_and_off_the_faces(shape):
    loss, n = disguised(shape, 1)
    x = prices(n, count=60)
    value, slopes = values_at(loss.antipolar()._risk, x)
    program = by_definition(loss._risk.expr, loss._risk.given)
    assert_allclose(value, evaluate(program.value, {X: x}, n), rtol=1e-9)
    assert_allclose(slopes, evaluate(program.loss, {X: x}, n), atol=1e-6)
    assert set((slopes > 0).all(axis=1)) == {False, True}
