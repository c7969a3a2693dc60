"""Forms of single functions that hold up at the edge of their domain."""

from __future__ import annotations

import math
from itertools import permutations

from symloss.export.arrays.terms import HALF, ONE, Term, add, apply, like_terms, where
from symloss.export.arrays.walking import replaced

_LARGE_LAMBERT = 100


def zero_log_zero(term: Term, *, is_any: bool = False) -> Term:
    """Take ``u * log(u)`` and ``u * log(u / q)`` as 0 at 0, to spare them the slow last stages.

    It is for an entry of the point, unless ``is_any``: any other u may only have rounded to 0.
    """
    factors = [arg for arg in term.args if arg.varies] if term.op == "mul" else []
    for factor, other in permutations(factors) if len(factors) == 2 else ():
        if other.op != "log" or not (is_any or factor.op == "normalised"):
            continue
        (inner,), is_zero = other.args, apply("==", factor, 0)
        if inner is factor:
            return where(is_zero, 0, term)
        if inner.op == "div" and inner.args[0] is factor and inner.args[1].op == "normalised":
            return replaced(term, {inner: where(is_zero, ONE, inner)})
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


def exp_of_lambert(term: Term) -> Term:
    """Take ``exp(W(z))`` as ``z / W(z)`` where W is large, as its leading term would not do."""
    if term.op != "exp" or not term.varies:
        return term
    (exponent,) = term.args
    parts = like_terms(exponent.args if exponent.op == "add" else term.args)
    for w, scale in parts.items():
        if w.op in ("lambert", "lambert_lower"):
            z = w.args[0] * apply("exp", w.args[1]) if w.op == "lambert" else w.args[0]
            rest = add(*(times * part for part, times in parts.items() if part is not w))
            return where(abs(w) > _LARGE_LAMBERT, (z / w) ** scale * apply("exp", rest), term)
    return term
