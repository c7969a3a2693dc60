import numpy as np
import pytest
from sympy import Matrix

import symloss as sl
from symloss import links, progress, surrogates, targets
from symloss.exact import polyhedra
from symloss.regret.piecewise import search
from symloss.regret.polyhedral import hardest

HINGE = ["max(0, 1 + u1)", "max(0, 1 - u1)"]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: sl.Target([[0, 1], [1]]), "ragged: row 2"),
        (lambda: sl.Target([[0, "a"], [1, 0]]), "a is not a rational number"),
        (lambda: sl.Target([[0, None], [1, 0]]), "matrix of numbers"),
        (lambda: sl.Target([[0, "sqrt(2)"], [1, 0]]), "not a rational number"),
        (lambda: sl.Target(np.array([[0, np.nan], [1, 0]])), "nan"),
        (lambda: sl.Target([[0, np.inf], [1, 0]]), "finite"),
        (lambda: sl.Target([0, 1]), "matrix of numbers"),
        (lambda: sl.Target("01"), "matrix of numbers"),
        (lambda: sl.Target([]), "at least one row"),
        (lambda: sl.Target([[0], [1]]), "two columns"),
        (lambda: sl.Target([[0, 1], [1, 0]], ["a"]), "2 rows but 1 reports"),
        (lambda: sl.Target([[0, 1], [1, 0]], ["a", "a"]), "Two reports are called 'a'"),
        (lambda: sl.Target([[0, 1], [1, 0]], "ab"), "list of names"),
        (lambda: sl.Surrogate("max(0, 1 - u1)"), "one formula for each label"),
        (lambda: sl.Surrogate(HINGE[:1]), "at least two labels"),
        (lambda: sl.Surrogate(["abs(u1)", "min(1, abs(u1))"]), "label 2 is not convex"),
        (lambda: sl.Surrogate(["abs(u1)", "Piecewise((1, u1 > 0), (0, True))"]), "jumps"),
        (lambda: sl.Surrogate(["abs(u1)", "Piecewise((1, Eq(u1, 3)), (0, True))"]), "jumps"),
        (lambda: sl.Surrogate(["abs(u1)", "Piecewise((u1, u1 > 0))"]), "no value at"),
        (lambda: sl.Surrogate(["abs(u1)", "max(u1, u2)"]), "label 2 is unbounded below"),
        (lambda: sl.Surrogate(["abs(u1)", "abs(u1 - sqrt(2))"]), "not a rational number"),
        (lambda: sl.Surrogate(["abs(u1)", "abs(x1)"]), "x1 is not a coordinate"),
        (lambda: sl.Surrogate(["abs(u0)", "abs(u1)"]), "u0|from 1"),
        (lambda: sl.Surrogate(["abs(u1)", "abs(u99999999)"]), "not a coordinate"),
        (lambda: sl.Surrogate(["abs(u1)", "abs(u2)"], dimension=1), "whole number from 2"),
        (lambda: sl.Surrogate(HINGE)([1, 2]), "must have 1 coordinates"),
        (lambda: sl.Surrogate(HINGE).optimal_set([-1, 2]), "no distribution"),
        (lambda: sl.Link([]), "empty"),
        (lambda: sl.Link(["u1 > 0"]), "pairs"),
        (lambda: sl.Link([("a", "u1 > 0", "b")]), "3 parts"),
        (lambda: sl.Link([("a", "u1^2 > 1"), ("b", "True")]), "not piecewise linear"),
        (lambda: sl.Link([("a", "u1 > 0"), ("b", "u1 < 0")]), r"covers u = \(0\)"),
        (lambda: links.argmax(3)([1, 2]), "uses u3"),
        (
            lambda: sl.regret_bound(targets.zero_one(3), surrogates.hinge(), links.sign()),
            "3 labels and the surrogate has 2",
        ),
        (lambda: sl.best_link(targets.zero_one(3), surrogates.hinge()), "3 labels"),
        (
            lambda: sl.regret_bound(targets.zero_one(), surrogates.hinge(), links.reject()),
            "report 'abstain'",
        ),
        (
            lambda: sl.regret_bound(targets.zero_one(), surrogates.hinge(), links.argmax(2)),
            "uses u2",
        ),
        (
            lambda: sl.regret_bound(surrogates.hinge(), targets.zero_one()),
            "must be a symloss.Target",
        ),
        (lambda: targets.zero_one(1), "whole number from 2"),
        (lambda: surrogates.bep(2.5), "whole number from 2"),
        (lambda: surrogates.reject_hinge(0), "above 0"),
        (lambda: surrogates.lovasz(2, lambda wrong: len(wrong) ** 2), "submodular"),
        (lambda: targets.top_k(4, 4), "k must be"),
        (lambda: targets.top_k(40, 20), "the limit is"),
        (lambda: surrogates.weston_watkins(30).vertices, "limit on their product"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(sl.SymlossError, match=message):
        make()


def test_a_formula_that_is_not_convex_comes_with_a_chord_below_it():
    def loss(u):
        return min(abs(u[0]), abs(u[1] - 1))

    with pytest.raises(sl.SymlossError) as caught:
        sl.Surrogate(["min(abs(u1), abs(u2 - 1))", "0"])
    first, middle, last = map(Matrix, caught.value.witness)
    share = (middle - first).norm() / (last - first).norm()
    assert (middle - first - share * (last - first)).is_zero_matrix
    assert loss(middle) > (1 - share) * loss(first) + share * loss(last)


def test_too_many_vertices_are_refused_with_the_size(monkeypatch):
    monkeypatch.setattr(polyhedra, "MAX_VERTICES", 50)
    with pytest.raises(sl.SymlossError, match=r"level sets reached \d+ of them.*limit is 50"):
        _ = surrogates.weston_watkins(4).vertices


@pytest.mark.parametrize("target", [targets.top_k(6, 3), targets.zero_one(5), targets.abstain(6)])
def test_vertices_counted_by_symmetry_are_those_that_are_listed(target, monkeypatch):
    listed = len(target.vertices)
    monkeypatch.setattr(polyhedra, "MAX_VERTICES", listed - 1)
    monkeypatch.delattr("symloss.regret.envelope.multiset_permutations")
    with pytest.raises(sl.SymlossError, match=f"reached {listed} of them"):
        _ = sl.Target(target.matrix).vertices


def test_too_many_cases_are_refused_with_the_size(monkeypatch):
    monkeypatch.setattr(search, "MAX_CASES", 20)
    with pytest.raises(sl.SymlossError, match="reached 21 cases"):
        sl.regret_bound(targets.abstain(8), surrogates.one_vs_all(8), sl.links.one_vs_all(8))


def test_a_search_for_the_best_link_that_is_far_behind_is_refused_early(monkeypatch):
    monkeypatch.setattr(hardest, "TRIAL_CASES", 500)
    surrogate = surrogates.weston_watkins(4)
    with pytest.raises(sl.SymlossError, match=r"reached \d{3,4} cases when"):
        sl.best_link(surrogate.embedded, surrogate)


@pytest.mark.parametrize(
    "make", [surrogates.crammer_singer, surrogates.lee_lin_wahba, sl.links.argmax]
)
def test_a_catalogue_entry_too_long_to_read_is_refused(make):
    with pytest.raises(sl.SymlossError, match="over 20000 times"):
        make(200)


def test_a_search_for_the_best_link_whose_rules_would_be_too_long_is_not_begun(monkeypatch):
    monkeypatch.setattr(hardest, "MAX_RULE", 100)
    # The middle report has regret at the vertices with both labels below it, or both above.
    with pytest.raises(sl.SymlossError, match="20 or more inequalities"):
        sl.best_link(targets.ordinal(9), targets.ordinal(9).surrogate())


def test_many_short_searches_are_refused_too(monkeypatch):
    monkeypatch.setattr(search, "MAX_TOTAL_CASES", 100)
    monkeypatch.setattr(search, "TRIAL_CASES", 50)
    count = " + ".join(f"[u1 > {y} + 1/2]" for y in range(1, 6))
    link = sl.Link([*((y, f"{count} < {y}") for y in range(1, 6)), (6, "True")])
    with pytest.raises(sl.SymlossError, match="over 100 cases in all"):
        sl.regret_bound(targets.ordinal(6), surrogates.absolute(6), link)


def test_only_slow_work_shows_progress(monkeypatch, capsys):
    quiet = surrogates.bep(4).vertices
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    assert surrogates.bep(4).vertices == quiet
    assert "Vertices" in capsys.readouterr().err


def test_a_rule_and_its_opposite_cover_everything_with_no_search(monkeypatch):
    monkeypatch.setattr(search, "MAX_CASES", 0)
    total = " + ".join(f"abs(u{k})" for k in range(1, 21))
    link = sl.Link([("far", f"{total} >= 10"), ("near", f"{total} < 10")])
    assert (link([1] * 20), link([0] * 20)) == ("far", "near")


def test_only_the_crossings_on_a_maximum_count_as_its_pieces():
    lines = ", ".join(f"{k * k} - {k}*v" for k in range(1, 71))
    assert (
        sl.margin_bound(f"max(0, {lines})").psi == sl.margin_bound("max(0, 4900 - 70*v, 1 - v)").psi
    )


def test_a_margin_loss_with_too_many_kinks_is_refused():
    with pytest.raises(sl.SymlossError, match="more than 64 pieces"):
        sl.margin_bound(" + ".join(f"max(0, {k} - v)" for k in range(1, 300)))


@pytest.mark.parametrize(
    "make", [surrogates.bep, surrogates.weston_watkins, surrogates.lee_lin_wahba, surrogates.lovasz]
)
def test_a_catalogue_surrogate_is_what_its_formulas_read_as(make):
    assert sl.Surrogate(make(4).formulas) == make(4)


@pytest.mark.parametrize("read", [sl.margin_bound, sl.from_weight])
def test_a_very_long_function_of_one_variable_is_refused_unread(read):
    with pytest.raises(sl.SymlossError, match="20,001 characters"):
        read("(" * 20_001)


def test_a_formula_with_very_many_cases_is_refused():
    cases = ", ".join(f"({k}, u1 < {k})" for k in range(301))
    with pytest.raises(sl.SymlossError, match="301 cases"):
        sl.Surrogate(["abs(u1)", f"Piecewise({cases})"])
