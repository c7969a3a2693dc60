"""Our result: the Brier antipolar has a closed form for every number of classes."""

from collections.abc import Sequence

from bracket import BRACKET, certified
from drawing import together
from notation import (
    GEOMETRY,
)
from record import Claim, Derivation, Figure
from sympy import (
    Expr,
    sqrt,
)

import symloss as sl


def closed_form(prices: Sequence[int]) -> Expr:
    """Return the antipolar at ``prices``, which increase."""
    size = max(
        k
        for k, last in enumerate(prices, start=1)
        if sum(last**2 - x**2 for x in prices[:k]) >= sum(last - x for x in prices[:k]) ** 2
    )
    first, second = sum(prices[:size]), sum(x**2 for x in prices[:size])
    return (first + sqrt(size * (first**2 - (size - 1) * second))) / (2 * (size - 1))


def derive() -> Derivation:
    antipolar = sl.brier().antipolar()
    return Derivation(
        "The Brier antipolar for every n",
        f"Ours; compare {GEOMETRY}, Section 4.2",
        r"""Our copy expects no closed form beyond two classes. There is one. The minimiser of
        $\langle x, q\rangle/L(q)$ is supported on the $k$ smallest entries of $x$, where the
        conditions for a minimum reduce to a quadratic. """
        + BRACKET,
        [
            Claim("The kind of formula", antipolar.homogenised.kind, "numeric", ours="closed"),
            *certified(sl.brier(), closed_form),
        ],
        {"The antipolar:": antipolar.homogenised},
        [
            Figure(
                "The Brier risk and its antipolar, for three classes.",
                together("risk", {"Brier": sl.brier(3)}),
                together("risk", {"antipolar": antipolar.subs(n=3)}),
            )
        ],
    )


if __name__ == "__main__":
    print(derive())
