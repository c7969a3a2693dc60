"""A risk made of a distance has a kink at one point, where its formula is 0/0."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import symloss as sl

CONES = [
    ("1 - sqrt((p1 - p2)^2 + (p2 - p3)^2)/2", [1, 1, 1]),
    ("1 - norm(p - 1/n, 3)", [1, 1, 1]),
    ("1 - sqrt(p1^2 + p2^2 + p3^2 - 1/3)", [1, 1, 1]),
    ("1 - sqrt((p1 - 1/2)^2 + (p2 - 1/3)^2 + (p3 - 1/6)^2)", [3, 2, 1]),
]


@pytest.mark.parametrize(("risk", "tip"), CONES)
def test_the_loss_at_the_tip_is_proper(risk, tip):
    loss, truths = sl.from_risk(risk), np.random.default_rng(0).dirichlet(np.ones(3), 100)
    assert list(loss(tip)) == [1, 1, 1]
    for report in (np.array(tip), np.array(tip) / sum(tip)):
        partial = loss.to_numpy()(report)
        assert_allclose(partial @ tip, sum(tip))
        assert np.all(truths @ partial >= loss.risk.to_numpy()(truths) - 1e-12)


@pytest.mark.parametrize(
    "risk", [CONES[2][0], CONES[3][0], "1 - ((p1 - 1/2)^2 + (p2 - 1/4)^2 + (p3 - 1/4)^2)^(3/4)"]
)
def test_a_tip_is_not_mixable(risk):
    assert sl.from_risk(risk).mixability == 0


@pytest.mark.parametrize("power", ["1/2", "2"])
def test_a_pointed_or_flat_top_has_the_right_antipolar(power):
    dual = sl.from_risk(f"1 - sum((p - 1/n)^2)^({power})").antipolar()
    assert_allclose(dual.homogenised.to_numpy()([1.0, 1.0, 1.0]), 1)


def test_a_small_cone_that_is_tied_at_a_kink_does_not_vanish():
    loss = sl.from_risk("min(sqrt(p1 p2), sqrt(p3 p4), 1/5)")
    q = loss.antipolar().to_numpy()([1, 1.3, 0.8, 1.1e12])
    assert_allclose([q[0] * q[1], q[2] * q[3]], 1, rtol=1e-6)


@pytest.mark.parametrize(
    "text",
    [
        "2 - sqrt((p1 - p2)^2 + (p1 - p2)^4) - sum(p^2)/2",
        "1 - sqrt(log(2) + sum(p log(p)))",
        "asin(4 p (1 - p))",
        "asin(2 sqrt(p (1 - p)))",
    ],
)
def test_a_two_class_risk_with_a_tip_at_its_peak_has_a_kink_there(text):
    loss = sl.from_risk(text, n=2)
    top = float(loss.risk([1, 1]))
    assert np.allclose(np.array(loss([1, 1]), dtype=float), top)
    assert np.allclose(loss.inverse_link.to_numpy()([0.05, 0.0]), 0.5)
    assert np.allclose(loss.antipolar().to_numpy()([1, 1.01]), 0.5 / top)
    assert loss.mixability == 0


@pytest.mark.parametrize(
    ("hidden", "plain"),
    [
        ("1 - sqrt(1 - 4 p (1 - p))", "2 min(p1, p2)"),
        ("2 - sqrt(p1^2 - 4 p1 p2 + 4 p2^2)", "2 - abs(p1 - 2 p2)"),
    ],
)
def test_the_root_of_a_square_is_an_ordinary_kink(hidden, plain):
    loss, same = sl.from_risk(hidden), sl.from_risk(plain)
    assert loss.inverse_link.kind == loss.antipolar().risk.kind == "closed"
    assert all(loss(p) == same(p) for p in ([1, 1], [2, 1], [1, 4], [1, 0]))
