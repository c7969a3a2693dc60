import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import symloss as sl

LOG, BRIER = sl.log_loss(), sl.brier()
RNG = np.random.default_rng(0)
P = RNG.dirichlet(np.ones(3), 60)
Y = RNG.integers(3, size=60)
W = RNG.random(60)
NAMES = np.array(["ant", "bee", "cat"])
BY_ROW = -np.log(P[np.arange(60), Y])


def test_reductions_and_weights_follow_their_definitions():
    assert_allclose(LOG.score(Y, P, reduction="none"), BY_ROW)
    assert_allclose(LOG.score(Y.tolist(), P.tolist()), BY_ROW.mean())
    assert_allclose(LOG.score(Y, P, reduction="sum", sample_weight=W), BY_ROW @ W)
    assert_allclose(LOG.score(Y, P, sample_weight=W), BY_ROW @ W / W.sum())


def test_leading_axes_are_kept():
    found = LOG.score(Y.reshape(6, 10), P.reshape(6, 10, 3), reduction="none")
    assert_allclose(found, BY_ROW.reshape(6, 10))


def test_a_row_that_does_not_sum_to_one_is_named():
    with pytest.raises(sl.SymlossError, match=r"row 1.*sums to 0\.5"):
        LOG.score([0, 1], [[0.5, 0.5], [0.1, 0.4]])


def test_float32_rounding_passes():
    for rows in (P.astype(np.float32), P.astype(np.float32).astype(float)):
        assert_allclose(LOG.score(Y, rows), BY_ROW.mean(), rtol=1e-5)


def test_a_sure_mistake_costs_infinity_unless_its_weight_is_zero():
    assert LOG.score([0], [[0, 1]]) == math.inf
    assert LOG.score([0, 1], [[0, 1], [0, 1]], sample_weight=[0, 1]) == 0


def test_labels_take_the_order_given_or_else_sorted_order():
    rows = [[0.9, 0.1], [0.2, 0.8]]
    assert_allclose(LOG.score(["dog", "cat"], rows, labels=["dog", "cat"]), 0.1642520, rtol=1e-6)
    assert_allclose(LOG.score(NAMES[Y], P), BY_ROW.mean())
    assert_allclose(LOG.score([-1, 1], rows, labels=[-1, 1]), 0.1642520, rtol=1e-6)


@pytest.mark.parametrize("y", [[1, 1], [True, True], [1.0, 1.0]])
def test_a_lone_probability_is_that_of_label_one(y):
    assert_allclose(LOG.score(y, [0.8, 0.8]), 0.2231436, rtol=1e-6)


@pytest.mark.parametrize("y", [[math.nan, 1], [None, 1], np.ma.array([0, 1], mask=[True, False])])
def test_missing_outcomes_give_nan_unless_skipped(y):
    half = BRIER / 2
    assert_allclose(half.score(y, [0.2, 0.8], reduction="none"), [math.nan, 0.04])
    assert math.isnan(half.score(y, [0.2, 0.8]))
    assert_allclose(half.score(y, [0.2, 0.8], skip_nan=True), 0.04)


def test_missing_forecasts_and_strings_are_skipped():
    y, rows = ["a", math.nan, "b", "b"], [0.2, 0.5, math.nan, 0.8]
    assert_allclose(LOG.score(y, rows, skip_nan=True), -math.log(0.8))


def test_soft_labels_give_the_expected_loss():
    assert_allclose(LOG.score(P[::-1], P), -(P[::-1] * np.log(P)).sum(axis=1).mean())
    assert LOG.score([[1, 0]], [[1, 0]]) == 0
    assert_allclose(LOG.score([0.25], [0.5]), math.log(2))


@pytest.mark.parametrize(
    ("y", "rows", "options", "message"),
    [
        ([0, -1], [0.5, 0.5], {}, "row 1 is -1"),
        ([0, 2], [0.5, 0.5], {}, "row 1 is 2"),
        ([0, 1], [0.5, 1.5], {}, "row 1.*negative"),
        ([0, 1, 1], [0.5, 0.5], {}, "shape"),
        (["a", "a"], [0.5, 0.5], {}, "labels="),
        (["a", "c"], [0.5, 0.5], {"labels": ["a", "b"]}, "row 1 is 'c'"),
        (["a"], [0.5], {"labels": ["a", "a"]}, "once"),
        ([0], [0.5], {"sample_weight": [-1]}, "weight of row 0"),
        ([0], [0.5], {"reduction": "median"}, "reduction"),
        ([0, 0], [[1], [0.5, 0.5]], {}, "equal length"),
        ([[0, 1], [1]], [0.5, 0.5], {}, "equal length"),
        ([{}], [0.5], {}, "not a dict"),
        ([0], np.zeros((1, 0)), {}, "shape"),
        ([0], [0.5], {"labels": 2}, "must be a list"),
        (["a"], [0.5], {"labels": {"a", "b"}}, "order of the columns"),
        ([], [], {}, "no row"),
    ],
)
def test_bad_data_is_refused_with_its_cause(y, rows, options, message):
    with pytest.raises(sl.SymlossError, match=message):
        LOG.score(y, rows, **options)


def test_a_free_parameter_is_named():
    with pytest.raises(sl.SymlossError, match=r"subs\(a="):
        sl.tsallis().score([0], [0.5])


def test_pandas_gives_the_same_numbers_whatever_the_index():
    pd = pytest.importorskip("pandas")
    y = pd.Series(NAMES[Y], index=RNG.permutation(60))
    frame = pd.DataFrame(P, columns=NAMES)[["cat", "ant", "bee"]]
    for outcomes in (y, y.astype("category"), y.astype("string"), pd.get_dummies(y)):
        assert_allclose(LOG.score(outcomes, frame), BY_ROW.mean())
    assert_allclose(LOG.score(y, frame, labels=list(NAMES)), BY_ROW.mean())
    assert_allclose(LOG.score(pd.Series(Y), frame[NAMES].astype("Float64")), BY_ROW.mean())
    gaps = pd.Series([pd.NA, 1], dtype="Int64")
    assert_allclose(LOG.score(gaps, pd.Series([0.5, 0.8]), skip_nan=True), -math.log(0.8))


def test_xarray_dimensions_line_up_by_name():
    xr = pytest.importorskip("xarray")
    rows = xr.DataArray(P.reshape(6, 10, 3), dims=("t", "x", "kind"), coords={"kind": NAMES})
    y = xr.DataArray(NAMES[Y].reshape(6, 10), dims=("t", "x"))
    weights = xr.DataArray(W[:10], dims="x")
    found = LOG.score(y, rows.transpose("kind", "x", "t"), sample_weight=weights)
    assert_allclose(found, np.average(BY_ROW, weights=np.tile(W[:10], 6)))


def test_dask_stays_lazy_and_runs_on_a_cluster():
    da, distributed = pytest.importorskip("dask.array"), pytest.importorskip("distributed")
    rows, y = da.from_array(P, chunks=(7, 2)), da.from_array(Y, chunks=11)
    mean = LOG.score(y, rows, sample_weight=W)
    broken = LOG.score(y, da.concatenate([rows[:59], rows[59:] / 2]))
    assert isinstance(mean, da.Array)
    options = {"n_workers": 2, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster):
        assert_allclose(mean.compute(), BY_ROW @ W / W.sum())
        assert_allclose(LOG.score(y, rows, reduction="none").compute(), BY_ROW)
        with pytest.raises(sl.SymlossError, match="row 59"):
            broken.compute()


def test_soft_labels_pair_up_with_forecasts_by_the_names_of_their_columns():
    pd, xr = pytest.importorskip("pandas"), pytest.importorskip("xarray")
    hot, backwards = pd.get_dummies(NAMES[Y]), pd.DataFrame(P[:, ::-1], columns=NAMES[::-1])
    assert_allclose(LOG.score(hot, backwards, labels=NAMES), BY_ROW.mean())
    assert_allclose(LOG.score(hot, P[:, ::-1], labels=NAMES[::-1]), BY_ROW.mean())
    arrays = (xr.DataArray(frame, dims=("row", "class")) for frame in (hot, backwards))
    assert_allclose(LOG.score(*arrays), BY_ROW.mean())


def test_pandas_na_is_missing_in_a_plain_list_too():
    missing = pytest.importorskip("pandas").NA
    found = LOG.score([missing, "a", "b"], [0.5, missing, 0.25], reduction="none")
    assert_allclose(found, [math.nan, math.nan, math.log(4)])


def test_half_precision_weights_do_not_overflow():
    assert_allclose(LOG.score(Y, P, sample_weight=np.full(60, 6e4, np.float16)), BY_ROW.mean())


def test_filtered_dask_arrays_are_scored():
    da = pytest.importorskip("dask.array")
    y, rows, weights = (da.from_array(array, 25) for array in (Y, P, W))
    kept = weights > 0.5
    assert_allclose(LOG.score(y[kept], rows[kept]).compute(), BY_ROW[W > 0.5].mean())
    with pytest.raises(sl.SymlossError, match="no row"):
        LOG.score(y, rows, sample_weight=0 * weights).compute()


def test_sparse_tables_score_as_their_dense_forms():
    one_hot = sparse.csr_matrix(np.eye(3)[Y])
    assert_allclose(LOG.score(one_hot, sparse.csr_array(P)), BY_ROW.mean())
