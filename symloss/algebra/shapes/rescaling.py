"""Risks that are another risk of the reweighted probabilities."""

from __future__ import annotations

from dataclasses import dataclass

from sympy import Expr

from symloss.algebra.given import Given
from symloss.algebra.homogeneity import degree
from symloss.algebra.shapes.coefficients import settled
from symloss.algebra.shapes.spelling import affine_row, opened, with_linear_forms, written
from symloss.algebra.shapes.terms import terms_of
from symloss.algebra.tidy import cleaned
from symloss.nodes import (
    P,
    Stack,
    SumOver,
    depends_on,
    differential,
    is_vector,
    subexpressions,
    substitute,
)


@dataclass(frozen=True)
class Rescaling:
    """A risk is ``rho(weights * p)``, where rho is the homogeneous extension of ``plain``."""

    weights: Expr
    plain: Expr


def match_rescaling(expr: Expr, given: Given) -> Rescaling | None:
    """Recognise a homogeneous risk in which one weighted sum stands where sum(p) would."""
    full = written(expr, given)
    if full is None or given.n is None:
        form = opened(expr)
        sums = (node.body / P for node in subexpressions(form) if isinstance(node, SumOver))
        found = {weights for weights in sums if not depends_on(weights, P)}
        homogeneous = degree(form, P) == 1
    else:
        form = with_linear_forms(full, given.n)
        rows = (affine_row(node, given.n) for node in subexpressions(form) if node.is_Add)
        found = {settled(Stack(*row) / row[0], given) for row in rows if row and 0 not in row}
        # Euler's identity holds even where a logarithm has been split.
        homogeneous = degree(form, P) == 1 or not terms_of(differential(form, {P: P}) - form)
    if len(found) != 1 or not homogeneous or not is_vector(weights := found.pop()):
        return None
    return Rescaling(weights, cleaned(substitute(form, {P: P / weights}), given))
