"""A LaTeX table of several losses."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from symloss.algebra.definition import Definition
from symloss.api.loss import Loss
from symloss.errors import SymlossError
from symloss.export.printing.formulas import definition_of
from symloss.export.printing.table import table_latex

_COLUMNS: dict[str, Callable[[Loss], Definition]] = {
    "risk": lambda loss: loss.risk._definition,
    "loss": lambda loss: loss.formula._definition,
    "normalisation": lambda loss: definition_of(loss.normalisation),
    "antipolar": lambda loss: loss.antipolar().homogenised._definition,
    "weight": lambda loss: loss.weight._definition,
    "regret": lambda loss: loss.regret._definition,
}


def latex_table(
    losses: Mapping[str, Loss] | Iterable[Loss],
    columns: Sequence[str] = ("risk", "loss", "normalisation"),
    *,
    width: float | str = "page",
    symbols: Mapping[str, str] | None = None,
) -> str:
    """Return a ``tabular`` with a row for each loss. The keys of a mapping name the rows.

    The columns may also be ``"antipolar"``, ``"weight"`` and ``"regret"``.
    """
    if isinstance(losses, Mapping):
        named = {str(name): loss for name, loss in losses.items()}
    else:
        listed = losses if isinstance(losses, Iterable) else [losses]
        named = {str(number): loss for number, loss in enumerate(listed, start=1)}
    if not named or not all(isinstance(loss, Loss) for loss in named.values()):
        raise SymlossError('A table needs losses, as in {"Brier": sl.brier()} or [sl.brier()].')
    headings: list[Any] = list(columns) if isinstance(columns, list | tuple) else [columns]
    if not headings or not all(isinstance(name, str) and name in _COLUMNS for name in headings):
        raise SymlossError(f"Choose columns from {', '.join(_COLUMNS)}. Got {columns!r}.")
    rows = {name: [_COLUMNS[heading](loss) for heading in headings] for name, loss in named.items()}
    return table_latex(headings, rows, width, symbols)
