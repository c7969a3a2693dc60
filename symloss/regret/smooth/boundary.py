"""The square-root constant of Theorem 4, at its worst along the boundaries between reports.

Where two reports tie at p, and their loss vectors differ by d, a small move costs a target regret
of at most ``sqrt(2 d' M^-1 d)`` times the root of the surrogate's, and one direction costs that.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from fractions import Fraction
from functools import cmp_to_key
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np
from sympy import Add, Expr, Matrix, Rational, S, cancel, together

from symloss.algebra.line import AT, RealLine, UndecidableError
from symloss.exact.integers import dot
from symloss.exact.polyhedra import unit
from symloss.nodes import Root, contains, derivative, is_finite, substitute, symbols_of
from symloss.regret.envelope import distributions_at
from symloss.regret.piecewise.expressions import show, to_numbers
from symloss.regret.smooth.curvature import Curvature, Numbers, solved
from symloss.regret.target import LossTable

_SAMPLES = 400
_ROUNDS = 40
_MOST_UNSEEN = 0.05
_NUDGE = 1e-9
_LARGEST_DENOMINATOR = 200


class Face(NamedTuple):
    """The distributions at which two rows of the target are both best."""

    report: int
    rival: int
    form: Numbers
    """The first row minus the second."""
    vertices: tuple[Numbers, ...]
    level_sets: tuple[tuple[Numbers, ...], ...] = ()
    """The vertices of the sets on which each of the two rows is best."""
    tilt: Numbers = ()
    """What has been added to the form, on labels that have no weight on the face."""

    @property
    def reverse(self) -> Face:
        form = tuple(-entry for entry in self.form)
        return Face(self.rival, self.report, form, self.vertices, self.level_sets[::-1], self.tilt)

    @property
    def centre(self) -> Numbers:
        return tuple(Add(*column) / len(column) for column in zip(*self.vertices, strict=True))

    @property
    def is_facet(self) -> bool:
        """Whether it has just one dimension fewer than the simplex, and passes through it."""
        return all(self.centre) and Matrix(self.vertices).rank() == len(self.form) - 1

    def path_from(self, point: Numbers) -> Numbers:
        """Return a line into the simplex from ``point``, within the face if that goes inside."""
        goal = self.centre if all(self.centre) else (Rational(1, len(point)),) * len(point)
        return between(point, goal, AT)


class Worst(NamedTuple):
    """The greatest value of ``d' M^-1 d`` on a face, and where it is."""

    reach: Expr
    point: Numbers
    face: Face


def between(start: Numbers, end: Numbers, share: Expr) -> Numbers:
    """Return the point a ``share`` of the way from ``start`` to ``end``."""
    return tuple(a + share * (b - a) for a, b in zip(start, end, strict=True))


def needed_rows(table: LossTable) -> list[int]:
    """Return the numbers of the rows that are alone the best somewhere, without repeats."""
    return sorted(table.rows.index(row) for row in table.envelope.level_sets)


def faces_of(table: LossTable, used: Collection[int]) -> Iterator[Face]:
    """Yield the faces between a row that the link uses and one that may beat it."""
    needed = needed_rows(table)
    best = {
        k: [v for v in table.envelope.vertices if dot(v.weights, table.rows[k]) == v.risk]
        for k in sorted({*used, *needed})
    }
    for pair in combinations(best, 2):
        report, rival = pair if pair[0] in used and pair[1] in needed else pair[::-1]
        shared = sorted(set(best[report]) & set(best[rival]))
        form = to_numbers(a - b for a, b in zip(table.rows[report], table.rows[rival], strict=True))
        if report in used and rival in needed and shared and any(form):
            level_sets = distributions_at(best[report]), distributions_at(best[rival])
            yield Face(report, rival, form, distributions_at(shared), level_sets)


def worst_boundary(faces: Collection[Face], curvature: Curvature, line: RealLine) -> Worst:
    """Return the worst point of all the faces."""
    size = cmp_to_key(line.compare)
    found = [_worst_on(face, curvature, line) for face in faces]
    while True:
        top = max(found, key=lambda worst: size(worst.reach))
        if top.reach.is_infinite:
            raise UndecidableError(
                f"The Bayes risk has no curvature at p = {show(top.point)}, where two reports "
                "tie. No square-root bound holds, and slower ones are found only for two labels."
            )
        for worst in found:
            if line.compare(worst.reach, top.reach) == 0 and _is_reached(worst, curvature, line):
                return worst
        sides = [_tilted(face, top.point, curvature, line) for face in (top.face, top.face.reverse)]
        if not all(sides):
            raise UndecidableError(
                f"The constant is at most sqrt({2 * top.reach}). Its exact value depends on how "
                f"the edge of the simplex meets the reports that tie at p = {show(top.point)}."
            )
        found.remove(top)
        found += [_worst_on(side, curvature, line) for side in sides if side]


def _tilted(face: Face, point: Numbers, curvature: Curvature, line: RealLine) -> Face | None:
    """Raise the form on labels that the face lacks, until the worst move stays in the simplex.

    The new form still bounds the regret if it is not positive where the report is best.
    """
    if any(face.tilt):
        return None
    n = len(point)
    free = Matrix(_worst_move(face, point, curvature, line))
    units = (face._replace(form=to_numbers(unit(k, n))) for k in range(n))
    pushes = Matrix([_worst_move(push, point, curvature, line) for push in units]).T
    tilt, held = [S.Zero] * n, []
    while leaving := [
        k
        for k, move in enumerate(free + pushes * Matrix(tilt))
        if face.centre[k] == 0 and line.sign(move) < 0
    ]:
        held += leaving
        for k, amount in zip(held, solved(pushes[held, held], -free[held, :]), strict=True):
            tilt[k] = line.plain(amount)
    form = tuple(d + amount for d, amount in zip(face.form, tilt, strict=True))
    excesses = (*(-amount for amount in tilt), *(dot(form, q) for q in face.level_sets[0]))
    is_valid = held and all(line.sign(S(excess)) <= 0 for excess in excesses)
    return face._replace(form=form, tilt=tuple(tilt)) if is_valid else None


def _worst_move(face: Face, point: Numbers, curvature: Curvature, line: RealLine) -> list[Expr]:
    moves = curvature.direction(face.form, face.path_from(point))
    return [line.limit(move, S.Zero, 1) for move in moves]


def _is_reached(worst: Worst, curvature: Curvature, line: RealLine) -> bool:
    """Say whether the worst move, or its reverse, stays in the simplex."""
    face = worst.face
    if all(face.centre):
        return True
    moves = _worst_move(face, worst.point, curvature, line)
    signs = {line.sign(move) for move, share in zip(moves, face.centre, strict=True) if share == 0}
    if any(face.tilt):
        return -1 not in signs and line.sign(S(dot(face.tilt, moves))) == 0
    return not {-1, 1} <= signs


def _worst_on(face: Face, curvature: Curvature, line: RealLine) -> Worst:
    def at(point: Numbers) -> Worst:
        path = point if all(point) else face.path_from(point)
        return Worst(line.limit(curvature.reach(face.form, path), S.Zero, 1), point, face)

    def largest(candidates: Iterable[Worst]) -> Worst:
        return max(candidates, key=lambda worst: cmp_to_key(line.compare)(worst.reach))

    if len(face.vertices) == 1:
        return at(face.centre)
    if (affine := _affine_reach(face, curvature)) is not None:
        points = [face.centre, *face.vertices]
        values = (affine.xreplace(dict(zip(curvature.coordinates, p, strict=True))) for p in points)
        return largest(map(Worst, values, points, [face] * len(points)))
    if len(face.vertices) == 2 and all(face.centre):
        path = between(*face.vertices, AT)
        reach = curvature.reach(face.form, path)
        poles = line.zeros(together(reach).as_numer_denom()[1], S.Zero, S.One)
        spans = pairwise([S.Zero, *poles, S.One])
        cells = (cell for span in spans for cell in line.cells(derivative(reach, AT), *span))

        def on_path(share: Expr) -> Worst:
            point = tuple(substitute(p, {AT: share}) for p in path)
            is_implicit = contains(share, Root)  # The reach is shorter than its parts are there.
            if is_implicit or share in poles or not is_finite(substitute(reach, {AT: share})):
                return Worst(line.limit(reach, share, -1 if share == 1 else 1), point, face)
            return at(point)

        shares = [*(cell.high for cell in cells if cell.sign > 0), S.Zero, *poles]
        return largest(map(on_path, shares))
    line.is_proved = False
    height, point = _searched(face, curvature)
    worst = at(point)
    if worst.reach.is_finite and float(worst.reach) < height * (1 - 1e-6):
        raise UndecidableError(
            f"The constant is at least about {np.sqrt(2 * height):.6g}, but its worst boundary "
            "point is no simple fraction, so it has no exact value here."
        )
    return worst


def _affine_reach(face: Face, curvature: Curvature) -> Expr | None:
    """Return the reach as an affine function of p on the face, if it is one."""
    coordinates, spreads = curvature.coordinates, curvature.spreads
    if spreads is None or not all(h.is_polynomial(*coordinates) for h in spreads):
        return None
    # On the face p sums to 1 and the form is 0, which fixes two coordinates.
    form = face.form
    j, k = form.index(min(form)), form.index(max(form))
    others = [i for i in range(len(form)) if i not in (j, k)]
    mass, tilt = (
        1 - Add(*(coordinates[i] for i in others)),
        -Add(*(form[i] * coordinates[i] for i in others)),
    )
    point = list(coordinates)
    point[k] = (tilt - form[j] * mass) / (form[k] - form[j])
    point[j] = mass - point[k]
    reach = cancel(curvature.reach(form, tuple(point)))
    is_affine = all(not symbols_of(derivative(reach, p)) & set(coordinates) for p in coordinates)
    return reach if is_affine else None


def _searched(face: Face, curvature: Curvature) -> tuple[float, Numbers]:
    """Return the greatest reach that a search finds, and the simplest point near its place."""
    if curvature.has_parameters:
        raise UndecidableError(
            "With so many labels the worst boundary point is found by a search. Give the "
            "parameters values."
        )
    corners, draw = np.array(face.vertices, dtype=float), np.random.default_rng(0)

    def reach(points: np.ndarray) -> np.ndarray:
        inside = (1 - _NUDGE) * points + _NUDGE / points.shape[1]
        return np.nan_to_num(curvature.float_reach(face.form, inside), nan=-np.inf)

    simple = [face.centre, *face.vertices]
    points = np.vstack([np.array(simple, dtype=float), _mixtures(corners, draw)])
    heights = reach(points)
    if (heights[len(simple) :] == -np.inf).mean() > _MOST_UNSEEN:
        raise UndecidableError(
            "With so many labels the worst boundary point is found by a search in floats, and "
            "this risk overflows them."
        )
    best = points[heights.argmax()]
    for step in 0.7 ** np.arange(_ROUNDS):
        points = np.vstack(
            [best, best + step * (np.vstack([corners, _mixtures(corners, draw)]) - best)]
        )
        best = points[reach(points).argmax()]
    rounded = to_numbers(Fraction(p).limit_denominator(_LARGEST_DENOMINATOR) for p in best)
    if Add(*rounded) == 1 and dot(face.form, rounded) == 0:
        simple.append(rounded)
    heights = reach(np.array(simple, dtype=float))
    return float(reach(best[None])[0]), simple[
        int(np.argmax(heights >= heights.max() * (1 - 1e-7)))
    ]


def _mixtures(corners: np.ndarray, draw: np.random.Generator) -> np.ndarray:
    return draw.dirichlet(np.full(len(corners), 1 / len(corners)), _SAMPLES) @ corners
