import mpmath
import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose

import symloss as sl

PAIRS = [(0.3, 0.4), (-0.9, -0.7), (30.2, 0.1), (-0.3, 7.1)]


def first_loss(a, b, p1, p2):
    """The integral of t times the weight up to p2, in the logarithm of the odds."""

    def integrand(z):
        return (1 + mpmath.exp(-z)) ** -(b + 1) * (1 + mpmath.exp(z)) ** -a

    top = mpmath.log(p2) - mpmath.log(p1)
    return float(mpmath.quad(integrand, [top - 2.0**k + 1 for k in range(10, -1, -1)]))


@pytest.mark.parametrize(("a", "b"), PAIRS)
def test_partial_losses_are_integrals_of_the_weight(a, b):
    loss, rows = sl.beta_family(a, b), [(1e-9, 1 - 1e-9), (0.25, 0.75), (0.5, 0.5), (0.9, 0.1)]
    expected = [(first_loss(a, b, *p), first_loss(b, a, *p[::-1])) for p in rows]
    assert_allclose(loss.to_numpy()(rows), expected, rtol=1e-9, atol=1e-20)
    assert_allclose([float(entry) for entry in loss(rows[1])], expected[1], rtol=1e-9, atol=1e-20)


def test_a_loss_is_infinite_at_an_end_only_where_its_exponent_is_negative():
    loss, ends = sl.beta_family(-0.3, 0.4), [[0, 1], [1, 0]]
    whole = float(mpmath.beta(0.7, 0.4))
    assert_allclose(loss.to_numpy()(ends), [[np.inf, 0], [0, whole]])
    assert [loss(p)[k].evalf() for k, p in enumerate(ends)] == [sympy.oo, pytest.approx(whole)]
    assert [loss.risk(p) for p in ends] == [0, 0]


def test_torch_differentiates_the_risk_back_to_the_weight():
    torch = pytest.importorskip("torch")
    p = torch.tensor([0.01, 0.4, 0.6, 0.99], dtype=torch.float64, requires_grad=True)
    risk = sl.beta_family(0.3, -0.4).risk.to_torch()(torch.stack([1 - p, p], dim=-1))
    (slope,) = torch.autograd.grad(risk.sum(), p, create_graph=True)
    (bend,) = torch.autograd.grad(slope.sum(), p)
    assert_allclose(-bend, ((1 - p) ** -0.7 * p**-1.4).detach(), rtol=1e-10)


def test_such_terms_add_to_elementary_ones():
    loss = sl.from_weight("(1 + p^2)/(p^0.3 (1 - p)^0.6) + 1/p")
    assert float(loss.weight("1/4")) == pytest.approx(17 / 16 / 0.25**0.3 / 0.75**0.6 + 4)
    assert loss.risk([0, 1]) == loss.risk([1, 0]) == 0


def test_the_printed_risk_reads_back():
    loss = sl.beta_family(0.3, 0.4)
    for source in (str(loss.risk), loss.risk.latex(), loss.risk.expr.doit()):
        assert sl.from_risk(source) == loss


def test_the_antipolar_loss_undoes_the_loss():
    loss = sl.beta_family(0.3, 0.4)
    forecast = loss.antipolar().to_numpy()(loss.to_numpy()([0.3, 0.7]))
    assert_allclose(forecast / forecast.sum(), [0.3, 0.7])


@pytest.mark.parametrize("text", ["IncompleteBeta(p, a, 1/2)", "IncompleteBeta(p, 1/2, 0)"])
def test_the_exponents_must_be_numbers_in_range(text):
    with pytest.raises(sl.SymlossError, match="needs numbers"):
        sl.from_risk(text)
