"""Rewrites that make a kernel cheaper, at a cost of a few units in the last place."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction

from symloss.export.arrays import terms
from symloss.export.arrays.constants import is_exact
from symloss.export.arrays.rewrites.selecting import selected_early
from symloss.export.arrays.terms import HALF, ONE, ZERO, Term, apply
from symloss.export.arrays.walking import in_order, rewritten

_MOST_MULTIPLICATIONS = 8
_PASS_FACTORS = frozenset({"total", "entry", "pick", "cumulative", "tails", "before", "after"})

Scaled = tuple[Term, Term]
"""A scalar, and the term that it multiplies."""


def economised(results: Iterable[Term]) -> list[Term]:
    """Return cheaper terms for ``results``, with each normalised point spelt out."""
    bundle = Term("bundle", *results)
    bundle = rewritten(bundle, _Powers(bundle).cheaper, _by_tangent)
    bundle = _with_scalars_outside(bundle)
    return list(rewritten(bundle, selected_early, _as_dot).args)


def economised_safely(results: Iterable[Term]) -> list[Term]:
    """Return terms that are cheaper for numpy, by the rewrites that the careful kernel can bear."""
    return list(rewritten(Term("bundle", *results), _by_tangent, _by_label).args)


def _by_label(term: Term) -> Term:
    """Setting one entry a row is far quicker than a choice at every entry."""
    if term.op != "where" or term.args[0].op != "marks":
        return term
    is_marked, chosen, other = term.args
    if chosen.vector or not other.vector:
        return term
    return Term("with_entry", *term.args, is_marked.args[0])


def _split_exponent(exponent: Term) -> tuple[Term, Fraction]:
    """Return the exponent as a kind, which is shared by those an integer apart, and an offset."""
    parts = exponent.args if exponent.op == "add" else (exponent,)
    if not is_exact(parts[0].number):
        return exponent, Fraction(0)
    offset = Fraction(parts[0].number // 1)
    return terms.add(parts[0].number - offset, *parts[1:]), offset


class _Powers:
    """Takes the powers of one base from the lowest of them, by multiplying."""

    def __init__(self, result: Term) -> None:
        self.offsets: dict[tuple[Term, Term], set[Fraction]] = defaultdict(set)
        for term in in_order(result):
            if term.op == "pow" and term.varies and not term.args[0].is_clipped:
                kind, offset = _split_exponent(term.args[1])
                self.offsets[term.args[0], kind].add(offset)

    def cheaper(self, term: Term) -> Term:
        if term.op != "pow" or not term.args[0].varies:
            return term
        base, (kind, offset) = term.args[0], _split_exponent(term.args[1])
        if abs(offset) > _MOST_MULTIPLICATIONS:
            return term
        if kind is ZERO or kind is HALF:
            whole = _whole_power(base, int(abs(offset + kind.number)))
            size = whole * base**kind
            return size if offset >= 0 else ONE / size
        near = (other for other in self.offsets[base, kind] if 0 <= offset - other <= 2)
        lowest = min(near, default=offset)
        exponent = terms.add(lowest, *(kind.args if kind.op == "add" else (kind,)))
        return _fractional_power(base, exponent) * _whole_power(base, int(offset - lowest))


def _fractional_power(base: Term, exponent: Term) -> Term:
    """Take a small power of a probability by its logarithm, which is quicker and may be shared."""
    is_small = exponent.op == "number" and abs(exponent.number) < 3
    if is_small and base.op == "normalised":
        return apply("exp", exponent * apply("log", base))
    return base**exponent


def _whole_power(base: Term, count: int) -> Term:
    if count < 2:
        return base if count else ONE
    half = _whole_power(base, count // 2)
    return half * half * _whole_power(base, count % 2)


def _by_tangent(term: Term) -> Term:
    """numpy has a vector tangent, but takes sines and cosines one at a time."""
    if term.op not in ("sin", "cos") or not term.varies:
        return term
    tangent = apply("tan", term.args[0] / 2)
    square = tangent * tangent
    return (2 * tangent if term.op == "sin" else ONE - square) / (ONE + square)


def _with_scalars_outside(result: Term) -> Term:
    """Gather the scalar factors of each vector, the normalisation among them, into one."""
    ordered = in_order(result)
    inside = {arg for term in ordered if _needs_whole_operands(term) for arg in term.args}
    known: dict[Term, Scaled] = {}

    def whole(term: Term) -> Term:
        return known[term][0] * known[term][1]

    for term in ordered:
        scales, cores = ([known[arg][side] for arg in term.args] for side in (0, 1))
        if term.op == "normalised":
            scale, core = ONE / apply("total", cores[0]), cores[0]
        elif term.op in _PASS_FACTORS or (term.vector and term.op in ("mul", "div", "neg")):
            scale, core = _through(term, scales, cores)
        else:
            scale, core = ONE, term.with_args(map(whole, term.args))
        if not term.vector:
            known[term] = scale * core, ONE
        else:
            known[term] = (ONE, scale * core) if term in inside else (scale, core)
    return whole(result)


def _needs_whole_operands(term: Term) -> bool:
    return term.op not in _PASS_FACTORS and term.op not in ("add", "mul", "div", "neg")


def _through(term: Term, scales: list[Term], cores: list[Term]) -> Scaled:
    if term.op in _PASS_FACTORS:
        return scales[0], term.with_args((cores[0], *scales[1:]))
    if term.op == "neg":
        return -scales[0], cores[0]
    if term.op == "div" and cores[0] is ONE:
        return ONE, scales[0] / scales[1] / cores[1]
    return term.with_args(scales), term.with_args(cores)


def _as_dot(term: Term) -> Term:
    if term.op == "total" and term.args[0].op == "mul":
        *rest, last = term.args[0].args
        if rest[-1].vector:
            return apply("dot", terms.multiply(*rest), last)
    return term
