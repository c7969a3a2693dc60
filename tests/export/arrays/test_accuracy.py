from fractions import Fraction
from functools import cache

import numpy as np
import pytest

import symloss as sl
from tests.export.arrays.examples import (
    BACKENDS,
    EDGES,
    POINTS,
    RISKS,
    SCORES,
    assert_digits,
    exported,
    loss_of,
    precise,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

EVERYWHERE = np.concatenate([POINTS, EDGES])
INSIDE = POINTS[[0, 1, 3, 5, 7, 8, 10]]


@cache
def true_losses(name):
    return np.concatenate([precise(loss_of(name).formula, rows) for rows in (POINTS, EDGES)])


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", RISKS)
def test_every_back_end_has_the_digits_of_every_loss(name, backend):
    assert_digits(exported(loss_of(name).formula, backend)(EVERYWHERE), true_losses(name))


@pytest.mark.parametrize("name", RISKS)
def test_the_observed_loss_is_the_entry_of_its_label(name):
    f = loss_of(name).to_numpy()
    for label in range(3):
        assert_digits(f(EVERYWHERE, np.full(len(EVERYWHERE), label)), true_losses(name)[:, label])


@pytest.mark.parametrize("what", ["risk", "homogenised"])
@pytest.mark.parametrize("name", RISKS)
def test_risks_keep_their_digits(name, what):
    formula = getattr(loss_of(name), what)
    for rows in (POINTS, EDGES):
        assert_digits(formula.to_numpy()(rows), precise(formula, rows))


@pytest.mark.parametrize("name", [name for name in RISKS if "200" not in name])
def test_the_regret_of_nearly_equal_points_keeps_its_digits(name):
    reports = POINTS[[0, 1, 4, 0, 7, 1]]
    steps = [(1e-10, -3e-10, 2e-10), (1e-5, 0, 0), (0.01, 0, -0.01), (1, 2, -0.5), (0.5, 0, 0)]
    truths = reports * (1 + np.array([*steps, (0, 3e-15, 0)]))
    regret = loss_of(name).regret
    want = precise(regret, truths, reports)
    np.testing.assert_allclose(regret.to_numpy()(truths, reports), want, rtol=1e-11, atol=1e-300)


@pytest.mark.parametrize("name", ["log", "brier", "norm -2", "geometric"])
def test_regret_on_the_boundary_is_a_limit(name):
    truths = np.concatenate([EDGES, POINTS[:4], EDGES[:4]])
    reports = np.concatenate([POINTS[[0, 1, 7, 4, 5, 6, 8]], EDGES[:4], EDGES[[0, 0, 4, 3]]])
    regret = loss_of(name).regret
    assert_digits(regret.to_numpy()(truths, reports), precise(regret, truths, reports))


FAMILIES = {
    "tsallis": ("(1 - sum(p^a))/(a - 1)", "a > 0", 1),
    "renyi": ("log(sum(p^a))/(1 - a)", "0 < a <= 1", 1),
    "two poles": ("(1 - sum(p^a))/(a*(a - 1))", "a > 0", 1),
    "arimoto": ("a*(norm(p, a) - 1)/(1 - a)", "0 < a <= 1", 1),
    "power mean": ("(sum(p^a)/n)^(1/a)", "a < 1", 0),
    "normalised norm": ("n^(1 - 1/a)*sum(p^a)^(1/a)", "a < 1", 0),
}


@pytest.mark.parametrize("what", ["formula", "risk"])
@pytest.mark.parametrize("name", FAMILIES)
def test_parameters_next_to_a_removable_singularity_keep_the_digits(name, what):
    text, where, pole = FAMILIES[name]
    loss = sl.from_risk(text, where=where)
    formula = getattr(loss, what)
    f = formula.to_numpy()
    for a in (pole - 2.0**-40, pole - 2.0**-20, pole - 2.0**-7, pole - 0.25):
        want = precise(formula, INSIDE, a=a)
        assert_digits(f(INSIDE, a=a), want)
        fixed = getattr(loss.subs(a=Fraction(a)), what)
        assert_digits(fixed.to_numpy()(INSIDE), want)
    at_pole = getattr(loss.subs(a=pole), what)
    for rows in (INSIDE, EDGES):
        assert_digits(f(rows, a=pole), precise(at_pole, rows))


@pytest.mark.parametrize("a", [-1e4, -200, -2, 0.5])
def test_an_extreme_exponent_may_be_a_keyword(a):
    loss = sl.from_risk("sum(p^a)^(1/a)", where="a < 1")
    for formula in (loss.formula, loss.risk):
        assert_digits(formula.to_numpy()(POINTS, a=a), precise(formula, POINTS, a=a), 1e-11)


@pytest.mark.parametrize("name", ["log", "brier", "geometric", "norm -200", "root of product"])
def test_thousands_of_classes_neither_overflow_nor_underflow(name):
    rows = np.random.default_rng(0).dirichlet(np.ones(2000), 2)
    rows[1, 7] = 1e12
    formula = loss_of(name).formula
    assert_digits(formula.to_numpy()(rows), precise(formula, rows, digits=60))


@pytest.mark.parametrize("backend", ["numpy", "numba", "torch", "jax"])
@pytest.mark.parametrize("name", ["norm -200", "root of product"])
def test_confident_float32_rows_stay_float32_and_keep_their_digits(name, backend):
    logits = 30 * np.random.default_rng(1).normal(size=(40, 3))
    rows = np.exp(logits - logits.max(axis=1, keepdims=True)).astype(np.float32)
    rows[rows < 1e-36] = 0  # jax takes subnormal numbers for zero.
    got = exported(loss_of(name).formula, backend)(rows)
    assert got.dtype == np.float32
    want = loss_of(name).to_numpy()(rows.astype(float))
    np.testing.assert_allclose(got, want, rtol=2e-4, atol=1e-36)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("what", ["inverse_link", "fenchel_young"])
@pytest.mark.parametrize("name", ["log", "brier"])
def test_links_keep_their_tails_and_masks(name, what, backend):
    formula = getattr(loss_of(name), what)
    want = np.concatenate([precise(formula, rows) for rows in (SCORES[:-2], SCORES[-2:])])
    assert_digits(exported(formula, backend)(SCORES), want)


@pytest.mark.parametrize("backend", ["source", "torch"])
@pytest.mark.parametrize("name", ["brier", "spherical", "zero-one", "norm 1/3"])
def test_closed_antipolars_hold_at_ties_and_on_faces(name, backend):
    antipolar = loss_of(name).antipolar()
    for formula in (antipolar.homogenised, antipolar.formula):
        for rows in (POINTS[1:9], EDGES[:-1]):
            assert_digits(exported(formula, backend)(rows), precise(formula, rows))


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_formula_of_one_probability_keeps_its_digits_at_both_ends(backend):
    rows = np.array([0, 1e-300, 1e-9, 0.3, 1 - 1e-12, 1])
    for formula in (loss_of("log").weight, sl.margin_bound("exp(-v)").psi):
        want = np.concatenate([precise(formula, [row]) for row in rows])
        assert_digits(exported(formula, backend)(rows), want)


def test_a_confident_loss_keeps_its_digits_when_the_exponent_is_a_keyword():
    formula = sl.pseudospherical().formula
    assert_digits(formula.to_numpy()(INSIDE, a=7), precise(formula, INSIDE, a=7))


def test_an_arcsine_holds_up_at_the_end_of_its_domain():
    risk, rows = sl.beta_family(0.5, 0.5).risk, [(1e-9, 1), (1, 1e-12), (0.3, 0.7)]
    assert_digits(risk.to_numpy()(rows), precise(risk, rows))


def test_lambert_w_holds_at_infinity_and_at_its_branch_point():
    antipolar = sl.from_risk("-p2*log(p2)").antipolar()
    assert antipolar.homogenised.to_numpy()([0, 1]) == 0
    assert_digits(antipolar.to_numpy()([[0, 1], [1, 0]]), np.array([[np.inf, 0], [1, np.inf]]))
    rows = [(1, 1e-12), (1, 4e-5)]
    assert_digits(antipolar.to_numpy()(rows), precise(antipolar.formula, rows), 1e-11)


def test_ties_share_equally_however_the_row_is_scaled():
    assert_digits(loss_of("zero-one").to_numpy()([0.1, 0.1, 0.1]), np.full(3, 2 / 3))
    f = sl.from_risk("min(p1/3, p2/7)").to_numpy()
    assert_digits(f([[3, 7], [0.3, 0.7]]), np.array([[1 / 6, 1 / 14]] * 2))


@pytest.mark.parametrize(
    ("risk", "where", "values"),
    [
        ("(1 - exp(k sum(p log p)))/k", "k >= 0", {"k": 0}),
        ("(1 - exp(k sum(p log p)))/k", "k >= 0", {"k": 1e-15}),
        ("k (1 - exp(sum(p log p)/k))", "k > 0", {"k": 1e15}),
        ("1e15 (1 - exp(sum(p log p)/1e15))", None, {}),
        ("log(2) (1 - sum(p^a))/(1 - 2^(1 - a))", "a > 0", {"a": 1}),
        ("sum(p^a - p^b)/(b - a)", "0 < a <= 1 <= b", {"a": 1, "b": 1}),
        ("(1 - exp((a - b) sum(p log p)))/(a - b)", "a > b", {"a": 0.3 + 1e-15, "b": 0.3}),
    ],
)
def test_a_family_gives_log_loss_where_that_is_its_limit(risk, where, values):
    p = np.array([[0.2, 0.3, 0.5], [1e-6, 1e-3, 0.998999]])
    got = sl.from_risk(risk, where=where).to_numpy()(p, **values)
    np.testing.assert_allclose(got, -np.log(p), rtol=1e-10)


def test_a_divisor_that_is_no_polynomial_gives_its_limit_on_a_face():
    f = sl.from_risk("(1 - sum(p^a))/(1 - 2^(1 - a))", where="a > 0").to_numpy()
    np.testing.assert_allclose(f([0, 0.5, 0.5], a=1), [np.inf, 1, 1])


@pytest.mark.parametrize(("weight", "k"), [("exp(k p)", 0), ("1/(1 + k p)", 1e-14)])
def test_a_weight_that_tends_to_one_gives_half_the_square_loss(weight, k):
    got = sl.from_weight(weight, where="k >= 0").to_numpy()([0.3, 0.7], k=k)
    np.testing.assert_allclose(got, [0.7**2 / 2, 0.3**2 / 2], rtol=1e-10)


def test_tied_scores_share_equally_where_a_parameter_makes_the_risk_straight():
    link = sl.from_risk("3 - norm(p, a)", 2, where="a >= 1").inverse_link.to_numpy()
    assert link([0, 0], a=1).tolist() == [0.5, 0.5]


@pytest.mark.parametrize("a", [0.999, 0.99999])
def test_a_power_of_parameters_may_overflow_on_its_way_to_a_root(a):
    loss, p = sl.from_risk("p1^a + 2 p2^a + 3 p3^a", where="0 < a < 1"), [0.2, 0.3, 0.5]
    # So close to a = 1, the peak is at the third vertex to hundreds of digits.
    np.testing.assert_allclose(loss.normalised().to_numpy()(p, a=a), loss.to_numpy()(p, a=a) / 3)


def test_a_weighted_power_sum_becomes_a_maximum_at_an_infinite_exponent():
    loss = sl.from_norm("(sum_i i abs(x_i)^a)^(1/a)", 2, where="a >= 1")
    np.testing.assert_allclose(loss.to_numpy()([0.2, 0.3, 0.5], a=1), [1, 2, 2])
