"""Find the rows in which floating point may have failed.

Each test gives a column of booleans. With numpy it first looks at the whole block, which is
quicker, and gives a lone ``False`` if all is well.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from symloss.export.arrays.runtime.operations import largest, total

SAFE_RANGE = 1e100
"""Three factors within this ratio of 1 cannot overflow or underflow."""

WORST_CANCELLATION = 2.0**-10
NEARLY_ALL = 15 / 16
"""A class with this share puts its row near a vertex, where the other classes may cancel too."""

JOG = 2.0**-30


def _in_any_class(xp: Any, flags: Any) -> Any:
    return xp.any(flags, axis=-1, keepdims=True) if flags.ndim and flags.shape[-1] > 1 else flags


def _is_double(xp: Any, v: Any) -> bool:
    return xp is np or xp.finfo(v.dtype).bits == 64


def jogged(xp: Any, v: Any, phases: Any) -> Any:
    """Move each entry by its own small fraction, which is far more than rounding would."""
    reach = JOG if _is_double(xp, v) else 2.0**-11
    moved = v * (1.0 - reach * xp.sin(xp.asarray(phases)) ** 2)
    # A vanishing step stands for a zero, which no rounding moves.
    return xp.where(v.growth == 0, moved, v) if hasattr(type(v), "growth") else moved


def either_doubt(xp: Any, first: Any, second: Any) -> Any:
    """Return ``first | second``. Most doubts are a lone ``False``, which is slow to broadcast."""
    if first is np.False_:
        return second
    return first if second is np.False_ else first | second


def below(xp: Any, v: Any, least: float) -> Any:
    """Find entries that are less than ``least``, or nan."""
    if xp is np and v.min() >= least:
        return np.False_
    return _in_any_class(xp, ~(v >= least))


def above(xp: Any, v: Any, most: float) -> Any:
    if xp is np and v.max() <= most:
        return np.False_
    return _in_any_class(xp, v > most)


def not_positive(xp: Any, v: Any) -> Any:
    if xp is np and v.min() > 0.0:
        return np.False_
    return _in_any_class(xp, ~(v > 0.0))


def not_finite(xp: Any, v: Any) -> Any:
    if xp is np and np.isfinite(v).all():
        return np.False_
    return _in_any_class(xp, ~(abs(v) < math.inf))


def extreme(xp: Any, v: Any) -> Any:
    """Find entries so large or small that they may have overflowed or underflowed."""
    limit = SAFE_RANGE if _is_double(xp, v) else 1e18
    if xp is np and v.min() > 1 / limit and v.max() < limit:
        return np.False_
    size = abs(v)
    return _in_any_class(xp, (size < 1 / limit) | (size > limit))


def cancels(xp: Any, result: Any, size: Any, weights: Any = None) -> Any:
    """Find results that are far smaller than the ``size`` of their error, or where that is nan.

    With ``weights``, look only at the class that has most, unless it has nearly all. Any other
    small result is a change of sign, where no method could keep the digits.
    """
    ratio = WORST_CANCELLATION if _is_double(xp, result) else 2.0**-7
    least = result.min() if xp is np else -math.inf
    if xp is np and least >= ratio * np.max(size):
        return np.False_
    if least >= 0:  # Nothing changes sign.
        return _in_any_class(xp, ~(result >= ratio * size))
    flags = ~(abs(result) >= ratio * size)
    if xp is np and not flags.any():
        return np.False_
    if weights is not None:
        top = largest(xp, weights)
        flags = flags & (weights >= xp.where(top > NEARLY_ALL * total(xp, weights), -math.inf, top))
    return _in_any_class(xp, flags)
