"""Theorems 59 and 63, Corollary 66 and Table 6: the antipolar of an M-sum."""

from notation import GEOMETRY
from record import Claim, Derivation
from sympy import Rational

import symloss as sl


def derive() -> Derivation:
    # The sets x1 + 3 x2 >= 3 and 3 x1 + x2 >= 3, whose combinations can be read off a sketch.
    halves = [sl.from_matrix([[3, 0], [0, 1]]), sl.from_matrix([[1, 0], [0, 3]])]
    even, point = ["1/2", "1/2"], [1, 4]
    outer, parts = sl.boosting(), [sl.brier(2), sl.spherical(2)]
    antipolars = [part.antipolar() for part in parts]
    # Typed in afresh, so that its antipolar comes from the definition and not from the theorem.
    retyped = sl.from_risk("2 sqrt((1 - sum(p^2)) (1 - norm(p, 2)))", n=2).antipolar()
    dual = sl.dual_m_sum(outer.antipolar(), antipolars)
    return Derivation(
        "Duality of M-sums",
        f"{GEOMETRY}: Theorems 59 and 63, Corollaries 64 to 66, Table 6",
        r"""The antipolar of an M-sum is the dual sum of the antipolars, under the antipolar of
        $M$. The first rows combine Brier and spherical loss by the boosting risk, at $x = (1,
        4)$. Table 6 is about sets that hold the origin. The other rows are its counterpart for
        losses: they combine the sets above the lines $x_1 + 3 x_2 = 3$ and $3 x_1 + x_2 = 3$,
        and give the risk at $(1/2, 1/2)$.""",
        [
            Claim(
                "Theorem 63: the dual sum, against the antipolar",
                dual.homogenised(point),
                retyped.homogenised(point),
            ),
            Claim("Corollary 66: their losses", dual(point), retyped(point)),
            Claim(
                "Minkowski sum: the M-sum by $p_1 + p_2$",
                sl.m_sum("p1 + p2", halves).risk(even),
                ours=1,
            ),
            Claim(
                r"Convex union: the M-sum by $\min$",
                sl.m_sum("min(p1, p2)", halves).risk(even),
                ours=Rational(1, 2),
            ),
            Claim(
                "Intersection: the dual sum by $p_1 + p_2$",
                sl.dual_m_sum("p1 + p2", halves).risk(even),
                ours=Rational(3, 4),
            ),
            Claim(
                r"Inverse sum: the dual sum by $\min$",
                sl.dual_m_sum("min(p1, p2)", halves).risk(even),
                ours=Rational(3, 8),
            ),
        ],
    )


if __name__ == "__main__":
    print(derive())
