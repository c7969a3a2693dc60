"""The dual M-sum: the best way to split p among the parts (Theorem 59)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sympy import Add, Expr, S, Symbol

from symloss.algebra.definition import Argument, Definition, Domain
from symloss.algebra.given import Given
from symloss.algebra.limits import limit_from_above
from symloss.algebra.values import exact_value
from symloss.geometry.antipolar import antipolar
from symloss.geometry.derive import homogenised_of, make_risk, with_classes
from symloss.geometry.m_sum import inherited, m_sum, m_sum_given
from symloss.geometry.risk import Origin, Risk, Step
from symloss.nodes import P, X, substitute, unnamed, write_out

_STEP = Symbol("step_", positive=True)


def dual_m_sum(outer: Risk, parts: Sequence[Risk]) -> Risk:
    """Return the largest ``M(L_1(a_1), ..., L_m(a_m))`` over the splits ``a_1 + ... + a_m = p``."""
    declared = m_sum_given(outer, parts)
    duals = [antipolar(with_classes(part, declared.n)) for part in parts]
    result = antipolar(m_sum(antipolar(with_classes(outer, len(parts))), duals))
    duality = Step(
        "The antipolar of a dual M-sum is the M*-sum of the parts' antipolars (Theorem 63), so "
        "take the antipolar of that."
    )
    return replace(
        result,
        declared=declared,
        properness=inherited((outer, *parts), None, "a dual M-sum is concave (Theorem 59)"),
        origin=Origin("dual_m_sum", (outer, *parts)),
        steps=(duality, *result.steps),
    )


def value_on_face(operands: Sequence[Risk], x: tuple[Expr, ...]) -> Expr:
    """Return the value of a dual M-sum where some classes have no weight, and so no share.

    ``operands`` are the outer risk and the parts.
    """
    outer, *parts = operands
    weights = [weight for weight in x if weight != 0]
    parts = [_restricted(part, [weight != 0 for weight in x]) for part in parts]
    outer = _restricted(outer, [part.expr != 0 for part in parts])
    parts = [part for part in parts if part.expr != 0]
    if not parts or outer.expr == 0:
        return S.Zero
    face = (
        dual_m_sum(outer, parts)
        if parts[1:]
        else replace(parts[0], expr=outer.expr * parts[0].expr)
    )
    point = tuple(weights) if weights[1:] else (S.One, S.One)
    risk = Definition("risk", face.expr, (Argument(P, Domain.SIMPLEX, "p"),), face.given)
    return Add(*weights) * exact_value(risk, [point])


def _restricted(risk: Risk, is_kept: Sequence[bool]) -> Risk:
    """Return the risk on a face. A vertex gives a constant risk of two classes."""
    n, size = len(is_kept), sum(is_kept)
    if size == n:
        return with_classes(risk, n)
    kept = iter(P.coordinates(size) if size > 1 else [S.One])
    point = {
        x: next(kept) if keep else _STEP for x, keep in zip(X.coordinates(n), is_kept, strict=True)
    }
    near = substitute(write_out(unnamed(homogenised_of(with_classes(risk, n))), n), point)
    given = Given(max(size, 2))
    return make_risk(limit_from_above(near, _STEP, given), given)
