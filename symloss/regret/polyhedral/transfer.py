"""The tightest constant by which a polyhedral surrogate's regret bounds a target's."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from math import inf

import numpy as np

from symloss.exact.duality import EMPTY, Floor
from symloss.exact.integers import Point, Rational, divided, dot
from symloss.progress import tracked
from symloss.regret.envelope import Vertex
from symloss.regret.piecewise.conditions import AllOf, Choice, Condition
from symloss.regret.piecewise.forms import Probe, values_at
from symloss.regret.piecewise.lift import Lift
from symloss.regret.piecewise.proofs import Proof
from symloss.regret.piecewise.search import (
    Outcome,
    case_tally,
    expected_cases,
    find_lemmas,
    search,
    settled,
)
from symloss.regret.polyhedral.certificate import (
    Certificate,
    Floors,
    Problem,
    RuleProof,
    WorstCase,
    needed_loss,
)
from symloss.regret.polyhedral.separable import Separable, Subproblem, separable


def find_certificate(problem: Problem) -> Certificate:
    """Find the greatest ratio of target regret to surrogate regret, rule by rule."""
    target, surrogate, link = problem
    target.require_labels(len(surrogate.losses))
    link.require_fit(target.reports, surrogate.dimension)
    worst = _WorstRatio(problem)
    for u in link.hard_points:
        if len(u) == surrogate.dimension:
            worst.try_point(u)
    proofs: tuple[RuleProof, ...] = ()
    blocks = _Blocks(surrogate.dimension)
    if split := separable(surrogate, link):
        worst.try_blocks(split, blocks)
    else:
        rules = tracked(list(zip(link.rules, link.regions, strict=True)), "Link rules")
        proofs = tuple(worst.try_region(rule.report, region) for rule, region in rules)
    if worst.ratio == inf:
        return Certificate(None, worst.case, surrogate.embedding, ())
    return Certificate(
        Fraction(worst.ratio), worst.case, surrogate.embedding, proofs, blocks.proofs
    )


def stays_within(problem: Problem, constant: Fraction) -> bool:
    """Say whether each rule's report keeps to a constant wherever its own condition holds."""
    worst = _WorstRatio(problem)
    worst.ratio = constant
    for report, condition in tracked(problem.link.rules, "Link rules"):
        worst.try_region(report, condition)
        if worst.ratio > constant:
            return False
    return True


def ratio_at(problem: Problem, weights: Point) -> Rational | float:
    """Return the greatest ratio of target regret to surrogate regret at one distribution."""
    target, surrogate, link = problem
    risk = surrogate.bayes_risk(weights)
    regrets = {report: target.regret(report, weights) for report, _ in link.rules}
    if split := separable(surrogate, link):
        found = split.floors([weights], _Blocks(surrogate.dimension).floor)
        floors = [(report, floor) for report, (floor,) in found.items() if regrets[report]]
    else:
        regions = zip(link.rules, link.regions, strict=True)
        floors = [
            (report, _least(surrogate.lift, weights, region).floor)
            for (report, _), region in regions
            if regrets[report]
        ]
    gaps = [(regrets[report], floor.value - risk) for report, floor in floors if floor != EMPTY]
    return max((regret / gap if gap else inf for regret, gap in gaps), default=0)


def _least(lift: Lift, weights: Sequence[Rational], region: Condition) -> Outcome:
    tableau = lift.tableau().add(region.inequalities).minimise(lift.cost(weights))
    return search(tableau, region, tally=case_tally([_expected(region, lift.dimension)]))


def _expected(region: Condition, dimension: int) -> int:
    """Return the cases to expect: one for each switch, on the way to each cell."""
    return expected_cases(region, dimension + 1, Choice)


class _Blocks:
    """The searches of a separable problem's blocks, each made once."""

    def __init__(self, dimension: int) -> None:
        self._dimension = dimension
        self._outcomes: dict[Subproblem, Outcome] = {}

    @property
    def proofs(self) -> dict[Subproblem, Proof]:
        return {part: outcome.proof for part, outcome in self._outcomes.items()}

    def floor(self, part: Subproblem) -> Floor:
        if part not in self._outcomes:
            self._outcomes[part] = _least(Lift([part.loss], self._dimension), [1], part.region)
        return self._outcomes[part].floor

    def best(self, parts: list[Subproblem]) -> Probe:
        """Return the sum of their best points, each of which is 0 outside its block."""
        total = np.zeros((2, self._dimension), dtype=object)
        for part in parts:
            if best := self._outcomes[part].best:
                scale = best.layers[0][0]
                total += [divided(layer[1 : self._dimension + 1], scale) for layer in best.layers]
        return Probe((1, *total[0]), (0, *total[1]))


class _WorstRatio:
    """The greatest ratio so far. Of two equal ratios, one that is attained counts as greater."""

    def __init__(self, problem: Problem) -> None:
        self.ratio: Rational | float = 0
        self.case: WorstCase | None = None
        self._attained = True
        self._surrogate, self._link = problem.surrogate, problem.link
        self._regrets = problem.target.regrets(list(self._surrogate.embedding.vertices))
        self._whole_space = self._surrogate.lift.tableau()
        sizes = [
            (_expected(condition, self._link.dimension), len(self._regrets[report]))
            for report, condition in self._link.rules
        ]
        self._tally = case_tally([cases for cases, searches in sizes for _ in range(searches)])

    def try_point(self, u: Point) -> None:
        report, losses = self._link.report_at(Probe((1, *u))), values_at(self._surrogate.losses, u)
        for vertex, regret in self._regrets[report].items():
            floor = Floor(dot(vertex.weights, losses))
            if floor < self._cutoff(vertex, regret):
                self._improve(WorstCase(vertex, report, u, u), regret, floor)

    def try_region(self, report: str, region: Condition) -> RuleProof:
        """Minimise the expected loss over ``region`` at each vertex that might raise the ratio."""
        regrets, floors = self._regrets[report], Floors(self._surrogate, region)
        if all(floors.at(v) >= self._cutoff(v, regret) for v, regret in regrets.items()):
            return RuleProof((), {})
        lemmas = find_lemmas(region, self._surrogate.dimension)
        implied = (lemma.inequality for lemma in lemmas)
        tableau = self._whole_space.within([*region.inequalities, *implied])
        bounds: dict[Vertex, Proof] = {}
        # The corners come first, and all are solved, since their bounds settle many other vertices.
        for vertex in self._surrogate.embedding.vertices:
            regret = regrets.get(vertex, 0)
            cutoff = self._cutoff(vertex, regret) if regret else Floor(vertex.risk)
            if not vertex.is_corner and (not regret or floors.at(vertex) >= cutoff):
                continue
            tableau.minimise(self._surrogate.lift.cost(vertex.weights))
            floor, bounds[vertex], best = search(tableau, region, cutoff, self._tally)
            floors.record(vertex, floor)
            if best:
                u, inside = self._points(best, region, vertex, floor)
                self._improve(WorstCase(vertex, report, u, inside), regret, floor)
            if floor == EMPTY:
                break
        return RuleProof(lemmas, bounds)

    def try_blocks(self, split: Separable, blocks: _Blocks) -> None:
        """Take the least expected loss of every report at every vertex from its blocks."""
        vertices = list(self._surrogate.embedding.vertices)
        found = split.floors([vertex.weights for vertex in vertices], blocks.floor)
        for report, floors in tracked(found.items(), "Link rules"):
            for vertex, floor in zip(vertices, floors, strict=True):
                regret = self._regrets[report].get(vertex)
                if regret and floor < self._cutoff(vertex, regret):
                    parts = split.cheapest(vertex.weights, report, blocks.floor)
                    region = AllOf(part.region for part in parts)
                    u, inside = self._points(blocks.best(parts), region, vertex, floor)
                    self._improve(WorstCase(vertex, report, u, inside), regret, floor)

    def _cutoff(self, vertex: Vertex, regret: Rational) -> Floor:
        return Floor(needed_loss(vertex, regret, self.ratio), not self._attained)

    def _improve(self, case: WorstCase, regret: Rational, floor: Floor) -> None:
        excess = floor.value - case.vertex.risk
        self.ratio = regret / excess if excess else inf
        self.case, self._attained = case, not floor.strict

    def _points(
        self, best: Probe, region: Condition, vertex: Vertex, floor: Floor
    ) -> tuple[Point, Point]:
        """Return where the loss is ``floor``, and a point of the region there or beside it."""
        dimension = self._surrogate.dimension
        if floor.strict:
            denominator, *limit = best.layers[0][: dimension + 1]
            return divided(limit, denominator), settled(best, dimension, region)
        least = self._surrogate.at_most(vertex.weights, Fraction(floor.value))
        u = settled(best, dimension, region, least)
        return u, u
