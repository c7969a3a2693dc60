"""The exact value of a definition at a point, which on the boundary of its domain is a limit."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

from sympy import Add, Expr, ImmutableMatrix, Rational, S, Symbol, factor_terms

from symloss.algebra.definition import Argument, Definition, Domain
from symloss.algebra.given import Given
from symloss.algebra.series.arithmetic import Arithmetic
from symloss.algebra.series.cases import Limits
from symloss.algebra.series.problems import WithProblems
from symloss.algebra.series.radicals import tidy_number
from symloss.algebra.series.terms import (
    SMALL,
    NoLimitError,
    Series,
    ZeroDivisorError,
    constant,
    line,
)
from symloss.errors import SymlossError
from symloss.nodes import is_vector, sign_of_number

Point = tuple[Expr, ...]


def exact_value(definition: Definition, points: Sequence[Any]) -> Expr | ImmutableMatrix:
    """Evaluate at ``points``: a tuple for each vector argument, and a number for each scalar."""
    arguments = definition.arguments
    if len(points) != len(arguments):
        letters = ", ".join(definition.letters[argument.symbol] for argument in arguments)
        raise SymlossError(f"The {_title(definition)} takes ({letters}), but got {len(points)}.")
    n = _class_count(definition, points)
    checked = {a: _checked(a, point) for a, point in zip(arguments, points, strict=True)}
    is_column = definition.per_class or is_vector(definition.expr)
    positions = range(1, n + 1) if is_column else [0]
    given = Given(n, definition.given.condition)

    def along(drift: int) -> list[Expr]:
        limits = Limits(lambda using: _expansion(using, checked, n, drift), given)
        return [tidy_number(limits.of(definition.expr, position)) for position in positions]

    try:
        try:
            values = along(0)
        except ZeroDivisorError:
            # The formula is 0/0 all along the line, as at x1 = x2: come from either side of it.
            values = along(1)
            if any(a != b and sign_of_number(a - b) != 0 for a, b in zip(values, along(-1))):
                raise
    except NoLimitError as error:
        raise SymlossError(
            f"The {_title(definition)} has no exact value that can be found at this point: "
            f"{error}. Try a point nearby, or give the parameters values."
        ) from None
    return ImmutableMatrix(values) if is_column else values[0]


def _title(definition: Definition) -> str:
    return definition.name.replace("_", " ")


def _class_count(definition: Definition, points: Sequence[Any]) -> int:
    pairs = zip(definition.arguments, points, strict=True)
    sizes = [len(point) for argument, point in pairs if argument.domain is not Domain.UNIT]
    n = definition.given.n or (sizes[0] if sizes else 2)
    for size in sizes:
        if size != n:
            raise SymlossError(f"There are {n} classes, but a point has {size} entries.")
    if n < 2:
        raise SymlossError(f"A point needs an entry for each of at least 2 classes, not {n}.")
    return n


def _checked(argument: Argument, point: Any) -> Point:
    """Refuse a point outside the domain, and scale one of the simplex so that it sums to 1."""
    domain, letter = argument.domain, argument.letter
    entries = (S(point),) if domain is Domain.UNIT else tuple(map(S, point))
    for position, entry in enumerate(entries, start=1):
        name = letter if domain is Domain.UNIT else f"Entry {position} of {letter}"
        sign = -1 if entry.is_extended_negative else sign_of_number(entry)
        if entry is S.NegativeInfinity and domain is Domain.SCORES:
            continue
        if entry.is_number and (sign is None or entry.is_infinite):
            raise SymlossError(f"{name} is {entry}. Give a finite real number.")
        if domain is Domain.UNIT and (sign == -1 or sign_of_number(entry - 1) == 1):
            raise SymlossError(f"{name} is {entry}. Give a number from 0 to 1.")
        if sign == -1 and domain is not Domain.SCORES:
            raise SymlossError(f"{name} is {entry}, which is negative. Give entries of 0 or more.")
    entries = tuple(S.Zero if sign_of_number(entry) == 0 else entry for entry in entries)
    if domain is Domain.SCORES and set(entries) == {S.NegativeInfinity}:
        raise SymlossError("Every score is -oo, which masks every class. Leave one finite.")
    if domain is not Domain.SIMPLEX:
        return entries
    if not any(entry != 0 for entry in entries):
        raise SymlossError(f"Every entry of {letter} is 0. Give at least one that is positive.")
    total = factor_terms(tidy_number(Add(*entries)))
    return tuple(entry / total for entry in entries)


def _expansion(
    using: Arithmetic, points: dict[Argument, Point], n: int, drift: int
) -> WithProblems:
    """Start on the line from the points to the centre. ``drift`` bends it, to break every tie."""
    is_on_boundary = any(
        S.Zero in point
        for a, point in points.items()
        if a.domain in (Domain.SIMPLEX, Domain.ORTHANT)
    )
    vectors: dict[Symbol, list[Series]] = {}
    scalars: dict[Symbol, Series] = {}
    for count, (argument, point) in enumerate(points.items(), start=1):
        if argument.domain is Domain.UNIT:
            (value,) = point
            moves = value in (0, 1) or drift
            scalars[argument.symbol] = line(value, S(1 - 2 * value if value in (0, 1) else moves))
            continue
        moves = is_on_boundary and argument.domain is not Domain.SCORES
        path = cache(
            lambda entry, moves=moves: line(entry, Rational(1, n) - entry if moves else S.Zero)
        )
        entries = [path(entry) for entry in point]
        if drift:
            bends = [
                k**2 * count - Rational((n + 1) * (2 * n + 1) * count, 6) for k in range(1, n + 1)
            ]
            scale = SMALL**2 if is_on_boundary else SMALL
            entries = [
                using.sum([e, constant(drift * b).times(S.One, scale)])
                for e, b in zip(entries, bends)
            ]
        vectors[argument.symbol] = entries
    return WithProblems(using, vectors, scalars, n)
