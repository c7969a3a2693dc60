"""A calibrated link, and the best link, for any surrogate that has one."""

from __future__ import annotations

from contextlib import suppress
from fractions import Fraction
from functools import cache

from symloss.errors import TooLargeError, WitnessedError
from symloss.exact.integers import Point, Rational, dot
from symloss.regret.envelope import Vertex
from symloss.regret.link import Rule, RuleList
from symloss.regret.piecewise.conditions import AllOf, Atom
from symloss.regret.piecewise.expressions import show, to_numbers
from symloss.regret.piecewise.forms import Form
from symloss.regret.polyhedral import hardest
from symloss.regret.polyhedral.certificate import Problem
from symloss.regret.polyhedral.flattening import flattened, needed_faces
from symloss.regret.polyhedral.hardest import Contest
from symloss.regret.polyhedral.transfer import find_certificate, stays_within
from symloss.regret.surrogate import Polyhedral
from symloss.regret.target import LossTable

_FEW_PROGRAMS = 1500
"""What it is worth solving, to see whether a link that is shorter is as good."""
_MANY_PROGRAMS = 15_000
"""The same, if the best link is not linear or is not known."""


class NoLinkError(WitnessedError):
    """``witness`` holds a ``u``, and distributions that it suits but no one target report does."""


def calibrated_link(target: LossTable, surrogate: Polyhedral) -> RuleList:
    """Return a calibrated link that takes no search, or raise if there is none."""
    sufficient = _sufficient_constant(_calibrated_contest(target, surrogate))
    return _link_within(sufficient, target, surrogate)


def best_link(target: LossTable, surrogate: Polyhedral) -> RuleList:
    """Return a link with the least constant, or raise if none is calibrated."""
    contest = _calibrated_contest(target, surrogate)
    sufficient = _sufficient_constant(contest)
    if not sufficient:
        return _link_within(sufficient, target, surrogate)
    try:
        point, constant = hardest.hardest_point(contest, sufficient)
    except TooLargeError:
        nearest = _nearest(target, contest, sufficient, _MANY_PROGRAMS)
        if nearest and _is_best(nearest, target, contest):
            return nearest
        raise
    link = long = _link_within(constant, target, surrogate, point)
    with suppress(TooLargeError):
        link = flattened(link, list(surrogate.embedding.level_sets))
    nearest = _nearest(target, contest, constant, _MANY_PROGRAMS if link is long else _FEW_PROGRAMS)
    return nearest if nearest and _length(nearest) < _length(link) else link


def _calibrated_contest(target: LossTable, surrogate: Polyhedral) -> Contest:
    """Return the regrets, if each of the surrogate's level sets lies in one of the target's."""
    target.require_labels(len(surrogate.losses))
    contest = Contest(target, surrogate)
    for u, level_set in surrogate.embedding.level_sets.items():
        if not contest.optimal_at(needed := list(level_set)):
            for vertex in reversed(level_set):
                if not contest.optimal_at(fewer := [other for other in needed if other != vertex]):
                    needed = fewer
            distributions = [vertex.distribution for vertex in needed]
            raise NoLinkError(
                f"No link is calibrated: u = {show(u)} minimises the surrogate at each of p = "
                f"{', '.join(map(show, distributions))}, and no target report is optimal at all of "
                "them. target.surrogate() gives a surrogate that has a link.",
                (to_numbers(u), tuple(map(to_numbers, distributions))),
            )
    return contest


def _nearest(target: LossTable, contest: Contest, most: Fraction, programs: int) -> RuleList | None:
    """Link ``u`` as the nearest embedded point, if that many programs bound its constant."""
    surrogate, level_sets = contest.surrogate, contest.surrogate.embedding.level_sets
    if len(level_sets) * len(contest.vertices) > programs:
        return None
    nearness = {u: Form((-dot(u, u), *(2 * entry for entry in u))) for u in level_sets}
    rules = []
    for u, level_set in level_sets.items():
        faces = [Atom(nearness[u] - nearness[other]) for other in level_sets if other != u]
        report = target.reports[contest.optimal_at(level_set)[0]]
        rules.append(Rule(report, AllOf(faces)))
    dimension = surrogate.dimension
    if not stays_within(Problem(target, surrogate, RuleList(tuple(rules), dimension)), most):
        return None
    short = (Rule(name, AllOf(needed_faces(list(own.atoms()), dimension))) for name, own in rules)
    return RuleList(tuple(short), dimension)


def _is_best(link: RuleList, target: LossTable, contest: Contest) -> bool:
    """Say whether no report does better at the point where a link does worst."""
    found = find_certificate(Problem(target, contest.surrogate, link))
    worst = found.worst_case
    return worst is not None and found.constant == contest.constant_at(worst.u)


def _length(link: RuleList) -> int:
    """Count the inequalities and kinks that are printed. The last rule is only "otherwise"."""
    return sum(1 + len(atom.form.terms) for _, own in link.rules[:-1] for atom in own.atoms())


def _sufficient_constant(contest: Contest) -> Fraction:
    """Return a constant that some link achieves.

    Any loss vector is at least a mixture of n embedded ones, by Carathéodory's theorem. One of
    those has a weight of 1/n or more, and its best report will do.
    """
    losses = contest.surrogate.embedded_losses.values()
    mixed = min(len(contest.surrogate.losses), len(losses))
    return mixed * max(map(contest.constant_for, losses))


def _link_within(
    constant: Fraction, target: LossTable, surrogate: Polyhedral, *hard_points: Point
) -> RuleList:
    """Link ``u`` to the first report whose regret is within ``constant`` times that of ``u``."""
    expected = cache(surrogate.expected)

    @cache
    def within(vertex: Vertex, regret: Rational) -> Atom:
        return Atom(expected(vertex.weights) - Form([vertex.risk + regret / constant]))

    rules = tuple(
        Rule(report, AllOf(within(*pair) for pair in costly.items()))
        for report, costly in target.regrets(list(surrogate.embedding.vertices)).items()
        if constant or not costly
    )
    return RuleList(rules, surrogate.dimension, hard_points)
