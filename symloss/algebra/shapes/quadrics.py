"""Risks whose level sets are quadrics: ratios of a quadratic to a linear form, and their roots."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from sympy import Expr, ImmutableMatrix, Mul, Poly, S, Symbol, count_ops, sqrt

from symloss.algebra.decide import sign_of
from symloss.algebra.given import Given
from symloss.algebra.shapes.coefficients import lowest_terms
from symloss.algebra.shapes.polynomials import degree_bound, on_simplex
from symloss.algebra.shapes.spelling import affine_row, opened, written
from symloss.algebra.shapes.terms import terms_of, total
from symloss.algebra.terms import is_radical
from symloss.nodes import Named, P, depends_on, subexpressions

MOST_QUADRIC_OPERATIONS = 400
"""A larger risk is not put over a common denominator."""

_HIGHEST_DEGREE = 6
_RADICAL = Symbol("radical_", positive=True)


@dataclass(frozen=True)
class Quadratic:
    """``p' form p / <divisor, p>``. The divisor is all ones for a quadratic risk."""

    form: ImmutableMatrix
    divisor: ImmutableMatrix


@dataclass(frozen=True)
class QuadraticRoot:
    """``<linear, p> + sign * sqrt(p' form p)``, where the sign is 1 or -1."""

    linear: ImmutableMatrix
    sign: int
    form: ImmutableMatrix


Quadric = Quadratic | QuadraticRoot


@lru_cache(maxsize=256)
def match_quadric(expr: Expr, given: Given) -> Quadric | None:
    """Recognise either shape at fixed n, by clearing denominators and one square root."""
    full = written(expr, given)
    if full is None or given.n is None or count_ops(full) > MOST_QUADRIC_OPERATIONS:
        return None
    rational, radicand = _with_one_radical(full)
    return _ratio(rational, given.n) if radicand is None else _root(rational, radicand, given)


def _with_one_radical(expr: Expr) -> tuple[Expr, Expr | None]:
    """Put ``_RADICAL`` for the square root in ``expr``, and return its radicand."""
    if len(_radicands(expr)) > 1:
        expr = total({_joined(kernel): c for kernel, c in terms_of(expr).items()})
    radicands = _radicands(expr)
    if len(radicands) != 1:
        return expr, None
    radicand = radicands.pop()
    roots = (node for node in subexpressions(expr) if _is_root(node))
    return expr.xreplace({root: _RADICAL ** (2 * root.exp) for root in roots}), opened(radicand)


def _is_root(node: Expr) -> bool:
    return is_radical(node) and node.exp.q == 2 and depends_on(node, P)


def _radicands(expr: Expr) -> set[Expr]:
    return {node.base for node in subexpressions(expr) if _is_root(node)}


def _joined(kernel: Expr) -> Expr:
    """Write a product of square roots as one, under a name that sympy cannot split again."""
    roots = [factor for factor in Mul.make_args(kernel) if _is_root(factor)]
    whole = kernel / Mul(*(sqrt(root.base) for root in roots))
    radicand = Mul(*(root.base for root in roots))
    return whole * sqrt(Named("r", radicand)) if roots else kernel


def _reduced(ratio: Expr, n: int) -> tuple[Poly, Poly] | None:
    numerator, denominator = (on_simplex(part, n) for part in ratio.as_numer_denom())
    if numerator is None or denominator is None or denominator.is_zero:
        return None
    numerator, denominator = numerator.unify(denominator)
    if denominator.is_ground:
        return numerator.quo(denominator), denominator.one
    return numerator.cancel(denominator, include=True)


def _ratio(rational: Expr, n: int) -> Quadratic | None:
    reduced = _reduced(rational, n)
    if reduced is None:
        return None
    form, divisor = _form(reduced[0], n), affine_row(reduced[1].as_expr(), n)
    if form is None or divisor is None:
        return None
    unit = next((entry for entry in divisor if entry.is_nonzero), S.One)
    return Quadratic(form / unit, ImmutableMatrix(divisor) / unit)


def _root(rational: Expr, radicand: Expr, given: Given) -> QuadraticRoot | None:
    n, (top, bottom) = given.n or 0, rational.as_numer_denom()
    degrees = (degree_bound(part.xreplace({_RADICAL: P.at(1)})) for part in (top, bottom))
    if any(degree is None or degree > _HIGHEST_DEGREE for degree in degrees):
        return None
    (a, b), (c, d) = _even_and_odd(top, radicand), _even_and_odd(bottom, radicand)
    if d != 0:
        a, b, c = a * c - b * d * radicand, b * c - a * d, c**2 - d**2 * radicand
    flat = _polynomial(a / c, n)
    square = _polynomial((b / c) ** 2 * radicand, n)
    if flat is None or square is None:
        return None
    linear, form = affine_row(flat.as_expr(), n), _form(square, n)
    factor = _reduced(b / c, n)
    if linear is None or form is None or factor is None:
        return None
    sign = sign_of(factor[0].as_expr() / factor[1].as_expr(), given)
    return QuadraticRoot(ImmutableMatrix(linear), sign, form) if sign else None


def _even_and_odd(polynomial: Expr, radicand: Expr) -> tuple[Expr, Expr]:
    """Return the a and b for which a polynomial in the radical is ``a + b * radical``."""
    parts = [S.Zero, S.Zero]
    for (power,), coefficient in Poly(polynomial, _RADICAL).terms():
        parts[power % 2] += coefficient * radicand ** (power // 2)
    return parts[0], parts[1]


def _polynomial(ratio: Expr, n: int) -> Poly | None:
    reduced = _reduced(ratio, n)
    if reduced is None or not reduced[1].is_ground:
        return None
    return Poly(reduced[0].as_expr() / reduced[1].as_expr(), *reduced[0].gens)


def _form(polynomial: Poly, n: int) -> ImmutableMatrix | None:
    """Return the quadratic form that agrees with a polynomial in the first n - 1 coordinates."""
    if polynomial.total_degree() > 2:
        return None
    corners = [*polynomial.gens, S.Zero]

    def coefficient(monomial: Expr) -> Expr:
        return S.Zero if monomial == 0 else polynomial.coeff_monomial(monomial)

    def entry(i: int, j: int) -> Expr:
        slopes = coefficient(corners[i]) + coefficient(corners[j])
        bend = coefficient(corners[i] * corners[j]) * (2 if i == j else 1)
        return lowest_terms(coefficient(S.One) + (slopes + bend) / 2)

    return ImmutableMatrix(n, n, entry)
