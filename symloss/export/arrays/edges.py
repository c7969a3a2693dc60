"""Forms of single functions that hold up at the edge of their domain."""

from __future__ import annotations

import math
from itertools import permutations

from symloss.export.arrays.terms import HALF, ONE, Term, apply, where


def zero_log_zero(term: Term) -> Term:
    """Take ``u * log(u)`` as 0 at 0, which spares the commonest zeros the slow wide numbers."""
    factors = [arg for arg in term.args if arg.varies] if term.op == "mul" else []
    for factor, other in permutations(factors) if len(factors) == 2 else ():
        if other.op == "log" and other.args[0] is factor and factor.op == "normalised":
            return where(apply("==", factor, 0), 0, term)
    return term


def arcs_from_ends(term: Term) -> Term:
    """Take an arcsine or arccosine near an end from the distance to that end."""
    if term.op not in ("asin", "acos") or not term.varies:
        return term
    (z,) = term.args
    size = abs(z) if term.op == "asin" else z
    arc = 2 * apply("asin", ((ONE - size) / 2) ** HALF)
    exact = apply("sign", z) * (-arc + math.pi / 2) if term.op == "asin" else arc
    return where(size > HALF, exact, term)
