"""Lower a definition once, and make from it the kernels that every back end runs."""

from __future__ import annotations

import keyword
import math
import re
from functools import cached_property, partial, reduce

from sympy import And, Symbol

from symloss import nodes
from symloss.algebra.definition import Argument, Definition, Domain
from symloss.algebra.given import parameters_of
from symloss.algebra.homogeneity import degree
from symloss.errors import SymlossError
from symloss.export.arrays import anchors, scaling, terms, watching
from symloss.export.arrays.branches import sealed
from symloss.export.arrays.economies import economised
from symloss.export.arrays.exponentials import with_shifted_exponentials
from symloss.export.arrays.poles import (
    NEAR,
    Pole,
    has_nearly_whole_exponent,
    poles_outside_exponents,
)
from symloss.export.arrays.runtime.special import solved
from symloss.export.arrays.stabilising import Singularities, StableLowering
from symloss.export.arrays.lowering import Lowering
from symloss.export.arrays.runtime.checks import Signature
from symloss.export.arrays.selecting import observed
from symloss.export.arrays.terms import Kernel, Term, apply

LABEL = terms.named_input("y", vector=False, varies=True)
STEP = terms.named_input("step", vector=False, varies=False)

LARGEST_EXPANDED = 1500
"""A program of more operations than this is not expanded further, as each pass multiplies them."""

_CLOSE = 1 / 16
"""Closer than this, in the 1-norm, the regret of two points cancels."""

_SAFE_NAME = re.compile(r"[A-Za-z][0-9]*|alpha|beta|gamma|delta|eta|theta|kappa|lambda|mu|tau")
_RESERVED = frozenset({"n", "y"})


class Program:
    """The kernels of one definition. Each is made when it is first wanted."""

    def __init__(self, definition: Definition, *, is_differentiable: bool = False) -> None:
        self.definition, self.is_differentiable = definition, is_differentiable
        self.names = _identifiers(definition)
        self.domains = tuple(argument.domain for argument in definition.arguments)
        self.points = tuple(self._input(a.symbol, varies=True) for a in definition.arguments)
        self.parameters = tuple(self._input(p, varies=False) for p in definition.parameters)
        self.used = tuple(map(_as_used, self.domains, self.points))
        symbols = (*(a.symbol for a in definition.arguments), *definition.parameters)
        expr = definition.expr
        self.singularities = Singularities(definition.given, has_nearly_whole_exponent(expr))
        self.singularities.removable |= dict.fromkeys(poles_outside_exponents(expr))
        values = dict(zip(symbols, (*self.used, *self.parameters), strict=True))
        if _is_extension(definition):
            # On the simplex the risk has its complements, and the sum of its entries, exactly.
            self.used = (Term("normalised", *self.points),)
            self.lower = StableLowering(values | {nodes.P: self.used[0]}, self.singularities)
            self.term = apply("total", *self.points) * self.lower(definition.risk)
        else:
            self.lower = StableLowering(values, self.singularities)
            self.term = self.lower(expr)
        if self.domains[-1] is Domain.SCORES:
            self.term = with_shifted_exponentials(self.term)
        self.signature = self._signature()

    @property
    def stages(self) -> tuple[str, ...]:
        """The names of the kernels that it has."""
        used = {
            "quick": True,
            "quick_observed": self.signature.per_class,
            "careful": True,
            "on_face": set(self.domains) <= {Domain.SIMPLEX, Domain.ORTHANT}
            and watching.depends_on_step(self.term),
            "allowed": bool(self.parameters or self.signature.condition),
        }
        return tuple(stage for stage, is_used in used.items() if is_used)

    def kernel(self, stage: str) -> Kernel:
        """Return the kernel that one of the ``stages`` names."""
        extra, outputs = {
            "quick": ((), self._quick),
            "quick_observed": ((LABEL,), partial(self._quick, LABEL)),
            "careful": ((), self._careful),
            "on_face": ((STEP,), self._on_face),
            "allowed": ((), self._allowed),
        }[stage]
        points = () if stage == "allowed" else self.points
        value, *doubts = outputs()
        if self.is_differentiable and stage not in ("allowed", "on_face"):
            value = sealed(value)
        return Kernel(stage, (*points, *extra, *self.parameters), (value, *doubts))

    def _quick(self, label: Term | None = None) -> list[Term]:
        """Return the formula as it stands, where it may have cancelled, and where it is unsafe."""
        term = terms.rewritten(self.term, scaling.as_given)
        if label is not None:
            term = observed(term, label)
        is_positive = self.domains[-1] is not Domain.SCORES
        inexact = [watching.cancellation(term, self.points[-1], is_positive=is_positive)]
        inexact += [abs(self.lower.step_from(pole)) < 1 / NEAR.q for pole in self._poles]
        if self.singularities.is_nearly_singular:
            inexact.append(terms.TRUE)
        if self._is_regret:
            inexact.append(self._are_close)
        unsafe = self._unsafe(term) | self._invalid()
        if self.is_differentiable:
            unsafe |= watching.infinite_slope(term)
        outputs = (term, watching.any_of(inexact), unsafe)
        return economised(terms.rewritten(output, scaling.ratios_spelt_out) for output in outputs)

    def _careful(self) -> list[Term]:
        """Return the formula without cancellation, and where it is still unsafe."""
        term = self._regular(terms.rewritten(self.term, scaling.with_pivot))
        unsafe = self._unsafe(terms.rewritten(self.term, scaling.with_pivot), term)
        if self._is_regret:
            risk = self._regular(self.lower(self.definition.risk))
            remainder = anchors.bregman_remainder(risk, *self.points)
            term = terms.where(self._are_close & (abs(remainder) < math.inf), remainder, term)
        outputs, point = [term, unsafe], self.points[-1]
        if self.domains[-1] is Domain.UNIT:
            outputs = anchors.near_ends(outputs, point)
        elif len(terms.in_order(term)) <= LARGEST_EXPANDED:
            outputs = anchors.near_vertex(outputs, point, scores=self.domains[-1] is Domain.SCORES)
        return [terms.rewritten(output, _for_any_numbers) for output in outputs]

    def _on_face(self) -> list[Term]:
        steps = {
            used: STEP * (terms.ONE / terms.SIZE - used)
            if used is not point
            else terms.spread(STEP)
            for used, point in zip(self.used, self.points, strict=True)
        }
        term = self._regular(terms.rewritten(self.term, scaling.unscaled))
        return [terms.rewritten(anchors.near_face(term, steps), _for_any_numbers)]

    def _allowed(self) -> list[Term]:
        finite = (~apply("not_finite", parameter) for parameter in self.parameters)
        condition = Lowering(self.lower.values, self.definition.given.n)(self._condition)
        return [reduce(terms.both, finite, condition)]

    def _regular(self, term: Term) -> Term:
        """Remove the singularities in the parameters."""
        if self.singularities.is_nearly_singular:
            term = anchors.near_simple_numbers(term)
        for pole in self._poles:
            if len(terms.in_order(term)) <= LARGEST_EXPANDED:
                at = self.lower(pole.parameter), self.lower(pole.value)
                term = anchors.near_pole(term, *at, self.lower.step_from(pole))
        return term

    def _unsafe(self, term: Term, result: Term | None = None) -> Term:
        tests = [watching.loss_of_range(term)]
        if result is not None or not watching.is_bounded(term):
            tests.append(apply("not_finite", result or term))
        for domain, point, used in zip(self.domains, self.points, self.used, strict=True):
            if used is not point:
                tests.append(apply("extreme", apply("total", point)))
            if watching.jumps(term):
                tests.append(_on_boundary(domain, point))
        return watching.any_of(tests)

    def _invalid(self) -> Term:
        """Find the rows that may be invalid, and that ``_unsafe`` might miss."""
        tests = []
        for domain, point in zip(self.domains, self.points, strict=True):
            if domain is not Domain.SIMPLEX:
                tests.append(apply("not_finite", point))
            if domain is not Domain.SCORES and not watching.jumps(self.term):
                tests.append(apply("below", point, 0))
            if domain is Domain.UNIT:
                tests.append(apply("above", point, 1))
        return watching.any_of(tests)

    @property
    def _are_close(self) -> Term:
        return apply("total", abs(self.used[0] - self.used[1])) < _CLOSE

    @cached_property
    def _poles(self) -> list[Pole]:
        return [pole for pole in self.singularities.removable if pole.parameter in self.names]

    @cached_property
    def _is_regret(self) -> bool:
        name, risk = self.definition.name, self.definition.risk
        if name != "regret" or risk is None or nodes.contains(risk, nodes.Binder):
            return False
        return set(parameters_of(risk)) <= set(self.definition.parameters)

    def _input(self, symbol: Symbol, *, varies: bool) -> Term:
        vector = isinstance(symbol, nodes.Vector)
        return terms.named_input(self.names[symbol], vector=vector, varies=varies)

    @cached_property
    def _condition(self) -> And:
        """The part of the condition that concerns only the formula's own parameters."""
        own = set(self.definition.parameters)
        parts = And.make_args(self.definition.given.condition)
        return And(*(part for part in parts if own.issuperset(parameters_of(part))))

    def _signature(self) -> Signature:
        definition = self.definition
        domains = tuple(argument.domain.name.lower() for argument in definition.arguments)
        steps = terms.in_order(self.term)
        if "unit" in domains and len(set(domains)) == 1 and terms.SIZE in steps:
            raise SymlossError("Fix the number of classes first, with subs(n=...).")
        positions = (step.args[1].number or 0 for step in steps if step.op == "entry")
        vectors = (p for p in definition.parameters if isinstance(p, nodes.Vector))
        return Signature(
            name=definition.name,
            letters=tuple(definition.letters.values()),
            domains=domains,
            per_class=definition.per_class or nodes.is_vector(definition.expr),
            n=definition.given.n,
            least_n=int(max(2, *positions, 2)),
            parameters=tuple(parameter.name for parameter in definition.parameters),
            vector_parameters=tuple(vector.name for vector in vectors),
            condition="" if self._condition == True else str(self._condition),  # noqa: E712
        )


def _is_extension(definition: Definition) -> bool:
    """Say whether this is the 1-homogeneous extension of a risk that is not homogeneous."""
    risk = definition.risk
    if definition.name != "homogenised" or risk is None or nodes.contains(risk, nodes.Binder):
        return False
    return degree(risk, nodes.P) != 1 and parameters_of(risk) == definition.parameters


def _as_used(domain: Domain, point: Term) -> Term:
    return Term("normalised", point) if domain is Domain.SIMPLEX else point


def _on_boundary(domain: Domain, point: Term) -> Term:
    if domain is Domain.SCORES:
        return apply("not_finite", point)
    return apply("not_positive", point * (terms.ONE - point) if domain is Domain.UNIT else point)


def _for_any_numbers(term: Term) -> Term:
    """Finish a kernel that may be run on wide numbers."""
    if term.op == "call":
        return terms.call(
            solved, Term("callable", detail=term.detail), *term.args, vector=term.vector
        )
    return scaling.spelt_out(term)


def _identifiers(definition: Definition) -> dict[Symbol, str]:
    """Name each input in the code. A user's name is used only if it is on a short list."""
    wishes = definition.letters | {symbol: symbol.name for symbol in definition.parameters}
    names = {}
    for position, (symbol, wish) in enumerate(wishes.items(), start=1):
        is_safe = _SAFE_NAME.fullmatch(wish) and wish not in _RESERVED
        name = f"{wish}_" if keyword.iskeyword(wish) else wish
        names[symbol] = name if is_safe else f"input_{position}"
    return names
