"""Numbers with no limit of range, which may also be infinitely large or small.

With t tending to 0 from above and L = log(1/t), a number is

    2**scale * t**power * L**logs * (lead + second / L).

Arithmetic keeps those terms and drops the smaller ones. A zero in a point becomes t, so that a
kernel which is run on these numbers gives its limit on the boundary.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

_PARTS = np.dtype([(name, float) for name in ("lead", "second", "scale", "power", "logs")])
_ROUNDING = 1e-14
BEYOND_POWERS = 1e30
"""The power of t that stands for exp(-1/t)."""
LOG_OF_LOG = 1e-6
"""The power of L that stands for log(L)."""


class Wide:
    """An array of such numbers."""

    __array_ufunc__ = None
    dtype = np.dtype(float)

    def __init__(self, parts: np.ndarray) -> None:
        self.parts, self.shape, self.ndim = parts, parts.shape, parts.ndim
        self.lead, self.second, self.scale, self.power, self.logs = (
            parts[name] for name in _PARTS.names or ()
        )

    def limit(self) -> np.ndarray:
        """Return the limits, as floats."""
        finite = _scaled(self.lead, self.scale)
        return np.where(self.growth > 0, self.lead * math.inf, finite * (self.growth == 0))

    @property
    def growth(self) -> np.ndarray:
        """1 for an infinite number, -1 for an infinitesimal one or zero, and 0 for any other."""
        return np.sign(np.where(self.power == 0, self.logs, -self.power))

    def __getitem__(self, key: Any) -> Wide:
        return Wide(self.parts[key])

    def __int__(self) -> int:
        return int(self.limit())

    def __add__(self, other: Any) -> Wide:
        return summed(_paired(self, wide(other)))

    def __mul__(self, other: Any) -> Wide:
        other = wide(other)
        return made(
            self.lead * other.lead,
            self.lead * other.second + self.second * other.lead,
            self.scale + other.scale,
            _order_sum(self.power, other.power),
            _order_sum(self.logs, other.logs),
        )

    def __truediv__(self, other: Any) -> Wide:
        other = wide(other)
        lead = self.lead / other.lead
        return made(
            lead,
            (self.second - lead * other.second) / other.lead,
            self.scale - other.scale,
            _order_sum(self.power, -other.power),
            _order_sum(self.logs, -other.logs),
        )

    def __pow__(self, exponent: Any) -> Wide:
        exponent = wide(exponent)
        c = exponent.limit()
        # Leads around 1 keep the powers of numbers near 1 accurate.
        is_low = abs(self.lead) < 0.75
        lead, scale = np.where(is_low, 2, 1) * self.lead, (self.scale - is_low) * c
        bits = scale - np.floor(scale) + c * np.log2(abs(lead))
        is_plain = np.isfinite(bits)
        whole = np.where(is_plain, np.floor(bits), 0)
        lead = np.where(is_plain, np.sign(lead) ** c * np.exp2(bits - whole), lead**c)
        second = lead * c * self.second / self.lead
        power, logs = (np.where(c == 0, 0, part * c) for part in (self.power, self.logs))
        result = made(lead, second, np.floor(scale) + whole, power, logs)
        is_odd = (exponent.growth != 0) & (exponent.lead != 0)
        return choose(is_odd, exp(exponent * log(self)), result) if is_odd.any() else result

    def __neg__(self) -> Wide:
        return self * -1.0

    def __abs__(self) -> Wide:
        return self * np.sign(self.lead)

    def __sub__(self, other: Any) -> Wide:
        return self + -wide(other)

    def __rsub__(self, other: Any) -> Wide:
        return -self + other

    def __rtruediv__(self, other: Any) -> Wide:
        return wide(other) / self

    __radd__, __rmul__ = __add__, __mul__

    def _excess(self, other: Any) -> Any:
        """Return something with the sign of the difference. Equal leading terms count as a tie."""
        return summed(_paired(self, -wide(other)), cancelled=0.0).lead

    def __lt__(self, other: Any) -> Any:
        return self._excess(other) < 0

    def __le__(self, other: Any) -> Any:
        return self._excess(other) <= 0

    def __gt__(self, other: Any) -> Any:
        return self._excess(other) > 0

    def __ge__(self, other: Any) -> Any:
        return self._excess(other) >= 0

    def __eq__(self, other: Any) -> Any:
        return self._excess(other) == 0

    def __ne__(self, other: Any) -> Any:
        return self._excess(other) != 0


def made(lead: Any, second: Any = 0.0, scale: Any = 0.0, power: Any = 0.0, logs: Any = 0.0) -> Wide:
    """Return the numbers with these parts."""
    is_lost = (lead == 0) & (second != 0) & np.isfinite(second)
    lead, shift = np.frexp(np.where(is_lost, second, lead))
    is_plain = np.isfinite(lead) & (lead != 0)
    parts = np.empty(np.broadcast(lead, scale, power, logs).shape, _PARTS)
    parts["lead"] = lead
    parts["second"] = np.where(is_plain & ~is_lost, np.ldexp(second, -shift), 0)
    parts["scale"] = np.where(is_plain, scale + shift, 0)
    parts["power"] = np.where(is_plain, power, np.where(lead == 0, math.inf, -math.inf))
    parts["logs"] = np.where(is_plain, logs - is_lost, 0)
    return Wide(parts)


def wide(value: Any) -> Wide:
    """Convert floats."""
    return value if isinstance(value, Wide) else made(np.asarray(value, dtype=float))


def choose(condition: Any, chosen: Any, other: Any) -> Wide:
    return Wide(np.where(condition, wide(chosen).parts, wide(other).parts))


def _paired(first: Wide, second: Wide) -> Wide:
    return Wide(np.stack(np.broadcast_arrays(first.parts, second.parts), -1))


def summed(terms: Wide, cancelled: float = math.nan) -> Wide:
    """Sum along the last axis. Where infinite terms cancel, what they hid is ``cancelled``."""
    power = terms.power.min(axis=-1, keepdims=True)
    is_level = (terms.power == power) | (terms.power - power < _ROUNDING * abs(power))
    logs = np.where(is_level, terms.logs, -math.inf).max(axis=-1, keepdims=True)
    is_first, is_second = (is_level & (abs(logs - k - terms.logs) < _ROUNDING) for k in (0, 1))
    is_kept = is_first | is_second
    scale = np.where(is_kept, terms.scale, -math.inf).max(axis=-1, keepdims=True)
    leads, seconds = (_scaled(part, terms.scale - scale) for part in (terms.lead, terms.second))
    second = np.where(is_first, seconds, np.where(is_second, leads, 0)).sum(axis=-1)
    leads = np.where(is_first, leads, 0)
    lead, power, logs = leads.sum(axis=-1), power[..., 0], logs[..., 0]
    # Rounding error must not be left to pass for an infinite term.
    is_noise = ((power != 0) | (logs != 0)) & (abs(lead) < _ROUNDING * abs(leads).sum(axis=-1))
    is_unknown = (power < 0) & (second == 0)
    lead = np.where(is_noise, np.where(is_unknown, cancelled, 0), lead)
    return made(lead, second, scale[..., 0], power, logs)


def log(z: Any) -> Wide:
    z = wide(z)
    is_low = z.lead < 0.75
    finite = np.log(np.where(is_low, 2, 1) * z.lead) + (z.scale - is_low) * math.log(2)
    is_finite = (z.growth == 0) | ~np.isfinite(finite)
    slow = made(z.logs, logs=LOG_OF_LOG)
    return choose(is_finite, finite, choose(z.power == 0, slow, made(-z.power, finite, logs=1.0)))


def exp(z: Any) -> Wide:
    z = wide(z)
    lead, second = _scaled(z.lead, z.scale), _scaled(z.second, z.scale)
    is_log, is_slow = ((z.power == 0) & (z.logs == logs) for logs in (1, LOG_OF_LOG))
    finite = np.where(z.growth > 0, np.where(is_log, second, 0), z.limit())
    finite = np.clip(finite, -1e15, 1e15)
    scale = np.where(abs(finite) < 700, 0, np.round(finite / math.log(2)))
    power = np.where(is_log, -lead, -np.sign(z.lead) * BEYOND_POWERS * ((z.growth > 0) & ~is_slow))
    value = np.exp(finite - scale * math.log(2))
    return made(
        np.where(np.isnan(lead), lead, value), 0.0, scale, power, np.where(is_slow, lead, 0)
    )


def _scaled(value: Any, scale: Any) -> Any:
    return np.ldexp(value, np.nan_to_num(np.clip(scale, -4000, 4000)).astype(np.int32))


def _order_sum(first: Any, second: Any) -> Any:
    total = first + second
    return np.where(abs(total) < _ROUNDING * abs(first), 0, total)
