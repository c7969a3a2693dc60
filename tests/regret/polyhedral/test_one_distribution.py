from itertools import product

import pytest
from sympy import Rational, oo

import symloss as sl

TARGET, HINGE = sl.targets.zero_one(), sl.surrogates.hinge()
PROBLEMS = {
    "bep": (sl.targets.abstain(4), sl.surrogates.bep(4), sl.links.bep(4, "1/4")),
    "lee_lin_wahba": (
        sl.targets.zero_one(3),
        sl.surrogates.lee_lin_wahba(3),
        sl.links.lee_lin_wahba(3),
    ),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_constants_are_the_greatest_of_those_at_the_vertices(name):
    bound = sl.regret_bound(*PROBLEMS[name])
    vertices = bound.surrogate.vertices
    assert max(map(bound.constant_at, vertices)) == bound.constant
    assert max(map(bound.hoffman_constant_at, vertices)) == bound.hoffman_constant


def test_the_constant_at_a_distribution_is_the_greatest_ratio_on_a_grid():
    target, surrogate, _ = PROBLEMS["bep"]
    # The abstaining region is closed, so the worst case is on the grid.
    link, p = sl.links.bep(4), [7, 1, 1, 1]
    grid = product([Rational(k, 2) for k in range(-3, 4)], repeat=2)
    ratios = [gap / surrogate.regret(u, p) for u in grid if (gap := target.regret(link(u), p))]
    assert sl.regret_bound(target, surrogate, link).constant_at(p) == max(ratios)


def test_hinge_flattens_as_the_labels_near_a_tie():
    bound = sl.regret_bound(TARGET, HINGE, sl.links.sign())
    assert bound.hoffman_constant_at("501/1000") == 500
    assert bound.constant_at("1/2") == 0


def test_an_inconsistent_link_has_a_constant_only_where_it_does_no_harm():
    bound = sl.regret_bound(TARGET, HINGE, sl.links.sign(1))
    assert (bound.constant_at(1), bound.constant_at(0)) == (oo, Rational(1, 2))


def test_an_unknown_report_has_no_regret():
    with pytest.raises(sl.SymlossError, match="no report 'maybe'"):
        TARGET.regret("maybe", [1, 1])
