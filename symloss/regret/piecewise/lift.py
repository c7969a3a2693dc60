"""A convex piecewise-linear surrogate as a polyhedron, with one more variable for each maximum."""

from __future__ import annotations

from collections.abc import Sequence

from symloss.errors import TooLargeError
from symloss.exact.duality import Inequality
from symloss.exact.integers import Point, Rational, divided, primitive
from symloss.exact.simplex import Tableau
from symloss.regret.piecewise.forms import Form, Probe, Term

MAX_TABLE = 400_000
"""The most variables times inequalities that a surrogate's linear program may have."""


class Lift:
    """The points ``x = (u, t)`` at which each ``t`` is at least every piece of its maximum.

    Each loss is linear in ``x``, and least over ``t`` where it equals its formula. Labels share
    their maxima, and sums of maxima are never multiplied out.
    """

    def __init__(self, losses: Sequence[Form], dimension: int) -> None:
        self.dimension = dimension
        self._columns: dict[Term, int] = {}
        for loss in losses:
            self._number_terms(loss)
        self.size = dimension + len(self._columns)
        self._check_size()
        self.inequalities = tuple(
            Inequality(primitive(self._row(Form((), {term: 1}) - piece)))
            for term in self._columns
            for piece in term.pieces
        )
        self._losses = [
            [(column, entry) for column, entry in enumerate(self._row(loss)) if entry]
            for loss in losses
        ]

    def cost(self, weights: Sequence[Rational]) -> list[Rational]:
        """Return the weighted sum of the losses, as coefficients of ``(1, x)``."""
        total: list[Rational] = [0] * (self.size + 1)
        for weight, loss in zip(weights, self._losses, strict=True):
            if weight:
                for column, entry in loss:
                    total[column] += weight * entry
        return total

    def losses_at(self, u: Point) -> Point:
        """Return the loss vector of a report, working each maximum out once."""
        whole = primitive((1, *u))
        probe = Probe(whole)
        x = (*whole, *(term.at(probe)[0] for term in self._columns))
        totals = (sum([entry * x[column] for column, entry in loss]) for loss in self._losses)
        return divided(totals, whole[0])

    def tableau(self) -> Tableau:
        """Return a new tableau for the polyhedron."""
        return Tableau(self.size, self.inequalities)

    def _number_terms(self, form: Form) -> None:
        for term in form.terms:
            if term not in self._columns:
                for piece in term.pieces:
                    self._number_terms(piece)
                self._columns[term] = self.dimension + 1 + len(self._columns)

    def _row(self, form: Form) -> list[Rational]:
        row = [*form.linear, *[0] * (self.size + 1 - len(form.linear))]
        for term, weight in form.terms.items():
            row[self._columns[term]] = weight
        return row

    def _check_size(self) -> None:
        rows = sum(len(term.pieces) for term in self._columns)
        if rows * self.size > MAX_TABLE:
            raise TooLargeError(
                f"The surrogate's linear program has {self.size} variables and {rows} "
                f"inequalities, and the limit on their product is {MAX_TABLE}. Use fewer labels, "
                "or raise symloss.regret.piecewise.lift.MAX_TABLE."
            )
