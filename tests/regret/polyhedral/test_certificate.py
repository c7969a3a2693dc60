import pickle
from dataclasses import replace
from fractions import Fraction

import pytest

import symloss as sl
from symloss.exact.duality import Dual, Inequality
from symloss.exact.simplex import Tableau
from symloss.regret.piecewise.proofs import Split


@pytest.fixture(scope="module")
def bound():
    """Its certificate has lemmas, splits and contradictions."""
    link = sl.Link(
        [
            *sl.links.bep(4, "1/4").rules[:3],
            ("abstain", "min(abs(u1), abs(u2)) <= 1/4"),
            (4, "True"),
        ]
    )
    return sl.regret_bound(sl.targets.abstain(4), sl.surrogates.bep(4), link)


def verifies(bound, **changes):
    return replace(bound, certificate=replace(bound.certificate, **changes)).verify()


def spoilt(proof):
    """Yield every proof that differs from this one by one weight, or lacks one branch."""
    if isinstance(proof, Dual):
        rows, weights, _ = proof
        yield proof._replace(weights=(*weights, 1))
        for k, (row, _) in enumerate(rows):
            yield proof._replace(weights=(*weights[:k], weights[k] + 1, *weights[k + 1 :]))
            stronger = Inequality((row[0] - 1, *row[1:]))
            yield proof._replace(inequalities=(*rows[:k], stronger, *rows[k + 1 :]))
        return
    yield proof._replace(fact=99)
    for k, branch in enumerate(proof.branches):
        before, after = proof.branches[:k], proof.branches[k + 1 :]
        yield proof._replace(branches=(*before, *after))
        for changed in spoilt(branch):
            yield proof._replace(branches=(*before, changed, *after))


def with_rule(bound, k, **changes):
    rules = list(bound.certificate.rules)
    rules[k] = rules[k]._replace(**changes)
    return tuple(rules)


def test_verifying_runs_no_solver(bound, monkeypatch):
    copy = pickle.loads(pickle.dumps(bound))
    for name in ("__init__", "add", "minimise", "_pivot"):
        monkeypatch.delattr(Tableau, name)
    assert copy.verify()


@pytest.mark.parametrize("constant", [Fraction(1), Fraction(3), Fraction(0), None])
def test_another_constant_fails(bound, constant):
    assert not verifies(bound, constant=constant)
    assert not replace(bound, constant=constant).verify()


def test_a_smaller_constant_fails_even_with_a_witness_that_meets_it():
    target, hinge = sl.targets.zero_one(), sl.surrogates.hinge()
    bound = sl.regret_bound(target, hinge, sl.links.sign("1/2"))
    milder = sl.regret_bound(target, hinge, sl.links.sign("1/4"))
    forged = replace(milder.certificate, rules=bound.certificate.rules)
    assert not replace(milder, link=bound.link, certificate=forged).verify()


def test_a_changed_witness_fails(bound):
    case = bound.certificate.worst_case
    for change in ({"u": (0, 0)}, {"inside": (9, -9)}, {"report": "nothing"}, {"u": (0,)}):
        assert not verifies(bound, worst_case=case._replace(**change))
    assert not verifies(bound, worst_case=None)


def test_any_missing_vertex_or_embedded_report_fails(bound):
    embedding = bound.certificate.embedding
    for name, table in embedding._asdict().items():
        for key in table:
            fewer = {other: value for other, value in table.items() if other != key}
            assert not verifies(bound, embedding=embedding._replace(**{name: fewer}))


def test_any_changed_dual_of_the_bayes_risk_fails(bound):
    embedding = bound.certificate.embedding
    for vertex, dual in embedding.vertices.items():
        for changed in spoilt(dual):
            vertices = embedding.vertices | {vertex: changed}
            assert not verifies(bound, embedding=embedding._replace(vertices=vertices))


def test_any_changed_dual_or_missing_piece_of_the_link_fails(bound):
    rules = bound.certificate.rules
    assert any(isinstance(proof, Split) for rule in rules for proof in rule.bounds.values())
    assert not verifies(bound, rules=rules[:-1])
    for k, rule in enumerate(rules):
        assert not verifies(bound, rules=with_rule(bound, k, bounds={}))
        for vertex, proof in rule.bounds.items():
            for changed in spoilt(proof):
                bounds = {**rule.bounds, vertex: changed}
                assert not verifies(bound, rules=with_rule(bound, k, bounds=bounds))


def test_a_lemma_must_be_proved(bound):
    *kept, lemma = bound.certificate.rules[-1].lemmas
    for changed in (
        lemma._replace(atom=lemma.atom.negation),
        *(lemma._replace(refutation=proof) for proof in spoilt(lemma.refutation)),
    ):
        assert not verifies(bound, rules=with_rule(bound, -1, lemmas=(*kept, changed)))


def test_a_consistent_pair_cannot_borrow_a_proof_of_inconsistency():
    broken = sl.regret_bound(sl.targets.zero_one(), sl.surrogates.hinge(), sl.links.sign(1))
    assert broken.verify()
    assert not replace(broken, link=sl.links.sign()).verify()
