"""Give a risk its number of classes, or values for its parameters."""

from __future__ import annotations

from dataclasses import replace

from sympy import S, Symbol

from symloss.algebra.binding import Values, bound_condition, bound_expr, bound_given, class_count
from symloss.algebra.given import Given, parameters_of
from symloss.algebra.series.terms import NoLimitError
from symloss.algebra.terms import MOST_CLASSES_WORKED_OUT
from symloss.geometry.antipolar import antipolar
from symloss.geometry.concavity import assess
from symloss.geometry.derive import standard_form, with_classes
from symloss.geometry.dual_m_sum import dual_m_sum
from symloss.geometry.m_sum import combination, m_sum
from symloss.geometry.normalise import normalised
from symloss.geometry.risk import Origin, Risk
from symloss.geometry.shift import shifted
from symloss.geometry.sources.norms import risk_of_norm
from symloss.geometry.sources.set_checks import NoEdgeError
from symloss.geometry.sources.sets import risk_of_clauses
from symloss.geometry.sources.weight import risk_of_weight
from symloss.nodes import unnamed


def risk_parameters(risk: Risk) -> tuple[Symbol, ...]:
    """Return the parameters of a risk, and of all that it was made from."""
    parts = risk.origin.parts if risk.origin else ()
    inner = (symbol for part in parts for symbol in risk_parameters(part))
    return parameters_of(risk.expr, risk.declared.condition, *inner)


def substituted(risk: Risk, n: int | None, values: Values) -> Risk:
    """Return ``risk`` with the values put in.

    A risk that an operation or a source made is made again, since at particular values a
    better rule may apply, or the general formula may be singular.
    """
    own = risk_parameters(risk)
    values = {symbol: value for symbol, value in values.items() if symbol in own}
    n = class_count(risk.declared, n, values)
    if n == risk.n and not values:
        return risk
    declared = bound_given(risk.declared, n, values)
    if risk.origin is None:
        return _typed(risk, declared, values)
    try:
        if not risk.origin.parts:
            return _from_source(risk, risk.origin, declared, values)
        return _remade(risk.origin, risk.given, n, values)
    except NoEdgeError:  # A set's formula still holds where its edge is beyond floats.
        return _typed(risk, declared, values)
    except NoLimitError:
        # The whole may have a limit that its parts lack, as when a scaling tames a pole.
        return _typed(replace(risk, expr=unnamed(risk.expr), loss=None), declared, values)


def _from_source(risk: Risk, origin: Origin, declared: Given, values: Values) -> Risk:
    """A source was checked at only some values, and its rules may not reach the others."""
    # The limit of a set is not that of its clauses. And with many classes the checks are slow.
    is_large = (declared.n or 0) > MOST_CLASSES_WORKED_OUT
    if is_large or any(value.is_infinite for value in values.values()):
        return _typed(risk, declared, values) if values else with_classes(risk, declared.n)
    known = Given(declared.n, risk.declared.condition)
    typed = [declared.sized(bound_expr(part, known, values)) for part in origin.arguments]
    if origin.operation == "set":
        return risk_of_clauses(typed, declared)
    if origin.operation == "norm":
        return risk_of_norm(typed[0], typed[1] if typed[1:] else None, declared)
    try:
        # The rules for integrals stop at a degree that the general formula may pass.
        return replace(_typed(risk, declared, values), origin=Origin("weight", (), (*typed,)))
    except NoLimitError:
        return risk_of_weight(typed[0], declared)


def _remade(origin: Origin, given: Given, n: int | None, values: Values) -> Risk:
    if origin.operation in ("m_sum", "dual_m_sum"):
        outer, *inner = origin.parts
        combine = m_sum if origin.operation == "m_sum" else dual_m_sum
        return combine(substituted(outer, None, values), [substituted(p, n, values) for p in inner])
    parts = [substituted(part, n, values) for part in origin.parts]
    arguments = [Given(n).sized(bound_expr(a, given, values)) for a in origin.arguments]
    if origin.operation == "combination":
        return combination(arguments, parts)
    if origin.operation == "shifted":
        return shifted(parts[0], arguments)
    return (antipolar if origin.operation == "antipolar" else normalised)(parts[0])


def _typed(risk: Risk, declared: Given, values: Values) -> Risk:
    condition = bound_condition(risk.properness.condition, declared.n, values)
    known = risk.declared if condition is S.false else risk.given
    known = Given(declared.n, known.condition)
    expr = standard_form(declared.sized(bound_expr(risk.expr, known, values)), declared)
    verdict = replace(risk.properness, condition=condition)
    stands = condition is not S.false and verdict.status == "proved"
    if values or not (stands and verdict.strict):
        # A limit of concave functions is concave, but need not be strictly so.
        fresh = assess(expr, declared)
        verdict = replace(verdict, strict=None) if stands and fresh.status != "proved" else fresh
    loss = risk.loss
    if loss is not None:
        loss = declared.sized(bound_expr(loss, known, values))
    return Risk(expr, declared, verdict, loss, steps=() if values else risk.steps)
