"""Making a loss from something other than its Bayes risk."""

from __future__ import annotations

from typing import Any

from symloss.algebra.given import Given
from symloss.api.loss import Loss
from symloss.geometry.sources.matrix import risk_of_matrix
from symloss.reading import read_condition, read_matrix


def from_matrix(rows: Any, *, where: Any = None) -> Loss:
    """Return the proper loss that takes the best of finitely many reports, one for each row."""
    given = Given(None, read_condition(True if where is None else where))
    return Loss(risk_of_matrix(read_matrix(rows), given))
