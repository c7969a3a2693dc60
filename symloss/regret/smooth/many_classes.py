"""The local square-root bound of a proper loss or a smooth surrogate, for any number of labels."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import product

import numpy as np
from sympy import Expr, Matrix, Rational, S, Symbol, sqrt

from symloss.algebra.curve_forms import shortest_constant
from symloss.algebra.given import Given
from symloss.algebra.kinks import NOT_CONTINUOUS
from symloss.algebra.line import RealLine, UndecidableError
from symloss.exact.conversions import to_fraction
from symloss.exact.integers import dot
from symloss.exact.polyhedra import unit
from symloss.nodes import P, contains, derivative, evaluate, is_finite, substitute
from symloss.regret.envelope import distributions_at
from symloss.regret.link import RuleList
from symloss.regret.piecewise.conditions import AllOf, Atom
from symloss.regret.piecewise.expressions import to_numbers
from symloss.regret.piecewise.forms import Form, Probe
from symloss.regret.piecewise.search import find_point, settled
from symloss.regret.smooth.boundary import Face, between, faces_of, needed_rows, worst_boundary
from symloss.regret.smooth.curvature import Curvature, Numbers
from symloss.regret.smooth.minimiser import Problem
from symloss.regret.smooth.transfer import Evidence, Transfer
from symloss.regret.target import LossTable

MOST_LABELS = 10
"""The most labels of a smooth bound."""

_NEAR = Rational(1, 10**6)
_DIGITS = 40
_SHIFTS = (-100, 100)


def proper_bound(table: LossTable, risk: Expr, link: RuleList | None, given: Given) -> Transfer:
    """Return the bound of a strictly proper loss, whose ``risk`` is written in coordinates."""
    gradient = [derivative(risk, p) for p in P.coordinates(table.labels)]
    if any(contains(slope, *NOT_CONTINUOUS) for slope in gradient):
        raise UndecidableError(
            "With more than two labels, a proper loss must have a smooth risk. Give a piecewise "
            "linear one as a Surrogate."
        )
    used = needed_rows(table)
    if link is not None:
        if (evidence := _linked_wrongly(table, link)) is not None:
            return Transfer(None, None, evidence, True)
        used = [k for k in range(len(table.rows)) if _point_linked_to(k, table, link) is not None]
    curvature = Curvature(gradient)
    if len({table.rows[k] for k in (*used, *needed_rows(table))}) > 1:
        curvature.require_tractable()
    faces = list(faces_of(table, used))
    return _square_root(faces, curvature, P.coordinates(table.labels), RealLine(given))


def surrogate_bound(
    table: LossTable, losses: Sequence[Expr], variables: Sequence[Symbol], link: RuleList
) -> tuple[Transfer, Expr]:
    """Return a smooth surrogate's bound and Bayes risk. Convexity and the link are searched."""
    problem, line = Problem(losses, variables), RealLine(Given(table.labels))
    line.is_proved = False
    best = problem.minimiser()
    _require_convex(problem)
    proper = problem.proper_loss(best)
    risk = dot(problem.p, proper)
    faces = list(faces_of(table, needed_rows(table)))
    for p, u, beside in _trial_reports(problem, best, _trial_points(table, faces)):
        report = table.reports.index(link.report_at(_probe(beside)))
        risks = [dot(p, to_numbers(row)) for row in table.rows]
        if risks[report] > min(risks):
            return Transfer(None, None, Evidence(p, u, report, beside), False), risk
    curvature = Curvature(proper)
    if faces:
        curvature.require_tractable()
    for face in faces:
        if face.is_facet and not _cuts_squarely(face, problem, best, curvature, link):
            raise UndecidableError(
                f"The link's boundary between {table.reports[face.report]!r} and "
                f"{table.reports[face.rival]!r} is slanted away from the best reports, so the "
                "constant is larger than the Bayes risk shows. Link by the best report under the "
                "distribution that u stands for."
            )
    return _square_root(faces, curvature, best, line), risk


def _square_root(
    faces: Sequence[Face], curvature: Curvature, best: Sequence[Expr], line: RealLine
) -> Transfer:
    if not faces:
        return Transfer(S.One, S.Zero, None, line.is_proved)
    reach, p, face = worst_boundary(faces, curvature, line)
    path = _at(best, face.path_from(p))
    u = tuple(line.limit(entry, S.Zero, 1) for entry in path)
    constant = shortest_constant(sqrt(2 * reach), line)
    form = face.form if any(face.tilt) else None
    return Transfer(S.Half, constant, Evidence(p, u, face.report, u), line.is_proved, form=form)


def _at(exprs: Sequence[Expr], p: Numbers) -> Numbers:
    values = dict(zip(P.coordinates(len(p)), p, strict=True))
    return tuple(substitute(expr, values) for expr in exprs)


def _probe(u: Sequence[Expr]) -> Probe:
    return Probe((1, *(to_fraction(Rational(S(entry).evalf(_DIGITS))) for entry in u)))


def _point_linked_to(row: int, table: LossTable, link: RuleList, *more: Atom) -> Numbers | None:
    """Return a distribution that links to a row and meets more conditions, if there is one."""
    n = table.labels
    total = Form((-1, *[1] * n))
    simplex = [Atom(total), Atom(-total), *(Atom(Form([0] * k + [1])) for k in range(1, n + 1))]
    for (report, _), region in zip(link.rules, link.regions, strict=True):
        condition = AllOf([*simplex, *more, region])
        if report == table.reports[row] and (probe := find_point(condition, n)):
            return to_numbers(settled(probe, n, condition))
    return None


def _linked_wrongly(table: LossTable, link: RuleList) -> Evidence | None:
    for row, own in enumerate(table.rows):
        for rival in table.envelope.level_sets:
            is_beaten = Atom(Form((0, *(a - b for a, b in zip(own, rival, strict=True)))), True)
            if (p := _point_linked_to(row, table, link, is_beaten)) is not None:
                return Evidence(p, p, row, p)
    return None


def _trial_points(table: LossTable, faces: Sequence[Face]) -> Iterator[Numbers]:
    """Yield distributions inside each level set: its centre, and points close to its edges."""
    for row, vertices in table.envelope.level_sets.items():
        corners = distributions_at(vertices)
        centre = Face(0, 0, (), corners).centre
        own = (face for face in faces if table.rows.index(row) in (face.report, face.rival))
        edges = [*(face.centre for face in own), *corners[: 4 * table.labels]]
        yield centre
        yield from (between(edge, centre, share) for share in (S.Half, _NEAR) for edge in edges)


def _trial_reports(
    problem: Problem, best: Sequence[Expr], points: Iterable[Numbers]
) -> Iterator[tuple[Numbers, Numbers, Numbers]]:
    """Yield distributions, each with a best report, and with that report or one just beside it."""
    moves = [(size, idle) for idle in problem.idle_directions() for size in _SHIFTS]
    for p in points:
        u = _at(best, p)
        yield p, u, u
        digits = [entry.evalf(_DIGITS) for entry in u] if moves else []
        for size, idle in moves:
            far = tuple(entry + size * step for entry, step in zip(u, idle, strict=True))
            yield p, far, tuple(Rational(x + size * d) for x, d in zip(digits, idle, strict=True))
    for p in (to_numbers(unit(k, len(problem.p))) for k in range(len(problem.p))):
        u = _at(best, p)
        if all(map(is_finite, u)):
            for k, step in product(range(len(u)), (_NEAR**3, -(_NEAR**3))):
                yield p, u, (*u[:k], u[k] + step, *u[k + 1 :])


def _floats(matrix: Matrix, problem: Problem, p: np.ndarray, u: np.ndarray) -> np.ndarray:
    values = {P: p, **{v: u[..., k : k + 1] for k, v in enumerate(problem.variables)}}
    entries = [np.broadcast_to(evaluate(e, values, len(problem.p)), u.shape[:-1]) for e in matrix]
    return np.stack(entries, axis=-1).reshape(*u.shape[:-1], *matrix.shape)


def _require_convex(problem: Problem) -> None:
    draw = np.random.default_rng(0)
    p = draw.dirichlet(np.ones(len(problem.p)), 200)
    u = draw.normal(size=(200, len(problem.variables))) * np.geomspace(0.1, 5, 200)[:, None]
    hessians = _floats(problem.hessian, problem, p, u)
    bends = np.linalg.eigvalsh(np.nan_to_num(hessians))
    if np.isnan(hessians).any() or (bends[:, 0] < -1e-9 * (1 + np.abs(bends).max(axis=1))).any():
        raise UndecidableError(
            "A surrogate with several coordinates or labels must be convex and finite at every "
            "report, and this one is not. If you know its Bayes risk, pass from_risk(...)."
        )


def _cuts_squarely(
    face: Face, problem: Problem, best: Sequence[Expr], curvature: Curvature, link: RuleList
) -> bool:
    """Say whether moving u at right angles to the worst move, in the Hessian, keeps its report."""
    for p in (face.centre, between(face.centre, face.vertices[0], Rational(1, 3))):
        ahead = [a + _NEAR * x for a, x in zip(p, curvature.direction(face.form, p), strict=True)]
        start, end = (np.array(_at(best, q), dtype=float) for q in (p, tuple(ahead)))
        normal = _floats(problem.hessian, problem, np.array(p, dtype=float), start) @ (end - start)
        sideways = np.linalg.svd(normal[None])[2][1:] * 100 * np.linalg.norm(end - start)
        reports = {link.report_at(_probe(end + move)) for move in (*sideways, *-sideways, 0 * end)}
        if len(reports) > 1:
            return False
    return True
