"""The risk of a translated norm ball (Theorem 40): ``<centre, p>`` less the dual norm of p."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
from sympy import Expr, Integer, S, sqrt

from symloss.algebra.given import Given
from symloss.algebra.tidy import tidy
from symloss.errors import SymlossError
from symloss.geometry.derive import make_risk
from symloss.geometry.risk import Properness, Risk, Step
from symloss.geometry.sources.dual_norms import dual_norm
from symloss.geometry.sources.probing import Setting, settings, shown
from symloss.nodes import (
    Argmax,
    N,
    Named,
    Optimum,
    P,
    Stack,
    SumOver,
    V,
    fresh,
    is_vector,
    substitute,
    write_out,
)

_MOST_SIGNED_CLASSES = 8
_SAMPLES = 300
_TOLERANCE = 1e-9


def risk_of_norm(norm: Expr, centre: Expr | None, given: Given) -> Risk:
    """Return the risk of the unit ball of a norm in ``V``, moved to ``centre``.

    The default centre is the paper's: ``1 + 1/norm(1, ..., 1)`` at every class.
    """
    tried = settings(norm, given)
    for setting in tried:
        _check(norm, setting)
    if centre is None:
        centre = tidy(1 + 1 / given.sized(substitute(norm, {V: S.One})), given)
    linear = SumOver(centre * P) if is_vector(centre) else centre
    step = Step("The Bayes risk is <centre, p> less the dual norm of p (Theorem 40).")
    if (dual := dual_norm(norm, given)) is not None:
        verdict = Properness("proved", None, "a dual norm is convex")
        risk = make_risk(tidy(linear - dual, given), given)
        if risk.properness.status != "proved":
            risk = replace(risk, properness=verdict)
        return replace(risk, steps=(step,))
    is_absolute = all(_ignores_signs(norm, setting) for setting in tried)
    dual, farthest = _by_program(norm) if is_absolute else _by_signed_program(norm, given, tried)
    loss = centre - farthest
    verdict = Properness("checked", None, "a dual norm is convex, and a search found this a norm")
    expr = given.sized(SumOver(centre * P) - dual)
    return Risk(expr, given, verdict, given.sized(loss), homogeneous=True, steps=(step,))


def _points(n: int) -> np.ndarray:
    """Return random vectors, many of them sparse or with entries of one size."""
    chance, count = np.random.default_rng(0), min(_SAMPLES, 8 + 30_000 // n)
    smooth = chance.normal(size=(count, n)) * np.exp(chance.normal(size=(count, n)))
    whole = chance.integers(-1, 2, size=(count, n)).astype(float)
    return np.concatenate([whole[whole.any(axis=1)], smooth])


def _check(norm: Expr, setting: Setting) -> None:
    """Refuse a function that is seen to break one of the laws of a norm."""
    x = _points(setting.n)
    y = np.roll(x, 1, axis=0)
    size, scaled, mirrored, other, joint = (
        setting.at(norm, V, z) for z in (x, 3 * x, -x, y, x + y)
    )
    laws = {
        "it is not a positive number at {x}": size > 0,
        "it does not scale with x, at {x}": np.isclose(scaled, 3 * size, rtol=_TOLERANCE),
        "it differs at {x} and its negative": np.isclose(mirrored, size, rtol=_TOLERANCE),
        "the triangle inequality fails for {x} and {y}": ~(
            joint > (size + other) * (1 + _TOLERANCE)
        ),
    }
    for fault, holds in laws.items():
        for k in np.flatnonzero(~holds)[:1]:
            where = fault.format(x=shown(x[k]), y=shown(y[k]))
            raise SymlossError(f"This is not a norm: {where}. Give one like 'norm(x, 2)'.{setting}")


def _ignores_signs(norm: Expr, setting: Setting) -> bool:
    x = _points(setting.n)
    return np.allclose(setting.at(norm, V, x), setting.at(norm, V, np.abs(x)), rtol=_TOLERANCE)


def _by_program(norm: Expr) -> tuple[Expr, Expr]:
    """Return the dual norm and the point that attains it, which has no negative entry."""
    q = fresh(P)
    size = substitute(norm, {V: q})
    program = (q, -size, P, N)
    return -1 / Optimum(*program), substitute(q / size, {q: Named("q", Argmax(*program))})


def _by_signed_program(norm: Expr, given: Given, tried: list[Setting]) -> tuple[Expr, Expr]:
    """Half the squared dual norm is the greatest ``<p, x> - norm(x)^2/2``.

    The simplex of 2n entries stands for the signed vectors x in a ball that holds the maximum.
    """
    if given.n is None or given.n > _MOST_SIGNED_CLASSES or tried[0].values:
        limit = f"Give n, at most {_MOST_SIGNED_CLASSES}, and a value for each parameter."
        raise SymlossError(f"This norm depends on signs, and its dual has no closed form. {limit}")
    n, q = given.n, fresh(P)
    reach = Integer(math.ceil(2 * n * _greatest_entry(norm, tried[0]) ** 2))
    x = [reach * (q.at(k) - q.at(k + n)) for k in range(1, n + 1)]
    size = substitute(write_out(norm, n), dict(zip(V.coordinates(n), x, strict=True)))
    program = (q, np.dot(P.coordinates(n), x) - size**2 / 2, 1, 2 * n)
    point = Named("q", Argmax(*program))
    return sqrt(2 * Optimum(*program)), substitute(Stack(*x) / size, {q: point})


def _greatest_entry(norm: Expr, setting: Setting) -> float:
    """Estimate the largest entry in the unit ball, from the least norm with that entry 1."""
    from scipy.optimize import minimize  # Slow to import.

    def least(position: int) -> float:
        def size(others: np.ndarray) -> float:
            return float(setting.at(norm, V, np.insert(others, position, 1)))

        return minimize(size, np.full(setting.n - 1, 0.1), method="Nelder-Mead").fun

    return 1 / min(map(least, range(setting.n)))
