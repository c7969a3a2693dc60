"""A definition or an expression, as text or as LaTeX."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from sympy import Expr, Heaviside, MatrixBase, Max, Min, S, Tuple, sympify
from sympy.core.symbol import Str
from sympy.logic.boolalg import Boolean

from symloss.algebra.definition import Argument, Definition, Domain
from symloss.algebra.given import Given
from symloss.export.printing.classes import PaperPrinter
from symloss.export.printing.conditions import Cases
from symloss.export.printing.entries import by_class, by_position, with_scaled_weights
from symloss.export.printing.latex import TexPrinter
from symloss.export.printing.naming import Name, Names
from symloss.export.printing.options import (
    check_options,
    check_symbols_used,
    read_symbols,
    read_width,
)
from symloss.export.printing.page import Page
from symloss.export.printing.survey import Survey
from symloss.export.printing.text import TextPrinter
from symloss.nodes import (
    P,
    V,
    X,
    contains,
    depends_on,
    is_vector,
)
from symloss.nodes.restated import as_printed
from symloss.nodes.sized import Sized, class_count, unexposed

Printer = TypeVar("Printer", bound=PaperPrinter)

TEXT_WIDTH = 88
"""Characters in a line of text."""

_SPARE_POINTS = 2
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
    return _page(definition, TextPrinter, width, left_side).typeset()[0]


def to_latex(
    definition: Definition,
    *,
    width: float | str = "page",
    symbols: Mapping[str, str] | None = None,
    left_side: bool | str = False,
    **unknown: Any,
) -> str:
    """Return the body of a display that fits ``width``.

    ``width`` is ``"page"``, ``"column"``, a number of points or a length such as ``"8cm"``.
    ``symbols`` maps printed names to other names or to LaTeX. ``left_side`` puts the function and
    its arguments first, under its customary name or the one that is given.
    """
    check_options(left_side, unknown)
    latex, spelt = set_latex(definition, read_width(width), read_symbols(symbols), left_side)
    check_symbols_used(symbols or {}, spelt)
    return latex


def set_latex(
    definition: Definition, width: float, symbols: Mapping[str, str], left_side: bool | str = False
) -> tuple[str, set[str]]:
    """Return LaTeX for options that have been read, and the names that it holds."""
    printer = partial(TexPrinter, symbols=symbols)
    page = _page(definition, printer, width - _SPARE_POINTS, left_side)
    page.reserved = [*page.reserved, *(tex.lstrip("\\") for tex in symbols.values())]
    latex, used = page.typeset()
    return latex, used.spelt


def expression_text(expr: Any, **options: Any) -> str:
    """Return any expression or condition as text. The options are those of ``to_text``."""
    return to_text(definition_of(expr), **options)


def expression_latex(expr: Any, **options: Any) -> str:
    """Return any expression or condition as LaTeX. The options are those of ``to_latex``."""
    return to_latex(definition_of(expr), **options)


def blank(kind: type[Printer]) -> Printer:
    """Return a printer for setting words and lines round formulas that are printed already."""
    return kind(Names(Survey(S.Zero), {}), Given())


def inline(expr: Expr, printer: Any) -> str:
    """Return ``expr`` on one line, for use in a sentence."""
    page = Page(as_printed(expr), partial(_inline_printer, printer), Given(), math.inf, {})
    return page.typeset()[0]


def _inline_printer(kind: Any, *args: Any) -> PaperPrinter:
    printer = kind(*args)
    printer.inline = True
    return printer


def labelled_latex(formulas: Sequence[Expr], **options: Any) -> str:
    """Return a surrogate, which has one formula for each label, as LaTeX that fits."""
    return _cases_latex("L", by_position(formulas), True, options)


def rules_latex(rules: Iterable[tuple[str, Boolean]], **options: Any) -> str:
    """Return a link, which has a report for each condition, as LaTeX that fits."""
    rows = (Tuple(Str(report), condition) for report, condition in rules)
    return _cases_latex("psi", Cases(*rows), False, options)


def _cases_latex(name: str, cases: Cases, per_class: bool, options: dict[str, Any]) -> str:
    report = Argument(V, Domain.SCORES, "u")
    definition = Definition(name, cases, (report,), Given(), per_class)
    return to_latex(definition, **{"left_side": name, **options})


def definition_of(expr: Any) -> Definition:
    """Return a definition, with no arguments, of an expression that may have been exposed."""
    n, expr = None, sympify(expr, strict=True)
    if isinstance(expr, MatrixBase):
        expr = Tuple(*expr)
    if contains(expr, Sized, Max, Min, Heaviside):
        n, expr = class_count(expr), unexposed(expr, {"p": P, "x": X})
    return Definition("", expr, (), Given(n), per_class=is_vector(expr))


def _page(definition: Definition, printer: Any, width: float, left_side: bool | str) -> Page:
    expr = definition.expr if definition.for_print is None else definition.for_print()
    expr = with_scaled_weights(definition.given.sized(as_printed(expr)))
    if definition.per_class:
        expr = by_class(expr, definition.given.n)
    page = Page(expr, printer, definition.given, width, definition.letters)
    if isinstance(expr, Cases) and definition.per_class:
        stem = left_side if isinstance(left_side, str) else _customary_name(definition)
        rows = reversed(expr.args)  # An entry that recurs is called after its first class.
        page.wishes = {value: f"{stem.partition('_')[0]}_{run.args[1]}" for value, run in rows}
    if left_side:
        name = left_side if isinstance(left_side, str) else _customary_name(definition)
        page.left_side = partial(_left_side, definition, Name.of_label(name))
        page.reserved = [Name.of_label(name).stem]
    return page


def _customary_name(definition: Definition) -> str:
    taken = {*definition.letters.values(), *(Name.of(s.name).stem for s in definition.parameters)}
    names = (_FUNCTION_NAMES.get(definition.name, "f"), *"fgFG")
    return next((name for name in names if name not in taken), definition.name)


def _left_side(definition: Definition, name: Name, printer: PaperPrinter) -> str:
    # An argument that the formula uses only through scalars, such as u1, keeps its own letter.
    letters = [
        definition.letters[argument.symbol]
        if depends_on(definition.expr, argument.symbol)
        else argument.letter
        for argument in definition.arguments
    ]
    head = printer.letter(name, printer.index if definition.per_class else "")
    arguments = ", ".join(printer.letter(Name.of(letter)) for letter in letters)
    return f"{head}({arguments})" if letters else head
