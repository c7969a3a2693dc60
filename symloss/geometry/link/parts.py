"""The record that every rule for a link gives, and the parts that they build it from."""

from __future__ import annotations

from dataclasses import dataclass

from sympy import Add, Expr, S, Symbol

from symloss.nodes import (
    MaxOver,
    Named,
    P,
    SumOver,
    V,
    depends_on,
    is_vector,
    piecewise,
    substitute,
    unnamed,
)
from symloss.nodes.restated import paraphrased

ENTRY = Symbol("entry_", positive=True)


@dataclass(frozen=True)
class Conjugate:
    """Phi, and its gradient the inverse link, both in ``V``."""

    value: Expr
    point: Expr

    @property
    def loss(self) -> Expr:
        """The Fenchel-Young loss. Huge scores cancel before anything is added to them."""
        for top in Add.make_args(self.value):
            if isinstance(top, MaxOver) and not depends_on(offset := unnamed(top.body) - V, V):
                return self.value - top + offset - from_top(V + offset)[1]
        return self.value - V


def from_top(scores: Expr, linear: Expr = S.Zero) -> tuple[Expr, Expr]:
    """Return the highest score, and the scores less that: huge scores then lose no digits."""
    scores, lift = (scores + linear, S.Zero) if is_vector(linear) else (scores, linear)
    # A sum is rounded once, so that the highest score less itself is exactly 0.
    whole = paraphrased(scores, scores) if scores.is_Add else scores
    return MaxOver(whole) + lift, Named("z", whole - MaxOver(whole))


def attained(point: Expr, expr: Expr) -> Conjugate:
    """Return the conjugate of the risk ``expr`` from the point that attains it."""
    q, (top, below) = Named("q", point), from_top(V)
    # A masked class has no weight, and adds nothing.
    gain = paraphrased(piecewise((below * q, q > 0), (0, True)), below * q)
    return Conjugate(top + SumOver(gain) + substitute(expr, {P: q}), point)
