"""The risk and the loss at a point with zeros, from how the risk was made."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import compress, repeat
from typing import Any

from sympy import Add, Expr, S, Symbol

from symloss.algebra.series.signs import SignOracle
from symloss.algebra.series.terms import NoLimitError
from symloss.algebra.shapes import match_linear
from symloss.algebra.tidy import tidy
from symloss.algebra.values import exact_value
from symloss.geometry.antipolar import antipolar
from symloss.geometry.derive import homogenised_of, loss_definition, with_classes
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
from symloss.nodes import (
    CHOICES,
    Argmax,
    Entry,
    Maximum,
    Optimum,
    P,
    Q,
    Root,
    Stack,
    X,
    contains,
    depends_on,
    depth_of,
    substitute,
    write_entries,
    write_out,
)
from symloss.nodes.solving.curvature import has_kinks

Point = Sequence[Expr]

_STEP = Symbol("step_", positive=True)
_UNKNOWN = "the solution of its convex program has no known limit there"


def value_on_face(risk: Risk, x: Point) -> Expr:
    """Return the homogeneous risk at a vector that may have zeros."""
    face = restricted(risk, [entry != 0 for entry in x], S.Zero)
    return value_of(face, [entry for entry in x if entry != 0])


def loss_on_face(risk: Restriction, x: Point) -> list[Expr]:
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
    terms = (
        [weight * entry for entry in loss_on_face(part, x)] for weight, part in pairs if weight != 0
    )
    return [Add(*column) for column in zip(*terms, strict=True)]


def _by_chain_rule(risk: Risk, x: Point) -> Iterable[tuple[Expr, Risk]]:
    """Return the parts of an M-sum with their weights, if M is smooth where they are."""
    if risk.origin is not None and risk.origin.operation == "m_sum":
        outer, *parts = risk.origin.parts
        values = [value_on_face(part, x) for part in parts]
        if S.Zero not in values and not has_kinks(outer.expr):
            return zip(loss_on_face(outer, values), parts, strict=True)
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
        paid = loss_on_face(antipolar_of(saturated), prices)
        free = _saturating(dual, is_paid, paid)
    return merged(is_paid, paid, free)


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
    loss = loss_on_face(primal, merged(is_paid, report, repeat(S.Zero)))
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
        joint = tidy(write_out(homogenised_of(outer), len(parts)), outer.given)
        is_used = [depends_on(joint, x) for x in X.coordinates(len(parts))]
        return _saturating_all(compress(parts, is_used), is_paid, paid)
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
        if signs.of(_height(part, merged(is_paid, paid, free)) - level) not in (0, 1):
            excess = _height(part, merged(is_paid, paid, repeat(_STEP))) - level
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


def merged(is_paid: Sequence[bool], paid: Point, free: Iterable[Expr]) -> list[Expr]:
    """Interleave the entries of the classes that are marked with those of the others."""
    entries = {True: iter(paid), False: iter(free)}
    return [next(entries[keep]) for keep in is_paid]
