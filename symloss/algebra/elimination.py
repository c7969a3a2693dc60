"""Clear an equation's denominators and radicals, and find dual hypersurfaces, within bounds."""

from __future__ import annotations

import random
from collections.abc import Iterable
from math import prod
from typing import Any

from flint import fmpq_mat, fmpq_mpoly_ctx
from sympy import QQ, Dummy, Expr, Poly, Symbol, degree, ilcm, sring

from symloss.algebra.terms import is_radical, is_small
from symloss.exact.conversions import to_fmpq
from symloss.nodes import Node, contains, subexpressions

MOST_DEGREE = 8
"""The highest degree in the unknown from which radicals are eliminated."""

MOST_GENERATORS = 8
"""The most symbols, radicals and irrational constants in an equation."""

MOST_TERMS = 200
"""The most terms in the factors that are returned."""

MOST_CONJUGATES = 4
"""The most values that an equation's radicals may take between them."""

MOST_MONOMIALS = 70
"""The most coefficients that the equation of a dual hypersurface may have."""


def irreducible_factors(equation: Expr, unknown: Symbol, *others: Symbol) -> list[Poly] | None:
    """Return polynomials in the unknowns, one of which vanishes wherever ``equation`` does.

    Each radical goes by a resultant, so some of their zeros belong to its conjugates.
    """
    if contains(equation, Node) or not is_small(equation):
        return None
    orders: dict[Expr, int] = {}
    unknowns = (unknown, *others)
    powers = [node for node in subexpressions(equation) if is_radical(node) and node.has(*unknowns)]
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
    if not all(e.is_polynomial(*unknowns, *radicals.values()) for e in (polynomial, *relations)):
        return None
    if radicals and max(degree(e, unknown) for e in (polynomial, *relations)) > MOST_DEGREE:
        return None
    if not polynomial.expand().has(unknown, *radicals.values()):
        return None if polynomial.expand() == 0 else []
    factors = _eliminated(polynomial, dict(zip(radicals.values(), relations, strict=True)))
    return None if factors is None else [Poly(f, *unknowns) for f in factors if f.has(unknown)]


def dual_hypersurface(surface: Poly) -> Poly | None:
    """Return the least equation that the normals of an irreducible homogeneous surface satisfy.

    Its coefficients solve a linear system, so there are no spurious factors, as there would be
    with discriminants. A few lines through the surface give the system, and division proves it.
    """
    if not (surface.domain.is_ZZ or surface.domain.is_QQ):
        return None
    count, draw = len(surface.gens), random.Random(0)
    context = fmpq_mpoly_ctx.get(("x", count))
    whole = context.from_dict({powers: to_fmpq(c) for powers, c in surface.terms()})
    normal = [whole.derivative(k) for k in range(count)]
    lines: list[Any] = [
        {k: draw.randint(1, 60) for k in range(1, count)} for _ in range(MOST_MONOMIALS + 1)
    ]
    # On each line, the products of so many entries of the normal, where the line meets the surface.
    sections = [(whole.subs(line), [entry.subs(line) for entry in normal]) for line in lines]
    products: dict[tuple[int, ...], list[Any]] = {(): [context.constant(1)] * len(lines)}
    while len(keys := _longer(products, count)) <= MOST_MONOMIALS:
        products = {
            key: [
                (earlier * entries[key[-1]]) % section
                for earlier, (section, entries) in zip(products[key[:-1]], sections, strict=True)
            ]
            for key in keys
        }
        if (weights := _dependence(list(products.values()), surface.degree(), count)) is not None:
            monomials = (tuple(map(key.count, range(count))) for key in keys)
            dual = dict(zip(monomials, weights, strict=True))
            is_proved = (context.from_dict(dual).compose(*normal) % whole).is_zero()
            return Poly(dual, *surface.gens).primitive()[1] if is_proved else None
    return None


def _longer(keys: Iterable[tuple[int, ...]], count: int) -> list[tuple[int, ...]]:
    """Return the monomials of the next degree. Each is a sorted tuple of its variables."""
    return [(*key, k) for key in keys for k in range(max(key, default=0), count)]


def _dependence(columns: list[list[Any]], degree: int, count: int) -> list[int] | None:
    """Return weights that make lists of polynomials in the first variable add up to 0."""
    monomials = [(k, *[0] * (count - 1)) for k in range(degree)]
    rows = fmpq_mat([[entry[m] for entry in column for m in monomials] for column in columns])
    basis, nullity = rows.transpose().numer_denom()[0].nullspace()
    return [int(basis[k, 0]) for k in range(len(columns))] if nullity else None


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
