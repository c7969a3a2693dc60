"""A proof that a function is concave: its steps, and where the function can be flat."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from sympy import Basic, Expr, Float, preorder_traversal

from symloss.nodes import Binder, Stack, is_vector, subexpressions, symbols_of, write_out

_MOST_STEPS_TOLD = 5
_MOST_NODES_SHOWN = 70
_MOST_DIGITS_SHOWN = 100
_LONGEST_DENOMINATOR = 10**6

Step = tuple[Any, ...]
"""A template for ``str.format``, and its arguments. Printing is slow, so it is left till last."""

EVIDENT = "{} is concave"
"""The template of a step that needs no reason."""


@dataclass(frozen=True)
class Proof:
    """Along a segment on which the function is affine, each pin is constant, and the entries of
    each ray keep their proportions. So enough of them make it strictly concave.
    """

    steps: tuple[Step, ...] = ()
    pins: frozenset[Expr] = frozenset()
    rays: frozenset[tuple[Expr, ...]] = frozenset()
    tight: bool = True
    """Whether the converse holds too, for the short segments around almost any point."""

    @classmethod
    def of_sum(cls, parts: Iterable[Proof]) -> Proof:
        """Join the proofs of the terms of a sum, which is affine just where they all are."""
        parts = list(parts)
        return cls(
            tuple(step for part in parts for step in part.steps),
            frozenset().union(*(part.pins for part in parts)),
            frozenset().union(*(part.rays for part in parts)),
            all(part.tight for part in parts),
        )

    def supporting(self, *steps: Step) -> Proof:
        """Return this proof after steps that state its conclusion, less what is then evident."""
        return replace(self, steps=(*steps, *(s for s in self.steps if s[0] != EVIDENT)))

    def then(self, template: str, *args: Any) -> Proof:
        """Return this proof with one more step."""
        return replace(self, steps=(*self.steps, (template, *args)))

    def loosened(self) -> Proof:
        """Return this proof without its claim about the converse."""
        return replace(self, tight=False)

    def unpinned(self) -> Proof:
        """Return this proof for a function that may be flat in more directions."""
        return Proof(self.steps, tight=self.tight and not (self.pins or self.rays))

    def told(self) -> str:
        """Return the steps as clauses of one sentence."""
        steps = list(dict.fromkeys(self.steps))
        evident = [step[1] for step in steps if step[0] == EVIDENT]
        if len(evident) > 1:
            terms = ("{} and {} are", *evident) if len(evident) == 2 else ("each square term is",)
            steps = [(f"{terms[0]} concave", *terms[1:]), *(s for s in steps if s[0] != EVIDENT)]
        if len(steps) > _MOST_STEPS_TOLD:
            steps[_MOST_STEPS_TOLD - 3 : -1] = [("the other terms go likewise",)]
        return "; ".join(template.format(*map(shown, args)) for template, *args in steps)


def every(attempts: Iterable[Proof | None]) -> list[Proof] | None:
    """Return the proofs, or ``None`` as soon as one is missing."""
    proofs = []
    for proof in attempts:
        if proof is None:
            return None
        proofs.append(proof)
    return proofs


def is_legible(expr: Basic) -> bool:
    """Say whether an expression is short and plain enough to quote in a sentence."""
    nodes = list(islice(preorder_traversal(expr), _MOST_NODES_SHOWN))
    digits = sum(len(str(node)) for node in nodes if node.is_Rational)
    is_short = len(nodes) < _MOST_NODES_SHOWN and digits < _MOST_DIGITS_SHOWN
    return is_short and not any(isinstance(node, Binder) for node in nodes)


def shown(value: Any) -> str:
    """Return an expression as text, or words for it if it is long. Tuples are intervals."""
    if isinstance(value, tuple):
        low, high = (Float(e, 6) if getattr(e, "q", 1) > _LONGEST_DENOMINATOR else e for e in value)
        return f"({low}, {high})"
    if not isinstance(value, Basic):
        return str(value)
    if not is_legible(value):
        return "a long expression"
    stack = next((node for node in subexpressions(value) if isinstance(node, Stack)), None)
    if stack is not None and not is_vector(value):
        value = write_out(value, len(stack.args))
    # Our own variables end in an underscore, which is needed only if a parameter has the name.
    names, text = {symbol.name for symbol in symbols_of(value)}, str(value).replace("**", "^")
    return re.sub(r"\b(\w+)_\b", lambda name: name[0] if name[1] in names else name[1], text)
