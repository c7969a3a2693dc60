"""The formulas and points that every back end is run on, and their values in high precision."""

from functools import cache

import mpmath
import numpy as np
import pytest

import symloss as sl
from symloss.algebra.definition import Domain
from symloss.nodes import Evaluator, is_vector

BACKENDS = ("numpy", "source", "numba", "torch", "jax")

RISKS = {
    "log": "-sum(p*log(p))",
    "brier": "1 - sum(p^2)",
    "spherical": "1 - sqrt(sum(p^2))",
    "pseudospherical 5": "1 - norm(p, 5)",
    "pseudospherical 200": "1 - norm(p, 200)",
    "tsallis 1/2": "2*(sum(sqrt(p)) - 1)",
    "tsallis 3": "(1 - sum(p^3))/2",
    "norm -2": "sum(p^-2)^(-1/2)",
    "norm -200": "sum(p^-200)^(-1/200)",
    "norm 1/3": "sum(p^(1/3))^3",
    "geometric": "prod(p)^(1/n)",
    "cobb-douglas": "p1^(1/6)*p2^(1/3)*p3^(1/2)",
    "zero-one": "1 - max(p)",
    "scaled minimum": "min(p1/2, p2/3, p3)",
    "grouped maximum": "1 - max(p1 + p3, p2)",
    "ranked": "sum(cumsum(p)*(1 - cumsum(p)))",
    "ranked entropy": "-sum((1 - cumsum(p))*log(1 - cumsum(p)))",
    "conditional entropy": "-sum(p*log(p)) + (p1 + p2)*log(p1 + p2)",
    "both outcomes": "-sum(p*log(p) + (1 - p)*log(1 - p))",
    "weighted": "p1*(1 - p1) + 2*p2*(1 - p2) + 3*p3*(1 - p3)",
    "sine": "sum(sin(pi*p))",
    "exponential": "n - 1 + e - sum(exp(p))",
    "soft maximum": "log(exp(3) + n - 1) - log(sum(exp(3*p)))",
    "renyi": "2*log(sum(sqrt(p)))",
    "root of product": "sqrt(-sum(p*log(p))*(1 - sum(p^2)))",
}

POINTS = np.array(
    [
        (0.21, 0.29, 0.5),
        (0.61, 0.07, 0.32),
        (2, 6, 6),
        (1, 1, 1),
        (0.4, 0.31, 0.29),
        (0.97, 0.01, 0.02),
        (0.001, 0.9987, 0.0003),
        (1e-9, 1e-9, 1 - 2e-9),
        (1, 3e-20, 1e-25),
        (1e-70, 1, 3e-61),
        (1e-300, 0.25, 0.75),
        (0.7, 0.3 - 1e-12, 1e-12),
        (3e-200, 1e-200, 1.5e-200),
        (2e-70, 1e-70, 7e-80),
        (3e200, 1e200, 1.5e200),
        (1e-120, 1e-280, 1),
    ]
)
EDGES = np.array(
    [
        (1, 0, 0),
        (0, 1, 0),
        (0, 0, 7),
        (0.5, 0.5, 0),
        (0, 0.25, 0.75),
        (0.625, 0, 0.375),
        (1, 2.0**-40, 0),
    ]
)
SCORES = np.array(
    [
        (0.0, 0.5, -0.25),
        (1, 1, 1),
        (40, 0, 1),
        (-300, 5, -2),
        (1000, 999.5, -1000),
        (-2000, -2001, -1999.25),
        (0, 0.5, -np.inf),
        (-np.inf, 3, -np.inf),
    ]
)


@cache
def loss_of(name):
    return sl.from_risk(RISKS[name], n=3 if "p1" in RISKS[name] else None)


def precise(formula, *points, digits=450, **parameters):
    """Evaluate the formula as it stands, in many digits.

    A point on the boundary is moved a step inside, and then a far smaller step. A value that
    moves between the two is taken to be on its way to 0 or to infinity.
    """
    definition = formula._definition
    points = [np.asarray(point, dtype=float) for point in points]
    if all(np.all(point != 0) and np.all(np.isfinite(point)) for point in points):
        return _at_step(definition, points, 0, digits, parameters).astype(float)
    far, near = (_at_step(definition, points, k, 1100, parameters) for k in (100, 300))

    def limit(a, b):
        if abs(b) < mpmath.mpf("1e-400") or abs(b - a) < abs(b) / 10**6:
            return float(b)
        return 0.0 if abs(b) < abs(a) else float(b * mpmath.inf)

    return np.vectorize(limit, otypes=[float])(far, near)


def _at_step(definition, points, zeros, digits, parameters):
    with mpmath.workdps(digits):
        step, values = (mpmath.mpf(10) ** -zeros if zeros else 0), {}
        n = definition.given.n or points[-1].shape[-1]
        for argument, point in zip(definition.arguments, points, strict=True):
            exact = np.frompyfunc(mpmath.mpf, 1, 1)(point)
            if argument.domain is Domain.SIMPLEX:
                exact = exact / exact.sum(axis=-1, keepdims=True) * (1 - step) + step / n
            elif argument.domain is Domain.UNIT:
                exact = (exact * (1 - step) + step / 2)[..., None]
            elif argument.domain is Domain.ORTHANT:
                exact = exact + step
            elif zeros:
                exact = np.where(np.isinf(point), mpmath.mpf(-100 * zeros**2), exact)
            values[argument.symbol] = exact
        rows = exact.shape[:-1]
        values |= {symbol: parameters[symbol.name] for symbol in definition.parameters}
        value = Evaluator(values, n, precise=True)(definition.expr)
        if definition.per_class or is_vector(definition.expr):
            return np.broadcast_to(value, (*rows, n))
        return np.broadcast_to(value[..., 0], rows)


def exported(formula, backend):
    """Return the export as a function from numpy arrays to numpy arrays."""
    if backend == "source":
        namespace = {}
        exec(formula.source(), namespace)
        return namespace[formula._definition.name]
    if backend != "numpy":
        framework = pytest.importorskip(backend)
    if backend == "jax":
        framework.config.update("jax_enable_x64", True)
    function = getattr(formula, f"to_{backend}")()
    return lambda *arrays, **parameters: np.asarray(function(*arrays, **parameters))


def assert_digits(got, want, rtol=1e-12):
    np.testing.assert_allclose(got, want, rtol=rtol, atol=1e-305, equal_nan=False, strict=True)
