"""New risks from old: non-negative combinations, and M-sums (Corollaries 53 and 56)."""

from __future__ import annotations

import string
from collections.abc import Sequence

from sympy import Add, And, Expr, Piecewise, S

from symloss.algebra.decide import decide, is_positive
from symloss.algebra.given import Given, parameters_of, vector_parameters_of
from symloss.algebra.terms import size
from symloss.algebra.tidy import cleaned, tidy
from symloss.errors import SymlossError
from symloss.geometry.concavity import require_nonnegative
from symloss.geometry.derive import homogenised_of, loss_of
from symloss.geometry.risk import Origin, Properness, Risk, Step
from symloss.geometry.tips import has_tip
from symloss.nodes import (
    Binder,
    N,
    Named,
    P,
    SumOver,
    X,
    contains,
    depends_on,
    derivative,
    is_vector,
    substitute,
    unnamed,
    write_entries,
    write_out,
)


def combination(weights: Sequence[Expr], parts: Sequence[Risk], *, positive: bool = False) -> Risk:
    """Return the sum of the parts, each times a constant, which is checked unless ``positive``."""
    declared = shared_given(parts)
    given = declared.also(And(*(part.properness.condition for part in parts)))
    for weight in () if positive else weights:
        verdict = decide(weight >= 0, given)
        if verdict is False:
            raise SymlossError(
                f"A loss times {weight}, which is negative, is not proper. Use a positive factor."
            )
        if verdict is None:
            declared, given = declared.also(weight > 0), given.also(weight > 0)
    _require_distinct_names(*weights, *(part.expr for part in parts))
    pairs = list(zip(weights, parts, strict=True))
    reason = "a non-negative combination of concave risks is concave"
    properness = inherited(
        parts, parts[0].properness.strict if positive else _strictness(pairs, given), reason
    )
    loss = None
    if any(part.loss is not None or contains(weight, Named) for weight, part in pairs):
        loss = Add(*(weight * loss_of(part) for weight, part in pairs))
    expr = Add(*(weight * part.expr for weight, part in pairs))
    homogeneous = all(part.homogeneous for part in parts)
    if not homogeneous:
        expr = cleaned(expr, given)
    return Risk(
        expr,
        declared,
        properness,
        loss,
        homogeneous,
        Origin("combination", tuple(parts), tuple(weights)),
        (Step("Scale and add the risks; their losses scale and add likewise."),),
    )


def _strictness(pairs: Sequence[tuple[Expr, Risk]], given: Given) -> bool | None:
    if any(part.properness.strict and is_positive(weight, given) for weight, part in pairs):
        return True
    curved = [part for weight, part in pairs if weight != 0 and depends_on(part.expr, P)]
    # Two risks that are each flat somewhere may add up to one that is flat nowhere.
    return False if [part.properness.strict for part in curved] in ([], [False]) else None


def m_sum(outer: Risk, parts: Sequence[Risk]) -> Risk:
    """Return the risk ``M(L_1, ..., L_m)``, where M is the homogeneous extension of ``outer``."""
    declared = m_sum_given(outer, parts)
    count = len(parts)
    outer_given = Given(count, outer.given.condition)
    joint = tidy(write_out(homogenised_of(outer), count), outer_given)
    slopes = _slopes(outer, joint, outer_given)
    risks = {X.at(j): Named(f"L_{j}", part.expr) for j, part in enumerate(parts, start=1)}
    losses = [Named(f"ell_{j}", loss_of(part)) for j, part in enumerate(parts, start=1)]
    loss = Add(*(substitute(m, risks) * part for m, part in zip(slopes, losses, strict=True)))
    strict = [part.properness.strict for part in parts]
    # M never decreases, and it increases when all its arguments do.
    is_inside = all(map(_is_never_zero, parts))
    rising = (
        (outer.properness.strict or is_positive(slope, outer_given))
        and (is_inside or not depends_on(slope, X))
        for slope in slopes
    )
    is_strict = any(s and r for s, r in zip(strict, rising, strict=True))
    is_strict = is_strict or (all(strict) and _is_never_zero(outer))
    return Risk(
        substitute(joint, risks),
        declared,
        inherited(
            (outer, *parts),
            is_strict or None,
            "it is a concave, non-decreasing function of concave risks (an M-sum, Corollary 53)",
        ),
        loss,
        all(part.homogeneous for part in parts),
        Origin("m_sum", (outer, *parts)),
        (Step("Put the parts' risks into M, and use the chain rule for the loss (Corollary 56)."),),
    )


def _is_never_zero(risk: Risk) -> bool:
    """A concave risk that is not negative is positive throughout, unless it is 0 throughout."""
    if risk.properness.strict or not parameters_of(risk.expr):
        return risk.expr != 0
    centre = risk.given.sized(substitute(unnamed(risk.expr), {P: 1 / N}))
    return is_positive(tidy(centre, risk.given), risk.given)


def m_sum_given(outer: Risk, parts: Sequence[Risk]) -> Given:
    """Check that an M-sum or its dual is defined, and return what it may assume."""
    if outer.n not in (None, len(parts)):
        raise SymlossError(
            f"The outer risk takes {outer.n} arguments, but there are {len(parts)} losses. "
            f"Write it in p1 to p{len(parts)}, one for each loss."
        )
    declared = shared_given(parts).also(outer.declared.condition)
    if (vectors := vector_parameters_of(outer.expr)) and declared.n != len(parts):
        raise SymlossError(
            f"The outer risk's {vectors[0]} has an entry for each loss, but a vector has one for "
            "each class. Name the entries one by one, as in 'a p1 + b p2'."
        )
    _require_distinct_names(*(risk.expr for risk in (outer, *parts)))
    for risk in (outer, *parts):
        require_nonnegative(risk, "an M-sum")
    return declared


def _require_distinct_names(*exprs: Expr) -> None:
    vectors = {vector.name for vector in vector_parameters_of(*exprs)}
    for symbol in (symbol for symbol in parameters_of(*exprs) if not is_vector(symbol)):
        if (stem := symbol.name.rstrip(string.digits)) in vectors:
            raise SymlossError(f"{symbol} is a number here, and {stem} a vector. Rename one.")


def shared_given(parts: Sequence[Risk]) -> Given:
    """Return the number of classes and the stated conditions of all the parts together."""
    counts = sorted({part.n for part in parts if part.n is not None})
    if len(counts) > 1:
        listed = " and ".join(map(str, counts))
        raise SymlossError(f"The losses have {listed} classes. Give them all the same number.")
    return Given(counts[0] if counts else None, And(*(part.declared.condition for part in parts)))


def inherited(parts: Sequence[Risk], strict: bool | None, reason: str) -> Properness:
    """Return the verdict of a theorem whose hypothesis is that the parts are concave."""
    condition = And(*(part.properness.condition for part in parts))
    if condition is S.false:
        raise SymlossError("No value of the parameters makes all of these losses proper.")
    if all(part.properness.status == "proved" for part in parts):
        return Properness("proved", strict, reason, condition)
    return Properness("checked", None, f"{reason}; but a part is only checked", condition)


def _slopes(outer: Risk, joint: Expr, given: Given) -> Sequence[Expr]:
    """Return the partial derivatives of M, in ``X``."""
    at = X if outer.homogeneous else X / SumOver(X)
    slopes = write_entries(substitute(loss_of(outer), {P: at}), given.fixed_n)
    if outer.homogeneous or contains(joint, Piecewise, Binder) or has_tip(outer.expr, outer.given):
        return slopes
    direct = [tidy(derivative(joint, x), given) for x in X.coordinates(given.fixed_n)]
    return min((direct, slopes), key=lambda entries: sum(map(size, entries)))
