"""Table 3: five losses, their Bayes risks and their properness."""

from comparison import samples
from notation import GEOMETRY, a, i, p, power_sum, product, total, w, y
from record import Claim, Derivation
from sympy import log, oo

import symloss as sl


def derive() -> Derivation:
    log_loss, brier, concave = sl.log_loss(), sl.brier(), sl.concave_norm()
    cobb_douglas = sl.from_risk("prod(p_i^(w_i/sum(w_j)))", where="w_i > 0")
    weighted = samples(sizes=[3], w=[(1, 2, 3)])
    share = w[i] / power_sum(w, 1)
    strict = [log_loss, concave.subs(a=-1), concave.subs(a="1/2"), brier, cobb_douglas]
    return Derivation(
        "Common losses",
        f"{GEOMETRY}: Table 3",
        r"""Each loss is derived from its risk, for any number of classes. We write $w$ for the
        Cobb-Douglas weights, and $\psi$ for its risk. The loss that our copy pairs with $\psi$
        is a multiple of the gradient of $\psi$, not the gradient. Our copy also calls the whole
        concave norm family strictly proper, but its risk is piecewise linear at both ends. The
        0/1 row is checked with Remark 25.""",
        [
            Claim("Log loss", log_loss.formula, -log(p[y]), at=samples()),
            Claim("Brier loss", brier.formula, 1 + total(p[i] ** 2) - 2 * p[y], at=samples()),
            Claim(
                "Concave norm loss",
                concave.formula,
                (p[y] / power_sum(p, a / (a - 1))) ** (1 / (a - 1)),
                at=samples(a=[-3, "3/4"]),
            ),
            Claim(
                "Cobb-Douglas loss",
                cobb_douglas.formula,
                product((p[i] / w[i]) ** share) * w[y] / p[y],
                ours=product(p[i] ** share) * w[y] / p[y] / power_sum(w, 1),
                at=weighted,
            ),
            Claim(
                "Strictly proper: log, concave norm at $a = -1$ and $1/2$, Brier, Cobb-Douglas",
                [loss.properness.strict for loss in strict],
                [True] * 5,
            ),
            Claim(
                r"Strictly proper: concave norm at $a = 1$ and $-\infty$",
                [concave.subs(a=end).properness.strict for end in (1, -oo)],
                [True, True],
                ours=[False, False],
            ),
            Claim(
                "Bounded: the worst log, Brier and Cobb-Douglas losses at $p = (1, 0)$",
                [max(loss([1, 0])) for loss in (log_loss, brier, sl.cobb_douglas([1, 1]))],
                ours=[oo, 2, oo],
            ),
        ],
    )


if __name__ == "__main__":
    print(derive())
