"""Tables 1 and 2, Lemma 10 and Figure 4: support functions, antigauges and polars."""

from comparison import samples
from drawing import together, with_points
from notation import GEOMETRY, i, p, power_sum, total, x
from record import Claim, Derivation, Figure, at_least
from sympy import Matrix, Rational

import symloss as sl


def derive() -> Derivation:
    brier = sl.brier(2)
    support, antigauge = brier.homogenised, brier.antipolar().homogenised
    # Typed in afresh, so that the second antipolar is worked out and not just remembered.
    retyped = sl.from_risk(brier.antipolar().risk.latex())
    report, point = Matrix([1, 2]) / 3, Matrix([1, 4]) / 3
    touching = brier(report)
    return Derivation(
        "Antigauges and polars",
        f"{GEOMETRY}: Tables 1 and 2, (17), Lemma 10, Figures 3 and 4",
        r"""The Bayes risk $\rho$ is the concave support function of the superprediction set, and
        its antipolar $\rho^*$ is the antigauge of that set. The set here is that of Brier loss
        on two classes, with $p = (1/3, 2/3)$ and $x = (1/3, 4/3)$. The last row is the convex
        counterpart, in which the support function of a norm ball is the dual norm.""",
        [
            Claim(
                r"Homogeneity: $\rho^*(3x)/\rho^*(x)$", antigauge(3 * point) / antigauge(point), 3
            ),
            Claim(
                r"Superadditivity: $\rho^*(x + p) - \rho^*(x) - \rho^*(p)$",
                antigauge(point + report) - antigauge(point) - antigauge(report),
                at_least(0),
            ),
            Claim(
                r"(17): $\langle x, p\rangle - \rho^*(x) \rho(p)$",
                point.dot(report) - antigauge(point) * support(report),
                at_least(0),
            ),
            Claim(
                r"Lemma 10: the same gap at $x = \ell(p)$",
                touching.dot(report) - antigauge(touching) * support(report),
                0,
            ),
            Claim(
                "The antipolar of the antipolar",
                retyped.antipolar().risk,
                1 - total(x[i] ** 2),
                at=samples("x", [2]),
            ),
            Claim(
                "The risk of the unit 3-norm ball about $(2, ..., 2)$",
                sl.from_norm("norm(x, 3)", centre=2).risk,
                2 - power_sum(p, Rational(3, 2)),
                at=samples(),
            ),
        ],
        figures=[
            Figure(
                "After Figure 4. Dividing by the antigauge moves a point to the boundary.",
                with_points(
                    together("boundary", {"Brier": brier}),
                    {"$x$": point, r"$x/\rho^*(x)$": point / antigauge(point)},
                ),
            )
        ],
    )


if __name__ == "__main__":
    print(derive())
