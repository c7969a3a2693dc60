"""Sets of reports, given by piecewise-linear inequalities joined by "and" and "or"."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cached_property, lru_cache
from math import prod

from symloss.exact.duality import Inequality
from symloss.exact.integers import common_denominator, primitive
from symloss.regret.piecewise.forms import Form, Jet, Kink, Probe, Term, weighted_sum

_MOST_RIVALS = 64
"""Comparing m atoms with each other takes m**2 inequalities, which is too slow past this."""


class Condition(ABC):
    """A set of points. A search unfolds it only as far as it needs to."""

    @abstractmethod
    def holds(self, probe: Probe) -> bool:
        """Say whether the point is in the set."""

    @property
    @abstractmethod
    def negation(self) -> Condition:
        """The complement."""

    @property
    def consequences(self) -> tuple[Condition, ...]:
        """Simpler conditions whose intersection this is; none if it must be split into cases."""
        return ()

    @property
    def cases(self) -> tuple[Condition, ...]:
        """Conditions whose union this is."""
        return (self,)

    @property
    def inequalities(self) -> tuple[Inequality, ...]:
        """The linear inequalities that it states outright."""
        return ()

    @abstractmethod
    def atoms(self) -> Iterator[Atom]:
        """Yield the inequalities that it is made of."""


class Atom(Condition):
    """``form >= 0``, or ``form > 0`` if strict."""

    def __init__(self, form: Form, strict: bool = False) -> None:
        self.form, self.strict = form, strict

    def holds(self, probe: Probe) -> bool:
        value = probe.value(self._whole)
        return value > probe.zero if self.strict else value >= probe.zero

    @cached_property
    def negation(self) -> Atom:
        return Atom(-self.form, not self.strict)

    @cached_property
    def consequences(self) -> tuple[Condition, ...]:
        """Remove one term. Those that need cases go first, so that each case is split once."""
        if not self.form.terms:
            return ()
        term = min(self.form.terms, key=self._bounds_every_piece)
        atoms = [Atom(self.form.with_piece(term, piece), self.strict) for piece in term.pieces]
        if self._bounds_every_piece(term):
            return tuple(atoms)
        return (AnyOf(map(AllOf, zip(_where_in_force(term), atoms, strict=True))),)

    @cached_property
    def inequalities(self) -> tuple[Inequality, ...]:
        return () if self.form.terms else (Inequality(primitive(self.form.linear), self.strict),)

    def combinations(self, kind: type[Term] = Term) -> int:
        """Return how many ways a search may have to try, to pick a piece of each such term."""
        split = (term for term in self.form.terms if not self._bounds_every_piece(term))
        return prod(len(term.pieces) for term in split if isinstance(term, kind))

    def atoms(self) -> Iterator[Atom]:
        yield self

    @cached_property
    def _whole(self) -> Form:
        """The form with its denominators cleared, which has the same sign and is quicker."""
        scale = common_denominator([*self.form.linear, *self.form.terms.values()])
        return self.form if scale == 1 else weighted_sum([scale], [self.form])

    def _bounds_every_piece(self, term: Term) -> bool:
        return isinstance(term, Kink) and self.form.terms[term] < 0


class Junction(Condition):
    """Several conditions joined one way."""

    parts: tuple[Condition, ...]

    def __init__(self, parts: Iterable[Condition]) -> None:
        flat: list[Condition] = []
        for part in parts:
            while isinstance(part, Junction) and len(part.parts) == 1:
                part = part.parts[0]
            flat.extend(part.parts if isinstance(part, type(self)) else [part])
        self.parts = tuple(flat)

    def atoms(self) -> Iterator[Atom]:
        for part in self.parts:
            yield from part.atoms()


class AllOf(Junction):
    """The intersection. With no parts it is the whole space."""

    def holds(self, probe: Probe) -> bool:
        return all(part.holds(probe) for part in self.parts)

    @cached_property
    def negation(self) -> Condition:
        return AnyOf(part.negation for part in self.parts)

    @property
    def consequences(self) -> tuple[Condition, ...]:
        return self.parts

    @cached_property
    def inequalities(self) -> tuple[Inequality, ...]:
        return tuple(inequality for part in self.parts for inequality in part.inequalities)


class AnyOf(Junction):
    """The union. With no parts it is empty."""

    def holds(self, probe: Probe) -> bool:
        return any(part.holds(probe) for part in self.parts)

    @cached_property
    def negation(self) -> Condition:
        return AllOf(part.negation for part in self.parts)

    @cached_property
    def cases(self) -> tuple[Condition, ...]:
        """The parts, each narrowed so that a search does not cover the same ground twice."""
        linear = [part for part in self.parts if isinstance(part, Atom) and not part.form.terms]
        if len(linear) == len(self.parts) <= _MOST_RIVALS and _are_rivals(linear):
            # Asking which is largest settles an argmax in n cases; asking in turn takes 2**n.
            leads = _where_largest([atom.form for atom in linear])
            return tuple(map(AllOf, zip(linear, leads, strict=True)))
        cases: list[Condition] = []
        failed: list[Condition] = []
        for part in self.parts:
            cases.append(AllOf([part, *failed]))
            if part in linear:
                failed.append(part.negation)
        return tuple(cases)


class Choice(Term):
    """The piece whose condition is the first to hold. One of them always does."""

    def __init__(self, pieces: Iterable[Form], conditions: Iterable[Condition]) -> None:
        self.pieces, self.conditions = tuple(pieces), tuple(conditions)
        spelt = zip(self.pieces, map(_spelling, self.conditions), strict=True)
        self._key = frozenset(enumerate(spelt))

    def at(self, probe: Probe) -> Jet:
        pairs = zip(self.pieces, self.conditions, strict=True)
        return probe.value(next(piece for piece, condition in pairs if condition.holds(probe)))


def compared(form: Form, strict: bool = False) -> Condition:
    """Return ``form >= 0`` (or ``> 0``), with a lone maximum or minimum spelt as "or" or "and"."""
    if len(form.terms) == 1:
        ((term, weight),) = form.terms.items()
        if isinstance(term, Kink):
            parts = (compared(form.with_piece(term, piece), strict) for piece in term.pieces)
            return AnyOf(parts) if weight > 0 else AllOf(parts)
    return Atom(form, strict)


def with_forms(condition: Condition, change: Callable[[Form], Form]) -> Condition:
    """Return ``condition`` with the form of each of its atoms changed."""
    if isinstance(condition, Junction):
        return type(condition)(with_forms(part, change) for part in condition.parts)
    assert isinstance(condition, Atom)
    return Atom(change(condition.form), condition.strict)


def _spelling(condition: Condition) -> Hashable:
    if isinstance(condition, Junction):
        return isinstance(condition, AllOf), *map(_spelling, condition.parts)
    return tuple((atom.form, atom.strict) for atom in condition.atoms())


@lru_cache(maxsize=256)
def _where_in_force(term: Term) -> list[Condition]:
    if isinstance(term, Choice):
        failed = [condition.negation for condition in term.conditions]
        return [AllOf([condition, *failed[:k]]) for k, condition in enumerate(term.conditions)]
    return _where_largest(list(term.pieces))


def _where_largest(forms: list[Form]) -> list[Condition]:
    """Return, for each form, the set on which it is the first of the largest."""
    return [
        AllOf(Atom(own - rival, j < k) for j, rival in enumerate(forms) if j != k)
        for k, own in enumerate(forms)
    ]


def _are_rivals(atoms: list[Atom]) -> bool:
    """Say whether linear atoms are equally strict and all compare one coordinate with others."""
    columns = list(zip(*(atom.form.linear for atom in atoms), strict=False))[1:]
    return len({atom.strict for atom in atoms}) == 1 and any(map(all, columns))
