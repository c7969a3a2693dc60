"""Risks that are a function of one sum over the classes, such as Rényi entropy."""

from __future__ import annotations

from dataclasses import dataclass

from sympy import Abs, Add, Expr, Function, Mul, Piecewise, Pow, S, Symbol, exp, log, sign

from symloss.algebra.given import Given
from symloss.algebra.shapes.coefficients import settled
from symloss.algebra.shapes.means import match_product
from symloss.algebra.shapes.separable import Separable, Term, match_separable, split_separable
from symloss.algebra.shapes.spelling import in_any_spelling
from symloss.algebra.shapes.terms import terms_of
from symloss.nodes import P, Stack, depends_on, is_vector, split_scalar

TOTAL = Symbol("total_", real=True)
"""The argument of a profile's outer function."""


@dataclass(frozen=True)
class Profile:
    """``outer``, a smooth function of ``TOTAL``, taken at ``sum(inner.weights * inner.kernel)``."""

    outer: Expr
    inner: Term


@in_any_spelling
def match_profile(expr: Expr, given: Given) -> Profile | None:
    """Recognise a function of one weighted sum. A product is the exponential of a sum."""
    inner: set[Term] = set()
    outer = _outer(expr, given, inner)
    return Profile(outer, inner.pop()) if outer is not None and len(inner) == 1 else None


def _outer(expr: Expr, given: Given, inner: set[Term]) -> Expr | None:
    """Write ``expr`` in ``TOTAL``, adding to ``inner`` each sum that it stands for."""
    if not depends_on(expr, P):
        return expr
    whole = match_separable(expr, given)
    flat = None if whole is None else _affine(whole, given, inner)
    # With two classes every polynomial is separable, and has a shorter root of its own.
    if flat is not None or (whole is not None and given.n == 2):
        return flat
    separable, rest = split_separable(terms_of(expr), given)
    parts = [_affine(separable, given, inner)]
    for kernel, coefficient in rest.items():
        curve = _curve(kernel, given, inner)
        parts.append(None if curve is None else coefficient * curve)
    return None if None in parts else Add(*parts)


def _curve(kernel: Expr, given: Given, inner: set[Term]) -> Expr | None:
    product = match_product(kernel, given)
    if product is not None and not is_vector(product.linear):
        logarithm = _affine(Separable(S.Zero, (Term(log(P), product.exponents),)), given, inner)
        return product.linear + product.scale * exp(logarithm)
    if not isinstance(kernel, Mul | Pow | Function) or isinstance(kernel, Abs | sign | Piecewise):
        return None
    args = [_outer(arg, given, inner) for arg in kernel.args]
    return None if None in args else kernel.func(*args)


def _affine(shape: Separable, given: Given, inner: set[Term]) -> Expr | None:
    if is_vector(shape.linear) or len(shape.curved) > 1:
        return None
    if shape.sole is None:
        return shape.linear
    weights = shape.sole.weights
    # Multiples of one sum must look alike, so the first of known weights becomes 1.
    if isinstance(weights, Stack) and weights.args[0].is_nonzero:
        scale = weights.args[0]
    else:
        scale = split_scalar(weights)[0]
    inner.add(Term(shape.sole.kernel, settled(weights / scale, given)))
    return shape.linear + scale * TOTAL
