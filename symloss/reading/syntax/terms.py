"""The syntax tree that text, LaTeX and sympy expressions all become."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from sympy import Basic, Integer

from symloss.reading.faults import MAX_NESTING, NOWHERE, too_deep


@dataclass(slots=True, unsafe_hash=True)
class Term:
    """A node of the tree. Two are equal if they say the same, wherever they stand.

    =========  =================  ==================================================
    kind       value              parts
    =========  =================  ==================================================
    number     a sympy constant
    name       the name
    entry                         a vector, and a position
    call       a function's name  its arguments; operators are functions too
    over       sum, prod, ...     the body, then what is said of the indices
    list       its bracket        the items
    own        one of our nodes   the names in it
    dots
    =========  =================  ==================================================
    """

    kind: str
    value: Any = None
    parts: tuple[Term, ...] = ()
    at: int = field(default=NOWHERE, compare=False)
    depth: int = field(init=False, compare=False)

    def __post_init__(self) -> None:
        self.depth = 1 + max([part.depth for part in self.parts]) if self.parts else 0
        if self.depth > MAX_NESTING:
            raise too_deep(self.at)

    def is_call(self, *names: str) -> bool:
        return self.kind == "call" and self.value in names

    def walk(self, *, into_sums: bool = True) -> Iterator[Term]:
        """Yield this term and all inside it, from left to right."""
        pending = [self]
        while pending:
            term = pending.pop()
            yield term
            if term.parts and (into_sums or term.kind != "over"):
                pending.extend(reversed(term.parts))

    def names(self) -> list[str]:
        """Return the names inside, from left to right, with repeats."""
        return [term.value for term in self.walk() if term.kind == "name"]

    def free_names(self) -> set[str]:
        """Return the names inside, less the indices that an aggregate inside declares."""
        found = {self.value} if self.kind == "name" else set()
        found = found.union(*(part.free_names() for part in self.parts))
        said = self.parts[1:] if self.kind == "over" else ()
        declared = (term.parts[0] if term.is_call("=", "in") else term for term in said)
        return found - {term.value for term in declared if term.kind == "name"}

    def subscripts(self, *, into_sums: bool = True) -> list[str]:
        """Return the distinct names that stand in subscripts, from left to right."""
        entries = (term for term in self.walk(into_sums=into_sums) if term.kind == "entry")
        return list(dict.fromkeys(name for term in entries for name in term.parts[1].names()))

    def replaced(self, parts: Mapping[Term, Term]) -> Term:
        """Return this with other terms in place of some."""
        inner = (part.replaced(parts) for part in self.parts)
        return parts.get(self) or Term(self.kind, self.value, tuple(inner), self.at)

    def items(self) -> tuple[Term, ...]:
        """Return the items of a list. Any other term is its own only item."""
        return self.parts if self.kind == "list" else (self,)


def call(function: str, *arguments: Term, at: int | None = None) -> Term:
    return Term("call", function, arguments, arguments[0].at if at is None else at)


def number(value: Basic | int, at: int = NOWHERE) -> Term:
    return Term("number", value if isinstance(value, Basic) else Integer(value), at=at)
