"""Kinks that no ``abs`` or ``max`` shows: the tip of a distance, or of an angle."""

from __future__ import annotations

from sympy import Basic, Expr, S, acos, asin

from symloss.algebra.decide import is_positive
from symloss.algebra.given import Given
from symloss.algebra.kinks import KINKS
from symloss.algebra.line import AT, RealLine
from symloss.algebra.tidy import cleaned
from symloss.errors import SymlossError
from symloss.nodes import N, P, Stack, contains, depends_on, subexpressions, substitute, write_out


def may_be_tip(term: Basic, given: Given) -> bool:
    """Say whether this is a root or an angle whose slope may be 0/0 inside the simplex."""
    if isinstance(term, asin | acos):
        return _vanishes_at_centre(1 - term.args[0] ** 2, given)
    if not term.is_Pow or term.exp.is_Integer or is_positive(term.base, given):
        return False
    vanishes = bool(term.base.is_nonnegative) or _vanishes_at_centre(term.base, given)
    return vanishes and is_positive(1 - term.exp, given)


def has_tip(expr: Expr, given: Given) -> bool:
    """Say whether a two-class risk is seen to have a kink that no switch marks."""
    nodes = (node for node in subexpressions(write_out(expr, 2)) if depends_on(node, P))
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
