"""Named links, to the reports of the named targets. A tie goes to the earlier rule."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from symloss.api.regret.link import Link
from symloss.catalogue.coding import (
    all_of,
    binary_codes,
    labels,
    rational,
    require_readable,
    require_size,
    sign_patterns,
    subsets,
)

__all__ = [
    "all_threshold",
    "argmax",
    "bep",
    "crammer_singer",
    "lee_lin_wahba",
    "nearest",
    "one_vs_all",
    "reject",
    "sign",
    "signs",
    "top_k",
]


def sign(threshold: Any = 0) -> Link:
    """Label 2 if the score is at least ``threshold``, and label 1 if not."""
    return _link([(2, f"u1 >= {rational(threshold)}"), (1, "True")])


def reject(threshold: Any = "1/2") -> Link:
    """As ``sign``, but abstain unless the score is further from 0 than ``threshold``."""
    level = rational(threshold)
    return _link([(2, f"u1 > {level}"), (1, f"-u1 > {level}"), ("abstain", "True")])


def bep(n: int, threshold: Any = "1/2") -> Link:
    """The label whose code has the signs of ``u``, if every score is beyond ``threshold``."""
    level = rational(threshold)
    rules = [
        (str(y), all_of(f"{sign}u{j} > {level}" for j, sign in enumerate(code, 1)))
        for y, code in enumerate(binary_codes(n), 1)
    ]
    return _link([*rules, ("abstain", "True")])


def argmax(n: int) -> Link:
    """The label with the largest score."""
    return _link(_largest({y: f"u{y}" for y in labels(n)}))


def lee_lin_wahba(n: int) -> Link:
    """As ``argmax``, where the last score makes the sum zero."""
    *free, last = labels(n)
    scores = {y: f"u{y}" for y in free}
    return _link(_largest(scores | {last: f"(-{' - '.join(scores.values())})"}))


def crammer_singer(n: int, threshold: Any = "1/2") -> Link:
    """The label whose score leads all others by more than ``threshold``; otherwise abstain."""
    level = rational(threshold)
    rules = [
        (str(y), all_of(f"u{y} - u{j} > {level}" for j in labels(n) if j != y)) for y in labels(n)
    ]
    return _link([*rules, ("abstain", "True")])


def one_vs_all(n: int, threshold: Any = 0) -> Link:
    """As ``argmax``, but abstain if no score is above ``threshold``."""
    level = rational(threshold)
    all_low = all_of(f"u{y} <= {level}" for y in labels(n))
    return _link([("abstain", all_low), *_largest({y: f"u{y}" for y in labels(n)})])


def all_threshold(n: int) -> Link:
    """One more than the number of positive scores."""
    *thresholds, last = labels(n)
    not_positive = " + ".join(f"[u{j} <= 0]" for j in thresholds)
    return _link([*((y, f"{not_positive} >= {last - y}") for y in thresholds), (last, "True")])


def nearest(n: int) -> Link:
    """The label nearest to the one score."""
    *lower, last = labels(n)
    return _link([*((y, f"u1 <= {y} + 1/2") for y in lower), (last, "True")])


def signs(k: int) -> Link:
    """The pattern of the signs of ``k`` scores, for the Lovász hinge."""
    rules = (
        (pattern, all_of(f"{sign}u{j} >= 0" for j, sign in enumerate(pattern, 1)))
        for pattern in sign_patterns(k)
    )
    return _link(_last_otherwise(rules))


def top_k(n: int, k: int) -> Link:
    """The set of the ``k`` labels with the largest scores."""
    sets = subsets(n, k)
    require_size(len(sets) * k * (n - k))
    rules = (
        (name, all_of(f"u{i} >= u{j}" for i in chosen for j in labels(n) if j not in chosen))
        for name, chosen in sets.items()
    )
    return _link(_last_otherwise(rules))


def _link(rules: list[tuple[Any, str]]) -> Link:
    require_readable(sum(len(re.findall(r"u\d", condition)) for _, condition in rules))
    return Link(rules)


def _largest(scores: dict[int, str]) -> list[tuple[int, str]]:
    return _last_otherwise(
        (y, all_of(f"{own} >= {rival}" for j, rival in scores.items() if j != y))
        for y, own in scores.items()
    )


def _last_otherwise(rules: Iterable[tuple[Any, str]]) -> list[tuple[Any, str]]:
    """Spare a search for uncovered points, where the last rule is known to take all the rest."""
    *earlier, (last, _) = rules
    return [*earlier, (last, "True")]
