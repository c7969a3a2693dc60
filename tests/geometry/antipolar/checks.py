"""Hold an antipolar against its definition, using nothing but the risk's values."""

import numpy as np
from numpy.testing import assert_allclose

from symloss.nodes import Evaluator, P, evaluate


def prices(n, count=18, seed=0):
    """Return positive vectors: level, tied, close together and far apart."""
    rng = np.random.default_rng(seed)
    spreads = np.resize([0.1, 0.5, 1.5], count)[:, None]
    x = np.exp(spreads * rng.normal(size=(count, n)))
    x[0], x[1], x[2, :-1] = 0.1, np.arange(1, n + 1), 0.3
    return x


def values_at(dual, x, parameters=None):
    at = Evaluator({P: x, **(parameters or {})}, x.shape[1])
    return at(dual.expr)[..., 0], np.broadcast_to(at.vector(dual.loss), x.shape)


def assert_is_antipolar(risk, dual, n, parameters=None):
    """The loss points at a q whose ratio is the value, and no other q near or far has less."""
    x = prices(n)
    value, loss = values_at(dual, x, parameters)

    def ratio(q):
        return (x * q).sum(-1) / evaluate(risk.expr, {P: q, **(parameters or {})}, n)

    assert (loss >= -1e-12).all()
    assert_allclose((x * loss).sum(-1), value, rtol=1e-9)
    best = np.maximum(loss, 0) / loss.sum(-1, keepdims=True)
    inside = best + 1e-14 * (1 / n - best)
    attained = ratio(best)
    assert_allclose(np.where(np.isfinite(attained), attained, ratio(inside)), value, rtol=1e-6)
    others = np.random.default_rng(1).dirichlet(np.full(n, 0.4), size=(150, 1))
    for step in (1, 1e-1, 1e-2, 1e-4):
        assert not (ratio(inside + step * (others - inside)) < value * (1 - 1e-10)).any()
    return best
