"""The zero of a monotone function."""

from __future__ import annotations

from typing import Any

from sympy import Expr

from symloss.nodes.aggregates import OverClasses
from symloss.nodes.base import Tangent, Writer, contains
from symloss.nodes.calculus import derivative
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
        return substitute(-d(residual) / derivative(residual, unknown), {unknown: self})

    def value(self, evaluate: Any) -> Any:
        raise NotImplementedError

    def written_out(self, write: Writer, position: int, n: int) -> Expr:
        return self.mapped(lambda part: write(part, position))

    def _eval_is_extended_positive(self) -> bool | None:
        return self.lower.is_extended_positive or None

    def _eval_is_extended_nonnegative(self) -> bool | None:
        return self.lower.is_extended_nonnegative or None
