"""A formula that is best written one way for floats and another for stock sympy."""

from __future__ import annotations

from sympy import Expr
from sympy.core.symbol import Str

from symloss.nodes.entries import Named


class Restated(Named):
    """``Restated(name, body, stock)``: a named ``body``, which users are given as ``stock``.

    The two are equal. A minimum of many cases is safe from rounding, but sympy's ``Min`` compares
    every pair of them at each substitution; their exact regions are the other way about.
    """

    def __new__(cls, name: str | Str, body: Expr, stock: Expr) -> Expr:
        return Expr.__new__(cls, Str(name) if isinstance(name, str) else name, body, stock)

    @property
    def stock(self) -> Expr:
        return self.args[2]
