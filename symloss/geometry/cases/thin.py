"""Cases that hold only on a join, and so say nothing of the derivative there."""

from __future__ import annotations

from collections.abc import Iterator

from sympy import (
    Basic,
    Dummy,
    Eq,
    Expr,
    Ne,
    Piecewise,
    S,
    cos,
    cot,
    coth,
    csc,
    csch,
    sec,
    sin,
    sinh,
    tan,
)
from sympy.core.relational import Relational

from symloss.algebra.decide import sign_of
from symloss.algebra.given import Given
from symloss.algebra.joins import Join, are_tangled, eliminated, joins_of, kinks_in, own_tests
from symloss.algebra.limits import limit_from_above
from symloss.algebra.terms import coordinates_in, singular_parts
from symloss.algebra.tidy import tidy
from symloss.errors import SymlossError
from symloss.nodes import (
    INDEX,
    Aggregate,
    Entry,
    RunningSum,
    contains,
    derivative,
    is_vector,
    piecewise,
    subexpressions,
    write_out,
)

_ORDER = 3
"""A booster's Hessian holds the third derivative of the risk."""

_DIVISORS = {tan: cos, sec: cos, cot: sin, csc: sin, coth: sinh, csch: sinh}
_STEP = Dummy(positive=True)


def thickened(node: Expr, given: Given) -> Expr:
    """Return a list of cases in which each piece has the risk's derivatives where it holds."""
    if not isinstance(node, Piecewise):
        return node
    _refuse_hidden_joins(own_tests(node), given)
    patches = []
    closed: dict[Relational, Basic] = {}
    for join in joins_of(own_tests(node), given):
        below, on, above = (join.side(node, side) for side in (-1, 0, 1))
        if on not in (below, above):
            on_join = (test for test, (_, offset) in join.lines.items() if offset == 0)
            closed |= {test: _as_above(test, join) for test in on_join}
            if (polynomial := _patch(above, join, given)) is not None:
                patches.append((polynomial, join.equation))
            jump = on - (above if polynomial is None else polynomial)
            _refuse_jump(jump, join, given)
            patches[:0] = ((on, Eq(INDEX, k)) for k in _classes_on(join, jump, given))
    return piecewise(*patches, *((piece, test.xreplace(closed)) for piece, test in node.args))


def _classes_on(join: Join, jump: Expr, given: Given) -> Iterator[int]:
    """Yield the classes that lie on a join everywhere, as the first on p = p1, if that matters."""
    gap = join.equation.lhs - join.equation.rhs
    for k in (entry.position for entry in coordinates_in(gap) if is_vector(gap)):
        if Entry(gap, k) == 0 and tidy(Entry(jump, k), given) != 0:
            yield k


def _refuse_hidden_joins(tests: list[Relational], given: Given) -> None:
    for test in tests if are_tangled(tests, given) else ():
        if isinstance(test, Eq | Ne) and not kinks_in(test):
            raise _no_derivatives(Eq(*test.args), "a test may tie on a whole region")


def _no_derivatives(equation: Eq, reason: str) -> SymlossError:
    return SymlossError(
        f"The case for {equation} cannot be differentiated, as {reason}. Write the risk in a form "
        "that needs no such case."
    )


def _as_above(test: Relational, join: Join) -> Basic:
    """Return the test that agrees with ``test`` off the join, and on it is as it is above."""
    below, above = (join.side(test, side) for side in (-1, 1))
    return above if below == above else test.weak if above else test.strict


def _refuse_jump(jump: Expr, join: Join, given: Given) -> None:
    """A search finds most such faults first, but not at an irrational point."""
    solved = join.solved(jump)
    if solved and sign_of(tidy(eliminated(jump, given).xreplace(dict([solved])), given), given):
        raise SymlossError(
            f"The case for {join.equation} is not the limit of the piece beside it. "
            "A concave risk has no jump inside the simplex."
        )


def _patch(piece: Expr, join: Join, given: Given) -> Expr | None:
    """Return the Taylor polynomial of the piece above a join, unless it has a value there."""
    if all(sign_of(pole, given) for pole in _poles(piece)):
        return None
    if given.n is not None and not is_vector(piece):
        piece = write_out(piece, given.n)
    if contains(piece, Aggregate, RunningSum) or (solved := join.solved(piece)) is None:
        raise _no_derivatives(join.equation, "the piece beside it may have no value there")
    (part, root), piece = solved, eliminated(piece, given)
    if all(sign_of(pole.xreplace({part: root}), given) for pole in _poles(piece)):
        return None
    side = sign_of(derivative(join.gap, part), given) or 1
    rest, polynomial = piece.xreplace({part: root + side * _STEP}), S.Zero
    for k in range(_ORDER + 1):
        scale = limit_from_above(rest / _STEP**k, _STEP, given)
        if scale.has(S.Infinity, S.NegativeInfinity):
            raise _no_derivatives(join.equation, "the piece beside it is not smooth there")
        rest -= scale * _STEP**k
        polynomial += tidy(scale, given) * (side * (part - root)) ** k
    return polynomial


def _poles(piece: Expr) -> Iterator[Expr]:
    """Yield the functions at whose zeros the piece may have no value."""
    yield from singular_parts(piece)
    for node in subexpressions(piece):
        if type(node) in _DIVISORS:
            yield _DIVISORS[type(node)](*node.args)
