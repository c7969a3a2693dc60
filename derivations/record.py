"""What a derivation returns: claims that set derived values beside published ones."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from comparison import Sample, agree, is_vector
from sympy import Expr, Interval, N, oo

LONGEST_EXACT_NUMBER = 40
"""A number with a longer formula is shown as a decimal. It is still compared exactly."""


@dataclass(frozen=True)
class Claim:
    """A value from symloss, with the value in our copy of the paper, or our own, or both.

    Giving both says that we differ from the paper. An interval stands for any number in it.
    """

    subject: str
    derived: Any
    published: Any = None
    ours: Any = None
    at: Sequence[Sample] = ({},)
    """Where formulas are compared: values for their arguments and parameters."""
    tolerance: float = 1e-25

    def matches(self, stated: Any) -> bool:
        """Whether the derived value is ``stated`` at every sample."""
        return all(agree(self.derived, stated, sample, self.tolerance) for sample in self.at)

    @property
    def verdict(self) -> str:
        """``agrees`` or ``differs``; ``ours`` if nothing is published; ``FAILS`` if unforeseen."""
        if self.ours is None:
            return "agrees" if self.matches(self.published) else "FAILS"
        if not self.matches(self.ours):
            return "FAILS"
        if self.published is None:
            return "ours"
        return "FAILS" if self.matches(self.published) else "differs"

    @property
    def stated(self) -> Any:
        """The value to show beside the derived one."""
        return self.ours if self.published is None else self.published


class Figure:
    """A caption, and for each panel a function that draws on the axes it is given."""

    def __init__(self, caption: str, *panels: Callable[[Any], Any]) -> None:
        self.caption, self.panels = caption, panels


@dataclass(frozen=True)
class Derivation:
    """A published result and its check. All prose is LaTeX, with maths between dollar signs."""

    title: str
    source: str
    statement: str
    claims: Sequence[Claim]
    displays: Mapping[str, Any] = field(default_factory=dict)
    """Formulas to show in full, under their captions."""
    figures: Sequence[Figure] = ()

    def __str__(self) -> str:
        lines = [self.title, self.source, "", textwrap.fill(_plain(self.statement), 100)]
        for caption, formula in self.displays.items():
            lines += ["", _plain(caption), textwrap.indent(repr(formula), "    ")]
        for claim in self.claims:
            origin = "ours" if claim.published is None else "our copy"
            lines += ["", f"[{claim.verdict}] {_plain(claim.subject)}"]
            lines += [_labelled("derived", claim.derived), _labelled(origin, claim.stated)]
        return "\n".join(lines)


def at_least(bound: Any) -> Interval:
    """Return the numbers from ``bound`` upward."""
    return Interval(bound, oo)


def at_most(bound: Any) -> Interval:
    """Return the numbers up to ``bound``."""
    return Interval(-oo, bound)


def shortened(value: Any) -> Any:
    """Return ``value``, or a decimal for it if it is a number with a long formula."""
    is_number = isinstance(value, Expr) and not value.free_symbols
    return N(value, 6) if is_number and len(str(value)) > LONGEST_EXACT_NUMBER else value


def _text(value: Any) -> str:
    if is_vector(value):
        return f"({', '.join(map(_text, value))})"
    if isinstance(value, Interval):
        return f"at least {value.start}" if value.end == oo else f"at most {value.end}"
    return str(shortened(value))


def _labelled(label: str, value: Any) -> str:
    return f"    {label:<10}" + _text(value).replace("\n", "\n" + " " * 14)


def _plain(prose: str) -> str:
    words = " ".join(prose.split()).replace(r"\langle ", "<").replace(r"\rangle", ">")
    return re.sub(r"[$\\{}]", "", words.replace("^*", "*"))
