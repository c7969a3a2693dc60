"""Derivatives in rows where floats lack the digits or the range."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose

import symloss as sl
from tests.export.arrays.examples import precise

ROWS = np.array([[1e-14, 0.4, 0.6], [0.2, 0.3, 0.5]])


def tsallis_antipolar(x1, x2, x3, a):
    """The least cost of a unit of risk, where the dearest class has no weight."""

    def cost(t):
        return (x1 * (1 - t) + x2 * t) * (a - 1) / (1 - (1 - t) ** a - t**a)

    def slope(u):
        return mpmath.diff(lambda u: mpmath.log(cost(mpmath.exp(u))), u)

    return cost(mpmath.exp(mpmath.findroot(slope, (-25, -10), solver="anderson", tol=1e-150)))


@pytest.fixture(scope="module")
def formula():
    return sl.tsallis().antipolar().homogenised


@pytest.fixture(scope="module")
def wanted():
    """The gradient and the Hessian in the logarithms of x1, x2 and a, at the first row."""

    def value(u, v, w):
        x1, x2, x3 = map(mpmath.mpf, ROWS[0])
        return tsallis_antipolar(x1 * mpmath.exp(u), x2 * mpmath.exp(v), x3, 3 * mpmath.exp(w))

    def slope(*units):
        return float(mpmath.diff(value, (0, 0, 0), sum(units).tolist(), h=mpmath.mpf("1e-15")))

    units = np.eye(3, dtype=int)
    with mpmath.workdps(100):
        return [slope(u) for u in units], [[slope(u, v) for v in units] for u in units]


def in_logarithms(xp, f):
    def value(logs):
        scales = xp.exp(logs)
        x = xp.asarray(ROWS) * xp.stack([scales[0], scales[1], scales[2] ** 0])
        return f(x, a=3 * scales[2])[0]

    return value


@pytest.mark.parametrize("outer", ["jacrev", "jacfwd"])
@pytest.mark.parametrize("inner", ["jacrev", "jacfwd"])
def test_torch_has_them_in_every_mode(formula, wanted, outer, inner, torch):
    first = getattr(torch.func, inner)(in_logarithms(torch, formula.to_torch()))
    zeros = torch.zeros(3, dtype=torch.float64)
    assert_allclose(first(zeros), wanted[0], rtol=1e-10)
    assert_allclose(getattr(torch.func, outer)(first)(zeros), wanted[1], rtol=1e-10)


def test_jax_has_them_under_jit(formula, wanted, jax):
    f = formula.subs(a=3).to_jax()
    value = in_logarithms(jax.numpy, lambda x, a: f(x))
    found = jax.jit(jax.hessian(value))(np.zeros(3))
    assert_allclose(found[:2, :2], np.array(wanted[1])[:2, :2], rtol=1e-10)


@pytest.mark.parametrize("risk", ["1 - sum(p^3)", "-sum(p log p + (1 - p) log(1 - p))"])
def test_an_antipolar_has_its_loss_as_gradient_at_a_cheap_class(risk, torch):
    dual = sl.from_risk(risk).antipolar()
    x = torch.tensor(np.r_[1e-9, np.linspace(1, 2, 69)], requires_grad=True)
    (gradient,) = torch.autograd.grad(dual.homogenised.to_torch()(x), x)
    assert_allclose(gradient, dual.to_numpy()(x.detach().numpy()), rtol=1e-10, atol=1e-12)


def test_the_jacobian_of_a_loss_is_symmetric_and_has_the_point_in_its_kernel(torch):
    loss = sl.from_risk("1 - sum(p^2) - sum(p log p)").antipolar().to_torch()
    x = torch.tensor([3e-14, 0.9, 1.1], dtype=torch.float64)
    scaled = x * torch.autograd.functional.jacobian(loss, x) * x[:, None]
    assert scaled[0, 0] < -0.1 * x[0] * loss(x)[0]
    assert_allclose(scaled, scaled.T, rtol=1e-9)
    assert_allclose(scaled.sum(1) / scaled.abs().sum(1), 0, atol=1e-9)


@pytest.mark.parametrize(
    "risk", ["sum(p^-2)^(-1/2)", "prod(p)^(1/n)", "sqrt(-sum(p log p) (1 - sum(p^2)))"]
)
@pytest.mark.parametrize(
    "x", [np.array([1e-120, 1, 2]), np.array([1e-250, 1e-130, 1]), np.float32([1e-30, 1e-18, 1])]
)
def test_the_gradient_in_a_tiny_entry_is_its_loss(risk, x, torch, jax):
    loss, tensor = sl.from_risk(risk), torch.tensor(x, requires_grad=True)
    want = precise(loss.formula, x)
    loss.homogenised.to_torch()(tensor).backward()
    assert_allclose(tensor.grad, want, rtol=1e-6, atol=1e-12)
    assert_allclose(jax.grad(loss.homogenised.to_jax())(x), want, rtol=1e-6, atol=1e-12)


def test_a_gradient_beyond_single_precision_leaves_a_softmax_finite(torch):
    logits = torch.tensor([0.0, 70.0], requires_grad=True)
    sl.tsallis("1/2").to_torch()(logits.softmax(-1), 0).backward()
    assert -np.inf < logits.grad[0] < 0 <= logits.grad[1] < np.inf


def test_a_closed_loss_that_cancels_beyond_floats_keeps_the_digits_of_its_gradient(torch):
    loss, p = sl.from_risk("sum(sin(pi cumsum(p)))"), [4.3e-9, 1, 1e-7]

    def homogenised(*x):
        cuts = (x[0], x[0] + x[1])
        return sum(x) * sum(mpmath.sin(mpmath.pi * cut / sum(x)) for cut in cuts)

    with mpmath.workdps(80):
        orders = np.add((0, 1, 0), np.eye(3, dtype=int))
        want = [float(mpmath.diff(homogenised, p, order.tolist())) for order in orders]
    tensor = torch.tensor(p, dtype=torch.float64, requires_grad=True)
    loss.to_torch()(tensor, 1).backward()
    assert_allclose(tensor.grad, want, rtol=1e-10)


def test_a_link_that_rests_at_a_vertex_has_no_curvature(torch):
    loss = sl.m_sum("(sqrt(p1) + sqrt(p2))^2", [sl.brier(), sl.zero_one()])
    link, scores = loss.inverse_link.to_torch(), torch.tensor([-18.0, -4.0, -12.0]).double()
    assert link(scores).tolist() == [0, 1, 0]
    assert not torch.autograd.functional.hessian(lambda v: link(v)[0], scores).any()
