import pytest
from sympy import ImmutableMatrix, Rational, S, log

from symloss.algebra import shapes
from symloss.nodes import P, Stack
from symloss.reading import read_risk


def matched(matcher, text, n=None):
    return matcher(*read_risk(text, n))


@pytest.mark.parametrize(
    "text",
    [
        "1 - sum(p^2)",
        "sum(p (1 - p))",
        "2/3 - sum((p - 1/3)^2)",
        "2 (p1 p2 + p1 p3 + p2 p3)",
        "1 - p1^2 - p2^2 - (1 - p1 - p2)^2",
    ],
)
def test_brier_is_one_separable_shape_however_it_is_spelt(text):
    brier = shapes.Separable(S.One, (shapes.Term(P**2, S.NegativeOne),))
    assert matched(shapes.match_separable, text, 3) == brier


def test_eliminated_coordinate_is_put_back_beside_a_logarithm():
    text = "-p1 log(p1) - 2 p2 log(p2) - log(1 - p1 - p2) + (p1 + p2) log(1 - p1 - p2)"
    assert matched(shapes.match_separable, text, 3).sole == shapes.Term(
        P * log(P), Stack(-1, -2, -1)
    )


@pytest.mark.parametrize("text", ["p1 p2 + p3 p4", "p1 p2 p3 + p4", "p1 log(p2) + p4", "max(p)"])
def test_coupled_classes_are_not_separable(text):
    assert matched(shapes.match_separable, text, 4) is None


def test_power_sum_is_found_over_a_common_denominator():
    shape = matched(shapes.match_power_sum, "1 + p1 p2/sqrt(p1^2 + 3 p2^2)")
    assert shape == shapes.PowerSum(S.One, S.One, Stack(3, 1), S(-2))


@pytest.mark.parametrize("text", ["sum(p^2)^(1/3)", "(1 + sum(p^2))^(1/2)", "sum(p^p)"])
def test_near_misses_are_not_power_sums(text):
    assert matched(shapes.match_power_sum, text) is None


def test_product_is_found_through_exp_and_log():
    shape = matched(shapes.match_product, "3 exp(log(p1)/4 + 3 log(1 - p1)/4)", 2)
    assert shape == shapes.Product(S.Zero, S(3), Stack(Rational(1, 4), Rational(3, 4)))


def test_quadratic_form_is_homogeneous():
    shape = matched(shapes.match_quadric, "1 - p1^2", 2)
    assert (shape.form, set(shape.divisor)) == (ImmutableMatrix([[0, 1], [1, 1]]), {1})


def test_two_class_risk_is_cut_at_its_kinks_alone():
    pieces = matched(shapes.match_pieces, "min(p1, p2, 1/4)")
    assert [piece.upper for piece in pieces] == [Rational(1, 4), Rational(3, 4), 1]


def test_shared_class_is_not_nested():
    assert matched(shapes.match_nesting, "sqrt(p1 p2) + min(p2, p3)") is None
    assert matched(shapes.match_nesting, "sqrt(p1 p2) + sqrt(p2 p3) + p4").block == (1, 2, 3)


@pytest.mark.parametrize("matcher", [name for name in shapes.__all__ if name.startswith("match")])
def test_huge_powers_are_not_multiplied_out(matcher):
    assert matched(getattr(shapes, matcher), "(1 + p1 + 2 p2 p3)^900 + (p1 - p3)^700 p2") is None
