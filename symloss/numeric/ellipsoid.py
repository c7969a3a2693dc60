"""The ellipsoid method: slow, but sure to converge on any concave objective.

The ellipsoid holds every point that is as good as the best one seen. Each plane above the
objective cuts it, and the highest that a plane rises within it bounds the optimum.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import mpmath
import numpy as np

from symloss.numeric.arithmetic import Precise, is_finite

MOST_CLASSES = 8
"""The number of steps grows as the square of the number of classes."""


def maximise_by_cuts(
    plane: Callable[[Any], Any], cost: Any, rival: Any, tolerance: Any
) -> tuple[Any, Any] | None:
    """Return the greatest ``objective(q) / <cost, q>`` and its point, or ``None`` if unsure.

    ``plane(q)`` is a loss vector at q. The working precision is to be the cube of ``tolerance``.
    A plane that passes below ``rival``, another method's best point, or below any later best
    point shows that the objective is not concave.
    """
    numbers, n = Precise(), len(cost)
    if n > MOST_CLASSES:
        return None
    # The centre of the simplex is often an apex, where slopes are 0/0.
    centre = numbers.array(n + np.cos(np.arange(n) ** 2))
    centre /= centre.sum()
    axes = numbers.array(np.vstack([np.eye(n - 1), -np.ones(n - 1)]) * 2)
    best, point, scale, height = -mpmath.inf, centre, 0, plane(rival) @ rival
    # With equal costs the optimum may well be 0, and then sets no scale.
    baseline = min(abs(plane(centre)) @ centre, 1) / cost[0] if (cost == cost[0]).all() else 0
    for _ in range(2 * n * n * numbers.bits):
        if centre.min() <= 0:
            normal = numbers.array(np.eye(n)[centre.argmin()])
        else:
            loss = plane(centre)
            if not is_finite(loss).all():
                return None
            if (ratio := (loss @ centre) / (cost @ centre)) > best:
                best, point = ratio, centre
                scale = baseline + abs(loss) @ centre / (cost @ centre)
            normal = (loss - best * cost) / cost.min()
            if min(normal @ point, (loss @ rival - height) / cost.min()) < -scale * tolerance:
                return None
            gap = normal @ centre + mpmath.norm(normal @ axes)
            # A smooth peak fixes its point to only half the digits of its value.
            if gap <= scale * tolerance * (1 if abs(axes).max() <= tolerance else tolerance):
                return best, np.where(point > n * tolerance, point, point * 0)
        centre, axes = _cut(centre, axes, normal)
    return None


def _cut(centre: Any, axes: Any, normal: Any) -> tuple[Any, Any]:
    """Return the least ellipsoid around the part of this one where ``<normal, q> >= 0``."""
    size, way = axes.shape[1], normal @ axes
    length = mpmath.norm(way)
    way, depth = way / length, min(-(normal @ centre) / length, mpmath.mpf(0.9))
    along = size * (1 - depth) / (size + 1)
    across = size * mpmath.sqrt((1 - depth**2) / (size**2 - 1)) if size > 1 else along
    step = axes @ way
    return centre + step * (1 - along), axes * across + np.outer(step * (along - across), way)
