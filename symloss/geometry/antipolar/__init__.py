"""The antipolar of a risk: the least ratio of ``<x, q>`` to the risk at q."""

from __future__ import annotations

from symloss.geometry.antipolar.dual import Dual
from symloss.geometry.antipolar.rules import by_definition, by_structure
from symloss.geometry.concavity import require_nonnegative
from symloss.geometry.risk import Origin, Properness, Risk, Step
from symloss.nodes import P, X, substitute

__all__ = ["antipolar"]


def antipolar(risk: Risk) -> Risk:
    """Return the risk that is the antipolar of this one. Its formulas hold off the simplex."""
    if risk.origin is not None and risk.origin.operation == "antipolar":
        return risk.origin.parts[0]
    require_nonnegative(risk, "an antipolar")
    dual = by_structure(risk.expr, risk.given) or by_definition(risk.expr)
    return _as_risk(dual, risk)


def _as_risk(dual: Dual, primal: Risk) -> Risk:
    expr, loss = (substitute(primal.given.sized(part), {X: P}) for part in (dual.value, dual.loss))
    reason = "an antipolar is an infimum of linear functions, so it is concave"
    *earlier, last = dual.reasons
    return Risk(
        expr,
        primal.declared,
        Properness("proved", dual.strict, reason, primal.properness.condition),
        loss=loss,
        homogeneous=True,
        origin=Origin("antipolar", (primal,)),
        steps=(*map(Step, earlier), Step(last, "rho", expr)),
    )
