"""The signs of coefficients and exponents, and the zeros that hide among them."""

from __future__ import annotations

import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from math import prod
from typing import Any

import mpmath
from mpmath.libmp import dps_to_prec
from sympy import And, Expr, Rational, S, Symbol

from symloss.algebra.decide import sample_parameters, sign_of
from symloss.algebra.given import Given
from symloss.algebra.kinks import NOT_SMOOTH
from symloss.nodes import (
    Binder,
    Evaluator,
    P,
    Q,
    V,
    X,
    contains,
    depends_on,
    last_named_class,
    sign_of_number,
    substitute,
    symbols_of,
)
from symloss.nodes.unsolved import swamped_bits
from symloss.numeric.arithmetic import PRECISION_LOCK

_PROBE_DIGITS = 50
_CLEARLY_NOT_ZERO = 1e-4
_PLAIN_NOISE = 1e-90
_SMOOTH_PROBES = 4
_KINKED_PROBES = 24


@dataclass(frozen=True)
class SignOracle:
    """What is known of the parameters, in one case of a split on the sign of an exponent."""

    given: Given
    assumed: tuple[tuple[Expr, int], ...] = ()
    pinned: tuple[tuple[Symbol, Expr], ...] = ()
    """Parameters that this case solves for."""
    _known: dict[Expr, int | None] = field(default_factory=dict, compare=False)

    def of(self, expr: Expr) -> int | None:
        """Return the sign that ``expr`` has everywhere, if it is known to have one."""
        if expr.is_Rational:
            return (expr.p > 0) - (expr.p < 0)
        if expr not in self._known:
            self._known[expr] = self._decide(self.pin(expr))
        return self._known[expr]

    def vanishes(self, expr: Expr) -> bool:
        """Say whether ``expr`` is zero everywhere."""
        if not symbols_of(expr) or any(known == 0 for _, known in self.assumed):
            return self.of(expr) == 0
        return _vanishes(self.pin(expr), self.given)

    def pin(self, expr: Expr) -> Expr:
        """Put in the parameters that this case solves for."""
        for symbol, value in self.pinned:
            expr = substitute(expr, {symbol: value})
        return expr

    def _decide(self, expr: Expr) -> int | None:
        if not symbols_of(expr) and contains(expr, Binder):
            return sign_of_solved(expr, self.given.n or 1)
        if expr.is_number:
            return sign_of_number(expr)
        if _vanishes(expr, self.given):
            return 0
        primitive = expr.as_content_primitive()[1]
        for quantity, sign in self.assumed:
            if quantity in (primitive, -primitive):
                return sign if quantity == primitive else -sign
        if self.assumed and expr.is_Mul and None not in map(self.of, expr.args):
            return prod(self.of(factor) or 0 for factor in expr.args)
        return sign_of(expr, self.given)


def sign_of_solved(number: Expr, n: int) -> int | None:
    """Return the sign of a number that only a solver gives. Rounding error alone is a tie."""
    estimate = Evaluator({}, n)(number).flat[0]
    if _CLEARLY_NOT_ZERO < abs(estimate) < 1 / _CLEARLY_NOT_ZERO and not swamped_bits(number):
        return 1 if estimate > 0 else -1
    (rough,), (fine,) = (digits_of(number, {}, n, k * _PROBE_DIGITS) for k in (1, 2))
    if not _is_settled(rough, fine) and abs(fine) > _PLAIN_NOISE:
        rough, (fine,) = fine, digits_of(number, {}, n, 4 * _PROBE_DIGITS)
    if mpmath.isnan(fine):
        return None
    return int(mpmath.sign(fine)) if _is_settled(rough, fine) else 0


def _is_settled(rough: Any, fine: Any) -> bool:
    return mpmath.isinf(fine) or abs(rough - fine) < abs(fine) / 1000


@lru_cache(maxsize=1 << 12)
def _vanishes(expr: Expr, given: Given) -> bool:
    """Look for a point at which ``expr`` is not 0. Only there do its digits settle."""
    if expr.is_Atom:
        return expr is S.Zero
    if expr.is_Mul:
        return any(_vanishes(factor, given) for factor in expr.args)
    if expr.is_Pow:
        return not expr.exp.is_negative and _vanishes(expr.base, given)
    is_real_somewhere = False
    for values, n in probes(expr, given):
        rough, fine = (digits_of(expr, values, n, k * _PROBE_DIGITS) for k in (1, 2))
        for first, second in zip(rough, fine, strict=True):
            if _is_settled(first, second):
                return False
            is_real_somewhere |= not mpmath.isnan(second)
    return is_real_somewhere


def digits_of(expr: Expr, values: dict[Symbol, Any], n: int, digits: int) -> list[Any]:
    """Evaluate ``expr`` with mpmath: one number, or one a class."""
    with PRECISION_LOCK, mpmath.workprec(dps_to_prec(digits) + swamped_bits(expr)):
        return list(Evaluator(values, n, precise=True)(expr).flat)


def probes(expr: Expr, given: Given) -> Iterator[tuple[dict[Symbol, Any], int]]:
    """Yield values for the symbols of ``expr``, each with its number of classes."""
    count = _KINKED_PROBES if contains(expr, *NOT_SMOOTH) else _SMOOTH_PROBES
    draw = random.Random(0)
    least = max(3, last_named_class(expr))
    # A case may hold a condition on the point, which does not bind the parameters.
    tests = And.make_args(given.condition)
    condition = And(*(test for test in tests if not any(depends_on(test, v) for v in (P, Q, X, V))))
    for n in [given.n] if given.n else [least, least + 2]:
        samples = sample_parameters([expr], Given(n, condition), count)
        for k in range(count if samples else 0):
            values = dict(samples[k % len(samples)])
            for vector in (P, Q, X, V):
                # High powers reach the corners, where a kink may hide.
                entries = [Rational(draw.randint(100, 999), 300) ** (1 + k % 6) for _ in range(n)]
                total, shift = sum(entries) if vector in (P, Q) else 1, 2 * (vector == V)
                values[vector] = [entry / total - shift for entry in entries]
            yield values, n
