"""What the limits of roots and of convex programs share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from sympy import Expr, S, Symbol

from symloss.algebra.series.arithmetic import Arithmetic
from symloss.algebra.series.classwise import Classwise
from symloss.algebra.series.signs import SignOracle
from symloss.algebra.series.terms import VANISHING, Scale, Series, constant
from symloss.nodes import INDEX, N, Vector, owner, symbols_of


@dataclass
class Rates:
    """Stand-ins for the rate at which a solution moves, where only bounds on it are known.

    A limit is trusted only if it is the same at the slow extreme and at the fast one.
    """

    is_fast: bool = False
    is_used: bool = False

    def between(self, slow: Scale, fast: Scale) -> Series:
        self.is_used = True
        return term(S.One, fast if self.is_fast else slow)


class Moving(Classwise):
    """An expansion that can go under a binder."""

    def __init__(
        self,
        using: Arithmetic,
        vectors: Mapping[Symbol, Sequence[Series]],
        scalars: Mapping[Symbol, Series],
        n: int,
        rates: Rates,
    ) -> None:
        super().__init__(using, vectors, scalars, n)
        self.rates = rates

    def inputs(self, expr: Expr) -> dict[Symbol, list[Series]]:
        """Return the series of each argument that ``expr`` uses."""
        symbols = {owner(symbol) for symbol in symbols_of(expr)} - {INDEX, N}
        known = (s for s in symbols if s in self.vectors or s in self.values)
        return {s: self.entries(s) if isinstance(s, Vector) else [self.at(s)] for s in known}

    def binding(self, symbol: Symbol, value: Any, condition: Any = True) -> Self:
        """Start again, knowing the series of a bound variable and a condition on what it holds."""
        old = self.using.signs
        signs = SignOracle(old.given.also(condition), old.assumed, old.pinned)
        vectors, scalars = dict(self.vectors), dict(self.values)
        (vectors if isinstance(symbol, Vector) else scalars)[symbol] = value
        using = type(self.using)(signs, self.using.length)
        return type(self)(using, vectors, scalars, self.n, self.rates)

    def limit_in_units(self, series: Series, unit: Scale) -> Expr:
        """Return the limit of ``series / unit``."""
        return self.using.limit(series.times(S.One, unit**-1))


def term(coefficient: Expr, scale: Scale) -> Series:
    """Return a series of one term."""
    return constant(coefficient).times(S.One, scale)


def leading(coefficient: Expr, scale: Scale) -> Series:
    """Return a series of which only the first term is known."""
    return Series(term(coefficient, scale).terms, scale * VANISHING)
