"""Named target losses. Labels count from 1, and the report that names label 2 is ``"2"``."""

from __future__ import annotations

from typing import Any

from symloss.api.regret.losses import Target
from symloss.api.regret.values import listed
from symloss.catalogue.coding import SetCost, labels, set_costs, sign_patterns, subsets

__all__ = ["abstain", "cost_sensitive", "hamming", "ordinal", "structured", "top_k", "zero_one"]


def zero_one(n: int = 2) -> Target:
    """A wrong label costs 1."""
    return Target([[int(r != y) for y in labels(n)] for r in labels(n)])


def cost_sensitive(costs: Any) -> Target:
    """Missing label ``y`` costs ``costs[y - 1]``. For any other cost matrix, use ``Target``."""
    weights = listed(costs, "The costs", "a list with one number for each label")
    everyone = labels(len(weights))
    return Target([[0 if r == y else weights[y - 1] for y in everyone] for r in everyone])


def abstain(n: int = 2, cost: Any = "1/2") -> Target:
    """A wrong label costs 1, and the report ``"abstain"`` always costs ``cost``."""
    guesses = [[int(r != y) for y in labels(n)] for r in labels(n)]
    return Target([*guesses, [cost] * n], [*labels(n), "abstain"])


def ordinal(n: int) -> Target:
    """The report ``r`` costs ``abs(r - y)``."""
    return Target([[abs(r - y) for y in labels(n)] for r in labels(n)])


def hamming(k: int) -> Target:
    """Labels and reports are the ``2**k`` patterns of ``k`` signs, and a wrong sign costs 1."""
    return structured(k, len)


def structured(k: int, cost: SetCost) -> Target:
    """As ``hamming``, but the loss is ``cost`` of the set of wrong positions, counted from 1."""
    patterns = sign_patterns(k)

    def wrong(report: str, label: str) -> frozenset[int]:
        return frozenset(j + 1 for j in range(k) if report[j] != label[j])

    costs = set_costs(k, cost)
    return Target([[costs[wrong(r, y)] for y in patterns] for r in patterns], patterns)


def top_k(n: int, k: int) -> Target:
    """A report is a set of ``k`` labels, such as ``"1,3"``. It costs 1 if it misses the label."""
    sets = subsets(n, k)
    return Target(
        [[int(y not in chosen) for y in labels(n)] for chosen in sets.values()], list(sets)
    )
