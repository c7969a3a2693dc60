"""Series, the scales of their terms, and the ways in which an expansion can fail."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from sympy import Expr, S, cancel, expand_mul

from symloss.errors import SymlossError
from symloss.nodes import is_vector

_VAGUE_LEVEL = 9


class NoLimitError(SymlossError):
    """The expression has no limit, or none that its series shows."""


class CancelledError(NoLimitError):
    """Every term that was kept has cancelled, so more are needed."""

    def __init__(self) -> None:
        super().__init__("its leading terms all cancel")


class UnknownSignError(NoLimitError):
    """The limit depends on the sign of ``quantity``."""

    def __init__(self, quantity: Expr) -> None:
        super().__init__(f"it depends on the sign of {quantity}")
        self.quantity = quantity


class ZeroDivisorError(NoLimitError):
    """A divisor is zero all along the path."""

    def __init__(self) -> None:
        super().__init__("it divides by zero")


@dataclass(frozen=True)
class Scale:
    """A product of real powers of generators, which all tend to infinity.

    Generator 0 is 1/t, and generator k + 1 is the logarithm of generator k. A scale s, as a
    generator, is exp(s).
    """

    powers: tuple[tuple[int | Scale, Expr], ...] = ()

    @staticmethod
    def of(powers: Iterable[tuple[int | Scale, Expr]]) -> Scale:
        """Multiply powers of generators."""
        total: dict[int | Scale, Expr] = {}
        for generator, exponent in powers:
            total[generator] = total[generator] + exponent if generator in total else exponent
        plain = ((generator, _plain(exponent)) for generator, exponent in total.items())
        kept = [pair for pair in plain if pair[1] is not S.Zero]
        return Scale(tuple(sorted(kept, key=lambda p: str(p[0])) if len(kept) > 1 else kept))

    def __mul__(self, other: Scale) -> Scale:
        if not (self.powers and other.powers):
            return self if self.powers else other
        return Scale.of(self.powers + other.powers)

    def __pow__(self, exponent: Expr | int) -> Scale:
        return self.mapped(lambda own: own * exponent)

    def mapped(self, change: Callable[[Expr], Expr]) -> Scale:
        """Apply ``change`` to each exponent."""
        return Scale.of((generator, change(exponent)) for generator, exponent in self.powers)

    @property
    def is_vague(self) -> bool:
        """Whether it comes from a remainder that is only known to tend to 0."""
        return any(generator == _VAGUE_LEVEL for generator, _ in self.powers)

    @property
    def varies_by_class(self) -> bool:
        return any(is_vector(exponent) for _, exponent in self.powers)


def _plain(exponent: Expr) -> Expr:
    if exponent.is_Atom:
        return exponent
    is_ratio = not exponent.is_number and exponent.is_rational_function()
    return cancel(exponent) if is_ratio else expand_mul(exponent)


def logarithm_of(generator: int | Scale) -> Scale:
    """Return the logarithm of a generator, which is always a scale."""
    return generator if isinstance(generator, Scale) else Scale(((generator + 1, S.One),))


def exponential_of(scale: Scale) -> int | Scale:
    """Return the generator whose logarithm is ``scale``."""
    match scale.powers:
        case ((int(level), S.One),) if level > 0:
            return level - 1
    return scale


UNIT = Scale()
SMALL = Scale(((0, S.NegativeOne),))
"""The variable t itself."""
SLOW = Scale(((_VAGUE_LEVEL // 2, S.NegativeOne),))
"""It tends to 0, but only as the reciprocal of a logarithm taken several times."""
VANISHING = Scale(((_VAGUE_LEVEL, S.NegativeOne),))
"""A stand-in for o(1). It falls more slowly than anything that a formula can say."""

Term = tuple[Scale, Expr]


@dataclass(frozen=True, eq=False)
class Series:
    """Terms, largest first, and the scale of all that is left out (``None`` if nothing is).

    A coefficient may be zero without looking so. Two series are equal only if they are one object.
    """

    terms: tuple[Term, ...] = ()
    error: Scale | None = None

    @property
    def value(self) -> Expr | None:
        """The value, if the series is a constant."""
        if self.error is not None or len(self.terms) > 1:
            return None
        scale, coefficient = self.terms[0] if self.terms else (UNIT, S.Zero)
        return None if scale.powers else coefficient

    @property
    def bound(self) -> Scale | None:
        """A scale that the series does not outgrow; ``None`` if the series is 0."""
        return self.terms[0][0] if self.terms else self.error

    def times(self, factor: Expr, scale: Scale = UNIT) -> Series:
        """Multiply by one term."""
        terms = tuple((own * scale, coefficient * factor) for own, coefficient in self.terms)
        return Series(terms, self.error and self.error * scale)

    def __neg__(self) -> Series:
        return self.times(S.NegativeOne)


def constant(value: Expr | int) -> Series:
    """Return the series of a value that does not move."""
    return Series() if S(value) is S.Zero else Series(((UNIT, S(value)),))


def line(start: Expr, slope: Expr) -> Series:
    """Return ``start + slope * t``, or ``+-1/t`` if the start is infinite."""
    if start.is_infinite:
        return Series(((SMALL**-1, S.One if start is S.Infinity else S.NegativeOne),))
    return Series(tuple(term for term in ((UNIT, start), (SMALL, slope)) if term[1] is not S.Zero))
