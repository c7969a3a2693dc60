"""The levels of sparsemax and 1.5-entmax, by each method that the shape of the scores selects."""

import numpy as np
import pytest

import symloss as sl


def by_bisection(v, a):
    z = v - v.max(axis=1, keepdims=True)
    low, high = np.full((len(v), 1), -a / (a - 1)), np.zeros((len(v), 1))
    for _ in range(60):
        level = (low + high) / 2
        q = np.maximum(0, (a - 1) / a * (z - level)) ** (1 / (a - 1))
        is_low = q.sum(axis=1, keepdims=True) > 1
        low, high = np.where(is_low, level, low), np.where(is_low, high, level)
    return q


def scores(rows, n, spread):
    """Return random rows, then rows with ties, with classes just at the level, and with masks."""
    v = np.random.default_rng(n).normal(size=(rows, n)) * spread
    v[1::4] = np.round(v[1::4])
    v[2, :], v[3, 1:] = 0, -np.inf
    v[4, 0], v[4, 1:], v[5, 0], v[5, 1:] = 3, 0, 2, 0
    v[6::7, ::2] = -np.inf
    return v


@pytest.mark.parametrize("a", [2, 1.5])
@pytest.mark.parametrize("spread", [0.01, 2, 30])
@pytest.mark.parametrize(("rows", "n"), [(8, 5), (400, 16), (60, 100), (8, 3000)])
def test_a_level_agrees_with_bisection(a, spread, rows, n):
    v = scores(rows, n, spread)
    found = sl.tsallis(a).inverse_link.to_numpy()(v)
    np.testing.assert_allclose(found, by_bisection(v, a), rtol=0, atol=1e-14)


def test_torch_finds_the_level_of_squares_and_its_derivatives():
    torch = pytest.importorskip("torch")
    v, link = scores(8, 5, 2), sl.tsallis(1.5).inverse_link.to_torch()
    np.testing.assert_allclose(link(torch.tensor(v)), by_bisection(v, 1.5), rtol=0, atol=1e-14)
    smooth = torch.tensor(v[[0, 2, 7]], requires_grad=True)
    assert torch.autograd.gradcheck(link, smooth)
    assert torch.autograd.gradgradcheck(link, smooth)


@pytest.mark.parametrize("loss", [sl.tsallis(1.5), sl.tsallis(1.5) / 1.5, sl.spherical()])
def test_a_level_of_squares_needs_no_solver(loss):
    assert "root_of" not in loss.inverse_link.source()
