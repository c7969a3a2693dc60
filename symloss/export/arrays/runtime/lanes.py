"""Elementary functions for numba that have no branch or library call, so that loops vectorise.

Each is good to about one unit in the last place. Where it does not apply it gives nan, and the row
is worked out again by numpy.
"""

from __future__ import annotations

import math
from typing import Any

import numba
import numpy as np

_inlined = numba.njit(fastmath={"contract"}, error_model="numpy", forceinline=True)

_LOG2_HEAD, _LOG2_TAIL = 0.6931471803691238, 1.9082149292705877e-10
_HALF_PI = (1.5707963267341256, 6.077100506303966e-11, 2.0222662487959506e-21)
"""Parts of pi/2, the first two short enough that their multiples are exact."""

_ROUNDER = 1.5 * 2.0**52
"""Added to a number, this rounds it to an integer, which is left in the low bits."""

_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(13, -1, -1))
_ATANH_SERIES = tuple(2 / k for k in range(19, 1, -2))
_SIN_SERIES = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(8, -1, -1))
_COS_SERIES = tuple((-1) ** k / math.factorial(2 * k) for k in range(8, -1, -1))


@_inlined
def _bits(x: float) -> Any:
    return np.float64(x).view(np.int64)


@_inlined
def _from_bits(bits: int) -> Any:
    return np.int64(bits).view(np.float64)


@_inlined
def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    value = coefficients[0]
    for k in range(1, len(coefficients)):
        value = value * x + coefficients[k]
    return value


@_inlined
def lane_log(x: float) -> float:
    twos = (_bits(x) - _ROOT_HALF_BITS) >> 52
    step = _from_bits(_bits(x) - (twos << 52)) - 1.0
    u = step / (2.0 + step)
    square = u * u
    value = step - u * (step - square * _polynomial(_ATANH_SERIES, square))
    value += (_from_bits(_bits(_ROUNDER) + twos) - _ROUNDER) * math.log(2.0)
    failure = -math.inf if x == 0.0 else math.nan
    return value if (x > 1e-307) & (x < math.inf) else failure


@_inlined
def lane_exp(x: float) -> float:
    rounded = x * (1 / math.log(2.0)) + _ROUNDER
    twos = rounded - _ROUNDER
    value = _polynomial(_EXP_SERIES, x - twos * _LOG2_HEAD - twos * _LOG2_TAIL)
    value = _from_bits(_bits(value) + (_bits(rounded) << 52))
    failure = 0.0 if x < 0.0 else math.nan
    return value if abs(x) < 707.0 else failure


@_inlined
def lane_tan(x: float) -> float:
    rounded = x * (2 / math.pi) + _ROUNDER
    turns = rounded - _ROUNDER
    z = x - turns * _HALF_PI[0] - turns * _HALF_PI[1] - turns * _HALF_PI[2]
    sine, cosine = z * _polynomial(_SIN_SERIES, z * z), _polynomial(_COS_SERIES, z * z)
    is_odd = _bits(rounded) & 1
    value = (-cosine if is_odd else sine) / (sine if is_odd else cosine)
    return value if abs(x) < 1e5 else math.nan


@_inlined
def rank_of(x: float) -> Any:
    """Return an integer in the same order as ``x``. Only a maximum of integers vectorises."""
    return _bits(x) ^ ((_bits(x) >> 63) & 0x7FFFFFFFFFFFFFFF)


@_inlined
def of_rank(rank: int) -> Any:
    return _from_bits(rank ^ ((rank >> 63) & 0x7FFFFFFFFFFFFFFF))


def compiled(function: Any) -> Any:
    """Compile a loop over rows. It may reorder its sums, and runs without Python's lock."""
    return numba.njit(function, fastmath={"contract", "reassoc"}, error_model="numpy", nogil=True)
