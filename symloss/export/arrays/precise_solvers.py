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


class _Evidence:
    """What the values of a residual have shown about each row's root."""

    def __init__(self, lower: Balls, upper: Balls, numbers: Midpoints) -> None:
        self.numbers = numbers
        self.below, self.above = lower.middles(), upper.middles()
        self.leeway = numbers.full(len(self.below), math.inf)

    def note(self, rows: Any, t: Any, value: Balls, slope: Balls) -> Any:
        """Record some values, and return them as a search should take them."""
        signs = (value.entries < 0, value.entries >= 0)
        for bound, is_sure in zip((self.below, self.above), signs, strict=True):
            bound[rows[is_sure]] = t[is_sure]
        self.leeway[rows] = each(self._leeway, Balls(t), value, slope).entries
        return each(self._as_searched, value, Balls(self.leeway[rows])).middles()

    def radii(self, roots: Any) -> Any:
        """Return Newton's estimate, or else the distance to the farther point of certain sign."""
        gaps = (np.where(end == roots, 0, abs(end - roots)) for end in (self.below, self.above))
        return np.where(self.leeway < math.inf, self.leeway, sum(gaps))

    def _leeway(self, t: Any, value: Any, slope: Any) -> Any:
        """Return how far the root may be, if Newton's method is closing on it.

        The last step counts in full: beside a steep kink it is short, and yet overshoots.
        """
        is_closing = 0 in value or abs(value) < slope * abs(t) * self.numbers.eps**0.25
        return (value / slope).abs_upper() if slope > 0 and is_closing else flint().arb(math.inf)

    def _as_searched(self, value: Any, leeway: Any) -> Any:
        """A value of doubtful sign is a zero, unless it has no digits at all."""
        if 0 not in value:
            return value
        is_zero = leeway < math.inf or value.rad() < self.numbers.eps**0.5
        return flint().arb(0 if is_zero else math.nan)


def precise_root(
    xp: Any, problem: Kernel, residual: Kernel, bracket: Kernel, index: Balls, *inputs: Balls
) -> Balls:
    """Return the root, in a ball that is wide if the residual's sign was in doubt beside it."""
    batch, numbers = _batch(problem, index, inputs), Midpoints()

    def run(kernel: Kernel, t: Any, rows: Any) -> list[Balls]:
        given = map(Balls, (Balls(numbers.array(t)).middles()[:, None], *batch.inputs_at(rows)))
        results = (balls(part).entries for part in kernel(xp, index[-1], index, *given))
        return [Balls(np.broadcast_to(part, (len(rows), 1))[:, 0]) for part in results]

    def middles(t: Any, rows: Any) -> tuple[Any, Any]:
        value, slope = run(residual, t, rows)
        return seen.note(rows, Balls(numbers.array(t)).middles(), value, slope), slope.middles()

    rows = np.arange(batch.count)
    lower, upper = run(bracket, numbers.full(batch.count, 1), rows)
    # A search is slow to reach an end, where most classes rest, and the forecast of a masked score.
    bottom, top, root = lower, upper, batch.template.problem
    has_fixed_ends = all(end.is_Rational for end in (root.lower, root.upper))
    if batch.template.entrywise or has_fixed_ends:
        top = xp.where(run(residual, lower.entries, rows)[0] > 0.0, lower, upper)
    if has_fixed_ends:
        bottom = xp.where(run(residual, upper.entries, rows)[0] < 0.0, upper, lower)
    seen = _Evidence(bottom, top, numbers)
    with kept_guesses() as guesses:
        key, roots = (residual, batch.count), numbers.full(batch.count, math.nan)
        with suppress(SymlossError):  # The search does not converge, which more bits may mend.
            roots = find_roots(middles, bottom.middles(), top.middles(), guesses.get(key))[0]
        guesses[key] = roots = Balls(numbers.array(roots)).middles()
    radii = seen.radii(roots)
    found = Balls(roots + flint().arb(0, 4) * (radii + abs(roots) * numbers.eps))
    for end in (lower, upper):
        found = xp.where(end.middles() == roots, end + Balls(flint().arb(0, 4) * radii), found)
    return Balls(batch.shaped(found.entries))


def precise_solution(xp: Any, problem: Kernel, index: Balls, *inputs: Balls) -> Balls:
    """Return each optimum, then its point, which mpmath certifies to half the working precision."""
    bits = flint().ctx.prec // 2
    given = _batch(problem, index, inputs)
    with mpmath.workprec(2 * bits):
        converted = [np.frompyfunc(to_mpf, 1, 1)(part.entries) for part in inputs]
    with mpmath.workprec(bits + _SPARE_BITS):
        batch = Batch(given.template, list(map(np.atleast_1d, converted)), given.n, True)
        found = np.frompyfunc(flint().arb, 1, 1)(
            batch.shaped(batch.solved(solve_programs).packed())
        )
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
