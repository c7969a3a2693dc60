"""The signs of coefficients and exponents, and the zeros that hide among them."""

from __future__ import annotations

import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from math import prod
from typing import Any

import mpmath
from sympy import And, Basic, Expr, Not, Piecewise, Rational, S, Symbol, Tuple

from symloss.algebra.decide import decide, is_nonnegative, sample_parameters, sign_of
from symloss.algebra.given import Given, parameters_of, vector_parameters_of
from symloss.algebra.kinks import KINKS, NOT_SMOOTH, switches_in
from symloss.nodes import (
    Binder,
    N,
    P,
    Q,
    V,
    X,
    contains,
    depends_on,
    last_named_class,
    sign_of_number,
    subexpressions,
    substitute,
    symbols_of,
)
from symloss.nodes.settling import PROBE_DIGITS, digits_of, is_settled, sign_of_solved

_SIGN_DIGITS = 15
_SMOOTH_PROBES = 4
_KINKED_PROBES = 24
_LEADS = (0, 2, 2, 30, 30, 10**9, 10**9)
"""With many classes, random points are neither near the centre nor near a vertex."""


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

    def may_touch_zero(self, expr: Expr) -> bool:
        """Say whether ``expr`` is known not to be negative, but not known to be positive."""
        return self.of(expr) is None and is_nonnegative(self.pin(expr), self.given)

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
        rough, fine = (digits_of(expr, values, n, k * PROBE_DIGITS) for k in (1, 2))
        for first, second in zip(rough, fine, strict=True):
            if is_settled(first, second):
                return False
            is_real_somewhere |= not mpmath.isnan(second)
    if not is_real_somewhere:
        return False
    if cases := _cases_in_parameters(expr, given):
        return all(_vanishes(*case) for case in cases)
    switches = (s for s in switches_in(expr, KINKS) if _is_of_parameters(s, expr))
    return not any(_has_unseen_side(switch, expr, given) for switch in switches)


def _is_of_parameters(part: Basic, expr: Expr) -> bool:
    """Say whether a part of ``expr`` varies with its parameters, and with nothing else."""
    symbols = symbols_of(part)
    return bool(symbols) and symbols <= symbols_of(expr) and symbols - {N} == {*parameters_of(part)}


def _cases_in_parameters(expr: Expr, given: Given) -> list[tuple[Expr, Given]]:
    """Split ``expr`` at one ``Piecewise``. A case may be too thin for a probe, as a = 4 is."""
    for node in subexpressions(expr):
        tests = [test for _, test in node.args] if isinstance(node, Piecewise) else []
        if _is_of_parameters(joint := Tuple(*tests), expr) and not vector_parameters_of(joint):
            regions = (And(test, *map(Not, tests[:k])) for k, test in enumerate(tests))
            return [
                (expr.xreplace({node: pair.expr}), given.also(region))
                for pair, region in zip(node.args, regions, strict=True)
                if decide(region, given) is not False
            ]
    return []


def _has_unseen_side(switch: Expr, expr: Expr, given: Given) -> bool:
    """Say whether parameters may cross a kink that the probes do not, as in ``max(0, a - 40)``."""
    values = (digits_of(switch, at, n, _SIGN_DIGITS) for at, n in probes(expr, given))
    seen = {mpmath.sign(value) for entries in values for value in entries} & {1, -1}
    return len(seen) == 1 and not is_nonnegative(int(seen.pop()) * switch, given)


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
        for k in range(count + len(_LEADS) * (count > _SMOOTH_PROBES) if samples else 0):
            values = dict(samples[k % len(samples)])
            for vector in (P, Q, X, V):
                # High powers reach the corners, where a kink may hide.
                entries = [Rational(draw.randint(100, 999), 300) ** (1 + k % 6) for _ in range(n)]
                if k >= count:
                    entries = _with_lead(entries, _LEADS[k - count], -(k % 2))
                total, shift = sum(entries) if vector in (P, Q) else 1, 2 * (vector == V)
                values[vector] = [entry / total - shift for entry in entries]
            yield values, n


def _with_lead(entries: list[Expr], lead: int, place: int) -> list[Expr]:
    """Make the entries nearly equal, but for one that is about ``lead`` times their sum."""
    level = [1 + entry / 10**9 for entry in entries]
    level[place] += lead * len(level)
    return level
