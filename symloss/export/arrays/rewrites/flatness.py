"""Sums that vanish to third order at an anchor, where an expansion to second order still cancels.

What depends on one probability alone is taken as its Taylor series. The coefficients are balls, so
that those which cancel are known.
"""

from __future__ import annotations

from fractions import Fraction
from functools import reduce
from operator import mul
from typing import NamedTuple

from flint import arb, arb_series, ctx

from symloss.export.arrays import terms
from symloss.export.arrays.constants import TRUSTED_BITS, is_exact
from symloss.export.arrays.terms import ZERO, Term, where
from symloss.export.arrays.walking import in_order
from symloss.numeric.arithmetic import PRECISION_LOCK

_FLAT_ORDER = 3
_LENGTH = 22
_BITS = 128
_EPS = 2.0**-52
_FARTHEST = 1 / 8
_SMOOTH = {name: getattr(arb_series, name) for name in ("exp", "log", "sin", "cos", "tan", "atan")}
_SMOOTH |= {
    "erf": arb_series.erf,
    "sinh": lambda z: (z.exp() - (-z).exp()) / 2,
    "cosh": lambda z: (z.exp() + (-z).exp()) / 2,
    "tanh": lambda z: 1 - 2 / ((2 * z).exp() + 1),
}


class _Sum(NamedTuple):
    """The parts of a sum that have a series, each with its term, and the rest."""

    parts: list[tuple[arb_series, Term]]
    rest: Term = ZERO

    @property
    def series(self) -> arb_series:
        return sum((series for series, _ in self.parts), arb_series([]))


def by_series(result: Term, variable: Term, anchor: int, step: Term) -> Term:
    """Write each such sum as a series in ``step``, which is ``variable - anchor``."""
    with PRECISION_LOCK, ctx.workprec(_BITS):
        cap, ctx.cap = ctx.cap, _LENGTH
        try:
            return _rewritten(result, variable, arb_series([anchor, 1]), step)
        finally:
            ctx.cap = cap


def _rewritten(result: Term, variable: Term, line: arb_series, step: Term) -> Term:
    known, new = {variable: _Sum([(line, variable)])}, {variable: variable}
    for term in in_order(result):
        if term is not variable:
            new[term] = term.with_args(new[arg] for arg in term.args)
            found = _combined(term, [known[arg] for arg in term.args])
            known[term] = found or _Sum([], new[term])
            if found and term.op == "add" and _is_flat(found):
                new[term] = _near_anchor(found, step) + found.rest
    return new[result]


def _combined(term: Term, args: list[_Sum]) -> _Sum | None:
    if term.op == "add":
        return _Sum(
            [part for arg in args for part in arg.parts], terms.add(*(a.rest for a in args))
        )
    if term.op == "neg" or (term.op == "mul" and len(args) == 2 and term.args[0].op == "number"):
        scale = -1 if term.op == "neg" else term.args[0].number
        parts = [(_ball(scale) * series, scale * part) for series, part in args[-1].parts]
        return _Sum(parts, scale * args[-1].rest)
    if any(arg.rest is not ZERO for arg in args):
        return None
    try:
        series = _series_of(term, [arg.series for arg in args])
    except (ValueError, ZeroDivisionError):  # It is singular at the anchor.
        return None
    if series is None or series.prec < _LENGTH or not all(map(arb.is_finite, series.coeffs())):
        return None
    return _Sum([(series, term)])


def _series_of(term: Term, args: list[arb_series]) -> arb_series | None:
    match term.op:
        case "number":
            return arb_series([_ball(term.number)])
        case "mul":
            return reduce(mul, args)
        case "div":
            return args[0] / args[1]
        case "pow" if term.args[1].number in range(2, _LENGTH):
            return reduce(mul, [args[0]] * int(term.args[1].number))
        case "pow":
            return (args[0].log() * args[1]).exp()
    return _SMOOTH[term.op](*args) if term.op in _SMOOTH else None


def _ball(number: Fraction | float) -> arb:
    if isinstance(number, float):
        return arb(number) * arb(1, 2 * _EPS)
    spread = 0 if is_exact(number) else 2.0**-TRUSTED_BITS
    return arb(number.numerator) / number.denominator * arb(1, spread)


def _coefficients(series: arb_series) -> list[float]:
    return [0.0 if series[k].contains(0) else float(series[k]) for k in range(_LENGTH)]


def _is_flat(found: _Sum) -> bool:
    """Say whether the sum is of third order or more, and its parts' curvatures cancel."""
    coefficients = _coefficients(found.series)
    is_curved = any(_coefficients(series)[_FLAT_ORDER - 1] for series, _ in found.parts)
    return is_curved and any(coefficients[:-2]) and not any(coefficients[:_FLAT_ORDER])


def _near_anchor(found: _Sum, step: Term) -> Term:
    coefficients = _coefficients(found.series)
    order = next(k for k, coefficient in enumerate(coefficients) if coefficient)
    ratios = dict(enumerate(abs(c / coefficients[order]) for c in coefficients[order:]))
    # Within reach no term outweighs the first, and the last two are below its rounding error.
    bounds = {k: _EPS if k >= len(ratios) - 2 else 0.5**k for k in ratios if k and ratios[k]}
    reach = min([_FARTHEST, *((bound / ratios[k]) ** (1 / k) for k, bound in bounds.items())])
    series = ZERO
    for k in reversed(ratios):
        if series is not ZERO or ratios[k] * reach**k > _EPS:
            series = series * step + coefficients[order + k]
    written = terms.add(*(part for _, part in found.parts))
    return where(abs(step) < reach, series * step**order, written)
