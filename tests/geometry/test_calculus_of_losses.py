import json
from pathlib import Path

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose

import symloss as sl

CASES = json.loads((Path(__file__).parents[1] / "cases" / "m_sums.json").read_text())
LOG, BRIER = sl.log_loss(), sl.brier()
GRID = np.random.default_rng(0).dirichlet(np.ones(3), 30)


def risk_at(loss, points=GRID):
    return loss.risk.to_numpy()(points)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_reference_values(case):
    parts = [sl.from_risk(risk, case["n"]) for risk in case["inner"]]
    total, dual = (combine(case["outer"], parts) for combine in (sl.m_sum, sl.dual_m_sum))
    assert_allclose(list(map(float, total(case["point"]))), list(map(float, case["m_sum_loss"])))
    assert_allclose(float(dual.risk(case["point"])), float(case["dual_m_sum_value"]))


def test_sums_and_scalings():
    total = sum([3 * LOG, BRIER / 2]) + 1
    assert_allclose(risk_at(total), 3 * risk_at(LOG) + risk_at(BRIER) / 2 + 1)
    assert (total.properness.status, total.properness.strict) == ("proved", True)
    assert (0 * LOG).properness.strict is False


def test_an_outer_risk_is_made_homogeneous_and_may_be_a_loss():
    parts = [LOG, BRIER, sl.spherical()]
    inner = np.stack([risk_at(part) for part in parts], axis=-1)
    want = inner.sum(axis=1) - (inner**2).sum(axis=1) / inner.sum(axis=1)
    assert_allclose(risk_at(sl.m_sum(BRIER, parts)), want)
    assert_allclose(risk_at(sl.m_sum("1 - sum(p^2)", parts)), want)


def test_an_m_sum_keeps_its_parameters_and_prints_named_parts():
    mix = sl.m_sum("p1^t p2^(1 - t)", [sl.tsallis(), LOG], where="0 < t < 1")
    assert mix.n is None
    assert "where" in repr(mix)
    fixed = mix.subs(a=2, t="1/2")
    assert_allclose(risk_at(fixed), np.sqrt(risk_at(BRIER) * risk_at(LOG)))
    assert_allclose(mix.to_numpy()(GRID, a=2, t=0.5), fixed.to_numpy()(GRID))


def test_a_dual_m_sum_is_the_best_split():
    point, shares = np.array([0.3, 0.7]), np.linspace(0, 1, 401)
    first = point * np.stack(np.meshgrid(shares, shares), axis=-1)
    parts = [BRIER, sl.cobb_douglas([1, 3])]
    f, g = (part.homogenised.to_numpy() for part in parts)
    best = np.sqrt(f(first) * g(point - first)).max()
    dual = sl.dual_m_sum("sqrt(p1 p2)", parts)
    assert best <= risk_at(dual, point) <= best * (1 + 1e-4)


@pytest.mark.parametrize("point", [(0, 1, 3), (0, 0, 1)])
def test_a_dual_m_sum_is_continuous_on_the_boundary(point):
    dual = sl.dual_m_sum("p1 + p2", [sl.log_loss(), sl.constant() / 2])
    nearby = dual.risk.to_numpy()(np.add(point, 1e-8))
    assert float(dual.risk(point).evalf()) == pytest.approx(nearby, abs=1e-6)


@pytest.mark.parametrize("combine", [sl.m_sum, sl.dual_m_sum])
def test_the_antipolar_of_either_sum_meets_its_definition(combine):
    total, x = combine("sqrt(p1 p2)", [BRIER, sl.cobb_douglas([1, 3])]), np.array([2.0, 3.0])
    lone = np.linspace(0.01, 0.99, 300)
    grid = np.stack([1 - lone, lone], axis=-1)
    least = (grid @ x / risk_at(total, grid)).min()
    assert_allclose(total.antipolar().homogenised.to_numpy()(x), least, rtol=1e-4)


@pytest.mark.parametrize("loss", [LOG, BRIER, sl.zero_one(), LOG.antipolar()], ids=repr)
def test_a_shift_moves_the_peak_and_keeps_its_height(loss):
    target = np.array([0.5, 0.3, 0.2])
    moved, height = loss.shifted(target), risk_at(loss, np.ones(3))
    assert_allclose(risk_at(moved, target), height)
    assert risk_at(moved).max() <= height
    assert moved.to_numpy()(GRID).min() >= 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sl.brier(2) + sl.brier(3), "2 and 3 classes"),
        (lambda: sl.m_sum("p1 + p2", [sl.brier(2), sl.brier(3)]), "2 and 3 classes"),
        (lambda: sl.m_sum("sqrt(p1 p2)", [LOG, BRIER, LOG]), "2 arguments"),
        (lambda: sl.dual_m_sum("min(p1, p2, p3)", [LOG, BRIER]), "3 arguments"),
        (lambda: sl.m_sum("sqrt(p1 p2)", [LOG, sl.from_risk("-sum(p^2)")]), "[Aa]dd"),
        (lambda: sl.m_sum("sqrt(p1 p2)", LOG), "list"),
        (lambda: -2 * LOG, "negative"),
        (lambda: LOG - BRIER, "negative"),
        (lambda: LOG * BRIER, "m_sum"),
        (lambda: LOG / 0, "divided by 0"),
        (lambda: (sympy.Symbol("t") * LOG).subs(t=-1), "t > 0"),
        (lambda: LOG.shifted([1, 0]), "inside"),
        (lambda: sl.brier(3).shifted([0.5, 0.5]), "classes"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(sl.SymlossError, match=message):
        call()


def test_a_multiple_of_a_dual_m_sum_goes_into_an_m_sum():
    dual = sl.dual_m_sum("min(p1, p2)", [sl.spherical(), sl.concave_norm(-1)])
    mixed = sl.m_sum("p1 + p2", [2 * dual + 1, BRIER])
    points = GRID[:2]
    expected = 2 * risk_at(dual, points) + 1 + risk_at(BRIER, points)
    np.testing.assert_allclose(risk_at(mixed, points), expected)


def test_a_risk_with_cases_goes_into_the_test_of_another():
    capped = "Piecewise((p (1 - p), p < 1/2), (1/4, True))"
    outer, summed = sl.from_risk(capped), sl.from_risk(f"sum({capped})")
    mixed = sl.m_sum(outer, [sl.m_sum(outer, [summed, BRIER]), outer])

    def cap(t):
        return np.where(t < 1 / 2, t * (1 - t), 1 / 4)

    def join(a, b):
        return (a + b) * cap(b / (a + b))

    t = np.linspace(0.01, 0.99, 99)
    risk = join(join(cap(t) + cap(1 - t), 2 * t * (1 - t)), cap(t))
    np.testing.assert_allclose(risk_at(mixed, np.column_stack([1 - t, t])), risk)
    best = mixed.inverse_link.to_numpy()([0, -0.2])[1]
    assert best == pytest.approx(t[np.argmax(risk - 0.2 * t)], abs=0.01)


def test_a_normalised_sum_with_an_irrational_constant_has_an_antipolar():
    loss = (sl.from_risk("min(p1/4, 3 p2/4)") + sl.spherical()).normalised()
    assert loss.antipolar().homogenised.to_numpy()([1, 1]) == pytest.approx(1)


def test_a_threshold_may_be_undefined_for_some_values_of_its_parameter():
    assert sl.from_risk("If[p < 1/a, p, 1/a]").subs(a=2).risk("3/4") * 2 == 1
    with pytest.raises(sl.SymlossError, match="not real"):
        sl.from_risk("If[p < sqrt(a), p, sqrt(a)]").subs(a=-1)


def test_normalisation_cancels_against_the_constant_of_the_risk():
    assert str(sl.tsallis().normalised().risk) == "(1 - sum_i p_i^a)/(1 - n^(1 - a))"


def test_shift_keeps_no_maximum_that_the_conditions_decide():
    loss = sl.from_risk("-sum(p log p) + a sum(p (1 - p))", where="a >= 0").shifted([1, 2, 4])
    assert "max" not in str(loss.risk)
    partial_losses = loss.to_numpy()([1 / 7, 2 / 7, 4 / 7], a=2)
    assert_allclose(partial_losses, partial_losses[0])


def test_antipolar_of_a_shift_takes_constants_with_undecided_cases():
    risk = "Piecewise((p - p^2/(2a), p < a), (a/2, True))"
    loss = sl.from_risk(risk, where="0 < a < 1").shifted([1, 2]).shifted([1, 2])
    point = loss.to_numpy()([0.6, 0.4], a=0.5)
    assert_allclose(loss.antipolar().homogenised.to_numpy()(point, a=0.5), 1)


@pytest.mark.parametrize("risk", ["min(sin(pi p1), p2/2 - p1 log(p1))", "min(p1/4, -sum(p log p))"])
def test_dual_m_sum_of_a_kinked_part_matches_its_definition(risk):
    parts = [sl.from_risk(risk, n=2), sl.concave_norm(-1)]
    first = np.linspace(1e-6, 1 - 1e-6, 2001)
    grid = np.column_stack([first, 1 - first])
    ratios = grid @ [0.3, 0.7] / sum(risk_at(part.antipolar(), grid) for part in parts)
    found = risk_at(sl.dual_m_sum("min(p1, p2)", parts), [0.3, 0.7])
    assert_allclose(found, ratios.min(), rtol=2e-3)


@pytest.mark.parametrize(("where", "strict"), [("a >= 0", None), ("a > 0", True)])
def test_an_m_sum_is_strict_only_if_no_parameter_can_make_it_zero(where, strict):
    outer, part = (sl.from_risk(risk, where=where) for risk in ("a sqrt(p1 p2)", "a (1 - max(p))"))
    assert sl.m_sum(outer, [LOG, BRIER]).properness.strict is strict
    assert sl.m_sum("sqrt(p1 p2)", [LOG, part]).properness.strict is strict
