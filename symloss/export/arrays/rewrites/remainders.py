"""Regrets and small losses, as the gap between the Bayes risk and its tangent at the report."""

from __future__ import annotations

from fractions import Fraction

from symloss.export.arrays import terms
from symloss.export.arrays.rewrites.expansion import Expansion, TangentExpander
from symloss.export.arrays.terms import CLASSES, ONE, ZERO, Term, apply, where

_CLOSE = Fraction(1, 16)
"""Closer than this, in the 1-norm, the regret of two points cancels."""

_POLYNOMIAL = frozenset(
    {"add", "neg", "mul", "total", "entry", "stack", "normalised"}
    | {"cumulative", "tails", "before", "after"}
)
_WAVES = frozenset({"sin", "cos", "sinh", "cosh", "tanh", "atan", "asinh", "erf", "erfc"})


def are_close(truth: Term, report: Term) -> Term:
    """Say where two points, as given, are so close that their regret cancels."""
    return apply("total", abs(Term("normalised", truth) - Term("normalised", report))) < _CLOSE


def regret(risk: Term, truth: Term, report: Term) -> Term:
    """Return the regret, or nan across a kink. ``risk`` is in the normalised truth."""
    p, q = Term("normalised", truth), Term("normalised", report)
    # Normalising rounds, so subtract first.
    gap, scale = truth - report, apply("total", truth)
    excess = apply("total", gap)
    step = where(2 * abs(excess) < scale, (gap - q * excess) / scale, p - q)

    def with_fixed_pivot(term: Term) -> Term:
        # The report chooses the class to divide by, or the choice would be a kink.
        if term.op not in ("pivot", "ratios"):
            return term
        pivot = apply("pick", p, apply("peak", apply("sign", term.args[1]) * report))
        return pivot if term.op == "pivot" else p / pivot

    expand = TangentExpander({p: Expansion(p, q, step)}.get)
    return -expand(terms.rewritten(risk, with_fixed_pivot)).rest


def may_be_very_flat(risk: Term) -> bool:
    """Say whether the risk is smooth everywhere, and may have no curvature at a vertex.

    Its loss then vanishes there to third order or more, which an expansion to second order misses.
    """
    steps = [term for term in terms.in_order(risk) if term.varies and term.args]
    powers = [term for term in steps if term.op == "pow" and term.args[1].number in range(2, 99)]
    waves = [term for term in steps if term.op in _WAVES]
    is_smooth = all(term.op in _POLYNOMIAL or term in powers or term in waves for term in steps)
    return is_smooth and (bool(waves) or sum(term.args[1].number > 2 for term in powers) > 1)


def with_top_loss(loss: Term, risk: Term, report: Term) -> Term:
    """Near a vertex, take its class's loss as the risk there plus the regret of the report."""
    q = Term("normalised", report)
    is_top = apply("marks", apply("peak", report), CLASSES)
    vertex = where(is_top, ONE, ZERO)
    at_vertex = TangentExpander({q: Expansion(vertex, q, vertex - q)}.get)(risk)
    uniform = terms.spread(ONE / terms.SIZE)
    typical = terms.rewritten(risk, lambda term: uniform if term is q else term)
    exact = apply("flushed", at_vertex.value, abs(typical)) - at_vertex.rest
    return where(is_top & (q > 1 - _CLOSE), exact, loss)
