"""Tests that hold a kink, or that have one truth value inside the simplex."""

from __future__ import annotations

from typing import Any

from sympy import Abs, And, Basic, Eq, Expr, Ge, Gt, Le, Lt, Ne, Or, Piecewise, factor_terms
from sympy.core.relational import Relational

from symloss.algebra.decide import decided, sign_of
from symloss.algebra.given import Given
from symloss.algebra.joins import are_tangled, kinks_in, tests_in
from symloss.algebra.kinks import pieces_of
from symloss.nodes import (
    ExtremeOver,
    Extremum,
    P,
    depends_on,
    is_vector,
    piecewise,
    split_factors,
    write_entries,
)

_MOST_PIECES = 6


def plainly_tested(node: Expr, given: Given) -> Expr:
    """Return a list of cases with its tangled tests split, and the certain ones decided."""
    if isinstance(node, Piecewise):
        node = _with_tests(node, {test: _without_shares(test, given) for test in tests_in(node)})
    if not isinstance(node, Piecewise):
        return node
    tests = list(tests_in(node))
    # A bracket's tests may be tangled with those of another bracket.
    if any(piece == 0 for piece, _ in node.args) or are_tangled(tests, given):
        node = _with_tests(node, {test: _split(test, given) for test in tests})
    return _with_tests(node, {test: decided(test, given) for test in tests_in(node)})


def _with_tests(node: Basic, changes: dict[Relational, Basic]) -> Any:
    if not isinstance(node, Piecewise):
        return node
    cases = ((_with_tests(piece, changes), test.xreplace(changes)) for piece, test in node.args)
    return piecewise(*cases)


def _without_shares(test: Relational, given: Given) -> Basic:
    """Read ``w p > 0`` as ``w > 0``. It has no join, and may tie on the whole simplex."""
    weight, share = split_factors(factor_terms(test.lhs - test.rhs), lambda f: depends_on(f, P))
    side = sign_of(share, given) if depends_on(share, P) else None
    return test.func(side * weight, 0) if side else test


def _split(test: Relational, given: Given) -> Basic:
    """Compare each piece of a maximum in its place, if the test is linear in its one kink."""
    kinks = kinks_in(test)
    if len(kinks) != 1:
        return test
    (kink,) = kinks
    if isinstance(kink, Abs | Extremum):
        pieces, side = pieces_of(kink), 1 if isinstance(kink, Abs) else kink.sign
    elif isinstance(kink, ExtremeOver) and 0 < (given.n or 0) <= _MOST_PIECES:
        pieces, side = write_entries(kink.body, given.fixed_n), kink.sign
    else:
        return test
    rest, scaled = (test.lhs - test.rhs).as_independent(kink, as_Add=True)
    slope = (scaled / kink).is_number and sign_of(side * scaled / kink, given)
    if not slope or (isinstance(kink, ExtremeOver) and is_vector(rest)):
        return test

    def holds(order: type[Relational]) -> Basic:
        parts = (order(*(s.xreplace({kink: piece}) for s in test.args)) for piece in pieces)
        return (And if (order in (Lt, Le)) == (slope > 0) else Or)(*parts)

    if isinstance(test, Eq | Ne):
        return holds(Le) & holds(Ge) if isinstance(test, Eq) else holds(Lt) | holds(Gt)
    return holds(type(test))
