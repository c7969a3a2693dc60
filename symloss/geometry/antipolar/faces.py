"""The stationary point of a quadric risk's ratio, on the plane of one face of the simplex."""

from __future__ import annotations

from dataclasses import dataclass

from sympy import Abs, Expr, GreaterThan, ImmutableMatrix, S, sqrt
from sympy.logic.boolalg import Boolean
from sympy.polys.matrices import DomainMatrix

from symloss.algebra.decide import is_positive, sign_of
from symloss.algebra.given import Given
from symloss.algebra.shapes import Quadratic, QuadraticRoot, Quadric
from symloss.algebra.shapes.coefficients import lowest_terms
from symloss.algebra.terms import short_constant
from symloss.algebra.tidy import cleaned
from symloss.geometry.antipolar.collecting import collected, nonnegative, over_root, split_prices
from symloss.nodes import Named, X
from symloss.nodes.restated import paraphrased

Face = tuple[int, ...]
"""Some classes, counted from 0."""


class UnprovedError(Exception):
    """A sign or a limit that a formula needs is not proved."""


@dataclass(frozen=True)
class Stationary:
    """The ratio's stationary value, and the loss of the face's classes there.

    It exists, and lies in the face, where all its ``tests`` hold. They are defined at every x.
    """

    value: Expr
    loss: tuple[Expr, ...]
    tests: tuple[Boolean, ...] = ()
    thresholds: ImmutableMatrix | None = None
    """For each class, the price below which it would improve the ratio, if that is known."""


def stationary(shape: Quadric, face: Face, given: Given) -> Stationary | None:
    """Return a face's stationary point, or ``None`` if a smaller face always does as well."""
    if len(face) == 1:
        return _at_vertex(shape, face[0], given)
    x = ImmutableMatrix([X.at(k + 1) for k in face])
    linear = shape.divisor if isinstance(shape, Quadratic) else shape.linear
    own, columns = linear.extract(face, [0]), shape.form[:, list(face)]
    form = DomainMatrix.from_Matrix(shape.form.extract(face, face)).to_field()
    if _sign(form.domain.to_sympy(form.det()), given) == 0:
        kernel = form.nullspace().to_Matrix()
        return _on_ridge(kernel, own, x, given) if isinstance(shape, QuadraticRoot) else None
    inverse = form.inv().to_Matrix()
    slopes, pulls = (inverse * own).applyfunc(lowest_terms), inverse * x
    a, b, c = lowest_terms(slopes.dot(own)), slopes.dot(x), pulls.dot(x)
    if isinstance(shape, Quadratic):
        if _sign(a, given) <= 0:
            return None
        root, is_real = _root(a * c, face, given)
        value, direction = (b + root) / 2, (slopes * root + a * pulls) / 2
        thresholds = (2 * columns * direction - linear * root) / a
    elif _sign(a - 1, given) == 0:  # The quadratic for the ratio is linear.
        direction = b * pulls - c * slopes / 2
        loss = tuple(collected(entry) / collected(b) ** 2 for entry in direction)
        tests = (shape.sign * b > 0, *map(nonnegative, direction))
        return Stationary(collected(c) / collected(2 * b), loss, tests)
    else:
        root, is_real = _root(b**2 - (a - 1) * c, face, given)
        value = (b - shape.sign * root) / (a - 1)
        direction = shape.sign * (pulls - value * slopes)
        thresholds = value * linear + shape.sign * columns * direction
    loss = tuple(over_root(entry, root) for entry in direction)
    return Stationary(collected(value), loss, (is_real, *map(nonnegative, direction)), thresholds)


def label_of(letter: str, face: Face) -> str:
    """Return a name for something that belongs to a face."""
    return f"{letter}_{''.join(str(k + 1) for k in face)}"


def _at_vertex(shape: Quadric, k: int, given: Given) -> Stationary | None:
    square, column = shape.form[k, k], shape.form[:, k]
    if isinstance(shape, QuadraticRoot):
        height = shape.linear[k] + shape.sign * sqrt(square)
        smooth = is_positive(square, given)
        losses = shape.linear + shape.sign * column / sqrt(square) if smooth else None
    elif _sign(shape.divisor[k], given) > 0:
        height = square / shape.divisor[k]
        losses = (2 * column - height * shape.divisor) / shape.divisor[k]
    else:
        raise UnprovedError
    if _sign(height, given) == 0:
        return None
    value = X.at(k + 1) / height
    return Stationary(value, (1 / height,), (), None if losses is None else value * losses)


def _on_ridge(
    kernel: ImmutableMatrix, linear: ImmutableMatrix, x: ImmutableMatrix, given: Given
) -> Stationary | None:
    """Where the radicand vanishes at just one point of a face, the risk has a kink there."""
    signs = {_sign(entry, given) for entry in kernel}
    if kernel.rows != 1 or signs not in ({1}, {-1}) or _sign(kernel.dot(linear), given) == 0:
        return None
    loss = kernel / kernel.dot(linear)
    return Stationary(loss.dot(x), tuple(loss))


def _root(radicand: Expr, face: Face, given: Given) -> tuple[Expr, Boolean]:
    """Return a square root, made real where the face is not used, and the test that it was so."""
    scale, rest = split_prices(collected(radicand))
    side = _sign(scale, given)
    scale, rest = cleaned(sqrt(short_constant(side * scale)), given), side * rest
    if not rest.is_Add and is_positive(rest, given):
        return scale * sqrt(rest), S.true
    if given.n == 2:  # The caller takes it only where it is real.
        return scale * sqrt(Named("D", rest)), S.true
    named = Named(label_of("D", face), rest)
    real = paraphrased(Abs(named, evaluate=False), named)
    return scale * sqrt(real), GreaterThan(named, 0, evaluate=False)


def _sign(expr: Expr, given: Given) -> int:
    sign = sign_of(lowest_terms(expr), given)
    if sign is None:
        raise UnprovedError
    return sign
