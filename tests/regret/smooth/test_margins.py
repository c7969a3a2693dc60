import json
import pickle
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from scipy.spatial import ConvexHull

import symloss as sl

CASES = json.loads((Path(__file__).parents[2] / "cases" / "margins.json").read_text())
THETAS = np.linspace(0, 1, 401)


def brute_force_psi(text):
    """The definition, on a grid of scores."""
    loss = sp.lambdify("v", sp.sympify(text).rewrite(sp.Piecewise), ["scipy", "numpy"])
    u = np.unique([*np.linspace(0, 6, 7201), *np.geomspace(1e-9, 1e6, 2000)])
    u = np.concatenate([-u[::-1], u])
    with np.errstate(all="ignore"):
        right, wrong = (np.nan_to_num(loss(x), nan=1e9).clip(max=1e9) for x in (u, -u))
    risks = (right + wrong) / 2 + THETAS[:, None] * (right - wrong) / 2
    gaps = risks[:, u <= 0].min(axis=1) - risks.min(axis=1)
    points = np.column_stack([[*THETAS, 0, 1], [*gaps, 1e3, 1e3]])
    corners = np.sort([k for k in ConvexHull(points).vertices if k < len(THETAS)])
    return np.interp(THETAS, THETAS[corners], gaps[corners])


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_published_transfers(case):
    bound = sl.margin_bound(case["margin_loss"])
    assert bound.consistent == case["calibrated"]
    assert bound.rate == (case["rate"] and sp.Rational(case["rate"]))
    for theta, value in case["psi_at"].items():
        assert float(sp.N(bound.psi(theta))) == pytest.approx(value, rel=1e-9)
    if case["sqrt_constant"]:
        assert bound.constant == sp.sympify(case["sqrt_constant"])
    if case["psi"]:
        assert sp.count_ops(bound.psi.expr) <= sp.count_ops(sp.sympify(case["psi"])) + 1
    assert bound.status == "proved"
    assert bound.verify()


@pytest.mark.parametrize(
    ("text", "rate", "kind"),
    [
        ("sqrt(1 + v**2) - v", "1/2", "closed"),
        ("(2*atan(v) - 1)**2", "1/2", "closed"),
        ("1 - 2*atan(v)/pi", "1", "closed"),
        ("Abs(1 - v)**3", "1/2", "closed"),
        ("Abs(v)**3 - v + 1", "2/3", "closed"),
        ("1 - v + Abs(v)**(3/2)", "1/3", "closed"),
        ("Piecewise((1 - v, v < 1/2), (1/(4*v), True))", "1", "closed"),
        ("Piecewise((1 - v, v < 0), (exp(-v), True))", "1/2", "closed"),
        ("Piecewise((1, v <= 0), (0, True))", "1", "closed"),
        ("Max(0, 1 - v) + exp(-v)", "1/2", "closed"),
        ("Min(3, exp(-v))", "1/2", "closed"),
        ("exp(1 - v) + v - 2", "1/2", "closed"),
        ("Min(3, (1 - v)**2)", "1/2", "closed"),
        ("Min(3/2, log(1 + exp(-v)))", "1/2", "implicit"),
        ("log(1 + (1 - v)**2)", "3/4", "implicit"),
        ("exp(-v)*(1 + v**2)", "1/2", "implicit"),
        ("-log(erfc(-v/sqrt(2))/2)", "1/2", "implicit"),
        ("Max(0, 1 - v, 1 - 2*v)", None, "closed"),
        ("Max(0, -v) + (1 - v)**2", None, "closed"),
        ("exp(v)", None, "closed"),
    ],
)
def test_psi_is_the_convex_hull_of_the_least_regret_of_a_wrong_sign(text, rate, kind):
    bound = sl.margin_bound(text)
    assert (bound.rate, bound.psi.kind) == (rate and sp.Rational(rate), kind)
    got = bound.psi.to_numpy()(THETAS[:-10])
    np.testing.assert_allclose(got, brute_force_psi(text)[:-10], atol=1e-4)
    assert bound.verify()


@pytest.mark.parametrize(
    ("text", "where", "value"),
    [
        ("max(0, 1 - v)^a", "a > 1", "3"),
        ("max(0, a - v)", "a > 0", "2"),
        ("log(1 + exp(-a*v))/a", "a > 0", "5"),
        (
            "Piecewise((1 - v - a/2, v < 1 - a), ((1 - v)^2/(2*a), v < 1), (0, True))",
            "0<a<1",
            "1/4",
        ),
    ],
)
def test_parameters_commute_with_the_transfer(text, where, value):
    free = sl.margin_bound(text, where=where)
    fixed = sl.margin_bound(re.sub(r"\ba\b", f"({value})", text))
    assert float(free.constant.subs("a", sp.S(value))) == pytest.approx(float(fixed.constant))
    assert float(free.psi("1/3", a=value)) == pytest.approx(float(fixed.psi("1/3")))


@pytest.mark.parametrize("name", sl.margins.__all__)
def test_every_named_margin_loss_but_the_perceptron_is_calibrated(name):
    bound = sl.margin_bound(getattr(sl.margins, name)(*[3] * (name == "power")))
    assert bound.consistent == (name != "perceptron")
    assert bound.verify()


def test_a_minimiser_with_one_square_root_leaves_a_short_psi():
    assert sp.count_ops(sl.margin_bound("exp(-v) + v/2").psi.expr) < 25


def test_the_witness_of_inconsistency_is_a_wrong_sign_with_no_regret():
    (p1, p2), (u,), report = sl.margin_bound("max(0, 1 - v, 1 - 2*v)").witness
    risks = [p2 * max(0, 1 - x, 1 - 2 * x) + p1 * max(0, 1 + x, 1 + 2 * x) for x in (u, -1, 0, 1)]
    assert (report, p2 > p1, u <= 0, risks[0]) == ("-1", True, True, min(risks))


def test_the_printed_bound_says_that_it_is_a_limit():
    bound = sl.margin_bound("exp(-v)")
    assert repr(bound).endswith("as surrogate_regret -> 0")
    assert r"\to 0" in bound.latex()
    assert pickle.loads(pickle.dumps(bound)) == bound


def test_a_tampered_bound_fails_its_check():
    bound = sl.margin_bound("exp(-v)")
    transfer = bound._transfer
    assert not replace(bound, constant=sp.S.One).verify()
    assert not replace(bound, _transfer=replace(transfer, psi=transfer.psi * 1.01)).verify()
    assert not replace(bound, _transfer=replace(transfer, psi=transfer.psi / 2)).verify()


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("1 - v", "without bound"),
        ("1/v^2", "infinite at 0"),
        ("sqrt(v)", "not real"),
        ("sin(v)", "oscillates"),
        ("exp(-a*v)", "where="),
        ("exp(-z)", "formula in v"),
        ("Piecewise((1 - v, v < 1))", "no value"),
    ],
)
def test_what_is_no_margin_loss_is_refused(text, fault):
    with pytest.raises(sl.SymlossError, match=fault):
        sl.margin_bound(text)


def test_the_margin_may_be_spelt_as_a_label_times_a_score():
    assert sl.margin_bound(r"\ell(y, f(x)) = e^{-y f(x)}").psi == sl.margin_bound("exp(-v)").psi


def test_a_sign_that_takes_calculus_in_a_parameter_is_found():
    linex = "exp(a*(1 - v)) - a*(1 - v) - 1"
    general = sl.margin_bound(linex, where="a > 0").psi("1/2")
    special = sl.margin_bound(linex.replace("a", "2")).psi("1/2")
    assert abs(general.subs(*general.free_symbols, 2) - special).evalf() < 1e-12
