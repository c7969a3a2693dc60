"""Roots and convex programs, at a point whose entries are known."""

from __future__ import annotations

from typing import Any

from sympy import Expr

from symloss.algebra.series.moving import Moving
from symloss.algebra.series.programs import program_series, sharp_point
from symloss.algebra.series.roots import root_series
from symloss.algebra.series.terms import NoLimitError, Series, UnknownSignError, constant
from symloss.algebra.terms import MOST_CLASSES_WORKED_OUT
from symloss.nodes import (
    Binder,
    Entry,
    Maximum,
    Minimum,
    N,
    Node,
    Optimum,
    Program,
    Root,
    Stack,
    Vector,
    contains,
    derivative,
    is_vector,
    sign_of_number,
    substitute,
    symbols_of,
    unnamed,
    write_out,
)
from symloss.nodes.centring import centred, worked_out


def _as_number(root: Root, n: int) -> Expr | None:
    """Return a root as a plain number if its bracket is closed or its equation linear."""
    if is_vector(root) or symbols_of(root) or contains(root.residual, Binder):
        return None
    unknown, residual, lower, upper = (write_out(part, n) for part in root.opened())
    if lower == upper:
        return lower
    slope = derivative(residual, unknown)
    if not (slope.is_number and sign_of_number(slope) == 1) or contains(residual, Node):
        return None
    return Maximum(lower, Minimum(-substitute(residual, {unknown: 0}) / slope, upper))


class WithProblems(Moving):
    """Leaves a problem unsolved, with the numbers put in. On a boundary it becomes another."""

    def over_classes(self, node: Expr, position: int) -> Series:
        if not isinstance(node, Root | Program):
            return super().over_classes(node, position)
        problem = self.remembered(node, lambda: self._with_numbers(node))
        if problem is not None:
            is_lower = isinstance(node, Root) and self._rests_at_lower_end(node, position)
            return self.at(node.lower, position) if is_lower else constant(Entry(problem, position))
        try:
            return self._moving(node, position)
        except UnknownSignError as error:
            if any(symbol.name.startswith("_") for symbol in symbols_of(error.quantity)):
                raise NoLimitError("the problem that defines it has no known limit there") from None
            raise

    def _moving(self, node: Root | Program, position: int) -> Series:
        if isinstance(node, Root):
            return root_series(self, node, position)
        value, point = self.remembered(node.args, lambda: program_series(self, node))
        if isinstance(node, Optimum):
            return value
        if point is None:
            point = self.remembered((node, value), lambda: sharp_point(self, node, value))
        return point[position - 1]

    def _with_numbers(self, node: Expr) -> Expr | None:
        """Put in the point, unless it moves."""
        values: dict[Expr, Any] = {}
        for symbol, entries in self.inputs(node).items():
            numbers = [entry.value for entry in entries]
            if None in numbers:
                return None
            values[symbol] = Stack.listing(numbers) if isinstance(symbol, Vector) else numbers[0]
        problem = substitute(substitute(node, values), {N: self.n})
        if not isinstance(problem, Root):
            return problem
        root = self._shortened(problem, node) if self.n <= MOST_CLASSES_WORKED_OUT else problem
        return centred(root, self.n)

    def _shortened(self, problem: Root, node: Expr) -> Expr:
        is_level = all(len(set(entries)) == 1 for entries in self.inputs(node).values())
        if is_level and (number := _as_number(problem, self.n)) is not None:
            return number
        shorter = worked_out(unnamed(problem), self.n)
        # Only its vectors show a root's number of classes.
        return shorter if shorter.size else problem

    def _rests_at_lower_end(self, root: Root, position: int) -> bool:
        """Say whether a root of one variable is its lower end, as it is for a regret of 0."""
        if self.vectors or root.lower.is_infinite or contains(root.residual, Root):
            return False
        try:
            there = self.binding(root.bound, self.at(root.lower, position))
            return self.using.signs.vanishes(there.limit(root.residual, position))
        except NoLimitError:
            return False
