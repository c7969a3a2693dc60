"""Find the values of parameters at which a formula divides by zero."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from sympy import Add, Basic, Expr, Mul, Poly, Rational, S, Symbol

from symloss.algebra.given import Given, parameters_of
from symloss.nodes import Vector, subexpressions, symbols_of

NEAR = Rational(1, 256)
"""Closer than this to a singular value, a formula as written loses too many digits."""

_HIGHEST_DEGREE = 4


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
    if len(symbols) != 1 or not parameters_of(base) or not base.is_polynomial():
        return base, ()
    (parameter,) = symbols
    if isinstance(parameter, Vector):
        return base, ()
    offset, term = base.as_coeff_Add()
    scale, rest = term.as_coeff_Mul()
    if rest == parameter:
        return scale, (Pole(parameter, -offset / scale),)
    degrees = (part.exp for part in subexpressions(base) if part.is_Pow and part.exp.is_Integer)
    if sum(degrees) > 2 * _HIGHEST_DEGREE:
        return base, ()
    polynomial = Poly(base, parameter)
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
            found |= dict.fromkeys(factored(part.base)[1])
        inner = [arg for arg in (part.args[:1] if part.is_Pow else part.args) if arg not in seen]
        seen.update(inner)
        pending += inner
    return list(found)


def exponent_poles(exponent: Expr) -> list[Pole]:
    """Return the poles of the terms of an exponent."""
    return [pole for term in Add.make_args(exponent) for pole in without_poles(term)[1]]


def has_nearly_whole_exponent(expr: Basic) -> bool:
    """Say whether a number that is close to a singular value has been put for a parameter."""
    exponents = (part.exp for part in subexpressions(expr) if part.is_Pow)
    return any(e.is_Rational and 0 < min(e.p % e.q, -e.p % e.q) * NEAR.q < e.q for e in exponents)
