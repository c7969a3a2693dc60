import random

import pytest

import symloss as sl
from symloss.regret.polyhedral.construction import NoLinkError
from tests.regret.polyhedral.oracle import Oracle, satisfiable, term, z3


def linear(rng, dimension):
    slopes = " + ".join(f"({rng.randint(-2, 2)})*u{k + 1}" for k in range(dimension))
    return f"{rng.randint(-2, 4)}/2 + {slopes}"


def convex(rng, dimension):
    shapes = ["max(0, {})", "abs({})", "max(0, {}, {})", "max(1, abs({}) + {})/3"]
    return " + ".join(
        shape.format(linear(rng, dimension), linear(rng, dimension))
        for shape in rng.choices(shapes, k=rng.randint(1, 2))
    )


def condition(rng, dimension, depth=2):
    if depth and rng.random() < 0.4:
        first, second = (condition(rng, dimension, depth - 1) for _ in "ab")
        return f"({first}) {rng.choice('&|')} ({second})"
    left = rng.choice(["{}", "{}", "abs({}) - 1", "max({}, {})", "min({}, 1) + abs({})"])
    left = left.format(linear(rng, dimension), linear(rng, dimension))
    return rng.choice(["{} > 0", "{} >= 0", "{} < 0", "{} <= 0", "Eq({}, 0)"]).format(left)


def nearest_point_rules(rng, surrogate):
    """Link to the nearest embedded point, which is often consistent and often not."""

    def distance(point):
        gaps = [f"abs(u{k} - ({entry}))" for k, entry in enumerate(point, 1)]
        return " + ".join(gaps) if by_sum else f"max(0, {', '.join(gaps)})"

    by_sum = rng.random() < 0.5
    points = list(surrogate.embedded_points.items())
    return [
        (
            name,
            " & ".join(
                f"({distance(own)} {rng.choice(['<', '<='])} {distance(other)})"
                for _, other in points[k + 1 :]
            )
            or "True",
        )
        for k, (name, own) in enumerate(points)
    ]


def random_surrogate(rng):
    n, dimension = rng.randint(2, 3), rng.randint(1, 2)
    formulas = [convex(rng, dimension) for _ in range(n)]
    return formulas, sl.Surrogate(formulas, dimension=dimension)


def random_target(rng, n):
    return sl.Target([[rng.randint(0, 3) for _ in range(n)] for _ in range(rng.randint(2, 4))])


@pytest.mark.parametrize("seed", range(15))
def test_any_rules_agree_with_z3(seed):
    rng = random.Random(seed)
    formulas, surrogate = random_surrogate(rng)
    target = random_target(rng, surrogate.n)
    conditions = [condition(rng, surrogate.dimension) for _ in range(3)]
    rules = [(rng.choice(target.reports), each) for each in [*conditions, "True"]]
    bound = sl.regret_bound(target, surrogate, sl.Link(rules))
    Oracle(target, surrogate, formulas).check_bound(bound, rules)


@pytest.mark.parametrize("seed", range(100, 125))
def test_the_embedded_loss_agrees_with_z3(seed):
    rng = random.Random(seed)
    formulas, surrogate = random_surrogate(rng)
    rules = nearest_point_rules(rng, surrogate)
    bound = sl.regret_bound(surrogate.embedded, surrogate, sl.Link(rules))
    oracle = Oracle(surrogate.embedded, surrogate, formulas)
    oracle.check_bound(bound, rules)
    best = sl.regret_bound(surrogate.embedded, surrogate)
    oracle.check_best_constant(best.constant)
    assert best.verify()
    assert best.constant <= (bound.constant if bound.consistent else best.theorem_bound)


@pytest.mark.parametrize("seed", range(200, 220))
def test_no_link_beats_the_best_link(seed):
    rng = random.Random(seed)
    formulas, surrogate = random_surrogate(rng)
    target = random_target(rng, surrogate.n)
    try:
        constant = sl.regret_bound(target, surrogate).constant
    except NoLinkError:
        constant = None
    Oracle(target, surrogate, formulas).check_best_constant(constant)


@pytest.mark.parametrize("seed", range(300, 312))
def test_any_target_gets_a_consistent_surrogate(seed):
    rng = random.Random(seed)
    target = random_target(rng, rng.randint(2, 4))
    surrogate = target.surrogate()
    assert surrogate.vertices == target.vertices
    oracle = Oracle(
        target, surrogate, [str(each).replace("Max", "max") for each in surrogate.formulas]
    )
    oracle.check_vertices()
    link = target.link()
    bound, best = sl.regret_bound(target, surrogate, link), sl.regret_bound(target, surrogate)
    oracle.check_constant(bound, [(r, str(claim).replace("Max", "max")) for r, claim in link.rules])
    oracle.check_best_constant(best.constant)
    assert best.constant <= bound.constant <= target.n
    assert bound.verify()


@pytest.mark.parametrize("seed", range(400, 440))
def test_a_link_is_refused_just_when_a_point_is_uncovered(seed):
    rng = random.Random(seed)
    conditions = [condition(rng, 2) for _ in range(4)]
    u = z3.RealVector("u", 2)
    uncovered = z3.Not(z3.Or([term(each, u) for each in conditions]))
    try:
        sl.Link([("report", each) for each in conditions])
    except sl.SymlossError as error:
        assert satisfiable(
            uncovered, *(a == str(b) for a, b in zip(u, error.witness, strict=False))
        )
    else:
        assert not satisfiable(uncovered)


@pytest.mark.parametrize("seed", range(500, 540))
def test_a_formula_is_refused_just_when_it_is_not_convex(seed):
    rng = random.Random(seed)
    shapes = [
        "abs(max({0}, {1}))",
        "abs(abs({0}) + 1)",
        "min(abs({0}), abs({1}) + 3*abs({0}))",
        "abs({0}) + abs({1}) - max(0, {0} + {1})",
        "abs(min({0}, 1) - {1})",
    ]
    formula = rng.choice(shapes).format(f"({linear(rng, 2)})", f"({linear(rng, 2)})")
    u, w = z3.RealVector("u", 2), z3.RealVector("w", 2)
    middle = [(a + b) / 2 for a, b in zip(u, w, strict=True)]
    is_convex = not satisfiable(2 * term(formula, middle) > term(formula, u) + term(formula, w))
    try:
        surrogate = sl.Surrogate([formula, "abs(u1) + abs(u2 - 1)"])
    except sl.SymlossError:
        assert not is_convex
    else:
        assert is_convex
        Oracle(None, surrogate, [formula, "abs(u1) + abs(u2 - 1)"]).check_vertices()
