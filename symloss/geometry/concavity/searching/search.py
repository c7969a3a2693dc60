"""Search one landscape for a point with no value, or a segment that sags below its chord."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction

import numpy as np

from symloss.errors import SymlossError
from symloss.geometry.concavity.searching.features import (
    MOST_FEATURES,
    Feature,
    approach,
    features_of,
)
from symloss.geometry.concavity.searching.landscape import Landscape
from symloss.geometry.concavity.searching.witness import Fault, sagging_at, undefined_at
from symloss.nodes import is_vector

WORK = 2e7
"""Roughly the number of floating-point operations in a full batch of the search."""

DEPTHS = (1.5, 4, 10, 30, 100, 400)
"""Points are drawn with probabilities down to ``exp(-depth)``, for each of these."""

_MOST_POINTS = 1500
_EXACT_WORK = 3000
_SHORT_STEP = 2.0**-38
_NOISE = 1e-13
_ZOOMS = 14
_SPANS = np.sort(np.outer((-1, 1), np.geomspace(0.1, 1e-12, 16)), axis=None)
_JUMP_OFFSETS = tuple(Fraction(k, 2) for k in (0, 1, -1, 2))


def find_fault(landscape: Landscape, effort: float = 1, *, closely: bool = True) -> Fault | None:
    """Return a fault that has been rechecked rigorously. ``closely`` searches the features too."""
    with np.errstate(all="ignore"):
        return next(filter(None, _Search(landscape, effort).suspects(closely)), None)


def climb(
    landscape: Landscape,
    starts: np.ndarray,
    score: Callable[[np.ndarray], np.ndarray],
    rng: np.random.Generator,
    rounds: int,
    tries: int,
) -> np.ndarray:
    """Move each start uphill in ``score`` by random steps, which grow while they succeed."""
    logits, best = landscape.logits(starts), np.nan_to_num(score(starts), nan=-np.inf)
    widths, rows = np.full(len(starts), 0.5), np.arange(len(starts))
    for _ in range(rounds):
        moves = rng.normal(size=(len(starts), tries, logits.shape[1]))
        moves *= widths[:, None, None] * rng.random((len(starts), tries, 1))
        points = landscape.from_logits(logits[:, None] + moves).clip(np.exp(-DEPTHS[-1]))
        scores = score(points.reshape(-1, points.shape[-1])).reshape(len(starts), tries)
        scores = np.nan_to_num(scores, nan=-np.inf)
        top = scores.argmax(axis=1)
        better = scores[rows, top] > best
        logits[better] = landscape.logits(points[rows, top][better])
        best = np.maximum(best, scores[rows, top])
        widths *= np.where(better, 1.2, 0.3)
    return landscape.from_logits(logits)


class _Search:
    def __init__(self, landscape: Landscape, effort: float) -> None:
        self.landscape, self.effort, self.rng = landscape, effort, np.random.default_rng(0)
        self.batch = self._affordable(landscape.cost)
        self.hessians = self._affordable(4 * landscape.cost * landscape.dimension**2)
        self.rechecks = int(np.clip(effort * _EXACT_WORK / landscape.cost, 1, 12))

    def _affordable(self, cost: int) -> int:
        return int(np.clip(self.effort * min(WORK / cost, _MOST_POINTS), len(DEPTHS), None))

    def _spread(self, count: int) -> np.ndarray:
        """Return points in groups, one for each depth."""
        each = max(count // len(DEPTHS), 1)
        return np.stack([self.landscape.spread(each, depth, self.rng) for depth in DEPTHS])

    def suspects(self, closely: bool) -> Iterator[Fault | None]:
        """Yield the verdict on each suspect, the cheapest to find first."""
        groups = self._spread(self.batch)
        yield from self._holes(groups.reshape(-1, groups.shape[-1]))
        yield from self._chords(groups[0], groups[1])
        # A program has no second derivative in closed form, so its chords must do.
        with suppress(SymlossError):
            groups = self._spread(self.hessians)
            yield from self._bends(groups)
            yield from self._features() if closely else ()
            yield from self._bends(self._climbed(groups)[:, None])

    def _holes(self, points: np.ndarray) -> Iterator[Fault | None]:
        for point in points[~np.isfinite(self.landscape.heights(points))][: self.rechecks]:
            yield undefined_at(self.landscape, point)

    def _chords(self, first: np.ndarray, second: np.ndarray) -> Iterator[Fault | None]:
        centres = (first + second) / 2
        left, right, middle = map(self.landscape.heights, (first, second, centres))
        gaps = (left + right) / 2 - middle - _NOISE * 1e3 * (abs(left) + abs(right))
        for k in np.argsort(-gaps)[: min(self.rechecks, 2)]:
            # A gap of 0 or nan may be underflow or overflow.
            if not gaps[k] < 0:
                yield sagging_at(self.landscape, centres[k], second[k] - centres[k])

    def _bends(self, groups: np.ndarray) -> Iterator[Fault | None]:
        """Recheck the most convex point of each group."""
        points = groups.reshape(-1, groups.shape[-1])
        values, directions = self.landscape.curvatures(points, self.rng)
        excess = np.nan_to_num(values[:, -1] - _NOISE * np.abs(values[:, 0]), nan=-1)
        tops = excess.reshape(groups.shape[:2]).argmax(axis=1) + groups.shape[1] * np.arange(
            len(groups)
        )
        for k in tops[excess[tops] > 0][: self.rechecks]:
            yield sagging_at(self.landscape, points[k], short_step(directions[k, -1], points[k]))

    def _climbed(self, groups: np.ndarray) -> np.ndarray:
        def score(points: np.ndarray) -> np.ndarray:
            return self.landscape.curvatures(points, self.rng)[0][:, -1]

        each = int(np.clip(self.hessians // 100, 1, 6))
        starts = [group[np.argsort(-score(group))[:each]] for group in groups[:3]]
        # The best points are often all by one vertex, where the curvature fades away.
        starts.append(groups[1, :each])
        tries = int(np.clip(self.hessians // (16 * each), 1, 12))
        return climb(self.landscape, np.concatenate(starts), score, self.rng, _ZOOMS, tries)

    def _features(self) -> Iterator[Fault | None]:
        for feature, path, directions in self._trails()[:MOST_FEATURES]:
            yield from self._holes(path.reshape(-1, path.shape[-1]))
            ends = list(zip(path[-1], directions, strict=True))
            if feature.is_kink or feature.may_be_tip:
                # At a tip itself a ball lies across the edge of a domain, and gives no value.
                offsets = _JUMP_OFFSETS[: None if feature.may_jump else 1 + feature.may_be_tip]
                for point, direction in ends[: self.rechecks]:
                    step = short_step(direction, point)
                    for offset in offsets if step.any() else ():
                        yield sagging_at(self.landscape, point, step, offset)
            yield undefined_at(self.landscape, ends[0][0])
            yield from self._bends(self._with_neighbours(path))

    def _trails(self) -> list[tuple[Feature, np.ndarray, np.ndarray]]:
        """Approach every feature from several starts, and put the most suspect of each first."""
        features = features_of(self.landscape.expr)
        if not features:
            return []
        count = int(np.clip(self.hessians // (10 * min(len(features), MOST_FEATURES)), 2, 16))
        paths, directions = [], []
        for feature in features:
            # Each entry of a vector has its own zeros.
            entries = min(len(self.landscape.sizes), self.batch // 10) * is_vector(feature.inner)
            starts = self.landscape.spread(max(count, entries), DEPTHS[1], self.rng)
            path, direction = approach(self.landscape, feature, starts, self.rng)
            paths.append(path)
            directions.append(direction)
        ends = np.concatenate([path[-1] for path in paths])
        parts = min(len(ends), 1 + len(ends) * len(_SPANS) // self.batch)
        chunks = (np.array_split(rows, parts) for rows in (ends, np.concatenate(directions)))
        rises = np.concatenate(list(map(self._convexity, *chunks)))
        scores = np.split(rises, np.cumsum(list(map(len, directions))))
        trails = []
        for k in np.argsort([-score.max() for score in scores[:-1]], kind="stable"):
            order = np.argsort(-scores[k], kind="stable")[:count]
            trails.append((features[k], paths[k][:, order], directions[k][order]))
        return trails

    def _convexity(self, points: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """Return how far the risk is from concave on a line through each point, on every scale."""
        steps = np.nan_to_num(directions / np.abs(directions / points).max(axis=-1, keepdims=True))
        line = points + _SPANS[:, None, None] * steps
        heights, slopes = self.landscape.heights(line), self.landscape.slopes(line, steps)
        climbs, runs = np.diff(heights, axis=0), np.diff(_SPANS)[:, None]
        # A kink or a bump raises the slope, and a jump takes the risk above a tangent.
        excess = [np.diff(slopes, axis=0), climbs - slopes[:-1] * runs, slopes[1:] * runs - climbs]
        return np.nan_to_num(excess, nan=0).max(axis=(0, 1))

    def _with_neighbours(self, path: np.ndarray) -> np.ndarray:
        """Add points around the ends of the paths, on every scale, and group them by path."""
        scales = np.geomspace(0.3, 1e-13, 40)[:, None, None]
        moves = scales * self.rng.normal(size=(len(scales), *path.shape[1:]))
        around = self.landscape.from_logits(self.landscape.logits(path[-1]) + moves)
        stride = -(-(len(path) + len(around)) * path.shape[1] // (2 * self.hessians))
        return np.concatenate([path, around])[::stride].transpose(1, 0, 2)


def short_step(direction: np.ndarray, point: np.ndarray) -> np.ndarray:
    """Return a step so short that only the curvature or the kink at ``point`` counts."""
    step = direction / np.abs(direction / point).max() * _SHORT_STEP
    return step if np.isfinite(step).all() else np.zeros_like(step)
