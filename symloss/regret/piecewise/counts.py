"""Conditions that compare the same few sums again and again, such as a count of switches."""

from __future__ import annotations

from fractions import Fraction
from math import inf
from typing import Any

from symloss.exact.integers import Point, Rational, divided
from symloss.exact.polyhedra import unit
from symloss.regret.piecewise.conditions import AllOf, AnyOf, Atom, Choice, Condition, Junction
from symloss.regret.piecewise.forms import Form, Term, weighted_sum
from symloss.regret.piecewise.search import find_point

_MOST_TOTALS = 2000
_FEW_COMBINATIONS = 16
_MOST_GROUPS = 20


class Sums:
    """The varying parts of some inequalities, each taken as a coordinate of its own."""

    def __init__(self) -> None:
        self.positions: dict[Form, int] = {}

    def restated(self, condition: Condition) -> Condition:
        """Return ``condition`` in those coordinates. Each sum that is new takes the next one."""
        if isinstance(condition, Junction):
            return type(condition)(map(self.restated, condition.parts))
        assert isinstance(condition, Atom)
        if condition.form.is_constant:
            return condition
        shape, factor = condition.form.shape()
        if -shape in self.positions:
            shape, factor = -shape, -factor
        position = self.positions.setdefault(shape, len(self.positions) + 1)
        linear = (condition.form.linear[0], *[0] * (position - 1), 1 / factor)
        return Atom(Form(linear), condition.strict)


def is_plainly_empty(condition: Condition) -> bool:
    """Say whether no values of its long sums satisfy ``condition``, even if they were unrelated."""
    if all(atom.combinations() <= _FEW_COMBINATIONS for atom in condition.atoms()):
        return False
    return _is_empty_by_totals(condition) or _is_empty_by_ranges(condition)


def _is_empty_by_totals(condition: Condition) -> bool:
    sums = Sums()
    parts = [sums.restated(condition)]
    for shape, position in sums.positions.items():
        if totals := totals_of(shape):
            parts.append(AnyOf(equal_to(Form(unit(position, position + 1)), t) for t in totals))
    return find_point(AllOf(parts), len(sums.positions)) is None


def _is_empty_by_ranges(condition: Condition) -> bool:
    """Group the terms that always come together, and know of each group only its range."""
    atoms = list(dict.fromkeys(condition.atoms()))
    groups: dict[Point, dict[Term, Rational]] = {}
    for term in dict.fromkeys(term for atom in atoms for term in atom.form.terms):
        weights = [atom.form.terms.get(term, 0) for atom in atoms]
        scale = next(filter(None, weights))
        groups.setdefault(divided(weights, scale), {})[term] = scale
    if len(groups) > _MOST_GROUPS:
        return False

    def restated(part: Condition) -> Condition:
        if isinstance(part, Junction):
            return type(part)(map(restated, part.parts))
        assert isinstance(part, Atom)
        (constant, *slopes), k = part.form.linear, atoms.index(part)
        return Atom(Form((constant, *(column[k] for column in groups), *slopes)), part.strict)

    parts = [restated(condition)]
    for position, terms in enumerate(groups.values(), 1):
        for side in (1, -1):
            floors = [_floor(term, side * weight) for term, weight in terms.items()]
            if -inf not in floors:
                parts.append(Atom(Form((-sum(floors), *[0] * (position - 1), side))))
    dimension = len(groups) + max(len(atom.form.linear) for atom in atoms)
    return find_point(AllOf(parts), dimension) is None


def _floor(term: Term, weight: Rational) -> Any:
    """Return a number that this multiple of a term is never below, or minus infinity."""
    if isinstance(term, Choice):
        is_step = all(piece.is_constant for piece in term.pieces)
        return min(weight * piece.linear[0] for piece in term.pieces) if is_step else -inf
    # A maximum is at least the mean of its pieces, which is constant for an absolute value.
    mean = weighted_sum([Fraction(1, len(term.pieces))] * len(term.pieces), term.pieces)
    known = (form for form in (mean, *term.pieces) if form.is_constant and weight > 0)
    return max((weight * form.linear[0] for form in known), default=-inf)


def totals_of(count: Form) -> list[Rational]:
    """Return every value that a sum of switches might take; none if it is another kind of form."""
    totals = {count.linear[0]} if len(count.linear) == 1 else set()
    for term, weight in count.terms.items():
        if not isinstance(term, Choice) or not all(piece.is_constant for piece in term.pieces):
            return []
        totals = {total + weight * piece.linear[0] for total in totals for piece in term.pieces}
        if len(totals) > _MOST_TOTALS:
            return []
    return sorted(totals)


def equal_to(form: Form, value: Rational) -> Condition:
    """Return the set on which ``form`` is ``value``."""
    gap = form - Form([value])
    return AllOf([Atom(gap), Atom(-gap)])


def coordinates_of(form: Form) -> set[int]:
    """Return the numbers of the coordinates that ``form`` reads."""
    inner = [piece for term in form.terms for piece in term.pieces]
    tests = [test for term in form.terms if isinstance(term, Choice) for test in term.conditions]
    inner += [atom.form for test in tests for atom in test.atoms()]
    own = {k for k, slope in enumerate(form.linear) if k and slope}
    return own.union(*map(coordinates_of, inner))
