"""What the catalogue's targets, surrogates and links agree on: sizes, codes and names."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from fractions import Fraction
from itertools import combinations, product
from math import comb
from numbers import Integral
from typing import Any

from symloss.errors import SymlossError, TooLargeError
from symloss.reading import read_number
from symloss.regret.piecewise.expressions import require_rational

MAX_ENTRIES = 70_000
"""The most numbers, linear pieces or inequalities that one object may be written out with."""
MAX_MENTIONS = 20_000
"""The most times that the formulas of one surrogate or link may name a coordinate."""
MAX_LABELS = 256

SetCost = Callable[[frozenset[int]], Any]


def count_of(value: Any, name: str, least: int, most: int) -> int:
    """Return a whole number in a range, or raise."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        raise SymlossError(f"{name} must be a whole number from {least} to {most}, not {value!r}.")
    return int(value)


def labels(n: Any) -> range:
    """Return the labels 1 to ``n``."""
    return range(1, count_of(n, "The number of labels", 2, MAX_LABELS) + 1)


def rational(value: Any) -> Fraction:
    """Return a user's number as a fraction. True is 1."""
    return require_rational(read_number(int(value) if isinstance(value, bool) else value))


def require_size(entries: int) -> None:
    """Raise if an object is too large to write out."""
    if entries > MAX_ENTRIES:
        raise SymlossError(
            f"Writing this out takes {entries} entries, and the limit is {MAX_ENTRIES}. "
            "Use fewer labels."
        )


def require_readable(mentions: int) -> None:
    """Raise if the formulas of one object would name a coordinate too many times."""
    if mentions > MAX_MENTIONS:
        raise TooLargeError(
            f"The formulas name a coordinate over {MAX_MENTIONS} times. Use fewer labels, or "
            "raise symloss.catalogue.coding.MAX_MENTIONS."
        )


def sign_patterns(k: Any) -> list[str]:
    """Return ``"++"``, ``"+-"``, ``"-+"``, ``"--"``, or the like for ``k`` signs."""
    length = count_of(k, "The number of signs", 1, MAX_LABELS.bit_length() - 1)
    return ["".join(signs) for signs in product("+-", repeat=length)]


def binary_codes(n: Any) -> list[str]:
    """Return one sign pattern for each of ``n`` labels, as short as they can be."""
    count = len(labels(n))
    return sign_patterns((count - 1).bit_length())[:count]


def subsets(n: Any, k: Any) -> dict[str, tuple[int, ...]]:
    """Return the sets of ``k`` labels by their names, such as ``"1,3"``."""
    everyone = labels(n)
    size = count_of(k, "k", 1, len(everyone) - 1)
    require_size(comb(len(everyone), size) * len(everyone))
    return {",".join(map(str, chosen)): chosen for chosen in combinations(everyone, size)}


def all_of(conditions: Iterable[str]) -> str:
    """Return the conditions joined by "and"."""
    return " & ".join(f"({condition})" for condition in conditions) or "True"


def set_costs(k: int, cost: SetCost) -> dict[frozenset[int], Fraction]:
    """Return the cost of every set of positions from 1 to ``k``, smaller sets first."""
    if not callable(cost):
        raise SymlossError(f"The cost must be a function of a set, such as len; not {cost!r}.")
    sets = (
        frozenset(each) for size in range(k + 1) for each in combinations(range(1, k + 1), size)
    )
    return {positions: rational(cost(positions)) for positions in sets}
