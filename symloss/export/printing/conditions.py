"""How conditions and cases read in a paper."""

from __future__ import annotations

from sympy import Add, And, Basic, Expr, Mul, Or, Piecewise, S
from sympy.core.relational import Relational

from symloss.export.printing.comparisons import reads_backwards, sides, without_denominators
from symloss.export.printing.notation import BREAK, Level, Printed, unbroken
from symloss.export.printing.printer import ArithmeticPrinter
from symloss.export.printing.traits import is_negative, symbol_count, varies

_SHARE_OF_A_CONDITION = 0.6
_REVERSED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


class Cases(Basic):
    """Pairs of a value and its condition, which print as they are given."""


class ConditionPrinter(ArithmeticPrinter):
    """Adds comparisons, the words that join them, and cases."""

    def _print_Piecewise(self, expr: Piecewise | Cases) -> str:
        rows = []
        for value, test in expr.args:
            self.named.update(_cases_within(value))
            with self.setting(inline=True):
                first, *more = self._case_conditions(test)
                rows += [(self._print(value), first), *(("", line) for line in more)]
        return self.cases(rows)

    def _case_conditions(self, test: Basic) -> list[str]:
        """Print the condition of a case, in as many lines as it needs."""
        if test is S.true:
            return [self.words("otherwise")]
        if test in self.named or not isinstance(test, And | Or):
            return [self.words("if ") + self._print(test)]
        first, *parts = self._joined_parts(test)
        word = type(test).__name__.lower()
        lines = [self.words("if ") + first]
        for part in parts:
            longer = unbroken(lines[-1] + self.between(word) + part)
            if self.width(longer) <= _SHARE_OF_A_CONDITION * self.room:
                lines[-1] = longer
            else:
                lines.append(self.words(f"{word} ") + part)
        return lines

    _print_Cases = _print_NestedPiecewise = _print_Piecewise

    def comparison(self, left: Expr, relation: str, right: Expr) -> str:
        """Print a relation, with no minus sign if one side is 0, and its constant on the right."""
        if right is S.Zero:
            left, right = sides(left)
        left, right = without_denominators(left, right)
        if reads_backwards(left, right):
            left, relation, right = right, _REVERSED[relation], left
        if is_negative(left) and not varies(right):
            left, relation, right = -left, _REVERSED[relation], -right
        text = f"{self._print(left)}{BREAK}{self.signs[relation]} {self._print(right)}"
        return Printed(text, Level.SUM)

    def _print_Relational(self, expr: Relational) -> str:
        return self.comparison(expr.lhs, expr.rel_op, expr.rhs)

    def _print_And(self, expr: And | Or) -> str:
        joint = self.between(type(expr).__name__.lower())
        return Printed(joint.join(self._joined_parts(expr)), Level.SUM)

    def _joined_parts(self, expr: And | Or) -> list[str]:
        return [
            self.fenced(self._print(part)) if isinstance(part, And | Or) else self._print(part)
            for part in sorted(expr.args, key=lambda part: (symbol_count(part), part.sort_key()))
        ]

    _print_Or = _print_And

    def _print_Not(self, expr: Basic) -> str:
        return self.words("not ") + self.fenced(self._print(expr.args[0]))


def _cases_within(value: Basic) -> list[Basic]:
    """Return the cases that would print inside the case ``value``, unless they had names."""
    if isinstance(value, Piecewise):
        return [value]
    parts = value.args if isinstance(value, Add | Mul) else ()
    return [cases for part in parts for cases in _cases_within(part)]
