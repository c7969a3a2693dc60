"""The zero of a monotone function."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np
from sympy import Expr, Piecewise, S

from symloss.errors import SymlossError
from symloss.nodes.aggregates import OverClasses
from symloss.nodes.base import Tangent, Writer, contains
from symloss.nodes.batch import Batch, template_of
from symloss.nodes.calculus import derivative
from symloss.nodes.substitution import substitute
from symloss.nodes.unsolved import Unsolved
from symloss.numeric.roots import find_roots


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
        return Piecewise(*ends, (inside, True)) if ends else inside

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
        return batch.shaped(batch.solved(solve_roots))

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


@lru_cache(maxsize=256)
def slope_of(root: Root) -> Expr:
    """Return the residual's derivative in the bound variable, or nan if it has no formula."""
    try:
        return derivative(root.residual, root.bound)
    except SymlossError:
        return S.NaN


def solve_roots(batch: Batch) -> np.ndarray:
    """Return the root of each problem. Precise ones start from the root in floats."""
    root, slope = batch.template.problem, slope_of(batch.template.problem)

    def values(exprs: tuple[Expr, Expr], rows: Any, known: Any) -> Any:
        at = batch.at(rows, known)
        return tuple(np.broadcast_to(at(expr)[..., 0], len(rows)) for expr in exprs)

    def residual(t: Any, rows: Any) -> Any:
        return values((root.residual, slope), rows, {root.bound: t[:, None]})

    lower, upper = values((root.lower, root.upper), np.arange(batch.count), {})
    start = solve_roots(batch.converted(precise=False)) if batch.precise else None
    return find_roots(residual, lower, upper, start)
