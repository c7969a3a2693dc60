from itertools import permutations, product
from random import Random

import pytest
from sympy import Matrix, Rational, exp

import symloss as sl

HALF = Rational(1, 2)


def test_hinge_embeds_twice_the_zero_one_loss():
    hinge = sl.surrogates.hinge()
    assert hinge.embedded == sl.Target([[0, 2], [2, 0]], ["(-1)", "(1)"])
    assert hinge.embedded_points == {"(-1)": (-1,), "(1)": (1,)}
    assert hinge.level_sets == {"(-1)": ((1, 0), (HALF, HALF)), "(1)": ((0, 1), (HALF, HALF))}


@pytest.mark.parametrize(
    ("p", "vertices", "rays"),
    [([1, 1], ((-1,), (1,)), ()), (0.75, ((1,),), ()), ([1, 0], ((-1,),), ((-1,),))],
)
def test_optimal_sets_of_hinge(p, vertices, rays):
    found = sl.surrogates.hinge().optimal_set(p)
    assert (found.vertices, found.rays, found.lines) == (vertices, rays, ())


@pytest.mark.parametrize(
    "surrogate",
    [sl.surrogates.weston_watkins(3), sl.surrogates.bep(4), sl.surrogates.lovasz(2, bool)],
    ids=range(3),
)
def test_an_optimal_set_is_the_minimisers(surrogate):
    grid = list(product([-1, 0, HALF, 2], repeat=surrogate.dimension))
    for p in surrogate.vertices[::2]:
        found, risk = surrogate.optimal_set(p), surrogate.risk(p)
        for vertex, direction in product(
            found.vertices, [(0,) * surrogate.dimension, *found.rays, *found.lines]
        ):
            assert surrogate(Matrix(vertex) + 9 * Matrix(direction)).dot(p) == risk
        assert [u in found for u in grid] == [surrogate(u).dot(p) == risk for u in grid]


def test_an_optimal_set_keeps_its_line_and_no_needless_vertex():
    assert sl.surrogates.crammer_singer(3).optimal_set([1, 1, 1]).lines in (
        ((1, 1, 1),),
        ((-1, -1, -1),),
    )
    flat = sl.Surrogate(["max(1, abs(u1) + abs(u2))", "0"]).optimal_set([1, 0])
    assert set(flat.vertices) == {(1, 0), (-1, 0), (0, 1), (0, -1)}


@pytest.mark.parametrize(
    "spelling",
    [
        "1 - min(1, u1)",
        "(1 - u1) * (1 + sign(1 - u1))/2",
        "(1 - u1) * [u1 < 1]",
        "(1 - u + abs(1 - u))/2",
        "abs(min(0, u1 - 1))",
        "Piecewise((1 - u1, u1 < 1), (0, True))",
        "Piecewise((0, u1 > 1), (0, Eq(u1, 1)), (1 - u1, u1 < 1))",
        "min(abs(1 - u1), max(0, 2 - 2*u1))",
        "max(abs(u1), 1, 1 - u1) - max(1, u1)  + max(0, min(1 - u1, 1)) - 0",
        r"\max(0, 1 - u_1)",
    ],
)
def test_any_spelling_of_a_hinge_gives_its_bound(spelling):
    surrogate = sl.Surrogate(["max(0, 1 + u1)", spelling])
    bound = sl.regret_bound(sl.targets.zero_one(), surrogate, sl.links.sign())
    assert (bound.constant, bound.hoffman_constant, bound.verify()) == (1, 2, True)


def test_a_surrogate_may_go_negative():
    shifted = sl.Surrogate(["max(-1, u1)", "max(-1, -u1) - 5"])
    assert sl.regret_bound(sl.targets.zero_one(), shifted, sl.links.sign()).constant == 1


def test_a_smooth_surrogate_has_values_but_no_vertices():
    smooth = sl.Surrogate(["exp(u1)", "exp(-u1)"])
    assert not smooth.is_polyhedral
    assert list(smooth(1)) == [exp(1), exp(-1)]
    with pytest.raises(sl.SymlossError, match="not piecewise linear"):
        _ = smooth.vertices


@pytest.mark.parametrize("p", [["1/5", "3/10", "1/2"], [1, 0, 0], ["1/10", "1/5", "7/10"]])
def test_the_proper_loss_has_the_same_bayes_risk(p):
    surrogate, target = sl.surrogates.weston_watkins(3), sl.targets.abstain(3, "2/5")
    assert surrogate.loss.risk(p) == surrogate.risk(p)
    assert target.loss.risk(p) == min(target.matrix * Matrix(p)) == target.surrogate().risk(p)


def test_a_report_that_is_never_alone_optimal_has_no_level_set():
    assert list(sl.targets.abstain(2).level_sets) == ["1", "2"]


@pytest.mark.parametrize("seed", range(20))
def test_a_target_that_favours_no_label_has_the_level_sets_of_a_shifted_copy(seed):
    chance = Random(seed)
    seeds = [[chance.randint(0, 5) for _ in range(2 + seed % 3)] for _ in range(1 + seed % 4)]
    rows = sorted({order for row in seeds for order in permutations(row)})
    symmetric, shifted = sl.Target(rows), sl.Target([[row[0] + 1, *row[1:]] for row in rows])
    assert (symmetric.vertices, symmetric.level_sets) == (shifted.vertices, shifted.level_sets)


def test_top_six_of_thirteen_has_a_vertex_for_each_label_and_each_set_of_more_than_six():
    assert len(sl.targets.top_k(13, 6).vertices) == 13 + 2**12


def test_a_convex_loss_of_many_cases_keeps_every_one():
    cases = ", ".join(f"({k}*u1 - {k * (k - 1) // 2}, u1 < {k})" for k in range(20))
    surrogate = sl.Surrogate(["max(0, 30 - u1)", f"Piecewise({cases}, (20*u1 - 190, True))"])
    for weight in range(1, 22, 4):
        least = min(weight * surrogate([u])[0] + surrogate([u])[1] for u in range(31))
        assert surrogate.risk([weight, 1]) * (weight + 1) == least


@pytest.mark.parametrize("seed", range(8))
def test_a_targets_own_surrogate_embeds_what_linear_programs_find(seed):
    random = Random(seed)
    target = sl.Target(Matrix(5, 2 + seed % 3, lambda *_: random.randint(0, 6)) / (1 + seed % 2))
    own = target.surrogate()
    typed = sl.Surrogate(own.formulas, dimension=own.dimension)
    assert (own.vertices, own.level_sets) == (typed.vertices, typed.level_sets)
    assert sl.regret_bound(target, own, target.link()).verify()
