from decimal import Decimal
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy as sp

from symloss.errors import SymlossError
from symloss.nodes import parameter, vector_parameter
from symloss.reading import read_condition, read_matrix, read_number, read_risk, read_vector

TENTHS = [0.1, "0.1", "1/10", "1e-1", Fraction(1, 10), Decimal("0.1"), np.float32(0.1)]
TENTHS += [np.array(0.1), sp.Float(0.1), sp.Float("0.1", 40), mpmath.mpf("0.1"), r"\frac{1}{10}"]


@pytest.mark.parametrize("value", TENTHS, ids=repr)
def test_decimal_means_what_was_typed(value):
    assert read_number(value) == sp.Rational(1, 10)


@pytest.mark.parametrize("value", [float("nan"), float("inf"), "a", 1j, None, [1], True, 10**2000])
def test_only_a_finite_real_is_a_number(value):
    with pytest.raises(SymlossError):
        read_number(value)


def test_infinity_and_symbols_are_numbers_on_request():
    assert read_number(-np.inf, allow_infinite=True) is -sp.oo
    assert read_number(sp.Symbol("a", positive=True), allow_symbols=True) == parameter("a")


def test_vectors_and_matrices_come_from_any_ordered_container():
    assert read_vector(np.array([1, 2])) == read_vector(sp.Matrix([1, 2])) == (1, 2)
    assert read_matrix(np.eye(2)) == read_matrix(sp.eye(2)) == ((1, 0), (0, 1))
    for unordered in ("12", {1, 2}, 3, sp.eye(2)):
        with pytest.raises(SymlossError):
            read_vector(unordered)


a, b, w = parameter("a"), parameter("b"), vector_parameter("w")


@pytest.mark.parametrize(
    ("source", "condition"),
    [
        ("0 < a <= 1", sp.Lt(0, a) & (a <= 1)),
        ("a in (0, 1]", sp.Lt(0, a) & (a <= 1)),
        (r"a > 0,\ b \neq 1", (a > 0) & sp.Ne(b, 1)),
        (["a > 0", sp.Symbol("b") > 1], (a > 0) & (b > 1)),
        ("a > 0 and not b > 1", (a > 0) & (b <= 1)),
        ("(a > 0) | (b > 0) | Eq(a, b)", (a > 0) | (b > 0) | sp.Eq(a, b)),
        ("|a| > 2|b|", abs(a) > 2 * abs(b)),
        ("w_i > 0", w > 0),
        ("True", sp.true),
        ("-2/3 < -1/2 <= -0.5 and 1/3 != 0.33 and 2/4 = 0.5", sp.true),
        ("2/3 > 3/4 or 1/3 >= 1/2", sp.false),
    ],
)
def test_condition_is_stock_sympy(source, condition):
    assert read_condition(source) == condition


def test_sympy_symbols_match_by_name():
    p, q = sp.IndexedBase("p"), sp.symbols("p_1 p_{2}", positive=True)
    i, j, n = sp.symbols("i j n", integer=True)
    same = {
        "1 - sum(p^2)": 1 - sp.Sum(p[i] ** 2, (i, 1, n)),
        "sum_j sum_{i <= j} p_i p_j": sp.Sum(p[i] * p[j], (i, 1, j), (j, 1, n)),
        "prod(p)": sp.Product(p[i], (i, 0, n - 1)),
        "0.3 min(p1, alpha p2)": 0.3 * sp.Min(q[0], sp.Symbol(r"\alpha") * q[1]),
    }
    for text, expr in same.items():
        assert read_risk(expr) == read_risk(text)


@pytest.mark.parametrize("expr", [sp.I, sp.Function("f")(1), sp.Symbol("<b>"), sp.Symbol("a+b")])
def test_foreign_sympy_is_refused(expr):
    with pytest.raises(SymlossError):
        read_risk(expr * sp.Symbol("p"))
