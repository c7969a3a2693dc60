"""Score forecasts against outcomes, held as lists, arrays, pandas, xarray or dask."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from symloss.errors import SymlossError
from symloss.integrations.labels import as_outcomes, default_labels, distinct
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
    y_true, y_prob, sample_weight, names = _unlabelled(y_true, y_prob, sample_weight)
    lazy = any(map(_is_lazy, (y_true, y_prob, sample_weight)))
    outcomes = _array(y_true, as_outcomes)
    forecasts = _array(y_prob, lambda values: as_numbers(values, "y_prob"))
    outcomes, forecasts, shape = _tabulated(outcomes, forecasts)
    weights = _flat_weights(sample_weight, shape)

    if labels is not None:
        labels = np.asarray(labels, dtype=object).tolist()
        if names != labels and set(names) == set(labels) and names != list(range(len(names))):
            forecasts = forecasts[:, [names.index(label) for label in labels]]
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
    if not _is_lazy(values):
        return convert(values)
    return values.to_dask_array(lengths=True) if hasattr(values, "to_dask_array") else values


def _unlabelled(y_true: Any, y_prob: Any, weights: Any) -> tuple[Any, Any, Any, list[Any]]:
    """Line up xarray's dimensions by name, and return the names of the columns as well."""
    names = list(getattr(y_prob, "columns", ()))
    if hasattr(y_prob, "dims"):
        if hasattr(y_true, "dims") and set(y_true.dims) <= set(y_prob.dims):
            y_prob = y_prob.transpose(*y_true.dims, ...)
        names = y_prob[y_prob.dims[-1]].values.tolist() if y_prob.ndim > 1 else []
    if hasattr(weights, "dims") and set(weights.dims) <= set(getattr(y_true, "dims", ())):
        kept = [dim for dim in y_true.dims if dim in weights.dims or y_true.ndim < np.ndim(y_prob)]
        absent = {dim: y_true.sizes[dim] for dim in kept if dim not in weights.dims}
        weights = weights.expand_dims(absent).transpose(*kept)
    if names and set(getattr(y_true, "columns", ())) == set(names):
        y_true = y_true[names]
    y_true, y_prob, weights = (
        v.data if hasattr(v, "dims") else v for v in (y_true, y_prob, weights)
    )
    return y_true, y_prob, weights, names


def _tabulated(outcomes: Any, forecasts: Any) -> tuple[Any, Any, tuple[int, ...]]:
    """Flatten the leading axes into rows, and return the shape that they had."""
    if forecasts.ndim == 2 and forecasts.shape[1] == 1:
        forecasts = forecasts[:, 0]
    if outcomes.shape == (*forecasts.shape[:1], 1):
        outcomes = outcomes[:, 0]
    if forecasts.ndim <= 1 and outcomes.shape == forecasts.shape:
        return outcomes.reshape(-1), forecasts.reshape(-1), outcomes.shape
    if forecasts.ndim == 0 or outcomes.shape not in (forecasts.shape, forecasts.shape[:-1]):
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
    named = len(names) == n and names != list(range(n))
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
    count = len(losses) if weights is None else weights.sum()
    if skip_nan:
        known = ~np.isnan(losses)
        count = (known if weights is None else np.where(known, weights, 0)).sum()
        losses = np.where(known, losses, 0)
    total = losses.sum(dtype=float)
    if _is_lazy(total):
        return total if reduction == "sum" else total / count
    if reduction == "mean" and count == 0:
        raise SymlossError("There is no row with a known loss and a positive weight to average.")
    return float(total if reduction == "sum" else total / count)
