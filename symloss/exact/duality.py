"""Linear inequalities, and the lower bounds that their weighted sums prove."""

from __future__ import annotations

from collections.abc import Container, Sequence
from fractions import Fraction
from math import inf
from typing import NamedTuple

from symloss.errors import SymlossError
from symloss.exact.integers import Integers, Rational


class InvalidProofError(SymlossError):
    """A step of a certificate does not follow."""


class Inequality(NamedTuple):
    """``row . (1, x) >= 0``, or ``> 0`` if strict. A short row is padded with zeros."""

    row: Integers
    strict: bool = False


class Floor(NamedTuple):
    """A lower bound, strict if it is never reached. A stronger bound compares as larger."""

    value: Rational | float
    strict: bool = False


EMPTY = Floor(inf)
"""The bound that holds on the empty set."""


class Dual(NamedTuple):
    """A dual solution: ``scale * cost`` less the weighted inequalities is a constant.

    With a scale of 0 it shows that the inequalities contradict each other.
    """

    inequalities: tuple[Inequality, ...]
    weights: Integers
    scale: int

    def floor(self, cost: Sequence[Rational], known: Container[Inequality]) -> Floor:
        """Return the bound on ``cost . (1, x)`` that this proves from ``known``, or raise."""
        require(len(self.weights) == len(self.inequalities), "a weight is missing or spare")
        size = max(len(cost), 1, *(len(inequality.row) for inequality in self.inequalities))
        rest = [self.scale * entry for entry in cost] + [0] * (size - len(cost))
        for inequality, weight in zip(self.inequalities, self.weights, strict=True):
            require(weight > 0 and inequality in known, "a weight is on no known inequality")
            for position, entry in enumerate(inequality.row):
                if entry:
                    rest[position] -= weight * entry
        require(self.scale >= 0 and not any(rest[1:]), "a weighted sum is not the objective")
        strict = any(inequality.strict for inequality in self.inequalities)
        if self.scale:
            return Floor(Fraction(rest[0], self.scale), strict)
        require(Floor(rest[0], strict) > Floor(0), "a weighted sum is no contradiction")
        return EMPTY


def require(holds: bool, fault: str) -> None:
    """Raise unless a step of a proof holds."""
    if not holds:
        raise InvalidProofError(f"The certificate is wrong: {fault}.")
