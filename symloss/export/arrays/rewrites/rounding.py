"""Follow rounding errors through a program, to its result.

In units of the last place of 1, a term's error is about ``gain * abs(term) + size``. The *gain* is
the same in every row, and exceeds 1 only after a steep power. The *size* is what sums of both signs
bring to light, so a program with no cancellation has a size of zero, and costs nothing to watch.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import reduce

from symloss.export.arrays import terms
from symloss.export.arrays.constants import is_exact
from symloss.export.arrays.lowering.solving import is_root, size_of_root
from symloss.export.arrays.rewrites.expansion import LINEAR
from symloss.export.arrays.rewrites.local import SINGULAR, flushed, local_form, slope_at
from symloss.export.arrays.rewrites.signs import is_probability, magnitude, signs_of
from symloss.export.arrays.rewrites.unremarkable import is_extreme, unremarkable_inputs
from symloss.export.arrays.rewrites.watching import (
    POINTS,
    is_point,
    may_be_undefined,
    smooth_terms,
    where_used,
)
from symloss.export.arrays.runtime.doubts import WORST_CANCELLATION
from symloss.export.arrays.runtime.special import NOISE_ULPS
from symloss.export.arrays.solvers import stretch_of
from symloss.export.arrays.terms import CHOICES, CLASSES, ONE, ZERO, Term, apply, where
from symloss.export.arrays.walking import in_order, replaced

_EPS = 2.0**-52
PROBE = 2.0**-46
"""A root or a program is solved again with its inputs moved by this multiple of their sizes."""

_PASSED_ON = frozenset({"neg", "abs", "spread", "exp_curve", "log_curve"})
_STRAIGHT = LINEAR | CHOICES | {"add", "neg", "abs", "spread", "stack", "normalised", "ratios"}
_STEEP = SINGULAR | {"log1p", "lambert", "lambert_lower"}
_SLACK = 3
"""A power this steep counts as plain rounding, for which the test of a size leaves room."""

_TOLERATED = 2
"""The careful kernel's size is divided by this: its many errors seldom all add up."""

_MOVES = frozenset({"entry", "pick", "gather", "scatter", "level"})
_KEEP_DIGITS = CHOICES | _MOVES | {"neg", "abs", "spread", "stack", "mul", "div", "product"}
"""The operations whose relative error is no more than that of their operands."""

_SINGLE_OUT = (terms.ARRANGEMENTS - POINTS) | {"entry", "smallest", "call", "table"}
"""After these the classes are not alike, so the leader is not the only one that may cancel."""


def quickly_watched(result: Term, point: Term, gain: int, *, is_scores: bool) -> tuple[Term, Term]:
    """Return ``result``, and a test for the rows in which it has lost digits that is quick to run.

    ``gain`` is the rounding to allow for in each term. The edge of a sparse function's support is a
    change of sign, and is not watched.
    """
    errors = _Errors(result, point, is_scores=is_scores, follows_clips=not is_scores)
    may_vanish = is_scores and _has_no_tail(result) and not _has_steep_function(result)
    swaps, tests = {}, []
    for term in errors.last_to_cancel(result):
        size = gain * errors.sizes[term]
        if may_vanish:
            swaps[term], size = _without_noise(term, size)
        has_leader = term.vector and (is_scores or not any(map(_singles_out, in_order(term))))
        if term.op == "log" and is_probability(term.args[0]):
            tests.append((term, apply("above", term.args[0], 1 - WORST_CANCELLATION)))
        else:
            tests.append((term, apply("cancels", term, size, *[point] * has_leader)))
    return replaced(result, swaps), where_used(result, tests)


def _singles_out(term: Term) -> bool:
    """Weights tell the classes apart, and so does the number of the class."""
    return term.op in _SINGLE_OUT or (term.op == "input" and term.vector and not term.varies)


def watched(result: Term, point: Term, formula: Term, *, is_scores: bool) -> tuple[Term, Term]:
    """Return ``result``, a form of ``formula``, and a size that it must not be far below."""
    size = _Errors(result, point, is_scores=is_scores).sizes.get(result, ZERO)
    if _is_piecewise_linear(formula):
        result, size = _without_noise(result, size)
    return result, size / _TOLERATED


def size_of_error(term: Term, point: Term) -> Term:
    """Return the whole error of a term in a point of the orthant, its own rounding included."""
    errors = _Errors(term, point, is_scores=False)
    return errors.sizes.get(term, ZERO) + errors.gains.get(term, ONE) * errors.abs(term)


def _without_noise(term: Term, size: Term) -> tuple[Term, Term]:
    """Take a value that may be zero to be zero, as suits one that vanishes over whole regions."""
    value = flushed(term, size)
    return value, where(apply("==", value, ZERO), ZERO, size)


def _has_no_tail(result: Term) -> bool:
    """Say whether a function of scores reaches zero, and has no way to near it only in a limit."""
    smooth = smooth_terms(result)
    may_fade = any(term.op == "exp" or (is_root(term) and term.vector) for term in smooth)
    return not may_fade and not may_be_undefined(result) and any(map(_is_clip, smooth))


def _has_steep_function(result: Term) -> bool:
    """Where a slope is infinite so is the size of the error, and any value would pass for noise."""
    return any(term.op in _STEEP for term in smooth_terms(result))


def _is_clip(term: Term) -> bool:
    return term.op in ("maximum", "minimum") and ZERO in term.args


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
        or (term.op == "mul" and sum(arg in moving or is_point(arg) for arg in term.args) < 2)
        or (term.op == "div" and term.args[1] not in moving and not is_point(term.args[1]))
        for term in moving
    )


def _is_any_real(term: Term) -> bool:
    """Say whether the term is a point, a parameter, or is rounded whatever it is made from."""
    if term.op == "number":
        return math.isfinite(term.number) and not (is_exact(term.number) and _is_given(term))
    if local_form(term.op):
        return True
    return term.op == "input" and term not in (terms.SIZE, CLASSES, terms.LABEL)


class _Errors:
    def __init__(
        self, result: Term, point: Term, *, is_scores: bool, follows_clips: bool = True
    ) -> None:
        self.point, self.is_scores, self.follows_clips = point, is_scores, follows_clips
        smooth = smooth_terms(result, _is_any_real)
        self.unremarkable = unremarkable_inputs(result, point)
        self.has_extreme_number = any(is_extreme(arg) for term in smooth for arg in term.args)
        self.signs = signs_of(result, is_scores=is_scores)
        self.gains: dict[Term, Term] = {}
        self.sizes: dict[Term, Term] = {}
        for term in smooth:
            self.gains[term] = self._gain(term)
            self.sizes[term] = self._size(term, [self.sizes.get(arg, ZERO) for arg in term.args])

    def last_to_cancel(self, result: Term) -> list[Term]:
        """Return the terms whose relative errors reach ``result`` with no further growth."""
        reached, found = {result}, []
        for term in reversed(in_order(result)):
            if term in reached and self.sizes.get(term, ZERO) is not ZERO:
                if self._keeps_digits(term):
                    reached.update(term.args)
                else:
                    found.append(term)
        return found

    def _keeps_digits(self, term: Term) -> bool:
        if term.op == "pow":
            return term.args[1].op == "number" and abs(term.args[1].number) <= 2
        return term.op in _KEEP_DIGITS or (term.op in ("add", *LINEAR) and bool(self.signs[term]))

    def abs(self, term: Term) -> Term:
        return magnitude(term, self.signs)

    def _gain(self, term: Term) -> Term:
        gain = _largest(self.gains.get(arg, ONE) for arg in term.args)
        if term.op == "pow" and not term.args[1].varies:
            steepness = ZERO if _is_given(term.args[0]) else abs(term.args[1])
        elif term.op == "exp":
            steepness = _scale(term.args[0])
        else:
            return apply("largest", gain)
        return _largest((ONE, steepness * gain / _SLACK))

    def _rounding(self, term: Term) -> Term:
        """Return the relative error that ``term`` has, apart from its size."""
        return ZERO if _is_given(term) else self.gains.get(term, ONE)

    def _size(self, term: Term, sizes: list[Term]) -> Term:
        op, args = term.op, term.args
        if op == "add" or op in LINEAR:
            return self._of_sum(term, sizes)
        if (slope := slope_at(op, args[0])) is not None:
            # A rounded argument is enough, if the function is near a zero of its own.
            return abs(slope) * (sizes[0] + self._rounding(args[0]) * self.abs(args[0]))
        if op == "log":
            return _relative(args[0], sizes[0]) + self._rounding(args[0])
        if op in ("lambert", "lambert_lower"):
            # A negative argument may be near the branch point, where the slope is infinite.
            own = ZERO if self.signs[args[0]] == 1 else self._rounding(args[0])
            return abs(term / (term + ONE)) * terms.add(
                own, _relative(args[0], sizes[0]), *sizes[1:]
            )
        if is_root(term) and not term.vector:
            return size_of_root(term)
        if all(size is ZERO for size in sizes) or (_is_clip(term) and not self.follows_clips):
            return ZERO
        match op:
            case "call" if is_root(term):
                # At an end of its bracket a root moves only one way.
                up, down = (
                    term.with_args(arg + step * size for arg, size in zip(args, sizes, strict=True))
                    for step in (PROBE, -PROBE)
                )
                return abs(up - down) / (2 * PROBE)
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
                dropped = abs(args[0] - term) / _EPS
                return where(self._vanishes_identically(term), ZERO, sizes[0] + dropped)
            case "mul":
                return self._of_product(args, sizes)
            case "product":
                return self.abs(term) * apply("total", _relative(args[0], sizes[0]))
            case "div":
                return (sizes[0] + self.abs(term) * sizes[1]) / self.abs(args[1])
            case "pow":
                return self._of_power(term, *sizes)
            case "exp" | "expm1":
                return sizes[0] * (term if op == "exp" else term + ONE)
            case "log1p":
                return sizes[0] / (ONE + args[0])
        return sizes[0] if op in _PASSED_ON else ZERO

    def _vanishes_identically(self, term: Term) -> Term:
        """Tell parts that cancel exactly from a sum that is only too small to show."""
        if self.has_extreme_number or (self.is_scores and smooth_terms(term)):
            return terms.FALSE
        elsewhere = replaced(term, self.unremarkable)
        return apply("==", term, ZERO) & apply("==", elsewhere, ZERO)

    def _of_sum(self, term: Term, sizes: list[Term]) -> Term:
        """Terms of both signs bring their own rounding to light."""
        op, args, gain = term.op, term.args, self.gains[term]
        if op == "add":
            is_exact = self.signs[term] or (len(args) == 2 and all(map(_is_given, args)))
            return terms.add(*sizes, ZERO if is_exact else gain * self._counterweight(args))
        is_exact = self.signs[args[0]] or op in _MOVES
        size = sizes[0] if is_exact else sizes[0] + gain * abs(args[0])
        if op == "total" and size.op == "normalised":
            return ONE
        return size if size is ZERO else apply(op, size, *args[1:])

    def _counterweight(self, parts: tuple[Term, ...]) -> Term:
        """Return, cheaply, about how large the parts of a sum are if the sum itself is small.

        Parts that have one sign then balance all the others, and need not be counted.
        """
        groups = [[part for part in parts if self.signs[part] == sign] for sign in (1, -1)]
        groups += [[part] for part in parts if not self.signs[part]]
        options = ([part for part in parts if part not in group] for group in groups if group)
        counted = min(options, key=lambda some: sum(1 + 8 * p.vector for p in some if p.varies))
        return terms.add(*map(self.abs, counted))

    def _of_product(self, factors: tuple[Term, ...], sizes: list[Term]) -> Term:
        bound, total = ONE, ZERO
        for factor, size in zip(factors, sizes, strict=True):
            # The errors' own product counts, as both factors may have rounded to zero.
            total = terms.add(total * self.abs(factor), bound * size, _EPS * total * size)
            bound *= self.abs(factor)
        return total

    def _of_power(self, term: Term, of_base: Term, of_exponent: Term) -> Term:
        base, exponent = term.args
        slope = abs(exponent) * (self.abs(base) + _EPS * of_base) ** (exponent - ONE)
        through_base = where(apply("==", of_base, ZERO), ZERO, slope * of_base)
        return through_base + abs(term * apply("log", base)) * of_exponent


def _largest(gains: Iterable[Term]) -> Term:
    return reduce(lambda a, b: apply("maximum", a, b), dict.fromkeys(gains))


def _scale(exponent: Term) -> Term:
    """Return the factor of an exponent that is the same in every row."""
    if not exponent.varies:
        return abs(exponent)
    factors = abs(exponent).args[0]
    return abs(terms.multiply(*(f for f in factors.args if factors.op == "mul" and not f.varies)))


def _relative(term: Term, size: Term) -> Term:
    return where(apply("==", size, ZERO), ZERO, size / abs(term))


def _is_given(term: Term) -> bool:
    """Say whether no rounding went into the term."""
    if term.op in ("neg", "entry", "pick", "largest", "smallest"):
        return _is_given(term.args[0])
    return term.op == "input" or (term.op == "number" and float(term.number) == term.number)
