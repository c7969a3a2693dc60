"""A root or a program as a solver sees it: one template, and a row of inputs for each problem."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from itertools import chain
from typing import Any

import mpmath
import numpy as np
from sympy import Basic, Eq, Expr, Piecewise, Symbol, exp
from sympy.functions.elementary.hyperbolic import HyperbolicFunction

from symloss.nodes.base import Node, contains, is_vector, owner, rebuilt, subexpressions, symbols_of
from symloss.nodes.entries import Named, Stack, Within
from symloss.nodes.evaluation import Evaluator
from symloss.nodes.solving.effort import solving
from symloss.nodes.substitution import Binder
from symloss.nodes.symbols import INDEX, N, Vector

DEPTH = 1100
"""Where a problem cancels, its solution is followed beyond floats, to 2 to minus this power."""

_MOST_REMEMBERED_INPUTS = 4096
_WIDEST_SPREAD = 2200
_EXPONENTIALS = (exp, HyperbolicFunction)
_GUESSES: ContextVar[dict[Any, Any]] = ContextVar("guesses")


@dataclass(frozen=True)
class Template:
    """A problem in which a symbol stands for each part that is free of the bound variable.

    Those parts are worked out once, and problems that differ only in them share their derivatives.
    """

    problem: Any
    symbols: tuple[Symbol, ...]
    entrywise: bool
    """Whether it is a scalar problem that each class poses for itself."""


@lru_cache(maxsize=512)
def template_of(problem: Binder) -> tuple[Template, tuple[Expr, ...]]:
    """Return the template of ``problem``, and the expression that each symbol stands for."""
    entrywise = is_vector(problem) and not isinstance(problem.bound, Vector)
    inputs: dict[Expr, Symbol] = {}
    exact = _constants(problem)

    def is_input(node: Basic, bound: frozenset[Symbol]) -> bool:
        if not isinstance(node, Expr) or any(owner(s) in bound for s in symbols_of(node)):
            return False
        if node in exact:
            return False
        if isinstance(node, Binder) and not isinstance(problem.bound, Vector):
            return True
        # A program may have its own number of classes.
        return entrywise or not (node == N or (is_vector(node) and INDEX in symbols_of(node)))

    def named(node: Expr) -> Expr:
        kind = Vector if is_vector(node) and not entrywise else Symbol
        symbol = kind(f"_input{len(inputs):03}_", real=True)
        return node if node.is_Atom and node.is_number else inputs.setdefault(node, symbol)

    @cache
    def visit(node: Basic, bound: frozenset[Symbol]) -> Basic:
        if isinstance(node, Binder) and (not bound or not is_input(node, bound)):
            inner = bound | {node.bound}
            return rebuilt(node, lambda arg: visit(arg, inner))
        if is_input(node, bound):
            return named(node)
        if isinstance(node, Named):
            return visit(node.body, bound)
        if entrywise and isinstance(node, Stack | Within):
            return visit(_by_cases(node), bound)
        if node.is_Add or node.is_Mul:
            fixed = node.func(*(arg for arg in node.args if is_input(arg, bound)))
            moving = (visit(arg, bound) for arg in node.args if not is_input(arg, bound))
            return node.func(named(fixed), *moving)
        return rebuilt(node, lambda arg: visit(arg, bound))

    general = visit(problem, frozenset())
    return Template(general, tuple(inputs.values()), entrywise), tuple(inputs)


def _constants(problem: Binder) -> set[Basic]:
    """Return the parts that stay exact, as a problem is solved in more digits than its inputs have.

    Rounded, the apex of a cone would leave the simplex, and ``acos(pi * (1/pi))`` its domain.
    """
    opaque = Binder if isinstance(problem.bound, Vector) else Node
    parts = (part for part in subexpressions(problem.args[1]) if symbols_of(part) <= {N, INDEX})
    fixed = (part for part in parts if opaque is Binder or not symbols_of(part))
    return {part for part in fixed if not contains(part, opaque)}


def _by_cases(node: Stack | Within) -> Expr:
    if isinstance(node, Stack):
        return Piecewise(*((entry, Eq(INDEX, k)) for k, entry in enumerate(node.args, start=1)))
    body, first, last = node.args
    return Piecewise((body, (first <= INDEX) & (last >= INDEX)), (0, True))


@contextmanager
def kept_guesses() -> Iterator[dict[Any, Any]]:
    """Keep the solutions that are found within this block: they are the next ones' start."""
    token = _GUESSES.set(_GUESSES.get({}))
    try:
        yield _GUESSES.get()
    finally:
        _GUESSES.reset(token)


def spread_of(expr: Basic, *inputs: Iterable[Any]) -> int:
    """Return the bits that it takes to see the least constant or input beside the greatest."""
    constants = (mpmath.mpf(c.p) / c.q for c in subexpressions(expr) if c.is_Rational)
    # A constant such as tanh(200) is 1, but for an exponentially small part.
    rates = (node.args[0] for node in subexpressions(expr) if isinstance(node, _EXPONENTIALS))
    tails = (mpmath.exp(-2 * abs(mpmath.mpf(c.p) / c.q)) for c in rates if c.is_Rational)
    numbers = chain(constants, tails, *inputs)
    sizes = [0, *(mpmath.mag(number) for number in numbers if 0 < abs(number) < mpmath.inf)]
    return min(max(sizes) - min(sizes), _WIDEST_SPREAD)


class Batch:
    """The problems that a template poses at some inputs, shaped as for an ``Evaluator``."""

    def __init__(self, template: Template, inputs: Sequence[Any], n: int, precise: bool) -> None:
        self.template, self.n, self.precise = template, n, precise
        if template.entrywise:
            inputs = [np.broadcast_to(part, (*part.shape[:-1], n))[..., None] for part in inputs]
        self.shape = np.broadcast_shapes(*(part.shape[:-1] for part in inputs))
        self.count = math.prod(self.shape)
        self.inputs = [self._flat(part) for part in inputs]
        self._rows: Any = None
        self._selected: list[Any] = []

    def _flat(self, part: Any) -> Any:
        width = part.shape[-1]
        is_shared = part.size == width
        return (part if is_shared else np.broadcast_to(part, (*self.shape, width))).reshape(
            -1, width
        )

    @cached_property
    def spread(self) -> int:
        """The spread of all the numbers in the problems."""
        return spread_of(self.template.problem, *(part.flat for part in self.inputs))

    def at(self, rows: Any, values: Mapping[Symbol, Any]) -> Evaluator:
        """Return an evaluator for the problems numbered ``rows`` that knows ``values`` too."""
        inputs = dict(zip(self.template.symbols, self.inputs_at(rows), strict=True))
        return Evaluator({**inputs, **values}, self.n, precise=self.precise)

    def inputs_at(self, rows: Any) -> list[Any]:
        """Return the inputs of the problems numbered ``rows``. A shared one keeps its one row."""
        if rows is not self._rows:
            whole = len(rows) == self.count and (rows == np.arange(self.count)).all()
            self._rows = rows
            self._selected = [a if whole or len(a) == 1 else a[rows] for a in self.inputs]
        return self._selected

    def converted(self, precise: bool, rows: Any = None) -> Batch:
        """Return these problems, or some of them, in floats or in mpmath numbers."""
        convert = Evaluator({}, self.n, precise=precise).array
        inputs = self.inputs if rows is None else self.inputs_at(np.asarray(rows))
        flat = replace(self.template, entrywise=False)
        return Batch(flat, list(map(convert, inputs)), self.n, precise)

    def shaped(self, results: Any) -> Any:
        """Give the leading axes of the inputs to results that have one row a problem."""
        width = () if self.template.entrywise else results.shape[1:] or (1,)
        return results.reshape((*self.shape, *width))

    def solved(self, solve: Callable[[Batch], Any]) -> Any:
        """Return ``solve(self)``, unless the solvers within it take too many steps."""
        with kept_guesses(), solving(self.count, self.n, lambda: self.spread):
            return self.remembered(solve)

    def remembered(self, solve: Callable[[Batch], Any]) -> Any:
        """Return ``solve(self)``. An exact value holds many copies, so small ones are kept."""
        entries = sum(part.size for part in self.inputs)
        if not (self.count and entries <= _MOST_REMEMBERED_INPUTS):
            return solve(self)
        inputs = tuple(tuple(map(tuple, part)) for part in self.inputs)
        bits = mpmath.mp.prec if self.precise else None
        return _remembered(solve, replace(self.template, entrywise=False), inputs, self.n, bits)


@lru_cache(maxsize=256)
def _remembered(solve: Any, template: Template, inputs: Any, n: int, bits: int | None) -> Any:
    arrays = [np.array(part, dtype=object if bits else float) for part in inputs]
    return solve(Batch(template, arrays, n, precise=bool(bits)))
