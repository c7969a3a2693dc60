import mpmath
import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose, assert_array_equal
from sympy import Piecewise, Rational, S, Symbol, exp, log, oo

from symloss.nodes import (
    Crossing,
    Indicator,
    Maximum,
    Root,
    Stack,
    SumOver,
    X,
    derivative,
    evaluate,
    parameter,
    substitute,
)
from symloss.numeric.roots import find_roots

T, U, A = Symbol("t", real=True), Symbol("u", real=True), parameter("a")
SCALES = np.array([1e-300, 1e-20, 0.3, 7, 1e20, 1e300])


def at(root, values, **options):
    return evaluate(root, {A: np.array(values)[:, None]}, 1, **options)


@pytest.mark.parametrize("precise", [False, True])
@pytest.mark.parametrize(
    ("root", "inverse"),
    [
        (Root(T, T**2 - A, 0, oo), np.sqrt),
        (Root(T, T + A, -oo, oo), np.negative),
        (Root(T, log(T / A), 0, oo), np.positive),
        (Root(T, exp(T) - A, -oo, oo), np.log),
        (Root(T, A - 1 / (T - 1) ** 2, 1, oo), lambda a: 1 + a**-0.5),
        (Root(T, Indicator(T - A) - S.Half, -oo, oo), np.positive),
    ],
    ids=["square", "line", "log", "exp", "pole", "jump"],
)
def test_roots_have_relative_accuracy_at_any_scale(root, inverse, precise):
    assert_allclose(at(root, SCALES, precise=precise).astype(float), inverse(SCALES), rtol=1e-13)


@pytest.mark.parametrize("precise", [False, True])
def test_a_residual_of_one_sign_gives_an_end_exactly(precise):
    found = at(Root(T, T - A, 1, 2), [0, 1, 1.5, 2, 3], precise=precise)
    assert list(found) == [1, 1, 1.5, 2, 2]
    assert list(at(Root(T, T * log(T) + T + A, 0, 1), [5], precise=precise)) == [0]
    assert list(at(Root(T, A - exp(-T), 0, oo), [-1], precise=precise)) == [np.inf]


def test_an_undefined_row_gives_nan_and_spoils_no_other():
    assert_array_equal(at(Root(T, T**3 - A, 0, oo), [8, np.nan, 27]), [2, np.nan, 3])


def test_an_empty_batch_has_no_roots():
    assert at(Root(T, T**3 - A, 0, oo), []).shape == (0,)


def test_a_root_needs_no_slope():
    targets = np.linspace(0.1, 9, 7)

    def residual(t, rows):
        return np.sinh(t) - targets[rows], np.full(len(t), np.nan)

    roots, _ = find_roots(residual, np.full(7, -np.inf), np.full(7, np.inf))
    assert_allclose(roots, np.arcsinh(targets), rtol=1e-15)


def test_a_vector_residual_has_one_root_a_class():
    x = np.array([[1.0, 2, 3], [4, 4, 9]])
    found = evaluate(Root(T, T * exp(T) - X / SumOver(X), 0, oo), {X: x}, 3)
    assert_allclose(found * np.exp(found), x / x.sum(axis=1, keepdims=True), rtol=1e-14)
    assert_allclose(evaluate(Root(T, Stack(T - 1, T**3 - 8), 0, oo), {}, 2), [1, 2])


def test_roots_nest_to_any_precision():
    entries = Root(T, log(T) + Stack(1, 2, 3) - U, 0, oo)
    level = Root(U, SumOver(entries) - 1, -oo, oo)
    assert sympy.N(level + log(exp(-1) + exp(-2) + exp(-3)), 60, chop=1e-58) == 0


def test_a_term_that_rounding_hides_still_counts():
    root = Root(T, exp(-Rational(1, 10**100) / T) + exp(-1 / T) - 1, 0, oo)
    with mpmath.workdps(50):
        rate = mpmath.findroot(lambda s: s + mpmath.log(-mpmath.expm1(-s / 10**100)), 220)
        assert abs(sympy.N(root, 30) * rate - 1) < 1e-29


@pytest.mark.parametrize("order", [3, 7])
def test_a_multiple_root_has_every_digit(order):
    root = Root(T, (T - sympy.sqrt(2)) ** order, 0, 2)
    assert abs(sympy.N(root, 40) - sympy.sqrt(2)) < 1e-39


def test_a_root_at_zero_is_zero():
    assert sympy.N(Root(T, exp(T) + T - 1, -oo, oo), 30) == 0
    assert sympy.N(Root(T, SumOver(exp(-Stack(0, 1) / T)) - 1, 0, 5), 30) == 0


def test_a_clipped_power_has_a_slope_where_it_is_off():
    root = Crossing(T, SumOver(Maximum(0, T - Stack(A, 7)) ** S.Half) - 1, 0, 9)
    assert_allclose(evaluate(derivative(root, A), {A: 1}, 2), 1)


@pytest.mark.parametrize(
    "residual", [T**3 - A, Piecewise((T**3, T > 1), (T, True)) - A], ids=["smooth", "pieces"]
)
def test_the_derivative_follows_an_end_on_which_the_root_rests(residual):
    root = Root(T, residual, 1 / A, 1 + A / 10)
    points, step = np.array([0.95, 1.2, 3.0]), 1e-6
    differences = (at(root, points + step) - at(root, points - step)) / (2 * step)
    assert_allclose(at(derivative(root, A), points), differences, rtol=1e-7)


def test_a_crossing_has_the_plain_implicit_derivative():
    root = Crossing(T, T**3 - A, 0, 9)
    assert derivative(root, A) == 1 / (3 * root**2)
    assert sympy.N(substitute(root, {A: 8}), 40) == sympy.N(2, 40)
