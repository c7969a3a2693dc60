"""The risk of finitely many loss vectors."""

from __future__ import annotations

from collections.abc import Sequence

from sympy import Add, Expr

from symloss.algebra.given import Given
from symloss.errors import SymlossError
from symloss.geometry.derive import standard_form
from symloss.geometry.risk import Properness, Risk, Step
from symloss.nodes import Minimum, P


def risk_of_matrix(rows: Sequence[Sequence[Expr]], given: Given) -> Risk:
    """Return the least expected loss of the rows."""
    n = len(rows[0]) if rows else 0
    if n < 2:
        raise SymlossError("A matrix needs a row or more, with a column for each of 2+ classes.")
    for number, row in enumerate(rows, start=1):
        if len(row) != n:
            raise SymlossError(
                f"The matrix is ragged: row {number} has {len(row)} entries and row 1 has {n}. "
                "Give every report one loss for each class."
            )
    given, p = Given(n, given.condition), P.coordinates(n)
    expected = (Add(*(x * q for x, q in zip(row, p, strict=True))) for row in rows)
    expr = standard_form(given.sized(Minimum(*expected)), given)
    verdict = Properness("proved", False, "the risk is a minimum of linear functions")
    step = Step("The Bayes risk is the least expected loss of a row.", "L", expr)
    return Risk(expr, given, verdict, steps=(step,))
