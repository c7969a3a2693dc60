"""Series whose coefficients hold log(1/t)."""

from __future__ import annotations

from sympy import Expr, S, Symbol, expand_mul

from symloss.algebra.series.arithmetic import Arithmetic
from symloss.algebra.series.expansion import Expansion
from symloss.algebra.series.signs import SignOracle
from symloss.algebra.series.terms import (
    SMALL,
    UNIT,
    CancelledError,
    Scale,
    Series,
    Term,
    constant,
    line,
)

_LOG = Symbol("_log_", positive=True)


class SlowArithmetic(Arithmetic):
    """Leaves a function of log(1/t) unexpanded.

    The series of 1/(1 + log(1/t)) never reaches the terms in t, which decide the limit if the
    rest cancel. As a coefficient it is exact.
    """

    def __init__(self, signs: SignOracle, length: int) -> None:
        super().__init__(signs, length)
        self._in_log = Expansion(Arithmetic(signs, length), {_LOG: line(S.Infinity, S.Zero)})

    def logarithm(self, generator: int | Scale, exponent: Expr) -> Term:
        if generator == 0:
            return UNIT, exponent * _LOG
        if isinstance(generator, int):
            raise CancelledError
        return super().logarithm(generator, exponent)

    def exp(self, series: Series) -> Series:
        power = expand_mul(dict(series.terms).get(UNIT, S.Zero)).coeff(_LOG)
        terms = [(s, expand_mul(c - power * _LOG) if s == UNIT else c) for s, c in series.terms]
        return super().exp(Series(tuple(terms), series.error)).times(S.One, SMALL**-power)

    def split(self, series: Series) -> tuple[list[Term], Expr, Series]:
        large, middle, small = super().split(series)
        if any(c.has(_LOG) for c in (middle, *(c for _, c in large))):
            raise CancelledError  # A function of these need not vary slowly.
        return large, middle, small

    def order(self, first: Scale, second: Scale = UNIT) -> int:
        if first.is_vague or second.is_vague:
            raise CancelledError  # A coefficient could outweigh this scale.
        return super().order(first, second)

    def decided(self, quantity: Expr) -> int:
        if quantity.has(_LOG):
            return self._in_log.using.sign(self._in_log.at(quantity))
        return super().decided(quantity)

    def limit(self, series: Series) -> Expr:
        series = self.trimmed(series)
        if series.terms and self.order(series.terms[0][0]) == 0:
            series = constant(self._in_log.limit(series.terms[0][1]))
        return super().limit(series)
