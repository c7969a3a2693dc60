"""Several formulas in a LaTeX table that fits the line."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

from symloss.algebra.definition import Definition
from symloss.export.printing.formulas import blank, set_latex
from symloss.export.printing.latex import TexPrinter
from symloss.export.printing.measuring import latex_width
from symloss.export.printing.options import check_symbols_used, read_symbols, read_width

Rows = Mapping[str, Sequence[Definition]]

_BETWEEN_COLUMNS = 12.0
_WIDEST_NAME = 70.0
_NARROWEST_BROKEN_CELL = 110.0


def table_latex(headings: Sequence[str], rows: Rows, width: Any, symbols: Any) -> str:
    """Return a ``tabular`` with a column for each heading, or if they would not fit, a row."""
    points, replaced, spelt = read_width(width), read_symbols(symbols), set[str]()
    notation = blank(TexPrinter)

    @cache
    def formula(definition: Definition, room: float) -> str:
        latex, names = set_latex(definition, room, replaced)
        spelt.update(names)
        return latex

    def words(text: str, room: float = _WIDEST_NAME) -> str:
        return notation.lines(notation.wrapped(text, room) or [""])

    header = ["", *(words(heading.capitalize(), points) for heading in headings)]
    names = [words(name) for name in rows]
    body = _side_by_side(header, names, rows, points, formula)
    if body is not None:
        table = _tabular([[header], body])
    else:
        room = points - _BETWEEN_COLUMNS - max(map(latex_width, header))
        blocks = [
            [
                [words(name, points)],
                *([h, formula(d, room)] for h, d in zip(header[1:], row, strict=True)),
            ]
            for name, row in rows.items()
        ]
        table = _tabular(blocks)
    check_symbols_used(symbols or {}, spelt)
    return table


def _side_by_side(
    header: Sequence[str],
    names: Sequence[str],
    rows: Rows,
    points: float,
    formula: Callable[[Definition, float], str],
) -> list[list[str]] | None:
    """Give each column its natural width, narrowest first, or an equal share of what is left."""
    columns = list(zip(*rows.values(), strict=True))

    def set_column(k: int, room: float) -> tuple[list[str], float]:
        cells = [formula(definition, room) for definition in columns[k]]
        return cells, max(map(latex_width, [header[k + 1], *cells]))

    left = points - max(map(latex_width, names)) - _BETWEEN_COLUMNS * len(columns)
    found = {k: set_column(k, points) for k in range(len(columns))}
    for done, k in enumerate(sorted(found, key=lambda k: found[k][1])):
        share = left / (len(columns) - done)
        if found[k][1] > share >= _NARROWEST_BROKEN_CELL:
            found[k] = set_column(k, share)
        if found[k][1] > share:
            return None
        left -= found[k][1]
    return [list(row) for row in zip(names, *(cells for cells, _ in found.values()), strict=True)]


def _tabular(blocks: Sequence[Sequence[Sequence[str]]]) -> str:
    """Set blocks of rows between rules. A row with one cell spans the table."""
    count = max(len(row) for block in blocks for row in block)
    space = r"\noalign{\smallskip}"

    def line(row: Sequence[str]) -> str:
        cells = " & ".join(rf"$\displaystyle {cell}$" if cell else "" for cell in row)
        if len(row) < count:
            cells = rf"\multicolumn{{{count}}}{{@{{}}l@{{}}}}{{{cells}}}"
        return rf"{space} {cells} \\ {space}"

    body = "\n\\hline\n".join("\n".join(map(line, block)) for block in blocks)
    opening = rf"\begin{{tabular}}{{@{{}}{'l' * count}@{{}}}}"
    return "\n".join([opening, r"\hline", body, r"\hline", r"\end{tabular}"])
