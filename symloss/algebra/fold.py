"""Fold an expression that is written out at fixed n back into aggregates."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from math import comb
from typing import Any

from sympy import Add, Basic, Expr, Mul, S, default_sort_key, factor_terms

from symloss.algebra.given import Given
from symloss.algebra.terms import coordinates_in, is_probability, size, split_constant
from symloss.algebra.tidy import cleaned, normal_form
from symloss.nodes import (
    Binder,
    Extremum,
    MaxOver,
    MinOver,
    Named,
    P,
    ProductOver,
    Stack,
    SumOver,
    Within,
    cumulative,
    depends_on,
    is_vector,
    last_named_class,
    mapped,
    mixes_classes,
    subexpressions,
)

_LARGEST_EXPANDED = 600


def fold(expr: Expr, n: int, given: Given | None = None) -> Expr:
    """Return the scalar ``expr``, with aggregates wherever it treats the classes alike.

    Constants that differ from class to class become a ``Stack``.
    """
    given = given or Given(n)
    folded = _folded(expr, n)
    if not _positions(folded):
        return folded
    # Using sum(p) = 1 may restore an eliminated coordinate, and expanding may part the classes.
    forms = [folded, _folded(cleaned(expr, given), n), _folded_running(expr, n)]
    if all(map(_positions, forms)) and size(expr) <= _LARGEST_EXPANDED:
        expanded = _folded(normal_form(expr, given), n)
        forms += [] if _positions(expanded) else [expanded]
    return min(forms, key=lambda form: (len(_positions(form)) > 0, size(form)))


def _positions(expr: Basic) -> list[int]:
    """Return the classes whose probabilities ``expr`` names."""
    return [coordinate.position for coordinate in coordinates_in(expr)]


def _folded(expr: Expr, n: int) -> Expr:
    @cache
    def visit(node: Basic) -> Basic:
        if len(_positions(node)) < 2 or isinstance(node, Binder | Named):
            return node
        # Three pairs inside a larger formula are as short as their sums would be.
        paired = n > 3 or node == split_constant(expr)[1] or node == expr
        node = mapped(node, visit)
        if node.is_Add:
            return _gathered(_without_pairs(node, n) if paired else node, Add, n)
        if (node.is_Mul and n > 2) or isinstance(node, Extremum):
            return _gathered(node, node.func, n)
        return node

    return visit(expr)


def _generic(part: Expr, position: int) -> Expr:
    """Return what ``part`` does to its one coordinate, as a function of ``P``."""
    return part.xreplace({P.at(position): P})


def can_range_over_classes(part: Expr) -> bool:
    """Say whether a vector can stand for the coordinates, with no aggregate or vector to meet."""
    enclosing = (node for node in subexpressions(part) if mixes_classes(node))
    return not is_vector(part) and not any(map(last_named_class, enclosing))


def _gathered(node: Expr, combine: Any, n: int) -> Expr:
    """Aggregate the arguments of ``node`` that each name one class."""
    groups: dict[object, dict[int, list[Expr]]] = {}
    kept = []
    for part in combine.make_args(node) if combine in (Add, Mul) else node.args:
        if len(positions := _positions(part)) == 1 and can_range_over_classes(part):
            group = groups.setdefault(
                _outline(part.as_base_exp()[0] if combine is Mul else part), {}
            )
            group.setdefault(positions[0], []).append(part)
        else:
            kept.append(part)
    bodies = []
    for group in groups.values():
        found: list[Basic | None] = [None]
        if len(group) == n and len({len(parts) for parts in group.values()}) == 1:
            rows = (
                sorted((_generic(part, k) for part in group[k]), key=_order) for k in sorted(group)
            )
            found = [unified(column) for column in zip(*rows, strict=True)]
        if None in found:
            kept += [part for parts in group.values() for part in parts]
        else:
            bodies.append(combine(*found))
    if not bodies:
        return node
    if combine is Add:
        return Add(*kept, *(SumOver(factor_terms(body)) for body in bodies))
    over = ProductOver if combine is Mul else MaxOver if node.sign > 0 else MinOver
    return combine(*kept, over(combine(*bodies)))


def _order(expr: Expr) -> tuple[str, Any]:
    return str(_outline(expr)), default_sort_key(split_constant(expr)[1])


def _outline(expr: Basic) -> object:
    """Return the form of ``expr`` with its constants left out."""
    if expr.is_Symbol or not depends_on(expr, P):
        return ""
    parts = [_outline(arg) for arg in expr.args if depends_on(arg, P)]
    if expr.is_Add or expr.is_Mul:
        return parts[0] if len(parts) == 1 else (type(expr).__name__, *sorted(parts, key=str))
    return (type(expr).__name__, *parts)


def unified(parts: Sequence[Basic]) -> Basic | None:
    """Return one expression whose entry k is that of ``parts[k]``, if only constants differ."""
    if len(set(parts)) == 1:
        return parts[0]
    if not any(depends_on(part, P) for part in parts):
        if not all(isinstance(part, Expr) for part in parts):
            return None
        return Stack.signed(parts)
    if len({part.is_Pow for part in parts}) > 1 and not any(p.is_Add or p.is_Mul for p in parts):
        bases, exponents = zip(
            *(part.args if part.is_Pow else (part, S.One) for part in parts), strict=True
        )
        base, exponent = unified(bases), unified(exponents)
        return None if base is None or exponent is None else base**exponent
    for combine in (Add, Mul):
        if any(isinstance(part, combine) for part in parts):
            rows = [_constant_first(combine, part) for part in parts]
            break
    else:
        combine = type(parts[0])
        if any(type(part) is not combine for part in parts):
            return None
        if getattr(combine, "shape", "entrywise") != "entrywise":
            return None
        rows = [list(part.args) for part in parts]
    if len({len(row) for row in rows}) > 1:
        return None
    columns = [unified(column) for column in zip(*rows, strict=True)]
    return None if None in columns else combine(*columns)


def _constant_first(combine: Any, expr: Expr) -> list[Expr]:
    args = combine.make_args(expr)
    moving = sorted((arg for arg in args if depends_on(arg, P)), key=_order)
    return [combine(*(arg for arg in args if not depends_on(arg, P))), *moving]


def _without_pairs(total: Expr, n: int) -> Expr:
    """Replace the sum of ``f(p_i) f(p_j)`` over all pairs by half of ``sum(f)^2 - sum(f^2)``."""
    if n < 3 or len(total.args) < comb(n, 2):
        return total
    groups: dict[tuple[Expr, Expr], list[Expr]] = {}
    for term in total.args:
        scale, rest = split_constant(term)
        factors = Mul.make_args(rest)
        classes = [_positions(part) for part in factors]
        if [len(found) for found in classes] == [1, 1] and classes[0] != classes[1]:
            first, second = (_generic(f, k) for f, (k,) in zip(factors, classes, strict=True))
            if first == second and can_range_over_classes(term):
                groups.setdefault((scale, first), []).append(term)
    for (scale, f), terms in groups.items():
        if len(terms) == comb(n, 2):
            total += scale * (SumOver(f) ** 2 - SumOver(f**2)) / 2 - Add(*terms)
    return total


def _folded_running(expr: Expr, n: int) -> Expr:
    """Fold a sum of like terms, one for each of the first n - 1 cumulative probabilities."""
    if n < 4 or not expr.is_Add or not can_range_over_classes(expr):
        return expr
    bodies: dict[int, Expr] = dict.fromkeys(range(n), S.Zero)
    for term in expr.args:
        cuts: set[int] = set()
        body = _in_running(term, n, cuts)
        if len(cuts) > 1 or _positions(body):
            return expr
        bodies[cuts.pop() if cuts else 0] += body
    constant = bodies.pop(0)
    if len(set(bodies.values())) > 1:
        return expr
    return constant + SumOver(Within(bodies[1], 1, n - 1))


def _in_running(node: Basic, n: int, cuts: set[int]) -> Basic:
    """Write each head or tail sum in ``node`` as a cumulative sum, noting where it is cut."""
    terms = Add.make_args(node) if isinstance(node, Expr) else ()
    linear = [term for term in terms if is_probability(split_constant(term)[1])]
    slopes = {split_constant(term)[0] for term in linear}
    positions = _positions(Add(*linear))
    count = len(positions)
    head, tail = (
        positions == list(range(1, count + 1)),
        positions == list(range(n - count + 1, n + 1)),
    )
    if len(slopes) != 1 or count == n or not (head or tail):
        return mapped(node, lambda arg: _in_running(arg, n, cuts))
    cuts.add(count if head else n - count)
    others = (_in_running(term, n, cuts) for term in terms if term not in linear)
    return Add(*others, slopes.pop() * (cumulative(P) if head else 1 - cumulative(P)))
