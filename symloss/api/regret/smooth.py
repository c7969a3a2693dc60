"""Regret bounds for margin losses, smooth surrogates and proper losses."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any, Literal

from sympy import Expr, Piecewise
from sympy.logic.boolalg import Boolean

from symloss.algebra.decide.facts import cases_of
from symloss.algebra.definition import Argument, Definition, Domain
from symloss.algebra.given import Given, parameters_of
from symloss.algebra.line import AT, UndecidableError
from symloss.api.formula import Formula
from symloss.api.loss import Loss
from symloss.api.regret.bounds import RegretBound
from symloss.api.regret.link import Link
from symloss.api.regret.losses import Surrogate, Target
from symloss.api.regret.values import Witness
from symloss.errors import SymlossError
from symloss.nodes import (
    N,
    P,
    Program,
    Root,
    Vector,
    contains,
    derivative,
    substitute,
    symbols_of,
    write_out,
)
from symloss.nodes.sized import exposed
from symloss.reading import read_condition, read_with_condition, require_short_curve
from symloss.regret.piecewise.expressions import coordinate, to_numbers
from symloss.regret.smooth import many_classes, two_classes
from symloss.regret.smooth.boundary import needed_rows
from symloss.regret.smooth.checks import LocalClaim, TwoClassClaim
from symloss.regret.smooth.transfer import THETA, Transfer
from symloss.regret.smooth.two_scores import deciding_line

_MARGIN = re.compile(r"(?<![a-zA-Z_])y\s*(\*|\\cdot|\\,)?\s*f\((x|\\mathbf\{x\})\)")
"""The margin as papers write it, ``y f(x)``."""


@dataclass(frozen=True, eq=False, repr=False)
class SmoothBound(RegretBound):
    """A bound whose constant is the limit as regret tends to 0. Two labels give ``psi`` too."""

    _transfer: Transfer
    _claim: TwoClassClaim | LocalClaim

    @classmethod
    def _of(
        cls, transfer: Transfer, claim: TwoClassClaim | LocalClaim, reports: tuple[str, ...]
    ) -> SmoothBound:
        witness = None
        if transfer.evidence is not None:
            p, u, row, inside = transfer.evidence
            p, u, inside = (tuple(map(_shown, point)) for point in (p, u, inside))
            witness = Witness(p, u, reports[row], inside)
        return cls(_shown(transfer.rate), _shown(transfer.constant), witness, transfer, claim)

    @property
    def psi(self) -> Formula:
        """The greatest convex function with ``psi(target regret) <= surrogate regret``."""
        if self._transfer.psi is None:
            raise SymlossError(
                "psi is found for two labels: for a proper loss whose parameters have values, or "
                "a surrogate whose best reports lie on a line. Here there is only .rate and "
                ".constant."
            )
        theta = Argument(THETA, Domain.UNIT, "theta")
        given = Given(2, self._claim.given.condition)
        return Formula(Definition("psi", self._transfer.psi, (theta,), given))

    @property
    def status(self) -> Literal["proved", "checked"]:
        """``"checked"`` means that some step rests on a search, which found no fault."""
        return "proved" if self._transfer.is_proved else "checked"

    def verify(self) -> bool:
        """Test the bound against the definitions, numerically and at finitely many points."""
        claims = (self._transfer.rate, self._transfer.constant)
        is_own = (self.rate, self.constant) == tuple(map(_shown, claims))
        return is_own and self._claim.holds(self._transfer)

    def __repr__(self) -> str:
        return super().__repr__() + ("" if self._transfer.is_proved else " (checked, not proved)")

    def _key(self) -> Any:
        return self._claim


def margin_bound(loss: Any, *, where: Any = None) -> SmoothBound:
    """Return the bound on 0/1 regret that a margin loss gives. ``loss`` is a formula in ``v``.

    >>> margin_bound("exp(-v)").psi
    1 - sqrt(1 - theta^2)
    """
    expr, stated = _read_margin_loss(loss)
    given = Given(None, stated & read_condition(True if where is None else where))
    if not cases_of(given):
        raise SymlossError(f"No values satisfy {given.condition}. Correct the conditions.")
    losses = (substitute(expr, {AT: -AT}), expr)
    claim = TwoClassClaim(losses, two_classes.SIGN, two_classes.ZERO_ONE, given)
    return SmoothBound._of(two_classes.margin_transfer(losses, given), claim, ("-1", "+1"))


def smooth_bound(target: Target, surrogate: Surrogate, link: Link | None) -> SmoothBound:
    """Return the bound of a surrogate that is not polyhedral."""
    if link is None:
        raise SymlossError(
            'A surrogate that is not polyhedral needs a link, such as Link([("+1", "u1 >= 0"), '
            '("-1", "True")]).'
        )
    _require_fit(target, surrogate.n, link, surrogate.dimension)
    table, rows = target._table, _rows(target)
    if (report := _line_of_reports(target, surrogate, link)) is not None:
        along = dict(zip(surrogate.variables, report, strict=True))
        first, second = (substitute(expr, along) for expr in surrogate._exprs)
        claim = TwoClassClaim((first, second), _row_linked(target, link, report), rows, Given())
        transfer = two_classes.surrogate_transfer(rows, claim.losses, claim.link, report)
        return SmoothBound._of(transfer, claim, target.reports)
    transfer, risk = many_classes.surrogate_bound(
        table, surrogate._exprs, surrogate.variables, link._compiled
    )
    return SmoothBound._of(transfer, LocalClaim(risk, rows, Given(target.n)), target.reports)


def _line_of_reports(target: Target, surrogate: Surrogate, link: Link) -> tuple[Expr, ...] | None:
    """Return reports in ``AT`` that decide a two-label bound, if there is such a line."""
    scores = surrogate.variables
    if surrogate.n != 2 or len(scores) > 2:
        return None
    if len(scores) == 1:
        return (AT,)
    return deciding_line(surrogate._exprs, scores, _row_linked(target, link, scores))


def proper_bound(target: Target, loss: Loss, link: Link | None) -> SmoothBound:
    """Return the bound of a proper loss. In a link, ``u1, u2, ...`` are the probabilities."""
    _require_fit(target, loss.n or target.n, link, target.n)
    found = loss.subs(n=target.n)._risk
    if contains(found.expr, Program):
        raise SymlossError("This loss is a convex program, and a bound needs a formula for it.")
    risk, given, rows = write_out(found.expr, target.n), found.given, _rows(target)
    if target.n == 2:
        try:
            return _binary_proper_bound(target, risk, link, given)
        except UndecidableError:
            # The constant is local, so it may be known where psi is not.
            if not (parameters_of(risk) or contains(risk, Root)):
                raise
    if not found.properness.strict:
        raise SymlossError(
            "This bound needs a loss that is known to be strictly proper. Give a piecewise linear "
            "one as a Surrogate."
        )
    transfer = many_classes.proper_bound(
        target._table, risk, None if link is None else link._exact, given
    )
    return SmoothBound._of(transfer, LocalClaim(risk, rows, given), target.reports)


def _binary_proper_bound(
    target: Target, risk: Expr, link: Link | None, given: Given
) -> SmoothBound:
    rows = _rows(target)
    report: tuple[Expr, ...] = (1 - AT, AT)
    risk = substitute(risk, dict(zip(P.coordinates(2), report, strict=True)))
    if link is not None and link._compiled.dimension == 1:
        report = (AT,)  # A lone probability is that of the last label.
    if link is None:
        linked = two_classes.best_report(rows, needed_rows(target._table))
    else:
        linked = _row_linked(target, link, report)
    losses = tuple(risk + (label - AT) * derivative(risk, AT) for label in (0, 1))
    claim = TwoClassClaim(losses, linked, rows, given, is_probability=True)
    return SmoothBound._of(
        two_classes.proper_transfer(rows, risk, linked, report, given), claim, target.reports
    )


def _read_margin_loss(loss: Any) -> tuple[Expr, Boolean]:
    require_short_curve(loss, "margin loss")
    if isinstance(loss, str) and not re.search(r"\bv\b", loss):
        loss = _MARGIN.sub(" v ", loss)
    expr, condition = read_with_condition(loss, scalars={"v": AT})
    if AT in symbols_of(condition):
        raise SymlossError("A margin loss has a value at every v. Write it by cases, or with max.")
    symbols = symbols_of(expr)
    if N in symbols or any(isinstance(symbol, Vector) for symbol in symbols):
        raise SymlossError("A margin loss is a formula in the one number v, with no vectors or n.")
    if symbols and AT not in symbols:
        names = ", ".join(sorted(symbol.name for symbol in symbols))
        raise SymlossError(f"A margin loss is a formula in v, but this is in {names}. Rename it.")
    return expr, condition


def _require_fit(target: Target, labels: int, link: Link | None, dimension: int) -> None:
    target._table.require_labels(labels)
    if labels > many_classes.MOST_LABELS:
        raise SymlossError(
            f"A smooth bound takes at most {many_classes.MOST_LABELS} labels, not {labels}."
        )
    if link is not None:
        link._compiled.require_fit(target.reports, dimension)


def _rows(target: Target) -> tuple[tuple[Expr, ...], ...]:
    return tuple(map(to_numbers, target._table.rows))


def _row_linked(target: Target, link: Link, report: Any) -> Expr:
    """Return the number of the row that ``report`` links to."""
    values = {coordinate(k): entry for k, entry in enumerate(report, start=1)}
    *rules, (last, _) = ((target.reports.index(r), substitute(c, values)) for r, c in link.rules)
    return Piecewise(*rules, (last, True))


def _shown(value: Expr | None) -> Any:
    return None if value is None else exposed(value, 2)
