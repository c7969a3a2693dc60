"""Clear the denominators and radicals of an equation in one unknown, within bounds."""

from __future__ import annotations

from math import prod

from sympy import Dummy, Expr, Poly, Symbol, degree, factor_list, ilcm, resultant

from symloss.algebra.tidy_terms import is_small
from symloss.nodes import Node, contains, depends_on, subexpressions

MOST_DEGREE = 8
"""The highest degree in the unknown from which radicals are eliminated."""

MOST_CONJUGATES = 4
"""The most values that an equation's radicals may take between them."""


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
    if radicals and max(degree(e, unknown) for e in (polynomial, *relations)) > MOST_DEGREE:
        return None
    for radical, relation in zip(radicals.values(), relations, strict=True):
        polynomial = resultant(polynomial, relation, radical)
    if polynomial.expand() == 0 or polynomial.has(*radicals.values()):
        return None
    if not polynomial.expand().has(unknown):
        return []
    factors = (factor for factor, _ in factor_list(Poly(polynomial.expand()))[1])
    return [Poly(f.as_expr(), unknown) for f in factors if depends_on(f.as_expr(), unknown)]


def _is_radical(node: Expr, unknown: Symbol) -> bool:
    return node.is_Pow and node.exp.is_Rational and node.exp.q > 1 and depends_on(node, unknown)
