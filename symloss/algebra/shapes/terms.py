"""A risk as a linear combination of kernels, which is where every matcher starts."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import lru_cache, reduce

from sympy import Add, Expr, Mul, S, exp, log

from symloss.algebra.terms import coordinates_in, summed_by_key
from symloss.nodes import (
    Aggregate,
    Binder,
    P,
    ProductOver,
    SumOver,
    depends_on,
    is_vector,
    mixes_classes,
    split_scalar,
    subexpressions,
)

Terms = Mapping[Expr, Expr]
"""Each kernel, which holds ``P`` unless it is 1, with its coefficient, which does not."""

MOST_TERMS = 600
"""A product that would have more terms than this is left as it stands."""

MOST_POWER = 8
"""A higher power of a sum is left as it stands."""


@lru_cache(maxsize=1 << 12)
def terms_of(expr: Expr) -> Terms:
    """Expand products, logarithms and sums over the classes, using ``P > 0`` and sum(P) = 1."""
    if not depends_on(expr, P):
        return _collected([(S.One, expr)])
    if expr.is_Add:
        return _collected(pair for arg in expr.args for pair in terms_of(arg).items())
    if expr.is_Mul:
        return reduce(_product, map(terms_of, expr.args))
    if expr.is_Pow:
        return _power(*expr.args)
    expand = _EXPANSIONS.get(type(expr))
    return {expr: S.One} if expand is None else expand(expr.args[0])


def total(terms: Terms) -> Expr:
    """Return the expression that has these terms."""
    return Add(*(coefficient * kernel for kernel, coefficient in terms.items()))


def is_entrywise(expr: Expr) -> bool:
    """Say whether each entry of ``expr`` depends on that entry of ``P`` alone."""
    mixing = filter(mixes_classes, subexpressions(expr))
    return not coordinates_in(expr) and not any(depends_on(node, P) for node in mixing)


def _collected(pairs: Iterable[tuple[Expr, Expr]]) -> Terms:
    sums = summed_by_key(pairs).items()
    return {kernel: coefficient for kernel, coefficient in sums if coefficient is not S.Zero}


def _term(*factors: Expr) -> tuple[Expr, Expr]:
    """Multiply, merging the powers of each base. Return the kernel and its coefficient."""
    powers: dict[Expr, Expr] = {}
    constants = []
    for factor in (part for product in factors for part in Mul.make_args(product)):
        if depends_on(factor, P):
            base, exponent = factor.as_base_exp()
            powers[base] = powers.get(base, S.Zero) + exponent
        else:
            constants.append(factor)
    return Mul(*(base**exponent for base, exponent in powers.items())), Mul(*constants)


def _product(left: Terms, right: Terms) -> Terms:
    if min(len(left), len(right)) > 1 and len(left) * len(right) > MOST_TERMS:
        return {total(left) * total(right): S.One}
    return _collected(_term(k, c, m, d) for k, c in left.items() for m, d in right.items())


def _power(base: Expr, exponent: Expr) -> Terms:
    terms = terms_of(base)
    if len(terms) == 1:
        ((kernel, coefficient),) = terms.items()
        if kernel.is_positive or exponent.is_Integer:
            raised = (_raised(factor, exponent) for factor in Mul.make_args(kernel))
            return _collected([_term(coefficient**exponent, *raised)])
    elif exponent.is_Integer and 1 < exponent <= MOST_POWER and _is_worth_expanding(base):
        return reduce(_product, [terms] * int(exponent))
    return _collected([_term(total(terms) ** exponent)])


def _raised(factor: Expr, exponent: Expr) -> Expr:
    if isinstance(factor, ProductOver) and factor.is_positive and not is_vector(exponent):
        return ProductOver(total(_power(factor.body, exponent)))
    base, inner = factor.as_base_exp()
    return base ** (inner * exponent) if base.is_positive else factor**exponent


def _is_worth_expanding(base: Expr) -> bool:
    """Say no for a power of a curved sum over several classes, such as ``sum(sqrt(p))**2``."""
    if any(isinstance(node, Aggregate | Binder) for node in subexpressions(base)):
        return False
    coordinates = coordinates_in(base)
    return len(coordinates) <= 1 or bool(base.is_polynomial(*coordinates))


def _exponential(argument: Expr) -> Terms:
    factors, rest = [], {}
    for kernel, coefficient in terms_of(argument).items():
        if kernel is S.One:
            factors.append(exp(coefficient))
        elif isinstance(kernel, log):
            factors.append(kernel.args[0] ** coefficient)
        elif isinstance(kernel, SumOver) and not depends_on(weight := kernel.body / log(P), P):
            factors.append(ProductOver(P**weight) ** coefficient)
        else:
            rest[kernel] = coefficient
    return reduce(_product, map(terms_of, factors), {exp(total(rest)): S.One})


def _logarithm(argument: Expr) -> Terms:
    terms = terms_of(argument)
    kernel, coefficient = next(iter(terms.items()), (S.Zero, S.One))
    factors = Mul.make_args(kernel)
    if len(terms) != 1 or not all(factor.as_base_exp()[0].is_positive for factor in factors):
        return _collected([_term(log(total(terms)))])
    pairs = [(S.One, log(coefficient))]
    for base, exponent in (factor.as_base_exp() for factor in factors):
        if isinstance(base, ProductOver) and base.body.is_positive:
            inner = terms_of(SumOver(log(base.body)))
        else:
            inner = _collected([_term(log(base))])
        pairs.extend(_product(inner, terms_of(exponent)).items())
    return _collected(pairs)


def _sum_over(body: Expr) -> Terms:
    pairs = []
    for kernel, coefficient in terms_of(body).items():
        scale, entries = split_scalar(coefficient * kernel)
        pairs.append(_term(scale, S.One if entries == P else SumOver(entries)))
    return _collected(pairs)


def _product_over(body: Expr) -> Terms:
    terms = terms_of(body)
    if len(terms) != 1:
        return {ProductOver(body): S.One}
    ((kernel, coefficient),) = terms.items()
    return _collected([_term(ProductOver(coefficient), ProductOver(kernel))])


_EXPANSIONS = {exp: _exponential, log: _logarithm, SumOver: _sum_over, ProductOver: _product_over}
