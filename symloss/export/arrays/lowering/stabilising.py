"""Rewrites that keep digits and range, applied as an expression is lowered.

Each rule returns ``None`` unless it recognises the expression. Two operations are left for a later
pass to spell out: ``ratios`` is a vector divided by any positive number, and ``pivot`` is that
number.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sympy import Add, Basic, Expr, Mul, S, Symbol, cancel

from symloss import nodes
from symloss.algebra.given import Given
from symloss.algebra.homogeneity import degree
from symloss.export.arrays import terms
from symloss.export.arrays.lowering import poles
from symloss.export.arrays.lowering.plain import Lowering, extremum
from symloss.export.arrays.lowering.poles import NEAR, Pole
from symloss.export.arrays.rewrites.selecting import aggregate, entry_of
from symloss.export.arrays.terms import CLASSES, ONE, ZERO, Term, apply, constant, where

_MOST_FACTORS = 8
"""A product of more factors than this is taken by logarithms."""


@dataclass
class Singularities:
    """What the rules learn about removable singularities, for the careful kernel."""

    given: Given
    is_nearly_singular: bool
    """Whether the formula's own numbers lie next to one."""
    removable: dict[Pole, None] = field(default_factory=dict)


class StableLowering(Lowering):
    """A lowering that tries each rule first."""

    def __init__(self, values: Mapping[Symbol, Term], singularities: Singularities) -> None:
        super().__init__(values, singularities.given.n)
        self.singularities = singularities
        self._rescaled: dict[Term, StableLowering] = {}

    def step_from(self, pole: Pole) -> Term:
        """Return the distance from a pole. At the pole it is not zero, but vanishingly small."""
        side = pole.side(self.singularities.given)
        return apply("nudged", self(pole.parameter) - self(pole.value), side)

    def _lower(self, expr: Any) -> Term:
        if isinstance(expr, Expr) and expr.args:
            rules = (
                self._homogeneous,
                self._complement,
                self._common_denominator,
                self._power_mean,
                self._long_product,
            )
            for rule in rules:
                term = rule(expr)
                if term is not None:
                    return term
        return super()._lower(expr)

    def denominator(self, base: Expr) -> Term:
        cofactor, found = poles.factored(base)
        return terms.multiply(self(cofactor), *map(self.step_from, found))

    def _homogeneous(self, expr: Expr) -> Term | None:
        """Work in ratios, which need no normalising and can be kept within range."""
        for vector, used in self.values.items():
            is_point = used.varies and used.vector and used.op != "ratios"
            if not is_point or vector == nodes.V or not nodes.depends_on(expr, vector):
                continue
            power = degree(expr, vector)
            if power is None or not power.is_Rational or abs(power) > 2 or _sorts(expr, vector):
                continue
            exponent = _wild_exponent(expr, vector)
            if exponent is None and (power != 0 or used.op != "normalised"):
                continue
            scaled = used, ONE if exponent is None else self(exponent)
            ratios = Term("ratios", *scaled)
            if ratios not in self._rescaled:
                values = {**self.values, vector: ratios}
                self._rescaled[ratios] = StableLowering(values, self.singularities)
            return Term("pivot", *scaled) ** self(power) * self._rescaled[ratios](expr)
        return None

    def _complement(self, expr: Expr) -> Term | None:
        """Take 1 minus some probabilities as the sum of the others."""
        if not expr.is_Add:
            return None
        whole, rest = expr.as_coeff_Add()
        pairs = [term.as_coeff_Mul() for term in Add.make_args(rest)]
        if any(scale != -whole for scale, _ in pairs):
            return None
        if isinstance(pairs[0][1], nodes.Extremum) and len(pairs) == 1:
            pieces = (self(1 - piece) for piece in pairs[0][1].args)
            return self(whole) * extremum(-pairs[0][1].sign, list(pieces))
        others = self._others([_bare(part) for _, part in pairs])
        return None if others is None else self(whole) * others

    def _others(self, parts: list[Expr]) -> Term | None:
        first = parts[0]
        if all(isinstance(part, nodes.Coordinate) for part in parts):
            vector = self(first.vector)
            if vector.op != "normalised" or any(part.vector != first.vector for part in parts):
                return None
            taken = sorted(part.position for part in parts)
            if self.n is not None and taken[-1] <= self.n <= len(taken) + 2:
                left = (k for k in range(1, self.n + 1) if k not in taken)
                return terms.add(*(entry_of(vector, constant(k)) for k in left))
            for position in taken:
                vector = where(apply("==", CLASSES, position), ZERO, vector)
            return apply("total", vector)
        if len(parts) > 1 or not isinstance(first, nodes.RunningSum | nodes.SumOver):
            return None
        summed = self(first)
        if summed.op in ("cumulative", "tails") and summed.args[0].op == "normalised":
            return apply("after" if summed.op == "cumulative" else "before", summed.args[0])
        if summed.op == "total" and summed.args[0].op == "where":
            inside, vector, other = summed.args[0].args
            if vector.op == "normalised" and other is ZERO:
                return apply("total", where(inside, ZERO, vector))
        return None

    def _common_denominator(self, expr: Expr) -> Term | None:
        """Add the terms that share a pole before dividing, so that the pole can cancel."""
        if not expr.is_Add:
            return None
        split = [poles.without_poles(term) for term in expr.args]
        shared = Counter(pole for _, found in split for pole in set(found))
        if max(shared.values(), default=0) < 2:
            return self._common_scale(expr) if self.singularities.is_nearly_singular else None
        common: Counter[Pole] = Counter()
        for _, found in split:
            common |= Counter(found)

        def product(some: Counter[Pole]) -> Term:
            return terms.multiply(*map(self.step_from, some.elements()))

        singular = (product(common - Counter(found)) * self(top) for top, found in split if found)
        regular = (self(term) for term, found in split if not found)
        return terms.add(terms.add(*singular) / product(common), *regular)

    def _common_scale(self, expr: Expr) -> Term | None:
        """Do the same where the pole has become a large number."""
        sizes = {term: abs(term.as_coeff_Mul()[0]) for term in expr.args}
        large = [term for term in expr.args if sizes[term] * NEAR > S.Half]
        if len(large) < 2:
            return None
        scale = min(sizes[term] for term in large)
        inner = terms.add(*(self(term / scale) for term in large))
        return terms.add(self(scale) * inner, *(self(t) for t in expr.args if t not in large))

    def _power_mean(self, expr: Expr) -> Term | None:
        """Merge powers that leave the range in opposite ways, as in ``n**(-1/a) * s**(1/a)``."""
        factors = Mul.make_args(expr)
        steep = [f for f in factors if f.is_Pow and _is_steep(f.exp)]
        sums = [
            f for f in steep if nodes.contains(f.base, nodes.SumOver, Add) and self(f.base).varies
        ]
        if not sums:
            return None
        base, exponent = sums[0].args
        found = poles.exponent_poles(exponent)
        self.singularities.removable |= dict.fromkeys(found)
        for other in steep:
            if other is sums[0] or nodes.is_vector(other) or self(other.base).varies:
                continue
            ratio = cancel(other.exp / exponent)
            ratio = ratio.subs(*found[0]) if found else ratio.is_Rational and ratio.round()
            if ratio and ratio.is_Rational:
                merged = (self(base) / self(other.base) ** self(-ratio)) ** self(exponent)
                left = self(other.base) ** self(cancel(other.exp - ratio * exponent))
                rest = (self(f) for f in factors if f not in (other, sums[0]))
                return terms.multiply(merged, left, *rest)
        return None

    def _long_product(self, expr: Expr) -> Term | None:
        """Take a product of many positive factors by logarithms, or it would underflow."""
        inner, exponent = expr.args if expr.is_Pow else (expr, S.One)
        is_log = type(expr).__name__ == "log"
        product = _bare(expr.args[0] if is_log else inner)
        if not isinstance(product, nodes.ProductOver) or not product.body.is_positive:
            return None
        base, weight = product.body.as_base_exp()
        if not base.is_positive:
            base, weight = product.body, S.One
        if weight is S.One and self.n is not None and self.n <= _MOST_FACTORS:
            return None
        logarithm = aggregate("total", self(weight) * apply("log", self(base)))
        return logarithm if is_log else apply("exp", self(exponent) * logarithm)


def _bare(expr: Basic) -> Any:
    return _bare(expr.body) if isinstance(expr, nodes.Named) else expr


def _sorts(expr: Expr, vector: Symbol) -> bool:
    """Worked out at two scales, one key could round to two orders, which no formula allows for."""
    keys = (node.key for node in nodes.subexpressions(expr) if isinstance(node, nodes.RunningSum))
    return any(nodes.depends_on(key, vector) for key in keys)


def _is_steep(exponent: Expr) -> bool:
    return (
        abs(exponent) * NEAR > 1 if exponent.is_Rational else bool(poles.exponent_poles(exponent))
    )


def _wild_exponent(expr: Expr, vector: Symbol) -> Expr | None:
    """Return an exponent, not known to be in [0, 2], of entries that ``expr`` then adds."""
    for part in nodes.subexpressions(expr):
        if not isinstance(part, nodes.SumOver | Add):
            continue
        for factor in Mul.make_args(part.args[0]):
            if factor.is_Pow and nodes.depends_on(factor.base, vector):
                exponent, inner = factor.exp, degree(factor.base, vector)
                is_tame = exponent.is_Rational and 0 <= exponent <= 2
                if inner == 1 and not is_tame and not nodes.is_vector(exponent):
                    return exponent
    return None
