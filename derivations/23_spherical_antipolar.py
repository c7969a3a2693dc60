"""Our result: the spherical antipolar has a closed form for every number of classes."""

from collections.abc import Sequence

from bracket import BRACKET, certified
from comparison import samples
from notation import (
    x,
)
from record import Claim, Derivation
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
        if sum((last - x) ** 2 for x in prices[:k]) <= last**2
    )
    first, second = sum(prices[:size]), sum(x**2 for x in prices[:size])
    return (first + sqrt(first**2 - (size - 1) * second)) / (size - 1)


def derive() -> Derivation:
    antipolar = sl.spherical().antipolar()
    return Derivation(
        "The spherical antipolar for every n",
        "Ours",
        r"""The superprediction set of spherical loss is the unit ball about $(1, ..., 1)$,
        closed upward. The ray through $x$ enters it at a root of a quadratic in the $k$ smallest
        entries of $x$. """
        + BRACKET,
        [
            Claim(
                "Two classes",
                antipolar.subs(n=2).homogenised,
                ours=x[1] + x[2] + sqrt(2 * x[1] * x[2]),
                at=samples("x", [2]),
            ),
            *certified(sl.spherical(), closed_form),
        ],
        {"The antipolar:": antipolar.homogenised},
    )


if __name__ == "__main__":
    print(derive())
