"""A root, and its derivatives."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from symloss.export.arrays.runtime.operations import gather
from symloss.export.arrays.solvers.derivatives import (
    HIGHEST_ORDER,
    as_rows,
    infinitesimal,
    unpacked,
    up_to_highest_order,
)
from symloss.export.arrays.solvers.problems import (
    Kernel,
    as_column,
    batch_of,
    bracketed,
    columns_at,
    result_at,
)
from symloss.nodes import Crossing
from symloss.nodes.solving.batch import Batch, kept_guesses
from symloss.nodes.solving.listing import unlisted
from symloss.nodes.solving.roots import is_smooth
from symloss.numeric.roots import find_roots

_SECANT = 2.0**-20
_CROSSING = 2.0**-20
"""A residual that is this small beside its terms is at a zero, and not at a jump."""

_WORST_CANCELLATION = 2e-4
"""A root needs more digits if its residual's terms are so much larger than its rise."""


def root_of(
    xp: Any,
    problem: Kernel,
    residual: Kernel,
    bracket: Kernel,
    gate: Kernel | Literal[False],
    size: Kernel,
    guarded: Kernel,
    switches: Kernel | Literal[False],
    watched: bool,
    index: Any,
    *inputs: Any,
) -> Any:
    """Return the root.

    ``residual`` gives a value and a slope, ``guarded`` the value in a form that is safe to
    differentiate, and ``size`` that of its terms. A class whose ``gate`` is not positive at either
    end of the ``bracket`` plays no part. The residual jumps only where one of the ``switches``,
    which are followed by their slopes, is 0. A root that cancels is nan if it is ``watched``.
    """
    template, n = unlisted(problem(xp, None, index)), index.shape[-1]
    kernels = (residual, bracket, gate, watched and size)
    if xp is np or not inputs:
        batch = batch_of(template, n, inputs)
        return xp.asarray(batch.shaped(_roots(batch, *kernels)))

    def solve(*inputs: Any) -> Any:
        batch = batch_of(replace(template, entrywise=False), n, inputs)
        roots = _roots(batch, *kernels)
        return batch.shaped(np.stack([roots, _crossing(batch, residual, size, roots)[0]], axis=1))

    shape, inputs = as_rows(xp, inputs, index, template.entrywise)
    t, slope = unpacked(xp, solve, ((1,), (1,)), inputs)
    run, eps = (xp, index[-1], index), xp.finfo(t.dtype).eps
    # The theorem does not hold at a jump, or at an end. There the root moves as they do.
    crosses = (slope > 0.0) & (slope < np.inf)
    moved = t + _change(xp, partial(guarded, *run), t, slope, crosses, inputs)
    if switches:
        moved = moved + _change_of_jump(xp, partial(switches, *run), t, ~crosses, inputs)
    for end in bracket(*run, t, *inputs):
        rests = ~crosses & (abs(t - end) <= 4 * eps * abs(t))
        moved = moved + infinitesimal(xp, end + 0.0 * t, rests)
    moved = up_to_highest_order(xp, moved)
    return xp.reshape(moved, (*shape, *(() if template.entrywise else (1,))))


def _change(xp: Any, equation: Kernel, t: Any, slope: Any, rows: Any, inputs: Any) -> Any:
    """Return zeros with the derivatives of t, in the rows where it is a zero of ``equation``."""
    live, change = [xp.where(rows, part, xp.frozen(part)) for part in inputs], xp.zeros_like(t)
    for _ in range(HIGHEST_ORDER):
        value = equation(t + xp.where(rows, change, 0.0), *live)
        change = change - infinitesimal(xp, value, rows) / xp.where(rows, slope, 1.0)
    return change


def _change_of_jump(xp: Any, switches: Kernel, t: Any, rows: Any, inputs: Any) -> Any:
    """Do the same for the switch that is nearest, in the rows where it is within rounding."""

    def side_by_side(t: Any, *inputs: Any) -> Any:
        parts = xp.concat([part + xp.zeros_like(t) for part in switches(t, *inputs)], axis=-1)
        return parts[:, : parts.shape[1] // 2], parts[:, parts.shape[1] // 2 :]

    values, slopes = side_by_side(t, *map(xp.frozen, inputs))
    steps = xp.nan_to_num(abs(values / slopes), nan=np.inf)
    nearest = xp.argmin(steps, axis=-1)[:, None]
    rows = rows & (gather(xp, steps, nearest) < xp.finfo(t.dtype).eps ** 0.5 * abs(t))

    def equation(*given: Any) -> Any:
        return gather(xp, side_by_side(*given)[0], nearest)

    return _change(xp, equation, t, gather(xp, slopes, nearest), rows, inputs)


def size_of_error(
    xp: Any, problem: Kernel, residual: Kernel, size: Kernel, index: Any, *inputs: Any
) -> Any:
    """Return the size of the residual's terms, over its slope. The root follows the inputs."""
    template, n = unlisted(problem(xp, None, index)), index.shape[-1]

    def on_host(*given: Any) -> Any:
        batch, t = batch_of(template, n, given[:-1]), given[-1]
        roots = np.resize(t, batch.count)
        slopes, terms, is_missed = _crossing(batch, residual, size, roots)
        # Where a zero is known to exist, a miss is a search that has overshot a steep kink.
        misses = (is_missed & isinstance(template.problem, Crossing)) * abs(roots) / _CROSSING
        sizes = np.divide(terms, slopes, out=misses, where=slopes > 0)
        return batch.shaped(sizes) + np.zeros_like(t)

    if xp is np:
        return on_host(*inputs)
    shape, rows = as_rows(xp, inputs, index, entrywise=False)
    return xp.reshape(*unpacked(xp, on_host, ((1,),), rows), (*shape, 1))


@np.errstate(all="ignore")
def _roots(whole: Batch, residual: Kernel, bracket: Kernel, gate: Any, size: Any) -> Any:
    batch, lower, upper = bracketed(whole, bracket, gate)
    at = partial(columns_at, residual, batch)
    with kept_guesses() as guesses:
        key, is_plain = (residual, batch.count), is_smooth(batch.template.problem)
        roots, slopes = find_roots(at, lower, upper, guesses.get(key), is_smooth=is_plain)
        guesses[key] = roots
        if size:
            rise = abs(roots) * _mended(at, roots, slopes)
            terms = as_column(result_at(size, batch, roots), batch.count)
            cancels = (rise < terms * _WORST_CANCELLATION) | ~(terms < np.inf)
            roots = np.where(cancels & (roots != 0), np.nan, roots)
    return roots


@np.errstate(all="ignore")
def _crossing(batch: Batch, residual: Kernel, size: Kernel, roots: Any) -> tuple[Any, Any, Any]:
    """Return the residual's slope, its terms' size, and where it misses 0.

    At a miss, as at a jump or an end, the slope counts as 0.
    """
    at = partial(columns_at, residual, batch)
    with kept_guesses():
        (value, slopes), terms = at(roots), as_column(result_at(size, batch, roots), batch.count)
        slopes = np.where(abs(value) <= _CROSSING * terms, _mended(at, roots, slopes), 0.0)
        return slopes, terms, abs(value) > _CROSSING * terms


def _mended(residual: Kernel, roots: Any, slopes: Any) -> Any:
    """Put a secant in place of each slope that is lacking, as where its formula is inf/inf.

    At a jump or an end the secant is steep, as befits a root that rounding leaves be.
    """
    slopes = slopes.copy()
    if len(rows := np.flatnonzero(~((slopes > 0) & (slopes < np.inf)) & np.isfinite(roots))):
        reach = np.where(roots[rows] == 0, 1.0, abs(roots[rows])) * _SECANT
        sides = (residual(roots[rows] + step, rows)[0] for step in (reach, -reach))
        slopes[rows] = sum(map(abs, sides)) / (2 * reach)
    return slopes
