"""Roots that lie nearer to a kink than floats can tell."""

import mpmath
import numpy as np
import pytest
import sympy

import symloss as sl

SCORES = np.random.default_rng(3).normal(size=(300, 7)) * 0.4


def scores_of(p, a):
    """Return scores whose inverse link is p. A class with no weight gets a lower one."""
    return np.where(p > 0, a / (a - 1) * p ** (a - 1), -1.0)


def by_bisection(v, a):
    with mpmath.workdps(150):
        a, low, high = mpmath.mpf(a), mpmath.mpf(max(v)) - 3, mpmath.mpf(max(v))
        for _ in range(480):
            level = (low + high) / 2
            q = [max(0, (a - 1) / a * (score - level)) ** (1 / (a - 1)) for score in v]
            low, high = (level, high) if sum(q) > 1 else (low, level)
        return np.array(q, float)


@pytest.mark.parametrize("a", [2.5, 3, 5, 10])
def test_a_steep_inverse_link_is_right_to_rounding(a):
    for found in (
        sl.tsallis(a).inverse_link.to_numpy()(SCORES),
        sl.tsallis("a").inverse_link.to_numpy()(SCORES, a=a),
    ):
        np.testing.assert_allclose(found.sum(axis=1), 1, rtol=0, atol=1e-14)
        for row in np.argsort(np.where(found > 0, found, 1).min(axis=1))[:2]:
            np.testing.assert_allclose(found[row], by_bisection(SCORES[row], a), atol=1e-14)


@pytest.mark.parametrize("n", [4, 200])
def test_a_weight_whose_power_is_below_rounding_is_kept(n):
    p = np.zeros((3, n))
    p[:, :3] = [[0.99, 0.01, 0], [0.998, 0.001, 0.001], [0.5, 0.5, 0]]
    v = scores_of(p, 10)
    v[0, -1] = -np.inf
    np.testing.assert_allclose(sl.tsallis(10).inverse_link.to_numpy()(v), p, atol=1e-14)


@pytest.mark.parametrize("text", ["1 - sum(p^3)", "1 - sum(p^6)", "3 - p1^5 - 2 p2^5 - 3 p3^5"])
def test_a_steep_antipolar_is_the_cost_of_its_minimiser(text):
    loss, x = sl.from_risk(text, n=3), np.exp(SCORES[:, :3])
    q = loss.antipolar().to_numpy()(x)
    np.testing.assert_allclose(loss.homogenised.to_numpy()(q), 1, rtol=1e-12)
    value = loss.antipolar().homogenised.to_numpy()(x)
    np.testing.assert_allclose((q * x).sum(axis=1), value, rtol=1e-13)


@pytest.mark.parametrize("v", [[0.3, 0.1, -2.0], [0.0, 0.0, 0.0], [0.5, 0.2, 0.2]])
def test_derivatives_hold_through_a_steep_root_and_at_ties(v):
    torch = pytest.importorskip("torch")
    link = sl.tsallis(3).inverse_link.to_torch()
    v = torch.tensor(v, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(link, v)
    assert torch.autograd.gradgradcheck(link, v)
    a = torch.tensor(3.5, dtype=torch.float64, requires_grad=True)
    family = sl.tsallis("a").inverse_link.to_torch()
    assert torch.autograd.gradcheck(lambda v, a: family(v, a=a), (v, a))


def test_a_steep_root_goes_through_jit_and_vmap():
    jax = pytest.importorskip("jax")
    link = sl.tsallis(4).inverse_link
    found = jax.jit(jax.vmap(link.to_jax()))(SCORES[:5])
    np.testing.assert_allclose(found, link.to_numpy()(SCORES[:5]), atol=1e-5)


@pytest.mark.parametrize("ratio", [1e4, 1e6, 1e9])
def test_a_weight_that_is_small_because_its_cost_is_high_keeps_its_digits(ratio):
    dual, x = sl.from_risk("1 - sum(p^4)").antipolar(), [1, ratio, 2 * ratio]
    exact = np.array(dual(x).n(20), float).ravel()
    np.testing.assert_allclose(dual.to_numpy()(x), exact, rtol=2e-12)


@pytest.mark.parametrize("risk", ["1 - sum(p^8)", "atan(-sum(p log p))", "sum(p - p^2 - p log p)"])
def test_a_root_whose_residual_is_all_rounding_error_is_found_again(risk):
    dual, x = sl.from_risk(risk).antipolar().homogenised, [1, 1.3, 0.8e-12]
    assert dual.to_numpy()(x) == pytest.approx(float(dual(x)), rel=1e-12)


def test_a_summand_with_a_pole_at_one_keeps_the_digits_of_a_cheap_class():
    dual, x = sl.from_risk("sum(sqrt(1 - p^2))").antipolar().homogenised, [1e-5, 1.3, 0.8]
    assert dual.to_numpy()(x) == pytest.approx(float(dual(x)), rel=1e-12, abs=0)


HIGH_POWERS = ["1 - sum(p^40)", "1 - sum(p^200)", "1 - sum(i p_i^100)/3", "2 - sum(p^40 + p^41)"]


def as_floats(exact):
    return np.array(sympy.N(exact, 20), float).ravel()


@pytest.mark.parametrize("text", HIGH_POWERS)
def test_an_exact_inverse_link_keeps_a_weight_whose_power_is_tiny(text):
    loss, v = sl.from_risk(text, 3), np.array([0, 1, 30])
    q = as_floats(loss.inverse_link(v))
    np.testing.assert_allclose(q.sum(), 1, rtol=1e-14)
    np.testing.assert_allclose(np.diff(loss.link.to_numpy()(q))[1], 29, rtol=1e-12)


@pytest.mark.parametrize("text", HIGH_POWERS[:3])
@pytest.mark.parametrize("x", [(1, 2, 2), (1, 50, 60)])
def test_the_antipolar_of_a_high_power_has_a_risk_of_one(text, x):
    loss = sl.from_risk(text, 3)
    for q in (as_floats(loss.antipolar()(x)), loss.antipolar().to_numpy()(x)):
        np.testing.assert_allclose(loss.homogenised.to_numpy()(q), 1, rtol=1e-12)
        np.testing.assert_allclose(np.ptp((loss.to_numpy()(q) / x)[q > 0]), 0, atol=1e-12)


def test_an_exact_inverse_link_of_many_classes_keeps_that_weight():
    q = as_floats(sl.from_risk("-sum(p^40)").inverse_link([30, 1, *[0] * 70]))
    np.testing.assert_allclose(q[:3], [(29 / 40) ** (1 / 39), 1 - q[0], 0], rtol=1e-12)


@pytest.mark.parametrize("k", [60, 200])
def test_a_root_beside_a_singular_end_of_its_bracket_keeps_the_leader(k):
    loss, v = sl.from_risk(f"sum(tanh({k} p))", 3), np.array([0, 0.125, 0.5])
    q = as_floats(loss.inverse_link(v))
    np.testing.assert_allclose(q.sum(), 1, rtol=1e-14)
    np.testing.assert_allclose(as_floats(loss.fenchel_young(v)), v @ q + np.tanh(k * q).sum() - v)


def test_nested_roots_that_overflow_are_not_taken_for_an_end():
    loss, x = sl.from_risk("sum(tanh(200 p)) - tanh(200)", 3), np.array([1, 2, 3])
    small = np.linspace(0.001, 0.05, 400)
    q = np.array([(1 - a - b, a, b) for a in small for b in small])
    least = (q @ x / (np.tanh(200 * q).sum(axis=1) - 1)).min()
    np.testing.assert_allclose(loss.antipolar().homogenised.to_numpy()(x), least, rtol=1e-4)


def test_a_weight_whose_lambert_function_underflows_is_kept():
    q = sl.from_risk("-sum(p log p)/1000 - sum(p^20)").inverse_link.to_numpy()([0, 0.125, 0.5])
    np.testing.assert_allclose(np.diff(np.log(q) / 1000 + 20 * q**19), [0.125, 0.375], rtol=1e-12)


def test_a_weight_is_kept_when_its_power_is_given_last():
    general, loss = sl.from_risk("1 - sum(p^a)", where="a > 1"), sl.from_risk("1 - sum(p^40)")
    x, v = [1, 50, 60], [0, 1, 30]
    found = general.antipolar()(x).subs("a", 40), general.inverse_link(v).subs("a", 40)
    expected = loss.antipolar().to_numpy()(x), loss.inverse_link.to_numpy()(v)
    np.testing.assert_allclose(list(map(as_floats, found)), expected, rtol=1e-12)


def test_a_maximiser_keeps_that_weight():
    q = as_floats(sl.from_risk("1 - sum(p^40) + p2 + 30 p3", 3).maximiser)
    np.testing.assert_allclose(q, [0, 1 - q[2], (29 / 40) ** (1 / 39)], rtol=1e-12)


def test_a_multiple_root_within_does_not_put_the_outer_one_on_the_wrong_side():
    q = as_floats(sl.from_risk("-sum((1 - p)^9)").inverse_link([0, "-899/100", "-899/100"]))
    np.testing.assert_allclose([q.sum(), np.ptp(9 * (1 - q) ** 8)], [1, 8.99], rtol=1e-13)
