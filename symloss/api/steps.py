"""The derivation that made a loss, its normalisation and its antipolar, line by line."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from symloss.algebra.definition import Argument, Definition, Domain
from symloss.errors import SymlossError
from symloss.export.printing.prose import Line, Sections, prose_latex, prose_text
from symloss.geometry.antipolar import antipolar
from symloss.geometry.derive import derivation_steps
from symloss.geometry.normalise import normalisation
from symloss.geometry.peak import maximum
from symloss.geometry.risk import Risk, Step
from symloss.nodes import P, V, X, depends_on, is_vector

_NOTEBOOK_WIDTH = 480
_VECTORS = ("ell", "g", "q")
"""The steps whose formula has a value for each class, even where these are all equal."""


@dataclass(frozen=True, repr=False)
class Steps:
    """A derivation. Print it, show it in a notebook, or iterate over its ``Line``s."""

    sections: Sections

    def latex(
        self,
        *,
        width: float | str = "page",
        symbols: Mapping[str, str] | None = None,
        paragraphs: bool = False,
    ) -> str:
        """Return the body of a display; or ``paragraphs`` of text, which can span pages."""
        return prose_latex(self.sections, width, symbols, paragraphs=paragraphs)

    def __iter__(self) -> Iterator[Line]:
        return (line for lines in self.sections.values() for line in lines)

    def __len__(self) -> int:
        return sum(map(len, self.sections.values()))

    def __repr__(self) -> str:
        return prose_text(self.sections)

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {self.latex(width=_NOTEBOOK_WIDTH)}$"


def steps_of(risk: Risk) -> Steps:
    """Run the derivations of ``risk``, and return what they did."""
    return Steps(
        {
            "Loss": _loss_lines(risk),
            "Properness": [Line(_verdict(risk))],
            "Normalisation": _unless_refused(_normalisation_lines, risk),
            "Antipolar": _unless_refused(_antipolar_lines, risk),
        }
    )


def _loss_lines(risk: Risk) -> list[Line]:
    # The operation that made the risk may have ended on the formula that the derivation starts on.
    made = {step.expr for step in risk.steps}
    steps = derivation_steps(risk)
    return [
        _line(step, risk)
        for step in steps
        if step in risk.steps or step.expr not in made or step.name == "ell"
    ]


def _verdict(risk: Risk) -> str:
    found = risk.properness
    status = "Proved" if found.status == "proved" else "Checked by a search, but not proved, to be"
    reason = found.reason.rstrip(".")
    return f"{status} {found.summary}. {reason[:1].upper()}{reason[1:]}."


def _normalisation_lines(risk: Risk) -> list[Line]:
    constant = normalisation(risk)
    *search, last = maximum(risk).steps
    return [_line(step, risk) for step in (*search, Step(last.rule, last.name, constant))]


def _antipolar_lines(risk: Risk) -> list[Line]:
    dual = antipolar(risk)
    steps = dual.steps
    if risk.is_antipolar:
        steps = (Step("The antipolar of an antipolar is the first risk.", "rho", dual.expr),)
    return [
        _line(replace(step, name="rho*") if step.name == "rho" else step, dual) for step in steps
    ]


def _unless_refused(lines: Callable[[Risk], list[Line]], risk: Risk) -> list[Line]:
    try:
        return lines(risk)
    except SymlossError as refusal:
        return [Line(str(refusal))]


def _line(step: Step, risk: Risk) -> Line:
    if step.expr is None:
        return Line(step.rule)
    arguments = (
        Argument(P, Domain.SIMPLEX, risk.letter),
        Argument(X, Domain.ORTHANT, "x"),
        Argument(V, Domain.SCORES, "v"),
    )
    used = tuple(argument for argument in arguments if depends_on(step.expr, argument.symbol))
    per_class = step.name in _VECTORS or is_vector(step.expr)
    return Line(step.rule, Definition(step.name, step.expr, used, risk.given, per_class), step.name)
