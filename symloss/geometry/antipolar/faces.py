"""The stationary point of a quadric risk's ratio, on the plane of one face of the simplex."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

from sympy import Abs, Add, Expr, GreaterThan, ImmutableMatrix, Mul, S, factor_terms, radsimp, sqrt
from sympy.logic.boolalg import Boolean
from sympy.polys.matrices import DomainMatrix
from sympy.utilities.iterables import sift

from symloss.algebra.decide import is_positive, sign_of
from symloss.algebra.given import Given
from symloss.algebra.shapes import Quadratic, QuadraticRoot, Quadric
from symloss.algebra.shapes.spelling import lowest_terms
from symloss.algebra.tidy import cleaned, size
from symloss.algebra.tidy_terms import is_small, short_constant
from symloss.nodes import Named, X, depends_on

Face = tuple[int, ...]
"""Some classes, counted from 0."""


class UndecidedError(Exception):
    """A sign that a face's formula needs depends on the parameters."""


@dataclass(frozen=True)
class Stationary:
    """The ratio's stationary value, and the loss of the face's classes there.

    It exists, and lies in the face, where all its ``tests`` hold. They are defined at every x.
    """

    value: Expr
    loss: tuple[Expr, ...]
    tests: tuple[Boolean, ...] = ()


def stationary(shape: Quadric, face: Face, given: Given) -> Stationary | None:
    """Return a face's stationary point, or ``None`` if a smaller face always does as well."""
    form = shape.form.extract(face, face)
    x = ImmutableMatrix([X.at(k + 1) for k in face])
    linear = (shape.divisor if isinstance(shape, Quadratic) else shape.linear).extract(face, [0])
    if len(face) == 1:
        return _at_vertex(shape, form[0], linear[0], x[0], given)
    matrix = DomainMatrix.from_Matrix(form).to_field()
    if _sign(matrix.domain.to_sympy(matrix.det()), given) == 0:
        kernel = matrix.nullspace().to_Matrix()
        return _on_ridge(kernel, linear, x, given) if isinstance(shape, QuadraticRoot) else None
    inverse = matrix.inv().to_Matrix()
    slopes, pulls = (inverse * linear).applyfunc(lowest_terms), inverse * x
    a, b, c = lowest_terms(slopes.dot(linear)), slopes.dot(x), pulls.dot(x)
    if isinstance(shape, Quadratic):
        if _sign(a, given) <= 0:
            return None
        root, is_real = _root(a * c, face, given)
        value, direction = (b + root) / 2, (slopes * root + a * pulls) / 2
    elif _sign(a - 1, given) == 0:
        is_real = shape.sign * b > 0
        value, direction = c / (2 * b), b * pulls - c * slopes / 2
        loss = tuple(factor_terms(entry.expand()) / factor_terms(b) ** 2 for entry in direction)
        return Stationary(factor_terms(value), loss, (is_real, *_all_nonnegative(direction)))
    else:
        root, is_real = _root(b**2 - (a - 1) * c, face, given)
        value = (b - shape.sign * root) / (a - 1)
        direction = shape.sign * (pulls - value * slopes)
    loss = tuple(_over_root(entry, root) for entry in direction)
    return Stationary(_collected(value), loss, (is_real, *_all_nonnegative(direction)))


def label_of(letter: str, face: Face) -> str:
    """Return a name for something that belongs to a face."""
    return f"{letter}_{''.join(str(k + 1) for k in face)}"


def primitive(expr: Expr) -> Expr:
    """Return a combination of terms in ``X``, divided by a positive number that they share."""
    _, rest = _collected(expr, factored=False).as_content_primitive(clear=True)
    return rest


def _collected(expr: Expr, factored: bool = True) -> Expr:
    """Give each term in ``X`` one short coefficient."""
    terms: dict[Expr, Expr] = {}
    for term in _multiplied_out(expr):
        scale, rest = _split(term)
        terms[rest] = terms.get(rest, S.Zero) + scale
    total = Add(*(_short(scale) * rest for rest, scale in terms.items()))
    return factor_terms(total, clear=True, fraction=False) if factored else total


def _multiplied_out(expr: Expr) -> list[Expr]:
    if expr.is_Add and depends_on(expr, X):
        return [term for arg in expr.args for term in _multiplied_out(arg)]
    if expr.is_Pow and expr.exp == 2 and depends_on(expr, X):
        factors = [expr.base] * 2
    elif expr.is_Mul:
        factors = list(expr.args)
    else:
        return [expr]
    return [Mul(*choice) for choice in product(*map(_multiplied_out, factors))]


def _split(term: Expr) -> tuple[Expr, Expr]:
    """Split a product into its constant and its factor in ``X``."""
    moving, fixed = sift(Mul.make_args(term), lambda part: depends_on(part, X), binary=True)
    return Mul(*fixed), Mul(*moving)


def _short(constant: Expr) -> Expr:
    if constant.is_number and not constant.is_Rational and is_small(constant):
        return min((radsimp(constant.together()).expand(), constant), key=size)
    return short_constant(lowest_terms(constant))


def _over_root(direction: Expr, root: Expr) -> Expr:
    """Divide, leaving a constant and one fraction."""
    scale, radical = _split(root)
    terms = _multiplied_out(direction / scale)
    constant = Add(*(term / radical for term in terms if _split(term)[1] == radical))
    rest = Add(*(term for term in terms if _split(term)[1] != radical))
    return _short(constant) + _collected(rest) / radical


def _all_nonnegative(direction: ImmutableMatrix) -> list[Boolean]:
    return [GreaterThan(primitive(entry), 0, evaluate=False) for entry in direction]


def _root(radicand: Expr, face: Face, given: Given) -> tuple[Expr, Boolean]:
    """Return a square root, made real where the face is not used, and the test that it was so."""
    scale, rest = _split(_collected(radicand))
    side = _sign(scale, given)
    scale, rest = cleaned(sqrt(short_constant(side * scale)), given), side * rest
    if not rest.is_Add and is_positive(rest, given):
        return scale * sqrt(rest), S.true
    if given.n == 2:  # The caller takes it only where it is real.
        return scale * sqrt(Named("D", rest)), S.true
    named = Named(label_of("D", face), rest)
    return scale * sqrt(Abs(named, evaluate=False)), GreaterThan(named, 0, evaluate=False)


def _at_vertex(
    shape: Quadric, form: Expr, linear: Expr, x: Expr, given: Given
) -> Stationary | None:
    if isinstance(shape, QuadraticRoot):
        height = linear + shape.sign * sqrt(form)
    elif _sign(linear, given) == 0:
        raise UndecidedError
    else:
        height = form / linear
    return None if _sign(height, given) == 0 else Stationary(x / height, (1 / height,))


def _on_ridge(
    kernel: ImmutableMatrix, linear: ImmutableMatrix, x: ImmutableMatrix, given: Given
) -> Stationary | None:
    """Where the radicand vanishes at just one point of a face, the risk has a kink there."""
    signs = {_sign(entry, given) for entry in kernel}
    if kernel.rows != 1 or signs not in ({1}, {-1}) or _sign(kernel.dot(linear), given) == 0:
        return None
    loss = kernel / kernel.dot(linear)
    return Stationary(loss.dot(x), tuple(loss))


def _sign(expr: Expr, given: Given) -> int:
    sign = sign_of(lowest_terms(expr), given)
    if sign is None:
        raise UndecidedError
    return sign
