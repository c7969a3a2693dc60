"""A ``Piecewise`` whose tests may hold cases of their own.

Sympy lifts cases out of a test. That takes exponential time, and is wrong where they stand inside
a sum or a root. Here they are left where they are.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from sympy import Basic, Piecewise, S, Tuple
from sympy.functions.elementary.piecewise import ExprCondPair


def piecewise(*pairs: Any) -> Any:
    """Return sympy's ``Piecewise`` of (value, test) pairs, unless a test holds cases."""
    return NestedPiecewise(*pairs)


class NestedPair(ExprCondPair):
    def __new__(cls, value: Any, test: Any) -> Any:
        if not _has_cases(S(test)):
            return ExprCondPair(value, test)
        return Tuple.__new__(cls, value, test)


class NestedPiecewise(Piecewise):
    def __new__(cls, *pairs: Any, **options: Any) -> Any:
        live = []
        for pair in (NestedPair(*pair) for pair in pairs):
            live += [] if pair.cond is S.false else [pair]
            if pair.cond is S.true:
                break
        if any(isinstance(pair, NestedPair) for pair in live):
            return Basic.__new__(cls, *live)
        return Piecewise(*live, **options) if live else S.NaN


@lru_cache(maxsize=1 << 12)
def _has_cases(expr: Basic) -> bool:
    return isinstance(expr, Piecewise) or any(map(_has_cases, expr.args))
