"""A convex program over the simplex: its value, and where it is attained."""

from __future__ import annotations

from typing import Any

from sympy import Expr, S

from symloss.errors import SymlossError
from symloss.nodes.aggregates import CHOICES, SumOver
from symloss.nodes.base import Tangent, Writer, depends_on, subexpressions, symbols_of
from symloss.nodes.entries import Entry, Stack
from symloss.nodes.solving.batch import Batch, template_of
from symloss.nodes.solving.programs import solve_nested_programs, solve_programs
from symloss.nodes.substitution import substitute
from symloss.nodes.symbols import INDEX, N, Vector
from symloss.nodes.unsolved import Unsolved


class Program(Unsolved):
    """``(q, objective, cost, n)``: maximise ``objective(q) / <cost, q>`` over the closed simplex.

    The objective is concave in the vector q, which has n entries (pass ``N``). The cost is 1 or
    a positive vector.
    """

    @property
    def objective(self) -> Expr:
        return self.args[1]

    @property
    def cost(self) -> Expr:
        return self.args[2]

    @property
    def size(self) -> int | None:
        return int(self.args[3]) if self.args[3].is_Integer else None

    def written_out(self, write: Writer, position: int, n: int) -> Expr:
        # The program stays index-free: only the vectors that it takes from outside are written.
        outside = [s for s in symbols_of(self) if isinstance(s, Vector) and s != INDEX]
        entries = {vector: Stack(*vector.coordinates(n)) for vector in outside}
        program = substitute(self, {**entries, N: n})
        return Entry(program, position)


class Optimum(Program):
    """The greatest value."""

    shape = "scalar"

    def tangent(self, d: Tangent) -> Expr:
        # By the envelope theorem.
        q, objective, cost, _ = self.opened()
        change = d(objective)
        choices = (node for node in subexpressions(change) if isinstance(node, CHOICES))
        if any(depends_on(choice, q) for choice in choices):
            # At a kink the right mixture of the tied pieces is the solver's, and not their mean.
            raise SymlossError("A program whose kinks move has no derivative in closed form.")
        if cost is not S.One:
            # The objective at the point would cancel near a vertex, where the ratio does not.
            change = (change - self * SumOver(d(cost) * q)) / SumOver(cost * q)
        return substitute(change, {q: Argmax(*self.args)})

    def value(self, evaluate: Any) -> Any:
        return evaluate(_Solved(*self.args))[..., :1]


class Argmax(Program):
    """A point of the simplex at which the greatest value is attained."""

    shape = "vector"
    is_nonnegative = True

    def tangent(self, d: Tangent) -> Expr:
        raise SymlossError("The solution of a convex program has no derivative in closed form.")

    def value(self, evaluate: Any) -> Any:
        return evaluate(_Solved(*self.args))[..., 1:]


class _Solved(Program):
    """The greatest value followed by its point, so that an evaluator solves once for both."""

    shape = "vector"

    def value(self, evaluate: Any) -> Any:
        template, inputs = template_of(self)
        n = int(evaluate(self.args[3]).flat[0])
        batch = Batch(template, list(map(evaluate, inputs)), n, evaluate.precise)
        solve = solve_nested_programs if self.is_nested else solve_programs
        return batch.shaped(batch.solved(solve).packed())
