"""Theorem 37 and Corollaries 38 and 39: the loss at the greatest risk."""

from notation import GEOMETRY
from record import Claim, Derivation

import symloss as sl


def derive() -> Derivation:
    interior = sl.from_risk("1 - sum(p^2) + p1/2", n=2)
    cornered = sl.from_risk("1 - sum(p^2) + 3 p1", n=2)
    antipolar, ones = interior.antipolar(), [1, 1]
    return Derivation(
        "The loss at the maximiser",
        f"{GEOMETRY}: Theorem 37, Corollaries 38 and 39",
        r"""The antipolar at $(1, ..., 1)$ gives both the coefficient and the maximiser. We check
        that on the two-class Brier risk plus $p_1/2$. Theorem 37 also has the loss constant at
        the maximiser. That needs the maximiser to be interior, which our copy does not ask: with
        $3 p_1$ added instead, it is a corner.""",
        [
            Claim(
                r"Theorem 37: the loss at the maximiser, against $1/\rho^*(1, 1)$",
                interior(interior.maximiser),
                [1 / antipolar.homogenised(ones)] * 2,
            ),
            Claim(
                r"Corollary 38: the maximiser, against the direction of $\ell^*(1, 1)$",
                interior.maximiser,
                antipolar(ones) / sum(antipolar(ones)),
            ),
            Claim(
                r"Corollary 39: $\rho^*(1, 1)$, once normalised",
                interior.normalised().antipolar().homogenised(ones),
                1,
            ),
            Claim(
                "Theorem 37 at the corner: the loss",
                cornered(cornered.maximiser),
                [3, 3],
                ours=[3, 2],
            ),
            Claim(
                "The coefficient there",
                cornered.normalisation,
                cornered.antipolar().homogenised(ones),
            ),
        ],
    )


if __name__ == "__main__":
    print(derive())
