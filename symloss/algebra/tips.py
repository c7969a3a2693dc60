"""Kinks that no ``abs`` or ``max`` shows: the tip of a distance, or of an angle."""

from __future__ import annotations

from sympy import Abs, Basic, Expr, Mul, Piecewise, S, acos, asin

from symloss.algebra.decide import is_positive
from symloss.algebra.given import Given
from symloss.algebra.kinks import KINKS
from symloss.algebra.line import AT, RealLine
from symloss.algebra.shapes.polynomials import on_simplex
from symloss.algebra.shapes.spelling import written
from symloss.algebra.tidy import cleaned
from symloss.errors import SymlossError
from symloss.nodes import (
    N,
    Named,
    P,
    Stack,
    contains,
    depends_on,
    is_vector,
    mapped,
    subexpressions,
    substitute,
)

_MOST_CLASSES_FACTORED = 4


def with_plain_tips(expr: Expr, given: Given) -> Expr:
    """Write each root of a polynomial that is a square on the simplex with ``abs``."""

    def plain(node: Basic) -> Basic:
        node = mapped(node, plain)
        if not node.is_Pow or not node.exp.is_Rational or node.exp.is_Integer or is_vector(node):
            return node
        base = written(node.base, given) if depends_on(node, P) else None
        if base is None or is_positive(node.base, given):
            return node
        polynomial = on_simplex(base, given.fixed_n)
        if polynomial is None or polynomial.is_ground or not polynomial.domain.is_Numerical:
            return node
        scale, factors = polynomial.sqf_list()
        if not scale.is_positive or any(power % 2 for _, power in factors):
            return node
        return scale**node.exp * Mul(*(Abs(f.as_expr()) ** (k * node.exp) for f, k in factors))

    return expr if given.n is None or given.n > _MOST_CLASSES_FACTORED else plain(expr)


def may_be_tip(term: Basic, given: Given) -> bool:
    """Say whether this is a root or an angle whose slope may be 0/0 inside the simplex."""
    if isinstance(term, asin | acos):
        return _vanishes_at_centre(1 - term.args[0] ** 2, given)
    if not term.is_Pow or term.exp.is_Integer or is_positive(term.base, given):
        return False
    vanishes = bool(term.base.is_nonnegative) or _vanishes_at_centre(term.base, given)
    return vanishes and is_positive(1 - term.exp, given)


def has_tip(expr: Expr, given: Given) -> bool:
    """Say whether a risk has two classes, and is seen to have a kink that no switch marks."""
    full = written(expr, given) if given.n == 2 else None
    # A piece may vanish where it is not in force.
    if full is None or contains(full, Named, Piecewise):
        return False
    nodes = (node for node in subexpressions(full) if depends_on(node, P))
    tips = (node for node in nodes if may_be_tip(node, given) and not contains(node, *KINKS))
    return any(not tip.is_Pow or _vanishes_inside(tip.base, given) for tip in tips)


def _vanishes_at_centre(gap: Expr, given: Given) -> bool:
    return cleaned(given.sized(substitute(gap, {P: 1 / N})), given) == 0


def _vanishes_inside(gap: Expr, given: Given) -> bool:
    along = substitute(gap, {P: Stack(AT, 1 - AT)})
    try:
        return _vanishes_at_centre(gap, given) or bool(RealLine(given).zeros(along, S.Zero, S.One))
    except SymlossError:
        return False
