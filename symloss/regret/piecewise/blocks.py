"""Forms as sums over blocks of coordinates that no term joins."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from sympy.utilities.iterables import connected_components

from symloss.regret.piecewise.conditions import Choice, with_forms
from symloss.regret.piecewise.forms import Form, Kink, Term


def in_blocks(forms: Sequence[Form], dimension: int) -> list[list[Form]]:
    """Return, for each block, its part of each form. The constants are a block of their own."""
    reads = {term: coordinates_of(Form((), {term: 1})) for form in forms for term in form.terms}
    edges = [(min(own), k) for own in reads.values() for k in own]
    firsts = {term: min(own, default=0) for term, own in reads.items()}
    blocks = map(set, connected_components((range(dimension + 1), edges)))
    return [[_part_of(form, block, firsts) for form in forms] for block in blocks]


def _part_of(form: Form, block: set[int], firsts: dict[Term, int]) -> Form:
    linear = (slope if k in block else 0 for k, slope in enumerate(form.linear))
    return Form(linear, {t: weight for t, weight in form.terms.items() if firsts[t] in block})


def coordinates_of(form: Form) -> set[int]:
    """Return the numbers of the coordinates that ``form`` reads."""
    inner = (part for term in form.terms for part in forms_within(term))
    own = {k for k, slope in enumerate(form.linear) if k and slope}
    return own.union(*map(coordinates_of, inner))


def forms_within(term: Term) -> list[Form]:
    """Return a term's pieces, and the forms that its conditions test."""
    tests = term.conditions if isinstance(term, Choice) else ()
    return [*term.pieces, *(atom.form for test in tests for atom in test.atoms())]


def renumbered(coordinates: Sequence[int], form: Form) -> Form:
    """Return a form that reads only these coordinates as one of ``u1, u2, ...``."""
    again = partial(renumbered, coordinates)

    def moved(term: Term) -> Term:
        if isinstance(term, Choice):
            tests = (with_forms(test, again) for test in term.conditions)
            return Choice(map(again, term.pieces), tests)
        return Kink(map(again, term.pieces))

    linear = (form.linear[k] if k < len(form.linear) else 0 for k in (0, *coordinates))
    return Form(linear, {moved(term): weight for term, weight in form.terms.items()})
