"""Panels for the figures, drawn by ``Loss.plot``."""

from collections.abc import Callable, Mapping
from typing import Any

import symloss as sl

Panel = Callable[[Any], None]


def together(what: str, losses: Mapping[str, sl.Loss]) -> Panel:
    """Return a panel that plots each loss under its name."""

    def draw(ax: Any) -> None:
        for name, loss in losses.items():
            loss.plot(what, ax=ax, label=name)

    return draw


def with_points(panel: Panel, points: Mapping[str, Any]) -> Panel:
    """Return ``panel`` with named points, and their rays from the origin."""

    def draw(ax: Any) -> None:
        panel(ax)
        for name, point in points.items():
            place = tuple(map(float, point))
            ax.plot(*zip((0, 0), place, strict=True), "k:o", lw=0.7, ms=3, markevery=[1])
            ax.annotate(name, place, xytext=(4, 3), textcoords="offset points")

    return draw


def round_trip(name: str, loss: sl.Loss, report: Any) -> Panel:
    """Return a panel that takes a report to its loss vector, and that back by the antipolar."""
    vector = loss(report)
    points = {"$p$": report, r"$\ell(p)$": vector, r"$\ell^*(\ell(p))$": loss.antipolar()(vector)}
    return with_points(together("superprediction", {name: loss}), points)
