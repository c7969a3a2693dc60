"""Any sum of strictly concave summands whose slopes can be inverted."""

from __future__ import annotations

from sympy import Expr, S, log

from symloss.algebra.given import Given
from symloss.algebra.shapes import match_separable
from symloss.algebra.tidy import normal_form, tidy
from symloss.geometry.antipolar.dual import LEVEL, Dual, loss_along, named_root, ratio_at_uniform
from symloss.geometry.link import separable_conjugate
from symloss.nodes import (
    MaxOver,
    MinOver,
    Named,
    P,
    Root,
    SumOver,
    V,
    X,
    depends_on,
    is_vector,
    mapped,
    subexpressions,
    substitute,
)
from symloss.nodes.restated import paraphrased

_SCORES = {V: -X / LEVEL, V - MaxOver(V): (MinOver(X) - X) / LEVEL}


def of_separable(expr: Expr, given: Given) -> Dual | None:
    """The minimiser is the inverse link at ``-x/t``, for the t that is the ratio there."""
    shape, found = match_separable(expr, given), separable_conjugate(expr, given)
    if shape is None or found is None:
        return None
    # A root for each class would make three levels, which is slower than the definition.
    if any(isinstance(node, Root) and is_vector(node) for node in subexpressions(found.point)):
        return None
    entry = _at_prices(found.point)
    entry = entry if isinstance(entry, Named) else Named("q", entry)
    gain = substitute(tidy(shape.summand, given), {P: entry})
    # In floats a dear class's entry underflows, and 0 log 0 would be nan. Its logarithm does not.
    if gain.has(log(entry)):
        gain = paraphrased(gain.xreplace({log(entry): normal_form(log(entry.body), given)}), gain)
    residual = LEVEL * SumOver(gain) - SumOver(X * entry)
    level = named_root(residual, S.Zero, ratio_at_uniform(expr, given))
    reason = "Each entry of the minimiser inverts its summand's slope at a level set by the ratio."
    return Dual(level, loss_along(substitute(entry, {LEVEL: level}), level), (reason,))


def _at_prices(node: Expr) -> Expr:
    """Put ``-x/t`` for the scores."""
    if node in _SCORES:
        return _SCORES[node]
    return mapped(node, _at_prices) if depends_on(node, V) else node
