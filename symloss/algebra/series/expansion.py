"""The series of an expression, as far as it acts entry by entry."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

from sympy import Abs, Basic, Expr, Function, Piecewise, Rational, S, Symbol, exp, log, sign
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symloss.algebra.series.arithmetic import Arithmetic
from symloss.algebra.series.functions import Z, special
from symloss.algebra.series.terms import (
    UNIT,
    VANISHING,
    CancelledError,
    NoLimitError,
    Series,
    UnknownSignError,
    constant,
)
from symloss.nodes import Extremum, Indicator, Lead, Named, is_vector, owner, piecewise, symbols_of


class Expansion:
    """Expands expressions, given the series of some scalar symbols.

    A subclass says what the nodes over classes do. It may count classes by ``position``.
    """

    def __init__(self, using: Arithmetic, values: Mapping[Symbol, Series]) -> None:
        self.using, self.values = using, values
        self._known: dict[Any, Any] = {}

    def at(self, node: Expr, position: int = 0) -> Series:
        """Return the series of ``node``, or of its entry at ``position``."""
        position = position if is_vector(node) else 0
        return self.remembered((node, position), lambda: self._expand(node, position))

    def limit(self, node: Expr, position: int = 0) -> Expr:
        """Return the limit of ``node``, or of its entry at ``position``."""
        return self.using.limit(self.at(node, position))

    def remembered(self, key: Any, compute: Callable[[], Any]) -> Any:
        """Compute once. A failure is kept too, or every class would repeat it."""
        if key not in self._known:
            try:
                self._known[key] = compute()
            except NoLimitError as error:
                self._known[key] = error
        if isinstance(self._known[key], NoLimitError):
            raise self._known[key].with_traceback(None)
        return self._known[key]

    def is_fixed(self, node: Basic) -> bool:
        """Say whether ``node`` is its own series."""
        return not any(s in self.values or owner(s) in self.values for s in symbols_of(node))

    def over_classes(self, node: Expr, position: int) -> Series:
        """Expand a node that does not act entry by entry."""
        raise NoLimitError(f"{node} has no known expansion")

    def _expand(self, node: Expr, position: int) -> Series:
        if node in self.values:
            return self.values[node]
        if self.is_fixed(node):
            return constant(node)
        if isinstance(node, Named):
            return self.at(node.body, position)
        if isinstance(node, Piecewise):
            return self._piecewise(node, position)
        if node.is_Add or node.is_Mul or node.is_Pow or isinstance(node, _ENTRYWISE):
            args = tuple(self.at(arg, position) for arg in node.args)
            # Classes with equal entries share their series, and so are seen to tie exactly.
            return self.remembered((node.func, args), lambda: self._apply(node, args))
        return self.over_classes(node, position)

    def _apply(self, node: Expr, args: Sequence[Series]) -> Series:
        using = self.using
        if node.is_Add:
            return using.sum(args)
        if node.is_Mul:
            return using.product(args)
        if node.is_Pow:
            return using.power(*args)
        if isinstance(node, exp | log):
            return (using.exp if isinstance(node, exp) else using.log)(args[0])
        if isinstance(node, Extremum):
            return self.extreme(type(node), args)
        if isinstance(node, Abs | sign | Indicator | Lead):
            return self._kink(node, args)
        return special(node.func(Z, *node.args[1:]), args[0], using, self._identity)

    def _identity(self, expr: Expr, argument: Series) -> Series:
        return Expansion(self.using, {Z: argument}).at(expr)

    def extreme(self, kind: type[Extremum], args: Sequence[Series]) -> Series:
        """Return the largest or the smallest series."""

        def better(first: Series, second: Series) -> Series:
            try:
                return second if self.using.compare(second, first) == kind.sign else first
            except CancelledError:
                return self.using.collect(first.terms, [first.error, second.error])
            except UnknownSignError:
                return self._as_it_stands(kind, [first, second])

        return reduce(better, args)

    def _kink(self, node: Expr, args: Sequence[Series]) -> Series:
        try:
            if isinstance(node, Lead):
                signs = [self.using.compare(args[0], rival) for rival in args[1:]]
                return constant(0 if -1 in signs else Rational(1, 1 + signs.count(0)))
            side = self.using.sign(args[0])
        except UnknownSignError:
            kept = self._as_it_stands(node.func, args)
            return (
                kept if isinstance(node, Abs) else constant(kept.terms[0][1] if kept.terms else 0)
            )
        if isinstance(node, Abs):
            return -args[0] if side < 0 else args[0]
        return constant(side if isinstance(node, sign) else int(side >= 0))

    def _as_it_stands(self, kink: Callable[..., Expr], args: Sequence[Series]) -> Series:
        """Apply a kink to the leading coefficients, when their order depends on symbols."""
        parts = [self.using.trimmed(arg) for arg in args]
        top = self.using.collect((), [part.bound for part in parts]).error or UNIT
        _, leading, rests = zip(
            *(self.using.split(p.times(S.One, top**-1)) for p in parts), strict=True
        )
        error = self.using.collect((), [rest.bound for rest in rests]).error
        return self.using.collect([(top, kink(*leading))], [error and error * top])

    def _piecewise(self, node: Piecewise, position: int) -> Series:
        live = []
        for piece, condition in node.args:
            truth = self.truth(condition, position)
            if truth is not S.false:
                live.append((self.at(piece, position), truth))
            if truth is S.true:
                break
        if not live:
            raise NoLimitError("none of its pieces applies")
        if live[0][1] is S.true:
            return live[0][0]
        limit = piecewise(*((self.using.limit(piece), truth) for piece, truth in live))
        is_exact = all(piece.value is not None for piece, _ in live)
        return Series(constant(limit).terms, None if is_exact else VANISHING)

    def truth(self, condition: Boolean, position: int = 0) -> Boolean:
        """Return what a condition comes to for small t: true, false, or a condition on symbols."""
        if not isinstance(condition, Relational):
            parts = [self.truth(part, position) for part in condition.args]
            return condition.func(*parts) if parts else condition
        sides = [self.at(side, position) for side in condition.args]
        try:
            return condition.func(self.using.compare(*sides), 0)
        except UnknownSignError as error:
            if all(side.value is not None for side in sides):
                return condition.func(*(side.value for side in sides))
            if error.quantity != self.using.factored(self.using.sum([sides[0], -sides[1]]))[1]:
                raise
            return condition.func(error.quantity, 0)


_ENTRYWISE = (Function, Extremum, Indicator, Lead)
