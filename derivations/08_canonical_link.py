"""Section 3.5 and Theorem 35: composing a loss with its antipolar does not make it convex."""

from comparison import samples
from notation import GEOMETRY, i, total, v, y
from record import Claim, Derivation, at_most
from sympy import Expr, Matrix, exp

import symloss as sl


def derive() -> Derivation:
    boosting, brier = sl.boosting(), sl.brier()
    chord = [[1, 1], [25, 1], [49, 1]]
    composed = [boosting(boosting.antipolar()(point))[0] for point in chord]
    of_scores = [boosting.fenchel_young(point)[0] for point in chord]
    return Derivation(
        "The canonical link",
        f"{GEOMETRY}: Section 3.5, Theorem 35",
        r"""Theorem 35 of our copy says that each entry of $\ell(\ell^*(x))$ is convex. That
        function is 0-homogeneous and not constant, so it cannot be. For boosting loss we follow
        its first entry through $x = (1, 1)$, $(25, 1)$ and $(49, 1)$. The link that does give a
        convex loss is $v = -\ell(p)$. Our copy also takes $\ell(\ell^*(x))$ to be a multiple of
        $x$, which can fail when $\ell^*(x)$ has a zero entry.""",
        [
            Claim("The first entry along the chord", composed, ours=[1, 5, 7]),
            Claim("Theorem 35: its height above the chord", _bulge(composed), at_most(0), ours=1),
            Claim("The same height for the Fenchel-Young loss", _bulge(of_scores), ours=at_most(0)),
            Claim(
                r"$\ell(\ell^*(x))$ for Brier loss at $x = (1, 1, 10)$, against $x/\rho^*(x)$",
                brier(brier.antipolar()([1, 1, 10])),
                Matrix([1, 1, 10]) / 2,
                ours=Matrix([1, 1, 3]) / 2,
            ),
            Claim(
                "The inverse link of log loss",
                sl.log_loss().inverse_link,
                ours=exp(v[y]) / total(exp(v[i])),
                at=samples("v"),
            ),
        ],
    )


def _bulge(values: list[Expr]) -> Expr:
    start, middle, end = values
    return middle - (start + end) / 2


if __name__ == "__main__":
    print(derive())
