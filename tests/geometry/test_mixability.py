import mpmath
import numpy as np
import pytest
from sympy import N, Rational, exp, lambdify, oo, pi, sqrt, sympify

import symloss as sl


@pytest.mark.parametrize(
    ("risk", "n", "constant"),
    [
        ("-sum(p log(p))", None, 1),
        ("1 - sum(p^2)", None, 1),
        ("(1 - sum(p^2))/2", 7, 2),
        ("p (1 - p)", None, 2),
        ("1 - sqrt(sum(p^2))", None, sqrt(2)),
        ("(1 - sum(p^3))/2", None, Rational(4, 3)),
        ("(1 - sum(p^5))/4", None, Rational(12, 5)),
        ("1/sum(1/p)", None, 2),
        ("-p1 log(p1) - 2 p2 log(p2) - 3 p3 log(p3)", None, Rational(1, 3)),
        ("sum(cumsum(p) (1 - cumsum(p)))", 5, Rational(1, 2)),
        ("p1 p2 + p1 p3 + 2 p2 p3", None, 1),
        ("sin(pi p)", None, 4 / pi**2),
        ("sum(p exp(1 - p))", None, 4 * exp(-Rational(1, 2)) / 3),
        ("1/(1/p1 + 2/p2 + 3/p3)", None, 3 * sqrt(3) / 2),
        ("(sum_i i sqrt(p_i))^2", None, 0),
        ("1", None, oo),
        ("min(p1, 1 + p2)", None, oo),
        ("2 sqrt(p1 p2)", None, 0),
        ("1 - max(p)", None, 0),
        ("min(p1, p2) + 2 p1 p2", None, 0),
        ("min(-sum(p log(p)), 1)", 3, 0),
        ("1 - abs(2p - 1)^(3/2)", None, 0),
        ("-sum(p log(p)) + sum(p^(99/100))/10^9", None, 0),
    ],
)
def test_constant_is_exact(risk, n, constant):
    assert sl.from_risk(risk, n).mixability == constant


@pytest.mark.parametrize(
    ("risk", "where", "values"),
    [
        ("1 - sum(i p_i^2)/n", None, {"n": 3}),
        ("sum(p_i (1 - p_i)/i)", None, {"n": 3}),
        ("p1 p2 + c p1 p3 + p2 p3", "1/2 < c < 2", {"c": Rational(3, 2)}),
        ("sum(p - p^a) + sum(p - p^2)", "1 < a <= 4", {"a": Rational(7, 2)}),
    ],
)
def test_formula_in_symbols_is_the_infimum_at_their_values(risk, where, values):
    loss = sl.from_risk(risk, where=where)
    constant = loss.mixability.subs({s: values[s.name] for s in loss.mixability.free_symbols})
    product = float(constant) * sharpest_on_grid(loss.subs(**{"n": 3, **values}), 3, 121)
    assert 0.995 < product < 1 + 1e-6


def sharpest_on_grid(loss, n, steps):
    """The largest eigenvalue of -Hess(rho) (diag p - p p'), by differences of the loss."""
    grid = np.stack(np.meshgrid(*[np.linspace(-9, 9, steps)] * (n - 1), [0]), -1).reshape(-1, n)
    p = np.exp(grid) / np.exp(grid).sum(axis=1, keepdims=True)
    moves = (p[:, :, None] * np.eye(n) - p[:, :, None] * p[:, None, :]) * 1e-4
    partial = loss.to_numpy()
    changes = (partial(p[:, None] - moves) - partial(p[:, None] + moves)) / 2e-4
    return np.linalg.eigvals(changes).real.max()


@pytest.mark.parametrize(
    ("risk", "n"),
    [
        ("p (1 - p) exp(p/2)", 2),
        ("1 - sum(p^6)", 3),
        ("1 - sum(p^6.5)", 2),
        ("1 - norm(p, 3)", 3),
        ("sum(p^(-1/3))^(-3)", 3),
        ("(p1^(-2) + 2 p2^(-2) + 3 p3^(-2))^(-1/2)", 3),
        ("2 - sqrt(p1^2 + 2 p2^2 + 3 p3^2)", 3),
        ("log(1 + p1 p2 + p1 p3 + 2 p2 p3)", 3),
        ("sqrt(-sum(p log(p)) (1 - sum(p^2)))", 3),
    ],
)
def test_constant_is_the_infimum_in_its_definition(risk, n):
    loss = sl.from_risk(risk, n)
    product = float(loss.mixability) * sharpest_on_grid(loss, n, 2001 if n == 2 else 121)
    assert 0.995 < product < 1 + 1e-6


@pytest.mark.parametrize("loss", [sl.log_loss(), sl.tsallis(3), sl.beta_family(2, 2)], ids=repr)
def test_antipolar_is_not_mixable_if_its_loss_outgrows_the_logarithm(loss):
    dual = 2 * loss.antipolar()
    assert dual.mixability == 0
    rare = np.array([1e-3, 1e-9])
    growth = dual.to_numpy()(np.column_stack([rare, 1 - rare]))[:, 0] / -np.log(rare)
    assert growth[1] > 30 * growth[0]


def test_antipolar_may_be_mixable():
    assert sl.from_risk("sum(sqrt(p))^2").antipolar().mixability == 2
    assert sl.from_risk("min(p)").antipolar().mixability == oo
    assert sl.from_risk("2 - p2^2").antipolar().mixability > 0


@pytest.mark.parametrize(
    ("risk", "near", "width"),
    [
        ("2*p*(1 - p) - log(exp(2000*p) + exp(2000*(1 - p)))/10**6", "1/2", "1/10**4"),
        ("p*(1 - p) - sqrt((p - 1/3)**2 + 1/10**12)/1000", "1/3", "1/10**6"),
        ("p*(1 - p) - exp(-10**12*p)/10**10", "1/10**12", "1/10**13"),
    ],
)
def test_constant_sees_a_peak_that_is_narrow_or_overflows(risk, near, width):
    curve = sympify(risk)
    (p,) = curve.free_symbols
    bend = lambdify(p, -p * (1 - p) * curve.diff(p, 2), "mpmath")
    with mpmath.workdps(60):
        places = (sympify(near) + k * sympify(width) / 10 for k in range(-30, 31))
        highest = max(bend(mpmath.mpf(at.p) / at.q) for at in places)
    assert float(sl.from_risk(risk).mixability) * float(highest) == pytest.approx(1, rel=1e-6)


def test_constant_sees_a_peak_closer_to_a_face_than_the_search_goes():
    # A rare class has sharpness p/(p + e)^2/10^10, which is greatest at p = e.
    loss = sl.from_risk("1 - sum(p^2) + sum(log(p + 1e-12))/1e10", 3)
    assert float(loss.mixability) == pytest.approx(4e-12 * 1e10)


def test_constant_of_a_risk_that_overflows_is_only_bounded_past_two_classes():
    with pytest.raises(sl.SymlossError, match=r"overflows.*at most"):
        _ = sl.from_risk("1 - sum(p^2) - log(sum(exp(10^4 p)))/10^6", 3).mixability


def test_constant_with_no_closed_form_has_fifty_right_digits():
    def bend(t):
        return -t * (1 - t) * mpmath.diff(lambda s: s * (1 - s) * mpmath.exp(s / 2), t, 2)

    with mpmath.workdps(60):
        expected = 1 / bend(mpmath.findroot(lambda t: mpmath.diff(bend, t), 0.65))
        found = N(sl.from_risk("p (1 - p) exp(p/2)").mixability, 50)
        assert abs(mpmath.mpf(found) - expected) < 1e-48


@pytest.mark.parametrize(
    ("family", "values"),
    [
        (sl.tsallis, ["1/2", "1", "3/2", "4", "6"]),
        (sl.pseudospherical, ["3/2", "4"]),
        (sl.concave_norm, ["-1", "1/5", "1/2"]),
    ],
)
def test_formula_in_a_parameter_agrees_with_each_member(family, values):
    formula = family().mixability
    (a,) = formula.free_symbols
    for value in map(sympify, values):
        assert float(formula.subs(a, value)) == pytest.approx(float(family(value, 2).mixability))


def test_constant_of_the_ranked_probability_score_falls_with_n():
    assert str(sl.ranked_probability().mixability) == "2/(n - 1)"


def test_constant_with_no_formula_in_n_asks_for_n():
    with pytest.raises(sl.SymlossError, match=r"subs\(n="):
        _ = sl.from_risk("sqrt(-sum(p log(p)) (1 - sum(p^2)))").mixability


def test_a_risk_that_is_flat_along_a_line_has_a_constant():
    # The sharpness of this Poisson deviance is the variance of i over its mean.
    loss = sl.from_risk("sum_i(p_i*i*log(i)) - sum_i(i*p_i)*log(sum_i(i*p_i))", 3)
    t = np.linspace(0, 1, 100_001)
    assert float(loss.mixability) == pytest.approx(1 / (4 * t * (1 - t) / (1 + 2 * t)).max())


def test_a_steep_term_counts_only_while_its_weight_is_positive():
    constant = sl.from_risk("a sum(sqrt(p))", where="a >= 0").mixability
    assert [constant.subs("a", a) for a in (0, 1)] == [oo, 0]
    with pytest.raises(sl.SymlossError, match="Give values"):
        _ = sl.from_risk("a sum(sqrt(p)) - sum(p log p)", where="a >= 0").mixability


@pytest.mark.parametrize(
    ("risk", "n"),
    [
        ("1 - sum(p^2/2 - max(0, p - 1/4)^2/2)", 3),
        ("1 - sum(Piecewise((p^2/2, p < 1/4), (p/4 - 1/32, True)))", 3),
        ("1 - sum(max(0, 1/4 - p)^2)", 3),
        ("1 - sum(max(0, 1/4 - p)^2)", 2),
        ("sum(atan(3 p))", 3),
        ("sum(1 - exp(-4 p))", 3),
    ],
)
def test_a_summand_may_be_sharpest_where_two_classes_fit_beside_a_third(risk, n):
    loss = sl.from_risk(risk)
    for constant in (loss.mixability.subs("n", n), loss.subs(n=n).mixability):
        assert 0.9 < float(constant) * sharpest_on_grid(loss, n, 301) < 1 + 1e-6


def test_more_classes_keep_a_summit_that_lies_on_a_face():
    risk = "9 - sum(exp(-4 p))/4 - 2 max(0, 2/5 - p1)^3"
    on_four, *on_more = (float(sl.from_risk(risk, n).mixability) for n in (4, 5, 1000))
    assert on_more == pytest.approx([on_four] * 2, rel=1e-7)


def test_a_summit_may_need_a_particular_number_of_classes():
    # Class 1 moves against k others that share the rest equally.
    t, k = np.linspace(0, 0.4, 40_001), np.arange(1, 60)[:, None]
    bends = 240 * (0.4 - t) + 20 * np.exp(-20 * t) + 20 * np.exp(-20 * (1 - t) / k) / k
    constant = sl.from_risk("9 - sum(exp(-20 p))/20 - 40 max(0, 2/5 - p1)^3", 60).mixability
    assert float(constant) * (t * (1 - t) * bends).max() == pytest.approx(1, rel=1e-7)


def test_the_sharpest_of_many_edges_is_found():
    n, t = 14, np.linspace(0, 1, 100_001)
    rates = np.array([[n - 1], [-n]])
    terms = np.exp([(n - 1) * t, n * (1 - t)])
    total = terms.sum(axis=0) + n - 2
    bend = (rates**2 * terms).sum(axis=0) / total - ((rates * terms).sum(axis=0) / total) ** 2
    constant = sl.from_risk("20 - log(sum(exp(i p_i)))", n).mixability
    assert float(constant) * (t * (1 - t) * bend).max() == pytest.approx(1, rel=1e-7)


def test_a_steep_face_shows_though_the_risk_is_not_proved_smooth():
    assert sl.from_risk("pi/2 - acos(sum(sqrt(p/n)))^2").mixability == 0


def test_weights_with_a_pole_between_two_classes_are_not_monotone():
    loss = sl.from_risk("sum_i (3 + 1/(2 i - 5)) p_i (1 - p_i)")
    with pytest.raises(sl.SymlossError, match="Give values"):
        _ = loss.mixability
    # The heaviest classes are the third and the fourth.
    assert loss.subs(n=13).mixability == 2 / (4 + Rational(10, 3))


def test_the_sharpest_edge_may_change_with_a_parameter():
    loss = sl.from_risk("1 - sum(p log(p)) - p1^2 - p2^2 - a p3^2/100", 3, where="a > 0")
    # At the middle of an edge the entropy adds 1, and the squares the mean of their weights.
    assert [loss.mixability.subs("a", a) for a in (1, 1000)] == [Rational(1, 2), Rational(2, 13)]
