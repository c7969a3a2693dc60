"""Series class by class, at a point whose entries are known."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cmp_to_key
from itertools import groupby

from sympy import Basic, Expr, Rational, Symbol

from symloss.algebra.series.arithmetic import Arithmetic
from symloss.algebra.series.expansion import Expansion
from symloss.algebra.series.terms import NoLimitError, Series, UnknownSignError, constant
from symloss.errors import SymlossError
from symloss.nodes import (
    INDEX,
    Aggregate,
    Coordinate,
    Entry,
    ExtremeOver,
    Indicator,
    Lead,
    N,
    ProductOver,
    RunningSum,
    Share,
    Stack,
    SumOver,
    Vector,
    Within,
)


class Classwise(Expansion):
    """Expands inside out, in time about linear in ``n``. ``vectors`` has the series of entries."""

    def __init__(
        self,
        using: Arithmetic,
        vectors: Mapping[Symbol, Sequence[Series]],
        scalars: Mapping[Symbol, Series],
        n: int,
    ) -> None:
        super().__init__(using, {**scalars, N: constant(n)})
        self.vectors, self.n = vectors, n

    def is_fixed(self, node: Basic) -> bool:
        return node.is_Atom and not isinstance(node, Vector | Coordinate)

    def entries(self, node: Expr) -> list[Series]:
        """Return the series of every entry."""
        return [self.at(node, position) for position in range(1, self.n + 1)]

    def over_classes(self, node: Expr, position: int) -> Series:
        match node:
            case Vector() if node in self.vectors:
                return self.vectors[node][position - 1]
            case Vector():
                return constant(position if node == INDEX else node.at(position))
            case Coordinate():
                return self.at(node.vector, self._checked(node.position))
            case Entry():
                return self.at(node.args[0], self._checked(self._number(node.args[1])))
            case Stack():
                return self.at(node.args[position - 1])
            case Within():
                first, last = (self._number(end, position) for end in node.args[1:])
                return self.at(node.args[0], position) if first <= position <= last else Series()
            case Aggregate():
                return self._aggregate(node)
            case Share():
                return self.remembered(node, lambda: self._shares(node.args[0]))[position - 1]
            case RunningSum():
                return self.remembered(node, lambda: self._running_sums(node))[position - 1]
        return super().over_classes(node, position)

    def _number(self, expr: Expr, position: int = 0) -> Expr:
        value = self.at(expr, position).value
        if value is None or not value.is_number:
            raise SymlossError(f"Give a value to {expr}, which names a class.")
        return value

    def _checked(self, position: Expr | int) -> int:
        if not 1 <= position <= self.n:
            raise SymlossError(f"The formula names class {position}, but there are {self.n}.")
        return int(position)

    def _aggregate(self, node: Aggregate) -> Series:
        entries = self.entries(node.body)
        if isinstance(node, ExtremeOver):
            return self.extreme(node.combine, entries)
        return {SumOver: self.using.sum, ProductOver: self.using.product}[type(node)](entries)

    def _shares(self, body: Expr) -> list[Series]:
        entries = self.entries(body)
        try:
            top = max(entries, key=cmp_to_key(self.using.compare))
            tied = [self.using.compare(entry, top) == 0 for entry in entries]
        except UnknownSignError:
            limits = self._limits(entries)
            return [
                Series()
                if any(self.using.signs.of(rival - own) == 1 for rival in limits)
                else constant(Lead.among(limits, k))
                for k, own in enumerate(limits)
            ]
        share, nothing = constant(Rational(1, sum(tied))), Series()
        return [share if is_tied else nothing for is_tied in tied]

    def _running_sums(self, node: RunningSum) -> list[Series]:
        bodies, keys = self.entries(node.body), self.entries(node.key)
        size = cmp_to_key(self.using.compare)
        try:
            order = sorted(range(self.n), key=lambda k: size(keys[k]))
            levels = [list(tied) for _, tied in groupby(order, key=lambda k: size(keys[k]))]
        except UnknownSignError:
            limits = self._limits(keys)
            counted = ([constant(Indicator(own - key)) for key in limits] for own in limits)
            pairs = (zip(weights, bodies, strict=True) for weights in counted)
            return [self.using.sum([self.using.product(pair) for pair in row]) for row in pairs]
        sums: dict[int, Series] = {}
        total = Series()
        for level in levels:
            total = self.using.sum([total, *(bodies[k] for k in level)])
            sums |= dict.fromkeys(level, total)
        return [sums[k] for k in range(self.n)]

    def _limits(self, entries: Sequence[Series]) -> list[Expr]:
        """Return values that order the classes, where that order depends on symbols."""
        limits = [self.using.limit(entry) for entry in entries]
        distinct = dict(zip(limits, entries, strict=True))
        for limit, entry in zip(limits, entries, strict=True):
            if self.using.compare(entry, distinct[limit]) != 0:
                raise NoLimitError("the order of the classes depends on the parameters")
        return limits
