"""What roots and optima share: they are numbers that only a solver can evaluate."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import mpmath
from sympy import Basic, Expr, Float, S, Symbol, exp

from symloss.errors import SymlossError
from symloss.nodes.base import contains, is_vector, subexpressions, symbols_of
from symloss.nodes.calculus import derivative
from symloss.nodes.entries import Stack
from symloss.nodes.evaluation import Evaluator
from symloss.nodes.solving.batch import kept_guesses, spread_of
from symloss.nodes.substitution import Binder
from symloss.nodes.symbols import INDEX
from symloss.numeric.arithmetic import PRECISION_LOCK

MOST_DEPTH = 10_000
_GUARD_BITS, _GUARD_NATS = 40, 27
_BITS_AT_ONCE = 112
_MOST_DOUBLINGS = 4


class Unsolved(Binder):
    """A value that is defined by a problem, and that ``evalf`` solves to any precision."""

    @property
    def is_number(self) -> bool:  # type: ignore[override]
        return not symbols_of(self) - {INDEX} and not is_vector(self) and self.size is not None

    @property
    def is_nested(self) -> bool:
        """Whether it depends on the variable of a problem around it."""
        return any(symbol.name.startswith("_t") for symbol in symbols_of(self))

    @property
    def size(self) -> int | None:
        """The number of classes, if the problem shows it."""
        return _size_shown(self)

    @property
    def depth(self) -> int:
        """The bits by which it is known to be swamped by what it is added to."""
        return 0

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        return derivative(self, symbol)

    def _eval_evalf(self, prec: int) -> Expr | None:
        return settled_value(self, self.size, prec) if self.size and self.is_number else None

    def doit(self, **hints: Any) -> Expr:
        return self


@lru_cache(maxsize=1 << 12)
def _size_shown(expr: Basic) -> int | None:
    if isinstance(expr, Stack):
        return len(expr.args)
    return next(filter(None, map(_size_shown, expr.args)), None)


def swamped_bits(expr: Expr) -> int:
    """Return the extra bits without which a small constant might go unseen beside a large one.

    Two precisions that both miss it would agree. Losses cancel to second order, hence the factor.
    """
    depth = depth_in(expr) if depth_in(expr) <= MOST_DEPTH else 0  # Part of the way gains nothing.
    return 2 * _GUARD_BITS * (spread_of(expr) // _GUARD_BITS) + depth


@lru_cache(maxsize=1 << 12)
def depth_in(expr: Expr) -> int:
    """Return the bits by which a solved number, or its exponential, may be swamped in ``expr``."""
    depths = [0]
    for node in subexpressions(expr):
        if isinstance(node, Unsolved):
            depths.append(node.depth)
        elif isinstance(node, exp) and node.is_number and contains(node, Unsolved):
            rate = node.exp.evalf(3)
            depths.append(_GUARD_BITS * int(abs(rate) / _GUARD_NATS) if rate.is_Float else 0)
    return max(depths)


def settled_value(expr: Expr, n: int, prec: int) -> Expr:
    """Evaluate the scalar ``expr`` to ``prec`` bits, raising the precision until they settle."""
    # Sympy asks for many precisions close together, which can all share one solve.
    value = _settled_value(expr, n, -(-prec // _BITS_AT_ONCE) * _BITS_AT_ONCE)
    return Float(value, precision=prec) if value.is_Float else value


@lru_cache(maxsize=256)
@kept_guesses()
def _settled_value(expr: Expr, n: int, prec: int) -> Expr:
    def at(bits: int) -> Any:
        with PRECISION_LOCK, mpmath.workprec(bits):
            return Evaluator({}, n, precise=True)(expr).flat[0]

    bits = prec + _GUARD_BITS + swamped_bits(expr)
    previous = at(bits)
    for attempt in range(_MOST_DOUBLINGS):
        lower_bits, bits = bits, bits + _GUARD_BITS if attempt == 0 else 2 * bits
        value = at(bits)
        with PRECISION_LOCK, mpmath.workprec(bits):
            if value == previous or abs(value - previous) <= mpmath.ldexp(abs(value), -prec - 2):
                return S.Zero if value == 0 else Float(value, precision=prec)
            if attempt > 0 and abs(value) <= mpmath.ldexp(abs(previous), -lower_bits // 4):
                return S.Zero  # It is rounding error alone, which shrinks as the precision grows.
        previous = value
    raise SymlossError(
        "The digits of a root or an optimum do not settle as the precision rises. "
        "The formula may be undefined at this point: try one nearby."
    )
