"""Table 4 and Figure 12: the coefficients that make the greatest risk 1."""

from comparison import samples
from drawing import together
from notation import GEOMETRY, a, i, n, p, product, y
from record import Claim, Derivation, Figure
from sympy import Matrix, cbrt, log, sqrt

import symloss as sl


def derive() -> Derivation:
    losses = {"log": sl.log_loss(), "Brier": sl.brier(), "Cobb-Douglas": sl.cobb_douglas([1, 1])}
    concave, weighted = sl.concave_norm(), sl.cobb_douglas([1, 2, 3])
    coefficient = 6 / (cbrt(2) * sqrt(3))
    # The table's Cobb-Douglas loss is the one of (50), which is the normalised one, times this.
    tabulated = coefficient * sl.from_set("x1^(1/6) x2^(1/3) x3^(1/2) >= 1")
    symmetric = (sl.zero_one(), losses["log"], concave, losses["Brier"])
    normalised = {name: loss.normalised() for name, loss in losses.items()}
    family = {
        f"a = {order}": concave.subs(a=order).normalised()
        for order in ("-3", "-1/2", "1/2", "9/10")
    }
    return Derivation(
        "Normalisation",
        f"{GEOMETRY}: Section 5.1, Table 4, Figure 12",
        r"""The coefficient is 1 over the greatest risk. That of 0/1 loss in our copy is right
        for two classes only. The Cobb-Douglas rows take the weights $(1, 2, 3)$. Its coefficient
        is right for the risk $\psi$, but our copy applies it to the loss of (50), which is
        normalised already.""",
        [
            Claim("0/1", sl.zero_one().normalisation, n, ours=n / (n - 1), at=samples()),
            Claim("Log", losses["log"].normalisation, 1 / log(n), at=samples()),
            Claim("Concave norm", concave.normalisation, n ** (1 / a), at=samples(a=[-3, "3/4"])),
            Claim("Brier", losses["Brier"].normalisation, n / (n - 1), at=samples()),
            Claim(
                "Their maximisers' entries",
                [loss.maximiser for loss in symmetric],
                1 / n,
                at=samples(),
            ),
            Claim(
                "Normalised log loss", normalised["log"].formula, -log(p[y]) / log(n), at=samples()
            ),
            Claim("Cobb-Douglas: the coefficient", weighted.normalisation, coefficient),
            Claim("The maximiser", weighted.maximiser, [1, 2, 3], ours=Matrix([1, 2, 3]) / 6),
            Claim(
                "The greatest risk of the table's loss",
                1 / tabulated.normalisation,
                1,
                ours=coefficient,
            ),
            Claim(
                "The normalised concave norm loss at $a = 0$ is Cobb-Douglas",
                concave.normalised().subs(a=0, n=3).formula,
                product(p[i] ** (1 / n)) / p[y],
                at=samples(sizes=[3]),
            ),
        ],
        figures=[
            Figure(
                "After Figure 12: normalised concave norm losses.",
                together("risk", family),
                together("boundary", family),
            ),
            Figure(
                "After Figure 12: three normalised losses.",
                together("risk", normalised),
                together("boundary", normalised),
            ),
        ],
    )


if __name__ == "__main__":
    print(derive())
