"""Named polyhedral surrogates. Each is only a list of formulas passed to ``Surrogate``."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from itertools import combinations
from typing import Any

from symloss.api.regret.losses import Surrogate
from symloss.catalogue.coding import (
    SetCost,
    binary_codes,
    labels,
    rational,
    readable,
    require_size,
    set_costs,
    sign_patterns,
    subsets,
    zero_sum_scores,
)
from symloss.errors import SymlossError

__all__ = [
    "absolute",
    "all_threshold",
    "bep",
    "crammer_singer",
    "hinge",
    "lee_lin_wahba",
    "lovasz",
    "one_vs_all",
    "reject_hinge",
    "top_k",
    "weston_watkins",
]


def hinge() -> Surrogate:
    """The hinge loss. A positive score favours label 2."""
    return Surrogate([_hinge("1 + u1"), _hinge("1 - u1")])


def reject_hinge(cost: Any) -> Surrogate:
    """Bartlett and Wegkamp's double hinge, for ``targets.abstain(2, cost)``."""
    price = rational(cost)
    if not 0 < price <= Fraction(1, 2):
        raise SymlossError(f"The cost of abstaining must be above 0 and at most 1/2, not {price}.")
    slope = (1 - price) / price
    return Surrogate([_hinge(f"1 {sign} u1", f"1 {sign} ({slope})*u1") for sign in "+-"])


def bep(n: int) -> Surrogate:
    """Binary encoded predictions, for ``targets.abstain(n)``, in about ``log2(n)`` coordinates."""
    return Surrogate([_hinge(*_margins(code)) for code in binary_codes(n)])


def crammer_singer(n: int) -> Surrogate:
    """A hinge on the lead of the label's score over its best rival."""
    return Surrogate(
        readable(_hinge(*(f"1 + u{j} - u{y}" for j in _rivals(y, n))) for y in labels(n))
    )


def weston_watkins(n: int) -> Surrogate:
    """A hinge on the lead of the label's score over each rival, summed."""
    return Surrogate(
        readable(_hinges(f"1 + u{j} - u{y}" for j in _rivals(y, n)) for y in labels(n))
    )


def one_vs_all(n: int) -> Surrogate:
    """A two-class hinge on each score: the label's should be positive, and the rest negative."""
    codes = ["-" * (y - 1) + "+" + "-" * (n - y) for y in labels(n)]
    return Surrogate(readable(_hinges(_margins(code)) for code in codes))


def lee_lin_wahba(n: int) -> Surrogate:
    """A hinge on each rival's score. Scores sum to zero, so there are ``n - 1`` coordinates."""
    scores = zero_sum_scores(n)
    return Surrogate(
        readable(_hinges(f"1 + {scores[j]}" for j in _rivals(y, n)) for y in labels(n))
    )


def all_threshold(n: int) -> Surrogate:
    """For ``targets.ordinal(n)``: a hinge on each ``u_j``, which says if the label is above j."""
    codes = ["+" * (y - 1) + "-" * (n - y) for y in labels(n)]
    return Surrogate(readable(_hinges(_margins(code)) for code in codes))


def absolute(n: int) -> Surrogate:
    """For ``targets.ordinal(n)``: the distance from one real number to the label."""
    return Surrogate([f"abs(u1 - {y})" for y in labels(n)])


def lovasz(k: int, cost: SetCost = len) -> Surrogate:
    """The Lovász hinge for ``targets.structured(k, cost)``; by default, for the Hamming loss.

    ``cost`` must be increasing and submodular, and 0 on the empty set.
    """
    patterns = sign_patterns(k)
    weightings = _greedy_weights(set_costs(k, cost), entries=k * len(patterns))

    def extension(code: str) -> str:
        hinges = [_hinge(margin) for margin in _margins(code)]
        sums = (" + ".join(f"({w})*{hinges[j - 1]}" for j, w in each) for each in weightings)
        return next(sums) if len(weightings) == 1 else f"max({', '.join(sums)})"

    return Surrogate(readable(map(extension, patterns)), dimension=k)


def top_k(n: int, k: int) -> Surrogate:
    """The top-k hinge: on the lead of the label's score over the mean of its ``k`` best rivals."""
    sets = subsets(n, k).values()
    means = {chosen: f"({' + '.join(f'u{j}' for j in chosen)})/{k}" for chosen in sets}
    return Surrogate(
        readable(
            _hinge(*(f"1 + {means[chosen]} - u{y}" for chosen in combinations(_rivals(y, n), k)))
            for y in labels(n)
        )
    )


def _hinge(*pieces: str) -> str:
    return f"max(0, {', '.join(pieces)})"


def _hinges(pieces: Iterable[str]) -> str:
    return " + ".join(map(_hinge, pieces))


def _margins(code: str) -> list[str]:
    """Return by how much each score falls short of the sign that ``code`` asks of it."""
    return [f"1 {'-' if sign == '+' else '+'} u{j}" for j, sign in enumerate(code, 1)]


def _rivals(label: int, n: int) -> list[int]:
    return [other for other in labels(n) if other != label]


def _greedy_weights(
    costs: dict[frozenset[int], Fraction], entries: int
) -> list[tuple[tuple[int, Fraction], ...]]:
    """Return what each position adds to the cost, for every order of adding them.

    The Lovász extension of a submodular cost is the largest of the sums with these weights.
    """
    found: dict[frozenset[int], set[tuple[tuple[int, Fraction], ...]]] = {}
    for positions, cost in costs.items():
        gains = {j: cost - costs[positions - {j}] for j in positions}
        diminishing = all(
            gains[j] <= costs[positions - {i}] - costs[positions - {i, j}]
            for i, j in combinations(positions, 2)
        )
        if not diminishing or min(gains.values(), default=-abs(cost)) < 0:
            raise SymlossError(
                "The Lovász hinge needs a cost that is increasing, submodular and 0 on the empty "
                f"set. This one fails at the set of positions {sorted(positions)}."
            )
        found[positions] = {
            tuple(sorted([*earlier, (j, gain)]))
            for j, gain in gains.items()
            for earlier in found[positions - {j}]
        } or {()}
        require_size(entries * len(found[positions]))
    return sorted(found[positions])
