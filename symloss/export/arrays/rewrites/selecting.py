"""Take entries from a vector, or sort it, as early in a program as possible."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from symloss.export.arrays.terms import CLASSES, Term, apply


def _pushed_down(term: Term, select: Callable[[Term], Term]) -> Term:
    """Apply ``select`` to the vectors from which ``term`` is worked out entry by entry."""

    @cache
    def visit(part: Term) -> Term:
        if not part.vector:
            return part
        return part.with_args(map(visit, part.args)) if part.is_entrywise else select(part)

    return visit(term)


def entry_of(vector: Term, position: Term) -> Term:
    """Return the entry at ``position``, which counts from 1 and is the same in every row."""
    return apply("entry", vector, position)


def observed(vector: Term, label: Term) -> Term:
    """Return the entry that ``label`` names in each row, without working out the others."""
    return _pushed_down(vector, lambda part: apply("pick", part, label))


def selected_early(term: Term) -> Term:
    """Move the taking of one entry ahead of entrywise work."""
    if term.op not in ("entry", "pick"):
        return term
    return _pushed_down(term.args[0], lambda part: apply(term.op, part, term.args[1]))


def running_sum(body: Term, key: Term) -> Term:
    """At each class, sum ``body`` over the classes whose ``key`` is no larger."""
    if key is CLASSES or -key is CLASSES:
        return apply("cumulative" if key is CLASSES else "tails", body)
    order = apply("order", key)
    sums = apply("cumulative", _sorted(body, order))
    return apply("scatter", apply("level", sums, _sorted(key, order)), order)


def aggregate(op: str, body: Term) -> Term:
    """Return an aggregate, which needs no sort inside ``body`` to be undone."""
    orders: list[Term] = []

    def note(part: Term) -> Term:
        orders.extend(part.args[1:] if part.op == "scatter" else ())
        return part

    _pushed_down(body, note)
    return apply(op, _sorted(body, orders[0]) if orders else body)


def _sorted(vector: Term, order: Term) -> Term:
    def select(part: Term) -> Term:
        undoes = part.op == "scatter" and part.args[1] is order
        return part.args[0] if undoes else apply("gather", part, order)

    return _pushed_down(vector, select)
