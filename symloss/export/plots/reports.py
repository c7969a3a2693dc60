"""Plots of targets, surrogates, links and regret bounds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symloss.export.plots.canvas import (
    COLOURS,
    axes_for,
    draw_curve,
    fill_region,
    literal,
    next_style,
    show_legend,
)
from symloss.export.plots.triangle import Triangle
from symloss.nodes import Evaluator

Points = Sequence[Sequence[Any]]

_CELLS = 400


def plot_level_sets(level_sets: Mapping[str, Points], n: int, ax: Any) -> Any:
    """Draw the distributions at which each report is optimal, for two or three labels."""
    if n == 3:
        triangle = Triangle(ax)
        triangle.regions(level_sets)
        return triangle.ax
    ax = axes_for(ax)
    spans = {name: sorted(float(p[1]) for p in vertices) for name, vertices in level_sets.items()}
    for k, (name, (start, *_, end)) in enumerate(spans.items()):
        fill_region(ax, [np.array([start, end, end, start]), np.array([0, 0, 1, 1])], k)
        turn = 90 * (end - start < 0.025 * len(name))
        ax.text((start + end) / 2, 0.5, literal(name), ha="center", va="center", rotation=turn)
    ax.set(xlim=(0, 1), ylim=(0, 1), yticks=[], box_aspect=0.25)
    ax.set(xlabel="$p_2$, the probability of label 2", ylabel="best report")
    return ax


def plot_surrogate(formulas: Sequence[Expr], u: Symbol, reach: float, ax: Any) -> Any:
    """Draw each label's loss against a report that has one coordinate."""
    ax, x = axes_for(ax), _line(reach)
    evaluate = Evaluator({u: x[:, None]}, 1)
    for y, formula in enumerate(formulas, start=1):
        draw_curve(ax, x, np.broadcast_to(evaluate(formula)[..., 0], x.shape), f"$L_{{{y}}}$")
    ax.set(xlim=(-reach, reach), xlabel="$u_1$", ylabel="loss $L_y(u)$")
    show_legend(ax)
    return ax


def plot_link(
    rules: Sequence[tuple[str, Boolean]],
    variables: Sequence[Symbol],
    reach: float,
    ax: Any,
    marks: Points = (),
) -> Any:
    """Draw the report that each point links to, in one or two coordinates, with ``marks``."""
    ax, reports = axes_for(ax), list(dict.fromkeys(report for report, _ in rules))

    def linked(*coordinates: np.ndarray) -> np.ndarray:
        evaluate = Evaluator(
            {u: x[..., None] for u, x in zip(variables, coordinates, strict=True)}, 1
        )
        tests = [np.broadcast_to(evaluate(test)[..., 0], coordinates[0].shape) for _, test in rules]
        return np.select(tests, [reports.index(report) for report, _ in rules])

    mesh = np.meshgrid(*[_line(reach)] * len(variables))
    points = np.array(marks, dtype=float).reshape(-1, len(variables)).T
    if len(variables) == 1:
        draw_curve(ax, mesh[0], linked(*mesh).astype(float), "link")
        ax.set_yticks(range(len(reports)), [literal(report) for report in reports])
        ax.set(ylabel=r"report $\psi(u)$", ylim=(-0.5, len(reports) - 0.5))
        points = np.stack([points[0], linked(points[0])])
    else:
        _fill_cells(ax, mesh, linked(*mesh), reports, points)
        ax.set(ylabel="$u_2$", ylim=(-reach, reach), aspect="equal")
    ax.set(xlabel="$u_1$", xlim=(-reach, reach))
    if len(marks):
        dots = ax.plot(*points, "o", color="black", markersize=4, label="embedded reports")
        show_legend(ax, handles=dots, loc="lower right", bbox_to_anchor=(1, 1))
    return ax


def plot_transfer(surrogate: np.ndarray, target: np.ndarray, ax: Any, label: str) -> Any:
    """Draw the most target regret that goes with each surrogate regret."""
    ax = axes_for(ax)
    ax.plot(np.where(np.isfinite(surrogate), surrogate, np.nan), target, **next_style(ax, label))
    ax.set(xlabel="surrogate regret", ylabel="target regret")
    ax.margins(0.02)
    show_legend(ax)
    return ax


def _line(reach: float) -> np.ndarray:
    """Return a grid that holds round numbers exactly, since links change there."""
    return reach * np.arange(-_CELLS // 2, _CELLS // 2 + 1) / (_CELLS // 2)


def _fill_cells(
    ax: Any, mesh: Sequence[np.ndarray], which: np.ndarray, names: Sequence[str], marks: np.ndarray
) -> None:
    """Fill and outline each report's region, and name each of its parts at its deepest point."""
    from scipy import ndimage  # Slow to import.

    is_clear = np.ones(which.shape, dtype=bool)
    for x, y in marks.T:
        is_clear.flat[np.argmin(np.hypot(mesh[0] - x, mesh[1] - y))] = False
    for k in np.unique(which):
        inside = which == k
        shade = [(COLOURS[k % len(COLOURS)], 0.3)]
        ax.contourf(*mesh, inside, levels=[0.5, 1.5], colors=shade)
        if not inside.all():
            ax.contour(*mesh, inside, levels=[0.5], colors="black", linewidths=0.8)
        depth = ndimage.distance_transform_edt(np.pad(inside & is_clear, 1))[1:-1, 1:-1]
        parts, count = ndimage.label(inside)
        spots = ndimage.maximum_position(depth, parts, range(1, count + 1))
        for spot in (spot for spot in spots if depth[spot] > 2 or spot == spots[0]):
            ax.text(mesh[0][spot], mesh[1][spot], literal(names[k]), ha="center", va="center")
