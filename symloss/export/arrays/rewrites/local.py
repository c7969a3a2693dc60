"""How each smooth function changes over a short step, in forms that do not cancel."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import sympy

from symloss.export.arrays import terms
from symloss.export.arrays.constants import TRUSTED_BITS, is_exact
from symloss.export.arrays.lowering.plain import Lowering
from symloss.export.arrays.terms import ONE, ZERO, Term, apply, where

_SHORT = Fraction(1, 4)
"""The longest step for which the runtime's series hold."""

_NEVER_SINGULAR = frozenset({"sin", "cos", "sinh", "cosh", "tanh", "atan", "asinh", "erf", "erfc"})
SINGULAR = frozenset({"tan", "asin", "acos", "acosh", "atanh"})
_QUADRATURE_POINTS = 5
_BRANCH_SERIES = ("1", "-1/3", "11/72", "-43/540", "769/17280", "-221/8505", "680863/43545600")


class Local(NamedTuple):
    """A function f near b, after a step d."""

    base: Term
    """f(b)."""
    gain: Term
    """f'(b)."""
    change: Term
    """f(b + d) - f(b)."""
    remainder: Term
    """f(b + d) - f(b) - f'(b) d."""
    is_near: Term
    """Whether the step is short enough for the last two."""


def flushed(total: Term, size: Term) -> Term:
    """Return ``total``, or zero if it is only the rounding error of terms of this ``size``."""
    if total.op == size.op == "number":
        is_noise = not is_exact(total.number) and abs(total.number) * 2**TRUSTED_BITS < size.number
        return ZERO if is_noise else total
    return total if total is ZERO or size is ZERO else apply("flushed", total, size)


def _rest(curve: str, step: Term) -> Term:
    return apply(curve, step) * step * step


def _unless_zero(base: Term, term: Term) -> Term:
    """At a base of zero, a power or a logarithm is left wholly to the rest."""
    return where(apply("==", base, ZERO), ZERO, term)


def _power(base: Term, step: Term, exponent: Term) -> Local:
    ratio, value = step / base, _unless_zero(base, base**exponent)
    logarithm = exponent * apply("log1p", ratio)
    return Local(
        value,
        _unless_zero(base, exponent * value / base),
        value * apply("expm1", logarithm),
        value * (_rest("exp_curve", logarithm) + exponent * _rest("log_curve", ratio)),
        abs(ratio) * apply("maximum", ONE, abs(exponent)) < _SHORT,
    )


def _log(base: Term, step: Term) -> Local:
    ratio = step / base
    value, gain = _unless_zero(base, apply("log", base)), _unless_zero(base, ONE / base)
    return Local(value, gain, apply("log1p", ratio), _rest("log_curve", ratio), abs(ratio) < _SHORT)


def _log1p(base: Term, step: Term) -> Local:
    return _log(ONE + base, step)._replace(base=apply("log1p", base))


def _exp(base: Term, step: Term) -> Local:
    value = apply("exp", base)
    change, remainder = value * apply("expm1", step), value * _rest("exp_curve", step)
    return Local(value, value, change, remainder, abs(step) < _SHORT)


def _expm1(base: Term, step: Term) -> Local:
    return _exp(base, step)._replace(base=apply("expm1", base))


def _by_quadrature(op: str, base: Term, step: Term) -> Local:
    """Integrate the second derivative: Taylor's remainder, by Gauss's rule."""
    z, first, second = _derivatives(op)

    def at(expr: sympy.Expr, point: Term) -> Term:
        return Lowering({z: point}, None)(expr)

    points, weights = np.polynomial.legendre.leggauss(_QUADRATURE_POINTS)
    rule = zip(((points + 1) / 2).tolist(), (weights / 2).tolist(), strict=True)
    mean = terms.add(*(at(second, base + step * t) * (w * (1 - t)) for t, w in rule))
    # A base such as pi is rounded, and so would leave a slope where there is none.
    gain, remainder = flushed(at(first, base), abs(base * at(second, base))), mean * step * step
    is_near = abs(step) < _SHORT / 2
    if op in SINGULAR:
        is_near &= abs(step * at(second, base)) < abs(gain) * _SHORT**2
    return Local(apply(op, base), gain, gain * step + remainder, remainder, is_near)


def slope_at(op: str, point: Term) -> Term | None:
    """Return the derivative of a circular, hyperbolic or error function."""
    if op not in _NEVER_SINGULAR | SINGULAR:
        return None
    z, first, _ = _derivatives(op)
    return Lowering({z: point}, None)(first)


def lambert_near_branch(op: str, base: Term, step: Term) -> tuple[Term, Term]:
    """Say where a short step leaves W's branch point, -1/e, and return ``W + 1`` there."""
    root = (step * (2 * math.e)) ** terms.HALF * (1 if op == "lambert" else -1)
    series = ZERO
    for coefficient in reversed(_BRANCH_SERIES):
        series = (series + Fraction(coefficient)) * root
    return (abs(base * math.e + 1) < 1e-14) & (abs(root) < 0.01), series


@cache
def _derivatives(op: str) -> tuple[Any, ...]:
    z = sympy.Symbol("z", real=True)
    function = getattr(sympy, op)(z)
    return z, function.diff(z), function.diff(z, 2)


_FORMS: dict[str, Callable[..., Local]] = {
    "pow": _power,
    "log": _log,
    "log1p": _log1p,
    "exp": _exp,
    "expm1": _expm1,
    **{op: partial(_by_quadrature, op) for op in _NEVER_SINGULAR | SINGULAR},
}


def local_form(op: str) -> Any:
    """Return the function of a base and a step that gives the ``Local`` form of ``op``, if any."""
    return _FORMS.get(op)
