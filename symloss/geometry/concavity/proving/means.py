"""Sums and products that become concave or convex when raised to the right power."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from sympy import Add, Expr, Mul, S, exp, log

from symloss.algebra.decide import Signs
from symloss.algebra.homogeneity import degree
from symloss.geometry.concavity.proving.inquiry import Inquiry
from symloss.geometry.concavity.proving.proof import Proof, every
from symloss.geometry.concavity.proving.quadratics import inertia, quadratic_form
from symloss.geometry.concavity.structure import is_affine, moves, split_fixed
from symloss.nodes import P, ProductOver, SumOver, Within, contains, is_vector

CONCAVE, CONVEX = 1, -1
"""The multipliers that make such a function concave."""

WORDS = {CONCAVE: "concave", CONVEX: "convex"}

Prove = Callable[[Expr, Expr], Proof | None]


@dataclass(frozen=True)
class Mean:
    """A function that is not negative, raised to ``power``, has this shape. Power 0 means log."""

    power: Expr
    shape: int
    proof: Proof


@dataclass(frozen=True)
class Means:
    """Finds the means in an expression, given a way to prove the shapes of its parts."""

    inquiry: Inquiry
    prove: Prove

    def of(self, expr: Expr) -> Iterator[Mean]:
        """Yield the powers of ``expr``, other than the first, whose shape is known."""
        if isinstance(expr, Add | SumOver):
            terms = _weighted_terms(expr)
            if all(self.inquiry.shows(weight, Signs.NONNEGATIVE) for weight, _ in terms):
                yield from self._power_sum(expr, terms)
                yield from self._exponential_sum(expr, terms)
            yield from self._quadratic(expr)
        elif isinstance(expr, Mul | ProductOver):
            yield from self._product(expr)

    def _power_sum(self, expr: Expr, terms: list[tuple[Expr, Expr]]) -> Iterator[Mean]:
        powers = [(term.base, term.exp) if term.is_Pow else (term, S.One) for _, term in terms]
        exponents = {exponent for base, exponent in powers if moves(base)}
        if len(exponents) > 1 or not all(term.is_Pow for _, term in terms):
            powers = self._of_one_degree([term for _, term in terms]) or powers
            exponents = {exponent for base, exponent in powers if moves(base)}
        if len(exponents) != 1 or any(moves(exponent) for _, exponent in powers):
            return
        (exponent,) = exponents
        if exponent == 1 or self.inquiry.signs(exponent) == Signs.ZERO:
            return
        bases = [base for base, _ in powers]
        for shape, wanted, name in (
            (CONCAVE, Signs.NONPOSITIVE, "a power mean of order at most 1, so concave"),
            (CONVEX, Signs.NONNEGATIVE, "a norm, so convex"),
        ):
            if not self.inquiry.shows(exponent - 1, wanted):
                continue
            signed = shape == CONVEX and exponent.is_even
            parts = every(
                Proof() if signed and is_affine(b) else self._argument(b, shape) for b in bases
            )
            if parts is not None:
                # With a mean for each class, each may grow at a rate of its own.
                curved = self.inquiry.signs(exponent - 1) in Signs.NONZERO and not is_vector(expr)
                proof = self._joined(parts, bases, [weight for weight, _ in terms], curved)
                proof = proof.then("{} is " + name, expr ** (1 / exponent))
                yield Mean(1 / exponent, shape, proof)

    def _of_one_degree(self, terms: list[Expr]) -> list[tuple[Expr, Expr]] | None:
        """Write positive terms of one degree as that power of functions of degree 1."""
        degrees = {degree(term, P) for term in terms}
        power = degrees.pop()
        if degrees or power is None or not power.is_Rational or power == 0:
            return None
        if any(self.inquiry.signs(term) != Signs.POSITIVE for term in terms):
            return None
        return [(term ** (1 / power), power) for term in terms]

    def _exponential_sum(self, expr: Expr, terms: list[tuple[Expr, Expr]]) -> Iterator[Mean]:
        powers = [term.as_base_exp() for _, term in terms]
        if any(moves(base) or self.inquiry.signs(base) != Signs.POSITIVE for base, _ in powers):
            return
        logarithms = [log(base) * exponent for base, exponent in powers]
        parts = every(self.prove(logarithm, S(CONVEX)) for logarithm in logarithms)
        if parts is None:
            return
        proof = Proof.of_sum(parts).loosened()
        if any(self.inquiry.signs(weight) != Signs.POSITIVE for weight, _ in terms):
            proof = proof.unpinned()
        elif all(map(is_affine, logarithms)) and not is_vector(expr):
            proof = replace(proof, pins=self._differences(logarithms))
        yield Mean(S.Zero, CONVEX, proof.then("log({}) is convex (Hölder)", expr))

    def _differences(self, logarithms: list[Expr]) -> frozenset[Expr]:
        """Return pins for log-sum-exp, which is flat only where its arguments rise together."""
        first, *others = logarithms
        if not is_vector(first):
            return frozenset(other - first for other in others)
        slope, part = split_fixed(first)
        even = part == P and not is_vector(slope) and self.inquiry.signs(slope) in Signs.NONZERO
        return frozenset([P] if even else [])

    def _quadratic(self, expr: Expr) -> Iterator[Mean]:
        form = None if is_vector(expr) else quadratic_form(expr, self.inquiry.given.n)
        if form is None:
            return
        negative, positive = inertia(form)
        full = negative + positive == form.nrows()
        proof = Proof(pins=frozenset([P] if full else []), tight=full)
        if not negative:
            step = "sqrt({}) is convex, as the quadratic form is positive semidefinite"
            yield Mean(S.Half, CONVEX, proof.then(step, expr))
        elif positive == 1 and self.inquiry.shows(expr, Signs.POSITIVE):
            step = "sqrt({}) is concave, as the quadratic form has one positive eigenvalue"
            yield Mean(S.Half, CONCAVE, proof.then(step, expr))

    def _product(self, expr: Expr) -> Iterator[Mean]:
        constant, product = split_fixed(expr)
        factors = _factors(product)
        if constant != 1 or not factors or (len(factors) == 1 and not factors[0][2]):
            return
        for side in (1, -1):
            found = self._geometric_mean(factors, side)
            if found is not None:
                total, shape, proof = found
                of = "" if all(is_affine(base) for base, _, _ in factors) else " of concave parts"
                step = {
                    CONCAVE: f"a weighted geometric mean{of}, so concave",
                    CONVEX: "the perspective of a convex power, so convex",
                }[shape]
                yield Mean(1 / total, shape, proof.then("{} is " + step, expr ** (1 / total)))

    def _geometric_mean(
        self, factors: list[tuple[Expr, Expr, bool]], side: int
    ) -> tuple[Expr, int, Proof] | None:
        """Write each factor as a concave function to a power of sign ``side``, but for at most one
        convex function, whose power has the other sign and outweighs the rest.
        """
        parts, weights, totals, convex = [], [], [], 0
        for base, exponent, over_classes in factors:
            options = [(CONCAVE, side)] + [(CONVEX, -side)] * (not convex and not over_classes)
            found = (self._factor(base, exponent, *option) for option in options)
            mean = next((mean for mean in found if mean is not None), None)
            if mean is None:
                return None
            convex += mean.shape == CONVEX
            parts.append(mean.proof)
            weights.append(exponent / mean.power)
            totals.append(SumOver(weights[-1]) if over_classes else weights[-1])
        total = Add(*totals)
        if not self.inquiry.shows(total * (-side if convex else side), Signs.POSITIVE):
            return None
        bases = [base for base, _, _ in factors]
        # Entries of a vector that are not multiplied together need not stay in proportion.
        proof = self._joined(parts, bases, weights, curved=True)
        if any(is_vector(base) and not over_classes for base, _, over_classes in factors):
            proof = Proof(proof.steps, tight=False)
        return total, CONVEX if convex else CONCAVE, proof

    def _factor(self, base: Expr, exponent: Expr, shape: int, side: int) -> Mean | None:
        for mean in self.of(base):
            # Exponents that a sum runs over cannot be set against another factor's, class by class.
            is_bound = is_vector(mean.power) and contains(base, SumOver)
            fits = mean.shape == shape and mean.power != 0 and not is_bound
            if fits and self.inquiry.shows(side * exponent / mean.power, Signs.NONNEGATIVE):
                return mean
        if not self.inquiry.shows(side * exponent, Signs.NONNEGATIVE):
            return None
        proof = self._argument(base, shape)
        return Mean(S.One, shape, proof) if proof else None

    def _argument(self, base: Expr, shape: int) -> Proof | None:
        return self.prove(base, S(shape)) if self.inquiry.shows(base, Signs.NONNEGATIVE) else None

    def _joined(
        self, parts: list[Proof], bases: list[Expr], weights: list[Expr], curved: bool
    ) -> Proof:
        """Join the proofs of a mean's arguments. A curved mean is flat only along rays."""
        proof = Proof.of_sum(parts)
        if any(self.inquiry.signs(weight) not in Signs.NONZERO for weight in weights):
            return proof.unpinned().loosened()
        ray = tuple(filter(is_affine, bases))
        if not curved or not ray:
            return proof.loosened()
        tight = proof.tight and len(ray) == len(bases)
        return replace(proof, rays=proof.rays | {ray}, tight=tight)


def _weighted_terms(expr: Expr, weight: Expr = S.One) -> list[tuple[Expr, Expr]]:
    """Return the terms of nested sums, each as a constant weight and the part that moves."""
    found = []
    for term in Add.make_args(expr):
        constant, part = split_fixed(term)
        if isinstance(part, Add | SumOver):
            found += _weighted_terms(part if part.is_Add else part.body, weight * constant)
        elif isinstance(part, Within):
            found += _weighted_terms(part.args[0], weight * constant * Within(1, *part.args[1:]))
        else:
            found.append((weight * constant, part))
    return found


def _factors(product: Expr) -> list[tuple[Expr, Expr, bool]]:
    """Return each base and exponent, and whether it is multiplied over the classes."""
    found = []
    for factor in Mul.make_args(product):
        base, exponent = (factor.base, factor.exp) if factor.is_Pow else (factor, S.One)
        if moves(exponent) or isinstance(factor, exp):
            found.append((factor, S.One, False))
        elif isinstance(base, ProductOver) and not is_vector(exponent):
            inner = _factors(split_fixed(base.body)[1])
            if any(nested for _, _, nested in inner) or not _is_positive_product(base.body):
                return []
            found += [(part, power * exponent, True) for part, power, _ in inner]
        else:
            found.append((base, exponent, False))
    return found


def _is_positive_product(body: Expr) -> bool:
    return bool(split_fixed(body)[0].is_positive)
