"""Programs whose costs or scores are many orders of magnitude apart."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import symloss as sl
from symloss.nodes.solving import effort
from symloss.numeric.widening import narrowed

DUAL_SUMS = {
    "roots inside": ("sqrt(p1 p2)", ["-sum(p log p)", "1 - norm(p, 2)"]),
    "a program inside": ("p1 + 2 p2", ["1 - norm(p, 2) - sum(p log p)", "1 - sum(p^2)"]),
}


def dual_sum(name):
    outer, parts = DUAL_SUMS[name]
    return sl.dual_m_sum(outer, [sl.from_risk(part) for part in parts])


@pytest.mark.parametrize("name", DUAL_SUMS)
@pytest.mark.parametrize("p", [(1e-30, 0.3, 0.7), (1e-9, 1e-6, 1)])
def test_the_antipolar_takes_a_loss_back_to_its_forecast(name, p):
    loss = dual_sum(name)
    x = loss.to_numpy()(p)
    assert_allclose(loss.antipolar().to_numpy()(x) * (x @ p), p, rtol=1e-10)


def test_a_row_that_uses_up_its_steps_is_refused_only_if_it_is_far_apart(monkeypatch):
    monkeypatch.setattr(effort, "_STEPS_A_ROW", 1)
    f = dual_sum("a program inside").to_numpy()
    assert np.isfinite(f([0.25, 0.25, 0.5])).all()
    with pytest.raises(sl.SymlossError, match="too many steps"):
        f([1e-40, 0.25, 0.75])


@pytest.mark.parametrize("lead", [3e9, 1e12, 1e15])
@pytest.mark.parametrize("third", [-1e6, -1e3, -1])
def test_a_cusp_at_a_vertex_leaves_the_runner_up_its_share(lead, third):
    # With a share s the risk is about sqrt(2 s), and its slope equals the lead.
    found = sl.from_risk("sqrt(1 - sum(p^2))").inverse_link.to_numpy()([third, 0, lead])
    assert_allclose(found, [0, 0.5 / lead**2, 1], rtol=1e-12)


def test_narrowing_shortens_the_longest_gaps_and_keeps_the_order():
    assert_allclose(narrowed(np.array([50.0, 0, 1, 20]), 5), [5, 0, 1, 3])


@pytest.mark.parametrize("lead", [3.5e25, 1e40])
def test_a_geometric_mean_keeps_every_class_in_play(lead):
    # With shares s the mean's slope is s^(-1/5)/5.
    link = sl.from_risk("1 - sum(p^2) + prod(p)^(1/n)").inverse_link.to_numpy()
    assert_allclose(link([lead, 0, 0, 0, 0])[1:], (5 * lead) ** -5.0, rtol=1e-11)
