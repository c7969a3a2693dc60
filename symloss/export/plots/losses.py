"""Plots of a proper loss. Each makes one call of the batched numpy export."""

from __future__ import annotations

from typing import Any

import numpy as np

from symloss.algebra.definition import Definition
from symloss.export.arrays import to_numpy
from symloss.export.plots.canvas import (
    axes_for,
    count_series,
    draw_curve,
    mathtext,
    next_style,
    show_legend,
    trim_poles,
)
from symloss.export.plots.triangle import Triangle, grid
from symloss.export.printing import to_latex

# Points crowd at the ends, where a loss is steepest.
_LONE = np.sin(np.linspace(0, np.pi / 2, 401)) ** 2
_PAIRS = np.stack([1 - _LONE, _LONE], axis=-1)


def default_label(risk: Definition, ax: Any) -> str:
    """Return the risk's formula if matplotlib can set it in a legend, and otherwise a number."""
    earlier = 0 if ax is None else count_series(axes_for(ax, ternary=True))
    return mathtext(to_latex(risk)) or f"loss {earlier + 1}"


def plot_risk(risk: Definition, ax: Any, label: str) -> Any:
    """Draw the Bayes risk: a curve for two classes, and contours for three."""
    letter = risk.arguments[0].letter
    if risk.given.n == 3:
        triangle = Triangle(ax, letter)
        triangle.contours(to_numpy(risk)(grid()), label, shaded=True)
        return triangle.ax
    return _curves(ax, {label: to_numpy(risk)(_PAIRS)}, letter, f"Bayes risk $L({letter})$")


def plot_partial_losses(loss: Definition, ax: Any, label: str) -> Any:
    """Draw the loss of each outcome against the report."""
    letter = loss.arguments[0].letter
    values = to_numpy(loss)(grid() if loss.given.n == 3 else _PAIRS)
    named = {rf"$\ell_{y}$ of {label}": column for y, column in enumerate(values.T, start=1)}
    if loss.given.n == 2:
        return _curves(ax, named, letter, rf"loss $\ell_y({letter})$")
    triangle = Triangle(ax, letter)
    for name, column in named.items():
        triangle.contours(column, name, shaded=False, count=3)
    return triangle.ax


def plot_weight(weight: Definition, ax: Any, label: str) -> Any:
    """Draw the weight function of a two-class loss."""
    return _curves(ax, {label: to_numpy(weight)(_LONE)}, "p", "weight $w(p_2)$")


def plot_superprediction_set(loss: Definition, ax: Any, label: str, bare: bool = False) -> Any:
    """Draw the set above the loss vectors, and its antipolar, on which the risk is at least 1.

    A ``bare`` plot has only the first set's boundary, so that many losses can share it.
    """
    vectors = to_numpy(loss)(_PAIRS)
    risks = np.sum(_PAIRS * np.where(_PAIRS > 0, vectors, 0), axis=-1)
    edges = {label: vectors}
    known = risks[np.isfinite(risks)]
    height, lowest = known.max(), min(0.0, 1.1 * vectors[np.isfinite(vectors)].min())
    reach = 3 * max(abs(height), -lowest) or 1.0
    if not bare and height > 0 and known.min() > -1e-12 * height:
        with np.errstate(divide="ignore", invalid="ignore"):
            edge = _PAIRS / np.maximum(risks, 0)[:, None]
        edges["its antipolar"] = edge[::-1]
        reach = max(reach, 1.5 / height)
    ax, lowest = axes_for(ax), lowest - 0.02 * reach
    if count_series(ax):
        lowest, reach = min(lowest, ax.get_xlim()[0]), max(reach, ax.get_xlim()[1])
    for name, edge in edges.items():
        _draw_edge(ax, edge[np.isfinite(edge).all(axis=-1)], 100 * reach, name, shaded=not bare)
    ax.set(xlim=(lowest, reach), ylim=(lowest, reach), aspect="equal")
    ax.set(xlabel="$x_1$, the loss if $y = 1$", ylabel="$x_2$, the loss if $y = 2$")
    show_legend(ax, loc="upper right", frameon=True)
    return ax


def _draw_edge(ax: Any, edge: np.ndarray, far: float, label: str, shaded: bool) -> None:
    """Draw an edge that runs down from the left; if ``shaded``, with all that lies above it."""
    edge = np.minimum([[edge[0, 0], far], *edge, [far, edge[-1, 1]]], far)
    # Dashes restart badly on repeated points, and are slow over a great length.
    edge = edge[np.any(np.diff(edge, axis=0, prepend=np.nan) != 0, axis=-1)]
    style = next_style(ax, label)
    ax.plot(*edge.T, **style)
    if shaded:
        ax.fill(*np.array([*edge, [far, far]]).T, color=style["color"], alpha=0.12, linewidth=0)


def _curves(ax: Any, curves: dict[str, np.ndarray], letter: str, ylabel: str) -> Any:
    ax = axes_for(ax)
    for label, values in curves.items():
        draw_curve(ax, _LONE, values, label)
    ax.set(xlim=(0, 1), xlabel=f"${letter}_2$, the probability of class 2", ylabel=ylabel)
    trim_poles(ax)
    show_legend(ax)
    return ax
