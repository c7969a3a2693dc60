"""The evidence for a verdict and its constant, and a check of it that solves no program.

The regret of a target report is convex in the distribution, and the surrogate's is linear on each
of its level sets. So a bound that holds at the vertices of those sets holds everywhere.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from math import inf
from typing import NamedTuple

from symloss.exact.duality import EMPTY, Floor, require
from symloss.exact.integers import Point, Rational, dot
from symloss.regret.envelope import Vertex, envelope_of
from symloss.regret.link import RuleList
from symloss.regret.piecewise.conditions import AllOf, Atom, Condition
from symloss.regret.piecewise.forms import Form, Probe, values_at
from symloss.regret.piecewise.lift import Lift
from symloss.regret.piecewise.proofs import Lemma, Proof, proved_floor
from symloss.regret.polyhedral.separable import Separable, Subproblem, separable
from symloss.regret.surrogate import Embedding, Polyhedral
from symloss.regret.target import LossTable


class Problem(NamedTuple):
    """A target, a polyhedral surrogate, and a link between them."""

    target: LossTable
    surrogate: Polyhedral
    link: RuleList


class WorstCase(NamedTuple):
    """Where the ratio of the regrets is greatest. The link gives ``report`` at ``inside``.

    If ``inside`` is not ``u``, the link gives it only arbitrarily near ``u``, on that side.
    """

    vertex: Vertex
    report: str
    u: Point
    inside: Point


class RuleProof(NamedTuple):
    """Lower bounds on the expected surrogate loss over the region of one rule."""

    lemmas: tuple[Lemma, ...]
    bounds: Mapping[Vertex, Proof]
    """A proof for each vertex at which the other bounds do not already give enough."""


@dataclass(frozen=True)
class Certificate:
    """The tightest constant, if there is one; a case that meets it; and why none beats it."""

    constant: Fraction | None
    worst_case: WorstCase | None
    embedding: Embedding
    rules: tuple[RuleProof, ...]
    blocks: Mapping[Subproblem, Proof] = field(default_factory=dict)
    """If the problem separates, these take the place of ``rules``."""


class Floors:
    """What is known of the least expected surrogate loss over one region, vertex by vertex."""

    def __init__(self, surrogate: Polyhedral, region: Condition) -> None:
        self._surrogate = surrogate
        self._is_empty = False
        self._proved: dict[Vertex, Floor] = {}
        self._corners: dict[int, Floor] = {}
        self._stated: dict[Form, Floor] = {}
        for part in AllOf([region]).parts:
            if isinstance(part, Atom) and part.form.terms:
                shape, factor = part.form.shape()
                self._stated[shape] = Floor(-factor * part.form.linear[0], part.strict)

    def record(self, vertex: Vertex, floor: Floor) -> None:
        """Take note of a proved bound."""
        self._proved[vertex] = floor
        self._is_empty |= floor == EMPTY
        if vertex.is_corner:
            self._corners[vertex.support[0]] = floor

    def at(self, vertex: Vertex) -> Floor:
        """Return the best bound that follows with no more work."""
        if self._is_empty:
            return EMPTY
        floors = [self._proved.get(vertex, Floor(vertex.risk))]
        if all(label in self._corners for label in vertex.support):
            # The least of a sum is at least the sum of the least.
            corners = [(vertex.weights[label], self._corners[label]) for label in vertex.support]
            total = sum(weight * corner.value for weight, corner in corners)
            floors.append(Floor(total, any(corner.strict for _, corner in corners)))
        if self._stated:
            # A rule may itself ask that the expected loss be large.
            expected = self._surrogate.expected(vertex.weights)
            shape, factor = expected.shape()
            if stated := self._stated.get(shape):
                floors.append(Floor(stated.value / factor + expected.linear[0], stated.strict))
        return max(floors)


def needed_loss(vertex: Vertex, regret: Rational, constant: Rational | float) -> Rational | float:
    """Return the least expected surrogate loss at which ``regret`` is within the bound."""
    if constant == inf:
        return vertex.risk
    return vertex.risk + regret / constant if constant else inf


def check_certificate(problem: Problem, certificate: Certificate) -> None:
    """Raise ``InvalidProofError`` unless the certificate proves its verdict and its constant."""
    target, surrogate, link = problem
    _check_embedding(surrogate, certificate.embedding)
    regrets = target.regrets(list(certificate.embedding.vertices))
    _check_worst_case(problem, certificate, regrets)
    if certificate.constant is None:
        return
    if certificate.blocks and (split := separable(surrogate, link)):
        _check_blocks(split, surrogate.dimension, certificate, regrets)
        return
    require(len(certificate.rules) == len(link.rules), "a rule of the link is missing")
    for rule, region, proof in zip(link.rules, link.regions, certificate.rules, strict=True):
        require(proof.bounds.keys() <= certificate.embedding.vertices.keys(), "a vertex is unknown")
        floors = proved_floors(surrogate, region, proof)
        for vertex, regret in regrets[rule.report].items():
            needed = needed_loss(vertex, regret, certificate.constant)
            require(floors.at(vertex).value >= needed, "the bound is not proved at a vertex")


def _check_blocks(
    split: Separable,
    dimension: int,
    certificate: Certificate,
    regrets: dict[str, dict[Vertex, Rational]],
) -> None:
    found = {}
    for part, proof in certificate.blocks.items():
        lift, region = Lift([part.loss], dimension), part.region
        known = frozenset([*lift.inequalities, *region.inequalities])
        found[part] = proved_floor(proof, lift.cost([1]), [region], known)

    def proved(part: Subproblem) -> Floor:
        require(part in found, "a block is missing")
        return found[part]

    vertices = list(certificate.embedding.vertices)
    for report, floors in split.floors([vertex.weights for vertex in vertices], proved).items():
        for vertex, floor in zip(vertices, floors, strict=True):
            if regret := regrets[report].get(vertex):
                needed = needed_loss(vertex, regret, certificate.constant or 0)
                require(floor.value >= needed, "the bound is not proved at a vertex")


def _check_embedding(surrogate: Polyhedral, embedding: Embedding) -> None:
    """The embedded reports bound the risk from above, and the duals meet that at each vertex."""
    lift = surrogate.lift
    known = frozenset(lift.inequalities)
    for vertex, dual in embedding.vertices.items():
        require(len(vertex.weights) == len(surrogate.losses), "a vertex has the wrong size")
        floor = dual.floor(lift.cost(vertex.weights), known)
        require(floor.value == vertex.risk, "a dual solution does not give the Bayes risk")
    losses = [values_at(surrogate.losses, u) for u in embedding.level_sets]
    require(bool(losses), "there is no embedded report")
    vertices = envelope_of(losses).vertices
    require(set(vertices) == set(embedding.vertices), "a vertex is missing or misplaced")


def _check_worst_case(
    problem: Problem, certificate: Certificate, regrets: dict[str, dict[Vertex, Rational]]
) -> None:
    if certificate.worst_case is None:
        require(certificate.constant == 0, "the witness is missing")
        return
    vertex, report, u, inside = certificate.worst_case
    regret = regrets.get(report, {}).get(vertex, 0)
    require(regret > 0, "the witness has no target regret")
    require(len(u) == len(inside) == problem.surrogate.dimension, "the witness has the wrong size")
    toward = [b - a for a, b in zip(u, inside, strict=True)]
    for probe in (Probe((1, *u), (0, *toward)), Probe((1, *inside))):
        require(problem.link.report_at(probe) == report, "the witness links to another report")
    loss = dot(vertex.weights, values_at(problem.surrogate.losses, u))
    constant = inf if certificate.constant is None else certificate.constant
    require(loss == needed_loss(vertex, regret, constant), "the witness does not meet the constant")


def proved_floors(surrogate: Polyhedral, region: Condition, proof: RuleProof) -> Floors:
    """Return the bounds that ``proof`` shows over ``region``, or raise if a step fails."""
    known = frozenset(region.inequalities)
    for atom, refutation in proof.lemmas:
        supposed = known.union(atom.negation.inequalities)
        require(proved_floor(refutation, (), [region], supposed) == EMPTY, "a lemma is not proved")
        known = known.union(atom.inequalities)
    known = known.union(surrogate.lift.inequalities)
    floors = Floors(surrogate, region)
    for vertex, bound in proof.bounds.items():
        cost = surrogate.lift.cost(vertex.weights)
        floors.record(vertex, proved_floor(bound, cost, [region], known))
    return floors
