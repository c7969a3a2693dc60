"""Special functions of a series: by Taylor's theorem, or by an identity where that fails."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

import sympy as sp
from sympy import Expr, Rational, S, exp, factorial, factorial2, log, pi, sqrt

from symloss.algebra.series.arithmetic import Arithmetic
from symloss.algebra.series.terms import UNIT, NoLimitError, Series, constant
from symloss.nodes import Distance, IncompleteBeta, fresh, subexpressions

Z = sp.Symbol("_z_", real=True)
"""The argument, in an identity."""

Identity = Callable[[Expr, Series], Series]
"""Expands an expression in ``Z``, given the series of ``Z``."""

# Each holds on the whole real domain, and has only the singularities that ``Arithmetic`` knows.
_IDENTITIES = {
    sp.sinh: (exp(Z) - exp(-Z)) / 2,
    sp.cosh: (exp(Z) + exp(-Z)) / 2,
    sp.tanh: 1 - 2 / (exp(2 * Z) + 1),
    sp.coth: 1 + 2 / (exp(2 * Z) - 1),
    sp.sech: 1 / sp.cosh(Z),
    sp.csch: 1 / sp.sinh(Z),
    sp.tan: sp.sin(Z) / sp.cos(Z),
    sp.cot: sp.cos(Z) / sp.sin(Z),
    sp.sec: 1 / sp.cos(Z),
    sp.csc: 1 / sp.sin(Z),
    sp.asin: 2 * sp.atan(Z / (1 + sqrt(1 - Z**2))),
    sp.acos: pi / 2 - sp.asin(Z),
    sp.acot: sp.atan(1 / Z),
    sp.asec: sp.acos(1 / Z),
    sp.acsc: sp.asin(1 / Z),
    sp.asinh: sp.sign(Z) * log(abs(Z) + sqrt(Z**2 + 1)),
    sp.acosh: log(Z + sqrt(Z**2 - 1)),
    sp.atanh: (log(1 + Z) - log(1 - Z)) / 2,
    sp.acoth: sp.atanh(1 / Z),
    sp.asech: sp.acosh(1 / Z),
    sp.acsch: sp.asinh(1 / Z),
    sp.atan: sp.sign(Z) * pi / 2 - sp.atan(1 / Z),
    sp.erf: sp.sign(Z) * (1 - sp.erfc(abs(Z))),
}


def special(function: Expr, argument: Series, using: Arithmetic, expand: Identity) -> Series:
    """Expand ``function``, a stock function of ``Z``, at ``argument``."""
    argument = using.trimmed(argument)
    if not argument.terms or using.order(argument.terms[0][0]) <= 0:
        _, centre, small = using.split(argument)
        if not _is_singular(function, centre, using):
            count = 1 if small.bound is None else using.length + 1
            slopes = [_at(_taylor_coefficient(function, k), centre) for k in range(count)]
            return using.taylor(slopes, small)
        if function.func is sp.atan:  # Its identity would lead from one pole to the other.
            raise NoLimitError("it is not real there")
    if function.func in _IDENTITIES:
        return expand(_IDENTITIES[function.func], argument)
    if function.func in (sp.sin, sp.cos):
        return Series(error=UNIT)
    if function.func is sp.erfc:
        return _far_erfc(argument, using, expand)
    if function.func is IncompleteBeta:
        return _beta_at_an_end(function, argument, using, expand)
    if function.func is sp.LambertW:
        return _singular_lambert(function, argument, using, expand)
    raise NoLimitError(f"{function.func} has no known expansion there")


def _at(function: Expr, centre: Expr) -> Expr:
    """Let a function undo its argument before any root goes in.

    Sympy tests a number in two digits, and takes one that is then not real to be 0.
    """
    names = {node: fresh(Z) for node in subexpressions(centre) if isinstance(node, Distance)}
    value = function.xreplace({Z: centre.xreplace(names)})
    return value.xreplace({name: node for node, name in names.items()})


@lru_cache(maxsize=256)
def _taylor_coefficient(function: Expr, k: int) -> Expr:
    if k == 0:
        return function
    slope = _taylor_coefficient(function, k - 1).diff(Z) / k
    # Multiplied out, the derivatives of Lambert's W grow about eightfold with each order.
    return sp.factor(slope) if function.func is sp.LambertW else sp.expand_mul(slope)


def _is_singular(function: Expr, centre: Expr, using: Arithmetic) -> bool:
    if function.func is sp.LambertW:
        return using.signs.vanishes(centre * (centre + exp(-1)))
    if function.func is IncompleteBeta:
        return using.signs.vanishes(centre * (1 - centre))
    slope = _taylor_coefficient(function, 1)
    divisors = [power.base for power in slope.atoms(sp.Pow) if power.exp.is_negative]
    if any(using.signs.vanishes(divisor.xreplace({Z: centre})) for divisor in divisors):
        return True
    return function.xreplace({Z: centre}).has(S.ComplexInfinity)


def _far_erfc(argument: Series, using: Arithmetic, expand: Identity) -> Series:
    if using.sign(argument) < 0:
        return using.sum([constant(2), -_far_erfc(-argument, using, expand)])
    coefficients = [factorial2(2 * k - 1) for k in range(using.length)]
    correction = using.taylor(coefficients, expand(-1 / (2 * Z**2), argument))
    return using.product([expand(exp(-(Z**2)) / (Z * sqrt(pi)), argument), correction])


def _beta_at_an_end(
    function: Expr, argument: Series, using: Arithmetic, expand: Identity
) -> Series:
    _, a, b = function.args
    if using.signs.vanishes(using.limit(argument)):
        terms = [sp.rf(1 - b, k) / (factorial(k) * (a + k)) for k in range(using.length + 1)]
        return using.product([expand(Z**a, argument), using.taylor(terms, argument)])
    if b < 0:
        return expand(((a + b) * IncompleteBeta(Z, a, b + 1) - Z**a * (1 - Z) ** b) / b, argument)
    return expand(IncompleteBeta(1, a, b) - IncompleteBeta(1 - Z, b, a), argument)


def _singular_lambert(
    function: Expr, argument: Series, using: Arithmetic, expand: Identity
) -> Series:
    """Expand either real branch at the branch point, at 0 or at infinity."""
    side = -1 if function.args[1:] == (-1,) else 1
    limit = using.limit(argument)
    if using.signs.of(limit) == -1:
        distance = expand(side * sqrt(2 + 2 * sp.E * Z), argument)
        return using.taylor([-S.One, S.One, Rational(-1, 3), Rational(11, 72)], distance)
    if side > 0 and not limit.is_infinite:
        coefficients = [S(-k) ** (k - 1) / factorial(k) for k in range(1, using.length + 1)]
        return using.taylor([S.Zero, *coefficients], argument)
    # Each round of w = log|z| - log|w| gains a term.
    logarithm = expand(log(side * Z), argument)
    value = using.collect(
        logarithm.terms, [logarithm.error, expand(log(side * Z), logarithm).bound]
    )
    for _ in range(using.length):
        value = using.sum([logarithm, -expand(log(side * Z), value)])
    return value
