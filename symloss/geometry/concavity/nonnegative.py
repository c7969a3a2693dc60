"""Refuse a risk that goes negative. Being concave, it is least at a vertex of the simplex."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from sympy import Expr, Integer, Rational, S, Symbol

from symloss.algebra.decide import (
    Signs,
    at_sample,
    is_nonnegative,
    is_positive,
    sample_parameters,
    signs_of,
)
from symloss.algebra.definition import Argument, Definition, Domain
from symloss.algebra.given import Given, vector_parameters_of
from symloss.algebra.limits import limit_from_above
from symloss.algebra.terms import MOST_CLASSES_WORKED_OUT
from symloss.algebra.tidy import tidy
from symloss.algebra.values import exact_value
from symloss.errors import SymlossError
from symloss.geometry.concavity.proving.proof import is_legible, shown
from symloss.geometry.concavity.searching.landscape import Landscape, is_symmetric, on_groups
from symloss.geometry.concavity.searching.refutation import class_counts, setting_of
from symloss.geometry.risk import Origin, Risk
from symloss.nodes import (
    Binder,
    Entry,
    Maximum,
    MinOver,
    N,
    P,
    contains,
    subexpressions,
    substitute,
    unnamed,
    write_out,
)
from symloss.nodes.settling import sign_of_solved

MOST_VERTICES = 8
"""Past this many classes, floating point picks the vertices whose exact values are found."""

_KEEPS_SIGN = ("antipolar", "normalised", "shifted", "m_sum", "dual_m_sum")
_SAMPLES = 8
_MOST_SCANNED_ENTRIES = 1_000_000
_BESIDE = 1e-30
_SOLVER_ERROR = 1e-9
_DISTANCE = Symbol("distance_", positive=True)


def require_nonnegative(risk: Risk, purpose: str) -> None:
    """Raise an error, saying what to add, if the risk goes negative or is zero everywhere.

    ``purpose`` names what needs it, as in ``"The antipolar"``.
    """
    if _keeps_sign(risk):
        return
    if fault := _fault(unnamed(risk.expr), risk.given):
        subject = purpose[:1].upper() + purpose[1:]
        raise SymlossError(
            f"{subject} needs a risk that is positive inside the simplex, but {fault}"
        )


def least_lift(risk: Risk) -> Expr:
    """Return the least constant whose sum with a risk, at fixed n, is nowhere negative."""
    expr = unnamed(risk.expr)
    if _keeps_sign(risk) or signs_of(expr, risk.given) in Signs.NONNEGATIVE:
        return S.Zero
    return Maximum(0, *(-value for value in _vertex_values(expr, risk.given)))


def _keeps_sign(risk: Risk) -> bool:
    """Say whether the operation that made the risk shows it to be positive."""
    match risk.origin:
        case Origin("combination", parts, weights):
            return all(is_positive(weight, risk.given) for weight in weights) and all(
                _keeps_sign(part) or not _fault(unnamed(part.expr), part.given) for part in parts
            )
    return risk.origin is not None and risk.origin.operation in _KEEPS_SIGN


@lru_cache(maxsize=256)
def _fault(expr: Expr, given: Given) -> str | None:
    signs = signs_of(expr, given)
    if signs == Signs.POSITIVE:
        return None
    name = shown(expr) if is_legible(expr) else "this one"
    if signs not in Signs.NONNEGATIVE:
        for formula, known, setting in _settings(expr, given):
            if fault := _negative_vertex(formula, known):
                return f"{setting}{name} {fault}"
    if _is_zero_at_centre(expr, given) or _has_weightless_minimum(expr, given):
        return f"{name} is zero everywhere. Add a positive constant, such as 1."
    return None


def _is_zero_at_centre(expr: Expr, given: Given) -> bool:
    """A concave function that is not negative, and is zero inside the simplex, is zero."""
    centre = given.sized(substitute(expr, {P: 1 / N}))
    if given.n is not None and given.n <= MOST_CLASSES_WORKED_OUT and not contains(centre, Binder):
        centre = write_out(centre, given.n)
    return signs_of(centre, given) == Signs.ZERO


def _has_weightless_minimum(expr: Expr, given: Given) -> bool:
    """Say whether it is zero as its minima give an end class no weight, whatever n is."""

    def is_zero(node: MinOver) -> bool:
        ends = (Entry(node.body, end) for end in (S.One, given.sized(N)))
        return any(end == 0 for end in ends) and is_nonnegative(node.body, given)

    minima = (node for node in subexpressions(expr) if isinstance(node, MinOver))
    zeros = dict.fromkeys(filter(is_zero, minima), S.Zero)
    return bool(zeros) and _is_zero_at_centre(expr.xreplace(zeros), given)


def _settings(expr: Expr, given: Given) -> Iterator[tuple[Expr, Given, str]]:
    """Yield the risk as it is, if its vertices have formulas; else at sample sizes and vectors."""
    vectors = vector_parameters_of(expr)
    if is_symmetric(expr) or (given.n is not None and not vectors):
        yield expr, given, ""
        return
    for n in class_counts(expr, given)[:3]:
        known = Given(n, given.condition)
        for values in sample_parameters(expr, known, 2) if vectors else [{}]:
            setting = setting_of({**({} if given.n else {N: n}), **values})
            yield known.sized(at_sample(expr, values)), known, f"for {setting}, "


def _negative_vertex(expr: Expr, given: Given) -> str | None:
    """Describe the lowest vertex, if it is ever negative."""
    values = [value for value in _vertex_values(expr, given) if value is not S.Infinity]
    if S.NegativeInfinity in values:
        return "falls to -oo at a vertex, so no constant can be added to repair it."
    doubtful = [value for value in values if signs_of(value, given) not in Signs.NONNEGATIVE]
    if not doubtful:
        return None
    lowest = doubtful[0]
    for value in doubtful[1:]:
        lowest = value if signs_of(value - lowest, given) == Signs.NEGATIVE else lowest
    lift = tidy(-lowest, given)
    if signs_of(lowest, given) == Signs.NEGATIVE:
        return f"falls to {-lift} at a vertex. Add {lift} to it, which changes no regret."
    for value in doubtful:
        for n in class_counts(value, given):
            for sample in sample_parameters(value, Given(n, given.condition), _SAMPLES):
                # An exact value may hold a power with a million digits.
                if sign_of_solved(at_sample(value, sample), n) == -1:
                    setting = setting_of({**({N: n} if value.has(N) else {}), **sample})
                    return (
                        f"is {value} at a vertex, which is negative for {setting}. "
                        f'Add {tidy(-value, given)} to it, or state where="{value} >= 0".'
                    )
    return None


def _vertex_values(expr: Expr, given: Given) -> list[Expr]:
    """Return the values at the vertices, or at least the lowest of them."""
    try:
        return _exact_vertex_values(expr, given)
    except SymlossError:
        # A root or a program may have no exact limit there, so floating point must do.
        heights = [
            h.min() for n in class_counts(expr, given)[:3] for _, h in _scans(expr, given, n)
        ]
        return [Rational(f"{height:.10g}") for height in heights if height < -_SOLVER_ERROR]


def _exact_vertex_values(expr: Expr, given: Given) -> list[Expr]:
    if is_symmetric(expr):
        near = on_groups(expr, [(1 - (N - 1) * _DISTANCE, S.One), (_DISTANCE, N - 1)])
        return [limit_from_above(given.sized(near), _DISTANCE, given)]
    n = given.n or 2
    low = range(n) if n <= MOST_VERTICES else {k[h.argmin()] for k, h in _scans(expr, given, n)}
    definition = Definition("risk", expr, (Argument(P, Domain.SIMPLEX, "p"),), given)
    vertices = (tuple(Integer(int(j == k)) for j in range(n)) for k in sorted(low))
    return list(dict.fromkeys(exact_value(definition, [vertex]) for vertex in vertices))


def _scans(expr: Expr, given: Given, n: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield some vertices and the risk's values beside them, at samples of the parameters."""
    scanned = np.unique(np.linspace(0, n - 1, max(_MOST_SCANNED_ENTRIES // n, 2)).astype(int))
    points = np.where(np.arange(n) == scanned[:, None], 1, _BESIDE)
    for values in sample_parameters(expr, Given(n, given.condition), 2):
        yield scanned, Landscape(expr, values, (1,) * n).heights(points)
