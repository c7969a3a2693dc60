"""The loss of each row of a table of forecasts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from symloss.errors import SymlossError
from symloss.integrations.labels import MISSING, as_array, columns_of

SUM_TOLERANCE = 1e-5
"""How far a row's sum may be from 1: enough for float32 rounding, even after a cast to float64."""


def row_losses(
    loss: Callable[..., np.ndarray],
    outcomes: np.ndarray,
    forecasts: np.ndarray,
    labels: Sequence[Any] | None,
    first_row: int = 0,
) -> np.ndarray:
    """Return one loss a row, and nan where the outcome or the forecast is missing.

    A 1-D ``forecasts`` holds lone probabilities, and a 2-D ``outcomes`` soft labels.
    """
    lone = forecasts.ndim == 1
    forecasts, missing = _distributions(forecasts, "forecast", first_row)
    if outcomes.ndim == 2 or (lone and labels is None and _is_fractional(outcomes)):
        truths, unknown = _distributions(as_numbers(outcomes, "y_true"), "soft label", first_row)
        losses = weighted(loss(forecasts), truths).sum(axis=-1)
    else:
        columns = columns_of(outcomes, labels, forecasts.shape[-1], first_row)
        unknown = columns == MISSING
        losses = loss(forecasts, np.where(unknown, 0, columns) if unknown.any() else columns)
    missing = missing | unknown
    return np.where(missing, np.nan, losses) if missing.any() else losses


def weighted(losses: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Multiply, such that an infinite loss of weight 0 counts for nothing."""
    return np.where(np.isinf(losses) & (weights == 0), 0, losses) * weights


def checked_weights(weights: np.ndarray, first_row: int = 0) -> np.ndarray:
    """Return ``weights``, if none is negative or infinite."""
    if (bad := (weights < 0) | np.isinf(weights)).any():
        row = int(bad.argmax())
        raise SymlossError(
            f"The weight of row {first_row + row} is {weights[row]}. Weights are finite and >= 0."
        )
    # Sums of half-precision weights would soon overflow.
    return weights.astype(np.result_type(weights, np.float32), copy=False)


def as_numbers(values: Any, name: str) -> np.ndarray:
    """Return an array of floats, with nan for what is missing. Floats keep their precision."""
    array = as_array(values, name)
    if array.dtype.kind == "f":
        return array
    if array.dtype.kind != "c":
        with suppress(TypeError, ValueError, OverflowError):
            return array.astype(float)
    raise SymlossError(f"{name} must hold real numbers, in rows of equal length.")


def _is_fractional(outcomes: np.ndarray) -> bool:
    return outcomes.dtype.kind == "f" and bool(((outcomes > 0) & (outcomes < 1)).any())


def _distributions(rows: np.ndarray, name: str, first_row: int) -> tuple[np.ndarray, np.ndarray]:
    """Check rows of probabilities. Return them with the missing ones made uniform, and a mask."""
    if rows.ndim == 1:
        rows = np.stack([1 - rows, rows], axis=-1)
    n = rows.shape[-1]
    tolerance = max(SUM_TOLERANCE, 4 * float(np.finfo(rows.dtype).eps))
    with np.errstate(invalid="ignore", over="ignore"):
        totals = rows @ np.ones(n, rows.dtype)
    if np.abs(totals - 1).max(initial=0) <= tolerance and rows.min(initial=0) >= 0:
        return rows, np.zeros(1, bool)
    missing = np.isnan(rows).any(axis=-1)
    negative = np.any(rows < 0, axis=1)
    if (bad := negative | ~(missing | (np.abs(totals - 1) <= tolerance))).any():
        row = int(bad.argmax())
        fault = (
            "holds a negative probability" if min(rows[row]) < 0 else f"sums to {totals[row]:.8g}"
        )
        raise SymlossError(
            f"The {name} in row {first_row + row}, {rows[row]}, {fault}. "
            "Each row must be a probability distribution."
        )
    return np.where(missing[:, None], 1 / n, rows), missing
