"""Symbols for vectors over the classes, and for their coordinates."""

from __future__ import annotations

import string

from sympy import Symbol


class Vector(Symbol):
    """A vector with one entry a class. Arithmetic on it is entrywise, as in numpy.

    Its name never ends in a digit, so that a coordinate's name splits in one way only.
    """

    __slots__ = ()

    def at(self, position: int) -> Coordinate:
        """Return the entry at ``position``, counted from 1."""
        return Coordinate(f"{self.name}{position}", **self._assumptions_orig)

    def coordinates(self, n: int) -> tuple[Coordinate, ...]:
        """Return all ``n`` entries."""
        return tuple(self.at(position) for position in range(1, n + 1))


class Coordinate(Symbol):
    """One entry of a ``Vector``, such as ``p1``. Make it with ``Vector.at``."""

    __slots__ = ()

    @property
    def vector(self) -> Vector:
        return Vector(self.name.rstrip(string.digits), **self._assumptions_orig)

    @property
    def position(self) -> int:
        return int(self.name[len(self.name.rstrip(string.digits)) :])


N = Symbol("n", integer=True, positive=True)
"""The number of classes."""

P = Vector("p", positive=True)
"""A point inside the simplex. Only ``P`` and ``Q`` may be assumed to sum to 1."""

# The reader makes no name that ends in an underscore, so no parameter collides with these.
Q = Vector("q_", positive=True)
"""A second point inside the simplex: the report, where ``P`` is the truth."""

X = Vector("x_", positive=True)
"""Any positive vector: the argument of a homogeneous function."""

V = Vector("v_", real=True)
"""A vector of scores."""

INDEX = Vector("i_", integer=True, positive=True)
"""The vector (1, ..., n)."""


def parameter(name: str) -> Symbol:
    """Return the scalar parameter called ``name``. Its conditions live in a ``Given``."""
    return Symbol(name, real=True)


def vector_parameter(name: str) -> Vector:
    """Return the vector parameter called ``name``."""
    return Vector(name, real=True)
