"""The stretch between two kinks in which a root lies."""

from __future__ import annotations

from functools import partial
from typing import Any, Literal

import numpy as np

from symloss.export.arrays.runtime.operations import gather, indicator
from symloss.export.arrays.solvers.derivatives import (
    as_rows,
    infinitesimal,
    unpacked,
)
from symloss.export.arrays.solvers.problems import (
    Kernel,
    batch_of,
    bracketed,
    result_at,
)
from symloss.nodes.solving.listing import unlisted
from symloss.numeric.roots import root_between


def stretch_of(
    xp: Any,
    problem: Kernel,
    residual: Kernel,
    bracket: Kernel,
    gate: Kernel | Literal[False],
    kinks: Kernel,
    order: Any,
    index: Any,
    *inputs: Any,
) -> Any:
    """Return the parts of a ``Stretch``, side by side."""
    template, n = unlisted(problem(xp, None, index)), index.shape[-1]

    def solve(order: Any, *inputs: Any) -> Any:
        whole = batch_of(template, n, inputs)
        with np.errstate(all="ignore"):
            batch, lower, upper = bracketed(whole, bracket, gate)
            points = result_at(kinks, batch, lower)
            base, *ends = root_between(partial(result_at, residual, batch), points, lower, upper)
            ends = [(end - base) ** (1 / np.ravel(order)) for end in ends]
        return whole.shaped(np.stack([base, *ends]).T)

    if xp is np or not inputs:
        found = xp.asarray(solve(order, *inputs))
    else:
        shape, rows = as_rows(xp, (order, *inputs), index, entrywise=False)
        found = xp.reshape(*unpacked(xp, solve, ((3,),), rows), (*shape, 3))
    base, points = found[..., :1], kinks(xp, index[-1], index, None, *inputs)
    if xp is not np:
        # Moving with its own kink, the base leaves that class's height no derivative to cancel.
        nearest = gather(xp, points + 0.0 * base, xp.argmin(abs(points - base), axis=-1)[..., None])
        base = base + infinitesimal(xp, nearest, nearest == base)
    heights = base - points
    # Later kinks are put further off, so that rounding cannot let their classes in.
    heights = heights * (1.0 + indicator(xp, heights < 0.0))
    return xp.concat([base, found[..., 1:], heights], axis=-1)


def heights_of(xp: Any, stretch: Any) -> Any:
    """Return the last part from the result of ``stretch_of``."""
    return stretch[..., 3:]
