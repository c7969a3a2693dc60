"""A Fenchel-Young loss from the forecast q that the scores stand for: ``<v, q> + L(q) - v``.

Measured from the leading score, each term is as small as the other classes' weights. The sum is
stationary in q, so an error in q counts only when squared.
"""

from __future__ import annotations

import math

from symloss.export.arrays.terms import ZERO, Term, apply, where

_EPS = 2.0**-52


def loss(scores: Term, forecast: Term, risk: Term) -> Term:
    """Return the loss at each class. ``risk`` is that of the forecast."""
    gaps = _gaps(scores, forecast)
    # A masked class adds nothing. Any other may have a weight that rounds to 0, and yet a slope.
    gain = apply("total", where(gaps > -math.inf, gaps, ZERO) * forecast)
    return (gain / apply("total", forecast) + risk) - gaps


def size_of_error(scores: Term, forecast: Term, size: Term) -> Term:
    """Return the size of the error that the forecast's own, of this ``size``, leads to."""
    size = size + forecast * apply("total", size)  # The forecast is divided by its sum.
    # The error of a weight that has no digits, and may have rounded to 0, counts in full.
    squares = abs(_gaps(scores, forecast)) * (size / (forecast + _EPS * size)) * size
    return _EPS * apply("total", where(size > ZERO, squares, ZERO))


def _gaps(scores: Term, forecast: Term) -> Term:
    return scores - apply("pick", scores, apply("peak", forecast))
