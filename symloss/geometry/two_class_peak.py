"""The peak of a risk on one edge: where its slope is 0, or jumps past 0."""

from __future__ import annotations

from contextlib import suppress

from sympy import Expr, Ge, Gt, Le, Lt, Mul, Piecewise, S, Symbol, cancel, factor_list, roots
from sympy.logic.boolalg import Boolean

from symloss.algebra.branches import meeting_pieces
from symloss.algebra.decide import is_positive
from symloss.algebra.given import Given
from symloss.algebra.limits import limit_or_nan
from symloss.algebra.line import AT, RealLine
from symloss.algebra.shapes import along_edge
from symloss.algebra.shapes.spelling import affine_row
from symloss.algebra.terms import is_small, size
from symloss.algebra.tidy import tidy
from symloss.errors import SymlossError
from symloss.geometry.concavity.structure import inner_parts
from symloss.geometry.tips import has_tip
from symloss.nodes import (
    CHOICES,
    Crossing,
    Node,
    P,
    Root,
    Stack,
    contains,
    depends_on,
    derivative,
    differential,
    is_finite,
    is_vector,
    piecewise,
    substitute,
    symbols_of,
    write_entries,
    write_out,
)

_LEVEL = Symbol("level_", positive=True)
_MARGIN = S.One / 100


def level_point(expr: Expr, given: Given, *, closed: bool) -> Expr | None:
    """Return where a smooth risk's slope changes sign. If ``closed``, only a surd will do."""
    slope = differential(write_out(expr, 2), {P: Stack(-1, 1)})
    if contains(slope, *CHOICES) or has_tip(expr, given):
        return None  # The program's solver finds a kink far sooner than bisection does.
    slope = substitute(tidy(slope, given), {P: Stack(1 - _LEVEL, _LEVEL)})
    lone = _quadratic_zero(slope, given)
    if lone is None and closed:
        return None
    if lone is None:
        lone = _balance_of_terms(slope, given)
    if lone is None:
        low, high = (substitute(slope, {_LEVEL: end}) for end in (_MARGIN, 1 - _MARGIN))
        is_inside = is_positive(low, given) and is_positive(-high, given)
        lone = (Crossing if is_inside else Root)(_LEVEL, -tidy(slope, given), 0, 1)
    return tidy(Stack(1 - lone, lone), given)


def kink_peak(expr: Expr, given: Given) -> tuple[Expr, Expr] | None:
    """Return the height and the point of a kink, if the risk rises to it and then falls."""
    line, curve = RealLine(given), along_edge(write_out(expr, 2), 1 - AT)
    with suppress(SymlossError):
        for left, right in meeting_pieces(line, curve):
            there = {AT: left.upper}
            slopes = (substitute(derivative(side.expr, AT), there) for side in (left, right))
            if list(map(line.sign, slopes)) == [1, -1] and line.is_proved:
                height = min(left.expr, right.expr, key=size)
                return substitute(height, there), substitute(Stack(1 - AT, AT), there)
    return None


def by_cases(expr: Expr, point: Expr, given: Given) -> tuple[Expr, Expr] | None:
    """Return the height and the point with one list of cases, if an entry of the point has one.

    A vertex takes the ends of its case, where the formula for a point inside may be 0/0.
    """
    curve = along_edge(write_out(expr, 2), 1 - _LEVEL)
    first, second = write_entries(point, 2)
    if len(_cases_of(first)) > len(cases := _cases_of(second)):
        cases = [(1 - share, test) for share, test in _cases_of(first)]
    if len(cases) < 2 or any(contains(share, Piecewise) for share, _ in cases):
        return None
    rows, tests = [], []
    for share, test in cases:
        if is_vertex := share in (0, 1):
            near = substitute(curve, {_LEVEL: 1 - _LEVEL}) if share else curve
            height = limit_or_nan(near, _LEVEL, given)
        else:
            height = substitute(curve, {_LEVEL: share})
        rows.append([tidy(part, given) for part in (height, 1 - share, share)])
        is_order = isinstance(test, Lt | Le | Gt | Ge)
        tests.append((test.weak if is_vertex else test.strict) if is_order else test)
    if not all(is_finite(height) for height, _, _ in rows):
        return None
    height, *entries = (
        piecewise(*zip(parts, tests, strict=True)) for parts in zip(*rows, strict=True)
    )
    return height, Stack(*entries)


def _cases_of(entry: Expr) -> list[tuple[Expr, Boolean]]:
    return list(entry.args) if isinstance(entry, Piecewise) else [(entry, S.true)]


def extreme_edge(expr: Expr, given: Given) -> tuple[Expr, Expr] | None:
    """Return a function of one mean, and the point, on the edge where the mean takes all values.

    That joins the highest class to the lowest, which has the probability p1.
    """
    n = given.fixed_n
    for _, inner in inner_parts(expr, _LEVEL) if depends_on(expr, P) else ():
        row = None if is_vector(inner) else affine_row(write_out(inner, n), n)
        if row and all(entry.is_Rational for entry in row) and min(row) < max(row):
            entries = [S.Zero] * n
            entries[row.index(min(row))], entries[row.index(max(row))] = P.at(1), 1 - P.at(1)
            swaps = dict(zip(P.coordinates(n), entries, strict=True))
            return substitute(write_out(expr, n), swaps), Stack(*entries)
    return None


def _quadratic_zero(slope: Expr, given: Given) -> Expr | None:
    """Return a zero in (0, 1) of a linear or quadratic factor of the rational part of a slope."""
    ratio = Mul(*(part for part in Mul.make_args(slope) if part.is_rational_function()))
    if not depends_on(ratio, _LEVEL) or contains(ratio, Node) or not is_small(ratio):
        return None
    _, factors = factor_list(cancel(ratio).as_numer_denom()[0], _LEVEL, polys=True)
    # With parameters, the formula for a quadratic's zero is 0/0 where its leading term vanishes.
    most = 2 if symbols_of(ratio) == {_LEVEL} else 1
    zeros = (zero for part, _ in factors if part.degree() <= most for zero in roots(part))
    real = (zero for zero in zeros if zero.is_real is not False)
    return next((z for z in real if is_positive(z, given) and is_positive(1 - z, given)), None)


def _balance_of_terms(slope: Expr, given: Given) -> Expr | None:
    """Return the zero in (0, 1) of a slope with two terms, from the inverse of their ratio."""
    if not (slope.is_Add and len(slope.args) == 2) or contains(slope, Node):
        return None
    line, (first, second) = RealLine(given), substitute(slope, {_LEVEL: AT}).args
    with suppress(SymlossError):
        zero = line.inverse(-first / second, S.One, S.Zero, S.One)
        is_inside = zero is not None and line.sign(zero) == line.sign(1 - zero) == 1
        if is_inside and line.sign(substitute(slope, {_LEVEL: zero})) == 0:
            return zero
    return None
