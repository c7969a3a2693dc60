"""The rows that fill a training run keep their digits in floats, without the slow last stages."""

import numpy as np
import pytest

import symloss as sl
from symloss.export.arrays.runtime.calling import Call
from tests.export.arrays.examples import assert_digits, exported, precise

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

LEADS = [(lead, 0.0, -0.25) for lead in (0.5, 1.9, 3.75, 9.0, 25.0)]
NEAR_VERTEX = [(1.0, small, small / 3) for small in (0.05, 1e-3, 1e-7, 1e-30)]
CONFIDENT = {
    "a high power of a clip": (lambda: sl.tsallis("11/10").fenchel_young, LEADS[:4]),
    "a tail": (lambda: (sl.log_loss() + sl.brier()).fenchel_young, LEADS),
    "a norm": (lambda: sl.pseudospherical(3).fenchel_young, [(0.999, 0, -0.25), (0.5, 0, 0.25)]),
    "nearly a softmax": (lambda: sl.tsallis("1001/1000").fenchel_young, LEADS),
    "a flat polynomial": (lambda: sl.from_risk("sum(p - 2 p^3 + p^4)").formula, NEAR_VERTEX),
    "a flat wave": (lambda: sl.from_risk("sum(sin(pi p))").formula, NEAR_VERTEX),
}


@pytest.fixture
def floats_alone(monkeypatch):
    monkeypatch.delattr(Call, "_mended")


@pytest.mark.parametrize("backend", ["numpy", "torch"])
@pytest.mark.parametrize("name", CONFIDENT)
def test_a_small_loss_keeps_its_digits(name, backend, floats_alone):
    make, rows = CONFIDENT[name]
    formula = make()
    assert_digits(exported(formula, backend)(rows), precise(formula, rows, digits=150))


@pytest.mark.parametrize("a", [1.25, 1.5, 3])
def test_a_leader_that_takes_all_has_no_loss(a, floats_alone):
    scores = [(40.0, 0.3, -7.0), (0.1, 12.7, 0.2)]
    for f, values in ((sl.tsallis(a), {}), (sl.tsallis(), {"a": a})):
        assert list(f.fenchel_young.to_numpy()(scores, [0, 1], **values)) == [0, 0]


def test_a_slope_with_a_pole_at_certainty_has_a_tail():
    f = sl.from_risk("-sum(p log p + (1 - p) log(1 - p))").fenchel_young.to_numpy()
    # The leader lacks s, each other class has s/2, and the logits differ by the lead.
    assert f([200, 0, 0], 0) == pytest.approx(2 * np.sqrt(2) * np.exp(-100), rel=1e-12, abs=0)


def test_at_a_removable_singularity_a_root_gives_the_softmax_and_its_gradient():
    torch = pytest.importorskip("torch")
    scores = torch.tensor([[1, 0, -1], [1, -np.inf, 0]], dtype=float, requires_grad=True)
    softmax, loss = scores.detach().softmax(-1).numpy(), sl.tsallis()
    assert_digits(loss.inverse_link.to_numpy()(scores.detach().numpy(), a=1), softmax)
    loss.fenchel_young.to_torch()(scores, [0, 0], a=1).sum().backward()
    np.testing.assert_allclose(scores.grad, softmax - (1, 0, 0), atol=1e-5)
