"""The exact sharpness of a two-class risk, and of any risk on a line between groups of classes."""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction
from functools import lru_cache, reduce
from itertools import pairwise
from math import ceil, floor, log10
from operator import or_

from sympy import Expr, Mul, Rational, S, Symbol, log, oo

from symloss.algebra.branches import corners
from symloss.algebra.curve_forms import shortest_in
from symloss.algebra.decide import Range, Signs, is_nonnegative, is_positive, sign_of, signs_of
from symloss.algebra.given import Given
from symloss.algebra.kinks import KINKS
from symloss.algebra.limits import limit_or_nan
from symloss.algebra.pieces import Piece
from symloss.algebra.terms import size
from symloss.algebra.tidy import tidy, undominated
from symloss.errors import SymlossError
from symloss.geometry.concavity.proving.curves import (
    Arc,
    arcs_of,
    factors_of,
    roots_of,
    slope_jumps,
)
from symloss.geometry.concavity.proving.inquiry import Inquiry
from symloss.geometry.concavity.searching.landscape import is_symmetric, on_groups
from symloss.geometry.mixability.scan import SHARE, scanned, share_at, sign_at
from symloss.nodes import (
    Binder,
    Crossing,
    Maximum,
    N,
    P,
    contains,
    depends_on,
    derivative,
    is_finite,
    substitute,
    symbols_of,
    write_out,
)
from symloss.nodes.unsolved import settled_value

MOST_WRITTEN_CLASSES = 40

_SMALL = Symbol("small_", positive=True)
_MOVE = Symbol("move_", real=True)
_ALL_SHARES = Range(0, 1)
_MOST_PEAKS = 4
_SIMPLE = 24
_BITS = 100
_LEVEL = 1e-12


def curve_between(
    expr: Expr, given: Given, first: set[int], second: set[int], *, are_rare: bool = False
) -> Expr:
    """Return the risk on the line between the uniform distributions on two sets of classes.

    The other classes have no probability; or nearly all of it, and the line is then magnified.
    Its sharpness is a lower bound on that of the whole risk. It is nan if it cannot be found.
    """
    rest = given.sized(N - len(first) - len(second))
    if are_rare and rest == 0:
        return S.NaN
    mass, other = (_SMALL, (1 - _SMALL) / rest) if are_rare else (S.One, _SMALL)
    groups = [
        (mass * share / len(group), len(group))
        for share, group in ((SHARE, first), (1 - SHARE, second))
    ]
    if is_symmetric(expr):
        curve = on_groups(expr, [*groups, (other, rest)] if rest != 0 else groups)
    elif given.n is not None and given.n <= MOST_WRITTEN_CLASSES:
        entries = dict.fromkeys(P.coordinates(given.n), other)
        for classes, (entry, _) in zip((first, second), groups, strict=True):
            entries |= {P.at(k + 1): entry for k in classes}
        curve = substitute(write_out(expr, given.n), entries)
    else:
        return S.NaN
    if are_rare:
        curve = (curve - substitute(curve, {SHARE: S.Half})) / mass
    return limit_or_nan(given.sized(curve), _SMALL, given.also(SHARE < 1))


def line_from_vertex(expr: Expr, given: Given) -> Expr:
    """Return a symmetric risk where one class has ``SHARE``, and the others are equally likely."""
    return given.sized(on_groups(expr, [(SHARE, S.One), ((1 - SHARE) / (N - 1), N - 1)]))


def has_steep_antipolar(line: Expr, given: Given) -> bool:
    """Say whether the antipolar of a risk is shown not to be mixable, from a line to a vertex.

    A mixable loss grows no faster than the logarithm of the odds in its report. At the report
    l(q), the antipolar loss is q/L(q).
    """
    slope = derivative(line, SHARE)
    odds = (line - SHARE * slope) / (line + (1 - SHARE) * slope)
    ends = (substitute(part, {SHARE: 1 - _SMALL}) for part in (line, line * log(odds)))
    return all(is_finite(end) and limit_or_nan(end, _SMALL, given) == 0 for end in ends)


def sharpness_across(expr: Expr, given: Given, heavy: int, light: int) -> Expr | None:
    """Return the sharpness of a symmetric risk in moves between two of ``heavy`` equally likely
    classes, as those share the probability with ``light`` others. This too is a lower bound.
    """
    each, rest = SHARE / heavy, given.sized(N - heavy - light)
    groups = [(each + _MOVE, 1), (each - _MOVE, 1), (each, heavy - 2), ((1 - SHARE) / light, light)]
    moved = on_groups(expr, [group for group in (*groups, (_SMALL, rest)) if group[1] != 0])
    bend = substitute(-each / 2 * derivative(derivative(moved, _MOVE), _MOVE), {_MOVE: 0})
    bend = limit_or_nan(given.sized(bend), _SMALL, given.also(SHARE < 1))
    arcs = _arcs(bend, given)
    return _supremum(arcs, [arc.expr for arc in arcs], given) if arcs else None


def sharpness_of_curve(curve: Expr, given: Given) -> Expr | None:
    """Return the supremum of ``-t (1 - t) f''(t)``, for a concave f of ``SHARE``."""
    if is_unbounded(curve, given):
        return oo
    if not (arcs := _arcs_with_no_kink(curve, given)):
        return None
    return _supremum(arcs, [_bend(arc.slope) for arc in arcs], given)


def sharpness_of_summand(summand: Expr, given: Given) -> Expr | None:
    """Return the supremum of ``-t f''(t)``, if f has no kink and it is reached by t = 1/2."""
    if not _arcs_with_no_kink(summand, given):
        return None
    heights = []
    for half in (Range(0, Fraction(1, 2)), Range(Fraction(1, 2), 1)):
        arcs = _arcs(summand, given, half)
        bends = [_own_bend(arc) for arc in arcs]
        # A scan of these could pass over a narrow peak.
        if not arcs or (height := _supremum(arcs, bends, given, may_scan=False)) is None:
            return None
        heights.append(height)
    low, high = heights
    return low if oo not in heights and is_nonnegative(low - high, given) else None


def has_monotone_bend(summand: Expr, given: Given) -> bool:
    """Say whether ``-t f''(t)`` is proved never to fall, or never to rise, jumps included."""
    arcs = _arcs(summand, given) if contains(summand, *KINKS) else [_whole(summand, given)]
    bends = [replace(arc, expr=_own_bend(arc)) for arc in arcs]
    jumps = (b.at(b.expr, b.low) - a.at(a.expr, a.high) for a, b in pairwise(bends))
    signs = [*(arc.inquiry.signs(arc.slope) for arc in bends), *(signs_of(j, given) for j in jumps)]
    return bool(signs) and Signs.NONZERO not in reduce(or_, signs)


def is_unbounded(curve: Expr, given: Given) -> bool:
    """Say whether a concave function of ``SHARE`` is proved to be infinitely sharp somewhere."""
    arcs = _arcs(curve, given)
    if not arcs and is_finite(curve) and not contains(curve, Binder, *KINKS):
        # The limits at the ends need no proof that it is smooth in between.
        arcs = [_whole(curve, given)]
    has_kink = any(sign_of(jump, given) == -1 for jump in slope_jumps(arcs))
    return has_kink or oo in _end_values(arcs, [_bend(arc.slope) for arc in arcs], given)


def has_corner(curve: Expr, given: Given) -> bool:
    """Say whether a function of ``SHARE`` has a kink, however slight or near an end."""
    if not is_finite(curve) or contains(curve, Binder):
        return False
    try:
        falls = (fall for _, fall in corners(curve, SHARE, given))
        return any(not symbols_of(fall) or is_positive(fall, given) for fall in falls)
    except SymlossError as error:
        if symbols_of(curve) - {SHARE}:
            return False
        raise SymlossError(f"Cannot tell if the risk has a kink. {error}") from None


def _arcs(curve: Expr, given: Given, shares: Range = _ALL_SHARES) -> list[Arc]:
    return (is_finite(curve) and arcs_of(curve, SHARE, shares, Inquiry(given))) or []


def _arcs_with_no_kink(curve: Expr, given: Given) -> list[Arc]:
    """Return the arcs if the slope is proved not to jump between them, and otherwise none."""
    arcs = _arcs(curve, given)
    return arcs if all(sign_of(jump, given) == 0 for jump in slope_jumps(arcs)) else []


def _bend(slope: Expr) -> Expr:
    return -SHARE * (1 - SHARE) * derivative(slope, SHARE)


def _own_bend(arc: Arc) -> Expr:
    return -SHARE * derivative(arc.slope, SHARE)


def _whole(curve: Expr, given: Given) -> Arc:
    return Arc.between(curve, SHARE, S.Zero, S.One, Inquiry(given))


def _end_values(arcs: list[Arc], bends: list[Expr], given: Given) -> list[Expr]:
    return [
        limit_or_nan(arc.at(bend, near), _SMALL, given)
        for arc, bend in zip(arcs, bends, strict=True)
        for near in (arc.low + _SMALL, arc.high - _SMALL)
    ]


def _supremum(
    arcs: list[Arc], bends: list[Expr], given: Given, *, may_scan: bool = True
) -> Expr | None:
    values = _end_values(arcs, bends, given)
    if oo in values:
        return oo
    for arc, bend in zip(arcs, bends, strict=True):
        peaks = _stationary_points(arc, bend, given, may_scan=may_scan)
        if peaks is None:
            return None
        values += [arc.at(_tidied(bend, arc), peak) for peak in peaks]
    return _greatest(values, given) if all(map(is_finite, values)) else None


def _tidied(expr: Expr, arc: Arc) -> Expr:
    given = arc.inquiry.given
    forms = (expr, tidy(expr, given), shortest_in(SHARE, Piece(expr, arc.low, arc.high), given))
    return min(forms, key=size)


def _greatest(values: list[Expr], given: Given) -> Expr:
    if not any(map(symbols_of, values)):
        # The peaks of a symmetric risk tie, which no number of digits would settle.
        return max(sorted(values, key=size), key=lambda value: settled_value(value, 2, _BITS))
    return Maximum(*undominated(dict.fromkeys(values), given))


def _stationary_points(arc: Arc, bend: Expr, given: Given, *, may_scan: bool) -> list[Expr] | None:
    """Return points inside the arc that include every local maximum of ``bend``."""
    slope = derivative(bend, SHARE)
    if Signs.NONZERO not in arc.inquiry.signs(slope):
        return []
    points, changing = [], []
    for factor in factors_of(slope):
        if depends_on(factor, SHARE) and Signs.NONZERO in arc.inquiry.signs(factor):
            roots = roots_of(factor, arc)
            inside = [r for r in roots if is_positive((r - arc.low) * (arc.high - r), given)]
            outside = [r for r in roots if is_nonnegative((arc.low - r) * (arc.high - r), given)]
            points += inside
            if not 0 < len(roots) == len(inside) + len(outside):
                changing.append(factor)
    if not changing:
        return points
    if not may_scan or symbols_of(bend + arc.low + arc.high) != {SHARE}:
        return None
    peaks = _scanned_peaks(arc, bend, min(Mul(*changing), slope, key=size))
    return None if peaks is None else points + peaks


def _scanned_peaks(arc: Arc, bend: Expr, residual: Expr) -> list[Expr] | None:
    """Return the zeros of ``residual`` at which ``bend`` is highest, if each can be isolated."""
    slope = arc.slope if bend == _bend(arc.slope) else None
    heights = scanned(bend, slope, float(arc.low), float(arc.high))
    if not heights:
        return None
    places, top = list(heights), max(heights.values())
    peaks = [
        (before, at, after)
        for before, at, after in zip(places, places[1:], places[2:], strict=False)
        if max(heights[before], heights[after]) <= heights[at]
        and min(heights[before], heights[after]) < heights[at] - _LEVEL * top
    ]
    highest = sorted(peaks, key=lambda peak: -heights[peak[1]])[:_MOST_PEAKS]
    zeros = [_zero_between(arc, residual, share_at(a), share_at(b)) for a, _, b in highest]
    return None if None in zeros else zeros


def _zero_between(arc: Arc, residual: Expr, start: Fraction, end: Fraction) -> Expr | None:
    """Return the zero as a simple fraction, or with a bracket whose ends are short."""
    for denominator in range(2, _SIMPLE + 1):
        simple = Rational(ceil(start * denominator), denominator)
        if simple < end and sign_of(arc.at(residual, simple), Given()) == 0:
            return simple
    for digits in range(3):
        scale = 10 ** (digits + ceil(-log10(end - start)))
        ends = Rational(ceil(start * scale), scale), Rational(floor(end * scale), scale)
        low, high = (sign_at(residual, at) for at in ends)
        if low * high == -1:
            return Crossing(SHARE, _tidied(high * residual, arc), *ends)
    return None


@lru_cache(maxsize=64)
def highest_seen(curve: Expr) -> float:
    """Return the greatest sharpness that a scan finds, on a curve with no other symbol."""
    if not is_finite(curve) or contains(curve, Binder):
        return 0
    slope = derivative(curve, SHARE)
    return max(scanned(_bend(slope), slope).values(), default=0)
