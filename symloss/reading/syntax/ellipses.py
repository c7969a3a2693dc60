"""Dots that continue a pattern, as in ``p_1^2 + ... + p_n^2``."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from symloss.reading.faults import Fault
from symloss.reading.syntax.terms import Term, call, number

_AGGREGATES = {"+": "sum", "*": "prod", "max": "max", "min": "min"}
_COORDINATE = re.compile(r"([^\W\d]+)([0-9]{1,9})|([a-z])(n)")
_INDEX = Term("name", "dots index")


def continued(function: str, operands: Sequence[Term]) -> Term:
    """Apply ``function``, with an aggregate in place of the operands round any dots."""
    operands = list(operands)
    while place := next((k for k, term in enumerate(operands[:-1]) if term.kind == "dots"), 0):
        dots, last = operands[place : place + 2]
        start = place - 1
        pattern, ends = _pattern(operands[start], last, dots)
        first = ends[0].value
        while start and _fits(operands[start - 1], last, pattern, first - 1):
            start, first = start - 1, first - 1
        if start and _fits(operands[start - 1], last, pattern, None):
            raise _no_pattern(dots)
        is_skipped = start and operands[start - 1] in _low_powers(pattern)[: max(int(first) - 1, 0)]
        if is_skipped or (ends[1].kind == "number" and ends[1].value < first):
            raise _no_pattern(dots)
        limits = call("=", _INDEX, call("..", number(first), ends[1]))
        operands[start : place + 2] = [
            Term("over", _AGGREGATES[function], (pattern, limits), dots.at)
        ]
    return operands[0] if len(operands) == 1 else call(function, *operands)


def _low_powers(pattern: Term) -> list[Term]:
    """Return the pattern at 0 and 1, as it is written if its index is an exponent: 1, and p."""
    powers = [term for term in pattern.walk() if term.is_call("^") and term.parts[1] == _INDEX]
    spellings = ({term: number(1) for term in powers}, {term: term.parts[0] for term in powers})
    return [pattern.replaced(spelling) for spelling in spellings]


def _fits(term: Term, last: Term, pattern: Term, position: int | None) -> bool:
    """Say whether ``term`` follows the pattern, at ``position`` if that is given."""
    differences: set[tuple[Term, Term]] = set()
    if _common(term, last, differences) != pattern or len(differences) != 1:
        return False
    return position is None or differences.pop()[0] == number(position)


def _pattern(first: Term, last: Term, dots: Term) -> tuple[Term, tuple[Term, Term]]:
    differences: set[tuple[Term, Term]] = set()
    pattern = _common(first, last, differences)
    if len(differences) == 1:
        (ends,) = differences
        if ends[0].kind == "number" and ends[0].value.is_Integer:
            return pattern, ends
    raise _no_pattern(dots)


def _common(first: Term, last: Term, differences: set[tuple[Term, Term]]) -> Term:
    """Return what two terms share, with the index where they differ."""
    if first == last:
        return first
    first, last = _as_entry(first), _as_entry(last)
    alike = (first.kind, first.value, len(first.parts)) == (last.kind, last.value, len(last.parts))
    if not alike:
        differences.add((first, last))
        return _INDEX
    pairs = zip(first.parts, last.parts, strict=True)
    return replace(first, parts=tuple(_common(a, b, differences) for a, b in pairs))


def _as_entry(term: Term) -> Term:
    found = _COORDINATE.fullmatch(term.value) if term.kind == "name" else None
    if not found:
        return term
    position = number(int(found[2])) if found[2] else Term("name", "n")
    return Term("entry", None, (Term("name", found[1] or found[3], at=term.at), position), term.at)


def _no_pattern(dots: Term) -> Fault:
    return Fault("Cannot see how these dots go on. Write a sum or a product over i.", dots.at)
