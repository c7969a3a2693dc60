"""Measure a root from a point that it all but meets.

A class may enter the support with a weight such as ``(t - k)^(1/39)``. A modest weight then puts t
so near k that no ordinary precision tells them apart, so their distance is solved for instead.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import cache

import numpy as np
from sympy import Add, Basic, Expr, S, Symbol

from symloss.algebra.series.signs import digits_of, sign_of_solved
from symloss.algebra.terms import is_finite
from symloss.errors import UndefinedTestError
from symloss.nodes import (
    INDEX,
    Binder,
    Crossing,
    Distance,
    Entry,
    Evaluator,
    Root,
    contains,
    depends_on,
    mapped,
    subexpressions,
    substitute,
    symbols_of,
    write_out,
)

_NEAR = 1e-9
_DIGITS = 30
_LEVEL = Symbol("level_", real=True)
_DISTANCE = Symbol("distance_", nonnegative=True)


def centred(expr: Expr, n: int) -> Expr:
    """Return ``expr``, with each root that is a number measured from a kink that is beside it."""

    @cache
    def visit(node: Basic) -> Basic:
        if not contains(node, Crossing):
            return node
        node = mapped(node, visit)
        return _centred(node, n) if isinstance(node, Crossing) and node.is_number else node

    return visit(expr)


def _centred(root: Crossing, n: int) -> Expr:
    t, residual, lower, upper = root.opened()
    # Each change gives a level that rises with t, and is its own inverse.
    changes = [_LEVEL, -1 / _LEVEL] if lower.is_nonnegative else [_LEVEL]
    for change in changes:
        equation = substitute(residual, {t: change})
        # The residual may be singular at an end, or just past it.
        ends = [_LEVEL - end for end in (lower, upper) if change == _LEVEL and is_finite(end)]
        kink = _nearest_kink([*_sums(equation), *ends], change.subs(_LEVEL, root), n)
        if kink is None:
            continue
        there = _moved(equation, kink, S.Zero)
        if not (before := sign_of_solved(there, n)):
            is_exact = not contains(there, Binder) and write_out(there, n) == 0
            return change.subs(_LEVEL, kink) if is_exact else root
        end = upper if before < 0 else lower
        is_pole = end is S.Zero and change != _LEVEL
        room = S.Infinity if is_pole else -before * (change.subs(_LEVEL, end) - kink)
        moved = -before * _moved(equation, kink, -before * _DISTANCE)
        return change.xreplace({_LEVEL: kink - before * Distance(_DISTANCE, moved, 0, room)})
    return root


def _nearest_kink(sums: list[Expr], level: Expr, n: int) -> Expr | None:
    """Return the nearest zero of those ``sums`` that are linear, if ``level`` is beside one."""
    floats, near = Evaluator({}, n), []
    for line in sums:
        if (slope := _slope(line)) is not None:
            kinks = -substitute(line, {_LEVEL: 0}) / slope
            is_near = abs(floats.vector(kinks) - floats(level)) < _NEAR * abs(floats(level))
            near += [write_out(Entry(kinks, k + 1), n) for k in np.flatnonzero(is_near)]
    if len(near := list(dict.fromkeys(near))) < 2:
        return next(iter(near), None)
    return min(near, key=lambda kink: abs(digits_of(level - kink, {}, n, _DIGITS)[0]))


def _sums(equation: Expr) -> Iterator[Expr]:
    """Yield what may vanish at a kink. A root within has one where it leaves an end."""
    for node in subexpressions(equation):
        if node.is_Add:
            yield node
        elif isinstance(node, Root):
            unknown, residual, *ends = node.opened()
            for end in filter(is_finite, ends):
                with suppress(UndefinedTestError):
                    yield substitute(residual, {unknown: end})


def _slope(line: Expr) -> Expr | None:
    """Return the slope of a linear function of the level."""
    if symbols_of(line) - {INDEX} != {_LEVEL} or contains(line, Binder) or not is_finite(line):
        return None
    slope = Add(*(term / _LEVEL for term in Add.make_args(line) if depends_on(term, _LEVEL)))
    return None if depends_on(slope, _LEVEL) else slope


def _moved(equation: Expr, kink: Expr, step: Expr) -> Expr:
    """Put ``kink + step`` for the level. The step stays apart from the numbers that cancel."""

    @cache
    def visit(node: Basic) -> Basic:
        if not depends_on(node, _LEVEL):
            return node
        if node.is_Add and (slope := _slope(node)) is not None:
            return substitute(node, {_LEVEL: kink}) + slope * step
        return kink + step if node == _LEVEL else mapped(node, visit)

    return visit(equation)
