"""What targets, surrogates, links and bounds share: reading points, showing, and small results."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sympy import Expr

from symloss.api.inputs import is_sequence
from symloss.errors import SymlossError
from symloss.exact.integers import Point, divided
from symloss.reading import read_vector
from symloss.regret.piecewise.conditions import Condition
from symloss.regret.piecewise.expressions import require_rational, show
from symloss.regret.piecewise.forms import Probe

Numbers = tuple[Expr, ...]


class Shown(ABC):
    """A value that notebooks show as LaTeX, and that equals another with the same content."""

    @abstractmethod
    def latex(self) -> str:
        """Return it as LaTeX, without delimiters."""

    @abstractmethod
    def _key(self) -> Any:
        """Return its content, hashable."""

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {self.latex()}$"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())


class _Triple(NamedTuple):
    p: Numbers
    u: Numbers
    report: str


class Witness(_Triple):
    """The ``(p, u, report)`` that makes a constant tight, or breaks consistency.

    The link gives ``report`` at ``inside``. That is ``u`` itself if the witness is ``attained``.
    Otherwise ``u`` is on an open boundary, and is the limit of such points from that side.
    """

    inside: Numbers

    def __new__(cls, p: Numbers, u: Numbers, report: str, inside: Numbers | None = None) -> Witness:
        witness = super().__new__(cls, p, u, report)
        witness.inside = u if inside is None else inside
        return witness

    @property
    def attained(self) -> bool:
        return self.inside == self.u

    def __str__(self) -> str:
        at = "=" if self.attained else "->"
        return f"p = {show(self.p)}, u {at} {show(self.u)}, report {self.report!r}"


@dataclass(frozen=True)
class OptimalSet:
    """The hull of ``vertices``, plus the cone of ``rays``, plus the span of ``lines``.

    ``u in optimal_set`` says whether a point belongs.
    """

    vertices: tuple[Numbers, ...]
    rays: tuple[Numbers, ...]
    lines: tuple[Numbers, ...]
    _condition: Condition = field(repr=False, compare=False)

    def __contains__(self, u: Any) -> bool:
        return self._condition.holds(Probe((1, *rational_point(u, len(self.vertices[0])))))


def listed(values: Any, subject: str, shape: str) -> list[Any]:
    """Return the items of an ordered collection that is not empty, or say what was expected."""
    if not is_sequence(values) or isinstance(values, str | Mapping | set | frozenset):
        raise SymlossError(f"{subject} must be {shape}, not {values!r:.60}.")
    if items := list(values):
        return items
    raise SymlossError(f"{subject} must be {shape}, and this is empty.")


def read_point(values: Any, size: int | None = None) -> Numbers:
    """Return a user's point as exact numbers. A lone number is a point with one coordinate."""
    entries = read_vector(values if is_sequence(values) else [values])
    if size is not None and len(entries) != size:
        raise SymlossError(f"The point must have {size} coordinates, not {len(entries)}.")
    return entries


def rational_point(values: Any, size: int | None = None) -> Point:
    """Return a user's point as fractions."""
    return tuple(map(require_rational, read_point(values, size)))


def read_distribution(p: Any, n: int) -> Point:
    """Read weights for ``n`` labels. For two, a lone probability is that of the last."""
    if n == 2 and not is_sequence(p):
        (last,) = rational_point(p)
        p = (1 - last, last)
    weights = rational_point(p, n)
    if min(weights) < 0 or not any(weights):
        raise SymlossError(f"{show(weights)} is no distribution: give non-negative weights.")
    return divided(weights, sum(weights))
