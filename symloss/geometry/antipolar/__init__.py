"""The antipolar of a risk: the least ratio of ``<x, q>`` to the risk at q."""

from __future__ import annotations

from dataclasses import replace

from sympy import Expr

from symloss.algebra.decide import is_positive
from symloss.algebra.given import Given
from symloss.algebra.shapes.spelling import match_multiple
from symloss.algebra.terms import size
from symloss.algebra.tidy import cleaned, tidy
from symloss.geometry.antipolar.rules import by_definition, by_structure
from symloss.geometry.concavity import require_nonnegative
from symloss.geometry.derive import with_classes
from symloss.geometry.m_sum import inherited
from symloss.geometry.risk import Origin, Risk, Step
from symloss.nodes import (
    Binder,
    Named,
    P,
    Share,
    Stack,
    X,
    contains,
    depends_on,
    is_vector,
    split_factors,
    substitute,
    write_entries,
)

__all__ = ["antipolar"]

_MOST_CLASSES_LISTED = 4


def antipolar(risk: Risk, *, tries_rules: bool = True) -> Risk:
    """Return the risk that is the antipolar of this one: by the rules, or as its program."""
    if risk.origin is not None and risk.origin.operation == "antipolar":
        return with_classes(risk.origin.parts[0], risk.n)
    dual = _by_origin(risk) or _by_formula(risk, tries_rules=tries_rules)
    reason = "an antipolar is an infimum of linear functions, so it is concave"
    verdict = inherited([risk], dual.properness.strict, reason)
    origin = Origin("antipolar", (risk,), antipolar=risk)
    return replace(dual, declared=risk.declared, properness=verdict, origin=origin)


def _by_origin(risk: Risk) -> Risk | None:
    """Use the antipolars of the risks that an operation made this one from."""
    match risk.origin:
        case Origin("dual_m_sum", antipolar=Risk() as known):
            joined = with_classes(known, risk.n)
            duality = "A dual M-sum's antipolar is the M*-sum of the antipolars (Theorem 63)."
            return replace(joined, steps=(Step(duality), *joined.steps))
        case Origin("combination" | "normalised", (part,)) if part.origin and part.origin.parts:
            sized = with_classes(part, risk.n)
            factor = match_multiple(risk.expr, sized.expr, risk.given)
            return None if factor is None else _divided(antipolar(sized), factor)
        case Origin("shifted"):
            # Its scale is long, and would be multiplied into every coefficient.
            factor, rest = split_factors(risk.expr, lambda part: depends_on(part, P))
            if isinstance(factor, Named) and is_positive(factor, risk.given):
                return _divided(_by_formula(replace(risk, expr=rest, loss=None)), factor)
    return None


def _divided(dual: Risk, factor: Expr) -> Risk:
    """Only the last step keeps a formula, since the others' are of the risk before scaling."""
    expr, earlier = dual.expr / factor, (Step(step.rule) for step in dual.steps)
    last = Step("Scaling a risk divides its antipolar by the same factor.", "rho", expr)
    loss = None if dual.loss is None else dual.loss / factor
    return replace(dual, expr=expr, loss=loss, steps=(*earlier, last))


def _by_formula(risk: Risk, *, tries_rules: bool = True) -> Risk:
    require_nonnegative(risk, "an antipolar")
    found = by_structure(risk.expr, risk.given) if tries_rules else None
    dual = found or by_definition(risk.expr, risk.given)
    expr, loss = (
        substitute(_shortest(part, risk.given), {X: P}) for part in (dual.value, dual.loss)
    )
    *earlier, last = dual.reasons
    return replace(
        risk,
        expr=expr,
        loss=loss,
        homogeneous=True,
        properness=replace(risk.properness, strict=dual.strict),
        steps=(*map(Step, earlier), Step(last, "rho", expr)),
    )


def _shortest(expr: Expr, given: Given) -> Expr:
    """Write a simple formula out, if it has two classes or lists a few anyway."""
    expr = given.sized(expr)
    if given.n is None or given.n > _MOST_CLASSES_LISTED or contains(expr, Named, Binder, Share):
        return expr
    if given.n > 2 and not contains(expr, Stack):
        return expr
    entries = [
        min((cleaned(e, given), tidy(e, given)), key=size) for e in write_entries(expr, given.n)
    ]
    listed = Stack(*entries) if is_vector(expr) else entries[0]
    return listed if size(listed) <= given.n * size(expr) else expr
