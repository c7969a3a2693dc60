"""A risk of fewer classes: the limit as the other entries of its argument vanish, or grow.

The antipolar swaps the two limits, and sums and M-sums commute with both. So only the risks that
were typed need a series, and no limit is taken through a solver.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TypeAlias

from sympy import Add, Expr, S, Symbol

from symloss.algebra.definition import Argument, Definition, Domain
from symloss.algebra.given import Given
from symloss.algebra.limits import limit_from_above
from symloss.algebra.series.signs import SignOracle
from symloss.algebra.series.terms import NoLimitError
from symloss.algebra.shapes.separable import match_affine
from symloss.algebra.values import exact_value
from symloss.geometry.antipolar import antipolar
from symloss.geometry.concavity.searching.landscape import is_symmetric
from symloss.geometry.derive import homogenised_of, standard_form, with_classes
from symloss.geometry.m_sum import combination, m_sum
from symloss.geometry.risk import Origin, Risk
from symloss.nodes import (
    P,
    Program,
    SumOver,
    X,
    depends_on,
    depth_of,
    subexpressions,
    substitute,
    unnamed,
    write_out,
)

Restriction: TypeAlias = Risk | Expr
"""A number stands for 0, for infinity, or for that multiple of the only class that is left."""

_STEP = Symbol("step_", positive=True)


def restricted(risk: Risk, is_kept: Sequence[bool], others: Expr) -> Restriction:
    """Return the homogeneous risk of the kept classes, as the ``others`` tend to 0 or infinity."""
    risk = with_classes(risk, len(is_kept))
    if all(is_kept) or not any(is_kept):
        return risk if all(is_kept) else others
    pattern = sorted(is_kept) if treats_alike(risk) else is_kept
    return _restricted(risk, risk.origin, tuple(pattern), others)


def treats_alike(risk: Risk) -> bool:
    """Say whether the classes can be permuted, judging a solver's risk by what it was made from."""
    match risk.origin:
        case Origin("m_sum" | "dual_m_sum", (_, *parts)):
            return all(map(treats_alike, parts))
        case Origin("antipolar" | "combination" | "normalised", parts):
            return all(map(treats_alike, parts))
    return is_symmetric(risk.expr)


def summands(risk: Risk) -> list[tuple[Expr, Risk]] | None:
    """Return the risks that were scaled and added to make this one, with their weights."""
    match risk.origin:
        case Origin("combination", parts, weights):
            return list(zip(map(risk.given.sized, weights), parts, strict=True))
        case Origin("normalised" | "shifted", (part,)):
            if (found := match_affine(risk.expr, part.expr, risk.given)) is not None:
                scale, lift = found
                linear = Risk(SumOver(lift * P), risk.declared, risk.properness, loss=lift)
                return [(scale, part)] + [(S.One, linear)] * (lift != 0)
    return None


def value_of(risk: Restriction, x: Sequence[Expr]) -> Expr:
    """Return the homogeneous risk at a positive vector."""
    if not isinstance(risk, Risk):
        return risk * Add(*x)
    argument = Argument(X, Domain.ORTHANT, "x")
    definition = Definition("risk", homogenised_of(risk), (argument,), risk.given)
    # The value may be used among more classes than it has.
    return write_out(exact_value(definition, [tuple(x)]), len(x))


def antipolar_of(risk: Restriction) -> Restriction:
    """Return the antipolar of a restriction."""
    if isinstance(risk, Risk):
        # For an M-sum the rules are slow, and their answers make very long numbers.
        return antipolar(risk, tries_rules=risk.origin is None or risk.origin.operation != "m_sum")
    return S.Infinity if risk == 0 else 1 / risk


@lru_cache(maxsize=256)
def _restricted(
    risk: Risk, origin: Origin | None, is_kept: tuple[bool, ...], others: Expr
) -> Restriction:
    if origin is not None and origin.antipolar is not None:
        return antipolar_of(restricted(origin.antipolar, is_kept, antipolar_of(others)))
    if origin is not None and origin.operation == "m_sum":
        outer, *parts = origin.parts
        return _joined(outer, [restricted(part, is_kept, others) for part in parts], others)
    if depth_of(risk.expr, P) and (pairs := summands(risk)):
        return _added([(w, restricted(part, is_kept, others)) for w, part in pairs if w != 0])
    return _by_series(risk, is_kept, others)


def _joined(outer: Risk, parts: Sequence[Restriction], others: Expr) -> Restriction:
    """Return an M-sum, in which the parts that went the way of the ``others`` drop out."""
    live = [part for part in parts if part != others]
    joint = restricted(outer, [part != others for part in parts], others)
    if not isinstance(joint, Risk):
        return joint if joint == others else _added([(joint, live[0])])
    return m_sum(joint, live) if isinstance(live[0], Risk) else value_of(joint, live)


def _added(pairs: Sequence[tuple[Expr, Restriction]]) -> Restriction:
    numbers = Add(*(weight * part for weight, part in pairs if not isinstance(part, Risk)))
    risks = [(weight, part) for weight, part in pairs if isinstance(part, Risk)]
    if numbers != 0 or not risks:
        return numbers
    return combination(*zip(*risks, strict=True), positive=True)


def _by_series(risk: Risk, is_kept: Sequence[bool], others: Expr) -> Restriction:
    if any(isinstance(part, Program) and depends_on(part, P) for part in subexpressions(risk.expr)):
        # Its costs would become 0, which a solver can only creep up on.
        raise NoLimitError("it is a convex program")
    n, size = len(is_kept), sum(is_kept)
    kept = iter(P.coordinates(size) if size > 1 else [S.One])
    step = _STEP if others == 0 else 1 / _STEP
    point = {
        x: next(kept) if keep else step for x, keep in zip(X.coordinates(n), is_kept, strict=True)
    }
    near = substitute(write_out(unnamed(homogenised_of(risk)), n), point)
    given = Given(max(size, 2), risk.given.condition)
    limit = limit_from_above(near, _STEP, given)
    if limit.has(S.Infinity) and limit is not S.Infinity:
        raise NoLimitError("its limit depends on the parameters")
    if limit is not S.Infinity and SignOracle(given).vanishes(limit):
        return S.Zero
    if size == 1 or limit is S.Infinity:
        return limit
    return Risk(standard_form(limit, given), given, replace(risk.properness, strict=None))
