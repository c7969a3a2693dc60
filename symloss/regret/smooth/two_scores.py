"""The line of reports that decides the bound of a surrogate with two labels and two scores."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain

import numpy as np
from sympy import Expr, Piecewise, S, Symbol, Tuple

from symloss.algebra.given import Given
from symloss.algebra.kinks import KINKS, switches
from symloss.algebra.line import AT
from symloss.algebra.series.signs import SignOracle
from symloss.nodes import contains, derivative, evaluate, substitute, symbols_of

_ASIDE = Symbol("aside_", real=True)
_TRIALS = 400


def deciding_line(
    losses: Sequence[Expr], scores: Sequence[Symbol], link: Expr
) -> tuple[Expr, ...] | None:
    """Return reports, linear in ``AT``, that no move along the link's boundary improves.

    Every other report then has the link of one of these, and no smaller loss for either label.
    That they are stationary is tested to high precision, and that they are least at trial points.
    """
    gaps = list(switches(link)) if isinstance(link, Piecewise) else []
    normals = [[derivative(gap, score) for score in scores] for gap in gaps]
    if not gaps or contains(Tuple(*gaps), *KINKS) or symbols_of(Tuple(*chain(*normals))):
        return None
    a, b = normals[0]
    if any(a * d != b * c for c, d in normals):
        return None
    # Where adding to both scores changes nothing, a line on which one is 0 gives shorter formulas.
    for first, second in ((1, 0) if a else (0, 1), (a, b)):
        plane = (first * AT - b * _ASIDE, second * AT + a * _ASIDE)
        moved = [substitute(loss, dict(zip(scores, plane, strict=True))) for loss in losses]
        if (aside := _best_aside(moved)) is not None:
            return tuple(substitute(entry, {_ASIDE: aside}) for entry in plane)
    return None


def _best_aside(losses: Sequence[Expr]) -> Expr | None:
    """Return the move along the boundary that is best for each label, if it is linear in ``AT``."""
    slopes = [derivative(loss, _ASIDE) for loss in losses]
    oracle = SignOracle(Given())
    start, end = (_newton_step(substitute(slopes[0], {AT: t}), oracle) for t in (0, 1))
    best = {_ASIDE: start + (end - start) * AT}
    is_best = (
        start.is_Rational
        and end.is_Rational
        and all(oracle.vanishes(substitute(slope, best)) for slope in slopes)
        and all(_is_never_below(loss, substitute(loss, best)) for loss in losses)
    )
    return best[_ASIDE] if is_best else None


def _newton_step(slope: Expr, oracle: SignOracle) -> Expr:
    rise, bend = (substitute(part, {_ASIDE: 0}) for part in (slope, derivative(slope, _ASIDE)))
    return S.Zero if oracle.vanishes(rise) else -rise / bend


def _is_never_below(loss: Expr, floor: Expr) -> bool:
    draw = np.random.default_rng(0)
    t, aside = draw.normal(size=(2, _TRIALS, 1)) * np.geomspace(0.01, 10, _TRIALS)[:, None]
    high, low = (evaluate(part, {AT: t, _ASIDE: aside}, 2) for part in (loss, floor))
    return bool(np.all(high >= low - 1e-9 * (1 + np.abs(low))))
