"""A global search for the point and direction in which a risk is sharpest."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf

import numpy as np

from symloss.geometry.concavity.searching.features import MOST_FEATURES, approach, features_of
from symloss.geometry.concavity.searching.landscape import Landscape
from symloss.geometry.concavity.searching.search import WORK, climb, short_step
from symloss.geometry.concavity.searching.witness import sag_ratio

TOLERANCE = 1e-7
"""The relative difference below which the search takes two values to be the same."""

_DEPTHS = (1.5, 4, 12)
_FLOOR = 1e-9
"""Nearer the boundary than this, floating point may see curvature where there is none."""

_STARTS = 4
_ROUNDS = 30
_POLISHING_ROUNDS = 400
_MOST_POINTS = 600
_DEEPER = (8, 16, 32)


@dataclass(frozen=True)
class Summit:
    """A sharpness that the risk attains, rechecked in ball arithmetic where that can be done."""

    sharpness: float
    point: np.ndarray
    direction: np.ndarray

    def groups(self, landscape: Landscape) -> list[tuple[set[int], set[int]]]:
        """Return pairs of sets of classes between which the direction may be moving probability."""
        ends = np.cumsum(landscape.sizes)
        effect = self.direction**2 / self.point * landscape.counts
        matters = (effect > 1e-3 * effect.sum()) | (self.point * landscape.counts > 1e-3)
        sides = [np.flatnonzero(matters & (side * self.direction > 0)) for side in (1, -1)]
        if not all(map(len, sides)):
            return []
        leaders = [side[[effect[side].argmax()]] for side in sides]

        def classes(blocks: np.ndarray) -> set[int]:
            return {k for j in blocks for k in range(ends[j] - landscape.sizes[j], ends[j])}

        return [(classes(first), classes(second)) for first, second in (leaders, sides)]


def levels_of(landscape: Landscape, summit: Summit) -> tuple[int, int]:
    """Count the classes as likely as the one that moves most, and the others that are not rare."""
    own = summit.point[(summit.direction**2 / summit.point).argmax()]
    alike = np.isclose(summit.point, own, rtol=0.05, atol=0)
    others = ~alike & (summit.point > 100 * _FLOOR)
    return int(landscape.counts[alike].sum()), int(landscape.counts[others].sum())


def has_kink(landscape: Landscape) -> bool:
    """Say whether the sharpness somewhere inside keeps growing as a step is shortened."""
    rng = np.random.default_rng(0)
    for feature in features_of(landscape.expr)[:MOST_FEATURES]:
        # The tip of a cone is a double zero of what is under a root, so floats place it roughly.
        length, growth = (1, 1.5) if feature.is_kink else (2**14, 4)
        with np.errstate(all="ignore"):
            path, directions = approach(landscape, feature, landscape.spread(12, 3, rng), rng)
            for point, direction in zip(path[-1], directions, strict=True):
                if point.min() > _FLOOR:
                    step = length * short_step(direction, point)
                    # A ball at a tip itself lies across the edge of a domain, and has no value.
                    near, far = (
                        sag_ratio(landscape, point + k * step / 4, k * step) for k in (1, 256)
                    )
                    if near > growth * far > 0:
                        return True
    return False


def summit_of(landscape: Landscape, *, polished: bool = False) -> Summit:
    """Climb from the sharpest of many points, and return the highest that is reached."""
    rng = np.random.default_rng(0)

    def score(points: np.ndarray) -> np.ndarray:
        found = -landscape.curvatures(points, rng)[0][:, 0]
        return np.where(points.min(axis=-1) > _FLOOR / landscape.n, found, np.nan)

    count = int(
        np.clip(WORK / (landscape.cost * landscape.dimension**2 * 10), _STARTS, _MOST_POINTS)
    )
    with np.errstate(all="ignore"):
        groups = [landscape.spread(count, depth, rng) for depth in _DEPTHS]
        for feature in features_of(landscape.expr)[:MOST_FEATURES]:
            path, _ = approach(landscape, feature, groups[0][:_STARTS], rng)
            groups.append(path.reshape(-1, path.shape[-1]))
        points = np.concatenate([g[np.argsort(-score(g))[:_STARTS]] for g in groups])
        rounds = _POLISHING_ROUNDS if polished else _ROUNDS
        points = climb(landscape, points, score, rng, rounds, int(np.clip(count // 10, 2, 16)))
        summits = (
            _rechecked(landscape, point, rng) for point in points[np.argsort(-score(points))[:3]]
        )
        return max(summits, key=lambda summit: summit.sharpness)


def _rechecked(landscape: Landscape, point: np.ndarray, rng: np.random.Generator) -> Summit:
    values, directions = landscape.curvatures(point[None], rng)
    exact = sag_ratio(landscape, point, short_step(directions[0, 0], point))
    found = -values[0, 0] if np.isnan(exact) else exact
    return Summit(float(np.nan_to_num(found, nan=0, posinf=inf)), point, directions[0, 0])


def beyond_floor(landscape: Landscape, summit: Summit) -> list[float]:
    """Follow a summit ever nearer the boundary, and return the sharpness on the way."""
    rng, small = np.random.default_rng(0), summit.point < _FLOOR**0.5
    logits = landscape.logits(summit.point)
    points = (landscape.from_logits(np.where(small, logits * k / 2, logits)) for k in _DEEPER)
    with np.errstate(all="ignore"):
        return [_rechecked(landscape, point, rng).sharpness for point in points]
