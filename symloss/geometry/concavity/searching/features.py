"""The places where a fault can hide from a grid: near the zeros of a risk's inner functions.

A kink lies where its switch is zero, a pole where its denominator is, and a narrow bump where the
argument of an exponential is least. Newton's method passes each on every scale on its way there.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice

import numpy as np
from sympy import Expr, S

from symloss.algebra.decide import is_positive, signs_of
from symloss.algebra.given import Given
from symloss.algebra.kinks import JUMPS, KINKS, switches
from symloss.algebra.tips import edges_of
from symloss.geometry.concavity.searching.landscape import MOST_FULL_BLOCKS, Landscape
from symloss.geometry.concavity.structure import is_affine, moves
from symloss.nodes import (
    Binder,
    ExtremeOver,
    P,
    SumOver,
    Vector,
    contains,
    gradient,
    is_vector,
    subexpressions,
)

MOST_FEATURES = 24
"""The most features that are looked at closely."""

_MOST_SWITCHES = 100
_NEWTON_STEPS = 44
_POLISHING_STEPS = 8
_STARTS = 8
_PICK = Vector("pick_", real=True)


@dataclass(frozen=True)
class Feature:
    """A function whose zeros matter. Of a vector, one entry counts, or the gap between two."""

    inner: Expr
    is_kink: bool
    may_jump: bool = False
    top: int = 0
    """1 to compare the two largest entries, -1 the two smallest, and 0 to take any one entry."""
    may_be_tip: bool = False
    """Whether it keeps a root or an angle real, so that a zero inside the simplex is double."""


@lru_cache(maxsize=64)
def features_of(expr: Expr) -> tuple[Feature, ...]:
    """Return the features of a risk, kinks first."""
    found: list[Feature] = []
    tips: list[Expr] = []
    for node in subexpressions(expr) if not contains(expr, Binder) else ():
        if isinstance(node, ExtremeOver):
            found.append(Feature(node.body, True, top=node.sign))
        elif isinstance(node, KINKS):
            gaps = islice(switches(node), _MOST_SWITCHES)
            found += [Feature(gap, True, isinstance(node, JUMPS)) for gap in gaps]
        elif node.is_Pow and not (node.exp.is_Integer and node.exp > 0):
            found += [Feature(part, False) for part in node.args]
        elif node.is_Function and isinstance(node, Expr):
            found.append(Feature(node.args[0], False))
        rooms = (edge.gap(node.args[0]) for edge in edges_of(node))
        tips += [gap for gap in rooms if not (is_affine(gap) or is_positive(gap, Given()))]
    found = [feature for feature in found if feature.is_kink or feature.inner not in tips]
    found += [Feature(gap, False, may_be_tip=True) for gap in tips]
    ordered = sorted(dict.fromkeys(found), key=lambda feature: not feature.is_kink)
    return tuple(filter(_may_hide_a_fault, ordered))


def _may_hide_a_fault(feature: Feature) -> bool:
    """A linear function that is never zero leads only to the boundary, which is searched anyway."""
    inner = feature.inner
    is_plain = not feature.top and is_affine(inner) and signs_of(inner, Given()).is_sharp
    return moves(inner) and not is_plain


@lru_cache(maxsize=256)
def _with_gradient(inner: Expr) -> tuple[Expr, Expr]:
    scalar = SumOver(_PICK * inner) if is_vector(inner) else inner
    return scalar, S(gradient(scalar, P))


def approach(
    landscape: Landscape, feature: Feature, points: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the iterates from each start towards a zero, and the last directions."""
    scalar, slope = _with_gradient(feature.inner)
    counts, path = landscape.counts, []
    pick = {_PICK: _picks(landscape, feature, points, rng) / counts}
    for _ in range(_NEWTON_STEPS):
        value, rise = (landscape.evaluate(part, points, pick) for part in (scalar, slope))
        # Steps in proportion to the probabilities keep well inside the simplex.
        direction = points * (rise - ((rise * points) @ counts)[:, None])
        step = -value * direction / ((rise * direction) @ counts)[:, None]
        path.append(points := _moved(points, step, counts))
        if not (np.abs(step / points) > 1e-15).any():
            break
    if feature.may_be_tip and len(counts) <= MOST_FULL_BLOCKS:
        values = {**landscape.parameters, _PICK: pick[_PICK][:, None, None]}
        bowl = replace(landscape, expr=scalar, parameters=values)
        for _ in range(_POLISHING_STEPS):
            path.append(points := _moved(points, _to_bottom(bowl, points, rng), counts))
        # At the tip itself there is no slope to say which way is across it.
        bends, axes = bowl.curvatures(points, rng)
        direction = np.where(bends[:, -1:] > 0, axes[:, -1], direction)
    return np.stack(path), direction


def _to_bottom(bowl: Landscape, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return Newton's step to a minimum. A double zero's values place it to half the digits."""
    bends, axes = bowl.curvatures(points, rng)
    slopes = bowl.slopes(points[:, None, None], axes[:, None])[:, 0]
    lengths = np.where(bends > 1e-9 * np.abs(bends[:, -1:]), -slopes / bends, 0)
    return (lengths[..., None] * axes).sum(axis=1)


def _moved(points: np.ndarray, step: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Take as much of each step as keeps inside the simplex."""
    step = step / np.maximum(1, -1.25 * (step / points).min(axis=-1, keepdims=True))
    points = points + np.where(np.isfinite(step).all(axis=-1, keepdims=True), step, 0)
    return points / (points @ counts)[:, None]


def touches_zero(gap: Landscape) -> bool:
    """Say whether a function, or an entry of it, is seen to be 0 inside and no lower nearby."""
    rng = np.random.default_rng(0)
    starts = gap.spread(max(_STARTS, 2 * len(gap.sizes) * is_vector(gap.expr)), 2, rng)
    with np.errstate(all="ignore"):
        path, _ = approach(gap, Feature(gap.expr, False, may_be_tip=True), starts, rng)
        ends = path[-1][path[-1].min(axis=-1) * gap.n > 1e-6]
        around = gap.from_logits(gap.logits(ends) + rng.normal(size=(_STARTS, *ends.shape)) / 100)
        least, near = (gap.evaluate(gap.expr, points) for points in (ends, around))
        # Beside a zero on the boundary, a small move changes the value only in proportion.
        is_tip = np.abs(least) <= 1e-6 * near.max(axis=0)
        return bool((is_tip & (near.min(axis=0) > -1e-12)).any())


def _picks(
    landscape: Landscape, feature: Feature, points: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    blocks = np.arange(points.shape[1])
    if not feature.top:
        return (blocks == rng.permutation(np.resize(blocks, len(points)))[:, None]).astype(float)
    order = np.argsort(-feature.top * landscape.evaluate(feature.inner, points), axis=-1)
    return (blocks == order[:, :1]).astype(float) - (blocks == order[:, 1:2])
