"""Sample the sharpness along a line, in balls, so that no overflow or narrow peak hides it.

Its integral over the log-odds is the fall in the risk's slope. So a cell whose samples do not add
up to that fall holds a peak, however narrow, and is split.
"""

from __future__ import annotations

from fractions import Fraction
from functools import cache
from itertools import pairwise
from math import exp, inf, isfinite, isnan, log, nan, sinh

from flint import arb, ctx, fmpq
from sympy import Expr, Rational, Symbol

from symloss.errors import SymlossError
from symloss.exact.conversions import to_fmpq
from symloss.geometry.concavity.searching.balls import NoEnclosureError, enclosure
from symloss.numeric.arithmetic import PRECISION_LOCK

SHARE = Symbol("share_", positive=True)
"""The probability of the first of two classes, or of two groups of them."""

_LOG_ODDS = [2 * sinh(k / 6 + 0.01) for k in range(-39, 40)]
"""They reach probabilities of 1e-290, and miss the centre, where a formula may be 0/0."""
_UNEXPLAINED = 1e-5
_NARROWEST = 1e-13
_MOST_SAMPLES = 4000
_BITS, _BITS_A_NAT = 128, 5


def share_at(log_odds: float) -> Fraction:
    """Return a rational probability with about these log-odds."""
    odds = Fraction(exp(-abs(log_odds)))
    return (1 if log_odds > 0 else odds) / (1 + odds)


def sign_at(expr: Expr, share: Rational) -> int:
    """Return the sign of a function of ``SHARE``, or 0 if it does not show."""
    value = _value_at(expr, log(share.p) - log(share.q - share.p), to_fmpq(share))
    return (value > 0) - (value < 0)


def _value_at(expr: Expr, log_odds: float, share: fmpq | None = None) -> arb:
    with PRECISION_LOCK, ctx.workprec(_BITS + int(_BITS_A_NAT * abs(log_odds))):
        try:
            return arb(enclosure(expr, {SHARE: [share or 1 / (1 + arb(-log_odds).exp())]}, (1,)))
        except NoEnclosureError:
            return arb.nan()


def scanned(bend: Expr, slope: Expr | None, low: float = 0, high: float = 1) -> dict[float, float]:
    """Return the sharpness at rising log-odds, between two probabilities."""
    heights: dict[float, float] = {}

    def height(z: float) -> float:
        if z not in heights:
            ball = _value_at(bend, z)
            heights[z] = float(ball) if ball.rad() < 1e-15 * (1 + abs(ball.mid())) else nan
        return heights[z]

    @cache
    def slope_at(z: float) -> arb:
        return arb.nan() if slope is None else _value_at(slope, z)

    cells = list(pairwise(_stops(low, high)))
    top = max((h for cell in cells for h in map(height, cell) if isfinite(h)), default=0)
    for start, end in cells:
        middle, width = (start + end) / 2, end - start
        mean = (height(start) + 4 * height(middle) + height(end)) / 6
        top = max(top, height(middle))
        missed = float((slope_at(start) - slope_at(end) - mean * width).abs_lower())
        if missed > _UNEXPLAINED * top * width and width > _NARROWEST * max(abs(start), 1):
            cells += [(start, middle), (middle, end)]
        if len(heights) > _MOST_SAMPLES:
            raise SymlossError("The mixability constant cannot be decided: the risk is too uneven.")
    return {z: heights[z] for z in sorted(heights) if not isnan(heights[z])}


def _stops(low: float, high: float) -> list[float]:
    first = log(low / (1 - low)) if low > 0 else -inf
    last = log(high / (1 - high)) if high < 1 else inf
    margin = min(last - first, 1) * 1e-6
    ends = [end for end in (first + margin, last - margin) if isfinite(end)]
    return sorted(ends + [z for z in _LOG_ODDS if first + margin < z < last - margin])
