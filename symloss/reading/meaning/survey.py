"""What a formula says as a whole: which names are vectors, and how many classes there are."""

from __future__ import annotations

import string
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from symloss.nodes.sized import class_count
from symloss.reading.faults import MAX_CLASSES, Fault
from symloss.reading.meaning.ranges import is_position, range_of
from symloss.reading.syntax.parsing import Statement
from symloss.reading.syntax.terms import Term, call, number

OVER_CLASSES = ("norm", "dot", "cumsum", "entropy", "logsumexp", "softmax")
"""The functions that take all the entries of a vector together."""


@dataclass
class Survey:
    """Facts that any part of a formula needs, and that may be stated in any other."""

    vectors: set[str]
    names: set[str] = field(default_factory=set)
    outside_sums: set[str] = field(default_factory=set)
    """The names that stand outside every aggregate."""
    passed: set[str] = field(default_factory=set)
    """The letters beyond which a sum starts. None of them is the number of classes."""
    count_name: str = "n"
    """What the formula calls the number of classes: K, if its sums run from 1 to K."""
    from_zero: bool = False
    """Whether its sums count the classes from 0."""
    last: int = 0
    """The largest position that it names, in a coordinate or as a limit."""
    length: int | None = None
    """The length of a vector that it lists entry by entry."""
    is_open: bool = False
    """Whether anything in it runs to the last class, whichever that is."""


def split_coordinate(name: str) -> tuple[str, int | None]:
    """Split ``p12`` into p and 12."""
    stem = name.rstrip(string.digits)
    digits = name[len(stem) :]
    return stem, int(digits[: len(str(MAX_CLASSES)) + 1]) if digits else None


def survey(statement: Statement, vectors: Collection[str], indices: Collection[str]) -> Survey:
    """Survey a formula in which ``vectors`` and ``indices`` are known beforehand."""
    roots = [statement.body, *(value for _, value in statement.definitions.values())]
    terms = [term for root in (*roots, *statement.conditions) for term in root.walk()]
    found = Survey(set(vectors), {term.value for term in terms if term.kind == "name"})
    outermost = statement.body.walk(into_sums=False)
    found.outside_sums = {term.value for term in outermost if term.kind == "name"}
    compounds = [term for term in terms if term.parts]
    for term in compounds:
        found.vectors.update(_vectors_shown_by(term))
        if term.is_call("=", "!=") and any(part.value in indices for part in term.parts):
            classes = (part.value for part in term.parts if part.kind == "number")
            found.last = max([found.last, *(int(k) for k in classes if k.is_Integer)])
    found.vectors |= {name for name in statement.bold & found.names if name != "n"}
    found.vectors -= statement.definitions.keys()
    limits: list[Term] = []
    for index, root in (("", statement.body), *statement.definitions.values()):
        _visit(root, {*indices, index}, found, limits)
    known = {
        Term("name", k): v for k, (_, v) in statement.definitions.items() if v.kind == "number"
    }
    _read_limits([limit.replaced(known) for limit in limits], found)
    count = Term("name", found.count_name)
    for term in compounds if not found.from_zero else ():
        stop = term.parts[1] if term.is_call("range") and len(term.parts) == 2 else number(0)
        is_short = count.value in stop.names() and {*stop.parts} != {count, number(1)}
        if is_short and (stop == count or term.parts[0] == number(1)):
            raise Fault("This may count from 0 or from 1. Write limits, as in i = 2..n.", term.at)
    return found


def _vectors_shown_by(term: Term) -> list[str]:
    if term.kind == "entry" and term.parts[1].kind != "number":
        shown = term.parts[:1]
    else:
        shown = term.parts if term.is_call("dot") else ()
    names = [part for part in shown if part.kind == "name"]
    for name in names:
        if name.value == "n" or name.value[-1].isdigit():
            message = f"A vector cannot be called {name.value}"
            raise Fault(f"{message}. Choose a name other than n that ends in a letter.", name.at)
    return [name.value for name in names]


def _visit(term: Term, bound: set[str], found: Survey, limits: list[Term]) -> None:
    """Note positions, and gather the upper limits that no outer index sets."""
    parts = term.parts
    if term.kind == "number":
        return
    if term.kind == "name":
        stem, position = split_coordinate(term.value)
        if stem in found.vectors and position is not None:
            found.last = max(found.last, position)
    elif term.kind == "entry" and parts[0].value in found.vectors:
        if parts[1].kind == "number" and parts[1].value.is_Integer:
            found.last = max(found.last, int(parts[1].value))
        found.is_open |= "n" in parts[1].names()
    elif term.kind == "over":
        indices, conditions, entries, listed = range_of(term, bound, found.vectors)
        bound = bound | {*indices, *entries}
        found.is_open |= not indices
        for index in (name for name in indices if name not in listed or is_position(name, term)):
            _note_limits(Term("name", index), term, conditions, bound - {index}, found, limits)
        parts = parts[:1]
    elif term.kind == "list" and term.value in ("[", "("):
        found.length = len(parts)
    elif term.is_call("piecewise"):
        parts = tuple(part for pair in parts for part in pair.items())
    elif term.kind == "own":
        found.is_open, found.length = True, class_count(term.value) or found.length
    elif term.is_call(*OVER_CLASSES):
        found.is_open = True
    for part in parts:
        _visit(part, bound, found, limits)


def _note_limits(
    index: Term,
    over: Term,
    conditions: list[Term],
    others: set[str],
    found: Survey,
    limits: list[Term],
) -> None:
    pairs = [c.parts for c in conditions if c.is_call("<=", "<")]
    pairs += [c.parts[::-1] for c in conditions if c.is_call(">=", ">")]
    uppers = [high for low, high in pairs if low == index]
    if is_position(index.value, over):
        found.passed.update(_passed_letters(index, conditions))
        zeros = call("<=", number(0), index), call(">=", index, number(0))
        found.from_zero |= any(test in conditions for test in zeros)
        limits.extend(high for high in uppers if not others & {*high.names()})
    found.is_open |= not uppers
    takes_all = not found.from_zero and len(pairs) == len(conditions)
    if takes_all and (ahead := max(_offsets(index, over.parts[0]), default=0)):
        ends = (c.parts[1] for c in conditions if c.is_call("<=") and c.parts[0] == index)
        limits.extend(call("+", end, number(ahead)) for end in ends if end.kind == "number")


def _passed_letters(index: Term, conditions: list[Term]) -> Iterator[str]:
    """Yield the K of ``i > K`` or of ``i = K + 1``."""
    for test in (test for test in conditions if test.is_call("<", "<=", ">", ">=")):
        low, high = test.parts if test.is_call("<", "<=") else test.parts[::-1]
        is_past = test.is_call("<", ">") or (low.is_call("+") and number(1) in low.parts)
        yield from low.names() if high == index and is_past else ()


def _offsets(index: Term, body: Term) -> Iterator[int]:
    """Yield k for each subscript ``index + k``, which reaches past the upper limit."""
    for label in (term.parts[1] for term in body.walk() if term.kind == "entry"):
        if label.is_call("+") and len(label.parts) == 2 and index in label.parts:
            steps = (part.value for part in label.parts if part.kind == "number")
            yield from (int(step) for step in steps if step.is_Integer and step > 0)


def _read_limits(limits: list[Term], found: Survey) -> None:
    """A number as the upper limit counts the classes, and so does a letter where n is not used."""
    letters = {name for limit in limits for name in limit.names()}
    if len(letters) == 1 and "n" not in found.names:
        (letter,) = letters
        if (not found.is_open or letter.isupper()) and letter not in found.passed:
            found.count_name = letter
    found.is_open |= bool(letters)
    for limit in limits:
        ends = limit.parts if limit.is_call("+") else (limit,)
        if all(end.kind == "number" and end.value.is_Integer for end in ends):
            found.last = max(found.last, int(sum(end.value for end in ends)) + found.from_zero)
