"""The marks that differ between plain text and LaTeX."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from typing import ClassVar

from symloss.export.printing.naming import Name

BREAK = "\0"
"""Stands for a space at which a line may break."""
TIMES = "\1"
"""The same between factors, where a break needs a multiplication sign."""

_WORD = re.compile(r"\S{1,20}")


class Level(IntEnum):
    """How tightly a printed expression holds together."""

    SUM = 0
    NEGATED = 1
    """One term after a minus sign."""
    OPEN = 2
    """It ends in an operator, such as a sum sign, which would take in whatever followed."""
    QUOTIENT = 3
    PRODUCT = 4
    POWER = 5
    ATOM = 6


class Printed(str):
    """Printed text that knows when it needs brackets."""

    level: Level

    def __new__(cls, text: str, level: Level = Level.ATOM) -> Printed:
        printed = super().__new__(cls, text)
        printed.level = level
        return printed


def level_of(text: str) -> Level:
    """Return the level of any text. Text that does not know it is an atom, or minus one."""
    if isinstance(text, Printed):
        return text.level
    return Level.NEGATED if text.startswith("-") else Level.ATOM


def split_words(text: str) -> list[str]:
    """Split at spaces, and inside a word that might not fit a line."""
    return _WORD.findall(text)


def unbroken(text: str) -> str:
    """Return ``text`` on one line."""
    if BREAK not in text and TIMES not in text:
        return text
    return Printed(text.replace(BREAK, " ").replace(TIMES, " "), level_of(text))


class Notation(ABC):
    """Builds marks round operands that are printed already."""

    signs: ClassVar[Mapping[str, str]]
    """Relations by sympy's spelling, and the few other fixed signs."""

    indent: ClassVar[str]
    """What starts a line that continues a formula."""
    where: ClassVar[str]
    """What starts the list of definitions, on a line of its own."""
    under_where: ClassVar[str]
    """A space as wide as that."""
    gap: ClassVar[str]
    """The space between two clauses on a line."""
    least_named_width: ClassVar[float]
    """Nothing narrower is given a name to shorten a line."""

    inline = True
    """Whether a fraction here must be written with a slash."""

    @abstractmethod
    def width(self, text: str) -> float:
        """Return the room that one line takes."""

    @abstractmethod
    def words(self, text: str) -> str:
        """Set plain words inside a formula."""

    @abstractmethod
    def letter(self, name: Name, index: str = "") -> str:
        """Set a name, with an index if it is a vector."""

    @abstractmethod
    def fenced(self, text: str, fence: str = "()", *, breakable: bool = False) -> str:
        """Enclose in ``"()"``, ``"[]"``, ``"{}"``, ``"<>"`` or ``"||"``."""

    @abstractmethod
    def juxtaposed(self, factors: Sequence[str], space: str) -> str:
        """Multiply factors, with ``space`` between them."""

    @abstractmethod
    def raised(self, base: str, exponent: str) -> str:
        """Raise an atom to a power."""

    @abstractmethod
    def square_root(self, text: str) -> str: ...

    @abstractmethod
    def norm(self, vector: str, order: str) -> str: ...

    @abstractmethod
    def call(self, name: str, arguments: Sequence[str], *, closed: bool = False) -> str:
        """Apply a function. Unless it is ``closed``, its brackets may be left out."""

    @abstractmethod
    def operator(self, word: str, below: str, above: str = "") -> str:
        """Set the sign of a sum, product, maximum or the like, with its limits."""

    @abstractmethod
    def cases(self, rows: Sequence[tuple[str, str]]) -> str:
        """Set values beside their conditions."""

    @abstractmethod
    def lines(self, lines: Sequence[str]) -> str:
        """Stack lines, flush left."""

    def grouped(self, formula: str) -> str:
        """Keep a formula from acting on the words before it."""
        return formula

    def joined(self, pieces: Sequence[str]) -> str:
        """Join words and formulas, which are set already, by spaces."""
        return " ".join(pieces)

    def wrapped(self, words: str, width: float) -> list[str]:
        """Set plain words in lines that fit."""
        return self.flowed([self.words(word) for word in split_words(words)], width)

    def flowed(self, pieces: Iterable[str], width: float) -> list[str]:
        """Fill lines with words and formulas that are set already."""
        lines: list[str] = []
        for piece in pieces:
            longer = self.joined([*lines[-1:], piece])
            if lines and self.width(longer) <= width:
                lines[-1] = longer
            else:
                lines.append(piece)
        return lines

    def between(self, words: str) -> str:
        """Set words between two formulas. A line may break before them."""
        return BREAK + self.words(f"{words} ")

    def fraction(self, top: str, bottom: str) -> str:
        top, bottom = self.at_least(Level.PRODUCT, top), self.at_least(Level.POWER, bottom)
        return Printed(f"{top}/{bottom}", Level.QUOTIENT)

    def at_least(self, level: Level, text: str) -> str:
        """Bracket ``text`` if it holds together less tightly than ``level``."""
        return text if level_of(text) >= level else self.fenced(text)
