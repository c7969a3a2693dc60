"""Outcomes as people hold them, as column numbers."""

from __future__ import annotations

import sys
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from symloss.errors import SymlossError

MISSING = -1
"""The column number of an outcome that is not known."""

_SAMPLE = 1000
_NUMBERS = int | float | np.number | np.bool_


def as_array(given: Any, name: str) -> np.ndarray:
    """Return a plain array, in which a missing entry is nan, or ``None`` among objects."""
    try:
        values = np.asarray(given.toarray() if hasattr(given, "toarray") else given)
        # Among strings, numpy would turn a nan into the label "nan".
        if values.dtype.kind == "U" and not isinstance(given, np.ndarray):
            values = np.asarray(given, dtype=object)
        missing = np.ma.getmask(given) if np.ma.isMA(given) else False
        if values.dtype.kind in "OmM":
            # pandas' NA cannot be compared, and occurs only once pandas is loaded.
            pandas = sys.modules.get("pandas")
            missing = missing | (pandas.isna(values) if pandas else values != values)
    except (TypeError, ValueError, RuntimeError) as error:
        raise SymlossError(f"{name} must be an array, with rows of equal length. {error}") from None
    if not np.any(missing):
        return values
    if values.dtype.kind == "f":
        return np.where(missing, np.nan, values)
    return np.where(missing, np.array(None), values.astype(object))


def as_outcomes(y: Any) -> np.ndarray:
    """Return outcomes as such an array, of floats if they are all numbers."""
    values = as_array(y, "y_true")
    if values.dtype != object:
        return values
    kinds = set(map(type, values.flat))
    if all(issubclass(kind, _NUMBERS | None) for kind in kinds):
        return values.astype(float)
    if unfit := sorted(kind.__name__ for kind in kinds if not issubclass(kind, Hashable)):
        raise SymlossError(f"y_true must hold labels or numbers, and not a {unfit[0]}.")
    return values


def as_labels(labels: Any) -> list[Any]:
    """Return the labels of the columns, as Python's own objects."""
    if isinstance(labels, Iterable) and not isinstance(labels, str | set | frozenset):
        listed = np.asarray(labels, dtype=object).tolist()
        listed = listed if isinstance(listed, list) else list(labels)
        if all(isinstance(label, Hashable) for label in listed):
            return listed
    raise SymlossError(f"labels must be a list, in the order of the columns, not {labels!r}.")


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
        raise SymlossError("These labels have no order. Pass labels=[...].") from None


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
