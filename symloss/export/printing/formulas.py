"""A definition or an expression, as text or as LaTeX."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

from sympy import Basic, Eq, Expr, Heaviside, MatrixBase, Max, Min, Piecewise, S, Tuple, sympify

from symloss.algebra.definition import Definition
from symloss.algebra.given import Given
from symloss.export.printing.classes import PaperPrinter
from symloss.export.printing.latex import TexPrinter
from symloss.export.printing.naming import Name
from symloss.export.printing.options import check_symbols_used, read_symbols, read_width
from symloss.export.printing.page import Page
from symloss.export.printing.text import TextPrinter
from symloss.nodes import (
    INDEX,
    Binder,
    Coordinate,
    Entry,
    Named,
    Node,
    P,
    Stack,
    Within,
    X,
    contains,
    is_vector,
)
from symloss.nodes.base import rebuilt
from symloss.nodes.sized import Sized, class_count, unexposed

TEXT_WIDTH = 88
"""Characters in a line of text."""

_MOST_CASES = 4
_FUNCTION_NAMES = {
    "loss": "ell",
    "risk": "L",
    "homogenised": "rho",
    "regret": "B",
    "weight": "w",
    "link": "v",
    "inverse_link": "q",
    "fenchel_young": "ell_FY",
    "psi": "psi",
    "semi_inner_product": "S",
}


def to_text(
    definition: Definition, *, width: float = TEXT_WIDTH, left_side: bool | str = False
) -> str:
    """Return the right-hand side with its "where" list, in lines of ``width`` characters."""
    printer = partial(TextPrinter, n=definition.given.n)
    return _page(definition, printer, width, left_side).set()[0]


def to_latex(
    definition: Definition,
    *,
    width: float | str = "page",
    symbols: Mapping[str, str] | None = None,
    left_side: bool | str = False,
) -> str:
    """Return the body of a display that fits ``width``.

    ``width`` is ``"page"``, ``"column"``, a number of points or a length such as ``"8cm"``.
    ``symbols`` maps printed names to other names or to LaTeX. ``left_side`` puts the function and
    its arguments first, under its customary name or the one that is given.
    """
    latex, spelt = set_latex(definition, read_width(width), read_symbols(symbols), left_side)
    check_symbols_used(symbols or {}, spelt)
    return latex


def set_latex(
    definition: Definition, width: float, symbols: Mapping[str, str], left_side: bool | str = False
) -> tuple[str, set[str]]:
    """Return LaTeX for options that have been read, and the names that it holds."""
    printer = partial(TexPrinter, n=definition.given.n, symbols=symbols)
    page = _page(definition, printer, width, left_side)
    page.reserved = [*page.reserved, *(tex.lstrip("\\") for tex in symbols.values())]
    latex, used = page.set()
    return latex, used.spelt


def expression_text(expr: Any, **options: Any) -> str:
    """Return any expression or condition as text. The options are those of ``to_text``."""
    return to_text(definition_of(expr), **options)


def expression_latex(expr: Any, **options: Any) -> str:
    """Return any expression or condition as LaTeX. The options are those of ``to_latex``."""
    return to_latex(definition_of(expr), **options)


def definition_of(expr: Any, n: int | None = None) -> Definition:
    """Return a definition, with no arguments, of an expression that may have been exposed."""
    expr = sympify(expr, strict=True)
    if isinstance(expr, MatrixBase):
        expr = Tuple(*expr)
    if contains(expr, Sized, Max, Min, Heaviside):
        n, expr = n or class_count(expr), unexposed(expr, {"p": P, "x": X})
    return Definition("", expr, (), Given(n), per_class=is_vector(expr))


def _page(definition: Definition, printer: Any, width: float, left_side: bool | str) -> Page:
    expr = definition.given.sized(definition.expr)
    if definition.per_class:
        expr = _by_class(expr, definition.given.n)
    page = Page(expr, printer, width, definition.letters)
    if left_side:
        name = _FUNCTION_NAMES.get(definition.name, "f") if left_side is True else left_side
        page.left_side = partial(_left_side, definition, Name.of_label(name))
        page.reserved = [Name.of_label(name).stem]
    return page


def _left_side(definition: Definition, name: Name, printer: PaperPrinter) -> str:
    letters = [printer.letter(Name.of(letter)) for letter in definition.letters.values()]
    head = printer.letter(name, printer.index if definition.per_class else "")
    return f"{head}({', '.join(letters)})" if letters else head


def _by_class(expr: Expr, n: int | None) -> Expr:
    """Return a list of cases, if there are few classes and the formula treats them differently."""
    if n is None or (n > _MOST_CASES and not isinstance(expr, Stack)) or not _singles_out(expr):
        return expr
    rows = ((_at(expr, k), Eq(INDEX, k, evaluate=False)) for k in range(1, n + 1))
    return Piecewise(*rows, evaluate=False)


def _singles_out(expr: Basic) -> bool:
    if isinstance(expr, Stack):
        return contains(expr, Coordinate)
    if isinstance(expr, Within):
        return expr.args[1] == expr.args[2] and expr.args[1].is_Integer
    return _is_entrywise(expr) and any(map(_singles_out, expr.args))


def _is_entrywise(expr: Basic) -> bool:
    is_opaque = isinstance(expr, Binder | Named) or (
        isinstance(expr, Node) and expr.shape != "entrywise"
    )
    return is_vector(expr) and not is_opaque and bool(expr.args)


def _at(expr: Basic, position: int) -> Basic:
    """Return one entry of ``expr``, and leave its aggregates as they are."""
    if isinstance(expr, Within) and expr.args[1].is_Integer and expr.args[2].is_Integer:
        body, first, last = expr.args
        return _at(body, position) if first <= position <= last else S.Zero
    if _is_entrywise(expr):
        return rebuilt(expr, lambda arg: _at(arg, position))
    if isinstance(expr, Binder | Named) and is_vector(expr):
        return Expr.__new__(Entry, expr, S(position))  # Unreduced, so that it keeps one name.
    return Entry(expr, position) if is_vector(expr) else expr
