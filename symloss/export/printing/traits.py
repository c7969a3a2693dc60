"""What a term looks like on the page: its sign, its length and what it holds."""

from __future__ import annotations

from functools import lru_cache

from sympy import Add, Basic, Expr, Mul, S, Symbol

from symloss.nodes import (
    Aggregate,
    Binder,
    Coordinate,
    Named,
    Program,
    Root,
    RunningSum,
    Stack,
    Vector,
    Within,
)
from symloss.nodes.restated import Gaps


def is_negative(expr: Expr) -> bool:
    """Say whether a term is written with a minus sign."""
    lead = expr.args[0] if expr.is_Mul else expr
    return bool(lead.is_Number and lead.is_extended_negative)


@lru_cache(maxsize=1 << 12)
def symbol_count(expr: Basic) -> int:
    """Roughly, the number of symbols on the page."""
    if isinstance(expr, Named | Root | Program | Stack):
        return 1
    return sum(map(symbol_count, expr.args)) + (not expr.is_Mul)


def has_fraction(expr: Expr) -> bool:
    """Say whether some term of a sum is divided by more than a number."""
    factors = (factor for term in Add.make_args(expr) for factor in Mul.make_args(term))
    return any(factor.is_Pow and factor.exp in (-1, -S.Half) for factor in factors)


@lru_cache(maxsize=1 << 12)
def varies(expr: Basic) -> bool:
    """Say whether ``expr`` depends on an argument or on the class, not on parameters alone."""
    if isinstance(expr, Symbol):
        return isinstance(expr, Vector | Coordinate) or expr.name.endswith("_")
    return isinstance(expr, Named | Binder | Within | Stack) or any(map(varies, expr.args))


@lru_cache(maxsize=1 << 12)
def has_operator(expr: Basic) -> bool:
    """Say whether ``expr`` prints with a sum sign, or another sign that takes an index."""
    if isinstance(expr, Named | Root | Program | Stack):
        return False
    return isinstance(expr, Aggregate | RunningSum | Gaps) or any(map(has_operator, expr.args))
