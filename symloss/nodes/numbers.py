"""The sign and the digits of an exact number."""

from __future__ import annotations

from functools import lru_cache

import sympy
from mpmath.libmp import prec_to_dps
from sympy import Expr, Rational, S, atanh
from sympy.core.evalf import PrecisionExhausted

from symloss.nodes.base import subexpressions

_TIE_DIGITS = 300
_NEAR_ONE = 2.0**-20
"""Sympy rounds the argument to 1 in a test of sign, which takes three digits."""
ROUNDS_TO_ONE = 2.0**-62
"""It does so in ``N`` at its default precision."""


class log(sympy.log):
    """The logarithm of a number near 1. Sympy's own is 0 if the number rounds to 1."""

    @classmethod
    def eval(cls, arg: Expr) -> Expr | None:
        return None if arg.is_number and _is_near_one(arg, _NEAR_ONE) else sympy.log(arg)

    def _eval_evalf(self, prec: int) -> Expr:
        digits = prec_to_dps(prec) + 5
        gap = (self.args[0] - 1).evalf(digits, maxn=digits + _TIE_DIGITS)
        return 2 * atanh(gap / (gap + 2))


def with_close_logs(expr: Expr, reach: float = _NEAR_ONE) -> Expr:
    """Return ``expr``, in which each logarithm of a number so near 1 keeps its digits."""
    logs = (node for node in subexpressions(expr) if type(node) is sympy.log and node.is_number)
    close = [node for node in logs if _is_near_one(node.args[0], reach)]
    return expr.xreplace({node: log(with_close_logs(node.args[0], reach)) for node in close})


@lru_cache(maxsize=1 << 12)
def _is_near_one(number: Expr, reach: float) -> bool:
    value = number.evalf(25)
    is_near = value.is_Float and abs(value - 1) < reach
    return is_near and bool(sign_of_number(number - 1))


def sign_of_number(number: Expr, digits: int = _TIE_DIGITS) -> int | None:
    """Return the sign of a real number, or ``None`` if it is not one.

    A difference that is zero to so many ``digits`` counts as a tie.
    """
    if not number.is_number:
        return None
    if not number.is_Number:
        number = with_close_logs(number)
        try:
            number = number.evalf(3, strict=True, maxn=digits)
        except (PrecisionExhausted, ValueError):  # Its message may print too long an integer.
            number = number.evalf(digits, maxn=digits)
            if number.is_Number and abs(number) < Rational(1, 10) ** (digits // 2):
                return 0
    if not number.is_Number or number is S.NaN:
        return None
    return int(bool(number > 0)) - int(bool(number < 0))
