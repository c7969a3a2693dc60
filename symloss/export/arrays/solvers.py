"""What an exported program calls to find a root or an optimum.

Every back end solves in numpy. Torch and jax then take Newton steps from the solution, with the
steps' own values taken away again. That changes no digit, and each step gives one more order of
the derivatives that the implicit function theorem does. Any higher order is refused.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, Literal

import numpy as np

from symloss.errors import SymlossError
from symloss.export.arrays.precise_solvers import kept_guesses, precise_root
from symloss.export.arrays.runtime.balls import BallArrays, balls
from symloss.export.arrays.runtime.operations import gather, indicator, total, true_count
from symloss.export.arrays.runtime.precise import pinned, spread_of
from symloss.nodes.solving.batch import Batch, Template
from symloss.nodes.solving.curvature import has_kinks, model_of
from symloss.nodes.solving.listing import unlisted
from symloss.nodes.solving.programs import cost_of, solve_programs
from symloss.nodes.solving.roots import is_smooth
from symloss.numeric.roots import find_roots, root_between
from symloss.numeric.sensitivity import linearised

Kernel = Callable[..., Any]

_HIGHEST_ORDER = 3
_FEWEST_GATED = 64
_SECANT = 2.0**-20
_MOST_LIVE = 0.6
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
    shape, inputs = _as_rows(xp, inputs, index, template.entrywise)
    solve = partial(_roots, replace(template, entrywise=False), n, kernels)
    solve = partial(_refined, solve, watched, n) if isinstance(watched, list) else solve
    t = xp.on_host(solve, inputs[0][:, :1], *inputs)
    run, frozen = (xp, index[-1], index), [xp.frozen(part) for part in inputs]
    value, slope = residual(*run, t, *frozen)
    eps = xp.finfo(t.dtype).eps
    if xp.known_any(slope != slope) is not False:
        # The slope's formula may be inf/inf. A secant serves, as each step corrects the last.
        reach = xp.where(t == 0.0, 1.0, abs(t)) * eps**0.4
        after, before = (residual(*run, t + step, *frozen)[0] for step in (reach, -reach))
        slope = xp.where(slope != slope, (after - before) / (2 * reach), slope)
    # The theorem does not hold at a jump, where the root is taken to stay put, or beyond an end.
    crosses = (abs(value) <= eps**0.5 * size(*run, t, *frozen)) & (slope > 0.0) & (slope < np.inf)
    live = [xp.where(crosses, *pair) for pair in zip(inputs, frozen, strict=True)]
    moved = t
    for _ in range(_HIGHEST_ORDER):
        value = guarded(*run, xp.where(crosses, moved, t), *live)
        moved = moved - _infinitesimal(xp, value, crosses) / xp.where(crosses, slope, 1.0)
    for end in bracket(*run, t, *inputs):
        rests = ~crosses & (abs(t - end) <= 4 * eps * abs(t))
        moved = moved + _infinitesimal(xp, end + 0.0 * t, rests)
    moved = _up_to_highest_order(xp, moved)
    return xp.reshape(moved, (*shape, *(() if template.entrywise else (1,))))


def _roots(template: Template, n: int, kernels: tuple[Any, ...], *inputs: Any) -> Any:
    residual, bracket, gate, size = kernels
    whole = _batch(template, n, inputs)
    with np.errstate(all="ignore"):
        batch, lower, upper = _bracketed(whole, bracket, gate)
        with kept_guesses() as guesses:
            key = residual, batch.count
            search = partial(_run, residual, batch), lower, upper, guesses.get(key)
            roots, slopes = find_roots(*search, is_smooth=is_smooth(template.problem))
            guesses[key] = roots
        if size:
            rise = _rise(partial(_run, residual, batch), roots, slopes)
            terms = _column(_at(size, batch, roots), batch.count)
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


def stretch_of(
    xp: Any,
    problem: Kernel,
    residual: Kernel,
    bracket: Kernel,
    gate: Kernel | Literal[False],
    kinks: Kernel,
    order: Any,
    index: Any,
    *inputs: Any,
) -> Any:
    """Return the parts of a ``Stretch``, side by side."""
    template, n = unlisted(problem(xp, None, index)), index.shape[-1]

    def solve(order: Any, *inputs: Any) -> Any:
        whole = _batch(template, n, inputs)
        with np.errstate(all="ignore"):
            batch, lower, upper = _bracketed(whole, bracket, gate)
            points = _at(kinks, batch, lower)
            base, *ends = root_between(partial(_at, residual, batch), points, lower, upper)
            ends = [(end - base) ** (1 / np.ravel(order)) for end in ends]
        return whole.shaped(np.stack([base, *ends]).T)

    if xp is np or not inputs:
        found = xp.asarray(solve(order, *inputs))
    else:
        shape, rows = _as_rows(xp, (order, *inputs), index, entrywise=False)
        found = xp.reshape(*_unpacked(xp, solve, ((3,),), rows), (*shape, 3))
    base, points = found[..., :1], kinks(xp, index[-1], index, None, *inputs)
    if xp is not np:
        # Moving with its own kink, the base leaves that class's height no derivative to cancel.
        nearest = gather(xp, points + 0.0 * base, xp.argmin(abs(points - base), axis=-1)[..., None])
        base = base + _infinitesimal(xp, nearest, nearest == base)
    heights = base - points
    # Later kinks are put further off, so that rounding cannot let their classes in.
    heights = heights * (1.0 + indicator(xp, heights < 0.0))
    return xp.concat([base, found[..., 1:], heights], axis=-1)


def heights_of(xp: Any, stretch: Any) -> Any:
    """Return the last part from the result of ``stretch_of``."""
    return stretch[..., 3:]


def _at(kernel: Kernel, batch: Batch, t: Any, rows: Any = None) -> Any:
    """Run a kernel on the problems numbered ``rows``, or on them all."""
    inputs = batch.inputs if rows is None else batch.inputs_at(rows)
    return kernel(np, np.float64(batch.n), np.arange(1.0, batch.n + 1), t[:, None], *inputs)


def _run(kernel: Kernel, batch: Batch, t: Any, rows: Any = None) -> list[Any]:
    return [_column(part, len(t)) for part in _at(kernel, batch, t, rows)]


def _bracketed(batch: Batch, bracket: Kernel, gate: Kernel | Literal[False]) -> tuple[Any, ...]:
    """Return the problems, without the classes that play no part, and the ends of each."""
    lower, upper = _run(bracket, batch, np.ones(batch.count))
    if gate and batch.n >= _FEWEST_GATED and batch.count:
        batch = _gated(batch, gate, (upper, lower))
    return batch, lower, upper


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


def _column(result: Any, count: int) -> Any:
    return result[:, 0] if np.shape(result) == (count, 1) else np.full(count, np.ravel(result))


def _gated(batch: Batch, gate: Kernel, ends: tuple[Any, ...]) -> Batch:
    """Keep only the classes that are live at some end, and pad each row with one that is not."""
    live = np.zeros((batch.count, batch.n), bool)
    for end in ends:
        live |= ~(_at(gate, batch, end) <= 0)
        counts = true_count(live)[:, 0].astype(np.intp)
        if counts.max() > batch.n * _MOST_LIVE:
            return batch
    if counts.max() <= 1:
        return batch
    rows, classes = np.divmod(np.flatnonzero(live), batch.n)
    kept = live.argmin(axis=1)[:, None].repeat(counts.max(), axis=1)
    kept[rows, np.arange(len(rows)) - (counts.cumsum() - counts)[rows]] = classes
    inputs = [
        part if part.shape[1] == 1 else np.take_along_axis(part, kept, 1) for part in batch.inputs
    ]
    return Batch(batch.template, inputs, batch.n, False)


def solution_of(xp: Any, problem: Kernel, objective: Kernel, index: Any, *inputs: Any) -> Any:
    """Return each optimum, then its point. ``objective`` gives the value, gradient and cost."""
    template = unlisted(problem(xp, None, index))
    n = template.problem.size or index.shape[-1]
    if xp is np or not inputs:
        batch = _batch(template, n, inputs)
        return xp.asarray(batch.shaped(solve_programs(batch).packed()))
    shape, inputs = _as_rows(xp, inputs, index, entrywise=False)
    pieces = n if has_kinks(template.problem.objective) else 1
    solve = partial(_linearised, template, n, pieces, float(xp.finfo(index.dtype).eps))
    shapes = ((1 + n,), (pieces,), (pieces, n), (n + pieces, n + pieces))
    solution, *linearisation = _unpacked(xp, solve, shapes, inputs)
    moved = _followed(xp, objective, inputs, solution, *linearisation)
    solution = solution + _infinitesimal(xp, moved, abs(moved) < np.inf)
    return xp.reshape(_up_to_highest_order(xp, solution), (*shape, 1 + n))


def _unpacked(xp: Any, solve: Any, shapes: Any, inputs: Any) -> list[Any]:
    """Run ``solve`` in numpy, and split each row of its result into arrays of these shapes."""
    count, ends = inputs[0].shape[0], [0, *accumulate(map(math.prod, shapes))]
    packed = xp.on_host(solve, xp.broadcast_to(inputs[0][:, :1], (count, ends[-1])), *inputs)
    parts = (packed[:, start:end] for start, end in pairwise(ends))
    return [xp.reshape(part, (count, *shape)) for part, shape in zip(parts, shapes, strict=True)]


def _followed(
    xp: Any, objective: Kernel, inputs: Any, solution: Any, weights: Any, sources: Any, inverse: Any
) -> Any:
    """Return the ratio and the change in the point, after steps by what ``linearised`` gave."""
    (count, pieces, n), best, point = sources.shape, solution[:, :1], solution[:, 1:]
    classes = xp.asarray(np.arange(1.0, n + 1))
    spread = (xp.broadcast_to(part[:, None], (count, pieces, part.shape[1])) for part in inputs)
    repeated = [xp.reshape(part, (count * pieces, part.shape[2])) for part in spread]
    free = xp.any(inverse[:, :n] != 0.0, axis=-1)[:, None]

    def conditions(change: Any) -> tuple[Any, Any, Any]:
        """Return the ratio, its denominator, and how far the conditions have moved."""
        points = xp.reshape(sources + xp.where(free, change[:, None, :n], 0.0), (-1, n))
        results = objective(xp, classes[-1], classes, points, *repeated)
        values, slopes, costs = (xp.reshape(part + 0.0 * points, sources.shape) for part in results)
        shares, values, cost = weights + change[:, n:], values[..., 0], costs[:, 0]
        spent = total(xp, cost * (point + change[:, :n]))
        # Beside a vertex the objective cancels, but the solver has the ratio in full.
        gained = total(xp, shares * values)
        ratio = (gained - xp.frozen(gained) + best * xp.frozen(spent)) / spent
        mixture = xp.sum(shares[..., None] * xp.where(free, slopes, 0.0), axis=1)
        errors = xp.concat([mixture - ratio * cost, values], axis=-1)
        return ratio, spent, errors - xp.frozen(errors)

    change = 0.0 * inverse[:, 0]
    ratio, spent, errors = conditions(change)
    slope = errors / spent
    for step in range(_HIGHEST_ORDER):
        errors = conditions(change)[2] if step else errors
        change = change + xp.sum(inverse * errors[:, None], axis=-1)
    # The ratio's slope along the change ends at 0. By Simpson's rule, its first derivative is then
    # that of the envelope theorem, however ill conditioned the point is.
    _, spent, errors = conditions(change / 2)
    gain = total(xp, (slope + 4 * errors / spent) * change) / 6
    return xp.concat([ratio + gain, change[:, :n]], axis=-1)


def point_of(xp: Any, solution: Any) -> Any:
    """Return the point from the result of ``solution_of``."""
    return solution[..., 1:]


def _batch(template: Template, n: int, inputs: Any) -> Batch:
    return Batch(template, [np.atleast_1d(np.asarray(part, float)) for part in inputs], n, False)


def _linearised(template: Template, n: int, pieces: int, eps: float, *inputs: Any) -> Any:
    batch = _batch(template, n, inputs)
    found = solve_programs(batch)
    parts = linearised(partial(model_of, batch), cost_of(batch), found.point, pieces, eps)
    flat = [part.reshape(batch.count, -1) for part in (found.packed(), *parts)]
    return batch.shaped(np.concatenate(flat, axis=1))


def _as_rows(xp: Any, inputs: Any, index: Any, entrywise: bool) -> tuple[Any, tuple[Any, ...]]:
    """Return the inputs' common leading shape, and each input with one row a problem."""
    parts = [part + 0.0 * index[: None if entrywise else 1] for part in inputs]
    parts = [part[..., None] for part in parts] if entrywise else parts
    shape = np.broadcast_shapes(*(tuple(part.shape[:-1]) for part in parts))
    wide = (xp.broadcast_to(part, (*shape, part.shape[-1])) for part in parts)
    return shape, tuple(xp.reshape(part, (-1, part.shape[-1])) for part in wide)


def _infinitesimal(xp: Any, value: Any, where: Any) -> Any:
    """Return zeros that have the derivatives of ``value``, where they are wanted."""
    value = xp.where(where, value, 0.0)
    return value - xp.frozen(value)


def _up_to_highest_order(xp: Any, value: Any) -> Any:
    """Return ``value`` plus a zero, each of whose derivatives is such a zero, until one raises."""

    def zero(order: int, at: Any) -> Any:
        if order > _HIGHEST_ORDER:
            raise SymlossError(
                f"Through a root or an optimum, derivatives go up to order {_HIGHEST_ORDER}."
            )
        return xp.zero_with_slope(partial(zero, order + 1), at)

    return value + zero(0, value)
