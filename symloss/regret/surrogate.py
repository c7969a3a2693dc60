"""A polyhedral surrogate: its Bayes risk, the loss that it embeds, and its optimal sets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from sympy import Expr

from symloss.errors import WitnessedError
from symloss.exact.duality import Dual
from symloss.exact.integers import Integers, Point, Rational, both_ways, divided, primitive
from symloss.exact.polyhedra import Cone, dual_rows, unit
from symloss.exact.simplex import UnboundedError
from symloss.regret.envelope import Envelope, Vertex, find_envelope
from symloss.regret.piecewise.conditions import Atom
from symloss.regret.piecewise.convexity import plainly_convex
from symloss.regret.piecewise.expressions import show, to_form, to_numbers
from symloss.regret.piecewise.forms import Form, largest, weighted_sum
from symloss.regret.piecewise.lift import Lift


class Embedding(NamedTuple):
    """A surrogate's Bayes risk, with all that is needed to recheck it."""

    vertices: dict[Vertex, Dual]
    """The vertices of the level sets, each with the proof that no report beats its risk."""
    level_sets: dict[Point, tuple[Vertex, ...]]
    """The embedded reports ``u``, each with the vertices at which it is optimal."""


class Generators(NamedTuple):
    """A polyhedron as the hull of ``points``, plus ``rays``, plus the span of ``lines``."""

    points: list[Point]
    rays: list[Integers]
    lines: list[Integers]


@dataclass(frozen=True)
class Polyhedral:
    """One plainly convex loss for each label, all bounded below."""

    losses: tuple[Form, ...]
    dimension: int

    @cached_property
    def lift(self) -> Lift:
        return Lift(self.losses, self.dimension)

    @property
    def embedding(self) -> Embedding:
        return self._solved[0]

    @property
    def embedded_losses(self) -> dict[Point, Point]:
        """The loss vector of each embedded report."""
        return self._solved[1]

    @cached_property
    def _solved(self) -> tuple[Embedding, dict[Point, Point]]:
        """Solve one program for each candidate vertex, each from the basis of the one before."""
        tableau = self.lift.tableau()
        duals: dict[Integers, Dual] = {}
        reports: dict[Point, Point] = {}

        def best_loss(weights: Integers, level: Fraction | float) -> Point | None:
            tableau.minimise(self.lift.cost(weights))
            duals[weights] = tableau.dual
            if tableau.floor.value >= level:
                return None
            (denominator, *x), _ = tableau.solution
            u = divided(x[: self.dimension], denominator)
            loss = self.lift.losses_at(u)
            reports[loss] = u
            return loss

        vertices, level_sets = find_envelope(len(self.losses), best_loss)
        proofs = {vertex: duals[vertex.weights] for vertex in vertices}
        return _embedded(proofs, level_sets, reports)

    def expected(self, weights: Sequence[Rational]) -> Form:
        """Return the weighted sum of the losses."""
        return weighted_sum(weights, self.losses)

    def at_most(self, weights: Sequence[Rational], level: Rational) -> Atom:
        """Return the reports at which the weighted sum of the losses is at most ``level``."""
        return Atom(Form([level]) - self.expected(weights))

    def bayes_risk(self, weights: Sequence[Rational]) -> Fraction:
        """Return the least weighted sum of the losses."""
        return Fraction(self.lift.tableau().minimise(self.lift.cost(weights)).floor.value)

    def optimal_set(self, weights: Sequence[Rational]) -> Generators:
        """Return the reports at which the weighted sum of the losses is least."""
        lift = Lift([self.expected(weights)], self.dimension)
        dual = lift.tableau().minimise(lift.cost([1])).dual
        # By complementary slackness, a point is optimal just when these are all tight.
        tight = both_ways(inequality.row for inequality in dual.inequalities)
        lifted = Cone(lift.size + 1, "the optimal set", [unit(0, lift.size + 1), *tight])
        for inequality in lift.inequalities:
            lifted.cut(inequality.row)
        size = self.dimension + 1
        # Going to the dual cone and back drops the generators that projection made redundant.
        facets = Cone(size, "the optimal set", [row[:size] for row in dual_rows(lifted)])
        return generators_of(Cone(size, "the optimal set", dual_rows(facets)), self.dimension)


@dataclass(frozen=True)
class ConjugateSurrogate(Polyhedral):
    """``C(u) - u_y``, where ``C`` is the conjugate of the negated Bayes risk of an envelope.

    It has that Bayes risk. It ignores shifts along (1, ..., 1), so the last score is 0.
    """

    envelope: Envelope = field(compare=False)

    @classmethod
    def of(cls, envelope: Envelope) -> ConjugateSurrogate:
        n = len(envelope.vertices[0].weights)
        conjugate = largest(
            Form(divided((vertex.risk, *vertex.weights[:-1]), sum(vertex.weights)))
            for vertex in envelope.vertices
        )
        scores = [Form(unit(label, n)) for label in range(1, n)] + [Form()]
        return cls(tuple(conjugate - score for score in scores), n - 1, envelope)

    @cached_property
    def _solved(self) -> tuple[Embedding, dict[Point, Point]]:
        """No program is needed: the piece that a vertex gives ``C`` proves the risk there."""
        vertices, level_sets = self.envelope
        proofs = {
            vertex: Dual((piece,), (sum(vertex.weights),), piece.row[-1])
            for vertex, piece in zip(vertices, self.lift.inequalities, strict=True)
        }
        reports = {loss: tuple(loss[-1] - entry for entry in loss[:-1]) for loss in level_sets}
        return _embedded(proofs, level_sets, reports)


def _embedded(
    proofs: dict[Vertex, Dual],
    level_sets: dict[Point, tuple[Vertex, ...]],
    reports: dict[Point, Point],
) -> tuple[Embedding, dict[Point, Point]]:
    """Return the embedding and each report's loss, given the level set and report of each loss."""
    losses = {reports[loss]: loss for loss in sorted(level_sets)}
    return Embedding(proofs, {u: level_sets[loss] for u, loss in losses.items()}), losses


def generators_of(cone: Cone, dimension: int) -> Generators:
    """Return the first ``dimension`` coordinates of the generators of ``{x : (1, x) in cone}``."""
    rays = [ray[: dimension + 1] for ray in cone.rays.values()]
    return Generators(
        sorted({divided(ray[1:], ray[0]) for ray in rays if ray[0]}),
        sorted({primitive(ray[1:]) for ray in rays if not ray[0] and any(ray)}),
        [line[1 : dimension + 1] for line in cone.lines],
    )


def make_polyhedral(formulas: Sequence[Expr], dimension: int) -> Polyhedral:
    """Return piecewise-linear formulas as a surrogate, or raise if they do not make one."""
    losses = []
    for label, formula in enumerate(formulas, 1):
        name = f"The loss of label {label}"
        losses.append(plainly_convex(to_form(formula), dimension, name))
        _require_bounded(losses[-1], dimension, name)
    return Polyhedral(tuple(losses), dimension)


def _require_bounded(loss: Form, dimension: int, name: str) -> None:
    if _has_a_floor(loss):
        return
    lift = Lift([loss], dimension)
    try:
        lift.tableau().minimise(lift.cost([1]))
    except UnboundedError as error:
        direction = primitive(error.witness[:dimension])
        raise WitnessedError(
            f"{name} is unbounded below: it falls for ever as u moves along {show(direction)}. "
            "Cut it off, as in max(0, ...).",
            to_numbers(direction),
        ) from None


def _has_a_floor(loss: Form) -> bool:
    """Say whether a constant under each maximum shows that it is bounded below."""
    return len(loss.linear) == 1 and all(any(map(_has_a_floor, t.pieces)) for t in loss.terms)
