"""Read exact numbers and vectors of them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from itertools import islice
from typing import Any

from sympy import Expr, S

from symloss.errors import SymlossError
from symloss.nodes import is_vector, symbols_of
from symloss.reading.faults import MAX_CLASSES
from symloss.reading.formulas import read_formula


def read_number(value: Any, *, allow_infinite: bool = False, allow_symbols: bool = False) -> Expr:
    """Read one real number exactly. A float means what was typed: 0.1 is 1/10."""
    if type(value) is int and abs(value) < MAX_CLASSES:
        return S(value)
    number = read_formula(value)
    if is_vector(number) or (symbols_of(number) and not allow_symbols):
        raise SymlossError(f"Expected a number, such as 0.5, '1/3' or 'sqrt(2)', but got {number}.")
    is_infinite = not number.is_Rational and number.has(S.Infinity, S.NegativeInfinity)
    if is_infinite and not (allow_infinite and number.is_Number):
        raise SymlossError(f"Expected a finite number, but got {number}.")
    return number


def read_vector(
    values: Any, *, allow_infinite: bool = False, allow_symbols: bool = False
) -> tuple[Expr, ...]:
    """Read a sequence, a one-dimensional array or a sympy column of numbers."""
    if not is_sequence(values):
        kind = type(values).__name__
        raise SymlossError(f"Expected a list of numbers, such as [0.2, '4/5'], but got a {kind}.")
    if getattr(values, "is_Matrix", False) and 1 not in values.shape:
        raise SymlossError(f"Expected one row or column, but got a matrix of shape {values.shape}.")
    entries = list(islice(values, MAX_CLASSES + 1))
    if len(entries) > MAX_CLASSES:
        raise SymlossError(f"A vector has at most {MAX_CLASSES:,} entries.")
    return tuple(
        read_number(value, allow_infinite=allow_infinite, allow_symbols=allow_symbols)
        for value in entries
    )


def is_sequence(values: Any) -> bool:
    """Say whether ``values`` has entries in order, and is not text."""
    if hasattr(values, "shape"):
        return values.shape != ()
    return isinstance(values, Iterable) and not isinstance(values, str | bytes | Set | Mapping)


def read_matrix(rows: Any) -> tuple[tuple[Expr, ...], ...]:
    """Read the rows of a nested list, an array, a data frame or a sympy matrix."""
    rows = rows.to_numpy() if hasattr(rows, "to_numpy") else rows
    rows = rows.tolist() if getattr(rows, "is_Matrix", False) else rows
    if not is_sequence(rows):
        raise SymlossError("Expected a list of rows, such as [[0, 1], [1, 0]].")
    return tuple(read_vector(row, allow_symbols=True) for row in rows)
