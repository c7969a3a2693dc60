"""Follow the rounding errors that sums expose through a program, to its result.

A term's *size* is its error in units of the last place of 1. Rounding that stays in proportion to a
term is left out, so a program with no cancellation has a size of zero, and costs nothing to watch.
"""

from __future__ import annotations

from symloss.export.arrays import terms
from symloss.export.arrays.lowering.solving import is_root
from symloss.export.arrays.rewrites.expansion import LINEAR
from symloss.export.arrays.rewrites.local import slope_at
from symloss.export.arrays.rewrites.watching import magnitude, signs_of, smooth_terms
from symloss.export.arrays.runtime.special import NOISE_ULPS
from symloss.export.arrays.solvers import stretch_of
from symloss.export.arrays.terms import CHOICES, ONE, ZERO, Term, apply, where

_EPS = 2.0**-52
_PROBE = 2.0**-46
"""An entrywise root is found again with its inputs moved by this multiple of their sizes."""

_PASSED_ON = frozenset({"neg", "abs", "spread", "exp_curve", "log_curve"})
_STRAIGHT = LINEAR | CHOICES | {"add", "neg", "abs", "spread", "stack", "normalised", "ratios"}
_TOLERATED = 8
"""A size is divided by this, as errors seldom all add up, and there is no cheap stage left."""


def size_of_error(result: Term, point: Term | None, formula: Term) -> Term:
    """Return a term that ``result``, a form of ``formula``, must not be far below.

    ``point`` is an input that is not negative.
    """
    size = _Sizes(result, point).known.get(result, ZERO)
    if size is not ZERO and _is_piecewise_linear(formula):
        # Straight pieces agree over whole regions, so there a value that may be zero is zero.
        size = where(abs(result) <= NOISE_ULPS * _EPS * size, ZERO, size)
    return size / _TOLERATED


def is_steep(result: Term) -> bool:
    """Say whether a class's weight rises with an infinite slope from a difference that rounds."""
    smooth = smooth_terms(result)
    if any(term.detail is stretch_of for term in smooth):
        return False  # The root is measured from the kink itself.
    powers = (term for term in smooth if term.op == "pow" and term.args[0].is_clipped)
    return any((power.args[1].number or 0) < 1 for power in powers) or any(
        is_root(term) and term.vector for term in smooth
    )


def _is_piecewise_linear(formula: Term) -> bool:
    smooth = smooth_terms(formula)
    moving = {term for term in smooth if term.op != "pivot"}
    return all(
        term.op in _STRAIGHT
        or (term.op == "mul" and sum(arg in moving or _is_point(arg) for arg in term.args) < 2)
        or (term.op == "div" and term.args[1] not in moving and not _is_point(term.args[1]))
        for term in moving
    )


def _is_point(term: Term) -> bool:
    return term.op == "input" and term.varies


class _Sizes:
    def __init__(self, result: Term, point: Term | None) -> None:
        self.signs = signs_of(result, point)
        self.known: dict[Term, Term] = {}
        for term in smooth_terms(result):
            self.known[term] = self._of(term, [self.known.get(arg, ZERO) for arg in term.args])

    def _abs(self, term: Term) -> Term:
        return magnitude(term, self.signs)

    def _of(self, term: Term, sizes: list[Term]) -> Term:
        op, args = term.op, term.args
        if op == "add" or op in LINEAR:
            return self._of_sum(term, sizes)
        if (slope := slope_at(op, args[0])) is not None:
            # A rounded argument is enough, if the function is near a zero of its own.
            return abs(slope) * (sizes[0] + (ZERO if _is_given(args[0]) else self._abs(args[0])))
        if op == "log":
            return sizes[0] / self._abs(args[0]) + (ZERO if _is_given(args[0]) else ONE)
        if all(size is ZERO for size in sizes):
            return ZERO
        match op:
            case "call" if is_root(term) and term.vector:
                moved = (arg + _PROBE * size for arg, size in zip(args, sizes, strict=True))
                return abs(term.with_args(moved) - term) / _PROBE
            case "stack":
                return apply(op, *sizes)
            case "where":
                return where(args[0], *sizes[1:])
            case "maximum" | "minimum":
                either = terms.add(*sizes)
                is_close = abs(args[0] - args[1]) < NOISE_ULPS * _EPS * either
                return where(is_close, either, where(apply("==", term, args[0]), *sizes))
            case "largest" | "smallest":
                return apply("largest", where(apply("==", term, args[0]), sizes[0], ZERO))
            case "flushed":
                return where(apply("==", term, ZERO), ZERO, sizes[0])
            case "mul":
                return self._of_product(args, sizes)
            case "product":
                return self._abs(term) * apply("total", _relative(args[0], sizes[0]))
            case "div":
                return (sizes[0] + self._abs(term) * sizes[1]) / self._abs(args[1])
            case "pow":
                return self._of_power(term, *sizes)
            case "exp" | "expm1":
                return sizes[0] * (term if op == "exp" else term + ONE)
            case "log1p":
                return sizes[0] / (ONE + args[0])
            case "lambert" | "lambert_lower":
                return abs(term / (term + ONE)) * terms.add(
                    _relative(args[0], sizes[0]), *sizes[1:]
                )
        return sizes[0] if op in _PASSED_ON else ZERO

    def _of_sum(self, term: Term, sizes: list[Term]) -> Term:
        """Terms of both signs bring their own rounding to light."""
        op, args = term.op, term.args
        if op == "add":
            is_exact = self.signs[term] or (len(args) == 2 and all(map(_is_given, args)))
            return terms.add(*sizes, *(() if is_exact else map(self._abs, args)))
        is_exact = self.signs[args[0]] or op in ("entry", "pick", "gather", "scatter", "level")
        size = sizes[0] if is_exact else sizes[0] + abs(args[0])
        return size if size is ZERO else apply(op, size, *args[1:])

    def _of_product(self, factors: tuple[Term, ...], sizes: list[Term]) -> Term:
        bound, total = ONE, ZERO
        for factor, size in zip(factors, sizes, strict=True):
            # The errors' own product counts, as both factors may have rounded to zero.
            total = total * (self._abs(factor) + _EPS * size) + bound * size
            bound *= self._abs(factor)
        return total

    def _of_power(self, term: Term, of_base: Term, of_exponent: Term) -> Term:
        base, exponent = term.args
        slope = abs(exponent) * (self._abs(base) + _EPS * of_base) ** (exponent - ONE)
        through_base = where(apply("==", of_base, ZERO), ZERO, slope * of_base)
        return through_base + abs(term * apply("log", base)) * of_exponent


def _relative(term: Term, size: Term) -> Term:
    return where(apply("==", size, ZERO), ZERO, size / abs(term))


def _is_given(term: Term) -> bool:
    """Say whether no rounding went into the term."""
    if term.op in ("neg", "entry", "pick", "largest", "smallest"):
        return _is_given(term.args[0])
    return term.op == "input" or (term.op == "number" and float(term.number) == term.number)
