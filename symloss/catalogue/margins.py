"""The usual margin losses, each as a formula in ``v`` for ``margin_bound``."""

from __future__ import annotations

from typing import Any

from sympy import Abs, Expr, Max, Min, Piecewise, S, Symbol, atan, erfc, exp, log, sqrt, tanh

from symloss.errors import SymlossError
from symloss.reading import read_number

__all__ = [
    "distance_weighted",
    "exponential",
    "hinge",
    "logistic",
    "matsushita",
    "modified_huber",
    "perceptron",
    "power",
    "probit",
    "ramp",
    "savage",
    "sigmoid",
    "smooth_hinge",
    "squared",
    "squared_hinge",
    "tangent",
]

_V = Symbol("v")


def hinge() -> Expr:
    """``max(0, 1 - v)``, of support vector machines."""
    return Max(0, 1 - _V)


def squared_hinge() -> Expr:
    """``max(0, 1 - v)^2``."""
    return hinge() ** 2


def squared() -> Expr:
    """``(1 - v)^2``."""
    return (1 - _V) ** 2


def exponential() -> Expr:
    """``exp(-v)``, of AdaBoost."""
    return exp(-_V)


def logistic() -> Expr:
    """``log(1 + exp(-v))``."""
    return log(1 + exp(-_V))


def probit() -> Expr:
    """Minus the logarithm of the normal distribution function."""
    return -log(erfc(-_V / sqrt(2)) / 2)


def modified_huber() -> Expr:
    """The squared hinge, continued as a line below -1."""
    return Piecewise((-4 * _V, _V < -1), (squared(), _V < 1), (0, True))


def smooth_hinge(width: Any = 1) -> Expr:
    """The hinge, with its corner rounded by a parabola from ``1 - width`` to 1."""
    h = _positive(width, "width")
    return Piecewise((1 - _V - h / 2, 1 - h > _V), (squared() / (2 * h), _V < 1), (0, True))


def power(exponent: Any) -> Expr:
    """``|1 - v|^exponent``. ARC-X4 has the exponent 5."""
    return Abs(1 - _V) ** _positive(exponent, "exponent")


def distance_weighted(gamma: Any = S.Half) -> Expr:
    """``1/v`` from ``gamma`` on, and its tangent before, of distance-weighted discrimination."""
    g = _positive(gamma, "gamma")
    return Piecewise(((2 - _V / g) / g, g > _V), (1 / _V, True))


def matsushita() -> Expr:
    """``sqrt(1 + v^2) - v``."""
    return sqrt(1 + _V**2) - _V


def perceptron() -> Expr:
    """``max(0, -v)``, which is not calibrated."""
    return Max(0, -_V)


def sigmoid() -> Expr:
    """``1 - tanh(v)``."""
    return 1 - tanh(_V)


def ramp(height: Any = 1) -> Expr:
    """The hinge, cut off at ``height``."""
    return Min(_positive(height, "height"), hinge())


def savage() -> Expr:
    """``1/(1 + exp(v))^2``."""
    return 1 / (1 + exp(_V)) ** 2


def tangent() -> Expr:
    """``(2 atan(v) - 1)^2``."""
    return (2 * atan(_V) - 1) ** 2


def _positive(value: Any, name: str) -> Expr:
    number = read_number(value, allow_symbols=True)
    if number.is_number and number <= 0:
        raise SymlossError(f"The {name} must be positive, not {number}.")
    return number
