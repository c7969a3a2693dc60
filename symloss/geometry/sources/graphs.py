"""The risk of a two-class set ``x2 >= f(x1)``, with f convex and decreasing."""

from __future__ import annotations

from sympy import Expr, Piecewise, S, Symbol
from sympy.logic.boolalg import Boolean

from symloss.algebra.decide import is_nonnegative, is_positive
from symloss.algebra.given import Given
from symloss.algebra.inversion import invert
from symloss.algebra.kinks import NOT_CONTINUOUS
from symloss.algebra.limits import limit_or_nan
from symloss.algebra.tidy import tidy
from symloss.geometry.derive import standard_form
from symloss.geometry.risk import Properness, Risk, Step
from symloss.nodes import (
    Extremum,
    P,
    Stack,
    X,
    contains,
    depends_on,
    derivative,
    is_finite,
    substitute,
    write_out,
)

_ALONG = Symbol("along_", positive=True)
_SLOPE = Symbol("slope_", positive=True)

Touch = tuple[Expr, Expr, Boolean]
"""A point of the graph, and the test for its being the cheapest, unless an earlier one is."""


def risk_of_graph(excess: Expr, given: Given) -> Risk | None:
    """Return the least ``<p, x>`` with ``excess <= 0``, if that is linear in one entry."""
    if given.n != 2 or contains(written := write_out(excess, 2), Extremum, *NOT_CONTINUOUS):
        return None
    for free, tied in ((1, 2), (2, 1)):
        scale = -derivative(written, X.at(tied))
        if X.at(tied) in scale.free_symbols or not is_positive(scale, given):
            continue
        height = tidy((written / scale).xreplace({X.at(tied): 0, X.at(free): _ALONG}), given)
        if not depends_on(height, X) and (found := _touches(height, P.at(free), P.at(tied), given)):
            swapped = [(y, x, test) for x, y, test in found]
            return _of_touches(found if free == 1 else swapped, given)
    return None


def _touches(height: Expr, across: Expr, up: Expr, given: Given) -> list[Touch] | None:
    """Return where the graph meets each axis, and where it falls with the slope ``across/up``."""
    steepness = -derivative(height, _ALONG)
    if not (is_positive(steepness, given) and is_positive(-derivative(steepness, _ALONG), given)):
        return None
    top, steepest = (limit_or_nan(part, _ALONG, given) for part in (height, steepness))
    if not (_is_above_zero(top, given) and _is_above_zero(steepest, given)):
        return None
    found = [(S.Zero, top, across > steepest * up)] if is_finite(steepest) else []
    bottom = limit_or_nan(substitute(height, {_ALONG: 1 / _ALONG}), _ALONG, given)
    if not (is_finite(bottom) and is_nonnegative(bottom, given)):
        is_crossing = _is_above_zero(-bottom, given)
        edge = invert(height, _ALONG, S.Zero, given, (S.Zero, S.Infinity)) if is_crossing else None
        if edge is None:
            return None
        flattest = tidy(substitute(steepness, {_ALONG: edge}), given)
        found.append((edge, S.Zero, across < flattest * up))
    inverse = invert(steepness, _ALONG, _SLOPE, given, (S.Zero, S.Infinity))
    if inverse is None:
        return None
    along = substitute(inverse, {_SLOPE: across / up})
    return [*found, (along, substitute(height, {_ALONG: along}), S.true)]


def _is_above_zero(limit: Expr, given: Given) -> bool:
    return limit is S.Infinity or (is_finite(limit) and is_positive(limit, given))


def _of_touches(touches: list[Touch], given: Given) -> Risk:
    def by_cases(first: Expr, second: Expr) -> Expr:
        return Piecewise(*((tidy(first * x + second * y, given), test) for x, y, test in touches))

    expr = standard_form(by_cases(*P.coordinates(2)), given)
    loss = Stack(by_cases(S.One, S.Zero), by_cases(S.Zero, S.One))
    verdict = Properness("proved", len(touches) == 1, "the risk is the support function of a set")
    step = Step("The loss is the point of the set's edge at which p is normal to it.", "L", expr)
    return Risk(expr, given, verdict, loss=loss, steps=(step,))
