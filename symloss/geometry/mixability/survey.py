"""A global search for the point and direction in which a risk is sharpest."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, reduce
from math import inf

import numpy as np
from sympy import Expr

from symloss.geometry.concavity.searching.features import MOST_FEATURES, approach, features_of
from symloss.geometry.concavity.searching.landscape import Landscape, block_sizes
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
_RECHECKED = 3
_FACE_SIZES = 12
_OFF_FACE = 7
_ALONG_EDGE = 1 / (1 + np.exp(np.sinh(np.linspace(-2.5, 2.5, 15))))
_PROBE = 1e-7
_ASCENT = {"maxiter": 60, "ftol": 1e-13}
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


def highest_summit(expr: Expr, n: int) -> tuple[Landscape, Summit]:
    """Return the summit, with the sizes of the two large blocks chosen to make it highest."""
    *singles, part, rest = block_sizes(expr, n)

    @cache
    def with_block(size: int) -> tuple[Landscape, Summit]:
        landscape = Landscape(expr, {}, (*singles, size, part + rest - size))
        return landscape, summit_of(landscape)

    def better(size: int, rival: int) -> int:
        own, other = (with_block(k)[1].sharpness for k in (size, rival))
        return rival if other > own * (1 + TOLERANCE) else size

    most = (part + rest) // 2
    best = reduce(better, (4**k for k in range((most.bit_length() + 1) // 2)), part)
    heights = [with_block(size)[1].sharpness for size in (best, 1, part)]
    step = 0 if max(heights) <= min(heights) * (1 + TOLERANCE) else best
    while step:
        found = reduce(better, (k for k in (best - step, best + step) if 1 <= k <= most), best)
        best, step = found, step // 2 if found == best else step
    return with_block(best)


def summit_of(landscape: Landscape, *, polished: bool = False) -> Summit:
    """Climb from the sharpest of many points, and return the highest that is reached."""
    rng = np.random.default_rng(0)

    def score(points: np.ndarray) -> np.ndarray:
        found = -landscape.curvatures(points, rng)[0][:, 0]
        return np.where(points.min(axis=-1) > _FLOOR / landscape.n, found, np.nan)

    def highest(points: np.ndarray, count: int) -> np.ndarray:
        return points[np.argsort(-score(points))[:count]]

    count = int(
        np.clip(WORK / (landscape.cost * landscape.dimension**2 * 10), _STARTS, _MOST_POINTS)
    )
    with np.errstate(all="ignore"):
        groups = [landscape.spread(count, depth, rng) for depth in _DEPTHS]
        for feature in features_of(landscape.expr)[:MOST_FEATURES]:
            path, _ = approach(landscape, feature, groups[0][:_STARTS], rng)
            groups.append(path.reshape(-1, path.shape[-1]))
        points = np.concatenate([highest(group, _STARTS) for group in groups])
        rounds = _POLISHING_ROUNDS if polished else _ROUNDS
        points = climb(landscape, points, score, rng, rounds, int(np.clip(count // 10, 2, 16)))
        points = highest(points, _RECHECKED)
        if landscape.is_whole:
            on_faces = (highest(face, 1) for face in _faces(landscape, groups[0], rng))
            starts = np.concatenate([points, _sharpest_edges(landscape), *on_faces])
            ends = [_ascended(landscape, start, rng) for start in starts]
            points = np.concatenate([points, highest(np.array(ends), _RECHECKED)])
        summits = (_rechecked(landscape, point, rng) for point in points)
        return max(summits, key=lambda summit: summit.sharpness)


def _sharpness_along(landscape: Landscape, points: np.ndarray, moves: np.ndarray) -> np.ndarray:
    return -landscape.bends(points, moves) / (moves**2 / points @ landscape.counts)


def _sharpest_edges(landscape: Landscape) -> np.ndarray:
    """Try every edge, in its own direction, and return a point beside each of the sharpest."""
    vertices = np.diag(1 / landscape.counts)
    first, second = (vertices[ends, None] for ends in np.triu_indices(len(vertices), 1))
    points = second + _ALONG_EDGE[:, None] * (first - second)
    heights = _sharpness_along(landscape, points + _FLOOR / landscape.n, first - second)
    heights = np.nan_to_num(heights, nan=-inf)
    edges = np.argsort(-heights.max(axis=1), kind="stable")[:_STARTS]
    return points[edges, heights[edges].argmax(axis=1)] + np.exp(-_OFF_FACE) / landscape.n


def _faces(
    landscape: Landscape, points: np.ndarray, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Yield the points moved close to random faces, for several sizes of face."""
    blocks = points.shape[1]
    ranks = rng.random(points.shape).argsort(axis=-1)
    for size in np.unique(np.geomspace(2, blocks, _FACE_SIZES).round()):
        yield landscape.from_logits(landscape.logits(points) - _OFF_FACE * (ranks >= size))


def _ascended(landscape: Landscape, start: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Go on to a local summit. In the roots of the masses, one on a face is like any other."""
    from scipy.optimize import minimize  # Slow to import.

    def points_at(roots: np.ndarray) -> np.ndarray:
        masses = roots**2 / (roots**2).sum(axis=-1, keepdims=True)
        floor = 2 * _FLOOR / landscape.n
        return floor + (1 - floor * landscape.n) * masses / landscape.counts

    def depth(roots: np.ndarray) -> tuple[float, np.ndarray]:
        points = points_at(roots + probes)
        # The sharpest direction may stay as it is, by the envelope theorem.
        direction = landscape.curvatures(points[:1], rng)[1][0, 0]
        moves = direction * np.sqrt(points / points[0])
        moves -= points * (moves @ landscape.counts)[:, None]
        heights = np.log(_sharpness_along(landscape, points, moves))
        if not np.isfinite(heights).all():
            return inf, np.zeros_like(roots)
        return -heights[0], (heights[0] - heights[1:]) / _PROBE

    probes = _PROBE * np.eye(len(start) + 1, len(start), k=-1)
    roots = np.sqrt(start * landscape.counts)
    return points_at(minimize(depth, roots, jac=True, method="SLSQP", options=_ASCENT).x)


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
