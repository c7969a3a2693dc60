"""The simplex of three classes, on ternary axes or on ordinary ones."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from symloss.export.plots.canvas import (
    axes_for,
    count_series,
    fill_region,
    is_ternary,
    literal,
    next_style,
    show_legend,
)
from symloss.optional import require

_CORNERS = np.array([[0.5, np.sqrt(3) / 2], [0.0, 0.0], [1.0, 0.0]])
_STEPS = 48
_INSET = 1e-3
"""How far the grid keeps from the faces, where a loss may be infinite."""


class Triangle:
    """Axes on which class 1 is at the top, class 2 at the left and class 3 at the right."""

    def __init__(self, ax: Any, letter: str = "p") -> None:
        self.ax = axes_for(ax, ternary=True)
        names = [f"${letter}_{k}$" for k in (1, 2, 3)]
        if is_ternary(self.ax):
            for axis, name in zip(
                (self.ax.taxis, self.ax.laxis, self.ax.raxis), names, strict=True
            ):
                axis.set_label_text(name)
                axis.set_label_position("tick1")
                axis.set_label_rotation_mode("horizontal")
        elif self.ax.axison:
            self._draw_frame(names)

    def at(self, points: np.ndarray) -> np.ndarray:
        """Return the coordinates that these axes take, one row a coordinate."""
        return (points if is_ternary(self.ax) else points @ _CORNERS).T

    def contours(self, values: np.ndarray, label: str, *, shaded: bool, count: int = 7) -> None:
        """Draw the level curves of ``values``, taken on ``grid()``, as one more series."""
        shaded = shaded and count_series(self.ax) == 0
        style = next_style(self.ax, label)
        self.ax.plot(*self.at(np.empty((0, 3))), **style)
        is_finite = np.isfinite(values)
        levels = _levels(values[is_finite], count)
        if len(levels) == 0:
            self.ax.lines[-1].set_label(f"{label} = {values[is_finite].mean():.4g} throughout")
        else:
            where = (*self.at(grid()[is_finite]), values[is_finite])
            if shaded:
                bands = [values[is_finite].min(), *levels, values[is_finite].max()]
                shades = [(style["color"], 0.4 * k / len(levels)) for k in range(len(bands) - 1)]
                self.ax.tricontourf(*where, levels=bands, colors=shades)
            lines = self.ax.tricontour(
                *where,
                levels=levels,
                colors=style["color"],
                linestyles=[style["linestyle"]],
                linewidths=1,
            )
            lines.clabel(fontsize="x-small", fmt="%g")
        show_legend(self.ax, loc="upper left", bbox_to_anchor=(-0.17, 1.12))

    def regions(self, polygons: Mapping[str, Sequence[Sequence[Any]]]) -> None:
        """Fill and name convex polygons, given their vertices in any order."""
        for k, (name, vertices) in enumerate(polygons.items()):
            points = np.array(vertices, dtype=float)
            centre = points.mean(axis=0)
            x, y = ((points - centre) @ _CORNERS).T
            fill_region(self.ax, list(self.at(points[np.argsort(np.arctan2(y, x))])), k)
            self.ax.text(*self.at(centre), literal(name), ha="center", va="center", size="small")

    def _draw_frame(self, names: Sequence[str]) -> None:
        self.ax.fill(*_CORNERS.T, facecolor="none", edgecolor="black", linewidth=0.8, zorder=3)
        for corner, name, side in zip(_CORNERS, names, (1, -1, -1), strict=True):
            offset = {"xytext": (0, 10 * side), "textcoords": "offset points"}
            self.ax.annotate(f"{name} = 1", corner, ha="center", va="center", **offset)
        self.ax.set(aspect="equal", xlim=(-0.05, 1.05), ylim=(-0.05, 0.92))
        self.ax.set_axis_off()


@cache
def grid() -> np.ndarray:
    """Return evenly spaced points of the simplex, one a row."""
    first, second = np.triu_indices(_STEPS + 1)
    points = np.stack([first, second - first, _STEPS - second], axis=-1) / _STEPS
    return points * (1 - 3 * _INSET) + _INSET


def _levels(values: np.ndarray, count: int) -> np.ndarray:
    """Return round numbers that the values pass through, short of any pole at a face."""
    low, high = values.min(), values.max()
    if high - low <= 1e-9 * max(abs(low), abs(high)):
        return np.empty(0)
    most = np.quantile(values, 0.9)
    top = most if high - most > most - low > 0 else high
    levels = require("matplotlib.ticker", "plot").MaxNLocator(count + 1).tick_values(low, top)
    margin = 1e-6 * (top - low)
    return levels[(levels > low + margin) & (levels < top - margin)]
