"""Lower a definition once, and make from it the kernels that every back end runs."""

from __future__ import annotations

import keyword
import re
from functools import cached_property, reduce

from sympy import And, Symbol

from symloss import nodes
from symloss.algebra.definition import Argument, Definition, Domain
from symloss.algebra.given import parameters_of
from symloss.errors import SymlossError
from symloss.export.arrays import terms
from symloss.export.arrays.lowering import Lowering
from symloss.export.arrays.runtime.checks import Signature
from symloss.export.arrays.selecting import observed
from symloss.export.arrays.terms import Kernel, Term, apply

LABEL = terms.named_input("y", vector=False, varies=True)

_SAFE_NAME = re.compile(r"[A-Za-z][0-9]*|alpha|beta|gamma|delta|eta|theta|kappa|lambda|mu|tau")
_RESERVED = frozenset({"n", "y"})


class Program:
    """The kernels of one definition. Each is made when it is first wanted."""

    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        self.names = _identifiers(definition)
        self.points = tuple(self._input(a.symbol, varies=True) for a in definition.arguments)
        self.parameters = tuple(self._input(p, varies=False) for p in definition.parameters)
        values = dict(zip(definition.parameters, self.parameters, strict=True))
        for argument, point in zip(definition.arguments, self.points, strict=True):
            values[argument.symbol] = _as_used(argument, point)
        self.lower = Lowering(values, definition.given.n)
        self.term = self.lower(definition.expr)
        self.signature = self._signature()

    @property
    def stages(self) -> tuple[str, ...]:
        """The names of the kernels that it has."""
        optional = {
            "quick_observed": self.signature.per_class,
            "allowed": bool(self.parameters or self.signature.condition),
        }
        return ("quick", "careful", *(name for name, is_used in optional.items() if is_used))

    def kernel(self, stage: str) -> Kernel:
        """Return the kernel that one of the ``stages`` names."""
        if stage == "allowed":
            finite = (~apply("not_finite", parameter) for parameter in self.parameters)
            allowed = reduce(terms.both, finite, self.lower(self._condition))
            return Kernel(stage, self.parameters, (allowed,))
        term = terms.rewritten(self.term, _normalised)
        unsafe = reduce(terms.either, (apply("not_positive", point) for point in self.points))
        if stage == "careful":
            return Kernel(stage, (*self.points, *self.parameters), (term, unsafe))
        if stage == "quick":
            return Kernel(stage, (*self.points, *self.parameters), (term, terms.FALSE, unsafe))
        outputs = (observed(term, LABEL), terms.FALSE, unsafe)
        return Kernel(stage, (*self.points, LABEL, *self.parameters), outputs)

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


def _as_used(argument: Argument, point: Term) -> Term:
    return Term("normalised", point) if argument.domain is Domain.SIMPLEX else point


def _normalised(term: Term) -> Term:
    return term.args[0] / apply("total", term.args[0]) if term.op == "normalised" else term


def _identifiers(definition: Definition) -> dict[Symbol, str]:
    """Name each input in the code. A user's name is used only if it is on a short list."""
    wishes = definition.letters | {symbol: symbol.name for symbol in definition.parameters}
    names = {}
    for position, (symbol, wish) in enumerate(wishes.items(), start=1):
        is_safe = _SAFE_NAME.fullmatch(wish) and wish not in _RESERVED
        name = f"{wish}_" if keyword.iskeyword(wish) else wish
        names[symbol] = name if is_safe else f"input_{position}"
    return names
