"""Branch and bound: the infimum of a linear function over a set that need not be convex."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from symloss.errors import TooLargeError
from symloss.exact.duality import EMPTY, Floor
from symloss.exact.integers import Point, divided
from symloss.exact.simplex import Tableau
from symloss.progress import tracked
from symloss.regret.piecewise.conditions import Condition
from symloss.regret.piecewise.forms import Probe, Term
from symloss.regret.piecewise.proofs import Lemma, Proof, Split

MAX_CASES = 50_000
"""The most cases, each a linear program, that one search may take."""
MAX_TOTAL_CASES = 250_000
"""The most cases in all the searches for one constant."""
TRIAL_CASES = 2500
"""The cases that a problem is given, in case it ends early, though it looks set to need more."""
MAX_DEPTH = 200
"""The most cases that may lie one within another."""


class Outcome(NamedTuple):
    """A lower bound with its proof. One below the cutoff is the infimum, met at ``best``."""

    floor: Floor
    proof: Proof
    best: Probe | None


def case_tally(expected: Sequence[int]) -> Iterator[int]:
    """Number the cases of some searches of these sizes, and raise past their limit."""
    fits = max(expected, default=0) <= MAX_CASES and sum(expected) <= MAX_TOTAL_CASES
    yield from range(MAX_TOTAL_CASES if fits else TRIAL_CASES)
    raise TooLargeError(
        f"The conditions would split into over {MAX_CASES} cases in one search, or over "
        f"{MAX_TOTAL_CASES} cases in all. Use fewer labels or simpler conditions, or raise "
        "MAX_CASES and MAX_TOTAL_CASES in symloss.regret.piecewise.search."
    )


def expected_cases(condition: Condition, depth: int, kind: type[Term] = Term) -> int:
    """Return the size of a full tree of the pieces of such terms, in the longest sum.

    For m terms it is at most ``m**depth``: they cut d dimensions into only about ``m**d`` cells.
    """
    full = 2 * (max((atom.combinations(kind) for atom in condition.atoms()), default=1) - 1)
    return min(full, full.bit_length() ** depth)


def search(
    tableau: Tableau,
    condition: Condition,
    cutoff: Floor = EMPTY,
    tally: Iterator[int] | None = None,
    hint: Probe | None = None,
) -> Outcome:
    """Minimise the tableau's objective where ``condition`` holds, or prove it at least ``cutoff``.

    The proof may use the tableau's inequalities, and has ``condition`` as its one fact. The
    searches of one bound share a ``tally``, which numbers their cases. Those that hold at ``hint``
    are tried first.
    """
    tree = _Tree(cutoff, tally or count(1), hint)
    floor, proof = tree.explore(tableau, [condition])
    return Outcome(floor, proof, tree.best)


def find_point(
    condition: Condition, dimension: int, tally: Iterator[int] | None = None
) -> Probe | None:
    """Return a point at which ``condition`` holds, if there is one."""
    return search(Tableau(dimension, condition.inequalities), condition, tally=tally).best


def find_lemmas(condition: Condition, dimension: int) -> tuple[Lemma, ...]:
    """Return the linear atoms inside an "or" that hold throughout ``condition``.

    Under first-match-wins a convex region is often spelt as the failure of earlier rules. With
    these lemmas one linear program does the work of many cases.
    """
    tableau = Tableau(dimension, condition.inequalities)
    linear = {atom.inequalities[0]: atom for atom in condition.atoms() if atom.inequalities}
    stated = set(condition.inequalities)
    candidates = [atom for inequality, atom in linear.items() if inequality not in stated]
    lemmas, inside = [], None
    while candidates:
        # In the order in which a search splits them, so that each is refuted by its own "or".
        atom = candidates.pop(0)
        outcome = search(tableau.within(atom.negation.inequalities), condition, hint=inside)
        if outcome.best is None:
            lemmas.append(Lemma(atom, outcome.proof))
            tableau.add(atom.inequalities)
        else:
            inside = outcome.best
            candidates = [other for other in candidates if other.holds(inside)]
    return tuple(lemmas)


class _Tree:
    """The best point so far, and the count of cases."""

    def __init__(self, cutoff: Floor, tally: Iterator[int], hint: Probe | None) -> None:
        self.cutoff, self._tally, self._hint = cutoff, tally, hint
        self.best: Probe | None = None
        self._cases = tracked(count(1), "Cases")

    def explore(self, tableau: Tableau, facts: Sequence[Condition]) -> tuple[Floor, Proof]:
        floor = tableau.floor
        if floor >= self.cutoff:
            return floor, tableau.dual
        probe = Probe(*tableau.solution)
        # The newest fact comes first, or the split that made it would be made again.
        broken = next((k for k in reversed(range(len(facts))) if not facts[k].holds(probe)), None)
        if broken is None:
            self.cutoff, self.best = floor, probe
            return floor, tableau.dual
        route, cases = _cases_that_exclude(facts[broken], probe)
        results = {}
        for k, child in self._lowest_first(tableau, cases, len(facts)):
            results[k] = self.explore(child, [*facts, cases[k]])
            if floor >= self.cutoff:
                return floor, tableau.dual
        branches = tuple(results[k][1] for k in range(len(cases)))
        lowest = min((floor for floor, _ in results.values()), default=EMPTY)
        return lowest, Split(broken, route, branches)

    def _lowest_first(
        self, tableau: Tableau, cases: Sequence[Condition], depth: int
    ) -> Iterator[tuple[int, Tableau]]:
        """Yield each case's number and tableau. One that is as low as its parent need not wait."""
        floor, higher = tableau.floor, {}
        is_likely = [self._hint is not None and case.holds(self._hint) for case in cases]
        for k in sorted(range(len(cases)), key=is_likely.__getitem__, reverse=True):
            if (child := self._within(tableau, cases[k], depth)).floor == floor:
                yield k, child
            else:
                higher[k] = child
        yield from sorted(higher.items(), key=lambda pair: pair[1].floor)

    def _within(self, tableau: Tableau, case: Condition, depth: int) -> Tableau:
        number = next(self._cases)
        if number > MAX_CASES or depth > MAX_DEPTH:
            raise TooLargeError(
                f"A search reached {number} cases, {depth} deep, and the limits are {MAX_CASES} "
                f"and {MAX_DEPTH}. Use fewer labels or simpler conditions, or raise MAX_CASES in "
                "symloss.regret.piecewise.search."
            )
        next(self._tally)
        return tableau.within(case.inequalities)


def _cases_that_exclude(
    condition: Condition, probe: Probe
) -> tuple[tuple[int, ...], tuple[Condition, ...]]:
    """Follow the consequences that fail at ``probe`` down to one that must be split."""
    route = []
    while parts := condition.consequences:
        route.append(next(k for k, part in enumerate(parts) if not part.holds(probe)))
        condition = parts[route[-1]]
    return tuple(route), condition.cases


def settled(probe: Probe, dimension: int, *conditions: Condition) -> Point:
    """Return an ordinary point, a short way along a probe's drift, where its conditions hold."""
    vertex, drift = (layer[: dimension + 1] for layer in probe.layers)
    for halvings in count():
        point = [a * 2**halvings + b for a, b in zip(vertex, drift, strict=True)]
        if all(condition.holds(Probe(point)) for condition in conditions):
            break
    return divided(point[1:], point[0])
