"""Give a formula that needs a solver other ways to its values at zeros and masks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import compress, repeat

from sympy import Add, Expr, ImmutableMatrix, S, Symbol

from symloss.algebra.binding import Values
from symloss.algebra.definition import Argument, Definition, Domain
from symloss.algebra.given import Given, parameters_of
from symloss.algebra.kinks import KINKS
from symloss.algebra.limits import limit_from_above
from symloss.algebra.series.terms import NoLimitError
from symloss.algebra.shapes import match_separable
from symloss.algebra.values import exact_value
from symloss.errors import SymlossError
from symloss.geometry.antipolar import antipolar
from symloss.geometry.derive import with_classes
from symloss.geometry.face_values import Point, loss_on_face, merged, value_on_face
from symloss.geometry.link import conjugate
from symloss.geometry.restriction import restricted, value_of
from symloss.geometry.risk import Origin, Risk
from symloss.geometry.substitution import substituted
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
    V,
    contains,
    depth_of,
    derivative,
    is_vector,
    piecewise,
    substitute,
    unnamed,
    write_out,
)

_STEP = Symbol("step_", positive=True)
_OF_LOSS_AND_RISK = ("loss", "link", "risk", "homogenised", "regret")
_OF_SCORES = ("inverse_link", "fenchel_young")


def with_faces(definition: Definition, risk: Risk) -> Definition:
    """Give one of a risk's formulas the other ways to its values that the risk's origin allows."""
    if definition.name not in _OF_LOSS_AND_RISK + _OF_SCORES or not depth_of(risk.expr, P):
        return definition
    definition = replace(definition, on_face=partial(_on_face, definition.name, risk))
    match risk.origin, definition.name:
        case Origin("antipolar", (primal,)), "risk" | "homogenised" | "loss":
            if contains(definition.expr, Root):
                return replace(definition, at_zeros=partial(_of_separable, definition, primal))
    return definition


def _on_face(
    name: str, risk: Risk, points: Sequence[Point], values: Values | None = None
) -> Expr | ImmutableMatrix:
    x, report = points[0], points[-1]
    risk = substituted(risk, len(x), values) if values else with_classes(risk, len(x))
    if name in _OF_SCORES:
        return ImmutableMatrix(_masked(risk, x, is_loss=name == "fenchel_young"))
    if name in ("loss", "link"):
        return ImmutableMatrix(loss_on_face(risk, x)) * (1 if name == "loss" else -1)
    if name != "regret":
        return _value(risk, x)
    if x == report:
        return S.Zero
    pairs = zip(x, loss_on_face(risk, report), strict=True)
    return Add(*(p * loss for p, loss in pairs if p != 0)) - value_on_face(risk, x)


def _value(risk: Risk, x: Point) -> Expr:
    try:
        return value_on_face(risk, x)
    except NoLimitError:
        if not (risk.is_antipolar and parameters_of(risk.expr)):
            raise
    # A restriction has no cases for the parameters, where the series of a program has.
    return value_of(antipolar(antipolar(risk), tries_rules=False), x)


def _masked(risk: Risk, v: Point, *, is_loss: bool) -> list[Expr]:
    """Return the inverse link or its loss, which is that of the risk of the unmasked classes."""
    is_kept = [score is not S.NegativeInfinity for score in v]
    face, scores = restricted(risk, is_kept, S.Zero), tuple(compress(v, is_kept))
    if len(scores) == 1:
        kept = [face if is_loss else S.One]
    else:
        given = Given(len(scores), risk.given.condition)
        phi = conjugate(face if isinstance(face, Risk) else Risk(face, given, risk.properness))
        expr = given.sized(phi.loss if is_loss else phi.point)
        argument = Argument(V, Domain.SCORES, "v")
        found = exact_value(Definition("link", expr, (argument,), given, True), [scores])
        kept = [write_out(entry, len(scores)) for entry in found]
    return merged(is_kept, kept, repeat(S.Infinity if is_loss else S.Zero))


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
    if is_vector(f) or contains(f, Binder, *CHOICES, *KINKS) or f.has(N):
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
