"""The comparisons that pick a piece of a formula, and the rows in which floats cannot decide them.

Two pieces may be equal in floats for two reasons. The row may lie on their kink, and then they tie.
Or what parts them may be too small to show, as a tiny entry is. Only a kink is left when the input
is jogged.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sympy import Abs, Basic, Expr, Piecewise, S, default_sort_key, sign

from symloss import nodes
from symloss.algebra.kinks import switches
from symloss.export.arrays import terms
from symloss.export.arrays.lowering.plain import Lowering, differing_parts, extremum
from symloss.export.arrays.rewrites.rounding import size_of_error
from symloss.export.arrays.rewrites.watching import any_of
from symloss.export.arrays.terms import CLASSES, ONE, ZERO, Term, apply, where
from symloss.export.arrays.walking import replaced

Contest = tuple[Term, ...]
"""Pieces, of which the largest wins. A lone one is a vector, whose classes are the rivals."""

_IN_VALUES = (nodes.Lead, nodes.Share, nodes.Indicator, sign, Piecewise)
_IN_SLOPES = (nodes.Extremum, nodes.ExtremeOver, Abs)


def contests_in(expr: Expr, lower: Lowering, *, is_differentiable: bool) -> list[Contest]:
    """Return those at which ``expr``, or its slope, may jump. Those of a solver are its own."""
    kinds = _IN_VALUES + _IN_SLOPES * is_differentiable
    kinks = (node for node in nodes.subexpressions(nodes.unnamed(expr)) if isinstance(node, kinds))
    known = {nodes.N, nodes.INDEX, *lower.values}
    found = (
        tuple(map(lower, pieces))
        for pieces in dict.fromkeys(pieces for kink in kinks for pieces in _rivals(kink))
        if not all(map(_is_one_entry, pieces))
        and all(nodes.owner(s) in known for piece in pieces for s in nodes.symbols_of(piece))
        and not any(nodes.contains(piece, nodes.Binder) for piece in pieces)
    )
    return [contest for contest in found if any(piece.varies for piece in contest)]


def _rivals(kink: Basic) -> Iterator[tuple[Expr, ...]]:
    """Yield the pieces of each comparison, as they are compared."""
    if isinstance(kink, nodes.Share | nodes.Lead):
        yield tuple(sorted(differing_parts(kink), key=default_sort_key))
    elif isinstance(kink, nodes.Extremum | nodes.ExtremeOver):
        yield tuple(kink.sign * piece for piece in kink.args)
    else:
        for gap in switches(kink):
            first, rest = gap.as_two_terms() if gap.is_Add else (gap, S.Zero)
            yield (first, -rest) if _is_one_entry(first) and _is_one_entry(rest) else (gap, S.Zero)


def _is_one_entry(piece: Expr) -> bool:
    """Say whether it is a multiple of one entry at most, and so cannot round another away."""
    moving = nodes.split_factors(piece, _has_point)[1]
    return moving.is_Atom or (isinstance(moving, nodes.ExtremeOver) and _is_one_entry(moving.body))


def _has_point(expr: Expr) -> bool:
    return any(nodes.depends_on(expr, point) for point in (nodes.P, nodes.Q, nodes.X))


def too_close(contests: Sequence[Contest], point: Term) -> Term:
    """Find the rows in which a rival is within rounding error of the winner."""
    return any_of(_is_close(contest, point) for contest in contests)


def undecided(is_close: Term, inputs: Sequence[Term]) -> Term:
    """Keep those of the rows that are too close which lie on no kink."""
    phases = (k * (CLASSES * CLASSES if term.vector else ONE) for k, term in enumerate(inputs, 1))
    jogged = {term: apply("jogged", term, at) for term, at in zip(inputs, phases, strict=True)}
    return is_close & replaced(is_close, jogged)


def _is_close(pieces: Contest, point: Term) -> Term:
    sizes = [size_of_error(piece, point) for piece in pieces]
    if len(pieces) == 2:
        return apply("above", _within(pieces[0] - pieces[1], terms.add(*sizes)), ZERO)
    pairs = list(zip(pieces, sizes, strict=True))
    if len(pieces) == 1:
        top = apply("largest", *pieces)
        of_top = apply("largest", where(pieces[0] >= top, sizes[0], ZERO))
        count = apply("total", _within(top - pieces[0], of_top + sizes[0]))
    else:
        top = extremum(1, list(pieces))
        of_top = extremum(1, [where(piece >= top, size, ZERO) for piece, size in pairs])
        count = terms.add(*(_within(top - piece, of_top + size) for piece, size in pairs))
    return apply("above", count, ONE)


def _within(gap: Term, size: Term) -> Term:
    """Return 1 where ``gap`` may be rounding error alone, and 0 elsewhere."""
    return apply("indicator", apply("==", apply("flushed", gap, size), ZERO) & (size > ZERO))
