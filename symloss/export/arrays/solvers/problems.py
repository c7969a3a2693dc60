"""Run a sub-program on a batch of problems, in numpy."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from symloss.export.arrays.runtime.operations import true_count
from symloss.nodes.solving.batch import Batch, Template

Kernel = Callable[..., Any]

_FEWEST_GATED = 64
_MOST_LIVE = 0.6


def batch_of(template: Template, n: int, inputs: Any) -> Batch:
    """Return the problems, one for each row of the inputs."""
    return Batch(template, [np.atleast_1d(np.asarray(part, float)) for part in inputs], n, False)


def result_at(kernel: Kernel, batch: Batch, t: Any, rows: Any = None) -> Any:
    """Run a kernel on the problems numbered ``rows``, or on them all."""
    inputs = batch.inputs if rows is None else batch.inputs_at(rows)
    return kernel(np, np.float64(batch.n), np.arange(1.0, batch.n + 1), t[:, None], *inputs)


def columns_at(kernel: Kernel, batch: Batch, t: Any, rows: Any = None) -> list[Any]:
    """Do the same for a kernel whose results are each one number a problem."""
    return [as_column(part, len(t)) for part in result_at(kernel, batch, t, rows)]


def as_column(result: Any, count: int) -> Any:
    """Return a kernel's result as one number a problem, repeating a constant."""
    return result[:, 0] if np.shape(result) == (count, 1) else np.full(count, np.ravel(result))


def bracketed(batch: Batch, bracket: Kernel, gate: Kernel | Literal[False]) -> tuple[Any, ...]:
    """Return the problems, without the classes that play no part, and the ends of each."""
    lower, upper = columns_at(bracket, batch, np.ones(batch.count))
    if gate and batch.n >= _FEWEST_GATED and batch.count:
        batch = _gated(batch, gate, (upper, lower))
    return batch, lower, upper


def _gated(batch: Batch, gate: Kernel, ends: tuple[Any, ...]) -> Batch:
    """Keep only the classes that are live at some end, and pad each row with one that is not."""
    live = np.zeros((batch.count, batch.n), bool)
    for end in ends:
        live |= ~(result_at(gate, batch, end) <= 0)
        counts = true_count(live)[:, 0].astype(np.intp)
        if counts.max() > batch.n * _MOST_LIVE:
            return batch
    if counts.max() <= 1:
        return batch
    rows, classes = np.divmod(np.flatnonzero(live), batch.n)
    kept = live.argmin(axis=1)[:, None].repeat(counts.max(), axis=1)
    kept[rows, np.arange(len(rows)) - (counts.cumsum() - counts)[rows]] = classes
    inputs = [
        part if part.shape[1] == 1 else np.take_along_axis(part, kept, 1) for part in batch.inputs
    ]
    return Batch(batch.template, inputs, batch.n, False)
