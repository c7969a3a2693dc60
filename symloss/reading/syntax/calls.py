"""Calls of functions and methods, as Python, sympy, R and Mathematica write their arguments."""

from __future__ import annotations

from collections.abc import Sequence

from symloss.reading.faults import Fault
from symloss.reading.syntax.ellipses import continued
from symloss.reading.syntax.spelling import AGGREGATES
from symloss.reading.syntax.terms import Term, call, number

TRUE, _NONE = Term("name", "True"), Term("name", "None")

_AXES = (number(0), number(1), call("*", number(-1), number(1)))
_OF_ARRAYS = ("axis", "dim", "keepdim", "keepdims")


def method_call(name: str, owner: Term, arguments: Sequence[Term]) -> Term:
    """Return ``owner.name(*arguments)``."""
    if name in (*AGGREGATES, "cumsum", "logsumexp", "softmax"):
        arguments = [term for term in arguments if term not in _AXES]
    return call_of(name, (owner, *arguments), owner.at)


def call_of(name: str, arguments: Sequence[Term], at: int) -> Term:
    """Return ``name(*arguments)``, which may be an aggregate."""
    arguments = [
        _by_position(name, term) for term in arguments if not _is_keyword(term, *_OF_ARRAYS)
    ]
    if not arguments or (name == "^" and len(arguments) != 2):
        raise Fault("An argument is missing here, or there is one too many.", at)
    if name == "len" and [term.kind for term in arguments] == ["name"]:
        return Term("name", "n", at=at)
    if name == "clip":
        return _clipped(*arguments, at=at)
    if name == "subscript" and len(arguments) == 2:
        return Term("entry", None, tuple(arguments), at)
    if name == "piecewise" and arguments[0].value == "{":
        pairs, default, *_ = (*arguments, number(0))
        listed = pairs.parts if pairs.parts[0].kind == "list" else (pairs,)
        return call(name, *listed, Term("list", "(", (default, TRUE)), at=at)
    if name not in AGGREGATES:
        return Term("call", name, tuple(arguments), at)
    body, *rest = arguments
    if body.is_call("for") and not rest:
        return Term("over", name, body.parts, at)
    if name in ("max", "min") and not rest and body.kind == "list":
        return continued(name, body.parts)
    if name in ("max", "min") and rest and not rest[0].is_call("=", "in"):
        return continued(name, arguments)
    if len(rest) == 3 and rest[0].kind == "name" and rest[1].kind != "dots":
        rest = [Term("list", "(", tuple(rest))]
    if all(term.kind == "list" for term in rest):
        rest = [_from_tuple(term) for term in reversed(rest)]
    return Term("over", name, (body, *spans(rest)), at)


def _clipped(value: Term, *ends: Term, at: int) -> Term:
    """Read ``clip(x, 0, None)`` and ``clamp(x, max=1)``, in which one end is left open."""
    if len(ends) != 2 and not (len(ends) == 1 and ends[0].is_call("=")):
        raise Fault("clip takes a value and two ends, as in clip(p, 0.1, None).", at)
    for function, end in zip(("max", "min"), ends, strict=False):
        if _is_keyword(end, "min", "a_min", "max", "a_max"):
            function, end = "max" if "min" in end.parts[0].value else "min", end.parts[1]
        value = value if end == _NONE else call(function, value, end, at=at)
    return value


def _is_keyword(term: Term, *names: str) -> bool:
    return term.is_call("=") and term.parts[0].kind == "name" and term.parts[0].value in names


def _by_position(function: str, argument: Term) -> Term:
    keywords = {"norm": ("ord", "p"), "log": ("base",)}.get(function, ())
    return argument.parts[1] if _is_keyword(argument, *keywords) else argument


def _from_tuple(limits: Term) -> Term:
    """Read sympy's ``(i, 1, n)`` and Mathematica's ``{i, n}``."""
    index, *ends = limits.parts
    if len(ends) > 2:
        raise Fault("Give the index and its two limits, as in (i, 1, n).", limits.at)
    return call("=", index, call("..", *[number(1), *ends][-2:]))


def spans(items: Sequence[Term]) -> list[Term]:
    """Join ``i = 1, 2, ..., n`` into one item."""
    place = next((k for k, item in enumerate(items[:-1]) if item.kind == "dots"), 0)
    start = next((k for k in reversed(range(place)) if items[k].is_call("=")), None)
    if start is None:
        return list(items)
    index, first = items[start].parts
    listed = Term("list", r"\{", (first, *items[start + 1 : place + 2]), first.at)
    return [*items[:start], call("in", index, listed), *spans(items[place + 2 :])]
