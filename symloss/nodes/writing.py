"""Write the classes out, at a fixed number of them."""

from __future__ import annotations

from functools import cache

from sympy import Basic, Expr, Integer, Piecewise, S

from symloss.nodes.base import Node, Writer, is_vector, rebuilt
from symloss.nodes.cases import piecewise
from symloss.nodes.symbols import INDEX, N, Vector


def write_out(expr: Expr, n: int) -> Expr:
    """Return a scalar ``expr`` in coordinates, with no aggregate and no named subterm."""
    return _writer(n)(expr, 1)


def write_entries(expr: Expr, n: int) -> tuple[Expr, ...]:
    """Return the ``n`` entries of ``expr`` in coordinates. A scalar is repeated."""
    write = _writer(n)
    return tuple(write(expr, position) for position in range(1, n + 1))


def _writer(n: int) -> Writer:
    def write(node: Basic, position: int) -> Basic:
        return visit(node, position if is_vector(node) else 1)

    @cache
    def visit(node: Basic, position: int) -> Basic:
        if node == N:
            return Integer(n)
        if isinstance(node, Vector):
            return Integer(position) if node == INDEX else node.at(position)
        if isinstance(node, Node):
            return node.written_out(write, position, n)
        if isinstance(node, Piecewise):
            # A piece that is not taken may be undefined, so it is not written.
            tests = [(piece, write(condition, position)) for piece, condition in node.args]
            taken = next((k for k, (_, test) in enumerate(tests) if test is S.true), len(tests))
            live = [(piece, test) for piece, test in tests[: taken + 1] if test is not S.false]
            return piecewise(*((write(p, position), test) for p, test in live))
        return rebuilt(node, lambda arg: write(arg, position))

    return write
