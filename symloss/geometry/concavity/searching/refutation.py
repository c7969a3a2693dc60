"""Search for a fault over the numbers of classes, and say what was found."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

from sympy import Expr, Symbol

from symloss.algebra.decide import sample_parameters
from symloss.algebra.given import Given, parameters_of, vector_parameters_of
from symloss.errors import NotConcaveError, SymlossError, WitnessedError
from symloss.geometry.concavity.proving.proof import is_legible, shown
from symloss.geometry.concavity.searching.depths import (
    fault_at_fine_kinks,
    fault_near_faces,
    fault_past_overflow,
)
from symloss.geometry.concavity.searching.features import features_of
from symloss.geometry.concavity.searching.landscape import (
    Landscape,
    block_sizes,
    treats_classes_alike,
)
from symloss.geometry.concavity.searching.search import find_fault
from symloss.geometry.concavity.searching.witness import Fault
from symloss.nodes import Binder, N, contains, last_named_class, symbols_of

SEARCHED_CLASSES = (2, 3, 4, 6, 12, 32)
SEARCHED_ALIKE_CLASSES = (*SEARCHED_CLASSES, 200, 10_000, 1_000_000)
"""The values tried for a symbolic n, if the risk treats the classes alike."""
FAR_CLASSES, FAR_ALIKE_CLASSES = (2000,), (10**12, 10**30)
"""Further values, for a slighter search."""

_FAR_EFFORT = 0.02

_CHECK_DOMAIN = (
    "A risk needs a value everywhere inside the simplex: check its logarithms, roots and "
    "divisions, and give a point where it is 0/0 a case of its own."
)


def class_counts(expr: Expr, given: Given) -> list[int]:
    """Return the numbers of classes at which to search."""
    if given.n is not None:
        return [given.n]
    counts = SEARCHED_ALIKE_CLASSES if treats_classes_alike(expr) else SEARCHED_CLASSES
    least = max(last_named_class(expr), 2)
    return sorted({least, least + 1, *(n for n in counts if n > least)})


def fault_at(expr: Expr, given: Given, turn: int = 0) -> Fault | None:
    """Search at each n, with the parameters at the sample that is numbered ``turn``."""
    counts, effort, close = class_counts(expr, given), 1.0, 3
    if parameters_of(expr):
        # There are many samples to search, so each gets less.
        counts, effort, close = sorted({*counts[:2], *counts[3:][-1:]}), 0.2, 1

    def landscapes(numbers: Iterable[int]) -> Iterator[Landscape]:
        for n in numbers:
            sized = Given(n, given.condition) if _varies_with_n(expr, given) else given
            for values in sample_parameters(expr, sized, turn + 1)[turn:]:
                yield Landscape(expr, values, block_sizes(expr, n))

    share = effort / len(counts)
    if any(feature.is_kink for feature in features_of(expr)):
        close = len(counts)  # With few classes a kink may lie outside the simplex.
    searches = chain(
        (find_fault(each, share, closely=each.n in counts[:close]) for each in landscapes(counts)),
        (fault_near_faces(each, effort) for each in landscapes(counts[:2])),
        map(fault_at_fine_kinks, landscapes(counts[:2])),
        map(fault_past_overflow, landscapes(counts[:2])),
        (
            find_fault(each, _FAR_EFFORT, closely=False)
            for each in landscapes(far_counts(expr, given))
        ),
    )
    return next(filter(None, searches), None)


def far_counts(expr: Expr, given: Given) -> list[int]:
    """Return the numbers of classes past ``class_counts`` at which a search is affordable."""
    if given.n is not None or parameters_of(expr) or contains(expr, Binder):
        return []
    counts = FAR_ALIKE_CLASSES if treats_classes_alike(expr) else FAR_CLASSES
    return [n for n in counts if n > last_named_class(expr)]


def _varies_with_n(expr: Expr, given: Given) -> bool:
    vectors = vector_parameters_of(expr, given.condition)
    return N in symbols_of(given.condition) or bool(vectors)


def setting_of(values: Mapping[Symbol, Any]) -> str:
    """Return values of parameters as text."""
    return ", ".join(
        f"{symbol} = {list(value) if isinstance(value, tuple) else value}"
        for symbol, value in values.items()
    )


def refusal(fault: Fault, given: Given) -> SymlossError:
    """Return the error that gives the fault, its witness and the way out."""
    landscape = fault.landscape
    risk = shown(landscape.expr) if is_legible(landscape.expr) else "The risk"
    setting = setting_of({**({} if given.n else {N: landscape.n}), **landscape.parameters})
    scope = f" for {setting}" if setting else ""
    ways = []
    if landscape.parameters:
        ways.append("If it is meant for other values of the parameters, state them with where=.")
    if given.n is None and landscape.n > class_counts(landscape.expr, given)[0]:
        ways.append("If it is meant for fewer classes, pass n.")
    if fault.gap is None:
        return WitnessedError(
            f"{risk} is not real and finite at p = {fault.shown_points()[0]}{scope}. "
            + " ".join([_CHECK_DOMAIN, *ways]),
            witness=fault.witness,
        )
    first, second = fault.shown_points()
    ways.append("If you started from a convex generator, pass its negative.")
    return NotConcaveError(
        f"{risk} is not concave{scope}: halfway between {first} and {second} it lies {fault.gap} "
        f"below the chord. {' '.join(ways)}",
        witness=fault.witness,
    )
