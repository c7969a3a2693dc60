"""Any quadric risk at small n: the least stationary ratio over the faces of the simplex."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations

from sympy import (
    Abs,
    Add,
    And,
    Expr,
    GreaterThan,
    ImmutableMatrix,
    Piecewise,
    S,
    factor_terms,
    sqrt,
)
from sympy.logic.boolalg import Boolean
from sympy.polys.matrices import DomainMatrix

from symloss.algebra.decide import decide, is_positive, sign_of
from symloss.algebra.given import Given, parameters_of
from symloss.algebra.shapes import Quadratic, QuadraticRoot, Quadric, match_quadric
from symloss.algebra.shapes.spelling import lowest_terms
from symloss.geometry.antipolar.dual import Dual
from symloss.nodes import Indicator, Minimum, Named, Stack, X

MOST_CLASSES = 6
"""A general quadric has 2**n - 1 faces, so with more classes it is left to later rules."""

MOST_CLASSES_WITH_PARAMETERS = 3


class UndecidedError(Exception):
    """A sign that a face's formula needs depends on the parameters."""


@dataclass(frozen=True)
class Stationary:
    """The ratio's stationary value on the plane of a face, and the loss of that face's classes.

    It exists, and lies in the face, where all its ``tests`` hold. They are defined at every x.
    """

    value: Expr
    loss: tuple[Expr, ...]
    tests: tuple[Boolean, ...] = ()


def of_quadric(expr: Expr, given: Given) -> Dual | None:
    """The minimiser is stationary on its own face, so take the least over the faces."""
    n = given.n
    if n is None or n > (MOST_CLASSES_WITH_PARAMETERS if parameters_of(expr) else MOST_CLASSES):
        return None
    shape = match_quadric(expr, given)
    if shape is None:
        return None
    faces = [face for size in range(1, n + 1) for face in combinations(range(n), size)]
    try:
        points = {face: stationary(shape, face, given) for face in faces}
    except UndecidedError:
        return None
    values, losses = [], []
    for face, point in points.items():
        if point is None or (inside := _undecided(point.tests, given)) is S.false:
            continue
        value = Piecewise((point.value, inside), (S.Infinity, True))
        values.append(Named(_label("lambda", face), value))
        entries = dict(zip(face, point.loss, strict=True))
        loss = Stack(*(entries.get(k, S.Zero) for k in range(n)))
        losses.append(Named(_label("g", face), Piecewise((loss, inside), (0, True))))
    least = Named("lambda", Minimum(*values))
    ties = [Indicator(least - value) for value in values]
    mean = Add(*(tie * loss for tie, loss in zip(ties, losses, strict=True))) / Add(*ties)
    reason = (
        "On each face the stationary ratio solves a quadratic; the least that lies in its face."
    )
    return Dual(least, mean, (reason,))


def _label(letter: str, face: tuple[int, ...]) -> str:
    return f"{letter}_{''.join(str(k + 1) for k in face)}"


def _undecided(tests: tuple[Boolean, ...], given: Given) -> Boolean:
    """Join the tests, without those whose answer is the same at every x."""
    verdicts = (decide(test, given) for test in tests)
    return And(*(t if known is None else known for t, known in zip(tests, verdicts, strict=True)))


def stationary(shape: Quadric, face: tuple[int, ...], given: Given) -> Stationary | None:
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
        loss = (slopes + a * pulls / root) / 2
        tests = _all_nonnegative(slopes * root + a * pulls)
        return Stationary(factor_terms((b + root) / 2), tuple(loss), (is_real, *tests))
    if _sign(a - 1, given) == 0:
        value = factor_terms(c.expand()) / (2 * b)
        tests = _all_nonnegative(2 * b * pulls - c * slopes)
        return Stationary(value, tuple((pulls - value * slopes) / b), (shape.sign * b > 0, *tests))
    root, is_real = _root(b**2 - (a - 1) * c, face, given)
    value = (b - shape.sign * root) / (a - 1)
    direction = shape.sign * (pulls - value * slopes)
    return Stationary(value, tuple(direction / root), (is_real, *_all_nonnegative(direction)))


def _all_nonnegative(direction: ImmutableMatrix) -> list[Boolean]:
    return [GreaterThan(factor_terms(entry.expand()), 0, evaluate=False) for entry in direction]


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


def _root(radicand: Expr, face: tuple[int, ...], given: Given) -> tuple[Expr, Boolean]:
    """Return a square root, made real where the face is not used, and the test that it was so."""
    short = factor_terms(radicand.expand())
    if given.n == 2 or is_positive(short, given):
        return sqrt(short), S.true
    named = Named(_label("D", face), short)
    return sqrt(Abs(named, evaluate=False)), GreaterThan(named, 0, evaluate=False)


def _sign(expr: Expr, given: Given) -> int:
    sign = sign_of(lowest_terms(expr), given)
    if sign is None:
        raise UndecidedError
    return sign
