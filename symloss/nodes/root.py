"""The zero of a monotone function."""

from __future__ import annotations

from typing import Any

from sympy import Expr

from symloss.nodes.aggregates import OverClasses
from symloss.nodes.base import Tangent, Writer, contains
from symloss.nodes.calculus import derivative
from symloss.nodes.cases import piecewise
from symloss.nodes.solving.batch import Batch, template_of
from symloss.nodes.solving.roots import solve_nested_roots, solve_roots
from symloss.nodes.substitution import substitute
from symloss.nodes.unsolved import Unsolved


class Root(Unsolved):
    """``Root(t, residual, lower, upper)``: where an increasing residual crosses 0.

    Precisely, it is the least t in [lower, upper] beyond which the residual is not negative. So
    it is an end point if the sign never changes, and a jump will do for a crossing. The residual
    need only be negative before the root and positive after it, and need not be defined at the
    ends, which may be infinite. A vector residual gives one root a class; t must then stand
    outside every aggregate.
    """

    @property
    def residual(self) -> Expr:
        return self.args[1]

    @property
    def lower(self) -> Expr:
        return self.args[2]

    @property
    def upper(self) -> Expr:
        return self.args[3]

    @property
    def size(self) -> int | None:
        return super().size or (None if contains(self, OverClasses) else 1)

    def tangent(self, d: Tangent) -> Expr:
        # By the implicit function theorem, which holds where the residual is zero and smooth.
        unknown, residual, _, _ = self.opened()
        inside = substitute(-d(residual) / derivative(residual, unknown), {unknown: self})
        ends = [(d(end), self <= end if side < 0 else self >= end) for end, side in self._stops()]
        return piecewise(*ends, (inside, True)) if ends else inside

    def _stops(self) -> list[tuple[Expr, int]]:
        """Return the ends at which the root may rest, each with its side: -1 or 1."""
        return [
            (end, side)
            for end, side in ((self.lower, -1), (self.upper, 1))
            if not end.is_infinite
            and not (side * substitute(self.residual, {self.bound: end})).is_extended_nonnegative
        ]

    def value(self, evaluate: Any) -> Any:
        template, inputs = template_of(self)
        batch = Batch(template, list(map(evaluate, inputs)), evaluate.n, evaluate.precise)
        return batch.shaped(batch.solved(solve_nested_roots if self.is_nested else solve_roots))

    def written_out(self, write: Writer, position: int, n: int) -> Expr:
        return self.mapped(lambda part: write(part, position))

    def _eval_is_extended_positive(self) -> bool | None:
        return self.lower.is_extended_positive or None

    def _eval_is_extended_nonnegative(self) -> bool | None:
        return self.lower.is_extended_nonnegative or None


class Crossing(Root):
    """A ``Root`` whose residual is known to reach 0, so its derivative has no case for the ends."""

    def _stops(self) -> list[tuple[Expr, int]]:
        return []
