"""Plain sympy in which to write down the published formulas."""

from typing import Any

from sympy import Expr, Function, IndexedBase, Product, S, Sum, symbols

GEOMETRY = "Williamson and Cranko"
POLYHEDRAL = "Frongillo and Waggoner"

n, y, i = symbols("n y i", integer=True)
a, alpha, theta = symbols("a alpha theta", real=True)
p, q, v, w, x = map(IndexedBase, "pqvwx")


def total(term: Expr) -> Expr:
    """Return the sum of ``term`` as ``i`` runs over the classes."""
    return Sum(term, (i, 1, n))


def product(factor: Expr) -> Expr:
    """Return the product of ``factor`` as ``i`` runs over the classes."""
    return Product(factor, (i, 1, n))


def power_sum(vector: IndexedBase, order: Expr) -> Expr:
    """Return the norm of that order, or below order 1 the antigauge."""
    return _Norm(vector.label, order, total(vector[i] ** order) ** (S.One / order))


class _Norm(Function):
    """A norm that prints by its vector's name and its order, and evaluates to its last argument."""

    def doit(self, **hints: Any) -> Expr:
        return self.args[-1].doit(**hints)

    def _sympystr(self, printer: Any) -> str:
        return f"norm({self.args[0]}, {self.args[1]})"

    def _latex(self, printer: Any, exp: str = "") -> str:
        return rf"\lVert {self.args[0]} \rVert_{{{printer.doprint(self.args[1])}}}^{{{exp}}}"
