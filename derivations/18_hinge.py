"""Section 2.1 of the second paper: hinge loss and the mode."""

from notation import POLYHEDRAL
from record import Claim, Derivation
from sympy import Rational

import symloss as sl


def derive() -> Derivation:
    target = sl.Target([[0, 1], [1, 0]], reports=["-1", "+1"])
    hinge = sl.Surrogate(["max(0, 1 + u)", "max(0, 1 - u)"])
    sign = sl.Link([("+1", "u >= 0"), ("-1", "True")])
    bound = sl.regret_bound(target, hinge, sign)
    modes = [
        [r for r in target.reports if not target.regret(r, chance)]
        for chance in ("1/4", "1/2", "3/4")
    ]
    return Derivation(
        "Hinge loss",
        f"{POLYHEDRAL}: Section 2.1, Definition 3",
        r"""Here $p$ is the chance of the label $+1$, and a bad $u$ is one that links to a report
        that is not optimal. At $p = 0$ and $p = 1$ the regrets of bad $u$ start from 1. Our copy
        includes 1 in both sets, but it is the regret of $u = 0$ alone, which is bad for only one
        of them. Our copy also restates indirect elicitation as asking every suboptimal $u$ to be
        bad. It is the converse that is needed.""",
        [
            Claim(
                "The optimal reports at $p = 1/4$, $1/2$ and $3/4$",
                modes,
                [["-1"], ["-1", "+1"], ["+1"]],
            ),
            Claim("Hinge loss with the sign is consistent", bound.consistent, True),
            Claim(
                "The infimum of the bad regrets at $p = 0$ and $1$",
                [1 / bound.constant_at(end) for end in (0, 1)],
                [1, 1],
            ),
            Claim(
                "Is it attained?",
                [target.regret(sign([0]), end) > 0 for end in (0, 1)],
                [True, True],
                ours=[True, False],
            ),
            Claim(
                "Nothing is bad at $p = 1/2$, so the constant there is 0",
                bound.constant_at("1/2"),
                0,
            ),
            Claim(
                "The regret of $u = 1/2$ at $p = 1$", hinge.regret(["1/2"], 1), ours=Rational(1, 2)
            ),
            Claim(
                "Is that suboptimal $u$ bad?", target.regret(sign(["1/2"]), 1) > 0, True, ours=False
            ),
        ],
        {"The bound:": bound},
    )


if __name__ == "__main__":
    print(derive())
