"""Check a closed antipolar against the bounds that any report puts on it."""

from collections.abc import Callable, Iterator, Sequence

from comparison import DIGITS
from record import Claim
from sympy import Expr, Matrix, N

import symloss as sl

BRACKET = r"""Any report $q$ puts the antipolar between $\min_y x_y/\ell_y(q)$ and
$\langle x, q\rangle/L(q)$. At $q = \ell^*(x)$ the two bounds meet."""

PRICES = {
    "(2, 3, 4)": (2, 3, 4),
    "(1, 1, 10)": (1, 1, 10),
    "(3, 4, 5, 6, 40)": (3, 4, 5, 6, 40),
    "(21, 22, ..., 40)": tuple(range(21, 41)),
}


def certified(loss: sl.Loss, closed_form: Callable[[Sequence[int]], Expr]) -> Iterator[Claim]:
    """Yield claims that the antipolar, and both bounds on it, equal ``closed_form``."""
    antipolar = loss.antipolar()
    for name, prices in PRICES.items():
        report, value = antipolar(prices), closed_form(prices)
        lower = min(
            N(price / cost, DIGITS) for price, cost in zip(prices, loss(report), strict=True)
        )
        upper = Matrix(prices).dot(report) / loss.homogenised(report)
        yield Claim(rf"$\rho^*{name}$", antipolar.homogenised(prices), ours=value)
        yield Claim("The two bounds on it", [lower, N(upper, DIGITS)], ours=N(value, DIGITS))
