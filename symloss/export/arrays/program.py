"""A definition, lowered once, with what its exports take and give."""

from __future__ import annotations

import keyword
import re
from functools import cached_property

from sympy import And, Expr, Piecewise, S, Symbol

from symloss import nodes
from symloss.algebra.definition import Definition, Domain
from symloss.algebra.given import parameters_of
from symloss.algebra.homogeneity import degree
from symloss.errors import SymlossError
from symloss.export.arrays import terms
from symloss.export.arrays.lowering import poles
from symloss.export.arrays.lowering.solving import solved_if_used
from symloss.export.arrays.lowering.stabilising import Singularities, StableLowering
from symloss.export.arrays.lowering.steep import from_last_kinks
from symloss.export.arrays.rewrites.exponentials import with_shifted_exponentials
from symloss.export.arrays.runtime.checks import Signature
from symloss.export.arrays.terms import Term, apply
from symloss.export.arrays.vertices import may_leave_trace
from symloss.export.arrays.walking import in_order

_SAFE_NAME = re.compile(r"[A-Za-z][0-9]*|alpha|beta|gamma|delta|eta|theta|kappa|lambda|mu|tau")
_SCANS = frozenset({"largest", "smallest", "cumulative", "tails", "before", "after", "call"})
_SHORT_PROGRAM = 40
_RESERVED = frozenset({"n", "y"})


class Program:
    """The formula as one term, in the inputs ``points`` and ``parameters``."""

    def __init__(self, definition: Definition) -> None:
        self.definition, expr = definition, definition.expr
        self._names = _identifiers(definition)
        symbols = [argument.symbol for argument in definition.arguments]
        self.domains = tuple(argument.domain for argument in definition.arguments)
        self.points = tuple(self._input(symbol, varies=True) for symbol in symbols)
        self.parameters = tuple(self._input(p, varies=False) for p in definition.parameters)

        self.arguments = tuple(map(_as_used, self.domains, self.points))
        scale, self.used = terms.ONE, self.arguments
        if (
            definition.name == "homogenised"
            and self.risk is not None
            and degree(self.risk, nodes.P) != 1
        ):
            # On the simplex the risk has its complements, and the sum of its entries, exactly.
            expr, symbols, scale = self.risk, [nodes.P], apply("total", *self.points)
            self.used = (_as_used(Domain.SIMPLEX, *self.points),)

        pairs = zip((*symbols, *definition.parameters), (*self.used, *self.parameters), strict=True)
        self.singularities = Singularities(definition.given, poles.has_nearly_whole_exponent(expr))
        self.singularities.removable |= dict.fromkeys(poles.poles_outside_exponents(expr))
        self.lower = StableLowering(dict(pairs), self.singularities)
        self.expr, self.term = expr, scale * self.term_of(expr)
        self.is_regret = definition.name == "regret" and self.risk is not None
        self.is_nearly_singular = self.singularities.is_nearly_singular
        self.is_scores = self.domains[-1] is Domain.SCORES
        self.has_binder = nodes.contains(definition.expr, nodes.Binder)
        self.is_link = definition.name == "inverse_link"
        self.is_numeric_link = self.is_link and nodes.contains(definition.expr, nodes.Argmax)
        self.signature = self._signature()
        self.poles = [
            pole
            for pole in self.singularities.removable
            if pole.parameter in definition.parameters and pole.is_within_reach(definition.given)
        ]

    def term_of(self, expr: Expr) -> Term:
        """Lower an expression in the formula's own arguments."""
        term = solved_if_used(self.lower(from_last_kinks(expr, self.definition.given)))
        return with_shifted_exponentials(term) if self.domains[-1] is Domain.SCORES else term

    def risk_at(self, point: Term) -> Term:
        """Lower the Bayes risk at another input, which is normalised."""
        values = self.lower.values | {nodes.P: _as_used(Domain.SIMPLEX, point)}
        return StableLowering(values, self.singularities)(self.risk)

    @cached_property
    def risk(self) -> Expr | None:
        """The Bayes risk, if it is a closed form with no parameters but the formula's."""
        risk = self.definition.risk
        if risk is None or nodes.contains(risk, nodes.Binder):
            return None
        return risk if set(parameters_of(risk)) <= set(self.definition.parameters) else None

    @cached_property
    def leaves_trace(self) -> bool:
        """Whether an expansion about a vertex may take a tiny constant for rounding error."""
        given, n = self.definition.given, self.signature.n or self.signature.least_n + 1
        return self.risk is not None and may_leave_trace(self.risk, given, n)

    @cached_property
    def forecast(self) -> Expr | None:
        """What the scores stand for, if with the risk it gives the formula its best digits.

        That is so if it takes a solver, may give a class no weight, or is found class by class.
        """
        definition, forecast = self.definition, self.definition.forecast
        if forecast is None or self.risk is None:
            return None
        if not nodes.contains(forecast, nodes.Binder, nodes.Extremum, Piecewise, nodes.Stack):
            return None
        is_known = set(parameters_of(forecast)) <= set(definition.parameters)
        return definition.given.sized(forecast) if is_known else None

    @cached_property
    def at_zeros(self) -> Expr | None:
        """A closed form for the points with a zero, unless it would cancel."""
        find = self.definition.at_zeros
        return None if find is None or self.is_nearly_singular else find()

    @cached_property
    def is_hard_on_faces(self) -> bool:
        """Whether the exact value at a zero or a mask is found sooner than a solver nears it."""
        definition = self.definition
        has_way = definition.on_face is not None or nodes.contains(definition.expr, nodes.Program)
        return definition.is_hard and has_way

    @property
    def skips_faces(self) -> bool:
        """Whether rows with a zero or a mask go straight to a later stage.

        Floats take a mask in their stride, unless the risk needs a solver too.
        """
        if Domain.SCORES in self.domains and self.definition.on_face is None:
            return False
        return self.is_hard_on_faces or self.at_zeros is not None

    @cached_property
    def condition(self) -> And:
        """The part of the condition that concerns only the formula's own parameters."""
        own = set(self.definition.parameters)
        parts = And.make_args(self.definition.given.condition)
        return And(*(part for part in parts if own.issuperset(parameters_of(part))))

    def _input(self, symbol: Symbol, *, varies: bool) -> Term:
        vector = isinstance(symbol, nodes.Vector)
        return terms.named_input(self._names[symbol], vector=vector, varies=varies)

    def _signature(self) -> Signature:
        definition, steps = self.definition, in_order(self.term)
        if set(self.domains) == {Domain.UNIT} and terms.SIZE in steps:
            raise SymlossError("Fix the number of classes first, with subs(n=...).")
        coordinates = (
            s for s in nodes.symbols_of(definition.expr) if isinstance(s, nodes.Coordinate)
        )
        positions = [coordinate.position for coordinate in coordinates]
        vectors = (p for p in definition.parameters if isinstance(p, nodes.Vector))
        return Signature(
            name=definition.name,
            letters=tuple(definition.letters.values()),
            domains=tuple(domain.name.lower() for domain in self.domains),
            per_class=definition.per_class or nodes.is_vector(definition.expr),
            n=definition.given.n,
            least_n=definition.given.n or max([2, *positions]),
            has_solver=any(step.op == "call" for step in steps),
            has_scans=any(step.op in _SCANS for step in steps),
            last_stages=self._last_stages(steps),
            parameters=tuple(parameter.name for parameter in definition.parameters),
            vector_parameters=tuple(vector.name for vector in vectors),
            condition="" if self.condition is S.true else str(self.condition),
        )

    def _last_stages(self, steps: list[Term]) -> tuple[str, ...]:
        """Return, the quickest first, the stages for the rows that floats cannot vouch for."""
        if self.has_binder:
            # A solver would hide from wide numbers how its answer moves with a vanishing entry.
            wide = ("wide",) if self.is_scores and not self.skips_faces else ()
            return (
                *wide,
                *["at_zeros"] * (self.at_zeros is not None),
                *["exact_on_faces"] * self.is_hard_on_faces,
                "precise" if self.is_nearly_singular else "trending",
                "exact",
            )
        is_long = len(self.points) > 1 or len(steps) > _SHORT_PROGRAM
        is_precise_first = is_long or any(map(_may_have_infinite_exponent, steps))
        first = ("precise", "wide") if is_precise_first else ("wide", "precise")
        # Where infinite terms cancel, wide numbers lose a logarithm, which only a trend shows.
        return first if self.is_nearly_singular else (*first, "trending")


def _may_have_infinite_exponent(term: Term) -> bool:
    """Wide numbers lose the size of a weight's power at a pole, which a root may bring back."""
    if term.op != "pow" or term.varies or not (term.args[0].vector or term.args[0].op == "number"):
        return False
    return any(part.op == "nudged" for part in in_order(term.args[1]))


def _as_used(domain: Domain, point: Term) -> Term:
    return Term("normalised", point) if domain is Domain.SIMPLEX else point


def _identifiers(definition: Definition) -> dict[Symbol, str]:
    """Name each input in the code. A user's name is used only if it is on a short list."""
    wishes = definition.letters | {symbol: symbol.name for symbol in definition.parameters}
    names = {}
    for position, (symbol, wish) in enumerate(wishes.items(), start=1):
        is_safe = _SAFE_NAME.fullmatch(wish) and wish not in _RESERVED
        name = f"{wish}_" if keyword.iskeyword(wish) else wish
        names[symbol] = name if is_safe else f"input_{position}"
    return names
