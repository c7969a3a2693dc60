"""Bounded arithmetic of polynomials in the coordinates of the simplex."""

from __future__ import annotations

from math import comb

from sympy import Add, Expr, Mul, Poly, S, poly

from symloss.algebra.shapes.terms import MOST_TERMS
from symloss.algebra.terms import coordinates_in, irrationals_in, size
from symloss.nodes import P, depends_on, unnamed

_LONGEST_COEFFICIENT = 40


def degree_bound(expr: Expr) -> int | None:
    """Bound the total degree in the coordinates. It is ``None`` for no polynomial.

    Nor is there one if a coefficient is long, since sympy would multiply that out too.
    """
    if not depends_on(expr, P):
        return 0 if size(unnamed(expr)) <= _LONGEST_COEFFICIENT else None
    if expr.is_Symbol:
        return 1
    if expr.is_Pow and expr.exp.is_Integer and expr.exp > 0:
        base = degree_bound(expr.base)
        return None if base is None else base * int(expr.exp)
    if not isinstance(expr, Add | Mul):
        return None
    degrees = [degree for degree in map(degree_bound, expr.args) if degree is not None]
    if len(degrees) < len(expr.args):
        return None
    return max(degrees) if expr.is_Add else sum(degrees)


def on_simplex(expr: Expr, n: int, dropped: int | None = None) -> Poly | None:
    """Return a polynomial in all coordinates but one, the last unless ``dropped`` says which.

    Two polynomials agree on the simplex just when these are equal. The answer is ``None`` for
    what is no polynomial, or could have too many terms.
    """
    degree = degree_bound(expr)
    if degree is None:
        return None
    if comb(n - 1 + degree, degree) * (1 + len(irrationals_in(expr))) > MOST_TERMS:
        return None
    kept = list(P.coordinates(n))
    gone = kept.pop((dropped or n) - 1)
    if gone in coordinates_in(expr):
        expr = expr.xreplace({gone: S.One - Add(*kept)})
    return multiplied_out(expr, *kept) if irrationals_in(expr) else poly(expr, *kept)


def multiplied_out(expr: Expr, *variables: Expr) -> Poly:
    """Return a polynomial that is only to be added to or differentiated.

    Its irrational numbers count as parameters, or sympy would simplify each sum of them.
    """
    return Poly(expr, *variables, composite=True)


def homogeneous_form(expr: Expr, n: int) -> Expr | None:
    """Return the homogeneous polynomial of least degree that equals ``expr`` on the simplex."""
    reduced = on_simplex(expr, n)
    if reduced is None or reduced.is_ground:
        return None if reduced is None else reduced.as_expr()
    coordinates = P.coordinates(n)
    lifted = reduced.homogenize(coordinates[-1])
    whole = lifted.as_expr().xreplace({coordinates[-1]: Add(*coordinates)})
    return multiplied_out(whole, *coordinates).as_expr()
