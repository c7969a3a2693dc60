"""Short forms of combinations of the prices ``X`` and one square root."""

from __future__ import annotations

from functools import lru_cache
from itertools import product

from sympy import Add, Expr, GreaterThan, Mul, factor_terms, radsimp
from sympy.logic.boolalg import Boolean

from symloss.algebra.shapes.coefficients import lowest_terms
from symloss.algebra.terms import is_small, short_constant, size, summed_by_key
from symloss.nodes import X, depends_on, split_factors, subexpressions


def nonnegative(expr: Expr) -> Boolean:
    """Return the test that ``expr`` is not negative, in whole numbers where it can be."""
    return GreaterThan(primitive(expr), 0, evaluate=False)


def primitive(expr: Expr) -> Expr:
    """Return a combination of terms in ``X``, divided by a positive number that they share."""
    _, rest = collected(expr, factored=False).as_content_primitive(clear=True)
    shared, bare = split_prices(factor_terms(rest, clear=False))
    return bare if shared.is_positive and not shared.is_Rational else rest


def collected(expr: Expr, factored: bool = True) -> Expr:
    """Give each term in ``X`` one short coefficient."""
    terms = summed_by_key(split_prices(term)[::-1] for term in _multiplied_out(expr))
    total = Add(*(_short(scale) * rest for rest, scale in terms.items()))
    return factor_terms(total, clear=True, fraction=False) if factored else total


def _multiplied_out(expr: Expr) -> list[Expr]:
    if expr.is_Add and depends_on(expr, X):
        return [term for arg in expr.args for term in _multiplied_out(arg)]
    if expr.is_Pow and expr.exp == 2 and depends_on(expr, X):
        factors = [expr.base] * 2
    elif expr.is_Mul:
        factors = list(expr.args)
    else:
        return [expr]
    return [Mul(*choice) for choice in product(*map(_multiplied_out, factors))]


def split_prices(term: Expr) -> tuple[Expr, Expr]:
    """Split a product into its constant and its factor in ``X``."""
    return split_factors(term, lambda part: depends_on(part, X))


@lru_cache(maxsize=1 << 10)
def _short(constant: Expr) -> Expr:
    if constant.is_number and is_small(constant):
        if not any(node.is_Pow and node.base.is_Add for node in subexpressions(constant)):
            return constant.expand()
        return min((radsimp(constant.together()).expand(), constant), key=size)
    return short_constant(lowest_terms(constant))


def over_root(direction: Expr, root: Expr) -> Expr:
    """Divide, leaving a constant and one fraction."""
    scale, radical = split_prices(root)
    terms = _multiplied_out(direction / scale)
    constant = Add(*(term / radical for term in terms if split_prices(term)[1] == radical))
    rest = Add(*(term for term in terms if split_prices(term)[1] != radical))
    return _short(constant) + collected(rest) / radical
