"""Agreement with other libraries, once their conventions are matched."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import symloss as sl

RNG = np.random.default_rng(1)
P = RNG.dirichlet(np.ones(4), 50)
Y = RNG.integers(4, size=50)
SCORES = 2 * RNG.normal(size=(50, 4))
LONE, BINARY = P[:, 0], Y % 2


def test_scikit_learn_agrees():
    pytest.importorskip("sklearn", minversion="1.7")  # For its Brier score of many classes.
    metrics = pytest.importorskip("sklearn.metrics")
    assert_allclose(sl.log_loss().score(Y, P), metrics.log_loss(Y, P))
    assert_allclose(sl.brier().score(Y, P), metrics.brier_score_loss(Y, P))
    assert_allclose((sl.brier() / 2).score(BINARY, LONE), metrics.brier_score_loss(BINARY, LONE))


def test_scoringrules_agrees():
    rules = pytest.importorskip("scoringrules")
    options = {"backend": "numpy"}
    assert_allclose(
        sl.ranked_probability().score(Y, P), rules.rps_score(Y + 1, P, **options).mean()
    )
    assert_allclose(
        sl.log_loss().score(BINARY, LONE), rules.log_score(BINARY, LONE, **options).mean()
    )
    assert_allclose(
        (sl.brier() / 2).score(BINARY, LONE), rules.brier_score(BINARY, LONE, **options).mean()
    )


@pytest.mark.parametrize("alpha", [1.25, 1.5, 2, 3])
def test_entmax_is_the_inverse_link_of_tsallis_over_alpha(alpha):
    torch, entmax = pytest.importorskip("torch"), pytest.importorskip("entmax")
    loss, scores = sl.tsallis(alpha) / alpha, torch.tensor(SCORES)
    want = entmax.entmax_bisect(scores, alpha, n_iter=100)
    assert_allclose(loss.inverse_link.to_numpy()(SCORES), want, atol=1e-9)
    want = entmax.entmax_bisect_loss(scores, torch.tensor(Y), alpha, 100)
    assert_allclose(loss.fenchel_young.to_numpy()(SCORES, Y), want, atol=1e-9)


def test_normmax_is_the_inverse_link_of_pseudospherical():
    torch, entmax = pytest.importorskip("torch"), pytest.importorskip("entmax")
    want = entmax.normmax_bisect(torch.tensor(SCORES), 3, n_iter=100)
    assert_allclose(sl.pseudospherical(3).inverse_link.to_numpy()(SCORES), want, atol=1e-8)


def test_optax_agrees():
    losses = pytest.importorskip("optax.losses")
    want = losses.softmax_cross_entropy_with_integer_labels(SCORES, Y)
    assert_allclose(sl.log_loss().fenchel_young.to_numpy()(SCORES, Y), want, atol=1e-5)
    want = losses.multiclass_sparsemax_loss(SCORES, Y)
    assert_allclose((sl.brier() / 2).fenchel_young.to_numpy()(SCORES, Y), want, atol=1e-5)
