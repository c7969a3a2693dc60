"""The spellings of one risk on the simplex, each of which a matcher tries in turn."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache, wraps
from typing import TypeVar

from sympy import Add, Basic, Expr, S

from symloss.algebra.given import Given
from symloss.algebra.shapes.coefficients import lowest_terms
from symloss.algebra.shapes.polynomials import homogeneous_form
from symloss.algebra.shapes.terms import Terms, terms_of
from symloss.algebra.terms import coordinates_in, size
from symloss.nodes import (
    Binder,
    Named,
    P,
    RunningSum,
    Stack,
    Within,
    contains,
    depends_on,
    mapped,
    subexpressions,
    write_out,
)

Shape = TypeVar("Shape")
Matcher = Callable[[Expr, Given], Shape | None]

MOST_WRITTEN_CLASSES = 64
"""With more classes than this, a risk is matched only as it was given."""

MOST_UNNAMED_CLASSES = 10
"""The same for a risk that names no class, which seldom gains by being written out."""

LARGEST_WRITTEN = 1200
"""The size past which a risk in coordinates is not searched."""


def in_any_spelling(match: Matcher[Shape]) -> Matcher[Shape]:
    """Make a matcher try each spelling of a risk, and remember its answers."""

    @lru_cache(maxsize=256)
    @wraps(match)
    def first_match(expr: Expr, given: Given) -> Shape | None:
        shapes = (match(spelling, given) for spelling in _spellings(expr, given))
        return next((shape for shape in shapes if shape is not None), None)

    return first_match


def _spellings(expr: Expr, given: Given) -> Iterator[Expr]:
    plain = given.sized(opened(expr))
    yield plain
    full = written(expr, given)
    if full is not None and given.n is not None:
        sparse = _with_affine_parts(full, given.n, _sparsest)
        if sparse != plain:
            yield sparse
        homogeneous = with_forms(full, given.n)
        if homogeneous not in (plain, sparse):
            yield homogeneous


@lru_cache(maxsize=1 << 10)
def opened(expr: Expr) -> Expr:
    """Drop the names of the parts that hold ``P``. Constants keep theirs, and print as briefly."""
    if not depends_on(expr, P):
        return expr
    return opened(expr.body) if isinstance(expr, Named) else mapped(expr, opened)


@lru_cache(maxsize=256)
def written(expr: Expr, given: Given) -> Expr | None:
    """Return a risk in coordinates, if its classes are few and no solver defines it."""
    names_classes = coordinates_in(expr) or contains(expr, Stack, Within)
    many = names_classes and not contains(expr, RunningSum)
    if given.n is None or given.n > (MOST_WRITTEN_CLASSES if many else MOST_UNNAMED_CLASSES):
        return None
    if any(isinstance(node, Binder) and depends_on(node, P) for node in subexpressions(expr)):
        return None
    full = write_out(expr, given.n)
    return full if size(full) <= LARGEST_WRITTEN else None


def with_linear_forms(expr: Expr, n: int) -> Expr:
    """Write each affine part of a written-out risk with no constant: ``1 - p1`` is ``p2 + p3``."""
    return _with_affine_parts(expr, n, lambda row, _: _linear_form(row))


@lru_cache(maxsize=256)
def with_forms(expr: Expr, n: int) -> Expr:
    """Write each small polynomial part as a homogeneous one: ``p1 - p1**2`` is ``p1*p2``."""

    @cache
    def visit(node: Basic) -> Basic:
        if not depends_on(node, P):
            return node
        form = homogeneous_form(node, n) if node.is_Add else None
        return mapped(node, visit) if form is None else form

    return with_linear_forms(visit(expr), n)


def _linear_form(row: Sequence[Expr]) -> Expr:
    """Return the inner product of ``row`` and the coordinates of ``P``."""
    return Add(*(entry * P.at(position) for position, entry in enumerate(row, start=1)))


def affine_row(expr: Expr, n: int) -> tuple[Expr, ...] | None:
    """Return the values at the vertices of a written-out expression, if it is affine."""
    if not _is_affine(expr):
        return None
    terms = terms_of(expr)
    constant = terms.get(S.One, S.Zero)
    return tuple(constant + terms.get(coordinate, S.Zero) for coordinate in P.coordinates(n))


def _with_affine_parts(expr: Expr, n: int, respell: Callable[[Sequence[Expr], Expr], Expr]) -> Expr:
    """Respell the affine terms of each sum, given their values at the vertices."""

    @cache
    def visit(node: Basic) -> Basic:
        if not depends_on(node, P):
            return node
        if not node.is_Add:
            return mapped(node, visit)
        curved = [arg for arg in node.args if not _is_affine(arg)]
        flat = Add(*(arg for arg in node.args if _is_affine(arg)))
        return Add(respell(affine_row(flat, n) or (), flat), *map(visit, curved))

    return visit(expr)


def _is_affine(expr: Expr) -> bool:
    return all(kernel is S.One or kernel.is_Symbol for kernel in terms_of(expr))


def _sparsest(row: Sequence[Expr], spelt: Expr) -> Expr:
    """Use as few coordinates as will do: ``1 - p1 - p2`` is ``p3``, ``p2 + p3`` is ``1 - p1``."""
    counts = Counter(row)
    constant = max(counts, key=lambda entry: (counts[entry], entry is S.Zero))
    if constant is not S.Zero and len(coordinates_in(spelt)) <= len(row) - counts[constant]:
        return spelt
    return constant + _linear_form([entry - constant for entry in row])


def match_multiple(expr: Expr, other: Expr, given: Given) -> Expr | None:
    """Return the constant by which ``other`` is multiplied to give ``expr``."""
    return ratio_of_terms(*(terms_of(given.sized(opened(part))) for part in (expr, other)))


def ratio_of_terms(terms: Terms, others: Terms) -> Expr | None:
    """Return the one ratio of each term to the like term in ``others``, if there is one."""
    if terms.keys() != others.keys():
        return None
    ratios = {lowest_terms(terms[kernel] / others[kernel]) for kernel in terms}
    return ratios.pop() if len(ratios) == 1 else None
