"""Lagrange's rule for a set of the form ``sum f(x_i) <= c``, with f convex and decreasing."""

from __future__ import annotations

from sympy import Add, Expr, S, Symbol, exp, log

from symloss.algebra.decide import is_nonnegative, is_positive, sign_of
from symloss.algebra.fold import can_range_over_classes, unified
from symloss.algebra.given import Given
from symloss.algebra.inversion import invert
from symloss.algebra.limits import limit_or_nan
from symloss.algebra.tidy import normal_form, tidy
from symloss.nodes import (
    Crossing,
    Extremum,
    Maximum,
    MaxOver,
    Minimum,
    N,
    Named,
    P,
    ProductOver,
    Root,
    RunningSum,
    SumOver,
    Vector,
    X,
    depends_on,
    derivative,
    is_finite,
    is_vector,
    subexpressions,
    substitute,
    symbols_of,
)
from symloss.nodes.aggregates import OverClasses

_PRICE = Symbol("price_", positive=True)
_SLOPE = Vector("slope_", positive=True)


def support_point(excess: Expr, given: Given) -> Expr | None:
    """Return the x >= 0 that minimises ``<p, x>`` subject to ``excess <= 0``, in ``P``."""
    summand = _summand(excess, given)
    if summand is None:
        return None
    summand, edge = _active_part(summand, given)
    within = given if edge is S.Infinity else given.also(edge > X)
    steepness = -derivative(summand, X)
    if not is_positive(steepness, within):
        return None
    kink = S.Zero
    if edge is not S.Infinity:
        slack = tidy(-given.sized(SumOver(substitute(summand, {X: edge}))), given)
        if not is_nonnegative(slack, given):  # The set may be empty.
            return None
        if slack == 0:
            return edge
        if not depends_on(steepness, X):
            return _by_rank(steepness, edge, slack, given)
        kink = tidy(substitute(steepness, {X: edge}), given)
    if not is_positive(-derivative(steepness, X), within):
        return None
    free = invert(steepness, X, _SLOPE, given, (S.Zero, edge))
    if free is None:
        return None
    if kink != 0:
        return _by_root(free, summand, steepness, Maximum(P * _PRICE, kink), S.Zero, given)
    point = _unclipped(substitute(free, {_SLOPE: P * _PRICE}), summand, given)
    if point is not None and (is_nonnegative(point, given) or _fits(summand, edge, given)):
        return point
    # No entry has a slope below the limit far out, so every price must stay above that.
    far = substitute(steepness, {X: 1 / _PRICE})
    flattest = limit_or_nan(far, _PRICE, given) if edge is S.Infinity else S.Zero
    if not is_finite(flattest):
        return None
    return _by_root(free, summand, steepness, P * _PRICE, MaxOver(flattest / P), given)


def _summand(excess: Expr, given: Given) -> Expr | None:
    """Return an entrywise f for which the set is ``sum f(x) <= 0``."""
    level, moving = excess.as_independent(*_entries(excess), as_Add=True)
    while (undone := _undone(moving, -level, given)) is not None:
        moving, level = undone[0], -undone[1]
    shared, own = level / given.sized(N), dict.fromkeys(X.coordinates(given.n or 0), S.Zero)
    for term in Add.make_args(moving):
        scale, rest = term.as_independent(*_entries(term), as_Add=False)
        entry, *others = _entries(rest) or {None}
        if isinstance(rest, SumOver) and [entry, *others] == [X] and _is_entrywise(rest.body):
            shared += scale * rest.body
        elif entry in own and not others and can_range_over_classes(term):
            own[entry] += substitute(term, {entry: P})
        else:
            return None
    # The classes' own terms may differ in their constants only.
    alike = unified(list(own.values()) or [S.Zero])
    return None if alike is None else shared + substitute(alike, {P: X})


def _entries(expr: Expr) -> set[Symbol]:
    return {symbol for symbol in symbols_of(expr) if depends_on(symbol, X)}


def _is_entrywise(body: Expr) -> bool:
    gathering = (node for node in subexpressions(body) if isinstance(node, OverClasses))
    return not any(depends_on(node, X) for node in gathering)


def _undone(left: Expr, right: Expr, given: Given) -> tuple[Expr, Expr] | None:
    """Strip one monotone function from the left of ``left <= right``."""
    scale, inner = left.as_independent(*_entries(left), as_Add=False)
    side = sign_of(scale, given)
    if not side:
        return None
    bound = right / scale
    if isinstance(inner, log):
        return side * inner.args[0], side * exp(bound)
    if not is_positive(bound, given):
        return None
    if isinstance(inner, ProductOver):
        return side * SumOver(log(inner.body)), side * log(bound)
    if inner.is_Mul and all(is_nonnegative(factor, given) for factor in inner.args):
        return Add(*(side * log(factor) for factor in inner.args)), side * log(bound)
    if inner.is_Pow and not depends_on(inner.exp, X) and is_nonnegative(inner.base, given):
        turn = sign_of(inner.exp, given)
        return (side * turn * inner.base, side * turn * bound ** (1 / inner.exp)) if turn else None
    return None


def _active_part(summand: Expr, given: Given) -> tuple[Expr, Expr]:
    """Return f where it is not flat, and the end of that range, for f that holds a cap."""
    hinges = [n for n in subexpressions(summand) if isinstance(n, Extremum) and depends_on(n, X)]
    if len(hinges) != 1 or len(hinges[0].args) != 2:
        return summand, S.Infinity
    (hinge,) = hinges
    cap, curve = sorted(hinge.args, key=lambda arg: depends_on(arg, X))
    is_only_use = not depends_on(summand.xreplace({hinge: cap}), X)
    if not is_only_use or sign_of(derivative(curve, X), given) != -hinge.sign:
        return summand, S.Infinity
    edge = invert(curve, X, cap, given, (S.Zero, S.Infinity))
    if edge is None or not is_positive(edge, given):
        return summand, S.Infinity
    return summand.xreplace({hinge: curve}), edge


def _by_rank(steepness: Expr, edge: Expr, slack: Expr, given: Given) -> Expr:
    """For a linear f, start at the edge and spend the slack on the entries that gain most first."""
    cost, gain = steepness * edge, P / steepness if is_vector(steepness) else P
    if not is_vector(cost):
        slack, cost = slack / cost, S.One
    # Tied entries share what is left.
    through = Named("b", RunningSum(cost, -gain))
    before = Named("a", given.sized(SumOver(cost)) - RunningSum(cost, gain))
    return edge * Minimum(1, Maximum(0, (through - slack) / (through - before)))


def _unclipped(free: Expr, summand: Expr, given: Given) -> Expr | None:
    """Solve for the multiplier in closed form, letting entries be negative."""
    total = normal_form(SumOver(substitute(summand, {X: free})), given)
    if any(isinstance(n, OverClasses) and depends_on(n, _PRICE) for n in subexpressions(total)):
        return None
    price = invert(total, _PRICE, S.Zero, given, (S.Zero, S.Infinity))
    return None if price is None else tidy(substitute(free, {_PRICE: price}), given)


def _fits(summand: Expr, edge: Expr, given: Given) -> bool:
    """Say whether no point with a negative entry can meet the condition, whatever the others."""
    if edge is S.Infinity:
        return False
    least, at_zero = substitute(summand, {X: edge}), _at_zero(summand, given)
    if not is_finite(at_zero):
        return at_zero is S.Infinity
    return is_nonnegative(tidy(given.sized(SumOver(least)) - least + at_zero, given), given)


def _at_zero(function: Expr, given: Given) -> Expr:
    """Return an entrywise function's limit at 0, which may be infinite; or else nan."""
    limit = limit_or_nan(substitute(function, {X: _PRICE}), _PRICE, given)
    return limit if is_finite(limit) or limit is S.Infinity else S.NaN


def _by_root(
    free: Expr, summand: Expr, steepness: Expr, slope: Expr, least: Expr, given: Given
) -> Expr | None:
    """A higher price lowers every entry, so it raises the sum."""
    steepest = _at_zero(steepness, given)
    if steepest is S.NaN:
        return None
    point = substitute(free, {_SLOPE: Minimum(slope, steepest) if is_finite(steepest) else slope})
    # If the set may hold the origin, then no price need be high enough to leave it.
    at_zero = _at_zero(summand, given)
    is_outside = at_zero is S.Infinity or (
        is_finite(at_zero) and is_nonnegative(given.sized(SumOver(at_zero)), given)
    )
    kind = Crossing if is_outside else Root
    price = kind(_PRICE, SumOver(substitute(summand, {X: point})), least, S.Infinity)
    return substitute(point, {_PRICE: Named("mu", price)})
