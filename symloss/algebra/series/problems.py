"""Roots and convex programs, at a point whose entries are known."""

from __future__ import annotations

from sympy import Expr

from symloss.algebra.series.classwise import Classwise
from symloss.algebra.series.terms import VANISHING, NoLimitError, Series, constant
from symloss.nodes import INDEX, Entry, N, Stack, Vector, owner, substitute, symbols_of
from symloss.nodes.unsolved import Unsolved


class WithProblems(Classwise):
    """Leaves each problem unsolved, with the numbers put in."""

    def over_classes(self, node: Expr, position: int) -> Series:
        if not isinstance(node, Unsolved):
            return super().over_classes(node, position)
        problem, moves = self.remembered(node, lambda: self._with_numbers(node))
        return Series(constant(Entry(problem, position)).terms, VANISHING if moves else None)

    def _with_numbers(self, node: Unsolved) -> tuple[Expr, bool]:
        values, moves = {}, False
        for symbol in {owner(symbol) for symbol in symbols_of(node)} - {INDEX, N}:
            entries = self.entries(symbol) if isinstance(symbol, Vector) else [self.at(symbol)]
            moves |= any(entry.value is None for entry in entries)
            values[symbol] = Stack(*map(self.using.limit, entries))
        if moves:
            raise NoLimitError("it is on the boundary")
        return substitute(substitute(node, values), {N: self.n}), moves
