"""Named polyhedral surrogates. They are built as forms, which spares reading long formulas."""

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
    require_readable,
    require_size,
    set_costs,
    sign_patterns,
    subsets,
)
from symloss.errors import SymlossError
from symloss.exact.polyhedra import unit
from symloss.regret.piecewise.forms import Form, Kink, largest, weighted_sum
from symloss.regret.surrogate import Polyhedral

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
    return Surrogate(["max(0, 1 + u1)", "max(0, 1 - u1)"])


def reject_hinge(cost: Any) -> Surrogate:
    """Bartlett and Wegkamp's double hinge, for ``targets.abstain(2, cost)``."""
    price = rational(cost)
    if not 0 < price <= Fraction(1, 2):
        raise SymlossError(f"The cost of abstaining must be above 0 and at most 1/2, not {price}.")
    slope = (1 - price) / price
    return Surrogate([f"max(0, 1 {sign} u1, 1 {sign} ({slope})*u1)" for sign in "+-"])


def bep(n: int) -> Surrogate:
    """Binary encoded predictions, for ``targets.abstain(n)``, in about ``log2(n)`` coordinates."""
    codes = binary_codes(n)
    return _surrogate((_hinge(_margins(code)) for code in codes), len(codes[0]))


def crammer_singer(n: int) -> Surrogate:
    """A hinge on the lead of the label's score over its best rival."""
    return _surrogate(map(_hinge, _leads(n)), n)


def weston_watkins(n: int) -> Surrogate:
    """A hinge on the lead of the label's score over each rival, summed."""
    return _surrogate(map(_hinges, _leads(n)), n)


def one_vs_all(n: int) -> Surrogate:
    """A two-class hinge on each score: the label's should be positive, and the rest negative."""
    return _coded(["-" * (y - 1) + "+" + "-" * (n - y) for y in labels(n)])


def lee_lin_wahba(n: int) -> Surrogate:
    """A hinge on each rival's score. Scores sum to zero, so there are ``n - 1`` coordinates."""
    require_readable(2 * (len(labels(n)) - 1) ** 2)
    margins = [*_margins("-" * (n - 1)), Form([1, *[-1] * (n - 1)])]
    return _surrogate((_hinges(margins[j - 1] for j in _rivals(y, n)) for y in labels(n)), n - 1)


def all_threshold(n: int) -> Surrogate:
    """For ``targets.ordinal(n)``: a hinge on each ``u_j``, which says if the label is above j."""
    return _coded(["+" * (y - 1) + "-" * (n - y) for y in labels(n)])


def absolute(n: int) -> Surrogate:
    """For ``targets.ordinal(n)``: the distance from one real number to the label."""
    return Surrogate([f"abs(u1 - {y})" for y in labels(n)])


def lovasz(k: int, cost: SetCost = len) -> Surrogate:
    """The Lovász hinge for ``targets.structured(k, cost)``; by default, for the Hamming loss.

    ``cost`` must be increasing and submodular, and 0 on the empty set.
    """
    patterns = sign_patterns(k)
    weightings = _greedy_weights(set_costs(k, cost), entries=k * len(patterns))
    require_readable(len(patterns) * sum(gain > 0 for each in weightings for _, gain in each))

    def extension(code: str) -> Form:
        hinges = [_hinge([margin]) for margin in _margins(code)]
        return largest(weighted_sum((gain for _, gain in each), hinges) for each in weightings)

    return _surrogate(map(extension, patterns), k)


def top_k(n: int, k: int) -> Surrogate:
    """The top-k hinge: on the lead of the label's score over the mean of its ``k`` best rivals."""
    sets = subsets(n, k).values()
    require_readable(len(sets) * (n - k) * (k + 1))
    means = {each: Form([1, *(Fraction(j in each, k) for j in labels(n))]) for each in sets}
    leads = ((means[each] - _score(y) for each in sets if y not in each) for y in labels(n))
    return _surrogate(map(_hinge, leads), n)


def _surrogate(losses: Iterable[Form], dimension: int) -> Surrogate:
    return Surrogate._of(Polyhedral(tuple(losses), int(dimension)))


def _coded(codes: list[str]) -> Surrogate:
    """Return the sum of a hinge on each score, for the signs that each label's code asks."""
    require_readable(sum(map(len, codes)))
    return _surrogate((_hinges(_margins(code)) for code in codes), len(codes[0]))


def _score(j: int) -> Form:
    return Form(unit(j, j + 1))


def _hinge(pieces: Iterable[Form]) -> Form:
    return largest([Form(), *pieces])


def _hinges(pieces: Iterable[Form]) -> Form:
    return Form((), {Kink([Form(), piece]): 1 for piece in pieces})


def _margins(code: str) -> list[Form]:
    """Return by how much each score falls short of the sign that ``code`` asks of it."""
    return [Form([1, *[0] * j, -1 if sign == "+" else 1]) for j, sign in enumerate(code)]


def _leads(n: int) -> list[list[Form]]:
    """Return, for each label, by how much its lead over each rival falls short of 1."""
    require_readable(2 * len(labels(n)) * (n - 1))
    return [
        [Form([1, *((k == j) - (k == y) for k in range(1, max(j, y) + 1))]) for j in _rivals(y, n)]
        for y in labels(n)
    ]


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
