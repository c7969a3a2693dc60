"""A ``Given`` as cases, in each of which quantities have ranges and signs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, product
from math import inf

from sympy import Abs, Add, And, Expr, Not, Or, Rational, S, Symbol, ordered
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symloss.algebra.decide.ranges import REALS, Range
from symloss.algebra.decide.rational import NoRatioError, Ring, factored
from symloss.algebra.decide.signs import RELATIONS, Signs
from symloss.algebra.given import Given
from symloss.exact.conversions import to_fmpq, to_fraction
from symloss.nodes import N, is_vector

_MOST_CASES = 32
_DIGITS = 20
_SIDES = {
    values.signs: values
    for side in (Range(0, inf), Range.closed(0, inf), Range.point(0))
    for values in (side, -side)
}

Fact = tuple[Expr, Range | Signs]


@dataclass(frozen=True, eq=False)
class Case:
    """Assumptions with no alternatives among them. Caches compare them by identity."""

    n: int | None
    ranges: dict[Expr, Range]
    gaps: dict[Expr, Signs]
    """The signs of expressions that are no function of one quantity."""


@lru_cache(maxsize=1024)
def cases_of(given: Given) -> tuple[Case, ...]:
    """Return cases that cover all that ``given`` allows. None means that it is contradictory."""
    classes = Range.closed(2, inf) if given.n is None else Range.point(given.n)
    found = []
    for facts in _alternatives(given.sized(given.condition)):
        ranges: dict[Expr, Range] = {N: classes}
        gaps: dict[Expr, Signs] = {}
        for quantity, known in facts:
            if isinstance(known, Range):
                ranges[quantity] = ranges.get(quantity, REALS) & known
            else:
                gaps[quantity] = gaps.get(quantity, Signs.ANY) & known
        _pass_along(ranges, gaps)
        if all(gaps.values()) and not any(values.is_empty for values in ranges.values()):
            found.append(Case(given.n, ranges, gaps))
    return tuple(found)


def _pass_along(ranges: dict[Expr, Range], gaps: dict[Expr, Signs]) -> None:
    """Carry bounds along a chain such as ``0 < a < b < 1``, from each symbol to the next."""
    links = []
    for gap, signs in gaps.items():
        constant, rest = gap.as_coeff_Add(rational=True)
        terms = [term.as_coeff_Mul(rational=True) for term in Add.make_args(rest)]
        if len(terms) == 2 and all(part.is_Symbol for _, part in terms) and signs in _SIDES:
            room = _SIDES[signs] + Range.point(-to_fraction(constant))
            links += [(room, terms[0], terms[1]), (room, terms[1], terms[0])]
    for room, (scale, own), (weight, other) in links * (len(links) // 2):
        known = ranges.get(other, REALS)
        if not known.is_empty:
            left = room + known * Range.point(-to_fraction(weight))
            if (found := left * Range.point(1 / to_fraction(scale))) != REALS:
                ranges[own] = ranges.get(own, REALS) & found


def _alternatives(condition: Boolean) -> list[list[Fact]]:
    """Return a disjunctive form of ``condition``, or of something weaker."""
    if condition is S.false:
        return []
    if isinstance(condition, And):
        found: list[list[Fact]] = [[]]
        for options in map(_alternatives, ordered(condition.args)):
            if len(found) * len(options) <= _MOST_CASES:
                found = [left + right for left, right in product(found, options)]
        return found
    if isinstance(condition, Not) and isinstance(condition.args[0], And | Or):
        return _alternatives(condition.to_nnf(simplify=False))
    if isinstance(condition, Or):
        found = [facts for part in ordered(condition.args) for facts in _alternatives(part)]
    elif isinstance(condition, Relational):
        found = _solved(condition.lhs - condition.rhs, RELATIONS[condition.rel_op])
    else:
        return [[]]
    if len(found) > 1 and is_vector(condition):
        # Different entries may take different alternatives.
        if isinstance(condition, Relational):
            return [[(condition.lhs - condition.rhs, RELATIONS[condition.rel_op])]]
        return [[]]
    return found


def _solved(gap: Expr, allowed: Signs) -> list[list[Fact]]:
    if gap.has(S.Infinity, S.NegativeInfinity):
        return [[]]
    solution = solve_for_quantity(gap, allowed)
    if solution is None:
        return [[(gap, allowed), *_rounded_outwards(gap, allowed)]]
    quantity, ranges = solution
    if isinstance(quantity, Abs) and isinstance(quantity.args[0], Symbol):
        sizes = [values & abs(REALS) for values in ranges]
        return [[(quantity.args[0], side)] for size in sizes for side in (size, -size)]
    return [[(quantity, values)] for values in ranges]


def _rounded_outwards(gap: Expr, allowed: Signs) -> Iterator[Fact]:
    """Yield a rational bound that follows from one such as ``a > sqrt(2)``."""
    constant, rest = gap.as_independent(*gap.free_symbols, as_Add=True)
    scale, part = rest.as_coeff_Mul(rational=True)
    if part.is_Symbol and constant.is_number and allowed in _SIDES:
        level = -constant.evalf(_DIGITS)
        if level.is_Float and abs(level) < 10**_DIGITS:
            middle = to_fraction(Rational(level))
            slack = abs(middle) / 10 ** (_DIGITS // 2)
            room = _SIDES[allowed] + Range.closed(middle - slack, middle + slack)
            yield part, room * Range.point(1 / to_fraction(scale))


def solve_for_quantity(gap: Expr, allowed: Signs) -> tuple[Expr, list[Range]] | None:
    """Solve for the one quantity that ``gap`` is a rational function of, if its roots are too."""
    try:
        ring = Ring([gap])
        top, bottom = ring.ratio(gap)
    except NoRatioError:
        return None
    factors = [factor for factor, _ in factored(top * bottom)[1]]
    if len(ring.generators) != 1 or any(factor.total_degree() > 1 for factor in factors):
        return None
    roots = sorted(to_fraction(-factor(0) / factor.leading_coefficient()) for factor in factors)
    ranges: list[Range] = []
    for cell in _cells_between(roots):
        point = to_fmpq(cell.inner_point)
        if bottom(point) != 0 and Signs.of(top(point) * bottom(point)) in allowed:
            ranges = joined([*ranges, cell])
    return ring.generators[0], ranges


def _cells_between(points: list) -> Iterator[Range]:
    """Yield the sorted ``points`` and the open intervals around them, from left to right."""
    for low, high in pairwise([-inf, *points, inf]):
        yield Range(low, high)
        if high != inf:
            yield Range.point(high)


def joined(ranges: list[Range]) -> list[Range]:
    """Return the union of ``ranges``, as few ranges in order."""
    found: list[Range] = []
    for part in sorted(ranges, key=lambda values: (values.low, not values.low_closed)):
        last = found[-1] if found else None
        if last and (part.low < last.high or part.low in last or last.high in part):
            found[-1] = Range.hull([last, part])
        else:
            found.append(part)
    return found
