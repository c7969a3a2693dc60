"""Solve a batch of roots, with as much precision as it takes for their digits to settle."""

from __future__ import annotations

import math
from contextlib import AbstractContextManager, nullcontext
from fractions import Fraction
from functools import lru_cache, partial
from typing import Any

import mpmath
import numpy as np
from sympy import Abs, Expr, Mul, Piecewise, S, sign

from symloss.errors import SymlossError
from symloss.nodes.aggregates import Share
from symloss.nodes.base import contains, depends_on, is_vector, subexpressions
from symloss.nodes.calculus import derivative
from symloss.nodes.kinks import Extremum, Indicator, Lead, is_clip
from symloss.nodes.solving.batch import DEPTH, Batch, kept_guesses
from symloss.nodes.solving.effort import take_step
from symloss.nodes.substitution import Binder
from symloss.numeric.arithmetic import Floats, Precise, is_finite
from symloss.numeric.roots import find_roots

_SPARE_BITS = 16
_MOST_DOUBLINGS = 4
_TINY = 1e-12
_STEP_LENGTH = 0.2
"""The work of one step, beside that of a program's."""
_SMALL_DENOMINATOR, _LARGEST_DENOMINATOR = 24, 10**5


@lru_cache(maxsize=256)
def slope_of(root: Binder) -> Expr:
    """Return the residual's derivative in the bound variable, or nan if it has no formula."""
    try:
        slope = derivative(root.residual, root.bound)
    except SymlossError:
        return S.NaN
    # A tie may go either way, and beside an indicator that is 0 the other factors need not exist.
    slope = slope.replace(
        lambda node: isinstance(node, Lead) and len(node.args) == 2,
        lambda lead: Indicator(lead.args[0] - lead.args[1]),
    )
    return slope.replace(lambda node: node.is_Mul, _without_idle_switches)


def _without_idle_switches(product: Expr) -> Expr:
    """Drop ``Indicator(z)`` from a product that has a power of ``max(z, 0)`` to do its work."""
    factors = list(product.args)
    for place, (clip, power) in enumerate(factor.as_base_exp() for factor in product.args):
        if is_clip(clip) and (power + 1).is_positive and Indicator(clip.args[1]) in factors:
            factors[factors.index(Indicator(clip.args[1]))] = S.One
            if not power.is_positive:
                factors[place] = clip ** (power + 1) / clip.args[1]
    return Mul(*factors)


@lru_cache(maxsize=256)
def is_smooth(root: Binder) -> bool:
    """Say whether the residual's slope has no jump and no steep kink."""
    moving = (part for part in subexpressions(slope_of(root)) if depends_on(part, root.bound))
    return not any(
        isinstance(part, Binder | Indicator | Lead | Share | Piecewise | sign)
        or (
            part.is_Pow
            and contains(part.base, Extremum, Abs)
            and not (part.exp - 1).is_nonnegative
            and is_vector(part.base)
        )
        for part in moving
    )


def solve_roots(batch: Batch) -> np.ndarray:
    """Return the root of each problem. Precise ones start from floats, and are checked."""
    if not batch.precise:
        return _searched(batch, None)
    rough = batch.converted(precise=False).remembered(solve_roots)
    margin = mpmath.ldexp(1, -mpmath.mp.prec)
    bits = mpmath.mp.prec + _SPARE_BITS + 2 * batch.spread
    roots, is_exact = _simple_fractions(batch, rough, margin, bits)
    rows = np.flatnonzero(~is_exact)
    for attempt in range(_MOST_DOUBLINGS):
        if not len(rows):
            return roots
        part, former = batch.converted(True, rows), roots[rows]
        found = roots[rows] = _searched(part, former, bits, is_retry=attempt > 0)
        # Rounding may have hidden a term, so look for the change of sign with more digits.
        with mpmath.workprec(bits := 2 * bits):
            unsettled = ~_is_crossed(part, found, abs(found) * margin)
        # A root at 0 has no digits of its own. What is found is rounding error, which shrinks.
        vanishes = unsettled & (abs(found) * 1.5 <= abs(former)) & (attempt > 0)
        roots[rows[vanishes]] *= 0
        rows = rows[unsettled & ~vanishes]
    if len(rows):
        raise SymlossError("The digits of a root do not settle. Check that its equation is sound.")
    return roots


def solve_nested_roots(batch: Batch) -> np.ndarray:
    """Solve roots inside another problem, whose own check raises the precision for them too."""
    if not batch.precise:
        return _searched(batch, None)
    with kept_guesses() as guesses:
        # Floats lose inputs that are far apart, and then the last root is the better start.
        key = batch.template, batch.count
        if batch.spread < Floats.bits or (start := guesses.get(key)) is None:
            start = batch.converted(precise=False).remembered(solve_nested_roots)
        guesses[key] = _searched(batch, start)
        return guesses[key]


def _simple_fractions(batch: Batch, rough: Any, margin: Any, bits: int) -> tuple[Any, Any]:
    """Try the simple fractions that are near: a search is slow at a jump or a multiple root."""
    roots, is_exact = Precise().array(rough), np.zeros(batch.count, bool)
    residual = (batch.template.problem.residual,)
    for row in np.flatnonzero(np.isfinite(rough) & (rough != 0)):
        near, factor = Fraction(rough[row]).limit_denominator(_LARGEST_DENOMINATOR), 2
        if not math.isclose(near, rough[row], rel_tol=1e-14):
            # Floats place a multiple root badly, and its signs show only in many digits.
            near, factor = near.limit_denominator(_SMALL_DENOMINATOR), 8
            floats, t = batch.converted(False, [row]), np.array([float(near)])
            if not (near and abs(_values(floats, residual, t, np.arange(1))[0]) < 1e-14):
                continue
        with mpmath.workprec(factor * bits):
            tried = Precise().array([near.numerator]) / near.denominator
            if _is_crossed(batch.converted(True, [row]), tried, abs(tried) * margin).all():
                roots[row], is_exact[row] = tried[0], True
    return roots, is_exact


def _values(batch: Batch, exprs: tuple[Expr, ...], t: Any, rows: Any) -> list[Any]:
    take_step(_STEP_LENGTH, batch.n, batch.precise)
    with _room_for(batch, t):
        at = batch.at(rows, {} if t is None else {batch.template.problem.bound: t[:, None]})
        return [np.broadcast_to(at(expr)[..., 0], len(rows)) for expr in exprs]


def _room_for(batch: Batch, t: Any) -> AbstractContextManager[Any]:
    """Add the bits by which a residual cancels at a tiny t, or noise would pass for a root."""
    sizes = (mpmath.mag(z) for z in t if 0 < abs(z) < 1) if batch.precise and t is not None else ()
    if (depth := -min(sizes, default=0)) <= _SPARE_BITS:
        return nullcontext()
    return mpmath.extraprec(min(depth, DEPTH + batch.spread))


def _searched(batch: Batch, start: Any, bits: int = 0, *, is_retry: bool = False) -> Any:
    """Search at a little over the working precision, with the residual worked out to ``bits``."""
    root, needed = batch.template.problem, mpmath.mp.prec + _SPARE_BITS
    # At a multiple root Newton's method stops short, so a second try asks for more.
    wanted = min(3 * bits // 4, 2 * needed) if is_retry else needed
    values = partial(_values, batch)
    if batch.precise:
        values = mpmath.workprec(bits or wanted)(values)
    lower, upper = values((root.lower, root.upper), None, np.arange(batch.count))

    if batch.precise and contains(root.residual, Binder):
        # An inner solver is too slow for a search that ends far beyond the range of floats.
        rows = np.flatnonzero((lower == 0) & ~(abs(start) > _TINY))
        deepest = Precise().full(len(rows), 2) ** -(DEPTH + batch.spread)
        upper = upper.copy()
        upper[rows[values((root.residual,), deepest, rows)[0] >= 0]] = mpmath.mpf(0)

    def residual(t: Any, rows: Any) -> tuple[Any, Any]:
        value, slope = values((root.residual, slope_of(root)), t, rows)
        # On a face the slope's formula may be 0/0, and bisection would take a step for each bit.
        lacking = ~is_finite(slope) & is_finite(value) & (t != 0)
        if lacking.any():
            share = mpmath.ldexp(1, -wanted // 2) if batch.precise else Floats.eps**0.5
            step = np.where(lacking, t, 1) * share
            slope = np.where(
                lacking, (values((root.residual,), t + step, rows)[0] - value) / step, slope
            )
        return value, slope

    with mpmath.workprec(wanted) if batch.precise else nullcontext():
        return find_roots(residual, lower, upper, start)[0]


def _is_crossed(batch: Batch, roots: Any, margin: Any) -> Any:
    root, rows = batch.template.problem, np.arange(batch.count)
    lower, upper = _values(batch, (root.lower, root.upper), None, rows)
    before, after = (
        _values(batch, (root.residual,), t, rows)[0] for t in (roots - margin, roots + margin)
    )
    # A residual that is nan vouches for nothing.
    from_below, to_above = roots - margin <= lower, roots + margin >= upper
    inside = (lower - margin <= roots) & (roots <= upper + margin)
    crossed = inside & ((before < 0) | from_below) & ((after >= 0) | to_above)
    return crossed | (roots == 0) | ~is_finite(roots)
