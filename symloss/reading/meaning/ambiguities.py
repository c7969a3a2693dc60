"""Refuse a statement that has a reading, if its writer may well have meant another."""

from __future__ import annotations

from collections.abc import Collection

from symloss.reading.faults import Fault
from symloss.reading.meaning.survey import Survey, split_coordinate
from symloss.reading.syntax.parsing import Statement
from symloss.reading.syntax.terms import Term, number

MATRIX = "A parameter has one index at most. Write a matrix out."
_MATRICES = frozenset(("Sigma", "Lambda", "Omega", *"ABCDHKMQRSVW"))


def refuse_ambiguities(statement: Statement, facts: Survey) -> None:
    """Raise at the first doubtful part."""
    if statement.definitions:
        _check_definitions(statement, facts)
    if "e" in statement.bold & facts.names:
        raise Fault("A bold e may be all ones or a unit vector. Write 1, or [i = 1].")
    for root in (statement.body, *(value for _, value in statement.definitions.values())):
        for term in (term for term in root.walk() if term.parts):
            _check_term(term, statement.definitions)


def _check_definitions(statement: Statement, facts: Survey) -> None:
    indexed = {name for name, (index, _) in statement.definitions.items() if index}
    entries = (term.parts for term in statement.body.walk() if term.kind == "entry")
    at_others = {base.value for base, label in entries if label.value != facts.count_name}
    for name, (index, value) in statement.definitions.items():
        stem, position = split_coordinate(name)
        is_last = index == facts.count_name and name in at_others
        # The remark p_2 = 1 - p_1 only restates the simplex.
        is_rest = stem == "p" and value.is_call("+") and value.parts[0] == number(1)
        if is_last or (position and stem in facts.vectors | indexed and not is_rest):
            advice = f"Define them all, as in '{stem} = [1, 2, 3]', or use subs."
            raise Fault(f"One entry of {stem} cannot be defined. {advice}", value.at)


def _check_term(term: Term, defined: Collection[str]) -> None:
    if term.kind == "entry" and _is_pair(term.parts[1]):
        raise Fault(MATRIX, term.parts[1].at)
    if term.is_call("dot") and any(_holds_matrix(side, defined) for side in term.parts):
        raise Fault(MATRIX, term.at)
    if term.is_call("norm") and "e" not in defined:
        for entry in (part for part in term.walk() if part.kind == "entry"):
            if entry.parts[0] == Term("name", "e") and entry.parts[1].kind == "number":
                raise Fault("This may be a unit vector. Write a sum, with [i = 1].", entry.at)


def _is_pair(label: Term) -> bool:
    """Say whether a subscript is as ``ij`` or ``1i``, which would be read as a product."""
    is_name = (part.kind == "name" or part == number(1) for part in label.parts)
    return label.is_call("*") and all(is_name)


def _holds_matrix(side: Term, defined: Collection[str]) -> bool:
    """Say whether a side of an inner product is as the ``A p`` of ``p^T A p``, or ``p @ A``."""
    factors = side.parts[:-1] if side.is_call("*") else ()
    letters = {factor.value for factor in factors if factor.kind == "name"} - {*defined}
    return side.is_call("dot") or not letters.isdisjoint(_MATRICES)
