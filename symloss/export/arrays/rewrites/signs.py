"""The signs that terms plainly have."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce

from symloss.export.arrays import terms
from symloss.export.arrays.terms import Term
from symloss.export.arrays.walking import in_order

KEEP_SIGN = frozenset(
    {"total", "cumulative", "tails", "before", "after", "largest", "smallest"}
    | {"entry", "pick", "gather", "scatter", "level"}
)
_POSITIVE = frozenset({"normalised", "ratios", "pivot", "exp", "abs", "indicator", "cosh"})


def magnitude(term: Term, signs: dict[Term, int]) -> Term:
    """Return the absolute value, with no work if the sign is known."""
    return term * signs[term] if signs[term] else abs(term)


def with_known_signs(results: Iterable[Term], *, is_scores: bool) -> list[Term]:
    """Drop each absolute value whose operand plainly has one sign."""
    bundle = Term("bundle", *results)
    new: dict[Term, Term] = {}
    signs = signs_of(bundle, is_scores=is_scores)
    for term in in_order(bundle):
        sign = signs[term.args[0]] if term.op == "abs" else 0
        args = [new[arg] for arg in term.args]
        new[term] = args[0] * sign if sign else term.with_args(args)
    return list(new[bundle].args)


def signs_of(result: Term, *, is_scores: bool) -> dict[Term, int]:
    """Return the sign that each term plainly has, or 0. Only scores may be negative input."""
    signs: dict[Term, int] = {}
    for term in in_order(result):
        known = [signs[arg] for arg in term.args]
        if term.op in ("number", "table"):
            numbers = term.detail if term.op == "table" else (term.detail,)
            sign = 1 if min(numbers) >= 0 else -1 if max(numbers) <= 0 else 0
        elif term.op in _POSITIVE or term in (terms.SIZE, terms.CLASSES):
            sign = 1
        elif term.op == "input":
            sign = int(term.varies and not is_scores)
        elif term.op == "log":
            sign = -int(is_probability(term.args[0]))
        elif term.op == "mul" and term.args == (term.args[0],) * 2:
            sign = 1
        elif term.op in ("mul", "div", "neg"):
            sign = reduce(int.__mul__, known, -1 if term.op == "neg" else 1)
        elif term.op == "pow":
            sign = int(known[0] == 1 or (term.args[1].number or 1) % 2 != 1)
        elif term.op in ("add", "maximum", "minimum", "where", "stack"):
            pieces = term.args[1:] if term.op == "where" else term.args
            known = [signs[piece] for piece in pieces if piece is not terms.NAN]
            sign = known[0] if len(set(known)) == 1 else 0
        else:
            sign = known[0] if term.op in KEEP_SIGN else 0
        signs[term] = sign
    return signs


def is_probability(term: Term) -> bool:
    """Say whether the term is a normalised point, or one of its entries."""
    return (term.args[0] if term.op in ("pick", "entry") else term).op == "normalised"
