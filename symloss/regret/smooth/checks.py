"""Recheck a smooth bound from its definition, by numbers alone. This is a test and no proof."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, partial

import mpmath
import numpy as np
from sympy import Expr, Rational, S, Symbol, Tuple

from symloss.algebra.decide import sample_parameters
from symloss.algebra.given import Given
from symloss.algebra.kinks import switches_in, with_pieces_chosen
from symloss.algebra.line import AT
from symloss.nodes import P, evaluate, substitute
from symloss.nodes.settling import digits_of
from symloss.numeric.arithmetic import PRECISION_LOCK
from symloss.regret.smooth.transfer import THETA, Transfer

_TOLERANCE = 1e-6
_TINY = Rational(1, 10**40)
_DIGITS = 500
_ZOOMS = 4
_ZOOMS_ON_ZERO = 10


@dataclass(frozen=True)
class _Reports:
    """Functions of the report, with their own values at jumps, on which floats seldom land."""

    functions: Tuple
    start: np.ndarray
    """Reports to try first: a grid, the jumps, and points between those."""
    at_jumps: dict[float, Tuple]

    @classmethod
    def of(cls, functions: Tuple, grid: np.ndarray) -> _Reports:
        zeros = cache(partial(_zeros, grid=grid))
        jumps = np.unique(np.concatenate([[], *map(zeros, switches_in(functions))]))

        def side(u: float, gap: Expr) -> int:
            is_tied = _is_same(zeros(gap), u).any()
            return 0 if is_tied else int(np.sign(np.nan_to_num(_on(gap, AT, np.array([u]))[0])))

        at_jumps = {u: with_pieces_chosen(functions, partial(side, u)) for u in jumps}
        return cls(functions, np.concatenate([grid, jumps, (jumps[1:] + jumps[:-1]) / 2]), at_jumps)

    def at(self, u: np.ndarray) -> np.ndarray:
        """Return one row of values for each function."""
        table = np.array([_on(function, AT, u) for function in self.functions])
        for jump, pieces in self.at_jumps.items():
            # So close by, rounding may put a loss and the link on opposite sides.
            is_there = _is_same(u, jump)
            table[:, is_there] = [_on(piece, AT, np.array([jump])) for piece in pieces]
        return table


def _is_same(reports: np.ndarray, report: float) -> np.ndarray:
    return np.isclose(reports, report, rtol=1e-10, atol=1e-15)


def _zeros(gap: Expr, grid: np.ndarray) -> np.ndarray:
    """Return the isolated zeros of a function, by zooming in on each dip of its size."""
    sizes = np.abs(_on(gap, AT, grid))
    dips = 1 + np.flatnonzero((sizes[1:-1] < sizes[:-2]) & (sizes[1:-1] <= sizes[2:]))
    dips = dips[sizes[dips + 1] > 0]
    middle, reach = grid[dips], grid[dips + 1] - grid[dips - 1]
    for _ in range(_ZOOMS_ON_ZERO):
        points = middle[:, None] + reach[:, None] * np.linspace(-1, 1, 101)
        found = np.nan_to_num(np.abs(_on(gap, AT, points.ravel())), nan=np.inf).reshape(-1, 101)
        middle, reach = points[np.arange(len(dips)), found.argmin(axis=1)], reach / 50
    return middle[found.min(axis=1) < _TOLERANCE * sizes[dips - 1]]


@dataclass(frozen=True)
class TwoClassClaim:
    """Two losses of the report ``AT``, the row of the target that it links to, and the rows."""

    losses: tuple[Expr, Expr]
    link: Expr
    rows: tuple[tuple[Expr, ...], ...]
    given: Given
    is_probability: bool = False
    """Whether the report runs from 0 to 1, and not over the whole line."""

    def holds(self, transfer: Transfer) -> bool:
        """Say whether psi is under the regrets of a grid of reports, and grows as is claimed."""
        if transfer.psi is None:  # Then the claim is only that a best report is linked wrongly.
            return LocalClaim(S.NaN, self.rows, self.given).holds(transfer)
        for values in _parameter_values(Tuple(*self.losses), self.given):
            psi, rate, constant = (
                None if e is None else substitute(e, values)
                for e in (transfer.psi, transfer.rate, transfer.constant)
            )
            losses = [substitute(loss, values) for loss in self.losses]
            slack = partial(self._slack, _Reports.of(Tuple(*losses, self.link), self._grid), psi)
            if not all(slack(weight) >= -_TOLERANCE for weight in np.linspace(0.01, 0.99, 15)):
                return False
            if transfer.evidence is not None and constant != 0:
                weight = float(substitute(transfer.evidence.p[1], values))
                nearby = (np.clip(weight + step, 1e-12, 1 - 1e-12) for step in (-1e-4, 1e-4))
                if min(map(slack, nearby)) > 1e3 * _TOLERANCE:
                    return False
                if not _grows_as(psi, rate, constant):
                    return False
        return True

    @property
    def _grid(self) -> np.ndarray:
        spread = np.sinh(np.linspace(-23, 23, 5751)) / 20
        if not self.is_probability:
            return spread
        return np.unique([0, 1, *1 / (1 + np.exp(-spread.clip(-30, 30)))])

    def _slack(self, reports: _Reports, psi: Expr, weight: float) -> float:
        """Return the least, over wrong reports, of surrogate regret minus psi(target regret)."""
        u = reports.start
        regrets = np.array(self.rows, dtype=float) @ (1 - weight, weight)
        regrets -= regrets.min()
        for _ in range(_ZOOMS + 1):
            u = np.unique(u)
            first, second, rows = reports.at(u)
            risks = np.nan_to_num((1 - weight) * first + weight * second, nan=np.inf)
            linked = {int(row): np.where(rows == row, risks, np.inf) for row in np.unique(rows)}
            lows = [int(own.argmin()) for own in linked.values()]
            closer = [np.linspace(u[max(k - 1, 0)], u[min(k + 1, len(u) - 1)], 101) for k in lows]
            u = np.concatenate([u, *closer])
        slacks = (
            own.min() - risks.min() - _on(psi, THETA, regrets[[row]])[0]
            for row, own in linked.items()
            if regrets[row] > 0
        )
        return min(slacks, default=np.inf) / (1 + abs(risks.min()))


@dataclass(frozen=True)
class LocalClaim:
    """A Bayes risk in the coordinates of ``P``, and the rows of the target."""

    risk: Expr
    rows: tuple[tuple[Expr, ...], ...]
    given: Given

    def holds(self, transfer: Transfer) -> bool:
        """Say whether differences of the risk give the constant at the witness."""
        if transfer.evidence is None:
            return transfer.constant == 0
        p, _, report, _ = transfer.evidence
        n, own = len(p), np.array(self.rows[report])
        regrets = [(own - row) @ p for row in self.rows]
        if transfer.constant is None or max(regrets) > 0:
            return transfer.constant is None and max(regrets) > 0
        forms = [own - row for row, regret in zip(self.rows, regrets, strict=True) if regret == 0]
        forms = forms if transfer.form is None else [np.array(transfer.form)]
        for values in _parameter_values(self.risk, self.given):
            with PRECISION_LOCK, mpmath.workdps(_DIGITS):
                inside = [(1 - _TINY) * x + _TINY / n for x in p]
                ridge = mpmath.eye(n - 1) * mpmath.mpf(_TINY)  # The risk may be flat sideways.
                inverse = (self._curvature(values, inside) + ridge) ** -1
                columns = (
                    mpmath.matrix([float(d - form[-1]) for d in form[:-1]]) for form in forms
                )
                reach = max((d.T * inverse * d)[0] for d in columns)
            if not np.isclose(float(2 * reach), float(substitute(transfer.constant, values)) ** 2):
                return False
        return True

    def _curvature(self, values: dict[Symbol, Expr], p: list[Expr]) -> mpmath.matrix:
        n, step = len(p), _TINY**2
        moves = np.hstack([np.eye(n - 1, dtype=int), np.full((n - 1, 1), -1)]) * step
        signs = ((1, 1), (-1, -1), (1, -1), (-1, 1))
        points = [p + a * x + b * y for x in moves for y in moves for a, b in signs]
        risks = np.reshape(
            digits_of(self.risk, {**values, P: points}, n, _DIGITS), (n - 1, n - 1, 4)
        )
        return mpmath.matrix((risks @ (-1, -1, 1, 1)).tolist()) / (4 * mpmath.mpf(step) ** 2)


def _parameter_values(expr: Expr, given: Given) -> list[dict[Symbol, Expr]]:
    return sample_parameters([substitute(expr, {AT: _TINY})], given, 2)


def _on(expr: Expr, symbol: Symbol, points: np.ndarray) -> np.ndarray:
    return np.broadcast_to(evaluate(expr, {symbol: points[:, None]}, 1), points.shape)


def _grows_as(psi: Expr, rate: Expr | None, constant: Expr | None) -> bool:
    small = digits_of(psi, {THETA: _TINY}, 1, _DIGITS)[0]
    if rate is None or constant is None:
        return small == 0
    if constant in (S.Zero, S.Infinity) or rate == 0:
        return small >= 0
    return bool(np.isclose(float(float(_TINY) / small ** float(rate)), float(constant), rtol=1e-3))
