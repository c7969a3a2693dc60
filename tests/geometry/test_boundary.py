"""Formulas that need a solver, at points with zeros. The oracle is the solver, just inside."""

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose

import symloss as sl
from symloss.export.arrays.runtime import precise

LOG, BRIER, PRODUCT = sl.log_loss(), sl.brier(), sl.cobb_douglas([1, 2, 3])
LOSSES = {
    "an infinite slope": lambda: sl.dual_m_sum("sqrt(p1 p2)", [LOG, BRIER]),
    "a kinked part": lambda: sl.dual_m_sum("min(p1, p2)", [sl.zero_one(), BRIER]),
    "a part with room to spare": lambda: sl.dual_m_sum("p1 + p2", [PRODUCT, BRIER]),
    "a part that vanishes": lambda: sl.dual_m_sum("p1 + p2", [sl.from_risk("min(p)"), BRIER]),
    "a multiple": lambda: 2 * sl.dual_m_sum("min(p1, p2)", [sl.spherical(), BRIER]) + 1,
    "a kinked antipolar": lambda: sl.from_risk("2 - max(p) - norm(p, 2)").antipolar(),
    "nested roots": lambda: sl.from_risk("sum(sin(pi p))").antipolar(),
    "an m-sum": lambda: sl.m_sum("sqrt(p1 p2)", [sl.ranked_probability().antipolar(), BRIER]),
}


@pytest.mark.parametrize("name", LOSSES)
def test_the_loss_at_a_zero_is_the_limit_from_inside(name, monkeypatch):
    loss, point = LOSSES[name](), np.array([0, 1, 3])
    far, near = loss.to_numpy()([[1e-5, 1, 3], [1e-7, 1, 3]])
    monkeypatch.delattr(precise, "pinned")
    exact = np.array(loss(point).evalf(20), float).ravel()
    assert_allclose(loss.to_numpy()(point), exact, rtol=1e-12)
    assert_allclose(exact, np.where(near > 1.2 * far, np.inf, near), rtol=1e-3, atol=1e-4)
    assert_allclose(loss.homogenised.to_numpy()(point), point[1:] @ exact[1:], rtol=1e-12)


def test_a_dual_m_sum_of_equal_parts_is_their_multiple_on_every_face():
    loss, rows = sl.dual_m_sum("min(p1, p2)", [BRIER, BRIER]), [[0, 0, 1, 2], [0, 1, 0, 0]]
    assert_allclose(loss.to_numpy()(rows), BRIER.to_numpy()(rows) / 2, atol=1e-15)
    regrets = (each.regret.to_numpy()(rows, [1, 2, 3, 0]) for each in (loss, BRIER / 2))
    assert_allclose(*regrets, rtol=1e-12)


@pytest.mark.parametrize(
    ("make", "want"),
    [
        (lambda: sl.from_risk("sqrt(-sum(p log p) prod(p)^(1/n))"), [1, 0, 0]),
        (lambda: sl.dual_m_sum("min(p1, p2)", [2 * LOG, 2 * LOG]), [0.75, 0, 0.25]),
    ],
)
def test_a_masked_class_is_dropped_from_the_program(make, want, monkeypatch):
    monkeypatch.delattr(precise, "pinned")
    loss, scores = make(), np.array([np.log(3), -np.inf, 0])
    assert_allclose(loss.inverse_link.to_numpy()(scores), want, atol=1e-14)
    assert loss.fenchel_young.to_numpy()(scores, 1) == np.inf


def test_a_free_class_has_no_infinite_loss_if_the_best_edge_is_straight():
    dual = sl.from_risk("p2 + 2 p3 + p4 - p3^2 - (p3 + p4)^4/3").antipolar()
    assert_allclose(dual.to_numpy()([0, 1, 9, 9]), [0, 1, 0, 0])
    assert dual([0, 9, 1, 9])[0].is_infinite


def test_a_parameter_has_its_value_before_the_limit_is_taken():
    loss = sl.dual_m_sum("min(p1, p2)", [sl.tsallis(), sl.tsallis()]).to_numpy()
    assert_allclose(loss([0, 1, 3], a=1), LOG.to_numpy()([0, 1, 3]) / 2, rtol=1e-12)


def test_a_part_whose_curvature_is_infinite_at_a_kink_keeps_newtons_method(monkeypatch):
    monkeypatch.delattr("symloss.nodes.solving.attempts.maximise_by_cuts")
    point, part = [1, 2, 3, 9], sl.tsallis(3)
    loss = sl.dual_m_sum("min(p1, p2)", [part, sl.spherical()])
    assert loss.risk.to_numpy()(point) < part.risk.to_numpy()(point)


@pytest.mark.parametrize(("power", "expected"), [("3", "2/3"), ("1/2", "0")])
def test_an_antipolar_at_a_zero_has_cases_for_a_free_parameter(power, expected):
    # It is the next least price over the loss at the vertex, a/(a - 1), which is infinite if a < 1.
    value = sl.tsallis().antipolar().homogenised([0, 1, 2])
    assert float(value.subs("a", power)) == pytest.approx(float(sympy.Rational(expected)))
