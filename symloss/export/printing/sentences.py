"""Plain sentences, with the formulas that they quote set as formulas."""

from __future__ import annotations

import re
from collections.abc import Iterator

from symloss.algebra.given import parameters_of
from symloss.errors import SymlossError
from symloss.export.printing.escaping import LETTER_COMMANDS
from symloss.export.printing.formulas import inline
from symloss.export.printing.naming import Name
from symloss.export.printing.notation import Notation, split_words
from symloss.nodes import P, X
from symloss.reading import read_formula

_OPERATORS = frozenset(("+", "-", "=", "<", ">", "<=", ">="))
_PHRASE = re.compile(r"(.*?)([.,:;]*)")
_FORMULA = re.compile(r"[b-zB-HJ-Z]|-\d+|.*(\*|\^|\w\(|/[a-z(]|[a-z)]/| [-+] ).*")
_CALLED = re.compile(r"([A-Za-z]+)[\d_*']*?(?<!\*)\(")
_RELATION = re.compile(r" (=|<=?|>=?) ")


def phrases(sentence: str, notation: Notation, room: float) -> Iterator[tuple[str, bool]]:
    """Yield what may not be broken, and whether it is a formula that is set already."""
    for phrase in _unbreakable(sentence):
        core, stops = _PHRASE.fullmatch(phrase).groups()  # type: ignore[union-attr]
        formula = _formula(core, notation)
        if formula is not None and notation.width(formula + stops) <= room:
            yield notation.grouped(formula) + stops, True
        else:
            yield from ((word, False) for word in split_words(phrase))


def wrapped(sentence: str, notation: Notation, width: float) -> list[str]:
    """Set a sentence in lines that fit."""
    found = phrases(sentence, notation, width)
    return notation.flowed(
        (text if is_set else notation.words(text) for text, is_set in found), width
    )


def _unbreakable(sentence: str) -> list[str]:
    """Split at the spaces that are neither beside an operator nor inside a formula's brackets."""
    found: list[str] = []
    is_open = False
    for word in sentence.split():
        if found and (is_open or word in _OPERATORS):
            found[-1] += f" {word}"
        else:
            found.append(word)
        depth = found[-1].count("(") - found[-1].count(")")
        is_open = word in _OPERATORS or (
            depth > 0 and not re.match(r"\([A-Za-z]{2,}\b(?!\()", found[-1])
        )
    return found


def _formula(text: str, notation: Notation) -> str | None:
    """Return ``text`` set as a formula or a relation, or ``None`` if it is words."""
    parts = _RELATION.split(text)
    if len(parts) == 1 and not _FORMULA.fullmatch(text):
        return None
    try:
        parts[::2] = [_side(side, notation) for side in parts[::2]]
    except SymlossError:
        return None
    parts[1::2] = [notation.signs.get(sign, sign) for sign in parts[1::2]]
    return " ".join(parts)


def _side(text: str, notation: Notation) -> str:
    if len(text) == 1 and text.isalpha():
        return notation.letter(Name(text))
    # The reader would take L(q) for a product.
    if any(len(name) == 1 or name in LETTER_COMMANDS for name in _CALLED.findall(text)):
        raise SymlossError(f"{text} calls a function that has no formula.")
    # A vector outside every sum stands for any of its entries, and takes no index here.
    vectors = {"p": P, "x": X} if re.search(r"(sum|prod|max|min)\(", text) else {}
    expr = read_formula(text, vectors=vectors)
    stems = {Name.of(symbol.name).stem for symbol in parameters_of(expr)}
    if any(len(stem) > 1 for stem in stems - LETTER_COMMANDS):
        raise SymlossError(f"{text} holds words.")
    return inline(expr, type(notation))
