"""The inverse of the canonical link: the q that maximises ``<v, q> + L(q)``, and that maximum."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from sympy import Add, Expr, Piecewise, S, Symbol, fraction, log

from symloss.algebra.decide import is_positive, is_proved
from symloss.algebra.given import Given
from symloss.algebra.homogeneity import homogenised
from symloss.algebra.inversion import invert, on_positive_part
from symloss.algebra.kinks import KINKS
from symloss.algebra.limits import limit_from_above
from symloss.algebra.shapes import match_linear, match_power_sum, match_product, match_separable
from symloss.algebra.shapes.coefficients import vanishes
from symloss.algebra.tidy import cleaned, normal_form, tidy
from symloss.errors import SymlossError
from symloss.geometry.risk import Risk
from symloss.nodes import (
    CHOICES,
    Argmax,
    Binder,
    Crossing,
    Indicator,
    Maximum,
    MaxOver,
    Minimum,
    MinOver,
    N,
    Named,
    Optimum,
    P,
    Q,
    Root,
    RunningSum,
    Share,
    Stack,
    SumOver,
    V,
    X,
    contains,
    depends_on,
    derivative,
    differential,
    gradient,
    is_vector,
    piecewise,
    substitute,
    unnamed,
    write_out,
)
from symloss.nodes.restated import paraphrased
from symloss.nodes.solving.curvature import has_kinks

_ENTRY = Symbol("entry_", positive=True)
_LEVEL = Symbol("level_", real=True)
_DEPTH = Symbol("depth_", nonnegative=True)
_RISE = Symbol("rise_", real=True)
_HIGHEST_SPLIT_POWER = 12
"""A higher power keeps its scale inside, or each factor would be too large to read or to hold."""


@dataclass(frozen=True)
class Conjugate:
    """Phi, and its gradient the inverse link, both in ``V``."""

    value: Expr
    point: Expr

    @property
    def loss(self) -> Expr:
        """The Fenchel-Young loss. Huge scores cancel before anything is added to them."""
        for top in Add.make_args(self.value):
            if isinstance(top, MaxOver) and not depends_on(offset := unnamed(top.body) - V, V):
                return self.value - top + offset - _from_top(V + offset)[1]
        return self.value - V


@lru_cache(maxsize=256)
def conjugate(risk: Risk) -> Conjugate:
    """Return the conjugate of ``risk``, from the first rule that applies, or in closed form."""
    expr = unnamed(risk.expr)
    first = next(found for rule in RULES if (found := rule(expr, risk.given)) is not None)
    other = _of_two_classes(expr, risk.given) if contains(first.point, Binder) else None
    return first if other is None or contains(other.point, Binder) else other


def _of_linear(expr: Expr, given: Given) -> Conjugate | None:
    slopes = match_linear(expr, given)
    if slopes is None:
        return None
    return Conjugate(cleaned(MaxOver(V + slopes), given), cleaned(Share(V + slopes), given))


def separable_conjugate(expr: Expr, given: Given) -> Conjugate | None:
    """Each entry is where its summand's slope meets one level, which makes the entries sum to 1."""
    shape = match_separable(expr, given)
    if shape is None or not shape.curved:
        return None
    summand = substitute(shape.summand, {P: _ENTRY})
    found = _of_summand(summand, expr, given)
    power = shape.sole.exponent if shape.sole else None
    if found is None and power is not None and not power.is_number:
        # The support may be sparse on one side of the exponent 1, and is full on the other.
        sides = (given.also(side) for side in (power > 1, power < 1))
        above, below = (_of_summand(summand, expr, side) for side in sides)
        if above and below:
            pairs = ((above.value, below.value), (above.point, below.point))
            return Conjugate(*(piecewise((a, power > 1), (b, True)) for a, b in pairs))
    return found


def _of_summand(summand: Expr, expr: Expr, given: Given) -> Conjugate | None:
    fall = _expanded(-derivative(summand, _ENTRY), given)
    ends = _range_of(fall, given)
    if ends is None:
        return None
    floor, ceiling = ends
    sparse = floor is not S.NegativeInfinity
    offset = _expanded(floor, given) if sparse else fall.as_independent(_ENTRY, as_Add=True)[0]
    rise = tidy(fall - offset, given)
    last = ceiling if ceiling is S.Infinity else tidy(ceiling - offset, given)
    lift = -Add(*(term for term in Add.make_args(offset) if not is_vector(term)))
    scores = V - offset - lift
    # Multiplied out, a slope may no longer show which function to undo first.
    whole = substitute(tidy(substitute(fall, {_ENTRY: P}), given), {P: _ENTRY}) - offset
    entry = _inverse(rise, _RISE, given) or _inverse(whole, _RISE, given)
    closed = None if entry is None else _closed_level(entry, scores, given)
    level, point = closed or _level_by_root(entry, rise, last, scores, sparse, given)
    if last is S.Infinity:
        # The slope has a pole at 1, which would magnify the rounding of a nearly certain q.
        return _attained(point, expr)
    # Each class adds (v - level) q + f(q) to the level, and that is f(q) - q f'(q).
    excess = _expanded(summand + _ENTRY * fall, given)
    # A multiple of q adds up to its coefficient.
    ratios = (term / _ENTRY for term in Add.make_args(excess))
    flat = Add(*(r for r in ratios if not is_vector(r) and not depends_on(r, _ENTRY)))
    rest = substitute(_expanded(excess - flat * _ENTRY, given), {_ENTRY: Named("q", point)})
    return Conjugate(level + tidy(lift + flat, given) + SumOver(rest), point)


def _inverse(curve: Expr, value: Expr, given: Given) -> Expr | None:
    """Return the entry at which ``curve`` has ``value``. Odds stand once, so they may overflow."""
    entry = invert(curve, _ENTRY, value, given)
    if entry is None:
        return None
    odds, whole = fraction(entry)
    return 1 / (1 + (whole - odds) / odds) if odds in Add.make_args(whole) and odds != 1 else entry


def _attained(point: Expr, expr: Expr) -> Conjugate:
    """Return the conjugate of the risk ``expr`` from the point that attains it."""
    q, (top, below) = Named("q", point), _from_top(V)
    # A masked class has no weight, and adds nothing.
    gain = paraphrased(piecewise((below * q, q > 0), (0, True)), below * q)
    return Conjugate(top + SumOver(gain) + substitute(expr, {P: q}), point)


def _expanded(expr: Expr, given: Given) -> Expr:
    return substitute(normal_form(substitute(expr, {_ENTRY: P}), given), {P: _ENTRY})


def _range_of(curve: Expr, given: Given) -> tuple[Expr, Expr] | None:
    """Return the limits at 0 and 1 of a smooth curve that is proved to increase between them."""
    if contains(curve, *CHOICES):
        return None
    if not is_positive(derivative(curve, _ENTRY), given.also(_ENTRY < 1)):
        return None
    ends = []
    for near, infinity in ((_ENTRY, S.NegativeInfinity), (1 - _ENTRY, S.Infinity)):
        try:
            end = limit_from_above(substitute(curve, {_ENTRY: near}), _ENTRY, given)
        except SymlossError:
            return None
        unbounded = end.has(S.Infinity, S.NegativeInfinity)
        if end.has(S.NaN, S.ComplexInfinity) or (unbounded and contains(end, Piecewise, Stack)):
            return None  # It is finite for some parameters or classes only.
        ends.append(infinity if unbounded else end)
    return ends[0], ends[1]


def _closed_level(entry: Expr, scores: Expr, given: Given) -> tuple[Expr, Expr] | None:
    """Find the level at which the entries sum to 1, if they are exponential or linear in it."""
    slope = tidy(derivative(entry, _RISE), given)
    rate = tidy(slope / entry, given)
    if not depends_on(rate, _RISE) and not is_vector(rate):
        weights = cleaned(substitute(entry, {_RISE: scores}), given)
        return log(SumOver(weights)) / rate, weights / SumOver(weights)
    if depends_on(slope, _RISE):
        return None
    # The true level is the largest of those that the k highest scores would need by themselves.
    top, below = _from_top(scores)
    needed = (RunningSum(slope * below, -below) - 1) / RunningSum(slope, -below)
    level = Named("tau", MaxOver(needed))
    return top + level, slope * Maximum(0, below - level)


def _level_by_root(
    entry: Expr | None, rise: Expr, last: Expr, scores: Expr, sparse: bool, given: Given
) -> tuple[Expr, Expr]:
    top, below = _from_top(scores)
    height = below + _LEVEL
    scale, shape = rise.as_coeff_Mul()
    if shape.is_Pow and shape.exp.is_Rational and abs(shape.exp) * _HIGHEST_SPLIT_POWER < 1:
        entry, height = _inverse(rise / abs(scale), _RISE, given), height / abs(scale)
    if entry is None:
        entries = Root(_ENTRY, rise - height, 0, 1)
    else:
        entries = (
            on_positive_part(entry, _RISE, height) if sparse else substitute(entry, {_RISE: height})
        )
    entries = Named("q", entries)
    # The highest score's entry lies between 1/n and 1.
    ends = (tidy(substitute(rise, {_ENTRY: 1 / N}), given), last)
    lower, upper = (MinOver(end - below) if is_vector(end) else end for end in ends)
    surplus = SumOver(entries) - 1
    if last is S.Infinity:
        # The highest entry may be within rounding of 1, so what it lacks is solved for itself.
        lacks = _lacking(rise, Named("h", Indicator(below) * below + _LEVEL), sparse, given)
        share = Share(below)
        surplus = paraphrased(SumOver((1 - share) * entries - share * lacks), surplus)
    depth = Named("mu", Crossing(_LEVEL, surplus, lower, upper))
    return top - depth, substitute(entries, {_LEVEL: depth})


def _lacking(rise: Expr, height: Expr, sparse: bool, given: Given) -> Expr:
    """Return 1 minus the entry at which ``rise`` reaches ``height``."""
    mirrored = -substitute(rise, {_ENTRY: 1 - _ENTRY})
    lack = _inverse(mirrored, -_RISE, given)
    if lack is None:
        return Root(_ENTRY, mirrored + height, 0, 1)
    return substitute(lack, {_RISE: Maximum(0, height) if sparse else height})


def _from_top(scores: Expr, linear: Expr = S.Zero) -> tuple[Expr, Expr]:
    """Return the highest score, and the scores less that: huge scores then lose no digits."""
    scores, lift = (scores + linear, S.Zero) if is_vector(linear) else (scores, linear)
    # A sum is rounded once, so that the highest score less itself is exactly 0.
    whole = paraphrased(scores, scores) if scores.is_Add else scores
    return MaxOver(whole) + lift, Named("z", whole - MaxOver(whole))


def _of_power_sum(expr: Expr, given: Given) -> Conjugate | None:
    """The direction of q is a power of the scores' gap to one level, which makes its norm 1."""
    shape = match_power_sum(expr, given)
    if shape is None or not is_positive(shape.weights, given):
        return None
    power, weights = shape.exponent, shape.weights
    top, below = _from_top(V, shape.linear)
    if is_proved((power < 0) & (shape.scale > 0), given):
        gap = (_DEPTH - below) / (shape.scale * weights)
        norm = SumOver(weights * gap ** tidy(power / (power - 1), given))
        return _from_vertex(Root(_DEPTH, norm - 1, 0, S.Infinity), weights, power, top, below)
    if is_proved((power > 1) & (shape.scale < 0), given):
        side, gap = -1, Maximum(0, below + _ENTRY) / -shape.scale
        reach = -shape.scale * weights ** (1 / power)
        upper = MinOver(reach - below) if is_vector(reach) else reach
    elif is_proved((power > 0) & (power < 1) & (shape.scale > 0), given):
        side, gap, upper = 1, (_ENTRY - below) / shape.scale, S.Infinity
    else:
        return None
    norm = SumOver(weights * (gap / weights) ** tidy(power / (power - 1), given))
    level = Crossing(_ENTRY, side * (1 - norm), 0, upper)
    direction = Named("u", substitute((gap / weights) ** (1 / (power - 1)), {_ENTRY: level}))
    return Conjugate(top + side * level, direction / SumOver(direction))


def _of_product(expr: Expr, given: Given) -> Conjugate | None:
    """A Cobb-Douglas product is the power sum of exponent 0."""
    shape = match_product(expr, given)
    if shape is None or not is_positive(shape.exponents, given):
        return None
    weights = shape.exponents
    if not (vanishes(SumOver(weights) - 1, given) and is_positive(shape.scale, given)):
        return None
    top, below = _from_top(V, shape.linear)
    surplus = SumOver(weights * log((_DEPTH - below) / weights)) - log(shape.scale)
    return _from_vertex(Crossing(_DEPTH, surplus, 0, shape.scale), weights, S.Zero, top, below)


def _from_vertex(level: Expr, weights: Expr, power: Expr, top: Expr, below: Expr) -> Conjugate:
    """Finish for a mean that is 0 on every face. If the level is 0, the top class takes all."""
    weights, rate = (weights if is_vector(weights) else 1), 1 / (1 - power)
    inside, plain = ((weights * top_gap / (level - below)) ** rate for top_gap in (level, 1))
    scaled, cases = (piecewise((u, level > 0), (Indicator(below), True)) for u in (inside, plain))
    direction = Named("u", paraphrased(scaled, plain if isinstance(level, Crossing) else cases))
    return Conjugate(top + level, direction / SumOver(direction))


def _of_two_classes(expr: Expr, given: Given) -> Conjugate | None:
    """Each probability is where the slope of the risk meets the difference of the scores."""
    if given.n != 2 or contains(expr, Binder):
        return None
    written = write_out(expr, 2)
    lead = Named("d", V.at(2) - V.at(1))
    # Solving for each, rather than taking one from 1, keeps the digits of the smaller.
    point = Stack(
        _lone_entry(written, Stack(_ENTRY, 1 - _ENTRY), -lead, given),
        _lone_entry(written, Stack(1 - _ENTRY, _ENTRY), lead, given),
    )
    if contains(written, *KINKS):
        # Where the risk is straight, each root is the least of many, and they may not sum to 1.
        point = Named("u", point) / SumOver(Named("u", point))
    return _attained(point, expr)


def _lone_entry(written: Expr, point: Expr, lead: Expr, given: Given) -> Expr:
    along = {P: derivative(point, _ENTRY)}
    fall = substitute(tidy(-differential(written, along), given), {P: point})
    ends = _range_of(fall, given)
    entry = ends and _inverse(fall, Maximum(ends[0], Minimum(ends[1], lead)), given)
    return Root(_ENTRY, fall - lead, 0, 1) if entry is None else tidy(entry, given)


def _of_antipolar(expr: Expr, given: Given) -> Conjugate | None:
    """For an antipolar's program, Phi is the least t at which the first risk at t - v is 1.

    The definition keeps more digits in tiny entries, but is very slow if that risk has kinks.
    """
    scale, program = (1 / expr).as_independent(P, as_Add=False)
    if not isinstance(program, Optimum) or program.cost != P:
        return None
    q, objective, _, _ = program.opened()
    if depends_on(objective, P) or contains(objective, Binder) or not has_kinks(objective):
        return None
    risk = scale * homogenised(substitute(objective, {q: P}), given)
    top, below = _from_top(V)
    depth = Named("mu", Root(_ENTRY, substitute(risk, {X: _ENTRY - below}) - 1, 0, S.Infinity))
    loss = Named("u", Maximum(0, substitute(gradient(risk, X), {X: depth - below})))
    return Conjugate(top + depth, piecewise((Share(V), depth <= 0), (loss / SumOver(loss), True)))


def _by_definition(expr: Expr, given: Given) -> Conjugate:
    top, below = _from_top(V)
    program = (Q, SumOver(below * Q) + substitute(expr, {P: Q}), S.One, given.n or N)
    return Conjugate(top + Optimum(*program), Argmax(*program))


RULES: tuple[Callable[[Expr, Given], Conjugate | None], ...] = (
    _of_linear,
    separable_conjugate,
    _of_power_sum,
    _of_product,
    _of_two_classes,
    _of_antipolar,
    _by_definition,
)
