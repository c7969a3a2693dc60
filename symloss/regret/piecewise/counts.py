"""Conditions that compare the same few sums again and again, such as a count of switches."""

from __future__ import annotations

from collections import Counter
from fractions import Fraction
from itertools import combinations
from math import inf, prod
from typing import Any

from symloss.exact.integers import Point, Rational, divided, dot
from symloss.exact.polyhedra import unit
from symloss.regret.piecewise.blocks import coordinates_of, forms_within, in_blocks, renumbered
from symloss.regret.piecewise.conditions import AllOf, AnyOf, Atom, Choice, Condition, with_forms
from symloss.regret.piecewise.forms import Form, Term, values_at, weighted_sum
from symloss.regret.piecewise.search import find_point

_MOST_TOTALS = 2000
_FEW_COMBINATIONS = 16
_FEW_SUMS = 4
_MOST_GROUPS = 20


class Sums:
    """The varying parts of some inequalities, each taken as a coordinate of its own."""

    def __init__(self) -> None:
        self.positions: dict[Form, int] = {}

    def restated(self, condition: Condition) -> Condition:
        """Return ``condition`` in those coordinates. Each sum that is new takes the next one."""
        return with_forms(condition, self.linear)

    def linear(self, form: Form) -> Form:
        """Return ``form`` in those coordinates."""
        if form.is_constant:
            return form
        shape, factor = form.shape()
        if -shape in self.positions:
            shape, factor = -shape, -factor
        position = self.positions.setdefault(shape, len(self.positions) + 1)
        return Form((form.linear[0], *[0] * (position - 1), 1 / factor))


def is_plainly_empty(condition: Condition) -> bool:
    """Say whether no values that its long sums might take together satisfy ``condition``."""
    if all(atom.combinations() <= _FEW_COMBINATIONS for atom in condition.atoms()):
        return False
    return _is_empty_by_totals(condition) or _is_empty_by_ranges(condition)


def _is_empty_by_totals(condition: Condition) -> bool:
    """Know of each sum the values that it might take, and of each two the most they come to."""
    sums = Sums()
    parts = [sums.restated(condition)]
    for shape, position in sums.positions.items():
        if totals := totals_of(shape):
            parts.append(AnyOf(equal_to(Form(unit(position, position + 1)), t) for t in totals))
    shapes = dict.fromkeys(atom.form.shape()[0] for atom in condition.atoms() if atom.form.terms)
    for first, second in combinations(shapes if len(shapes) <= _FEW_SUMS else (), 2):
        if (most := _ceiling(first + second)) < inf:
            parts.append(Atom(Form([most]) - sums.linear(first) - sums.linear(second)))
    return find_point(AllOf(parts), len(sums.positions)) is None


def _ceiling(form: Form) -> Any:
    """Return a number that ``form`` is never above, or infinity, from each block's own."""
    blocks = in_blocks([form], max(coordinates_of(form), default=0))
    parts = (part for (own,) in blocks for part in ([own] if _is_short(own) else _by_reads(own)))
    # Most blocks of a long sum are alike but for their coordinates.
    kinds = Counter(renumbered(sorted(coordinates_of(part)), part) for part in parts)
    ceilings = [_block_ceiling(part) for part in kinds]
    return inf if inf in ceilings else dot(kinds.values(), ceilings)


def _by_reads(form: Form) -> list[Form]:
    """Split a long block, such as a chain, into the terms that read the same coordinates."""
    groups: dict[frozenset[int], dict[Term, Rational]] = {}
    for term, weight in form.terms.items():
        groups.setdefault(frozenset(coordinates_of(Form((), {term: 1}))), {})[term] = weight
    return [Form(form.linear), *(Form((), terms) for terms in groups.values())]


def _is_short(form: Form) -> bool:
    """Say whether it has few terms, with few pieces, and none within another."""
    inner = [part for term in form.terms for part in forms_within(term)]
    is_flat = len(inner) <= 2 * _FEW_COMBINATIONS and not any(part.terms for part in inner)
    return is_flat and prod(len(term.pieces) for term in form.terms) <= _FEW_COMBINATIONS


def _block_ceiling(form: Form) -> Any:
    """Try each total of its switches, or else its value at 0."""
    if not _is_short(form):
        return inf
    dimension = len(coordinates_of(form))
    for level in totals_of(form) or values_at([form], [0] * dimension):
        if find_point(Atom(form - Form([level]), strict=True), dimension) is None:
            return level
    return inf


def _is_empty_by_ranges(condition: Condition) -> bool:
    """Group the terms that always come together, and know of each group only its range."""
    forms = list(dict.fromkeys(atom.form for atom in condition.atoms()))
    groups: dict[Point, dict[Term, Rational]] = {}
    for term in dict.fromkeys(term for form in forms for term in form.terms):
        weights = [form.terms.get(term, 0) for form in forms]
        scale = next(filter(None, weights))
        groups.setdefault(divided(weights, scale), {})[term] = scale
    if len(groups) > _MOST_GROUPS:
        return False

    def restated(form: Form) -> Form:
        (constant, *slopes), k = form.linear, forms.index(form)
        return Form((constant, *(column[k] for column in groups), *slopes))

    parts = [with_forms(condition, restated)]
    for position, terms in enumerate(groups.values(), 1):
        for side in (1, -1):
            floors = [_floor(term, side * weight) for term, weight in terms.items()]
            if -inf not in floors:
                parts.append(Atom(Form((-sum(floors), *[0] * (position - 1), side))))
    dimension = len(groups) + max(len(form.linear) for form in forms)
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
