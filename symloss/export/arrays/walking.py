"""Visit the terms of a program in order, and make new ones from them."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from symloss.export.arrays.terms import Term


def in_order(*results: Term) -> list[Term]:
    """Return every term that ``results`` need, each after its operands."""
    done: dict[Term, None] = {}
    pending = list(reversed(results))
    while pending:
        term = pending[-1]
        missing = [arg for arg in term.args if arg not in done]
        if missing:
            pending += reversed(missing)
        else:
            done[pending.pop()] = None
    return list(done)


def rewritten(result: Term, *changes: Callable[[Term], Term]) -> Term:
    """Apply ``changes``, in turn, to every term from the inputs up."""
    new: dict[Term, Term] = {}
    for term in in_order(result):
        new[term] = term.with_args(new[arg] for arg in term.args)
        for change in changes:
            new[term] = change(new[term])
    return new[result]


def replaced(result: Term, swaps: Mapping[Term, Term]) -> Term:
    """Put new terms for some that ``result`` is worked out from."""
    new = dict(swaps)
    for term in in_order(result):
        if term not in new:
            new[term] = term.with_args(new[arg] for arg in term.args)
    return new[result]
