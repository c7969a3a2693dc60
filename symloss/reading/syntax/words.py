"""Words: which are functions, which are keywords, and which are several names run together."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from symloss.reading.faults import Fault
from symloss.reading.syntax.spelling import AGGREGATES, FUNCTIONS, GREEK, RESERVED_FUNCTIONS

ENDS_OPERAND = frozenset(("NUMBER", "NAME", "_CLOSE", "METHOD", "DOTS"))
STARTS_OPERAND = frozenset(
    ("NUMBER", "NAME", "WORD", "FUNCTION", "BIG", "FRACTION", "ROOT", "OPEN", "BAR", "NOT")
)

_KEYWORDS = {
    **dict.fromkeys(("for", "if", "else"), "KEYWORD"),
    "and": "_AND",
    "or": "_OR",
    "in": "RELATION",
    **dict.fromkeys(("where", "with"), "WHERE"),
}
_FUNCTION = "|".join(sorted(RESERVED_FUNCTIONS, key=len, reverse=True))
_LONGEST_PRODUCT = 3


@dataclass(slots=True)
class Token:
    """A terminal of the grammar, its plain spelling, and its offset in the text."""

    type: str
    text: str
    at: int
    spaced: bool = False
    """Whether white space comes before it."""
    latex: bool = False
    """Whether the text that it stands in is LaTeX."""
    apart: bool = False
    """Whether it is set apart from what comes before, as a remark or an equation number is."""
    takes_axis: bool = False
    """Whether it is an aggregate of an array library, in which a number names an axis."""


def resolve_words(tokens: list[Token], variables: Collection[str], latex: bool) -> list[Token]:
    """Replace each ``WORD`` by the names, functions or keyword that it stands for."""
    splitter = _Splitter(tokens, variables, latex)
    edge = Token("EDGE", "", 0)
    resolved = [edge, edge]
    for token, after in zip(tokens, [*tokens[1:], edge], strict=False):
        if token.type != "WORD":
            resolved.append(token)
            continue
        *pieces, last = splitter.split(token, resolved[-1], after)
        for piece, following in zip((*pieces, last), (*pieces, last, after)[1:], strict=True):
            piece.type, piece.text = _meaning(piece, resolved[-1], following)
            resolved.append(piece)
    return resolved[2:]


def _meaning(word: Token, before: Token, after: Token) -> tuple[str, str]:
    """Return a word's type and text. Python's keywords are names, except between two operands."""
    text, lower = word.text, word.text.lower()
    starts = after.type in STARTS_OPERAND
    if text in _KEYWORDS and (before.type in ENDS_OPERAND or before.type in ("BAR", "COMMA")):
        negative = after.type == "SIGN" and word.spaced and after.spaced
        if (starts or negative) and (before.text != "," or after.type != "OPEN" or after.spaced):
            return _KEYWORDS[text], text
    if text == "not" and starts:
        return "NOT", text
    bracket = after.type == "OPEN"
    is_label = before.type == "UNDER" or (before.text == "{" and after.type == "_CLOSE")
    is_label |= before.type in ("COMMA", "OPEN") and after.text == "="  # As in clamp(p, max=1).
    if not is_label and (lower in RESERVED_FUNCTIONS or (bracket and lower in FUNCTIONS)):
        function = FUNCTIONS[lower]
        return "BIG" if function in AGGREGATES and not bracket else "FUNCTION", function
    return "NAME", text


class _Splitter:
    """Splits ``p1p2``, ``plogp`` and the ``ip`` of ``p_ip_j``; in LaTeX, ``ap`` too."""

    def __init__(self, tokens: list[Token], variables: Collection[str], latex: bool) -> None:
        self.latex = latex
        self.variables = {name.rstrip("0123456789") for name in variables}
        self.alone = {token.text for token in tokens if len(token.text) == 1} | {"n"}
        variable = "|".join(map(re.escape, sorted(self.variables))) or "(?!)"
        self.piece = re.compile(rf"{_FUNCTION}|[a-zA-Z][0-9]+|{variable}")

    def split(self, word: Token, before: Token, after: Token) -> Iterator[Token]:
        first, *rest = self._pieces(word, before, after)
        yield replace(word, text=first) if rest else word
        at = word.at + len(first)
        for piece in rest:
            yield replace(word, text=piece, at=at, spaced=False, apart=False)
            at += len(piece)

    def _pieces(self, word: Token, before: Token, after: Token) -> list[str]:
        text = word.text
        stem = text.rstrip("0123456789")
        known = text.lower() in FUNCTIONS or stem in GREEK or text in _KEYWORDS
        if len(stem) == 1 or known:
            return [text]
        if stem == "ln":
            raise Fault(f"Write ln({text[2:]}), or give the parameter another name.", word.at)
        if self.latex and before.type == "POWER" and len(text) == 2 and after.type == "UNDER":
            return list(text)
        if before.type == "UNDER":
            rest = self._run_together(text[1:])
            subscripted = len(text) == 2 and after.type == "UNDER"
            if text[0] in "ijkly" and (rest or subscripted):
                return [text[0], *(rest or text[1:])]
            return [text]
        pieces = self._run_together(text)
        if pieces and not set(pieces) <= self.variables:
            return pieces
        if len(stem) > _LONGEST_PRODUCT or not stem.isalpha():
            return [text]
        letters = [*stem[:-1], text[len(stem) - 1 :]]
        scales_variable = stem[-1] in self.variables
        if self.latex and (scales_variable or set(stem) <= self.alone):
            return letters
        subscripted = after.type == "UNDER" or stem != text
        if scales_variable and (subscripted or stem[-1] not in self.alone):
            message = f"'{text}' may be one name or a product. Write {'*'.join(letters)}"
            raise Fault(f"{message}, or give the parameter another name.", word.at)
        return [text]

    def _run_together(self, text: str) -> list[str]:
        pieces = self.piece.findall(text)
        return pieces if "".join(pieces) == text else []
