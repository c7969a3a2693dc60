"""How far a linear form can change for each unit of Bregman regret, close to a distribution."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property
from itertools import combinations, starmap

import numpy as np
from sympy import Add, Dummy, Expr, Matrix, S
from sympy.polys.matrices import DomainMatrix

from symloss.algebra.decide.rational import NoRatioError, Ring
from symloss.algebra.line import AT, UndecidableError, factored
from symloss.algebra.terms import is_small
from symloss.nodes import P, derivative, evaluate, substitute, symbols_of

Numbers = tuple[Expr, ...]

MOST_COUPLED_LABELS = 6
"""The most labels, where the risk is no sum of one term a label."""


class Curvature:
    """Minus the Hessian of a Bayes risk, M, on the directions ``e_i - e_n`` of the simplex.

    ``gradient`` holds the risk's partial derivatives in p1..pn, but for a term common to them all.
    """

    def __init__(self, gradient: Sequence[Expr]) -> None:
        self.n = len(gradient)
        self.coordinates = P.coordinates(self.n)
        self._slopes = [
            [derivative(gradient[-1] - g, p) for p in self.coordinates] for g in gradient[:-1]
        ]
        self._entry = cache(self._factored_entry)

    @cached_property
    def matrix(self) -> Matrix:
        """M in full, which is slow to factor. Two entries may show the labels to be coupled."""
        return Matrix(self.n - 1, self.n - 1, self._entry)

    def _factored_entry(self, row: int, column: int) -> Expr:
        slopes = self._slopes[row]
        return factored(slopes[column] - slopes[-1]).xreplace({Add(*self.coordinates): 1})

    def require_tractable(self) -> None:
        """Raise if ``direction`` would have too large a system to solve."""
        if self.n > MOST_COUPLED_LABELS and self.spreads is None:
            raise UndecidableError(
                f"The labels of this risk are coupled, and there are over {MOST_COUPLED_LABELS}. "
                "Use fewer labels."
            )

    @cached_property
    def spreads(self) -> list[Expr] | None:
        """The reciprocals of the diagonal, if M comes from a diagonal matrix on all the labels."""
        shared = starmap(self._entry, combinations(range(self.n - 1), 2))
        last = next(shared, None)
        if last is None or any(entry != last for entry in shared):
            return None
        diagonal = [*(factored(self._entry(k, k) - last) for k in range(self.n - 1)), last]
        spreads = [1 / entry for entry in diagonal]
        return None if S.Zero in diagonal or factored(Add(*spreads)) == 0 else spreads

    def direction(self, form: Numbers, point: Numbers) -> list[Expr]:
        """Return the move x with ``M x = form``, which changes the form most for its regret."""
        at = dict(zip(self.coordinates, point, strict=True))
        if self.spreads is not None:
            spreads = [substitute(spread, at) for spread in self.spreads]
            mean = Add(*(h * d for h, d in zip(spreads, form, strict=True))) / Add(*spreads)
            return [h * (d - mean) for h, d in zip(spreads, form, strict=True)]
        matrix = self.matrix.applyfunc(lambda entry: substitute(entry, at))
        moves = solved(matrix, Matrix([d - form[-1] for d in form[:-1]]))
        return [*moves, -Add(*moves)]

    def reach(self, form: Numbers, point: Numbers) -> Expr:
        """Return ``form' M^-1 form``: half the square of the local constant."""
        total = Add(*(d * x for d, x in zip(form, self.direction(form, point), strict=True)))
        if not is_small(total) and symbols_of(total) == {AT} and total.is_rational_function(AT):
            with suppress(NoRatioError):  # Sympy would leave so long a ratio uncancelled.
                ring = Ring([total])
                top, bottom = ring.ratio(total)
                common = top.gcd(bottom)
                total = ring.expression(top / common) / ring.expression(bottom / common)
        return factored(total)

    def float_reach(self, form: Numbers, points: np.ndarray) -> np.ndarray:
        """Return ``reach`` in floats, for each row of ``points``; nan where they overflow."""
        entries = [
            np.broadcast_to(evaluate(e, {P: points}, self.n), len(points)) for e in self.matrix
        ]
        matrices = np.stack(entries, axis=-1).reshape(-1, self.n - 1, self.n - 1)
        reduced = np.array([float(d - form[-1]) for d in form[:-1]])
        is_finite = np.isfinite(matrices).all(axis=(1, 2))
        reach = np.full(len(points), np.nan)
        reach[is_finite] = np.linalg.pinv(matrices[is_finite], rcond=1e-13) @ reduced @ reduced
        return reach

    @property
    def has_parameters(self) -> bool:
        return any(symbols_of(entry) - set(self.coordinates) for entry in self.matrix)


def solved(matrix: Matrix, right: Matrix) -> list[Expr]:
    """Solve a linear system, with a symbol standing for each root and function in it."""
    hidden: dict[Expr, Expr] = {}

    def as_ratio(node: Expr) -> Expr:
        if node.is_Add or node.is_Mul:
            return node.func(*map(as_ratio, node.args))
        if node.is_Pow and node.exp.is_Rational:
            whole, part = divmod(node.exp, 1)
            root = hidden.setdefault(node.base**part, Dummy()) if part else S.One
            return as_ratio(node.base) ** whole * root
        return node if node.is_Rational or node.is_Symbol else hidden.setdefault(node, Dummy())

    system = DomainMatrix.from_Matrix(matrix.row_join(right).applyfunc(as_ratio)).to_field()
    reduced, pivots = system.rref()
    if matrix.cols in pivots:
        raise UndecidableError(
            "The Bayes risk is flat across a boundary between two reports, so the square-root "
            "theorem does not apply. Use a surrogate whose best report moves there."
        )
    found = dict(zip(pivots, reduced[:, -1:].to_Matrix(), strict=False))
    solution = (found.get(column, S.Zero) for column in range(matrix.cols))
    return [entry.xreplace({dummy: node for node, dummy in hidden.items()}) for entry in solution]
