"""Conditions that compare the same few sums again and again, such as a count of switches."""

from __future__ import annotations

from symloss.exact.integers import Rational
from symloss.exact.polyhedra import unit
from symloss.regret.piecewise.conditions import AllOf, AnyOf, Atom, Choice, Condition, Junction
from symloss.regret.piecewise.forms import Form
from symloss.regret.piecewise.search import find_point

_MOST_TOTALS = 2000
_FEW_COMBINATIONS = 16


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
    sums = Sums()
    parts = [sums.restated(condition)]
    for shape, position in sums.positions.items():
        if totals := totals_of(shape):
            parts.append(AnyOf(equal_to(Form(unit(position, position + 1)), t) for t in totals))
    return find_point(AllOf(parts), len(sums.positions)) is None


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
