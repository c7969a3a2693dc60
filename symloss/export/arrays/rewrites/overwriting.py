"""Make numpy's quick kernel write over the arrays that it has finished with.

An operation in place moves half as much memory, and gives the same digits.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from functools import reduce

from symloss.export.arrays.runtime.doubts import either_doubt
from symloss.export.arrays.terms import DOUBTS, HALF, TESTS, Kernel, Term, call, named_input
from symloss.export.arrays.walking import in_order

_OUT = named_input("out", vector=True, varies=True)
_CHAINS = {"add": "add", "mul": "multiply", "div": "divide"}
_UFUNCS = frozenset({*_CHAINS.values(), "subtract", "negative", "maximum", "abs"}) | frozenset(
    {"sqrt", "exp", "expm1", "log", "log1p", "tan"}
)
"""The operations that make a new array of floats, and can be given one to fill instead."""
_ROW_BY_ROW = frozenset({"pow", "sparse_power", "total", "dot", "largest", "smallest", "pick"})
_COPYING = _UFUNCS | _ROW_BY_ROW | DOUBTS | TESTS
"""The operations whose result is sure not to be a view of an operand."""


def in_place(kernel: Kernel) -> Kernel:
    """Return the kernel with one more input, ``out``: an array for its value, or ``None``."""
    outputs = _mapped(_mapped(kernel.outputs, _as_ufuncs), _sign_on_scalar)
    steps = _scheduled(outputs)
    targets = _spent_operands(steps, outputs)
    first = outputs[0]
    while first in targets:
        first = targets[first]
    if _is_fresh(first) and first.vector:
        targets[first] = _OUT

    new = {_OUT: _OUT}
    for term in steps:
        args = [new[arg] for arg in term.args]
        if term in targets:
            new[term] = Term("ufunc", *args, new[targets[term]], detail=term.op)
        else:
            new[term] = _remade(term, args)
    renamed = (tuple(new[term] for term in part) for part in (outputs, steps))
    return Kernel(kernel.name, (*kernel.inputs, _OUT), *renamed)


def _scheduled(outputs: tuple[Term, ...]) -> list[Term]:
    """Put each scalar and each test just after its operands, while they are still in the cache."""
    place = {term: k for k, term in enumerate(in_order(outputs[0])) if term.vector and term.args}
    ordered = in_order(*outputs)
    for term in ordered:
        place.setdefault(term, max((place[arg] for arg in term.args), default=-1))
    return sorted(ordered, key=place.__getitem__)


def _spent_operands(steps: list[Term], outputs: tuple[Term, ...]) -> dict[Term, Term]:
    """Return, for each step that has one, an operand of its shape that no later step reads."""
    last_reader = {arg: term for term in steps for arg in term.args}
    shared = {arg for term in steps if term.op not in _COPYING for arg in term.args}
    own = _with_every_row(outputs) - shared - set(outputs)
    return {
        term: arg
        for term in filter(_is_fresh, steps)
        for arg in filter(_is_fresh, term.args)
        if arg in own and last_reader[arg] is term and arg.vector == term.vector
    }


def clipped_in_place(results: Iterable[Term]) -> list[Term]:
    """Let each ``max(0, a + b)`` write over its sum, which any back end and any shapes allow."""
    outputs = tuple(results)
    readers = _readers(outputs)

    def overwriting(term: Term, args: list[Term]) -> Term:
        is_clip = term.op == "maximum" and term.vector and args[0].op == "number"
        if is_clip and args[1].op == "add" and readers[term.args[1]] == 1:
            return Term("ufunc", *args, args[1], detail=term.op)
        return _with_sparse_power(term, args)

    return list(_mapped(outputs, overwriting))


def _with_every_row(outputs: tuple[Term, ...]) -> set[Term]:
    """Return the terms sure to have a row axis. Other helpers may return one row for them all."""
    full: set[Term] = set()
    for term in in_order(*outputs):
        keeps_rows = term.op in _UFUNCS | _ROW_BY_ROW and any(arg in full for arg in term.args)
        if keeps_rows or (term.varies and not term.args):
            full.add(term)
    return full


def _readers(outputs: tuple[Term, ...]) -> Counter[Term]:
    return Counter(outputs) + Counter(arg for term in in_order(*outputs) for arg in set(term.args))


def _is_fresh(term: Term) -> bool:
    return term.varies and term.op in _UFUNCS


def _as_ufuncs(term: Term, args: list[Term]) -> Term:
    """Spell arithmetic out as calls to numpy, of one or two operands."""
    if term.op == "or" and not term.vector:
        return reduce(lambda a, b: call(either_doubt, a, b, vector=False), args)
    if term.varies and term.op in _CHAINS:
        return reduce(lambda a, b: _binary(_CHAINS[term.op], a, b), args)
    if term.varies and term.op == "neg":
        return Term("negative", *args)
    if term.op == "pow" and args[1] is HALF:
        return Term("sqrt", args[0])
    return _with_sparse_power(term, args)


def _with_sparse_power(term: Term, args: list[Term]) -> Term:
    if term.op == "pow" and term.args[0].is_clipped and args[1].number not in (0.5, 2):
        return Term("sparse_power", *args)
    return _remade(term, args)


def _binary(op: str, first: Term, second: Term) -> Term:
    if op == "add" and second.op == "negative":
        return Term("subtract", first, *second.args)
    if op == "add" and first.op == "negative":
        return Term("subtract", second, *first.args)
    return Term(op, first, second)


def _sign_on_scalar(term: Term, args: list[Term]) -> Term:
    if term.op == "negative" and args[0].op == "multiply" and term.vector:
        factor, rest = args[0].args
        if not factor.vector:
            return Term("multiply", Term("negative", factor), rest)
    return _remade(term, args)


def _remade(term: Term, args: list[Term]) -> Term:
    if term.op == "call":
        return term.with_args(args)
    return Term(term.op, *args, detail=term.detail) if args else term


def _mapped(
    results: tuple[Term, ...], change: Callable[[Term, list[Term]], Term]
) -> tuple[Term, ...]:
    """Remake each term from its new operands, with none of the folding that ``rewritten`` does."""
    new: dict[Term, Term] = {}
    for term in in_order(*results):
        new[term] = change(term, [new[arg] for arg in term.args])
    return tuple(new[term] for term in results)
