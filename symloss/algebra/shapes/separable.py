"""Linear risks, and sums of one function of each entry."""

from __future__ import annotations

from dataclasses import dataclass

from sympy import Add, Expr, Mul, S, default_sort_key

from symloss.algebra.fold import can_range_over_classes
from symloss.algebra.given import Given
from symloss.algebra.shapes.coefficients import settled
from symloss.algebra.shapes.polynomials import degree_bound, multiplied_out, on_simplex
from symloss.algebra.shapes.spelling import affine_row, in_any_spelling, opened, ratio_of_terms
from symloss.algebra.shapes.terms import Terms, is_entrywise, terms_of, total
from symloss.algebra.terms import coordinates_in
from symloss.algebra.tidy import cleaned
from symloss.nodes import (
    P,
    Stack,
    SumOver,
    Within,
    depends_on,
    split_factors,
    substitute,
    symbols_of,
)


@dataclass(frozen=True)
class Term:
    """``sum(weights * kernel)``. The kernel is entrywise in ``P``; the weights may be a scalar."""

    kernel: Expr
    weights: Expr

    @property
    def exponent(self) -> Expr | None:
        """The a of a kernel ``P**a``."""
        base, exponent = self.kernel.as_base_exp()
        return exponent if base == P and not depends_on(exponent, P) else None


@dataclass(frozen=True)
class Separable:
    """``sum(summand)``. A constant c is the linear part c, since ``P`` sums to 1."""

    linear: Expr
    curved: tuple[Term, ...]

    @property
    def summand(self) -> Expr:
        total = self.linear * P + Add(*(term.weights * term.kernel for term in self.curved))
        return total.replace(Stack, lambda *entries: Stack.signed(entries))

    @property
    def sole(self) -> Term | None:
        """The curved term, if there is just one."""
        return self.curved[0] if len(self.curved) == 1 else None


@in_any_spelling
def match_separable(expr: Expr, given: Given) -> Separable | None:
    """Recognise a constant plus a sum of ``f(p_i)``, where f may hold weights."""
    shape, rest = split_separable(terms_of(expr), given)
    if not rest:
        return shape
    if given.n is None or P in symbols_of(expr):
        return None
    uncoupled = _uncoupled(terms_of(expr), given.n)
    if uncoupled is None:
        return None
    shape, rest = split_separable(terms_of(uncoupled), given)
    return None if rest else shape


def match_linear(expr: Expr, given: Given) -> Expr | None:
    """Return the v of ``<v, p>``. It is a scalar for a constant risk."""
    shape = match_separable(expr, given)
    return None if shape is None or shape.curved else shape.linear


def match_affine(expr: Expr, other: Expr, given: Given) -> tuple[Expr, Expr] | None:
    """Return the c and the v for which ``expr`` is ``c * other + <v, p>``."""
    (linear, terms), (own, others) = (
        split_linear(given.sized(opened(e)), given) for e in (expr, other)
    )
    scale = ratio_of_terms(terms, others)
    return None if scale is None else (scale, cleaned(linear - scale * own, given))


def split_separable(terms: Terms, given: Given) -> tuple[Separable, Terms]:
    """Gather the terms that take one entry at a time, and return the others beside them."""
    weights: dict[Expr, list[Expr]] = {}
    rest = {}
    for kernel, coefficient in terms.items():
        term = _entrywise_term(kernel, coefficient)
        if term is None:
            rest[kernel] = coefficient
        else:
            weights.setdefault(term.kernel, []).append(term.weights)
    sums = {kernel: _added(parts, given) for kernel, parts in weights.items()}
    linear = sums.pop(P, S.Zero)
    kernels = sorted((kernel for kernel in sums if sums[kernel] != 0), key=default_sort_key)
    return Separable(linear, tuple(Term(kernel, sums[kernel]) for kernel in kernels)), rest


def split_linear(expr: Expr, given: Given) -> tuple[Expr, Terms]:
    """Return the v of the affine part of ``expr``, and the other terms."""
    terms = terms_of(expr)
    flat = {k: c for k, c in terms.items() if (t := _entrywise_term(k, c)) and t.kernel == P}
    return split_separable(flat, given)[0].linear, {k: terms[k] for k in terms if k not in flat}


def _entrywise_term(kernel: Expr, coefficient: Expr) -> Term | None:
    if kernel is S.One:
        return Term(P, coefficient)
    if isinstance(kernel, SumOver) and is_entrywise(kernel.body):
        fixed, moving = split_factors(kernel.body, lambda factor: depends_on(factor, P))
        return Term(moving, coefficient * fixed)
    coordinates = coordinates_in(kernel)
    if len(coordinates) != 1 or P in symbols_of(kernel) or not can_range_over_classes(kernel):
        return None
    position = coordinates[0].position
    entrywise = substitute(kernel, {coordinates[0]: P})
    return Term(entrywise, Within(coefficient, position, position))


def _added(weights: list[Expr], given: Given) -> Expr:
    """Add weights, in time linear in the number that belong to a single class."""
    singles = [w for w in weights if isinstance(w, Within) and w.is_single]
    if given.n is None or not singles:
        return settled(Add(*weights), given)
    entries = [S.Zero] * given.n
    for single in singles:
        entries[int(single.args[1]) - 1] += single.args[0]
    return settled(Add(Stack(*entries), *(w for w in weights if w not in set(singles))), given)


def _uncoupled(terms: Terms, n: int) -> Expr | None:
    """Remove the products of different coordinates that sum(P) = 1 alone brought in."""
    cofactors: dict[Expr, dict[Expr, Expr]] = {}
    for kernel, coefficient in terms.items():
        monomial = Mul(*(f for f in Mul.make_args(kernel) if degree_bound(f) is not None))
        cofactors.setdefault(kernel / monomial, {})[monomial] = coefficient
    parts = []
    for curve, cofactor in cofactors.items():
        coordinates = coordinates_in(curve)
        if len(coordinates) > 1:
            return None
        if coordinates:
            reduced = on_simplex(total(cofactor), n, dropped=coordinates[0].position % n + 1)
            part = None if reduced is None else reduced.as_expr()
        else:
            part = _separated_polynomial(total(cofactor), n)
        if part is None:
            return None
        parts.append(curve * part)
    return Add(*parts)


def _separated_polynomial(polynomial: Expr, n: int) -> Expr | None:
    """Guess each summand from second derivatives, and prove that what is left is affine.

    Along e_i - e_j and then e_i - e_k, the second derivative of a separable function is f_i''.
    With two classes j is k, and each class takes half.
    """
    if on_simplex(polynomial, n) is None:
        return None
    p = P.coordinates(n)
    whole = multiplied_out(polynomial, *p)
    summands = []
    for i, own in enumerate(p):
        others = [p[(i + 1) % n], p[i - 1]]
        curvature = whole
        for other in others:
            curvature = curvature.diff(own) - curvature.diff(other)
        edge = dict.fromkeys(p, S.Zero) | {own: own, others[0]: 1 - own}
        along = multiplied_out(curvature.as_expr().xreplace(edge) / (2 if n == 2 else 1), own)
        summands.append(along.integrate().integrate().as_expr())
    left = on_simplex(polynomial - Add(*summands), n)
    if left is None or affine_row(left.as_expr(), n) is None:
        return None
    return Add(*summands, left.as_expr())
