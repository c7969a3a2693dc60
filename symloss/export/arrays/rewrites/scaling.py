"""Spell out how a point is scaled: ``normalised``, and ``ratios`` with their ``pivot``."""

from __future__ import annotations

from symloss.export.arrays.terms import ONE, ZERO, Term, apply, where
from symloss.export.arrays.walking import in_order

_LARGEST_TAME_EXPONENT = 16


def _given(point: Term) -> Term:
    return point.args[0] if point.op == "normalised" else point


def _divisor(point: Term, exponent: Term) -> Term:
    """Return the entry whose power is largest. Divided by it, no power exceeds 1."""
    return where(exponent < ZERO, apply("smallest", point), apply("largest", point))


def unscaled(term: Term) -> Term:
    """Take a pivot of 1."""
    return {"ratios": term.args[0], "pivot": ONE}[term.op] if term.op in _SCALED else term


def as_given(term: Term) -> Term:
    """Use the point just as it was given, which costs nothing, unless the exponent is large."""
    if term.op not in _SCALED:
        return term
    point, exponent = term.args
    if abs(exponent.number or 0) > _LARGEST_TAME_EXPONENT:
        return with_pivot(term)
    if term.op == "ratios":
        return _given(point)
    return ONE / apply("total", _given(point)) if point.op == "normalised" else ONE


def magnifies_scale(result: Term) -> bool:
    """Say whether ``as_given`` has a rounded exponent, whose error grows with the scale."""
    steps = in_order(result)
    exponents = (term.args[1].number for term in steps if term.op == "pow" and term.args[0].varies)
    is_rounded = any(exponent is None or float(exponent) != exponent for exponent in exponents)
    return is_rounded and any(term.op == "ratios" for term in steps)


def with_pivot(term: Term) -> Term:
    """Spell out the pivot that keeps powers within range."""
    return _divisor(*term.args) if term.op == "pivot" else term


def spelt_out(term: Term) -> Term:
    """Spell out a normalised point, or ratios to the pivot that keeps powers within range."""
    if term.op == "normalised":
        return term.args[0] / apply("total", term.args[0])
    return ratios_spelt_out(term)


def ratios_spelt_out(term: Term) -> Term:
    """Spell out ratios alone."""
    if term.op != "ratios":
        return term
    point, exponent = term.args
    given = point.args[0] if point.op in ("normalised", "div") else point
    return given / _divisor(given, exponent)


_SCALED = ("ratios", "pivot")
