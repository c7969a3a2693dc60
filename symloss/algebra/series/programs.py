"""The limit of a convex program as costs fall to 0, or as scores fall to minus infinity."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import chain

from sympy import Add, Expr, Rational, S

from symloss.algebra.decide import is_positive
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
    Minimum,
    Optimum,
    P,
    Program,
    Root,
    Stack,
    SumOver,
    Vector,
    Within,
    contains,
    fresh,
    gradient,
    substitute,
    symbols_of,
    write_out,
)

Solution = tuple[Series, list[Series] | None]
"""The series of the greatest value, and of its point if that is known."""

_EXPONENTIALLY_SMALL = Scale(((SMALL**-1, S.NegativeOne),))
_NUDGE = Rational(1, 1000)
_UNKNOWN = "the solution of its convex program has no known limit there"


def program_series(at: Moving, program: Program) -> Solution:
    """Solve a program whose inputs move."""
    if at.limit(program.args[3]) != at.n:
        raise NoLimitError("it holds a convex program over other classes")
    paid, free = _costs(at, program)
    if not free:
        vectors = [entries for entries in at.inputs(program.objective).values() if entries[1:]]
        masked = {k for k in paid for v in vectors if at.using.limit(v[k - 1]).is_infinite}
        return _on_face(at, program, {k: paid[k] for k in paid if k not in masked}, UNIT)
    # Unless the objective is negative, the solution runs to the face on which the cost vanishes.
    centre = dict.fromkeys(free, Rational(1, len(free)))
    height = at.binding(program.bound, _near(at, centre, term(S.One, SMALL))).at(program.objective)
    sign = at.using.decided(at.using.limit(height))
    if sign < 0:
        # Minus a norm: a class that costs nothing does no good, and harm if the norm grows with it.
        value, on_face = _on_face(at, program, paid, UNIT)
        slopes = gradient(substitute(program.objective, {program.bound: P}), P)
        return value, on_face if is_positive(-slopes, at.using.signs.given) else None
    if sign > 0:
        return _on_face(at, program, _rates(at, program, free), SMALL**-1)
    step = at.rates.between(SLOW, SMALL * SLOW**-1)
    is_plain = len(free) == 1 and not contains(program.objective, *NOT_SMOOTH, Binder)
    if at.limit_in_units(height, SMALL) is not S.Infinity:
        return _leaving_face(at, program, paid, step if is_plain else None)
    point = _near(at, centre, step)
    ratio = program.objective / SumOver(program.cost * program.bound)
    return at.binding(program.bound, point).at(ratio), point if is_plain else None


def sharp_point(at: Moving, program: Program, value: Series) -> list[Series]:
    """Return the solution at small costs in place of zeros, if it attains the limiting value too.

    Then it is the solution at all smaller costs, as is usual at a kink.
    """
    (paid, free), best = _costs(at, program), at.using.limit(value)
    rates = _rates(at, program, free)
    is_known = all(size.is_Rational and size > 0 for size in rates.values())
    if not is_known or symbols_of(best) or best.is_infinite or contains(program.objective, Program):
        raise NoLimitError(_UNKNOWN)
    if at.using.decided(best) < 0:
        # Only a class along which the norm is level can keep a share.
        _, start = _on_face(at, program, paid, UNIT)
        free = [k for k in free if _is_level(at, program, start, k)]
    small = _NUDGE * Minimum(*paid.values()) / max(rates.values())
    _, point = _on_face(at, program, paid | {k: small * rates[k] for k in free}, UNIT)
    there = at.binding(program.bound, point)
    ratio = there.limit(program.objective / SumOver(program.cost * program.bound))
    # In these units a smooth optimum misses by so much that floats can tell.
    if free and not at.using.signs.vanishes((ratio / best - 1) / _NUDGE**2):
        raise NoLimitError(_UNKNOWN)
    return point


def _is_level(at: Moving, program: Program, point: list[Series], k: int) -> bool:
    """Say whether the objective stays as it is while entry k of the point rises from 0."""
    still = [constant(at.using.limit(entry)) for entry in point]
    moved = [*still[: k - 1], term(S.One, SMALL), *still[k:]]
    before, after = (at.binding(program.bound, q).at(program.objective) for q in (still, moved))
    return at.using.compare(before, after) == 0


def _costs(at: Moving, program: Program) -> tuple[dict[int, Expr], list[int]]:
    """Return the limits of the costs that do not vanish, and the classes of those that do."""
    costs = {k: at.limit(program.cost, k) for k in range(1, at.n + 1)}
    paid = {k: cost for k, cost in costs.items() if cost is not S.Zero}
    return paid, [k for k in costs if k not in paid]


def _rates(at: Moving, program: Program, free: list[int]) -> dict[int, Expr]:
    return {k: at.limit_in_units(at.at(program.cost, k), SMALL) for k in free}


def _near(at: Moving, kept: Mapping[int, Expr], step: Series) -> list[Series]:
    """Return a point next to a face, with ``step`` for each class that is not kept."""
    rest = at.using.sum([constant(1), step.times(S(len(kept) - at.n))])
    return [rest.times(kept[k]) if k in kept else step for k in range(1, at.n + 1)]


def _on_face(
    at: Moving, program: Program, costs: Mapping[int, Expr], scale: Scale
) -> tuple[Series, list[Series]]:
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


def _leaving_face(
    at: Moving, program: Program, costs: Mapping[int, Expr], step: Series | None
) -> Solution:
    """Solve where objective and cost vanish on a face. By concavity the ratio peaks beside it.

    The slopes are the same all over the inside of that face, so its centre will do. The solution
    tends there, by ``step``, only if the objective bends on the way. If not, it stays further off.
    """

    def leaving(direction: Mapping[int, Expr], by: Series) -> list[Series]:
        rest = at.using.sum([constant(1), -by]).times(Rational(1, at.n - len(costs)))
        return [by.times(direction[k]) if k in costs else rest for k in range(1, at.n + 1)]

    q = fresh(P)
    there = at.binding(program.bound, leaving(_shares(q, costs), term(S.One, SMALL)))
    height = there.at(program.objective)
    slope = at.limit_in_units(height, SMALL)
    value, direction = _solved(q, slope, costs)
    if step is None:
        return leading(value, UNIT), None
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
    if objective.has(S.Infinity, S.NegativeInfinity) and not contains(objective, Root):
        raise NoLimitError("the objective of its convex program is infinite there")
    if len(costs) == 1:
        ((k, cost),) = costs.items()
        return objective / cost, {k: S.One}
    objective = objective.xreplace({Add(*q.coordinates(len(costs))): S.One})
    args = (q, objective, Stack(*costs.values()), len(costs))
    return Optimum(*args), {k: Entry(Argmax(*args), j) for j, k in enumerate(costs, start=1)}
