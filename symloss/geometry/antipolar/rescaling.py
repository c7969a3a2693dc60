"""Risks of reweighted probabilities."""

from __future__ import annotations

from sympy import Expr

from symloss.algebra.decide import is_positive
from symloss.algebra.given import Given
from symloss.algebra.shapes import match_rescaling
from symloss.geometry.antipolar.dual import Dual, Rule
from symloss.nodes import Named, X, substitute


def of_rescaling(expr: Expr, given: Given, solve: Rule) -> Dual | None:
    """``rho(d p)`` has the antipolar ``rho*(x/d)``."""
    shape = match_rescaling(expr, given)
    if shape is None or not is_positive(shape.weights, given):
        return None
    # A risk that could be rescaled again might come back to this one.
    dual = None if match_rescaling(shape.plain, given) else solve(shape.plain, given)
    if dual is None:
        return None
    prices = {X: Named("z", X / shape.weights)}
    reasons = (*dual.reasons, "Weighting the probabilities divides x by the same weights.")
    loss = substitute(dual.loss, prices) / shape.weights
    return Dual(substitute(dual.value, prices), loss, reasons, dual.strict)
