"""The range of an expression, by interval arithmetic and what is known of the simplex."""

from __future__ import annotations

import operator
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache, reduce
from math import ceil, floor, inf

import sympy
from flint import arb
from sympy import Add, Expr, Mul, Piecewise, S, Symbol, log

from symloss.algebra.decide.facts import Case, cases_of
from symloss.algebra.decide.ranges import (
    NONNEGATIVE,
    OPEN_UNIT,
    POSITIVE,
    REALS,
    End,
    Range,
    ball_at,
)
from symloss.algebra.given import Given
from symloss.exact.conversions import to_fraction
from symloss.nodes import (
    INDEX,
    Argmax,
    Coordinate,
    Entry,
    ExtremeOver,
    Extremum,
    Indicator,
    Lead,
    N,
    Named,
    P,
    ProductOver,
    Q,
    Root,
    RunningSum,
    Share,
    Stack,
    SumOver,
    Within,
    cumulative,
    owner,
)

SIMPLEX_VECTORS = (P, Q)
_UNIT = Range.closed(0, 1)
_ONE = Range.point(1)
_PI = Range.around(arb.pi())
_HALF_TURN = Range.closed(-_PI.high / 2, _PI.high / 2)

INCREASING: dict[type, tuple[Callable[[arb], arb], Range, Range]] = {
    sympy.exp: (arb.exp, REALS, POSITIVE),
    sympy.log: (arb.log, POSITIVE, REALS),
    sympy.sinh: (arb.sinh, REALS, REALS),
    sympy.tanh: (arb.tanh, REALS, Range(-1, 1)),
    sympy.asin: (arb.asin, Range.closed(-1, 1), _HALF_TURN),
    sympy.atan: (arb.atan, REALS, _HALF_TURN),
    sympy.asinh: (arb.asinh, REALS, REALS),
    sympy.acosh: (arb.acosh, Range.closed(1, inf), NONNEGATIVE),
    sympy.atanh: (arb.atanh, Range(-1, 1), REALS),
    sympy.erf: (arb.erf, REALS, Range(-1, 1)),
    sympy.LambertW: (arb.lambertw, REALS, Range.closed(-1, inf)),
}
"""Strictly increasing functions of one argument, with ranges that hold their domains and images."""


def range_of(expr: Expr, given: Given) -> Range:
    """Return a range that holds every real value of every entry of ``expr``."""
    return Range.hull([bounds(S(expr), case) for case in cases_of(given)] or [REALS])


@lru_cache(maxsize=1 << 14)
def bounds(expr: Expr, case: Case) -> Range:
    """Return the range of ``expr`` in one case."""
    found = _computed(expr, case) & case.ranges.get(expr, REALS)
    return REALS if found.is_empty else found


def _computed(expr: Expr, case: Case) -> Range:
    def of(part: Expr) -> Range:
        return bounds(part, case)

    args = expr.args
    match expr:
        case sympy.Rational():
            return Range.point(to_fraction(expr))
        case sympy.Float():
            return of(sympy.Rational(expr))
        case Symbol():
            return _of_symbol(expr, case)
        case Add():
            return _of_sum(expr, case)
        case Mul():
            return reduce(operator.mul, map(of, args)) & _of_damped_logarithm(expr, case)
        case sympy.Pow():
            return _of_power(of(expr.base), of(expr.exp))
        case Named():
            return of(expr.body)
        case Stack():
            return Range.hull(map(of, args))
        case Piecewise():
            return Range.hull(of(piece) for piece, _ in args)
        case Within():
            return Range.hull([of(args[0]), Range.point(0)])
        case Entry():
            return of(args[0]) & _of_cumulative_entry(expr, case)
        case ExtremeOver():
            return of(expr.body) & _of_extreme_share(expr, case)
        case Extremum():
            flip = Range.point(expr.sign)
            return reduce(Range.largest, (of(arg) * flip for arg in args)) * flip
        case SumOver():
            return _of_total(expr.body, case)
        case RunningSum():
            part = of(expr.body) * Range.closed(1, of(N).high)
            return part & _UNIT if expr.body in SIMPLEX_VECTORS else part
        case ProductOver():
            return _of_product(of(expr.body), of(N))
        case Share() | Lead() | Indicator() | Argmax():
            return _UNIT
        case Root():
            return Range.closed(of(expr.lower).low, of(expr.upper).high)
        case sympy.Function() if len(args) == 1:
            return _of_function(expr, case)
    return {S.Pi: _PI, S.Exp1: Range.around(arb.const_e())}.get(expr) or _declared(expr)


def _declared(expr: Expr) -> Range:
    if expr.is_positive:
        return Range.closed(1, inf) if expr.is_integer else POSITIVE
    if expr.is_nonnegative:
        return NONNEGATIVE
    return -POSITIVE if expr.is_negative else -NONNEGATIVE if expr.is_nonpositive else REALS


def _of_symbol(symbol: Symbol, case: Case) -> Range:
    if owner(symbol) in SIMPLEX_VECTORS:
        return OPEN_UNIT & case.ranges.get(owner(symbol), REALS)
    if symbol == INDEX:
        return Range.closed(1, case.ranges[N].high)
    return _declared(symbol) & case.ranges.get(owner(symbol), REALS)


def _of_sum(expr: Add, case: Case) -> Range:
    """Add the terms, taking those that are linear on a simplex together."""
    total = Range.point(0)
    weights: dict[Symbol, list[End]] = {}
    for term in expr.args:
        weight, rest = term.as_coeff_Mul(rational=True)
        if isinstance(rest, Coordinate) and rest.vector in SIMPLEX_VECTORS:
            weights.setdefault(rest.vector, []).append(to_fraction(weight))
        else:
            total += bounds(term, case)
    for found in weights.values():
        corners = found if len(found) == case.n else [*found, 0]
        low, high = min(corners), max(corners)
        # With n unknown, the coordinates that are named may be all that there are.
        flat = low == high or (case.n is None and len(found) > 1 and len(set(found)) == 1)
        total += Range(low, high, flat and low == found[0], flat and high == found[0])
    return total & reduce(operator.add, (bounds(term, case) for term in expr.args))


def _of_damped_logarithm(expr: Mul, case: Case) -> Range:
    """Bound a multiple of ``z**a * log(z)**k`` for z near 0, where it is 0 times infinity."""
    powers = dict(factor.as_base_exp() for factor in expr.args)
    for factor, k in powers.items():
        if not (isinstance(factor, log) and k.is_Integer and k > 0):
            continue
        z = factor.args[0]
        a, values = powers.get(z, S.Zero), bounds(z, case)
        if a.is_Rational and a > 0 and values.low == 0 and values.high <= 1:
            # Its size rises until z = exp(-k/a), and falls from there to z = 1.
            peak, end = bounds(sympy.exp(-k / a), case), Range.point(values.high)
            top = end if values.high < peak.low else peak
            size = top ** to_fraction(a) * abs(top.through(*INCREASING[log])) ** int(k)
            product = Range(0, size.high, 1 in values, True) * Range.point((-1) ** int(k))
            return product * bounds(expr / (z**a * factor**k), case)
    return REALS


def _of_power(base: Range, exponent: Range) -> Range:
    if exponent.low == exponent.high:
        return base**exponent.low
    if base.low < 0:
        return REALS
    logarithm = base.through(*INCREASING[log])
    inside = (logarithm * exponent).through(*INCREASING[sympy.exp])
    if 0 not in base:
        return inside
    return Range.hull([inside, Range.point(0), *([_ONE] if 0 in exponent else [])])


def _of_product(factor: Range, count: Range) -> Range:
    """The factors differ, so an even count of them may have either sign."""
    if factor.low >= 0:
        return _of_power(factor, count)
    sizes = _of_power(abs(factor), count)
    if factor.high <= 0 and count.low == count.high:
        return -sizes if count.low % 2 else sizes
    return Range.hull([sizes, -sizes])


def _of_extreme_share(expr: ExtremeOver, case: Case) -> Range:
    if expr.body not in SIMPLEX_VECTORS:
        return REALS
    share = case.ranges[N].reciprocal()
    return Range.closed(share.low, 1) if expr.sign > 0 else Range.closed(0, share.high)


def _of_cumulative_entry(expr: Entry, case: Case) -> Range:
    if expr.args[0] not in map(cumulative, SIMPLEX_VECTORS):
        return REALS
    beyond = bounds(N - expr.args[1], case)
    return _ONE if beyond.high == 0 else OPEN_UNIT if beyond.low > 0 else REALS


def _of_total(body: Expr, case: Case) -> Range:
    if isinstance(body, Share | Argmax):
        return _ONE
    if isinstance(body, Stack):
        return reduce(operator.add, (bounds(entry, case) for entry in body.args))
    if isinstance(body, Within):
        return _of_partial_total(body, case)
    found = bounds(body, case) * case.ranges[N]
    for vector in SIMPLEX_VECTORS:
        base, exponent = body.as_base_exp()
        if base == vector:
            found &= _of_power_sum(bounds(exponent - 1, case), case)
        elif body.has(vector):
            # The sum is a mean of body/vector, with the vector for weights.
            found &= bounds(Add(*(term / vector for term in Add.make_args(body))), case)
    if body == P * log(P) and case.n is not None:
        found &= Range.closed(-bounds(log(case.n), case).high, 0)
    return found


def _of_partial_total(part: Within, case: Case) -> Range:
    body, first, last = part.args
    count, most = bounds(last - first + 1, case), case.ranges[N].high
    inside = count.low >= 1 and bounds(first, case).low >= 1 and bounds(N - last, case).low >= 0
    inside &= bool(first.is_integer and last.is_integer)
    found = bounds(body, case) * (count if inside else Range.closed(0, most))
    if body not in SIMPLEX_VECTORS:
        return found
    return found & Range(0, 1, True, bounds(N - last + first, case).low < 2)


def _of_power_sum(excess: Range, case: Case) -> Range:
    """Bound the sum of ``p**(1 + excess)``, by its values at a vertex and at the centre."""
    mean = _of_power(OPEN_UNIT, excess)
    uniform = _of_power(case.ranges[N], -excess)
    if excess.low >= 0:
        return mean & Range.closed(uniform.low, 1)
    return mean & Range.closed(1, uniform.high) if excess.low >= -1 and excess.high <= 0 else mean


def _of_function(expr: Expr, case: Case) -> Range:
    inner = bounds(expr.args[0], case)
    if expr.func in INCREASING:
        return inner.through(*INCREASING[expr.func])
    match expr:
        case sympy.Abs():
            return abs(inner)
        case sympy.sign():
            units = inner.signs.units
            return Range.closed(units[0], units[-1])
        case sympy.cosh():
            return abs(inner).through(arb.cosh, NONNEGATIVE, Range.closed(1, inf))
        case sympy.erfc():
            return (-inner).through(lambda z: (-z).erfc(), REALS, Range(0, 2))
        case sympy.acos():
            image = Range.closed(0, _PI.high)
            return (-inner).through(lambda z: (-z).acos(), Range.closed(-1, 1), image)
        case sympy.tan():
            return bounds(sympy.sin(expr.args[0]) / sympy.cos(expr.args[0]), case)
        case sympy.sin() | sympy.cos():
            turns = bounds(Add(*(term / S.Pi for term in Add.make_args(expr.args[0]))), case)
            phase = Fraction(1, 2) if isinstance(expr, sympy.sin) else 0
            return _of_cosine(turns + Range.point(-phase))
    return _declared(expr)


def _of_cosine(turns: Range) -> Range:
    """Return the range of ``cos(pi*t)``, which is monotone between whole numbers."""
    if not turns.is_bounded or turns.high - turns.low > 2:
        return Range.closed(-1, 1)
    ends = [((-1) ** (k % 2), True) for k in range(floor(turns.low) + 1, ceil(turns.high))]
    for end, closed in turns.ends:
        value = Range.around(ball_at(end).cos_pi())
        ends += [(value.low, closed), (value.high, closed)]
    return Range.spanning(ends) & Range.closed(-1, 1)
