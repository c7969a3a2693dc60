"""Proposition 27 and Figure 5: regret as an inner product."""

from comparison import samples
from drawing import together, with_points
from notation import GEOMETRY, i, p, q, total
from record import Claim, Derivation, Figure
from sympy import Matrix, log

import symloss as sl


def derive() -> Derivation:
    brier, log_loss = sl.brier(), sl.log_loss()
    truth, report = Matrix([1, 2]) / 3, Matrix([3, 1]) / 4
    spherical = sl.spherical()
    return Derivation(
        "Regret",
        f"{GEOMETRY}: Proposition 27, Figure 5",
        r"""The regret of reporting $q$ when the truth is $p$ is the Bregman divergence of the
        negated risk. By homogeneity it is $\langle \ell(q) - \ell(p), p\rangle$, which the right
        column evaluates.""",
        [
            Claim(
                "Log loss", log_loss.regret, total(p[i] * (log(p[i]) - log(q[i]))), at=samples("pq")
            ),
            Claim(
                "Brier loss",
                brier.regret,
                total(p[i] ** 2 - 2 * p[i] * q[i] + q[i] ** 2),
                at=samples("pq"),
            ),
            Claim(
                "Spherical loss, at $p = (1/3, 2/3)$ and $q = (3/4, 1/4)$",
                spherical.regret(truth, report),
                (spherical(report) - spherical(truth)).dot(truth).expand(),
            ),
        ],
        figures=[
            Figure(
                "After Figure 5. Regret is the step between the loss vectors, weighed by $p$.",
                with_points(
                    together("boundary", {"log": log_loss}),
                    {"$p$": truth, r"$\ell(p)$": log_loss(truth), r"$\ell(q)$": log_loss(report)},
                ),
            )
        ],
    )


if __name__ == "__main__":
    print(derive())
