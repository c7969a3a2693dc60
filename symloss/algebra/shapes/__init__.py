"""Recognise the structure of a risk, however it is spelt.

A matcher takes an expression in ``P`` and a ``Given``, and returns a record or ``None``. What a
record states is an identity inside the simplex, found by exact algebra. It says nothing of signs
or of concavity: those are for the rule that uses it to prove.
"""

from symloss.algebra.shapes.blocks import Nesting, match_nesting
from symloss.algebra.shapes.means import PowerSum, Product, match_power_sum, match_product
from symloss.algebra.shapes.pieces import FIRST, Piece, along_edge, match_pieces
from symloss.algebra.shapes.polyhedral import LeastEntry, corners_of, match_least_entry, match_rows
from symloss.algebra.shapes.profile import TOTAL, Profile, match_profile
from symloss.algebra.shapes.quadrics import (
    Quadratic,
    QuadraticRoot,
    Quadric,
    match_quadric,
)
from symloss.algebra.shapes.ranked import SO_FAR, Ranked, match_ranked
from symloss.algebra.shapes.rescaling import Rescaling, match_rescaling
from symloss.algebra.shapes.separable import Separable, Term, match_linear, match_separable
from symloss.algebra.shapes.squares import (
    RootOfSquares,
    Squares,
    match_root_of_squares,
    match_squares,
)

__all__ = [
    "FIRST",
    "SO_FAR",
    "TOTAL",
    "LeastEntry",
    "Nesting",
    "Piece",
    "PowerSum",
    "Product",
    "Profile",
    "Quadratic",
    "QuadraticRoot",
    "Quadric",
    "Ranked",
    "Rescaling",
    "RootOfSquares",
    "Separable",
    "Squares",
    "Term",
    "along_edge",
    "corners_of",
    "match_least_entry",
    "match_linear",
    "match_nesting",
    "match_pieces",
    "match_power_sum",
    "match_product",
    "match_profile",
    "match_quadric",
    "match_ranked",
    "match_rescaling",
    "match_root_of_squares",
    "match_rows",
    "match_separable",
    "match_squares",
]
