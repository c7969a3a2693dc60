"""Read and check the options of the LaTeX printer."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Mapping
from numbers import Real
from typing import Any

from symloss.errors import SymlossError
from symloss.export.printing.escaping import latex_letter

LINE_WIDTHS = {"page": 345.0, "column": 229.5}
"""Points in a line of the 10pt ``article`` class, in one column and in two."""
NARROWEST = 150.0

_POINTS = {"pt": 1.0, "in": 72.27, "cm": 28.45, "mm": 2.845, "em": 10.0}
_LENGTH = re.compile(rf"\s*(\d+\.?\d*)\s*({'|'.join(_POINTS)})\s*")


def check_options(left_side: Any, unknown: Collection[str]) -> None:
    """Refuse an option that does not exist, or a left side that is not a name."""
    for name in unknown:
        raise SymlossError(f"There is no option {name}. There are width, symbols and left_side.")
    is_name = isinstance(left_side, str) and re.fullmatch(r"[^\W\d_]\w*\*?", left_side)
    if not (is_name or isinstance(left_side, bool)):
        raise SymlossError(f'left_side is True, False or a name such as "H", not {left_side!r}.')


def read_width(width: Any) -> float:
    """Return a width in points."""
    points = math.nan
    if isinstance(width, str):
        match = _LENGTH.fullmatch(width)
        points = float(match[1]) * _POINTS[match[2]] if match else LINE_WIDTHS.get(width, points)
    elif isinstance(width, Real):
        points = float(width)
    if not points >= NARROWEST:
        raise SymlossError(
            f'width is "page", "column", a length such as "8cm", or a number of points, and is at '
            f"least {NARROWEST:.0f} points. Got {width!r}."
        )
    return points


def read_symbols(symbols: Any) -> dict[str, str]:
    """Return the LaTeX for each name that is to be replaced."""
    if symbols is None:
        return {}
    is_mapping = isinstance(symbols, Mapping)
    if not (is_mapping and all(isinstance(part, str) for part in (*symbols, *symbols.values()))):
        raise SymlossError(
            rf'symbols maps names to names or LaTeX, as in {{"p": "eta", "a": r"\tilde a"}}. '
            f"Got {symbols!r}."
        )
    return {_plain(name): _one_symbol(new.strip()) for name, new in symbols.items()}


def check_symbols_used(symbols: Mapping[str, str], spelt: Collection[str]) -> None:
    """Refuse a replacement that does nothing, or that makes two things look alike."""
    replaced = read_symbols(symbols)
    for name in replaced:
        if name not in spelt:
            raise SymlossError(
                f"There is no {name} to replace. Choose from {', '.join(sorted(spelt))}."
            )
    owners: dict[str, str] = {}
    for name in sorted(spelt):
        other = owners.setdefault(replaced.get(name) or latex_letter(name), name)
        if other != name:
            raise SymlossError(f"With these symbols {other} and {name} look alike. Replace both.")


def _plain(name: str) -> str:
    return re.sub(r"_(?=\d+$)", "", name.lstrip("\\"))


def _one_symbol(new: str) -> str:
    """Return LaTeX that can take a subscript."""
    if new.isalpha():
        return latex_letter(new)
    bare, depth = re.sub(r"\\.", "", new), 0
    for character in bare:
        depth += (character == "{") - (character == "}")
        if depth < 0:
            break
    if not new or depth or not new.isascii() or re.search(r"[$%#&\\\x00-\x1f]", bare):
        raise SymlossError(
            f"{new!r} is no symbol. Give a name, or LaTeX with matched braces and no $%#&."
        )
    return f"{{{new}}}" if "_" in bare else new
