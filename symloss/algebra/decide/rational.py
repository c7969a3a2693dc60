"""An expression as a ratio of polynomials in the parts of it that are not arithmetic."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache
from math import comb, lcm
from typing import Any

from flint import fmpq_mpoly_ctx
from sympy import Add, Expr, Mul, Pow, Rational, S, default_sort_key

from symloss.exact.conversions import to_fmpq, to_rational
from symloss.nodes import Named

Polynomial = Any
Ratio = tuple[Polynomial, Polynomial]

MOST_TERMS = 3000
MOST_DEGREE = 300
_MOST_GENERATORS = 120
_MOST_FACTORED = 3000


class NoRatioError(Exception):
    """A polynomial would pass the limits on size, or divides by zero. Callers give up."""


class Ring:
    """Polynomials over the rationals, in ``generators``, that can express each of ``exprs``.

    Powers of one base share generators: ``p**(a - 1/2)`` is ``p**a`` over ``sqrt(p)``.
    """

    def __init__(self, exprs: Iterable[Expr]) -> None:
        self._roots: dict[Expr, int] = {}
        self._leaves: set[Expr] = set()
        self._survey = cache(self._survey_node)
        self.ratio = cache(self._ratio)
        for expr in exprs:
            self._survey(expr)
        radicals = {_root(base, order) for base, order in self._roots.items()}
        found = (self._leaves - set(self._roots)) | radicals
        if len(found) > _MOST_GENERATORS:
            raise NoRatioError
        self.generators: tuple[Expr, ...] = tuple(sorted(found, key=default_sort_key))
        self.context = fmpq_mpoly_ctx.get(("z", max(len(found), 1)), "lex")
        self.variables = dict(zip(self.generators, self.context.gens(), strict=False))
        self.one = self.context.constant(1)

    def expression(self, polynomial: Polynomial) -> Expr:
        """Return a polynomial as a sympy expression."""
        return Add(
            *(
                Mul(to_rational(c), *(g ** int(k) for g, k in self.powers(monomial)))
                for monomial, c in polynomial.terms()
            )
        )

    def powers(self, exponents: Iterable[int]) -> Iterator[tuple[Expr, int]]:
        """Yield the generators whose exponents are positive, with those exponents."""
        return ((g, k) for g, k in zip(self.generators, exponents, strict=False) if k > 0)

    def used(self, polynomial: Polynomial) -> list[Expr]:
        """Return the generators that occur in a polynomial."""
        return [generator for generator, _ in self.powers(polynomial.degrees())]

    def _survey_node(self, expr: Expr) -> None:
        if isinstance(expr, Named):
            self._survey(expr.body)
        elif expr.is_Add or expr.is_Mul:
            for arg in expr.args:
                self._survey(arg)
        elif expr.is_Pow:
            constant, rest = _split_exponent(expr)
            if rest is not S.Zero:
                self._leaves.add(Pow(expr.base, rest, evaluate=False))
            if constant.q > 1:
                self._roots[expr.base] = lcm(self._roots.get(expr.base, 1), constant.q)
            if constant is not S.Zero:
                self._survey(expr.base)
        elif not expr.is_Rational:
            self._leaves.add(expr)

    def _ratio(self, expr: Expr) -> Ratio:
        if expr.is_Rational:
            return self.one * to_fmpq(expr), self.one
        if isinstance(expr, Named):
            return self.ratio(expr.body)
        if expr.is_Add or expr.is_Mul:
            total, *others = map(self.ratio, expr.args)
            for other in others:
                total = _plus(total, other) if expr.is_Add else _times(total, other)
            return total
        if expr.is_Pow:
            return self._power(expr)
        return self._leaf(expr), self.one

    def _leaf(self, leaf: Expr) -> Polynomial:
        order = self._roots.get(leaf, 1)
        return raised(self.variables[_root(leaf, order)], order)

    def _power(self, expr: Expr) -> Ratio:
        constant, rest = _split_exponent(expr)
        whole, part = divmod(constant.p, constant.q)
        top = self.one if rest is S.Zero else self._leaf(Pow(expr.base, rest, evaluate=False))
        if part:
            order = self._roots[expr.base]
            top = top * raised(self.variables[_root(expr.base, order)], part * order // constant.q)
        if not whole:
            return top, self.one
        above, below = self.ratio(expr.base)[:: 1 if whole > 0 else -1]
        if below.is_zero():
            raise NoRatioError
        return _times((top, self.one), (raised(above, abs(whole)), raised(below, abs(whole))))


def raised(polynomial: Polynomial, exponent: int) -> Polynomial:
    """Return a power of a polynomial, unless it is too large."""
    degree = int(polynomial.total_degree()) * exponent
    if max(degree, exponent) > MOST_DEGREE:
        raise NoRatioError
    variables = sum(k > 0 for k in polynomial.degrees())
    sparse, dense = (
        comb(len(polynomial) + exponent, exponent),
        comb(abs(degree) + variables, variables),
    )
    if min(sparse, dense) > 10 * MOST_TERMS:
        raise NoRatioError
    return limited(polynomial**exponent)


def factored(polynomial: Polynomial) -> tuple[Any, list[tuple[Polynomial, int]]]:
    """Return a scale and factors with their powers. A large polynomial loses only its monomial."""
    if len(polynomial) * polynomial.total_degree() <= _MOST_FACTORED:
        return polynomial.factor()
    monomial = polynomial.term_content()
    scale, factors = monomial.factor()
    return scale, [*factors, (polynomial / monomial, 1)]


def limited(polynomial: Polynomial) -> Polynomial:
    """Return a polynomial, unless it is too large."""
    if len(polynomial) > MOST_TERMS or polynomial.total_degree() > MOST_DEGREE:
        raise NoRatioError
    return polynomial


def _root(base: Expr, order: int) -> Expr:
    return base if order == 1 else Pow(base, Rational(1, order), evaluate=False)


def _split_exponent(power: Expr) -> tuple[Rational, Expr]:
    constant, rest = power.exp.as_coeff_Add(rational=True)
    # 0**a and (-1)**a do not split: the parts may be undefined where the whole is not.
    return (constant, rest) if rest is S.Zero or power.base.is_positive else (S.Zero, power.exp)


def _plus(left: Ratio, right: Ratio) -> Ratio:
    if left[1] == right[1]:
        return limited(left[0] + right[0]), left[1]
    common = left[1].gcd(right[1])
    first, second = left[1] / common, right[1] / common
    return limited(left[0] * second + right[0] * first), limited(first * right[1])


def _times(left: Ratio, right: Ratio) -> Ratio:
    return limited(left[0] * right[0]), limited(left[1] * right[1])
