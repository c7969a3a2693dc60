"""Letters for indices and for named subterms, and the choice of which subterms to name."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from sympy import Basic, Symbol

from symloss.export.printing.escaping import LETTER_COMMANDS
from symloss.export.printing.survey import Survey, is_set
from symloss.nodes import (
    INDEX,
    Argmax,
    Extremum,
    N,
    Optimum,
    Root,
    RunningSum,
    Stack,
    Vector,
    X,
    is_vector,
    owner,
    symbols_of,
)

_WORDED = re.compile(rf"([A-Za-z]|{'|'.join(sorted(LETTER_COMMANDS))})_([A-Za-z]{{2,}})")
_NUMBERED = re.compile(r"(.*[^0-9_])_?([0-9]+)")


class Name(NamedTuple):
    """A stem and its subscript, as in ``s_1``."""

    stem: str
    subscript: str = ""

    @classmethod
    def of(cls, spelling: str) -> Name:
        """Split a symbol's name, as in ``a1`` or ``lambda_max``."""
        match = _NUMBERED.fullmatch(spelling) or _WORDED.fullmatch(spelling)
        return cls(*match.groups()) if match else cls(spelling)

    @classmethod
    def of_label(cls, label: str) -> Name:
        """Split the label of a ``Named``, whose subscript may be a word."""
        return cls(*label.split("_", 1)) if "_" in label else cls.of(label)


class Names:
    """Gives out letters that clash with no symbol, and remembers what each stands for."""

    def __init__(
        self, survey: Survey, letters: Mapping[Symbol, str], reserved: Iterable[str] = ()
    ) -> None:
        self.survey = survey
        free = {owner(symbol) for symbol in symbols_of(survey.expr)} - {INDEX}
        self._letters = {symbol: Name.of(letter) for symbol, letter in letters.items()}
        self._letters |= {s: Name.of(s.name) for s in free - set(letters) if s.name[-1] != "_"}
        self._stems = {name.stem for name in self._letters.values()} | {N.name, "e", "pi"}
        self._reserved = set(reserved)
        self._given: set[Name] = set()
        self._indexed: set[str] = set()
        for symbol in sorted(free - set(self._letters), key=lambda symbol: symbol.name):
            self.of_symbol(symbol)
        # A set takes a capital, whatever its indicator is called.
        self._wishes = {
            body: Name.of_label(label)
            for body, label in survey.labels.items()
            if label[0].isupper() or not is_set(body)
        }
        self._wished = {name.stem for name in self._wishes.values()}
        self._indices: list[str] = []
        self.free_index = self._claim("ycz").stem
        self.index(2)
        self.subterms: dict[Basic, Name] = {}
        """The subterms that have been printed by name, in order of first use."""

    def index(self, depth: int) -> str:
        """Return the index of an operator that lies inside ``depth`` others."""
        while len(self._indices) <= depth:
            primed = (f"i{chr(39) * count}" for count in itertools.count(1))
            spares = itertools.chain("ijklmrs", primed)
            self._indices.append(self._claim(s for s in spares if s not in self._wished).stem)
        return self._indices[depth]

    def of_symbol(self, symbol: Symbol) -> Name:
        """Return the name of a vector or scalar, which may be bound."""
        if symbol not in self._letters:
            own = symbol.name.strip("_")
            spares = "qrzus" if isinstance(symbol, Vector) else "tsu"
            self._letters[symbol] = self._claim(spares if symbol.name[0] == "_" else (own, *spares))
        return self._letters[symbol]

    def wish(self, expr: Basic, label: str) -> None:
        """Ask that a subterm be called ``label``, if it has no other name."""
        self._wishes.setdefault(expr, Name.of_label(label))

    def of_subterm(self, expr: Basic) -> Name:
        """Return the name of a subterm, giving it one if this is its first use."""
        if expr not in self.subterms:
            wish = self._wishes.get(expr)
            if (
                wish is not None
                and wish.stem not in self._stems
                and self._is_free(wish, is_vector(expr))
            ):
                self._give(wish, is_vector(expr))
                self.subterms[expr] = wish
            else:
                spares = (stem for stem in _customary_letters(expr) if stem not in self._wished)
                self.subterms[expr] = self._claim(spares)
        return self.subterms[expr]

    def in_order(self, subterms: Sequence[Basic]) -> list[Basic]:
        """Bring named subterms with the same stem together, in order of subscript."""
        stems = list(dict.fromkeys(self.subterms[expr].stem for expr in subterms))

        def place(expr: Basic) -> tuple[int, int, str]:
            stem, subscript = self.subterms[expr]
            return stems.index(stem), len(subscript), subscript

        return sorted(subterms, key=place)

    def _is_free(self, name: Name, is_indexed: bool = True) -> bool:
        # Beside a vector s, the name s_1 would be read as an entry of it.
        if name in self._given or name.stem in self._indexed:
            return False
        if name.subscript:
            return True
        has_kin = is_indexed and any(other.stem == name.stem for other in self._given)
        return not has_kin and name.stem not in self._reserved

    def _give(self, name: Name, is_indexed: bool = True) -> Name:
        self._given.add(name)
        if is_indexed and not name.subscript:
            self._indexed.add(name.stem)
        return name

    def _claim(self, stems: Iterable[str]) -> Name:
        names = itertools.chain(map(Name, stems), self._numbered())
        return self._give(next(n for n in names if n.stem not in self._stems and self._is_free(n)))

    def _numbered(self) -> Iterator[Name]:
        stems = ("Z" * length for length in itertools.count(1))
        stem = next(
            stem for stem in stems if stem not in self._stems and Name(stem) not in self._given
        )
        start = sum(name.stem == stem for name in self._given) + 1
        return (Name(stem, str(number)) for number in itertools.count(start))


def bound_variables(expr: Basic) -> list[Symbol]:
    """Return the variables of the programs that ``expr`` lies inside, and that it depends on."""
    found = {owner(symbol) for symbol in symbols_of(expr)}
    return sorted((s for s in found if s.name.startswith("_t")), key=lambda symbol: symbol.name)


def _customary_letters(expr: Basic) -> tuple[str, ...]:
    capitals = tuple("ABCDGHJMRSTUVY")
    if isinstance(expr, Root):
        is_probability = expr.lower.is_nonnegative and expr.upper == 1
        vector = ("q", "u") if is_probability else ("u",)
        scalar = ("t", "s") if is_probability else ("lambda", "mu", "nu", "tau")
        return (*(vector if is_vector(expr) else scalar), "kappa", "xi", "zeta", "omega")
    if isinstance(expr, Optimum):
        return ("M", *capitals) if expr.cost == 1 else ("lambda", "mu", "nu", *capitals)
    if isinstance(expr, Argmax):
        return ("q", "u", "z", "s")
    if isinstance(expr, Stack):
        return ("w", "c", "b", "d", "u", "g", "h")
    if isinstance(expr, Extremum):
        return ("m", "M", *capitals)
    if is_set(expr):
        return ("K", "J", "I", *capitals)
    if isinstance(expr, RunningSum) and expr.key == INDEX:
        return ("F" if isinstance(expr.body, Vector) and expr.body != X else "G", *capitals)
    if isinstance(expr, RunningSum) and expr.body == 1:
        return ("r", "R", *capitals)
    return capitals
