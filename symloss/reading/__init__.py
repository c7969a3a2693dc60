"""Text, LaTeX and users' sympy expressions, to nodes. Nothing that is read is run as code."""

from symloss.reading.faults import require_short_curve
from symloss.reading.formulas import (
    read_class_count,
    read_condition,
    read_formula,
    read_risk,
    read_with_condition,
    read_with_given,
)
from symloss.reading.numbers import is_sequence, read_matrix, read_number, read_vector

__all__ = [
    "is_sequence",
    "read_class_count",
    "read_condition",
    "read_formula",
    "read_matrix",
    "read_number",
    "read_risk",
    "read_vector",
    "read_with_condition",
    "read_with_given",
    "require_short_curve",
]
