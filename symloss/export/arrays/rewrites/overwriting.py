"""Make numpy's quick kernel write over the arrays that it has finished with.

An operation in place moves half as much memory, and gives the same digits.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

from symloss.export.arrays.runtime.doubts import either_doubt
from symloss.export.arrays.terms import HALF, Kernel, Term, call, in_order, named_input

_OUT = named_input("out", vector=True, varies=True)
_CHAINS = {"add": "add", "mul": "multiply", "div": "divide"}
_UFUNCS = frozenset({*_CHAINS.values(), "subtract", "negative", "maximum", "abs"}) | frozenset(
    {"sqrt", "exp", "expm1", "log", "log1p", "tan"}
)
"""The operations that make a new array of floats, and can be given one to fill instead."""
_ROW_BY_ROW = frozenset({"pow", "total", "dot", "largest", "smallest", "pick"})


def in_place(kernel: Kernel) -> Kernel:
    """Return the kernel with one more input, ``out``: an array for its value, or ``None``."""
    outputs = _mapped(_mapped(kernel.outputs, _as_ufuncs), _sign_on_scalar)
    readers, full = _readers(outputs), _with_every_row(outputs)

    def is_spare(arg: Term, term: Term) -> bool:
        return _is_fresh(arg) and arg in full and readers[arg] == 1 and arg.vector == term.vector

    def overwriting(term: Term, args: list[Term]) -> Term:
        if not _is_fresh(term):
            return _remade(term, args)
        spare = [new for old, new in zip(term.args, args, strict=True) if is_spare(old, term)][:1]
        if term is outputs[0] and term.vector:
            spare = [call(first_given, _OUT, *spare, vector=True)]
        return Term("ufunc", *args, *spare, detail=term.op) if spare else _remade(term, args)

    return Kernel(kernel.name, (*kernel.inputs, _OUT), _mapped(outputs, overwriting))


def clipped_in_place(results: Iterable[Term]) -> list[Term]:
    """Let each ``max(0, a + b)`` write over its sum, which any back end and any shapes allow."""
    outputs = tuple(results)
    readers = _readers(outputs)

    def overwriting(term: Term, args: list[Term]) -> Term:
        is_clip = term.op == "maximum" and term.vector and args[0].op == "number"
        if is_clip and args[1].op == "add" and readers[term.args[1]] == 1:
            return Term("ufunc", *args, args[1], detail=term.op)
        return _remade(term, args)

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


def first_given(xp: Any, out: Any, spare: Any = None) -> Any:
    """Return the array that takes the kernel's value."""
    return spare if out is None else out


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
