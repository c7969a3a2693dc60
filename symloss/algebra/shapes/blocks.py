"""Risks that see a block of classes only through one number, or do not see it at all."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sympy import Add, Basic, Expr, Mul, S, Symbol, factor_terms
from sympy.utilities.iterables import connected_components

from symloss.algebra.decide import is_nonnegative, sign_of
from symloss.algebra.given import Given
from symloss.algebra.homogeneity import degree
from symloss.algebra.shapes.spelling import with_forms, with_linear_forms, written
from symloss.algebra.shapes.terms import terms_of, total
from symloss.algebra.terms import coordinates_in, size
from symloss.nodes import Coordinate, Extremum, P, mapped, subexpressions, substitute

SEARCH_BUDGET = 3000
"""The number of sets of classes that are tried as a block, times the size of the risk."""

Block = tuple[Coordinate, ...]


@dataclass(frozen=True)
class Nesting:
    """A risk is ``outer(inner(block), others)``, with both extended 1-homogeneously.

    Each is written in classes of its own, counted from 1. With no ``inner`` the risk ignores the
    block, and is ``outer(others)``.
    """

    block: tuple[int, ...]
    others: tuple[int, ...]
    inner: Expr | None
    outer: Expr


def match_nesting(expr: Expr, given: Given) -> Nesting | None:
    """Recognise ignored classes, merged classes, or a homogeneous part in classes of its own."""
    full = written(expr, given)
    if full is None or given.n is None or given.n == 2:
        return None
    linear = with_linear_forms(full, given.n)
    forms = dict.fromkeys((linear, with_forms(full, given.n), factor_terms(linear)))
    return next(filter(None, (_nesting(form, given.n, given) for form in forms)), None)


def _nesting(form: Expr, n: int, given: Given) -> Nesting | None:
    classes = P.coordinates(n)
    homogeneous = degree(form, P) == 1
    seen = coordinates_in(form)
    if homogeneous and 1 < len(seen) < n:
        unseen = [p for p in classes if p not in seen]
        return Nesting(_positions(unseen), _positions(seen), None, _renumbered(form, seen))
    for block in _candidates(form, n):
        split = (_factored(form, block, given) if homogeneous else None) or _merged(form, block)
        if split is not None:
            others = [p for p in classes if p not in block]
            inner, outer = _renumbered(split[0], block), _renumbered(split[1], [block[0], *others])
            return Nesting(_positions(block), _positions(others), inner, outer)
    return None


def _positions(coordinates: Sequence[Coordinate]) -> tuple[int, ...]:
    return tuple(coordinate.position for coordinate in coordinates)


def _renumbered(expr: Expr, coordinates: Sequence[Coordinate]) -> Expr:
    return substitute(expr, dict(zip(coordinates, P.coordinates(len(coordinates)), strict=True)))


def _candidates(form: Expr, n: int) -> list[Block]:
    """Return the sets of classes that a subexpression, or a chain of its arguments, names."""
    blocks = {block for node in subexpressions(form) for block in _linked(node)}
    blocks |= {tuple(p for p in P.coordinates(n) if p not in block) for block in blocks}
    proper = [block for block in blocks if 1 < len(block) < n]
    return sorted(proper, key=lambda block: (-len(block), _positions(block)))[
        : SEARCH_BUDGET // size(form)
    ]


def _linked(node: Basic) -> Iterator[Block]:
    named = coordinates_in(node)
    yield tuple(named)
    groups = [coordinates_in(arg) for arg in node.args]
    edges = [(group[0], other) for group in groups for other in group[1:]]
    for component in connected_components((named, edges)):
        yield tuple(p for p in named if p in component)


def _merged(form: Expr, block: Block) -> tuple[Expr, Expr] | None:
    """Let the block's first class hold its sum, and see whether the others drop out."""
    first, *others = block
    outer = total(terms_of(substitute(form, {first: first - Add(*others)})))
    return None if set(others) & set(coordinates_in(outer)) else (Add(*block), outer)


def _factored(form: Expr, block: Block, given: Given) -> tuple[Expr, Expr] | None:
    """Write the parts that lie within a block as powers of one non-negative function.

    Return that function, and the risk with the block's first class standing for it.
    """
    parts: dict[Expr, Symbol] = {}
    skeleton = _without_parts(form, set(block), parts)
    degrees = [degree(part, P) or S.Zero for part in parts]
    if not all(sign_of(power, given) for power in degrees):
        return None
    ones = dict.fromkeys(block, S.One)
    base = next(iter(parts))
    side = next((side for side in (1, -1) if is_nonnegative(side * base, given)), None)
    if side is None:
        return None
    inner = (side * base) ** (1 / degrees[0])
    unit = substitute(inner, ones)
    values = {parts[base]: side * block[0] ** degrees[0]}
    for part, power in list(zip(parts, degrees, strict=True))[1:]:
        scale = substitute(part, ones) / unit**power
        if terms_of(part - scale * inner**power):
            return None
        values[parts[part]] = scale * block[0] ** power
    return inner, substitute(skeleton, values)


def _without_parts(node: Basic, block: set[Coordinate], parts: dict[Expr, Symbol]) -> Basic:
    """Put a symbol, kept in ``parts``, for each largest part that lies within the block."""

    def is_inside(part: Basic) -> bool:
        return set() < set(coordinates_in(part)) <= block

    if isinstance(node, Expr) and is_inside(node):
        return parts.setdefault(node, Symbol(f"part{len(parts)}_", real=True))
    inside = [arg for arg in node.args if is_inside(arg)]
    if isinstance(node, Add | Mul | Extremum) and inside:
        args = [node.func(*inside), *(arg for arg in node.args if arg not in inside)]
        return node.func(*(_without_parts(arg, block, parts) for arg in args))
    return mapped(node, lambda arg: _without_parts(arg, block, parts))
