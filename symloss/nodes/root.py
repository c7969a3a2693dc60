"""The zero of a monotone function."""

from __future__ import annotations

from functools import lru_cache, partial
from typing import Any

import mpmath
import numpy as np
from sympy import Add, Expr, Mul, Piecewise, S

from symloss.errors import SymlossError
from symloss.nodes.aggregates import OverClasses
from symloss.nodes.base import Tangent, Writer, contains
from symloss.nodes.batch import Batch, template_of
from symloss.nodes.calculus import derivative
from symloss.nodes.kinks import Indicator, Lead
from symloss.nodes.substitution import substitute
from symloss.nodes.unsolved import Unsolved
from symloss.numeric.arithmetic import Precise
from symloss.numeric.roots import find_roots

_SPARE_BITS = 16
_MOST_DOUBLINGS = 6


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
        if contains(self, Piecewise):
            # Sympy would lift it out of a condition, and so out of the bound variable's scope.
            rests = {end: Indicator(side * (self - end)) for end, side in self._stops()}
            moving = Mul(*(Indicator(-rest) for rest in rests.values()))
            return Add(*(rest * d(end) for end, rest in rests.items()), moving * inside)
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
        slope = derivative(root.residual, root.bound)
    except SymlossError:
        return S.NaN
    # A tie may go either way, and beside an indicator that is 0 the other factors need not exist.
    return slope.replace(
        lambda node: isinstance(node, Lead) and len(node.args) == 2,
        lambda lead: Indicator(lead.args[0] - lead.args[1]),
    )


def solve_roots(batch: Batch) -> np.ndarray:
    """Return the root of each problem. Precise ones start from floats, and are checked."""
    if not batch.precise:
        return _searched(batch, None)
    roots, bits = solve_roots(batch.converted(precise=False)), mpmath.mp.prec
    root = batch.template.problem
    rows, margin = np.arange(batch.count), mpmath.ldexp(1, -bits)
    roots, working = Precise().array(roots), bits + _SPARE_BITS
    for _ in range(_MOST_DOUBLINGS):
        part = batch.converted(True, rows)
        with mpmath.workprec(working):
            found = roots[rows] = _searched(part, roots[rows])
        # Rounding may have hidden a term, so look for the change of sign with more digits.
        with mpmath.workprec(working := 2 * working):
            rows = rows[~_is_crossed(part, found, abs(found) * margin)]
            # A root at 0 has no digits of its own to settle.
            if len(small := rows[abs(roots[rows]) < margin]):
                zero = small[_values(batch, (root.residual,), roots[small] * 0, small)[0] == 0]
                roots[zero], rows = roots[zero] * 0, np.setdiff1d(rows, zero)
        if not len(rows):
            return roots
    # A term that so many digits cannot see is lost for good, and leaves a stretch of zeros. The
    # root is where that starts, which bisection finds and Newton's method does not.
    roots[rows] = _searched(batch.converted(True, rows), roots[rows], S.NaN)
    return roots


def _values(batch: Batch, exprs: tuple[Expr, ...], t: Any, rows: Any) -> list[Any]:
    at = batch.at(rows, {} if t is None else {batch.template.problem.bound: t[:, None]})
    return [np.broadcast_to(at(expr)[..., 0], len(rows)) for expr in exprs]


def _searched(batch: Batch, start: Any, slope: Expr | None = None) -> Any:
    root = batch.template.problem
    ends = _values(batch, (root.lower, root.upper), None, np.arange(batch.count))
    exprs = (root.residual, slope_of(root) if slope is None else slope)
    return find_roots(partial(_values, batch, exprs), *ends, start)[0]


def _is_crossed(batch: Batch, roots: Any, margin: Any) -> Any:
    root, rows = batch.template.problem, np.arange(batch.count)
    lower, upper = _values(batch, (root.lower, root.upper), None, rows)
    before, after = (
        _values(batch, (root.residual,), t, rows)[0] for t in (roots - margin, roots + margin)
    )
    wrong = ((before >= 0) & (roots - margin > lower)) | ((after < 0) & (roots + margin < upper))
    return ~wrong | (roots == 0)
