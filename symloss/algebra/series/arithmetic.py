"""Sums, products, powers, exponentials, logarithms and comparisons of series."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cmp_to_key, reduce

from sympy import Add, Expr, Mul, Rational, S, factorial, log

from symloss.algebra.series.radicals import exponential, kept_whole, raised
from symloss.algebra.series.signs import SignOracle
from symloss.algebra.series.terms import (
    UNIT,
    CancelledError,
    NoLimitError,
    Scale,
    Series,
    Term,
    UnknownSignError,
    ZeroDivisorError,
    constant,
    exponential_of,
    logarithm_of,
)
from symloss.algebra.terms import is_constant
from symloss.nodes import is_vector

LENGTHS = (2, 4, 9)
"""How many terms are kept: the next number is tried only if all those terms cancel."""


class Arithmetic:
    """Operations that keep the ``length`` largest terms."""

    def __init__(self, signs: SignOracle, length: int) -> None:
        self.signs, self.length = signs, length
        self._orders: dict[tuple[Scale, Scale], int] = {}

    def order(self, first: Scale, second: Scale = UNIT) -> int:
        """Return 1 if ``first`` outgrows ``second``, -1 if it is outgrown, and otherwise 0."""
        if first == second:
            return 0
        if (first, second) not in self._orders:
            exponents = (exponent for _, exponent in self.by_speed(first * second**-1))
            self._orders[first, second] = next(filter(None, map(self.decided, exponents)), 0)
        return self._orders[first, second]

    def by_speed(self, scale: Scale) -> list[tuple[int | Scale, Expr]]:
        """Return the powers that make up ``scale``, with the fastest generator first."""

        def slower(own: tuple[int | Scale, Expr], other: tuple[int | Scale, Expr]) -> int:
            first, second = own[0], other[0]
            if isinstance(first, int) and isinstance(second, int):
                return first - second
            return self.order(logarithm_of(second), logarithm_of(first))

        return sorted(scale.powers, key=cmp_to_key(slower))

    def decided(self, quantity: Expr) -> int:
        """Return the sign of a quantity on which the limit depends."""
        sign = self.signs.of(quantity)
        if sign is None:
            raise UnknownSignError(quantity)
        return sign

    def collect(self, terms: Iterable[Term], errors: Iterable[Scale | None] = ()) -> Series:
        """Add up terms, given in any order, and remainders."""
        size = cmp_to_key(self.order)
        error = max(filter(None, errors), key=size, default=None)
        groups: dict[Scale, list[Expr]] = {}
        for scale, coefficient in terms:
            groups.setdefault(scale, []).append(coefficient)
        totals = {scale: Add(*parts) for scale, parts in groups.items()}
        live = (scale for scale, total in totals.items() if total is not S.Zero)
        kept: list[Term] = []
        for scale in sorted(live, key=size, reverse=True):
            if error is not None and self.order(scale, error) <= 0:
                break
            if kept and self.order(scale, kept[-1][0]) == 0:
                kept[-1] = (kept[-1][0], kept[-1][1] + totals[scale])
            elif len(kept) == self.length:
                return Series(tuple(kept), scale)
            else:
                kept.append((scale, totals[scale]))
        return Series(tuple(kept), error)

    def sum(self, parts: Sequence[Series]) -> Series:
        terms = (term for part in parts for term in part.terms)
        return self.collect(terms, dict.fromkeys(part.error for part in parts))

    def product(self, parts: Sequence[Series]) -> Series:
        """Multiply. A factor that is exactly 0 wins over the logarithm of another."""
        if any(part.bound is None for part in parts):
            return Series()
        factor = Mul(*(part.value for part in parts if part.value is not None))
        moving = [part for part in parts if part.value is None]
        return reduce(self._times, moving).times(factor) if moving else constant(factor)

    def _times(self, first: Series, second: Series) -> Series:
        terms = ((s * r, c * d) for s, c in first.terms for r, d in second.terms)
        pairs = ((first.bound, second.error), (second.bound, first.error))
        return self.collect(terms, (bound * error for bound, error in pairs if bound and error))

    def trimmed(self, series: Series) -> Series:
        """Drop the leading terms whose coefficients are zero in disguise."""
        terms = series.terms
        while terms and self.signs.vanishes(terms[0][1]):
            terms = terms[1:]
        return series if terms is series.terms else Series(terms, series.error)

    def factored(self, series: Series) -> tuple[Scale, Expr, Series]:
        """Write a series that is not 0 as ``scale * coefficient * (1 + small)``."""
        series = self.trimmed(series)
        if not series.terms:
            raise CancelledError if series.error else ZeroDivisorError
        (scale, coefficient), *rest = series.terms
        return (
            scale,
            coefficient,
            Series(tuple(rest), series.error).times(1 / coefficient, scale**-1),
        )

    def split(self, series: Series) -> tuple[list[Term], Expr, Series]:
        """Return the terms that grow, the constant term, and the part that tends to 0."""
        if series.error is not None and self.order(series.error) >= 0:
            raise CancelledError
        terms = [(self.order(scale), scale, c) for scale, c in series.terms]
        large = [(s, c) for order, s, c in terms if order > 0 and not self.signs.vanishes(c)]
        small = tuple((s, c) for order, s, c in terms if order < 0)
        return large, Add(*(c for order, _, c in terms if order == 0)), Series(small, series.error)

    def taylor(self, coefficients: Sequence[Expr], small: Series) -> Series:
        """Sum a power series, of which these are the first coefficients, at ``small``."""
        if small.bound is None:
            return constant(coefficients[0])
        total = Series(error=UNIT)
        for coefficient in reversed(coefficients):
            total = self.sum([self._times(total, small), constant(coefficient)])
        return total

    def power(self, base: Series, exponent: Series) -> Series:
        power = exponent.value
        if power is S.Zero:
            return constant(1)
        if power is not None and power.is_Integer and power > 0 and base.value is not None:
            return constant(raised(base.value, power))
        if power is not None and power.is_Integer and 0 < power <= self.length:
            return self.product([base] * int(power))
        base = self.trimmed(base)
        if not base.terms:
            return self._power_of_nothing(base, exponent)
        if power is None:
            return self.exp(self.product([exponent, self.log(base)]))
        scale, coefficient, small = self.factored(base)
        binomials = [S.One]
        for k in range(self.length if small.bound else 0):
            binomials.append(binomials[-1] * (power - k) / (k + 1))
        factor = raised(kept_whole(coefficient, power), power)
        return self.taylor(binomials, small).times(factor, scale**power)

    def _power_of_nothing(self, base: Series, exponent: Series) -> Series:
        if self.sign(exponent) <= 0:
            raise CancelledError if base.error else ZeroDivisorError
        if base.error is not None and exponent.value is None:
            raise CancelledError
        return Series(error=base.error and base.error**exponent.value)

    def exp(self, series: Series) -> Series:
        if series.error is not None and self.order(series.error) >= 0:
            scale, rate, _ = self.factored(series)
            if self.signs.of(rate) == -1:
                return Series(error=Scale.of([(exponential_of(scale), rate / 2)]))
        large, middle, small = self.split(series)
        scale = Scale.of((exponential_of(own), coefficient) for own, coefficient in large)
        inverses = [1 / factorial(k) for k in range(self.length + 1)]
        return self.taylor(inverses, small).times(exponential(middle), scale)

    def log(self, series: Series) -> Series:
        if self.trimmed(series).bound is None:
            return constant(S.NegativeInfinity)
        scale, coefficient, small = self.factored(series)
        if scale != UNIT and is_constant(coefficient) and self.signs.may_touch_zero(coefficient):
            raise UnknownSignError(coefficient)  # Where it is 0, a later term leads.
        alternating = [Rational(-((-1) ** k), k) for k in range(1, self.length + 1)]
        rest = self.taylor([self._log_of_constant(coefficient), *alternating], small)
        large = [self.logarithm(*power) for power in scale.powers]
        return self.collect([*large, *rest.terms], [rest.error])

    def logarithm(self, generator: int | Scale, exponent: Expr) -> Term:
        """Return the logarithm of one power of a generator."""
        return logarithm_of(generator), exponent

    def _log_of_constant(self, value: Expr) -> Expr:
        """Split a logarithm over its positive factors, so that vectors part from scalars."""
        powers = [factor.as_base_exp() for factor in Mul.make_args(value)]
        if is_vector(value) and all(self.signs.of(base) == 1 for base, _ in powers):
            return Add(*(exponent * log(base) for base, exponent in powers))
        return log(value)

    def sign(self, series: Series) -> int:
        """Return the sign for small t. At the greatest length, nothing left counts as a tie."""
        series = self.trimmed(series)
        if series.terms:
            return self.decided(series.terms[0][1])
        if series.error is not None and (self.length < LENGTHS[-1] or series.error.is_vague):
            raise CancelledError
        return 0

    def compare(self, first: Series, second: Series) -> int:
        """Return the sign of ``first - second``."""
        if first is second:
            return 0
        if first.value is not None and second.value is not None:
            return self.decided(first.value - second.value)
        return self.sign(self.sum([first, -second]))

    def limit(self, series: Series) -> Expr:
        """Return the limit, which may be infinite."""
        limit = series.value
        if limit is None:
            if series.bound is not None and self.order(series.bound) > 0:
                series = self.trimmed(series)
            if series.terms and self.order(series.terms[0][0]) > 0:
                return self.sign(series) * S.Infinity
            limit = self.split(series)[1]
        if limit.has(S.NaN, S.ComplexInfinity, S.ImaginaryUnit):
            raise NoLimitError("it is not a real number")
        return limit
