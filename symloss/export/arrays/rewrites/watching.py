"""Build the tests that tell in which rows a program may have left the range of floats."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from functools import reduce

from symloss.export.arrays import terms
from symloss.export.arrays.rewrites.signs import KEEP_SIGN, signs_of
from symloss.export.arrays.terms import FALSE, ONE, Term, apply
from symloss.export.arrays.walking import in_order, rewritten

ARCS = frozenset({"asin", "acos", "acosh"})
"""The functions that are finite at 1, with an infinite slope."""

_JUMPS = terms.COMPARISONS | {"reaches", "sign", "order", "floor", "ceil"}
_STEPS = _JUMPS | {"attains", "indicator", "and", "or", "not", "peak"}
_HEADROOM = 2**10
POINTS = frozenset({"input", "normalised", "ratios"})
_KEEP_NAN = frozenset({"add", "mul", "div", "neg", "exp", "log", "total"})


def any_of(tests: Iterable[Term]) -> Term:
    """Return the disjunction."""
    return reduce(terms.either, dict.fromkeys(tests), FALSE)


def where_used(result: Term, tests: Iterable[tuple[Term, Term]]) -> Term:
    """Join tests of terms, leaving each out in the rows whose branches do not use its term."""
    paths = paths_of(result)
    return any_of(reduce(terms.both, paths[term], test) for term, test in tests)


def paths_of(result: Term) -> dict[Term, tuple[Term, ...]]:
    """Return, for each term, conditions on the row that hold wherever it is used."""
    paths: dict[Term, tuple[Term, ...]] = {result: ()}
    for term in reversed(in_order(result)):
        is_branch = term.op == "where" and not term.args[0].vector
        for place, arg in enumerate(term.args):
            path = paths[term]
            if is_branch and place:
                path += (term.args[0] if place == 1 else ~term.args[0],)
            paths[arg] = tuple(step for step in paths.get(arg, path) if step in path)
    return paths


def loss_of_range(result: Term) -> Term:
    """Find the rows in which overflow, underflow or a zero may have changed the result.

    Most such faults reach the result, as inf or nan. A division, a logarithm or a power can hide
    them, so what these take is tested too.
    """
    watched = []
    for term in smooth_terms(result):
        may_matter = terms.TRUE
        operand = {"div": term.args[-1], "log": term.args[0], "pow": term.args[0]}.get(term.op)
        if term.op == "pow":
            exponent = term.args[1].number
            is_whole = exponent is not None and exponent >= 1 and exponent % 1 == 0
            # A whole power hides nothing, unless it is a steep root's, which is undone later.
            may_hide = not is_whole or term.args[0].op == "call"
            if may_hide and not term.vector and (exponent is None or not 0 <= exponent <= 3):
                watched.append((term, apply("extreme", term)))
            if is_whole:
                continue
            if term.vector and term.args[0].is_clipped and not term.args[1].vector:
                may_matter = term.args[1] < ONE  # Zeros are the rule here.
        # A tiny entry may divide a product that has underflowed.
        is_lone_divisor = term.op == "div" and not term.vector
        if (
            operand is not None
            and operand.varies
            and (is_lone_divisor or _may_leave_range(operand))
        ):
            watched.append((operand, apply("extreme", operand) & may_matter))
    return where_used(result, [*watched, *_extreme_constants(result)])


def _extreme_constants(result: Term) -> Iterator[tuple[Term, Term]]:
    """Test the powers of parameters, such as ``3^(1/(1 - a))``, which a root may bring back."""
    for term in in_order(result):
        if term.op in ("pow", "exp") and not term.varies and term.args[-1].op != "number":
            is_zero = apply("==", term.args[0], terms.ZERO) if term.op == "pow" else FALSE
            yield term, apply("extreme", terms.where(is_zero, ONE, term))


def apart_from_masks(doubt: Term, scores: Term) -> Term:
    """Let an infinity pass at a class whose score is -inf, where it is no overflow."""

    def spared(test: Term) -> Term:
        if test.op not in ("extreme", "not_finite") or not test.args[0].vector:
            return test
        return apply(test.op, terms.where(scores > -math.inf, test.args[0], ONE))

    return rewritten(doubt, spared)


def infinite_slope(result: Term) -> Term:
    """Find the rows in which a small entry may spoil the derivatives of a result that is right."""
    points, slopes = [], []
    for term in smooth_terms(result):
        slopes += _steep_slopes(term)
        if term.op in ARCS:
            points.append(ONE - abs(term.args[0]))
        elif term.op in ("log", "div") or (term.op == "pow" and term.args[1].number not in (2, 3)):
            operand = term.args[-1 if term.op == "div" else 0]
            if operand.op in ("entry", "pick") and operand.args[0].op in POINTS:
                points.append(operand)
            elif operand.vector:
                points += (t for t in in_order(operand) if t.op == "input" and t.varies)
                points += [operand] * (term.op == "pow" and operand.op == "add")
    zeros = [apply("==", apply("smallest", abs(point)), terms.ZERO) for point in points]
    return any_of(zeros) | where_used(result, [(t, apply("not_finite", s)) for t, s in slopes])


def _steep_slopes(term: Term) -> list[tuple[Term, Term]]:
    """Pair a term that divides by entries with about its slope in each, which may overflow."""
    if term.op == "ratios" and (term.args[1].number or 0) <= 0:
        return [(term, term / apply("smallest", term.args[0]))]
    if term.op == "div" or (term.op == "pow" and (term.args[1].number or 0) <= 0):
        divisor = term.args[-1 if term.op == "div" else 0]
        return [(term, _HEADROOM * term / entry) for entry in _entries_in(divisor)]
    return []


def _entries_in(term: Term) -> list[Term]:
    """Return the entries of a point that are factors of ``term``, to some power."""
    whole = term.args[0] if term.op in ("entry", "pick") else term
    if whole.op in POINTS and whole.varies and whole.vector:
        return [term]
    factors = {"mul": term.args, "pow": term.args[:1]}.get(term.op, ())
    return [entry for factor in factors for entry in _entries_in(factor)]


def may_be_undefined(result: Term) -> bool:
    """Say whether a term divides by, or takes the logarithm of, what may vanish on a face."""
    return any(
        (term.op in ("div", "log") and term.args[-1].varies)
        or (term.op == "pow" and (term.args[1].number or 0) < 0)
        or term.op == "ratios"
        for term in smooth_terms(result)
    )


def is_bounded(result: Term) -> bool:
    """Say whether the result is a polynomial in normalised points, and so is always finite."""

    def is_tame(term: Term) -> bool:
        if any(arg.op == "input" and arg.varies and arg is not terms.LABEL for arg in term.args):
            return term.op == "normalised"
        is_plain = term.op in KEEP_SIGN or term.op in ("add", "mul", "neg")
        return is_plain or (term.op == "pow" and term.args[1].number in (2, 3))

    return all(is_tame(term) for term in in_order(result) if term.args and term.varies)


def shows_negatives(result: Term, point: Term) -> bool:
    """Say whether a negative entry in ``point`` is sure to put a nan in the result."""
    spoilt: set[Term] = set()
    for term in in_order(result):
        exponent = term.args[1].number if term.op == "pow" else None
        if term.op == "log" or (exponent and exponent % 1):
            operand = term.args[0]
            if operand is point or (operand.op == "normalised" and operand.args[0] is point):
                spoilt.add(term)
        if (exponent or term.op in _KEEP_NAN) and not spoilt.isdisjoint(term.args):
            spoilt.add(term)
    return result in spoilt


def jumps(result: Term) -> bool:
    """Say whether the value at a point with zeros may be finite, and yet not be the limit."""
    steps = in_order(result)
    return any(t.op == "nudged" or (t.op in _JUMPS and t.varies) for t in steps)


def depends_on_step(result: Term) -> bool:
    """Say whether a difference that vanishes on a face may decide the limit there."""
    signs, differences = signs_of(result, is_scores=True), set()
    for term in in_order(result):
        if term.varies and term.op in _JUMPS - {"order"}:
            return True
        if term.op in ("div", "log", "pow"):
            exponent = term.args[1].number if term.op == "pow" else None
            is_singular = exponent is None or exponent < 1
            if is_singular and term.args[-1 if term.op == "div" else 0] in differences:
                return True
        is_difference = term.op == "add" and term.varies and not signs[term]
        if is_difference or any(arg in differences for arg in term.args):
            differences.add(term)
    return False


def is_point(term: Term) -> bool:
    """Say whether the term is an array that the formula is a function of."""
    return term.op == "input" and term.varies and term is not terms.LABEL


def smooth_terms(result: Term, is_source: Callable[[Term], bool] = is_point) -> list[Term]:
    """Return the terms that vary smoothly with a source, and through which the result does."""
    ordered = in_order(result)
    moving = set()
    for term in ordered:
        if is_source(term) or (term.op not in _STEPS and any(arg in moving for arg in term.args)):
            moving.add(term)
    needed = {result}
    for term in reversed(ordered):
        if term in needed and term in moving:
            needed.update(term.args)
    return [term for term in ordered if term.args and term in needed and term in moving]


def _may_leave_range(term: Term) -> bool:
    if term.op in ("entry", "pick"):
        return _may_leave_range(term.args[0])
    if term.op == "pow" and term.args[1].op == "number":
        base, exponent = term.args[0], abs(term.args[1].number)
        is_offset = base.op == "add" and base.args[0].op == "number" and exponent <= 3
        if exponent <= 1 or is_offset:
            return not is_offset and _may_leave_range(base)
    if term.vector and term.op in ("mul", "div"):
        return sum(arg.varies for arg in term.args) > 1 and not any(
            part.op in ("add", "where", "maximum") for part in in_order(term)
        )
    if term.op == "lambert" and term.args[1].varies:  # That is the exponent of its argument.
        return True
    return term.op in ("pow", "exp") if term.vector else term.op not in POINTS
