"""Axes, and the styles that tell series apart in colour, in grey, and to the colour-blind."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from symloss.errors import SymlossError
from symloss.optional import require

# Okabe and Ito's palette, with the yellow last as it is faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
_DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
_SERIES = "symloss-series"

_LONGEST_LABEL = 90
_MATHTEXT = {
    r"\\[lr]Vert": r"\\|",
    r"\\[lr]vert": "|",
    r"\\[bB]igg?[lr]": "",
    r"\\([lg]e)\b": r"\\\1q",
    r"\\(max|min)(?![a-z])": r"\\mathrm{\1}",
    r"\\log": r"\\,\\log",
    r"\\sum": r"\\Sigma",
    r"\\prod": r"\\Pi",
}

_JUMP = 20
"""A step is a jump if it is this many times the steps on either side."""


def axes_for(ax: Any, *, ternary: bool = False) -> Any:
    """Return ``ax``, or new axes if it is ``None``."""
    axes = require("matplotlib.axes", "plot")
    if ax is None:
        if ternary:
            require("mpltern", "plot")
        figure = require("matplotlib.pyplot", "plot").figure(figsize=(5, 4))
        figure.subplots_adjust(left=0.16, right=0.9 if ternary else 0.96, bottom=0.14, top=0.9)
        return figure.add_subplot(projection="ternary" if ternary else None)
    if not isinstance(ax, axes.Axes):
        raise SymlossError(f"ax must be one matplotlib Axes, not a {type(ax).__name__}.")
    if is_ternary(ax) and not ternary:
        raise SymlossError("Ternary axes need three classes. Pass ordinary axes for this plot.")
    return ax


def is_ternary(ax: Any) -> bool:
    return getattr(ax, "name", None) == "ternary"


def count_series(ax: Any) -> int:
    """Return how many series have been drawn on ``ax``."""
    return sum(line.get_gid() == _SERIES for line in ax.lines)


def next_style(ax: Any, label: str) -> dict[str, Any]:
    """Return the keywords for the line of one more series."""
    k = count_series(ax)
    colour, dashes = COLOURS[k % len(COLOURS)], _DASHES[k % len(_DASHES)]
    return {"color": colour, "linestyle": dashes, "label": label, "gid": _SERIES}


def show_legend(ax: Any, **placement: Any) -> None:
    ax.legend(**{"frameon": False, "fontsize": "small", **placement})


def literal(text: str) -> str:
    """Return a name that matplotlib shows as it is, and does not hide from a legend."""
    return re.sub("^_", " _", text).replace("$", r"\$")


def mathtext(latex: str) -> str | None:
    """Return a short formula as matplotlib reads it, or ``None`` if it does not suit a legend."""
    for command, known in _MATHTEXT.items():
        latex = re.sub(command, known, latex)
    if len(latex) > _LONGEST_LABEL or r"\text" in latex:
        return None
    parser = require("matplotlib.mathtext", "plot").MathTextParser("path")
    try:
        parser.parse(f"${latex}$")
    except ValueError:
        return None
    return f"${latex}$"


def draw_curve(ax: Any, x: np.ndarray, y: np.ndarray, label: str) -> None:
    """Draw one more series, with a gap wherever it jumps or is infinite."""
    y = np.where(np.isfinite(y), y, np.nan)
    steps = np.nan_to_num(np.abs(np.diff(y)))
    # At a tie the value is halfway, so a jump may be two steps long.
    around = np.pad(steps, 2, constant_values=np.inf)
    rivals = np.maximum(around[:-4], around[4:])
    jumps = 1 + np.flatnonzero(steps > _JUMP * rivals + 1e-9 * np.nanmax(np.abs(y), initial=1))
    ax.plot(np.insert(x, jumps, np.nan), np.insert(y, jumps, np.nan), **next_style(ax, label))


def trim_poles(ax: Any) -> None:
    """Fit the vertical axis to the curves on [0, 1], less any part that runs away at an end."""
    tops: list[float] = []
    bottoms: list[float] = []
    for x, y in (line.get_data() for line in ax.lines):
        x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
        inner = y[(np.abs(x - 0.5) < 0.45) & np.isfinite(y)]
        if inner.size:
            allowance = 0.25 * np.ptp(inner)
            is_pole = np.nanmax(y) > inner.max() + 2 * allowance
            tops.append(inner.max() if is_pole else np.nanmax(y))
            bottoms.append(np.nanmin(y))
    if tops:
        low, high = min(0.0, *bottoms), max(tops)
        margin = 0.03 * (high - low or 1.0)
        ax.set_ylim(low - margin, high + margin)


def fill_region(ax: Any, coordinates: Sequence[np.ndarray], k: int) -> None:
    """Fill the k-th of several regions, pale enough for a name to show on it."""
    ax.fill(*coordinates, facecolor=(COLOURS[k % len(COLOURS)], 0.3), edgecolor="black", lw=0.8)
