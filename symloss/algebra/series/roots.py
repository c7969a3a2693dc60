"""The limit of a root as its equation moves, from the signs of the residual beside it."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import cmp_to_key

from sympy import And, Expr, Rational, S, Symbol, ordered, sign

from symloss.algebra.kinks import NOT_SMOOTH
from symloss.algebra.series.arithmetic import LENGTHS
from symloss.algebra.series.moving import Moving, leading, term
from symloss.algebra.series.terms import (
    SLOW,
    SMALL,
    UNIT,
    CancelledError,
    NoLimitError,
    Scale,
    Series,
    constant,
)
from symloss.errors import SymlossError
from symloss.nodes import (
    Binder,
    Extremum,
    Root,
    contains,
    depends_on,
    fresh,
    is_vector,
    owner,
    sign_of_number,
    subexpressions,
    symbols_of,
)

_NEAR = Rational(1, 10**9)
_LARGEST_DENOMINATOR = 1000
_MOST_TRIALS = 8
_MOST_KINKS = 12
_UNKNOWN = "the root of its equation has no known limit there"


def root_series(at: Moving, root: Root, position: int) -> Series:
    """Return the root's limit; and how it gets there, once a short series has not been enough."""
    limit = _Frame(at, root, position, S.Zero, UNIT).limit()
    if limit.is_infinite:
        return _departure(at, root, position, limit)
    if at.using.length > LENGTHS[0] and not contains(limit, Binder):
        with suppress(NoLimitError):
            return at.using.sum([constant(limit), _departure(at, root, position, limit)])
    return leading(limit, UNIT)


def _departure(at: Moving, root: Root, position: int, limit: Expr) -> Series:
    """Return the root minus any finite limit, by a search for the power of t in the Farey tree."""
    origin, way = (S.Zero, -1) if limit.is_infinite else (limit, 1)
    frame, small, slow = _Frame(at, root, position, origin, UNIT), SMALL**way, SLOW**way
    side = int(sign(limit)) if limit.is_infinite else frame.side_of(Series())
    if side == 0:
        return Series()
    (a, b), (c, d) = (0, 1), (1, 0)
    for _ in range(_MOST_TRIALS):
        unit = small ** Rational(a + c, b + d)
        if frame.side_of(term(S(side), unit * slow**-1)) == side * way:
            c, d = a + c, b + d
        elif frame.side_of(term(S(side), unit * slow)) != side * way:
            a, b = a + c, b + d
        else:
            return leading(side * _Frame(at, root, position, origin, unit, side).limit(), unit)
    if limit.is_infinite:
        raise NoLimitError("its root runs off to infinity")
    if d == 0:
        return Series(error=SMALL**a)
    return at.rates.between(SMALL ** Rational(a, b) * SLOW, SMALL ** Rational(c, d)).times(S(side))


@dataclass(frozen=True)
class _Frame:
    """A root, measured from ``origin`` in steps of ``direction * unit``."""

    at: Moving
    root: Root
    position: int
    origin: Expr
    unit: Scale
    direction: int = 1

    def limit(self) -> Expr:
        low, high = self._bracket()
        if low == high:
            return low
        for end, inwards in ((low, 1), (high, -1)):
            try:
                if self.side_of(self._beside(end, inwards)) == -inwards:
                    return end
            except NoLimitError as error:
                is_short = isinstance(error, CancelledError) and self.at.using.length == LENGTHS[0]
                if is_short and not contains(self.root.residual, Binder):
                    raise
        # A root within a root is too slow to solve for, if it runs off towards an end.
        is_nested = contains(self.root.residual, Binder) and high.is_number
        if is_nested and high.is_finite and self.side_of(constant(low + (high - low) / 50)) != 1:
            raise NoLimitError(_UNKNOWN)
        return self._inside(low, high)

    def _inside(self, low: Expr, high: Expr) -> Expr:
        """Solve the limiting equation, and check that the root does tend to that solution."""
        like = Symbol("t", positive=True) if low.is_nonnegative else Symbol("t", real=True)
        unknown = fresh(like)
        ends = ((low, low < unknown), (high, unknown < high))
        within = And(*(test for end, test in ends if end.is_finite and not contains(end, Binder)))
        there = self.at.binding(self.root.bound, self._place(constant(unknown)), within)
        _, residual, _ = there.using.factored(there.at(self.root.residual, self.position))
        if not depends_on(residual, unknown):
            raise NoLimitError(_UNKNOWN)
        # The residual may tend to 0 on a whole interval, which then ends at a kink.
        for kink in _kinks(residual, unknown):
            if self._is_at(kink):
                return kink
        candidate = Root(unknown, self.direction * residual, low, high)
        is_sure = not contains(residual, *NOT_SMOOTH, Binder)
        if not symbols_of(candidate):
            return self._confirmed(candidate, is_sure)
        # An enclosing root's own check comes back here with numbers. A program has no such check.
        outer = (s.name.startswith("_") and not is_vector(owner(s)) for s in symbols_of(candidate))
        if is_sure or all(outer):
            return candidate
        raise NoLimitError(_UNKNOWN)

    def side_of(self, point: Series) -> int:
        """Return 1 if the root is beyond ``point``, -1 if it is before, and 0 if it is there."""
        at, place = self.at, self._place(point)
        for end, outwards in ((self.root.lower, -1), (self.root.upper, 1)):
            if (
                not end.is_infinite
                and at.using.compare(place, at.at(end, self.position)) != -outwards
            ):
                return -outwards * self.direction
        there = at.binding(self.root.bound, place)
        return -self.direction * there.using.sign(there.at(self.root.residual, self.position))

    def _place(self, point: Series) -> Series:
        return self.at.using.sum([constant(self.origin), point.times(S(self.direction), self.unit)])

    def _bracket(self) -> tuple[Expr, Expr]:
        if self.unit != UNIT:
            return S.Zero, S.Infinity
        low, high = self.root.lower, self.root.upper
        return tuple(e if e.is_infinite else self.at.limit(e, self.position) for e in (low, high))

    def _beside(self, point: Expr, side: int) -> Series:
        """Return a point that nears another too slowly for anything else to notice."""
        if point.is_infinite:
            return term(S(-side), SLOW**-1)
        return self.at.using.sum([constant(point), term(S(side), SLOW)])

    def _confirmed(self, candidate: Root, is_sure: bool) -> Expr:
        """Return the candidate if the root tends to it: as a fraction, if it is one."""
        try:
            estimate = Rational(candidate.evalf(15))
        except (SymlossError, TypeError):
            raise NoLimitError(_UNKNOWN) from None
        step = _NEAR * (abs(estimate) or 1)
        sides = (self.side_of(constant(estimate + side * step)) == -side for side in (-1, 1))
        if not (is_sure or all(sides)):
            raise NoLimitError(_UNKNOWN)
        fraction = estimate.limit_denominator(_LARGEST_DENOMINATOR)
        return fraction if abs(fraction - estimate) < step and self._is_at(fraction) else candidate

    def _is_at(self, point: Expr) -> bool:
        """Say whether the residual tends to 0 at ``point``, with the right signs beside it."""
        try:
            there = self.at.binding(self.root.bound, self._place(constant(point)))
            if not there.using.signs.vanishes(there.limit(self.root.residual, self.position)):
                return False
        except NoLimitError:
            return False
        sides = []
        for side in (-1, 1):
            with suppress(CancelledError):
                sides.append(-side * self.side_of(self._beside(point, side)))
        if not sides:
            raise CancelledError
        return 1 in sides and -1 not in sides


def _kinks(residual: Expr, unknown: Symbol) -> list[Expr]:
    """Return the least few numbers at which a maximum or minimum switches between two pieces."""
    found = set()
    for node in subexpressions(residual):
        if isinstance(node, Extremum) and symbols_of(node) == {unknown}:
            gap = (node.args[0] - node.args[1]).as_numer_denom()[0].as_poly(unknown)
            if gap is not None and gap.degree() == 1:
                found.add(-gap.nth(0) / gap.nth(1))
    numbers = (kink for kink in ordered(found) if sign_of_number(kink) is not None)
    return sorted(numbers, key=cmp_to_key(_order))[:_MOST_KINKS]


def _order(first: Expr, second: Expr) -> int:
    """Sympy cannot compare numbers that hold a root or a program."""
    return sign_of_number(first - second) or 0
