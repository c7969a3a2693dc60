"""The zero of a monotone function."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import mpmath
from sympy import Expr, Rational, Symbol

from symloss.errors import UndefinedTestError
from symloss.nodes.aggregates import CHOICES, OverClasses
from symloss.nodes.base import Tangent, Writer, contains, depends_on, subexpressions
from symloss.nodes.calculus import derivative
from symloss.nodes.cases import piecewise
from symloss.nodes.evaluation import Evaluator
from symloss.nodes.kinks import Indicator
from symloss.nodes.restated import paraphrased
from symloss.nodes.solving.batch import Batch, template_of
from symloss.nodes.solving.roots import solve_nested_roots, solve_roots
from symloss.nodes.substitution import substitute
from symloss.nodes.unsolved import Unsolved
from symloss.numeric.arithmetic import PRECISION_LOCK, Floats

_SETTLED_STEP = Rational(1, 10**9)


@lru_cache(maxsize=1 << 12)
def _needs_classes(root: Root) -> bool:
    # Sympy asks whether a root is a number for every term that holds it.
    return contains(root, OverClasses)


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
        return super().size or (None if _needs_classes(self) else 1)

    def tangent(self, d: Tangent) -> Expr:
        # By the implicit function theorem, which holds where the residual is zero and smooth.
        unknown, residual, _, _ = self.opened()
        slope = derivative(residual, unknown)
        moved = -d(residual) / slope
        if self._may_rest_at_jump(residual, unknown, d):
            # Floats never make a residual 0, so a jump is where Newton's step is still long.
            room = (_SETTLED_STEP * slope) ** 2 * (1 + unknown**2)
            moved *= Indicator(paraphrased(room - residual**2, -(residual**2)))
        inside = substitute(moved, {unknown: self})
        ends = [(d(end), self <= end if side < 0 else self >= end) for end, side in self._stops()]
        return piecewise(*ends, (inside, True)) if ends else inside

    def _may_rest_at_jump(self, residual: Expr, unknown: Symbol, d: Tangent) -> bool:
        """Say whether the residual can jump over 0, at places that do not move."""
        nodes = list(subexpressions(residual))
        gaps = [arg for node in nodes if isinstance(node, CHOICES) for arg in node.args]
        gaps += [node.lhs - node.rhs for node in nodes if node.is_Relational]
        gaps = [gap for gap in gaps if depends_on(gap, unknown)]
        return bool(gaps) and not isinstance(self, Crossing) and all(d(gap) == 0 for gap in gaps)

    def _stops(self) -> list[tuple[Expr, int]]:
        """Return the ends at which the root may rest, each with its side: -1 or 1."""
        return [
            (end, side)
            for end, side in ((self.lower, -1), (self.upper, 1))
            if not end.is_infinite and not self._has_sign_at(end, side)
        ]

    def _has_sign_at(self, end: Expr, side: int) -> bool:
        try:
            there = substitute(self.residual, {self.bound: end})
        except UndefinedTestError:  # The residual need not be defined at an end.
            return False
        return bool((side * there).is_extended_nonnegative)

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


class Distance(Crossing):
    """A ``Crossing`` that is a tiny number: how far another is from a point beside it."""

    @property
    def depth(self) -> int:
        return _depth_of(self) if self.is_number else 0


@lru_cache(maxsize=256)
def _depth_of(root: Distance) -> int:
    with PRECISION_LOCK, mpmath.workprec(Floats.bits):
        value = Evaluator({}, root.size or 1, precise=True)(root).flat[0]
    return -mpmath.mag(value) if 0 < value < 1 else 0
