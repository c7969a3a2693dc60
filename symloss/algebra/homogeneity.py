"""Degrees of homogeneity, and the 1-homogeneous extension of a function on the simplex."""

from __future__ import annotations

from functools import lru_cache

from sympy import Abs, Add, Expr, Mul, S, sign

from symloss.algebra.given import Given
from symloss.algebra.terms import canonical_exponent, size
from symloss.algebra.tidy import cleaned
from symloss.nodes import (
    Aggregate,
    Entry,
    Extremum,
    Indicator,
    Lead,
    N,
    Named,
    P,
    ProductOver,
    RunningSum,
    Share,
    Stack,
    SumOver,
    Vector,
    Within,
    X,
    depends_on,
    is_vector,
    substitute,
)


@lru_cache(maxsize=1 << 13)
def degree(expr: Expr, vector: Vector) -> Expr | None:
    """Return d if scaling ``vector`` by t plainly scales ``expr`` by ``t**d``, else ``None``."""
    if not depends_on(expr, vector):
        return S.Zero
    if expr.is_Symbol:
        return S.One
    if isinstance(expr, Named):
        return degree(expr.body, vector)
    if isinstance(expr, Within | Entry):
        return degree(expr.args[0], vector)
    if expr.is_Pow and depends_on(expr.exp, vector):
        return None
    known = Aggregate | RunningSum | Extremum | Stack | Abs | Share | Lead | Indicator | sign
    if not (expr.is_Add or expr.is_Mul or expr.is_Pow or isinstance(expr, known)):
        flat = expr.is_Function and all(isinstance(arg, Expr) for arg in expr.args)
        return S.Zero if flat and all(degree(arg, vector) == 0 for arg in expr.args) else None
    degrees = [degree(arg, vector) for arg in expr.args if arg is not S.Zero]
    if None in degrees:
        return None
    first = degrees[0]
    if expr.is_Mul:
        return canonical_exponent(Add(*degrees))
    if expr.is_Pow:
        return canonical_exponent(first * expr.exp)
    if isinstance(expr, ProductOver):
        return SumOver(first) if is_vector(first) else N * first
    if len(set(degrees[:1] if isinstance(expr, RunningSum) else degrees)) > 1:
        return None
    if any(map(is_vector, degrees)) and not expr.is_Add:
        return None
    return S.Zero if isinstance(expr, Share | Lead | Indicator | sign) else first


def homogenised(expr: Expr, given: Given) -> Expr:
    """Extend a scalar function of ``P`` to the 1-homogeneous function of ``X``."""
    total = SumOver(X)

    def extended(term: Expr, power: Expr) -> Expr:
        """Return the extension of ``term`` that has the degree ``power``."""
        own = degree(term, P)
        if own is not None:
            return substitute(term, {P: X}) * total ** cleaned(power - own, given)
        if isinstance(term, Named):
            return Named(term.label, extended(term.body, power))
        whole = cleaned(total**power * substitute(term, {P: X / total}), given)
        moving = [part for part in Mul.make_args(term) if depends_on(part, P)]
        if term.is_Add or isinstance(term, Extremum):
            by_parts = term.func(*(extended(part, power) for part in term.args))
        elif term.is_Mul and len(moving) == 1:
            by_parts = term / moving[0] * extended(moving[0], power)
        else:
            return whole
        # Term by term, sum(x) stays outside the other sums, which is worth a little length.
        return min((cleaned(by_parts, given), whole), key=lambda e: size(e) + 4 * (e is whole))

    return cleaned(extended(expr, S.One), given)
