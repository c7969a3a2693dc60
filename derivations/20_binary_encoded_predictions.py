"""Section 5.2 of the second paper: the constants of the BEP surrogate."""

from itertools import combinations_with_replacement

from notation import (
    POLYHEDRAL,
)
from record import Claim, Derivation, Figure, at_least
from sympy import Rational

import symloss as sl


def derive() -> Derivation:
    bound, larger = (
        sl.regret_bound(sl.targets.abstain(k), sl.surrogates.bep(k), sl.links.bep(k))
        for k in (4, 8)
    )
    surrogate = bound.surrogate
    corner, midpoint = [1, 0, 0, 0], [1, 1, 0, 0]
    pairs = combinations_with_replacement(range(4), 2)
    means = {tuple(Rational(pair.count(label), 2) for label in range(4)) for pair in pairs}
    at_corner = bound.hoffman_constant_at(corner)
    return Derivation(
        "Binary encoded predictions",
        f"{POLYHEDRAL}: Section 5.2",
        r"""The target may abstain at a cost of $1/2$, and there are four labels. The paper works
        at a point mass. Midway between two point masses $H$ is 2, so Theorem 5 gives 4 over the
        whole simplex. Our copy calls $H$ a least rate of growth, where its Lemma 5 makes that
        $1/H$: the point $u = (2, 2)$ is at distance 1 from the optimal set of such a midpoint.
        In the surrogate we read the index $d$ as $j$.""",
        [
            Claim("$H$ at a point mass", at_corner, 1),
            Claim(r"The separation $\epsilon$", bound.separation, Rational(1, 2)),
            Claim("The greatest target regret $C$", bound.target_constant, 1),
            Claim(
                r"$C H/\epsilon$ at a point mass",
                bound.target_constant * at_corner / bound.separation,
                2,
            ),
            Claim("The tightest constant at a point mass", bound.constant_at(corner), 1),
            Claim(
                "The tightest constant, for 4 and for 8 labels",
                [bound.constant, larger.constant],
                [1, 1],
            ),
            Claim(
                "The vertices are the means of two point masses",
                set(surrogate.vertices) == means,
                True,
            ),
            Claim("$H$ at a midpoint", bound.hoffman_constant_at(midpoint), ours=2),
            Claim("The bound of Theorem 5", bound.theorem_bound, ours=4),
            Claim(
                "The regret of $u = (2, 2)$ there",
                surrogate.regret([2, 2], midpoint),
                at_least(2),
                ours=Rational(1, 2),
            ),
        ],
        {"The surrogate:": surrogate},
        [Figure("The link, with the embedded reports.", lambda ax: bound.plot("link", ax=ax))],
    )


if __name__ == "__main__":
    print(derive())
