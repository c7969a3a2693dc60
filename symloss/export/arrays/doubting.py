"""Tests on a program's inputs, for the rows that a kernel should pass to a later stage."""

from __future__ import annotations

from functools import cached_property

from symloss.algebra.definition import Domain
from symloss.export.arrays import contests, terms
from symloss.export.arrays.lowering.poles import NEAR
from symloss.export.arrays.program import Program
from symloss.export.arrays.rewrites import far_leads, scaling, watching
from symloss.export.arrays.terms import ONE, Term, apply
from symloss.export.arrays.walking import in_order, rewritten
from symloss.nodes import Binder, Root, contains


class Doubts:
    """Each test is a term that is true in the doubtful rows."""

    def __init__(self, program: Program, *, is_differentiable: bool) -> None:
        self.program, self.is_differentiable = program, is_differentiable

    def beside_poles(self) -> list[Term]:
        steps = map(self.program.lower.step_from, self.program.poles)
        return [abs(step) < 1 / NEAR.q for step in steps]

    def on_poles(self) -> list[Term]:
        """A large value here may be an infinite one, for which a tiny step stood in."""
        steps = [
            *map(self.program.lower.step_from, self.program.poles),
            *in_order(self.program.term),
        ]
        return [apply("==", step.args[0], terms.ZERO) for step in steps if step.op == "nudged"]

    def far_leads(self) -> list[Term]:
        """Find the rows of a link, or of its loss, in which the weights behind are in doubt."""
        program, scores = self.program, self.program.points[-1]
        if program.is_link:
            test = far_leads.dwarfed if program.is_numeric_link else far_leads.cancels_behind
            return [test(rewritten(program.term, scaling.as_given), scores)]
        if program.forecast is None:
            return []
        link = rewritten(program.term_of(program.forecast), scaling.as_given)
        return [far_leads.cancels_behind(link, scores), far_leads.nearly_alone(link, scores)]

    @cached_property
    def too_close(self) -> Term:
        """The rows in which floats may pick the wrong piece. Scores have no tiny entries."""
        program = self.program
        found = contests.contests_in(
            program.expr, program.lower, is_differentiable=self.is_differentiable
        )
        return terms.FALSE if program.is_scores else contests.too_close(found, program.points[-1])

    def totals(self) -> list[Term]:
        """Return the sum of each point that is normalised."""
        return [apply("total", *used.args) for used in self.program.used if used.args]

    def sums_beyond(self, limit: float) -> list[Term]:
        ends = (("below", 1 / limit), ("above", limit))
        return [apply(side, total, end) for total in self.totals() for side, end in ends]

    def tiny_entries(self) -> Term:
        shares = self.program.used[-1]
        return apply("extreme", terms.where(shares > terms.ZERO, shares, ONE))

    def doubtful_points(self) -> Term:
        """Find the points whose zeros floats may misjudge."""
        program, tests = self.program, []
        has_jumps = program.is_nearly_singular or watching.jumps(program.term)
        # An optimum has its value at a zero, but not its derivatives.
        has_root = contains(program.definition.expr, Binder if self.is_differentiable else Root)
        for domain, point in zip(program.domains, program.points, strict=True):
            if domain is Domain.UNIT:
                tests.append(apply("not_positive", point * (ONE - point)))
            elif has_jumps or (has_root and domain is not Domain.SCORES):
                tests.append(
                    apply("not_finite" if domain is Domain.SCORES else "not_positive", point)
                )
            elif domain is not Domain.SCORES:
                tests += [apply("not_positive", point) & test for test in self.beside_poles()]
        return watching.any_of(tests)

    def invalid_points(self, term: Term) -> Term:
        """Find the points that may be invalid, and that no other test would."""
        tests = []
        for domain, point in zip(self.program.domains, self.program.points, strict=True):
            if domain in (Domain.ORTHANT, Domain.SCORES):
                tests.append(apply("not_finite", point))
            is_shown = not self.is_differentiable and watching.shows_negatives(term, point)
            if domain in (Domain.ORTHANT, Domain.SIMPLEX) and not is_shown:
                tests.append(apply("below", point, 0))
        return watching.any_of(tests)
