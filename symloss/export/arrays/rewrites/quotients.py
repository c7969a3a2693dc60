"""Cancel the step from a removable singularity, so that derivatives in the parameter hold there.

``expm1(step * z) / step`` has all its digits, but its derivative in the step has none.
"""

from __future__ import annotations

from functools import cache

from symloss.export.arrays import terms
from symloss.export.arrays.lowering.poles import NEAR
from symloss.export.arrays.rewrites.expansion import LINEAR
from symloss.export.arrays.terms import ONE, ZERO, Term, apply, where
from symloss.export.arrays.walking import rewritten

_CURVES = {"expm1": "exp_curve", "log1p": "log_curve"}


def with_step_cancelled(result: Term, step: Term) -> Term:
    """Rewrite each quotient by ``step``, near the singularity, as a smooth function of it."""

    @cache
    def divided(term: Term) -> Term | None:
        """Return ``term / step`` with no division, if the term plainly vanishes with the step."""
        if term is step or term is ZERO:
            return ONE if term is step else ZERO
        if term.op == "flushed":
            return where(apply("==", term, ZERO), ZERO, term / step)
        parts = list(map(divided, term.args))
        if term.op == "add":
            return None if None in parts else terms.add(*filter(None, parts))
        if term.op == "where":
            return parts[1] and where(term.args[0], parts[1], parts[2] or term.args[2] / step)
        if term.op in _CURVES:
            return parts[0] and parts[0] * (
                ONE + term.args[0] * apply(_CURVES[term.op], *term.args)
            )
        places = len(parts) if term.op == "mul" else term.op in (*LINEAR, "neg", "div")
        for k, part in enumerate(parts[:places]):
            if part is not None:
                return term.with_args((*term.args[:k], part, *term.args[k + 1 :]))
        return None

    def cancelled(term: Term) -> Term:
        tops, bottoms = _as_fraction(term)
        if step not in bottoms:
            return term
        bottoms.remove(step)
        top = divided(terms.multiply(*tops))
        if top is None:
            return term
        return where(abs(step) < 1 / NEAR.q, top / terms.multiply(*bottoms), term)

    return rewritten(result, cancelled)


def _as_fraction(term: Term) -> tuple[list[Term], list[Term]]:
    """Return the factors above and below the line."""
    if term.op == "div":
        top, bottom = map(_as_fraction, term.args)
        return top[0] + bottom[1], top[1] + bottom[0]
    if term.op == "neg":
        tops, bottoms = _as_fraction(*term.args)
        return [-ONE, *tops], bottoms
    if term.op == "mul":
        pairs = list(map(_as_fraction, term.args))
        return [top for tops, _ in pairs for top in tops], [b for _, bs in pairs for b in bs]
    return [term], []
