"""The places where a fault can hide from a grid: near the zeros of a risk's inner functions.

A kink lies where its switch is zero, a pole where its denominator is, and a narrow bump where the
argument of an exponential is least. Newton's method passes each on every scale on its way there.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

import numpy as np
from sympy import Expr, S, acos, asin

from symloss.algebra.decide import signs_of
from symloss.algebra.given import Given
from symloss.algebra.kinks import JUMPS, KINKS, switches
from symloss.geometry.concavity.searching.landscape import Landscape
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
_PICK = Vector("pick_", real=True)


@dataclass(frozen=True)
class Feature:
    """A function whose zeros matter. Of a vector, one entry counts, or the gap between two."""

    inner: Expr
    is_kink: bool
    may_jump: bool = False
    top: int = 0
    """1 to compare the two largest entries, -1 the two smallest, and 0 to take any one entry."""


@lru_cache(maxsize=64)
def features_of(expr: Expr) -> tuple[Feature, ...]:
    """Return the features of a risk, kinks first."""
    found = []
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
            found += [Feature(1 - node.args[0] ** 2, False)] * isinstance(node, asin | acos)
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
        step /= np.maximum(1, -1.25 * (step / points).min(axis=-1, keepdims=True))
        step = np.where(np.isfinite(step).all(axis=-1, keepdims=True), step, 0)
        points = points + step
        points /= (points @ counts)[:, None]
        path.append(points)
        if np.abs(step / points).max() < 1e-15:
            break
    return np.stack(path), direction


def _picks(
    landscape: Landscape, feature: Feature, points: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    blocks = np.arange(points.shape[1])
    if not feature.top:
        return (blocks == rng.permutation(np.resize(blocks, len(points)))[:, None]).astype(float)
    order = np.argsort(-feature.top * landscape.evaluate(feature.inner, points), axis=-1)
    return (blocks == order[:, :1]).astype(float) - (blocks == order[:, 1:2])
