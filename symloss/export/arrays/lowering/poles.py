"""Find the values of parameters at which a formula divides by zero."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from itertools import filterfalse
from typing import NamedTuple

from sympy import Add, Basic, Expr, Mul, Piecewise, Poly, Rational, S, Symbol

from symloss.algebra.decide import Signs, is_nonnegative, signs_of
from symloss.algebra.decide.samples import ends_of
from symloss.algebra.given import Given, parameters_of
from symloss.algebra.terms import is_constant, singular_parts
from symloss.nodes import (
    contains,
    derivative,
    is_finite,
    is_vector,
    subexpressions,
    substitute,
    symbols_of,
)

NEAR = Rational(1, 256)
"""Closer than this to a singular value, a formula as written loses too many digits."""

_HIGHEST_DEGREE = 4
_SIMPLE_VALUES = (S.Zero, S.One, S.NegativeOne, S(2), S.Half)


class Pole(NamedTuple):
    """A value of a parameter at which a denominator vanishes."""

    parameter: Symbol
    value: Rational

    def side(self, given: Given) -> int:
        """Return the side, 1 or -1, from which the condition lets the parameter approach."""
        return 1 if self._is_allowed(NEAR**2, given) else -1

    def is_within_reach(self, given: Given) -> bool:
        """Say whether the condition lets the parameter come near."""
        return any(self._is_allowed(step, given) for step in (NEAR, NEAR**2, -NEAR, -(NEAR**2)))

    def _is_allowed(self, step: Rational, given: Given) -> bool:
        return given.condition.xreplace({self.parameter: self.value + step}) is not S.false


@lru_cache(maxsize=1024)
def factored(base: Expr) -> tuple[Expr, tuple[Pole, ...]]:
    """Write a polynomial in one parameter as a cofactor times each ``parameter - value``."""
    symbols = symbols_of(base)
    is_plain = is_constant(base) and not contains(base, Piecewise)
    if len(symbols) != 1 or not (parameters_of(base) and is_plain and base.is_polynomial()):
        return base, ()
    (parameter,) = symbols
    offset, term = base.as_coeff_Add()
    scale, rest = term.as_coeff_Mul()
    if rest == parameter:
        return scale, (Pole(parameter, -offset / scale),)
    degrees = (part.exp for part in subexpressions(base) if part.is_Pow and part.exp.is_Integer)
    if sum(degrees) > 2 * _HIGHEST_DEGREE:
        return base, ()
    polynomial = Poly(base.doit(), parameter)  # A sum may hold another, unflattened.
    if not (polynomial.domain.is_ZZ or polynomial.domain.is_QQ):
        return base, ()
    roots = polynomial.ground_roots()
    poles = tuple(Pole(parameter, root) for root in sorted(roots) for _ in range(roots[root]))
    linear = Mul(*(parameter - pole.value for pole in poles))
    return polynomial.quo(Poly(linear, parameter)).as_expr(), poles


def _is_reciprocal(expr: Basic) -> bool:
    """Say whether ``expr`` is a power with a negative rational exponent."""
    return expr.is_Pow and expr.exp.is_Rational and expr.exp.p < 0


def without_poles(term: Expr) -> tuple[Expr, list[Pole]]:
    """Return a product with its poles taken out, and those poles, with repeats."""
    kept: list[Expr] = []
    poles: list[Pole] = []
    for factor in Mul.make_args(term):
        is_whole = (
            _is_reciprocal(factor) and factor.exp.is_Integer and factor.exp > -_HIGHEST_DEGREE
        )
        cofactor, found = factored(factor.base) if is_whole else (factor, ())
        kept.append(cofactor**factor.exp if found else factor)
        poles += found * -int(factor.exp) if found else ()
    return Mul(*kept) if poles else term, poles


def poles_outside_exponents(expr: Basic) -> list[Pole]:
    """Return the poles that scale some part of ``expr``. Only these can be cancelled by a sum."""
    found: dict[Pole, None] = {}
    seen, pending = {expr}, [expr]
    while pending:
        part = pending.pop()
        if _is_reciprocal(part):
            found |= dict.fromkeys(_zeros_of(part.base))
        inner = [arg for arg in (part.args[:1] if part.is_Pow else part.args) if arg not in seen]
        seen.update(inner)
        pending += inner
    return list(found)


def _zeros_of(divisor: Expr) -> tuple[Pole, ...]:
    """Return a polynomial's poles, or the simple ones of a constant such as ``1 - 2^(1 - a)``."""
    parameters = parameters_of(divisor)
    if len(parameters) != 1 or not is_constant(divisor) or divisor.is_polynomial():
        return factored(divisor)[1]
    poles = (Pole(parameters[0], value) for value in _SIMPLE_VALUES)
    return tuple(pole for pole in poles if divisor.xreplace({pole.parameter: pole.value}) == 0)


def other_divisors(
    expr: Expr, given: Given, known: list[Pole]
) -> Iterator[tuple[Expr, Symbol, int]]:
    """Yield the divisors, such as ``a - b`` or a vector, whose zeros are not the ``known`` poles.

    With each comes a parameter that moves it, and the side to which the condition lets that go.
    """
    for divisor in dict.fromkeys(part for part in singular_parts(expr) if is_constant(part)):
        parameters = parameters_of(divisor)
        if (
            parameters
            and set(_zeros_of(divisor)).isdisjoint(known)
            and signs_of(divisor, given) not in Signs.NONZERO
        ):
            growth = divisor * derivative(divisor, parameters[0])
            yield divisor, parameters[0], -1 if is_nonnegative(-growth, given) else 1
    for divisor in dict.fromkeys(filter(is_vector, singular_parts(expr))):
        if parameters_of(divisor) and signs_of(divisor, given) not in Signs.NONZERO:
            yield divisor, parameters_of(divisor)[0], 1
    # A divisor that holds the point, as max(a/x) does, may vanish at an end of a range.
    for parameter in filterfalse(is_vector, parameters_of(expr)):
        for end, inside in ends_of(parameter, given):
            if end is not None and not is_finite(substitute(expr, {parameter: end})):
                yield parameter - end, parameter, -1 if inside < end else 1


def exponent_poles(exponent: Expr) -> list[Pole]:
    """Return the poles of the terms of an exponent."""
    return [pole for term in Add.make_args(exponent) for pole in without_poles(term)[1]]


def has_nearly_whole_exponent(expr: Basic) -> bool:
    """Say whether a number that is close to a singular value has been put for a parameter."""
    exponents = (part.exp for part in subexpressions(expr) if part.is_Pow)
    return any(e.is_Rational and 0 < min(e.p % e.q, -e.p % e.q) * NEAR.q < e.q for e in exponents)
