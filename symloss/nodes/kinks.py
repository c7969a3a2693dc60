"""Entrywise maxima and minima, and the weights that their derivatives give to tied pieces."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any, ClassVar

import numpy as np
from sympy import Add, Basic, Expr, Max, Min, Piecewise, Rational, S, default_sort_key

from symloss.nodes.base import Node, Tangent, contains
from symloss.nodes.numbers import sign_of_number
from symloss.nodes.substitution import Binder

_GLANCE_DIGITS = 20


class Extremum(Node):
    """The largest or smallest argument. Sympy's own compare every pair whenever they are built."""

    sign: ClassVar[int]
    stock: ClassVar[Any]
    ufunc: ClassVar[np.ufunc]

    def __new__(cls, *args: Any) -> Expr:
        pieces: set[Expr] = set()
        for arg in map(S, args):
            pieces.update(arg.args if isinstance(arg, cls) else (arg,))
        kept: list[Expr] = []
        best = None
        for piece in sorted(pieces, key=default_sort_key):
            if piece is S.NaN:
                return piece
            if not _has_plain_sign(piece):
                kept.append(piece)
            elif best is None or sign_of_number(piece - best) == cls.sign:
                best = piece
        if best is not None and (best != -cls.sign * S.Infinity or not kept):
            kept.insert(0, best)
        return kept[0] if len(kept) == 1 else Expr.__new__(cls, *kept)

    def tangent(self, d: Tangent) -> Expr:
        signed = [self.sign * arg for arg in self.args]
        return Add(
            *(
                Lead.among(signed, k) * change
                for k, change in enumerate(map(d, self.args))
                if change is not S.Zero
            )
        )

    def value(self, evaluate: Any) -> Any:
        return reduce(self.ufunc, map(evaluate, self.args))

    def doit(self, **hints: Any) -> Expr:
        return self.stock(*(arg.doit(**hints) for arg in self.args), evaluate=False)

    def _eval_is_extended_positive(self) -> bool | None:
        return self._has_sign([arg.is_extended_positive for arg in self.args])

    def _eval_is_extended_nonnegative(self) -> bool | None:
        return self._has_sign([arg.is_extended_nonnegative for arg in self.args])

    def _has_sign(self, known: list[bool | None]) -> bool | None:
        return (any(known) if self.sign > 0 else all(known)) or None

    def _sympystr(self, printer: Any) -> str:
        return printer._print(self.stock(*self.args, evaluate=False))

    _latex = _sympystr


def _has_plain_sign(piece: Expr) -> bool:
    """A root may be nearer to a kink than any set number of digits shows, so a tie stays open."""
    if piece.is_number and contains(piece, Binder):
        return bool(sign_of_number(piece, _GLANCE_DIGITS))
    return sign_of_number(piece) is not None


class Maximum(Extremum):
    """The largest of the arguments, entry by entry."""

    sign, stock, ufunc = 1, Max, np.maximum


class Minimum(Extremum):
    """The smallest of the arguments, entry by entry."""

    sign, stock, ufunc = -1, Min, np.minimum


class Indicator(Node):
    """1 where the argument is at least 0, and 0 elsewhere."""

    is_nonnegative = True

    @classmethod
    def reduce(cls, gap: Expr) -> Expr | None:
        sign = sign_of_number(gap)
        return None if sign is None else S(int(sign >= 0))

    def tangent(self, d: Tangent) -> Expr:
        return S.Zero

    def value(self, evaluate: Any) -> Any:
        return evaluate.mask(evaluate(self.args[0]) >= 0)

    def _eval_power(self, exponent: Expr) -> Expr | None:
        # As a factor it spares the others from being defined, which a power of it would not.
        return self if exponent.is_positive else None

    def doit(self, **hints: Any) -> Expr:
        return Piecewise((1, self.args[0].doit(**hints) >= 0), (0, True))


class Lead(Node):
    """The first argument's share of the maximum: 1/(number tied) if it is largest, else 0."""

    is_nonnegative = True

    @classmethod
    def among(cls, pieces: Sequence[Expr], k: int) -> Expr:
        """Return the share of ``pieces[k]``."""
        return cls(pieces[k], *pieces[:k], *pieces[k + 1 :])

    @classmethod
    def reduce(cls, own: Expr, *rivals: Expr) -> Expr | None:
        signs = [sign_of_number(own - rival) for rival in rivals]
        if -1 in signs:
            return S.Zero
        return None if None in signs else Rational(1, 1 + signs.count(0))

    def tangent(self, d: Tangent) -> Expr:
        return S.Zero

    def value(self, evaluate: Any) -> Any:
        pieces = [evaluate(arg) for arg in self.args]
        top = reduce(np.maximum, pieces)
        tied = [evaluate.mask(piece == top) for piece in pieces]
        return evaluate.divide(tied[0], sum(tied))

    def doit(self, **hints: Any) -> Expr:
        own, *rivals = (arg.doit(**hints) for arg in self.args)
        tied = 1 + Add(*(Indicator(rival - own).doit(deep=False) for rival in rivals))
        return Indicator(own - Max(*rivals, evaluate=False)).doit(deep=False) / tied


def is_clip(node: Basic) -> bool:
    """Say whether ``node`` is ``max(0, z)``."""
    return isinstance(node, Maximum) and node.args[:-1] == (S.Zero,)
