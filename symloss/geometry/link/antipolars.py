"""The inverse link of a risk whose antipolar is known: an antipolar itself, or a dual M-sum."""

from __future__ import annotations

from collections.abc import Iterator

from sympy import Expr, S

from symloss.algebra.shapes.separable import match_affine
from symloss.geometry.derive import homogenised_of, loss_of, with_classes
from symloss.geometry.link.parts import ENTRY, Conjugate, as_threshold, from_top
from symloss.geometry.risk import Risk
from symloss.nodes import (
    Maximum,
    MaxOver,
    Named,
    P,
    Root,
    Share,
    SumOver,
    V,
    X,
    depth_of,
    piecewise,
    substitute,
)
from symloss.nodes.restated import paraphrased


def of_known_antipolar(risk: Risk) -> Conjugate | None:
    """For ``c L + <w, p>``, Phi is the least t at which the antipolar of L is c at ``t - v - w``.

    The definition would put the program for L inside another.
    """
    for base, dual in _with_antipolars(risk):
        found = match_affine(risk.expr, base.expr, risk.given)
        if found is not None and depth_of(dual.expr, P) <= depth_of(base.expr, P):
            return _on_boundary(with_classes(dual, risk.n), *found)
    return None


def _with_antipolars(risk: Risk) -> Iterator[tuple[Risk, Risk]]:
    """Yield the risk, or those that were scaled and added to make it, with their antipolars."""
    if risk.origin is not None and risk.origin.antipolar is not None:
        yield risk, risk.origin.antipolar
    elif risk.origin is not None and risk.origin.operation != "m_sum":
        for part in risk.origin.parts:
            yield from _with_antipolars(part)


def _on_boundary(dual: Risk, scale: Expr, lift: Expr) -> Conjugate:
    top, below = from_top(V, lift)
    prices = Named("x", ENTRY - below)
    residual = substitute(homogenised_of(dual), {X: prices}) - scale
    depth = as_threshold(Root(ENTRY, residual, 0, S.Infinity), 1, MaxOver(below))
    prices = substitute(prices, {ENTRY: depth})
    at = prices if dual.homogeneous else prices / SumOver(prices)
    loss = Named("u", Maximum(0, substitute(loss_of(dual), {P: at})))
    point, shown = (
        piecewise((Share(below), depth <= highest), (loss / SumOver(loss), True))
        for highest in (0, MaxOver(below))
    )
    return Conjugate(top + depth, paraphrased(point, shown))
