"""Settings at which to try a formula numerically, in search of a reason to refuse it."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from typing import Any

import mpmath
import numpy as np
from sympy import Basic, Rational, Symbol

from symloss.algebra.decide import sample_parameters
from symloss.algebra.decide.samples import samples_near_ends
from symloss.algebra.given import Given
from symloss.errors import ImproperLossError, SymlossError
from symloss.nodes import evaluate, is_vector, last_named_class

Point = tuple[Rational, ...]

_PARAMETER_SAMPLES = 4
_LONGEST_SHOWN = 10**20
_MORE_CLASSES, _MANY_MORE_CLASSES = (0, 1, 3), (10, 98, 1998)


@dataclass(frozen=True)
class Setting:
    """A number of classes and values of the parameters."""

    n: int
    values: dict[Symbol, Any]
    is_extreme: bool = False
    """Whether a parameter is by an end of its range, where floats may overflow."""

    def at(self, expr: Basic, vector: Symbol, points: Any, *, precise: bool = False) -> Any:
        """Evaluate ``expr`` with each row of ``points`` for ``vector``."""
        value = evaluate(expr, {**self.values, vector: points}, self.n, precise=precise)
        return np.broadcast_to(value, np.shape(points)[:-1] + value.shape[-1:] * is_vector(expr))

    def __str__(self) -> str:
        """Return a sentence to end an error with, if the fault may lie in these values."""
        chosen = [f"{symbol} = {value}" for symbol, value in self.values.items()]
        if not chosen:
            return ""
        return f" That is at {', '.join(chosen)}. If that is ruled out, say so in where=."


def settings(expr: Basic, given: Given, *, is_thorough: bool = False) -> list[Setting]:
    """Return a few settings that ``given`` allows, the smallest first."""
    least = max(2, last_named_class(expr))
    extra = _MORE_CLASSES + _MANY_MORE_CLASSES * is_thorough
    many = given.n or least + max(_MORE_CLASSES)
    found = [
        Setting(n, values)
        for n in ([given.n] if given.n else [least + more for more in extra])
        for sized in [Given(n, Given(n).sized(given.condition))]
        for values in sample_parameters([expr], sized, 1 if n > many else _PARAMETER_SAMPLES)
    ]
    if not found:
        raise SymlossError(f"Found no values with {given.condition}. Give the parameters values.")
    n = found[0].n
    ends = samples_near_ends(expr, Given(n, Given(n).sized(given.condition)))
    return found + [Setting(n, values, is_extreme=True) for values in ends]


def shown(point: Any) -> str:
    """Return a point as it stands in a message."""
    entries = map(_shown_entry, point[:12])
    return f"({', '.join(entries)}{', ...' * (len(point) > 12)})"


def _shown_entry(entry: Any) -> str:
    if not isinstance(entry, Rational):
        return f"{entry:.6g}"
    return str(entry) if entry.q < _LONGEST_SHOWN else _rounded(entry.evalf(), 6)


def _rounded(number: Any, digits: int) -> str:
    """Return a number to a few digits, though it may be too small for a float."""
    is_tiny = 0 < abs(number) < sys.float_info.min
    return mpmath.nstr(mpmath.mpf(number), digits) if is_tiny else f"{float(number):.{digits}g}"


def beaten(truth: Point, report: Point, gain: Any, advice: str) -> ImproperLossError:
    """Return the error for a report that does better than the truth."""
    return ImproperLossError(
        f"The loss is not proper: when the truth is {shown(truth)}, reporting {shown(report)} "
        f"beats the honest report by {_rounded(gain, 3)}. {advice}",
        (truth, report),
    )
