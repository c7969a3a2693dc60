"""Lay a formula and its "where" list out in lines that fit.

A line breaks between terms, factors or the items of a list. What is still too wide gives a name
to its widest part, which then has a line of its own.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from sympy import Basic, Expr, S, Symbol

from symloss.algebra.given import Given
from symloss.algebra.terms import common_factor
from symloss.export.printing.arrangement import is_inverted
from symloss.export.printing.classes import PaperPrinter
from symloss.export.printing.clauses import defining_clause, program_text
from symloss.export.printing.naming import Names
from symloss.export.printing.notation import BREAK, TIMES, unbroken
from symloss.export.printing.survey import Survey
from symloss.nodes import Extremum, Lead, Named, Optimum, Program, Root, Share, Stack, Within

_JOINT = re.compile(f"(?=[{BREAK}{TIMES}])")


@dataclass
class Clause:
    """The formula or one definition, with each subterm that was printed for it."""

    expr: Basic
    text: str
    record: list[tuple[Basic, str]]


@dataclass
class Page:
    """An expression, and how to print it."""

    expr: Basic
    make_printer: Callable[[Names, Given, float], PaperPrinter]
    given: Given
    width: float
    letters: Mapping[Symbol, str]
    reserved: Sequence[str] = ()
    """Letters that nothing may be named."""
    wishes: Mapping[Basic, str] = field(default_factory=dict)
    """What to call subterms if they turn out to need names."""
    left_side: Callable[[PaperPrinter], str] | None = None

    def typeset(self) -> tuple[str, PaperPrinter]:
        """Return the finished text, and the printer that set it."""
        survey = Survey(self.expr)
        named, spread = survey.worth_naming(), set[Basic]()
        while True:
            names = Names(survey, self.letters, self.reserved)
            for expr, label in self.wishes.items():
                names.wish(expr, label)
            printer = self.make_printer(names, self.given, self.width)
            printer.named, printer.spread = named, spread
            clauses = list(self._clauses(printer))
            changes = len(named) + len(spread)
            for k, clause in enumerate(clauses):
                margin = printer.under_where if k else ""
                _shorten(printer, clause, self.width - printer.width(margin + ","))
            if len(named) + len(spread) == changes:
                return printer.lines(self._lines(printer, clauses)), printer

    def _clauses(self, printer: PaperPrinter) -> Iterator[Clause]:
        head = "" if self.left_side is None else f"{self.left_side(printer)} = "
        yield Clause(self.expr, head + _main_text(printer, self.expr), printer.record)
        defined = 0
        while pending := list(printer.names.subterms)[defined:]:
            defined += len(pending)
            for expr in printer.names.in_order(pending):
                printer.record = []
                yield Clause(expr, defining_clause(printer, expr), printer.record)

    def _lines(self, printer: PaperPrinter, clauses: Sequence[Clause]) -> list[str]:
        texts = [clause.text + "," * (clause is not clauses[-1]) for clause in clauses]
        main, *definitions = texts
        room = self.width - printer.width(printer.under_where)
        notes = [line for note in printer.notes for line in printer.wrapped(f"({note})", room)]
        opening = [printer.words("where ") + text for text in definitions[:1]]
        one_line = unbroken(printer.gap.join([main, *opening, *definitions[1:], *notes]))
        if printer.width(one_line) <= self.width:
            return [one_line]
        lines = filled(printer, "", main, self.width)
        is_open = False
        for k, text in enumerate([*definitions, *notes]):
            longer = lines[-1] + printer.gap + unbroken(text)
            if is_open and printer.width(longer) <= self.width:
                lines[-1] = longer
                continue
            margin = printer.under_where if k else printer.where if definitions else printer.indent
            block = filled(printer, margin, text, self.width)
            lines += block
            is_open = len(block) == 1
        return lines


def filled(printer: PaperPrinter, margin: str, text: str, width: float) -> list[str]:
    """Break ``text`` at its marks into as few lines as fit."""
    first, *pieces = _JOINT.split(text)
    lines, used = [margin + first], printer.width(margin + first)
    hanging = (printer.under_where if margin else "") + printer.indent
    for before, piece in pairwise([first, *pieces]):
        last = "," if before.endswith(",") else "x"
        extra = printer.width(f"{last} {piece[1:]}") - printer.width(last)
        if used + extra <= width:
            lines[-1] += f" {piece[1:]}"
            used += extra
        else:
            lines.append(hanging + _opening(printer, piece))
            used = printer.width(lines[-1])
    return lines


def _opening(printer: PaperPrinter, piece: str) -> str:
    """Return a piece as it starts a line."""
    return f"{printer.signs['times']} {piece[1:]}" if piece[0] == TIMES else piece.lstrip(BREAK)


def _main_text(printer: PaperPrinter, expr: Basic) -> str:
    if expr.is_Pow and is_inverted(expr.base) and expr.exp is S.NegativeOne:
        return program_text(printer, expr.base)
    if isinstance(expr, Optimum) and not is_inverted(expr):
        return program_text(printer, expr)
    if isinstance(expr, Named):
        is_shared = printer.names.survey.uses[expr] > 1  # Its own root's equation holds it.
        return printer._print(expr) if is_shared else _main_text(printer, expr.body)
    return (
        printer._print(expr) if isinstance(expr, Root | Stack | Program) else printer.in_full(expr)
    )


def _shorten(printer: PaperPrinter, clause: Clause, room: float) -> None:
    """Choose parts of ``clause`` to name or to spread out, until each piece would fit a line."""
    if printer.width(unbroken(clause.text)) <= room:
        return
    for k, piece in enumerate(_JOINT.split(clause.text)):
        line = printer.indent + _opening(printer, piece) if k else piece
        if printer.width(line) <= room:
            continue
        parts = [(e, text) for e, text in clause.record if text in line and _can_name(e, clause)]
        # Small parts take names only when spreading the formula out has not been enough.
        least = printer.least_named_width / (2 if clause.expr in printer.spread else 1)
        parts = [(e, text) for e, text in parts if printer.width(text) >= least]
        parts.sort(
            key=lambda part: _preference(part[0], printer.width(part[1]), room), reverse=True
        )
        if not parts:
            printer.spread.add(clause.expr)
        for expr, text in parts:
            if text in line and printer.width(line) > room:
                printer.named.add(expr)
                line = line.replace(text, "A_i")


def _can_name(expr: Basic, clause: Clause) -> bool:
    is_own = expr == clause.expr or (isinstance(clause.expr, Named) and expr == clause.expr.body)
    return not (is_own or expr.is_Symbol or isinstance(expr, Named))


def _preference(expr: Basic, width: float, room: float) -> tuple[bool, bool, float]:
    """Prefer a part that a reader sees as one thing, and that will fit or break when alone."""
    is_sum = expr.is_Add and common_factor(expr).q == 1
    can_break = is_sum or isinstance(expr, Extremum) or expr.is_Integer
    is_unit = not (expr.is_Mul or expr.is_Pow or isinstance(expr, Within | Share | Lead))
    return isinstance(expr, Expr), can_break or (is_unit and width < 0.8 * room), width
