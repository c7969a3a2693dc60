"""Proposition 29 and Figure 6: the antipolar loss undoes the loss."""

from comparison import DIGITS
from drawing import round_trip
from notation import GEOMETRY
from record import Claim, Derivation, Figure, at_most
from sympy import Float, Matrix, N, Rational, log, sqrt

import symloss as sl


def derive() -> Derivation:
    log_loss = sl.log_loss()
    antipolar, report = log_loss.antipolar(), Matrix([1, 2]) / 3
    back = antipolar(log_loss(report))
    # Two experts who are sure of opposite outcomes, and outcomes that favour neither.
    game = sl.brier().aggregate([[[1, 0], [0, 1]]] * 20, [0, 1] * 10)
    return Derivation(
        "The antipolar as an inverse",
        f"{GEOMETRY}: Proposition 29, Section 3.4, Figure 6",
        r"""The antipolar loss $\ell^*$ sends a loss vector back to a multiple of the report that
        incurred it. So it serves as the substitution function of the Aggregating Algorithm. The
        first rows take log loss and $p = (1/3, 2/3)$.""",
        [
            Claim(
                r"$\ell^*(\ell(p))$, against $p/\rho(p)$",
                back,
                N(report / log_loss.risk(report), DIGITS),
            ),
            Claim(r"(45): $\ell(\ell^*(\ell(p)))$", log_loss(back), [log(3), log(Rational(3, 2))]),
            Claim("The antipolar loss is proper", antipolar.properness.status, "proved"),
            Claim(
                r"$\rho^*(1, 2)$", antipolar.homogenised([1, 2]), ours=1 / log((1 + sqrt(5)) / 2)
            ),
            Claim(
                "The algorithm's Brier regret in 20 rounds, with two opposed experts",
                Float(game.regret, 6),
                ours=at_most(log(2)),
            ),
        ],
        {"The antipolar of the log risk:": antipolar.homogenised},
        [Figure("After Figure 6.", round_trip("log", log_loss, report))],
    )


if __name__ == "__main__":
    print(derive())
