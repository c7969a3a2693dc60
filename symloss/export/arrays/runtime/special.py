"""Special functions that the array API lacks."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

_LAMBERT_STEPS = 4
NOISE_ULPS = 64


def erf(xp: Any, z: Any) -> Any:
    return _special(xp).erf(xp.asarray(z))


def erfc(xp: Any, z: Any) -> Any:
    return _special(xp).erfc(xp.asarray(z))


def _special(xp: Any) -> Any:
    if xp is not np:
        return xp
    from scipy import special  # Slow to import, and few formulas need it.

    return special


def lambert(xp: Any, factor: Any, exponent: Any) -> Any:
    """Return the principal branch of W at ``factor * exp(exponent)``, which may overflow."""
    factor, exponent = xp.broadcast_arrays(xp.asarray(factor), xp.asarray(exponent))
    logarithm = xp.log(xp.where(factor > 0.0, factor, 1.0)) + exponent
    is_large = (factor > 0.0) & (logarithm > 1.0)
    logarithm = xp.where(is_large, logarithm, 2.0)
    large = _newton_in_logs(xp, logarithm - xp.log(logarithm), logarithm)
    z = factor * xp.exp(xp.where(is_large, 0.0, exponent))
    z = xp.where(is_large, 1.0, z)
    guess = xp.where(z < -0.25, _near_branch_point(xp, z, 1.0), z / (1.0 + z))
    large = xp.where(logarithm == math.inf, logarithm, large)
    return xp.where(is_large, large, _halley(xp, guess, z))


def lambert_lower(xp: Any, z: Any) -> Any:
    """Return the branch of W that is at most -1."""
    z = xp.asarray(z)
    is_near = z < -0.25
    logarithm = xp.log(xp.where(is_near, 0.25, -z))
    far = _newton_in_logs(xp, logarithm - xp.log(-logarithm), logarithm)
    near = xp.where(is_near, z, -0.3)
    near = _halley(xp, _near_branch_point(xp, near, -1.0), near)
    return xp.where(is_near, near, xp.where(z == 0.0, -math.inf, far))


def _near_branch_point(xp: Any, z: Any, side: float) -> Any:
    gap = 2.0 * (math.e * z + 1.0)
    # Rounding may have put -1/e just outside the domain.
    gap = xp.where((gap < 0.0) & (gap > -16 * xp.finfo(z.dtype).eps), 0.0, gap)
    root = side * xp.sqrt(gap)
    return root * (1.0 + root * (11 / 72 * root - 1 / 3)) - 1.0


def _newton_in_logs(xp: Any, w: Any, logarithm: Any) -> Any:
    for _ in range(_LAMBERT_STEPS + 1):
        w = w - (w + xp.log(xp.abs(w)) - logarithm) * (w / (1.0 + w))
    return w


def _halley(xp: Any, w: Any, z: Any) -> Any:
    for _ in range(_LAMBERT_STEPS):
        error = w - z * xp.exp(-w)
        slope = xp.where(w == -1.0, math.inf, w + 1.0)
        w = w - error / (slope - (w + 2.0) * error / (2.0 * slope))
    return w


def continued_fraction(xp: Any, z: Any, *numerators: float) -> Any:
    """Return ``1 + a z/(1 + b z/(1 + ...))``, for the numerators a, b, ..."""
    z, fraction = xp.asarray(z), 1.0
    for numerator in reversed(numerators):
        fraction = 1.0 + numerator * z / fraction
    return fraction


def exp_curve(xp: Any, z: Any) -> Any:
    """Return ``(exp(z) - 1 - z) / z**2`` for a short step z."""
    series = 0.0
    for k in range(13, 1, -1):
        series = series * z + 1 / math.factorial(k)
    return series


def log_curve(xp: Any, z: Any) -> Any:
    """Return ``(log(1 + z) - z) / z**2`` for a short step z, by the series of ``atanh(u)``."""
    u = z / (2.0 + z)
    square, series = u * u, 0.0
    for k in range(19, 1, -2):
        series = series * square + 2 / k
    return (series * u / (2.0 + z) - 1.0) / (2.0 + z)


def flushed(xp: Any, total: Any, size: Any) -> Any:
    """Return ``total``, or 0 where it is only the rounding error of terms of this ``size``."""
    total, size = xp.asarray(total), xp.asarray(size)
    noise = NOISE_ULPS * xp.finfo(total.dtype).eps * size
    is_noise = abs(total) < noise
    if hasattr(type(size), "growth"):  # What is left of infinite terms is not their rounding.
        is_noise = is_noise & (size.growth == 0)
    # The derivative is kept, as the total may be passing through zero.
    return xp.where(is_noise, total - frozen(xp, total), total)


def frozen(xp: Any, value: Any) -> Any:
    """Return ``value`` with no derivative."""
    return xp.frozen(value) if has_derivatives(xp) else value


def has_derivatives(xp: Any) -> bool:
    return hasattr(type(xp), "frozen")


def without_slope(xp: Any, rows: Any, points: Any, order: int = 1) -> Any:
    """Return zeros, whose derivatives from this order on are nan in some rows."""
    moves = (xp.where(rows & xp.isfinite(point), point - xp.frozen(point), 1.0) for point in points)
    return sum(0.0 * xp.sum(move ** (order - 0.5), axis=-1, keepdims=True) for move in moves)


def nudged(xp: Any, step: Any, side: float) -> Any:
    """Replace a step of zero by a vanishingly small one, which gives the limit."""
    if hasattr(type(xp), "vanishing"):
        return xp.where(step == 0.0, side * xp.vanishing(), step)
    return step + xp.where(step == 0.0, side * xp.finfo(step.dtype).eps ** 2, 0.0)


def kept_apart(xp: Any, parameter: Any, pole: Any, side: float) -> Any:
    """Move a parameter far enough from a pole for derivatives that cancel there to keep digits."""
    reach = xp.finfo(parameter.dtype).eps ** (1 / 3)
    is_near = abs(parameter - pole) < reach
    return parameter + xp.where(is_near, frozen(xp, pole - parameter) + side * reach, 0.0)


def solved(xp: Any, solve: Any, *operands: Any) -> Any:
    """Call a solver, which knows nothing of wide numbers."""
    return (
        xp.on_limits(solve, *operands) if hasattr(type(xp), "on_limits") else solve(xp, *operands)
    )
