"""Section 5.2, Example 4 and Figure 13: moving the maximum of a risk."""

from drawing import together
from notation import GEOMETRY
from record import Claim, Derivation, Figure
from sympy import Float, Matrix, log

import symloss as sl


def derive() -> Derivation:
    log_loss, place = sl.log_loss(2), Matrix([1, 3]) / 4
    shifted, vector = log_loss.shifted(place), log_loss(place)
    offset = log_loss(log_loss.maximiser) - vector + Matrix([max(vector)] * 2)
    translated = log_loss + sl.from_matrix([list(offset)])
    factor = 1 / log_loss.risk(place)
    return Derivation(
        "Shifting the maximum",
        f"{GEOMETRY}: Section 5.2, (54), (55), Example 4, Figure 13",
        r"""Translating the set moves the maximum to $p_0$, and a factor is meant to restore its
        height. For log loss and $p_0 = (1/4, 3/4)$ that height is $\log 2$. The factor in (55)
        of our copy is always 1, the number in Example 4 is another, and neither restores it. We
        scale $\ell - \ell(p_0) + A$ by the old height over $A$, where $A$ is the largest entry
        of $\ell(p_0)$.""",
        [
            Claim("The maximiser before the shift", log_loss.maximiser, Matrix([1, 1]) / 2),
            Claim("The maximiser after the translation", translated.maximiser, place),
            Claim("Example 4's factor is $1/L(p_0)$", factor.n(), Float("1.7783"), tolerance=5e-5),
            Claim(
                r"The factor of (55), $1/\rho^*(\ell(p_0))$",
                1 / log_loss.antipolar().homogenised(vector),
                Float("1.7783"),
                ours=1,
            ),
            Claim("The height by (55)", 1 / translated.normalisation, log(2), ours=log(8)),
            Claim(
                "The height by Example 4",
                1 / (factor * translated).normalisation,
                log(2),
                ours=factor * log(8),
            ),
            Claim("The maximiser with our factor", shifted.maximiser, ours=place),
            Claim("The height with our factor", shifted.risk(place), ours=log(2)),
        ],
        {"The shifted loss:": shifted.formula},
        [
            Figure(
                "After Figure 13, with our factor.",
                together("risk", {"log": log_loss, "shifted": shifted}),
                together("boundary", {"log": log_loss, "shifted": shifted}),
            )
        ],
    )


if __name__ == "__main__":
    print(derive())
