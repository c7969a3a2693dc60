"""A term as a paper would split it: its factors, their signs, and the bar. Nothing here prints."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from sympy import Abs, Add, Basic, Expr, Mul, Rational, S, cancel, exp

from symloss.algebra.decide import sign_of
from symloss.algebra.given import Given
from symloss.algebra.terms import common_factor
from symloss.export.printing.ordering import IsNamed, Power, factor_key, is_polynomial
from symloss.export.printing.traits import (
    has_fraction,
    has_operator,
    is_negative,
    symbol_count,
    varies,
)
from symloss.nodes import (
    INDEX,
    Named,
    Optimum,
    P,
    Q,
    RunningSum,
    SumOver,
    Vector,
    Within,
    owner,
    symbols_of,
)

_LARGEST_CLEARED = 60
_LONGEST_EXPONENTS = 24
_LONGEST_UNDER_A_SHARED_ROOT = 5


class Norm(NamedTuple):
    """``norm(vector, order)**power``."""

    vector: Vector
    order: Expr
    power: Expr


@dataclass
class Product:
    """A term: a rational coefficient, and the powers above and below the fraction bar."""

    coefficient: Rational
    top: list[Power] = field(default_factory=list)
    bottom: list[Power] = field(default_factory=list)

    def take(self, base: Expr, exponent: Expr) -> None:
        """Multiply by a power. A minus sign on the exponent puts it below the bar."""
        if is_inverted(base):
            exponent = -exponent
        norm = plain_norm_of(base, exponent)
        shown = exponent if norm is None else norm.power
        if is_negative(shown):
            self.bottom.append((base, -exponent))
        elif exponent is not S.Zero:
            self.top.append((base, exponent))


def product_of(term: Expr, is_named: IsNamed) -> Product:
    """Split a term into its ordered factors. A named subterm is never looked into."""
    product = Product(S.One)
    pending, exponents = list(Mul.make_args(term)), dict[Expr, Expr]()
    for factor in pending:
        if factor is not term and is_named(factor):
            product.take(factor, S.One)
        elif factor.is_Rational:
            product.coefficient *= factor
        elif isinstance(factor, Within) and factor.args[0] is not S.One:
            body, *limits = factor.args
            pending += [Within(1, *limits), *([body] if is_named(body) else Mul.make_args(body))]
        elif factor.is_Add and factor is not term and over_shared_denominator(factor).is_Mul:
            pending += over_shared_denominator(factor).args
        elif isinstance(factor, exp) and factor.exp.is_Rational and factor.exp < 0:
            product.take(S.Exp1, factor.exp)
        else:
            base, exponent = factor.args if factor.is_Pow else (factor, S.One)
            if base.is_Add and abs(exponent) is S.One and (base is term or not is_named(base)):
                scale = common_factor(base, clear=_hides_fractions(base, term))
                scale *= -1 if _reads_better_negated(base) else 1
                base, product.coefficient = base / scale, product.coefficient * scale**exponent
            exponents[base] = exponents.get(base, S.Zero) + exponent
    for base, exponent in exponents.items():
        product.take(base, exponent)
    _gather_unit_vector(product, is_named)
    _gather_surds(product)
    _gather_roots(product)
    for powers in (product.top, product.bottom):
        powers.sort(key=lambda power: factor_key(power, is_named))
    return product


def is_inverted(expr: Basic) -> bool:
    """Say whether ``expr`` is an optimum whose reciprocal, a least ratio, is what has a name."""
    return isinstance(expr, Optimum) and expr.cost is not S.One


def settle_signs(product: Product, is_named: IsNamed, given: Given) -> None:
    """Turn round each constant difference that is negative, and ``-(a - b) c`` to ``(b - a) c``."""
    differences = []
    for powers in (product.top, product.bottom):
        for k, (base, exponent) in enumerate(powers):
            if not base.is_Add or exponent is not S.One or is_named(base):
                continue
            side = None if varies(base) else sign_of(base, given)
            if side == -1:
                powers[k], product.coefficient = (-base, S.One), -product.coefficient
            elif side is None and _may_turn(base, is_below=powers is product.bottom):
                differences.append((powers, k, base))
    if differences and product.coefficient.p < 0:
        powers, k, base = min(differences, key=lambda difference: is_polynomial(difference[2]))
        powers[k], product.coefficient = (-base, S.One), -product.coefficient


def under_even_power(total: Expr, given: Given) -> Expr:
    """Return a sum or its negative: the positive one, or the truth less the report."""
    if not varies(total):
        return -total if sign_of(total, given) == -1 else total
    signs = {owner(symbol): is_negative(term) for term in total.args for symbol in symbols_of(term)}
    is_backwards = len(total.args) == 2 and signs == {P: True, Q: False}
    return -total if is_backwards or _reads_better_negated(total) else total


def _may_turn(total: Expr, *, is_below: bool) -> bool:
    """Say whether a sum is a difference that reads as well the other way round."""
    is_difference = any(map(is_negative, total.args)) and not _reads_better_negated(-total)
    return is_difference and not (is_below and is_polynomial(total))


def over_shared_denominator(total: Expr) -> Expr:
    """Write terms that are all divided by one power of a sum as one fraction."""
    first, *others = (
        Mul(*(part for part in Mul.make_args(term) if part.is_Pow and part.exp.is_negative))
        for term in total.args
    )
    if not (first.is_Pow and first.base.is_Add) or any(other != first for other in others):
        return total
    return Add(*(term / first for term in total.args)) * first


def _hides_fractions(total: Expr, term: Expr) -> bool:
    """Say whether a factor of ``term`` holds fractions that would read better as one."""
    denominators = [part.as_coeff_Mul(rational=True)[0].q for part in total.args]
    common = math.lcm(*denominators)
    if total is term or common > _LARGEST_CLEARED or has_operator(total):
        return False
    is_compound = has_fraction(term) or term.as_coeff_Mul(rational=True)[0].p % common == 0
    return is_compound or sum(q > 1 for q in denominators) > 1


@lru_cache(maxsize=1 << 10)
def _norm_of(base: Expr, exponent: Expr) -> Norm | None:
    """Match ``sum(p**a)**exponent``, unless it is an integer power of the sum."""
    if not (isinstance(base, SumOver) and base.body.is_Pow) or exponent.is_Integer:
        return None
    entry, order = base.body.args
    is_size = isinstance(entry, Abs) or entry.is_nonnegative or order.is_even
    vector = entry.args[0] if isinstance(entry, Abs) else entry
    if not (isinstance(vector, Vector) and vector != INDEX and is_size):
        return None
    if varies(order) or (order.is_number and not order > 1):
        return None
    return Norm(vector, order, _product_of_exponents(exponent, order))


def plain_norm_of(base: Expr, exponent: Expr) -> Norm | None:
    """Match a power of a norm, if it is no harder to read than the power of the sum."""
    norm = _norm_of(base, exponent)
    if norm is None or exponent.is_Rational:
        return norm if norm and norm.power.is_Integer else None
    return norm if symbol_count(norm.power) <= symbol_count(exponent) else None


def _product_of_exponents(first: Expr, second: Expr) -> Expr:
    if first.is_Rational or symbol_count(first) + symbol_count(second) > _LONGEST_EXPONENTS:
        return first * second
    return min(first * second, cancel(first * second), key=symbol_count)


def _gather_unit_vector(product: Product, is_named: IsNamed) -> None:
    """Write ``p**b / norm(p)**b`` as one power."""
    powers = [*product.top, *((base, -exponent) for base, exponent in product.bottom)]
    for base, exponent in powers:
        norm = None if is_named(base) else _norm_of(base, exponent)
        own = next((e for other, e in product.top if norm and other == norm.vector), S.One)
        if norm and own is not S.One and _product_of_exponents(norm.power, 1 / own) == -1:
            for side in (product.top, product.bottom):
                side[:] = [power for power in side if power[0] not in (base, norm.vector)]
            product.top.append((norm.vector * base ** (-1 / norm.order), own))
            return


def _gather_surds(product: Product) -> None:
    """Undo sympy's habit of writing the k-th root of a fraction with a long whole radicand."""
    powers = [*product.top, *((base, -exponent) for base, exponent in product.bottom)]
    surds = {base: e for base, e in powers if base.is_Integer and base > 0 and e.is_Rational}
    order = math.lcm(*(exponent.q for exponent in surds.values()))
    if not 2 < order <= _LARGEST_CLEARED:
        return
    radicand, whole = Mul(*(base ** (e * order) for base, e in surds.items())), product.coefficient
    kept = (whole, S(whole.p), S(-1 if whole < 0 else 1))
    outside, inside = min(((c, radicand * (whole / c) ** order) for c in kept), key=_digits)
    if _digits((outside, inside)) < _digits((whole, *surds)) + 2 * (len(surds) - 1):
        for side in (product.top, product.bottom):
            side[:] = [power for power in side if power[0] not in surds]
        product.coefficient = outside
        product.take(*((S(inside.q), -S.One / order) if inside.p == 1 else (inside, S.One / order)))


def _digits(numbers: tuple[Rational, ...]) -> float:
    return sum(math.log10(abs(number.p) * number.q) for number in numbers)


def _gather_roots(product: Product) -> None:
    """Undo sympy's habits of splitting a root over a product, and of writing 1/√3 as √3/3."""
    for base, exponent in product.top:
        if base == product.coefficient.q and exponent.is_Rational and exponent < 1:
            product.top.remove((base, exponent))
            product.bottom.append((base, 1 - exponent))
            product.coefficient *= base
            break
    powers = [*product.top, *product.bottom]
    exponents = Counter(e for base, e in powers if e.is_Rational and e.q > 1 and _is_plain(base))
    for exponent in (exponent for exponent, count in exponents.items() if count > 1):
        top, bottom = (
            [base for base, e in side if e == exponent and _is_plain(base)]
            for side in (product.top, product.bottom)
        )
        whole = Mul(*top) / Mul(*bottom) if top else Mul(*bottom)
        product.top = [p for p in product.top if p[1] != exponent or p[0] not in top]
        product.bottom = [p for p in product.bottom if p[1] != exponent or p[0] not in bottom]
        (product.top if top else product.bottom).append((whole, exponent))


def _is_plain(base: Expr) -> bool:
    return symbol_count(base) <= _LONGEST_UNDER_A_SHARED_ROOT and not has_operator(base)


def _reads_better_negated(total: Expr) -> bool:
    """Say whether a sum is all minus signs, or is a probability less 1."""
    if all(map(is_negative, total.args)):
        return True
    constant, rest = total.as_coeff_Add()
    if isinstance(rest, RunningSum):
        rest = rest.body
    elif isinstance(rest, SumOver) and rest.body.is_Pow and (rest.body.exp - 1).is_positive:
        rest = rest.body.base
    is_named_entry = isinstance(rest, Named) and rest.label.partition("_")[0] == "q"
    is_probability = is_named_entry or (rest.is_Symbol and owner(rest) in (P, Q))
    return constant is S.NegativeOne and is_probability
