"""Outcomes as people hold them, as column numbers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from symloss.errors import SymlossError

MISSING = -1
"""The column number of an outcome that is not known."""


def as_outcomes(y: Any) -> np.ndarray:
    """Return outcomes as an array in which a missing one is nan, or ``None`` among objects."""
    if hasattr(y, "isna"):  # pandas, whose NA cannot be compared.
        missing = np.asarray(y.isna())
        values = np.asarray(y)
    elif isinstance(y, np.ma.MaskedArray):
        missing, values = np.ma.getmaskarray(y), y.data
    else:
        values = np.asarray(y)
        # Among strings, numpy would turn a nan into the label "nan".
        if values.dtype.kind == "U" and not isinstance(y, np.ndarray):
            values = np.asarray(y, dtype=object)
        missing = np.asarray(values != values) if values.dtype == object else np.zeros(1, bool)
    if missing.any() and values.dtype.kind != "f":
        values = np.where(missing, np.array(None), values.astype(object))
    elif missing.any():
        values = np.where(missing, np.nan, values)
    if values.dtype == object and all(isinstance(v, _NUMBERS) or v is None for v in values.flat):
        return values.astype(float)
    return values


_SAMPLE = 1000
_NUMBERS = int | float | np.number | np.bool_


def distinct(outcomes: np.ndarray) -> set[Any]:
    """Return the labels that occur."""
    if outcomes.dtype == object:
        found = set(outcomes.flat)
    else:  # A sample holds the common labels, and sorting the few others is quick.
        common = np.unique(outcomes.ravel()[:: outcomes.size // _SAMPLE + 1])
        found = {*common.tolist(), *outcomes[_places(outcomes, common) == MISSING].tolist()}
    return {label for label in found if label is not None and label == label}


def _places(outcomes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return each outcome's position among ``labels``, or ``MISSING``."""
    if not len(labels):
        return np.full(outcomes.shape, MISSING)
    order = np.argsort(labels)
    places = order.take(np.searchsorted(labels[order], outcomes), mode="clip")
    return np.where(labels[places] == outcomes, places, MISSING)


def default_labels(outcomes: np.ndarray, n: int, known: Sequence[Any] = ()) -> Sequence[Any] | None:
    """Return the labels in sorted order, or ``None`` if the outcomes are column numbers."""
    if outcomes.dtype.kind in "biuf":
        return None
    found = set(known) if len(known) == n else distinct(outcomes)
    if len(found) != n:
        raise SymlossError(
            f"There are {n} classes, but the outcomes hold {len(found)} distinct labels. "
            "Pass labels=[...], in the order of the columns."
        )
    try:
        return sorted(found)
    except TypeError:
        raise SymlossError("Labels of mixed types have no order. Pass labels=[...].") from None


def columns_of(
    outcomes: np.ndarray, labels: Sequence[Any] | None, n: int, first_row: int = 0
) -> np.ndarray:
    """Return each outcome's column, or ``MISSING``."""
    if labels is None:
        valid = (outcomes >= 0) & (outcomes < n)
        if outcomes.dtype.kind == "f":
            valid &= outcomes == np.floor(outcomes)
        if valid.all():
            return outcomes.astype(np.intp, copy=False)
        columns = np.where(valid, outcomes, MISSING).astype(np.intp)
        expected = f"a column number from 0 to {n - 1}. For other labels, pass labels=[...]"
    else:
        position = {label: column for column, label in enumerate(labels)}
        if not len(position) == len(labels) == n:
            raise SymlossError(f"labels must name each of the {n} classes once, not {labels}.")
        if outcomes.dtype.kind == "U" and all(isinstance(label, str) for label in labels):
            columns = _places(outcomes, np.array(labels))
        else:
            lookups = (position.get(label, MISSING) for label in outcomes.tolist())
            columns = np.fromiter(lookups, np.intp, len(outcomes))
        expected = f"one of {list(labels)}"
    for row in np.flatnonzero(columns == MISSING):
        if (label := outcomes.item(row)) is not None and label == label:
            raise SymlossError(
                f"The outcome in row {first_row + row} is {label!r}, not {expected}."
            )
    return columns
