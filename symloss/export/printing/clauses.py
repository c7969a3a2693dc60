"""The entries of a "where" list: what each name stands for."""

from __future__ import annotations

from sympy import Basic, Expr, S
from sympy.core.relational import Relational
from sympy.logic.boolalg import BooleanFunction

from symloss.export.printing.classes import PaperPrinter
from symloss.export.printing.equations import balanced, stated_range
from symloss.export.printing.notation import BREAK, unbroken
from symloss.export.printing.survey import is_set
from symloss.export.printing.traits import symbol_count
from symloss.nodes import (
    CHOICES,
    Argmax,
    Crossing,
    Optimum,
    Program,
    Root,
    Stack,
    SumOver,
    Vector,
    contains,
    is_vector,
)

_LONGEST_OBJECTIVE_IN_PLACE = 12
_SHARE_OF_AN_EQUATION = 0.55
_ENDS = "if nothing solves it, take the end that comes nearest"


def defining_clause(printer: PaperPrinter, expr: Basic) -> str:
    """Print the clause that defines a named subterm."""
    if isinstance(expr, Stack):
        return f"{printer.name_of(expr)} = {printer.in_full(expr)}"
    if isinstance(expr, Program):
        optimum = Optimum(*expr.args)
        if isinstance(expr, Argmax) and optimum in printer.named:
            return printer.name_of(expr) + printer.between("attains") + printer.name_of(optimum)
        return f"{printer.name_of(expr)} = {program_text(printer, expr)}"
    if not is_vector(expr):
        return _entry_clause(printer, expr)
    with printer.next_index():
        return _entry_clause(printer, expr)


def program_text(printer: PaperPrinter, program: Program) -> str:
    """Print an optimum as a greatest value or a least ratio, or its solution likewise."""
    objective, cost, point = program.objective, program.cost, program.bound
    letter = printer.letter(printer.names.of_symbol(point))
    below = f"{letter} {printer.signs['in']} {printer.signs['simplex']}"
    prefix = "arg" * isinstance(program, Argmax)
    if cost is S.One:
        return printer.over(f"{prefix}max", objective, below)
    if symbol_count(objective) > _LONGEST_OBJECTIVE_IN_PLACE:
        printer.named.add(objective)
    printer.names.wish(objective, "L")
    with printer.setting(inline=True):
        if isinstance(cost, Vector):
            spent = printer.fenced(
                f"{printer.letter(printer.names.of_symbol(cost))}, {letter}", "<>"
            )
        else:
            spent = printer._print(SumOver(cost * point))
        gained = printer._print(objective)
    return printer.operator(f"{prefix}min", below) + BREAK + printer.fraction(spent, gained)


def _entry_clause(printer: PaperPrinter, expr: Basic) -> str:
    if is_set(expr):
        members = f"{printer.index}{printer.signs[':']} {printer.condition(expr)}"
        return f"{printer.name_of(expr)} = {printer.fenced(members, '{}', breakable=True)}"
    if isinstance(expr, Root):
        return _root_clause(printer, expr)
    relation = printer.signs["iff"] if isinstance(expr, Relational | BooleanFunction) else "="
    return f"{printer.reference(expr)} {relation} {printer.in_full(expr)}"


def _root_clause(printer: PaperPrinter, root: Root) -> str:
    if not isinstance(root, Crossing) and not (root.lower.is_infinite and root.upper.is_infinite):
        printer.notes[_ENDS] = None
    head = printer.reference(root) + _range(printer, root)
    left, right = balanced(printer.names.survey.equation(root))
    if contains(root.residual, *CHOICES):
        verb, relation = "is where", printer.between("crosses")
    else:
        verb, relation = "solves", " = " if right.is_Atom else f"{BREAK}= "
    equation = _side(printer, left) + relation + _side(printer, right)
    if printer.width(unbroken(equation)) < _SHARE_OF_AN_EQUATION * printer.room:
        equation = unbroken(equation)
    return head + printer.between(verb) + equation


def _side(printer: PaperPrinter, side: Expr) -> str:
    return (
        printer.in_full(side) if side.is_Add and side not in printer.named else printer._print(side)
    )


def _range(printer: PaperPrinter, root: Root) -> str:
    signs, (lower, upper) = printer.signs, stated_range(root, printer.given)
    if upper is S.Infinity:
        relation = signs[">" if lower is S.Zero and isinstance(root, Crossing) else ">="]
        return "" if lower is S.NegativeInfinity else f" {relation} {printer._print(lower)}"
    if lower is S.NegativeInfinity:
        return f" {signs['<=']} {printer._print(upper)}"
    ends = (printer.small(end) if end.is_Number else printer._print(end) for end in (lower, upper))
    return f" {signs['in']} {printer.fenced(', '.join(ends), '[]')}"
