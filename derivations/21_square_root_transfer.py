"""Theorems 2 and 4 of the second paper: smooth surrogates transfer at a square root."""

from drawing import together
from notation import POLYHEDRAL, theta
from record import Claim, Derivation, Figure
from sympy import Interval, Rational, exp, minimum, sqrt

import symloss as sl


def derive() -> Derivation:
    formulas = {
        "exponential": "exp(-v)",
        "logistic": "log(1 + exp(-v))",
        "Huber": "Piecewise((max(0, 1 - v)^2, v >= -1), (-4 v, True))",
    }
    bounds = {name: sl.margin_bound(formula) for name, formula in formulas.items()}
    exponential, half = bounds["exponential"], Rational(1, 2)
    surrogate = sl.Surrogate(["exp(u)", "exp(-u)"])
    (u,) = surrogate.variables
    curvature = min(minimum(loss.diff(u, 2), u, Interval(-1, 1)) for loss in surrogate.formulas)
    regrets = [{"theta": Rational(k, 5)} for k in range(1, 5)]
    return Derivation(
        "Square-root transfers",
        f"{POLYHEDRAL}: Theorems 2 and 4, Section 4",
        r"""A smooth surrogate that is strongly convex near a boundary report cannot transfer
        regret faster than a square root. We derive the exact transfer $\psi$, which takes a
        target regret $\theta$ to the least surrogate regret that goes with it. The last row has
        no curvature at 0, and its rate is neither 1 nor $1/2$.""",
        [
            Claim(
                "The rates of exponential, logistic and Huber loss",
                [b.rate for b in bounds.values()],
                [half] * 3,
            ),
            Claim(
                "Their constants", [b.constant for b in bounds.values()], ours=[sqrt(2), sqrt(2), 1]
            ),
            Claim("The least curvature of exponential loss on $[-1, 1]$", curvature, exp(-1)),
            Claim(r"Exponential: $\psi$", exponential.psi, ours=1 - sqrt(1 - theta**2), at=regrets),
            Claim(r"Huber: $\psi$", bounds["Huber"].psi, ours=theta**2, at=regrets),
            Claim(
                "The rate of log loss, for three labels",
                sl.regret_bound(sl.targets.zero_one(3), sl.log_loss()).rate,
                half,
            ),
            Claim(
                "The rate of $1 - v + |v|^3/3$",
                sl.margin_bound("1 - v + abs(v)^3/3").rate,
                ours=Rational(2, 3),
            ),
        ],
        {"The transfer of logistic loss:": bounds["logistic"].psi},
        [
            Figure(
                "Three square-root transfers, and the linear one of hinge loss.",
                together("transfer", bounds | {"hinge": sl.margin_bound("max(0, 1 - v)")}),
            )
        ],
    )


if __name__ == "__main__":
    print(derive())
