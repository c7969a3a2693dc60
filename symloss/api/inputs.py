"""Users' points and parameter values, as sympy numbers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from sympy import Basic, Expr, MatrixBase, Symbol

from symloss.algebra.definition import Argument, Domain
from symloss.algebra.given import match_parameters
from symloss.errors import SymlossError
from symloss.nodes import Stack, Vector
from symloss.reading import read_class_count, read_number, read_vector


def is_sequence(value: Any) -> bool:
    """Say whether ``value`` lists several numbers."""
    if isinstance(value, str):
        return "," in value
    return isinstance(value, Iterable | MatrixBase) and getattr(value, "ndim", 1) > 0


def read_point(point: Any, argument: Argument, n: int | None) -> tuple[Expr, ...] | Expr:
    """Read one argument of a formula. For two classes, a lone probability is that of the last."""
    if argument.domain is Domain.UNIT:
        return read_number(point, allow_symbols=True)
    if argument.domain is Domain.SIMPLEX and n in (None, 2) and not is_sequence(point):
        last = read_number(point, allow_symbols=True)
        return 1 - last, last
    return read_vector(point, allow_symbols=True, allow_infinite=argument.domain is Domain.SCORES)


def typed_symbols(values: Iterable[Any]) -> dict[Symbol, Symbol]:
    """Map plain symbols to the user's own of the same name, whose assumptions set them apart."""
    entries = (entry for v in values for entry in (v if is_sequence(v) else (v,)))
    found = (s for entry in entries if isinstance(entry, Basic) for s in entry.free_symbols)
    return {Symbol(_name_as_read(symbol)): symbol for symbol in found}


def _name_as_read(symbol: Symbol) -> str:
    return str(read_number(symbol, allow_symbols=True))


def read_values(
    parameters: Iterable[Symbol], keywords: Mapping[str, Any]
) -> tuple[int | None, dict[Symbol, Expr]]:
    """Read keywords into a number of classes and the values of parameters."""
    named = dict(keywords)
    n = read_class_count(named.pop("n", None))
    values = {}
    for symbol, value in match_parameters(parameters, named).items():
        if not is_sequence(value):
            values[symbol] = read_number(value, allow_symbols=True, allow_infinite=True)
        elif isinstance(symbol, Vector):
            entries = read_vector(value, allow_symbols=True)
            values[symbol] = Stack.listing(entries)
        else:
            raise SymlossError(f"{symbol} is one number, not a list. A vector is typed {symbol}_i.")
    return n, values
