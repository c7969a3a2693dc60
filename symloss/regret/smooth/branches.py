"""A curve's local minima of ``(1 - w) F(x) + w G(x)``, as functions of the weight w."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from sympy import Expr, Mul, Symbol, Tuple, count_ops

from symloss.algebra.line import AT, RealLine, factored, inner
from symloss.algebra.terms import size
from symloss.nodes import Crossing, Root, contains, depends_on, fresh, substitute, symbols_of

WEIGHT = Symbol("weight_", positive=True)

_MOST_OPERATIONS = 200
"""A closed minimiser that would add more to the losses is no clearer than its equation."""
_LONGEST_VALUE = 40


class Contact(NamedTuple):
    """A point ``x`` of a curve, a weight at which it is stationary, and the objective there."""

    x: Expr
    weight: Expr
    value: Expr
    slope: Expr

    def tangent_at(self, weight: Expr) -> Expr:
        return self.value + self.slope * (weight - self.weight)

    def moved_to(self, weight: Expr) -> Contact:
        """Return the same point under another weight."""
        return self._replace(weight=weight, value=self.tangent_at(weight))


@dataclass(frozen=True)
class Stretch:
    """A part of a curve, from ``start`` to ``end``, on which F and G are smooth and monotone."""

    losses: tuple[Expr, Expr]
    rates: tuple[int, int]
    """The signs of their derivatives."""
    slopes: tuple[Expr, Expr]
    """The derivatives, but for a common positive factor."""
    weight: Expr
    """The weight at which each point is stationary, if the rates are opposite."""
    start: Contact
    end: Contact
    is_arc: bool
    """Whether its points are strict local minima at their weights."""
    source: Any = None


@dataclass(frozen=True, eq=False)
class Branch:
    """A local minimum for the weights from ``first`` to ``last``: a corner, or an arc."""

    first: Contact
    last: Contact
    stretch: Stretch
    is_arc: bool
    line: RealLine
    known: dict[Expr, Contact] = field(default_factory=dict)

    @cached_property
    def general(self) -> Contact:
        """The contact at the symbol ``WEIGHT``."""
        if not self.is_arc:
            return self.at(WEIGHT)
        return self.through(self._minimiser(), WEIGHT)

    def _minimiser(self) -> Expr:
        if self.stretch.weight == AT:
            return WEIGHT
        uses = Tuple(*self.stretch.losses).count(AT)
        equations = self._odds_equation(), (self.stretch.weight, WEIGHT)
        found = (self.line.inverse(*equation, *self.span) for equation in equations)
        x = min((x for x in found if x is not None), key=count_ops, default=None)
        if x is not None and count_ops(x) * uses <= _MOST_OPERATIONS:
            return x
        return self._root(WEIGHT)

    def _root(self, weight: Expr) -> Expr:
        point = fresh(AT)  # The weight may be in AT.
        first, second = (substitute(slope, {AT: point}) for slope in self.stretch.slopes)
        return Crossing(point, (1 - weight) * first + weight * second, *self.span)

    @property
    def has_parameters(self) -> bool:
        return bool(symbols_of(Tuple(*self.stretch.losses, *self.span)) - {AT})

    @property
    def is_long(self) -> bool:
        """Whether it is an arc of numbers whose general contact has no short closed form."""
        if not self.is_arc or self.has_parameters:
            return False
        if size(self.stretch.weight) > _LONGEST_VALUE:
            return True
        return contains(self.general.x, Root) or size(self.general.value) > _LONGEST_VALUE

    def solved(self, weight: Expr) -> Contact:
        """Return the contact of an arc at ``weight``, with a root for its point."""
        return self.through(weight if self.stretch.weight == AT else self._root(weight), weight)

    def _odds_equation(self) -> tuple[Expr, Expr]:
        """Return ``-F'/G' = w/(1 - w)``, with any power common to its two factors undone."""
        first, second = map(factored, self.stretch.slopes)
        odds, value = factored(-first / second), WEIGHT / (1 - WEIGHT)
        scale, moving = odds.as_independent(AT, as_Add=False)
        powers = [part.as_base_exp() for part in Mul.make_args(moving.powsimp(combine="exp"))]
        if len(powers) != 2 or depends_on(powers[0][1], AT):
            return odds, value
        (top, power), (bottom, other) = powers
        if (power + other).expand() != 0:
            return odds, value
        side = self.line.sign(substitute(top / bottom, {AT: inner(*self.span)}))
        return side * top / bottom, (self.line.sign(scale) * value / scale) ** (1 / power)

    @property
    def span(self) -> tuple[Expr, Expr]:
        return self.stretch.start.x, self.stretch.end.x

    def through(self, x: Expr, weight: Expr | None = None) -> Contact:
        """Return the contact of an arc at the point ``x``."""
        weight = substitute(self.stretch.weight, {AT: x}) if weight is None else weight
        first, second = (substitute(loss, {AT: x}) for loss in self.stretch.losses)
        return Contact(x, weight, (1 - weight) * first + weight * second, second - first)

    def at(self, weight: Expr) -> Contact:
        """Return the contact at ``weight``."""
        if not self.is_arc:
            return self.first.moved_to(weight)
        if weight not in self.known:
            self.known[weight] = self._end_at(weight) or self.through(
                self.line.plain(substitute(self.general.x, {WEIGHT: weight})), weight
            )
        return self.known[weight]

    def probed(self, weight: Expr) -> Contact:
        """Return the same contact, to compare only. A root is quicker than a long closed form."""
        if not self.is_arc or weight in self.known or self.has_parameters or symbols_of(weight):
            return self.at(weight)
        return self._end_at(weight) or self.solved(weight)

    def _end_at(self, weight: Expr) -> Contact | None:
        ends = (self.first, self.last)
        return next((end for end in ends if self.line.compare(end.weight, weight) == 0), None)
