"""Vectors given entry by entry, entries picked from vectors, and named subterms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from sympy import Basic, Expr, S, acos, asin, ceiling, floor
from sympy.core.symbol import Str

from symloss.errors import SymlossError
from symloss.nodes.base import Node, Tangent, Writer, contains, is_vector, rebuilt
from symloss.nodes.symbols import INDEX, Vector


class Stack(Node):
    """A vector whose entries are the scalar arguments. Equal entries collapse to one scalar."""

    shape = "vector"

    @classmethod
    def reduce(cls, *entries: Expr) -> Expr | None:
        return entries[0] if len(set(entries)) == 1 else None

    @classmethod
    def signed(cls, entries: Sequence[Expr]) -> Expr:
        """Return a stack, with the minus sign outside if every entry has one."""
        is_negative = all(entry.could_extract_minus_sign() for entry in entries)
        return -cls(*(-entry for entry in entries)) if is_negative else cls(*entries)

    @classmethod
    def listing(cls, entries: Sequence[Expr]) -> Expr:
        """Return a stack that keeps its length, even if its entries are equal."""
        return Expr.__new__(cls, *entries)

    def tangent(self, d: Tangent) -> Expr:
        return Stack(*map(d, self.args))

    def value(self, evaluate: Any) -> Any:
        return np.concatenate(np.broadcast_arrays(*map(evaluate, self.args)), axis=-1)

    def written_out(self, write: Writer, position: int, n: int) -> Expr:
        return write(self.args[position - 1], position)

    def _eval_is_extended_positive(self) -> bool | None:
        return all(arg.is_extended_positive for arg in self.args) or None

    def _eval_is_extended_nonnegative(self) -> bool | None:
        return all(arg.is_extended_nonnegative for arg in self.args) or None

    def _sympystr(self, printer: Any) -> str:
        return f"[{', '.join(map(printer._print, self.args))}]"

    def _latex(self, printer: Any) -> str:
        return rf"\left({', '.join(map(printer._print, self.args))}\right)"


class Entry(Node):
    """``Entry(vector, position)``: one entry, counted from 1. The position may hold ``N``."""

    shape = "scalar"

    @classmethod
    def reduce(cls, vector: Expr, position: Expr) -> Expr | None:
        if not is_vector(vector):
            return vector
        if vector == INDEX:
            return position
        if position.is_Integer and isinstance(vector, Vector):
            return vector.at(int(position))
        if position.is_Integer and isinstance(vector, Stack):
            return vector.args[int(position) - 1]
        if vector.is_Symbol or (isinstance(vector, Node) and vector.shape == "vector"):
            return None
        return _entry_of_parts(vector, position)

    def tangent(self, d: Tangent) -> Expr:
        return Entry(d(self.args[0]), self.args[1])

    def value(self, evaluate: Any) -> Any:
        position = _checked_position(evaluate(self.args[1]).flat[0], evaluate.n)
        return evaluate.vector(self.args[0])[..., position - 1 : position]

    def written_out(self, write: Writer, position: int, n: int) -> Expr:
        return write(self.args[0], _checked_position(write(self.args[1], position), n))

    def _eval_is_extended_positive(self) -> bool | None:
        return self.args[0].is_extended_positive or None


def _entry_of_parts(node: Basic, position: Expr) -> Basic:
    def pick(part: Basic) -> Basic:
        return Entry(part, position) if isinstance(part, Expr) else rebuilt(part, pick)

    return rebuilt(node, pick)


def _checked_position(position: Any, n: int) -> int:
    if not 1 <= position <= n:
        raise SymlossError(f"The formula names class {int(position)}, but there are {n} classes.")
    return int(position)


class Within(Node):
    """``Within(body, first, last)``: ``body`` at the classes first to last, and 0 at the others.

    The body need not be defined at the others. ``Within(1, k, k)`` is a unit vector.
    """

    shape = "vector"

    @classmethod
    def reduce(cls, body: Expr, first: Expr, last: Expr) -> Expr | None:
        if any(end.is_Rational and not end.is_Integer for end in (first, last)):
            first = ceiling(first) if first.is_Rational else first
            return Within(body, first, floor(last) if last.is_Rational else last)
        is_empty = first.is_Integer and last.is_Integer and first > last
        return S.Zero if body is S.Zero or is_empty else None

    def tangent(self, d: Tangent) -> Expr:
        return Within(d(self.args[0]), *self.args[1:])

    def value(self, evaluate: Any) -> Any:
        body, first, last = map(evaluate, self.args)
        index = evaluate(INDEX)
        return np.where((first <= index) & (index <= last), body, evaluate(S.Zero))

    def written_out(self, write: Writer, position: int, n: int) -> Expr:
        body, first, last = self.args
        first, last = write(first, position), write(last, position)
        if not (first.is_number and last.is_number):
            raise SymlossError(f"Give values to the limits of the sum from {first} to {last}.")
        return write(body, position) if first <= position <= last else S.Zero

    @property
    def is_single(self) -> bool:
        """Whether it covers just one class. From n/2 to n/2 there may be none."""
        return self.args[1] == self.args[2] and bool(self.args[1].is_integer)

    def _eval_is_extended_nonnegative(self) -> bool | None:
        return self.args[0].is_extended_nonnegative or None


class Named(Node):
    """``Named("D", body)``: ``body``, which prints as its name and is defined in a "where" list.

    The name is a letter or a Greek word, with an optional subscript, as in ``s_1`` or ``ell_2``.
    It is a wish: the printers change it if it is taken.
    """

    def __new__(cls, name: str | Str, body: Expr) -> Expr:
        body = S(body)
        if body.is_Atom:
            return body
        return Expr.__new__(cls, Str(name) if isinstance(name, str) else name, body)

    @property
    def label(self) -> str:
        return self.args[0].name

    @property
    def body(self) -> Expr:
        return self.args[1]

    def tangent(self, d: Tangent) -> Expr:
        return d(self.body)

    def value(self, evaluate: Any) -> Any:
        return evaluate(self.body)

    def written_out(self, write: Writer, position: int, n: int) -> Expr:
        return write(self.body, position)

    def doit(self, **hints: Any) -> Expr:
        return self.body.doit(**hints)

    def _eval_is_extended_positive(self) -> bool | None:
        return self.body.is_extended_positive if self._is_quick_to_sign() else None

    def _eval_is_extended_nonnegative(self) -> bool | None:
        return self.body.is_extended_nonnegative if self._is_quick_to_sign() else None

    def _is_quick_to_sign(self) -> bool:
        # Sympy tests the range of an arc's argument, which takes a tenth of a second.
        return not contains(self.body, asin, acos)

    def _sympystr(self, printer: Any) -> str:
        return f"({printer._print(self.body)})"

    def _latex(self, printer: Any) -> str:
        return rf"\left({printer._print(self.body)}\right)"
