"""The exact value of a definition at a point, which on the boundary of its domain is a limit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from sympy import Add, Expr, ImmutableMatrix, Rational, S, Symbol, factor_terms

from symloss.algebra.definition import Argument, Definition, Domain
from symloss.algebra.given import Given
from symloss.algebra.series.arithmetic import Arithmetic
from symloss.algebra.series.cases import Limits
from symloss.algebra.series.moving import Rates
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

_NON_NEGATIVE = (Domain.SIMPLEX, Domain.ORTHANT)


def exact_value(definition: Definition, points: Sequence[Any]) -> Expr | ImmutableMatrix:
    """Evaluate at ``points``: a tuple for each vector argument, and a number for each scalar."""
    arguments = definition.arguments
    n = _class_count(definition, points)
    checked = {a: _checked(a, point) for a, point in zip(arguments, points, strict=True)}
    is_column = definition.per_class or is_vector(definition.expr)
    positions = range(1, n + 1) if is_column else [0]
    given = Given(n, definition.given.condition)

    def along(path: Path) -> list[Expr]:
        def at(rates: Rates) -> list[Expr]:
            limits = Limits(lambda using: path.expansion(using, rates), given)
            return [tidy_number(limits.of(definition.expr, position)) for position in positions]

        values = at(slow := Rates())
        return _agreed(values, at(Rates(is_fast=True))) if slow.is_used else values

    def by_series() -> Expr | ImmutableMatrix:
        try:
            values = along(Path(checked, n))
        except NoLimitError as error:
            if any(argument.domain is Domain.UNIT for argument in arguments):
                values = along(Path(checked, n, drift=1))
            elif isinstance(error, ZeroDivisorError):
                # The formula is 0/0 all along the line, as at x1 = x2: come from either side.
                values = _agreed(*(along(Path(checked, n, drift)) for drift in (1, -1)))
            else:
                raise
        return ImmutableMatrix(values) if is_column else values[0]

    ways = [by_series]
    if definition.on_face is not None and Path(checked, n).is_on_face:
        on_face = partial(definition.on_face, list(checked.values()))
        # A series through a program or nested roots is slow, and seldom gets there.
        ways = [on_face, by_series] if definition.is_hard else [by_series, on_face]
    reasons = {}
    for way in ways:
        try:
            return way()
        except NoLimitError as error:
            reasons[way] = str(error)
    raise NoLimitError(
        f"The {_title(definition)} has no exact value that can be found at this point: "
        f"{reasons[by_series]}. Try a point nearby, or give the parameters values."
    )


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


def _agreed(first: list[Expr], second: list[Expr]) -> list[Expr]:
    pairs = zip(first, second, strict=True)
    if any(a != b and sign_of_number(a - b) != 0 for a, b in pairs):
        raise NoLimitError("its limit depends on the path")
    return first


@dataclass(frozen=True)
class Path:
    """The line from boundary points towards the centre. ``drift`` bends it, to break every tie."""

    points: dict[Argument, Point]
    n: int
    drift: int = 0

    @cached_property
    def is_on_boundary(self) -> bool:
        return any(S.Zero in p for a, p in self.points.items() if a.domain in _NON_NEGATIVE)

    @property
    def is_on_face(self) -> bool:
        """Whether some class has no weight, or is masked."""
        return self.is_on_boundary or any(S.NegativeInfinity in p for p in self.points.values())

    def expansion(self, using: Arithmetic, rates: Rates) -> WithProblems:
        vectors: dict[Symbol, list[Series]] = {}
        scalars: dict[Symbol, Series] = {}
        for number, (argument, point) in enumerate(self.points.items(), start=1):
            if argument.domain is Domain.UNIT:
                inwards = -self.drift if point == (1,) else self.drift
                scalars[argument.symbol] = line(point[0], S(inwards))
            else:
                entries = self._straight(argument, point)
                vectors[argument.symbol] = self._bent(entries, number * self.drift, using)
        return WithProblems(using, vectors, scalars, self.n, rates)

    def _straight(self, argument: Argument, point: Point) -> list[Series]:
        # A report inside stays where it is, which may be on a kink, even if the truth moves.
        moves = S.Zero in point and argument.domain in _NON_NEGATIVE
        # Equal entries share one series, by which their tie is known to be exact.
        lines = {x: line(x, Rational(1, self.n) - x if moves else S.Zero) for x in set(point)}
        return [lines[entry] for entry in point]

    def _bent(self, entries: list[Series], drift: int, using: Arithmetic) -> list[Series]:
        if not drift:
            return entries
        mean = Rational((self.n + 1) * (2 * self.n + 1), 6)
        scale = SMALL**2 if self.is_on_boundary else SMALL
        bends = (constant(drift * (k**2 - mean)).times(S.One, scale) for k in range(1, self.n + 1))
        return [using.sum(pair) for pair in zip(entries, bends, strict=True)]
