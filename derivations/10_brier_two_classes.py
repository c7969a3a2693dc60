"""Section 4.2, Example 2 and Figure 10: the Brier antipolar for two classes."""

from comparison import samples
from drawing import round_trip
from notation import GEOMETRY, i, p, total, x
from record import Claim, Derivation, Figure
from sympy import Matrix, Rational, Symbol, sqrt

import symloss as sl


def derive() -> Derivation:
    brier = sl.brier(2)
    antipolar = brier.antipolar()
    first = Symbol("x_1")
    root = sqrt(first * (1 - first))
    published = (2 * first - 1) ** 2 * root / (4 * first**2 + 2 * root - 4 * first)
    slope = published.diff(first)
    gradient = Matrix([published + (1 - first) * slope, published - first * slope])
    return Derivation(
        "Brier loss on two classes",
        f"{GEOMETRY}: Section 4.2, (47), Example 2, Figure 10",
        r"""Extraction damaged the quotient of Example 2, and we have restored its signs and its
        denominator. It equals the derived antipolar, but for being $0/0$ at the uniform
        distribution. The loss in footnote 14 cannot be read in our copy, so we use the gradient
        of the quotient.""",
        [
            Claim(
                "(47): the homogeneous risk, for any $n$",
                sl.brier().homogenised,
                total(p[i]) - total(p[i] ** 2) / total(p[i]),
                at=samples(sizes=[3], p=[(1, 2, 4)]),
            ),
            Claim(
                "Example 2: the antipolar on the simplex",
                antipolar.homogenised,
                published.subs(first, x[1]),
                at=samples("x", [2], x=["(1/10, 9/10)", "(2/5, 3/5)", "(6/7, 1/7)"]),
            ),
            Claim("Its value at $(1/2, 1/2)$", antipolar.homogenised(["1/2", "1/2"]), ours=1),
            Claim(
                "Footnote 14: the antipolar loss at $(1/5, 4/5)$",
                antipolar(["1/5", "4/5"]),
                gradient.subs(first, Rational(1, 5)),
            ),
        ],
        {"The antipolar loss:": antipolar.formula},
        [Figure("After Figure 10.", round_trip("Brier", brier, Matrix([2, 3]) / 5))],
    )


if __name__ == "__main__":
    print(derive())
