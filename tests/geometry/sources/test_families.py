"""A source with parameters agrees, at each value, with the source that has that value typed in."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import symloss as sl


@pytest.mark.parametrize(
    ("make", "text", "where", "value"),
    [
        (sl.from_set, "prod(x + a) >= 1", "0 <= a < 1", "0"),
        (sl.from_set, "x1^a x2^(1 - a) >= 1", "0 <= a <= 1", "1"),
        (sl.from_set, "x1^2 + x2^2 + a x1 x2 >= 1", "a >= 2", "2"),
        (sl.from_set, "a*exp(-x1) + exp(-x2) <= 1", "a >= 0", "1"),
        (sl.from_weight, "(a + p)^(-2)", "a >= 0", "0"),
        (sl.from_weight, "(1 + a p)^(-2)", "a >= -1", "-1"),
        (sl.from_norm, "norm(x, a)", "a >= 1", "1"),
        (sl.from_norm, "norm(x, 1/a)", "0 < a < 1", "1/1000"),
    ],
)
def test_a_value_gives_what_typing_it_in_does(make, text, where, value):
    family = pickle.loads(pickle.dumps(make(text, where=where)))
    typed = make(text.replace("a", f"({value})"))
    assert family.subs(a=value).properness.status == typed.properness.status
    assert_allclose(family.subs(a=value).to_numpy()([0.3, 0.7]), typed.to_numpy()([0.3, 0.7]))


def test_a_set_keeps_its_formula_where_its_edge_is_beyond_floats():
    family = sl.from_set("sum(x^(-a)) <= 1", where="a > 0")
    assert list(family([1, 1], a="1/1000")) == [2**1000] * 2


@pytest.mark.parametrize(
    ("make", "text", "where", "cause"),
    [
        (sl.from_set, "sum(x) - a norm(x, 2) >= 1", "-1/10 < a < 1", "not convex"),
        (sl.from_set, "x1^a x2^(1 - a) >= 1", "0 < a < 1.05", "above it"),
        (sl.from_norm, "abs(x1) + a abs(x2)", "a > -1/10", "not a norm"),
        (sl.from_norm, "norm(x, a)", "a > 0.9", "triangle"),
    ],
)
def test_a_family_that_fails_near_an_end_of_its_range_is_refused(make, text, where, cause):
    with pytest.raises(sl.SymlossError, match=cause):
        make(text, where=where)


def test_a_tiny_norm_is_seen_to_depend_on_signs():
    tiny, plain = (sl.from_norm(f"(norm(x, 2) + |x1 - x2|)/{k}", 0, 2) for k in (10**10, 1))
    assert_allclose(tiny.risk.to_numpy()([1, 0]), 10**10 * plain.risk.to_numpy()([1, 0]))


def test_a_set_with_a_hinge_has_a_loss_at_a_vertex():
    assert_allclose(sl.from_set("sum(max(1/x - 1, 0)^2) <= 1", 2).to_numpy()([1, 0]), [0.5, 1])


@pytest.mark.parametrize("text", ["x1/a >= 1/a and x2 >= 1", "1/x1^a + 1/x2^a <= 1"])
def test_a_set_at_an_infinite_value_is_the_limit_of_the_sets(text):
    assert sl.from_set(text, where="a > 0").subs(a="oo").risk.expr == 1


def test_a_set_takes_a_million_classes_without_another_search():
    assert str(sl.from_set("sum(exp(-x)) <= 1").subs(n=10**6).formula) == "-log(p_y)"


def test_a_norm_of_linear_forms_that_depends_on_their_signs_has_no_closed_dual():
    norm = sl.from_norm("sqrt(x1^2 + (x1 + x2)^2 + abs(x1)*abs(x1 + x2) - x1*(x1 + x2))", 0)
    angles = np.linspace(0, 2 * np.pi, 400_001)
    a, b = np.cos(angles), np.sin(angles)
    dual = ((0.2 * a + 0.8 * (b - a)) / np.sqrt(a**2 + b**2 + abs(a * b) - a * b)).max()
    assert_allclose(norm.risk.to_numpy()([0.2, 0.8]), -dual, rtol=1e-5)
