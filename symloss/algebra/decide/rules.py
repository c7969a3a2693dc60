"""The signs that an expression may take in one case: cheap rules first, until one is sharp."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from functools import lru_cache, reduce
from math import inf

import sympy
from sympy import Add, Expr, Mul, Piecewise, S, Symbol, log

from symloss.algebra.decide.bounds import SIMPLEX_VECTORS, bounds
from symloss.algebra.decide.facts import Case
from symloss.algebra.decide.positivity import polynomial_signs
from symloss.algebra.decide.ranges import Range
from symloss.algebra.decide.rational import NoRatioError, Polynomial, Ring, factored
from symloss.algebra.decide.signs import Signs, union
from symloss.exact.conversions import to_fmpq
from symloss.nodes import (
    INDEX,
    Coordinate,
    Entry,
    ExtremeOver,
    Extremum,
    N,
    Named,
    P,
    ProductOver,
    RunningSum,
    Stack,
    SumOver,
    Within,
    is_vector,
    subexpressions,
    symbols_of,
)

Facts = list[tuple[Polynomial, Signs]]

EFFORT = 3
"""How many times in a row a question may be traded for another that is no smaller."""

_MOST_ENTRIES = 200
_MOST_TERMS_TO_REWRITE = 12
_SIGN_KEEPING = (
    *(sympy.sign, sympy.sinh, sympy.tanh, sympy.asin),
    *(sympy.atan, sympy.asinh, sympy.atanh, sympy.erf),
)


@lru_cache(maxsize=1 << 14)
def signs_in(expr: Expr, case: Case, effort: int = EFFORT) -> Signs:
    """Return the signs that ``expr`` may take."""
    signs = bounds(expr, case).signs & case.gaps.get(expr, Signs.ANY)
    for rule in _RULES if effort else _RULES[:1]:
        if signs.is_sharp:
            break
        signs &= rule(expr, case, effort)
    # No sign at all means that it is nowhere real, and nothing should be concluded from that.
    return signs or Signs.ANY


def _by_structure(expr: Expr, case: Case, effort: int) -> Signs:
    def of(part: Expr) -> Signs:
        return signs_in(part, case, effort)

    match expr:
        case Add():
            return reduce(operator.add, map(of, expr.args))
        case Mul():
            return reduce(operator.mul, map(of, expr.args))
        case sympy.Pow() if expr.exp.is_Integer:
            return of(expr.base) ** int(expr.exp)
        case sympy.Pow() if expr.exp.is_Rational or of(expr.base) in Signs.NONNEGATIVE:
            vanishes = Signs.ZERO in of(expr.base) and Signs.POSITIVE in of(expr.exp)
            return Signs.NONNEGATIVE if vanishes else Signs.POSITIVE
        case log():
            return of(expr.args[0] - 1)
        case sympy.Abs():
            return of(expr.args[0]) ** 2
        case sympy.sin() | sympy.cos() if effort:
            return _of_wave(expr, case, effort - 1)
        case Named():
            return of(expr.body)
        case SumOver() | RunningSum():
            return of(expr.body) + of(expr.body)
        case ProductOver() if of(expr.body) in Signs.NONNEGATIVE:
            return of(expr.body)
        case ExtremeOver() | Entry():
            return of(expr.args[0])
        case Stack():
            return union(map(of, expr.args))
        case Piecewise():
            return union(of(piece) for piece, _ in expr.args)
        case Within():
            return of(expr.args[0]) | Signs.ZERO
        case Extremum():
            return _of_extremum([of(arg) for arg in expr.args], expr.sign)
    return of(expr.args[0]) if isinstance(expr, _SIGN_KEEPING) else Signs.ANY


def _by_end_classes(expr: Expr, case: Case, effort: int) -> Signs:
    """A linear weight, such as ``n - i``, lies between its values for the first and last class."""
    if not (expr.is_Add and {INDEX, N} <= symbols_of(expr)):
        return Signs.ANY
    slopes = [term / INDEX for term in expr.args if is_vector(term)]
    if any(map(is_vector, slopes)):
        return Signs.ANY
    level = expr - Add(*(slope * INDEX for slope in slopes))
    first, last = (signs_in(level + Add(*slopes) * end, case, effort - 1) for end in (1, N))
    return union([first, last, first + last])


def _of_wave(expr: Expr, case: Case, effort: int) -> Signs:
    """Within half a turn of 0 a sine has its angle's sign, and within a quarter a cosine is > 0."""
    angle, is_sine = expr.args[0], isinstance(expr, sympy.sin)
    reach = S.Pi if is_sine else S.Pi / 2
    if any(signs_in(gap, case, effort) != Signs.POSITIVE for gap in (reach - angle, reach + angle)):
        return Signs.ANY
    return signs_in(angle, case, effort) if is_sine else Signs.POSITIVE


def _of_extremum(parts: list[Signs], sign: int) -> Signs:
    pick = max if sign > 0 else min
    return reduce(
        lambda left, right: union(Signs.of(pick(a, b)) for a in left.units for b in right.units),
        parts,
    )


def _by_factors(expr: Expr, case: Case, effort: int) -> Signs:
    """Put it over one denominator, and take the sign of each irreducible factor."""
    unsigned = (Signs.NONZERO in signs_in(part, case, effort) for part in Mul.make_args(expr))
    if not (expr.is_Add or (expr.is_Mul and sum(unsigned) > 1)):
        return Signs.ANY
    gaps = [gap for gap in case.gaps if symbols_of(gap) & symbols_of(expr)]
    try:
        ring = Ring([expr, *gaps])
        top, bottom = (_on_simplex(part, ring, case) for part in ring.ratio(expr))
        facts = [_fact(gap, ring, case) for gap in gaps]
    except NoRatioError:
        return Signs.ANY
    if bottom.is_zero():
        return Signs.ANY
    common = top.gcd(bottom)
    above, below = (_of_product(part / common, ring, case, effort, facts) for part in (top, bottom))
    return above * below**-1


def _fact(gap: Expr, ring: Ring, case: Case) -> tuple[Polynomial, Signs]:
    top, bottom = (_on_simplex(part, ring, case) for part in ring.ratio(gap))
    below = _of_product(bottom, ring, case, 0, []) & Signs.NONZERO
    return (top, case.gaps[gap] * below) if below.is_sharp else (top * bottom, case.gaps[gap])


def _of_product(polynomial: Polynomial, ring: Ring, case: Case, effort: int, facts: Facts) -> Signs:
    scale, factors = factored(polynomial)
    signs = Signs.of(scale)
    for factor, power in factors:
        found = _of_polynomial(factor, ring, case, effort, facts)
        if not found.is_sharp and effort and len(factor) <= _MOST_TERMS_TO_REWRITE:
            found &= signs_in(ring.expression(factor), case, effort - 1)
        if not found.is_sharp and effort:
            found &= _at_ends(factor, ring, case, effort - 1)
        signs *= found ** int(power)
    return signs


def _at_ends(polynomial: Polynomial, ring: Ring, case: Case, effort: int) -> Signs:
    """A polynomial that is linear in a parameter lies between its values at that one's ends."""
    powers = dict(ring.powers(polynomial.degrees()))
    linear = (g for g, k in powers.items() if k == 1 and g in case.ranges and len(powers) > 1)
    generator = next(linear, None)
    if generator is None or (values := bounds(generator, case)) == Range():
        return Signs.ANY
    index, sides = ring.generators.index(generator), []
    for (end, closed), direction in zip(values.ends, (-1, 1), strict=True):
        if abs(end) == inf:
            part = direction * polynomial.derivative(index)
        else:
            part = polynomial.subs({index: to_fmpq(end)})
        sides.append((_of_product(part, ring, case, effort, []), closed))
    return union([sides[0][0] + sides[1][0], *(signs for signs, closed in sides if closed)])


def _on_simplex(polynomial: Polynomial, ring: Ring, case: Case) -> Polynomial:
    """Put in each quantity whose value is known, and the last coordinate in terms of the rest."""
    images = dict(ring.variables)
    for generator in ring.generators:
        values = bounds(generator, case)
        if values.low == values.high:
            images[generator] = ring.one * values.low.numerator / values.low.denominator
    for vector in SIMPLEX_VECTORS:
        named = _coordinates(ring.generators, vector)
        if len(named) == case.n and polynomial.total_degree() * case.n <= _MOST_ENTRIES // 2:
            images[named[-1]] = 1 - sum(ring.variables[other] for other in named[:-1])
    return polynomial if images == ring.variables else polynomial.compose(*images.values())


def _coordinates(generators: tuple[Expr, ...] | list[Expr], vector: Symbol) -> list[Expr]:
    return [g for g in generators if isinstance(g, Coordinate) and g.vector == vector]


def _of_polynomial(
    polynomial: Polynomial,
    ring: Ring,
    case: Case,
    effort: int,
    facts: Facts,
) -> Signs:
    used = ring.used(polynomial)
    named = _coordinates(used, P)
    simplex = named if len(named) > 1 else []
    place = ring.generators.index
    ranges = {place(g): bounds(g, case) for g in used if g not in simplex}
    signs = polynomial_signs(
        polynomial, ranges, [*map(place, simplex)], len(simplex) < (case.n or 0)
    )
    for k, (fact, known) in enumerate(facts if effort else ()):
        others = facts[:k] + facts[k + 1 :]
        for multiple in _multiples(polynomial, fact):
            if signs.is_sharp:
                return signs
            share = known * _of_product(multiple, ring, case, 0, [])
            if Signs.NONZERO not in share:
                rest = polynomial - multiple * fact
                signs &= share + _of_product(rest, ring, case, min(effort - 1, len(others)), others)
    return signs


def _multiples(polynomial: Polynomial, fact: Polynomial) -> Iterator[Polynomial]:
    """Yield multiples of a fact that remove one of its variables, or terms, from a polynomial."""
    context, own = polynomial.context(), dict(polynomial.terms())
    for monomial, c in fact.terms():
        index = max(range(len(monomial)), key=monomial.__getitem__)
        if sum(monomial) == 1 and fact.derivative(index) == c and polynomial.degrees()[index] > 0:
            images = list(context.gens())
            images[index] -= fact / c
            yield (polynomial - polynomial.compose(*images)) / fact
        elif any(monomial) and monomial in own:
            yield context.constant(own[monomial] / c)


def _by_entries(expr: Expr, case: Case, effort: int) -> Signs:
    """Take each class in turn, if the expression lists them."""
    stack = next((node for node in subexpressions(expr) if isinstance(node, Stack)), None)
    if stack is None or len(stack.args) > _MOST_ENTRIES or isinstance(expr, Stack):
        return Signs.ANY
    body = expr.body if isinstance(expr, SumOver) else expr
    if not is_vector(body):
        return Signs.ANY
    entries = [Entry(body, k) for k in range(1, len(stack.args) + 1)]
    if body is not expr:
        return signs_in(Add(*entries), case, effort - 1)
    return union(signs_in(entry, case, effort - 1) for entry in entries)


def _by_logarithms(expr: Expr, case: Case, effort: int) -> Signs:
    """Compare two terms of opposite signs by their logarithms."""
    if not expr.is_Add or len(expr.args) != 2:
        return Signs.ANY
    first, second = expr.args
    if any(isinstance(term.as_coeff_Mul()[1], log) for term in expr.args):
        return _by_exponentials(expr, case, effort)
    if not any(_is_exponential(factor) for term in expr.args for factor in Mul.make_args(term)):
        return Signs.ANY
    exponents: dict[Expr, Expr] = {}
    signs = [signs_in(term, case, effort) for term in expr.args]
    if set(signs) != {Signs.POSITIVE, Signs.NEGATIVE}:
        return Signs.ANY
    for factor in Mul.make_args(-first / second):
        base, exponent = factor.as_base_exp()
        if signs_in(base, case, effort) != Signs.POSITIVE:
            return Signs.ANY
        exponents[base] = exponents.get(base, S.Zero) + exponent
    gap = Add(*(log(base) * exponent for base, exponent in exponents.items()))
    return signs[0] * signs_in(gap, case, effort - 1)


def _is_exponential(factor: Expr) -> bool:
    return not factor.as_base_exp()[1].is_Integer


def _by_exponentials(expr: Add, case: Case, effort: int) -> Signs:
    (a, first), (b, second) = (term.as_coeff_Mul() for term in expr.args)
    if not (isinstance(first, log) and isinstance(second, log) and a == -b):
        return Signs.ANY
    return Signs.of(a) * signs_in(first.args[0] - second.args[0], case, effort - 1)


def _by_aggregate(expr: Expr, case: Case, effort: int) -> Signs:
    """Move the other terms of a sum inside an aggregate, or compare it with one of its entries."""
    if not expr.is_Add or len(expr.args) > _MOST_TERMS_TO_REWRITE:
        return Signs.ANY
    signs, bodies, others = Signs.ANY, [], []
    for term in expr.args:
        factors = Mul.make_args(term)
        node = next((f for f in factors if isinstance(f, SumOver | ExtremeOver | Extremum)), None)
        if isinstance(node, Extremum):
            signs &= _of_pieces(expr - term, term / node, node, case, effort - 1)
        elif node is not None and is_vector(expr):
            signs &= _against_own_entry(expr - term, term / node, node, case, effort - 1)
        elif isinstance(node, ExtremeOver):
            signs &= signs_in(expr - term + term / node * node.body, case, effort - 1)
        if isinstance(node, SumOver):
            bodies.append(term / node * node.body)
        else:
            others.append(term)
    if bodies and not is_vector(expr):
        for share in (P, 1 / N) if others else (S.Zero,):
            entry = signs_in(Add(*bodies, *(share * term for term in others)), case, effort - 1)
            signs &= entry + entry
    return signs


def _of_pieces(rest: Expr, scale: Expr, node: Extremum, case: Case, effort: int) -> Signs:
    parts = [signs_in(rest + scale * piece, case, effort) for piece in node.args]
    direction = signs_in(scale, case, effort)
    if direction in (Signs.POSITIVE, Signs.NEGATIVE):
        return _of_extremum(parts, node.sign * direction.units[0])
    return union(parts)


def _against_own_entry(rest: Expr, scale: Expr, node: Expr, case: Case, effort: int) -> Signs:
    if isinstance(node, ExtremeOver):
        excess = Signs.NONNEGATIVE * Signs.of(node.sign)
    else:
        excess = signs_in(node.body, case, effort) + signs_in(node.body, case, effort)
    own = signs_in(rest + scale * node.body, case, effort)
    return own + excess * signs_in(scale, case, effort)


def _by_variance(expr: Expr, case: Case, effort: int) -> Signs:
    """The square of a mean under ``P`` is at most the mean of the square."""
    for term in expr.args if expr.is_Add else ():
        for square in Mul.make_args(term):
            mean, power = square.as_base_exp()
            if power == 2 and isinstance(mean, SumOver) and P in Mul.make_args(mean.body):
                larger = expr - term + term / square * SumOver(mean.body**2 / P)
                slack = Signs.NONPOSITIVE * signs_in(term / square, case, effort - 1)
                return signs_in(larger, case, effort - 1) + slack
    return Signs.ANY


def _by_digits(expr: Expr, case: Case, effort: int) -> Signs:
    """Evaluate a constant that is too near zero for a range, or that only a solver can bound."""
    if not expr.is_number:
        return Signs.ANY
    try:
        value = expr.evalf(5, strict=True)
    except sympy.PrecisionExhausted:
        return Signs.ANY
    return (
        Signs.of(value)
        if value.is_Float or (value.is_infinite and value.is_extended_real)
        else Signs.ANY
    )


_RULES = (
    _by_structure,
    _by_end_classes,
    _by_factors,
    _by_entries,
    _by_logarithms,
    _by_aggregate,
    _by_variance,
    _by_digits,
)
