"""What a formula with a root or an optimum calls where floats fall short."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import mpmath
import numpy as np
from sympy import Rational, S

from symloss.algebra.binding import bound_expr
from symloss.algebra.definition import Argument, Definition, Domain
from symloss.algebra.given import Given
from symloss.algebra.values import exact_value
from symloss.errors import SymlossError
from symloss.export.arrays.runtime.balls import Balls, balls, each, flint
from symloss.nodes import Stack, evaluate
from symloss.nodes.solving.batch import Batch, kept_guesses
from symloss.nodes.solving.listing import unlisted
from symloss.nodes.solving.programs import solve_programs
from symloss.numeric.arithmetic import PRECISION_LOCK, Midpoints, to_mpf
from symloss.numeric.roots import find_roots

Kernel = Callable[..., Any]

_SPARE_BITS = 16
_EXACT_BITS = 256


def precise_root(xp: Any, kernels: list[Kernel], index: Balls, *inputs: Balls) -> Balls:
    """Return the root. Its radius is that of the residual, over the slope."""
    problem, residual, bracket = kernels
    batch, numbers = _batch(problem, index, inputs), Midpoints()
    radii = numbers.full(batch.count, 0)

    def run(kernel: Kernel, t: Any, rows: Any) -> list[Balls]:
        given = map(Balls, (Balls(numbers.array(t)).middles()[:, None], *batch.inputs_at(rows)))
        results = (balls(part).entries for part in kernel(xp, index[-1], index, *given))
        return [Balls(np.broadcast_to(part, (len(rows), 1))[:, 0]) for part in results]

    def middles(t: Any, rows: Any) -> tuple[Any, Any]:
        value, slope = run(residual, t, rows)
        radii[rows] = each(_leeway, value, slope).entries
        # Once the sign is in doubt, there is nothing more to search for.
        return xp.where(value == 0.0, 0.0, value).middles(), slope.middles()

    rows = np.arange(batch.count)
    lower, upper = run(bracket, numbers.full(batch.count, 1), rows)
    # A search is slow to reach an end, where most classes rest, and the forecast of a masked score.
    bottom, top, root = lower, upper, batch.template.problem
    has_fixed_ends = all(end.is_Rational for end in (root.lower, root.upper))
    if batch.template.entrywise or has_fixed_ends:
        top = xp.where(run(residual, lower.entries, rows)[0] > 0.0, lower, upper)
    if has_fixed_ends:
        bottom = xp.where(run(residual, upper.entries, rows)[0] < 0.0, upper, lower)
    with kept_guesses() as guesses:
        key, roots = (residual, batch.count), numbers.full(batch.count, math.nan)
        with suppress(SymlossError):  # The search does not converge, which more bits may mend.
            roots = find_roots(middles, bottom.middles(), top.middles(), guesses.get(key))[0]
        guesses[key] = roots = Balls(numbers.array(roots)).middles()
    found = Balls(roots + flint().arb(0, 4) * (radii + abs(roots) * numbers.eps))
    for end in (lower, upper):
        found = xp.where(end.middles() == roots, end + Balls(flint().arb(0, 4) * radii), found)
    return Balls(batch.shaped(found.entries))


def _leeway(value: Any, slope: Any) -> Any:
    """Return how far rounding may have moved the root. At a jump or an end it is not at all."""
    if slope > 0:
        return value.rad() / slope if abs(value) < slope or 0 in value else flint().arb(0)
    return value.rad().sqrt() if 0 in value and value.is_finite() else flint().arb(0)


def precise_solution(xp: Any, problem: Kernel, index: Balls, *inputs: Balls) -> Balls:
    """Return each optimum, then its point, which mpmath certifies to half the working precision."""
    bits = flint().ctx.prec // 2
    given = _batch(problem, index, inputs)
    with mpmath.workprec(2 * bits):
        converted = [np.frompyfunc(to_mpf, 1, 1)(part.entries) for part in inputs]
    with mpmath.workprec(bits + _SPARE_BITS):
        batch = Batch(given.template, list(map(np.atleast_1d, converted)), given.n, True)
        found = np.frompyfunc(flint().arb, 1, 1)(batch.shaped(solve_programs(batch).packed()))
    return Balls(found * flint().arb(1, (1, -bits)))


def exact_rows(
    xp: Any, listing: str, domains: tuple[str, ...], n: int, *inputs: Any, on_face: Any = None
) -> Any:
    """Return the exact values at some rows, as floats, or nan. The parameters follow the points."""
    template, count = unlisted(listing), len(domains)
    kinds = (Domain[domain.upper()] for domain in domains)
    arguments = tuple(map(Argument, template.symbols, kinds, "pq"))
    general = Definition("formula", template.problem, arguments, Given(n), template.entrywise)
    out = np.full((len(inputs[0]), n if general.per_class else 1), math.nan)
    parameters = dict(zip(template.symbols[count:], inputs[count:], strict=True))
    values = {s: Stack(*_exactly(v)) if np.ndim(v) else _exactly(v) for s, v in parameters.items()}
    # Where the parameters make the formula singular, only the other way is left.
    definition = replace(general, expr=S.NaN, on_face=on_face and partial(on_face, values=values))
    with PRECISION_LOCK, mpmath.workprec(_EXACT_BITS):
        with suppress(SymlossError):
            definition = replace(definition, expr=bound_expr(general.expr, general.given, values))
        for row, *points in zip(out, *inputs[:count], strict=True):
            with suppress(SymlossError):
                exact = exact_value(definition, [_exactly(point.squeeze()) for point in points])
                entries = exact if general.per_class else [exact]
                row[:] = [evaluate(entry, parameters, n, precise=True)[()] for entry in entries]
    return out


def _exactly(numbers: Any) -> Any:
    if np.ndim(numbers):
        return tuple(map(_exactly, numbers))
    return Rational(float(numbers)) if np.isfinite(numbers) else S(float(numbers))


def _batch(problem: Kernel, index: Balls, inputs: Any) -> Batch:
    template = unlisted(problem(np, None, None))
    parts = [np.atleast_1d(balls(part).entries) for part in inputs]
    return Batch(template, parts, index.shape[-1], True)
