"""The record that every operation on losses takes and returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from sympy import Expr, S
from sympy.logic.boolalg import Boolean

from symloss.algebra.given import Given, in_words

Operation = Literal["antipolar", "combination", "normalised", "shifted", "m_sum", "dual_m_sum"]


@dataclass(frozen=True)
class Properness:
    """Why a loss is proper, which is to say why its Bayes risk is concave."""

    status: Literal["proved", "checked"]
    """``"checked"`` means that a search found no fault, and that there is no proof."""
    strict: bool | None
    """Whether the honest report is the only best one; ``None`` if that is not decided."""
    reason: str
    condition: Boolean = S.true
    """What the parameters must satisfy for the verdict to hold."""

    @property
    def summary(self) -> str:
        """The verdict in words, with its condition."""
        kind = {True: "strictly proper", False: "proper, not strictly", None: "proper"}[self.strict]
        return kind if self.condition is S.true else f"{kind} for {in_words(self.condition)}"

    def __str__(self) -> str:
        return f"{self.summary} ({self.status}): {self.reason}"


@dataclass(frozen=True)
class Step:
    """One line of a derivation: the rule that was used, and what it gave."""

    rule: str
    """A sentence in plain text, which names its theorem."""
    name: str = ""
    """The left side, spelt as for ``Named``; empty if the step has no formula."""
    expr: Expr | None = None


@dataclass(frozen=True)
class Origin:
    """The operation or the source that made a risk, so that a substitution can run it again."""

    operation: Operation | Literal["set", "norm", "weight"]
    parts: tuple[Risk, ...]
    """The risks that it took. For an M-sum or its dual, the outer risk comes first."""
    arguments: tuple[Expr, ...] = ()
    antipolar: Risk | None = None
    """The antipolar of the result, if the operation went by way of it."""


@dataclass(frozen=True)
class Risk:
    """A concave Bayes risk. Two are equal when their formulas and assumptions are."""

    expr: Expr
    """Its value at ``P``, inside the simplex."""
    declared: Given
    """The number of classes, and the conditions that the user stated."""
    properness: Properness = field(compare=False)
    loss: Expr | None = field(default=None, compare=False)
    """The loss vector at ``P``, where the operation knows a better form than differentiation."""
    homogeneous: bool = field(default=False, compare=False)
    """Whether ``expr`` and ``loss`` hold as written off the simplex too, as an antipolar's do."""
    origin: Origin | None = field(default=None, compare=False)
    steps: tuple[Step, ...] = field(default=(), compare=False)

    @property
    def n(self) -> int | None:
        return self.declared.n

    @property
    def given(self) -> Given:
        """All that may be assumed: the stated conditions, and those that properness needs."""
        return self.declared.also(self.properness.condition)

    @property
    def is_antipolar(self) -> bool:
        """Whether it was made as the antipolar of another risk."""
        return self.origin is not None and self.origin.operation == "antipolar"

    @property
    def letter(self) -> str:
        """The letter of its argument: an antipolar takes loss vectors x."""
        return "x" if self.is_antipolar else "p"
