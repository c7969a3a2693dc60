"""Prove that a function of ``P`` is concave, from how it is put together."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial

from sympy import Abs, Add, And, Dummy, Expr, Not, Piecewise, S, expand_mul

from symloss.algebra.decide import Signs
from symloss.algebra.terms import size
from symloss.geometry.concavity.proving.composition import Compositions
from symloss.geometry.concavity.proving.domain import is_defined
from symloss.geometry.concavity.proving.inquiry import Inquiry
from symloss.geometry.concavity.proving.proof import Proof, every
from symloss.geometry.concavity.proving.quadratics import prove_quadratic, quadratic_form
from symloss.geometry.concavity.proving.strictness import strictness
from symloss.geometry.concavity.structure import is_affine, leaves, moves, replaced, split_fixed
from symloss.nodes import (
    Entry,
    ExtremeOver,
    Extremum,
    Maximum,
    Minimum,
    P,
    RunningSum,
    Stack,
    SumOver,
    Within,
    is_vector,
    subexpressions,
)

MOST_GOALS = 3000
"""The most subexpressions that one attempt at a proof looks at."""

_MOST_PIECES_COMPARED = 8
_LARGEST_MULTIPLIED_OUT = 120


class Prover:
    """Proves that ``scale * expr`` is concave, entry by entry, where ``scale`` does not move.

    The caller shows that the expression is real and finite inside the simplex.
    """

    def __init__(self, inquiry: Inquiry) -> None:
        self.inquiry = inquiry
        self.prove = cache(self._prove)
        compositions = Compositions(inquiry, self.prove)
        self._joint_rules = (
            self._quadratic,
            self._minima_of_pairs,
            compositions.of_one_part,
            compositions.of_two_classes,
            compositions.of_alike_classes,
            compositions.of_several_parts,
        )

    def _prove(self, expr: Expr, scale: Expr) -> Proof | None:
        if is_affine(expr):
            return Proof()
        if self.prove.cache_info().misses > MOST_GOALS:
            return None
        constant, part = split_fixed(expr)
        if constant != 1:
            return self.prove(part, scale * constant)
        return self._by_form(expr, scale) or self._jointly(expr, scale)

    def _jointly(self, expr: Expr, scale: Expr) -> Proof | None:
        proofs = (rule(expr, scale) for rule in self._joint_rules)
        return next((proof for proof in proofs if proof), None)

    def _by_form(self, expr: Expr, scale: Expr) -> Proof | None:
        match expr:
            case Add():
                return self._sum(expr, scale)
            case SumOver() | RunningSum() | Within() | Entry() | Stack() | ExtremeOver():
                if not is_vector(scale):
                    return self._over_classes(expr, scale)
                # The weight of one class says nothing of the entries at the others.
                return self._with_unit(lambda unit: self._over_classes(expr, S(unit)), scale)
            case Extremum():
                return self._extreme(expr.args, expr.sign, scale)
            case Abs():
                return self._extreme((expr.args[0], -expr.args[0]), 1, scale)
            case Piecewise():
                return self._pieces(expr, scale)
        return None

    def _with_unit(self, prove: Callable[[int], Proof | None], scale: Expr) -> Proof | None:
        """Prove the goal with the sign of ``scale`` in its place."""
        for unit in (1, -1):
            if self.inquiry.shows(unit * scale, Signs.NONNEGATIVE) and (proof := prove(unit)):
                return proof if self.inquiry.signs(scale) in Signs.NONZERO else proof.unpinned()
        return None

    def _sum(self, expr: Add, scale: Expr) -> Proof | None:
        """Take the terms one by one; failing that, together with those that share their parts."""
        proofs = {term: self.prove(term, scale) for term in expr.args if not is_affine(term)}
        if None in proofs.values():
            merged = _merged_sums(list(proofs))
            proofs = {term: self.prove(term, scale) for term in merged}
        for term in [term for term, proof in proofs.items() if proof is None]:
            if term in proofs:
                parts = set(leaves(term))
                group = [other for other in proofs if set(leaves(other)) <= parts]
                proof = self._jointly(Add(*group), scale) if len(group) > 1 else None
                if proof is None:
                    return None
                proofs = {t: p for t, p in proofs.items() if t not in group} | {Add(*group): proof}
        return Proof.of_sum(filter(None, proofs.values()))

    def _over_classes(self, expr: Expr, scale: Expr) -> Proof | None:
        body, *rest = expr.args
        if isinstance(expr, ExtremeOver):
            proof = self._extreme((body,), expr.sign, scale)
            return proof and proof.unpinned()
        if isinstance(expr, Stack):
            return self._each(expr.args, scale)
        proof = None if any(map(moves, rest)) else self.prove(body, scale)
        if proof is None:
            return None
        if isinstance(expr, SumOver):
            return proof
        if isinstance(expr, RunningSum) or proof.rays or not all(map(is_vector, proof.pins)):
            return proof.unpinned()
        return replace(proof, pins=frozenset(expr.func(pin, *rest) for pin in proof.pins))

    def _each(self, options: Iterable[Expr], scale: Expr) -> Proof | None:
        """Prove every option, of which one is taken whatever ``P`` is."""
        parts = every(self.prove(option, scale) for option in options)
        return None if parts is None else Proof.of_sum(parts).unpinned()

    def _extreme(self, pieces: tuple[Expr, ...], sign: int, scale: Expr) -> Proof | None:
        """A minimum of concave functions is concave, and flat only where one of them is."""
        if not self.inquiry.shows(-sign * scale, Signs.NONNEGATIVE):
            return None
        parts = every(self.prove(piece, S(-sign)) for piece in pieces)
        if parts is None:
            return None
        joined = Proof.of_sum(parts)
        if any((part.pins, part.rays) != (joined.pins, joined.rays) for part in parts):
            strict = not any(map(is_vector, pieces)) and all(
                strictness(part, self.inquiry.given) for part in parts
            )
            joined = Proof(joined.steps, frozenset([P] if strict else []), tight=strict)
        if self.inquiry.signs(scale) not in Signs.NONZERO:
            joined = joined.unpinned()
        name, shape = ("maximum", "convex") if sign > 0 else ("minimum", "concave")
        kind = "linear" if all(map(is_affine, pieces)) else shape
        return joined.then(f"a {name} of {kind} functions is {shape}")

    def _pieces(self, expr: Piecewise, scale: Expr) -> Proof | None:
        """Prove that each piece is the least of them all wherever it is taken."""
        pieces = [piece for piece, _ in expr.args]
        if not any(moves(condition) for _, condition in expr.args):
            return self._each(pieces, scale)
        if is_vector(expr) or len(pieces) > _MOST_PIECES_COMPARED:
            return None
        for kind in (Minimum, Maximum):
            passed, gaps = S.true, []
            for piece, condition in expr.args:
                known = self.inquiry.assuming(And(passed, condition))
                gaps += [(known, kind.sign * (piece - rival)) for rival in pieces]
                passed = And(passed, Not(condition))
            is_extreme = all(known.signs(gap) in Signs.NONNEGATIVE for known, gap in gaps)
            if is_extreme and all(is_defined(piece, self.inquiry) for piece in pieces):
                proof = self.prove(kind(*pieces), scale)
                return proof and proof.supporting(("the pieces make up {}", kind(*pieces)))
        return None

    def _minima_of_pairs(self, expr: Expr, scale: Expr) -> Proof | None:
        """Find ``sum_j w_j min(k_i, k_j)``, which is spelt with running sums in the order of k."""
        if not is_vector(expr) or size(expr) > _LARGEST_MULTIPLIED_OUT:
            return None
        sorts = [n for n in subexpressions(expr) if isinstance(n, RunningSum) and moves(n.key)]
        if len(sorts) != 2:
            return None
        count, total = sorted(sorts, key=lambda node: moves(node.body))
        key, weights = count.key, count.body
        if moves(weights) or total != RunningSum(weights * key, key):
            return None
        minima = Dummy(real=True)
        above = self.inquiry.given.sized(SumOver(weights)) - count
        opened = expand_mul(replaced(expr, {total: minima - key * above}))
        rest, multiple = opened.as_independent(minima, as_Add=True)
        share = expand_mul(multiple / minima)
        if moves(share) or share.has(minima) or rest.has(count, total):
            return None
        if not all(self.inquiry.shows(z, Signs.NONNEGATIVE) for z in (weights, scale * share)):
            return None
        parts = every([self.prove(key, S.One), self.prove(rest, scale)])
        step = "it adds up minima of pairs of concave functions, and each minimum is concave"
        return Proof.of_sum(parts).unpinned().then(step) if parts else None

    def _quadratic(self, expr: Expr, scale: Expr) -> Proof | None:
        if is_vector(expr) or (expr.is_Pow and is_affine(expr.base)):
            return None
        form = quadratic_form(expr, self.inquiry.given.n)
        proof = None if form is None else self._with_unit(partial(prove_quadratic, form), scale)
        step = "the quadratic {} is negative semidefinite along the simplex"
        return proof and proof.then(step, scale * expr)


def _merged_sums(terms: list[Expr]) -> list[Expr]:
    """Join the terms that are sums over the classes into one sum."""
    pairs = {term: split_fixed(term) for term in terms}
    sums = [t for t, (c, part) in pairs.items() if isinstance(part, SumOver) and not is_vector(c)]
    if len(sums) < 2:
        return terms
    body = Add(*(pairs[term][0] * pairs[term][1].body for term in sums))
    return [SumOver(body), *(term for term in terms if term not in sums)]
