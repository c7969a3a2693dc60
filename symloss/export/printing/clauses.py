"""The entries of a "where" list: what each name stands for."""

from __future__ import annotations

from sympy import Basic, Expr, Piecewise, S, sign

from symloss.export.printing.arrangement import sides, size
from symloss.export.printing.classes import PaperPrinter
from symloss.export.printing.naming import equation_of, is_set
from symloss.export.printing.notation import BREAK
from symloss.nodes import (
    Argmax,
    Crossing,
    Indicator,
    Lead,
    Optimum,
    Program,
    Root,
    Share,
    Stack,
    SumOver,
    Vector,
    contains,
    is_vector,
)

_LONGEST_OBJECTIVE_IN_PLACE = 12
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
    if size(objective) > _LONGEST_OBJECTIVE_IN_PLACE:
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
    return f"{printer.operator(f'{prefix}min', below)} {printer.fraction(spent, gained)}"


def _entry_clause(printer: PaperPrinter, expr: Basic) -> str:
    if is_set(expr):
        members = f"{printer.index}{printer.signs[':']} {printer.condition(expr)}"
        return f"{printer.name_of(expr)} = {printer.fenced(members, '{}', breakable=True)}"
    if isinstance(expr, Root):
        return _root_clause(printer, expr)
    relation = "=" if isinstance(expr, Expr) else printer.signs["iff"]
    return f"{printer.reference(expr)} {relation} {printer.in_full(expr)}"


def _root_clause(printer: PaperPrinter, root: Root) -> str:
    residual = equation_of(root)
    left, right = _balanced(residual)
    if not isinstance(root, Crossing) and not (root.lower.is_infinite and root.upper.is_infinite):
        printer.notes[_ENDS] = None
    if contains(root.residual, Indicator, Lead, Share, Piecewise, sign):
        verb, relation = "is where", printer.between("crosses")
    else:
        verb, relation = "solves", f"{BREAK}= "
    equation = _side(printer, left) + relation + _side(printer, right)
    return printer.reference(root) + _range(printer, root) + printer.between(verb) + equation


def _balanced(residual: Expr) -> tuple[Expr, Expr]:
    """Return the two sides of ``residual = 0``, with the simpler on the right."""
    if not residual.is_Add:
        return residual, S.Zero
    left, right = sides(residual)
    return (left, right) if size(left) >= size(right) and left is not S.Zero else (right, left)


def _side(printer: PaperPrinter, side: Expr) -> str:
    return (
        printer.in_full(side) if side.is_Add and side not in printer.named else printer._print(side)
    )


def _range(printer: PaperPrinter, root: Root) -> str:
    lower, upper = printer.small(root.lower), printer.small(root.upper)
    if root.upper is S.Infinity:
        relation = printer.signs[">" if root.lower is S.Zero else ">="]
        return "" if root.lower is S.NegativeInfinity else f" {relation} {lower}"
    if root.lower is S.NegativeInfinity:
        return f" {printer.signs['<=']} {upper}"
    return f" {printer.signs['in']} {printer.fenced(f'{lower}, {upper}', '[]')}"
