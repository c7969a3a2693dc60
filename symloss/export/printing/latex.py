"""LaTeX that needs only amsmath and amssymb."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, ClassVar

from sympy import Expr, LambertW, S, exp
from sympy.printing.latex import LatexPrinter

from symloss.export.printing.classes import PaperPrinter
from symloss.export.printing.escaping import latex_letter, latex_words
from symloss.export.printing.measuring import latex_width
from symloss.export.printing.naming import Name
from symloss.export.printing.notation import BREAK, Level, Printed, level_of
from symloss.export.printing.traits import has_operator, symbol_count

_LONGEST_EXPONENT_OF_E = 9
_FENCES = {
    "()": ("(", ")"),
    "[]": ("[", "]"),
    "{}": (r"\{", r"\}"),
    "<>": (r"\langle ", r"\rangle"),
    "||": (r"\lvert ", r"\rvert"),
}
_CIRCULAR = ("sin", "cos", "tan")
_COMMANDS = {
    **{name: name for name in ("log", "exp", *_CIRCULAR, "cot", "sec", "csc", "coth")},
    **{f"{name}h": f"{name}h" for name in _CIRCULAR},
    **{f"a{name}": f"arc{name}" for name in _CIRCULAR},
}
_OPERATORS = {"argmax": r"\operatorname*{arg\,max}", "argmin": r"\operatorname*{arg\,min}"}
_TALL = re.compile(r"\\frac|\\begin|\\left|\\bigg")
_BIG_SIGN = re.compile(r"\\sum|\\prod|\\Big")
_TWO_TEXTS = re.compile(r"(\\text\{[^{}]*)\}\\ \\text\{")
_WORD = re.compile(r"\\mathit|\{\\text|\\?\w+_\{\\mathrm")


class TexPrinter(PaperPrinter, LatexPrinter):
    r"""Prints ``1 - 2 p_y + \sum_i p_i^2``."""

    signs: ClassVar = {
        "<": "<",
        "<=": r"\le",
        ">": ">",
        ">=": r"\ge",
        "==": "=",
        "!=": r"\ne",
        "in": r"\in",
        ":": " :",
        "iff": r"\iff",
        "times": r"\times",
        "simplex": r"\Delta",
        "oo": r"\infty",
    }
    indent, gap = r"\quad ", r" \quad "
    where, under_where = r"\text{where } ", r"\phantom{\text{where }} "
    least_named_width = 32
    inline = False

    def __init__(self, *args: Any, symbols: Mapping[str, str] = {}) -> None:
        super().__init__(*args)
        self.symbols = symbols
        """LaTeX to print in place of a name."""
        self.spelt: set[str] = set()
        """The names that have been printed, which are those that ``symbols`` may replace."""
        self.index = self.letter(Name(self.index))

    def width(self, text: str) -> float:
        return latex_width(text)

    def words(self, text: str) -> str:
        return latex_words(text) + " " * text.endswith(" ")

    def grouped(self, formula: str) -> str:
        if _BIG_SIGN.search(formula):
            return rf"{{\textstyle {formula}}}"
        return f"{{{formula}}}" if formula.startswith("-") else formula

    def joined(self, pieces: Sequence[str]) -> str:
        return _TWO_TEXTS.sub(r"\1 ", r"\ ".join(pieces))

    def between(self, words: str) -> str:
        return BREAK + self.words(f" {words} ")

    def letter(self, name: Name, index: str = "") -> str:
        stem, subscript = name
        whole = f"{stem}_{subscript}" if subscript.isalpha() else stem + subscript
        self.spelt |= {stem, whole}
        if whole in self.symbols:
            stem, subscript = whole, ""
        if subscript and not subscript.isdigit():
            subscript = latex_letter(subscript).replace(r"\mathit", r"\mathrm")
        scripts = ",".join(filter(None, (subscript, index)))
        return (self.symbols.get(stem) or latex_letter(stem)) + _script("_", scripts)

    def fenced(self, text: str, fence: str = "()", *, breakable: bool = False) -> str:
        if _TALL.search(text):
            sizes = (r"\biggl", r"\biggr") if breakable else (r"\left", r"\right")
        elif _BIG_SIGN.search(text):
            sizes = (r"\bigl", r"\bigr") if self.inline else (r"\Bigl", r"\Bigr")
        else:
            sizes = ("", "")
        left, right = _FENCES[fence]
        return f"{sizes[0]}{left}{text}{sizes[1]}{right}"

    def juxtaposed(self, factors: Sequence[str], space: str) -> str:
        text = factors[0]
        for before, factor in pairwise(factors):
            is_word = _WORD.match(before) or _WORD.match(factor)
            needs_sign = factor[0].isdigit() or (is_word and not before.isdigit())
            if needs_sign:
                text += rf"{' ' if space == ' ' else BREAK}\cdot {factor}"
            else:
                text += (r"\," if is_word else "") + space + factor
        return text

    def fraction(self, top: str, bottom: str) -> str:
        if self.inline:
            return super().fraction(top, bottom)
        return Printed(rf"\frac{{{top}}}{{{bottom}}}", Level.PRODUCT)

    def raised(self, base: str, exponent: str) -> str:
        # A user's symbol may have a superscript of its own.
        is_taken = any(base.startswith(tex) for tex in self.symbols.values() if "^" in tex)
        return (self.fenced(base) if is_taken else base) + _script("^", exponent)

    def square_root(self, text: str) -> str:
        return Printed(rf"\sqrt{{{text}}}", Level.POWER)

    def norm(self, vector: str, order: str) -> str:
        return rf"\lVert {vector} \rVert{_script('_', order)}"

    def call(self, name: str, arguments: Sequence[str], *, closed: bool = False) -> str:
        head = f"\\{_COMMANDS[name]}" if name in _COMMANDS else rf"\operatorname{{{name}}}"
        first = arguments[0]
        is_simple = level_of(first) is Level.ATOM and first[0] not in "([" and len(first) < 20
        if name in _COMMANDS and (is_simple or _is_one_fraction(first)) and not closed:
            return Printed(f"{head} {first}", Level.OPEN)
        return Printed(head + self.fenced(", ".join(arguments)), Level.POWER)

    def operator(self, word: str, below: str, above: str = "") -> str:
        return _OPERATORS.get(word, f"\\{word}") + _script("_", below) + _script("^", above)

    def cases(self, rows: Sequence[tuple[str, str]]) -> str:
        body = r" \\ ".join(f"{value} & {test}" for value, test in rows)
        return Printed(rf"\begin{{cases}} {body} \end{{cases}}", Level.OPEN)

    def lines(self, lines: Sequence[str]) -> str:
        if len(lines) == 1:
            return lines[0]
        body = " \\\\\n".join(f"& {line}" for line in lines)
        return f"\\begin{{aligned}}\n{body}\n\\end{{aligned}}"

    def extreme(self, word: str, pieces: Sequence[Expr]) -> str:
        if word == "max" and len(pieces) == 2 and pieces[0] is S.Zero:
            return self.fenced(self._print(pieces[1])) + "_+"
        return Printed(f"\\{word}" + self.listed([*map(self._print, pieces)], "{}"), Level.PRODUCT)

    def _print_exp(self, expr: exp) -> str:
        (power,) = expr.args
        if symbol_count(power) > _LONGEST_EXPONENT_OF_E or has_operator(power):
            return self._call(expr, closed=True)
        return Printed(self.raised("e", self.small(power)), Level.POWER)

    def _print_LambertW(self, expr: LambertW) -> str:
        value, branch = (*expr.args, S.Zero)[:2]
        head = r"\operatorname{W}" + _script("_", str(branch))
        return Printed(head + self.fenced(self._print(value)), Level.POWER)

    def _print_IncompleteBeta(self, expr: Expr) -> str:
        x, a, b = map(self._print, expr.args)
        return Printed(r"\operatorname{B}" + self.fenced(f"{x}; {a}, {b}"), Level.POWER)


def _script(mark: str, text: str) -> str:
    if not text:
        return ""
    return mark + (text if len(text) == 1 else f"{{{text}}}")


def _is_one_fraction(text: str) -> bool:
    return re.fullmatch(r"\\frac(\{(?:[^{}]|\{[^{}]*\})*\}){2}", text) is not None
