"""What a rule returns, and the pieces that several rules share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from sympy import Expr, Symbol

from symloss.algebra.given import Given
from symloss.algebra.shapes.coefficients import settled
from symloss.algebra.shapes.spelling import opened
from symloss.algebra.tidy import tidy
from symloss.nodes import (
    Crossing,
    Indicator,
    MaxOver,
    MinOver,
    N,
    Named,
    P,
    Root,
    Share,
    SumOver,
    X,
    contains,
    substitute,
)

LEVEL = Symbol("level_", positive=True)
"""The antipolar's value, as the unknown of a root."""


@dataclass(frozen=True)
class Dual:
    """An antipolar at ``X``, its gradient, and the sentences that justify them."""

    value: Expr
    loss: Expr
    reasons: tuple[str, ...]
    strict: bool | None = None

    @property
    def is_closed(self) -> bool:
        return not contains(self.value, Root)


Rule = Callable[[Expr, Given], Dual | None]
"""Takes a concave risk in ``P`` that is positive inside the simplex."""


def loss_along(direction: Expr, value: Expr) -> Expr:
    """Return the loss, given any multiple of the minimiser, by Euler's identity."""
    return value * direction / SumOver(X * direction)


def ratio_at_uniform(expr: Expr, given: Given) -> Expr:
    """Return the defining ratio where the classes are equally likely: a bound from above."""
    height = settled(substitute(opened(expr), {P: 1 / N}), given)
    return SumOver(X) / tidy(N * height, given)


def named_root(residual: Expr, lower: Expr, upper: Expr) -> Expr:
    """Return the value of ``LEVEL`` at which an increasing residual vanishes."""
    return Named("lambda", Crossing(LEVEL, residual, lower, upper))


def second_least() -> Expr:
    """Return the second smallest price, counting ties.

    A risk that is 0 at the vertices has a minimiser with at least two classes. A bracket should
    say so, since at a price of 0 the residual is flat until the second class comes in. A reader
    needs only the looser bracket.
    """
    return MinOver(X + MaxOver(X) * Indicator(Share(-X) - 1))
