"""Risks that add up one curve over the cumulative probabilities."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from sympy import Basic, Expr, S, Symbol

from symloss.algebra.given import Given
from symloss.nodes import (
    N,
    P,
    SumOver,
    Within,
    cumulative,
    depends_on,
    is_vector,
    mapped,
    mixes_classes,
    substitute,
)

SO_FAR = Symbol("so_far_", positive=True)
"""A cumulative probability."""


@dataclass(frozen=True)
class Ranked:
    """``constant``, plus ``curve`` at each ``SO_FAR`` but the last, which is 1."""

    constant: Expr
    curve: Expr


def match_ranked(expr: Expr, given: Given) -> Ranked | None:
    """Recognise the ranked probability score and its kin."""
    constant, total = expr.as_independent(P, as_Add=True)
    scale, total = total.as_independent(P, as_Add=False)
    if not isinstance(total, SumOver):
        return None
    body = total.body
    is_short = isinstance(body, Within) and body.args[1:] == (1, (given.n or N) - 1)
    curve = scale * _in_so_far(body.args[0] if is_short else body)
    if is_vector(curve) or depends_on(curve, P) or depends_on(constant, P):
        return None
    return Ranked(constant + (S.Zero if is_short else substitute(curve, {SO_FAR: 1})), curve)


def _in_so_far(expr: Basic) -> Any:
    """Name this class's cumulative probability. Inside an aggregate it is another class's."""
    if expr == cumulative(P):
        return SO_FAR
    return expr if mixes_classes(expr) else mapped(expr, _in_so_far)
