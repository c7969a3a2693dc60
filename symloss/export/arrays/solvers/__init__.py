"""What an exported program calls to find a root or an optimum.

Every back end solves in numpy. Torch and jax then take Newton steps from the solution, with the
steps' own values taken away again. That changes no digit, and each step gives one more order of
the derivatives that the implicit function theorem does. Any higher order is refused.
"""

from symloss.export.arrays.solvers.optima import lacks_digits, point_of, solution_of
from symloss.export.arrays.solvers.roots import root_of, size_of_error
from symloss.export.arrays.solvers.stretches import heights_of, stretch_of

__all__ = [
    "heights_of",
    "lacks_digits",
    "point_of",
    "root_of",
    "size_of_error",
    "solution_of",
    "stretch_of",
]
