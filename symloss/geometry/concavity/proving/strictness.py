"""Whether the pins and rays of a proof leave the function a direction in which to be flat."""

from __future__ import annotations

from collections.abc import Callable

from flint import fmpq_mat
from sympy import Expr, Matrix, Rational, S, sign

from symloss.algebra.decide import Signs, signs_of
from symloss.algebra.given import Given
from symloss.exact.conversions import to_fmpq
from symloss.geometry.concavity.proving.proof import Proof
from symloss.geometry.concavity.structure import split_fixed
from symloss.nodes import (
    INDEX,
    N,
    P,
    RunningSum,
    Within,
    derivative,
    is_vector,
    last_named_class,
    substitute,
    write_entries,
)

_MOST_CLASSES = 40
_MOST_IRRATIONAL_CLASSES = 6
_SPARE_CLASSES = 4

Row = tuple[Expr, ...]


def strictness(proof: Proof, given: Given) -> bool | None:
    """Say whether the function is strictly concave at every n allowed; ``None`` if not known."""
    rays = [member for ray in proof.rays for member in ray]
    if any(_fixes_point(form, given) for form in proof.pins) or any(
        _is_multiple(form, P, given) for form in rays
    ):
        return True
    forms = [*proof.pins, *rays]
    if not forms:
        return False if proof.tight else None
    n = given.n or last_named_class(*forms) + _SPARE_CLASSES
    if proof.tight and not any(map(is_vector, forms)) and len(set(forms)) + 1 < n:
        return False
    verdict = _by_rank(proof, given, n) if n <= _MOST_CLASSES else None
    return None if verdict and given.n is None else verdict


def _is_multiple(form: Expr, base: Expr, given: Given) -> bool:
    constant, part = split_fixed(form)
    return part == base and signs_of(constant, given) in Signs.NONZERO


def _fixes_point(form: Expr, given: Given) -> bool:
    if isinstance(form, Within):
        form, first, last = form.args
        # As the probabilities sum to 1, the entry at one end follows from the others.
        spans = {P: [(1, N - 1), (2, N)], RunningSum(P, INDEX): [(1, N - 1)]}
        spans[RunningSum(P, -INDEX)] = [(2, N)]
        return any(
            signs_of(first - low, given) | signs_of(high - last, given) in Signs.NONPOSITIVE
            for low, high in spans.get(form, ())
        )
    bases = (P, RunningSum(P, INDEX), RunningSum(P, -INDEX))
    return any(_is_multiple(form, base, given) for base in bases)


def _by_rank(proof: Proof, given: Given, n: int) -> bool | None:
    pinned = [(S.One,) * n, *(row for pin in proof.pins for row in _rows(pin, n))]
    rays = [[row for member in ray for row in _rows(member, n)] for ray in proof.rays]
    entries = [entry for rows in (pinned, *rays) for row in rows for entry in row]
    if not all(entry.is_Rational for entry in entries):
        # Scaling a row changes no rank, and clears a weight.
        pinned, *rays = ([_scaled(row, given) for row in rows] for rows in (pinned, *rays))
        entries = [entry for rows in (pinned, *rays) for row in rows for entry in row]
        if n > _MOST_IRRATIONAL_CLASSES or not all(entry.is_number for entry in entries):
            return None
    if _rank(_merged(pinned, rays, _share_a_nonzero_form)[0]) == n:
        return True
    pinned, *rays = _merged(pinned, rays, _overlap)
    constraints = _rank(pinned) + sum(_rank(rows) - 1 for rows in rays)
    return False if proof.tight and constraints < n else None


def _merged(
    pinned: list[Row], rays: list[list[Row]], are_tied: Callable[[list[Row], list[Row]], bool]
) -> list[list[Row]]:
    """Join the rays that grow together. The first group, that of the pins, cannot grow."""
    groups = [pinned]
    for ray in rays:
        while shared := next((rows for rows in groups if are_tied(rows, ray)), None):
            groups.remove(shared)
            ray = shared + ray
        groups.append(ray)
    return sorted(groups, key=lambda rows: pinned[0] not in rows)


def _overlap(first: list[Row], second: list[Row]) -> bool:
    """Say whether they share a form, which ties them wherever it is not 0."""
    return _rank(first + second) < _rank(first) + _rank(second)


def _share_a_nonzero_form(first: list[Row], second: list[Row]) -> bool:
    """Say whether a form of one, which is not 0 inside the simplex, is also the other's."""
    return _overlap(first, second) and any(
        _rank([*others, row]) == _rank(others)
        for rows, others in ((first, second), (second, first))
        for row in rows
        if set(map(sign, row)) - {0} in ({1}, {-1})
    )


def _rows(form: Expr, n: int) -> list[Row]:
    """Return the values of each entry of an affine form at the vertices."""
    rows = []
    for entry in dict.fromkeys(write_entries(form, n)):
        constant = substitute(entry, {P: 0})
        rows.append(tuple(constant + derivative(entry, p) for p in P.coordinates(n)))
    return rows


def _scaled(row: Row, given: Given) -> Row:
    unit = next((entry for entry in row if signs_of(entry, given) in Signs.NONZERO), S.One)
    return tuple(entry / unit for entry in row)


def _rank(rows: list[Row]) -> int:
    if all(isinstance(entry, Rational) for row in rows for entry in row):
        return fmpq_mat([list(map(to_fmpq, row)) for row in rows]).rank()
    return Matrix(rows).to_DM(extension=True).rank()
