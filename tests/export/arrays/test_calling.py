import multiprocessing
import pickle
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import symloss as sl
from symloss.export.arrays import blocks
from tests.export.arrays.examples import BACKENDS, exported, loss_of


def brier(p):
    p = p / p.sum(-1, keepdims=True)
    return 1 - 2 * p + (p * p).sum(-1, keepdims=True)


def rows_of(*shape):
    return np.random.default_rng(0).random(shape) + 0.05


@pytest.mark.parametrize("backend", BACKENDS)
def test_classes_are_the_last_axis_and_any_axes_lead(backend):
    f = _brier_for(backend)
    for shape in ((3,), (5, 3), (2, 4, 3), (0, 3)):
        assert_allclose(f(rows_of(*shape)), brier(rows_of(*shape)), strict=True)
    risk = exported(loss_of("brier").risk, backend)
    assert_allclose(risk([[0.5, 0.5], [0.9, 0.1]]), [0.5, 0.18])


@pytest.mark.parametrize("backend", BACKENDS)
def test_labels_and_points_broadcast(backend):
    p, y = rows_of(4, 3), np.array([[0], [2]])
    assert_allclose(_brier_for(backend)(p, y), brier(p)[:, [0, 2]].T)
    regret = exported(loss_of("brier").regret, backend)(p[:, None], p[:2])
    unit = p / p.sum(-1, keepdims=True)
    assert_allclose(regret, ((unit[:, None] - unit[:2]) ** 2).sum(-1), atol=1e-15)


@pytest.mark.parametrize("backend", BACKENDS)
def test_constants_broadcast(backend):
    assert_array_equal(exported(loss_of("brier").weight, backend)([0.1, 0.5, 1.0]), [4, 4, 4])
    f = exported(sl.constant().formula, backend)
    assert_array_equal(f(rows_of(2, 3)), np.ones((2, 3)), strict=True)
    assert_array_equal(f(rows_of(2, 3), [0, 1]), np.ones(2), strict=True)


def test_lists_integers_and_views_work_and_are_never_changed():
    f, counts = loss_of("brier").to_numpy(), np.arange(1, 25).reshape(2, 4, 3)
    counts.flags.writeable = False
    for given in (counts, counts.tolist(), counts.swapaxes(0, 1), counts[..., ::-1]):
        assert_allclose(f(given), brier(np.array(given)), strict=True)
    assert_allclose(f([1, 3], y=True), 0.125)


@pytest.mark.parametrize("backend", ["numpy", "numba"])
@pytest.mark.parametrize("n", [2, 300])
def test_large_input_agrees_with_its_rows_one_block_at_a_time(n, backend):
    generator = np.random.default_rng(n)
    p = generator.dirichlet(np.full(n, 0.3), 600_000 // n)
    p[::1001, 0], y = 1e-200, generator.integers(n, size=len(p))
    for name in ("brier", "ranked") if n > 2 else ("brier",):
        f, plain = (exported(loss_of(name).formula, way) for way in (backend, "source"))
        want = plain(p[-3000:])
        assert_allclose(f(p)[-3000:], want, rtol=1e-11)
        assert_allclose(f(p, y)[-3000:], want[np.arange(len(want)), y[-3000:]], rtol=1e-11)


def test_working_memory_does_not_grow_with_the_rows():
    f, peaks = loss_of("log").regret.to_numpy(), []
    for count in (800, 3200):
        truths, reports = rows_of(count, 1, 4), rows_of(1000, 4)[::-1]
        f(truths[:9], reports)
        tracemalloc.start()
        size = f(truths, reports).nbytes
        peaks.append(tracemalloc.get_traced_memory()[1] - size)
        tracemalloc.stop()
    assert peaks[1] < 2 * peaks[0]


@pytest.mark.parametrize("backend", ["numpy", "numba", "torch", "jax"])
@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        (([[0.5, 0.5], [1.1, -0.1]],), "row 1"),
        (([[[1, 1], [1, 1]], [[0, 0], [1, 1]]],), r"row \(1, 0\)"),
        (([[1, 1], [1, 1], [1, np.nan]],), "row 2"),
        (([[1, np.inf]],), "row 0"),
        (([[1, 1], [1, 1]], [0, -1]), "row 1 is -1"),
        (([[1, 1], [1, 1]], [2, 0]), "row 0 is 2"),
        (([[1, 1], [1, 1]], [0, 0.5]), "row 1 is 0.5"),
        (([[1, 1], [1, 1]], [0, 1, 0]), r"y has \(3,\)"),
        (([[1, 1], [1]],), "equal length"),
        ((["a", "b"],), "real numbers"),
        (([1j, 1],), "real numbers"),
        ((0.5,), "last axis"),
        (([[1.0]],), "at least 2"),
        ((), r"loss\(p, y=None\)"),
    ],
)
def test_bad_input_is_named(arrays, message, backend):
    with pytest.raises(sl.SymlossError, match=message):
        _brier_for(backend)(*arrays)


@cache
def _brier_for(backend):
    return exported(loss_of("brier").formula, backend)


def test_the_first_bad_row_of_a_large_array_is_named():
    p = rows_of(400_000, 3)
    p[[250_001, 399_000], 1] = -1e-9
    with pytest.raises(sl.SymlossError, match="row 250001"):
        loss_of("zero-one").to_numpy()(p)


def test_other_domains_are_checked():
    with pytest.raises(sl.SymlossError, match="between 0 and 1"):
        loss_of("brier").weight.to_numpy()([0.5, 1.5])
    with pytest.raises(sl.SymlossError, match="not all masked"):
        loss_of("log").inverse_link.to_numpy()([-np.inf, -np.inf])
    with pytest.raises(sl.SymlossError, match="there are 3"):
        loss_of("weighted").to_numpy()([0.5, 0.5])
    assert loss_of("log").homogenised.to_numpy()([0, 0]) == 0


@pytest.mark.parametrize("backend", ["numpy", "numba", "torch", "jax"])
def test_parameters_are_keywords_and_are_checked(backend):
    loss = sl.from_risk("lambda*sum(w_i*p_i*(1 - p_i))", where="lambda > 0 and w_i > 0")
    f, p = exported(loss.risk, backend), np.array([0.25, 0.75])
    assert_allclose(f(p, lambda_=2, w=[1, 3]), 1.5)
    assert_allclose(f(p, **{"lambda": 2, "w": np.array([1, 3])}), 1.5)
    for keywords, message in (
        ({"w": [1, 3]}, "Give a value to lambda"),
        ({"lambda_": 2, "w": [1, 3], "b": 1}, "no parameter b"),
        ({"lambda_": -2, "w": [1, 3]}, "lambda = -2"),
        ({"lambda_": np.nan, "w": [1, 3]}, "finite"),
        ({"lambda_": 2, "w": [1, -3]}, "satisfy"),
        ({"lambda_": 2, "w": [1, 2, 3]}, "2 numbers"),
    ):
        with pytest.raises(sl.SymlossError, match=message):
            f(p, **keywords)


@pytest.mark.parametrize("name", ["total", "index", "self", "s1", "v1", "None"])
def test_a_parameter_may_have_a_name_that_the_code_uses(name):
    loss = sl.from_risk(f"{name}*(1 - sum(p^2))", where=f"{name} > 0")
    assert_allclose(loss.to_numpy()(rows_of(3), **{name: 2}), 2 * brier(rows_of(3)))


@pytest.mark.parametrize("backend", ["numpy", "numba", "torch", "jax"])
def test_functions_pickle(backend):
    pytest.importorskip(backend)
    f = pickle.loads(pickle.dumps(getattr(loss_of("brier"), f"to_{backend}")()))
    assert_allclose(np.asarray(f(rows_of(2, 3))), brier(rows_of(2, 3)), rtol=1e-5)


def test_a_pickled_function_gives_the_same_values_in_another_process():
    f = loss_of("root of product").to_numpy()
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer)([0, 1, 3]).tolist())"
    done = subprocess.run(
        [sys.executable, "-c", script], input=pickle.dumps(f), capture_output=True
    )
    assert done.stdout.decode().strip() == str(f([0, 1, 3]).tolist())


def test_threads_may_share_a_function_from_its_first_call():
    f, p = sl.from_risk("1 - sum(p^4)").to_numpy(), rows_of(50, 3) ** 9
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(f, [p] * 12))
    assert all(np.array_equal(result, f(p)) for result in results)


def test_no_thread_outlives_a_call():
    before = threading.active_count()
    loss_of("brier").to_numpy()(rows_of(400_000, 3))
    assert threading.active_count() == before


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.parametrize("backend", ["numpy", "numba"])
def test_a_large_call_works_after_a_fork(backend):
    pytest.importorskip(backend)
    script = f"""
import multiprocessing, numpy, symloss
f, p = symloss.brier().to_{backend}(), numpy.ones((400_000, 3))
f(p)
child = multiprocessing.get_context("fork").Process(target=f, args=(p,), daemon=True)
child.start()
child.join(60)
assert child.exitcode == 0
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_threads_respect_the_environment_and_small_input(monkeypatch):
    assert blocks.thread_count(1000) == 1
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert blocks.thread_count(10**9) == 1


@pytest.mark.parametrize("backend", ["numba", "torch", "jax"])
def test_a_missing_extra_is_named(backend, monkeypatch):
    monkeypatch.setitem(sys.modules, backend, None)
    with pytest.raises(sl.SymlossError, match=f"pip install.*{backend}"):
        getattr(loss_of("brier"), f"to_{backend}")()


@pytest.mark.parametrize("text", ["-sum(p*log(p))", "sum(p^0.7) - 1", "2*log(sum(sqrt(p)))"])
@pytest.mark.parametrize("row", [[1.5, -0.5, 0], [-1, -2, -3], [0.5, 0.5, -1e-300]])
def test_a_negative_entry_is_refused_though_its_class_is_not_observed(text, row):
    f, p = sl.from_risk(text).to_numpy(), [[0.2, 0.3, 0.5], row]
    for labels in ((), ([0, 0],)):
        with pytest.raises(sl.SymlossError, match="row 1"):
            f(p, *labels)


@pytest.mark.parametrize("test", ["=", "<="])
def test_weights_may_sum_to_one_as_nearly_as_floats_can(test):
    f = sl.from_risk("prod(p_i^w_i)", where=f"w > 0, sum(w) {test} 1").to_numpy()
    for w in ([0.33, 0.56, 0.11], [1 / 2, 1 / 3, 1 / 6]):
        np.testing.assert_allclose(f([1, 1, 1], w=w), w)
    with pytest.raises(sl.SymlossError, match="must be finite and satisfy"):
        f([1, 1, 1], w=[0.33, 0.56, 0.1100001])
