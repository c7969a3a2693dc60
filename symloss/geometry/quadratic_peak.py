"""The peak of a quadratic risk with parameters, from the linear system on each face."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations, islice
from typing import NamedTuple

from sympy import And, Expr, ImmutableMatrix, Mul, Ne, S, factor, ones
from sympy.logic.boolalg import Boolean

from symloss.algebra.decide import decide, decided, sign_of
from symloss.algebra.given import Given
from symloss.algebra.shapes import Quadratic, match_quadric
from symloss.algebra.terms import is_small
from symloss.nodes import Stack, piecewise

_MOST_CLASSES = 4


class _Case(NamedTuple):
    values: tuple[Expr, ...]
    """The height, and then the point."""
    test: Boolean


def quadratic_peak(expr: Expr, given: Given, most_cases: int) -> tuple[Expr, Expr] | None:
    """Return the height and the point, with a case for each face that may hold the peak.

    The cases cover all parameters: a maximiser of least support has a regular system.
    """
    if given.n is None or given.n > _MOST_CLASSES or not is_small(expr):
        return None
    shape = match_quadric(expr, given)
    if not isinstance(shape, Quadratic) or shape.divisor != ones(given.n, 1):
        return None
    cases = list(islice(_cases(shape.form, given), most_cases + 1))
    if len(cases) > most_cases:
        return None
    tests = [*(case.test for case in cases[:-1]), S.true]
    columns = zip(*(case.values for case in cases), strict=True)
    height, *point = (piecewise(*zip(column, tests, strict=True)) for column in columns)
    return height, Stack(*point)


def _cases(form: ImmutableMatrix, given: Given) -> Iterator[_Case]:
    """Yield the faces in order, each with its test for where the earlier ones fail.

    At the peak the slopes are equal on its face, and no class off it has a greater one.
    """
    n = form.rows
    for face in (list(face) for k in range(n, 0, -1) for face in combinations(range(n), k)):
        weights = form.extract(face, face).adjugate(method="berkowitz") * ones(len(face), 1)
        if (total := factor(sum(weights))) == 0:
            continue
        shares = dict(zip(face, (factor(weight / total) for weight in weights), strict=True))
        point = [shares.get(k, S.Zero) for k in range(n)]
        slopes = form * ImmutableMatrix(point)
        height = factor(slopes[face[0]])
        margins = (*shares.values(), *(factor(height - slope) for slope in slopes))
        test = And(*(_is_at_least_zero(margin, given) for margin in margins))
        if decide(test, given) is False:
            continue
        divisors = (share.as_numer_denom()[1] for share in shares.values())
        test &= And(*(Ne(d, 0) for d in divisors if not sign_of(d, given.also(test))))
        yield _Case((height, *point), test)
        if test == S.true:
            return
        given = given.also(~test) if test.is_Relational else given


def _is_at_least_zero(ratio: Expr, given: Given) -> Boolean:
    """Return a test, for where ``ratio`` is finite, that leaves out the factors of known sign."""
    top, bottom = ratio.as_numer_denom()
    signs = [sign_of(part, given) or part for part in Mul.make_args(top)]
    signs += [sign_of(part, given.also(Ne(part, 0))) or part for part in Mul.make_args(bottom)]
    return decided(Mul(*signs) >= 0, given)
