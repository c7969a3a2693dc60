"""The shortest form of a constant that is a result, and so is worth more work than ``tidy``."""

from __future__ import annotations

from functools import lru_cache

import mpmath
from sympy import Expr, Ge, Gt, Le, Lt, Piecewise, S, count_ops, factor_terms, sqrt

from symloss.algebra.curve_forms import shortest_in
from symloss.algebra.given import Given
from symloss.algebra.pieces import Piece
from symloss.algebra.series.radicals import tidy_number
from symloss.algebra.terms import is_constant, is_small, size
from symloss.algebra.tidy import tidy
from symloss.nodes import N, Stack, piecewise, sign_of_number, subexpressions
from symloss.numeric.arithmetic import PRECISION_LOCK

_SHORT_ENOUGH = 7
_MOST_SPLITS = 4
_DIGITS = 50
_LARGEST_COEFFICIENT = 10**8


@lru_cache(maxsize=1 << 10)
def shortest_result(value: Expr, given: Given) -> Expr:
    """Return a short form of a number, of a function of n, or of each in a list."""
    if isinstance(value, Stack):
        return Stack(*(shortest_result(entry, given) for entry in value.args))
    if not (is_constant(value) and is_small(value)) or size(value) <= _SHORT_ENOUGH:
        return value
    if value.is_number:
        return min(value, _as_quadratic_surd(value) or tidy_number(value), key=_length)
    if value.is_rational_function(N):
        return value
    # Fewer signs can be harder to read, as n/n^b is, so ask for a clear gain.
    other = 1 / shortest_in(N, Piece(1 / value, S.One, S.Infinity), given)
    return other if size(other) <= 0.8 * size(value) else value


def as_polynomial_cases(value: Expr, given: Given, depth: int = _MOST_SPLITS) -> Expr | None:
    """Write a continuous function of the parameters, with cases inside it, as one list of them.

    Only open cases are worked out. A polynomial then holds at the edge of its case too.
    """
    tests = (node.args[0].cond for node in subexpressions(value) if isinstance(node, Piecewise))
    if (test := next(tests, None)) is None:
        return value if is_constant(value) and value.is_polynomial() else None
    if not (depth and isinstance(test, Lt | Le | Gt | Ge)):
        return None
    inside, outside = (
        as_polynomial_cases(tidy(value, known), known, depth - 1)
        for known in (given.also(test.lts < test.gts), given.also(test.lts > test.gts))
    )
    if inside is None or outside is None:
        return None
    others = outside.args if isinstance(outside, Piecewise) else [(outside, True)]
    return piecewise((inside, test), *others)


def _length(number: Expr) -> int:
    return count_ops(number) + len(str(number)) // 4


def _as_quadratic_surd(number: Expr) -> Expr | None:
    """Write radicals as ``a + b sqrt(c)``, if their digits fit a quadratic with small terms."""
    parts = (node for node in subexpressions(number) if not (node.is_Add or node.is_Mul))
    if not all(node.is_Rational or (node.is_Pow and node.exp.is_Rational) for node in parts):
        return None
    with PRECISION_LOCK, mpmath.workdps(_DIGITS):
        digits = mpmath.mpf(number.evalf(_DIGITS, chop=True))
        found = digits and mpmath.findpoly(digits, 2, maxcoeff=_LARGEST_COEFFICIENT, maxsteps=999)
    if not found:
        return None
    if len(found) == 2:
        zeros = [-S(found[1]) / found[0]]
    else:
        a, b, c = map(S, found)
        zeros = [(side * sqrt(b**2 - 4 * a * c) - b) / (2 * a) for side in (1, -1)]
    return next((factor_terms(z) for z in zeros if sign_of_number(z - number) == 0), None)
