"""Expressions as users are given them: plain symbols, stock nodes, and a wrapper for the rest."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache
from itertools import count
from typing import Any

from sympy import (
    Add,
    Basic,
    Eq,
    Expr,
    Function,
    Heaviside,
    ImmutableMatrix,
    Lambda,
    Max,
    Min,
    Piecewise,
    S,
    Subs,
    Symbol,
    Tuple,
    numbered_symbols,
    preorder_traversal,
)

from symloss.errors import SymlossError
from symloss.nodes.aggregates import Aggregate, RunningSum, SumOver
from symloss.nodes.base import Node, contains, is_vector, owner, rebuilt, subexpressions, symbols_of
from symloss.nodes.calculus import differential
from symloss.nodes.centring import centred
from symloss.nodes.entries import Named, Stack, Within
from symloss.nodes.kinks import Extremum, Indicator, Lead, Maximum, Minimum
from symloss.nodes.numbers import ROUNDS_TO_ONE, with_close_logs
from symloss.nodes.optimum import Optimum, Program
from symloss.nodes.restated import Restated
from symloss.nodes.root import Root
from symloss.nodes.substitution import Binder, substitute, unnamed
from symloss.nodes.symbols import INDEX, Coordinate, N, Vector, parameter, vector_parameter
from symloss.nodes.unsolved import Unsolved, settled_value
from symloss.nodes.writing import write_entries, write_out

_PLAIN_N = Symbol("n")
_COORDINATE_NAME = re.compile(r"(.*\D)([1-9]\d*)")


class Sized(Expr):
    """``Sized(body, n, per_class)``: an index-free ``body``, over ``n`` classes.

    Once n is a number, ``doit`` writes the classes out: as a column, if it is ``per_class``.
    """

    is_commutative = True

    def __new__(cls, body: Expr, n: Any, per_class: Any = False) -> Expr:
        n = S(n)
        if n.is_number and not (n.is_Integer and n >= 2):
            raise SymlossError(f"The number of classes is a whole number, at least 2, not {n}.")
        return Expr.__new__(cls, S(body), n, S(per_class))

    @property
    def body(self) -> Expr:
        return self.args[0]

    @property
    def size(self) -> int | None:
        """The number of classes, if it is fixed."""
        return int(self.args[1]) if self.args[1].is_Integer else None

    @property
    def per_class(self) -> bool:
        return self.args[2] is S.true

    @property
    def vectors(self) -> dict[str, Vector]:
        """The free vectors, by name."""
        return {s.name: s for s in symbols_of(self.body) - {INDEX} if isinstance(s, Vector)}

    @property
    def free_symbols(self) -> set[Symbol]:
        found = set(symbols_of(self.body) - {INDEX}) | self.args[1].free_symbols
        if self.size is None:
            return found
        entries = {Symbol(f"{name}{k + 1}") for name in self.vectors for k in range(self.size)}
        return found.difference(self.vectors.values()) | entries

    @property
    def is_number(self) -> bool:
        return not (self.per_class or self.size is None or symbols_of(self.body) - {INDEX})

    def doit(self, **hints: Any) -> Any:
        n = self.size
        if n is None or (self.is_number and contains(self.body, Unsolved)):
            return self
        body = unexposed(self)
        if self.per_class:
            return ImmutableMatrix([self._exposed(entry) for entry in write_entries(body, n)])
        return self._exposed(write_out(body, n))

    def _exposed(self, expr: Expr, per_class: bool = False) -> Expr:
        """Expose what was made from the body, with the very symbols that a user put into it."""
        own = (s for s in symbols_of(self.body) if not isinstance(s, Vector | Coordinate))
        changed = {Symbol(s.name): s for s in own if s != Symbol(s.name)}
        return exposed(expr, self.size, {}, per_class).xreplace(changed)

    def diff(self, *symbols: Any, **options: Any) -> Expr:
        # Sympy would list every coordinate first; and while n is a symbol, find none and answer 0.
        if not symbols or type(symbols[0]) is not Symbol or options.get("evaluate") is False:
            return super().diff(*symbols, **options)
        first, *rest = map(S, symbols)
        if rest and rest[0].is_Integer:
            orders = [*[first] * rest[0], *rest[1:]]
            return self.diff(*orders) if orders else self
        changed = self._eval_derivative(first)
        if changed is None:
            return super().diff(*symbols, **options)
        return changed.diff(*rest) if rest else changed

    def _eval_derivative(self, symbol: Symbol) -> Any:
        if symbol.name in self.vectors or self.args[1].has(symbol):
            return None
        entry = self._coordinate(symbol)
        if entry is None and symbol not in symbols_of(self.body):
            return S.Zero
        if entry is None:
            direction = {parameter(symbol.name): S.One}
        else:
            direction = {entry.vector: Within(1, entry.position, entry.position)}
        return self._exposed(differential(unexposed(self), direction), self.per_class)

    def _eval_subs(self, old: Basic, new: Basic) -> Expr | None:
        if not isinstance(old, Symbol):
            return None
        body, n, per_class = self.args
        entry = self._coordinate(old)
        if entry is not None:
            vector = self.vectors[entry.vector.name]
            values = {old: new, vector: self._with_entry(vector, entry.position, new)}
        elif old.name in self.vectors and isinstance(new, Tuple | ImmutableMatrix):
            if self.size not in (None, len(new)):
                raise SymlossError(f"{old} needs {n} entries, not {len(new)}.")
            n = S(len(new))
            values = {Symbol(f"{old.name}{k}"): value for k, value in enumerate(new, start=1)}
            values |= {self.vectors[old.name]: Stack(*new), _PLAIN_N: n}
        else:
            values = {old: new}
        if not any(symbol in values for symbol in symbols_of(body) | n.free_symbols):
            return self
        body, n = substitute(body, values), n.xreplace(values)
        # A sum of equal entries has become a multiple of the number of classes.
        return _wrapped(substitute(body, {N: n}), n, per_class is S.true)

    def _with_entry(self, vector: Vector, position: int, value: Expr) -> Expr:
        if self.size is None:
            return Piecewise((value, Eq(INDEX, position)), (vector, True))
        entries = [Symbol(f"{vector.name}{k + 1}") for k in range(self.size)]
        return Stack(*entries[: position - 1], value, *entries[position:])

    def _coordinate(self, symbol: Any) -> Coordinate | None:
        """Return the entry of one of this formula's vectors that a plain symbol names."""
        entry = _coordinate_named(symbol.name, self.vectors) if type(symbol) is Symbol else None
        if entry is None or entry.position > (self.size or entry.position):
            return None
        return vector_parameter(entry.vector.name).at(entry.position)

    def _eval_evalf(self, prec: int) -> Expr | None:
        return (
            settled_value(centred(unexposed(self), self.size), self.size, prec)
            if self.size and self.is_number
            else None
        )

    def _eval_is_extended_real(self) -> bool | None:
        return self.is_number or None

    def _eval_is_polynomial(self, symbols: Any) -> None:
        return None

    def _eval_simplify(self, **options: Any) -> Expr:
        return self

    def _sympystr(self, printer: Any) -> Any:
        shown = _with_roots_once(_shown(self.body))
        # Sympy takes this node for an atom, so inside another it supplies its own brackets.
        if printer._print_level > 1 and not isinstance(shown, Function):
            shown = Function("")(shown)
        return printer._print(shown)

    _latex = _pretty = _sympystr


def exposed(
    expr: Expr, n: int | None, letters: Mapping[Symbol, str] = {}, per_class: bool = False
) -> Expr:
    """Return ``expr`` as users are given it. ``letters`` names its arguments."""
    size = _PLAIN_N if n is None else S(n)

    def plain(symbol: Symbol) -> Expr:
        if symbol == N:
            return size
        name = letters.get(owner(symbol), owner(symbol).name.rstrip("_"))
        if isinstance(symbol, Coordinate):
            return Symbol(f"{name}{symbol.position}")
        return Vector(name) if isinstance(symbol, Vector) else Symbol(name)

    values = {symbol: plain(symbol) for symbol in symbols_of(expr) - {INDEX}}
    if n is None and not per_class and _is_general_entry(expr):
        taken = {value.name for value in values.values()}
        values[INDEX] = next(
            Symbol(name) for name in map("i".__mul__, count(1)) if name not in taken
        )
    elif per_class or _is_index_free(expr):
        body = _renamed(unnamed(expr), values) if values else unnamed(expr)
        return Sized(body, size, per_class or is_vector(expr))
    return _stock(expr if values else with_close_logs(expr, ROUNDS_TO_ONE), values)


def unexposed(expr: Basic, vectors: Mapping[str, Vector] = {}) -> Any:
    """Undo ``exposed``. Symbols match ``vectors`` by name, and the others are parameters."""
    held = {s.name: vector_parameter(s.name) for s in symbols_of(expr) if isinstance(s, Vector)}
    known = {**held, **vectors}

    def inner(symbol: Symbol) -> Symbol:
        if symbol.name in known:
            return known[symbol.name]
        entry = _coordinate_named(symbol.name, known)
        return N if symbol.name == N.name else entry or parameter(symbol.name)

    values = {symbol: inner(symbol) for symbol in symbols_of(expr) - {INDEX}}

    def unwrapped(node: Basic, visit: Callable[[Basic], Any]) -> Basic | None:
        if isinstance(node, Sized):
            return visit(node.body)
        if isinstance(node, Max | Min):
            return (Maximum if isinstance(node, Max) else Minimum)(*map(visit, node.args))
        if isinstance(node, Heaviside) and node.args[1] is S.One:
            return Indicator(visit(node.args[0]))
        return None

    return _renamed(expr, values, unwrapped)


def class_count(expr: Basic) -> int | None:
    """Return the number of classes that an exposed expression carries, if it is fixed."""
    return next((node.size for node in subexpressions(expr) if isinstance(node, Sized)), None)


def _wrapped(body: Expr, n: Expr, per_class: bool) -> Expr:
    return Sized(body, n, per_class) if per_class or _is_index_free(body) else _stock(body, {})


def _is_index_free(expr: Basic) -> bool:
    """Say whether ``expr`` holds something that stock sympy has no node for."""
    return any(map(_lacks_stock_form, subexpressions(expr)))


def _is_general_entry(expr: Basic) -> bool:
    """Say whether ``expr`` varies with the class only through its number."""
    return is_vector(expr) and all(
        node == INDEX or isinstance(node, Within) or not _lacks_stock_form(node)
        for node in subexpressions(expr)
    )


def _lacks_stock_form(node: Basic) -> bool:
    is_kink_or_name = isinstance(node, Extremum | Indicator | Lead | Named)
    return isinstance(node, Node | Vector) and not is_kink_or_name


def _coordinate_named(name: str, vectors: Mapping[str, Vector]) -> Coordinate | None:
    match = _COORDINATE_NAME.fullmatch(name)
    return vectors[match[1]].at(int(match[2])) if match and match[1] in vectors else None


def _renamed(
    expr: Basic,
    values: Mapping[Symbol, Expr],
    special: Callable[[Any, Callable[[Basic], Any]], Basic | None] = lambda node, visit: None,
) -> Any:
    """Replace symbols one for one, so that no binder need be opened, and ``special`` nodes."""

    @cache
    def visit(node: Basic) -> Basic:
        if node in values:
            return values[node]
        changed = special(node, visit)
        return rebuilt(node, visit) if changed is None else changed

    return visit(expr)


def _stock(expr: Expr, values: Mapping[Symbol, Expr]) -> Expr:
    """Return ``expr``, which has no vectors, in stock sympy nodes."""

    # Sympy expands a Piecewise inside a condition into exponentially many cases.
    @cache
    def visit(node: Basic, in_condition: bool) -> Basic:
        if node in values:
            return values[node]
        if isinstance(node, Named):
            return visit(node.other if isinstance(node, Restated) else node.body, in_condition)
        if isinstance(node, Extremum):
            return node.stock(*(visit(arg, in_condition) for arg in node.args), evaluate=False)
        if isinstance(node, Within):
            body, first, last, index = (visit(arg, in_condition) for arg in (*node.args, INDEX))
            test = Eq(index, first) if first == last else (first <= index) & (index <= last)
            return Piecewise((body, test), (0, True))
        if isinstance(node, Lead):
            own, *rivals = node.args
            tied = 1 + Add(*(Indicator(rival - own) for rival in rivals))
            return visit(Indicator(own - Maximum(*rivals)) / tied, in_condition)
        if isinstance(node, Indicator):
            gap = visit(node.args[0], True)
            is_nested = in_condition or gap.has(Piecewise)
            return Heaviside(gap, 1) if is_nested else Piecewise((1, gap >= 0), (0, True))
        if isinstance(node, Piecewise):
            return Piecewise(*([visit(part, in_condition) for part in pair] for pair in node.args))
        return rebuilt(node, lambda arg: visit(arg, in_condition or node.is_Relational))

    return visit(expr, False)


def _with_roots_once(shown: Expr) -> Expr:
    """Write a root that recurs as a letter, and say once what it is."""
    walk, roots = preorder_traversal(shown), Counter[Expr]()
    for node in walk:
        if isinstance(node, Lambda) or type(node).__name__ == "Root":
            roots[node] += not isinstance(node, Lambda)
            walk.skip()
    letters = numbered_symbols("r", start=1, exclude=shown.free_symbols)
    names = {root: next(letters) for root, uses in roots.items() if uses > 1}
    return Subs(shown.xreplace(names), [*names.values()], [*names]) if names else shown


def _shown(body: Expr) -> Expr:
    """Return a look-alike of ``body`` in undefined functions, which every stock printer takes."""
    taken = {symbol.name for symbol in symbols_of(body)}
    binders = {node.bound: node.height for node in subexpressions(body) if isinstance(node, Binder)}
    letters = {INDEX: Symbol("index")}
    for bound, height in binders.items():
        name = ("q" if isinstance(bound, Vector) else "t") + "'" * (height - 1)
        while name in taken:
            name += name[0]
        letters[bound] = Symbol(name)
    for node in subexpressions(body):
        if isinstance(node, Coordinate) and node.vector in letters:
            letters[node] = Symbol(f"{letters[node.vector]}{node.position}")

    def call(node: Basic, visit: Callable[[Basic], Any]) -> Basic | None:
        if node.is_Relational:
            return node.func(*map(visit, node.args), evaluate=False)
        if not isinstance(node, Node):
            return None
        name, args = type(node).__name__, node.args
        if isinstance(node, Aggregate):
            name = node.word
        elif isinstance(node, RunningSum) and node.key == INDEX:
            name, args = "cumsum", args[:1]
        elif isinstance(node, Extremum):
            name = node.stock.__name__
        elif isinstance(node, Stack):
            name = "vector"
        elif isinstance(node, Root):
            name = "Root"
        elif isinstance(node, Program):
            name = "MaxOnSimplex" if isinstance(node, Optimum) else "ArgmaxOnSimplex"
            cost = S.One if node.cost is S.One else SumOver(node.cost * node.bound)
            args = (node.bound, node.objective / cost)
        args = tuple(map(visit, args))
        if isinstance(node, Binder):
            args = (Lambda(args[0], args[1]), *args[2:])
        # With a Lambda in it, a call would not commute, and so would count as not real.
        return Function(name, commutative=True)(*args)

    return _renamed(body, letters, call)
