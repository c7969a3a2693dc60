"""How to show a vector that is given entry by entry: as cases, or as a list of weights."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

from sympy import Basic, Expr, S, Tuple

from symloss.export.printing.conditions import Cases
from symloss.nodes import (
    Binder,
    Coordinate,
    Entry,
    Named,
    Stack,
    Within,
    contains,
    is_vector,
    mixes_classes,
    subexpressions,
)
from symloss.nodes.base import rebuilt

_MOST_CASES = 4


def by_class(expr: Expr, n: int | None) -> Expr | Cases:
    """Return a list of cases, if there are few classes and the formula treats them differently."""
    if n is None or (n > _MOST_CASES and not isinstance(expr, Stack)) or not _singles_out(expr):
        return expr
    return by_position([_at(expr, k) for k in range(1, n + 1)])


def by_position(entries: Sequence[Basic]) -> Cases:
    """Return one case for each class, or for each run of classes that have the same entry."""
    rows = []
    for entry, run in groupby(enumerate(entries, start=1), key=itemgetter(1)):
        positions = [k for k, _ in run]
        rows.append(Tuple(entry, Within(1, positions[0], positions[-1])))
    return Cases(*rows)


def with_scaled_weights(expr: Basic) -> Basic:
    """Move into a list of whole numbers any denominator that stands under every use of it."""
    denominators: dict[Basic, int] = {}
    for node in subexpressions(expr):
        for arg in node.args:
            if isinstance(arg, Stack) and all(entry.is_Integer for entry in arg.args):
                own = node.as_coeff_Mul(rational=True)[0].q if node.is_Mul else 1
                denominators[arg] = math.gcd(denominators.get(arg, 0), own)
    scaled = {
        weights: denominator * Stack(*(entry / denominator for entry in weights.args))
        for weights, denominator in denominators.items()
        if denominator > 1
    }
    return expr.xreplace(scaled) if scaled else expr


def _singles_out(expr: Basic) -> bool:
    if isinstance(expr, Stack):
        return contains(expr, Coordinate)
    if isinstance(expr, Within):
        return expr.args[1] == expr.args[2] and expr.args[1].is_Integer
    return _is_entrywise(expr) and any(map(_singles_out, expr.args))


def _is_entrywise(expr: Basic) -> bool:
    is_opaque = mixes_classes(expr) or isinstance(expr, Binder | Named)
    return is_vector(expr) and not is_opaque and bool(expr.args)


def _at(expr: Basic, position: int) -> Basic:
    """Return one entry of ``expr``, and leave its aggregates as they are."""
    if isinstance(expr, Within) and expr.args[1].is_Integer and expr.args[2].is_Integer:
        body, first, last = expr.args
        return _at(body, position) if first <= position <= last else S.Zero
    if _is_entrywise(expr):
        return rebuilt(expr, lambda arg: _at(arg, position))
    if isinstance(expr, Binder | Named) and is_vector(expr):
        return Expr.__new__(Entry, expr, S(position))  # Unreduced, so that it keeps one name.
    return Entry(expr, position) if is_vector(expr) else expr
