"""Ordinary inputs. A sum that is 0 at these too is taken to cancel exactly, and not by rounding."""

from __future__ import annotations

import math

from symloss.export.arrays import terms
from symloss.export.arrays.terms import CLASSES, HALF, ONE, SIZE, Term, apply, where
from symloss.export.arrays.walking import in_order

_ASIDE = 0.013
"""About how far from its vertex an unremarkable point lies."""

_LARGE_PARAMETER, _LARGE_NUMBER, _SMALL_NUMBER = 2**10, 2**36, 2**-24


def unremarkable_inputs(result: Term, point: Term) -> dict[Term, Term]:
    """Return what to put for the point and for each parameter. The leading class stays."""
    leader = apply("peak", point)
    swaps = {leader: leader, point: _beside_vertex(point)}  # A scalar is its own peak.
    fixed = (term for term in in_order(result) if term.op == "input" and not term.varies)
    parameters = (term for term in fixed if term not in (SIZE, CLASSES))
    return swaps | {parameter: _moved(parameter, k) for k, parameter in enumerate(parameters)}


def is_extreme(term: Term) -> bool:
    """Say whether a number is so large, or so nearly whole, that a sum may lose what it adds."""
    if term.op != "number" or not math.isfinite(term.number):
        return False
    gap = abs(term.number - round(term.number))
    return abs(term.number) > _LARGE_NUMBER or 0 < gap < _SMALL_NUMBER


def _beside_vertex(point: Term) -> Term:
    """Return a point near the same vertex, whose other entries are alike in size, but unrelated."""
    if not point.vector:
        return where(point > HALF, ONE - _ASIDE, _ASIDE)
    others = (terms.TWO + apply("sin", CLASSES)) * _ASIDE / SIZE
    return where(apply("marks", apply("peak", point), CLASSES), ONE, others)


def _moved(parameter: Term, phase: int) -> Term:
    """Move a parameter off any value at which terms grow huge. Weights keep a sum of 1."""
    aim = terms.TWO + apply("sin", (CLASSES if parameter.vector else ONE) + phase)
    aim /= apply("total", aim) if parameter.vector else 5
    return where(abs(parameter) < _LARGE_PARAMETER, 0.9 * parameter, ONE) + 0.1 * aim
