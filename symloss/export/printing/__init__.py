"""Formulas as a paper would print them, in plain text and in LaTeX."""

from symloss.export.printing.escaping import latex_words
from symloss.export.printing.formulas import (
    expression_latex,
    expression_text,
    labelled_latex,
    rules_latex,
    to_latex,
    to_text,
)

__all__ = [
    "expression_latex",
    "expression_text",
    "labelled_latex",
    "latex_words",
    "rules_latex",
    "to_latex",
    "to_text",
]
