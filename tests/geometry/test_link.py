import numpy as np
import pytest
from numpy.testing import assert_allclose

import symloss as sl
from symloss.nodes import V, evaluate
from symloss.nodes.restated import as_printed

RISKS = {
    "-sum(p log p)": "closed",
    "1 - sum(p^2)": "closed",
    "1 - p1^2 - p2^2/2 - p3^2/3 + p1": "closed",
    "2 sqrt(p1 p2)": "closed",
    "p1 + 2 p2": "closed",
    "sum(min(p, 1/4))": "closed",
    "1 - sum(p^(3/2))": "implicit",
    "1 - sum(p^3)": "implicit",
    "sum(sqrt(p))": "implicit",
    "-p1 log p1 - 2 p2 log p2 - 3 p3 log p3": "implicit",
    "sum(sin(pi p) - p log p)": "implicit",
    "1 - norm(p, 3)": "implicit",
    "sum(sqrt(p))^2": "implicit",
    "3/(1/p1 + 2/p2 + 5/p3) + p1": "implicit",
    "2 (p1 p2^2 p3)^(1/4) + p2": "implicit",
    "prod(p)^(1/n)": "implicit",
    "min(p1, p2) + 2 p1 p2": "closed",
    "min(p1 p2, 1/5)": "closed",
    "3 - sqrt(p1^2 + 4 p2^2)": "closed",
    "p1 p2 (1 + p1^2)": "implicit",
    "1 - max(p)": "closed",
    "p1 + 2 p2 + p3 - max(p1, 2 p2, p3/2)": "closed",
    "min(p) + p1/3": "closed",
    "min(2 p1, p2 + p3, 3/4) - 1": "closed",
    "min(p1, p2) + p1 p2 + sin(pi p1)": "implicit",
    "sum(cumsum(p) (1 - cumsum(p)))": "numeric",
}


@pytest.fixture(params=RISKS)
def loss(request):
    loss = sl.from_risk(request.param)
    assert loss.inverse_link.kind == RISKS[request.param]
    return loss


def scores(loss):
    return 2 * np.random.default_rng(0).normal(size=(20, loss.n or 3))


def test_the_inverse_link_maximises_the_score_plus_the_risk(loss):
    v, risk = scores(loss), loss.risk.to_numpy()
    q = loss.inverse_link.to_numpy()(v)
    rivals = np.random.default_rng(1).dirichlet(np.full(v.shape[1], 0.5), 2000)
    best = (v * q).sum(axis=1) + risk(q)
    assert_allclose(q.sum(axis=1), 1)
    assert np.all(best >= (v @ rivals.T + risk(rivals)).max(axis=1) - 1e-10)
    assert_allclose(loss.fenchel_young.to_numpy()(v), best[:, None] - v, atol=1e-9)


def test_what_prints_has_the_same_values_whatever_the_highest_score(loss):
    v = scores(loss) + np.linspace(-3, 3, 20)[:, None]
    for formula in (loss.inverse_link, loss.fenchel_young):
        shown = as_printed(formula._definition.for_print())
        assert_allclose(evaluate(shown, {V: v}, v.shape[1]), formula.to_numpy()(v), atol=1e-7)


@pytest.mark.parametrize(
    ("risk", "text"),
    [
        ("sqrt(p1 p2)", "cases((d + sqrt(1 + d^2))/2 if y = 1; (sqrt(1 + d^2) - d)/2 if y = 2)"),
        ("p1 p2", "ell_1 = cases(0 if d <= -1; (1 + d)^2/4 if d <= 1; d otherwise)"),
        ("1 - norm(p, 2)", "1 + tau - v_y, where tau solves sum_i max(0, v_i - tau)^2 = 1"),
        ("(1 - sum(p^a))/(a - 1)", "1/(a - 1) + tau - v_y + sum_i q_i^a,"),
    ],
)
def test_the_link_loss_prints_as_papers_have_it(risk, text):
    assert text in repr(sl.from_risk(risk).fenchel_young)


def test_what_prints_is_defined_at_equal_scores():
    link = sl.from_risk("log(1 + p1) + log(1 + 2 p2)").inverse_link
    shown = as_printed(link._definition.for_print())
    assert_allclose(evaluate(shown, {V: [0, 0]}, 2), [1 / 4, 3 / 4])


def test_the_inverse_link_undoes_the_link(loss):
    if loss.properness.strict:
        p = np.random.default_rng(2).dirichlet(np.ones(loss.n or 3), 10)
        assert_allclose(loss.inverse_link.to_numpy()(loss.link.to_numpy()(p)), p, atol=1e-9)


def test_huge_scores_lose_no_digits_and_minus_infinity_masks_a_class(loss):
    inverse, v = (
        loss.inverse_link.to_numpy(),
        np.round(scores(loss) * 8) / 8 + [2**-6, *[0] * ((loss.n or 3) - 1)],
    )
    assert_allclose(inverse(v + 2.0**40), inverse(v), atol=1e-9)
    v[:, 0] = -np.inf
    assert np.all(inverse(v)[:, 0] == 0)
    assert_allclose(inverse(v).sum(axis=1), 1)
    assert np.isfinite(loss.fenchel_young.to_numpy()(v)[:, 1:]).all()


@pytest.mark.parametrize("risk", ["min(1 - sum(p^2), 1/2)", "min(sqrt(p1 p2), sqrt(p2 p3))"])
def test_the_link_of_a_kinked_antipolar_needs_no_program_within_a_program(risk):
    dual = (2 * sl.from_risk(risk, 3).antipolar()).subs(n=3)
    v = np.array([[0.3, -0.2, 0.1], [9, 0, 1], [2, 2.5, -1]])
    q, height = dual.inverse_link.to_numpy()(v), dual.risk.to_numpy()
    rivals = np.random.default_rng(1).dirichlet(np.ones(3), 60)
    best = (v * q).sum(axis=1) + height(q)
    assert dual.inverse_link.kind == "implicit"
    assert np.all(best >= (v @ rivals.T + height(rivals)).max(axis=1) - 1e-10)
    assert_allclose(dual.fenchel_young.to_numpy()(v), best[:, None] - v, atol=1e-8)


KNOWN_ANTIPOLARS = {
    "of roots": lambda: sl.tsallis(3).antipolar(),
    "of a program": lambda: (sl.brier() + sl.spherical()).antipolar().normalised(),
    "shifted": lambda: sl.ranked_probability().antipolar().shifted([1, 2, 3]),
    "dual m-sum": lambda: sl.dual_m_sum("min(p1, p2)", [sl.zero_one(), sl.brier()]) / 2 + 1,
}


@pytest.mark.parametrize("name", KNOWN_ANTIPOLARS)
def test_a_known_antipolar_gives_the_link_by_one_root(name):
    loss, v = KNOWN_ANTIPOLARS[name](), np.array([0.2, -0.1, 0.1])
    q, risk = loss.inverse_link.to_numpy()(v), loss.risk.to_numpy()
    rivals = q * np.exp(np.random.default_rng(1).normal(size=(6, 3)) / 100) + 1e-4
    rivals /= rivals.sum(axis=1, keepdims=True)
    assert loss.inverse_link.kind == "implicit" or name == "shifted"
    assert np.all(v @ q + risk(q) >= rivals @ v + risk(rivals))
    assert_allclose(loss.fenchel_young.to_numpy()(v), v @ q + risk(q) - v, atol=1e-10)
    assert loss.inverse_link.to_numpy()([0.2, -np.inf, 0.1])[1] == 0
    assert_allclose(loss.inverse_link.to_numpy()([1e200, 0, 1]), [1, 0, 0], atol=1e-100)


def test_huge_scores_do_not_swamp_an_exact_root():
    point = 3 * sl.ranked_probability().antipolar().inverse_link([10**90, 10**90, 1]).evalf(20)
    assert [float(point[0]), float(point[1])] == [2, 1]
    assert point[2] > 0


def test_sparsemax_with_a_masked_class():
    inverse = sl.from_risk("(1 - sum(p^2))/2").inverse_link
    assert_allclose(inverse.to_numpy()([0, 0.5, -np.inf]), [0.25, 0.75, 0])
    assert [float(q) for q in inverse([0, 0.5, -np.inf])] == [0.25, 0.75, 0]


@pytest.mark.parametrize("a", [0.5, 2.5])
def test_a_free_exponent_gives_the_link_on_both_sides_of_one(a):
    v = [0, 5, 4.5]
    want = sl.tsallis(a).inverse_link.to_numpy()(v)
    assert_allclose(sl.tsallis().inverse_link.to_numpy()(v, a=a), want, atol=1e-12)


def test_a_nearly_certain_class_keeps_its_digits_where_the_slope_has_a_pole_at_one():
    loss = sl.from_risk("-sum(p log p + (1-p) log(1-p))")
    found = loss.fenchel_young.to_numpy()([60, -20, 0], 0)
    # The two leading classes alone give 2 log(1 + exp(-d/2)).
    np.testing.assert_allclose(found, 2 * np.log1p(np.exp(-30)), atol=2e-14)


def test_two_classes_have_a_closed_link_though_the_risk_is_separable():
    link = sl.from_risk("p(1-p)(1+p)").inverse_link
    assert link.kind == "closed"
    # The slope of the risk is 1 - 3 p^2.
    np.testing.assert_allclose(link.to_numpy()([0, 0.5]), [1 - 0.5**0.5, 0.5**0.5])


@pytest.mark.parametrize(
    ("risk", "slope"),
    [
        ("-sum(p log p + (1-p) log(1-p))", lambda q, rest: np.log(rest) - np.log(q)),
        ("sum(sqrt(p(1-p)))", lambda q, rest: (rest - q) / (2 * np.sqrt(q * rest))),
    ],
)
def test_huge_scores_balance_the_slopes_of_a_risk_with_a_pole_at_one(risk, slope):
    link = sl.from_risk(risk).inverse_link.to_numpy()
    for lead in (60, 900) if "log" in risk else (60, 1e9, 1e100):
        top, low, _ = link([lead, 0, 0])
        assert slope(low, 1 - low) - slope(top, 2 * low) == pytest.approx(lead, rel=1e-11)
    np.testing.assert_array_equal(link([1e200, 0, 0]), [1, 0, 0])


@pytest.mark.parametrize("risk", ["sqrt(p1 p2)", "1 - sum(p^2)", "sum(sqrt(p)) - 1"])
def test_the_link_loss_is_the_same_after_a_huge_shift(risk):
    loss = sl.from_risk(risk).fenchel_young.to_numpy()
    np.testing.assert_allclose(loss([1e300, 1e300]), loss([0, 0]))


def test_scores_that_tie_along_a_straight_piece_still_give_a_distribution():
    q = sl.from_risk("min(p, 2 (1 - p))").inverse_link.to_numpy()([[1, 0], [0, 2]])
    np.testing.assert_allclose(q.sum(axis=1), 1)
    assert q[0, 1] <= 2 / 3 <= q[1, 1]


def test_the_leader_pays_the_risk_of_its_vertex_however_far_it_leads():
    loss = sl.from_risk("2 (p1 p2^2 p3)^(1/4) + p2/3").fenchel_young.to_numpy()
    assert loss([0, 1e15, 0], 1) == pytest.approx(1 / 3)


def test_substituting_in_a_link_with_a_root_gives_the_member_at_a_limit():
    assert sl.tsallis("a").inverse_link.subs(a=1) == sl.log_loss().inverse_link


@pytest.mark.parametrize("mask", [-np.inf, -1e308, -3.4e38])
@pytest.mark.parametrize("risk", ["sqrt(1 - sum(p^2))", "2 log(sum(sqrt(p)))", "sum(sqrt(p)) - 1"])
def test_masked_classes_drop_out_down_to_the_last_one(risk, mask):
    loss, v = sl.from_risk(risk), [[0.3, mask, -0.2, mask], [mask, mask, 5, mask]]
    q, losses = loss.inverse_link.to_numpy()(v), loss.fenchel_young.to_numpy()(v, [0, 2])
    first, third = loss.inverse_link.to_numpy()([0.3, -0.2])
    assert_allclose(q, [[first, 0, third, 0], [0, 0, 1, 0]], atol=1e-12)
    assert_allclose(losses, [loss.fenchel_young.to_numpy()([0.3, -0.2], 0), 0], atol=1e-12)


@pytest.mark.parametrize(
    "risk", ["sqrt(1 + 3 p2) + sqrt(p1)", "log(1 + p1) + log(p2) + log(p3 + 2)"]
)
def test_a_slope_may_be_infinite_at_some_classes_only(risk):
    loss = sl.from_risk(risk)
    p = np.arange(1, loss.n + 1) / np.arange(1, loss.n + 1).sum()
    assert_allclose(loss.inverse_link.to_numpy()(loss.link.to_numpy()(p)), p, rtol=1e-9)


@pytest.mark.parametrize(
    "risk", ["sum(sqrt(p (2 - p)))", "sum(sqrt(1 - (1 - p)^2/4))", "sum(p - p^3 - p log(p))"]
)
def test_an_inverted_slope_has_one_root_and_no_needless_bars_or_reciprocals(risk):
    loss, p = sl.from_risk(risk), np.array([0.2, 0.3, 0.5])
    text = str(loss.inverse_link)
    assert (text.count("solves"), "abs" in text, "1/LambertW" in text) == (1, False, False)
    assert_allclose(loss.inverse_link.to_numpy()(loss.link.to_numpy()(p)), p)


@pytest.mark.parametrize(
    ("risk", "n"),
    [
        ("1/sum(1/p)", 2),
        ("sum(p^-2)^(-1/2)", 2),
        ("min(-sum(p log p), 4 p1 p2)", 2),
        ("sum(1/(1 + 1/p)) - 1/2", 3),
        ("sum(p^2 log(p) - 2 p^2 - p^(3/2)) + 3", 3),
    ],
)
def test_a_forecast_at_a_vertex_takes_the_limit_of_a_risk_that_is_undefined_there(risk, n):
    loss, scores = sl.from_risk(risk, n), [0, -30, -31][:n]
    want = [float(loss.risk([1, 0, 0][:n]) - score) for score in scores]
    assert_allclose([float(value) for value in loss.fenchel_young(scores)], want, atol=1e-30)
    assert_allclose(loss.fenchel_young.to_numpy()(scores), want)


@pytest.mark.parametrize("risk", ["sum(p^a)", "p1^a + p2"])
def test_a_two_class_link_is_a_distribution_where_a_parameter_makes_the_risk_straight(risk):
    link = sl.from_risk(risk, 2, where="0 < a <= 1").inverse_link.to_numpy()
    assert link([0, 0], a=1).sum() == pytest.approx(1)
