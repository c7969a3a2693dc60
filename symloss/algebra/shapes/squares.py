"""Risks in one weighted sum of squares."""

from __future__ import annotations

from dataclasses import dataclass

from sympy import Expr, S

from symloss.algebra.given import Given
from symloss.algebra.shapes.coefficients import settled
from symloss.algebra.shapes.separable import match_separable, split_linear
from symloss.algebra.shapes.spelling import in_any_spelling
from symloss.nodes import is_vector


@dataclass(frozen=True)
class Squares:
    """``constant + sum(weights * p**2)``."""

    constant: Expr
    weights: Expr


@dataclass(frozen=True)
class RootOfSquares:
    """``constant + scale * sqrt(radicand)``."""

    constant: Expr
    scale: Expr
    radicand: Squares


def match_squares(expr: Expr, given: Given) -> Squares | None:
    """Recognise a constant plus a weighted sum of squares."""
    shape = match_separable(expr, given)
    if shape is None or shape.sole is None or shape.sole.exponent != 2 or is_vector(shape.linear):
        return None
    return Squares(shape.linear, shape.sole.weights)


@in_any_spelling
def match_root_of_squares(expr: Expr, given: Given) -> RootOfSquares | None:
    """Recognise a constant plus a multiple of the square root of such a sum."""
    constant, rest = split_linear(expr, given)
    if is_vector(constant) or len(rest) != 1:
        return None
    ((kernel, scale),) = rest.items()
    base, exponent = kernel.as_base_exp()
    radicand = match_squares(base, given) if exponent == S.Half else None
    return None if radicand is None else RootOfSquares(constant, settled(scale, given), radicand)
