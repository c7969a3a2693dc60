"""A root, and its derivatives."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from symloss.export.arrays.precise_solvers import precise_root
from symloss.export.arrays.runtime.balls import BallArrays, balls
from symloss.export.arrays.runtime.precise import pinned, spread_of
from symloss.export.arrays.runtime.special import frozen
from symloss.export.arrays.solvers.derivatives import (
    HIGHEST_ORDER,
    as_rows,
    infinitesimal,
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
from symloss.nodes.solving.batch import Template, kept_guesses
from symloss.nodes.solving.listing import unlisted
from symloss.nodes.solving.roots import is_smooth
from symloss.numeric.roots import find_roots

_SECANT = 2.0**-20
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
    watched: bool | list[Kernel],
    index: Any,
    *inputs: Any,
) -> Any:
    """Return the root.

    ``residual`` gives a value and a slope, ``guarded`` the value in a form that is safe to
    differentiate, and ``size`` that of its terms. A class whose ``gate`` is not positive at either
    end of the ``bracket`` plays no part. A root that cancels is nan if it is ``watched``. For a
    derivative it is found among balls instead, if ``watched`` holds the kernels for that.
    """
    template, n = unlisted(problem(xp, None, index)), index.shape[-1]
    kernels = (residual, bracket, gate, watched and size)
    if xp is np or not inputs:
        return xp.asarray(_roots(template, n, kernels, *inputs))
    shape, inputs = as_rows(xp, inputs, index, template.entrywise)
    solve = partial(_roots, replace(template, entrywise=False), n, kernels)
    solve = partial(_refined, solve, watched, n) if isinstance(watched, list) else solve
    t = xp.on_host(solve, inputs[0][:, :1], *inputs)
    run, still = (xp, index[-1], index), [xp.frozen(part) for part in inputs]
    value, slope = residual(*run, t, *still)
    eps = xp.finfo(t.dtype).eps
    if xp.known_any(slope != slope) is not False:
        # The slope's formula may be inf/inf. A secant serves, as each step corrects the last.
        reach = xp.where(t == 0.0, 1.0, abs(t)) * eps**0.4
        after, before = (residual(*run, t + step, *still)[0] for step in (reach, -reach))
        slope = xp.where(slope != slope, (after - before) / (2 * reach), slope)
    # The theorem does not hold at a jump, where the root is taken to stay put, or beyond an end.
    crosses = (abs(value) <= eps**0.5 * size(*run, t, *still)) & (slope > 0.0) & (slope < np.inf)
    live = [xp.where(crosses, *pair) for pair in zip(inputs, still, strict=True)]
    moved = t
    for _ in range(HIGHEST_ORDER):
        value = guarded(*run, xp.where(crosses, moved, t), *live)
        moved = moved - infinitesimal(xp, value, crosses) / xp.where(crosses, slope, 1.0)
    for end in bracket(*run, t, *inputs):
        rests = ~crosses & (abs(t - end) <= 4 * eps * abs(t))
        moved = moved + infinitesimal(xp, end + 0.0 * t, rests)
    moved = up_to_highest_order(xp, moved)
    return xp.reshape(moved, (*shape, *(() if template.entrywise else (1,))))


def size_of_error(xp: Any, residual: Kernel, size: Kernel, t: Any, index: Any, *inputs: Any) -> Any:
    """Return the size of the residual's terms, over its slope. At a jump or an end it is 0."""
    run = (xp, index[-1], index, *(frozen(xp, xp.asarray(part)) for part in (t, *inputs)))
    (value, slope), terms = residual(*run), size(*run)
    crosses = (abs(value) <= _SECANT * terms) & (slope > 0.0)
    return xp.where(crosses, terms / slope, 0.0)


def _roots(template: Template, n: int, kernels: tuple[Any, ...], *inputs: Any) -> Any:
    residual, bracket, gate, size = kernels
    whole = batch_of(template, n, inputs)
    with np.errstate(all="ignore"):
        batch, lower, upper = bracketed(whole, bracket, gate)
        with kept_guesses() as guesses:
            key = residual, batch.count
            search = partial(columns_at, residual, batch), lower, upper, guesses.get(key)
            roots, slopes = find_roots(*search, is_smooth=is_smooth(template.problem))
            guesses[key] = roots
        if size:
            rise = _rise(partial(columns_at, residual, batch), roots, slopes)
            terms = as_column(result_at(size, batch, roots), batch.count)
            roots[(rise < terms * _WORST_CANCELLATION) & (roots != 0)] = np.nan
    return whole.shaped(roots)


def _rise(residual: Kernel, roots: Any, slopes: Any) -> Any:
    """Return the slope in the root's logarithm, by a secant where the search saw none.

    At a jump or an end the secant is steep, as befits a root that rounding leaves be.
    """
    rise = abs(roots) * slopes
    if len(rows := np.flatnonzero(~((slopes > 0) & (slopes < np.inf)))):
        sides = (residual(roots[rows] * (1 + step), rows)[0] for step in (_SECANT, -_SECANT))
        rise[rows] = sum(map(abs, sides)) / (2 * _SECANT)
    return rise


def _refined(solve: Kernel, kernels: list[Kernel], n: int, *inputs: Any) -> Any:
    """Find among balls the roots that ``solve`` leaves as nan."""
    roots = solve(*inputs)
    lost = np.isnan(roots[..., 0])
    given = [np.broadcast_to(part, (*lost.shape, part.shape[-1]))[lost] for part in inputs]

    def run(rows: Any) -> Any:
        index = balls(np.arange(1, n + 1))
        return precise_root(BallArrays(), kernels, index, *(balls(part[rows]) for part in given))

    if lost.any():
        with np.errstate(all="ignore"):
            roots[lost] = pinned(run, spread_of(np.hstack(given)), 1)
    return roots
