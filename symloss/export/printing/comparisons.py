"""How a paper would set the two sides of an equation or an inequality."""

from __future__ import annotations

import math

from sympy import Add, Expr

from symloss.export.printing.traits import is_negative, symbol_count, varies


def sides(gap: Expr) -> tuple[Expr, Expr]:
    """Return two sums without minus signs, whose difference is ``gap``."""
    terms = Add.make_args(gap)
    return (
        Add(*(term for term in terms if not is_negative(term))),
        Add(*(-term for term in terms if is_negative(term))),
    )


def shortest_sides(left: Expr, right: Expr) -> tuple[Expr, Expr]:
    """Cancel what the sides of a comparison share, if that makes it shorter."""
    cancelled = sides((left - right).as_content_primitive()[1])
    return min((left, right), cancelled, key=lambda pair: sum(map(symbol_count, pair)))


def without_denominators(left: Expr, right: Expr) -> tuple[Expr, Expr]:
    """Multiply the sides of a comparison by any denominator that they share."""
    shared = math.gcd(*(side.as_coeff_Mul(rational=True)[0].q for side in (left, right)))
    return (left, right) if shared == 1 else (shared * left, shared * right)


def reads_backwards(left: Expr, right: Expr) -> bool:
    """Say whether a comparison has its constant on the left."""
    return (left.is_Number, not varies(left)) > (right.is_Number, not varies(right))
