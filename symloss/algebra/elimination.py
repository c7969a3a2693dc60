"""Clear the denominators and radicals of an equation in one unknown, within bounds."""

from __future__ import annotations

from math import prod

from sympy import Dummy, Expr, Poly, Symbol, count_ops, factor_list, ilcm, resultant

from symloss.nodes import Node, contains, depends_on, subexpressions

MOST_OPERATIONS = 120
"""A larger equation is not multiplied out."""

MOST_EXPONENT = 12
"""Nor is one that has an exponent with a larger numerator or denominator."""

MOST_CONJUGATES = 4
"""The most values that an equation's radicals may take between them."""


def is_small(expr: Expr) -> bool:
    """Say whether multiplying out and factoring ``expr`` is sure to be quick."""
    return count_ops(expr) <= MOST_OPERATIONS and _degree(expr) <= MOST_EXPONENT


def _degree(expr: Expr) -> int:
    degrees = [_degree(arg) for arg in expr.args]
    if expr.is_Pow and expr.exp.is_Rational:
        return max(degrees[0] * -(-abs(expr.exp.p) // expr.exp.q), abs(expr.exp.p), expr.exp.q)
    return sum(degrees) if expr.is_Mul else max(degrees, default=int(expr.is_Symbol))


def irreducible_factors(equation: Expr, unknown: Symbol) -> list[Poly] | None:
    """Return polynomials in ``unknown``, one of which vanishes wherever ``equation`` does.

    Each radical goes by a resultant, so some of their zeros belong to its conjugates.
    """
    if contains(equation, Node) or not is_small(equation):
        return None
    orders: dict[Expr, int] = {}
    powers = [node for node in subexpressions(equation) if _is_radical(node, unknown)]
    for power in powers:
        orders[power.base] = ilcm(orders.get(power.base, 1), power.exp.q)
    if prod(orders.values()) > MOST_CONJUGATES:
        return None
    radicals = {base: Dummy() for base in orders}
    hidden = {p: radicals[p.base] ** (p.exp * orders[p.base]) for p in powers}
    polynomial = equation.xreplace(hidden).as_numer_denom()[0]
    relations = [
        (r ** orders[b] - b.xreplace(hidden)).as_numer_denom()[0] for b, r in radicals.items()
    ]
    if not all(e.is_polynomial(unknown, *radicals.values()) for e in (polynomial, *relations)):
        return None
    for radical, relation in zip(radicals.values(), relations, strict=True):
        polynomial = resultant(polynomial, relation, radical)
    if polynomial.expand() == 0 or polynomial.has(*radicals.values()):
        return None
    factors = (factor for factor, _ in factor_list(Poly(polynomial.expand()))[1])
    return [Poly(f.as_expr(), unknown) for f in factors if depends_on(f.as_expr(), unknown)]


def _is_radical(node: Expr, unknown: Symbol) -> bool:
    return node.is_Pow and node.exp.is_Rational and node.exp.q > 1 and depends_on(node, unknown)
