"""What may be assumed about the number of classes and the parameters."""

from __future__ import annotations

from dataclasses import dataclass

from sympy import And, Basic, S, Symbol
from sympy.logic.boolalg import Boolean

from symloss.nodes import INDEX, N, P, Q, V, X, owner, substitute, symbols_of


@dataclass(frozen=True)
class Given:
    """The number of classes (``None`` for any n >= 2), and a condition on the parameters.

    A condition on a vector parameter, such as ``w > 0``, holds at every entry.
    """

    n: int | None = None
    condition: Boolean = S.true

    def also(self, condition: Boolean) -> Given:
        """Return these assumptions and one more."""
        return Given(self.n, And(self.condition, condition))

    def sized(self, expr: Basic) -> Basic:
        """Put the number of classes, if it is fixed, in place of ``N``."""
        return expr if self.n is None else substitute(expr, {N: self.n})


def parameters_of(*exprs: Basic) -> tuple[Symbol, ...]:
    """Return the scalar and vector parameters in ``exprs``, in order of name."""
    found = {owner(symbol) for expr in exprs for symbol in symbols_of(expr)}
    return tuple(sorted(found - {INDEX, N, P, Q, V, X}, key=lambda symbol: symbol.name))
