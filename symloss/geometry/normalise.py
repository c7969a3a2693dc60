"""The maximum of a risk over the simplex, and the constant that makes it 1."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache

from sympy import Add, Expr, Piecewise, Rational, S, Symbol

from symloss.algebra.decide import is_nonnegative
from symloss.algebra.given import parameters_of
from symloss.algebra.tidy import size, tidy
from symloss.algebra.values import exact_value
from symloss.errors import SymlossError
from symloss.geometry.antipolar import antipolar
from symloss.geometry.concavity import require_nonnegative
from symloss.geometry.derive import loss_definition, loss_of
from symloss.geometry.link import conjugate
from symloss.geometry.m_sum import combination
from symloss.geometry.risk import Origin, Risk, Step
from symloss.nodes import (
    Argmax,
    Binder,
    Coordinate,
    Entry,
    Lead,
    N,
    Named,
    Optimum,
    P,
    Program,
    Q,
    Stack,
    SumOver,
    V,
    Vector,
    Within,
    contains,
    cumulative,
    depends_on,
    derivative,
    evaluate,
    is_vector,
    sign_of_number,
    subexpressions,
    substitute,
    symbols_of,
    unnamed,
    write_entries,
    write_out,
)

_LEVEL = Symbol("level_", positive=True)
_LONGEST_UNNAMED = 12
_MOST_CLASSES_GUESSED = 64
_LARGEST_DENOMINATOR = 10**5


@dataclass(frozen=True)
class Peak:
    """The greatest value of a risk, a point that attains it, and how they were found."""

    height: Expr
    point: Expr
    rule: str

    @property
    def steps(self) -> tuple[Step, ...]:
        return (
            Step(self.rule, "q", self.point),
            Step(
                "The normalisation is 1 over the greatest risk (Corollary 38).",
                "c",
                1 / self.height,
            ),
        )


def maximum(risk: Risk) -> Peak:
    """Return the peak of ``risk``, from the first rule that applies."""
    return _maximum(risk, risk.origin)


def normalisation(risk: Risk) -> Expr:
    """Return the constant c for which the greatest value of ``c * risk`` is 1."""
    require_nonnegative(risk, "a normalisation")
    return tidy(1 / maximum(risk).height, risk.given)


def normalised(risk: Risk) -> Risk:
    """Return the multiple of ``risk`` whose greatest value is 1."""
    scale = named_constant("c", normalisation(risk))
    scaled = combination([scale], [risk], positive=True)
    step = Step("Multiply by the normalisation (Corollary 39).")
    return replace(scaled, origin=Origin("normalised", (risk,)), steps=(step,))


def named_constant(name: str, value: Expr) -> Expr:
    """Return ``value``, under a name if it is too long to repeat."""
    return (
        Named(name, value) if contains(value, Binder) or size(value) > _LONGEST_UNNAMED else value
    )


@lru_cache(maxsize=256)
def _maximum(risk: Risk, _origin: Origin | None) -> Peak:
    return next(peak for rule in RULES if (peak := rule(risk)) is not None)


def _at_uniform(expr: Expr, risk: Risk) -> Expr:
    return _worked_out(substitute(unnamed(expr), {P: 1 / N}), risk)


def _worked_out(expr: Expr, risk: Risk) -> Expr:
    """Tidy an expression that no longer holds the probabilities."""
    if risk.n is not None and contains(expr, Stack, Within) and not is_vector(expr):
        expr = write_out(expr, risk.n)
    return tidy(risk.given.sized(expr), risk.given)


def _by_origin(risk: Risk) -> Peak | None:
    """Use what the operation that made the risk did to its peak."""
    match risk.origin:
        case Origin("normalised", (part,)):
            return replace(maximum(part), height=S.One)
        case Origin("combination", (part,), (weight,)):
            return replace(peak := maximum(part), height=tidy(weight * peak.height, risk.given))
        case Origin("shifted", (part,), point):
            return Peak(maximum(part).height, Stack(*point), "The shift put the maximum here.")
        case Origin("antipolar", (primal,)):
            point, height = _ray_of_loss(primal)
            rule = "An antipolar peaks on the ray of the first loss at the uniform distribution."
            return Peak(height, point, rule)
    return None


def _ray_of_loss(dual: Risk) -> tuple[Expr, Expr]:
    """Return the maximiser and the maximum of the antipolar of ``dual`` (Corollaries 38, 39)."""
    if dual.n is None or dual.n > _MOST_CLASSES_GUESSED:
        loss = _at_uniform(loss_of(dual), dual)
        total = _worked_out(N * _at_uniform(dual.expr, dual), dual)
        return tidy(loss / total, dual.given), tidy(1 / total, dual.given)
    entries = exact_value(loss_definition(dual), [(S.One,) * dual.n])
    total = tidy(Add(*entries), dual.given)
    point = Stack(*(tidy(entry / total, dual.given) for entry in entries))
    return point, tidy(1 / total, dual.given)


def _by_symmetry(risk: Risk) -> Peak | None:
    """A concave function that treats the classes alike is greatest at the uniform point."""
    tells_apart = any(
        isinstance(node, Stack | Within | Entry | Coordinate) for node in subexpressions(risk.expr)
    )
    if tells_apart or any(isinstance(s, Vector) and s != P for s in symbols_of(risk.expr)):
        return None
    rule = "The risk is concave and symmetric, so it peaks at the uniform distribution."
    return Peak(_at_uniform(risk.expr, risk), risk.given.sized(1 / N), rule)


def _by_rational_point(risk: Risk) -> Peak | None:
    """Round the numeric maximiser, and keep it if no partial loss there exceeds the risk."""
    if risk.n is None or risk.n > _MOST_CLASSES_GUESSED or parameters_of(risk.expr):
        return None
    if contains(risk.expr, Binder):
        return None
    guess = evaluate(_by_definition(risk).point, {}, risk.n)
    point = [Rational(Fraction(float(q)).limit_denominator(_LARGEST_DENOMINATOR)) for q in guess]
    if sum(point) != 1 or any(abs(float(a) - b) > 1e-11 for a, b in zip(point, guess, strict=True)):
        return None
    losses = exact_value(loss_definition(risk), [tuple(point)])
    height = Add(*(q * loss for q, loss in zip(point, losses, strict=True) if q != 0))
    if any(sign_of_number(height - loss) not in (0, 1) for loss in losses):
        return None
    rule = "No partial loss exceeds the risk at this point, so it is the maximiser."
    return Peak(tidy(height, risk.given), Stack(*point), rule)


def _by_equal_steps(risk: Risk) -> Peak | None:
    """A sum of g(F) over the cumulative probabilities peaks when each free F is at g's peak."""
    constant, total = risk.expr.as_independent(P, as_Add=True)
    scale, total = total.as_independent(P, as_Add=False)
    if not isinstance(total, SumOver):
        return None
    n, body = risk.n or N, total.body
    short = isinstance(body, Within) and body.args[1:] == (1, n - 1)
    curve = scale * (body.args[0] if short else body).xreplace({cumulative(P): _LEVEL})
    if is_vector(curve) or depends_on(curve, P):
        return None
    slope, inside = derivative(curve, _LEVEL), risk.given.also(_LEVEL < 1)
    if not is_nonnegative(-derivative(slope, _LEVEL), inside) or contains(slope, Lead, Piecewise):
        return None
    if tidy(substitute(slope, {_LEVEL: S.Half}), risk.given) != 0:
        return None
    last = S.Zero if short else substitute(curve, {_LEVEL: 1})
    height = constant + (n - 1) * substitute(curve, {_LEVEL: S.Half}) + last
    rule = "Each term peaks where its cumulative probability is 1/2."
    return Peak(tidy(height, risk.given), Within(S.Half, 1, 1) + Within(S.Half, n, n), rule)


def _by_duality(risk: Risk) -> Peak | None:
    """Read the peak off the conjugate at 0, or the antipolar at 1, whichever is more explicit."""
    found = conjugate(risk)
    point, height = (substitute(unnamed(e), {V: S.Zero}) for e in (found.point, found.value))
    rule = "The inverse link at equal scores is the maximiser."
    numeric = contains(height, Program)
    if contains(height, Binder):
        with suppress(SymlossError):  # A risk that goes negative has no antipolar.
            dual = antipolar(risk)
            if not contains(dual.expr, Program if numeric else Binder):
                point, height = _ray_of_loss(dual)
                return Peak(height, point, "The antipolar loss at 1 points at the maximiser.")
    if numeric:
        return None
    if risk.n is not None:
        point = Stack(*write_entries(point, risk.n))
    return Peak(_worked_out(height, risk), tidy(point, risk.given), rule)


def _by_definition(risk: Risk) -> Peak:
    program = (Q, substitute(risk.expr, {P: Q}), S.One, risk.n or N)
    return Peak(Optimum(*program), Argmax(*program), "Maximise the risk over the simplex.")


RULES: tuple[Callable[[Risk], Peak | None], ...] = (
    _by_origin,
    _by_symmetry,
    _by_equal_steps,
    _by_rational_point,
    _by_duality,
    _by_definition,
)
