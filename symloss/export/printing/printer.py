"""How an index-free expression reads in a paper, whichever notation it is set in."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import Any

from sympy import (
    Abs,
    Add,
    Basic,
    Expr,
    Function,
    Integer,
    LambertW,
    Piecewise,
    S,
    Symbol,
    exp,
)
from sympy.core.symbol import Str
from sympy.printing.printer import Printer

from symloss.algebra.given import Given
from symloss.algebra.terms import common_factor
from symloss.export.printing.arrangement import (
    Product,
    is_inverted,
    over_shared_denominator,
    plain_norm_of,
    product_of,
    settle_signs,
    under_even_power,
)
from symloss.export.printing.naming import Name, Names, bound_variables
from symloss.export.printing.notation import (
    BREAK,
    TIMES,
    Level,
    Notation,
    Printed,
    level_of,
    split_words,
    unbroken,
)
from symloss.export.printing.ordering import Power, is_selector, ordered_terms
from symloss.export.printing.survey import is_set
from symloss.export.printing.traits import has_fraction, has_operator, is_negative, symbol_count
from symloss.nodes import (
    Aggregate,
    Coordinate,
    IncompleteBeta,
    Named,
    RunningSum,
    Vector,
    is_vector,
)
from symloss.nodes.restated import Gaps

_LONGEST_SUM_OVER_ONE_BAR = 30
_LONGEST_NUMERATOR = 6
_DIGITS_IN_A_PIECE = 10
_OPERATORS = (Aggregate, RunningSum, Gaps, Piecewise)
_OWN_FORMS = (Abs, IncompleteBeta, LambertW, Piecewise, exp)


class ArithmeticPrinter(Notation, Printer):
    """Prints sums, products, powers and functions, and names in place of subterms."""

    printmethod = ""

    def __init__(self, names: Names, given: Given, room: float = math.inf) -> None:
        Printer.__init__(self)
        self.names, self.given, self.room = names, given, room
        self.named: set[Basic] = set()
        """The subterms that print as a name."""
        self.spread: set[Basic] = set()
        """Fractions and numbers that are too long to keep whole."""
        self.index, self.depth = names.free_index, 0
        self.record: list[tuple[Basic, str]] = []
        """Each subterm that has been printed in full, with its text."""

    def _print(self, expr: Any, **options: Any) -> str:
        if is_inverted(expr):
            return self._product(product_of(expr, self.is_named))
        if expr in self.named:
            return self.reference(expr)
        text = unbroken(self.in_full(expr))
        self.record.append((expr, text))
        return text

    def is_named(self, expr: Basic) -> bool:
        return expr in self.named

    def in_full(self, expr: Basic) -> str:
        """Print ``expr`` even if it has a name, marking the places where a line may break."""
        if isinstance(expr, Function) and not isinstance(expr, _OWN_FORMS):
            return self._call(expr)
        return Printer._print(self, expr)

    def name_of(self, expr: Basic, index: str = "") -> str:
        """Print the name of a subterm, as a function of any bound variables that it holds."""
        name = self.letter(self.names.of_subterm(expr), index)
        variables = [self.letter(self.names.of_symbol(s)) for s in bound_variables(expr)]
        return f"{name}({', '.join(variables)})" if variables else name

    def reference(self, expr: Basic) -> str:
        """Print a named subterm where it is used."""
        if is_set(expr):
            return self.fenced(self.membership(expr), "[]")
        return self.name_of(expr, self.index if is_vector(expr) else "")

    def membership(self, indicator: Expr) -> str:
        return f"{self.index} {self.signs['in']} {self.name_of(indicator)}"

    @contextmanager
    def setting(self, **state: Any) -> Iterator[None]:
        """Change the index, the depth or the style of fractions for a while."""
        before = {key: getattr(self, key) for key in state}
        self.__dict__.update(state)
        yield
        self.__dict__.update(before)

    def small(self, expr: Basic) -> str:
        """Print for a subscript or superscript."""
        with self.setting(inline=True):
            return self._print(expr)

    def _print_Named(self, expr: Named) -> str:
        return self._print(expr.body)

    def _print_Symbol(self, expr: Symbol) -> str:
        if isinstance(expr, Coordinate):
            return self.letter(self.names.of_symbol(expr.vector), str(expr.position))
        return self.letter(self.names.of_symbol(expr), self.index * isinstance(expr, Vector))

    _print_Dummy = _print_Symbol

    def _print_Str(self, expr: Str) -> str:
        if expr not in self.named:
            return self.words(expr.name)
        return BREAK.join(self.words(f"{word} ") for word in split_words(expr.name))

    def _print_Pi(self, expr: Expr) -> str:
        return self.letter(Name("pi"))

    def _print_Infinity(self, expr: Expr) -> str:
        return self.signs["oo"]

    def _print_NegativeInfinity(self, expr: Expr) -> str:
        return "-" + self.signs["oo"]

    def _print_Exp1(self, expr: Expr) -> str:
        return "e"

    def _print_Integer(self, expr: Integer) -> str:
        digits = str(abs(expr.p))
        if expr.p < 0 or expr not in self.spread:
            return str(expr.p)
        terms = []
        for shift in range(0, len(digits), _DIGITS_IN_A_PIECE):
            piece = str(int(digits[: len(digits) - shift][-_DIGITS_IN_A_PIECE:]))
            scale = [self.raised("10", str(shift))] if shift else []
            if piece != "0":
                terms.append(
                    self.juxtaposed(scale if scale and piece == "1" else [piece, *scale], " ")
                )
        return Printed(f"{BREAK}+ ".join(reversed(terms)), Level.SUM)

    _print_Zero = _print_Integer

    def _print_Add(self, expr: Add) -> str:
        if common_factor(expr).q > 1 and symbol_count(expr) <= _LONGEST_SUM_OVER_ONE_BAR:
            return self._print_Mul(expr)
        if (fraction := over_shared_denominator(expr)).is_Mul:
            return self._print_Mul(fraction)
        terms = [self._signed(term) for term in ordered_terms(expr)]
        first = next((k for k, (minus, _) in enumerate(terms) if not minus), 0)
        minus, text = terms.pop(first)
        rest = (f"{BREAK}{'-' if minus else '+'} {text}" for minus, text in terms)
        return Printed("-" * minus + text + "".join(rest), Level.SUM)

    def _signed(self, term: Expr) -> tuple[bool, str]:
        """Say whether a term has a minus sign, and print it without."""
        minus = is_negative(term) and term not in self.named
        text = self._print(-term if minus else term)
        if level_of(text) is Level.NEGATED:
            return not minus, text[1:]
        return minus, self.at_least(Level.OPEN, text)

    def _print_Mul(self, expr: Expr) -> str:
        product = product_of(expr, self.is_named)
        settle_signs(product, self.is_named, self.given)
        return self._product(product, stacked=expr not in self.spread)

    def _print_Rational(self, expr: Expr) -> str:
        if max(abs(expr.p), expr.q) >= 10**_DIGITS_IN_A_PIECE:
            return self._print_Mul(expr)
        text = self.fraction(str(abs(expr.p)), str(expr.q))
        return Printed(f"-{text}", Level.NEGATED) if expr.p < 0 else text

    _print_Half = _print_Rational

    def _print_Pow(self, expr: Expr) -> str:
        base, exponent = expr.args
        if (exponent.is_Integer and exponent < 0) or exponent == -S.Half or is_inverted(base):
            return self._print_Mul(expr)
        return self._power(base, exponent)

    def _product(self, product: Product, *, stacked: bool = True) -> str:
        numerator, denominator = abs(product.coefficient.p), product.coefficient.q
        top = [(Integer(numerator), S.One)] * (numerator != 1) + product.top
        bottom = [(Integer(denominator), S.One)] * (denominator != 1) + product.bottom
        if bottom and stacked:
            kept = len(top) - self._count_beside_bar(product)
            text = self._fraction(top[:kept], bottom, top[kept:])
        else:
            text = self._factors([*top, *((base, -power) for base, power in bottom)], TIMES)
        if product.coefficient.p > 0:
            return text
        return Printed(f"-{self.at_least(Level.OPEN, text)}", Level.NEGATED)

    def _fraction(self, top: list[Power], bottom: list[Power], beside: list[Power]) -> str:
        with self.setting(inline=True):
            over, under = self._factors(top, " "), self._factors(bottom, " ")
        text = self.fraction(over, under)
        if not beside:
            return text
        after = self._factors(beside, TIMES, alone=False)
        parts = [self.at_least(Level.PRODUCT, text), after]
        return Printed(self.juxtaposed(parts, TIMES), level_of(after))

    def _count_beside_bar(self, product: Product) -> int:
        """Count the last factors, such as a sum sign, that read better beside a fraction."""
        if any(self._shows_operator(base) for base, _ in product.bottom):
            return 0
        is_over_number = not product.bottom and (len(product.top) > 1 or product.coefficient.p > 1)
        for k, (base, exponent) in enumerate(product.top):
            is_shown = base not in self.named
            if self.inline:
                is_operator = is_shown and exponent is S.One and isinstance(base, _OPERATORS)
                is_bulky = (is_operator or is_selector(base)) and not (k == 0 and product.bottom)
            elif base.is_Add and is_shown:
                is_long = symbol_count(base) > _LONGEST_NUMERATOR
                is_bulky = is_long and (has_fraction(base) or is_over_number)
            else:
                is_operator = isinstance(base, _OPERATORS) and not plain_norm_of(base, exponent)
                is_bulky = is_selector(base) or (is_shown and is_operator)
            if is_bulky:
                return len(product.top) - k
        return 0

    def _shows_operator(self, expr: Expr) -> bool:
        return expr not in self.named and has_operator(expr)

    def _factors(self, powers: Sequence[Power], space: str, *, alone: bool = True) -> str:
        if not powers:
            return "1"
        if len(powers) == 1 and alone:
            return self._power(*powers[0])
        texts = []
        for is_name, run in groupby(enumerate(powers, 1), lambda item: self._is_name(item[1][0])):
            factors = [self._factor(*power, is_last=k == len(powers)) for k, power in run]
            texts += sorted(factors, key=str.swapcase) if is_name else factors
        return Printed(self.juxtaposed(texts, space), min(level_of(texts[-1]), Level.PRODUCT))

    def _is_name(self, expr: Expr) -> bool:
        return expr in self.named and not is_vector(expr)

    def _factor(self, base: Expr, exponent: Expr, *, is_last: bool) -> str:
        text = self._power(base, exponent)
        if level_of(text) is not Level.OPEN:
            return self.at_least(Level.PRODUCT, text)
        if is_last:
            return text
        is_call = isinstance(base, Function) and not isinstance(base, Piecewise)
        return self._call(base, closed=True) if is_call else self.fenced(text)

    def _power(self, base: Expr, exponent: Expr) -> str:
        norm = None if base in self.named else plain_norm_of(base, exponent)
        if norm is not None:
            vector, order, exponent = norm
            text = self.norm(self.letter(self.names.of_symbol(vector)), self.small(order))
        elif exponent is S.Half:
            return self.square_root(self._print(base))
        elif base.is_Add and exponent.is_even and base not in self.named:
            text = self._print(under_even_power(base, self.given))
        else:
            text = self.reference(base) if is_inverted(base) else self._print(base)
        if exponent is S.One:
            return text
        return Printed(
            self.raised(self.at_least(Level.ATOM, text), self.small(exponent)), Level.POWER
        )

    def _call(self, expr: Function, *, closed: bool = False) -> str:
        return self.call(type(expr).__name__, [*map(self._print, expr.args)], closed=closed)

    def _print_exp(self, expr: Function) -> str:
        return self._call(expr)

    def _print_LambertW(self, expr: Function) -> str:
        return self._call(expr)

    def _print_IncompleteBeta(self, expr: Function) -> str:
        return self._call(expr)

    def _print_Abs(self, expr: Abs) -> str:
        (inner,) = expr.args
        return self.fenced(self._print(inner), "||")
