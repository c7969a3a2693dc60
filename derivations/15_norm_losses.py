"""Theorem 40, Section 5.4 and Figures 14 and 15: losses from norm balls."""

from comparison import samples
from drawing import together, with_points
from notation import GEOMETRY, alpha, n, p, power_sum, y
from record import Claim, Derivation, Figure
from sympy import Rational, oo

import symloss as sl


def derive() -> Derivation:
    family = sl.from_norm("norm(x, alpha)", where="alpha > 1")
    catalogued, report = sl.norm_loss(), ["1/5", "3/10", "1/2"]
    dual_norm, centre = power_sum(p, alpha / (alpha - 1)), 1 + n ** (-1 / alpha)
    orders, ones = samples(alpha=["3/2", 4]), [1, 1, 1]
    round_ball = family.subs(alpha=2)
    members = {f"α = {order}": catalogued.subs(alpha=order, n=2) for order in (1, 2, 8)}
    return Derivation(
        "Losses from norms",
        f"{GEOMETRY}: Theorem 40, Corollary 41, Section 5.4, (59), Figures 14 and 15",
        r"""A norm ball, moved into the positive orthant and closed upward, is a superprediction
        set. We have restored the exponent of the loss, which our copy does not show. At $\alpha
        = 1$ the loss exceeds 0/1 loss by $1/n$, and our copy's $1/2$ is the two-class case. As
        we read (59), it takes $\rho$ where $\rho^*$ is needed; extraction drops such marks.""",
        [
            Claim("Theorem 40: the loss is proper", family.properness.status, "proved"),
            Claim("The risk", family.risk, centre - dual_norm, at=orders),
            Claim(
                "The loss",
                family.formula,
                centre - (p[y] / dual_norm) ** (1 / (alpha - 1)),
                at=orders,
            ),
            Claim("The coefficient", family.normalisation, 1),
            Claim(
                r"(59): $\rho(\ell(1, 1, 1))$ at $\alpha = 2$",
                round_ball.homogenised(round_ball(ones)),
                1,
                ours=3,
            ),
            Claim(
                r"The same with $\rho^*$",
                round_ball.antipolar().homogenised(round_ball(ones)),
                ours=1,
            ),
            Claim(
                r"$\alpha = 1$: the excess over 0/1 loss, for three classes",
                catalogued(report, alpha=1) - sl.zero_one()(report),
                [Rational(1, 2)] * 3,
                ours=Rational(1, 3),
            ),
            Claim(
                r"$\alpha = \infty$: the loss", catalogued.subs(alpha=oo).formula, 1, at=samples()
            ),
        ],
        figures=[
            Figure(
                "After Figures 14 and 15. Here $p = (7/10, 3/10)$.",
                together("risk", members),
                with_points(together("boundary", members), {r"$\ell(p)$": round_ball([7, 3])}),
            )
        ],
    )


if __name__ == "__main__":
    print(derive())
