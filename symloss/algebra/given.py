"""What may be assumed about the number of classes and the parameters."""

from __future__ import annotations

import string
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from sympy import And, Basic, Eq, Or, S, Symbol, ordered
from sympy.logic.boolalg import Boolean

from symloss.errors import SymlossError
from symloss.nodes import INDEX, N, P, Q, V, Vector, X, owner, substitute, symbols_of


@dataclass(frozen=True)
class Given:
    """The number of classes (``None`` for any n >= 2), and a condition on the parameters.

    A condition on a vector parameter, such as ``w > 0``, holds at every entry.
    """

    n: int | None = None
    condition: Boolean = S.true

    @property
    def fixed_n(self) -> int:
        """The number of classes, for code that has already seen that it is fixed."""
        assert self.n is not None
        return self.n

    def also(self, condition: Boolean) -> Given:
        """Return these assumptions and one more."""
        return Given(self.n, And(self.condition, condition))

    def sized(self, expr: Basic) -> Basic:
        """Put the number of classes, if it is fixed, in place of ``N``."""
        return expr if self.n is None else substitute(expr, {N: self.n})


def parameters_of(*exprs: Basic) -> tuple[Symbol, ...]:
    """Return the scalar and vector parameters in ``exprs``, in order of name."""
    found = {owner(symbol) for expr in exprs for symbol in symbols_of(expr)}
    return tuple(sorted(found - {INDEX, N, P, Q, V, X}, key=lambda symbol: symbol.name))


def vector_parameters_of(*exprs: Basic) -> list[Vector]:
    """Return the parameters that have one entry a class, in order of name."""
    return [symbol for symbol in parameters_of(*exprs) if isinstance(symbol, Vector)]


def in_words(condition: Boolean) -> str:
    """Return a condition as it would stand in a sentence."""
    if isinstance(condition, Eq):
        return f"{condition.lhs} = {condition.rhs}".replace("**", "^")
    if not isinstance(condition, And | Or):
        return str(condition).replace("**", "^")
    parts = (
        f"({in_words(part)})" if isinstance(part, And | Or) else in_words(part)
        for part in ordered(condition.args)
    )
    return (" and " if isinstance(condition, And) else " or ").join(parts)


def match_parameters(parameters: Iterable[Symbol], values: Mapping[str, Any]) -> dict[Symbol, Any]:
    """Pair values, given by keyword, with the parameters that they name. Some may get none.

    ``lambda_`` and ``λ`` name ``lambda``, ``w_1`` names ``w1``, and ``w=[1, 2]`` fills ``w1, w2``.
    """
    known = {_plain_name(symbol.name): symbol for symbol in parameters}
    matched = {}
    for keyword, value in values.items():
        name = _plain_name(keyword)
        entries = {
            symbol: int(other[len(name) :])
            for other, symbol in known.items()
            if other != name and other.rstrip(string.digits) == name
        }
        if name in known:
            matched[known[name]] = value
        elif entries and hasattr(value, "__len__") and not isinstance(value, str):
            if not 1 <= min(entries.values()) <= max(entries.values()) == len(value):
                names = ", ".join(symbol.name for symbol in entries)
                raise SymlossError(f"{keyword} has {len(value)} entries, which do not fit {names}.")
            matched |= {symbol: value[position - 1] for symbol, position in entries.items()}
        else:
            names = ", ".join(symbol.name for symbol in known.values())
            others = f"The parameters are: {names}." if known else "This formula has none."
            raise SymlossError(f"There is no parameter {keyword}. {others}")
    return matched


def _plain_name(name: str) -> str:
    def spelt(letter: str) -> str:
        script, _, word = unicodedata.name(letter, "").partition(" LETTER ")
        word = word.lower().replace("lamda", "lambda")
        return {"GREEK SMALL": word, "GREEK CAPITAL": word.title()}.get(script, letter)

    name = "".join(map(spelt, unicodedata.normalize("NFKC", name))).removesuffix("_")
    stem, _, digits = name.rpartition("_")
    return stem + digits if stem and digits.isdigit() else name
