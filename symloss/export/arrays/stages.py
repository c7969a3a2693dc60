"""The kernels that every back end runs, made from a program when each is first wanted."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial, reduce

from sympy import Abs, Add, Basic, Eq, Ge, Le
from sympy.core.relational import Relational

from symloss.algebra.definition import Domain
from symloss.export.arrays import beyond_floats, contests, terms
from symloss.export.arrays.beyond_floats import FORMULA, ROWS, WEIGHTS
from symloss.export.arrays.doubting import Doubts
from symloss.export.arrays.lowering.plain import Lowering
from symloss.export.arrays.lowering.solving import blunt, unsolved
from symloss.export.arrays.program import Program
from symloss.export.arrays.rewrites import (
    anchors,
    edges,
    envelope,
    far_leads,
    remainders,
    scaling,
    watching,
)
from symloss.export.arrays.rewrites.branches import sealed
from symloss.export.arrays.rewrites.economies import economised, economised_safely
from symloss.export.arrays.rewrites.quotients import with_step_cancelled
from symloss.export.arrays.rewrites.rounding import is_steep, quickly_watched, watched
from symloss.export.arrays.rewrites.selecting import observed
from symloss.export.arrays.rewrites.signs import with_known_signs
from symloss.export.arrays.runtime.special import solved
from symloss.export.arrays.terms import LABEL, ONE, Kernel, Term, apply
from symloss.export.arrays.walking import in_order, replaced, rewritten
from symloss.nodes import (
    Argmax,
    SumOver,
    contains,
    subexpressions,
)

LARGEST_EXPANDED = 1500
"""A program of more operations than this is not expanded further, as each pass multiplies them."""

SUMMARIES = {
    "quick": "Return the formula, the rows that may cancel, and those that may be out of range.",
    "quick_observed": "Do the same for the observed class alone.",
    "careful": "Return the formula without cancellation, the rows out of range, and its error.",
    "on_face": "Return the formula a vanishing step from the point, towards the uniform one.",
    "at_zeros": "Return the formula in closed form at a point with a zero, and elsewhere nan.",
    "precise": "Return the formula as it stands, for numbers of any precision.",
    "gradient": "Return the gradient of the weighted values in each input, in any precision.",
    "precise_change": "Return zeros that have the precise formula's derivatives, in some rows.",
    "exact": "Return the formula's exact values, as floats.",
    "allowed": "Say whether the parameters satisfy their condition.",
}

_MODERATE_SUMS = {False: 2.0**30, True: 2.0**11}
"""The limit is lower for the differentiable back ends, which may be working in float32."""

_PLAIN_SUM = 8.0
"""Further from a sum of 1, a rounded exponent costs a row digits."""

_GAIN_OF_REGRET = 16
"""A regret cancels even among tiny entries, whose powers magnify the rounding of an exponent."""

_POLE_TOLERANCE = 16
_SHAKY = 2.0**20
_CONFIDENT = 31 / 32
"""A forecast with a weight above this has a loss that is small beside the risk's terms."""

_STEP = terms.named_input("step", vector=False, varies=False)
_FORECAST = terms.named_input("forecast", vector=True, varies=True)


class Stages:
    """Makes the kernels. If they are to be differentiated, they are guarded for that."""

    def __init__(self, program: Program, *, is_differentiable: bool) -> None:
        self.program, self.is_differentiable = program, is_differentiable
        self._doubts = Doubts(program, is_differentiable=is_differentiable)
        has_faces = set(program.domains) <= {Domain.SIMPLEX, Domain.ORTHANT}
        is_used = {
            "quick_observed": program.signature.per_class,
            "on_face": has_faces
            and not program.signature.has_solver
            and watching.depends_on_step(program.term),
            "at_zeros": program.at_zeros is not None,
            "gradient": is_differentiable and not contains(program.definition.expr, Argmax),
            "precise_change": is_differentiable,
            "exact": program.has_binder,
            "allowed": bool(program.parameters or program.signature.condition),
        }
        self.names = tuple(name for name in SUMMARIES if is_used.get(name, True))

    def kernel(self, name: str) -> Kernel:
        """Return the kernel with one of the ``names``."""
        program, points = self.program, self.program.points
        makers: dict[str, tuple[tuple[Term, ...], Callable[[], list[Term]]]] = {
            "quick": (points, self._quick),
            "quick_observed": ((*points, LABEL), partial(self._quick, LABEL)),
            "careful": (points, self._careful),
            "on_face": ((*points, _STEP), self._on_face),
            "at_zeros": (points, self._at_zeros),
            "precise": (points, partial(beyond_floats.precise, program)),
            "gradient": ((WEIGHTS, *points), partial(beyond_floats.weighted_gradient, program)),
            "precise_change": ((FORMULA, ROWS, *points), partial(beyond_floats.change, program)),
            "exact": (points, partial(beyond_floats.exact, program)),
            "allowed": ((), self._allowed),
        }
        inputs, outputs = makers[name]
        results = tuple(outputs())
        if self.is_differentiable and name.startswith(("quick", "careful")):
            # The size of the error, which follows the flags, is never differentiated.
            count = 2 if name == "careful" else 3
            results = (*sealed(Term("bundle", *results[:count])).args, *results[count:])
        # A derivative on a face is the careful kernel's.
        is_skipping = name.startswith("quick") or (name == "careful" and not self.is_differentiable)
        for point in points if is_skipping and self.program.skips_faces else ():
            on_face = apply("not_finite" if program.is_scores else "not_positive", point)
            results = _skipping(results, point, on_face, 1 if name == "careful" else 2)
        return Kernel(name, (*inputs, *self.program.parameters), results)

    def _quick(self, label: Term | None = None) -> list[Term]:
        program, doubts = self.program, self._doubts
        term = rewritten(program.term, scaling.as_given)
        term = term if label is None else observed(term, label)
        gain = _GAIN_OF_REGRET if program.is_regret else 1
        term, cancels = quickly_watched(term, program.points[-1], gain, is_scores=program.is_scores)
        inexact = [cancels, rewritten(doubts.too_close, scaling.as_given)]
        inexact += doubts.beside_poles() + doubts.on_poles()
        if program.has_binder and is_steep(term):
            inexact += [apply("cancels", *self._watched(term))]
        if program.forecast is not None and contains(program.forecast, Argmax):
            # An optimum is no more accurate than its terms, and a confident loss is far smaller.
            inexact += [apply("above", program.term_of(program.forecast), _CONFIDENT)]
        inexact += doubts.far_leads()
        inexact += [terms.TRUE] * program.is_nearly_singular
        unsafe = [
            watching.loss_of_range(term),
            doubts.doubtful_points(),
            doubts.invalid_points(term),
        ]
        unsafe += [unsolved(term), *[blunt(term)] * self.is_differentiable]
        unsafe += [doubts.tiny_entries()] if program.is_regret else []
        # Powers are taken before the point is normalised, so its sum must be moderate.
        unsafe += doubts.sums_beyond(_MODERATE_SUMS[self.is_differentiable])
        inexact += doubts.sums_beyond(_PLAIN_SUM) if scaling.magnifies_scale(program.term) else []
        unsafe += [] if watching.is_bounded(term) else [apply("not_finite", term)]
        unsafe += [watching.infinite_slope(term)] if self.is_differentiable else []
        outputs = (term, watching.any_of(inexact), watching.any_of(unsafe))
        return economised(rewritten(output, scaling.ratios_spelt_out) for output in outputs)

    def _careful(self) -> list[Term]:
        program, doubts = self.program, self._doubts
        point = program.points[-1]
        if program.forecast is None:
            value, unsafe = self._expanded(program.term, point, program.domains[-1])
            value, size = self._watched(value)
            size += self._size_beside_poles(value) + self._size_of_trace(program.term, point)
            size += far_leads.size_of_error(value, point) if program.is_numeric_link else terms.ZERO
        else:
            value, unsafe, size = self._from_forecast(program.term_of(program.forecast))
        if self.is_differentiable and program.has_binder:
            value, unsafe = self._off_poles(value, unsafe)
        value = terms.where(unsolved(value), terms.NAN, value)
        infinite = apply("not_finite", value)
        if program.is_scores:
            unsafe = watching.apart_from_masks(unsafe, point)
            if program.definition.name == "fenchel_young":
                infinite = watching.apart_from_masks(infinite, point)
            value, unsafe, infinite, size = (
                rewritten(output, _solved_on_limits) for output in (value, unsafe, infinite, size)
            )
        if set(program.domains) == {Domain.SIMPLEX}:
            # An infinity that comes from a zero is the limit. Any other may be an overflow.
            infinite &= ~apply("not_positive", point)
        size = terms.where(abs(value) < math.inf, size, terms.ZERO)
        is_close = rewritten(rewritten(doubts.too_close, scaling.with_pivot), scaling.spelt_out)
        is_undecided = contests.undecided(is_close, (*program.points, *program.parameters))
        size = terms.where(is_undecided, math.inf, size)
        # An error that cannot be told is a matter of range too.
        are_nan = (apply("below", term, -math.inf) for term in (value, size))
        tests = [unsafe, infinite, *are_nan, doubts.doubtful_points()]
        tests += [apply("extreme", total) for total in doubts.totals()]
        tests += [test & apply("above", abs(value), _SHAKY) for test in doubts.on_poles()]
        if "on_face" in self.names and program.used[-1].op == "normalised":
            # A square in the expansion may underflow, and then be divided by a difference.
            tests += [rewritten(doubts.tiny_entries(), scaling.spelt_out)]
        outputs = [value, watching.any_of(tests), size]
        if program.is_regret and not self.is_differentiable:
            outputs = remainders.unless_equal(outputs, *program.points)
        outputs = with_known_signs(outputs, is_scores=program.is_scores)
        return outputs if self.is_differentiable else economised_safely(outputs)

    def _expanded(self, term: Term, point: Term, domain: Domain) -> list[Term]:
        """Return a form of ``term`` that does not cancel, and the rows that may be out of range."""
        plain = rewritten(term, scaling.with_pivot)
        # A nan would leave no derivative, whereas a doubted value is worked out again by numpy.
        zeros = partial(edges.zero_log_zero, is_any=self.is_differentiable)
        plain = rewritten(plain, zeros)
        regular = self._regular(rewritten(plain, edges.arcs_from_ends, edges.exp_of_lambert))
        outputs = [
            self._from_risk(regular) if self.program.is_regret else regular,
            watching.loss_of_range(plain),
        ]
        # A solver's answer has no expansion, so that the parts would not cancel exactly.
        is_closed = point is _FORECAST or not self.program.has_binder
        if domain is Domain.UNIT:
            outputs = anchors.near_ends(outputs, point)
        elif is_closed and len(in_order(outputs[0])) <= LARGEST_EXPANDED:
            outputs = anchors.near_vertex(outputs, point, is_scores=domain is Domain.SCORES)
        return [rewritten(output, scaling.spelt_out) for output in outputs]

    def _from_forecast(self, forecast: Term) -> list[Term]:
        """Do the same for a Fenchel-Young loss, through the risk, and add the size of its error."""
        (scores,), plain = self.program.points, self.program.risk_at(_FORECAST)
        forecast = rewritten(forecast, edges.exp_of_lambert)
        risk, unsafe = self._expanded(plain, _FORECAST, Domain.SIMPLEX)
        risk, size = watched(risk, _FORECAST, plain, is_scores=False)
        found = Term("bundle", risk, unsafe, size + self._size_of_trace(plain, _FORECAST))
        forecast, of_forecast = watched(forecast, scores, forecast, is_scores=True)
        risk, unsafe, size = replaced(found, {_FORECAST: forecast}).args
        of_forecast += self._size_beside_poles(forecast)
        size += envelope.size_of_error(scores, forecast, of_forecast)
        if self.is_differentiable:
            # The slope has the forecast's whole error, which the value has only when squared.
            size = terms.where(apply("above", of_forecast, _SHAKY), math.inf, size)
        value = envelope.loss(scores, forecast, risk)
        if self.is_differentiable and watching.may_be_undefined(plain):
            # On a face the risk may be only a limit, which has no derivative to pass on.
            value = terms.where(abs(risk) < math.inf, value, self.program.term)
            unsafe |= apply("not_finite", risk)
        if self.is_differentiable and contains(self.program.forecast, Argmax):
            # The optimum has a slope by the envelope theorem, even where its point has none.
            own = self.program.term
            moves = terms.where(abs(own) < math.inf, own - apply("frozen", own), terms.ZERO)
            value = apply("frozen", value) + moves
        return [value, unsafe | watching.loss_of_range(forecast), size]

    def _watched(self, result: Term) -> tuple[Term, Term]:
        return watched(
            result, self.program.points[-1], self.program.term, is_scores=self.program.is_scores
        )

    def _size_of_trace(self, plain: Term, point: Term) -> Term:
        """An expansion that may drop a constant is no better than the formula as it stands."""
        if self.program.is_regret or not self.program.leaves_trace:
            return terms.ZERO
        plain = rewritten(plain, scaling.with_pivot, partial(edges.zero_log_zero, is_any=True))
        is_scores = self.program.is_scores and point is not _FORECAST
        size = watched(plain, point, plain, is_scores=is_scores)[1]
        return rewritten(terms.where(size < math.inf, size, ONE), scaling.spelt_out)

    def _size_beside_poles(self, result: Term) -> Term:
        """No expansion reaches into a solver, which loses as many digits as a pole is near."""
        program = self.program
        steps = map(program.lower.step_from, program.poles if program.has_binder else ())
        return terms.add(*(abs(result) / (_POLE_TOLERANCE * abs(step)) for step in steps))

    def _off_poles(self, value: Term, unsafe: Term) -> tuple[Term, Term]:
        """Take a solver's derivatives from just beside a pole, and leave the row to the host."""
        lower, given = self.program.lower, self.program.definition.given
        for pole in self.program.poles:
            parameter = lower(pole.parameter)
            moved = apply("kept_apart", parameter, lower(pole.value), pole.side(given))
            value = replaced(value, {parameter: moved})
            unsafe = replaced(unsafe, {parameter: moved}) | apply("!=", moved, parameter)
        return value, unsafe

    def _on_face(self) -> list[Term]:
        steps = {}
        for used, point in zip(self.program.used, self.program.points, strict=True):
            # A report inside stays where it is, which may be on a kink, even if the truth moves.
            step = terms.where(apply("smallest", point) > terms.ZERO, terms.ZERO, _STEP)
            steps[used] = terms.spread(step) if used is point else step * (ONE / terms.SIZE - used)
        term = self._regular(rewritten(self.program.term, scaling.unscaled))
        return [rewritten(anchors.near_face(term, steps), scaling.spelt_out)]

    def _at_zeros(self) -> list[Term]:
        program, (argument,) = self.program, self.program.definition.arguments
        lower = Lowering({argument.symbol: program.arguments[0]}, program.lower.n)
        value = rewritten(lower(program.at_zeros), scaling.spelt_out)
        return [terms.where(apply("smallest", *program.points) > terms.ZERO, terms.NAN, value)]

    def _allowed(self) -> list[Term]:
        program = self.program
        finite = (~apply("not_finite", parameter) for parameter in program.parameters)
        condition = Lowering(program.lower.values, program.lower.n)(
            _within_rounding(program.condition)
        )
        return [reduce(terms.both, finite, condition)]

    def _regular(self, term: Term) -> Term:
        """Remove the singularities in the parameters."""
        lower = self.program.lower
        if self.program.is_nearly_singular:
            term = anchors.near_simple_numbers(term)
        if self.is_differentiable and self.program.has_binder:
            return term  # These expansions take jax minutes to compile, and stop short of a solver.
        for pole in self.program.poles:
            if len(in_order(term)) <= LARGEST_EXPANDED:
                step = lower.step_from(pole)
                term = anchors.near_pole(term, lower(pole.parameter), lower(pole.value), step)
                term = with_step_cancelled(term, step) if self.is_differentiable else term
        return term

    def _from_risk(self, term: Term) -> Term:
        """Take a small regret as the gap between the risk and its tangent."""
        program = self.program
        gap = remainders.regret(self._regular(program.lower(program.risk)), *program.points)
        is_usable = remainders.are_close(*program.points) & (abs(gap) < math.inf)
        return terms.where(is_usable, gap, anchors.with_complement(term, program.points[0]))


def _skipping(outputs: tuple[Term, ...], point: Term, rows: Term, unsafe: int) -> tuple[Term, ...]:
    """Spare a solver some rows, where its search is long, and flag them in an output."""
    stand_in = terms.where(rows, ONE, point)
    skipping = replaced(Term("bundle", *outputs), {point: stand_in}).args
    return tuple(term | rows if k == unsafe else term for k, term in enumerate(skipping))


def _solved_on_limits(term: Term) -> Term:
    """Let a solver take wide numbers. A masked class plays no part, however fast it goes."""
    if term.op != "call":
        return term
    return terms.call(solved, Term("callable", detail=term.detail), *term.args, vector=term.vector)


def _within_rounding(condition: Basic) -> Basic:
    """Let a test of a sum of parameters, such as weights, hold as nearly as floats can."""

    def eased(test: Relational) -> Basic:
        gap = Abs(test.lhs - test.rhs) if isinstance(test, Eq) else test.lts - test.gts
        return gap <= (Abs(test.lhs) + Abs(test.rhs)) / 2**46

    tests = (node for node in subexpressions(condition) if isinstance(node, Eq | Le | Ge))
    return condition.xreplace({test: eased(test) for test in tests if contains(test, Add, SumOver)})
