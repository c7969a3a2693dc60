"""Making a loss from a Bayes risk, or from other losses."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from symloss.api.loss import Loss
from symloss.errors import SymlossError
from symloss.geometry import dual_m_sum as duals
from symloss.geometry import m_sum as sums
from symloss.geometry.derive import make_risk
from symloss.geometry.risk import Risk
from symloss.reading import read_risk


def from_risk(risk: Any, n: int | None = None, *, where: Any = None) -> Loss:
    """Return the proper loss whose Bayes risk on the simplex is ``risk``.

    ``risk`` is text, LaTeX or a sympy expression, and ``where`` states conditions on its
    parameters. Without ``n``, the number of classes stays a symbol unless the risk fixes it.

    >>> from_risk("1 - sum(p^2)").formula
    1 - 2 p_y + sum_i p_i^2
    """
    return Loss(make_risk(*read_risk(risk, n, where)))


def m_sum(outer: Any, losses: Iterable[Loss], *, where: Any = None) -> Loss:
    """Return the loss whose risk is ``outer``, a loss or a risk in p1..pm, of the losses' risks."""
    return Loss(sums.m_sum(*_outer_and_parts(outer, losses, where)))


def dual_m_sum(outer: Any, losses: Iterable[Loss], *, where: Any = None) -> Loss:
    """Return the loss whose risk is the largest ``outer`` of the risks of the shares of p."""
    return Loss(duals.dual_m_sum(*_outer_and_parts(outer, losses, where)))


def _outer_and_parts(outer: Any, losses: Iterable[Loss], where: Any) -> tuple[Risk, list[Risk]]:
    parts = list(losses) if isinstance(losses, Iterable) else []
    if len(parts) < 2 or not all(isinstance(part, Loss) for part in parts):
        raise SymlossError("An M-sum takes a list of two or more losses. Make each with from_risk.")
    if not isinstance(outer, Loss):
        outer = from_risk(outer, where=where)
    elif where is not None:
        raise SymlossError("where= goes with a typed outer risk. This one is a loss already.")
    outer = outer.subs(n=outer.n or len(parts))
    n = sums.shared_given([part._risk for part in parts]).n
    return outer._risk, [part.subs(n=n)._risk for part in parts]
