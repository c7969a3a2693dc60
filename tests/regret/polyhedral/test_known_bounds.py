import json
from pathlib import Path

import pytest
from sympy import Matrix, Rational, oo

import symloss as sl

CASES = json.loads((Path(__file__).parents[2] / "cases" / "polyhedral.json").read_text())
HALF = Rational(1, 2)


def hinge_bound(*rules):
    return sl.regret_bound(sl.targets.zero_one(), sl.surrogates.hinge(), sl.Link(rules))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_known_constants_and_their_witnesses(case):
    target = sl.Target(**case["target"])
    surrogate, link = sl.Surrogate(case["surrogate"]), sl.Link(case["link"])
    bound = sl.regret_bound(target, surrogate, link)
    assert bound.consistent == case["consistent"]
    assert str(bound.constant) == str(case["optimal_constant"])
    for name in ("target_constant", "hoffman_constant", "separation"):
        assert getattr(bound, name) == Rational(case[name])
    assert len(surrogate.vertices) == case["num_vertices"]
    assert len(surrogate.embedded.reports) == case["num_embedded_reports"]
    assert bound.verify()

    p, u, report = bound.witness
    risks = target.matrix * Matrix(p)
    target_regret = risks[target.reports.index(report)] - min(risks)
    surrogate_regret = surrogate(u).dot(p) - surrogate.risk(p)
    assert link(bound.witness.inside) == report
    assert target_regret > 0
    assert surrogate_regret == (target_regret / bound.constant if bound.consistent else 0)


def test_a_constant_on_an_open_boundary_is_not_attained():
    bound = hinge_bound((2, "u1 >= 1/2"), (1, "True"))
    assert (bound.constant, bound.witness) == (2, ((0, 1), (HALF,), "1"))
    assert not bound.witness.attained
    assert bound.witness.inside[0] < HALF


def test_an_attained_witness_is_preferred():
    assert hinge_bound((1, "u1 < 0"), (2, "True")).witness.attained
    assert hinge_bound((2, "u1 > 0"), (1, "True")).witness.attained


def test_only_a_sequence_may_link_wrongly():
    bound = hinge_bound((2, "u1 >= 1"), (1, "True"))
    assert (bound.consistent, bound.rate, bound.constant, bound.theorem_bound) == (
        False,
        *[None] * 3,
    )
    assert not bound.witness.attained


def test_one_point_can_break_consistency():
    bound = hinge_bound((1, "Eq(u1, 7)"), (2, "u1 >= 0"), (1, "True"))
    assert not bound.consistent
    assert bound.witness == ((0, 1), (7,), "1")
    assert bound.witness.attained


@pytest.mark.parametrize(
    "rules",
    [
        [(1, "(u1 > 1) & (u1 <= 1)"), (2, "u1 >= 0"), (1, "True")],
        [(2, "u1 >= 0"), (1, "u1 >= 5"), (1, "True")],
        [(2, "u1 >= 0"), (1, "u1 < 0"), (2, "True"), (1, "False")],
    ],
)
def test_a_rule_that_never_decides_does_no_harm(rules):
    bound = hinge_bound(*rules)
    assert (bound.constant, bound.separation, bound.verify()) == (1, 1, True)


def test_a_report_that_is_always_optimal_has_no_regret():
    target = sl.Target([[0, 0], [1, 2]])
    bound = sl.regret_bound(target, sl.surrogates.hinge())
    assert (bound.constant, bound.witness, bound.separation, bound.theorem_bound) == (
        0,
        None,
        oo,
        0,
    )
    assert bound.verify()


def test_a_constant_surrogate_tells_nothing():
    bound = sl.regret_bound(sl.targets.zero_one(), sl.Surrogate([1, 2]), sl.links.sign())
    assert (bound.consistent, bound.hoffman_constant, bound.verify()) == (False, 0, True)


@pytest.mark.parametrize("scale", [Rational(1, 10**30), Rational(3, 7), 10**30])
def test_scaling_the_scores_changes_the_distances_but_not_the_constant(scale):
    surrogate = sl.Surrogate([f"max(0, 1 + ({scale})*u1)", f"max(0, 1 - ({scale})*u1)"])
    bound = sl.regret_bound(sl.targets.zero_one(), surrogate, sl.links.sign())
    assert bound.constant == 1
    assert (bound.hoffman_constant * scale, bound.separation * scale) == (2, 1)


def test_a_tie_broken_far_below_float_precision_is_seen():
    target = sl.targets.cost_sensitive([1, 1 + Rational(1, 10**40)])
    assert not sl.regret_bound(target, sl.surrogates.hinge(), sl.links.sign()).consistent
