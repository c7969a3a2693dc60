"""A function with kinks, as the maximum of its pieces."""

from __future__ import annotations

import itertools
import math

from sympy import Abs, Add, Expr, expand_mul

from symloss.algebra.decide import sign_of
from symloss.algebra.given import Given
from symloss.nodes import Extremum, Maximum

MOST_PIECES = 2000


def upper_pieces(expr: Expr, given: Given) -> set[Expr]:
    """Return pieces whose maximum is ``expr``, which is written out. At worst that is itself."""
    if expr.is_Add:
        parts = [upper_pieces(term, given) for term in expr.args]
        if math.prod(map(len, parts)) > MOST_PIECES:
            return {expr}
        return {Add(*chosen) for chosen in itertools.product(*parts)}
    for factor in expr.as_ordered_factors():
        kink = Maximum(factor.args[0], -factor.args[0]) if isinstance(factor, Abs) else factor
        if isinstance(kink, Extremum) and sign_of(scale := expr / factor, given) == kink.sign:
            pieces = (expand_mul(scale * piece, deep=False) for piece in kink.args)
            return set().union(*(upper_pieces(piece, given) for piece in pieces))
    return {expr}
