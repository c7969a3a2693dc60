"""Other ways to a value at a point with zeros, for formulas whose limits there are not found."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from sympy import Add, Expr, ImmutableMatrix, S, Symbol

from symloss.algebra.definition import Argument, Definition, Domain
from symloss.algebra.given import Given, parameters_of
from symloss.algebra.limits import limit_from_above
from symloss.algebra.shapes import match_separable
from symloss.algebra.values import exact_value
from symloss.errors import SymlossError
from symloss.geometry.antipolar.rules import by_definition
from symloss.geometry.derive import homogenised_of, make_risk, with_classes
from symloss.geometry.dual_m_sum import dual_m_sum
from symloss.geometry.risk import Origin, Risk
from symloss.nodes import (
    CHOICES,
    Binder,
    Indicator,
    MaxOver,
    MinOver,
    N,
    P,
    Root,
    Share,
    SumOver,
    X,
    contains,
    derivative,
    is_vector,
    piecewise,
    substitute,
    unnamed,
    write_out,
)

_STEP = Symbol("step_", positive=True)


def with_faces(definition: Definition, risk: Risk) -> Definition:
    """Give one of a risk's formulas the ``on_face`` that the risk's origin allows, if any."""
    match risk.origin, definition.name:
        case Origin("antipolar", (primal,)), "risk" | "homogenised" | "loss":
            if contains(definition.expr, Root):
                on_face = partial(_by_program, definition, primal)
                at_zeros = partial(_of_separable, definition, primal)
                return replace(definition, on_face=on_face, at_zeros=at_zeros)
        case Origin("dual_m_sum", operands), "risk" | "homogenised" if not definition.parameters:
            return replace(definition, on_face=partial(_of_dual_m_sum, operands))
    return definition


def _by_program(
    definition: Definition, primal: Risk, x: tuple[Expr, ...]
) -> Expr | ImmutableMatrix:
    """Take an antipolar's limit from its definition, where roots run off or lie within roots."""
    dual, (argument,) = by_definition(primal.expr), definition.arguments
    expr = substitute(dual.loss if definition.per_class else dual.value, {X: argument.symbol})
    return exact_value(replace(definition, expr=definition.given.sized(expr)), [x])


def _of_separable(definition: Definition, primal: Risk) -> Expr | None:
    """Return an antipolar at points with zeros, if the primal is one smooth ``sum(f(p))``.

    The minimiser is uniform on the classes that cost nothing. If the risk vanishes there, as at a
    vertex, it leaves along the edge to the next cheapest class, where the risk has some slope.
    """
    given, x = primal.given, definition.arguments[0].symbol
    shape = match_separable(unnamed(primal.expr), given)
    if shape is None or not shape.curved or parameters_of(primal.expr):
        return None
    f = substitute(shape.summand, {P: _STEP})
    if is_vector(f) or contains(f, Binder, *CHOICES) or f.has(N):
        return None
    slope = derivative(f, _STEP)
    try:
        at_zero, at_one, first, last = (
            limit_from_above(substitute(part, {_STEP: end}), _STEP, given)
            for part in (f, slope)
            for end in (_STEP, 1 - _STEP)
        )
    except SymlossError:
        return None
    if at_zero != 0 or at_one != 0 or not (first - last).is_extended_positive:
        return None
    is_free = Indicator(-x)
    count, others = SumOver(is_free), x + 2 * MaxOver(x) * is_free
    if not definition.per_class:
        return piecewise((0, count > 1), (MinOver(others) / (first - last), True))
    on_face = is_free / (count**2 * substitute(f, {_STEP: 1 / count}))
    at_vertex = piecewise((Share(-others) / (first - last), is_free < 1), (S.Infinity, True))
    return piecewise((on_face, count > 1), (at_vertex, True))


def _of_dual_m_sum(operands: Sequence[Risk], x: tuple[Expr, ...]) -> Expr:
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
