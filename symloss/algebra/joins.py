"""The joins between the pieces of a function: the sets on which its tests change."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from sympy import Abs, Add, Basic, Dummy, Eq, Expr, Piecewise, S
from sympy.core.relational import Relational

from symloss.algebra.given import Given
from symloss.algebra.kinks import NOT_SMOOTH, pieces_of
from symloss.algebra.terms import is_constant, is_probability, like_terms
from symloss.algebra.tidy import normal_form, tidy
from symloss.nodes import (
    Aggregate,
    Binder,
    Entry,
    ExtremeOver,
    Extremum,
    Named,
    P,
    RunningSum,
    Share,
    Stack,
    contains,
    depends_on,
    is_vector,
    last_named_class,
    mapped,
    subexpressions,
    symbols_of,
    write_entries,
)

_FEW_CLASSES = 3
_ACROSS_CLASSES = (Aggregate, RunningSum, Share, Entry, Binder, Named)


class Join(NamedTuple):
    """The set on which ``equation`` holds, and ``gap`` is zero."""

    equation: Eq
    gap: Expr
    lines: dict[Relational, tuple[Expr, Expr]]
    """The tests that are affine in the gap, each with its slope and its offset."""

    def side(self, expr: Expr, side: int, level: Expr = S.Zero) -> Expr:
        """Return what ``expr`` is where the gap is at ``level``, or just to one side of that."""
        lines = self.lines.items()
        truths = {test: test.func(a * level + b or side * a, 0) for test, (a, b) in lines}

        def visit(node: Basic) -> Basic:
            if isinstance(node, _ACROSS_CLASSES):  # In there a test is of other entries.
                return node
            return truths[node] if node in truths else mapped(node, visit)

        return visit(expr)

    def solved(self, piece: Expr) -> tuple[Expr, Expr] | None:
        """Return a probability and its value on the join, to be put into ``piece``."""
        is_entrywise = not contains(piece, Aggregate, RunningSum)
        top = self.gap.as_numer_denom()[0].expand()
        for part, slope in like_terms(top).items():
            solvable = is_probability(part) or (part == P and is_entrywise)
            if solvable and not depends_on(rest := (top - slope * part).expand(), part):
                return part, -rest / slope
        return None


def own_tests(expr: Piecewise) -> list[Relational]:
    """Return the comparisons of ``P`` that choose among the pieces."""
    nodes = (node for _, condition in expr.args for node in subexpressions(condition))
    return [node for node in nodes if isinstance(node, Relational) and depends_on(node, P)]


def tests_in(node: Basic) -> Iterator[Relational]:
    """Yield the tests of every list of cases, but for those that are of other entries."""
    if isinstance(node, Piecewise):
        yield from own_tests(node)
    for arg in () if isinstance(node, _ACROSS_CLASSES) else node.args:
        yield from tests_in(arg)


def family_count(tests: Iterable[Relational], given: Given) -> int:
    """Count the joins, taking parallel ones as one."""
    return len({frozenset(join.lines) for join in _zero_sets(tests, given)})


def joins_of(tests: Iterable[Relational], given: Given) -> Iterable[Join]:
    """Return each set on which one of the tests changes, unless they are tangled."""
    tests = list(tests)
    return () if are_tangled(tests, given) else _zero_sets(tests, given)


def are_tangled(tests: Collection[Relational], given: Given) -> bool:
    """Say whether a test may tie on a whole region, or by a kink on another test's join."""
    if any(_ties_at_an_end_class(test, given) for test in tests):
        return True
    kinked = [test for test in tests if kinks_in(test)]
    if not all(_is_thin(test, given) for test in kinked):
        return True
    return bool(kinked) and family_count(tests, given) > 1


def _ties_at_an_end_class(test: Relational, given: Given) -> bool:
    """Say whether the sides are equal everywhere at the first class or the last, as F and p are."""
    gap = test.lhs - test.rhs
    if not (is_vector(gap) and contains(gap, RunningSum)) or contains(gap, Binder, Stack):
        return False
    few = Given(max(min(given.n or _FEW_CLASSES, _FEW_CLASSES), last_named_class(gap)))
    first, *_, last = write_entries(gap, few.fixed_n)
    return any(tidy(entry, few) == 0 for entry in (first, last))


def kinks_in(test: Relational) -> set[Expr]:
    """Return the nodes of a test that are not smooth in ``P``."""
    nodes = (node for node in subexpressions(test) if isinstance(node, NOT_SMOOTH))
    return {n for n in nodes if depends_on(n.key if isinstance(n, RunningSum) else n, P)}


def _is_thin(test: Relational, given: Given) -> bool:
    """Say whether the sides plainly differ on each piece of a test's one kink."""
    kink, *others = kinks_in(test)
    gap = test.lhs - test.rhs
    if others or not isinstance(kink, Abs | Extremum | ExtremeOver):
        return False
    if isinstance(kink, ExtremeOver):
        return not depends_on(gap.xreplace({kink: Dummy()}), P)
    return all(tidy(gap.xreplace({kink: piece}), given) != 0 for piece in pieces_of(kink))


def _zero_sets(tests: Iterable[Relational], given: Given) -> Iterator[Join]:
    gaps = {test: _gap(test, given) for test in tests}
    done = set()
    for test, gap in gaps.items():
        if test in done or is_constant(gap):
            continue
        lines = {other: line for other, h in gaps.items() if (line := _affine_in(h, gap, given))}
        done |= {other for other, (_, offset) in lines.items() if offset == 0}
        yield Join(Eq(*test.args, evaluate=False), gap, lines)


def _gap(test: Relational, given: Given) -> Expr:
    """Return the two sides' difference, with the last probability eliminated."""
    return normal_form(eliminated(test.lhs - test.rhs, given), Given(None, given.condition))


def eliminated(expr: Expr, given: Given) -> Expr:
    """Write the last probability, if n is fixed, as what the others leave."""
    if given.n is None or P.at(given.n) not in symbols_of(expr):
        return expr
    *others, last = P.coordinates(given.n)
    return expr.xreplace({last: 1 - Add(*others)})


def _affine_in(other: Expr, gap: Expr, given: Given) -> tuple[Expr, Expr] | None:
    """Return numbers (a, b) with ``other = a * gap + b``, if there are any."""
    part, slope = next(item for item in like_terms(gap).items() if item[0] != 1)
    ratio = like_terms(other).get(part, S.Zero) / slope
    offset = tidy(other - ratio * gap, given)
    return (ratio, offset) if ratio.is_number and offset.is_number else None
