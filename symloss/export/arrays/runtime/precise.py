"""Run a kernel on balls, with as many bits as it takes to pin its values down to floats."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from typing import Any

import numpy as np

from symloss.export.arrays.runtime.balls import BallArrays, Balls, balls, flint, holds
from symloss.export.arrays.runtime.checks import Signature
from symloss.numeric.arithmetic import PRECISION_LOCK

_FEWEST_BITS = 128
_MOST_DOUBLINGS = 6
_ENTRIES_AT_ONCE = 1 << 13

_FIRST_DEPTH = 96
"""A limit is sought by a step of about 2 to minus this power, which is then squared repeatedly."""

_MOST_STEPS = {False: 5, True: 8}
"""By whether a slow trend is trusted."""

_PATIENT_STEPS = 4
_HEADWAY = 0.4
"""After those steps a value is given up, unless each drift is within this ratio of the last."""

_SETTLED = 2.0**-40
_LARGE = 2.0**20
_PLUNGE = 40
"""A value that moves by this power of e, as the step is squared, is on its way to 0 or infinity."""

_SLOWEST_DRIFT = 0.15
_STEADY = 0.03
_NEARLY_WHOLE = 2.0**-8


def pinned(run: Callable[[np.ndarray], Any], spreads: np.ndarray, width: int) -> np.ndarray:
    """Return, as floats, the balls that ``run`` gives for some rows; nan where they stay wide.

    Each row starts with enough bits to span numbers that are 2 to its ``spreads`` apart.
    """
    out = np.full((len(spreads), width), math.nan)
    first = np.ceil(np.log2(np.maximum(1, (64 + 1.5 * spreads) / _FEWEST_BITS))).astype(int)
    for level in range(first.min(), first.max() + _MOST_DOUBLINGS):
        is_due = (first <= level) & (level < first + _MOST_DOUBLINGS)
        rows = np.flatnonzero(is_due & np.isnan(out).any(axis=1))
        if len(rows):
            with PRECISION_LOCK, flint().ctx.workprec(_FEWEST_BITS << level):
                value = balls(run(rows))
                out[rows] = np.where(holds(_is_tight, value), value.entries.astype(float), np.nan)
    return out


def _is_tight(z: Any) -> bool:
    return z.is_finite() and (z.rel_accuracy_bits() > 52 or not float(z.abs_upper()))


def spread_of(point: np.ndarray) -> np.ndarray:
    """Return the bits between the least and the greatest entry of a row, but for 0 and inf."""
    powers = np.ma.masked_invalid(np.log2(abs(point)))
    return np.ceil(powers.ptp(axis=-1).filled(0))


def precise_values(
    signature: Signature,
    kernels: Mapping[str, Any],
    points: list[Any],
    parameters: list[Any],
    trusts_trend: bool = False,
) -> tuple[np.ndarray, Any]:
    """Return the values at some valid rows, as limits, and the rows that are still in doubt."""
    n = max(2, *(point.shape[-1] for point in points))
    rows, repeats = np.unique(np.hstack(points), axis=0, return_inverse=True)
    out = np.full((len(rows), n if signature.per_class else 1), math.nan)

    def kernel(xp: BallArrays, points: Any) -> Any:
        return kernels["precise"](xp, *map(balls, (n, np.arange(1, n + 1), *points, *parameters)))

    # A module that stands alone may lack python-flint, and then makes do with the other stages.
    count = max(_ENTRIES_AT_ONCE // n, 1)
    for start in range(0, len(rows), count) if find_spec("flint") else ():
        some = np.hsplit(rows[start : start + count], len(points))
        pairs = list(zip(signature.domains, some, strict=True))
        out[start : start + count] = _limits(kernel, pairs, out.shape[1], trusts_trend)
    out = out[repeats.ravel()]
    return out, np.isnan(out).any(axis=1)


def trending_values(
    signature: Signature, kernels: Mapping[str, Any], points: list[Any], parameters: list[Any]
) -> tuple[np.ndarray, np.ndarray]:
    """Do the same, and also take a value that drifts regularly to be going to 0 or infinity."""
    # With an exponent that is nearly whole, a small power of the step would pass for a logarithm.
    gaps = abs(np.hstack([0, *(value - np.round(value) for value in parameters)]))
    is_plain = not ((gaps > 0) & (gaps < _NEARLY_WHOLE)).any()
    return precise_values(signature, kernels, points, parameters, is_plain)


def exact_values(
    signature: Signature, kernels: Mapping[str, Any], points: list[Any], parameters: list[Any]
) -> tuple[np.ndarray, np.ndarray]:
    """Do the same by symloss's series, a row at a time."""
    return _unless_nan(kernels["exact"], points, parameters)


def exact_values_on_faces(
    signature: Signature, kernels: Mapping[str, Any], points: list[Any], parameters: list[Any]
) -> tuple[np.ndarray, np.ndarray]:
    """Do the same, for the rows with a zero or a mask alone."""
    is_edge = np.any(list(map(_is_edge, signature.domains, points)), axis=0)
    found, _ = exact_values(signature, kernels, [point[is_edge] for point in points], parameters)
    out = np.full((len(is_edge), found.shape[1]), math.nan)
    out[is_edge] = found
    return out, np.isnan(out).any(axis=1)


def closed_values(
    signature: Signature, kernels: Mapping[str, Any], points: list[Any], parameters: list[Any]
) -> tuple[np.ndarray, np.ndarray]:
    """Do the same by the closed form that holds at a point with a zero."""
    return _unless_nan(kernels["at_zeros"], points, parameters)


def _unless_nan(kernel: Any, points: list[Any], parameters: list[Any]) -> tuple[Any, Any]:
    n = max(2, *(point.shape[-1] for point in points))
    out = kernel(np, n, np.arange(1.0, n + 1), *points, *parameters)
    return out, np.isnan(out).any(axis=1)


def _limits(kernel: Any, pairs: list[tuple[str, Any]], width: int, trusts_trend: bool) -> Any:
    """Take ever shorter steps in from the boundary. A value that shows no limit is nan."""
    is_edge = np.any([_is_edge(*pair) for pair in pairs], axis=0)
    is_stuck = np.zeros_like(is_edge)
    spreads = np.max([spread_of(point) for _, point in pairs], axis=0)

    def at(squarings: int, rows: np.ndarray) -> np.ndarray:
        depths = (_FIRST_DEPTH + 2 * spreads[rows, None]) * 2**squarings

        def run(some: np.ndarray) -> Any:
            xp = BallArrays(balls(2.0) ** -depths.max())
            step = xp.where(is_edge[rows[some], None], balls(2.0) ** -depths[some], 0.0)
            own = rows[some]

            def along(skew: np.ndarray) -> Any:
                return kernel(xp, [_stepped(xp, kind, v[own], step, skew) for kind, v in pairs])

            # At a kink, the value is the mean of the limits from two opposite sides.
            skew = is_stuck[own, None] * 1.0
            return (along(skew) + along(-skew)) / 2 if skew.any() else along(skew)

        return pinned(run, np.where(is_edge[rows], depths[:, 0], spreads[rows]), width)

    out = at(0, np.arange(len(is_edge)))
    if pairs[0][0] != "scores" and len(rows := np.flatnonzero(np.isnan(out).any(1) & ~is_edge)):
        is_edge[rows] = is_stuck[rows] = True  # Inside, 0/0 is a limit too.
        out[rows] = at(0, rows)
    # A large value may be an infinite one, at a parameter that took a step from its pole.
    is_edge |= (abs(out) > _LARGE).any(axis=1)
    is_open, drifts = is_edge[:, None] & ~np.isnan(out), np.full((2, *out.shape), math.nan)
    for squarings in range(1, _MOST_STEPS[trusts_trend]):
        rows = np.flatnonzero(is_open.any(axis=1))
        if not len(rows):
            break
        far, near = out[rows], at(squarings, rows)
        drift = np.log(abs(near / far))
        earlier, last = drifts[:, rows]
        leaves = (abs(drift) > _PLUNGE) | (trusts_trend & _is_regular(earlier, last, drift))
        drifts[:, rows] = last, drift
        limit = np.where(leaves, np.where(drift < 0, 0.0, near * math.inf), near)
        out[rows] = np.where(is_open[rows], limit, far)
        is_open[rows] &= ~leaves & (abs(drift) > _SETTLED)
        if squarings >= _PATIENT_STEPS:
            is_slow = is_open[rows] & (abs(drift) > _HEADWAY * abs(last))
            out[rows] = np.where(is_slow, math.nan, out[rows])
            is_open[rows] &= ~is_slow
    return np.where(is_open, math.nan, out)


def _is_regular(first: np.ndarray, second: np.ndarray, third: np.ndarray) -> np.ndarray:
    """Say whether a value goes to 0 or infinity, from how its logarithm moved at three steps.

    A power of the step's logarithm moves it alike each time, and a power of the step twice as far.
    """
    slack = _STEADY * np.minimum(abs(third), 1)
    misses = np.fmin(abs(third - second), abs(third - 3 * second + 2 * first))
    return (misses < slack) & (abs(third) > _SLOWEST_DRIFT)


def _is_edge(domain: str, point: np.ndarray) -> np.ndarray:
    if domain == "scores":
        return (point == -math.inf).any(axis=-1)
    return ((point == 0) | (point == 1) & (domain == "unit")).any(axis=-1)


def _stepped(xp: BallArrays, domain: str, point: np.ndarray, step: Balls, skew: Any) -> Balls:
    """Step towards the uniform point from a face, and askew from a point inside that is stuck."""
    if domain == "scores":
        return xp.where(point == -math.inf, -1.0 / step, point)
    if domain == "unit":
        return point + step * np.where(point > 0.5, -1.0, 1.0)
    total = xp.sum(balls(point), axis=-1, keepdims=True)
    way = _is_edge(domain, point)[:, None] + skew * np.sqrt(np.arange(2.0, point.shape[1] + 2))
    return point + step * xp.where(total == 0.0, 1.0, total) * way
