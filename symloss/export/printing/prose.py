"""Sentences and formulas in turn, as text, as one display, or as paragraphs of LaTeX."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sympy import Tuple

from symloss.algebra.definition import Definition
from symloss.algebra.given import parameters_of
from symloss.export.printing.formulas import TEXT_WIDTH, blank, set_latex, to_text
from symloss.export.printing.latex import TexPrinter
from symloss.export.printing.options import check_symbols_used, read_symbols, read_width
from symloss.export.printing.sentences import phrases, wrapped
from symloss.export.printing.text import TextPrinter
from symloss.nodes import Stack

_TEXT_MARGIN = " " * 5
_NEXT_ROW_OF_WORDS = " \\\\[-3pt]\n& \\quad\\ "
_LATEX_MARGIN = r"\qquad "


@dataclass(frozen=True)
class Line:
    """A sentence, and perhaps a formula with the name of its left side."""

    sentence: str
    formula: Definition | None = None
    left_side: str = ""


Sections = Mapping[str, Sequence[Line]]
"""Lines under their headings."""


def prose_text(sections: Sections) -> str:
    """Return numbered lines for a terminal."""
    notation, blocks = blank(TextPrinter), []
    for heading, lines in _numbered(sections):
        block = [heading]
        for number, line in lines:
            opening = f"{number}.".rjust(len(_TEXT_MARGIN) - 1) + " "
            first, *rest = wrapped(line.sentence, notation, TEXT_WIDTH - len(_TEXT_MARGIN))
            block += [opening + first, *(_TEXT_MARGIN + more for more in rest)]
            if line.formula is not None:
                margin = _TEXT_MARGIN + "  "
                formula, name = _stated(line.formula, line.left_side)
                text = to_text(formula, width=TEXT_WIDTH - len(margin), left_side=name)
                block.append(textwrap.indent(text, margin))
        blocks.append("\n".join(block))
    return "\n\n".join(blocks)


def prose_latex(sections: Sections, width: Any, symbols: Any, *, paragraphs: bool) -> str:
    """Return the body of one display, or ``paragraphs`` of text with a display for each formula."""
    points, replaced, spelt = read_width(width), read_symbols(symbols), set[str]()
    notation = blank(TexPrinter)
    room = points - notation.width(_LATEX_MARGIN)
    parts = []
    for heading, lines in _numbered(sections):
        parts.append(rf"\paragraph{{{heading}}}" if paragraphs else rf"\textbf{{{heading}}}")
        for number, line in lines:
            if paragraphs:
                parts.append(f"{number}.~{_running_text(line.sentence, notation, room)}")
            else:
                first, *rest = wrapped(line.sentence, notation, room)
                parts.append(_NEXT_ROW_OF_WORDS.join([rf"\text{{{number}. }} {first}", *rest]))
            if line.formula is not None:
                formula, name = _stated(line.formula, line.left_side)
                latex, names = set_latex(formula, room, replaced, name)
                parts.append(f"\\[\n{latex}\n\\]" if paragraphs else _LATEX_MARGIN + latex)
                spelt |= names
    check_symbols_used(symbols or {}, spelt)
    if paragraphs:
        return "\n".join([r"\begin{sloppypar}", *parts, r"\end{sloppypar}"])
    return notation.lines(parts)


def _stated(formula: Definition, name: str) -> tuple[Definition, str]:
    """Return a step's formula, with a point as a list, and a left side that is no parameter."""
    taken = {symbol.name for symbol in parameters_of(formula.expr, formula.given.condition)}
    if isinstance(formula.expr, Stack) and not formula.arguments:
        formula = replace(formula, expr=Tuple(*formula.expr.args), per_class=False)
    return formula, f"{name}*" if name in taken else name


def _numbered(sections: Sections) -> Iterable[tuple[str, Iterable[tuple[int, Line]]]]:
    count = 1
    for heading, lines in sections.items():
        yield heading, enumerate(lines, start=count)
        count += len(lines)


def _running_text(sentence: str, notation: TexPrinter, room: float) -> str:
    """Return words for a paragraph, in which only formulas and signs are mathematics."""
    pieces = []
    for text, is_set in phrases(sentence, notation, room):
        latex = text if is_set else notation.words(text)
        pieces.append(text if latex == rf"\text{{{text}}}" else f"${latex}$")
    return " ".join(pieces)
