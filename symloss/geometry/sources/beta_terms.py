"""Terms of a weight that are a power of p times a power of 1 - p, with no elementary integral."""

from __future__ import annotations

from collections.abc import Iterator

from sympy import Add, Expr, Mul, Poly, S

from symloss.algebra.given import Given
from symloss.geometry.sources.integration import MAX_DEGREE, antiderivative, degree_of
from symloss.geometry.weight import LONE
from symloss.nodes import IncompleteBeta, P


def without_beta_terms(weight: Expr, inside: Given) -> tuple[Expr, tuple[Expr, Expr]]:
    """Return the rest of a weight, and the two partial losses of those terms."""
    rest, first, second = [], S.Zero, S.Zero
    p1, p2 = P.coordinates(2)
    for term in Add.make_args(weight):
        found = list(_multiplied_out(term))
        is_covered = found and all(a > -1 and b > -1 for _, a, b in found)
        if not is_covered or antiderivative(term, LONE, inside) is not None:
            rest.append(term)
            continue
        for scale, a, b in found:
            first += scale * IncompleteBeta(p2, b + 1, a)
            second += scale * IncompleteBeta(p1, a + 1, b)
    return Add(*rest), (first, second)


def _multiplied_out(term: Expr) -> Iterator[tuple[Expr, Expr, Expr]]:
    """Yield each ``(c, a, b)`` of a sum of ``c (1 - p)^(a - 1) p^(b - 1)``, if the term is one."""
    scale, moving = term.as_independent(LONE, as_Add=False)
    powers = moving.as_powers_dict()
    a, b = (S(powers.pop(base, 0)) + 1 for base in (1 - LONE, LONE))
    others = Mul(*(base**power for base, power in powers.items()))
    is_plain = others.is_polynomial(LONE) and degree_of(others, LONE) <= MAX_DEGREE
    if is_plain and all(power.is_number and not power.is_integer for power in (a, b)):
        yield from ((scale * c, a, b + k) for (k,), c in Poly(others, LONE).terms())
