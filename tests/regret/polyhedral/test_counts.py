"""Links that count switches, against z3 and against the search over the whole space."""

import random
from contextlib import nullcontext
from dataclasses import replace
from fractions import Fraction

import pytest

import symloss as sl
from symloss.regret.piecewise import search
from symloss.regret.polyhedral import constants, transfer
from tests.regret.polyhedral.oracle import Oracle, satisfiable, term, z3


def random_problem(rng):
    """Each label wants each coordinate on one side of 0, and the link counts the high ones."""
    dimension = rng.randint(2, 3)
    labels = range(dimension + 1)
    slopes = [rng.randint(1, 3) for _ in range(dimension)]
    formulas = [
        " + ".join(
            f"{slope}*max(0, 1 {'-' if j <= y else '+'} u{j})" for j, slope in enumerate(slopes, 1)
        )
        + rng.choice(["", " + 1", f" + abs(u{dimension + 1} - u1)/2"])
        for y in labels
    ]
    switches = [
        f"[u{j} {rng.choice(['>', '>='])} {rng.choice([0, 0, 0, 1, -1, 1, -2, 2])}/2]"
        for j in range(1, dimension + 1)
    ]
    count = " + ".join([*switches, *rng.choice([[], [], ["[u1 > 5]"], ["[u2 < -3]/2"]])])
    tests = ["{} <= {}", "{} < {} + 1", "2*({}) <= 2*{} + 1", "Eq({}, {})"]
    rules = [(y + 1, rng.choice(tests).format(count, y)) for y in labels[:-1]]
    return sl.targets.ordinal(len(labels)), formulas, [*rules, (len(labels), "True")]


def summary(bound):
    p = [Fraction(k + 1, bound.target.n**2) for k in range(0, 2 * bound.target.n, 2)]
    attained = bound.witness and bound.witness.attained
    return bound.constant, attained, bound.separation, bound.constant_at(p), bound.verify()


@pytest.mark.parametrize("seed", [*range(11), 48])
def test_blocks_give_what_the_whole_space_does(seed, monkeypatch):
    target, formulas, rules = random_problem(random.Random(seed))
    surrogate = sl.Surrogate(formulas)
    bound = sl.regret_bound(target, surrogate, sl.Link(rules))
    assert bound.certificate.blocks or not bound.consistent
    oracle = Oracle(target, surrogate, formulas)
    oracle.check_constant(bound, rules)
    oracle.check_separation(bound, rules)
    by_blocks = summary(bound)
    for module in (transfer, constants):
        monkeypatch.setattr(module, "separable", lambda *_: None)
    whole = sl.regret_bound(target, surrogate, sl.Link(rules))
    assert not whole.certificate.blocks
    assert by_blocks == summary(whole)


@pytest.fixture(scope="module")
def many():
    return sl.regret_bound(
        sl.targets.ordinal(16), sl.surrogates.all_threshold(16), sl.links.all_threshold(16)
    )


def test_many_thresholds_have_the_bound_of_one(many):
    assert (many.constant, many.separation, many.verify()) == (1, 1, True)


def test_a_block_that_is_missing_or_has_another_proof_fails(many):
    blocks = many.certificate.blocks
    (first, _), *_, (_, other) = blocks.items()
    for changed in ({**blocks, first: other}, dict(list(blocks.items())[1:])):
        assert not replace(many, certificate=replace(many.certificate, blocks=changed)).verify()


def test_blocks_prove_no_smaller_constant_than_their_own():
    target, surrogate = sl.targets.ordinal(3), sl.surrogates.all_threshold(3)

    def bound(level):
        count = f"[u1 > {level}] + [u2 > 0]"
        rules = [(1, f"{count} <= 0"), (2, f"{count} <= 1"), (3, "True")]
        return sl.regret_bound(target, surrogate, sl.Link(rules))

    late = bound("1/2")
    milder = bound("1/4")
    forged = replace(milder.certificate, blocks=late.certificate.blocks)
    assert milder.constant < late.constant
    assert not replace(late, constant=milder.constant, certificate=forged).verify()


@pytest.mark.parametrize(
    "tests",
    [
        ["{count} >= 10", "{count} < 19/2"],
        [f"Eq({{count}}, {k})" for k in range(21)],
        ["{norm} >= 10", "2*({norm}) < 5", "({norm} >= 2) & ({norm} < 11)"],
    ],
)
def test_ranges_of_one_long_sum_cover_everything_in_few_cases(tests, monkeypatch):
    monkeypatch.setattr(search, "MAX_CASES", 300)
    count, norm = (" + ".join(map(term.format, range(1, 21))) for term in ("[u{} > 0]", "abs(u{})"))
    link = sl.Link(list(enumerate(test.format(count=count, norm=norm) for test in tests)))
    assert link([1] * 20) in ("0", "20")


@pytest.mark.parametrize("summand", ["[u{} > 0]", "abs(u{})", "max(0, u{} - 1)"])
def test_a_long_sum_is_at_least_its_part_in_few_cases(summand, monkeypatch):
    monkeypatch.setattr(search, "MAX_CASES", 30)
    whole, part = (" + ".join(map(summand.format, range(1, last))) for last in (21, 18))
    assert sl.Link([(1, f"{whole} >= 7"), (2, f"{part} < 7")])([0] * 20) == "2"


@pytest.mark.parametrize("seed", range(30))
def test_overlapping_long_sums_are_refused_just_when_a_point_is_uncovered(seed):
    rng = random.Random(seed)
    shapes = ["[u{} > 0]", "abs(u{})", "max(1, u{})", "min(u{}, 2)", "u{}"]
    shared = " + ".join(rng.choice(shapes[:3]).format(k) for k in range(1, 7))
    extras = (f"{rng.choice('+-')} {rng.choice(shapes).format(7)}" for _ in range(2))
    tests = [
        f"{shared} {extra} {relation} {rng.randint(4, 7)}"
        for extra, relation in zip(extras, (">=", "<"), strict=True)
    ]
    u = z3.RealVector("u", 7)
    is_covered = not satisfiable(*(z3.Not(term(test, u)) for test in tests))
    with nullcontext() if is_covered else pytest.raises(sl.SymlossError, match="No rule"):
        sl.Link(list(enumerate(tests)))


@pytest.mark.parametrize(
    ("larger", "smaller"),
    [
        ("[u{0} > 0]", "[u{0} > 1]"),
        ("{0}*[u{0} >= -{0}]", "{0}*[u{0} > {0}]"),
        ("abs(u{0})", "max(0, u{0})"),
        ("max(u{0}, u{1})", "min(u{0}, u{1})"),
        ("[u{0} >= u{2}]", "[u{0} > u{2} + 1]"),
    ],
)
def test_a_long_sum_is_at_least_one_of_smaller_terms_in_few_cases(larger, smaller, monkeypatch):
    monkeypatch.setattr(search, "MAX_CASES", 1000)
    high, low = (
        " + ".join(t.format(k, k + 20, k + 1) for k in range(1, 21)) for t in (larger, smaller)
    )
    assert sl.Link([(1, f"{high} >= 7"), (2, f"{low} < 7")])([9] * 40) == "1"


@pytest.mark.parametrize("seed", range(40))
def test_sums_of_unlike_terms_are_refused_just_when_a_point_is_uncovered(seed):
    rng = random.Random(seed)
    shapes = rng.choice(
        [
            ["[u{0} > 0]", "[u{0} >= 0]", "[u{0} > 1]", "[u{0} < 1]", "[u{0} > u{1}]"],
            ["abs(u{0})", "max(0, u{0})", "max(1, u{0})", "min(u{0}, 1)", "[u{0} > 1]"],
        ]
    )
    step = rng.choice([1, 5])
    sums = (" + ".join(s.format(k, k + step) for k in range(1, 6)) for s in rng.sample(shapes, 2))
    level = rng.randint(1, 5)
    relations = (f">= {level}", f"{rng.choice(['<', '<', '>'])} {level + rng.randint(-1, 1)}")
    tests = list(map("{} {}".format, sums, relations))
    u = z3.RealVector("u", 10)
    is_covered = not satisfiable(*(z3.Not(term(test, u)) for test in tests))
    with nullcontext() if is_covered else pytest.raises(sl.SymlossError, match="No rule"):
        sl.Link(list(enumerate(tests)))


def test_a_total_that_no_rule_takes_is_found():
    count = " + ".join(f"[u{k} > 0]" for k in range(1, 7))
    with pytest.raises(sl.SymlossError, match="No rule") as caught:
        sl.Link([(1, f"{count} > 3"), (2, f"{count} < 5/2")])
    assert sum(bool(entry > 0) for entry in caught.value.witness) == 3


def test_switches_on_one_coordinate_are_not_taken_for_exponentially_many_cases(monkeypatch):
    monkeypatch.setattr(search, "MAX_TOTAL_CASES", 20_000)
    count = " + ".join(f"[u1 > {y} + 1/2]" for y in range(1, 9))
    link = sl.Link([*((y, f"{count} < {y}") for y in range(1, 9)), (9, "True")])
    assert sl.regret_bound(sl.targets.ordinal(9), sl.surrogates.absolute(9), link).constant == 2
