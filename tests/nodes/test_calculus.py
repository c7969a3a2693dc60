import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sympy import Piecewise, Rational, Symbol, exp, log, oo

from symloss import SymlossError
from symloss.nodes import (
    INDEX,
    Entry,
    MaxOver,
    Minimum,
    N,
    Named,
    Optimum,
    P,
    ProductOver,
    Q,
    Root,
    RunningSum,
    Stack,
    SumOver,
    Within,
    X,
    cumulative,
    derivative,
    evaluate,
    gradient,
    substitute,
    write_out,
)

F, T = cumulative(P), Symbol("t", positive=True)
POINT = np.array([0.2, 0.3, 0.5])
EXPRESSIONS = [
    ProductOver(P) ** (1 / N),
    MaxOver(P / INDEX),
    SumOver(Within((1 - F) * log(1 - F), 1, N - 1)),
    Minimum(P.at(1), 2 * P.at(2)),
    SumOver(Piecewise((P**2, Rational(1, 4) > P), (P * SumOver(P**3), True))),
    SumOver(Stack(1, 2, P.at(1)) * P**2) + Entry(P, N),
    Named("D", SumOver(P * RunningSum(P**2, -P))),
    SumOver((P - SumOver(P**2)) ** 2),
]


@pytest.mark.parametrize("expr", EXPRESSIONS, ids=str)
def test_the_gradient_matches_differences(expr):
    ahead, behind = (evaluate(expr, {P: POINT + h * np.eye(3)}, 3) for h in (1e-6, -1e-6))
    assert_allclose(evaluate(gradient(expr, P), {P: POINT}, 3), (ahead - behind) / 2e-6, atol=1e-8)


@pytest.mark.parametrize("expr", EXPRESSIONS, ids=str)
def test_the_written_out_form_has_the_same_value_in_stock_sympy(expr):
    written = write_out(expr, 3).doit().subs(dict(zip(P.coordinates(3), POINT, strict=True)))
    assert_allclose(float(written), evaluate(expr, {P: POINT}, 3))


def test_roots_that_differ_only_in_their_unknown_are_equal():
    first, second = (
        Root(t, 1 - SumOver(exp(-X / t)), 0, oo) for t in (T, Symbol("u", positive=True))
    )
    assert first == second == pickle.loads(pickle.dumps(first))


def test_substituting_a_root_into_a_root_captures_nothing():
    y = Symbol("y", positive=True)
    root = Root(T, T**2 - y, 0, oo)
    assert_allclose(evaluate(substitute(root, {y: root}), {y: 16}, 1), 2)


def test_pieces_stay_inside_a_sum_that_stands_in_a_condition():
    small = SumOver(Piecewise((P, Rational(2, 5) > P), (0, True)))
    assert evaluate(Piecewise((1, small > Rational(2, 5)), (0, True)), {P: POINT}, 3) == 1


def test_a_program_has_no_formula_for_its_derivative_where_a_kink_moves():
    peak = Optimum(Q, Minimum(T * Q.at(1), Q.at(2)), 1, 2)
    with pytest.raises(SymlossError, match="kinks"):
        derivative(peak, T)


def test_a_root_that_loses_its_inner_root_equals_one_that_never_had_it():
    a, b = Symbol("a", positive=True), Symbol("b", positive=True)
    inner = Root(T, T**5 + T - b, 0, 9)
    outer = Root(T, T**3 + T - a * inner - 1, 0, 9)
    assert substitute(outer, {a: 0}) == Root(T, T**3 + T - 1, 0, 9)


def test_substitution_reaches_through_many_nested_roots():
    a = Symbol("a", positive=True)

    def tower(top):
        for _ in range(25):
            top = Root(T, T**3 + T - top, 0, 9)
        return top

    assert substitute(tower(a), {a: 2}) == tower(2)


def test_a_new_root_does_not_capture_the_unknown_of_an_opened_one():
    outer = Root(T, T**3 + T - 1, 0, 9)
    inner = Root(T, T**5 + T - outer.bound, 0, 9)
    assert substitute(inner, {outer.bound: 2}) == Root(T, T**5 + T - 2, 0, 9)
