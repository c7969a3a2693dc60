"""The constant that makes the greatest value of a risk 1."""

from __future__ import annotations

from dataclasses import replace

from sympy import Expr

from symloss.algebra.constants import shortest_result
from symloss.algebra.terms import size, split_constant
from symloss.algebra.tidy import tidy
from symloss.geometry.concavity import require_nonnegative
from symloss.geometry.m_sum import combination
from symloss.geometry.peak import maximum
from symloss.geometry.risk import Origin, Risk, Step
from symloss.nodes import Binder, Named, contains

_LONGEST_UNNAMED = 12


def normalisation(risk: Risk) -> Expr:
    """Return the constant c for which the greatest value of ``c * risk`` is 1."""
    require_nonnegative(risk, "a normalisation")
    return shortest_result(tidy(1 / maximum(risk).height, risk.given), risk.given)


def normalised(risk: Risk) -> Risk:
    """Return the multiple of ``risk`` whose greatest value is 1."""
    scale, (own, _) = normalisation(risk), split_constant(risk.expr)
    if size(own * scale) >= size(scale):  # Otherwise a name would keep the two from cancelling.
        scale = named_constant("c", scale)
    scaled = combination([scale], [risk], positive=True)
    step = Step("Multiply by the normalisation (Corollary 39).")
    return replace(scaled, origin=Origin("normalised", (risk,)), steps=(step,))


def named_constant(name: str, value: Expr) -> Expr:
    """Return ``value``, under a name if it is too long to repeat."""
    return (
        Named(name, value) if contains(value, Binder) or size(value) > _LONGEST_UNNAMED else value
    )
