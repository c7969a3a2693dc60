"""Plain text, which the reader reads back."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import ClassVar

from sympy import Abs
from sympy.core.alphabets import greeks
from sympy.printing.str import StrPrinter

from symloss.export.printing.classes import PaperPrinter
from symloss.export.printing.naming import Name
from symloss.export.printing.notation import BREAK

_WORD = re.compile(r"[^\W_]+")
_LAST_NAME = re.compile(r"(?<![\w^])([^\W\d]\w+)$")


class TextPrinter(PaperPrinter, StrPrinter):
    """Prints ``1 - 2 p_y + sum_i p_i^2``."""

    signs: ClassVar = {
        **{relation: relation for relation in ("<", "<=", ">", ">=", "!=", "in", ":")},
        "==": "=",
        "iff": "means",
        "times": "*",
        "simplex": "simplex",
        "oo": "oo",
    }
    indent, where, under_where, gap = "    ", "  where ", " " * len("  where "), " "
    least_named_width = 10

    def width(self, text: str) -> float:
        return len(text)

    def words(self, text: str) -> str:
        return text

    def letter(self, name: Name, index: str = "") -> str:
        return name.stem + _script("_", ",".join(filter(None, (name.subscript, index))))

    def fenced(self, text: str, fence: str = "()", *, breakable: bool = False) -> str:
        return f"{fence[0]}{text}{fence[1]}"

    def juxtaposed(self, factors: Sequence[str], space: str) -> str:
        text = factors[0]
        for factor in factors[1:]:
            needs_sign = factor[0].isdigit() or (factor[0] in "([" and _ends_in_word(text))
            text += (
                f"{'*' if space == ' ' else f'{BREAK}* '}{factor}" if needs_sign else space + factor
            )
        return text

    def raised(self, base: str, exponent: str) -> str:
        return f"{base}^{exponent if _WORD.fullmatch(exponent) else self.fenced(exponent)}"

    def square_root(self, text: str) -> str:
        return self.call("sqrt", [text])

    def norm(self, vector: str, order: str) -> str:
        return self.call("norm", [vector, order])

    def call(self, name: str, arguments: Sequence[str], *, closed: bool = False) -> str:
        return f"{name}({', '.join(arguments)})"

    def operator(self, word: str, below: str, above: str = "") -> str:
        return word + _script("_", below) + _script("^", above)

    def cases(self, rows: Sequence[tuple[str, str]]) -> str:
        joints = (f";{BREAK}{value} " if value else BREAK for value, _ in rows)
        body = "".join(joint + test for joint, (_, test) in zip(joints, rows, strict=True))
        return f"cases({body[2:]})"

    def lines(self, lines: Sequence[str]) -> str:
        return "\n".join(lines)

    def _print_Abs(self, expr: Abs) -> str:
        return self.call("abs", [self._print(expr.args[0])])


def _script(mark: str, text: str) -> str:
    if not text:
        return ""
    return mark + (text if _WORD.fullmatch(text) else f"{{{text}}}")


def _ends_in_word(text: str) -> bool:
    """Say whether a bracket after ``text`` would read as the argument of a function."""
    match = _LAST_NAME.search(text[-100:])
    stem = re.sub(r"_(\d+|\w)$", "", match[1]) if match else ""
    return len(stem) > 1 and stem.lower() not in greeks
