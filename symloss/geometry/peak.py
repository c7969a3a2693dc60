"""The maximum of a risk over the simplex."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial

from sympy import Add, Expr, Ne, Piecewise, S, Tuple, log, sift, sign

from symloss.algebra.constants import as_polynomial_cases, shortest_result
from symloss.algebra.decide import is_positive, is_proved
from symloss.algebra.given import Given, parameters_of
from symloss.algebra.shapes import FIRST, SO_FAR, TOTAL, along_edge, match_profile, match_ranked
from symloss.algebra.shapes.coefficients import settled
from symloss.algebra.terms import MOST_CLASSES_WORKED_OUT, is_small, size
from symloss.algebra.tidy import tidy
from symloss.errors import SymlossError
from symloss.geometry.antipolar import antipolar
from symloss.geometry.concavity.structure import is_affine
from symloss.geometry.derive import loss_at, loss_of
from symloss.geometry.link import conjugate
from symloss.geometry.link.parts import unshifted
from symloss.geometry.link.two_classes import of_two_classes
from symloss.geometry.quadratic_peak import quadratic_peak
from symloss.geometry.rational_peak import rational_peak
from symloss.geometry.risk import Origin, Properness, Risk, Step
from symloss.geometry.two_class_peak import by_cases, extreme_edge, kink_peak, level_point
from symloss.nodes import (
    Argmax,
    Binder,
    Coordinate,
    Entry,
    Minimum,
    MinOver,
    N,
    Named,
    Optimum,
    P,
    Program,
    Q,
    Root,
    RunningSum,
    Share,
    Stack,
    SumOver,
    V,
    Vector,
    Within,
    contains,
    depends_on,
    derivative,
    evaluate,
    is_vector,
    subexpressions,
    substitute,
    symbols_of,
    unnamed,
    write_entries,
    write_out,
)
from symloss.nodes.aggregates import OverClasses
from symloss.nodes.centring import centred
from symloss.nodes.solving.curvature import has_kinks

_LONGEST_CASES = 1000


@dataclass(frozen=True)
class Peak:
    """The greatest value of a risk, a point that attains it, and how they were found."""

    height: Expr
    point: Expr
    rule: str

    def entries(self, n: int) -> Sequence[Expr]:
        """Return the point's coordinates. Among many classes, sums in them stay sums."""
        if n > MOST_CLASSES_WORKED_OUT and contains(self.point, OverClasses, Share):
            return [Entry(self.point, k) for k in range(1, n + 1)]
        return write_entries(centred(self.point, n), n)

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


@lru_cache(maxsize=256)
def _maximum(risk: Risk, _origin: Origin | None) -> Peak:
    peak = next(peak for rule in RULES if (peak := rule(risk)) is not None)
    height = peak.height
    if contains(height, Piecewise) and not contains(risk.expr, Piecewise, sign, Binder):
        if (cases := as_polynomial_cases(height, risk.given)) is not None:
            height = min(height, cases, key=size)
        elif risk.n == 2 and (found := by_cases(unnamed(risk.expr), peak.point, risk.given)):
            return Peak(*found, peak.rule)
    return replace(peak, height=height, point=shortest_result(peak.point, risk.given))


def _at_uniform(expr: Expr, risk: Risk) -> Expr:
    return _worked_out(substitute(unnamed(expr), {P: 1 / N}), risk)


def _has_few_classes(risk: Risk) -> bool:
    return risk.n is not None and risk.n <= MOST_CLASSES_WORKED_OUT


def _worked_out(expr: Expr, risk: Risk) -> Expr:
    """Tidy an expression that no longer holds the probabilities."""
    if _has_few_classes(risk) and contains(expr, Stack, Within) and not is_vector(expr):
        expr = write_out(expr, risk.given.fixed_n)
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
    if not _has_few_classes(dual):
        loss = _at_uniform(loss_of(dual), dual)
        total = _worked_out(N * _at_uniform(dual.expr, dual), dual)
        return tidy(loss / total, dual.given), tidy(1 / total, dual.given)
    n = dual.given.fixed_n
    if dual.homogeneous and not (has_kinks(dual.expr) or contains(dual.expr, Named)):
        # With no 0/0 to fear, substitute: the powers of a sum then cancel, and are not expanded.
        written = (write_out(dual.expr, n), *write_entries(loss_of(dual), n))
        total, *entries = (substitute(part, {P: 1}) for part in written)
    else:
        entries = loss_at(dual, (S.One,) * n)
        total = tidy(Add(*entries), dual.given)
    point = Stack(*(tidy(entry / total, dual.given) for entry in entries))
    return point, tidy(1 / total, dual.given)


def _by_symmetry(risk: Risk) -> Peak | None:
    """A concave function that treats the classes alike is greatest at the uniform point."""
    tells_apart = any(
        isinstance(node, Stack | Within | Entry | Coordinate) for node in subexpressions(risk.expr)
    )
    if any(isinstance(s, Vector) and s != P for s in symbols_of(risk.expr)):
        return None
    if tells_apart and not _is_own_mirror_image(risk):
        return None
    rule = "The risk is concave and symmetric, so it peaks at the uniform distribution."
    return Peak(_at_uniform(risk.expr, risk), risk.given.sized(1 / N), rule)


def _is_own_mirror_image(risk: Risk) -> bool:
    if risk.n != 2 or contains(risk.expr, Binder) or not is_small(risk.expr):
        return False
    curve = write_out(unnamed(risk.expr), 2)
    return bool(along_edge(curve) == along_edge(curve, 1 - FIRST))


def _by_rational_point(risk: Risk) -> Peak | None:
    """Round the numeric maximiser, and keep it if no partial loss there exceeds the risk."""
    if not _has_few_classes(risk) or parameters_of(risk.expr):
        return None
    if contains(risk.expr, Binder):
        return None
    n = risk.given.fixed_n
    guess, found = [1 / n] * n, None
    # If the solver gives up, the centre is worth a try; if a limit does, a later rule is.
    with suppress(SymlossError):
        guess = evaluate(_by_definition(risk).point, {}, n)
    with suppress(SymlossError):
        found = rational_peak(risk, guess)
    rule = "Some loss vector at this point nowhere exceeds the risk, so it is the maximiser."
    return found and Peak(tidy(found[0], risk.given), found[1], rule)


def _by_cap(risk: Risk) -> Peak | None:
    if not isinstance(risk.expr, Minimum):
        return None
    planes, caps = sift(risk.expr.args, lambda piece: depends_on(piece, P), binary=True)
    forms = (plane.body if isinstance(plane, MinOver) else plane for plane in planes)
    if not (planes and caps and all(map(is_affine, forms))):
        return None
    peak = maximum(replace(risk, expr=Minimum(*planes), loss=None, origin=None))
    return replace(peak, height=tidy(Minimum(peak.height, *caps), risk.given))


def _by_linear_system(risk: Risk, most_cases: int) -> Peak | None:
    found = parameters_of(risk.expr) and quadratic_peak(risk.expr, risk.given, most_cases)
    if not found or not depends_on(loss_of(risk), P):  # A linear risk has a shorter form.
        return None
    rule = "The risk is quadratic, so its slopes are equal where a linear system holds."
    return Peak(tidy(found[0], risk.given), tidy(found[1], risk.given), rule)


def _by_equal_steps(risk: Risk) -> Peak | None:
    """A sum of g(F) over the cumulative probabilities peaks when each free F is at g's peak."""
    shape, n, half = match_ranked(risk.expr, risk.given), risk.n or N, {SO_FAR: S.Half}
    if shape is None:
        return None
    # The curve is concave, since the risk is. At a kink its slope is the mean of both sides'.
    if tidy(substitute(derivative(shape.curve, SO_FAR), half), risk.given) == 0:
        top, share = substitute(shape.curve, half), S.Half
    elif found := _peak_of_curve(substitute(shape.curve, {SO_FAR: P.at(1)}), risk):
        top, share = found
    else:
        return None
    rule = "Each term peaks at the same cumulative probability."
    point = Within(share, 1, 1) + Within(tidy(1 - share, risk.given), n, n)
    return Peak(tidy(shape.constant + (n - 1) * top, risk.given), point, rule)


def _by_extreme_classes(risk: Risk) -> Peak | None:
    edge = extreme_edge(unnamed(risk.expr), risk.given) if _has_few_classes(risk) else None
    if edge is None or not (found := _peak_of_curve(edge[0], risk)):
        return None
    height, share = found
    rule = "The risk is a function of one mean, so it peaks between the two extreme classes."
    return Peak(height, tidy(substitute(edge[1], {P.at(1): share}), risk.given), rule)


def _peak_of_curve(curve: Expr, risk: Risk) -> tuple[Expr, Expr] | None:
    """Return the greatest value of a concave function of p1, and where, if it takes no program."""
    curve, condition = risk.given.sized(Tuple(curve, risk.given.condition))
    if risk.n == 2 or depends_on(Tuple(curve, condition), N):
        return None
    properness = Properness(risk.properness.status, None, risk.properness.reason)
    peak = maximum(Risk(curve, Given(2, condition), properness))
    return None if contains(peak.height, Program) else (peak.height, peak.entries(2)[0])


def _by_proportion(risk: Risk) -> Peak | None:
    """A concave function of one weighted sum peaks where that sum has its extreme."""
    shape, given = match_profile(risk.expr, risk.given), risk.given
    if shape is None or not is_positive(shape.inner.weights, given):
        return None
    weights, power = shape.inner.weights, shape.inner.exponent
    if shape.inner.kernel == log(P):
        shares = weights
        total = SumOver(weights * log(weights / SumOver(weights)))
    elif power is not None and not is_vector(power) and is_proved(Ne(power, 1), given):
        shares = tidy(weights ** (1 / (1 - power)), given)
        total = settled(SumOver(shares), given) ** (1 - power)
    else:
        return None
    height = _worked_out(substitute(shape.outer, {TOTAL: total}), risk)
    point = tidy(settled(shares / SumOver(shares), given), given)
    rule = "The risk is a function of one weighted sum, whose slopes are equal at this point."
    return Peak(height, point, rule)


def _by_closed_dual(risk: Risk) -> Peak | None:
    peak = next(filter(_is_legible, _dual_peaks(risk, 0)), None)
    rival = peak and _by_proportion(risk)
    return rival if peak and rival and 2 * size(rival.height) < size(peak.height) else peak


def _by_one_root(risk: Risk) -> Peak | None:
    """Roots within roots would be longer and slower than the definition."""
    return next(filter(_is_legible, _dual_peaks(risk, 1)), None)


def _is_legible(peak: Peak) -> bool:
    """Cases within the tests of cases multiply when they are turned into stock sympy."""
    return size(peak.height) <= _LONGEST_CASES or not contains(peak.height, Piecewise)


def _dual_peaks(risk: Risk, most_roots: int) -> Iterator[Peak]:
    """Read the peak off the conjugate at 0, and then off the antipolar at 1."""

    def is_explicit(expr: Expr) -> bool:
        count = sum(isinstance(node, Root) for node in subexpressions(unnamed(expr)))
        return count <= most_roots and not contains(expr, Program)

    found = conjugate(risk)
    if contains(found.point, RunningSum):  # A sort of parameters is long, and two need none.
        found = of_two_classes(unnamed(risk.expr), risk.given) or found
    if is_explicit(found.value):
        point, height = (
            substitute(unnamed(unshifted(e)), {V: S.Zero}) for e in (found.point, found.value)
        )
        if _has_few_classes(risk):
            point = Stack(*write_entries(point, risk.given.fixed_n))
        rule = "The inverse link at equal scores is the maximiser."
        yield Peak(_worked_out(height, risk), tidy(point, risk.given), rule)
    with suppress(SymlossError):  # A risk that goes negative has no antipolar.
        if is_explicit((dual := antipolar(risk)).expr):
            point, height = _ray_of_loss(dual)
            yield Peak(height, point, "The antipolar loss at 1 points at the maximiser.")


def _by_level_slope(risk: Risk, *, closed: bool = False) -> Peak | None:
    if risk.n != 2 or contains(risk.expr, Program):
        return None
    if (point := level_point(risk.expr, risk.given, closed=closed)) is None:
        return None
    height = _worked_out(substitute(unnamed(risk.expr), {P: point}), risk)
    return Peak(height, point, "The maximiser is where the slope of the risk changes sign.")


def _by_crossing_pieces(risk: Risk) -> Peak | None:
    if risk.n != 2 or parameters_of(risk.expr) or contains(risk.expr, Binder):
        return None
    found = kink_peak(unnamed(risk.expr), risk.given)
    return found and Peak(*found, "The peak is where two pieces cross.")


def _by_definition(risk: Risk) -> Peak:
    program = (Q, substitute(risk.expr, {P: Q}), S.One, risk.n or N)
    return Peak(Optimum(*program), Argmax(*program), "Maximise the risk over the simplex.")


RULES: tuple[Callable[[Risk], Peak | None], ...] = (
    _by_origin,
    _by_symmetry,
    _by_equal_steps,
    _by_rational_point,
    partial(_by_level_slope, closed=True),
    partial(_by_linear_system, most_cases=4),
    _by_extreme_classes,
    _by_closed_dual,
    partial(_by_linear_system, most_cases=7),
    _by_proportion,
    _by_level_slope,
    _by_cap,
    _by_crossing_pieces,
    _by_one_root,
    _by_definition,
)
