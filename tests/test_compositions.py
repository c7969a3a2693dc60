"""Random chains of operations: substituting before or after them gives the same numbers."""

import random
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose

import symloss as sl

FAMILIES = [
    ("(1 - sum(p^a))/(a - 1)", "a > 0", ["1/2", "1", "2", "3"]),
    ("1 - norm(p, a)", "a > 1", ["2", "5/2"]),
    ("sum(p^a)^(1/a)", "0 < a < 1", ["1/2", "1/3"]),
    ("a - sum(p^2)", "a >= 1", ["1", "2"]),
    ("-sum(p log p) + a (1 - max(p))", "a >= 0", ["0", "1/2"]),
    ("a prod(p)^(1/n)", "a > 0", ["3"]),
    ("sum(p (1 - p)) + a min(p)", "a > 0", ["1"]),
]
OPERATIONS = {
    "antipolar": lambda loss: loss.antipolar(),
    "normalised": lambda loss: loss.normalised(),
    "shifted": lambda loss: loss.shifted(["1/2", "1/3", "1/6"]),
    "scaled": lambda loss: loss / 3,
    "plus": lambda loss: loss + sl.brier(),
    "mean": lambda loss: sl.m_sum("sqrt(p1 p2)", [loss, sl.log_loss()]),
    "harmonic": lambda loss: sl.m_sum("1/(1/p1 + 1/p2)", [sl.spherical(), loss]),
}
POINTS = np.array([[0.2, 0.35, 0.45], [0.7, 0.2, 0.1]])


def chain(seed):
    rng = random.Random(seed)
    risk, where, values = rng.choice(FAMILIES)
    return risk, where, rng.choice(values), rng.sample(sorted(OPERATIONS), 3)


def applied(names, loss):
    for name in names:
        loss = OPERATIONS[name](loss)
    return loss


@pytest.mark.parametrize(("risk", "where", "a", "names"), [*map(chain, range(14))], ids=str)
def test_substitution_commutes_with_a_chain(risk, where, a, names):
    family = sl.from_risk(risk, where=where)
    before, general = applied(names, family.subs(a=a, n=3)), applied(names, family)
    want = before.to_numpy()(POINTS)
    assert_allclose(general.subs(a=a, n=3).to_numpy()(POINTS), want, rtol=1e-8, atol=1e-10)
    number = float(Fraction(a))
    assert_allclose(general.to_numpy()(POINTS, a=number), want, rtol=1e-8, atol=1e-10)
    assert_allclose((POINTS * want).sum(axis=1), before.risk.to_numpy()(POINTS), rtol=1e-8)
    assert general.latex()
