"""Derivatives of any order, for the rows in which floats leave a solver no digits."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from symloss.export.arrays.differences.forms import Derivatives, Kernel


def change_among_balls(
    xp: Any,
    kernels: list[Kernel],
    domains: tuple[str, ...],
    per_class: bool,
    index: Any,
    rows: Any,
    *inputs: Any,
) -> Any:
    """Return zeros with the formula's derivatives in some rows. The parameters follow the points.

    A row costs nothing until a derivative is asked of it.
    """
    n, shapes = len(index), [tuple(part.shape[-1:]) for part in inputs]
    blank = xp.zeros_like(inputs[0][:, :1])
    x = xp.concat([part + blank for part in inputs], axis=-1)
    derivatives = Derivatives(kernels, domains, shapes, n, n if per_class else 1)
    framework = import_module(f"{__name__}.in_{xp.backend}")
    return framework.derivative(derivatives, xp.where(rows, x, xp.frozen(x)), None)
