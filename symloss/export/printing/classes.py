"""How the nodes that range over the classes read in a paper. This is where indices appear."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sympy import Basic, Expr, Mul, S

from symloss.export.printing.arrangement import product_of
from symloss.export.printing.comparisons import shortest_sides
from symloss.export.printing.conditions import ConditionPrinter
from symloss.export.printing.naming import Name
from symloss.export.printing.notation import BREAK, Level, Printed, level_of, unbroken
from symloss.export.printing.ordering import ordered_terms, simplicity
from symloss.export.printing.survey import is_set
from symloss.export.printing.traits import is_negative
from symloss.nodes import (
    INDEX,
    Aggregate,
    Entry,
    ExtremeOver,
    Extremum,
    Indicator,
    Lead,
    Maximum,
    Minimum,
    MinOver,
    N,
    Named,
    RunningSum,
    Share,
    Stack,
    SumOver,
    Vector,
    Within,
    split_scalar,
)
from symloss.nodes.kinks import is_clip
from symloss.nodes.restated import Gaps

_TIES = "ties share equally"


def _over_positive_part(quotient: Expr) -> tuple[Expr, Expr] | None:
    """Return the positive a and the b of ``a/max(0, b)``, which is infinite unless b > 0."""
    top, bottom = quotient.as_numer_denom()
    is_clipped = is_clip(bottom)
    return (top, bottom.args[-1]) if is_clipped and top.is_positive else None


class PaperPrinter(ConditionPrinter):
    """Prints any expression of ours. A subclass supplies the notation."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.notes: dict[str, None] = {}
        """Remarks that the formula needs, in order."""

    @contextmanager
    def next_index(self) -> Iterator[str]:
        """Bind a new index, at which vectors are printed."""
        index = self.letter(Name(self.names.index(self.depth)))
        with self.setting(index=index, depth=self.depth + 1):
            yield self.index

    def _print_Vector(self, expr: Vector) -> str:
        return self.index if expr == INDEX else self._print_Symbol(expr)

    def _print_Entry(self, expr: Entry) -> str:
        vector, position = expr.args
        with self.setting(index=self.small(position)):
            return self._print(vector)

    def _print_Stack(self, expr: Stack) -> str:
        with self.setting(inline=True):
            return self.listed([*map(self._print, expr.args)], "()")

    _print_Tuple = _print_Stack

    def listed(self, items: Sequence[str], fence: str) -> str:
        return self.fenced(f",{BREAK}".join(items), fence, breakable=True)

    def over(
        self, word: str, body: Expr, below: str, above: str = "", least: Level = Level.OPEN
    ) -> str:
        """Print an operator and its body."""
        text, sign = self._print(body), self.operator(word, below, above)
        if word == SumOver.word and level_of(text) is Level.NEGATED:
            return Printed(f"-{sign} {text[1:]}", Level.NEGATED)
        return Printed(f"{sign} {self.at_least(least, text)}", Level.OPEN)

    def _print_Aggregate(self, expr: Aggregate) -> str:
        with self.next_index() as index:
            if isinstance(expr, SumOver):
                return self._sum(expr.body)
            if isinstance(expr, MinOver) and (limited := _over_positive_part(expr.body)):
                with self.setting(inline=True):
                    below = self.such_that(self.comparison(limited[1], ">", S.Zero))
                return self.over("min", limited[0] / limited[1], below)
            # A constant factor could be read as standing outside.
            scale, _ = split_scalar(expr.body)
            is_plain = scale is S.One and not expr.body.is_Add
            is_clear = is_plain or (isinstance(expr, ExtremeOver) and scale.is_positive)
            return self.over(
                expr.word, expr.body, index, least=Level.OPEN if is_clear else Level.ATOM
            )

    def _sum(self, body: Expr) -> str:
        """Print a sum, in which a factor that picks out classes becomes its range."""
        factors = () if body in self.named else Mul.make_args(body)
        for k, factor in enumerate(factors):
            inner = factor.body if isinstance(factor, Named) else factor
            if not (is_set(inner) or (isinstance(factor, Within) and factor not in self.named)):
                continue
            rest = Mul(*factors[:k], *factors[k + 1 :])
            if isinstance(inner, Within):
                part, first, last = inner.args
                return self.over(
                    "sum", rest * part, f"{self.index}={self.small(first)}", self.small(last)
                )
            if inner in self.named:
                if rest is S.One:
                    return self.count(self.name_of(inner))
                return self.over("sum", rest, self.membership(inner))
            if rest is not S.One:
                with self.setting(inline=True):
                    below = self.such_that(self.condition(inner))
                return self.over("sum", rest, below)
        if body in self.named and is_set(body):
            return self.count(self.name_of(body))
        return self.over("sum", body, self.index)

    def count(self, name: str) -> str:
        """Print the number of members of a set."""
        return f"|{name}|"

    def such_that(self, condition: str) -> str:
        return f"{self.index}{self.signs[':']} {unbroken(condition)}"

    def _print_RunningSum(self, expr: RunningSum) -> str:
        is_reversed = all(map(is_negative, ordered_terms(expr.key)))
        key, relation = (-expr.key, ">=") if is_reversed else (expr.key, "<=")
        outer = self.index
        with self.next_index():
            with self.setting(index=outer):  # Any operator in the key needs an index of its own.
                bound = self.small(key)
            if key == INDEX and is_reversed and (limited := self._up_to(expr.body)):
                return self.over("sum", limited[0], f"{self.index}={bound}", self.small(limited[1]))
            below = f"{self.small(key)} {self.signs[relation]} {bound}"
            return self.over("sum", expr.body, below if key == INDEX else self.such_that(below))

    def _up_to(self, body: Expr) -> tuple[Expr, Expr] | None:
        """Return the terms and the last class, if ``body`` is 0 past that class."""
        for factor in () if body in self.named else Mul.make_args(body):
            if isinstance(factor, Within) and factor.args[1] == 1 and factor not in self.named:
                return body / factor * factor.args[0], factor.args[2]
        return None

    def _print_Gaps(self, expr: Gaps) -> str:
        values, weights, power = expr.args
        # A positive power of positive entries sorts as they do.
        base, exponent = values.as_base_exp()
        key = base if base.is_positive and exponent.is_positive else values
        own, bound = self._print(values), self.small(key)
        with self.next_index():
            below = self.such_that(f"{self.small(key)} {self.signs['<=']} {bound}")
            gap = self.fenced(f"{own} - {self.at_least(Level.OPEN, self._print(values))}")
            term = gap if power == 1 else self.raised(gap, str(power))
            if weights != 1:
                term = self.juxtaposed([self.at_least(Level.ATOM, self._print(weights)), term], " ")
        return Printed(f"{self.operator('sum', below)} {term}", Level.OPEN)

    def condition(self, indicator: Indicator) -> str:
        return self.comparison(indicator.args[0], ">=", S.Zero)

    def _print_Indicator(self, expr: Indicator) -> str:
        with self.setting(inline=True):
            return self.fenced(unbroken(self.condition(expr)), "[]")

    def _print_Within(self, expr: Within) -> str:
        body, first, last = expr.args
        if body is not S.One:
            return self._product(product_of(expr, self.is_named))
        return self.fenced(self._among(first, last), "[]")

    def _case_conditions(self, test: Basic) -> list[str]:
        if isinstance(test, Within):
            return [self.words("if ") + self._among(*test.args[1:])]
        return super()._case_conditions(test)

    def _among(self, first: Expr, last: Expr) -> str:
        """Print the condition that the class lies in a range."""
        start, end, at_most = self.small(first), self.small(last), self.signs["<="]
        if first == last:
            return f"{self.index} = {start}"
        if last in (N, self.given.n):
            return f"{self.index} {self.signs['>=']} {start}"
        return f"{start} {at_most} " * (first != 1) + f"{self.index} {at_most} {end}"

    def _print_Share(self, expr: Share) -> str:
        self.notes[_TIES] = None
        (body,) = expr.args
        is_least = all(map(is_negative, ordered_terms(body)))
        with self.setting(inline=True), self.next_index() as index:
            best = self.over("argmin" if is_least else "argmax", -body if is_least else body, index)
        return self.fenced(f"{self.index} = {best}", "[]")

    def _print_Lead(self, expr: Lead) -> str:
        self.notes[_TIES] = None
        terms = [term for arg in expr.args for term in ordered_terms(arg) if term is not S.Zero]
        is_least = 2 * sum(map(is_negative, terms)) + any(map(is_negative, expr.args)) > len(terms)
        kind, sign, relation = (Minimum, -1, "<") if is_least else (Maximum, 1, ">")
        own, *rivals = (sign * arg for arg in expr.args)
        with self.setting(inline=True):
            if len(rivals) == 1:
                left, right = shortest_sides(own, *rivals)
                test = self.comparison(left, relation, right)
            else:
                self.named.add(best := kind(own, *rivals))
                sides = (best, own) if own.is_Number else (own, best)
                test = " = ".join(map(self._print, sides))
        return self.fenced(unbroken(test), "[]")

    def _print_Extremum(self, expr: Extremum) -> str:
        pieces = sorted(expr.args, key=simplicity)
        return self.extreme("max" if expr.sign > 0 else "min", pieces)

    def extreme(self, word: str, pieces: Sequence[Expr]) -> str:
        """Print the largest or smallest of several expressions."""
        return word + self.listed([*map(self._print, pieces)], "()")
