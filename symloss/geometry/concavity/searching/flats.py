"""Show that a concave risk is not strictly so, by a midpoint that lies exactly on its chord."""

from __future__ import annotations

from fractions import Fraction
from functools import lru_cache

import numpy as np
from sympy import Expr, Rational, expand_log

from symloss.algebra.decide import sample_parameters, sign_of
from symloss.algebra.given import Given, vector_parameters_of
from symloss.exact.conversions import to_rational
from symloss.geometry.concavity.searching.landscape import Landscape
from symloss.nodes import Binder, P, contains, last_named_class, substitute, write_out

_MOST_CLASSES = 8
_FLAT = 1e-11
_HEAVY = (1, 4, 20, 200)
_STEP = Rational(1, 50)


@lru_cache(maxsize=256)
def has_flat_segment(expr: Expr, given: Given) -> bool:
    """Look along the null directions of the Hessian, at a few simple points."""
    n = given.n or max(last_named_class(expr) + 2, 4)
    samples = sample_parameters(expr, given, 1)
    vectors = vector_parameters_of(expr)
    if n > _MOST_CLASSES or vectors or not samples or contains(expr, Binder):
        return False
    weights = np.array(
        [
            [(n + k) * (heavy if k == j else 1) for k in range(n)]
            for heavy in _HEAVY
            for j in range(n)
        ]
    )
    points = weights / weights.sum(axis=1, keepdims=True)
    with np.errstate(all="ignore"):
        landscape = Landscape(expr, samples[0], (1,) * n)
        values, directions = landscape.curvatures(points, np.random.default_rng(0))
    for k in np.flatnonzero(np.abs(values[:, -1]) <= _FLAT * np.abs(values[:, 0]))[:2]:
        centre = [Rational(int(weight), int(weights[k].sum())) for weight in weights[k]]
        flat = directions[k, np.abs(values[k]) <= _FLAT * abs(values[k, 0])]
        if _is_on_chord(write_out(expr, n), centre, _simple_combination(flat), given):
            return True
    return False


def _simple_combination(rows: np.ndarray) -> list[Rational]:
    """Return a row of the reduced echelon form, which is rational if the span of the rows is."""
    rows = rows.copy()
    for k, row in enumerate(rows):
        pivot = np.abs(row).argmax()
        row /= row[pivot]
        others = np.arange(len(rows)) != k
        rows[others] -= np.outer(rows[others, pivot], row)
    entries = [to_rational(Fraction(entry).limit_denominator(10**5)) for entry in rows[-1, 1:]]
    return [-sum(entries), *entries]


def _is_on_chord(written: Expr, centre: list[Rational], move: list[Rational], given: Given) -> bool:
    def height(steps: int) -> Expr:
        point = (c + steps * _STEP * min(centre) * d for c, d in zip(centre, move, strict=True))
        return substitute(written, dict(zip(P.coordinates(len(centre)), point, strict=True)))

    gap = expand_log(height(-1) + height(1) - 2 * height(0), factor=True)
    return any(move) and sign_of(gap, given) == 0
