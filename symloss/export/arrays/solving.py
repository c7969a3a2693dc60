"""Roots and optima in an array program: sub-programs, handed to the numeric solvers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from symloss.export.arrays.terms import CLASSES, Term, call
from symloss.nodes import INDEX, Binder, Evaluator, N, Root, is_vector, owner, symbols_of
from symloss.nodes.root import slope_of
from symloss.numeric.roots import find_roots

if TYPE_CHECKING:
    from symloss.export.arrays.lowering import Lowering


def lower_unsolved(node: Binder, lower: Lowering) -> Term:
    """Return the term for a ``Root``, an ``Optimum`` or an ``Argmax``."""
    if isinstance(node, Root):
        residual, captured = lower.function("residual", node.bound, node.residual, slope_of(node))
        ends = lower(node.lower), lower(node.upper)
        return call(root_of, residual, CLASSES, *ends, *captured, vector=is_vector(node))
    symbols = sorted({owner(s) for s in symbols_of(node)} - {INDEX, N}, key=str)

    def solve(xp: Any, index: Any, *values: Any) -> Any:
        return Evaluator(dict(zip(symbols, values, strict=True)), len(index))(node)

    solve.__name__ = f"solve_{type(node).__name__.lower()}_{hash(node) % 10**9}"
    return call(solve, CLASSES, *map(lower, symbols), vector=is_vector(node))


def root_of(xp: Any, residual: Any, index: Any, lower: Any, upper: Any, *captured: Any) -> Any:
    """Solve ``residual(xp, n, index, t, *captured)``, which gives a value and a slope, for t."""
    n = np.float64(len(index))
    probe = residual(np, n, index, np.ones((1, 1)), *captured)[0]
    shape = np.broadcast_shapes(np.shape(probe), np.shape(lower), np.shape(upper))
    t = np.ones(shape)

    def values(guesses: Any, rows: Any) -> Any:
        t.flat[rows] = guesses
        parts = residual(np, n, index, t, *captured)
        return tuple(np.broadcast_to(part, shape).reshape(-1)[rows] for part in parts)

    ends = (np.broadcast_to(end, shape).astype(float).reshape(-1) for end in (lower, upper))
    return find_roots(values, *ends).reshape(shape)
