"""Values at a point with zeros, from how a risk was made, with no limit taken through a solver."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress, repeat
from typing import Any

from sympy import Add, Expr, ImmutableMatrix, S, Symbol

from symloss.algebra.binding import Values
from symloss.algebra.definition import Argument, Definition, Domain
from symloss.algebra.given import Given, parameters_of
from symloss.algebra.limits import limit_from_above
from symloss.algebra.series.signs import SignOracle
from symloss.algebra.series.terms import NoLimitError
from symloss.algebra.shapes import match_linear, match_separable
from symloss.algebra.values import exact_value
from symloss.errors import SymlossError
from symloss.geometry.antipolar import antipolar
from symloss.geometry.derive import loss_definition, loss_of, with_classes
from symloss.geometry.link import conjugate
from symloss.geometry.peak import maximum
from symloss.geometry.restriction import (
    Restriction,
    antipolar_of,
    restricted,
    summands,
    treats_alike,
    value_of,
)
from symloss.geometry.risk import Origin, Risk
from symloss.geometry.substitution import substituted
from symloss.nodes import (
    CHOICES,
    Argmax,
    Binder,
    Entry,
    Indicator,
    Maximum,
    MaxOver,
    MinOver,
    N,
    Optimum,
    P,
    Q,
    Root,
    Share,
    Stack,
    SumOver,
    V,
    X,
    contains,
    depth_of,
    derivative,
    is_vector,
    piecewise,
    substitute,
    unnamed,
    write_entries,
    write_out,
)
from symloss.nodes.solving.curvature import has_kinks

Point = Sequence[Expr]

_STEP = Symbol("step_", positive=True)
_OF_LOSS_AND_RISK = ("loss", "link", "risk", "homogenised", "regret")
_OF_SCORES = ("inverse_link", "fenchel_young")
_UNKNOWN = "the solution of its convex program has no known limit there"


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
        return ImmutableMatrix(_loss(risk, x)) * (1 if name == "loss" else -1)
    if name != "regret":
        return _value(risk, x)
    if x == report:
        return S.Zero
    pairs = zip(x, _loss(risk, report), strict=True)
    return Add(*(p * loss for p, loss in pairs if p != 0)) - _value(risk, x)


def _masked(risk: Risk, v: Point, *, is_loss: bool) -> list[Expr]:
    """Return the inverse link or its loss, which is that of the risk of the unmasked classes."""
    is_kept = [score is not S.NegativeInfinity for score in v]
    face, scores = restricted(risk, is_kept, S.Zero), tuple(compress(v, is_kept))
    if len(scores) == 1:
        kept = [face if is_loss else S.One]
    else:
        given = Given(len(scores), risk.given.condition)
        phi = conjugate(face if isinstance(face, Risk) else Risk(face, given, risk.properness))
        expr, argument = (
            given.sized(phi.loss if is_loss else phi.point),
            Argument(V, Domain.SCORES, "v"),
        )
        found = exact_value(Definition("link", expr, (argument,), given, True), [scores])
        kept = [write_out(entry, len(scores)) for entry in found]
    return _merged(is_kept, kept, repeat(S.Infinity if is_loss else S.Zero))


def _value(risk: Risk, x: Point) -> Expr:
    face = restricted(risk, [entry != 0 for entry in x], S.Zero)
    return value_of(face, [entry for entry in x if entry != 0])


def _loss(risk: Restriction, x: Point) -> list[Expr]:
    """Return the loss vector, as numbers that may be used among more classes."""
    if not isinstance(risk, Risk):
        return [risk] * len(x)
    risk = with_classes(risk, len(x))
    if S.Zero not in x or not depth_of(risk.expr, P):
        loss = exact_value(loss_definition(risk), [tuple(x)])
        return [write_out(entry, len(x)) for entry in loss]
    if risk.origin is not None and risk.origin.antipolar is not None:
        return _least_cost(with_classes(risk.origin.antipolar, len(x)), x)
    pairs = summands(risk) or _by_chain_rule(risk, x)
    terms = ([weight * entry for entry in _loss(part, x)] for weight, part in pairs if weight != 0)
    return [Add(*column) for column in zip(*terms, strict=True)]


def _by_chain_rule(risk: Risk, x: Point) -> Iterable[tuple[Expr, Risk]]:
    """Return the parts of an M-sum with their weights, if M is smooth where they are."""
    if risk.origin is not None and risk.origin.operation == "m_sum":
        outer, *parts = risk.origin.parts
        values = [_value(part, x) for part in parts]
        if S.Zero not in values and not has_kinks(outer.expr):
            return zip(_loss(outer, values), parts, strict=True)
    raise NoLimitError(_UNKNOWN)


def _least_cost(dual: Risk, x: Point) -> list[Expr]:
    """Return the z with ``dual(z) >= 1`` of least cost at the prices x, and then of least sum."""
    is_paid, is_free = [entry != 0 for entry in x], [entry == 0 for entry in x]
    prices = [entry for entry in x if entry != 0]
    paid = [S.Zero] * len(prices)
    if (alone := restricted(dual, is_free, S.Zero)) != 0:
        free = _peak_over_height(alone)
    elif (saturated := restricted(dual, is_paid, S.Infinity)) is S.Infinity:
        free = _alike(S.Infinity, is_paid, dual)
    else:
        paid = _loss(antipolar_of(saturated), prices)
        free = _saturating(dual, is_paid, paid)
    return _merged(is_paid, paid, free)


def _peak_over_height(risk: Restriction) -> list[Expr]:
    if not isinstance(risk, Risk):
        return [1 / risk]
    peak = maximum(risk)
    return list(write_entries(peak.point / peak.height, risk.given.fixed_n))


def _saturating(risk: Risk, is_paid: Sequence[bool], paid: Point) -> list[Expr]:
    """Return the least entries for the other classes, beyond which ``risk`` grows no more."""
    risk = with_classes(risk, len(is_paid))
    match risk.origin:
        case Origin(antipolar=Risk() as primal):
            return _completing_loss(primal, is_paid, paid)
        case Origin("m_sum", (outer, *parts)):
            parts = [with_classes(part, len(is_paid)) for part in parts]
            return _saturating_m_sum(with_classes(outer, len(parts)), parts, is_paid, paid)
    if risk.properness.strict:
        return _alike(S.Infinity, is_paid, risk)
    raise NoLimitError(_UNKNOWN)


def _completing_loss(primal: Risk, is_paid: Sequence[bool], paid: Point) -> list[Expr]:
    """An antipolar saturates at the primal's own loss, in the minimiser on the face."""
    face = antipolar_of(restricted(primal, is_paid, S.Zero))
    if face is S.Infinity:
        return _alike(S.Infinity, is_paid, primal)
    if depth_of(primal.expr, P):
        raise NoLimitError(_UNKNOWN)
    report = X.coordinates(len(paid))
    loss = _loss(primal, _merged(is_paid, report, repeat(S.Zero)))
    off_face = [entry for entry, keep in zip(loss, is_paid, strict=True) if not keep]
    # At a kink the mixture of the pieces is not known, so they must agree off the face.
    if any(contains(entry, *CHOICES) for entry in off_face):
        raise NoLimitError(_UNKNOWN)
    if all(entry is S.Infinity for entry in off_face):
        return off_face
    shares = [S.One]
    if isinstance(face, Risk):
        shares = [Entry(Argmax(*_program(face, paid)), k) for k in range(1, len(paid) + 1)]
    minimiser = dict(zip(report, shares, strict=True))
    return [_height(face, paid) * substitute(entry, minimiser) for entry in off_face]


def _saturating_m_sum(
    outer: Risk, parts: Sequence[Risk], is_paid: Sequence[bool], paid: Point
) -> list[Expr]:
    """A smooth M needs every part to saturate, and a minimum needs each only to reach its level."""
    if not has_kinks(outer.expr):
        slopes = write_entries(loss_of(outer), len(parts))
        return _saturating_all(compress(parts, [slope != 0 for slope in slopes]), is_paid, paid)
    if (levels := match_linear(antipolar(outer).expr, outer.given)) is None:
        raise NoLimitError(_UNKNOWN)
    signs, tight, slack = SignOracle(parts[0].given), [], []
    for level, part in zip(write_entries(levels, len(parts)), parts, strict=True):
        most = _height(restricted(part, is_paid, S.Infinity), paid)
        if most is not S.Infinity and signs.vanishes(most - level):
            tight.append(part)
        else:
            slack.append((level, part))
    free = _saturating_all(tight, is_paid, paid)
    for level, part in slack if set(free) != {S.Infinity} else ():
        if S.Infinity in free:
            raise NoLimitError(_UNKNOWN)
        if signs.of(_height(part, _merged(is_paid, paid, free)) - level) not in (0, 1):
            excess = _height(part, _merged(is_paid, paid, repeat(_STEP))) - level
            free = _alike(Root(_STEP, excess, free[0], S.Infinity), is_paid, *parts)
    return free


def _saturating_all(risks: Iterable[Risk], is_paid: Sequence[bool], paid: Point) -> list[Expr]:
    needs = (_saturating(risk, is_paid, paid) for risk in risks)
    return [Maximum(*column) for column in zip(*needs, strict=True)]


def _height(risk: Restriction, x: Point) -> Expr:
    """Return the value at solved numbers, at which an antipolar's closed form is very long."""
    if isinstance(risk, Risk) and risk.is_antipolar:
        return 1 / Optimum(*_program(risk, x))
    return value_of(risk, x)


def _program(dual: Risk, x: Point) -> tuple[Any, ...]:
    """Return the program that defines an antipolar at x."""
    primal = antipolar(dual)
    return Q, substitute(primal.given.sized(primal.expr), {P: Q}), Stack.listing(x), len(x)


def _alike(entry: Expr, is_paid: Sequence[bool], *risks: Risk) -> list[Expr]:
    """Give one entry to all the other classes, if nothing tells them apart."""
    count = is_paid.count(False)
    if count > 1 and not all(map(treats_alike, risks)):
        raise NoLimitError(_UNKNOWN)
    return [entry] * count


def _merged(is_paid: Sequence[bool], paid: Point, free: Iterable[Expr]) -> list[Expr]:
    entries = {True: iter(paid), False: iter(free)}
    return [next(entries[keep]) for keep in is_paid]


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
