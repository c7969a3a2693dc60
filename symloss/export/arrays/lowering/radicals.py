"""A sum with a square root, in a form that neither cancels nor overflows."""

from __future__ import annotations

from sympy import Add, Expr, S, asinh, exp, sqrt


def as_exp_of_asinh(total: Add) -> Expr | None:
    """Match ``r + sqrt(c + r^2)`` for a number c > 0, which inverting a link often gives."""
    for radical in total.args:
        if radical.is_Pow and radical.exp is S.Half:
            rest, (c, square) = total - radical, radical.base.as_coeff_Add()
            if c > 0 and square in (rest**2, (-rest) ** 2):
                return sqrt(c) * exp(asinh(rest / sqrt(c)), evaluate=False)
    return None
