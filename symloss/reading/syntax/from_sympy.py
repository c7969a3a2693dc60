"""From a user's sympy expression to terms, so that it meets the same checks as text."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import sympy
from mpmath.libmp import to_str
from sympy import Basic, Float, S, Symbol
from sympy.core.relational import Relational

from symloss.nodes import Node, symbols_of
from symloss.nodes.sized import Sized
from symloss.reading.arithmetic import checked, decimal_value, too_large
from symloss.reading.faults import (
    MAX_DIGITS,
    MAX_LENGTH,
    MAX_NESTING,
    NOWHERE,
    Fault,
    too_deep,
    too_long,
)
from symloss.reading.syntax.applications import call_of
from symloss.reading.syntax.parsing import parse
from symloss.reading.syntax.spelling import FUNCTIONS
from symloss.reading.syntax.terms import Term, call, number

_CONSTANTS = (S.Exp1, S.Pi, S.Infinity, S.NegativeInfinity, S.true, S.false)
_OPERATORS = {sympy.Add: "+", sympy.Mul: "*", sympy.Pow: "^"}
_FLOAT_BITS = 53


def term_of(expr: Basic) -> Term:
    """Convert ``expr``. Its symbols count by their names alone."""
    count = 0

    def visit(node: Any, depth: int) -> Term:
        nonlocal count
        count += 1
        if depth > MAX_NESTING:
            raise too_deep()
        if count > MAX_LENGTH:
            raise too_long()
        if isinstance(node, Symbol | sympy.IndexedBase | sympy.Idx):
            return _name(str(node.name))
        if isinstance(node, Node | Sized):
            names = sorted(symbol.name for symbol in symbols_of(node))
            return Term("own", node, tuple(Term("name", name) for name in names))
        if not node.args:
            return number(_constant_value(node))
        return _compound(node, [visit(arg, depth + 1) for arg in node.args])

    return visit(expr, 0)


def _constant_value(atom: Basic) -> Basic:
    """Return an atom that is not a symbol exactly: a float means what was typed."""
    if isinstance(atom, Float):
        if abs(atom._mpf_[2]) > 8 * MAX_DIGITS:
            raise too_large()
        is_double = atom._prec == _FLOAT_BITS and Float(float(atom)) == atom
        digits = sympy.core.evalf.prec_to_dps(atom._prec)
        return decimal_value(repr(float(atom)) if is_double else to_str(atom._mpf_, digits))
    if atom.is_Rational:
        return checked(atom)
    if atom not in _CONSTANTS:
        raise Fault(f"Cannot use {atom}: a formula holds real numbers, pi and E.")
    return atom


@lru_cache(maxsize=1024)
def _name(name: str) -> Term:
    r"""Read a symbol's name, such as ``p_1``, ``p_{1}`` or ``\alpha``."""
    if name.isascii() and name.isalnum() and name[0].isalpha():
        return Term("name", name)
    try:
        term = parse(name.rstrip("_"), (), is_condition=True).body
    except Fault:
        term = Term("dots")
    if term.kind != "name" and (term.kind != "entry" or term.depth > 1):
        raise Fault(
            f"Cannot use the name {name!r}. Use letters and digits, as in 'alpha' or 'p_1'."
        )
    return term


def _compound(node: Basic, parts: list[Term]) -> Term:
    name = type(node).__name__
    if operator := _OPERATORS.get(type(node)):
        return call(operator, *parts)
    if isinstance(node, sympy.Heaviside):
        strict, weak = (call("indicator", call(test, parts[0], number(0))) for test in (">", ">="))
        return call("+", call("*", number(1 - node.args[1]), strict), call("*", parts[1], weak))
    if isinstance(node, Relational):
        return call(node.rel_op.replace("==", "="), *parts)
    if isinstance(node, sympy.Tuple):
        return Term("list", "(", tuple(parts))
    if isinstance(node, sympy.Indexed) and len(parts) == 2:
        return Term("entry", None, tuple(parts))
    if isinstance(node, sympy.KroneckerDelta):
        return call("indicator", call("=", *parts[:2]))
    if isinstance(node, sympy.betainc) and node.args[2] == 0:
        return call("incompletebeta", parts[3], *parts[:2])
    if isinstance(node, sympy.UnevaluatedExpr):
        return parts[0]
    if name.lower() in FUNCTIONS:
        return call_of(FUNCTIONS[name.lower()], parts, NOWHERE)
    raise Fault(f"Cannot use sympy's {name}. Write it with elementary functions.")
