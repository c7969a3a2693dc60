"""Theorem 15 to Remark 26: a proper loss from a convex set, and what strictness means."""

from comparison import samples
from drawing import together
from notation import GEOMETRY, i, p, total, y
from record import Claim, Derivation, Figure
from sympy import Matrix, Rational, log, oo

import symloss as sl


def derive() -> Derivation:
    from_set = sl.from_set("sum(exp(-x)) <= 1")
    kinked = sl.from_risk("min(p1, p2) + 2 p1 p2")
    # The loss jumps from one of these vectors to the other as p1 passes 1/2.
    left, right = Matrix([3, 1]) / 2, Matrix([1, 3]) / 2
    antigauge = kinked.antipolar().homogenised
    return Derivation(
        "Losses from sets",
        f"{GEOMETRY}: Theorem 15, Proposition 21, Remarks 22 and 26, Corollary 23",
        r"""A convex set that is closed upward gives a proper loss, as the gradient of its
        support function. The first rows start from the set where $\sum_i \exp(-x_i)$ is at most
        1. Corollary 23 of our copy ties strict properness to strict convexity of the set. The
        risk $\min(p_1, p_2) + 2 p_1 p_2$ is strictly concave, yet its set has a flat edge: the
        antigauge is 1 at both ends of a chord and at its middle. Strict properness goes with a
        set that has no corner.""",
        [
            Claim("Theorem 15: the risk", from_set.risk, -total(p[i] * log(p[i])), at=samples()),
            Claim("Proposition 21: the loss", from_set.formula, -log(p[y]), at=samples()),
            Claim("Remark 22: the loss at $(1, 0)$", from_set([1, 0]), [0, oo]),
            Claim(
                "Remark 26: the loss at $(5, 15)$", from_set([5, 15]), [log(4), log(Rational(4, 3))]
            ),
            Claim(
                "The antigauge of the kinked risk at $(3/2, 1/2)$, $(1, 1)$ and $(1/2, 3/2)$",
                [antigauge(point) for point in (left, (left + right) / 2, right)],
                ours=[1, 1, 1],
            ),
            Claim(
                "Corollary 23: is its loss strictly proper?",
                kinked.properness.strict,
                False,
                ours=True,
            ),
        ],
        figures=[
            Figure(
                "A strictly concave risk whose set is not strictly convex.",
                together("risk", {"kinked": kinked}),
                together("boundary", {"kinked": kinked}),
            )
        ],
    )


if __name__ == "__main__":
    print(derive())
