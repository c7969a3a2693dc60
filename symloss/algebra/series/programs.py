"""The limit of a convex program as costs fall to 0, or as scores fall to minus infinity."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import chain

from sympy import Add, Expr, Rational, S

from symloss.algebra.kinks import NOT_SMOOTH
from symloss.algebra.series.moving import Moving, leading, term
from symloss.algebra.series.terms import (
    SLOW,
    SMALL,
    UNIT,
    CancelledError,
    NoLimitError,
    Scale,
    Series,
    constant,
)
from symloss.nodes import (
    Argmax,
    Binder,
    Entry,
    Optimum,
    P,
    Program,
    Stack,
    SumOver,
    Vector,
    Within,
    contains,
    fresh,
    substitute,
    write_out,
)

Solution = tuple[Series, list[Series] | None]
"""The series of the greatest value, and of its point if that is known."""

_EXPONENTIALLY_SMALL = Scale(((SMALL**-1, S.NegativeOne),))


def program_series(at: Moving, program: Program) -> Solution:
    """Solve a program whose inputs move."""
    if at.limit(program.args[3]) != at.n:
        raise NoLimitError("it holds a convex program over other classes")
    costs = {k: at.limit(program.cost, k) for k in range(1, at.n + 1)}
    free = [k for k, cost in costs.items() if cost is S.Zero]
    if not free:
        vectors = [entries for entries in at.inputs(program.objective).values() if entries[1:]]
        masked = {k for k in costs for v in vectors if at.using.limit(v[k - 1]).is_infinite}
        return _on_face(at, program, {k: costs[k] for k in costs if k not in masked}, UNIT)
    # Unless the objective is negative, the solution runs to the face on which the cost vanishes.
    centre = dict.fromkeys(free, Rational(1, len(free)))
    height = at.binding(program.bound, _near(at, centre, term(S.One, SMALL))).at(program.objective)
    sign = at.using.decided(at.using.limit(height))
    if sign < 0:
        # Minus a norm that grows with every entry: a class that costs nothing only does harm.
        return _on_face(at, program, {k: costs[k] for k in costs if k not in free}, UNIT)
    if sign > 0:
        slopes = {k: at.limit_in_units(at.at(program.cost, k), SMALL) for k in free}
        return _on_face(at, program, slopes, SMALL**-1)
    step = at.rates.between(SLOW, SMALL * SLOW**-1)
    point: list[Series] | None
    if at.limit_in_units(height, SMALL) is S.Infinity:
        point = _near(at, centre, step)
        there = at.binding(program.bound, point)
        value = there.at(program.objective / SumOver(program.cost * program.bound))
    elif len(free) == 1:
        value, point = _at_vertex(at, program, {k: costs[k] for k in costs if k not in free}, step)
    else:
        raise NoLimitError("its convex program has no known limit on this face")
    return value, None if free[1:] or contains(program.objective, *NOT_SMOOTH, Binder) else point


def _near(at: Moving, kept: Mapping[int, Expr], step: Series) -> list[Series]:
    """Return a point next to a face, with ``step`` for each class that is not kept."""
    rest = at.using.sum([constant(1), step.times(S(len(kept) - at.n))])
    return [rest.times(kept[k]) if k in kept else step for k in range(1, at.n + 1)]


def _on_face(at: Moving, program: Program, costs: Mapping[int, Expr], scale: Scale) -> Solution:
    """Solve over the classes in ``costs`` alone. The value is then multiplied by ``scale``."""
    q = fresh(P)
    there = at.binding(program.bound, _near(at, _shares(q, costs), term(S.One, SMALL**2)))
    value, point = _solved(q, there.limit(program.objective), costs)
    # Any other class has too small a share to add to the value or to the cost.
    entries = [
        leading(point[k], UNIT)
        if k in point
        else at.rates.between(SMALL * SLOW, _EXPONENTIALLY_SMALL)
        for k in range(1, at.n + 1)
    ]
    return leading(value, scale), entries


def _at_vertex(at: Moving, program: Program, costs: Mapping[int, Expr], step: Series) -> Solution:
    """Solve where objective and cost both vanish. By concavity the ratio peaks at that vertex.

    The solution tends there only if the objective bends on the way. If not, it stays further off.
    """

    def leaving(direction: Mapping[int, Expr], by: Series) -> list[Series]:
        rest = at.using.sum([constant(1), -by])
        return [by.times(direction[k]) if k in costs else rest for k in range(1, at.n + 1)]

    q = fresh(P)
    there = at.binding(program.bound, leaving(_shares(q, costs), term(S.One, SMALL)))
    height = there.at(program.objective)
    slope = at.limit_in_units(height, SMALL)
    value, direction = _solved(q, slope, costs)
    bend = at.using.trimmed(at.using.sum([height, term(-slope, SMALL)]))
    if not bend.terms and bend.error:
        raise CancelledError
    # Where classes tie, the way to any one of them is as good as the solver's.
    shares = list(direction.values())
    edges = (Within(1, k, k) for k, share in enumerate(shares, 1) if at.using.signs.of(share) != 0)
    bends = (
        write_out(substitute(bend.terms[0][1], {q: way}), len(shares))
        for way in chain([Stack(*shares)], edges)
    )
    is_bent = bend.terms and all(at.using.signs.of(entry) == -1 for entry in bends)
    return leading(value, UNIT), leaving(direction, step) if is_bent else None


def _shares(q: Vector, classes: Mapping[int, Expr]) -> dict[int, Expr]:
    """Share 1 among these classes by the coordinates of ``q``, so that the sum is plainly 1."""
    entries = q.coordinates(len(classes))
    return {k: entry / Add(*entries) for k, entry in zip(classes, entries, strict=True)}


def _solved(q: Vector, objective: Expr, costs: Mapping[int, Expr]) -> tuple[Expr, dict[int, Expr]]:
    """Return the value and the point of a program in the coordinates of ``q``."""
    if objective.has(S.Infinity, S.NegativeInfinity):
        raise NoLimitError("the objective of its convex program is infinite there")
    if len(costs) == 1:
        ((k, cost),) = costs.items()
        return objective / cost, {k: S.One}
    objective = objective.xreplace({Add(*q.coordinates(len(costs))): S.One})
    args = (q, objective, Stack(*costs.values()), len(costs))
    return Optimum(*args), {k: Entry(Argmax(*args), j) for j, k in enumerate(costs, start=1)}
