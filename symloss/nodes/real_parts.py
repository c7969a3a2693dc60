"""Keep sympy from splitting a long expression into real and imaginary parts, which takes minutes.

It splits the argument of a hyperbolic function to learn whether the value is real, the base of any
power whose exponent has a sum below its bar, and any number that it may compare. Only expressions
that hold our nodes are spared.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, partialmethod

from sympy import Expr, cosh, im, sinh, tanh

from symloss.nodes.base import Node, contains

_SPLITTING = {sinh: ("real",), cosh: ("real", "positive", "nonnegative"), tanh: ("real", "finite")}


def _is_spared(argument: Expr) -> bool:
    return not argument.is_real and contains(argument, Node)


def _unless_split(handler: Callable[[Expr], bool | None], call: Expr) -> bool | None:
    return None if _is_spared(*call.args) else handler(call)


def _is_comparable(number: Expr, by_parts: Callable[[Expr], bool]) -> bool:
    if not (number.is_number and contains(number, Node)):
        return by_parts(number)
    value = number.evalf(2)
    return bool(value.is_Number and value._prec != 1)  # Sympy marks a lost value with one bit.


def guard_real_parts() -> None:
    """Put the guard in place. Sympy reads a table of handlers, and not the methods themselves."""
    for function, facts in _SPLITTING.items():
        for fact in facts:
            function._prop_handler[fact] = partial(_unless_split, function._prop_handler[fact])
    imaginary_part = im.eval
    im.eval = staticmethod(lambda z: None if _is_spared(z) else imaginary_part(z))
    Expr._eval_is_comparable = partialmethod(_is_comparable, Expr._eval_is_comparable)
