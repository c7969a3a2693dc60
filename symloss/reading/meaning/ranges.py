"""What is said under a sum sign: which names are its indices, and what they must satisfy."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from itertools import product
from typing import NamedTuple

from sympy import S

from symloss.reading.faults import Fault
from symloss.reading.syntax.spelling import RELATIONS
from symloss.reading.syntax.terms import Term, call, number

_WHOLE_NUMBER = re.compile(r"[ijklm]\W*\d*")


class Range(NamedTuple):
    """The indices of an aggregate, outermost first, and the conditions on them."""

    indices: list[str]
    conditions: list[Term]
    entries: dict[str, Term]
    """The names that stand for the entries of a vector, as x does in ``for x in p``."""
    listed: dict[str, tuple[Term, ...]]
    """The values of each index that has them given one by one, as in ``k in {2, 5}``."""


def range_of(over: Term, bound: Collection[str], vectors: Collection[str]) -> Range:
    """Read the range of ``over``, inside sums that have ``bound`` as their indices."""
    found, counted, ends = Range([], [], {}, {}), set(), []
    for remark in conjuncts(over.parts[1:]):
        if remark.kind == "name":
            # A sum "over p" is over its entries.
            is_whole = remark.value in vectors and remark.value not in over.subscripts()
            found.indices.extend([] if is_whole else [remark.value])
        elif remark.is_call("=", "in") and _is_new(remark.parts[0], found):
            name, values = remark.parts
            # Braces round one value leave no trace.
            is_lone = remark.is_call("in") and values.kind == "number"
            values = Term("list", "{", (values,)) if is_lone else values
            _declare(found, name, values, over, vectors)
            counted.add(name.value)
        elif remark.is_call("up to"):
            ends.append(remark.parts[0])
        elif remark.is_call(*RELATIONS, "in", "or", "not"):
            found.conditions.append(remark)
        else:
            raise Fault("Cannot read this as an index or its limits. Write i = 1..n.", remark.at)
    if not (found.indices or found.entries):
        found.indices.extend(_implied(over, found.conditions, bound))
    for index, end in product(found.indices, ends):
        found.conditions.append(call("<=", Term("name", index), end))
    if "n" in found.indices and "n" not in over.parts[0].names():
        raise Fault("n is the number of classes. Give limits as in i = 1..n.", over.at)
    if len(set(found.indices)) < len(found.indices):
        raise Fault("An index is named twice here. Give each its own letter.", over.at)
    for index in (index for index in found.indices if index not in counted):
        if _may_be_real(index, over, found):
            raise _real_variable(index, over)
    return found


def is_position(index: str, over: Term) -> bool:
    """Say whether ``index`` picks classes, and is not just a counter as in a sum of powers."""
    body = over.parts[0]
    said = conjuncts([p for term in body.walk() if term.kind == "over" for p in term.parts[1:]])
    # In ``sum_{i: p_i > t}``, t is compared with a probability and not with a class.
    limits = (term for term in said if not term.subscripts())
    return index in body.subscripts() or any(index in limit.names() for limit in limits)


def _may_be_real(index: str, over: Term, span: Range) -> bool:
    """Say whether nothing shows the variable of an extreme to be a whole number."""
    if over.value in ("sum", "prod") or is_position(index, over):
        return False
    tests = (term for term in over.walk() if term.is_call("=", "!="))
    is_compared = any(Term("name", index) in test.parts for test in tests)
    is_label = index in ("y", "y′") and not span.conditions
    return not (is_compared or is_label or _WHOLE_NUMBER.fullmatch(index))


def _real_variable(index: str, over: Term) -> Fault:
    return Fault(
        f"A {over.value} over a real {index} cannot be read. Give the risk that it comes to, or "
        f"the loss to from_loss. For whole numbers write {index} = 1..n, or {index} in {{0, 1}}.",
        over.at,
    )


def conjuncts(terms: Collection[Term]) -> Iterator[Term]:
    """Yield the terms, with each "and" taken apart."""
    for term in terms:
        yield from conjuncts(term.parts) if term.is_call("and") else (term,)


def _is_new(index: Term, found: Range) -> bool:
    return index.kind == "name" and index.value not in found.indices


def _declare(found: Range, index: Term, values: Term, over: Term, vectors: Collection[str]) -> None:
    if values.kind != "list" and set(values.names()) & set(vectors) and not _limits(values):
        found.entries[index.value] = values
        return
    found.indices.append(index.value)
    if values.kind == "list" and len(values.parts) == 2 and "{" not in values.value:
        values = _pair(index.value, values, over)
    if limits := _limits(values):
        found.conditions.extend((call("<=", limits[0], index), call("<=", index, limits[1])))
    elif values.kind == "list":
        found.conditions.append(call("or", *(call("=", index, item) for item in values.parts)))
        is_set = "{" in values.value
        found.listed[index.value] = tuple(dict.fromkeys(values.parts)) if is_set else values.parts
    elif values.kind == "name":
        found.conditions.append(call("in", index, values))
    elif values != number(1):
        raise Fault("Give both limits, as in sum_{i=2}^n.", values.at)


def _pair(index: str, values: Term, over: Term) -> Term:
    """Read ``[a, b]`` or ``(a, b)``, which may be two values or all that lie between."""
    if over.value not in ("sum", "prod") and not is_position(index, over):
        raise _real_variable(index, over)
    first, last = values.parts
    if first.kind == last.kind == "number" and last.value - first.value == 1:
        return values
    if values.value == "[]" and last.kind != "number":
        return call("..", first, last)
    raise Fault("This may be two values or a range. Write {1, 3} or 1..3.", values.at)


def _limits(values: Term) -> tuple[Term, Term] | None:
    """Return the ends of ``1..n``, ``range(n)``, ``[n]`` or ``{1, 2, ..., n}``."""
    parts = values.parts
    if values.is_call(".."):
        return parts[0], parts[1]
    if values.is_call("range") and len(parts) in (1, 2):
        return [number(0), *parts][-2], call("+", parts[-1], number(-1))
    if values.kind != "list":
        return None
    if values.value == "[]" and len(parts) == 1:
        return number(1), parts[0]
    listed = parts[:-2] if parts[-2:][0].kind == "dots" else parts
    first = listed[0].value if listed and listed[0].kind == "number" else S.NaN
    if first.is_Integer and all(term == number(first + k) for k, term in enumerate(listed)):
        return parts[0], parts[-1]
    return None


def _implied(over: Term, conditions: list[Term], bound: Collection[str]) -> list[str]:
    """Find the indices of ``sum(p_i^2)``, ``sum_{j != i}`` or ``sum_{i < j}``."""
    if not conditions:
        letters = [name for name in over.parts[0].subscripts(into_sums=False) if name != "n"]
        new = [name for name in letters if name not in bound] or letters
        if len(new) > 1:
            message = f"This may run over {' or over '.join(new)}."
            raise Fault(f"{message} Name its index, as in {over.value}_{new[-1]}.", over.at)
        return new
    named = dict.fromkeys(name for condition in conditions for name in condition.names())
    new = [name for name in named if name not in bound and name != "n"]
    used = over.parts[0].subscripts()
    # In ``sum_{i <= k} p_i (1 - sum_{i <= k} p_i)``, the second i can only be a new one.
    new = new or [name for name in list(named)[:1] if set(named) & set(used) == {name}]
    if not new:
        raise Fault("This sum has no index of its own. Give it a new letter.", over.at)
    return [name for name in new if name in (*used, "i", "j")] or new[:1]
