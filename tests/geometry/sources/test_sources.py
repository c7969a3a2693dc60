import mpmath
import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose
from scipy.optimize import minimize

import symloss as sl

POINT = np.array([0.2, 0.3, 0.5])
EXACT = [sp.Rational(k, 10) for k in (2, 3, 5)]
F = np.cumsum(POINT)


def losses_at(loss, point):
    return loss.to_numpy()(np.asarray(point, dtype=float))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-log(p_y)", -np.log(POINT)),
        ("-sum_i y_i log p_i", -np.log(POINT)),
        ("sum((p - y)^2)", 1 - 2 * POINT + POINT @ POINT),
        ("sum_i (p_i - [i = y])^2", 1 - 2 * POINT + POINT @ POINT),
        ("(1 - p_y)^2 + sum_{j != y} p_j^2", 1 - 2 * POINT + POINT @ POINT),
        ("y - p_y/norm(p)", [1, 2, 3] - POINT / np.linalg.norm(POINT)),
        ("1/p_y + sum(log(p))", 1 / POINT + np.log(POINT).sum()),
        ("[y != argmax(p)]", [1, 1, 0]),
        ("sum_k (sum_{j <= k} p_j - [y <= k])^2", ((F - np.triu(np.ones(3))) ** 2).sum(axis=1)),
        ("sum((cumsum(p) - cumsum(y))^2)", ((F - np.triu(np.ones(3))) ** 2).sum(axis=1)),
        (["-log(p1)", "1 - log(p2)", "-log(p3)"], [0, 1, 0] - np.log(POINT)),
    ],
)
def test_proper_loss_comes_back_unchanged(text, expected):
    assert_allclose(losses_at(sl.from_loss(text), POINT), expected, atol=1e-14)


@pytest.mark.parametrize("text", ["(y - p)^2", ["p^2", "(1 - p)^2"]])
def test_lone_probability_is_that_of_label_one(text):
    assert_allclose(losses_at(sl.from_loss(text), [0.3, 0.7]), [0.49, 0.09])


@pytest.mark.parametrize(
    ("text", "partial"),
    [
        ("1 - p_y", lambda q: 1 - q),
        ("log(p_y)", sp.log),
        ("-(1 - p_y)^2 log(p_y)", lambda q: -((1 - q) ** 2) * sp.log(q)),
        ("-log(p_y) - 1e-12 p_y", lambda q: -sp.log(q) - q / 10**12),
        ("(1 - p_y)^2", lambda q: (1 - q) ** 2),  # Proper for two classes only.
        ("-log(max(p_y, 1e-15))", lambda q: -sp.log(max(q, sp.Rational(1, 10**15)))),
        ("-log(min(p_y, 0.9999))", lambda q: -sp.log(min(q, sp.Rational(9999, 10**4)))),
    ],
)
def test_improper_loss_is_refused_with_a_report_that_beats_the_truth(text, partial):
    with pytest.raises(sl.ImproperLossError) as caught:
        sl.from_loss(text)
    truth, report = caught.value.witness
    assert sum(truth) == sum(report) == 1
    gain = sum(p * (partial(p) - partial(q)) for p, q in zip(truth, report, strict=True))
    assert sp.N(gain, 50) > 0


BRIER = "1 - 2*p_y + sum(p^2)"


def brier(q, y):
    return 1 - 2 * q[y] + sum(x**2 for x in q)


def masked_log(q, y):
    return -sp.log(q[y]) if q[y] else 0


@pytest.mark.parametrize(
    ("text", "n", "partial"),
    [
        *(("-[p_y>0]*log(p_y)", n, masked_log) for n in (2, 7, None)),
        ("-sum(y*sign(p)*log(p))", 3, masked_log),
        (["p^2", "(1-p)^2 - [p=0]"], 2, lambda q, y: brier(q, y) / 2 - y * int(q[1] == 0)),
        (f"{BRIER} + [p_y=1]", None, lambda q, y: brier(q, y) + int(q[y] == 1)),
        (
            f"{BRIER} - [p1=0]*[p2>0]*[p3>0]",
            3,
            lambda q, y: brier(q, y) - int(q[0] == 0 != q[1] * q[2]),
        ),
    ],
)
def test_loss_that_is_improper_only_on_the_boundary_is_refused(text, n, partial):
    with pytest.raises(sl.ImproperLossError, match="must be its limit") as caught:
        sl.from_loss(text, n)
    truth, report = caught.value.witness
    assert sum(p * (partial(truth, y) - partial(report, y)) for y, p in enumerate(truth)) > 0


@pytest.mark.parametrize(
    ("text", "n", "partial"),
    [
        ("min(-log(p_y), 100)", None, lambda p, y: min(-mpmath.log(p[y]), 100)),
        ("min(-log(p_y), 100)", 300, lambda p, y: min(-mpmath.log(p[y]), 100)),
        ("min(-log(p_y), 1000)", 3, lambda p, y: min(-mpmath.log(p[y]), 1000)),
        ("-log(p_y + 1e-100)", None, lambda p, y: -mpmath.log(p[y] + mpmath.mpf("1e-100"))),
        (
            "-log(p_y) + max(0, n - 6) (p_y - sum(p^2))",
            None,
            lambda p, y: -mpmath.log(p[y]) + max(0, len(p) - 6) * (p[y] - mpmath.fdot(p, p)),
        ),
    ],
)
def test_loss_that_is_improper_only_far_out_is_refused(text, n, partial):
    with pytest.raises(sl.ImproperLossError) as refusal:
        sl.from_loss(text, n)
    with mpmath.workdps(1100):
        truth, report = ([mpmath.mpf(q.p) / q.q for q in p] for p in refusal.value.witness)
        gaps = (partial(truth, y) - partial(report, y) for y in range(len(truth)))
        assert mpmath.fdot(truth, gaps) > 0


def test_a_set_that_may_hold_the_origin_does_not_promise_a_root():
    loss = sl.from_set("sum(w_i exp(-x_i)) <= 1", where="w_i > 0").subs(w=["1/4", "1/4"])
    assert "if nothing solves it" in " ".join(str(loss).split())
    assert_allclose(losses_at(loss, [0.3, 0.7]), 0, atol=1e-15)


def test_a_jump_on_the_boundary_is_neither_dropped_nor_proved_harmless():
    with pytest.raises(sl.SymlossError, match="jumps on the boundary"):
        sl.from_loss(f"{BRIER} + [p_y=0]")
    assert sl.from_loss(f"{BRIER} - [p1=0]*[p2=1/3]", 3).properness.status == "checked"


@pytest.mark.parametrize("n", [2, 7, None])
@pytest.mark.parametrize(
    "text", ["Piecewise((-log(p_y), p_y > 0))", "1 - 2*[p_y>0]*p_y + sum([p>0]*p^2)"]
)
def test_loss_that_is_undefined_or_its_limit_on_the_boundary_is_proved(text, n):
    assert sl.from_loss(text, n).properness.status == "proved"


def test_continuous_loss_with_a_kink_prints_as_it_was_given():
    loss = sl.from_loss(["max(p,1/2)^2", "(1 - max(p,1/2))^2"])
    assert "(1 - max(1/2, p_2))^2 if y = 2" in repr(loss)
    assert_allclose(losses_at(loss, [[0.7, 0.3], [0.2, 0.8]]), [[0.25, 0.25], [0.64, 0.04]])


WEIGHTS = [
    "Max(1/4, Abs(2*p - 3/4))",
    "Max(1, exp(4*p - 1))",
    *("4", "1/(p*(1-p))", "(p*(1-p))**(-3/2)", "p**3*(1-p)**1.11", "1/sqrt(p-p**2)"),
    *("sqrt(p/(1-p))", "1/(sqrt(p)*(1-p))", "p**(-1/3)*(1-p)**(-2/3)", "1/(1+p**2)**2"),
    *("(p**2+(1-p)**2)**(-3/2)", "sqrt(1+p**2)", "1/(2-p**2)", "p*exp(-2*p)", "2**p"),
    *("sin(pi*p)**2", "-log(p*(1-p))", "log(p)**2", "exp(-(p-1/2)**2)", "atan(p)"),
    *("Abs(p-1/2)", "Min(p, 1-p)", "Piecewise((0, p < 1/4), (1/p, True))"),
]


@pytest.mark.parametrize("text", WEIGHTS)
def test_partial_losses_are_integrals_of_the_weight(text):
    weight, t = sp.lambdify(sp.Symbol("p"), sp.sympify(text), "mpmath"), 0.7
    first = mpmath.quad(lambda s: s * weight(s), [0, 0.25, 0.5, t])
    second = mpmath.quad(lambda s: (1 - s) * weight(s), [t, 1])
    loss = sl.from_weight(text)
    assert loss.properness.status == "proved"
    assert_allclose(losses_at(loss, [1 - t, t]), [float(first), float(second)], rtol=1e-7)


def test_weight_keeps_its_parameters():
    family = sl.from_weight("p^a", where="a > -2")
    assert family.subs(a=-1)(["1/4", "3/4"]) == sl.from_weight("1/p")(["1/4", "3/4"])


def test_beta_family_keeps_its_digits_at_high_degree():
    exact = float(mpmath.betainc(30 + 1, 30, 0, 0.5))
    assert_allclose(losses_at(sl.beta_family(30, 30), [0.5, 0.5]), exact, rtol=1e-12)


def test_numeric_dual_norm_has_the_right_limit_on_a_face():
    loss = sl.from_norm("norm(x, 2) + norm(x, 1)", n=3)
    exact = np.array(loss([0, 2, 3]).evalf(), dtype=float).ravel()
    assert_allclose(exact, losses_at(loss, [1e-9, 2, 3]), rtol=1e-6)


def test_beta_family_holds_the_named_losses():
    point = [0.3, 0.7]
    assert_allclose(losses_at(sl.beta_family(0, 0), point), -np.log(point))
    assert_allclose(losses_at(sl.beta_family(1, 1), point), losses_at(sl.brier(), point) / 4)
    assert_allclose(sl.beta_family(1, 0).risk.to_numpy()(point), -0.7 * np.log(0.7))


@pytest.mark.parametrize(
    ("text", "slack"),
    [
        ("sum(exp(-x)) <= 1", lambda x: 1 - np.exp(-x).sum()),
        ("sum(exp(-x)) <= 5/2", lambda x: 2.5 - np.exp(-x).sum()),
        ("prod(x) >= 2", lambda x: x.prod() - 2),
        ("sum(sqrt(x)) >= 1", lambda x: np.sqrt(x).sum() - 1),
        ("norm(max(0, 1 - x), 2) <= 1", lambda x: 1 - (np.maximum(0, 1 - x) ** 2).sum()),
        ("1/(1+x1) + 2/(1+x2) + 1/(1+x3) <= 2", lambda x: 2 - ([1, 2, 1] / (1 + x)).sum()),
        ("x1 + 2 x2 >= 1 and x2 + x3 >= 1", lambda x: [x[0] + 2 * x[1] - 1, x[1] + x[2] - 1]),
        ("exp(-x1) + exp(-2 x2) + exp(-x3) <= 1", lambda x: 1 - np.exp(-x * [1, 2, 1]).sum()),
        ("x1 x2 (1 + x3) >= 1", lambda x: x[0] * x[1] * (1 + x[2]) - 1),
    ],
)
def test_loss_of_a_set_is_its_cheapest_point(text, slack):
    constraint = {"type": "ineq", "fun": slack}
    best = minimize(
        POINT.dot, np.ones(3), bounds=[(1e-14, 9)] * 3, constraints=constraint, tol=1e-13
    )
    assert_allclose(losses_at(sl.from_set(text, 3), POINT), best.x, atol=1e-5)


@pytest.mark.parametrize(
    ("text", "height", "is_closed"),
    [
        ("x2 >= exp(-x1)", lambda x: np.exp(-x), True),
        ("x2 >= exp(-2 x1) - 1/10", lambda x: np.exp(-2 * x) - 0.1, True),
        ("x2 >= -log(1 - exp(-x1))", lambda x: -np.log(1 - np.exp(-x)), True),
        ("x1 + log(x2 - 1) >= 0", lambda x: 1 + np.exp(-x), True),
        ("2 x1 >= 1/(1 + x2)^2 + 1", lambda x: (2 * x - 1) ** -0.5 - 1, True),
        ("sum(log(x - 1)) >= 0", lambda x: 1 + np.exp(-np.log(x - 1)), True),
        ("sqrt(x1 - 1) + x2 >= 1", lambda x: 1 - np.sqrt(x - 1), True),
        ("(x1 - 1)(x2 - 2) >= 3 and x1 >= 1", lambda x: 2 + 3 / np.sqrt(x - 1) ** 2, True),
        ("x1 (x2 + 1) >= 1", lambda x: 1 / x - 1, True),
        (
            "x2 >= (1 - log(2*x1 - 1)/2 if x1 >= 1 else 2 - x1)",
            lambda x: np.where(x > 1, 1 - np.log(2 * x - 1) / 2, 2 - x),
            False,
        ),
        ("sqrt(x1 x2 - 1) >= 1", lambda x: 2 / x, False),
    ],
)
def test_loss_of_a_two_class_set_is_the_cheapest_point_of_its_edge(text, height, is_closed):
    loss, across = sl.from_set(text, 2), np.linspace(1e-6, 9, 400_001)
    assert (loss.properness.status == "proved") == is_closed
    with np.errstate(all="ignore"):
        edge = np.column_stack([across, np.maximum(height(across), 0)])
    for point in ([0.9, 0.1], [0.6, 0.4], [0.1, 0.9]):
        assert_allclose(losses_at(loss, point), edge[np.nanargmin(edge @ point)], atol=2e-3)


def test_the_domain_of_one_case_does_not_bound_the_whole_set():
    loss = sl.from_set("x2 >= (1 - log(2*x1 - 1)/2 if x1 > 1 else 2 - x1)", 2)
    assert "L(r) >= 0" in str(loss)


def test_a_slope_that_is_infinite_at_zero_clips_nothing_whatever_the_parameter():
    family = sl.from_set("sum(x^a + x) >= 1", where="0 < a < 1")
    expected = losses_at(sl.from_set("sum(sqrt(x) + x) >= 1"), POINT)
    assert_allclose(losses_at(family.subs(a="1/2"), POINT), expected)


def test_a_weight_may_be_infinite_inside_only_where_it_can_be_integrated():
    with pytest.raises(sl.SymlossError, match="exponent above -1"):
        sl.from_weight("abs(p - 1/2)^(-a)", where="a > 0")
    expected = mpmath.quad(lambda s: -s * mpmath.log(abs(s - 0.5)), [0, 0.5, 0.7])
    loss = sl.from_weight("-log(abs(p - 1/2))")
    assert_allclose(losses_at(loss, [0.3, 0.7])[0], float(expected))


@pytest.mark.parametrize(
    ("text", "weight"),
    [
        ("1/min(p)", lambda s: 1 / min(s, 1 - s)),
        ("[p > 1/2]/(p - 1/4)^2", lambda s: 1 / (s - 0.25) ** 2 if s > 0.5 else 0),
        ("1/(p sqrt(1 - p))", lambda s: 1 / (s * mpmath.sqrt(1 - s))),
        ("p^(-2/3)/(1 - p)", lambda s: s ** (-2 / 3) / (1 - s)),
        ("1/((p + 1) sqrt(p + 2))", lambda s: 1 / ((s + 1) * mpmath.sqrt(s + 2))),
        ("p^120", lambda s: s**120),
    ],
)
def test_more_weights_integrate_to_their_first_partial_loss(text, weight):
    with mpmath.workdps(40):
        expected = mpmath.quad(lambda s: s * weight(s), [0, 0.5, 0.7])
    assert_allclose(losses_at(sl.from_weight(text), [0.3, 0.7])[0], float(expected), rtol=1e-6)


def test_set_whose_classes_differ_in_constants_has_a_closed_form():
    assert sl.from_set("1/(1 + x1) + 1/(2 + x2) <= 1/2").risk.kind == "closed"


def test_sets_of_named_losses_give_closed_forms_for_any_n():
    assert sl.from_set("sum(exp(-x)) <= 1") == sl.log_loss()
    assert sl.from_set("norm(max(0, 1 - x), 2) <= 1")(EXACT) == sl.spherical()(EXACT)


@pytest.mark.parametrize(
    ("text", "norm"),
    [
        ("norm(x, 3)", lambda x: np.linalg.norm(x, 3)),
        ("sqrt(x1^2 + 2 x2^2 + 3 x3^2)", lambda x: np.sqrt([1, 2, 3] @ x**2)),
        ("sqrt(sum(x^2) + x1 x2)", lambda x: np.sqrt(x @ x + x[0] * x[1])),
        ("|x1| + |x1 - x2| + |x2 + x3|", lambda x: np.abs([x[0], x[0] - x[1], x[1] + x[2]]).sum()),
        ("norm(cumsum(x), 3)", lambda x: np.linalg.norm(np.cumsum(x), 3)),
        (
            "((x1 - 2 x2)^4 + x2^4 + 3 x3^4)^(1/4)",
            lambda x: ((x[0] - 2 * x[1]) ** 4 + x[1] ** 4 + 3 * x[2] ** 4) ** 0.25,
        ),
        ("norm(x, 2) + norm(x, 4)", lambda x: np.linalg.norm(x) + np.linalg.norm(x, 4)),
        ("norm(x, 2) + norm(x, oo)", lambda x: np.linalg.norm(x) + np.abs(x).max()),
        ("norm(x, 2) + |x1 + x2|", lambda x: np.linalg.norm(x) + abs(x[0] + x[1])),
    ],
)
def test_risk_of_a_norm_is_the_support_function_of_its_moved_ball(text, norm):
    def size(z):  # On the plane <p, x> = 1.
        return norm(np.array([*z, (1 - POINT[:2] @ z) / POINT[2]]))

    least = minimize(size, [0.4, 0.9], method="Nelder-Mead", tol=1e-12).fun
    loss = sl.from_norm(text, centre=[2, 3, 4])
    assert POINT @ losses_at(loss, POINT) == pytest.approx(POINT @ [2, 3, 4] - 1 / least)


@pytest.mark.parametrize("alpha", [1, 2, "3/2", "oo"])
def test_default_centre_gives_the_norm_losses(alpha):
    own, named = sl.from_norm(f"norm(x, {alpha})"), sl.norm_loss(alpha)
    assert_allclose(losses_at(own, POINT), losses_at(named, POINT))


def test_loss_of_a_matrix_is_its_best_row():
    loss = sl.from_matrix([[0, 1, 1], [1, 0, 1], [1, 1, 0], ["c", "c", "c"]])
    assert list(loss.subs(c="2/5")(EXACT)) == [sp.Rational(2, 5)] * 3
    assert list(loss.subs(c="3/5")(EXACT)) == [1, 1, 0]


@pytest.mark.parametrize(
    ("make", "source", "cause"),
    [
        (sl.from_loss, ["-log(p)"], "one for each"),
        (sl.from_weight, "p - 1/2", "negative"),
        (sl.from_weight, "1/(p - 1/2)^2", "pole"),
        (sl.from_weight, "1/(p - c)^4", "pole"),
        (sl.from_weight, "exp(1/p)", "No elementary"),
        (sl.from_weight, "p^a", "depends on the parameters"),
        (sl.from_set, "sum(x^2) >= 1", "not convex"),
        (sl.from_set, "x1 >= 1 or x2 >= 1", "not convex"),
        (sl.from_set, "sum(x) <= 1", "above it"),
        (sl.from_set, "x1 - x2 >= 1", "above it"),
        (sl.from_set, "x1 >= 1 and x2 >= 1 and x1 <= 1000000", "above it"),
        (sl.from_set, "x1 x2 >= 1 and log(log(3 + x2)) <= 100", "x2 large"),
        (sl.from_set, "x1 + x2 >= 1 + x1^2/10^900", "x1 large"),
        (sl.from_set, "x2 >= 1 or x1 >= 10^6", "not convex"),
        (sl.from_set, "x asin(x - 1) >= 1/2", "above it"),
        (sl.from_set, "sqrt(10^6 - x1) >= 0 and x1 >= 1 and x2 >= 1", "above it"),
        (sl.from_set, "x1 >= 1 and x2 + sqrt(10^6 - x1) >= 1", "x1 large"),
        (sl.from_set, "x1 >= 10^-30 or x2 >= 10^-30", "not convex"),
        (sl.from_set, "x >= 1 and (x - 1/2)^4096 <= 1", "above it"),
        (sl.from_set, "sum(1/x^3) <= 0", "at no x"),
        (sl.from_set, "sum(x) <= -1", "at no x"),
        (sl.from_set, "sum(x) = 1", "inequalities"),
        (sl.from_set, "sum(x)", "not a condition"),
        (sl.from_norm, "sum(x^2)", "does not scale"),
        (sl.from_norm, "norm(x, 1/2)", "triangle"),
        (sl.from_norm, "|x1|", "not a positive number"),
        (sl.from_matrix, [[0, 1], [1]], "ragged"),
        (sl.from_matrix, [], "a row"),
        (sl.from_matrix, [[0, float("nan")]], "nan"),
    ],
)
def test_bad_source_is_refused_with_its_cause(make, source, cause):
    with pytest.raises(sl.SymlossError, match=cause):
        make(source)


@pytest.mark.parametrize(
    ("text", "corner"),
    [
        ("x1 >= 10^30 and x2 >= 1", [1e30, 1]),
        ("x1 >= 10^-30 and x2 >= 10^-40", [1e-30, 1e-40]),
        ("sqrt(x1 - 5) >= 0 and x2 >= 1", [5, 1]),
    ],
)
def test_the_loss_of_a_moved_orthant_is_its_corner(text, corner):
    assert_allclose(losses_at(sl.from_set(text, 2), [0.3, 0.7]), corner)


def test_a_weight_is_cut_at_the_zeros_of_a_wave():
    risk, step = sl.from_weight("abs(cos(7 p + 1))").risk.to_numpy(), 1e-4
    for p in (0.05, 0.3, 0.7, 0.99):
        low, middle, high = (risk([1 - t, t]) for t in (p - step, p, p + step))
        assert_allclose((2 * middle - low - high) / step**2, abs(np.cos(7 * p + 1)), rtol=1e-5)
    with pytest.raises(sl.SymlossError, match="more than 64 pieces"):
        sl.from_weight("abs(sin(1000 p))")


def test_the_root_of_a_square_is_a_weight_with_a_kink():
    assert sl.from_weight("sqrt(1 - 4 p (1 - p))") == sl.from_weight("abs(1 - 2 p)")


def test_a_fraction_spread_over_a_sum_does_not_hide_a_cancellation():
    assert str(sl.from_weight("atan(p)").weight) == "atan(p)"


def test_a_formula_is_refused_with_the_way_to_pass_it():
    risk = sl.brier().risk
    with pytest.raises(sl.SymlossError, match=r"its \.expr"):
        sl.from_risk(risk)
    assert sl.from_risk(risk.expr) == sl.brier()
