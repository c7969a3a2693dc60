"""A target loss: finitely many reports, each with one loss for each label."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from symloss.errors import SymlossError
from symloss.exact.integers import Point, Rational, as_integers, dot, integer_array, product
from symloss.regret.envelope import Envelope, Vertex, envelope_of


@dataclass(frozen=True)
class LossTable:
    """The names of the reports, and their loss vectors."""

    reports: tuple[str, ...]
    rows: tuple[Point, ...]

    @property
    def labels(self) -> int:
        return len(self.rows[0])

    @cached_property
    def envelope(self) -> Envelope:
        return envelope_of(self.rows)

    @property
    def largest_regret(self) -> Fraction:
        """The constant C: the widest range of a column."""
        return max(max(column) - min(column) for column in zip(*self.rows, strict=True))

    def require_labels(self, count: int) -> None:
        """Raise unless a surrogate with ``count`` labels fits this target."""
        if count != self.labels:
            raise SymlossError(
                f"The target has {self.labels} labels and the surrogate has {count}. Give the "
                "target one column, and the surrogate one formula, for each label."
            )

    def regret(self, report: str, weights: Sequence[Rational]) -> Rational:
        """Return by how much the weighted loss of ``report`` exceeds the least."""
        risks = [dot(weights, row) for row in self.rows]
        return risks[self.reports.index(report)] - min(risks)

    def regret_table(self, vertices: Sequence[Vertex]) -> tuple[np.ndarray, int]:
        """Return each report's regret at the weights of each vertex, over one denominator."""
        matrix, scale = as_integers(self.rows)
        risks = product(matrix, integer_array([vertex.weights for vertex in vertices]).T)
        return risks - risks.min(axis=0), scale

    def regrets(self, vertices: Sequence[Vertex]) -> dict[str, dict[Vertex, Rational]]:
        """Return each report's regret at those vertices where it is not optimal."""
        table, scale = self.regret_table(vertices)
        exact = {gap: Fraction(gap, scale) for gap in np.unique(table).tolist()}
        return {
            report: {v: exact[gap] for v, gap in zip(vertices, row, strict=True) if gap}
            for report, row in zip(self.reports, table.tolist(), strict=True)
        }
