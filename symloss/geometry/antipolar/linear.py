"""Linear risks, and minima of linear forms."""

from __future__ import annotations

from sympy import Add, Expr, S

from symloss.algebra.decide import is_positive
from symloss.algebra.given import Given
from symloss.algebra.shapes import corners_of, match_least_entry, match_linear, match_rows
from symloss.algebra.shapes.coefficients import settled
from symloss.algebra.tidy import cleaned
from symloss.geometry.antipolar.dual import Dual
from symloss.nodes import (
    Indicator,
    Lead,
    Maximum,
    MaxOver,
    Minimum,
    MinOver,
    N,
    Named,
    RunningSum,
    Share,
    Stack,
    SumOver,
    X,
    gradient,
    is_vector,
    write_entries,
)
from symloss.nodes.restated import paraphrased


def of_linear(expr: Expr, given: Given) -> Dual | None:
    """A ratio of linear forms is least at a vertex."""
    weights = match_linear(expr, given)
    return None if weights is None else least_ratio(weights, given)


def least_ratio(weights: Expr, given: Given) -> Dual:
    """Return the antipolar of ``<weights, p>``. Some weights may be zero."""
    reasons = ("A linear risk's ratio is least at a vertex.",)
    if is_positive(weights, given):
        scale, rest = (S.One, weights) if is_vector(weights) else (weights, S.One)
        return Dual(MinOver(X / rest) / scale, Share(-X / rest) / weights, reasons, strict=False)
    if isinstance(weights, Stack) and all(w == 0 or is_positive(w, given) for w in weights.args):
        entries = zip(weights.args, X.coordinates(len(weights.args)), strict=True)
        value = Minimum(*(x / weight for weight, x in entries if weight != 0))
    else:
        value = 1 / MaxOver(weights / X)
    return Dual(value, value * Share(weights / X) / X, reasons, strict=False)


def of_least_entry(expr: Expr, given: Given) -> Dual | None:
    """``<v, p> + min(w p)`` is linear between the vertices and the point where w p is level."""
    shape = match_least_entry(expr, given)
    if shape is None or not is_positive(shape.weights, given):
        return None
    reasons = ("The ratio is least where the scaled entries are equal, or at a vertex.",)
    height = 1 + settled(SumOver(shape.linear / shape.weights), given)
    slopes = settled(1 / (shape.weights * height), given)
    level = SumOver(slopes * X)
    if shape.linear == 0:
        return Dual(level, slopes, reasons, strict=False)
    vertex = least_ratio(shape.linear, given)
    value = Minimum(level, vertex.value)
    plain = Lead(-level, -vertex.value) * slopes + Lead(-vertex.value, -level) * vertex.loss
    loss = paraphrased(_mean_of_ties(level, slopes, vertex, shape.linear), plain)
    return Dual(value, loss, reasons, strict=False)


def _mean_of_ties(level: Expr, slopes: Expr, vertex: Dual, weights: Expr) -> Expr:
    """Return the mean loss of the pieces that are least, among the level one and the vertices."""
    ties = SumOver(Indicator(weights / X - MaxOver(weights / X)))
    at_level, at_vertices = Indicator(vertex.value - level), Indicator(level - vertex.value) * ties
    at_level, at_vertices = Named("a", at_level), Named("b", at_vertices)
    return (at_level * slopes + at_vertices * vertex.loss) / (at_level + at_vertices)


def of_greatest_entry(expr: Expr, given: Given) -> Dual | None:
    """For ``<v, p> - max(w p)``, w q is level on the classes with the smallest x/v."""
    shape = match_least_entry(expr, given)
    if shape is None or not is_positive(-shape.weights, given):
        return None
    spans = settled(-1 / shape.weights, given)
    key = X / shape.linear if is_vector(shape.linear) else X
    cost = Named("s", RunningSum(spans * X, key))
    count = Named("k", RunningSum(settled(spans * shape.linear, given), key))
    gain = Named("g", (count - 1) / cost)
    value = paraphrased(1 / MaxOver(gain), MinOver(cost / Maximum(count - 1, 0)))
    # Classes with equal keys stand for one piece between them.
    equals = RunningSum(S.One, key) + RunningSum(S.One, -key) - N
    tied = Named("t", Share(gain) / equals)
    loss = value * spans * RunningSum(tied / cost, -key) / SumOver(tied)
    cheap = Lead(-X, -Named("lambda", value) * shape.linear)
    size = Named("r", SumOver(settled(spans * shape.linear, given) * cheap))
    loss = paraphrased(loss, spans * cheap / (size - 1))
    reason = "The minimiser levels the scaled entries of the cheapest classes, and omits the rest."
    return Dual(value, loss, (reason,), strict=False)


def of_polyhedral(expr: Expr, given: Given) -> Dual | None:
    """The antipolar of min(A p) has one linear piece for each vertex of {q >= 0: A q >= 1}."""
    vertices = corners_of(match_rows(expr, given))
    if vertices is None:
        return None
    pieces = (Add(*(q * X.at(k) for k, q in enumerate(v, start=1))) for v in vertices)
    value = Minimum(*pieces)
    reason = "A minimum of linear forms A p gives one for each vertex of {q >= 0: A q >= 1}."
    loss = Stack(*(cleaned(e, given) for e in write_entries(gradient(value, X), given.fixed_n)))
    return Dual(value, loss, (reason,), strict=False)
