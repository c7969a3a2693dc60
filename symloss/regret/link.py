"""A link: ordered rules that turn a surrogate's report into a target's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from symloss.errors import SymlossError
from symloss.exact.integers import Point
from symloss.regret.piecewise.conditions import AllOf, Condition
from symloss.regret.piecewise.forms import Probe


class Rule(NamedTuple):
    """The report to give where the condition holds, unless an earlier rule's does."""

    report: str
    condition: Condition


@dataclass(frozen=True, eq=False)
class RuleList:
    """Rules that between them cover every point."""

    rules: tuple[Rule, ...]
    dimension: int
    """The largest number of a coordinate that the rules use."""
    hard_points: tuple[Point, ...] = ()
    """Where the link is known to be at its worst. They only shorten a search."""

    @cached_property
    def regions(self) -> tuple[Condition, ...]:
        """For each rule, a set that gets its report and holds every point that the rule decides."""
        return tuple(
            AllOf([own, *(rival.negation for other, rival in self.rules[:k] if other != report)])
            for k, (report, own) in enumerate(self.rules)
        )

    def report_at(self, probe: Probe) -> str:
        """Return the report that a point links to."""
        return next(report for report, condition in self.rules if condition.holds(probe))

    def require_fit(self, reports: Sequence[str], dimension: int) -> None:
        """Raise unless the rules use only these reports, and this many coordinates."""
        for report, _ in self.rules:
            if report not in reports:
                raise SymlossError(
                    f"The link names the report {report!r}, which the target does not have. "
                    f"Its reports are {', '.join(map(repr, reports))}."
                )
        if self.dimension > dimension:
            raise SymlossError(
                f"The link uses u{self.dimension}, but the surrogate's last coordinate is "
                f"u{dimension}. If the surrogate ignores the rest, give it "
                f"dimension={self.dimension}."
            )
