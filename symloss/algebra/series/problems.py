"""Roots and convex programs, at a point whose entries are known."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sympy import Abs, Add, And, Expr, Piecewise, Rational, S, Symbol

from symloss.algebra.series.arithmetic import Arithmetic
from symloss.algebra.series.classwise import Classwise
from symloss.algebra.series.signs import JUMPS, SignOracle
from symloss.algebra.series.terms import (
    SLOW,
    SMALL,
    UNIT,
    VANISHING,
    NoLimitError,
    Scale,
    Series,
    constant,
)
from symloss.nodes import (
    INDEX,
    Argmax,
    Binder,
    Entry,
    ExtremeOver,
    Extremum,
    N,
    Optimum,
    P,
    Program,
    Root,
    Stack,
    Vector,
    contains,
    depends_on,
    fresh,
    owner,
    substitute,
    symbols_of,
)

_KINKS = (*JUMPS, Abs, Extremum, ExtremeOver)
_NEAR = Rational(1, 10**9)


@dataclass
class Rates:
    """Stand-ins for the rate at which a solution tends to 0, where only bounds on it are known.

    A limit is trusted only if it is the same at the slow extreme and at the fast one.
    """

    is_fast: bool = False
    is_used: bool = False

    def between(self, slow: Scale, fast: Scale) -> Series:
        self.is_used = True
        return _term(S.One, fast if self.is_fast else slow)


class WithProblems(Classwise):
    """Leaves each problem unsolved, with the numbers put in. On a boundary it is another problem."""

    def __init__(
        self,
        using: Arithmetic,
        vectors: Mapping[Symbol, Sequence[Series]],
        scalars: Mapping[Symbol, Series],
        n: int,
        rates: Rates,
    ) -> None:
        super().__init__(using, vectors, scalars, n)
        self.rates = rates

    def over_classes(self, node: Expr, position: int) -> Series:
        if not isinstance(node, Root | Program):
            return super().over_classes(node, position)
        problem = self.remembered(node, lambda: self._with_numbers(node))
        if problem is not None:
            return constant(Entry(problem, position))
        if isinstance(node, Root):
            return self._moving_root(node, position)
        value, point = self.remembered(node.args, lambda: self._moving_program(node))
        if isinstance(node, Optimum):
            return value
        if point is None:
            raise NoLimitError("the solution of its convex program has no known limit there")
        return point[position - 1]

    def _inputs(self, expr: Expr) -> dict[Symbol, list[Series]]:
        symbols = {owner(symbol) for symbol in symbols_of(expr)} - {INDEX, N}
        known = (s for s in symbols if s in self.vectors or s in self.values)
        return {s: self.entries(s) if isinstance(s, Vector) else [self.at(s)] for s in known}

    def _with_numbers(self, node: Expr) -> Expr | None:
        """Put in the point, unless it moves."""
        values: dict[Symbol, Any] = {}
        for symbol, entries in self._inputs(node).items():
            numbers = [entry.value for entry in entries]
            if None in numbers:
                return None
            values[symbol] = Stack.listing(numbers) if isinstance(symbol, Vector) else numbers[0]
        return substitute(substitute(node, values), {N: self.n})

    def _with(self, symbol: Symbol, value: Any, condition: Any = True) -> WithProblems:
        """Start again, knowing the series of a bound variable and a condition on what it holds."""
        old = self.using.signs
        using = type(self.using)(
            SignOracle(old.given.also(condition), old.assumed, old.pinned), self.using.length
        )
        if isinstance(symbol, Vector):
            return WithProblems(
                using, {**self.vectors, symbol: value}, self.values, self.n, self.rates
            )
        return WithProblems(using, self.vectors, {**self.values, symbol: value}, self.n, self.rates)

    def _moving_root(self, root: Root, position: int) -> Series:
        limit = self._root_in_units(root, position, UNIT)
        if limit.is_infinite:
            raise NoLimitError("its root runs off to infinity")
        if limit is not S.Zero or not root.lower.is_nonnegative:
            return _term(limit, UNIT, is_exact=False)
        slope = self._root_in_units(root, position, SMALL)
        if slope is S.Infinity:
            return self.rates.between(SLOW, SMALL * SLOW**-1)
        return _term(slope, SMALL, is_exact=False)

    def _root_in_units(self, root: Root, position: int, unit: Scale) -> Expr:
        """Return the limit of ``root / unit``."""
        low, high = (
            end
            if end.is_infinite
            else self.using.limit(self.at(end, position).times(S.One, unit**-1))
            for end in (root.lower, root.upper)
        )
        if low == high:
            return low

        def sign_at(point: Series) -> int:
            there = self._with(root.bound, point.times(S.One, unit))
            return there.using.sign(there.at(root.residual, position))

        for end, side in ((low, 1), (high, -1)):
            try:
                if side * sign_at(self._beside(end, side)) > 0:
                    return end
            except NoLimitError:
                continue
        for candidate, is_sure in self._limiting_roots(root, position, unit, low, high):
            if is_sure or self._is_crossing(candidate, sign_at):
                return candidate
        raise NoLimitError("the root of its equation has no known limit there")

    def _beside(self, end: Expr, side: int) -> Series:
        """Return a point that nears ``end`` too slowly for anything else to notice."""
        if end.is_infinite:
            return _term(S(-side), SLOW**-1)
        return self.using.sum([constant(end), _term(S(side), SLOW)])

    def _limiting_roots(
        self, root: Root, position: int, unit: Scale, low: Expr, high: Expr
    ) -> Iterator[tuple[Expr, bool]]:
        """Yield each end of the set on which the residual tends to 0, and if it is a lone point."""
        unknown = fresh(
            Symbol("t", positive=True) if low.is_nonnegative else Symbol("t", real=True)
        )
        ends = ((low, low < unknown), (high, unknown < high))
        within = And(*(test for end, test in ends if end.is_finite and not contains(end, Binder)))
        residual = self._with(root.bound, _term(unknown, unit), within).limit(
            root.residual, position
        )
        if not depends_on(residual, unknown) or residual.has(S.Infinity, S.NegativeInfinity):
            return
        yield Root(unknown, residual, low, high), not contains(residual, *_KINKS, Binder)
        yield Root(unknown, Piecewise((residual, residual > 0), (-1, True)), low, high), False

    def _is_crossing(self, candidate: Root, sign_at: Any) -> bool:
        if symbols_of(candidate):
            # It is inside another root, whose check comes back here with numbers.
            return all(symbol.name.startswith("_") for symbol in symbols_of(candidate))
        middle = Rational(candidate.evalf(20))
        step = _NEAR * (abs(middle) or 1)
        sides = [(middle - step, candidate.lower, -1), (middle + step, candidate.upper, 1)]
        inside = ((point, side) for point, end, side in sides if side * (end - point) > 0)
        return all(sign_at(constant(point)) == side for point, side in inside)

    def _moving_program(self, node: Program) -> tuple[Series, list[Series] | None]:
        """Return the series of the greatest value, and of its point if that is known."""
        if self._number(node.args[3]) != self.n:
            raise NoLimitError("it holds a convex program over other classes")
        classes = range(1, self.n + 1)
        inputs = self._inputs(node.objective).values()
        masked = {
            k
            for entries in inputs
            for k, e in enumerate(entries, 1)
            if self.using.limit(e).is_infinite
        }
        costs = {k: self.limit(node.cost, k) for k in classes}
        free = [k for k in classes if costs[k] is S.Zero]
        if not free:
            return self._on_face(node, {k: costs[k] for k in classes if k not in masked}, UNIT)
        # The optimum runs to the face on which the cost vanishes.
        centre = {k: constant(Rational(1, len(free))) for k in free}
        there = self._near_face(node, centre, SMALL)
        height = there.at(node.objective)
        if self.using.decided(self.using.limit(height)) > 0:
            slopes = {
                k: self.using.limit(self.at(node.cost, k).times(S.One, SMALL**-1)) for k in free
            }
            return self._on_face(node, slopes, SMALL**-1)
        is_smooth = len(free) == 1 and not contains(node.objective, *_KINKS, Binder)
        small = self.rates.between(SLOW, SMALL**8)
        if self.using.limit(height.times(S.One, SMALL**-1)) is S.Infinity:
            point = [centre.get(k, small) for k in classes]
            value = self.rates.between(SLOW**-1, SMALL**-1 * SLOW)
            return value, point if is_smooth else None
        if len(free) > 1:
            raise NoLimitError("its convex program has no known limit on this face")
        return self._at_vertex(node, free[0], costs, small if is_smooth else None)

    def _near_face(self, node: Program, kept: Mapping[int, Series], scale: Scale) -> WithProblems:
        """Put the program's variable next to a face, with each other entry equal to ``scale``."""
        rest = self.using.sum([constant(1), _term(S(len(kept) - self.n), scale)])
        other = _term(S.One, scale)
        point = [
            self.using.product([kept[k], rest]) if k in kept else other
            for k in range(1, self.n + 1)
        ]
        return self._with(node.bound, point)

    def _on_face(
        self, node: Program, costs: Mapping[int, Expr], scale: Scale
    ) -> tuple[Series, list[Series]]:
        """Solve over the classes in ``costs`` alone. The value is then multiplied by ``scale``."""
        q = fresh(P)
        kept = dict(zip(costs, _distribution(q, len(costs)), strict=True))
        there = self._near_face(node, {k: constant(entry) for k, entry in kept.items()}, SMALL**2)
        value, point = _solved(q, there.limit(node.objective), costs)
        # A masked class is given less than any power of t; a dear one, any amount that vanishes.
        slow = SLOW if node.cost is not S.One else SMALL**8
        fast = Scale(((SMALL**-1, S.NegativeOne),))
        entries = [
            _term(point[k], UNIT, is_exact=False) if k in point else self.rates.between(slow, fast)
            for k in range(1, self.n + 1)
        ]
        return _term(value, scale, is_exact=False), entries

    def _at_vertex(
        self, node: Program, vertex: int, costs: Mapping[int, Expr], small: Series | None
    ) -> tuple[Series, list[Series] | None]:
        """Solve where objective and cost both vanish. By concavity the ratio peaks at the vertex."""
        others = {k: cost for k, cost in costs.items() if k != vertex}
        q = fresh(P)
        shares = dict(zip(others, _distribution(q, len(others)), strict=True))

        def leaving(direction: Mapping[int, Expr], step: Series) -> list[Series]:
            rest = self.using.sum([constant(1), -step])
            return [rest if k == vertex else step.times(direction[k]) for k in costs]

        there = self._with(node.bound, leaving(shares, _term(S.One, SMALL)))
        slope = there.using.limit(there.at(node.objective).times(S.One, SMALL**-1))
        value, direction = _solved(q, slope, others)
        return _term(value, UNIT, is_exact=False), small and leaving(direction, small)


def _term(coefficient: Expr, scale: Scale, *, is_exact: bool = True) -> Series:
    terms = constant(coefficient).times(S.One, scale).terms
    return Series(terms, None if is_exact else scale * VANISHING)


def _distribution(q: Vector, size: int) -> list[Expr]:
    """Return the entries of a point of a simplex, in a form that visibly sums to 1."""
    entries = q.coordinates(size)
    return [entry / Add(*entries) for entry in entries]


def _solved(q: Vector, objective: Expr, costs: Mapping[int, Expr]) -> tuple[Expr, dict[int, Expr]]:
    """Return the value and the point of a program in the coordinates of ``q``."""
    if len(costs) == 1:
        ((k, cost),) = costs.items()
        return objective / cost, {k: S.One}
    objective = objective.xreplace({Add(*q.coordinates(len(costs))): S.One})
    args = (q, objective, Stack(*costs.values()), len(costs))
    return Optimum(*args), {k: Entry(Argmax(*args), j) for j, k in enumerate(costs, start=1)}
