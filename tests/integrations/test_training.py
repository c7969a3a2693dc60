import numpy as np
import pytest
from numpy.testing import assert_allclose

import symloss as sl

LOG = sl.log_loss()


@pytest.fixture(params=["breast_cancer", "wine"])
def data(request):
    datasets = pytest.importorskip("sklearn.datasets")
    X, y = getattr(datasets, f"load_{request.param}")(return_X_y=True)
    return X, y, np.random.default_rng(0).uniform(0.5, 2, len(y)), y.max() + 1


def test_the_hessian_is_the_expected_one():
    gradient, hessian = (sl.brier() / 2).to_xgboost()(np.array([1.0]), np.array([-3.0]))
    p = 1 / (1 + np.exp(3))
    assert_allclose(gradient, -2 * (1 - p) * p * (1 - p))
    assert_allclose(hessian, 0.0040819, rtol=1e-4)


@pytest.mark.parametrize(
    "loss", [sl.spherical(), sl.tsallis(0.5), sl.ranked_probability()], ids=str
)
def test_the_gradient_matches_differences(loss):
    objective, f = loss.to_lightgbm(), loss.to_numpy()
    scores, y = np.random.default_rng(0).normal(size=(5, 3)), np.array([0, 1, 2, 1, 0])
    steps = 1e-6 * np.eye(3)
    moved = [[f(objective.probabilities(scores + s * h), y) for h in steps] for s in (1, -1)]
    assert_allclose(objective(y, scores)[0], np.subtract(*moved).T / 2e-6, atol=1e-7)


def test_the_start_score_is_the_base_rate():
    assert_allclose(LOG.to_lightgbm().start_score([1] + [0] * 9), -2.1972246)
    assert_allclose(np.exp(LOG.to_xgboost().start_score([0, 1, 2], [1, 1, 2])), [0.25, 0.25, 0.5])


def test_a_flat_loss_is_refused():
    with pytest.raises(sl.SymlossError, match="no gradient"):
        sl.zero_one().to_xgboost()


def test_the_scorer_runs_in_parallel_cross_validation(data):
    from sklearn.model_selection import cross_val_score
    from sklearn.naive_bayes import GaussianNB

    X, y, *_ = data
    X, names, model = X / X.std(axis=0), np.array(["c", "a", "b"])[y], GaussianNB(var_smoothing=9)
    found = cross_val_score(model, X, names, scoring=LOG.to_sklearn(), n_jobs=2)
    assert_allclose(found, cross_val_score(model, X, names, scoring="neg_log_loss"))


def test_xgboost_reproduces_its_own_model(data):
    xgboost = pytest.importorskip("xgboost")
    X, y, weights, n = data
    objective = LOG.to_xgboost()
    start = np.squeeze(np.tile(objective.start_score(y, weights), (len(y), 1)))
    matrix = xgboost.DMatrix(X, y, weight=weights, base_margin=start)
    shared = {"max_depth": 2, "nthread": 1} | ({"num_class": n} if n > 2 else {})
    name = "multi:softprob" if n > 2 else "binary:logistic"
    theirs = xgboost.train(shared | {"objective": name}, matrix, 8)
    want = objective.probabilities(theirs.predict(matrix, output_margin=True))
    ours = xgboost.train(shared, matrix, 8, obj=objective)
    assert_allclose(
        objective.probabilities(ours.predict(matrix, output_margin=True)), want, atol=1e-5
    )
    model = xgboost.XGBClassifier(objective=objective, n_estimators=8, max_depth=2, n_jobs=1)
    model.fit(X, y, sample_weight=weights, base_margin=start)
    assert_allclose(model.predict_proba(X, base_margin=start), want, atol=1e-5)


@pytest.mark.filterwarnings("ignore:.*(customized objective|feature names)")
def test_lightgbm_reproduces_its_own_model(data):
    lightgbm = pytest.importorskip("lightgbm")
    X, y, weights, n = data
    objective = LOG.to_lightgbm()
    start = np.squeeze(np.tile(objective.start_score(y, weights), (len(y), 1)))
    shared = {"num_leaves": 4, "verbose": -1, "n_jobs": 1}
    native = shared | ({"num_class": n} if n > 2 else {})
    name = "multiclass" if n > 2 else "binary"
    theirs = lightgbm.train(native | {"objective": name}, lightgbm.Dataset(X, y, weight=weights), 8)
    want = theirs.predict(X, raw_score=True)
    dataset = lightgbm.Dataset(X, y, weight=weights, init_score=start)
    ours = lightgbm.train(native | {"objective": objective}, dataset, 8)
    assert_allclose(ours.predict(X, raw_score=True) + start, want, atol=1e-5)
    model = lightgbm.LGBMClassifier(objective=objective, n_estimators=8, **shared)
    model.fit(X, y, sample_weight=weights, init_score=start)
    assert_allclose(model.predict(X, raw_score=True) + start, want, atol=1e-5)


def test_a_derived_loss_trains(data):
    xgboost = pytest.importorskip("xgboost")
    X, y, *_ = data
    loss = sl.m_sum("sqrt(p1 p2)", [LOG, sl.brier()])
    model = xgboost.XGBClassifier(objective=loss.to_xgboost(), n_estimators=20, n_jobs=1)
    assert (model.fit(X[::2], y[::2]).predict(X[1::2]) == y[1::2]).mean() > 0.88


@pytest.mark.parametrize("power", ["3/2", "a"])
def test_a_root_of_a_clipped_probability_has_a_gradient_and_a_weight(power):
    loss = sl.from_risk(f"a - sum(max(0, p - 1/4)^({power}))", where="a > 1").subs(a=1.5)
    objective, f, scores = loss.to_xgboost(), loss.to_numpy(), np.array([[-3.0, 0, 1]])
    moved = [f(objective.probabilities(scores + s * np.eye(3)), 0) for s in (1e-6, -1e-6)]
    assert_allclose(objective([0], scores)[0][0], np.subtract(*moved) / 2e-6, atol=1e-7)
    assert_allclose(loss.weight.to_numpy()(0.1), 0.75 / np.sqrt(0.65))
    assert "]^" not in str(loss.formula)


def test_a_saturated_softmax_has_a_gradient():
    found = sl.from_risk("sum(sqrt(p))^2").to_xgboost()([1, 0], [[-800.0, 0, 800]] * 2)
    assert np.isfinite(found).all()
    assert_allclose(LOG.to_xgboost().probabilities([np.inf, -np.inf]), [[0, 1], [1, 0]])


@pytest.mark.parametrize(
    ("y", "weights", "message"),
    [
        ([0, 1e12], None, "label in row 1"),
        ([0, np.nan], None, "label in row 1"),
        ([0, 1], [1, 2, 3], "shape"),
        ([0, 1], [1, np.nan], "weight of row 1"),
    ],
)
def test_a_booster_refuses_bad_labels_and_weights(y, weights, message):
    with pytest.raises(sl.SymlossError, match=message):
        LOG.to_xgboost().start_score(y, weights)
    with pytest.raises(sl.SymlossError, match=message):
        LOG.to_xgboost()(y, [0.0, 0.0], weights)


def test_the_scorer_is_given_weights_by_a_search_and_by_routing(data):
    # An older search gives no weights to any scorer.
    sklearn = pytest.importorskip("sklearn", minversion="1.7")
    from sklearn.model_selection import GridSearchCV
    from sklearn.naive_bayes import GaussianNB

    X, y, weights, _ = data
    X, grid, scorers = X / X.std(axis=0), {"var_smoothing": [9]}, {"ours": LOG.to_sklearn()}
    want = GridSearchCV(GaussianNB(), grid, scoring="neg_log_loss").fit(X, y, sample_weight=weights)
    for is_routed in (False, True):
        with sklearn.config_context(enable_metadata_routing=is_routed):
            model = GaussianNB().set_fit_request(sample_weight=True) if is_routed else GaussianNB()
            search = GridSearchCV(model, grid, scoring=scorers, refit="ours")
            assert_allclose(search.fit(X, y, sample_weight=weights).best_score_, want.best_score_)


def test_tuning_a_threshold_by_a_proper_loss_is_refused():
    selection = pytest.importorskip("sklearn.model_selection")
    model = pytest.importorskip("sklearn.naive_bayes").GaussianNB()
    tuned = selection.TunedThresholdClassifierCV(model, scoring=LOG.to_sklearn())
    with pytest.raises(sl.SymlossError, match="score the decisions"):
        tuned.fit(np.arange(40.0)[:, None], np.arange(40) % 2)
