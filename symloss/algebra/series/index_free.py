"""Series whose coefficients are vectors, so that the number of classes stays a symbol."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from sympy import Add, Basic, Expr, Mul, S, exp, expand_mul, factor_terms, log, logcombine

from symloss.algebra.given import vector_parameters_of
from symloss.algebra.kinks import KINKS
from symloss.algebra.series.expansion import Expansion
from symloss.algebra.series.radicals import with_plain_rationals
from symloss.algebra.series.terms import (
    UNIT,
    NoLimitError,
    Scale,
    Series,
    constant,
)
from symloss.nodes import (
    INDEX,
    Entry,
    ExtremeOver,
    Indicator,
    MaxOver,
    MinOver,
    N,
    P,
    ProductOver,
    Q,
    RunningSum,
    Share,
    Stack,
    SumOver,
    Within,
    contains,
    depends_on,
    is_vector,
    mapped,
    mixes_classes,
    split_scalar,
    symbols_of,
)


@dataclass(frozen=True)
class Peak:
    """The classes at which an exponent is largest: those at which ``sign * key`` is."""

    key: Expr
    sign: int
    rate: Expr
    top: Expr
    """The exponent, ``rate``, at these classes."""

    @property
    def height(self) -> Expr:
        return (MaxOver if self.sign > 0 else MinOver)(self.key)

    @property
    def mask(self) -> Expr:
        """1 at these classes and 0 at the others, in a form from which their number cancels."""
        count = SumOver(Indicator(self.sign * (self.key - self.height)))
        return count * Share(self.sign * self.key)

    def at(self, expr: Basic) -> Expr:
        """Simplify ``expr``, as it is at these classes."""
        if expr in (self.key, self.rate):
            return self.height if expr == self.key else self.top
        if expr == P and not depends_on(self.key / P, P):
            return self.height * P / self.key
        return mapped(expr, self.at) if is_vector(expr) and not mixes_classes(expr) else expr


class IndexFree(Expansion):
    """Expands in scalar symbols, and leaves the vectors as they are."""

    def limit(self, node: Expr, position: int = 0) -> Expr:
        series = self.at(node)
        if series.bound is not None and series.bound.varies_by_class:
            series = self._at_peak(series)
        return _with_products(with_plain_rationals(self.using.limit(series)))

    def over_classes(self, node: Expr, position: int) -> Series:
        match node:
            case SumOver():
                return self._sum(self.at(node.body))
            case ProductOver():
                scale, coefficient, small = self.using.factored(self.at(node.body))
                logarithm = self._sum(self.using.log(self.using.sum([constant(1), small])))
                return self.using.exp(logarithm).times(
                    ProductOver(coefficient), scale.mapped(_total)
                )
            case ExtremeOver():
                return self._extreme(node)
            case Share():
                return constant(Share(self._key(node.args[0])))
            case RunningSum():
                key = self._key(node.key)
                return self._linear(lambda c: RunningSum(c, key), self.at(node.body))
            case Within() | Entry() if all(map(self.is_fixed, node.args[1:])):
                return self._linear(lambda c: node.func(c, *node.args[1:]), self.at(node.args[0]))
            case Stack():
                entries = [self.at(arg) for arg in node.args]
                tables = [dict(entry.terms) for entry in entries]
                scales = dict.fromkeys(scale for table in tables for scale in table)
                terms = [(s, Stack(*(table.get(s, S.Zero) for table in tables))) for s in scales]
                return self.using.collect(terms, [entry.error for entry in entries])
        return super().over_classes(node, position)

    def _linear(self, operator: Callable[[Expr], Expr], series: Series) -> Series:
        scales = [scale for scale, _ in series.terms] + [series.error or UNIT]
        if any(scale.varies_by_class for scale in scales):
            raise NoLimitError("its rate of growth differs from class to class")
        return self.using.collect(((s, operator(c)) for s, c in series.terms), [series.error])

    def _sum(self, series: Series) -> Series:
        if series.bound is not None and series.bound.varies_by_class:
            series = self._at_peak(series)
        return self._linear(_total, series)

    def _key(self, body: Expr) -> Expr:
        """Return the first coefficient that tells the classes apart, which is what orders them."""
        series = self._linear(lambda c: c if is_vector(c) else S.Zero, self.at(body))
        return S.Zero if series.bound is None else self.using.factored(series)[1]

    def _extreme(self, node: ExtremeOver) -> Series:
        key = self._key(node.body)
        share = Share(node.sign * key)
        return self._linear(
            lambda c: node.func(c) if c == key else _total(share * c), self.at(node.body)
        )

    def _at_peak(self, series: Series) -> Series:
        """Keep the classes whose terms grow fastest. The rest are smaller than any later term."""
        bound = series.bound or UNIT
        generator, rate = next(pair for pair in self.using.by_speed(bound) if is_vector(pair[1]))
        peak = self._peak(rate)
        if any(dict(scale.powers).get(generator) != rate for scale, _ in series.terms):
            raise NoLimitError("its rate of growth differs from class to class")
        factors = Mul.make_args(factor_terms(series.terms[0][1])) if series.terms else ()
        if not all(self.using.signs.of(factor) for factor in factors if _may_omit_a_class(factor)):
            raise NoLimitError("the class that grows fastest may have no weight")
        terms = [(scale.mapped(peak.at), peak.at(c) * peak.mask) for scale, c in series.terms]
        gap = SumOver(peak.key**2) ** -1  # Any positive number would do: only its sign is used.
        others = bound.mapped(peak.at) * Scale(((generator, -gap),))
        return self.using.collect(terms, [series.error.mapped(peak.at) if series.error else others])

    def _peak(self, rate: Expr) -> Peak:
        varying = Add(*(term for term in Add.make_args(rate) if is_vector(term)))
        factor, shape = split_scalar(factor_terms(varying))
        # Only logarithms of positive factors were split, so they may be joined again.
        shape = logcombine(shape, force=True)
        key = shape.args[0] if isinstance(shape, log) else shape
        if isinstance(shape, log) and depends_on(key.as_numer_denom()[1], P):
            factor, key, shape = -factor, 1 / key, log(1 / key)
        sign = self.using.decided(factor)
        height = (MaxOver if sign > 0 else MinOver)(key)
        top = rate - varying + factor * (height if key == shape else log(height))
        return Peak(key, sign, rate, top)


def _may_omit_a_class(factor: Expr) -> bool:
    """Any other factor is 0 only on a thin set, where the limit does not matter."""
    is_uneven = contains(factor, Stack, Within, *KINKS) or INDEX in symbols_of(factor)
    return is_vector(factor) and bool(is_uneven or vector_parameters_of(factor))


def _total(body: Expr) -> Expr:
    """Sum over the classes, knowing which vectors are distributions."""
    terms = map(split_scalar, Add.make_args(expand_mul(body)))
    return Add(*(scale * _total_of_factor(rest) for scale, rest in terms))


def _total_of_factor(body: Expr) -> Expr:
    if body in (P, Q) or isinstance(body, Share):
        return S.One
    return SumOver(body) if is_vector(body) else N * body


def _with_products(expr: Expr) -> Expr:
    """Write the exponential of a sum of logarithms as the product that it is."""

    def factor(term: Expr) -> Expr:
        for total in (part for part in Mul.make_args(term) if isinstance(part, SumOver)):
            logarithms = [part for part in Mul.make_args(total.body) if isinstance(part, log)]
            if len(logarithms) == 1:
                (logarithm,) = logarithms
                return ProductOver(logarithm.args[0] ** (total.body / logarithm)) ** (term / total)
        return exp(term)

    def rewritten(argument: Expr) -> Expr:
        return Mul(*map(factor, Add.make_args(expand_mul(argument))))

    return expr.replace(exp, rewritten)
