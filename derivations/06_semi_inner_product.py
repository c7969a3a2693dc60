"""Section 3.3: the anti semi-inner product of a loss."""

from notation import GEOMETRY
from record import Claim, Derivation, at_least, at_most
from sympy import Matrix, Rational, hessian, symbols

import symloss as sl


def derive() -> Derivation:
    brier = sl.brier(3)
    inner, risk = brier.semi_inner_product, brier.homogenised
    point, other = Matrix([2, 3, 5]) / 10, Matrix([3, 2, 1]) / 6
    variables = symbols("p1:4")
    metric = hessian(risk.expr.doit() ** 2 / 2, variables).subs(
        dict(zip(variables, point, strict=True))
    )
    return Derivation(
        "The semi-inner product",
        f"{GEOMETRY}: Section 3.3, (44)",
        r"""Let $G(x)$ be half the Hessian of $\rho^2$, and $[v, x] = v'G(x)x$. The loss is
        Brier, with $x = (1/5, 3/10, 1/2)$ and $v = (1/2, 1/3, 1/6)$. Our copy carries the convex
        argument over by taking $G$ to be negative semidefinite. It cannot be, as $x'G(x)x =
        \rho(x)^2$. The identities hold regardless.""",
        [
            Claim("$[v, x]$, against the Hessian", inner(other, point), other.dot(metric * point)),
            Claim(
                r"(44): against $\rho(x) \langle \ell(x), v\rangle$",
                inner(other, point),
                risk(point) * brier(point).dot(other),
            ),
            Claim(
                "The reversed Cauchy-Schwarz gap, $[v, x]^2 - [v, v][x, x]$",
                inner(other, point) ** 2 - inner(other, other) * inner(point, point),
                at_least(0),
            ),
            Claim(
                r"$\rho(x)$ times the regret, against $[v, x] - \rho(x) \rho(v)$",
                risk(point) * brier.regret(other, point),
                inner(other, point) - risk(point) * risk(other),
            ),
            Claim("$x'G(x)x$", inner(point, point), at_most(0), ours=Rational(31, 50) ** 2),
        ],
        {"The product for log loss:": sl.log_loss().semi_inner_product},
    )


if __name__ == "__main__":
    print(derive())
