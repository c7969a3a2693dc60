"""A definition as a function of arrays: lowered once, and printed for each back end."""

from symloss.algebra.definition import Definition
from symloss.export.arrays.functions import ArrayFunction
from symloss.export.arrays.modules import source

__all__ = ["ArrayFunction", "source", "to_numpy"]


def to_numpy(definition: Definition) -> ArrayFunction:
    """Return the definition as a function of numpy arrays. Nothing is compiled."""
    return ArrayFunction(definition)
