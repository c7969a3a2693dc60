"""Remark 25, Example 5 and Figure 16: the risk and the antipolar of 0/1 loss."""

from comparison import samples
from drawing import together
from notation import GEOMETRY, p
from record import Claim, Derivation, Figure
from sympy import Min, Rational

import symloss as sl


def derive() -> Derivation:
    zero_one = sl.zero_one()
    antipolar = zero_one.antipolar().homogenised
    report = ["1/5", "3/10", "1/2"]
    return Derivation(
        "Misclassification",
        f"{GEOMETRY}: Table 3, Remark 25, Section 4.1, Example 5, Figure 16",
        r"""Our copy gives 0/1 loss the risk $\min_i p_i$, and so the constant loss as its
        antipolar. Both hold for two classes only: in general the risk is $1 - \max_i p_i$. It
        also gives the loss as the unit vector of the likeliest class, which is a reward;
        extraction may have lost a sign there. Below, $p = (1/5, 3/10, 1/2)$.""",
        [
            Claim(
                "The risk, for two classes", zero_one.risk, Min(p[1], p[2]), at=samples(sizes=[2])
            ),
            Claim("The risk at $p$", zero_one.risk(report), Rational(1, 5), ours=Rational(1, 2)),
            Claim("The loss at $p$", zero_one(report), [0, 0, 1], ours=[1, 1, 0]),
            Claim(
                "The concave norm loss with $a = 1$, against 0/1 loss, at $p$",
                sl.concave_norm(1)(report),
                [1, 1, 0],
                ours=[1, 0, 0],
            ),
            Claim(
                "Example 5: the antipolar loss, for two classes",
                zero_one.subs(n=2).antipolar().formula,
                1,
                at=samples("x", [2]),
            ),
            Claim(r"Example 5: $\rho^*(2, 3, 4)$", antipolar([2, 3, 4]), 9, ours=Rational(9, 2)),
        ],
        {"The antipolar of the 0/1 risk, for any number of classes:": antipolar},
        [
            Figure(
                "After Figure 16. For two classes, the antipolar set is that of the constant loss.",
                together("superprediction", {"0/1": zero_one}),
            )
        ],
    )


if __name__ == "__main__":
    print(derive())
