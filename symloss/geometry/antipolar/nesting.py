"""Nesting over disjoint classes, merged classes, and classes that the risk ignores."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from sympy import Basic, Expr, Piecewise, S

from symloss.algebra.given import Given
from symloss.algebra.shapes import match_nesting
from symloss.geometry.antipolar.dual import Dual, Rule
from symloss.nodes import (
    Entry,
    Named,
    Stack,
    X,
    contains,
    is_vector,
    mapped,
    subexpressions,
    substitute,
    write_entries,
)
from symloss.nodes.base import Writer
from symloss.nodes.restated import Paraphrased, paraphrased


def of_nesting(expr: Expr, given: Given, solve: Rule) -> Dual | None:
    """``M(rho(p_B), p_C)`` has the antipolar ``M*(rho*(x_B), x_C)``.

    The parts need no proofs of their own. M is the risk with p_B held to a ray, so it is concave
    and increasing. The level sets of rho are sections of the risk's, so rho is concave too.
    """
    shape = match_nesting(expr, given)
    if shape is None or given.n is None:
        return None
    prices = [X.at(k) for k in shape.others]
    inner = Dual(S.Zero, S.Zero, ())
    reason = "The minimiser gives nothing to the classes that the risk ignores."
    if shape.inner is not None:
        found = solved_at(shape.inner, [X.at(k) for k in shape.block], given, solve)
        if found is None:
            return None
        inner, prices = found, [Named("y", found.value), *prices]
        reason = (
            f"Classes {', '.join(map(str, shape.block))} act as one, priced at their antipolar."
        )
    outer = solved_at(shape.outer, prices, given, solve)
    if outer is None:
        return None
    slopes = [Entry(outer.loss, k) for k in range(1, len(prices) + 1)]
    within = [Entry(inner.loss, k) for k in range(1, len(shape.block) + 1)]
    loss = dict(zip(shape.others, slopes[-len(shape.others) :], strict=True))
    loss |= {k: slopes[0] * entry for k, entry in zip(shape.block, within, strict=True)}
    reasons = (*inner.reasons, reason, *outer.reasons)
    strict = False if False in (inner.strict, outer.strict) or shape.inner is None else None
    return Dual(outer.value, Stack(*(loss[k] for k in sorted(loss))), reasons, strict)


def solved_at(expr: Expr, prices: Sequence[Expr], given: Given, solve: Rule) -> Dual | None:
    """Solve a risk that has one class a price, and write the answer out in those prices."""
    n = len(prices)
    dual = solve(expr, Given(n, given.condition))
    if dual is None:
        return None
    # Sympy spreads the cases of a price over each test that holds it, in every combination.
    cases = [node for node in subexpressions(prices[0]) if isinstance(node, Piecewise)]
    if len(cases) > 1 and contains(dual.loss, Piecewise):
        return None

    def at_prices(entry: Expr) -> Expr:
        return substitute(entry, dict(zip(X.coordinates(n), prices, strict=True)))

    loss = Stack(*map(at_prices, _entries(dual.loss, n)))
    return Dual(at_prices(_entries(dual.value, n)[0]), loss, dual.reasons, dual.strict)


class _Kept(Named):
    """A named subterm that keeps its name when the classes are written out."""

    def written_out(self, write: Writer, position: int, n: int) -> Expr:
        label = f"{self.label}_{position}" if is_vector(self.body) else self.label
        return Named(label, write(self.body, position))


class _BothKept(Paraphrased):
    """Likewise, a subterm that keeps its form for print."""

    def written_out(self, write: Writer, position: int, n: int) -> Expr:
        return paraphrased(write(self.body, position), write(self.other, position))


def _entries(expr: Expr, n: int) -> tuple[Expr, ...]:
    @cache
    def keep(node: Basic) -> Basic:
        kept = mapped(node, keep)
        if isinstance(kept, Paraphrased):
            return _BothKept(*kept.args)
        return _Kept(kept.label, kept.body) if isinstance(kept, Named) else kept

    return write_entries(keep(expr), n)
