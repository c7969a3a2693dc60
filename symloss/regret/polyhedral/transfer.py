"""The tightest constant by which a polyhedral surrogate's regret bounds a target's."""

from __future__ import annotations

from fractions import Fraction
from math import inf

from symloss.exact.duality import EMPTY, Floor
from symloss.exact.integers import Point, Rational, divided, dot
from symloss.progress import tracked
from symloss.regret.envelope import Vertex
from symloss.regret.link import Rule
from symloss.regret.piecewise.conditions import Condition
from symloss.regret.piecewise.forms import Probe, values_at
from symloss.regret.piecewise.proofs import Proof
from symloss.regret.piecewise.search import case_tally, find_lemmas, search, settled
from symloss.regret.polyhedral.certificate import (
    Certificate,
    Floors,
    Problem,
    RuleProof,
    WorstCase,
    needed_loss,
)


def find_certificate(problem: Problem) -> Certificate:
    """Find the greatest ratio of target regret to surrogate regret, rule by rule."""
    target, surrogate, link = problem
    target.require_labels(len(surrogate.losses))
    link.require_fit(target.reports, surrogate.dimension)
    worst = _WorstRatio(problem)
    for u in link.hard_points:
        if len(u) == surrogate.dimension:
            worst.try_point(u)
    rules = tracked(list(zip(link.rules, link.regions, strict=True)), "Link rules")
    proofs = tuple(worst.try_region(rule.report, region) for rule, region in rules)
    if worst.ratio == inf:
        return Certificate(None, worst.case, surrogate.embedding, ())
    return Certificate(Fraction(worst.ratio), worst.case, surrogate.embedding, proofs)


def ratio_at(problem: Problem, weights: Point) -> Rational | float:
    """Return the greatest ratio of target regret to surrogate regret at one distribution."""
    target, surrogate, link = problem
    risk, cost = surrogate.bayes_risk(weights), surrogate.lift.cost(weights)
    greatest: Rational | float = 0
    for rule, region in zip(link.rules, link.regions, strict=True):
        if regret := target.regret(rule.report, weights):
            tableau = surrogate.lift.tableau().add(region.inequalities).minimise(cost)
            floor = search(tableau, region).floor
            if floor != EMPTY:
                greatest = max(
                    greatest, regret / (floor.value - risk) if floor.value > risk else inf
                )
    return greatest


class _WorstRatio:
    """The greatest ratio so far. Of two equal ratios, one that is attained counts as greater."""

    def __init__(self, problem: Problem) -> None:
        self.ratio: Rational | float = 0
        self.case: WorstCase | None = None
        self._attained = True
        self._surrogate, self._link = problem.surrogate, problem.link
        self._regrets = problem.target.regrets(list(self._surrogate.embedding.vertices))
        self._whole_space = self._surrogate.lift.tableau()
        self._tally = case_tally(sum(map(self._expected_cases, self._link.rules)))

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

    def _expected_cases(self, rule: Rule) -> int:
        """Return the size of a full tree of the rule's switches at each vertex that is searched."""
        leaves = max((atom.combinations for atom in rule.condition.atoms()), default=1)
        return 2 * (leaves - 1) * len(self._regrets[rule.report])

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
