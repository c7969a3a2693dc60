"""A formula with its arguments: all that a printer, an export or an exact evaluation needs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Any

from sympy import Expr, Symbol

from symloss.algebra.given import Given, parameters_of
from symloss.nodes import Program, Root, depends_on, subexpressions


class Domain(Enum):
    """The values that an argument takes."""

    SIMPLEX = auto()
    """A non-negative, non-zero vector, which is divided by its sum before use."""
    ORTHANT = auto()
    """A non-negative vector, used as it is."""
    SCORES = auto()
    """A real vector, in which -inf masks a class."""
    UNIT = auto()
    """A scalar in [0, 1]."""


@dataclass(frozen=True)
class Argument:
    """An argument's symbol in the expression, its domain, and the letter that it prints as."""

    symbol: Symbol
    domain: Domain
    letter: str


@dataclass(frozen=True)
class Definition:
    """``name(arguments) = expr``. On the boundary of a domain its value is a limit."""

    name: str
    """What it is, as an identifier: ``"risk"``, ``"loss"``, ``"regret"``, ``"inverse_link"``."""
    expr: Expr
    arguments: tuple[Argument, ...]
    given: Given
    per_class: bool = False
    """Whether it has one value a class, even if ``expr`` is a scalar."""
    risk: Expr | None = None
    """The Bayes risk, in ``P``, that it derives from, for rewrites that need it."""
    on_face: Callable[..., Any] | None = field(default=None, compare=False)
    """Another way to the value at points with zeros. It takes them, and any parameters' values."""
    at_zeros: Callable[[], Expr | None] | None = field(default=None, compare=False)
    """Looks for a closed form that holds at every point with a zero."""
    forecast: Expr | None = None
    """For a loss of scores, the distribution that they stand for."""
    for_print: Callable[[], Expr] | None = field(default=None, compare=False)
    """Works out an equal form that reads better, which only those who print it need wait for."""

    @cached_property
    def parameters(self) -> tuple[Symbol, ...]:
        """The free parameters, in order of name."""
        own = {argument.symbol for argument in self.arguments}
        return tuple(symbol for symbol in parameters_of(self.expr) if symbol not in own)

    @cached_property
    def is_hard(self) -> bool:
        """Whether an argument goes into a convex program, or into a root within a root."""
        problems = (node for node in subexpressions(self.expr) if isinstance(node, Root | Program))
        hard = (node for node in problems if isinstance(node, Program) or node.is_nested)
        return any(depends_on(node, a.symbol) for node in hard for a in self.arguments)

    @cached_property
    def letters(self) -> dict[Symbol, str]:
        """The letter of each argument: its own, or a spare if a parameter has that name."""
        taken = {symbol.name.rstrip("0123456789") for symbol in self.parameters}
        letters = {}
        for argument in self.arguments:
            spares = (argument.letter, *"rzusgh", *(argument.letter * k for k in range(2, 99)))
            letters[argument.symbol] = next(letter for letter in spares if letter not in taken)
            taken.add(letters[argument.symbol])
        return letters
