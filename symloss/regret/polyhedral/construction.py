"""A consistent surrogate for any target, and the best link for any surrogate."""

from __future__ import annotations

from fractions import Fraction
from functools import cache

from symloss.errors import TooLargeError, WitnessedError
from symloss.exact.integers import Point, Rational, divided
from symloss.exact.polyhedra import unit
from symloss.regret.envelope import Vertex
from symloss.regret.link import Rule, RuleList
from symloss.regret.piecewise.conditions import AllOf, Atom
from symloss.regret.piecewise.expressions import show, to_numbers
from symloss.regret.piecewise.forms import Form, largest
from symloss.regret.polyhedral.flattening import flattened
from symloss.regret.polyhedral.hardest import Contest, Costly, hardest_point
from symloss.regret.surrogate import Polyhedral
from symloss.regret.target import LossTable

Regrets = dict[str, Costly]


class NoLinkError(WitnessedError):
    """``witness`` holds a ``u``, and distributions that it suits but no one target report does."""


def embedding_surrogate(target: LossTable) -> Polyhedral:
    """Return ``C(u) - u_y``, where ``C`` is the conjugate of the negated Bayes risk.

    It has the target's Bayes risk. It ignores shifts along (1, ..., 1), so the last score is 0.
    """
    n = target.labels
    conjugate = largest(
        Form(divided((vertex.risk, *vertex.weights[:-1]), sum(vertex.weights)))
        for vertex in target.envelope.vertices
    )
    scores = [Form(unit(label, n)) for label in range(1, n)] + [Form()]
    return Polyhedral(tuple(conjugate - score for score in scores), n - 1)


def calibrated_link(target: LossTable, surrogate: Polyhedral) -> RuleList:
    """Return a calibrated link that takes no search, or raise if there is none."""
    regrets = _calibrated_regrets(target, surrogate)
    sufficient = _sufficient_constant(Contest(surrogate, regrets.values()))
    return _link_within(sufficient, surrogate, regrets)


def best_link(target: LossTable, surrogate: Polyhedral) -> RuleList:
    """Return a link with the least constant, or raise if none is calibrated."""
    regrets = _calibrated_regrets(target, surrogate)
    contest = Contest(surrogate, regrets.values())
    sufficient = _sufficient_constant(contest)
    if not sufficient:
        return _link_within(sufficient, surrogate, regrets)
    hardest, constant = hardest_point(contest, sufficient)
    link = _link_within(constant, surrogate, regrets, hardest)
    try:
        return flattened(link, list(surrogate.embedding.level_sets))
    except TooLargeError:
        return link


def _calibrated_regrets(target: LossTable, surrogate: Polyhedral) -> Regrets:
    """Return the target's regrets, if each of the surrogate's level sets lies in one of its own."""
    target.require_labels(len(surrogate.losses))
    regrets = target.regrets(list(surrogate.embedding.vertices))

    def conflict(vertices: list[Vertex]) -> bool:
        return all(any(vertex in costly for vertex in vertices) for costly in regrets.values())

    for u, level_set in surrogate.embedding.level_sets.items():
        if conflict(needed := list(level_set)):
            for vertex in reversed(level_set):
                if conflict(fewer := [other for other in needed if other != vertex]):
                    needed = fewer
            distributions = [vertex.distribution for vertex in needed]
            raise NoLinkError(
                f"No link is calibrated: u = {show(u)} minimises the surrogate at each of p = "
                f"{', '.join(map(show, distributions))}, and no target report is optimal at all of "
                "them. target.surrogate() gives a surrogate that has a link.",
                (to_numbers(u), tuple(map(to_numbers, distributions))),
            )
    return regrets


def _sufficient_constant(contest: Contest) -> Fraction:
    """Return a constant that some link achieves.

    Any loss vector is at least a mixture of n embedded ones, by Carathéodory's theorem. One of
    those has a weight of 1/n or more, and its best report will do.
    """
    level_sets = contest.surrogate.embedding.level_sets
    mixed = min(len(contest.surrogate.losses), len(level_sets))
    return mixed * max(map(contest.constant_at, level_sets))


def _link_within(
    constant: Fraction, surrogate: Polyhedral, regrets: Regrets, *hard_points: Point
) -> RuleList:
    """Link ``u`` to the first report whose regret is within ``constant`` times that of ``u``."""
    expected = cache(surrogate.expected)

    def within(vertex: Vertex, regret: Rational) -> Atom:
        return Atom(expected(vertex.weights) - Form([vertex.risk + regret / constant]))

    rules = tuple(
        Rule(report, AllOf(within(*pair) for pair in costly.items()))
        for report, costly in regrets.items()
        if constant or not costly
    )
    return RuleList(rules, surrogate.dimension, hard_points)
