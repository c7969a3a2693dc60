import numpy as np
import pytest
from numpy.testing import assert_allclose

import symloss as sl
from symloss.geometry import aggregation

RISKS = [
    "-sum(p log(p))",
    "1 - sum(p^2)",
    "-sum(p^2)",
    "1 - sqrt(sum(p^2))",
    "1 - sum(p^(3/2))",
    "sum(cumsum(p) (1 - cumsum(p)))",
]


def game(rounds, experts, n, seed=0):
    rng = np.random.default_rng(seed)
    return rng.dirichlet(np.full(n, 0.4), (rounds, experts)), rng.integers(n, size=rounds)


@pytest.mark.parametrize("risk", RISKS)
def test_regret_stays_within_its_bound_against_an_adversary(risk):
    loss = sl.from_risk(risk, 3)
    partial, (forecasts, outcomes) = loss.to_numpy(), game(25, 4, 3)
    for t in range(len(outcomes)):
        # A prediction cannot depend on its own round's outcome, so the adversary may see it.
        run = loss.aggregate(forecasts[: t + 1], outcomes[: t + 1])
        past = partial(forecasts[:t])[np.arange(t), :, outcomes[:t]].sum(axis=0)
        best = (past[:, None] + partial(forecasts[t])).min(axis=0)
        outcomes[t] = (partial(run.predictions[t]) - best).argmax()
    run = loss.aggregate(forecasts, outcomes)
    best = partial(forecasts)[np.arange(len(outcomes)), :, outcomes].sum(axis=0).min()
    assert run.regret == pytest.approx(partial(run.predictions, outcomes).sum() - best)
    assert 0 < run.regret <= run.regret_bound + 1e-9


@pytest.mark.parametrize("risk", RISKS)
def test_each_prediction_does_as_well_as_the_mixture_on_every_outcome(risk):
    loss, (forecasts, outcomes) = sl.from_risk(risk), game(200, 3, 3)
    forecasts[::7, 0] = [1, 0, 0]
    run, partial = loss.aggregate(forecasts, outcomes), loss.to_numpy()
    mixed = -np.log((run.weights[..., None] * np.exp(-run.eta * partial(forecasts))).sum(axis=1))
    assert np.all(partial(run.predictions) <= mixed / run.eta + 1e-7)


def test_log_loss_gives_the_bayesian_mixture():
    forecasts, outcomes = game(30, 5, 4)
    run = sl.log_loss().aggregate(forecasts, outcomes)
    likelihoods = np.cumprod(forecasts[np.arange(30), :, outcomes], axis=0)
    assert_allclose(run.weights[1:], (likelihoods / likelihoods.sum(1, keepdims=True))[:-1])
    assert_allclose(run.predictions, np.einsum("te,tek->tk", run.weights, forecasts), atol=1e-12)
    assert run.regret_bound == pytest.approx(np.log(5))


def test_bound_is_attained_when_the_experts_are_halved_each_round():
    forecasts = (np.arange(16) >> np.arange(4)[:, None]) & 1
    run = sl.log_loss().aggregate(forecasts, [1, 0, 0, 1])
    assert_allclose(run.predictions, 0.5)
    assert run.regret == pytest.approx(run.regret_bound)


def test_expert_who_falls_far_behind_can_lead_again():
    outcomes = np.repeat([0, 1], [20_000, 30_000])
    run = sl.log_loss().aggregate(np.tile([0.01, 0.99], (len(outcomes), 1)), outcomes)
    assert_allclose(run.weights[[20_000, 40_000, -1]], [[1, 0], [0.5, 0.5], [0, 1]], atol=1e-6)
    assert run.regret <= run.regret_bound + 1e-7


def test_run_goes_on_when_every_expert_has_an_infinite_loss():
    run = sl.log_loss().aggregate([[0, 0], [0.2, 0.6], [0.2, 0.6]], [1, 1, 0])
    assert_allclose(run.predictions, [0, 0.4, 0.5], atol=1e-12)
    assert run.regret == -np.inf


def test_size_of_the_blocks_changes_nothing(monkeypatch):
    forecasts, outcomes = game(50, 3, 3)
    whole = sl.brier().aggregate(forecasts, outcomes, eta="1/2")
    monkeypatch.setattr(aggregation, "BLOCK_ENTRIES", 60)
    assert_allclose(sl.brier().aggregate(forecasts, outcomes, 0.5).predictions, whole.predictions)


def test_no_rounds_give_no_regret():
    assert sl.brier().aggregate(np.empty((0, 2, 3)), []).regret == 0


@pytest.mark.parametrize(
    ("risk", "forecasts", "outcomes", "eta", "message"),
    [
        ("1 - max(p)", [[0.5]], [1], None, "not mixable"),
        ("2 sqrt(p1 p2)", [[0.5]], [1], 0.1, "not mixable"),
        ("1 - sum(p^2)", [[0.5]], [1], 1.01, "above this loss's mixability constant"),
        ("1 - sum(p^2)", [[0.5]], [1], -1, "positive"),
        ("1 - sum(p^2)", [0.5], [1], None, "rounds, experts, classes"),
        ("1 - sum(p^2)", [[0.5], [0.5, 0.5]], [1, 1], None, "regular array"),
        ("1 - sum(p^2)", [[0.5]], [1, 0], None, "one label a round"),
        ("1 - sum(p^2)", [[0.5]], [[1], [0, 1]], None, "regular array"),
        ("1 - sum(p^2)", [[0.5]], [2], None, "from 0 to 1"),
        ("1 - sum(p^2)", [[0.5]], ["yes"], None, "from 0 to 1"),
        ("1 - sum(p^2)", [[0.5, 0.5], [0.5, 1.5]], [1, 1], None, "round 1, expert 1"),
        ("1 - sum(p^2)", [[np.nan]], [1], None, "round 0, expert 0"),
        ("1 - sum(p^a)", [[0.5]], [1], None, "Give a value to a"),
    ],
)
def test_bad_input_is_refused(risk, forecasts, outcomes, eta, message):
    with pytest.raises(sl.SymlossError, match=message):
        sl.from_risk(risk).aggregate(forecasts, outcomes, eta)
