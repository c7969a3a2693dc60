"""Dual norms in closed form, at a point ``P`` of the simplex."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import numpy as np
from sympy import Abs, Add, Expr, ImmutableMatrix, Mul, Rational, S, hessian, ordered, sqrt
from sympy.matrices.exceptions import NonInvertibleMatrixError

from symloss.algebra.decide import is_proved
from symloss.algebra.given import Given
from symloss.algebra.shapes import match_linear, match_power_sum
from symloss.errors import SymlossError
from symloss.exact.conversions import to_fraction
from symloss.exact.polyhedra import Cone, unit
from symloss.geometry.derive import standard_form
from symloss.geometry.sources.pieces import upper_pieces
from symloss.nodes import (
    Coordinate,
    Maximum,
    MaxOver,
    P,
    Stack,
    SumOver,
    V,
    depends_on,
    fresh,
    subexpressions,
    substitute,
    symbols_of,
    write_out,
)

_MOST_MATRIX_CLASSES = 30


def dual_norm(norm: Expr, given: Given) -> Expr | None:
    """Return the dual of a norm in ``V``, if a rule knows its shape."""
    rules = (_of_lattice_shape, _of_ellipsoid, _of_polytope, _of_blocks, _of_linear_image)
    return next((dual for rule in rules if (dual := rule(norm, given)) is not None), None)


def _of_lattice_shape(norm: Expr, given: Given) -> Expr | None:
    """Conjugate the exponent of a weighted power norm, by Hölder's inequality."""
    if not _holds_only_sizes(norm):
        return None
    shape = standard_form(substitute(norm, {V: P}), given)
    if (weights := match_linear(shape, given)) is not None:
        return MaxOver(P / weights)
    scale, rest = shape.as_independent(P, as_Add=False)
    if isinstance(rest, MaxOver) and not depends_on(rest.body / P, P):
        return SumOver(P**2 / rest.body) / scale
    found = match_power_sum(shape, given)
    if found is None or found.linear != 0 or not is_proved(found.exponent >= 1, given):
        return None
    conjugate = found.exponent / (found.exponent - 1)
    return SumOver(found.weights ** (1 - conjugate) * P**conjugate) ** (1 / conjugate) / found.scale


def _holds_only_sizes(expr: Expr) -> bool:
    """Say whether each entry of ``V`` is inside an absolute value or an even power."""
    if not depends_on(expr, V):
        return True
    if _takes_size(expr):
        entries = [factor for factor in Mul.make_args(expr.args[0]) if depends_on(factor, V)]
        if all(entry.is_Symbol for entry in entries):
            return True
    return not expr.is_Symbol and all(map(_holds_only_sizes, expr.args))


def _of_ellipsoid(norm: Expr, given: Given) -> Expr | None:
    """The dual of ``sqrt(x' A x)`` has the inverse matrix."""
    if given.n is None or given.n > _MOST_MATRIX_CLASSES:
        return None
    x, square = V.coordinates(given.n), write_out(norm, given.n) ** 2
    if not square.is_polynomial(*x) or (given.n > 4 and symbols_of(square) - set(x)):
        return None
    p, form = ImmutableMatrix(P.coordinates(given.n)), hessian(square, x) / 2
    try:
        inverse = form.inv()
    except NonInvertibleMatrixError:
        raise _only_a_seminorm(form.nullspace()[0]) from None
    # The eigenvalues are all positive just if these coefficients are.
    if all(entry.is_Rational for entry in form) and min((-form).to_DM().charpoly()) <= 0:
        raise SymlossError("This is not a norm: its square is negative at some x.")
    return sqrt((p.T * inverse * p)[0].expand())


def _of_polytope(norm: Expr, given: Given) -> Expr | None:
    """The dual of a maximum of linear forms is the maximum over the vertices of its ball."""
    if given.n is None or given.n > _MOST_MATRIX_CLASSES:
        return None
    x, p = V.coordinates(given.n), P.coordinates(given.n)
    forms = upper_pieces(write_out(norm, given.n), given)
    if not all(map(_is_linear, forms)):
        return None
    rows = [[form.coeff(entry) for entry in x] for form in forms]
    limits = [(Fraction(1), *(-to_fraction(entry) for entry in row)) for row in rows]
    cone = Cone(given.n + 1, "the norm's ball", [unit(0, given.n + 1), *limits])
    if cone.lines:
        raise _only_a_seminorm(cone.lines[0][1:])
    vertices = [[Rational(entry, ray[0]) for entry in ray[1:]] for ray in cone.rays.values()]
    useful = [
        v for v in vertices if not any(u != v and min(np.subtract(u, v)) >= 0 for u in vertices)
    ]
    return Maximum(*(np.dot(vertex, p) for vertex in useful))


def _of_blocks(norm: Expr, given: Given) -> Expr | None:
    """A sum of norms on separate classes has the greatest of their duals, and the reverse."""
    if given.n is None or given.n > _MOST_MATRIX_CLASSES:
        return None
    scale, whole = write_out(norm, given.n).as_independent(*V.coordinates(given.n), as_Add=False)
    parts = whole.args if isinstance(whole, Add | Maximum) else ()
    blocks = [[x for x in V.coordinates(given.n) if depends_on(part, x)] for part in parts]
    if sorted(x.position for block in blocks for x in block) != list(range(1, given.n + 1)):
        return None
    duals = []
    for part, block in zip(parts, blocks, strict=True):
        own = substitute(scale * part, dict(zip(block, V.coordinates(len(block)), strict=True)))
        if len(block) == 1:
            dual = P.at(1) / substitute(own, {V.at(1): S.One})
        elif (dual := dual_norm(own, Given(len(block), given.condition))) is None:
            return None
        places = {P.at(k): P.at(x.position) for k, x in enumerate(block, 1)}
        duals.append(substitute(write_out(dual, len(block)), places))
    return Maximum(*duals) if whole.is_Add else Add(*duals)


def _of_linear_image(norm: Expr, given: Given) -> Expr | None:
    """If ``f`` ignores signs, the dual of ``f(A x)`` is the dual of ``f`` at ``|A^-T p|``."""
    if given.n is None or given.n > _MOST_MATRIX_CLASSES:
        return None
    written, x = write_out(norm, given.n), V.coordinates(given.n)
    sized = (node.args[0] for node in subexpressions(written) if _takes_size(node))
    forms = list(ordered({form for form in sized if _is_linear(form)}))
    if len(forms) != given.n or set(forms) == set(x):
        return None
    matrix = ImmutableMatrix(forms).jacobian(x)
    y = fresh(V).coordinates(given.n)
    outer = written.xreplace(dict(zip(forms, y, strict=True)))
    if depends_on(outer, V) or matrix.det() == 0:
        return None
    dual = _of_lattice_shape(outer.xreplace(dict(zip(y, x, strict=True))), given)
    moved = matrix.inv().T * ImmutableMatrix(P.coordinates(given.n))
    return dual and write_out(substitute(dual, {P: Stack(*map(Abs, moved))}), given.n)


def _takes_size(node: Expr) -> bool:
    return isinstance(node, Abs) or bool(node.is_Pow and node.exp.is_even)


def _only_a_seminorm(direction: Iterable[Any]) -> SymlossError:
    where = ", ".join(map(str, direction))
    return SymlossError(f"This is not a norm: it is 0 at ({where}). Add a term that is not.")


def _is_linear(expr: Expr) -> bool:
    return all(isinstance(term.as_coeff_Mul()[1], Coordinate) for term in Add.make_args(expr))
