"""Move the maximum of a risk, and keep its height."""

from __future__ import annotations

from collections.abc import Sequence

from sympy import Add, Expr, S

from symloss.algebra.constants import shortest_result
from symloss.algebra.tidy import cleaned, tidy, undominated
from symloss.errors import SymlossError
from symloss.geometry.concavity import require_nonnegative
from symloss.geometry.derive import loss_at, loss_of, standard_form, with_classes
from symloss.geometry.m_sum import inherited
from symloss.geometry.normalise import named_constant
from symloss.geometry.peak import maximum
from symloss.geometry.risk import Origin, Risk, Step
from symloss.nodes import (
    Binder,
    Maximum,
    Named,
    P,
    Stack,
    SumOver,
    contains,
    sign_of_number,
    write_out,
)


def shifted(risk: Risk, point: Sequence[Expr]) -> Risk:
    """Return the risk of the loss ``(max L / A) (l - l(p0) + A)``, where ``A = max l(p0)``."""
    if any(entry.free_symbols for entry in point):
        raise SymlossError(f"The new maximiser {tuple(point)} holds symbols. Give numbers.")
    if any(sign_of_number(entry) != 1 for entry in point):
        raise SymlossError(
            f"The new maximiser {tuple(point)} is not inside the simplex. Give each class a "
            "positive number."
        )
    risk = with_classes(risk, len(point))
    require_nonnegative(risk, "a shift")
    given = risk.given
    point = [entry / Add(*point) for entry in point]
    at_point = loss_at(risk, point)
    highest = Maximum(*undominated(dict.fromkeys(at_point), given))
    top = named_constant("A", highest)
    lifts = Stack(*(S.Zero if entry == highest else tidy(top - entry, given) for entry in at_point))
    scale = named_constant("c", shortest_result(tidy(maximum(risk).height / top, given), given))
    if contains(lifts, Binder, Named):
        # Nothing would merge with such constants, and to search for it is slow.
        expr, loss = scale * (risk.expr + SumOver(lifts * P)), scale * (loss_of(risk) + lifts)
    else:
        linear = write_out(SumOver(lifts * P), len(point))
        expr = standard_form(scale * (risk.expr + linear), given)
        loss = risk.loss and cleaned(scale * (risk.loss + lifts), given)
    reason = "it is a positive multiple of a concave risk plus a linear term"
    return Risk(
        expr,
        risk.declared,
        inherited([risk], risk.properness.strict, reason),
        loss,
        origin=Origin("shifted", (risk,), tuple(point)),
        steps=(Step("Add a linear term that levels the loss at p0, and restore the height."),),
    )
