"""Formulas that are best written one way for floats, and another for readers or for sympy."""

from __future__ import annotations

from functools import cache
from typing import Any

from sympy import Add, Basic, Expr, S
from sympy.core.symbol import Str

from symloss.nodes.base import Node, Writer, contains
from symloss.nodes.entries import Named
from symloss.nodes.kinks import Maximum
from symloss.nodes.substitution import mapped


class Twofold(Named):
    """``(name, body, other)``: ``body`` to every pass but one, which takes the equal ``other``."""

    def __new__(cls, name: str | Str, body: Expr, other: Expr) -> Expr:
        return Expr.__new__(cls, Str(name) if isinstance(name, str) else name, body, other)

    @property
    def other(self) -> Expr:
        return self.args[2]


class Restated(Twofold):
    """Users are given the other form in stock sympy.

    A minimum of many cases is safe from rounding, but sympy's ``Min`` compares every pair of them
    at each substitution. Their exact regions are the other way about.
    """


class Paraphrased(Twofold):
    """The other form prints, with no name. The body is there to keep digits in floats.

    The two may differ where that is all one to a reader: at a tie, or as a root's bracket.
    """


def paraphrased(body: Expr, shown: Expr) -> Expr:
    """Return ``body``, which prints as ``shown``."""
    return Paraphrased("", body, shown)


def as_printed(expr: Basic) -> Any:
    """Return ``expr`` with the form that prints in place of each subterm that has two."""

    @cache
    def visit(node: Basic) -> Basic:
        if isinstance(node, Paraphrased):
            return visit(node.other)
        if isinstance(node, Restated):
            return Named(node.label, visit(node.body))
        return mapped(node, visit) if contains(node, Twofold) else node

    return visit(expr)


class Gaps(Node):
    """``Gaps(values, weights, power)``, which is for print: it takes time quadratic in n.

    At class i it is the sum of ``weights[j] * (values[i] - values[j])**power`` over the classes j
    whose value is no larger.
    """

    shape = "vector"

    def value(self, evaluate: Any) -> Any:
        values, weights, power = self.args
        entries = evaluate.vector(values)
        gaps = entries[..., :, None] - entries[..., None, :]
        terms = (gaps * evaluate.mask(gaps > 0)) ** int(power)
        return (terms * evaluate.vector(weights)[..., None, :]).sum(axis=-1)

    def written_out(self, write: Writer, position: int, n: int) -> Expr:
        values, weights, power = self.args
        gaps = {k: write(values, position) - write(values, k) for k in range(1, n + 1)}
        return Add(*(write(weights, k) * Maximum(gap, S.Zero) ** power for k, gap in gaps.items()))
