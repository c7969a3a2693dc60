"""The risk of a superprediction set: the least expected loss of its points.

The set is the part of the non-negative orthant where a condition holds. The condition is in the
signless ``V``: in ``X``, sympy would try to settle each inequality by finding roots.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

import mpmath
import numpy as np
from sympy import Add, And, Eq, Expr, Mul, Ne, Or, S, Symbol, ordered, pi, to_nnf
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symloss.algebra.decide import at_sample, is_nonnegative, is_positive, sign_of
from symloss.algebra.given import Given
from symloss.algebra.homogeneity import degree
from symloss.algebra.limits import limit_or_nan
from symloss.algebra.shapes.polyhedral import MOST_CORNERS
from symloss.algebra.terms import MOST_CLASSES_WORKED_OUT
from symloss.algebra.tidy import cleaned, tidy
from symloss.errors import SymlossError
from symloss.geometry.antipolar.rules import by_definition, by_structure
from symloss.geometry.concavity import assess
from symloss.geometry.concavity.proving.domain import INSIDE
from symloss.geometry.derive import make_risk, standard_form
from symloss.geometry.risk import Properness, Risk, Step
from symloss.geometry.sources.multipliers import support_point
from symloss.geometry.sources.pieces import upper_pieces
from symloss.geometry.sources.probing import Setting, settings, shown
from symloss.nodes import (
    Binder,
    Indicator,
    Maximum,
    MaxOver,
    Minimum,
    MinOver,
    Named,
    P,
    Root,
    RunningSum,
    Stack,
    SumOver,
    V,
    X,
    contains,
    depends_on,
    gradient,
    substitute,
    write_out,
)
from symloss.numeric.arithmetic import PRECISION_LOCK

_SCALE = Symbol("scale_", positive=True)
_RAYS = 200
_MARGIN = 1e-6
_SLACK = 1e-12
_SUSPECTS = 3
_OVERFLOWS = 1e5
_LARGEST = 1e300
_DIGITS = 1200
_NEAR_LOG_SCALES = np.arange(-40.0, 41.0)
_FAR_LOG_SCALES = np.arange(-650.0, 651.0, 10)
_RISES = (0.1, 1.0, 30.0, *(10.0**2**k for k in range(1, 9)))
_LEVEL = (
    "The sides of the condition are equal inside the set too, which hides its edge. Write it "
    "so that they are equal only on the edge, as 'prod(x) >= 1' for 'min(prod(x), 1) >= 1'."
)


def risk_of_set(condition: Boolean, given: Given) -> Risk:
    """Return the support function of a set that is convex and closed upward."""
    stated = And.make_args(to_nnf(condition, False))
    return _of_excesses([e for clause in stated for e in _binding(_excess(clause), given)], given)


def _of_excesses(clauses: list[Expr], given: Given) -> Risk:
    excess = Maximum(*map(MaxOver, clauses)) if clauses else S.NegativeOne
    domains = _domain(excess, given)
    is_level = True
    for setting in settings(excess, given):
        edge = _edge_points(excess, setting)
        is_level &= bool((setting.at(excess, X, 2 * edge[:1]) == 0).any())
        _check_points(excess, edge, setting)
        for inner in edge[:1] if setting.n <= MOST_CLASSES_WORKED_OUT else ():
            _check_at_infinity([*map(MaxOver, domains + clauses)], inner, setting)
    if (gauge := _explicit_gauge(clauses, given)) is not None:
        return _from_antigauge(gauge, given)
    pieces = [piece for clause in clauses for piece in _pieces(clause, given)]
    if pieces != clauses and (gauge := _explicit_gauge(pieces, given)) is not None:
        risk = _from_antigauge(gauge, given)
        # A program with very many pieces is slower than one with a root.
        if is_level or len(pieces) <= MOST_CORNERS or not contains(risk.expr, Binder):
            return risk
    if (point := support_point(excess, given)) is not None:
        return _from_support_point(point, given)
    if is_level:
        # An excess that is 0 inside the set does not mark its edge, so no root can find that.
        if pieces == clauses:
            raise SymlossError(_LEVEL)
        return _of_excesses(pieces, given)
    gauge = Root(_SCALE, substitute(excess, {X: P / _SCALE}), 0, S.Infinity)
    return _from_antigauge(gauge, given)


def _pieces(clause: Expr, given: Given) -> list[Expr]:
    """Split a clause with kinks into smooth ones that all have to hold, as of a polyhedron."""
    if given.n is None or given.n > MOST_CLASSES_WORKED_OUT:
        return [clause]
    pieces = upper_pieces(write_out(MaxOver(clause), given.n), given)
    if len(pieces) == 1:
        return [clause]
    return [excess for piece in ordered(pieces) for excess in _binding(piece, given)]


def _binding(excess: Expr, given: Given) -> list[Expr]:
    """Return a clause's excess; or its domain, if it holds wherever it has a value."""
    return _domain(excess, given) if is_nonnegative(-excess, given) else [excess]


def _excess(condition: Boolean) -> Expr:
    """Return what is at most 0, in every entry, just in the closure of the set."""
    if isinstance(condition, And | Or):
        parts = (MaxOver(_excess(part)) for part in condition.args)
        return (Maximum if isinstance(condition, And) else Minimum)(*parts)
    if condition in (S.true, S.false):
        return S.NegativeOne if condition else S.One
    if not isinstance(condition, Relational) or isinstance(condition, Eq | Ne):
        raise SymlossError("A set is given by inequalities, as in 'sum(exp(-x)) <= 1'.")
    return substitute(condition.lts - condition.gts, {V: X})


def _domain(expr: Expr, given: Given) -> list[Expr]:
    """Return excesses that are at most 0 wherever ``expr`` has a real value."""
    # A factor that is 0 spares the others from having a value.
    if not depends_on(expr, X) or any(isinstance(f, Indicator) for f in Mul.make_args(expr)):
        return []
    found = [excess for arg in expr.args for excess in _domain(arg, given)]
    if expr.func in INSIDE:
        inside = INSIDE[expr.func][0](expr.args[0])
    elif expr.is_Pow and expr.exp.is_integer is False:
        inside = expr.base
    else:
        return found
    return found if is_nonnegative(inside, given) else [*found, -inside]


def _refusal(fault: str, setting: Setting) -> SymlossError:
    return SymlossError(f"{fault} A superprediction set is convex and closed upward.{setting}")


def _edge_points(excess: Expr, setting: Setting) -> np.ndarray:
    """Return where some rays enter the set. Refuse one that is seen to be empty or everything."""

    def holds(points: np.ndarray) -> np.ndarray:
        return setting.at(excess, X, points) <= 0

    chance, n = np.random.default_rng(0), setting.n
    count = min(_RAYS, 4 + 4000 // n)
    rays = np.exp(chance.normal(size=(count, n)) * np.geomspace(0.02, 12, count)[:, None])
    scales = _NEAR_LOG_SCALES
    inside = holds(np.exp(scales)[:, None, None] * rays)
    if inside.all() or not inside.any():
        scales = _FAR_LOG_SCALES
        far = setting.at(excess, X, np.exp(scales)[:, None, None] * rays)
        # An excess that only tends to 0 underflows, which must not pass for being in the set.
        inside = (far < 0) | ((far == 0) & inside.any())
    if inside.all() or not inside.any():
        size = "every" if inside.any() else "no"
        fault = f"The condition holds at {size} x tried, from 1e-280 to 1e280, with {n} classes."
        raise _refusal(fault, setting)
    rays, inside = rays[inside.any(axis=0)], inside[:, inside.any(axis=0)]
    high = scales[inside.argmax(axis=0)]
    low = high - (scales[1] - scales[0])
    for _ in range(40):
        middle = (low + high) / 2
        is_in = holds(np.exp(middle)[:, None] * rays)
        low, high = np.where(is_in, low, middle), np.where(is_in, middle, high)
    # A ray that starts in the set has no edge, so any plain point of it will do.
    plain = scales[np.where(inside, np.abs(scales)[:, None], np.inf).argmin(axis=0)]
    edge = np.exp(np.where(inside[0], plain, high))[:, None] * rays
    return edge[holds(edge)]


def _check_points(excess: Expr, edge: np.ndarray, setting: Setting) -> None:
    """Refuse a set that lacks a point above one of ``edge``, or between two."""
    # A tiny set has tiny excesses, which any slack would hide.
    slack = _SLACK if edge[:1].sum() > _MARGIN else 0

    def is_outside(points: np.ndarray, *, precise: bool = False) -> np.ndarray:
        # Rounding must not decide, so the point has to be outside when moved up a little too.
        near = np.stack([points, points * (1 + _MARGIN)])
        values = setting.at(excess, X, near, precise=precise)
        # Far out, a value may be lost to overflow. Nearer, the condition has no meaning there.
        is_void = np.isnan(values.astype(float)) & (near.max(axis=-1) < _OVERFLOWS)
        return ((values > slack) | is_void).all(axis=0)

    def first_outside(points: np.ndarray) -> int | None:
        suspects = np.flatnonzero(is_outside(points))[:_SUSPECTS]
        with PRECISION_LOCK, mpmath.workdps(_DIGITS):
            return next((k for k in suspects if is_outside(points[k], precise=True)), None)

    chance, n = np.random.default_rng(0), setting.n
    sizes = np.maximum(edge.max(axis=1, keepdims=True), 1)
    for rise in _RISES:
        for lift in (np.arange(n) == chance.integers(n, size=(len(edge), 1)), 1.0):
            above = edge + lift * sizes * np.minimum(rise, _LARGEST / sizes)
            if (k := first_outside(above)) is not None:
                fault = f"The set holds {shown(edge[k])} but not {shown(above[k])}, above it."
                raise _refusal(fault, setting)
    for shift in range(1, min(len(edge), 30)):
        other = np.roll(edge, shift, axis=0)
        if (k := first_outside((edge + other) / 2)) is not None:
            ends = f"{shown(edge[k])} and {shown(other[k])}"
            fault = f"The set is not convex: it holds {ends} but not their midpoint."
            raise _refusal(fault, setting)


def _check_at_infinity(excesses: Sequence[Expr], inner: np.ndarray, setting: Setting) -> None:
    """Refuse a set with a clause that fails in the end, as one entry of a point in it grows.

    A convex set is closed upward if it holds the axes' rays from just one of its points.
    """
    given = Given(setting.n)
    # Sympy would work out a tower of whole numbers.
    start = [pi * (int(entry) + 1) for entry in inner]
    for general in excesses:
        excess = given.sized(at_sample(general, setting.values))
        if is_nonnegative(-gradient(excess, X), given):
            continue
        written = write_out(excess, setting.n)
        for j in range(setting.n):
            ray = Stack(*start[:j], start[j] + 1 / _SCALE, *start[j + 1 :])
            if limit_or_nan(substitute(written, {X: ray}), _SCALE, given).is_extended_positive:
                fault = f"The set holds {shown(inner)} but not points above it with x{j + 1} large."
                raise _refusal(fault, setting)


def _explicit_gauge(clauses: Sequence[Expr], given: Given) -> Expr | None:
    gauges = list(takewhile(bool, (_homogeneous_gauge(clause, given) for clause in clauses)))
    if len(gauges) < len(clauses):
        return None
    return standard_form(substitute(Minimum(*gauges), {X: P}), given)


def _homogeneous_gauge(excess: Expr, given: Given) -> Expr | None:
    """Return the largest t with x/t in the set, if the clause has terms of just two degrees."""
    groups: dict[Expr, Expr] = {}
    for term in Add.make_args(-excess):
        if (order := degree(term, X)) is None:
            return None
        groups[order] = groups.get(order, S.Zero) + term
    if len(groups) != 2:
        return None
    (first, above), (second, below) = groups.items()
    if is_positive(below, given):
        (second, below), (first, above) = groups.items()
    if not (is_positive(above, given) and is_positive(-below, given)):
        return None
    if sign_of(first - second, given) != 1:
        return None
    ratio = -above / below if first != 0 else -below / above
    return MinOver(cleaned(ratio ** (1 / (first - second if first != 0 else second)), given))


def _from_antigauge(gauge: Expr, given: Given) -> Risk:
    """The risk is the antipolar of the set's antigauge, which is a function of ``P``."""
    is_explicit = not contains(gauge, Root)
    convex = assess(gauge, given) if is_explicit else Properness("checked", None, "")
    known = given.also(convex.condition)
    dual = (by_structure(gauge, known) if is_explicit else None) or by_definition(gauge, known)
    expr, loss = (substitute(given.sized(part), {X: P}) for part in (dual.value, dual.loss))
    step = Step("The Bayes risk is the antipolar of the set's antigauge.", "L", expr)
    reason = "the risk is the support function of a set"
    verdict = Properness(convex.status, dual.strict, _qualified(reason, convex), convex.condition)
    if contains(expr, Binder, Named):
        return Risk(expr, given, verdict, loss=loss, homogeneous=True, steps=(step,))
    return Risk(standard_form(expr, given), given, verdict, steps=(step,))


def _qualified(reason: str, convex: Properness) -> str:
    return reason if convex.status == "proved" else f"{reason} that a search found to be convex"


def _from_support_point(point: Expr, given: Given) -> Risk:
    rule = "The loss is the point of the set at which p is normal to it, by Lagrange's rule."
    expr = SumOver(P * point)
    if contains(point, Root, RunningSum):
        verdict = Properness("proved", None, "the risk is the support function of a set")
        return Risk(expr, given, verdict, loss=point, homogeneous=True, steps=(Step(rule),))
    return replace(make_risk(tidy(expr, given), given), steps=(Step(rule),))
