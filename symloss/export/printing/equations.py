"""The shortest true statement of the equation that defines a root."""

from __future__ import annotations

from sympy import Add, Expr, Mul, S, Symbol, exp, log

from symloss.algebra.decide import is_nonnegative, is_positive, sign_of
from symloss.algebra.given import Given
from symloss.export.printing.comparisons import sides
from symloss.export.printing.traits import symbol_count
from symloss.nodes import (
    Aggregate,
    Binder,
    Crossing,
    ExtremeOver,
    Extremum,
    Named,
    Root,
    SumOver,
    contains,
    depends_on,
    fresh,
    substitute,
)


def shown_residual(root: Root) -> Expr:
    """Return the residual without its positive factors, which do not move the root."""
    factors = (factor for factor in Mul.make_args(root.residual) if not factor.is_positive)
    return Mul(*(factor for factor in factors if not _is_positive_divisor(factor, root)))


def _is_positive_divisor(factor: Expr, root: Root) -> bool:
    if not (factor.is_Pow and factor.exp.is_negative):
        return False
    if not (root.lower.is_Rational and root.upper.is_Rational):
        return False
    within = (root.bound >= root.lower) & (root.bound <= root.upper)
    return is_positive(factor.base, Given(None, within))


def balanced(residual: Expr) -> tuple[Expr, Expr]:
    """Return the two sides of ``residual = 0``, with the simpler on the right."""
    if isinstance(residual, log):
        return residual.args[0], S.One
    if not residual.is_Add:
        return residual, S.Zero
    left, right = sides(residual)
    if symbol_count(left) < symbol_count(right) or left is S.Zero:
        left, right = right, left
    if right is S.Zero and len(left.args) == 2 and left.is_Add:
        right = min(left.args, key=symbol_count)
        left = right - left
    if right is S.One and left.is_Pow and isinstance(left.base, SumOver):
        left = left.base if left.base.is_nonnegative else left
    return left, right


def stated_range(root: Root, given: Given) -> tuple[Expr, Expr]:
    """Return the bracket; or all that the unknown may be, if its ends only make solving faster."""
    least = S.Zero if root.bound.is_positive else S.NegativeInfinity
    end = root.upper if root.bound.is_positive else root.lower
    if isinstance(root, Crossing) and contains(end, Aggregate):
        unknown = fresh(root.bound)
        if _trend(substitute(shown_residual(root), {root.bound: unknown}), unknown, given) == 1:
            return least, S.Infinity
    return root.lower, root.upper


def _trend(expr: Expr, unknown: Symbol, given: Given) -> int | None:
    """Return 1 if the form of ``expr`` shows that it never falls, -1 if it never rises."""
    if not depends_on(expr, unknown):
        return 0
    if expr == unknown:
        return 1
    moving = [arg for arg in expr.args if depends_on(arg, unknown)]
    if isinstance(expr, log) and not is_nonnegative(expr.args[0], given):
        return None
    if isinstance(expr, Add | Extremum | SumOver | ExtremeOver | Named | exp | log):
        trends = {_trend(arg, unknown, given) for arg in moving}
        return trends.pop() if len(trends) == 1 else None
    if isinstance(expr, Binder) or len(moving) > 1:
        return None
    if expr.is_Mul:
        factor = Mul(*(arg for arg in expr.args if arg not in moving))
    elif expr.is_Pow and moving == [expr.base] and is_nonnegative(expr.base, given):
        factor = expr.exp
    else:
        return None
    trend = _trend(moving[0], unknown, given)
    sign = trend and sign_of(factor, given)
    return sign and trend and sign * trend
