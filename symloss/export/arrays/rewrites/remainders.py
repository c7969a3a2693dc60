"""A small regret, as the gap between the Bayes risk and its tangent at the report."""

from __future__ import annotations

from fractions import Fraction

from symloss.export.arrays import terms
from symloss.export.arrays.rewrites.expansion import Expansion, TangentExpander
from symloss.export.arrays.rewrites.watching import is_bounded, loss_of_range
from symloss.export.arrays.terms import Term, apply, where
from symloss.export.arrays.walking import rewritten

_CLOSE = Fraction(1, 2)
"""Closer than this, in the 1-norm, the regret of two points may cancel."""


def are_close(truth: Term, report: Term) -> Term:
    """Say where two points, as given, are so close that their regret cancels."""
    return apply("total", abs(Term("normalised", truth) - Term("normalised", report))) < _CLOSE


def regret(risk: Term, truth: Term, report: Term) -> Term:
    """Return the regret, from the ``risk`` of the truth; or nan across a kink or out of range."""
    p, q = Term("normalised", truth), Term("normalised", report)
    # Normalising rounds, so subtract first.
    gap, scale = truth - report, apply("total", truth)
    excess = apply("total", gap)
    step = where(2 * abs(excess) < scale, (gap - q * excess) / scale, p - q)
    is_top = apply("marks", apply("peak", report), terms.CLASSES)
    step = where(is_top, -apply("total", where(is_top, terms.ZERO, step)), step)

    def with_fixed_pivot(term: Term) -> Term:
        # The report chooses the class to divide by, or the choice would be a kink.
        if term.op not in ("pivot", "ratios"):
            return term
        pivot = apply("pick", p, apply("peak", apply("sign", term.args[1]) * report))
        return pivot if term.op == "pivot" else p / pivot

    expand = TangentExpander({p: Expansion(p, q, step)}.get)
    pivoted = rewritten(risk, with_fixed_pivot)
    is_lost = loss_of_range(pivoted)
    if not is_bounded(risk):  # The expansion takes a slope at 0 to be 0.
        is_lost |= apply("not_positive", report)
    return where(is_lost, terms.NAN, -expand(pivoted).rest)


def unless_equal(outputs: list[Term], truth: Term, report: Term) -> list[Term]:
    """Give the careful kernel's outputs for a regret of 0 where the two points are the same."""
    differ = apply("above", abs(truth - report), 0)
    value, unsafe, size = outputs
    return [where(differ, value, 0), unsafe & differ, where(differ, size, 0)]
