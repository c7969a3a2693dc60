"""Cancel the coefficients that matchers find, so that equal ones compare equal."""

from __future__ import annotations

from functools import lru_cache

from sympy import Expr, S, cancel, factor

from symloss.algebra.given import Given
from symloss.algebra.terms import is_small, size
from symloss.nodes import (
    INDEX,
    Binder,
    Stack,
    Within,
    contains,
    depends_on,
    is_vector,
    subexpressions,
    write_entries,
    write_out,
)


@lru_cache(maxsize=1 << 12)
def lowest_terms(coefficient: Expr) -> Expr:
    """Cancel a coefficient, if it is small and that makes it no longer."""
    has_sum = any(node.is_Add for node in subexpressions(coefficient))
    if not has_sum or contains(coefficient, Binder) or not is_small(coefficient):
        return coefficient
    reduced = cancel(coefficient)
    return min((coefficient, factor(reduced), reduced), key=size)


def settled(coefficient: Expr, given: Given) -> Expr:
    """Work out a coefficient that is free of ``P``. Known entries become one ``Stack``."""
    has_entries = contains(coefficient, Stack, Within) or depends_on(coefficient, INDEX)
    if given.n is None or not has_entries or contains(coefficient, Binder):
        return lowest_terms(given.sized(coefficient))
    if not is_vector(coefficient):
        return lowest_terms(write_out(coefficient, given.n))
    return Stack(*map(lowest_terms, write_entries(coefficient, given.n)))


def vanishes(coefficient: Expr, given: Given) -> bool:
    """Say whether a coefficient is proved to be zero, by cancelling it."""
    return settled(coefficient, given) is S.Zero
