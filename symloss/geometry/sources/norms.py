"""The risk of a translated norm ball (Theorem 40): ``<centre, p>`` less the dual norm of p."""

from __future__ import annotations

import itertools
from dataclasses import replace

import mpmath
import numpy as np
from sympy import Expr, S, Symbol

from symloss.algebra.given import Given, parameters_of
from symloss.algebra.tidy import tidy
from symloss.errors import SymlossError
from symloss.geometry.derive import make_risk
from symloss.geometry.risk import Origin, Properness, Risk, Step
from symloss.geometry.sources.dual_norms import dual_norm
from symloss.geometry.sources.probing import Setting, settings, shown
from symloss.nodes import (
    Argmax,
    Crossing,
    Maximum,
    N,
    Named,
    Optimum,
    P,
    Stack,
    SumOver,
    V,
    fresh,
    gradient,
    is_vector,
    substitute,
)
from symloss.numeric.arithmetic import PRECISION_LOCK

MAX_SIGNED_CLASSES = 3
_LEVEL = Symbol("level_", positive=True)
_SAMPLES, _SUSPECTS, _DIGITS = 300, 3, 30
_TOLERANCE = 1e-9


def risk_of_norm(norm: Expr, centre: Expr | None, given: Given) -> Risk:
    """Return the risk of the unit ball of a norm in ``V``, moved to ``centre``.

    The default centre is the paper's: ``1 + 1/norm(1, ..., 1)`` at every class.
    """
    tried = settings(norm, given)
    for setting in tried:
        _check(norm, setting)
    origin = Origin("norm", (), (norm,) if centre is None else (norm, centre))
    if centre is None:
        centre = tidy(1 + 1 / given.sized(substitute(norm, {V: S.One})), given)
    linear = SumOver(centre * P) if is_vector(centre) else centre
    step = Step("The Bayes risk is <centre, p> less the dual norm of p (Theorem 40).")
    if (dual := dual_norm(norm, given)) is not None:
        verdict = Properness("proved", None, "a dual norm is convex")
        risk = make_risk(tidy(linear - dual, given), given)
        # With parameters, only a search at some values has shown it to be a norm.
        if risk.properness.status != "proved" and not parameters_of(dual):
            risk = replace(risk, properness=verdict)
        return replace(risk, origin=origin, steps=(step,))
    is_absolute = all(_ignores_signs(norm, setting) for setting in tried)
    dual, farthest = _by_program(norm) if is_absolute else _by_orthants(norm, given.n)
    loss = centre - farthest
    verdict = Properness("checked", None, "a dual norm is convex, and a search found this a norm")
    expr = given.sized(SumOver(centre * P) - dual)
    loss = given.sized(loss)
    return Risk(expr, given, verdict, loss, homogeneous=True, origin=origin, steps=(step,))


def _points(n: int) -> np.ndarray:
    """Return random vectors, many of them sparse or with entries of one size."""
    chance, count = np.random.default_rng(0), min(_SAMPLES, 2 + 90_000 // n)
    smooth = chance.normal(size=(count, n)) * np.exp(chance.normal(size=(count, n)))
    whole = chance.integers(-1, 2, size=(count, n)).astype(float)
    return np.concatenate([whole[whole.any(axis=1)], smooth])


def _check(norm: Expr, setting: Setting) -> None:
    """Refuse a function that is seen to break one of the laws of a norm."""
    x = _points(setting.n)
    y = np.roll(x, 1, axis=0)
    for fault, holds in _laws(norm, setting, x, y).items():
        for k in np.flatnonzero(~holds)[:_SUSPECTS]:
            # A high power overflows in floats.
            with PRECISION_LOCK, mpmath.workdps(_DIGITS):
                if _laws(norm, setting, x[[k]], y[[k]], precise=True)[fault].all():
                    continue
            where = fault.format(x=shown(x[k]), y=shown(y[k]))
            raise SymlossError(f"This is not a norm: {where}. Give one like 'norm(x, 2)'.{setting}")


def _laws(
    norm: Expr, setting: Setting, x: np.ndarray, y: np.ndarray, *, precise: bool = False
) -> dict[str, np.ndarray]:
    """Return the rows at which each law holds, under what to say if it does not."""
    size, scaled, mirrored, other, joint = (
        setting.at(norm, V, z, precise=precise).astype(float) for z in (x, 3 * x, -x, y, x + y)
    )
    is_longer = joint > (size + other) * (1 + _TOLERANCE)
    return {
        "it is not a positive number at {x}": size > 0,
        "it does not scale with x, at {x}": _are_close(scaled, 3 * size),
        "it differs at {x} and its negative": _are_close(mirrored, size),
        "the triangle inequality fails for {x} and {y}": ~is_longer,
    }


def _ignores_signs(norm: Expr, setting: Setting) -> bool:
    x = _points(setting.n)
    return bool(_are_close(setting.at(norm, V, x), setting.at(norm, V, np.abs(x))).all())


def _are_close(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.isclose(first, second, rtol=_TOLERANCE, atol=0)


def _by_program(norm: Expr) -> tuple[Expr, Expr]:
    """Return the dual of a norm that ignores signs, and the point of the ball that attains it."""
    q = fresh(P)
    size = substitute(norm, {V: q})
    program = (q, -size, P, N)
    return -1 / Optimum(*program), substitute(q / size, {q: Named("q", Argmax(*program))})


def _by_orthants(norm: Expr, n: int | None) -> tuple[Expr, Expr]:
    """The dual of any norm is the least t at which ``<p, x> - t norm(x)`` is nowhere positive."""
    if n is None or n > MAX_SIGNED_CLASSES:
        message = "This norm depends on signs, and its dual has no closed form."
        raise SymlossError(f"{message} Give n, at most {MAX_SIGNED_CLASSES}.")
    q, t = fresh(P), fresh(_LEVEL)
    points = [Stack(*signs) * q for signs in itertools.product((1, -1), repeat=n) if 1 in signs]
    gains = (SumOver(P * x) - t * substitute(norm, {V: x}) for x in points)
    best = Maximum(*(Optimum(q, gain, 1, N) for gain in gains))
    dual = Crossing(t, -best, SumOver(P) / (2 * substitute(norm, {V: S.One})), S.Infinity)
    return dual, gradient(dual, P)
