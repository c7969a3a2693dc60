"""Exported roots and optima: their values, and their derivatives in torch and jax."""

from functools import cache

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose

import symloss as sl

SMOOTH = "1 - norm(p, 2) + a*(1 - sum(p^3))"
KINKED = "1 - max(p) + a*(1 - norm(p, 2)) - sum(p*log(p))/9"
FORMULAS = {
    "one root": lambda: sl.from_risk("a - sum(p*log(p))", where="a > 0").antipolar().formula,
    "a root on faces": lambda: sl.from_risk("1 - sum(p^a)", where="a > 1").antipolar().formula,
    "nested roots": lambda: (
        sl.from_risk("a*(1 - sum(p^2)) - sum(p*log(p))", where="a > 0").antipolar().homogenised
    ),
    "an optimum": lambda: sl.from_risk(SMOOTH, where="a > 0").antipolar().homogenised,
    "its point": lambda: sl.from_risk(SMOOTH, where="a > 0").antipolar().formula,
    "an optimum on a kink": lambda: sl.from_risk(KINKED, where="a > 0").antipolar().homogenised,
    "its point on a kink": lambda: sl.from_risk(KINKED, where="a > 0").antipolar().formula,
    "a sparse link": lambda: sl.from_risk("1 - sum(p^a)", where="a > 1").inverse_link,
    "a link by definition": lambda: sl.from_risk(SMOOTH, where="a > 0").inverse_link,
    "entrywise roots": lambda: (
        sl.from_risk("sum(sqrt(p)) - a*sum(p*log(p))", where="a > 0").inverse_link
    ),
    "a root at an end": lambda: (
        sl.from_risk("p1*p2*(a + p1/3) + sin(pi*p1)/99", where="a > 1").inverse_link
    ),
}
POINTS = np.array([[1.0, 1.1, 1.25], [0.5, 0.7, 6.0]])
A = 1.4


@cache
def case(name):
    """Return a formula, and points that put its solution inside the simplex and on a face."""
    return FORMULAS[name](), POINTS[:, 1:] if name == "a root at an end" else POINTS


@pytest.mark.parametrize("name", FORMULAS)
def test_numpy_agrees_with_the_exact_value(name):
    formula, points = case(name)
    exact = [
        np.array(sympy.N(formula.subs(a=A)(list(x)), 20), dtype=float).squeeze() for x in points
    ]
    assert_allclose(formula.to_numpy()(points, a=A), exact, rtol=1e-11)


@pytest.mark.parametrize("name", FORMULAS)
def test_torch_has_first_and_second_derivatives(name):
    torch = pytest.importorskip("torch")
    formula, points = case(name)
    function = formula.to_torch()
    inputs = [torch.tensor(part, dtype=torch.float64, requires_grad=True) for part in (points, A)]
    assert_allclose(function(inputs[0], a=A).detach(), formula.to_numpy()(points, a=A), rtol=1e-12)
    for check in (torch.autograd.gradcheck, torch.autograd.gradgradcheck):
        assert check(
            lambda x, a: function(x, a=a), inputs, eps=1e-5, atol=1e-6, rtol=1e-5, fast_mode=True
        )


@pytest.mark.parametrize("name", ["one root", "nested roots", "its point", "its point on a kink"])
def test_third_derivatives_are_right_and_fourth_ones_are_refused(name):
    torch = pytest.importorskip("torch")
    formula, points = case(name)
    function, start = formula.to_torch(), torch.tensor(points[0])

    def derivative(order, at):
        s = torch.tensor(at, dtype=torch.float64, requires_grad=True)
        value = function(start + s * start.sin(), a=A + s).sum()
        for _ in range(order):
            (value,) = torch.autograd.grad(value, s, create_graph=True)
        return value.item()

    difference = (derivative(2, 1e-4) - derivative(2, -1e-4)) / 2e-4
    assert_allclose(derivative(3, 0.0), difference, rtol=1e-5)
    with pytest.raises(sl.SymlossError, match="order 3"):
        derivative(4, 0.0)


@pytest.mark.parametrize(
    "name", ["one root", "its point", "its point on a kink", "entrywise roots"]
)
def test_jax_differentiates_under_jit_and_vmap(name, jax):
    formula, points = case(name)
    plain, step = formula.to_numpy(), 1e-5
    function = formula.to_jax()
    slopes = jax.jit(jax.vmap(jax.jacfwd(lambda a, x: function(x, a=a)), (None, 0)))(A, points)
    differences = (plain(points, a=A + step) - plain(points, a=A - step)) / (2 * step)
    assert_allclose(slopes, differences, atol=1e-7)


@pytest.mark.parametrize("name", ["a sparse link", "its point", "its point on a kink"])
def test_single_precision_has_the_same_gradient(name):
    torch = pytest.importorskip("torch")
    formula, points = case(name)
    gradients = []
    for dtype in (torch.float32, torch.float64):
        x = torch.tensor(points, dtype=dtype, requires_grad=True)
        gradients += torch.autograd.grad(formula.to_torch()(x, a=A)[:, 0].sum(), x)
    assert gradients[0].dtype == torch.float32
    assert_allclose(*gradients, atol=1e-3)


@pytest.mark.parametrize("name", ["nested roots", "its point"])
def test_the_source_runs_by_itself(name):
    formula, points = case(name)
    module = {}
    exec(formula.source(), module)
    function = module[module["__all__"][0]]
    assert_allclose(function(points, a=A), formula.to_numpy()(points, a=A), rtol=1e-13)


@pytest.mark.parametrize("n", [3, 16, 500])
@pytest.mark.parametrize("power", [2, 1.5, 3])
def test_a_sparse_link_meets_its_conditions_on_large_batches(power, n):
    scores = np.random.default_rng(n).normal(size=(6000 // n, n)) * 2
    scores[0], scores[1, 1:] = 0, -np.inf
    q = sl.tsallis(power).inverse_link.to_numpy()(scores)
    gain = scores - power / (power - 1) * q ** (power - 1)
    assert_allclose(q.sum(axis=1), 1, rtol=1e-10)
    assert_allclose((gain - gain.max(axis=1, keepdims=True))[q > 0], 0, atol=1e-12)


def test_a_root_that_cancels_in_floats_keeps_its_digits():
    formula = sl.log_loss().antipolar().homogenised
    x = [1e-12, 1, 1.5]
    assert_allclose(formula.to_numpy()(x), float(sympy.N(formula(x), 20)), rtol=1e-13)
    assert formula.to_numpy()([0, 1, 1.5]) == 0


def test_a_masked_score_puts_a_root_at_the_end_of_its_bracket():
    link = sl.beta_family(0.3, 0.4).inverse_link.to_numpy()
    assert link([[0, -np.inf], [-np.inf, 0]]).tolist() == [[1, 0], [0, 1]]
