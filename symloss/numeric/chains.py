"""Curvature in the cumulative sums of a point, as ranked risks have, in time linear in n.

``chain[:, j]`` is the second derivative in the mass of the classes up to j, for j below the last.
"""

from __future__ import annotations

from typing import Any

import numpy as np

_FEW = 64
"""For so few classes a matrix product is quicker than a running sum."""


def _sides(entries: Any) -> tuple[Any, Any]:
    """Return the sums before and after each gap between neighbouring entries."""
    if entries.dtype == float and (n := entries.shape[1]) <= _FEW:
        is_before = np.tri(n - 1, n).T
        return entries @ is_before, entries @ (1 - is_before)
    return np.cumsum(entries[:, :-1], axis=1), np.cumsum(entries[:, :0:-1], axis=1)[:, ::-1]


def chain_bend(chain: Any, point: Any) -> Any:
    """Return minus the second derivative along the line from the point to each vertex."""
    before, after = _sides(point)
    bend = np.zeros_like(point)
    bend[:, 1:] -= np.cumsum(chain * before * before, axis=1)
    bend[:, :-1] -= np.cumsum((chain * after * after)[:, ::-1], axis=1)[:, ::-1]
    return bend


def chain_factor(point: Any) -> Any:
    """Mark the classes on the lighter side of each gap, since a steep one has little mass."""
    before, after = _sides(point)
    is_before = np.tri(point.shape[1] - 1, point.shape[1], dtype=bool)
    return (is_before == (before <= after)[..., None]).astype(int)


def chain_response(chain: Any, give: Any, pushes: Any) -> Any:
    """Return the steps, each with a sum of 0, that balance the slopes ``pushes``.

    Each entry yields by ``give`` times its own push less a level, and the level changes across
    each gap in step with the mass that crosses it. ``pushes`` has shape (rows, sides, n).
    """
    stiffness, give_of = (np.ascontiguousarray(part.T)[..., None] for part in (-chain, give))
    yields = give_of * pushes.transpose(2, 0, 1)
    mass, slack, passed = yields[0], give_of[0], []
    for gap, own, own_give in zip(stiffness, yields[1:], give_of[1:], strict=True):
        share = 1 / (1 + gap * slack)
        mass = mass * share
        passed.append((share, gap * mass))
        mass, slack = mass + own, slack * share + own_give
    levels = [mass / np.where(slack != 0, slack, 1)]
    for share, rise in reversed(passed):
        levels.append(levels[-1] * share + rise)
    return (yields - give_of * np.array(levels[::-1])).transpose(1, 2, 0)
