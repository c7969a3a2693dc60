"""Recheck a smooth bound from its definition, by numbers alone. This is a test and no proof."""

from __future__ import annotations

from dataclasses import dataclass

import mpmath
import numpy as np
from sympy import Expr, Rational, S, Symbol, Tuple

from symloss.algebra.decide import sample_parameters
from symloss.algebra.given import Given
from symloss.algebra.line import AT
from symloss.algebra.series.signs import digits_of
from symloss.nodes import P, evaluate, substitute
from symloss.numeric.arithmetic import PRECISION_LOCK
from symloss.regret.smooth.transfer import THETA, Transfer

_TOLERANCE = 1e-6
_TINY = Rational(1, 10**40)
_DIGITS = 500
_ZOOMS = 4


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
        for values in _parameter_values(Tuple(*self.losses), self.given):
            psi, rate, constant = (
                None if e is None else substitute(e, values)
                for e in (transfer.psi, transfer.rate, transfer.constant)
            )
            losses = [substitute(loss, values) for loss in self.losses]
            weights = list(np.linspace(0.01, 0.99, 15))
            if not all(self._slack(losses, psi, weight) >= -_TOLERANCE for weight in weights):
                return False
            if transfer.evidence is not None and constant != 0:
                weight = float(substitute(transfer.evidence.p[1], values))
                nearby = (np.clip(weight + step, 1e-12, 1 - 1e-12) for step in (-1e-4, 1e-4))
                if min(self._slack(losses, psi, w) for w in nearby) > 1e3 * _TOLERANCE:
                    return False
                if not _grows_as(psi, rate, constant):
                    return False
        return True

    def _slack(self, losses: list[Expr], psi: Expr, weight: float) -> float:
        """Return the least, over wrong reports, of surrogate regret minus psi(target regret)."""
        spread = np.sinh(np.linspace(-23, 23, 5751)) / 20
        u = 1 / (1 + np.exp(-spread.clip(-30, 30))) if self.is_probability else spread
        regrets = np.array(self.rows, dtype=float) @ (1 - weight, weight)
        regrets -= regrets.min()
        for _ in range(_ZOOMS + 1):
            u = np.unique(u)
            first, second, rows = (_on(expr, AT, u) for expr in (*losses, self.link))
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
