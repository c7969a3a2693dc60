"""Rows that no form in floats can work out, and that the precise or the exact stage takes."""

from functools import cache

import numpy as np
import pytest
import sympy

import symloss as sl
from symloss.export.arrays.runtime import precise as stage
from tests.export.arrays.examples import assert_digits, exported, precise

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

NEAR = [(0.21, 0.29, 0.5)], [(0.21 + 1e-11, 0.29, 0.5)]
INSIDE = {
    "two small entries": (
        lambda: sl.from_risk("p1 + p2 - sqrt(p1^2 + p2^2)", 3).formula,
        [[(1e-20, 0.25, 0.75), (1e-4, 1e-13, 1)]],
    ),
    "a logarithm of their ratio": (
        lambda: sl.from_risk("-p1 log(p1/(p1 + p2)) - p2 log(p2/(p1 + p2))", 3).formula,
        [[(1e-20, 0.25, 0.75)]],
    ),
    "a class that weighs little": (
        lambda: sl.from_risk("1 - sqrt(sum(w_i p_i^2))").subs(w=[1, 1, "1/10^8"]).formula,
        [[(17, 0.0025, 18)]],
    ),
    "a steep soft maximum": (
        lambda: sl.from_risk("2 - sum(p^2) - log(sum(exp(1000 p)))/1000", 3).formula,
        [[(0.2, 0.3, 0.5), (0.1, 0.1, 0.8)]],
    ),
    "third order": (lambda: sl.beta_family(0.5, 0.5).formula, [[(1e-9, 1), (1, 1e-40)]]),
    "a regret with a large exponent": (lambda: sl.pseudospherical(200).regret, NEAR),
    "a regret through a root": (lambda: sl.log_loss().antipolar().regret, NEAR),
    "a cheap class": (lambda: sl.log_loss().antipolar().formula, [[(1e-20, 0.25, 0.75)]]),
    "a small weight": (
        lambda: sl.from_risk("1 - sum(p^4)").antipolar().formula,
        [[(1e-4, 1e-13, 1)]],
    ),
    "a tail through a root": (lambda: sl.tsallis(0.5).fenchel_young, [[(1e8, 0, 3)]]),
}
ON_FACES = {
    "like a logarithm": lambda: sl.log_loss().antipolar(),
    "like a root": lambda: sl.from_risk("1 - sum(p^3)").antipolar(),
    "slowly, to a finite limit": lambda: sl.log_loss().antipolar() + sl.brier(),
}
FACES = [(0, 1, 3), (0, 0, 1)]


@cache
def inside(name):
    make, points = INSIDE[name]
    formula = make()
    return formula, points, precise(formula, *points, digits=150)


@cache
def on_faces(name):
    loss = ON_FACES[name]()
    return loss.formula, np.array([np.array(sympy.N(loss(x), 20), float).ravel() for x in FACES])


@pytest.mark.parametrize("backend", ["numpy", "source", "torch"])
@pytest.mark.parametrize("name", INSIDE)
def test_what_cancels_in_floats_keeps_its_digits(name, backend):
    formula, points, want = inside(name)
    assert_digits(exported(formula, backend)(*map(np.array, points)), want)


@pytest.mark.parametrize("backend", ["numpy", "source", "torch"])
@pytest.mark.parametrize("name", ON_FACES)
def test_a_root_has_its_limit_at_a_zero_however_it_is_approached(name, backend):
    formula, want = on_faces(name)
    assert_digits(exported(formula, backend)(np.array(FACES, float)), want)


@pytest.mark.parametrize("risk", ["-sum(p log p)", "1 - sum(p^3)", "sum(sqrt(p)) - 1"])
@pytest.mark.parametrize("member", ["formula", "risk", "homogenised"])
def test_the_antipolar_of_a_sum_has_its_limits_in_closed_form(risk, member, monkeypatch):
    formula = getattr(sl.from_risk(risk).antipolar(), member)
    rows = np.array([(0, 1, 3, 2), (2, 0, 2, 5), (0, 0, 1, 4), (0, 1, 0, 0)], float)
    f = formula.to_numpy()
    with np.errstate(all="ignore"):
        want, _ = stage.trending_values(f.signature, f.kernels, [rows], [])
    monkeypatch.delattr(stage, "pinned")
    assert_digits(f(rows), want.squeeze())


def test_a_tiny_power_is_not_taken_for_a_logarithm():
    loss = sl.from_risk("1 - sum(p^a)", where="a > 1").antipolar()
    assert_digits(loss.to_numpy()([0, 1, 3], a=1.01), np.array([np.inf, 1 / 1.01, 0]))
    fixed = sl.from_risk("1 - sum(p^1.0001)").antipolar()
    assert_digits(fixed.to_numpy()([0, 1, 3]), np.array([np.inf, 1 / 1.0001, 0]))


@pytest.mark.parametrize("risk", ["1 - sum(p^100)", "2 - sum(p^5 + p^7)"])
def test_a_link_with_very_steep_weights_adds_up_to_one(risk):
    scores = np.array([(0.36, 1.32, 0), (0, 11.99, -3), (0, 99, 0.5)])
    assert_digits(sl.from_risk(risk).inverse_link.to_numpy()(scores).sum(axis=1), np.ones(3))


def test_a_probability_that_rounds_to_one_leaves_no_nan():
    loss = sl.from_risk("-sum(p log p + (1 - p) log(1 - p))").fenchel_young
    assert_digits(loss.to_numpy()([1e8, 0, 3]), np.array([0, 1e8, 1e8 - 3]))


def test_jax_reaches_the_precise_stage_from_a_trace(jax):
    formula, want = on_faces("like a logarithm")
    got = jax.jit(jax.vmap(formula.to_jax()))(np.array(FACES, float))
    assert_digits(np.asarray(got), want)


@pytest.mark.parametrize("risk", ["1 - sum(p^2)", "sum(sin(pi p))", "min(p1/2, p2/3, p3)"])
def test_confident_rows_stay_in_floats(risk, monkeypatch):
    monkeypatch.delattr(stage, "pinned")
    rows = np.exp(10 * np.random.default_rng(0).normal(size=(2000, 3)))
    assert np.isfinite(sl.from_risk(risk, 3).to_numpy()(rows)).all()


def test_a_root_in_a_branch_not_taken_leaves_its_row_in_floats(monkeypatch):
    monkeypatch.delattr(stage, "pinned")
    value = sl.from_risk("1 - p^(7/2)").antipolar().homogenised.to_numpy()
    assert_digits(value([[0.5, 2], [1, 1.5]]), np.array([0.5, 1]))


def test_a_closed_form_has_its_limits_without_flint(monkeypatch):
    monkeypatch.setattr(stage, "find_spec", lambda name: None)
    value = sl.brier().antipolar().to_numpy()([0, 1, 3])
    assert_digits(value, np.array([np.inf, 0.5, 0]))


@pytest.mark.parametrize("divisor", ["a", "a^2", "(1 - exp(-a))"])
def test_a_pole_that_does_not_cancel_gives_infinity(divisor):
    loss = sl.from_risk(f"(1 - sum(p^2))/{divisor}", where="a >= 0")
    assert list(loss.to_numpy()([0.2, 0.8], a=0)) == [np.inf, np.inf]


def test_the_antipolar_of_a_risk_that_a_parameter_makes_zero_is_infinite():
    antipolar = sl.from_risk("a (1 - sum(p^2))", where="a >= 0").antipolar()
    assert antipolar.homogenised.to_numpy()([0.2, 0.8], a=0) == np.inf


def test_a_divisor_that_vanishes_at_the_end_of_a_range_is_stepped_past():
    antipolar = sl.from_risk("min(p) + a", where="0 <= a <= 1").antipolar()
    assert list(antipolar.to_numpy()([0.2, 0.3, 0.5], a=0)) == pytest.approx([1, 1, 1])


def test_a_logarithm_that_outlasts_cancelling_poles_is_infinite_at_a_vertex():
    holevo = sl.from_risk("entr((1 + r)/2) + entr((1 - r)/2) where r = sqrt(1 - 2.56 p (1 - p))")
    assert list(holevo.to_numpy()([0, 1])) == [np.inf, 0]
