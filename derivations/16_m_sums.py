"""Table 5, Corollaries 51 to 56 and Figure 17: new proper losses from old."""

from comparison import samples
from drawing import together
from notation import GEOMETRY, i, p, total, y
from record import Claim, Derivation, Figure
from sympy import Matrix, log, sqrt

import symloss as sl


def derive() -> Derivation:
    parts = log_loss, brier = sl.log_loss(), sl.brier()
    outer, report = sl.boosting(), ["1/5", "3/10", "1/2"]
    mixed = sl.m_sum(outer, parts)
    risks = [part.risk(report) for part in parts]
    half = sl.concave_norm("1/2", n=2).normalised()
    shifted = sl.log_loss(2).normalised().shifted(["3/4", "1/4"])
    pictured = {
        "shifted log": shifted,
        "a = 1/2": half,
        "M-sum": sl.m_sum(half, [shifted, half]).normalised(),
    }
    return Derivation(
        "M-sums",
        f"{GEOMETRY}: (60), Table 5, Corollaries 51, 53, 54 and 56, Figure 17",
        r"""An outer risk $M$, applied to the risks of several losses, is again a risk, and the
        chain rule gives its loss. Here the boosting risk combines log and Brier loss, and $p =
        (1/5, 3/10, 1/2)$.""",
        [
            Claim(
                "Table 5, Corollary 54: the M-sum and its dual are proper",
                [combine(outer, parts).properness.status for combine in (sl.m_sum, sl.dual_m_sum)],
                ["proved"] * 2,
            ),
            Claim(
                "Corollary 53: the risk at $p$", mixed.risk(report), 2 * sqrt(risks[0] * risks[1])
            ),
            Claim(
                "Corollary 56: the loss at $p$",
                mixed(report),
                Matrix.hstack(log_loss(report), brier(report)) * outer(risks),
            ),
            Claim(
                "Section 6.1: a constant outer loss adds the parts",
                sl.m_sum(sl.constant(2), parts).formula,
                1 - log(p[y]) - 2 * p[y] + total(p[i] ** 2),
                at=samples(),
            ),
            Claim(
                "(60): a scaling and a sum",
                (3 * log_loss + sl.constant()).formula,
                1 - 3 * log(p[y]),
                at=samples(),
            ),
        ],
        {"The loss of the M-sum:": mixed.formula},
        [
            Figure(
                "After Figure 17.",
                together("risk", pictured),
                together("boundary", pictured),
            )
        ],
    )


if __name__ == "__main__":
    print(derive())
