"""The order and signs in which a paper would write terms and factors. Nothing here prints."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum, auto
from functools import lru_cache
from typing import NamedTuple

from sympy import Abs, Add, Basic, Expr, Function, Mul, Piecewise, Rational, S, Symbol, cancel, exp

from symloss.algebra.decide import sign_of
from symloss.algebra.given import Given
from symloss.export.printing.traits import (
    has_fraction,
    has_operator,
    is_negative,
    symbol_count,
    varies,
)
from symloss.nodes import (
    INDEX,
    Aggregate,
    Coordinate,
    Entry,
    Indicator,
    Lead,
    Named,
    Optimum,
    P,
    Q,
    RunningSum,
    Share,
    SumOver,
    V,
    Vector,
    Within,
    X,
    is_vector,
    owner,
    symbols_of,
)
from symloss.nodes.restated import Gaps

_LARGEST_CLEARED = 60
_LONGEST_EXPONENTS = 24
_LONGEST_UNDER_A_SHARED_ROOT = 5
_SELECTORS = (Indicator, Lead, Share, Within)

IsNamed = Callable[[Basic], bool]
Power = tuple[Expr, Expr]
"""A base and its exponent."""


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


def ordered_terms(total: Expr) -> list[Expr]:
    """Order a sum from simple to complex, but a polynomial in parameters by falling degree."""
    terms = Add.make_args(total)
    if _is_polynomial(total):
        return sorted(terms, key=lambda term: (-_degree(term), _spelling(term)))
    return sorted(terms, key=simplicity)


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
        powers.sort(key=lambda power: _factor_key(power, is_named))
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
        powers, k, base = min(differences, key=lambda difference: _is_polynomial(difference[2]))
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
    return is_difference and not (is_below and _is_polynomial(total))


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


def common_factor(total: Expr, *, clear: bool = False) -> Rational:
    """Return the number that sympy has spread over every term of a sum, or 1.

    With ``clear`` it is the number that leaves whole coefficients.
    """
    coefficients = [term.as_coeff_Mul(rational=True)[0] for term in total.args]
    denominators = [coefficient.q for coefficient in coefficients]
    denominator = math.lcm(*denominators)
    is_shared = min(denominators) > 1 and denominator in denominators
    if denominator > 1 and not (is_shared or clear):
        return S.One
    return Rational(math.gcd(*(coefficient.p for coefficient in coefficients)), denominator)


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


def _is_polynomial(total: Expr) -> bool:
    """Say whether a sum is a polynomial in the parameters alone."""
    return not varies(total) and all(map(_is_monomial, Add.make_args(total)))


def _is_monomial(term: Expr) -> bool:
    powers = (factor.as_base_exp() for factor in Mul.make_args(term) if not factor.is_Rational)
    return all(base.is_Symbol and power.is_Integer and power > 0 for base, power in powers)


def _degree(term: Expr) -> int:
    return sum(f.as_base_exp()[1] for f in Mul.make_args(term) if not f.is_Rational)


def _spelling(expr: Basic) -> tuple[tuple[str, int], ...]:
    if isinstance(expr, Named):
        stem, _, number = expr.label.partition("_")
        return ((stem, int(number)),) if number.isdigit() else ((expr.label, 0),)
    return tuple(
        sorted(
            (owner(s).name, s.position if isinstance(s, Coordinate) else 0)
            for s in symbols_of(expr)
        )
    )


def simplicity(term: Expr) -> tuple[object, ...]:
    """Return a key that sorts numbers first, then parameters, letters, and sums over classes."""
    rest = term.as_coeff_Mul()[1]
    return (
        not term.is_Number,
        varies(rest),
        has_operator(rest),
        symbol_count(rest),
        _spelling(rest),
        rest.exp if rest.is_Pow and rest.exp.is_Rational else 0,
    )


class _Place(IntEnum):
    """The order of the factors in a term."""

    NUMBER = auto()
    PARAMETER = auto()
    WEIGHT = auto()
    ARGUMENT = auto()
    BRACKET = auto()
    ROOT = auto()
    INDICATOR = auto()
    FUNCTION = auto()
    OPERATOR = auto()


def _factor_key(power: Power, is_named: IsNamed) -> tuple[object, ...]:
    base, exponent = power
    place = _place(base, exponent, is_named)
    return (
        place,
        isinstance(base, Named) and varies(base.body),
        not base.is_Atom,
        _spelling(base),
        symbol_count(base),
    )


def _place(base: Expr, exponent: Expr, is_named: IsNamed) -> _Place:
    if is_selector(base):
        return _Place.INDICATOR
    if base.is_NumberSymbol or (base.is_Number and not varies(exponent)):
        return _Place.NUMBER
    if base == INDEX:
        return _Place.PARAMETER
    if isinstance(base, Entry) and base.args[0].is_Symbol:
        return _Place.ARGUMENT
    if base.is_Symbol and varies(base):
        is_argument = owner(base) in (P, Q, V, X) or base.name.endswith("_")
        return _Place.ARGUMENT if is_argument else _Place.WEIGHT
    if is_named(base) or isinstance(base, Named | Symbol):
        return _Place.WEIGHT if is_vector(base) else _Place.PARAMETER
    if isinstance(base, Aggregate | RunningSum | Gaps | Piecewise) and exponent is S.One:
        return _Place.OPERATOR
    if isinstance(base, Function) and not isinstance(base, exp | Abs):
        return _Place.FUNCTION
    if exponent is S.Half or isinstance(base, exp):
        return _Place.ROOT
    if base.is_Add and exponent is S.One and _is_coefficient(base):
        return _Place.PARAMETER
    return _Place.BRACKET


def is_selector(expr: Expr) -> bool:
    """Say whether ``expr`` prints as a condition in square brackets."""
    return isinstance(expr.body if isinstance(expr, Named) else expr, _SELECTORS)


def _is_coefficient(total: Expr) -> bool:
    """Say whether a sum is one like ``a - 1``, of parameters or of a named scalar."""
    name, constant = ordered_terms(total)[-1], total.as_coeff_Add()[0]
    is_offset = symbol_count(total) == 3 and constant.p < 0 and isinstance(name, Named)
    return not varies(total) or (is_offset and not is_vector(total))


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
