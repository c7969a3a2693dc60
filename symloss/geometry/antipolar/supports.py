"""Any quadric risk at small n: the least stationary ratio over the faces of the simplex."""

from __future__ import annotations

from itertools import combinations

from sympy import (
    Add,
    And,
    Expr,
    Piecewise,
    S,
)
from sympy.logic.boolalg import Boolean

from symloss.algebra.decide import decide
from symloss.algebra.given import Given, parameters_of
from symloss.algebra.shapes import match_quadric
from symloss.geometry.antipolar.dual import Dual
from symloss.geometry.antipolar.faces import UndecidedError, label_of, stationary
from symloss.nodes import Indicator, Minimum, Named, Stack

MOST_CLASSES = 6
"""A general quadric has 2**n - 1 faces, so with more classes it is left to later rules."""

MOST_CLASSES_WITH_PARAMETERS = 3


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
        values.append(Named(label_of("lambda", face), value))
        entries = dict(zip(face, point.loss, strict=True))
        loss = Stack(*(entries.get(k, S.Zero) for k in range(n)))
        losses.append(Named(label_of("g", face), Piecewise((loss, inside), (0, True))))
    least = Named("lambda", Minimum(*values))
    ties = [Indicator(least - value) for value in values]
    mean = Add(*(tie * loss for tie, loss in zip(ties, losses, strict=True))) / Add(*ties)
    reason = (
        "On each face the stationary ratio solves a quadratic; the least that lies in its face."
    )
    return Dual(least, mean, (reason,))


def _undecided(tests: tuple[Boolean, ...], given: Given) -> Boolean:
    """Join the tests, without those whose answer is the same at every x."""
    verdicts = (decide(test, given) for test in tests)
    return And(*(t if known is None else known for t, known in zip(tests, verdicts, strict=True)))
