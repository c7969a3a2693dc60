"""The sign of the Hessian of a smooth function of a few variables."""

from __future__ import annotations

from functools import cache
from itertools import combinations

from sympy import Add, Expr, Rational, S, Symbol

from symloss.algebra.decide import Signs
from symloss.geometry.concavity.proving.inquiry import Inquiry
from symloss.nodes import P, differential, substitute

MOST_VARIABLES = 4
_MOST_OPERATIONS = 400

Direction = dict[Symbol, Expr]


def hessian_signs(expr: Expr, directions: list[Direction], inquiry: Inquiry) -> Signs:
    """Return the signs of the second derivative of ``expr`` in the span of ``directions``.

    The answer is negative, not positive, or unknown. The caller has shown that ``expr`` is smooth.
    """
    if len(directions) > MOST_VARIABLES or expr.count_ops() > _MOST_OPERATIONS:
        return Signs.ANY
    slopes = [differential(-expr, direction) for direction in directions]

    @cache
    def entry(i: int, j: int) -> Expr:
        return differential(slopes[i], directions[j]) if i <= j else entry(j, i)

    @cache
    def minor(rows: tuple[int, ...], columns: tuple[int, ...]) -> Expr:
        if not rows:
            return S.One
        return Add(
            *(
                (-1) ** k * entry(rows[0], j) * minor(rows[1:], columns[:k] + columns[k + 1 :])
                for k, j in enumerate(columns)
            )
        )

    every = tuple(range(len(directions)))
    leading = [minor(every[:size], every[:size]) for size in range(1, len(every) + 1)]
    if not inquiry.shows(leading[-1], Signs.NONNEGATIVE):
        return Signs.ANY
    n = inquiry.given.n
    if inquiry.shows(leading[-1], Signs.POSITIVE):
        # No eigenvalue crosses zero, so it is enough to count their signs at one point.
        centre = {P: Rational(1, n)} if n else {}
        if all(inquiry.shows(substitute(part, centre), Signs.POSITIVE) for part in leading[:-1]):
            return Signs.NEGATIVE
        return Signs.ANY
    if all(inquiry.shows(part, Signs.POSITIVE) for part in leading[:-1]):
        return Signs.NONPOSITIVE
    subsets = (rows for size in every[1:] for rows in combinations(every, size))
    if all(inquiry.shows(minor(rows, rows), Signs.NONNEGATIVE) for rows in subsets):
        return Signs.NONPOSITIVE
    return Signs.ANY
