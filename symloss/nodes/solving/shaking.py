"""Evaluate with rounding errors that are far too large, so that what they cost can be seen."""

from __future__ import annotations

from random import Random
from typing import Any

import numpy as np
from sympy import Basic, Function, Piecewise, Symbol, sign

from symloss.nodes.aggregates import ProductOver, RunningSum, SumOver
from symloss.nodes.base import Node
from symloss.nodes.evaluation import Evaluator
from symloss.nodes.substitution import Binder
from symloss.numeric.arithmetic import arithmetic_of
from symloss.numeric.concave import SHAKE

_SAMPLES = 2
_LAST_PLACES = (*range(1, SHAKE + 1), *range(-SHAKE, 0))


class Shaken(Evaluator):
    """Shakes ``point`` and all that is rounded after it. Those results gain an axis of samples.

    As in rounding, an error is a function of the value, so ties stay and rows are independent.
    """

    def __init__(self, plain: Evaluator, point: Symbol) -> None:
        values = plain.values
        self._numbers, self._random = arithmetic_of(values[point]), Random(0)
        self._factors = 1 + self._numbers.array(_LAST_PLACES) * self._numbers.eps
        shaken = self._shaken(values[point])
        super().__init__({**values, point: shaken}, plain.n, precise=plain.precise)

    def _compute(self, expr: Basic) -> Any:
        value = super()._compute(expr)
        return self._shaken(value) if value.ndim == 3 and _is_rounded(expr) else value

    def _shaken(self, value: Any) -> Any:
        keys = [self._random.getrandbits(63) | 1 for _ in range(_SAMPLES)]
        hashes = self._numbers.fingerprint(value) * np.array(keys, np.uint64)[:, None, None]
        hashes >>= 64 - SHAKE.bit_length()
        shaken = self._factors.take(hashes.view(np.int64))
        shaken *= value
        return shaken


def _is_rounded(expr: Basic) -> bool:
    """Say whether to shake a result. A product has errors enough from its factors."""
    if isinstance(expr, Node | Piecewise | sign):
        return isinstance(expr, SumOver | ProductOver | RunningSum | Binder)
    return bool(expr.is_Add or expr.is_Pow) or isinstance(expr, Function)
