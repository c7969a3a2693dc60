"""Substitution that respects vectors and bound variables."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Mapping
from functools import cache, lru_cache
from typing import Any

from sympy import Basic, Expr, S, Symbol

from symloss.nodes.base import Node, depends_on, owner, rebuilt, subexpressions, symbols_of
from symloss.nodes.entries import Entry, Named
from symloss.nodes.symbols import Coordinate, Vector

_fresh_numbers = itertools.count()


def fresh(like: Symbol) -> Any:
    """Return a new symbol or vector with the assumptions of ``like``: a ``Dummy`` for either."""
    kind = Vector if isinstance(like, Vector) else Symbol
    # Padding keeps the order of names, and so of sympy's terms, the same in every run.
    return kind(f"_{next(_fresh_numbers):012}_", **like._assumptions_orig)


class Binder(Node):
    """A node whose first argument is a variable that is bound in the others.

    Pass any symbol as the variable. It is renamed for its height, one more than that of any
    binder inside, so that equal problems compare equal and no name is ever shadowed.
    """

    def __new__(cls, variable: Symbol, *parts: Any) -> Expr:
        parts = tuple(S(part) for part in parts)
        if not variable.name.startswith("_t"):
            # A solver differentiates the body of a problem, in which its variable is then free.
            taken = _names_in(parts)
            above = itertools.count(1 + max(map(_height_of, parts)))
            height = next(k for k in above if f"_t{k}_" not in taken)
            kind = Vector if isinstance(variable, Vector) else Symbol
            bound = kind(f"_t{height}_", **variable._assumptions_orig)
            variable, parts = bound, tuple(substitute(part, {variable: bound}) for part in parts)
        return super().__new__(cls, variable, *parts)

    @property
    def bound(self) -> Symbol:
        return self.args[0]

    @property
    def height(self) -> int:
        return int(self.bound.name[2:-1])

    @property
    def free_symbols(self) -> set[Symbol]:
        return set(symbols_of(self))

    def opened(self) -> tuple[Any, ...]:
        """Return the arguments, with a fresh symbol for the bound variable."""
        variable = fresh(self.bound)
        return variable, *(substitute(part, {self.bound: variable}) for part in self.args[1:])

    def mapped(self, change: Callable[[Expr], Expr]) -> Expr:
        """Apply ``change`` under the binder, without capturing the bound variable."""
        variable, *parts = self.opened()
        return self.func(variable, *map(change, parts))

    def _eval_subs(self, old: Expr, new: Expr) -> Expr:
        return self.mapped(lambda part: part._subs(old, new))


@lru_cache(maxsize=1 << 14)
def _height_of(expr: Basic) -> int:
    """Return the height of the highest binder in ``expr``, or 0 if there is none."""
    own = expr.height if isinstance(expr, Binder) else 0
    return max([own, *map(_height_of, expr.args)])


def depth_of(expr: Basic, variable: Symbol) -> int:
    """Return how deeply the problems that depend on ``variable`` lie within each other."""
    problems = (node for node in subexpressions(expr) if isinstance(node, Binder))
    return max((node.height for node in problems if depends_on(node, variable)), default=0)


def _names_in(parts: Iterable[Basic]) -> set[str]:
    return {owner(symbol).name for part in parts for symbol in symbols_of(part)}


def _needs_renaming(binder: Binder, values: Mapping[Symbol, Any]) -> bool:
    """Say whether ``values`` could meet the binder's variable, or make the binder higher."""
    parts = [S(part) for pair in values.items() for part in pair]
    clashes = not _names_in(parts).isdisjoint(f"_t{k}_" for k in range(1, binder.height + 1))
    return clashes or any(map(_height_of, parts))


def mapped(expr: Basic, change: Callable[[Any], Any]) -> Any:
    """Apply ``change`` to each argument of ``expr``. Every rewriting pass recurses through this."""
    return expr.mapped(change) if isinstance(expr, Binder) else rebuilt(expr, change)


def substitute(expr: Basic, values: Mapping[Symbol, Any]) -> Any:
    """Replace symbols, all at once. Replacing a vector replaces its coordinates too."""

    @cache
    def visit(node: Basic) -> Basic:
        if not any(s in values or owner(s) in values for s in symbols_of(node)):
            return node
        if node in values:
            return S(values[node])
        if isinstance(node, Coordinate):
            return Entry(values[node.vector], node.position)
        if isinstance(node, Binder) and not _needs_renaming(node, values):
            # Renaming at every level would cost time exponential in the depth.
            found = rebuilt(node, visit)
            is_lower = 1 + max(map(_height_of, found.args)) < node.height
            return found.mapped(S) if is_lower else found
        return mapped(node, visit)

    return visit(expr)


@lru_cache(maxsize=1 << 14)
def unnamed(expr: Expr) -> Expr:
    """Return ``expr`` with each ``Named`` subterm replaced by its body."""
    return unnamed(expr.body) if isinstance(expr, Named) else rebuilt(expr, unnamed)
