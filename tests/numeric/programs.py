"""Concave objectives, each beside the same function as cvxpy states it, where it can."""

import numpy as np
from sympy import Abs, Piecewise, Rational, S, log, sqrt

from symloss.nodes import (
    INDEX,
    MaxOver,
    Minimum,
    MinOver,
    N,
    ProductOver,
    Q,
    RunningSum,
    SumOver,
    cumulative,
)

Q1, Q2, Q3 = Q.coordinates(3)
ENTROPY, BRIER, FIFTH = -SumOver(Q * log(Q)), 1 - SumOver(Q**2), Rational(1, 5)


def entropy(cp, q):
    return cp.sum(cp.entr(q))


def brier(cp, q):
    return 1 - cp.sum_squares(q)


def sorted_sums(cp, q):
    return sum(cp.minimum(a, b) for a in q for b in q)


def ranked(cp, q):
    return cp.sum(cp.cumsum(q)) - cp.sum_squares(cp.cumsum(q))


OBJECTIVES = {
    "brier": (BRIER, brier),
    "entropy and brier": (ENTROPY + BRIER, lambda cp, q: entropy(cp, q) + brier(cp, q)),
    "roots": (SumOver(sqrt(Q)) - 1, lambda cp, q: cp.sum(cp.sqrt(q)) - 1),
    "power 3/2": (1 - SumOver(Q * sqrt(Q)), lambda cp, q: 1 - cp.sum(cp.power(q, 1.5))),
    "spherical": (1 - sqrt(SumOver(Q**2)), lambda cp, q: 1 - cp.norm(q)),
    "geometric": (
        sqrt(ENTROPY * BRIER),
        lambda cp, q: cp.geo_mean(cp.hstack([entropy(cp, q), brier(cp, q)])),
    ),
    "product": (ProductOver(Q) ** (1 / N), lambda cp, q: cp.geo_mean(q)),
    "harmonic": (1 / SumOver(1 / Q) + S(1) / 10, lambda cp, q: cp.harmonic_mean(q) / q.size + 0.1),
    "ranked": (SumOver(cumulative(Q) * (1 - cumulative(Q))), ranked),
    "linear": (SumOver(INDEX * Q), lambda cp, q: np.arange(1, q.size + 1) @ q),
    "constant": (S.One, lambda cp, q: cp.sum(q)),
    "merged": ((Q1 + Q2) * (1 - Q1 - Q2), lambda cp, q: q[0] + q[1] - (q[0] + q[1]) ** 2),
    "corner": (sqrt(Q1 * Q2) + Q3 / 2, lambda cp, q: cp.geo_mean(q[:2]) + q[2] / 2),
    "zero-one": (1 - MaxOver(Q), lambda cp, q: 1 - cp.max(q)),
    "least": (MinOver(Q), lambda cp, q: cp.min(q)),
    "kinked entropy": (
        1 - MaxOver(Q) + ENTROPY / 5,
        lambda cp, q: 1 - cp.max(q) + entropy(cp, q) / 5,
    ),
    "ridge": (
        Minimum(ENTROPY, 3 * BRIER / 2),
        lambda cp, q: cp.minimum(entropy(cp, q), 1.5 * brier(cp, q)),
    ),
    "plateau": (Minimum(BRIER, S.Half), lambda cp, q: cp.minimum(brier(cp, q), 0.5)),
    "absolute": (
        2 - SumOver(Abs(Q - 1 / N)) + BRIER,
        lambda cp, q: 2 - cp.norm1(q - 1 / q.size) + brier(cp, q),
    ),
    "cone": (1 - sqrt(SumOver((Q - 1 / N) ** 2)), lambda cp, q: 1 - cp.norm(q - 1 / q.size)),
    "pieces": (
        SumOver(Piecewise((Q, Q < FIFTH), (FIFTH, True))) + BRIER,
        lambda cp, q: cp.sum(cp.minimum(q, 0.2)) + brier(cp, q),
    ),
    "sorted": (
        SumOver(RunningSum(Q, Q) + Q * (N - RunningSum(S.One, Q))) + BRIER,
        lambda cp, q: sorted_sums(cp, q) + brier(cp, q),
    ),
}
