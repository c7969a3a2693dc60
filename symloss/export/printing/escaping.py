"""Users' names and words as LaTeX, in which nothing that they hold is a command."""

from __future__ import annotations

import itertools
import re
import unicodedata

from sympy.core.alphabets import greeks

_CAPITALS = ("Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Phi", "Psi", "Omega")
_VARIANTS = ("ell", "varepsilon", "vartheta", "varphi", "varrho", "varsigma", "Upsilon")
LETTER_COMMANDS = frozenset({*greeks, *_CAPITALS, *_VARIANTS} - {"omicron"})
"""The names that TeX has a letter for."""

# These are set as mathematics, which pdflatex and a notebook's MathJax read alike.
_SIGNS = {
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    "\\": r"\backslash ",
    "^": r"{}^{\wedge}",
    "~": r"{\sim}",
    "<": r"{<}",
    ">": r"{>}",
    "|": "{|}",
    '"': "{''}",
    "`": "{'}",
    "≤": r"{\le}",
    "≥": r"{\ge}",
    "≠": r"{\ne}",
    "−": "{-}",
    "×": r"{\times}",
    "·": r"{\cdot}",
    "∞": r"{\infty}",
    "⊥": r"{\bot}",
    "∅": r"{\emptyset}",
    "±": r"{\pm}",
    "→": r"{\to}",
    "∈": r"{\in}",
    "ℓ": r"{\ell}",
}
_ACCENTS = frozenset("\u0300\u0301\u0302\u0303\u0308\u0327")
_GREEK = re.compile(r"GREEK (SMALL|CAPITAL) LETTER (\w+)")


def latex_words(text: str) -> str:
    """Return mathematics that sets ``text`` as upright words, whatever characters it holds."""
    text = unicodedata.normalize("NFC", re.sub(r"\s+", " ", text))
    runs = itertools.groupby(text, key=_is_ordinary)
    return "".join(
        rf"\text{{{''.join(run)}}}" if is_ordinary else "".join(map(_sign, run))
        for is_ordinary, run in runs
    )


def latex_letter(stem: str) -> str:
    """Return a name as one mathematical symbol."""
    if stem.endswith("*") and stem[:-1].isalpha():
        return latex_letter(stem[:-1]) + "^*"
    if stem in LETTER_COMMANDS:
        return f"\\{stem}"
    if re.fullmatch(r"[A-Za-z]'*", stem):
        return stem
    if re.fullmatch(r"\w+", stem, flags=re.ASCII):
        return r"\mathit{" + stem.replace("_", r"\_") + "}"
    return f"{{{latex_words(stem)}}}"


def _is_ordinary(character: str) -> bool:
    """Say whether pdflatex's default fonts set ``character`` as itself."""
    parts = unicodedata.normalize("NFD", character)
    if len(parts) > 1:
        return character <= "ÿ" and parts[0].isalpha() and parts[1] in _ACCENTS
    return " " <= character <= "~" and character not in _SIGNS


def _sign(character: str) -> str:
    if character in _SIGNS:
        return _SIGNS[character]
    if match := _GREEK.fullmatch(unicodedata.name(character, "")):
        name = match[2].replace("LAMDA", "LAMBDA")
        name = name.lower() if match[1] == "SMALL" else name.title()
        if name in LETTER_COMMANDS:
            return rf"{{\{name}}}"
    return rf"\text{{[U+{ord(character):04X}]}}"
