"""Margin losses, surrogates of one variable and proper losses, as two-class transfers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sympy import And, Expr, Piecewise, S

from symloss.algebra.given import Given
from symloss.algebra.line import AT, RealLine
from symloss.nodes import substitute
from symloss.regret.smooth.curves import proper_curve, surrogate_curve
from symloss.regret.smooth.gaps import mistakes_of
from symloss.regret.smooth.pieces import value_at
from symloss.regret.smooth.transfer import Evidence, Transfer, two_class_transfer

Rows = Sequence[tuple[Expr, ...]]

ZERO_ONE = ((S.Zero, S.One), (S.One, S.Zero))
SIGN = Piecewise((0, AT <= 0), (1, True))


def margin_transfer(losses: tuple[Expr, Expr], given: Given) -> Transfer:
    """Return the transfer to 0/1 loss from two losses of ``AT``, each the other's mirror image."""
    line = RealLine(given)
    curve = surrogate_curve(losses, SIGN, line)
    # By symmetry one of the two mistakes is enough. A score of 0 counts as that mistake.
    return two_class_transfer(curve, mistakes_of(ZERO_ONE)[:1], line)


def surrogate_transfer(
    rows: Rows, losses: tuple[Expr, Expr], link: Expr, report: tuple[Expr, ...]
) -> Transfer:
    """Return the transfer from two losses of ``report``, which is in ``AT``.

    ``link`` gives the number of a row.
    """
    line = RealLine(Given())
    line.is_proved = len(report) == 1  # Only a search shows that no other report counts.
    transfer = two_class_transfer(surrogate_curve(losses, link, line), mistakes_of(rows), line)
    return _with_reports(transfer, report)


def proper_transfer(
    rows: Rows, risk: Expr, link: Expr, report: tuple[Expr, ...], given: Given
) -> Transfer:
    """Return the transfer from a proper loss. Its risk, link and report are in ``AT``, or p2."""
    line = RealLine(given)
    transfer = two_class_transfer(proper_curve(risk, link, line), mistakes_of(rows), line)
    for label, certain in enumerate((S.Zero, S.One)):
        row = int(value_at(link, certain, line))
        # Such a forecast is not on the curve if its loss is infinite for the other label.
        if transfer.rate is not None and rows[row][label] > min(own[label] for own in rows):
            evidence = Evidence((1 - certain, certain), (certain,), row, (certain,))
            transfer = Transfer(None, None, evidence, True)
    return _with_reports(transfer, report)


def _with_reports(transfer: Transfer, report: tuple[Expr, ...]) -> Transfer:
    """Give the evidence as reports, in place of values of ``AT``."""
    if transfer.evidence is None:
        return transfer
    p, u, row, inside = transfer.evidence
    u, inside = (tuple(substitute(entry, {AT: q}) for entry in report) for (q,) in (u, inside))
    return replace(transfer, evidence=Evidence(p, u, row, inside))


def best_report(rows: Rows, among: Sequence[int]) -> Expr:
    """Return the first of these rows that is best when the second label has chance ``AT``."""
    risks = [(1 - AT) * rows[k][0] + AT * rows[k][1] for k in among]
    wins = (And(*(risk <= rival for rival in risks[k + 1 :])) for k, risk in enumerate(risks))
    return Piecewise(*zip(among, wins, strict=True))
