"""The inverse link of any risk of two classes."""

from __future__ import annotations

from sympy import Expr

from symloss.algebra.given import Given
from symloss.algebra.kinks import KINKS
from symloss.algebra.tidy import tidy
from symloss.geometry.link.parts import ENTRY, Conjugate, attained
from symloss.geometry.link.slopes import inverse_of, range_of
from symloss.nodes import (
    Binder,
    Maximum,
    Minimum,
    Named,
    P,
    Root,
    Stack,
    SumOver,
    V,
    contains,
    derivative,
    differential,
    substitute,
    write_out,
)


def of_two_classes(expr: Expr, given: Given) -> Conjugate | None:
    """Each probability is where the slope of the risk meets the difference of the scores."""
    if given.n != 2 or contains(expr, Binder):
        return None
    written = write_out(expr, 2)
    lead = Named("d", V.at(2) - V.at(1))
    # Solving for each, rather than taking one from 1, keeps the digits of the smaller.
    point = Stack(
        _lone_entry(written, Stack(ENTRY, 1 - ENTRY), -lead, given),
        _lone_entry(written, Stack(1 - ENTRY, ENTRY), lead, given),
    )
    if contains(written, *KINKS):
        # Where the risk is straight, each root is the least of many, and they may not sum to 1.
        point = Named("u", point) / SumOver(Named("u", point))
    return attained(point, expr)


def _lone_entry(written: Expr, point: Expr, lead: Expr, given: Given) -> Expr:
    along = {P: derivative(point, ENTRY)}
    fall = substitute(tidy(-differential(written, along), given), {P: point})
    ends = range_of(fall, given)
    entry = ends and inverse_of(fall, Maximum(ends[0], Minimum(ends[1], lead)), given)
    return Root(ENTRY, fall - lead, 0, 1) if entry is None else tidy(entry, given)
