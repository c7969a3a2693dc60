"""How an expression depends on ``P``: affinely, or through one inner part."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache, lru_cache

from sympy import Add, Basic, Expr, Mul

from symloss.nodes import (
    Entry,
    P,
    RunningSum,
    Stack,
    SumOver,
    Within,
    depends_on,
    mapped,
    mixes_classes,
    split_factors,
)


def moves(expr: Basic) -> bool:
    """Say whether ``expr`` depends on ``P``."""
    return depends_on(expr, P)


def split_fixed(term: Expr) -> tuple[Expr, Expr]:
    """Split a product into the factors that do not depend on ``P``, and those that do."""
    return split_factors(term, moves)


@lru_cache(maxsize=1 << 12)
def is_affine(expr: Expr) -> bool:
    """Say whether ``expr`` is, as written, a linear function of ``P`` plus a constant."""
    if expr.is_Symbol or not moves(expr):
        return True
    if isinstance(expr, Add | Stack):
        return all(map(is_affine, expr.args))
    if isinstance(expr, Mul | SumOver | RunningSum | Within | Entry):
        first, *others = filter(moves, expr.args)
        return not others and (expr.is_Mul or first == expr.args[0]) and is_affine(first)
    return False


def replaced(expr: Basic, parts: Mapping[Expr, Expr]) -> Expr:
    """Replace subexpressions, but not inside aggregates, where an entry means every entry."""

    @cache
    def visit(node: Basic) -> Basic:
        if node in parts:
            return parts[node]
        return node if mixes_classes(node) else mapped(node, visit)

    return visit(expr)


@lru_cache(maxsize=1 << 12)
def leaves(expr: Basic) -> tuple[Expr, ...]:
    """Return the parts that depend on ``P``, and of which ``expr`` is an entrywise function."""
    if not moves(expr):
        return ()
    if expr.is_Symbol or mixes_classes(expr):
        return (expr,)
    return tuple(dict.fromkeys(leaf for arg in expr.args for leaf in leaves(arg)))


def inner_parts(expr: Expr, variable: Expr) -> Iterator[tuple[Expr, Expr]]:
    """Yield each way to write ``expr`` as ``outer(inner)``, with the smallest inner part first."""
    path: list[Basic] = [expr]
    while not (path[-1].is_Symbol or mixes_classes(path[-1])):
        path.append(next(filter(moves, path[-1].args)))
    for inner in reversed(path):
        if isinstance(inner, Expr) and len(leaves(inner)) == len(leaves(expr)):
            outer = replaced(expr, {inner: variable})
            if not moves(outer):
                yield outer, inner
