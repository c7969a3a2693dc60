from dataclasses import replace

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose

import symloss as sl
from symloss.nodes import parameter, vector_parameter
from symloss.nodes.restated import as_printed
from tests.geometry.antipolar.checks import assert_is_antipolar, prices, values_at

CLOSED_FOR_ANY_N = [
    "1",
    "min(p)",
    "min(p) + 1/5",
    "1 - max(p)",
    "4/3 - max(p)",
    "sum(sqrt(p))^2",
    "1/sum(1/p)",
    "prod(p)^(1/n)",
    "1 - sum(p^2)",
    "3 - 2 sum(p^2)",
    "sum(p (1 - p))",
    "sqrt(1 - sum(p^2))",
    "1 - sqrt(sum(p^2))",
    "2 - sqrt(1 + sum(p^2))",
    "2 - sqrt(sum(p^2) - 1/n)",
    "sqrt(1 - 1/n) - norm(p - 1/n, 2)",
    "1 - sqrt(sum(p^2) - 1/(2 n))",
    "1/2 + sqrt(1 - sum(p^2))",
    "sqrt(2 - sum(p^2)) - 1",
    "1 + 1/sqrt(n) - norm(p, 2)",
]
ROOTS_FOR_ANY_N = [
    "-sum(p log(p))",
    "1 - sum(p^3)",
    "2 - sum(p^(3/2))",
    "sum(sqrt(p)) - 1",
    "1 - norm(p, 3)",
    "sum(sqrt(p))^2 - 1",
    "1/sum(1/p) + 1/10",
    "2 log(sum(sqrt(p)))",
    "sqrt(-sum(p log(p)))",
    "sum(sin(pi p))",
    "sum(sqrt(p (1 - p)))",
    "sum(p exp(-p))",
    "sum(p/sqrt(1 + p^2))",
    "1 - sum(p^2) - sum(p log(p))",
]
CLOSED = [
    ("p1 + 2 p2", 3),
    ("min(p1, 2 p2, 3 p3) + p1", 3),
    ("1 - max(p1, p2/2, p3/3)", 3),
    ("min(1 - max(p), 1/3)", 3),
    ("2 - sum(abs(p - 1/3))", 3),
    ("1 - p1^2 - 2 p2^2/3 - p3^2/2", 3),
    ("1 - sum(p^2) + p1/2", 4),
    ("sum(cumsum(p) (1 - cumsum(p)))", 4),
    ("sqrt(p1 p2 + 2 p1 p3 + 3 p2 p3)", 3),
    ("2 p1 + 3 p2 + 2 p3 - sqrt(p1^2 + 2 p2^2 + 3 p3^2)", 3),
    ("2 - sqrt(p1^2 + p1 p2 + p2^2 + p3^2)", 3),
    ("1 - sqrt((p1 - p2)^2 + (p2 - p3)^2/4)/2", 3),
    ("p1 + 2 p2 + 3 p3 - (p1^2 + 4 p2^2 + 9 p3^2)/(p1 + 2 p2 + 3 p3)", 3),
    ("sqrt(p1 p2)", 3),
    ("sqrt(p1 p2) + sqrt(p3 p4)", 4),
    ("min(sqrt(p1 p2), p3)", 3),
    ("sqrt(p1 p2) + sqrt(p2 p3)", 3),
    ("sqrt((p1 + p2) p3)", 3),
    ("1 - (p1 + p2)^2 - p3^2 - p4^2", 4),
    ("(p1 p2)^(1/3)", 3),
    ("2 (p1 (1 - p1 - p2))^(1/4)", 3),
    ("1 + p1 p2", 2),
    ("-p1 log(p1)", 2),
    ("1 + p1 p2/(p1 + p2) + 1/(1/p3 + 1/(p1 + p2 + p1 p2/(p1 + p2)))", 3),
    ("p1 p2/(1 + p1)", 2),
    ("sqrt(p1 p2) + p1", 2),
    ("p1^(1/3)", 2),
    ("-p2 log(p2)", 2),
    ("-p1 log(p1)", 3),
    ("log(1 + p1)", 2),
    ("1 - exp(-p1)", 2),
    ("p1 log(1 + 2 p2/p1)", 2),
    ("p1 (1 - exp(-p2/p1))", 2),
    ("min(p1, p2) + 2 p1 p2", 2),
    ("min(2 sqrt(p1 p2), 1/2)", 2),
    ("min(p1, sqrt(2) p2, 1/3)", 2),
    ("Piecewise((2 p1 p2, p1 < 1/4), (p1 + 1/8, p1 < 1/2), (5 p2/4, True))", 2),
]
ROOTS = [
    ("(p1 p2 p3)^(1/4)", 3),
    ("(p1 p2 p3)^(1/3) + p1", 3),
    ("sqrt(p1) + 2 sqrt(p2) + 3 sqrt(p3)", 3),
    ("sqrt(p1) + 2 sqrt(p2) + 3 sqrt(p3) + p1", 3),
    ("-p1 log(p1) - 2 p2 log(p2) - 3 p3 log(p3)", 3),
    ("-(p1 + p2) log(p1 + p2) - p3 log(p3)", 3),
    ("-p1 log(p1/(p1 + 2 p2)) - 2 p2 log(2 p2/(p1 + 2 p2))", 2),
    ("1 - sum(p^2) + p1/2", 8),
    ("1 - sum(p^2)^2", 3),
    ("2 sqrt(p1) + 3 sqrt(p2)", 3),
    ("(p1 p2 p3)^(1/4)", 4),
    ("sin(pi p1)", 2),
    ("min(-sum(p log(p)), 1/2)", 2),
]
CASES = [
    *((risk, None, "closed") for risk in CLOSED_FOR_ANY_N),
    *((risk, None, "implicit") for risk in ROOTS_FOR_ANY_N),
    *((*case, "closed") for case in CLOSED),
    *((*case, "implicit") for case in ROOTS),
    ("sqrt(-sum(p log(p)) (1 - sum(p^2)))", 3, "numeric"),
    ("sqrt(p1 p2) + sqrt(p3)", 3, "numeric"),
]


@pytest.mark.parametrize(("risk", "n", "kind"), CASES)
def test_antipolar_is_the_least_ratio_and_of_the_best_kind(risk, n, kind):
    loss = sl.from_risk(risk, n)
    dual = loss.antipolar()
    assert dual.homogenised.kind == kind
    for classes in [n] if n else [2, 5]:
        assert_is_antipolar(loss._risk, dual._risk, classes)


@pytest.mark.parametrize(
    ("risk", "where", "kind", "settings"),
    [
        ("sum(p^a)^(1/a)", "a <= 1", "closed", [{"a": -2}, {"a": 0.4}, {"a": 1}]),
        ("sum(w_i p_i^a)^(1/a)", "w_i > 0, a < 1", "closed", [{"a": -1, "w": [1, 2, 3]}]),
        ("prod(p_i^(w_i/sum(w_j)))", "w_i > 0", "closed", [{"w": [1, 2, 3]}]),
        ("1 - sum(w_i p_i^2)", "0 < w_i <= 1", "closed", [{"w": [1, 0.5, 0.2]}]),
        ("h - norm(p, 2)", "h >= 1", "closed", [{"h": 1}, {"h": 2.5}]),
        ("1 - norm(p, a)", "a > 1", "implicit", [{"a": 1.5}, {"a": 4}]),
        ("(1 - sum(p^a))/(a - 1)", "a > 0", "implicit", [{"a": 0.3}, {"a": 1.5}, {"a": 4}]),
        ("sum(w_i p_i (1 - p_i))", "w_i > 0", "implicit", [{"w": [1, 2, 3]}]),
    ],
)
def test_parameters_stay_symbols(risk, where, kind, settings):
    loss = sl.from_risk(risk, where=where)
    dual = loss.antipolar()
    assert dual.homogenised.kind == kind
    for setting in settings:
        values = {
            (vector_parameter if isinstance(value, list) else parameter)(name): value
            for name, value in setting.items()
        }
        assert_is_antipolar(loss._risk, dual._risk, 3, values)


@pytest.mark.parametrize(
    "spellings",
    [
        ["1 - sum(p^2)", "2 (p1 p2 + p1 p3 + p2 p3)", "1 - p1^2 - p2^2 - (1 - p1 - p2)^2"],
        ["1/sum(1/p)", "p1 p2 p3/(p1 p2 + p1 p3 + p2 p3)"],
        ["sum(sqrt(p))^2", "1 + 2 sqrt(p1 p2) + 2 sqrt(p1 p3) + 2 sqrt(p2 p3)"],
        ["p1^(1/6) p2^(1/3) p3^(1/2)", "exp((log(p1) + 2 log(p2) + 3 log(1 - p1 - p2))/6)"],
        ["1 - max(p)", "min(p1 + p2, p1 + p3, p2 + p3)", "min(1 - p)"],
        ["1 - sum(p^3)", "3 (p1 + p2) (p1 + p3) (p2 + p3)"],
        ["-sum(p log(p))", "log(p1^(-p1) p2^(-p2) p3^(-p3))", "sum(p log(1/p))"],
    ],
)
def test_spellings_of_one_risk_give_one_formula(spellings):
    assert len({sl.from_risk(risk, 3).antipolar().homogenised.expr for risk in spellings}) == 1


@pytest.mark.parametrize(
    ("risk", "x", "value"),
    [
        ("1 - max(p)", [2, 3, 4], "9/2"),
        ("1 - sum(p^2)", [1, 1, 10], "2"),
        ("1 - sum(p^2)", [3, 3, 3], "9/2"),
        ("1 - sum(p^2)", [1, 4], "9/2"),
        ("1 - norm(p, 2)", [1, 2], "5"),
        ("-sum(p log(p))", [1, 2], "1/log((1 + sqrt(5))/2)"),
        ("-p2 log(p2)", [1, 1], "E"),
    ],
)
def test_exact_values_have_fifty_right_digits(risk, x, value):
    found = sl.from_risk(risk, len(x)).antipolar().homogenised(x)
    assert abs(sympy.N(found, 50) - sympy.N(sympy.sympify(value), 50)) < 1e-48


@pytest.mark.parametrize(
    ("risk", "n"),
    [
        ("1 - sum(p^2)", 4),
        ("1 - max(p)", 4),
        ("1 - sum(p^2) + p1/2", 4),
        ("-p2 log(p2)", 2),
        ("(p1 p3)^(1/3)", 3),
    ],
)
def test_closed_forms_evaluate_in_stock_sympy(risk, n):
    formula = sl.from_risk(risk, n).antipolar().homogenised
    expr = formula.expr.doit()
    assert all(type(node).__module__.startswith("sympy") for node in sympy.preorder_traversal(expr))
    x = [1, 1, 2, 7][:n]
    at_x = dict(zip(sympy.symbols(f"x1:{n + 1}"), x, strict=True))
    assert float(expr.subs(at_x)) == pytest.approx(formula.to_numpy()(np.array(x, float)))


@pytest.mark.parametrize(
    ("risk", "x", "loss"),
    [
        ("1", [1, 1, 2], ["1/2", "1/2", 0]),
        ("1 - max(p)", [1, 1, 2], ["3/4", "3/4", "1/4"]),
        ("min(p) + 1/3", [1, 2, 3], ["7/4", "1/4", "1/4"]),
        ("min(p1, p2, 1/4)", [1, 1], [2, 2]),
        ("2 (p1 + p2) p3", [1, 1, 1], ["1/2", "1/2", 1]),
    ],
)
def test_loss_at_a_kink_is_the_mean_of_the_tied_pieces(risk, x, loss):
    assert list(sl.from_risk(risk, len(x)).antipolar()(x)) == sympy.sympify(loss)


@pytest.mark.parametrize("risk", ["-sum(p log(p))", "1 - sum(p^2)", "sum(min(p, 1 - p))"])
def test_antipolar_of_an_antipolar_is_the_first_loss(risk):
    loss = sl.from_risk(risk)
    assert loss.antipolar().antipolar() == loss
    assert (loss.antipolar() / 2).antipolar().risk(["1/4", "3/4"]) == 2 * loss.risk(["1/4", "3/4"])


@pytest.mark.parametrize("outer", ["p1 + p2", "min(p1, p2)", "sqrt(p1 p2)"])
def test_dual_m_sum_has_an_explicit_antipolar_that_meets_the_definition(outer):
    joined = sl.dual_m_sum(outer, [sl.brier(2), sl.boosting()])
    dual = joined.antipolar()
    assert dual.homogenised.kind == "closed"
    # The risk is the best split of p between the parts, which a grid finds to a few digits.
    shares = np.stack(np.meshgrid(*[np.linspace(1e-9, 1 - 1e-9, 201)] * 2), -1).reshape(-1, 2)
    parts = [loss.homogenised.to_numpy() for loss in (sl.brier(2), sl.boosting())]
    combine = sl.from_risk(outer).homogenised.to_numpy()
    x = prices(2)[3:9]
    for price, slope, value in zip(
        x, dual.to_numpy()(x), dual.homogenised.to_numpy()(x), strict=True
    ):
        heights = np.stack([parts[0](shares * slope), parts[1]((1 - shares) * slope)], -1)
        assert_allclose(price @ slope / combine(heights).max(), value, rtol=5e-3)


@pytest.mark.parametrize("risk", ["1 - sum(p^2)", "1 - norm(p, 2)", "prod(p)^(1/3) + p1"])
def test_exported_loss_keeps_its_digits_at_a_tiny_price(risk):
    dual = sl.from_risk(risk, 3).antipolar()
    exact = [float(sympy.N(entry, 30)) for entry in dual(["1e-12", 1, 2])]
    assert_allclose(dual.to_numpy()([1e-12, 1, 2]), exact, rtol=1e-8)


@pytest.mark.parametrize(
    ("risk", "value"), [("-sum(p log(p))", "1/log(3)"), ("1 - sum(p^3)", "9/8")]
)
def test_a_root_at_equal_prices_is_a_plain_number(risk, value):
    assert sl.from_risk(risk).antipolar().homogenised([1, 1, 1]) == sympy.sympify(value)


def test_a_program_around_a_root_keeps_its_digits_near_a_vertex():
    joined = sl.dual_m_sum("sqrt(p1 p2)", [sl.brier(2), sl.log_loss(2)])
    exact = [float(sympy.N(entry)) for entry in joined(["1e-20", 1])]
    assert_allclose(joined.to_numpy()([1e-20, 1]), exact, rtol=1e-10)


def test_loss_is_defined_where_the_minimiser_leaves_an_apex():
    dual = sl.from_risk("2 - norm(p - 1/n, 2)").antipolar()
    assert set(dual([3, 5, 3, 5])) == {sympy.Rational(1, 8)}
    assert_allclose(dual.to_numpy()([3, 5, 3, 5]) @ [3, 5, 3, 5], 2)


def test_two_class_root_keeps_the_digits_of_either_probability_in_floats():
    dual = sl.from_risk("p1 p2 (1 + p1 p2)").antipolar()
    exact = [float(sympy.N(entry, 30)) for entry in dual(["1e-30", 1])]
    exec(dual.source(), generated := {})  # Unlike to_numpy(), it has no mpmath to fall back on.
    loss = generated["loss"](np.array([[1e-30, 1], [1, 1e-30]]))
    assert_allclose(loss, [exact, exact[::-1]], rtol=1e-13)


@pytest.mark.parametrize(
    ("risk", "value"),
    [
        ("-sum(p log(p))", 0),
        ("1 - sum(p^2)", 1 / 2),
        ("1 - sum(p^3)", 1 / 3),
        ("1 - norm(p, 3)", 1),
    ],
)
def test_a_free_class_leaves_the_next_cheapest_to_set_the_value(risk, value):
    exported = sl.from_risk(risk).antipolar().homogenised.to_numpy()
    assert exported([0, 1, 3]) == pytest.approx(value)


@pytest.mark.parametrize(
    ("risk", "x", "loss"),
    [
        ("sum(p exp(-p))", [1, 9, 14], ["E", 0, 0]),
        ("sum(sin(pi p))", [0, 0, 1], ["1/4", "1/4", 0]),
        ("sum(sqrt(p (1 - p)))", [0, 1, 2], ["oo", 0, 0]),
    ],
)
def test_nested_roots_have_exact_values_on_the_boundary(risk, x, loss):
    found = [float(sympy.N(entry)) for entry in sl.from_risk(risk).antipolar()(x)]
    assert_allclose(found, np.array(sympy.sympify(loss), float), rtol=1e-14)


@pytest.mark.parametrize(
    ("risk", "n"),
    [*((risk, None) for risk in CLOSED_FOR_ANY_N + ROOTS_FOR_ANY_N), *CLOSED[:20], *ROOTS],
)
def test_formula_that_prints_is_the_one_that_runs(risk, n):
    dual = sl.from_risk(risk, n).antipolar()._risk
    printed = replace(dual, expr=as_printed(dual.expr), loss=as_printed(dual.loss))
    x = prices(n or 5)[3:]
    for shown, run in zip(values_at(printed, x), values_at(dual, x), strict=True):
        assert_allclose(shown, run, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("loss", [sl.brier, sl.spherical, sl.zero_one])
def test_sorted_formulas_print_in_a_few_lines(loss):
    dual = loss().antipolar()
    for text in (str(dual.homogenised), str(dual.formula)):
        assert len(text.splitlines()) <= 5
        assert "argmin" not in text


@pytest.mark.parametrize("risk", ["-sum(p^2)", "0", "1/2 - max(p)"])
def test_risk_that_is_negative_or_zero_has_no_antipolar(risk):
    with pytest.raises(sl.SymlossError, match=r"[Aa]dd"):
        sl.from_risk(risk, 3).antipolar()


def test_a_summand_that_is_flat_at_one_has_its_minimiser_at_a_cheap_vertex():
    dual = sl.from_risk("sum(1 - (1 - p)^5)/5").antipolar()
    assert dual.to_numpy()([4, 26, 3.7, 0.005]).tolist() == pytest.approx([0, 0, 0, 5])


@pytest.mark.parametrize("price", [1e-3, 1e-9])
@pytest.mark.parametrize("risk", ["1 + p1 p2 - sum(p log p)", "1 + p1 p2 - p1 log p1"])
def test_odds_beyond_any_range_give_the_cheap_vertex(risk, price):
    dual = sl.from_risk(risk, n=2).antipolar()
    for x, vertex in (([1, price], [0, 1]), ([price, 1], [1, 0])):
        assert dual.to_numpy()(x).tolist() == pytest.approx(vertex)
        assert float(dual.homogenised(x)) == pytest.approx(price)


@pytest.mark.parametrize(
    ("risk", "n"),
    [
        ("(1 - sum(p^2))^(1/4) + 1", 2),
        ("(1 - sum(p^2))^(1/4) + sqrt(p1 p2)", 2),
        ("1 - sum_i p_i^3/i", None),
    ],
)
def test_the_antipolar_is_the_least_ratio_on_a_fine_grid(risk, n):
    loss, t = sl.from_risk(risk, n), np.linspace(0, 1, 100_001)[1:-1]
    points = np.column_stack([t, 1 - t])
    least = (points @ [1, 2] / loss.risk.to_numpy()(points)).min()
    assert loss.antipolar().homogenised.to_numpy()([1, 2]) == pytest.approx(least, rel=1e-4)


@pytest.mark.parametrize(
    ("weight", "n"), [("abs(i - 2)", 4), ("(i - 1)", None), ("(n - i)", None), ("(i - 1)", 100)]
)
def test_a_minimum_with_a_weight_of_zero_is_zero_everywhere(weight, n):
    with pytest.raises(sl.SymlossError, match="zero everywhere"):
        sl.from_risk(f"min_i ({weight} p_i)", n).antipolar()


def test_a_root_raised_to_a_power_with_a_parameter_below_its_bar_is_built():
    family = sl.from_risk("sum(p^a + p^((1 + a)/2))", 3, where="0 < a < 1").antipolar()
    typed = sl.from_risk("sum(p^(1/2) + p^(3/4))", 3).antipolar()
    expected = typed.homogenised.to_numpy()([1, 2, 3])
    assert family.homogenised.to_numpy()([1, 2, 3], a=0.5) == pytest.approx(expected)
