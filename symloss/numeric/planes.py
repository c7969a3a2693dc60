"""A bundle of planes above a concave objective, and the step that they advise."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from symloss.numeric.arithmetic import Floats
from symloss.numeric.concave import Model, largest, on_simplex, scale_of, total
from symloss.numeric.quadratic import Quadratic, solve_quadratic
from symloss.numeric.rows import Rows

_TINY = 1e-6
_FAINT = 1000
"""An entry within so many rounding errors of 0 is too small to matter to a plane."""


@dataclass
class Bundle(Rows):
    """The state of a climb. Scalars have a last axis of length 1."""

    rows: Any
    cost: Any
    """The cost, scaled to a mean of 1 under the point."""
    here: Model
    curvature: Any
    """Minus the Hessian; near the optimum, that of the tied pieces' mixture."""
    losses: Any
    """The planes, as loss vectors: (rows, slots, n)."""
    sources: Any
    """The point that each plane came from."""
    ages: Any
    """For how many steps each plane has been idle."""
    weights: Any
    """Each plane's share in the last step."""
    pressures: Any
    """The multipliers of the entries' lower bounds in the last step."""
    proof: Any
    """The mixture of planes that has given the lowest bound so far."""
    idle: Any
    """For how many steps only faint entries have moved."""
    least_gain: Any
    stalls: Any
    """For how many steps near the optimum the promised gain has not fallen below half its least."""
    damping: Any
    radius: Any
    """How far from the point planes are taken: inf, until the optimum is near."""
    reach: Any
    """By what share a step may change the logarithm of a tiny entry."""

    @property
    def is_near(self) -> Any:
        return self.radius < np.inf

    @property
    def scale(self) -> Any:
        return scale_of(self.here, self.cost)

    @property
    def unit(self) -> Any:
        """The length by which each entry's steps are measured. A costly entry takes short ones."""
        drag = -self.here.loss / self.here.magnitude
        return 1 / np.maximum(np.maximum(self.cost, drag), 1)

    @property
    def mixture(self) -> Any:
        """The planes in use, averaged."""
        return (self.weights[:, None] @ self.losses)[:, 0]

    @property
    def excess(self) -> Any:
        """The slopes of that mixture towards the vertices. At the optimum none is positive."""
        return self.mixture - self.here.value * self.cost

    @property
    def stiffness(self) -> Any:
        """How fast each entry's slope falls with its logarithm."""
        return self.curvature.diagonal(axis1=1, axis2=2) * self.here.point

    @property
    def tiny(self) -> Any:
        return self.here.point < self.unit * _TINY

    @property
    def steep(self) -> Any:
        """The tiny entries whose slope is infinite at 0, which no plane can model."""
        return (self.stiffness > self.scale * (100 * _TINY)) & self.tiny & self.is_near

    @property
    def conic(self) -> Any:
        """The steep entries whose slopes depend only on their ratios, as in ``sqrt(q1 * q2)``.

        They are 0 at the optimum, but it is their ratios that certify it.
        """
        radial = (self.curvature @ (self.here.point * self.tiny)[..., None])[..., 0]
        return self.steep & (abs(radial) < self.stiffness * _TINY)

    def keep_proof(self) -> None:
        """Keep the mixture in use if it bounds the optimum as well as any has."""
        mixture = self.mixture
        is_better = largest(mixture / self.cost) <= largest(self.proof / self.cost)
        self.proof = np.where(is_better, mixture, self.proof)

    def faint(self, numbers: Floats) -> Any:
        """Say which entries are too small to matter to a plane."""
        return self.here.point <= self.unit * (_FAINT * numbers.eps)

    def add(self, rows: Any, there: Model) -> None:
        """Put the planes of some rows of ``there`` in the slots that have been idle longest."""
        self.ages = np.where(self.weights > 0, 0, self.ages + 1)
        slot = self.ages[rows].argmax(axis=1)
        self.losses[rows, slot], self.sources[rows, slot] = there.loss[rows], there.point[rows]
        self.ages[rows, slot] = 0


@dataclass
class Step(Rows):
    """What the planes advise."""

    change: Any
    trial: Any
    """Where the change leads, once the steep entries have moved geometrically."""
    gain: Any
    """What the planes promise, in units of the objective."""
    length: Any
    force: Any
    """The size of the slope that the step answers, relative to the objective."""


def best_step(bundle: Bundle, numbers: Floats) -> Step:
    """Maximise the least plane, bent by the curvature, and record the multipliers in ``bundle``."""
    point = bundle.here.point
    bundle.cost = bundle.cost / total(bundle.cost * point)
    unit, scale, excess, conic = bundle.unit, bundle.scale, bundle.excess, bundle.conic

    # Far from the optimum an entry falls gradually, since a steep one would be slow to climb back.
    room = np.where(bundle.is_near, point, point * 0.9)
    # Conic entries fall together, in a straight line, for as long as the planes can tell.
    falling = conic & ~bundle.faint(numbers)
    room = np.where(falling, point * (1 - numbers.exp(-4 * np.minimum(bundle.reach, 2))), room)
    # Other steep entries have no bound. They are restrained instead, and wholly once they are 0.
    steep = bundle.steep & ~falling
    room = np.where(steep, 1, room)
    reach = bundle.reach * (1 - numbers.log(point))
    reach = np.where(conic & steep, np.minimum(bundle.reach, 1), reach)
    slack = np.where(((point > numbers.floor) & ~conic) | (excess > 0), reach, numbers.eps)
    restraint = np.where(steep, abs(excess) * unit**2 / (scale * point * slack), 0)

    metric, n = bundle.curvature * (unit / scale)[:, None] * unit[..., None], point.shape[1]
    damping = np.minimum(bundle.damping, bundle.radius) + numbers.share(0.5)
    metric[:, range(n), range(n)] += damping + restraint
    change, gain = _solved(bundle, metric, room, numbers)
    force = largest(np.where(steep, 0, abs(metric @ change[..., None])[..., 0]))

    change = np.where(bundle.pressures > 0, -room, change * unit)
    geometric = np.minimum(point * numbers.exp(change / point), unit * (10 * _TINY))
    trial = np.where(steep, geometric, point + change)
    trial = on_simplex(np.maximum(trial, point * numbers.exp(-reach)), numbers)
    length = largest(np.maximum(abs(change), abs(trial - point)) / unit)
    return Step(change, trial, gain[:, None] * scale, length, force)


def _solved(bundle: Bundle, metric: Any, room: Any, numbers: Floats) -> tuple[Any, Any]:
    """Return the change, in the entries' units, and the gain, relative to the scale."""
    (count, slots, n), unit = bundle.losses.shape, bundle.unit
    excesses = (bundle.losses - (bundle.here.value * bundle.cost)[:, None]) / bundle.scale[:, None]
    slopes, heights = excesses * unit[:, None], (excesses @ bundle.here.point[..., None])[..., 0]
    tilts = 1 / np.maximum(abs(slopes).max(axis=2), 1)
    axes = np.broadcast_to(np.eye(n, dtype=int), (count, n, n))
    problem = Quadratic(
        metric,
        balance=unit,
        slopes=np.concatenate([slopes * tilts[..., None], axes], axis=1),
        heights=np.hstack([heights * tilts, room / unit]),
        tilts=np.hstack([tilts, numbers.full((count, n), 0)]),
    )
    guess = np.hstack([bundle.weights / tilts, bundle.pressures])
    change, gain, multipliers = solve_quadratic(problem, guess, numbers)
    bundle.weights, bundle.pressures = multipliers[:, :slots] * tilts, multipliers[:, slots:]
    return change, gain
