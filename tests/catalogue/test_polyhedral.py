from itertools import product

import pytest
from sympy import Rational

import symloss as sl
from symloss import links, surrogates, targets


def constant(target, surrogate, link):
    bound = sl.regret_bound(target, surrogate, link)
    assert bound.verify()
    return bound.constant


@pytest.mark.parametrize("n", [3, 5, 8, 16])
@pytest.mark.parametrize("threshold", [Rational(1, 2), Rational(1, 4), Rational(2, 3)])
def test_bep_has_the_published_constant(n, threshold):
    found = constant(targets.abstain(n), surrogates.bep(n), links.bep(n, threshold))
    assert found == 1 / (2 * min(threshold, 1 - threshold))


@pytest.mark.parametrize("n", [3, 4, 6])
def test_multiclass_hinges_suit_abstaining_but_not_the_zero_one_loss(n):
    abstain, zero_one = targets.abstain(n), targets.zero_one(n)
    assert constant(abstain, surrogates.crammer_singer(n), links.crammer_singer(n)) == 1
    assert constant(abstain, surrogates.one_vs_all(n), links.one_vs_all(n)) == Rational(1, 2)
    assert constant(zero_one, surrogates.lee_lin_wahba(n), links.lee_lin_wahba(n)) == 1
    for make in (surrogates.crammer_singer, surrogates.one_vs_all):
        assert constant(zero_one, make(n), links.argmax(n)) is None


@pytest.mark.parametrize("n", [2, 3, 5])
def test_ordinal_surrogates_are_consistent(n):
    assert constant(targets.ordinal(n), surrogates.all_threshold(n), links.all_threshold(n)) == 1
    assert constant(targets.ordinal(n), surrogates.absolute(n), links.nearest(n)) == 2


@pytest.mark.parametrize("k", [2, 3])
def test_the_lovasz_hinge_is_consistent_only_for_a_modular_cost(k):
    assert constant(targets.hamming(k), surrogates.lovasz(k), links.signs(k)) == 1
    assert constant(targets.structured(k, sum), surrogates.lovasz(k, sum), links.signs(k)) == 1
    assert constant(targets.structured(k, bool), surrogates.lovasz(k, bool), links.signs(k)) is None


def test_the_lovasz_hinge_is_twice_its_target_at_the_corners():
    def cost(wrong):
        return min(sum(wrong), 4)

    surrogate, target = surrogates.lovasz(3, cost), targets.structured(3, cost)
    corners = [list(surrogate(u) / 2) for u in product([1, -1], repeat=3)]
    assert corners == target.matrix.tolist()


def test_reject_hinge_has_the_published_constant():
    quarter = Rational(1, 4)
    found = constant(targets.abstain(2, quarter), surrogates.reject_hinge(quarter), links.reject())
    assert found == 2 * quarter


def test_top_k_needs_the_constructed_surrogate():
    target = targets.top_k(4, 2)
    assert constant(target, surrogates.top_k(4, 2), links.top_k(4, 2)) is None
    assert constant(target, target.surrogate(), target.link()) <= 4
    assert constant(target, target.surrogate(), None) == 3


def test_weston_watkins_with_five_labels_embeds_the_ordered_partitions():
    assert len(surrogates.weston_watkins(5).embedded.reports) == 541 - 1


def test_large_members_can_be_built_and_applied():
    scores = [0] * 6 + [3] + [1] * 5
    assert links.argmax(12)(scores) == links.crammer_singer(12)(scores) == "7"
    assert links.top_k(5, 2)([0, 3, 1, 4, 2]) == "2,4"
    assert surrogates.weston_watkins(12)(scores)[6] == 0
    assert targets.cost_sensitive([1, 2, 3]).matrix.tolist() == [[0, 2, 3], [1, 0, 3], [1, 2, 0]]
