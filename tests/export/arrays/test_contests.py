"""Pieces that are equal in floats tie on their kink, and not where a tiny entry parts them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import symloss as sl
from symloss.export.arrays.runtime.calling import Call
from tests.export.arrays.examples import BACKENDS, assert_digits, exported, precise

ROWS = np.array(
    [
        (0.4, 0.6, 1e-17),
        (1, 1e-17, 8e-18),
        (1e-39, 1, 1e-31),
        (1e-21, 1, 4e-18),
        (2e-9, 1e-9, 1),
        (1, 0, 1e-25),
        (1, 0, 0),
    ]
)
RISKS = (
    "1 - max(cumsum(p) (cumsum(p) - 1))",
    "min(1 - sum(p^2), 2 (1 - max(p)))",
    "min(sum(sqrt(p)), 1 + 3 p1)",
    "min(sqrt(p1 + p2), 1 - p3/4)",
    "min(sqrt(1 + p))",
    "min(1 + p1 p2/(p1 + p2), 1 + p3)",
    "min(1 - max(0, p1 + p2 - 1 + p3/2), 1 - p3/9)",
)


@pytest.mark.parametrize("risk", RISKS)
def test_a_tiny_entry_picks_the_piece(risk):
    loss = sl.from_risk(risk, 3)
    assert_digits(loss.to_numpy()(ROWS), precise(loss.formula, ROWS))


def test_a_parameter_ties_with_a_rounded_piece():
    f = sl.from_risk("min(c p, d)", where="c, d > 0").to_numpy()
    assert_allclose(f([0.8, 0.2], c=0.7, d=0.14), [0.07, 0.42])


@pytest.mark.parametrize("backend", BACKENDS)
def test_it_does_in_every_back_end(backend):
    f = exported(sl.from_risk("min(p1 + p2, 1 - p3^2)", 3).formula, backend)
    assert_digits(f(ROWS[:1]), np.array([[1.0, 1, 0]]))


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    "risk",
    [
        "min(1/2, 1 - p1, 1 - p2)",
        "Piecewise((1 - p1, p1 > 1/2), (1 - p2, p2 > 1/2), (1/2, True))",
        "sum((1 - p) [p > 1/2]) + prod([p <= 1/2])/2",
    ],
)
def test_a_tie_on_a_face_is_broken_by_the_step_inwards(risk, backend):
    f = exported(sl.from_risk(risk, 3).formula, backend)
    rows = np.array([(1.0, 1, 0), (2, 1, 1), (3, 1, 1)])
    assert_allclose(f(rows), [(0.5, 0.5, 0.5), (0.25, 0.75, 0.75), (0, 1, 1)], atol=1e-15)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("risk", ["sum(min(p, 2 p))", "min(p3, 1/n, 1/4 + p3)"])
def test_pieces_that_differ_by_a_constant_are_compared(risk, backend):
    loss, rows = sl.from_risk(risk), np.array([(1.0, 1, 0), (2, 1, 1), (1, 1, 2)])
    assert_allclose(exported(loss.formula, backend)(rows), precise(loss.formula, rows))


@pytest.mark.parametrize("risk", RISKS)
def test_it_picks_the_slope_of_the_risk(risk):
    torch = pytest.importorskip("torch")
    loss, x = sl.from_risk(risk, 3), torch.tensor(ROWS[:5], requires_grad=True)
    loss.homogenised.to_torch()(x).sum().backward()
    assert_allclose(x.grad, precise(loss.formula, ROWS[:5]), rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize(
    ("risk", "row", "tied"),
    [
        ("min(p1 + p2, 3 p3)", (0.1, 0.2, 0.1), (0.5, 0.5, 1.5)),
        ("min(p + 1/4 - p^2/2)", (0.1, 0.1, 0.8), (0.705, 0.705, 0.255)),
    ],
)
def test_a_row_on_a_kink_ties_in_floats(risk, row, tied, monkeypatch):
    monkeypatch.delattr(Call, "_mended")
    assert_allclose(sl.from_risk(risk, 3).to_numpy()(row), tied)


@pytest.mark.parametrize("scale", [1, 0.1, 3, 7])
@pytest.mark.parametrize("counts", [(5, 3, 2), (7, 1, 3, 9), (6, 7, 2, 1, 1)])
def test_keys_that_tie_but_for_rounding_are_sorted_in_one_way(counts, scale):
    gini = sl.from_risk("1 - sum_{i,j} w_i w_j abs(p_i/w_i - p_j/w_j)", where="w > 0")
    counts = np.array(counts)
    assert gini.risk.to_numpy()(scale * counts, w=counts / 10) == pytest.approx(1)


def test_entries_that_are_one_float_apart_are_sorted_in_one_way():
    rows = np.random.default_rng(0).random((500, 3))
    rows[:, 1] = np.nextafter(rows[:, 0], 2)
    p = rows / rows.sum(axis=1, keepdims=True)
    expected = np.minimum(p[:, None], p[:, :, None]).sum(axis=(1, 2))
    found = sl.from_risk("sum_{i,j} min(p_i, p_j)").risk.to_numpy()(rows)
    assert found == pytest.approx(expected)
