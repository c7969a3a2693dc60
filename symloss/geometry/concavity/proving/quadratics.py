"""Quadratic functions with rational coefficients, and the exact inertia of their matrices."""

from __future__ import annotations

from functools import lru_cache
from itertools import pairwise

from flint import fmpq_mat
from sympy import Add, Basic, Expr, Mul

from symloss.algebra.decide.rational import NoRatioError, Ring
from symloss.exact.conversions import to_rational
from symloss.geometry.concavity.proving.proof import Proof
from symloss.geometry.concavity.structure import is_affine, moves
from symloss.nodes import P, Stack, SumOver, Within, write_out

MOST_QUADRATIC_CLASSES = 64


def _degree(expr: Basic) -> float:
    if is_affine(expr):
        return moves(expr)
    if isinstance(expr, Add | Stack | SumOver | Within):
        return max(map(_degree, expr.args))
    if isinstance(expr, Mul):
        return sum(map(_degree, expr.args))
    if expr.is_Pow and expr.exp.is_Integer and expr.exp > 0:
        return _degree(expr.base) * int(expr.exp)
    return float("inf")


@lru_cache(maxsize=64)
def quadratic_form(expr: Expr, n: int | None) -> fmpq_mat | None:
    """Return the symmetric A for which the scalar ``expr`` is ``p'Ap`` on the simplex, if any."""
    if n is None or n > MOST_QUADRATIC_CLASSES or _degree(expr) != 2:
        return None
    written = write_out(expr, n)
    try:
        ring = Ring([written])
        if not set(ring.generators) <= set(P.coordinates(n)):
            return None
        top, bottom = ring.ratio(written)
    except NoRatioError:
        return None
    half = fmpq_mat(n, n)
    for monomial, c in (top / bottom).terms():
        named = [[g.position - 1] for g, power in ring.powers(monomial) for _ in range(power)]
        # A missing factor is sum(p), which is 1.
        rows, columns = [*named, range(n), range(n)][:2]
        for i in rows:
            for j in columns:
                half[i, j] += c / 2
    return half + half.transpose()


def inertia(matrix: fmpq_mat) -> tuple[int, int]:
    """Count the negative and the positive eigenvalues of a symmetric matrix.

    Descartes' rule of signs is exact, as the characteristic polynomial has only real roots.
    """
    signs = [c > 0 for c in matrix.charpoly().coeffs() if c != 0]
    positive = sum(left != right for left, right in pairwise(signs))
    return matrix.rank() - positive, positive


def prove_quadratic(form: fmpq_mat, unit: int) -> Proof | None:
    """Prove that ``unit * p'Ap`` is concave, by its matrix on the simplex's tangent space."""
    n = form.nrows()
    basis = fmpq_mat([[(i == j) - (j == n - 1) for j in range(n)] for i in range(n - 1)])
    tangent = basis * form * basis.transpose() * unit
    negative, positive = inertia(tangent)
    if positive:
        return None
    if negative == n - 1:
        return Proof(pins=frozenset([P]))
    echelon, rank = tangent.rref()
    rows = echelon.tolist()[:rank]
    forms = (Add(*(to_rational(c) * P.at(k) for k, c in enumerate(row, start=1))) for row in rows)
    return Proof(pins=frozenset(forms))
