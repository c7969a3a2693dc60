"""The width of a line of mathematics in 10pt Computer Modern, estimated from above, in points."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from string import ascii_lowercase, ascii_uppercase

_DISPLAY, _TEXT, _SCRIPT, _TINY = range(4)
# Small fonts are wider than their nominal 7 and 5 points would make them.
_SCALES = (1.0, 1.0, 0.83, 0.74)

_ITALIC_A_TO_M = (5.3, 4.3, 4.4, 5.3, 4.7, 6.0, 5.2, 5.8, 3.5, 4.7, 5.6, 3.2, 8.8)
_ITALIC_N_TO_Z = (6.1, 4.9, 5.1, 4.9, 4.8, 4.7, 3.7, 5.8, 5.3, 7.5, 5.8, 5.3, 5.1)
_ITALIC = {
    **dict(zip(ascii_lowercase, _ITALIC_A_TO_M + _ITALIC_N_TO_Z, strict=True)),
    **dict.fromkeys(ascii_uppercase, 8.7),
    "K": 9.3,
    "H": 9.2,
    "N": 9.2,
    "X": 9.1,
    "M": 10.8,
    "W": 10.9,
    "(": 3.9,
    ")": 3.9,
    "[": 2.8,
    "]": 2.8,
    "|": 2.8,
    ".": 2.8,
    "'": 2.9,
    "/": 5.0,
    **dict.fromkeys("0123456789", 5.0),
    **dict.fromkeys((r"\{", r"\}", r"\lVert", r"\rVert", r"\backslash", r"\#"), 5.0),
    r"\langle": 3.9,
    r"\rangle": 3.9,
    r"\lvert": 2.8,
    r"\rvert": 2.8,
    r"\ell": 4.2,
    **dict.fromkeys((r"\lambda", r"\mu", r"\nu", r"\rho", r"\tau", r"\theta", r"\eta"), 6.1),
    r"\alpha": 6.5,
    r"\beta": 6.2,
    r"\pi": 6.1,
    r"\infty": 10.0,
    r"\_": 3.7,
    r"\quad": 10.0,
    r"\qquad": 20.0,
    r"\,": 1.7,
    r"\ ": 3.4,
    r"\;": 2.8,
}
_UPRIGHT = {
    **dict.fromkeys(ascii_lowercase, 5.6),
    **dict.fromkeys("ago0123456789", 5.1),
    **dict.fromkeys("cez", 4.5),
    **dict.fromkeys("rst()", 4.0),
    **dict.fromkeys("fijl ,.:;'-I", 3.4),
    "m": 8.4,
    "w": 7.3,
    "M": 9.2,
    "W": 10.3,
}
_UNKNOWN = 8.6
_BINARY = {"+": 7.8, "-": 7.8, r"\cdot": 2.8, r"\times": 7.8}
_RELATIONS = {":": 2.8, r"\in": 6.7, r"\iff": 24.2} | dict.fromkeys(
    ("=", "<", ">", r"\le", r"\ge", r"\ne"), 7.8
)
_BIG_SIGNS = {r"\sum": (14.5, 10.6), r"\prod": (12.8, 9.5)}
_FUNCTION = re.compile(r"\\(log|exp|max|min|(arc)?(sin|cos|tan|cot|sec|csc)h?)")
_SIZED_FENCES = {"left": 9.8, "right": 9.8, "bigg": 7.6, "Big": 6.8, "big": 5.9}
_SIZED_FENCE = re.compile(r"\\(left|right|bigg|Big|big)[lr]?")
_TOKEN = re.compile(
    r"\\(?:text|operatorname\*?)\{[^{}]*\}|\\(?:begin|end)\{\w+\}|\\[A-Za-z]+|\\.|\S", re.DOTALL
)
_THIN, _MEDIUM, _THICK, _SCRIPT_SPACE = 1.67, 2.23, 2.78, 0.5
_FRACTION_MARGINS, _RADICAL, _CASES_MARGINS = 2.4, 10.6, 22.0


@dataclass
class _Atom:
    """One of TeX's atoms: a nucleus with its scripts."""

    nucleus: float
    kind: str = "ordinary"
    scripts: float = 0.0
    has_limits: bool = False

    @property
    def width(self) -> float:
        if self.has_limits:
            return max(self.nucleus, self.scripts)
        return self.nucleus + self.scripts + _SCRIPT_SPACE * (self.scripts > 0)


@lru_cache(maxsize=1 << 12)
def latex_width(latex: str) -> float:
    """Return the width of ``latex`` in a display."""
    return _row(iter(_TOKEN.findall(latex)), _DISPLAY)[0]


def _row(tokens: Iterator[str], style: int) -> tuple[float, str]:
    """Measure as far as the end of a group or a cell, and return the token that ends it."""
    atoms: list[_Atom] = [_Atom(0.0, "open")]
    end = ""
    for token in tokens:
        if token in ("}", "&", "\\\\") or token.startswith(r"\end"):
            end = token
            break
        if token in ("_", "^"):
            script = _atom(next(tokens, ""), tokens, max(style + 1, _SCRIPT)).width
            atoms[-1].scripts = max(atoms[-1].scripts, script)
        else:
            atoms.append(_atom(token, tokens, style))
    width = sum(atom.width for atom in atoms)
    for before, atom in pairwise(atoms):
        width += _space(before.kind, atom.kind, style)
    return width, end


def _space(left: str, right: str, style: int) -> float:
    kinds = (left, right)
    if style >= _SCRIPT:
        return _THIN * ("operator" in kinds)
    if "relation" in kinds:
        return _THICK
    if "binary" in kinds:
        return _MEDIUM
    return _THIN * (
        left == "comma" or (("inner" in kinds or "operator" in kinds) and left != "open")
    )


def _atom(token: str, tokens: Iterator[str], style: int) -> _Atom:
    scale = _SCALES[min(style, _TINY)]
    if token in _ITALIC:
        return _Atom(_ITALIC[token] * scale, "open" if token in "([" else "ordinary")
    if token == "{":
        return _Atom(_row(tokens, style)[0])
    if token == ",":
        return _Atom(2.8 * scale, "comma")
    if token in _BINARY:
        return _Atom(_BINARY[token] * scale, "binary")
    if token in _RELATIONS:
        return _Atom(_RELATIONS[token] * scale, "relation")
    if token in _BIG_SIGNS:
        width = _BIG_SIGNS[token][style > _DISPLAY] * scale
        return _Atom(width, "operator", has_limits=style == _DISPLAY)
    return _command(token, tokens, style)


def _command(token: str, tokens: Iterator[str], style: int) -> _Atom:
    scale = _SCALES[min(style, _TINY)]

    def argument(style: int) -> float:
        return _atom(next(tokens, ""), tokens, style).width

    if token == r"\frac":
        return _Atom(max(argument(style + 1), argument(style + 1)) + _FRACTION_MARGINS)
    if token == r"\sqrt":
        return _Atom(argument(style) + _RADICAL)
    if token in (r"\mathit", r"\mathrm", r"\phantom", r"\hat", r"\tilde", r"\bar"):
        return _Atom(argument(style) * (1.1 if token.startswith(r"\math") else 1))
    if token.startswith(r"\text{"):
        return _Atom(_upright(token[len(r"\text{") : -1]) * scale)
    if token.startswith(r"\operatorname") or _FUNCTION.fullmatch(token):
        word = token.partition("{")[2][:-1].replace("\\", "") or token[1:]
        has_limits = style == _DISPLAY and word.endswith(("max", "min"))
        return _Atom(_upright(word) * scale, "operator", has_limits=has_limits)
    if fence := _SIZED_FENCE.fullmatch(token):
        next(tokens, "")
        return _Atom(_SIZED_FENCES[fence[1]])
    if token.startswith(r"\begin"):
        is_cases = token == r"\begin{cases}"
        columns = _columns(tokens, _TEXT if is_cases else _DISPLAY)
        return _Atom(columns + _CASES_MARGINS * is_cases, "inner")
    return _Atom(_UNKNOWN * scale)


def _columns(tokens: Iterator[str], style: int) -> float:
    widths: dict[int, float] = {}
    column, end = 0, "&"
    while end in ("&", "\\\\"):
        width, end = _row(tokens, style)
        widths[column] = max(widths.get(column, 0.0), width)
        column = column + 1 if end == "&" else 0
    return sum(widths.values())


def _upright(text: str) -> float:
    return sum(_UPRIGHT.get(character, 7.9) for character in text)
