"""Signs by interval arithmetic on ever smaller boxes: slow, but not confined to algebra."""

from __future__ import annotations

import operator
from collections import deque
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache, reduce
from itertools import pairwise

import numpy as np
from sympy import Expr, S, Symbol, ordered

from symloss.algebra.decide.bounds import bounds
from symloss.algebra.decide.facts import Case, cases_of
from symloss.algebra.decide.ranges import OPEN_UNIT, Range
from symloss.algebra.decide.rational import NoRatioError, Ring, factored
from symloss.algebra.decide.rules import signs_in
from symloss.algebra.decide.signs import Signs, union
from symloss.algebra.given import Given
from symloss.exact.conversions import to_rational
from symloss.nodes import (
    Node,
    P,
    contains,
    derivative,
    evaluate,
    is_vector,
    owner,
    subexpressions,
    substitute,
    symbols_of,
)

MOST_WORK = 12_000
"""The most evaluations of subexpressions that one question may take."""

_MOST_VARIABLES = 3
_HIGHEST_CONTACT = 8
_SIMPLEST_DENOMINATOR = 100
_SAMPLES = 512

Box = dict[Symbol, Range]


@lru_cache(maxsize=256)
def signs_by_subdivision(expr: Expr, given: Given) -> Signs:
    """Return the signs of an expression in a few bounded scalars, wherever it is analytic."""
    expr = given.sized(expr)
    if is_vector(expr) or contains(expr, Node) or not _is_analytic(expr):
        return Signs.ANY
    return union(_in_case(expr, case) for case in cases_of(given)) or Signs.ANY


def _is_analytic(expr: Expr) -> bool:
    return all(
        node.func.__name__ not in ("Abs", "sign", "Piecewise") for node in subexpressions(expr)
    )


def _in_case(expr: Expr, case: Case) -> Signs:
    expr, box = _on_box(expr, case)
    if not 0 < len(box) <= _MOST_VARIABLES or not all(side.is_bounded for side in box.values()):
        return Signs.ANY
    shares = np.random.default_rng(0).beta(0.4, 0.4, (len(box), _SAMPLES, 1)).clip(1e-4, 1 - 1e-4)
    points = {
        symbol: float(side.low) + float(side.high - side.low) * share
        for (symbol, side), share in zip(box.items(), shares, strict=True)
    }
    values = evaluate(expr, points, 2)
    noise = 1e-7 * np.median(np.abs(values))
    if not np.all(np.isfinite(values)) or (values.min() < -noise and values.max() > noise):
        return Signs.ANY
    if len(box) > 1:
        return _by_factors(expr, box)
    ((variable, side),) = box.items()
    return _on_line(expr, variable, side, points[variable][np.abs(values).argmin(), 0])


def _on_box(expr: Expr, case: Case) -> tuple[Expr, Box]:
    """Put each coordinate of ``P`` as a share of what the earlier ones leave."""
    box: Box = {}
    images, left = {}, S.One
    symbols = list(ordered(symbols_of(expr)))
    named = [symbol for symbol in symbols if owner(symbol) == P]
    for k, coordinate in enumerate(named, start=1):
        share = S.One if k == case.n else Symbol(f"share{k}_", positive=True)
        images[coordinate], left = left * share, left * (1 - share)
        if k != case.n:
            closed = case.n is None and k == len(named) > 1
            box[share] = Range(0, 1, high_closed=True) if closed else OPEN_UNIT
    box |= {symbol: bounds(symbol, case) for symbol in symbols if symbol not in named}
    return substitute(expr, images), box


def _on_line(expr: Expr, variable: Symbol, side: Range, lowest: float) -> Signs:
    """Cut a range where the function may vanish, and measure the distance from each cut."""
    guesses = (Fraction(lowest).limit_denominator(q) for q in (10, _SIMPLEST_DENOMINATOR))
    cuts = {side.low, side.high}
    cuts |= {c for c in guesses if c in side and substitute(expr, {variable: to_rational(c)}) == 0}
    distance = Symbol("distance_", positive=True)
    found = [_at(expr, {variable: cut}) for cut in cuts if cut in side]
    for low, high in pairwise(sorted(cuts)):
        half = {distance: Range(0, Fraction(high - low, 2), high_closed=True)}
        for image in (to_rational(low) + distance, to_rational(high) - distance):
            found.append(_by_factors(substitute(expr, {variable: image}), half))
            if found[-1] == Signs.ANY:
                return Signs.ANY
    return union(found)


def _case(box: Box) -> Case:
    return Case(None, {**cases_of(Given())[0].ranges, **box}, {})


def _at(expr: Expr, point: dict[Symbol, Fraction]) -> Signs:
    value = substitute(expr, {symbol: to_rational(entry) for symbol, entry in point.items()})
    return signs_in(value, _case({})) if value.is_finite else Signs.ANY


def _by_factors(expr: Expr, box: Box) -> Signs:
    """Clear denominators and common factors first, which are what is singular at the edges."""
    try:
        ring = Ring([expr])
        top, bottom = map(factored, ring.ratio(expr))
    except NoRatioError:
        return _by_halving(expr, box)
    signs = Signs.of(top[0] * bottom[0])
    for factors, side in ((top[1], 1), (bottom[1], -1)):
        for polynomial, power in factors:
            factor = ring.expression(polynomial)
            found = signs_in(factor, _case(box))
            if not found.is_sharp:
                found &= _by_halving(factor, box)
            signs *= found ** (side * int(power))
    return signs


def _by_halving(expr: Expr, box: Box) -> Signs:
    """Prove that ``expr`` has everywhere the strict sign that it has at the centre."""
    unit = bounds(expr, _centre(box)).signs
    if unit not in (Signs.POSITIVE, Signs.NEGATIVE):
        return Signs.ANY
    slopes = {variable: derivative(expr, variable) for variable in box}
    contact = _first_moving_derivative(expr, box)
    cost = sum(1 for part in (expr, expr, *slopes.values()) for _ in subexpressions(part))
    pending = deque([box])
    for _ in range(MOST_WORK // cost):
        if not pending:
            break
        part = pending.popleft()
        case = _case(part)
        if bounds(expr, case).signs == unit:
            continue
        at_contact = contact is not None and all(side.low == 0 for side in part.values())
        if at_contact and bounds(contact, case).signs == unit:
            continue
        middle = bounds(expr, _centre(part))
        if middle.signs != unit:
            return Signs.ANY
        if _by_mean_value(expr, middle, slopes, part, case) != unit:
            pending.extend(_halves(part, box))
    return Signs.ANY if pending else unit


def _by_mean_value(
    expr: Expr, middle: Range, slopes: dict[Symbol, Expr], box: Box, case: Case
) -> Signs:
    if not bounds(expr, case).is_bounded:
        return Signs.ANY  # There may be a pole inside.
    changes = (
        bounds(slopes[variable], case) * (side + Range.point(-side.inner_point))
        for variable, side in box.items()
    )
    return reduce(operator.add, changes, middle).signs


def _first_moving_derivative(expr: Expr, box: Box) -> Expr | None:
    """If ``expr`` vanishes at the distance 0, return a derivative whose sign it takes nearby."""
    if len(box) > 1:
        return None
    (distance,) = box
    for order in range(_HIGHEST_CONTACT):
        if _at(expr, {distance: Fraction(0)}) != Signs.ZERO:
            return expr if order else None
        expr = derivative(expr, distance)
    return None


def _centre(box: Box) -> Case:
    return _case({variable: Range.point(side.inner_point) for variable, side in box.items()})


def _halves(part: Box, whole: Box) -> Iterator[Box]:
    def share(variable: Symbol) -> Fraction:
        side, full = part[variable], whole[variable]
        return Fraction(side.high - side.low) / (full.high - full.low or 1)

    variable = max(part, key=share)
    side = part[variable]
    for half in (
        Range.closed(side.low, side.inner_point),
        Range.closed(side.inner_point, side.high),
    ):
        yield {**part, variable: half & side}
