"""The questions that a proof asks about signs, and a note of those that went unanswered."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from math import inf

from sympy import And, Expr, Symbol
from sympy.logic.boolalg import Boolean

from symloss.algebra.decide import Range, Signs, range_of, signs_by_subdivision, signs_of
from symloss.algebra.given import Given
from symloss.exact.conversions import to_rational


@dataclass(frozen=True)
class Inquiry:
    """Answers questions under ``given``. Its doubts show where to split the parameters' range."""

    given: Given
    thorough: bool = False
    """Whether to use the methods that can take a large part of a second."""
    doubts: list[tuple[Expr, Given]] = field(default_factory=list)

    def shows(self, expr: Expr, wanted: Signs) -> bool:
        """Say whether ``expr`` is proved to take only the ``wanted`` signs."""
        if self.signs(expr) in wanted:
            return True
        if self.thorough and self.signs(expr) & wanted:
            found = signs_by_subdivision(expr, self.given)
            if found & self.signs(expr) in wanted:
                return True
        self.doubts.append((expr, self.given))
        return False

    def signs(self, expr: Expr) -> Signs:
        """Return what is known of the signs of ``expr``, with no note of a doubt."""
        return signs_of(expr, self.given)

    def range(self, expr: Expr) -> Range:
        values = range_of(expr, self.given)
        if Signs.NONZERO not in values.signs or Signs.NONZERO in (signs := self.signs(expr)):
            return values
        return values & Range(0, inf, Signs.ZERO in signs) * Range.point(max(signs.units, key=abs))

    def assuming(self, condition: Boolean) -> Inquiry:
        """Return an inquiry that assumes more, and shares this one's doubts."""
        return replace(self, given=self.given.also(condition))


def variable_in(values: Range, name: str = "t") -> tuple[Symbol, Boolean]:
    """Return a variable, and the condition that it lies strictly inside ``values``."""
    variable = Symbol(f"{name}_", **{"positive" if values.low >= 0 else "real": True})
    return variable, lying_in(variable, Range(values.low, values.high))


def lying_in(quantity: Expr, values: Range) -> Boolean:
    """Return the condition that ``quantity`` lies in ``values``."""
    parts = []
    if values.low != -inf:
        low = to_rational(values.low)
        parts.append(quantity >= low if values.low_closed else quantity > low)
    if values.high != inf:
        high = to_rational(values.high)
        parts.append(quantity <= high if values.high_closed else quantity < high)
    return And(*parts)
