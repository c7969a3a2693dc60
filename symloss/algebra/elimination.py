"""Clear the denominators and radicals of an equation in one unknown, within bounds."""

from __future__ import annotations

from math import prod

from flint import fmpq_mpoly_ctx
from sympy import QQ, Dummy, Expr, Poly, Symbol, degree, ilcm, sring

from symloss.algebra.terms import is_radical, is_small
from symloss.exact.conversions import to_fmpq
from symloss.nodes import Node, contains, depends_on, subexpressions

MOST_DEGREE = 8
"""The highest degree in the unknown from which radicals are eliminated."""

MOST_GENERATORS = 8
"""The most symbols, radicals and irrational constants in an equation."""

MOST_TERMS = 200
"""The most terms in the factors that are returned."""

MOST_CONJUGATES = 4
"""The most values that an equation's radicals may take between them."""


def irreducible_factors(equation: Expr, unknown: Symbol) -> list[Poly] | None:
    """Return polynomials in ``unknown``, one of which vanishes wherever ``equation`` does.

    Each radical goes by a resultant, so some of their zeros belong to its conjugates.
    """
    if contains(equation, Node) or not is_small(equation):
        return None
    orders: dict[Expr, int] = {}
    powers = [
        node for node in subexpressions(equation) if is_radical(node) and depends_on(node, unknown)
    ]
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
    if not polynomial.expand().has(unknown, *radicals.values()):
        return None if polynomial.expand() == 0 else []
    factors = _eliminated(polynomial, dict(zip(radicals.values(), relations, strict=True)))
    return None if factors is None else [Poly(f, unknown) for f in factors if f.has(unknown)]


def _eliminated(polynomial: Expr, relations: dict[Symbol, Expr]) -> list[Expr] | None:
    """Take a resultant with each relation and factor, in FLINT: sympy's own can take minutes."""
    ring, polynomials = sring([polynomial, *relations.values()], domain=QQ)
    if len(ring.symbols) > MOST_GENERATORS:
        return None
    context = fmpq_mpoly_ctx.get(("x", len(ring.symbols)))
    result, *others = (
        context.from_dict({powers: to_fmpq(c) for powers, c in p.items()}) for p in polynomials
    )
    for radical, relation in zip(relations, others, strict=True):
        result = result.resultant(relation, ring.symbols.index(radical))
    if result.is_zero():
        return None
    factors = [
        ring.from_dict({tuple(map(int, k)): QQ(int(c.p), int(c.q)) for k, c in f.to_dict().items()})
        for f, _ in result.factor()[1]
    ]
    if sum(map(len, factors)) > MOST_TERMS:
        return None
    expressions = [factor.as_expr() for factor in factors]
    return None if any(factor.has(*relations) for factor in expressions) else expressions
