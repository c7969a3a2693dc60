"""The incomplete beta function, which the losses of the beta family need."""

from __future__ import annotations

from typing import Any

import mpmath
import numpy as np
from sympy import Expr, Function, S, betainc


class IncompleteBeta(Function):
    """``IncompleteBeta(x, a, b)``: the integral of ``t^(a-1) (1-t)^(b-1)`` from 0 to x in [0, 1].

    a is a positive number, and b is a number above -1 that is not 0. Sympy's own ``betainc`` has
    its variable last, and no value at 0 or 1.
    """

    nargs = 3

    @classmethod
    def eval(cls, x: Expr, a: Expr, b: Expr) -> Expr | None:
        if x is S.One and b.is_negative:
            return S.Infinity
        if x.is_Rational and not 0 <= x <= 1:
            return S.NaN
        return S.Zero if x is S.Zero else None

    def fdiff(self, argindex: int = 1) -> Expr:
        x, a, b = self.args
        return x ** (a - 1) * (1 - x) ** (b - 1) if argindex == 1 else super().fdiff(argindex)

    def _eval_is_positive(self) -> bool | None:
        return self.args[0].is_positive or None

    def _eval_is_extended_real(self) -> bool | None:
        return self.args[0].is_extended_real or None

    def _eval_mpmath(self) -> tuple[Any, tuple[Expr, ...]]:
        return precise_beta, self.args

    def doit(self, **hints: Any) -> Expr:
        x, a, b = self.args
        return betainc(a, b, 0, x.doit(**hints))


def precise_beta(x: Any, a: Any, b: Any) -> Any:
    """Evaluate in mpmath. Rounding may have put x just past 1."""
    if not 0 <= x <= 1 + 64 * mpmath.eps:
        return mpmath.nan
    if x >= 1:
        return mpmath.beta(a, b) if b > 0 else mpmath.inf
    return mpmath.betainc(a, b, 0, x)


def float_beta(x: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Evaluate in floats. Scipy needs a positive b, which a recurrence provides."""
    from scipy import special  # Slow to import, and few risks need it.

    if b.min() < 0:
        return ((a + b) * float_beta(x, a, b + 1) - x**a * (1 - x) ** b) / b
    return special.betainc(a, b, x) * special.beta(a, b)
