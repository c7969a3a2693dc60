"""Section 4.1, Example 1 and Figures 8 and 9: a family that is closed under the antipolar."""

from comparison import samples
from drawing import round_trip, together
from notation import GEOMETRY, a, power_sum, x, y
from record import Claim, Derivation, Figure
from sympy import Matrix, oo

import symloss as sl


def derive() -> Derivation:
    family, report = sl.concave_norm(), Matrix([1, 2]) / 3
    antipolar = family.antipolar()
    orders = samples("x", a=[-3, "3/4"])
    members = {
        f"a = {order}": family.subs(a=order, n=2) for order in ("-3", "-1", "1/2", "3/4", "1")
    }
    return Derivation(
        "Concave norms",
        f"{GEOMETRY}: Section 4.1, (46), Example 1, Figures 8 and 9",
        r"""The loss with parameter $a$ has as its risk the power sum of order $b$, where $1/a +
        1/b = 1$. Its antipolar is the power sum of order $a$. Below, $p = (1/3, 2/3)$.""",
        [
            Claim("(46): the antipolar", antipolar.homogenised, power_sum(x, a), at=orders),
            Claim(
                "The antipolar loss",
                antipolar.formula,
                (x[y] / power_sum(x, a)) ** (a - 1),
                at=orders,
            ),
            Claim(
                "Figure 8: the antipolar loss of $a = 3/4$ at $p$, against the loss of $a = -3$",
                antipolar(report, a="3/4"),
                family(report, a=-3),
            ),
            Claim("Example 1: the limit at $a = 1$, at $p$", family(report, a=1), [1, 0]),
            Claim("Example 1: the limit of the antipolar loss", antipolar(report, a=1), [1, 1]),
            Claim(r"The limit at $a = -\infty$", family.subs(a=-oo).formula, 1, at=samples()),
        ],
        figures=[
            Figure(
                "After Figures 8 and 9. As $a$ nears 1, the pair nears 0/1 and constant loss.",
                together("risk", members),
                round_trip("a = 3/4", members["a = 3/4"], report),
                round_trip("a = 19/20", family.subs(a="19/20", n=2), report),
            )
        ],
    )


if __name__ == "__main__":
    print(derive())
