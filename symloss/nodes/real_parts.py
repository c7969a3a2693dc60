"""Keep sympy from splitting the argument of a hyperbolic function into real and imaginary parts.

It does so to learn whether the value is real, which any sum or power may ask. On a long argument
that takes minutes. Only arguments that hold our nodes are spared, and they would yield no answer.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from sympy import Expr, cosh, sinh, tanh

from symloss.nodes.base import Node, contains

_SPLITTING = {sinh: ("real",), cosh: ("real", "positive", "nonnegative"), tanh: ("real", "finite")}


def _unless_split(handler: Callable[[Expr], bool | None], call: Expr) -> bool | None:
    (argument,) = call.args
    return handler(call) if argument.is_real or not contains(argument, Node) else None


def guard_hyperbolics() -> None:
    """Put the guard in place. Sympy reads a table of handlers, and not the methods themselves."""
    for function, facts in _SPLITTING.items():
        for fact in facts:
            function._prop_handler[fact] = partial(_unless_split, function._prop_handler[fact])
