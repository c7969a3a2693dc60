import pytest
from sympy import Matrix, Rational, Rel

import symloss as sl
from symloss import surrogates, targets
from symloss.errors import TooLargeError
from symloss.regret.piecewise import search
from symloss.regret.polyhedral import hardest


@pytest.mark.parametrize(
    ("target", "surrogate", "constant"),
    [
        (targets.zero_one(2), surrogates.hinge(), 1),
        (targets.abstain(4), surrogates.bep(4), 1),
        (targets.abstain(3), surrogates.one_vs_all(3), Rational(1, 2)),
        (targets.zero_one(3), targets.zero_one(3).surrogate(), 3),
        (targets.zero_one(4), targets.zero_one(4).surrogate(), 4),
    ],
    ids=range(5),
)
def test_the_best_link_keeps_its_constant_when_typed_back_in(target, surrogate, constant):
    link = sl.best_link(target, surrogate)
    for same in (link, sl.Link(link.rules)):
        bound = sl.regret_bound(target, surrogate, same)
        assert (bound.constant, bound.verify()) == (constant, True)


@pytest.mark.parametrize(
    ("target", "surrogate"),
    [
        (targets.zero_one(3), surrogates.crammer_singer(3)),
        (targets.zero_one(3), surrogates.one_vs_all(3)),
        (targets.zero_one(3), surrogates.weston_watkins(3)),
        (targets.structured(2, bool), surrogates.lovasz(2, bool)),
        (targets.top_k(4, 2), surrogates.top_k(4, 2)),
    ],
    ids=range(5),
)
def test_no_link_comes_with_distributions_that_share_an_optimum_but_no_report(target, surrogate):
    with pytest.raises(sl.SymlossError, match="No link is calibrated") as caught:
        sl.best_link(target, surrogate)
    u, distributions = caught.value.witness
    suits_all = set(target.reports)
    for p in distributions:
        assert surrogate(u).dot(p) == surrogate.risk(p)
        risks = target.matrix * Matrix(p)
        suits_all &= {
            r for r, risk in zip(target.reports, risks, strict=True) if risk == min(risks)
        }
    assert not suits_all


def test_the_constructed_surrogate_embeds_the_target():
    target = sl.Target([[0, 5, 1], [2, 0, 3], [1, 4, 0], [9, 9, 9]])
    embedded = target.surrogate().embedded
    assert sorted(embedded.matrix.tolist()) == sorted(target.matrix.tolist()[:3])


def test_the_best_link_of_a_symmetric_problem_needs_no_search_of_its_orderings():
    target = targets.zero_one(8)
    assert sl.regret_bound(target, target.surrogate()).constant == 8


@pytest.mark.parametrize("surrogate", [surrogates.bep(16), surrogates.crammer_singer(7)])
def test_the_best_link_for_many_labels_is_as_good_as_the_published_one(surrogate):
    assert sl.regret_bound(targets.abstain(surrogate.n), surrogate).constant == 1


def test_the_best_link_for_many_thresholds_does_as_well_as_counting_them():
    problem = sl.targets.ordinal(14), sl.surrogates.all_threshold(14)
    counted = sl.regret_bound(*problem, sl.links.all_threshold(14))
    best = sl.regret_bound(*problem)
    assert (best.constant, best.verify()) == (counted.constant, True)


@pytest.mark.parametrize(
    ("target", "surrogate"),
    [
        (targets.ordinal(6), surrogates.absolute(6)),
        (targets.ordinal(5), surrogates.all_threshold(5)),
        (targets.hamming(2), surrogates.lovasz(2)),
    ],
    ids=range(3),
)
def test_the_nearest_link_stands_in_for_a_search_that_is_too_long(target, surrogate, monkeypatch):
    least = sl.regret_bound(target, surrogate).constant
    monkeypatch.setattr(hardest, "hardest_point", give_up)
    bound = sl.regret_bound(target, surrogate, sl.Link(sl.best_link(target, surrogate).rules))
    assert (bound.constant, bound.verify()) == (least, True)


def test_a_long_link_gives_way_to_the_nearest():
    link = sl.best_link(targets.ordinal(20), surrogates.absolute(20))
    assert all(len(claim.atoms(Rel)) <= 2 for _, claim in link.rules)


@pytest.mark.parametrize(
    ("target", "constant"),
    [(targets.ordinal(21), 2), (targets.top_k(7, 2), 6), (targets.hamming(3), 2)],
    ids=range(3),
)
def test_the_best_link_of_a_structured_target_takes_few_cases(target, constant, monkeypatch):
    monkeypatch.setattr(search, "MAX_CASES", 1000)
    bound = sl.regret_bound(target, target.surrogate())
    assert (bound.constant, bound.verify()) == (constant, True)


def test_a_nearest_link_that_is_not_best_is_not_returned(monkeypatch):
    monkeypatch.setattr(hardest, "hardest_point", give_up)
    with pytest.raises(TooLargeError):
        sl.best_link(targets.abstain(4), surrogates.bep(4))


def give_up(*_):
    raise TooLargeError


def test_the_best_link_is_the_largest_score_where_that_will_do():
    means = "(u1 + u2 + 1)/2, (u1 + u3 + 1)/2, (u2 + u3 + 1)/2, (u1 + u2 + u3 + 2)/3"
    adversarial = sl.Surrogate([f"max(u1, u2, u3, {means}) - u{y}" for y in (1, 2, 3)])
    link = sl.best_link(targets.zero_one(3), adversarial)
    assert [link(u) for u in ((1, 0, 0), (0, "1/100", 0), (0, 0, "1/100"))] == ["1", "2", "3"]
