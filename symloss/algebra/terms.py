"""Measures of an expression, and the parts of a term, that many passes share."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache

from sympy import (
    Add,
    Basic,
    Dummy,
    Expr,
    Mul,
    Piecewise,
    Rational,
    S,
    cancel,
    default_sort_key,
    exp,
    expand_log,
    factor,
    log,
)

from symloss.nodes import (
    Coordinate,
    Named,
    Node,
    P,
    Vector,
    contains,
    depends_on,
    mapped,
    split_factors,
    subexpressions,
    symbols_of,
)

LARGEST_FACTORED = 120
"""The size past which nothing is handed to sympy's polynomial algorithms."""

HIGHEST_DEGREE = 24
_LARGEST_COEFFICIENT = 10**80

MOST_CLASSES_WORKED_OUT = 64
"""Past this many classes, a sum of known numbers is left as a sum."""


@lru_cache(maxsize=1 << 14)
def size(expr: Basic) -> int:
    """Return roughly how many symbols and signs it takes to print ``expr``."""
    if isinstance(expr, Named) or expr.is_Atom:
        return 2 if expr.is_Rational and not expr.is_Integer else 1
    if expr.is_Mul:
        return sum(size(part) for part in expr.args if part is not S.NegativeOne)
    if expr.is_Pow and expr.exp is S.NegativeOne:
        return size(expr.base) + 1
    parts = sum(map(size, expr.args))
    return parts + (len(expr.args) if expr.is_Add else 2 if isinstance(expr, Node | log) else 0)


@lru_cache(maxsize=1 << 14)
def is_constant(expr: Basic) -> bool:
    """Say whether ``expr`` is made of numbers and scalar parameters by stock functions alone."""
    return not isinstance(expr, Vector | Coordinate | Node) and all(map(is_constant, expr.args))


def split_constant(term: Expr) -> tuple[Expr, Expr]:
    """Split a product into its constant factor and the rest."""
    return split_factors(term, lambda part: not is_constant(part))


def is_small(expr: Expr) -> bool:
    """Say whether sympy's polynomial algorithms are sure to be quick on ``expr``."""
    if size(expr) > LARGEST_FACTORED or dense_degree(expr) > HIGHEST_DEGREE:
        return False
    # Factoring looks for a prime that is larger than the coefficients.
    if any(max(abs(k.p), k.q) > _LARGEST_COEFFICIENT for k in expr.atoms(Rational)):
        return False
    # They recur for ever on cases that they cannot lift out of a node.
    nodes = (node for node in subexpressions(expr) if isinstance(node, Node))
    return not any(contains(node, Piecewise) for node in nodes)


def irrationals_in(expr: Basic) -> set[Expr]:
    """Return the constants, such as ``sqrt(2)``, that sympy's polynomials take for variables."""
    if expr.is_number and not (expr.is_Add or expr.is_Mul):
        return set() if expr.is_Number else {expr}
    return set().union(*map(irrationals_in, expr.args))


def dense_degree(expr: Expr) -> int:
    """Bound the degree of the polynomial that sympy would make of ``expr``."""
    if expr.is_Add:
        return max(map(dense_degree, expr.args))
    if expr.is_Mul:
        return sum(map(dense_degree, expr.args))
    if expr.is_Pow or isinstance(expr, exp):
        # Sympy reads x**(71/13), 2**(71/99) and exp(71 x) as 71st powers of a generator.
        tops = (term.as_coeff_Mul(rational=True)[0].p for term in Add.make_args(expr.exp))
        top = max(map(abs, tops))
        is_high_root = expr.base.is_Number and top > HIGHEST_DEGREE
        return top if is_high_root else dense_degree(expr.base) * top
    return 0 if expr.is_Number else 1


@lru_cache(maxsize=1 << 12)
def short_constant(expr: Expr) -> Expr:
    """Return a constant factored, if that is no longer."""
    if expr.is_Atom or not isinstance(expr, Expr) or not (is_constant(expr) and is_small(expr)):
        return expr
    if expr.has(log):
        expr = min((expand_log(expr, factor=True), expr), key=size)
    if not any(node.is_Add for node in subexpressions(expr)):
        return expr
    hidden: dict[Expr, Expr] = {}
    factored = upright(factor(as_polynomial(expr, hidden)))
    shown = {dummy: mapped(node, short_constant) for node, dummy in hidden.items()}
    return min((factored.xreplace(shown), upright(expr)), key=size)


def as_polynomial(expr: Expr, hidden: dict[Expr, Expr]) -> Expr:
    """Put a dummy, noted in ``hidden``, for each part that a polynomial cannot hold.

    Constants may still divide.
    """
    if expr.is_Add or expr.is_Mul:
        return expr.func(*(as_polynomial(arg, hidden) for arg in expr.args))
    if expr.is_Pow and expr.exp.is_Integer and (expr.exp > 0 or is_constant(expr)):
        return as_polynomial(expr.base, hidden) ** expr.exp
    return expr if expr.is_Rational or expr.is_Symbol else hidden.setdefault(expr, Dummy(real=True))


def upright(product: Expr) -> Expr:
    """Move a leading minus sign into a factor, as in ``(1 - p) q`` for ``-(p - 1) q``."""
    scale, factors = product.as_coeff_mul()
    for k, part in enumerate(factors if scale < 0 else ()):
        base, power = part.as_base_exp()
        if base.is_Add and power.is_odd and any(t.as_coeff_Mul()[0] < 0 for t in base.args):
            return Mul(-scale, *factors[:k], (-base) ** power, *factors[k + 1 :])
    return product


@lru_cache(maxsize=1 << 12)
def canonical_exponent(expr: Expr) -> Expr:
    """Return one form for all the spellings of an exponent, so that equal powers cancel."""
    if expr.is_Atom or not is_constant(expr) or not is_small(expr):
        return expr
    if not any(node.is_Pow for node in subexpressions(expr)) and not expr.is_Mul:
        return expr
    cancelled = cancel(expr)
    return min((cancelled, cancelled.expand(), factor(cancelled)), key=size)


def summed_by_key(pairs: Iterable[tuple[Expr, Expr]]) -> dict[Expr, Expr]:
    """Add up the values of each key, such as the coefficients of like terms, in order."""
    groups: dict[Expr, list[Expr]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return {key: Add(*values) for key, values in groups.items()}


def like_terms(total: Expr) -> dict[Expr, Expr]:
    """Return the constant coefficient of each distinct term of a sum."""
    return summed_by_key(split_constant(term)[::-1] for term in Add.make_args(total))


def powers_of(term: Expr) -> dict[Expr, Expr]:
    """Return the exponent of each base in a product."""
    factors = Mul.make_args(term)
    return summed_by_key((f, S.One) if f.is_Number else f.as_base_exp() for f in factors)


def may_be_undefined(expr: Basic) -> bool:
    """Say whether ``expr`` divides by, or takes the logarithm of, what depends on ``P``."""
    return any(depends_on(part, P) for part in singular_parts(expr))


def singular_parts(expr: Basic) -> Iterator[Expr]:
    """Yield what ``expr`` divides by, or takes the logarithm of."""
    for node in subexpressions(expr):
        if isinstance(node, log) or (node.is_Pow and node.exp.could_extract_minus_sign()):
            yield node.args[0]


def is_probability(expr: Basic) -> bool:
    """Say whether ``expr`` is a coordinate of ``P``."""
    return isinstance(expr, Coordinate) and expr.vector == P


def coordinates_in(expr: Basic) -> list[Coordinate]:
    """Return the coordinates of ``P`` that ``expr`` names, in order."""
    return sorted(filter(is_probability, symbols_of(expr)), key=lambda entry: entry.position)


def is_radical(node: Basic) -> bool:
    """Say whether ``node`` is a power whose exponent is a fraction."""
    return bool(node.is_Pow and node.exp.is_Rational and node.exp.q > 1)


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


def multiples_among(sums: Collection[Expr]) -> list[dict[Expr, Expr]]:
    """Return the groups of sums that are constant multiples of each other, with their scales."""
    groups: dict[Expr, dict[Expr, Expr]] = defaultdict(dict)
    for total in sums if len(sums) > 1 else ():
        scale, shape = _scaled_shape(total)
        groups[shape][total] = scale
    return [group for group in groups.values() if len(group) > 1]


@lru_cache(maxsize=1 << 12)
def _scaled_shape(total: Expr) -> tuple[Expr, Expr]:
    terms = Add.make_args(total)
    pairs = (t.as_coeff_Mul() if is_constant(total) else split_constant(t) for t in terms)
    scale, _ = min(pairs, key=lambda pair: default_sort_key(pair[1]))
    return scale, Add(*(term / scale for term in terms))
