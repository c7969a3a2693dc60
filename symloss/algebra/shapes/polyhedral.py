"""Minima of linear forms."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce

from sympy import Abs, Expr, Rational, S, default_sort_key

from symloss.algebra.decide import sign_of
from symloss.algebra.given import Given
from symloss.algebra.shapes.coefficients import settled
from symloss.algebra.shapes.separable import split_linear
from symloss.algebra.shapes.spelling import affine_row, opened, written
from symloss.algebra.shapes.terms import terms_of
from symloss.errors import SymlossError
from symloss.exact.conversions import to_fraction
from symloss.exact.polyhedra import antipolar_rows
from symloss.nodes import ExtremeOver, Extremum, Maximum, P, Stack, is_vector

Row = tuple[Expr, ...]

MOST_ROWS = 512
"""A risk that is a minimum of more linear forms than this is not listed as one."""

MOST_CORNERS = 64
"""A formula with more linear pieces than this is left to the program."""


@dataclass(frozen=True)
class LeastEntry:
    """``<linear, p> + min(weights * p)``. With negative weights it subtracts a largest entry."""

    linear: Expr
    weights: Expr


def match_least_entry(expr: Expr, given: Given) -> LeastEntry | None:
    """Recognise a linear form plus a least or greatest weighted entry, as 0/1 loss has."""
    return _from_aggregate(opened(expr), given) or _from_rows(match_rows(expr, given), given)


@lru_cache(maxsize=256)
def match_rows(expr: Expr, given: Given) -> tuple[Row, ...] | None:
    """Return linear forms whose minimum is the risk, at fixed n. Some may be redundant."""
    full = written(expr, given)
    rows = None if full is None else _rows(full, given)
    return None if rows is None else tuple(sorted(rows, key=default_sort_key))


def corners_of(rows: Sequence[Sequence[Expr]] | None) -> list[Row] | None:
    """Return the vertices of ``{q >= 0: rows q >= 1}``, if they are rational and few."""
    if rows is None or not all(entry.is_Rational for row in rows for entry in row):
        return None
    try:
        vertices = antipolar_rows([[to_fraction(entry) for entry in row] for row in rows])
    except SymlossError:  # There are too many to list.
        return None
    return [tuple(map(Rational, v)) for v in vertices] if len(vertices) <= MOST_CORNERS else None


def _from_aggregate(expr: Expr, given: Given) -> LeastEntry | None:
    linear, rest = split_linear(expr, given)
    if len(rest) != 1:
        return None
    ((kernel, scale),) = rest.items()
    if not isinstance(kernel, ExtremeOver) or sign_of(scale, given) != -kernel.sign:
        return None
    body = terms_of(kernel.body)
    offset = body.get(S.One, S.Zero)
    if body.keys() - {S.One} != {P} or is_vector(offset):
        return None
    return LeastEntry(settled(linear + scale * offset, given), settled(scale * body[P], given))


def _from_rows(rows: tuple[Row, ...] | None, given: Given) -> LeastEntry | None:
    """Find the linear form from which each of n rows departs in an entry of its own."""
    if rows is None or len(rows) != given.n:
        return None
    columns = list(zip(*rows, strict=True))
    if given.n == 2:
        # Either row could be the one that departs, so take the form below both.
        signs = [sign_of(first - second, given) for first, second in columns]
        if set(signs) != {1, -1}:
            return None
        linear = [column[sign == 1] for column, sign in zip(columns, signs, strict=True)]
    else:
        linear = [max(column, key=column.count) for column in columns]
    departures = [[k for k, entry in enumerate(row) if entry != linear[k]] for row in rows]
    if sorted(departures) != [[k] for k in range(len(rows))]:
        return None
    weights = {k: row[k] - linear[k] for row, (k,) in zip(rows, departures, strict=True)}
    return LeastEntry(Stack(*linear), Stack(*(weights[k] for k in sorted(weights))))


def _rows(expr: Expr, given: Given) -> set[Row] | None:
    n = given.n or 0
    summands: list[set[Row] | None] = [{(S.Zero,) * n}]
    for kernel, coefficient in terms_of(expr).items():
        row = affine_row(coefficient * kernel, n)
        summands.append(_kink_rows(kernel, coefficient, given) if row is None else {row})
        if summands[-1] is None:
            return None
    return reduce(_summed, summands)


def _kink_rows(kernel: Expr, scale: Expr, given: Given) -> set[Row] | None:
    if isinstance(kernel, Abs):
        kernel = Maximum(kernel.args[0], -kernel.args[0])
    if not isinstance(kernel, Extremum) or sign_of(scale, given) != -kernel.sign:
        return None
    rows: set[Row] = set()
    for piece in kernel.args:
        found = _rows(scale * piece, given)
        if found is None:
            return None
        rows |= found
    return rows


def _summed(left: set[Row] | None, right: set[Row] | None) -> set[Row] | None:
    if left is None or right is None or len(left) * len(right) > MOST_ROWS:
        return None
    return {tuple(a + b for a, b in zip(r, s, strict=True)) for r in left for s in right}
