"""Respell a constructed link with linear inequalities alone, where a few of them will do."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from symloss.exact.integers import Point
from symloss.regret.link import Rule, RuleList
from symloss.regret.piecewise.conditions import AllOf, AnyOf, Atom, Condition
from symloss.regret.piecewise.forms import Probe, pieces_beside
from symloss.regret.piecewise.search import find_point, settled

_MOST_CELLS, _CELLS_A_RULE = 24, 3
"""Past this many polyhedra, linear rules are no easier to read than those they replace."""
_MOST_FACES = 20
"""Nor are they, if one polyhedron has more faces than this."""


def flattened(link: RuleList, centres: Sequence[Point]) -> RuleList:
    """Cover the space with polyhedra that each lie within one rule, starting from ``centres``.

    Each rule must be valid whatever its place in the order, and say that some convex forms are
    non-negative. A linear piece of such a form is below it, so it can stand in for the form.
    """
    dimension = link.dimension
    cells: list[Rule] = []
    while (u := _uncovered([cell for _, cell in cells], centres, dimension)) is not None:
        if len(cells) == min(_MOST_CELLS, _CELLS_A_RULE * len(link.rules)):
            return link
        report, condition = next(
            rule for rule in link.rules if rule.condition.holds(Probe((1, *u)))
        )
        atoms = list(map(Atom, pieces_beside((atom.form for atom in condition.atoms()), u)))
        if len(faces := needed_faces(atoms, dimension)) > _MOST_FACES:
            return link
        cells.append(Rule(report, AllOf(faces)))
    for cell in cells[::-1]:
        others = [other for other in cells if other is not cell]
        if _uncovered([condition for _, condition in others], (), dimension) is None:
            cells = others
    rules = [
        Rule(report, AnyOf(own))
        for report, _ in link.rules
        if (own := [condition for name, condition in cells if name == report])
    ]
    longest = max(reversed(rules), key=lambda rule: len(list(rule.condition.atoms())))
    rules.remove(longest)
    return replace(link, rules=(*rules, Rule(longest.report, AllOf(()))))


def _uncovered(cells: list[Condition], centres: Sequence[Point], dimension: int) -> Point | None:
    outside = AnyOf(cells).negation
    for u in centres:
        if outside.holds(Probe((1, *u))):
            return u
    probe = find_point(outside, dimension)
    return None if probe is None else settled(probe, dimension, outside)


def needed_faces(atoms: list[Atom], dimension: int) -> list[Atom]:
    """Drop each inequality that the others imply, until too many have turned out to be needed."""
    kept = list({atom.inequalities: atom for atom in atoms}.values())
    needed = 0
    for atom in kept[::-1]:
        others = [other for other in kept if other is not atom]
        if find_point(AllOf([*others, atom.negation]), dimension) is None:
            kept = others
        elif (needed := needed + 1) > _MOST_FACES:
            break
    return kept
