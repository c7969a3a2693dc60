"""Rigorous values at rational points: exact where they are rational, and otherwise balls."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import cache, reduce
from itertools import accumulate
from typing import Any

import sympy
from flint import arb, fmpq
from sympy import Basic, S, Symbol
from sympy.core.relational import Relational

from symloss.algebra.decide.signs import RELATIONS, Signs
from symloss.exact.conversions import to_fmpq
from symloss.nodes import (
    INDEX,
    Coordinate,
    Entry,
    ExtremeOver,
    Extremum,
    IncompleteBeta,
    Indicator,
    Lead,
    N,
    ProductOver,
    RunningSum,
    Share,
    Stack,
    SumOver,
    Within,
)

Number = Any
"""One of flint's rationals or balls. A ball of nan is a value that is not real and finite."""

_LARGEST_EXACT_POWER = 64
_CONSTANTS = {S.Pi: arb.pi, S.Exp1: arb.const_e}


class NoEnclosureError(Exception):
    """The value turns on a comparison that this precision cannot make, or on a solver."""


def enclosure(
    expr: Basic, values: Mapping[Symbol, Sequence[Number]], sizes: Sequence[int]
) -> Number:
    """Evaluate a scalar at flint's current precision. Entry k stands for ``sizes[k]`` classes."""
    blocks = len(sizes)

    def entries(node: Basic) -> list[Number]:
        found = of(node)
        return found if len(found) == blocks else found * blocks

    def each(function: Callable[..., Number], *nodes: Basic) -> list[Number]:
        scalar = all(len(of(node)) == 1 for node in nodes)
        return list(map(function, *map(of if scalar else entries, nodes)))

    @cache
    def of(node: Basic) -> list[Number]:
        args = node.args
        if node in values:
            return list(values[node])
        match node:
            case Coordinate():
                return [entries(node.vector)[node.position - 1]]
            case _ if node == N:
                return [fmpq(sum(sizes))]
            case _ if node == INDEX:
                return [fmpq(k) for k in range(1, blocks + 1)]
            case SumOver():
                return [sum(map(operator.mul, entries(node.body), sizes))]
            case ProductOver():
                factors = map(arb, entries(node.body))
                return [reduce(operator.mul, map(operator.pow, factors, sizes))]
            case ExtremeOver():
                return [_extreme(node.sign, *entries(node.body))]
            case Share():
                body = entries(args[0])
                leads = (_lead(own, *body[:k], *body[k + 1 :]) for k, own in enumerate(body))
                return list(map(operator.truediv, leads, sizes))
            case RunningSum():
                return _running(entries(node.body), entries(node.key))
            case Stack():
                return [of(arg)[0] for arg in args]
            case Entry():
                return [entries(args[0])[int(of(args[1])[0]) - 1]]
            case Within():
                return each(lambda k, body, a, b: body if a <= k <= b else fmpq(0), INDEX, *args)
            case sympy.Piecewise():
                return each(_first_true, *(part for pair in args for part in pair))
        return each(_operation(node), *args) if args else [_constant(node)]

    return of(expr)[0]


def _constant(node: Basic) -> Any:
    if node.is_Rational:
        return to_fmpq(node)
    if node in (S.true, S.false):
        return bool(node)
    return _CONSTANTS.get(node, arb.nan)()


def _operation(node: Basic) -> Callable[..., Any]:
    match node:
        case sympy.Add():
            return lambda *terms: sum(terms)
        case sympy.Mul():
            return lambda *factors: reduce(operator.mul, factors)
        case sympy.Pow():
            return _power
        case sympy.Abs():
            return abs
        case sympy.sign():
            return lambda z: fmpq(_sign(z))
        case Indicator():
            return lambda z: fmpq(int(_sign(z) >= 0))
        case Lead():
            return _lead
        case Extremum():
            return lambda *pieces: _extreme(node.sign, *pieces)
        case Relational():
            return lambda left, right: Signs.of(_sign(left - right)) in RELATIONS[node.rel_op]
        case sympy.And() | sympy.Or():
            return lambda *truths: (all if isinstance(node, sympy.And) else any)(truths)
        case sympy.Not():
            return operator.not_
        case IncompleteBeta():
            return lambda x, a, b: arb(x).beta_lower(a, b)
        case sympy.LambertW():
            return lambda z, branch=0: arb(z).lambertw(int(branch))
    name = type(node).__name__
    if node.is_Function and hasattr(arb, name):
        return lambda z: _applied(getattr(arb, name), arb(z))
    if node.is_Function and hasattr(arb, inverse := _INVERSES.get(name, "")):
        return lambda z: _applied(getattr(arb, inverse), 1 / arb(z))
    raise NoEnclosureError


_INVERSES = {"acot": "atan", "asec": "acos", "acsc": "asin"}
_INVERSES |= {f"{name}h": f"{other}h" for name, other in _INVERSES.items()}


def _power(base: Number, exponent: Number) -> Number:
    whole = isinstance(exponent, fmpq) and exponent.q == 1 and abs(exponent) <= _LARGEST_EXACT_POWER
    if whole and isinstance(base, fmpq) and base != 0:
        return base ** int(exponent)
    return _applied(lambda z: z**exponent, arb(base)) if exponent > 0 else arb(base) ** exponent


def _applied(function: Callable[[arb], arb], ball: arb) -> arb:
    """Apply a function. A ball across the edge of its domain is not known to lie outside."""
    value = function(ball)
    if not value.is_finite() and any(function(z).is_finite() for z in (ball.lower(), ball.upper())):
        raise NoEnclosureError
    return value


def _sign(number: Number) -> int:
    if number > 0 or number < 0 or number == 0:
        return (number > 0) - (number < 0)
    raise NoEnclosureError


def _extreme(sign: int, *pieces: Number) -> Number:
    if all(isinstance(piece, fmpq) for piece in pieces):
        return (max if sign > 0 else min)(pieces)
    return reduce(arb.max if sign > 0 else arb.min, map(arb, pieces))


def _lead(own: Number, *rivals: Number) -> fmpq:
    if any(own < rival for rival in rivals):
        return fmpq(0)
    if all(own > rival for rival in rivals):
        return fmpq(1)
    raise NoEnclosureError


def _first_true(*pieces_and_tests: Any) -> Number:
    pairs = zip(pieces_and_tests[::2], pieces_and_tests[1::2], strict=True)
    return next((piece for piece, holds in pairs if holds), arb.nan())


def _running(body: list[Number], key: list[Number]) -> list[Number]:
    if not all(isinstance(entry, fmpq) for entry in key):
        raise NoEnclosureError
    order = sorted(range(len(key)), key=key.__getitem__)
    totals = dict(zip((key[k] for k in order), accumulate(body[k] for k in order), strict=True))
    return [totals[entry] for entry in key]
