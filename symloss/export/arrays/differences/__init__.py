"""Derivatives of any order, for the rows in which floats lack the digits or the range."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from symloss.export.arrays.differences.forms import Derivatives
from symloss.export.arrays.runtime.calling import Kernels
from symloss.export.arrays.runtime.checks import Signature
from symloss.export.arrays.runtime.tensors import HEADROOM


def change_among_balls(
    xp: Any, formula: tuple[Signature, Kernels], index: Any, rows: Any, *inputs: Any
) -> Any:
    """Return zeros with the formula's derivatives in some rows. The parameters follow the points.

    A row costs nothing until a derivative is asked of it.
    """
    blank, shapes = xp.zeros_like(inputs[0][:, :1]), [tuple(part.shape[-1:]) for part in inputs]
    x = xp.concat([part + blank for part in inputs], axis=-1)
    derivatives = Derivatives(*formula, shapes, len(index), float(xp.finfo(x.dtype).max) / HEADROOM)
    framework = import_module(f"{__name__}.in_{xp.backend}")
    return framework.derivative(derivatives, xp.where(rows, x, xp.frozen(x)), None)
