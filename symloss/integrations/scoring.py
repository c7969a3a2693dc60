"""Score forecasts against outcomes, held as lists, arrays, pandas, xarray or dask."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from symloss.errors import SymlossError
from symloss.integrations.labels import as_labels, as_outcomes, default_labels, distinct
from symloss.integrations.rows import as_numbers, checked_weights, row_losses, weighted
from symloss.optional import require

REDUCTIONS = ("mean", "sum", "none")


def score(
    loss: Callable[..., np.ndarray],
    y_true: Any,
    y_prob: Any,
    labels: Sequence[Any] | None,
    sample_weight: Any,
    reduction: str,
    skip_nan: bool,
) -> Any:
    """Return the reduced loss of the forecasts; a dask array if any input is lazy."""
    if reduction not in REDUCTIONS:
        raise SymlossError(f"reduction is {reduction!r}. It may be one of {REDUCTIONS}.")
    y_prob, sample_weight = _lined_up(y_true, y_prob, sample_weight)
    names, true_names = _column_names(y_prob), _column_names(y_true)
    lazy = any(map(_is_lazy, (y_true, y_prob, sample_weight)))
    outcomes = _array(y_true, as_outcomes)
    forecasts = _array(y_prob, lambda values: as_numbers(values, "y_prob"))
    outcomes, forecasts, shape = _tabulated(outcomes, forecasts)
    weights = _flat_weights(sample_weight, shape)

    if set(true_names) == set(names):
        outcomes, true_names = _reordered(outcomes, true_names, names), names
    if labels is not None:
        labels = as_labels(labels)
        outcomes, forecasts = (
            _reordered(table, own, labels) if _are_chosen(own) else table
            for table, own in ((outcomes, true_names), (forecasts, names))
        )
    elif outcomes.ndim == 1:
        labels = _labels(outcomes, forecasts, names, getattr(y_true, "dtype", None))

    if lazy:
        losses, weights = _lazy_losses(loss, outcomes, forecasts, labels, weights)
    else:
        losses = row_losses(loss, outcomes, forecasts, labels)
        weights = None if weights is None else checked_weights(weights)
    return _reduced(losses, weights, shape, reduction, skip_nan)


def _is_lazy(values: Any) -> bool:
    return getattr(values, "__dask_graph__", lambda: None)() is not None


def _array(values: Any, convert: Callable[[Any], np.ndarray]) -> Any:
    values = values.data if _is_xarray(values) else values
    if not _is_lazy(values):
        return convert(values)
    if hasattr(values, "to_dask_array"):
        return values.to_dask_array(lengths=True)
    # After a filter dask does not know how many rows there are, and they must pair up.
    return values.copy().compute_chunk_sizes() if np.isnan(values.shape).any() else values


def _is_xarray(values: Any) -> bool:
    return hasattr(values, "dims") and hasattr(values, "ndim")


def _column_names(values: Any) -> list[Any]:
    if _is_xarray(values):
        return values[values.dims[-1]].values.tolist() if values.ndim > 1 else []
    return list(getattr(values, "columns", ()))


def _are_chosen(names: list[Any]) -> bool:
    """Say whether columns have names other than their positions, which are the default."""
    return names != list(range(len(names)))


def _reordered(table: Any, names: list[Any], order: list[Any]) -> Any:
    """Put a table's columns in this order, if it holds their names."""
    if table.ndim < 2 or names == order or set(names) != set(order):
        return table
    return table[:, [names.index(name) for name in order]]


def _lined_up(y_true: Any, y_prob: Any, weights: Any) -> tuple[Any, Any]:
    """Return the forecasts and the weights, with xarray's dimensions in the outcomes' order."""
    if not _is_xarray(y_true):
        return y_prob, weights
    if _is_xarray(y_prob) and set(y_true.dims) <= set(y_prob.dims):
        y_prob = y_prob.transpose(*y_true.dims, ...)
    if _is_xarray(weights) and set(weights.dims) <= set(y_true.dims):
        kept = [dim for dim in y_true.dims if dim in weights.dims or y_true.ndim < np.ndim(y_prob)]
        absent = {dim: y_true.sizes[dim] for dim in kept if dim not in weights.dims}
        weights = weights.expand_dims(absent).transpose(*kept)
    return y_prob, weights


def _tabulated(outcomes: Any, forecasts: Any) -> tuple[Any, Any, tuple[int, ...]]:
    """Flatten the leading axes into rows, and return the shape that they had."""
    if forecasts.ndim == 2 and forecasts.shape[1] == 1:
        forecasts = forecasts[:, 0]
    if outcomes.shape == (*forecasts.shape[:1], 1):
        outcomes = outcomes[:, 0]
    if forecasts.ndim <= 1 and outcomes.shape == forecasts.shape:
        return outcomes.reshape(-1), forecasts.reshape(-1), outcomes.shape
    has_classes = forecasts.ndim > 0 and forecasts.shape[-1] > 0
    if not has_classes or outcomes.shape not in (forecasts.shape, forecasts.shape[:-1]):
        raise SymlossError(
            f"y_true has shape {outcomes.shape} and y_prob {forecasts.shape}. "
            "Give one outcome for each row of probabilities."
        )
    *shape, n = forecasts.shape
    flat = (-1, n) if outcomes.ndim == forecasts.ndim else (-1,)
    return outcomes.reshape(flat), forecasts.reshape(-1, n), tuple(shape)


def _flat_weights(sample_weight: Any, shape: tuple[int, ...]) -> Any:
    if sample_weight is None:
        return None
    weights = _array(sample_weight, lambda values: as_numbers(values, "sample_weight"))
    if weights.shape != shape:
        raise SymlossError(f"sample_weight has shape {weights.shape}, but the rows have {shape}.")
    return weights.reshape(-1)


def _labels(outcomes: Any, forecasts: Any, names: list[Any], dtype: Any) -> Sequence[Any] | None:
    """Return the columns' names if they name the outcomes, and the default labels if not."""
    n = forecasts.shape[1] if forecasts.ndim == 2 else 2
    named = len(names) == n and _are_chosen(names)
    numeric = outcomes.dtype.kind in "biuf"
    if not _is_lazy(outcomes):
        if named and distinct(outcomes) <= set(names):
            return names
        return default_labels(outcomes, n, getattr(dtype, "categories", ()))
    if named and numeric != any(isinstance(name, str) for name in names):
        return names
    if not numeric:
        raise SymlossError("Finding the labels would read all of y_true. Pass labels=[...].")
    return None


def _lazy_losses(
    loss: Callable[..., np.ndarray], outcomes: Any, forecasts: Any, labels: Any, weights: Any
) -> tuple[Any, Any]:
    da = require("dask.array", "dask")
    rows = next(v.chunks[0] for v in (forecasts, outcomes, weights) if _is_lazy(v))

    def by_rows(values: Any) -> Any:
        chunks = (rows, *values.shape[1:])
        return values.rechunk(chunks) if _is_lazy(values) else da.from_array(values, chunks)

    starts = da.from_array(np.cumsum((0, *rows[:-1])), chunks=1)
    meta = np.empty(0, np.result_type(forecasts.dtype, np.float32))

    def blockwise(function: Callable[..., Any], *arrays: Any, **options: Any) -> Any:
        indexed = [item for a in arrays for item in (by_rows(a), "ijk"[: a.ndim])]
        return da.blockwise(
            *(function, "i", *indexed, starts, "i"),
            align_arrays=False,
            adjust_chunks={"i": rows},
            concatenate=True,
            meta=meta,
            **options,
        )

    losses = blockwise(_chunk_losses, outcomes, forecasts, loss=loss, labels=labels)
    return losses, None if weights is None else blockwise(_chunk_weights, weights)


def _chunk_losses(outcomes: Any, forecasts: Any, start: Any, loss: Any, labels: Any) -> np.ndarray:
    return row_losses(
        loss, as_outcomes(outcomes), as_numbers(forecasts, "y_prob"), labels, start[0]
    )


def _chunk_weights(weights: Any, start: Any) -> np.ndarray:
    return checked_weights(as_numbers(weights, "sample_weight"), start[0])


def _reduced(
    losses: Any, weights: Any, shape: tuple[int, ...], reduction: str, skip_nan: bool
) -> Any:
    """Reduce with numpy's functions, which dask arrays also answer to, lazily."""
    if weights is not None:
        losses = weighted(losses, weights)
    if reduction == "none":
        return losses.reshape(shape)
    count = len(losses) if weights is None else weights.sum(dtype=float)
    if skip_nan:
        known = ~np.isnan(losses)
        count = (known if weights is None else np.where(known, weights, 0)).sum(dtype=float)
        losses = np.where(known, losses, 0)
    total = losses.sum(dtype=float)
    if _is_lazy(total):
        return total if reduction == "sum" else total.map_blocks(_mean, count, meta=np.empty(()))
    return float(total if reduction == "sum" else _mean(total, count))


def _mean(total: Any, count: Any) -> Any:
    if count == 0:
        raise SymlossError("There is no row with a known loss and a positive weight to average.")
    return total / count
