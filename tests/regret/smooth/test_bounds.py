from dataclasses import replace

import numpy as np
import pytest
import sympy as sp
from sympy import Rational, oo, sqrt

import symloss as sl

BINARY = sl.Target([[0, 1], [1, 0]], reports=["-1", "+1"])
COSTS = sl.Target([[0, "3/4"], ["1/4", 0]], reports=["-1", "+1"])
REJECT = sl.Target([[0, 1], [1, 0], ["1/4", "1/4"]], reports=["-1", "+1", "reject"])
SIGN = sl.Link([("+1", "u1 >= 0"), ("-1", "True")])
OVERFLOWING = "2 - sum(p^2) - log(sum(exp(10^4 p)))/10^4"
LOGISTIC = sl.Surrogate(["log(1 + exp(u1))", "log(1 + exp(-u1))"])


def softmax(n):
    total = " + ".join(f"exp(u{k})" for k in range(1, n + 1))
    return sl.Surrogate([f"log({total}) - u{y}" for y in range(1, n + 1)])


def one_against_the_rest(margin, n):
    scores = [[f"({'' if k == y else '-'}u{k + 1})" for k in range(n)] for y in range(n)]
    return sl.Surrogate([" + ".join(margin.replace("v", u) for u in row) for row in scores])


def regrets(target, loss, truths, reports):
    matrix = np.array(target.matrix, dtype=float)
    chosen = matrix[(reports @ matrix.T).argmin(axis=1)]
    target_regret = (truths * chosen).sum(axis=1) - (truths @ matrix.T).min(axis=1)
    return target_regret, loss.regret.to_numpy()(truths, reports)


@pytest.mark.parametrize(
    ("target", "loss"),
    [
        (BINARY, sl.spherical),
        (COSTS, sl.log_loss),
        (COSTS, sl.boosting),
        (REJECT, sl.brier),
        (sl.Target([[0, 1], [1, 0], ["1/8", "3/8"]]), sl.log_loss),
    ],
)
def test_psi_of_a_proper_loss_is_a_tight_lower_bound_on_its_regret(target, loss):
    grid = np.add.outer(np.linspace(0.025, 0.975, 39), (-1e-9, 1e-9)).ravel()
    truths, reports = (np.column_stack([1 - x.ravel(), x.ravel()]) for x in np.meshgrid(grid, grid))
    theta, regret = regrets(target, loss(), truths, reports)
    bound = sl.regret_bound(target, loss())
    slack = regret - bound.psi.to_numpy()(theta.clip(0))
    assert slack.min() > -1e-9
    assert slack[(theta > 0.1) & (theta < 0.2)].min() < 1e-4
    assert bound.verify()


@pytest.mark.parametrize(
    ("target", "risk", "rate", "constant"),
    [
        (COSTS, "-sum(p*log(p))", "1/2", sqrt(6) / 4),
        (BINARY, "min(p1, p2) + 2*p1*p2", "1", 2),
        (BINARY, "1/16 - (p - 1/2)^4", "1/4", 2),
        (COSTS, "min(p1, p2)", None, None),
    ],
)
def test_the_rate_of_a_proper_loss_follows_its_risk_at_the_threshold(target, risk, rate, constant):
    bound = sl.regret_bound(target, sl.from_risk(risk))
    assert (bound.rate, bound.constant) == (rate and Rational(rate), constant)


def test_a_surrogate_of_one_variable_agrees_with_its_margin_loss():
    bound, margin = sl.regret_bound(BINARY, LOGISTIC, SIGN), sl.margin_bound("log(1 + exp(-v))")
    assert (bound.constant, bound.psi.expr) == (margin.constant, margin.psi.expr)


def test_a_threshold_may_be_irrational_unless_the_surrogate_is_polyhedral():
    link = sl.Link([("+1", "u1 >= -log(3)"), ("-1", "True")])
    bound = sl.regret_bound(COSTS, LOGISTIC, link)
    assert bound.constant == sl.regret_bound(COSTS, sl.log_loss()).constant
    assert (link(-1), link(-2), bound.verify()) == ("+1", "-1", True)
    with pytest.raises(sl.SymlossError, match="not a rational"):
        sl.regret_bound(COSTS, sl.surrogates.hinge(), link)


def test_a_link_with_the_wrong_threshold_is_inconsistent():
    bound = sl.regret_bound(COSTS, LOGISTIC, SIGN)
    assert not bound.consistent
    assert bound.witness.p == (Rational(1, 2),) * 2
    assert bound.psi("1/4") == 0
    assert bound.psi(1) == oo


@pytest.mark.parametrize(
    ("target", "loss", "constant"),
    [
        (sl.targets.zero_one(3), sl.log_loss, sqrt(2)),
        (sl.targets.zero_one(4), sl.brier, sqrt(2)),
        (sl.targets.zero_one(3), sl.spherical, 2 ** Rational(3, 4)),
        (sl.targets.zero_one(4), lambda: sl.tsallis(3), 4 / sqrt(3)),
        (sl.targets.abstain(3), sl.log_loss, sqrt(2)),
        (sl.targets.ordinal(3), sl.brier, 2 * sqrt(2)),
        (sl.targets.ordinal(4), sl.brier, 2 * sqrt(42) / 3),
    ],
)
def test_small_moves_near_the_witness_approach_the_constant_from_below(target, loss, constant):
    bound = sl.regret_bound(target, loss())
    assert (bound.rate, bound.constant, bound.verify()) == (Rational(1, 2), constant, True)
    draw = np.random.default_rng(0)

    def near(points, size):
        steps = draw.normal(size=(40000, target.n)) * size * draw.random((40000, target.n)) ** 3
        moved = abs(points + steps * np.sqrt(points + 1e-12))
        return moved / moved.sum(axis=1, keepdims=True)

    reports = near(np.array(bound.witness.p, dtype=float), 1e-6)
    theta, regret = regrets(target, loss(), near(reports, 1e-3), reports)
    ratio = (theta / np.sqrt(regret.clip(1e-12))).max()
    assert 0.95 < ratio / float(constant) < 1.01


@pytest.mark.parametrize(
    ("surrogate", "constant"),
    [
        (lambda: softmax(3), sqrt(2)),
        (lambda: one_against_the_rest("(1 - v)^2", 3), sqrt(2) / 2),
        (lambda: one_against_the_rest("log(1 + exp(-v))", 3), 1),
    ],
)
def test_smooth_surrogates_have_their_known_square_root_constants(surrogate, constant):
    bound = sl.regret_bound(sl.targets.zero_one(3), surrogate(), sl.links.argmax(3))
    assert (bound.constant, bound.status, bound.verify()) == (constant, "checked", True)
    assert sorted(bound.witness.p)[-1] == sorted(bound.witness.p)[-2]


@pytest.mark.parametrize("cost", ["exp({})", "(1 + {})^2/2"])
def test_scores_that_sum_to_zero_have_the_constant_of_their_taylor_series(cost):
    scores = ["u1", "u2", "(-u1 - u2)"]
    losses = [" + ".join(cost.format(u) for u in scores if u != own) for own in scores]
    link = sl.Link([("1", "u1 >= max(u2, -u1 - u2)"), ("2", "u2 >= -u1 - u2"), ("3", "True")])
    bound = sl.regret_bound(sl.targets.zero_one(3), sl.Surrogate(losses), link)
    # At the centre the Hessian is 2/3 times the identity, and w = (1, -1, 0).
    assert bound.constant == sqrt(2 * Rational(2, 3) * 2)


def test_class_weights_in_the_surrogate_suit_the_same_weights_in_the_target():
    weighted = sl.Surrogate([f"{y}*(log(exp(u1) + exp(u2) + exp(u3)) - u{y})" for y in (1, 2, 3)])
    costs, link = sl.Target([[0, 2, 3], [1, 0, 3], [1, 2, 0]]), sl.links.argmax(3)
    assert sl.regret_bound(costs, weighted, link).constant == sqrt(Rational(24, 5))
    assert not sl.regret_bound(sl.targets.zero_one(3), weighted, link).consistent


def test_least_squares_is_consistent_for_squared_error_but_not_for_absolute_error():
    squares = sl.Surrogate([f"(u1 - {y})^2" for y in (1, 2, 3)])
    nearest = sl.Link([("1", "u1 < 3/2"), ("2", "u1 < 5/2"), ("3", "True")])
    assert (
        sl.regret_bound(sl.Target([[0, 1, 4], [1, 0, 1], [4, 1, 0]]), squares, nearest).constant
        == 2
    )
    assert not sl.regret_bound(sl.targets.ordinal(3), squares, nearest).consistent


@pytest.mark.parametrize("surrogate", [sl.log_loss, lambda: softmax(3)])
def test_a_link_that_never_abstains_is_inconsistent(surrogate):
    target = sl.targets.abstain(3)
    bound = sl.regret_bound(target, surrogate(), sl.links.argmax(3))
    risks = target.matrix * sp.Matrix(bound.witness.p)
    assert risks[target.reports.index(bound.witness.report)] > min(risks)
    assert not bound.consistent


@pytest.mark.parametrize(
    ("ask", "fault"),
    [
        (lambda: sl.regret_bound(BINARY, LOGISTIC), "needs a link"),
        (lambda: sl.regret_bound(BINARY, sl.brier(3)), "2 labels"),
        (lambda: sl.regret_bound(sl.targets.zero_one(3), sl.zero_one()), "strictly proper"),
        (lambda: sl.regret_bound(sl.targets.zero_one(3), sl.cobb_douglas([1, 1, 1])), "curvature"),
        (lambda: sl.regret_bound(sl.targets.zero_one(11), sl.brier()), "at most 10"),
        (lambda: sl.regret_bound(sl.targets.zero_one(7), sl.spherical()), "coupled"),
        (lambda: sl.regret_bound(sl.targets.zero_one(4), sl.from_risk(OVERFLOWING)), "overflows"),
        (lambda: sl.regret_bound(sl.targets.zero_one(3), sl.brier()).psi, "two labels"),
    ],
)
def test_what_cannot_be_answered_is_refused(ask, fault):
    with pytest.raises(sl.SymlossError, match=fault):
        ask()


def test_a_norm_of_high_order_has_the_constant_of_its_curvature_on_an_edge():
    bound = sl.regret_bound(sl.targets.zero_one(3), sl.from_risk("2 - norm(p, 3000) - sum(p^2)", 3))
    t = sp.Symbol("t")
    half = Rational(1, 2)
    risk = -((t**3000 + (1 - t) ** 3000) ** Rational(1, 3000)) - t**2 - (1 - t) ** 2
    curvature = -risk.diff(t, 2).evalf(30, subs={t: half})
    # A move of d from the tie costs 2 d in the target, and curvature d^2/2 in the surrogate.
    assert float(bound.constant) == pytest.approx(float(2 / sqrt(curvature / 2)))


def test_label_smoothing_shrinks_the_gap_between_two_tied_labels():
    # The scores fit 0.9 p + 1/30, whose gap is 0.9 of that of p, and whose tied pair holds 29/30.
    losses = [f"logsumexp(u) - 0.9*u{y} - 0.1*mean(u)" for y in (1, 2, 3)]
    bound = sl.regret_bound(sl.targets.zero_one(3), sl.Surrogate(losses), sl.links.argmax(3))
    assert float(bound.constant) == pytest.approx((2 * 29 / 30) ** 0.5 / 0.9)


@pytest.mark.parametrize(
    "make",
    [
        lambda: sl.regret_bound(quantile("1/4"), sl.from_matrix([[0, 1], [1, 0], ["1/4", "1/4"]])),
        lambda: sl.regret_bound(quantile("1/3"), sl.from_risk("min(2*p*(1-p), 4/9)")),
        lambda: sl.margin_bound("Piecewise((0, Eq(v, sqrt(2))), (1, True))"),
        lambda: sl.margin_bound("[(v - 1/3)^2 > 0]"),
        lambda: sl.margin_bound("1 - [v > 1]*[v < 1.0001]"),
    ],
)
def test_the_check_sees_isolated_reports_and_still_refuses_a_wrong_constant(make):
    bound = make()
    assert bound.verify()
    for scale in (Rational(9, 10), Rational(11, 10)):
        constant, psi = bound.constant * scale, bound._transfer.psi / scale
        wrong = replace(bound._transfer, constant=constant, psi=psi)
        assert not replace(bound, constant=constant, _transfer=wrong).verify()


def quantile(level):
    return sl.Target([[0, 1 - Rational(level)], [level, 0]])


@pytest.mark.parametrize("flat", ["1/3", "2/5", "9/20"])
def test_no_square_root_bound_holds_if_a_boundary_has_a_flat_point(flat):
    with pytest.raises(sl.SymlossError, match=f"no curvature at p = .*{flat}"):
        sl.regret_bound(sl.targets.zero_one(3), sl.from_risk(f"1 - sum((p - {flat})^4)"))


@pytest.mark.parametrize("loss", [sl.brier(), sl.log_loss()], ids=repr)
def test_a_link_that_is_wrong_only_at_a_certain_forecast_is_inconsistent(loss):
    link = sl.Link([("2", "u1 > 1/2 and u1 < 1"), ("1", "True")])
    bound = sl.regret_bound(sl.targets.zero_one(2), loss, link)
    assert (bound.constant, bound.verify()) == (None, True)


@pytest.mark.parametrize(
    "formula", ["log(exp(u1) + exp(u2) + exp(u3)) - u{y}", "u1^2 + u2^2 + u3^2 - 2 u{y}"]
)
def test_a_link_is_tried_at_every_best_report_and_beside_a_certain_one(formula):
    surrogate = sl.Surrogate([formula.format(y=y) for y in (1, 2, 3)])
    least = -9 if "log" in formula else 0
    first = f"u1 >= u2 and u1 >= u3 and u3 >= {least}"
    link = sl.Link([("1", first), ("2", "u2 >= u3"), ("3", "True")])
    assert sl.regret_bound(sl.targets.zero_one(3), surrogate, link).constant is None


def test_a_worst_point_may_be_a_root_of_high_degree():
    target = sl.Target([[0, 1, 2], [1, 0, 2], [1, 1, 0]])
    assert sl.regret_bound(target, sl.from_risk("1 - sum(p^2)^2")).verify()
