"""Theorems 1, 3, 5 and 6 of the second paper: polyhedral surrogates have linear bounds."""

from notation import POLYHEDRAL
from record import Claim, Derivation, Figure, at_most
from sympy import Rational

import symloss as sl


def derive() -> Derivation:
    target, hinge = sl.targets.zero_one(), sl.surrogates.hinge()
    bounds = [sl.regret_bound(target, hinge, sl.links.sign(t)) for t in (0, "1/2", 1)]
    surrogate = sl.surrogates.lee_lin_wahba(3)
    three = sl.regret_bound(sl.targets.zero_one(3), surrogate, sl.links.lee_lin_wahba(3))
    weston_watkins = sl.surrogates.weston_watkins(3)
    intended = sl.regret_bound(sl.targets.zero_one(3), weston_watkins, sl.links.argmax(3))
    lovasz = sl.surrogates.lovasz(2, lambda wrong: min(len(wrong), 1))
    return Derivation(
        "Linear transfers",
        f"{POLYHEDRAL}: Theorems 1, 3, 5 and 6, Lemmas 1 and 4 to 6, footnote 1",
        r"""For a polyhedral surrogate, consistency, a positive separation $\epsilon$ and a
        linear transfer come together, and the constant is at most $C H/\epsilon$. The first rows
        link hinge loss at the thresholds $0$, $1/2$ and $1$. The next take the Lee-Lin-Wahba
        surrogate for three labels.""",
        [
            Claim(
                r"Hinge: the separations $\epsilon$",
                [b.separation for b in bounds],
                ours=[1, Rational(1, 2), 0],
            ),
            Claim(
                r"Theorem 6: consistent, against $\epsilon > 0$",
                [b.consistent for b in bounds],
                [b.separation > 0 for b in bounds],
            ),
            Claim(
                "The tightest constants of the first two",
                [b.constant for b in bounds[:2]],
                ours=[1, 2],
            ),
            Claim("Lee-Lin-Wahba. Theorem 3: the rate", three.rate, 1),
            Claim(
                "Lemma 4: how many level sets, and vertices",
                [len(surrogate.level_sets), len(surrogate.vertices)],
                ours=[3, 7],
            ),
            Claim(
                r"Definitions 5 to 7: $C$, $H$ and $\epsilon$",
                [three.target_constant, three.hoffman_constant, three.separation],
                ours=[1, 2, Rational(1, 2)],
            ),
            Claim("Theorem 5: the constant", three.constant, at_most(three.theorem_bound)),
            Claim(
                "Section 5.2: it is the greatest at a vertex",
                three.constant,
                max(map(three.constant_at, surrogate.vertices)),
            ),
            Claim(
                "Footnote 1: is Weston-Watkins consistent for 0/1 loss?",
                intended.consistent,
                ours=False,
            ),
            Claim(
                "Its rate, and the Lovász hinge's, for the targets that they embed",
                [sl.regret_bound(each.embedded, each).rate for each in (weston_watkins, lovasz)],
                [1, 1],
            ),
        ],
        figures=[
            Figure(
                "The level sets and the link of the Lee-Lin-Wahba surrogate.",
                lambda ax: surrogate.plot("level_sets", ax=ax),
                lambda ax: three.plot("link", ax=ax),
            )
        ],
    )


if __name__ == "__main__":
    print(derive())
