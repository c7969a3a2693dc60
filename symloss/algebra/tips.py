"""Kinks that no ``abs`` or ``max`` shows: the tip of a distance, or of an angle."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from math import floor, inf
from typing import NamedTuple

from sympy import Abs, Add, Basic, Expr, Mul, S, acos, acosh, acsc, asec, asech, asin, cos, pi, sin

from symloss.algebra.decide import Signs, is_positive, range_of, signs_of
from symloss.algebra.decide.rational import NoRatioError, Ring
from symloss.algebra.given import Given
from symloss.algebra.shapes.spelling import written
from symloss.nodes import Binder, Named, P, contains, depends_on, is_vector, mapped

_MOST_CLASSES_FACTORED = 4
# The ends of each function's domain, each with the side on which the domain lies.
_ENDS = {
    **dict.fromkeys((asin, acos), ((1, -1), (-1, 1))),
    **dict.fromkeys((asec, acsc), ((1, 1), (-1, -1))),
    acosh: ((1, 1),),
    asech: ((1, -1),),
}


class Edge(NamedTuple):
    """Where the argument of a root or an angle is ``end``, and so its slope is infinite."""

    end: int
    side: int

    def gap(self, argument: Expr) -> Expr:
        """Return how far the argument is inside the domain. A tip is where that touches 0."""
        return self.side * (argument - self.end)


def edges_of(node: Basic) -> tuple[Edge, ...]:
    """Return the edges of the domain of a root or an angle; none for any other node."""
    if node.is_Pow:
        is_root = not (node.exp.is_Integer or node.exp.is_negative or depends_on(node.exp, P))
        return (Edge(0, 1),) * is_root
    return tuple(Edge(*pair) for pair in _ENDS.get(node.func, ()))


def with_plain_tips(expr: Expr, given: Given) -> Expr:
    """Write with ``abs`` each square under a root that may vanish, and each angle of a wave."""

    @cache
    def plain(node: Basic) -> Basic:
        if not depends_on(node, P) or isinstance(node, Binder | Named):
            return node
        node = mapped(node, plain)
        if isinstance(node, asin | acos):
            return _unfolded(node, given)
        if not (node.is_Pow and edges_of(node) and node.base.is_Add):
            return node
        if contains(node, Binder, Named) or is_positive(node.base, given):
            return node
        forms = (_without_squares(base, node.exp, given) for base in _spellings(node.base, given))
        return next((form for form in forms if form is not None), node)

    return plain(expr)


def _unfolded(angle: Expr, given: Given) -> Expr:
    """``acos(cos(pi t))`` is pi times the distance from t to an even number. Write one turn."""
    side, wave = angle.args[0].as_coeff_Mul()
    if abs(side) != 1 or not isinstance(wave, sin | cos):
        return angle
    turns = (wave.args[0] / pi).expand() - (S.Half if isinstance(wave, sin) else 0) + (1 - side) / 2
    span = range_of(turns, given)
    if span.low == -inf or span.high > floor(span.low) + 2:
        return angle
    middle = floor(span.low) + 1
    away = pi * (middle - turns if span.high <= middle else Abs(turns - middle))
    arc = pi - away if middle % 2 else away
    return arc if isinstance(angle, acos) else pi / 2 - arc


def _spellings(base: Expr, given: Given) -> Iterator[Expr]:
    """Yield the base as it is, and then with the last probability eliminated."""
    yield base
    if given.n is not None and given.n <= _MOST_CLASSES_FACTORED and not is_vector(base):
        *others, last = P.coordinates(given.n)
        if (full := written(base, given)) is not None:
            yield full.xreplace({last: 1 - Add(*others)})


def _without_squares(base: Expr, power: Expr, given: Given) -> Expr | None:
    with suppress(NoRatioError):
        ring = Ring([base])
        top, bottom = ring.ratio(base)
        squares = [(factor, k) for factor, k in top.factor_squarefree()[1] if k % 2 == 0]
        roots = [(ring.expression(factor), k) for factor, k in squares]
        if any(depends_on(f, P) and signs_of(f, given) not in Signs.NONZERO for f, _ in roots):
            for factor, k in squares:
                top /= factor**k
            rest = ring.expression(top) / ring.expression(bottom)
            parts = (part**power for part in rest.as_content_primitive())
            return Mul(*parts, *(Abs(f) ** (k * power) for f, k in roots))
    return None
