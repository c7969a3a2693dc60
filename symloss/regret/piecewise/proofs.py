"""Proofs by cases that a linear function is bounded below on a set, and their checker."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from symloss.exact.duality import EMPTY, Dual, Floor, Inequality, require
from symloss.exact.integers import Rational
from symloss.regret.piecewise.conditions import Atom, Condition


class Split(NamedTuple):
    """One proof for each case of a condition that is known to hold.

    That condition is reached from the fact numbered ``fact``, by taking the consequences numbered
    in ``route``. Within a branch, its case is one more fact.
    """

    fact: int
    route: tuple[int, ...]
    branches: tuple[Proof, ...]


Proof = Dual | Split


class Lemma(NamedTuple):
    """A linear inequality that holds on a set, because its negation leads to a contradiction."""

    atom: Atom
    refutation: Proof

    @property
    def inequality(self) -> Inequality:
        return self.atom.inequalities[0]


def proved_floor(
    proof: Proof, cost: Sequence[Rational], facts: Sequence[Condition], known: frozenset[Inequality]
) -> Floor:
    """Return the bound on ``cost`` that ``proof`` shows where ``facts`` and ``known`` hold."""
    if isinstance(proof, Dual):
        return proof.floor(cost, known)
    require(0 <= proof.fact < len(facts), "a split is on no known fact")
    condition = facts[proof.fact]
    for step in proof.route:
        require(0 <= step < len(condition.consequences), "a split is on no known fact")
        condition = condition.consequences[step]
    require(len(proof.branches) == len(condition.cases), "a piece of the link is missing")
    floors = (
        proved_floor(branch, cost, [*facts, case], known.union(case.inequalities))
        for case, branch in zip(condition.cases, proof.branches, strict=True)
    )
    return min(floors, default=EMPTY)
