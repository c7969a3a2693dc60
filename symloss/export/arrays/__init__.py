"""A definition as a function of arrays: lowered once, and printed for each back end."""

from symloss.algebra.definition import Definition
from symloss.export.arrays.compiling import CompiledFunction
from symloss.export.arrays.functions import ArrayFunction, JaxFunction, TorchFunction
from symloss.export.arrays.modules import source

__all__ = ["ArrayFunction", "source", "to_jax", "to_numba", "to_numpy", "to_torch"]


def to_numpy(definition: Definition) -> ArrayFunction:
    """Return the definition as a function of numpy arrays. Nothing is compiled."""
    return ArrayFunction(definition)


def to_numba(definition: Definition) -> ArrayFunction:
    """Return the definition as a compiled function of numpy arrays."""
    return CompiledFunction(definition)


def to_torch(definition: Definition) -> ArrayFunction:
    """Return the definition as a differentiable function of tensors."""
    return TorchFunction(definition)


def to_jax(definition: Definition) -> ArrayFunction:
    """Return the definition as a function that jax can differentiate, compile and map."""
    return JaxFunction(definition)
