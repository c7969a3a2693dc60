"""Piecewise-linear functions of the report ``u``, with rational coefficients."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import compress, zip_longest
from operator import mul

from symloss.exact.integers import (
    Integers,
    Point,
    Rational,
    common_denominator,
    dot,
    primitive,
    scaled,
)

Jet = tuple[Rational, ...]
"""A value and its rates of change, each infinitely less important than the one before."""


class Term(ABC):
    """A non-linear summand, which equals one of its ``pieces`` at each point."""

    pieces: tuple[Form, ...]
    _key: Hashable

    @abstractmethod
    def at(self, probe: Probe) -> Jet:
        """Return the value of the piece in force."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Term) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


class Kink(Term):
    """The largest of several forms."""

    def __init__(self, pieces: Iterable[Form]) -> None:
        self.pieces = tuple(pieces)
        self._key = frozenset(self.pieces)

    def at(self, probe: Probe) -> Jet:
        pieces, scale = self._whole
        jet = max(map(probe.value, pieces))
        return jet if scale == 1 else tuple(Fraction(value, scale) for value in jet)

    @cached_property
    def _whole(self) -> tuple[Sequence[Form], int]:
        """The pieces with their denominators cleared, which are quicker to compare."""
        scale = common_denominator(entry for piece in self.pieces for entry in piece.linear)
        if scale == 1:
            return self.pieces, scale
        return [weighted_sum([scale], [piece]) for piece in self.pieces], scale


class Form:
    """``linear . (1, u)`` plus a weighted sum of terms."""

    def __init__(
        self, linear: Iterable[Rational] = (), terms: Mapping[Term, Rational] | None = None
    ) -> None:
        coefficients = [value if type(value) is int else _plain(value) for value in linear] or [0]
        while len(coefficients) > 1 and not coefficients[-1]:
            coefficients.pop()
        self.linear = tuple(coefficients)
        self.terms = {term: _plain(weight) for term, weight in (terms or {}).items() if weight}
        self._hash: int | None = None

    @property
    def is_constant(self) -> bool:
        return len(self.linear) == 1 and not self.terms

    @cached_property
    def whole_linear(self) -> tuple[Integers, Integers, int]:
        """The linear part in integers, its entries that are not 0, and its denominator."""
        scale = common_denominator(self.linear)
        whole = scaled(self.linear, scale)
        return whole, tuple(filter(None, whole)), scale

    @cached_property
    def is_plainly_convex(self) -> bool:
        """Whether it is built by sums, positive multiples and maxima alone."""
        return all(
            isinstance(term, Kink) and weight > 0 and all(p.is_plainly_convex for p in term.pieces)
            for term, weight in self.terms.items()
        )

    @cached_property
    def steepness(self) -> Rational:
        """A Lipschitz constant in the sup norm, if it is continuous."""
        steepest = [max(piece.steepness for piece in term.pieces) for term in self.terms]
        slopes = [*self.linear[1:], *map(mul, self.terms.values(), steepest)]
        return sum(max(slope, -slope) for slope in slopes)

    def with_piece(self, term: Term, piece: Form) -> Form:
        """Return this with ``piece`` in place of ``term``."""
        terms = self.terms.copy()
        weight = terms.pop(term)
        for inner, own in piece.terms.items():
            terms[inner] = terms.get(inner, 0) + weight * own
        pairs = zip_longest(self.linear, piece.linear, fillvalue=0)
        return Form([a + weight * b if b else a for a, b in pairs], terms)

    def shape(self) -> tuple[Form, Fraction]:
        """Return the least whole multiple of the part that varies, and what it is multiplied by."""
        varying = (*self.linear[1:], *self.terms.values())
        pairs = zip(primitive(varying), varying, strict=True)
        factor = next((Fraction(whole, own) for whole, own in pairs if own), Fraction(1))
        return weighted_sum([factor], [Form((0, *self.linear[1:]), self.terms)]), factor

    def __add__(self, other: Form) -> Form:
        return weighted_sum((1, 1), (self, other))

    def __sub__(self, other: Form) -> Form:
        return weighted_sum((1, -1), (self, other))

    def __neg__(self) -> Form:
        return weighted_sum((-1,), (self,))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Form) and (self.linear, self.terms) == (other.linear, other.terms)

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash((self.linear, frozenset(self.terms.items())))
        return self._hash


class Probe:
    """A point ``u``, perhaps moved infinitesimally along some directions.

    Its layers are ``(1, u)`` and each ``(0, direction)``, all times one positive number, which
    multiplies the values too.
    """

    def __init__(self, *layers: Sequence[Rational]) -> None:
        self.layers = layers
        self.zero: Jet = (0,) * len(layers)
        self._terms: dict[Term, Jet] = {}

    def value(self, form: Form) -> Jet:
        """Return the value of ``form``, and its slope along each direction."""
        jet = self._linear_part(form)
        if form.terms:
            known = self._terms
            jets = [known.get(term) or known.setdefault(term, term.at(self)) for term in form.terms]
            for k, layer in enumerate(zip(*jets, strict=True)):
                jet[k] += sum(map(mul, form.terms.values(), layer))
        return tuple(jet)

    def _linear_part(self, form: Form) -> list[Rational]:
        whole, entries, scale = form.whole_linear
        jet = [sum(map(mul, entries, compress(layer, whole))) for layer in self.layers]
        return jet if scale == 1 else [Fraction(value, scale) for value in jet]


class _Beside(Probe):
    """A point moved along each axis in turn, so that a linear form's slopes need no working out."""

    def __init__(self, point: Integers) -> None:
        super().__init__(point)
        self.zero = (0,) * len(point)

    def _linear_part(self, form: Form) -> list[Rational]:
        return [*super()._linear_part(form), *form.linear[1:], *self.zero[len(form.linear) :]]


def values_at(forms: Iterable[Form], u: Sequence[Rational]) -> tuple[Fraction, ...]:
    """Return the value of each form at ``u``."""
    whole = primitive((1, *u))
    probe = Probe(whole)
    return tuple(Fraction(probe.value(form)[0], whole[0]) for form in forms)


def pieces_beside(forms: Iterable[Form], point: Point) -> list[Form]:
    """Return each linear piece in force at ``point + (s, s**2, ...)`` for all small ``s > 0``."""
    scale, *whole = primitive((1, *point))
    jets = map(_Beside((scale, *whole)).value, forms)
    return [Form((Fraction(value - dot(slopes, whole), scale), *slopes)) for value, *slopes in jets]


def weighted_sum(weights: Iterable[Rational], forms: Iterable[Form]) -> Form:
    """Return the sum of the forms, each times its weight."""
    rows = []
    terms: dict[Term, Rational] = {}
    for weight, form in zip(weights, forms, strict=True):
        if weight:
            rows.append([weight * value if value else 0 for value in form.linear])
            for term, inner in form.terms.items():
                terms[term] = terms.get(term, 0) + weight * inner
    return Form(map(sum, zip_longest(*rows, fillvalue=0)), terms)


def largest(forms: Iterable[Form]) -> Form:
    """Return the maximum of the forms. Of pieces that differ by a constant, one is kept."""
    highest: dict[Form, Form] = {}
    for form in forms:
        varying = Form((0, *form.linear[1:]), form.terms)
        if varying not in highest or form.linear[0] > highest[varying].linear[0]:
            highest[varying] = form
    first, *others = highest.values()
    return Form((), {Kink([first, *others]): 1}) if others else first


def _plain(value: Rational) -> Rational:
    # Arithmetic on an int is many times quicker than on a Fraction that equals it.
    return value.numerator if value.denominator == 1 else value
