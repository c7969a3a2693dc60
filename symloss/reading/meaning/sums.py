"""Remove the index from an aggregate.

While a sum is being read, its index is a symbol j and ``p_j`` is the scalar ``Entry(P, j)``.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import cache
from typing import Any

from sympy import (
    Abs,
    Add,
    And,
    Basic,
    Eq,
    Expr,
    Mul,
    Ne,
    Piecewise,
    S,
    Symbol,
    expand,
    expand_log,
    expand_mul,
)
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symloss.algebra.terms import singular_parts, summed_by_key
from symloss.nodes import (
    INDEX,
    Entry,
    Extremum,
    MaxOver,
    MinOver,
    N,
    ProductOver,
    RunningSum,
    SumOver,
    Within,
    mapped,
    subexpressions,
    substitute,
    symbols_of,
)
from symloss.nodes.base import rebuilt

AGGREGATES = {"sum": SumOver, "prod": ProductOver, "max": MaxOver, "min": MinOver}
_MOST_TERMS = 200


class Inseparable(Exception):
    """The aggregate has no index-free form."""


def entrywise(expr: Expr, index: Symbol) -> Expr:
    """Return the vector whose entry at ``index`` is ``expr``."""

    @cache
    def visit(node: Basic) -> Basic:
        if index not in symbols_of(node):
            return node
        if node == index:
            return INDEX
        if not isinstance(node, Entry | SumOver | ProductOver | MaxOver | MinOver | RunningSum):
            return mapped(node, visit)
        if isinstance(node, Entry) and node.args[1] == index and not _uses(node.args[0], [index]):
            return node.args[0]
        raise Inseparable

    return visit(expr)


def aggregate(
    word: str, body: Expr, index: Symbol, conditions: Sequence[Boolean], outer: Collection[Symbol]
) -> Expr:
    """Combine ``body`` over the classes at which ``index`` meets the conditions.

    The result holds the ``outer`` indices, but not inside any aggregate.
    """
    coupled = [condition for condition in conditions if _uses(condition, outer)]
    own = [condition for condition in conditions if condition not in coupled]
    if word == "sum":
        return _Sum(index, own, outer).of(body, coupled)
    if coupled or _uses(body, outer) or (own and word != "prod"):
        raise Inseparable
    vector = entrywise(body, index)
    return AGGREGATES[word](1 + _restricted(vector - 1, index, own) if own else vector)


def _uses(expr: Basic, indices: Collection[Symbol]) -> bool:
    return not symbols_of(expr).isdisjoint(indices)


def _may_vanish_at_an_end(divisor: Expr) -> bool:
    return INDEX in symbols_of(divisor) and not divisor.is_positive


def _restricted(vector: Expr, index: Symbol, conditions: Sequence[Boolean]) -> Expr:
    """Return ``vector`` where the conditions hold, and 0 elsewhere."""
    ends, others = {}, []
    for condition in conditions:
        side, end = as_limit(condition, index) or (0, None)
        if side and side not in ends:
            ends[side] = end
        else:
            others.append(entrywise(condition, index))
    vector = Piecewise((vector, And(*others)), (0, True))
    first, last = ends.get(-1, 1), ends.get(1, N)
    return vector if (first, last) == (1, N) else Within(vector, first, last)


def as_limit(condition: Boolean, index: Symbol) -> tuple[int, Expr] | None:
    """Return (1, last) for an upper limit on the index, and (-1, first) for a lower one."""
    if not isinstance(condition, Relational) or isinstance(condition, Eq | Ne):
        return None
    slack = condition.gts - condition.lts
    if condition.rel_op in ("<", ">"):
        if not slack.is_integer:
            return None
        slack -= 1
    for side in (1, -1):
        if not _uses(end := side * slack + index, [index]):
            return side, end
    return None


class _Sum:
    """A sum over ``index``, whose body may hold outer indices too."""

    def __init__(self, index: Symbol, own: Sequence[Boolean], outer: Collection[Symbol]) -> None:
        self.index, self.own, self.outer = index, own, outer

    def of(self, body: Expr, coupled: Sequence[Boolean]) -> Expr:
        if len(coupled) > 1:
            raise Inseparable
        if coupled:
            (condition,) = coupled
            others = symbols_of(condition) & set(self.outer)
            if len(others) != 1 or not isinstance(condition, Relational):
                raise Inseparable
            under = self._on_diagonal if isinstance(condition, Eq | Ne) else self._in_order
            return under(self._settled(body, condition), condition, *others)
        if (kink := self._kink(body)) is not None:
            gap = kink.args[0] - (kink.args[1] if isinstance(kink, Extremum) else 0)
            return self.of(body, [gap >= 0]) + self.of(body, [gap < 0])
        for test in filter(self._is_test, subexpressions(body)):
            return self.of(body, [test]) + self.of(body, [~test])
        return Add(*(scale * SumOver(vector) for scale, vector in self._separated(body)))

    def _couples(self, expr: Basic) -> bool:
        return _uses(expr, [self.index]) and _uses(expr, self.outer)

    def _is_test(self, node: Basic) -> bool:
        return isinstance(node, Relational) and self._couples(node)

    def _kink(self, body: Expr) -> Expr | None:
        kinks = (node for node in subexpressions(body) if isinstance(node, Abs | Extremum))
        return next((kink for kink in kinks if self._couples(kink)), None)

    def _settled(self, body: Expr, condition: Boolean) -> Expr:
        """Choose the branches of ``body`` that ``condition`` selects."""
        is_order = isinstance(condition, Relational) and not isinstance(condition, Eq | Ne)
        slack = condition.gts - condition.lts if is_order else S.NaN

        @cache
        def visit(node: Any) -> Basic:
            if not self._couples(node):
                return node
            if isinstance(node, Relational) and node in (condition, ~condition):
                return S(node == condition)
            if isinstance(node, Abs) and node.args[0] in (slack, -slack):
                return slack
            if isinstance(node, Extremum) and len(node.args) == 2:
                for winner, loser in (node.args, node.args[::-1]):
                    if node.sign * (winner - loser) == slack:
                        return winner
            return rebuilt(node, visit)

        return visit(body)

    def _on_diagonal(self, body: Expr, condition: Relational, other: Symbol) -> Expr:
        """Sum over the one class that an outer index names, or over all the others."""
        if condition.lhs - condition.rhs not in (self.index - other, other - self.index):
            raise Inseparable
        entry = substitute(Piecewise((body, And(*self.own)), (0, True)), {self.index: other})
        if isinstance(condition, Eq):
            return entry
        if entry.has(S.NaN, S.ComplexInfinity):
            raise Inseparable
        return self.of(body, []) - entry

    def _in_order(self, body: Expr, condition: Relational, other: Symbol) -> Expr:
        """Sum over the classes that come before or after the one that an outer index names."""
        parts = self._separated(body)
        return Add(*(scale * Entry(self._totals(v, condition, other), other) for scale, v in parts))

    def _totals(self, vector: Expr, condition: Relational, other: Symbol) -> Expr:
        """Return, for each value of ``other``, the sum of the entries that meet ``condition``."""
        if limit := as_limit(condition, self.index):
            side, end = limit
            is_singular = any(map(_may_vanish_at_an_end, singular_parts(vector)))
            if is_singular and side * (end - other) == -1:
                # The class at the far end is in no such sum, and its term may have no value.
                vector = Within(vector, *((1, N - 1) if side > 0 else (2, N)))
            if side * (end - other) in (0, -1):
                return RunningSum(vector, side * INDEX) + side * (end - other) * vector
        # Otherwise it must compare one key at the two classes: key[index] <= key[other].
        slack = expand_mul(condition.gts - condition.lts)
        key = entrywise(Add(*(t for t in Add.make_args(slack) if _uses(t, [other]))), other)
        if _uses(key, [self.index]) or slack != Entry(key, other) - Entry(key, self.index):
            raise Inseparable
        if condition.rel_op in ("<=", ">="):
            return RunningSum(vector, key)
        return SumOver(vector) - RunningSum(vector, -key)

    def _separated(self, body: Expr) -> list[tuple[Expr, Expr]]:
        """Write the body as a sum of outer factors times vectors."""
        return [
            (outside, _restricted(entrywise(inside, self.index), self.index, self.own))
            for outside, inside in summed_by_key(self._pairs(body)).items()
        ]

    def _pairs(self, expr: Expr) -> list[tuple[Expr, Expr]]:
        if not _uses(expr, self.outer):
            return [(S.One, expr)]
        if not _uses(expr, [self.index]):
            return [(expr, S.One)]
        if expr.is_Add:
            return [pair for term in expr.args for pair in self._pairs(term)]
        if expr.is_Pow and expr.exp.is_Integer and 0 < expr.exp <= _MOST_TERMS:
            return self._product([expr.base] * int(expr.exp))
        if expr.is_Mul:
            return self._product(expr.args)
        flags = {"multinomial": False, "deep": False}
        split = expand(expand_log(expr, deep=False), **flags)
        if not (split.is_Add or split.is_Mul):
            raise Inseparable
        return self._pairs(split)

    def _product(self, factors: Sequence[Expr]) -> list[tuple[Expr, Expr]]:
        product = {S.One: S.One}
        for factor in factors:
            previous, product = product, {}
            pairs = self._pairs(factor)
            if len(previous) * len(pairs) > _MOST_TERMS:
                raise Inseparable
            for outside, inside in pairs:
                for scale, rest in previous.items():
                    key = Mul(scale, outside)
                    product[key] = product.get(key, S.Zero) + rest * inside
        return list(product.items())
