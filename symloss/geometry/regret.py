"""The regret of a proper loss, in the shortest of the forms in which papers write it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from sympy import Add, Expr, Piecewise

from symloss.algebra.given import Given
from symloss.algebra.shapes import SO_FAR, match_ranked
from symloss.algebra.terms import size, split_constant
from symloss.algebra.tidy import normal_form, tidy
from symloss.geometry.derive import loss_of
from symloss.geometry.risk import Risk
from symloss.geometry.tips import has_tip
from symloss.nodes import (
    Binder,
    N,
    Named,
    P,
    Q,
    Stack,
    SumOver,
    V,
    Within,
    contains,
    cumulative,
    depends_on,
    derivative,
    differential,
    is_vector,
    last_named_class,
    split_factors,
    split_scalar,
    substitute,
    write_out,
)
from symloss.nodes.restated import paraphrased
from symloss.nodes.solving.curvature import has_kinks

_MOST_CLASSES_ELIMINATED = 4


def regret_of(risk: Risk) -> Expr:
    """Return the regret of the report ``Q`` under the truth ``P`` (Proposition 27)."""
    scale, rest = split_factors(risk.expr, lambda part: depends_on(part, P))
    if isinstance(scale, Named) and not contains(rest, Named, Binder):
        return scale * regret_of(replace(risk, expr=rest, loss=None))
    reported = substitute(loss_of(risk), {P: Q})
    regret = _expected(reported) - risk.expr
    if contains(regret, Named, Binder):
        return regret
    given = risk.given
    if isinstance(reported, Stack):
        written = write_out(regret, len(reported.args))
        first = {v.at(1): 1 - Add(*v.coordinates(len(reported.args))[1:]) for v in (P, Q)}
        spellings = [written] if has_kinks(risk.expr) else [written, written.xreplace(first)]
        forms = [tidy(spelling, given) for spelling in spellings]
    else:
        forms = [_as_one_sum(regret, given), tidy(regret, given)]
    # The other forms rest on a derivative, which takes no mean at a join and has no value at a tip.
    if contains(risk.expr, Piecewise) or has_tip(risk.expr, given):
        return min(forms, key=size)
    shortest = min([*forms, *_divergences(risk.expr, given)], key=size)
    shape = match_ranked(risk.expr, given)
    return shortest if shape is None else paraphrased(shortest, _at_each_rank(shape.curve, given))


def _at_each_rank(curve: Expr, given: Given) -> Expr:
    """A ranked risk's regret adds up its curve's, between the two cumulative probabilities."""
    tangent = curve + derivative(curve, SO_FAR) * (P - SO_FAR)
    gap = tidy(substitute(tangent, {SO_FAR: Q}) - substitute(curve, {SO_FAR: P}), given)
    gap = substitute(gap, {P: Named("F", cumulative(P)), Q: Named("G", cumulative(Q))})
    return SumOver(Within(gap, 1, (given.n or N) - 1))


def _expected(loss: Expr) -> Expr:
    """Return the mean of ``loss`` under ``P``, with what every class shares outside the sum."""
    scale, rest = split_scalar(loss)
    shared = Add(*(term for term in Add.make_args(rest) if not is_vector(term)))
    return scale * (shared + SumOver(P * (rest - shared)))


def _as_one_sum(regret: Expr, given: Given) -> Expr:
    """One sum of a factored summand is how divergences are usually written."""
    terms = [split_constant(term) for term in Add.make_args(normal_form(regret, given))]
    summand = Add(*(scale * rest.body for scale, rest in terms if isinstance(rest, SumOver)))
    others = Add(*(scale * rest for scale, rest in terms if not isinstance(rest, SumOver)))
    return SumOver(tidy(summand, given)) + tidy(others, given)


def _divergences(expr: Expr, given: Given) -> Iterator[Expr]:
    """Yield the gap below the tangent at the report, keeping the step ``p - q`` whole."""
    slope = differential(expr, {P: V})
    bend = differential(slope, {P: V})
    if not (depends_on(bend, P) or has_kinks(expr)):
        forms = [-bend / 2]
        if given.n is not None and last_named_class(expr) == given.n <= _MOST_CLASSES_ELIMINATED:
            # The entries of a step sum to 0, so any one of them can go.
            steps, written = V.coordinates(given.n), write_out(-bend / 2, given.n)
            forms += [written.xreplace({step: step - Add(*steps)}) for step in steps]
        yield from (substitute(tidy(form, given), {V: P - Q}) for form in forms)
        return
    gap = substitute(expr + slope, {P: Q}) - expr
    for form in (_as_one_sum(gap, given), tidy(gap, given)):
        yield substitute(form, {V: P - Q})
