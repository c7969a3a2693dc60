"""Find the values of the parameters for which there is a proof, by splitting their range."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from math import inf

from sympy import And, Basic, Eq, Expr, Or, S, Symbol, default_sort_key, log, ordered
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symloss.algebra.decide import Range, Signs, decide, range_of, signs_of
from symloss.algebra.decide.facts import cases_of, joined, solve_for_quantity
from symloss.algebra.decide.ranges import REALS
from symloss.algebra.decide.signs import RELATIONS, union
from symloss.algebra.given import Given, parameters_of
from symloss.algebra.terms import size
from symloss.errors import UndefinedTestError
from symloss.exact.conversions import to_rational
from symloss.geometry.concavity.proving.attempts import Attempt, attempt
from symloss.geometry.concavity.proving.curves import factors_of
from symloss.geometry.concavity.proving.inquiry import lying_in
from symloss.geometry.concavity.structure import moves
from symloss.nodes import (
    N,
    Stack,
    Vector,
    contains,
    depends_on,
    derivative,
    is_finite,
    is_vector,
    owner,
    substitute,
    symbols_of,
    write_entries,
)

MOST_CELLS = 48
"""The most parts into which the range of the parameters is split."""

_MOST_WORK = 700
"""Past this, a cell that ties parameters is split no further."""
_LONGEST_DOUBTS = 20_000
"""Past this, no cell is."""

_RELATION_FOR = {signs: name for name, signs in RELATIONS.items()}
_MOST_SPECIAL_POINTS = 2

Cuts = tuple[tuple[Expr, Signs], ...]


@dataclass(frozen=True)
class Cell:
    """A part of the parameters' range, and what came of trying for a proof there."""

    cuts: Cuts
    formula: Expr
    """The risk, with the value of any parameter that the cuts fix."""
    attempt: Attempt | None = None
    """``None`` at a value where the formula is singular, or no longer depends on ``P``."""

    @property
    def condition(self) -> Boolean:
        return _condition_of(self.cuts)

    def signs(self, gap: Expr, given: Given) -> Signs:
        return dict(self.cuts).get(gap) or signs_of(gap, given.also(self.condition))

    @property
    def is_proved(self) -> bool:
        return self.attempt is not None and self.attempt.proof is not None

    @property
    def ties(self) -> int:
        """How many of its cuts tie parameters together."""
        return sum(len(symbols_of(gap)) > 1 for gap, _ in self.cuts)

    @property
    def work(self) -> int:
        """The questions that it left open, each of which a tie makes about twice as dear."""
        return len(self.attempt.doubts) * 2**self.ties if self.attempt else 0

    @property
    def length(self) -> int:
        """The size of those questions."""
        return sum(size(doubt) for doubt, _ in self.attempt.doubts) if self.attempt else 0

    @property
    def is_thin(self) -> bool:
        return any(signs == Signs.ZERO for _, signs in self.cuts)


def cells_of(expr: Expr, given: Given, first: Attempt) -> list[Cell]:
    """Split the parameters' range on the signs that a failed proof could not decide."""
    own = frozenset(parameters_of(expr, given.condition))
    pending = [Cell((), expr, first)]
    done: list[Cell] = []
    work = length = 0
    while pending:
        # Parameters are most often meant to be positive, so those cells are split first.
        pending.sort(
            key=lambda cell: (cell.is_thin, sum(s != Signs.POSITIVE for _, s in cell.cuts))
        )
        cell = pending.pop(0)
        known = given.also(cell.condition)
        gap = None
        has_room = len(done) + len(pending) < MOST_CELLS and (work < _MOST_WORK or not cell.ties)
        if cell.attempt and not cell.is_proved and has_room and length < _LONGEST_DOUBTS:
            gap = next(_open_questions(cell.attempt, own, known), None)
        if gap is None:
            done.append(cell)
            continue
        # A vector's entries need not share a sign, so its cells do not cover the range.
        for signs in signs_of(gap, known) & (Signs.NONZERO if is_vector(gap) else Signs.ANY):
            cuts = (*cell.cuts, (gap, signs))
            inside = given.also(_condition_of(cuts))
            formula = _on_zero(cell.formula, gap) if signs == Signs.ZERO else cell.formula
            if cases_of(inside) and _may_all_hold(cuts, given):
                regular = is_finite(formula) and moves(formula)
                pending.append(Cell(cuts, formula, attempt(formula, inside) if regular else None))
                work, length = work + pending[-1].work, length + pending[-1].length
    return done


def _condition_of(cuts: Cuts) -> Boolean:
    return And(*(_relation(gap, signs) for gap, signs in cuts))


def _may_all_hold(cuts: Cuts, given: Given) -> bool:
    """The last cut was possible given the others, but it may rule out one of them."""
    return all(
        signs & signs_of(gap, given.also(_condition_of(cuts[:k] + cuts[k + 1 :])))
        for k, (gap, signs) in enumerate(cuts[:-1])
    )


def _on_zero(expr: Expr, gap: Expr) -> Expr:
    solution = solve_for_quantity(gap, Signs.ZERO)
    if solution is None or not isinstance(solution[0], Symbol) or len(solution[1]) != 1:
        return expr
    try:
        return substitute(expr, {solution[0]: to_rational(solution[1][0].low)})
    except UndefinedTestError:
        return S.NaN


def _open_questions(failed: Attempt, own: frozenset[Symbol], given: Given) -> Iterator[Expr]:
    # A doubt that is known to have one sign or be 0 gives only a thin cell, so it is asked last.
    for doubt, assumed in sorted(failed.doubts, key=lambda pair: signs_of(*pair) != Signs.ANY):
        for gap in _deciding_parts(doubt, own, assumed):
            signs = signs_of(gap, given)
            if not signs.is_sharp and not (is_vector(gap) and signs != Signs.ANY):
                yield -gap if gap.could_extract_minus_sign() else gap


def _deciding_parts(expr: Expr, own: frozenset[Symbol], given: Given) -> Iterator[Expr]:
    """Yield expressions in the parameters alone on whose signs that of ``expr`` may turn."""
    owners = {owner(symbol) for symbol in symbols_of(expr)}
    if not owners & own or signs_of(expr, given).is_sharp:
        return
    if contains(expr, Stack) and given.n is not None:
        parts = list(write_entries(expr, given.n))
    elif expr.is_Mul or expr.is_Pow or isinstance(expr, log):
        parts = expr.args if expr.is_Mul else [expr.args[0] - int(isinstance(expr, log))]
    else:
        parts = (expr.is_Add and factors_of(expr)) or [expr]
    if len(parts) > 1 or parts[0] not in (expr, -expr):
        for part in ordered(parts):
            yield from _deciding_parts(part, own, given)
    elif owners <= own | {N}:
        vectors = (s for s in ordered(symbols_of(expr)) if isinstance(s, Vector))
        yield from (vector for vector in vectors if signs_of(vector, given) == Signs.ANY)
        yield expr
    else:
        for part in (*_at_special_points(expr, own, given), *_like_terms(expr, own)):
            yield from filter(_is_simple, _deciding_parts(part, own, given))


def _like_terms(expr: Expr, own: frozenset[Symbol]) -> list[Expr]:
    """Return the coefficients of a sum, which hold only parameters, and what they multiply."""
    found: dict[Expr, Expr] = {}
    for term in expr.args if expr.is_Add else ():
        scale, part = term.as_independent(*(symbols_of(term) - own), as_Add=False)
        found[part] = found.get(part, S.Zero) + scale
    return [*found.values(), *found]


def _is_simple(gap: Expr) -> bool:
    """Say whether ``gap`` is linear in each parameter; a guess is worth no more than that."""
    return not any(depends_on(derivative(gap, symbol), symbol) for symbol in symbols_of(gap))


def _at_special_points(expr: Expr, own: frozenset[Symbol], given: Given) -> Iterator[Expr]:
    """Put the ends and the middle of its range for each variable that is no parameter."""
    variables = [s for s in ordered(symbols_of(expr)) if owner(s) not in own and s != N]
    if len(variables) > _MOST_SPECIAL_POINTS:
        return
    ranges = [range_of(variable, given) for variable in variables]
    options = [[e for e in (r.low, r.high, r.inner_point) if abs(e) != inf] for r in ranges]
    for point in product(*options):
        value = substitute(expr, dict(zip(variables, map(to_rational, point), strict=True)))
        if is_finite(value):
            yield value


def _relation(gap: Expr, signs: Signs) -> Boolean:
    """Return the condition on the signs of ``gap``, with its negative terms on the right."""
    right = -sum(term for term in gap.as_ordered_terms() if term.could_extract_minus_sign())
    left = gap + right
    if left.is_number:
        left, right, signs = right, left, -signs
    scale, part = left.as_coeff_Mul() if S(right).is_number else (S.One, left)
    return Relational(part, right / scale, _RELATION_FOR[signs])


def union_of(chosen: list[Cell], cells: list[Cell], given: Given) -> Boolean:
    """Return a short condition for the ``chosen`` cells, with the singular values among them."""
    found = _shared_signs(chosen, cells, given)
    if found is None:
        void = {cell.cuts for cell in cells if cell.attempt is None}
        found = _merged([cell.cuts for cell in chosen], void, 0, given)
    return simplified(And(given.condition, found), given.n)


def _shared_signs(chosen: list[Cell], cells: list[Cell], given: Given) -> Boolean | None:
    """Return the signs that all the chosen cells have, if they rule out every other cell."""
    gaps = dict.fromkeys(gap for cell in chosen for gap, _ in cell.cuts)
    if any(map(is_vector, gaps)):
        return None
    shared = {gap: union(cell.signs(gap, given) for cell in chosen) for gap in gaps}
    shared = {gap: signs for gap, signs in shared.items() if Signs.NONZERO not in signs}
    for cell in cells:
        is_other = cell.attempt is not None and cell not in chosen
        if is_other and all(cell.signs(gap, given) & signs for gap, signs in shared.items()):
            return None
    return _condition_of(tuple(shared.items()))


def _merged(paths: list[Cuts], void: set[Cuts], depth: int, given: Given) -> Boolean:
    """Walk down the tree of cuts, joining the sides of a cut that agree below it."""
    if not paths or len(paths[0]) == depth:
        return S(bool(paths))
    above, (gap, _) = paths[0][:depth], paths[0][depth]
    below = {
        signs: _merged([path for path in paths if path[depth][1] == signs], void, depth + 1, given)
        for signs in Signs.ANY
    }
    if (*above, (gap, Signs.ZERO)) in void and below[Signs.NEGATIVE] == below[Signs.POSITIVE]:
        below[Signs.ZERO] = below[Signs.POSITIVE]
    sides: dict[Boolean, Signs] = {}
    for signs, condition in below.items():
        sides[condition] = sides.get(condition, Signs.NONE) | signs
    possible = signs_of(gap, given.also(_condition_of(above)))
    return Or(
        *(
            condition if possible in signs and not is_vector(gap) else condition & _side(gap, signs)
            for condition, signs in sides.items()
            if condition is not S.false
        )
    )


def _side(gap: Expr, signs: Signs) -> Boolean:
    if is_vector(gap):
        return Or(*(_relation(gap, one) for one in signs))
    return _relation(gap, signs)


def simplified(condition: Boolean, n: int | None) -> Boolean:
    """Return ``condition`` as ranges if it has one parameter, and with no redundant part."""
    symbols = symbols_of(condition)
    cases = cases_of(Given(n, condition))
    if len(symbols) == 1 and not is_vector(condition) and cases:
        (symbol,) = symbols
        if all(not case.gaps and set(case.ranges) <= {symbol, N} for case in cases):
            ranges = joined([case.ranges.get(symbol, REALS) for case in cases])
            return Or(*(_membership(symbol, values) for values in ranges))
    return _pruned(condition, Given(n))


def _membership(symbol: Symbol, values: Range) -> Boolean:
    return (
        Eq(symbol, to_rational(values.low))
        if values.low == values.high
        else lying_in(symbol, values)
    )


def _pruned(condition: Basic, given: Given) -> Boolean:
    if isinstance(condition, Or):
        return Or(*(_pruned(part, given) for part in condition.args))
    if not isinstance(condition, And):
        return S.true if decide(condition, given) else condition
    parts = sorted(condition.args, key=default_sort_key, reverse=True)
    for k, part in enumerate(parts):
        parts[k] = _pruned(part, given.also(And(*parts[:k], *parts[k + 1 :])))
    return And(*parts)
