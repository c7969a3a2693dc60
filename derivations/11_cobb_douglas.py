"""Section 4.3, Example 3 and Figure 11: the self-polar Cobb-Douglas risk."""

from comparison import samples
from drawing import round_trip
from notation import GEOMETRY, i, p, power_sum, product, w, x, y
from record import Claim, Derivation, Figure
from sympy import Matrix, Rational, Symbol, sqrt

import symloss as sl


def derive() -> Derivation:
    psi = sl.from_risk("prod(p_i^(w_i/sum(w_j)))", where="w_i > 0")
    share = w[i] / power_sum(w, 1)
    loss, report = psi.subs(w=[1, 2, 3]).antipolar(), [2, 3, 5]
    boosting = sl.from_set("sqrt(x1 x2) >= 1")
    lone, binary = Symbol("p"), samples(sizes=[2])
    weight = (lone * (1 - lone)) ** Rational(-3, 2)
    return Derivation(
        "Cobb-Douglas and boosting",
        f"{GEOMETRY}: Section 4.3, (49) to (51), Example 3, Figure 11",
        r"""A weighted geometric mean $\psi$, with weights $w$, is a multiple of its own
        antipolar. Equal weights on two classes give boosting loss. Its weight function is half
        that in our copy, where extraction may have lost the factor.""",
        [
            Claim(
                r"(49): the antipolar of $\psi$",
                psi.antipolar().homogenised,
                power_sum(w, 1) * product((x[i] / w[i]) ** share),
                at=samples("x", [3], w=[(1, 2, 3)]),
            ),
            Claim(
                "(50): its loss",
                psi.antipolar().formula,
                product((x[i] / w[i]) ** share) * w[y] / x[y],
                at=samples("x", [3], w=[(1, 2, 3)]),
            ),
            Claim(
                "Footnote 15: that loss applied three times, against once",
                loss(loss(loss(report))).n(30),
                loss(report).n(30),
            ),
            Claim("Example 3: the loss", boosting.formula, sqrt(p[1] * p[2]) / p[y], at=binary),
            Claim(
                "Example 3: its antipolar loss",
                boosting.antipolar().formula,
                sqrt(x[1] * x[2]) / (2 * x[y]),
                at=samples("x", [2]),
            ),
            Claim(
                "Example 3: its weight",
                boosting.weight,
                weight,
                ours=weight / 2,
                at=[{"p": Rational(1, 5)}],
            ),
        ],
        figures=[
            Figure(
                "After Figure 11.",
                round_trip("Cobb-Douglas", psi.subs(w=[1, 1]), Matrix([7, 3]) / 10),
            )
        ],
    )


if __name__ == "__main__":
    print(derive())
