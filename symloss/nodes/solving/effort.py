"""A bound on the steps of solvers inside solvers, which multiply where inputs are far apart."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import mpmath

from symloss.errors import SymlossError

_STEPS_A_ROW, _USUAL_CLASSES = 12_000, 5
"""The allowance, in steps of a program in floats. It grows as the square of any more classes."""
_FAR_APART = 16
"""Inputs that span fewer bits may take as many steps as they need."""
_SLOW_BITS = 1500
"""At this precision the arithmetic takes as long as all the rest of a step."""


@dataclass
class _Allowance:
    spread: Callable[[], int]
    each: float
    left: float
    reserve: float = 0
    """What must be left for the other rows."""
    depth: int = 0


_ALLOWANCE: ContextVar[_Allowance] = ContextVar("allowance")


@contextmanager
def solving(rows: int, n: int, spread: Callable[[], int]) -> Iterator[None]:
    """Mark the solve of a batch. The outermost has an allowance for each of its rows."""
    each = _STEPS_A_ROW * max(n / _USUAL_CLASSES, 1) ** 2
    allowance = _ALLOWANCE.get(None) or _Allowance(spread, each, each * rows)
    token = _ALLOWANCE.set(allowance)
    allowance.depth += 1
    try:
        yield
    finally:
        allowance.depth -= 1
        _ALLOWANCE.reset(token)


def begin_row() -> None:
    """Keep a row that is solved on its own from spending what the others have left."""
    if (allowance := _ALLOWANCE.get(None)) is not None and allowance.depth == 1:
        allowance.reserve = max(allowance.left - allowance.each, 0)


def take_step(length: float, n: int, precise: bool) -> None:
    """Count one evaluation of a problem, if it is inside another."""
    if (allowance := _ALLOWANCE.get(None)) is None or allowance.depth < 2:
        return
    slowness = (n + 1) * (1 + (mpmath.mp.prec / _SLOW_BITS) ** 1.6) if precise else 1
    allowance.left -= length * slowness
    if allowance.left < allowance.reserve and allowance.spread() > _FAR_APART:
        raise SymlossError(
            "One solver inside another needs too many steps here, where the entries or the gaps "
            "between scores differ greatly in size. Put 0 for a negligible entry and -inf for a "
            "hopeless score, and make a near tie exact."
        )
