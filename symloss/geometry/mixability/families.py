"""The sharpness of the risks for which it is a theorem, at every number of classes."""

from __future__ import annotations

from itertools import combinations

from sympy import Abs, Add, Expr, Piecewise, S, Symbol, expand, log, oo, powsimp, sign

from symloss.algebra.decide import Signs, decided, is_nonnegative, is_positive, is_proved, signs_of
from symloss.algebra.given import Given, parameters_of, vector_parameters_of
from symloss.algebra.shapes import match_power_sum, match_product, match_separable
from symloss.algebra.tidy import tidy, undominated
from symloss.geometry.concavity.proving.curves import Arc, factors_of, roots_of
from symloss.geometry.concavity.proving.domain import is_smooth
from symloss.geometry.concavity.proving.inquiry import Inquiry
from symloss.geometry.concavity.searching.landscape import is_symmetric
from symloss.geometry.concavity.structure import is_affine, leaves, replaced, split_fixed
from symloss.geometry.mixability.lines import (
    curve_between,
    has_monotone_bend,
    sharpness_of_curve,
    sharpness_of_summand,
)
from symloss.geometry.mixability.scan import SHARE
from symloss.nodes import (
    INDEX,
    Maximum,
    MaxOver,
    N,
    Node,
    P,
    Root,
    SumOver,
    Within,
    contains,
    cumulative,
    depends_on,
    derivative,
    differential,
    is_finite,
    is_vector,
    substitute,
    write_out,
)

_ODDS = Symbol("odds_", positive=True)
_PLACE = Symbol("place_", positive=True)
_MOST_PAIRED_CLASSES = 12


def of_linear_risk(expr: Expr, given: Given) -> Expr | None:
    return S.Zero if is_affine(expr) else None


def of_product(expr: Expr, given: Given) -> Expr | None:
    """A power of one probability, between 0 and 1, bends without bound as that falls to 0."""
    shape = match_product(expr, given)
    if shape is None or signs_of(shape.scale, given) not in Signs.NONZERO:
        return None
    return oo if is_proved((shape.exponents > 0) & (shape.exponents < 1), given) else None


def of_power_mean(expr: Expr, given: Given) -> Expr | None:
    """In the variables ``p**a / sum(p**a)``, a power mean bends as a sum of powers does."""
    shape = match_power_sum(expr, given)
    if shape is None:
        return None
    a = shape.exponent
    if shape.weights != 1:
        is_steep = (a > 0) & (a < 1) & (shape.scale > 0) & (shape.weights > 0)
        return oo if is_proved(is_steep, given) else None
    return _scaled_peak(shape.scale * (1 - a), (a - 1) / a, given)


def of_sum_of_powers(expr: Expr, given: Given) -> Expr | None:
    shape = match_separable(expr, given)
    term = shape.sole if shape else None
    if term is None or term.exponent is None or is_vector(term.weights) or is_vector(term.exponent):
        return None
    a = term.exponent
    return _scaled_peak(term.weights * a * (1 - a), a - 1, given)


def of_weighted_entropy(expr: Expr, given: Given) -> Expr | None:
    """The eigenvalues interlace the weights, and tend to each as its class becomes rare."""
    shape = match_separable(expr, given)
    term = shape.sole if shape else None
    if term is None or term.kernel != P * log(P) or not is_nonnegative(-term.weights, given):
        return None
    return MaxOver(-term.weights)


def _scaled_peak(scale: Expr, power: Expr, given: Given) -> Expr | None:
    """Return ``scale`` times the supremum of ``t (1 - t)**power + (1 - t) t**power``.

    That is the sharpness on an edge, and by Cauchy-Schwarz merging two classes never lowers it.
    The peak is at t = 1/2 for powers up to 3. Beyond, Descartes' rule gives one below 1/2.
    """
    scale, power = tidy(scale, given), tidy(power, given)
    if not is_nonnegative(scale, given):
        return None
    residual = power * _ODDS - 1 - power * _ODDS ** (power - 1) + _ODDS**power
    arc = Arc.between(residual, _ODDS, S.Zero, S.One, Inquiry(given))
    factors = factors_of(residual) if power.is_Integer else []
    radicals = (root for factor in factors for root in roots_of(factor, arc) if 0 < root < 1)
    odds = next(radicals, Root(_ODDS, residual, 0, 1))
    peaks = [(oo, power < 0), (scale * 2**-power, power <= 3)]
    if not is_positive(scale, given.also(power < 0)):
        peaks.insert(0, (S.Zero, (power < 0) & (scale <= 0)))
    peaks.append((scale * (odds + odds**power) / (1 + odds) ** (power + 1), S.true))
    return Piecewise(*((peak, decided(test, given)) for peak, test in peaks))


def of_quadratic(expr: Expr, given: Given) -> Expr | None:
    """A quadratic is sharpest at the middle of an edge.

    The least Fisher length of a move is its 1-norm, and moves along edges are that ball's corners.
    """
    if given.n is not None and given.n <= _MOST_PAIRED_CLASSES:
        return _over_edges(write_out(expr, given.n), given)
    shape = match_separable(expr, given)
    if shape is None or any(term.exponent != 2 for term in shape.curved):
        return None
    weights = -Add(*(term.weights for term in shape.curved))
    if vector_parameters_of(weights) or contains(weights, Node, Piecewise, Abs, sign):
        return None
    curve = substitute(weights, {INDEX: _PLACE})
    if not is_smooth(curve, (_PLACE,), Inquiry(given.also(_PLACE >= 1))):
        return None  # Across a pole, a slope of one sign does not make it monotone.
    slope = derivative(curve, _PLACE)
    for side, heaviest in ((1, (N, N - 1)), (-1, (S.One, S(2)))):
        if is_nonnegative(side * slope, given.also(_PLACE >= 1)):
            return given.sized(Add(*(substitute(weights, {INDEX: k}) for k in heaviest))) / 2
    return None


def _over_edges(written: Expr, given: Given) -> Expr | None:
    p = P.coordinates(given.fixed_n)
    if not written.is_polynomial(*p):
        return None
    bends = []
    for first, second in combinations(p, 2):
        along = {first: S.One, second: S.NegativeOne}
        bends.append(-differential(differential(written, along), along) / 4)
        if depends_on(bends[-1], P):
            return None
    return Maximum(*undominated(dict.fromkeys(tidy(bend, given) for bend in bends), given))


def of_terms_with_one_peak(expr: Expr, given: Given) -> Expr | None:
    """A sum is exactly as sharp as its terms together, if all peak at the middle of an edge."""
    terms = [term for term in Add.make_args(expr) if not is_affine(term)]
    if len(terms) < 2 or not is_symmetric(expr) or not parameters_of(expr):
        return None
    total, rules = S.Zero, (of_power_mean, of_sum_of_powers, of_weighted_entropy)
    for term in terms:
        found = (rule(term, given) for rule in rules)
        peak = next((peak for peak in found if peak is not None), None)
        if peak is None or peak == oo:
            return None
        curve = curve_between(term, given, {0}, {1})
        middle = -substitute(derivative(derivative(curve, SHARE), SHARE), {SHARE: S.Half}) / 4
        if not is_finite(middle) or tidy(powsimp(expand(middle - peak)), given) != 0:
            return None
        total += peak
    return total


def of_alike_classes(expr: Expr, given: Given) -> Expr | None:
    """For ``sum(f(p))`` the eigenvalues interlace the values of ``-p f''(p)``.

    If those rise with p, merging classes never lowers the largest; if they fall, it tends to
    their limit at 0. Either way, the sharpness is that of an edge.
    """
    if (summand := _shared_summand(expr, given)) is None:
        return None
    if not has_monotone_bend(summand, given):
        return None
    return _on_an_edge(summand, given)


def of_two_sharpest_classes(expr: Expr, given: Given) -> Expr | None:
    """By the same interlacing, the greatest ``-p f''(p)`` is the sharpness if two classes reach it.

    They can if it is reached by p = 1/2, and a third class takes the rest.
    """
    if given.n == 2 or (summand := _shared_summand(expr, given)) is None:
        return None
    peak = sharpness_of_summand(summand, given)
    if peak is None or given.n:
        return peak
    edge = _on_an_edge(summand, given)
    return None if edge is None else Piecewise((peak, N > 2), (edge, True))


def _shared_summand(expr: Expr, given: Given) -> Expr | None:
    """Return f at ``SHARE``, if the risk is ``sum(f(p))`` but for a linear part."""
    shape = match_separable(expr, given)
    if shape is None:
        return None
    summand = substitute(Add(*(term.weights * term.kernel for term in shape.curved)), {P: SHARE})
    return None if is_vector(summand) else summand


def _on_an_edge(summand: Expr, given: Given) -> Expr | None:
    return sharpness_of_curve(summand + substitute(summand, {SHARE: 1 - SHARE}), given)


def of_thresholds(expr: Expr, given: Given) -> Expr | None:
    """A sum of one two-class risk over the n - 1 cumulative probabilities is n - 1 times as sharp.

    Merging classes loses Fisher information, and on the edge from first to last class none is lost.
    """
    curve = S.Zero
    for scale, part in map(split_fixed, Add.make_args(expr)):
        body = part.body if isinstance(part, SumOver) else part
        if isinstance(body, Within) and body.args[1:] == (1, given.sized(N - 1)):
            body = body.args[0]
        if isinstance(part, SumOver) and leaves(body) == (cumulative(P),):
            curve += scale * replaced(body, {cumulative(P): SHARE})
        elif not is_affine(part):
            return None
    found = None if is_vector(curve) else sharpness_of_curve(curve, given)
    return found if found in (None, oo) else given.sized(N - 1) * found


RULES = (
    of_linear_risk,
    of_product,
    of_power_mean,
    of_sum_of_powers,
    of_weighted_entropy,
    of_thresholds,
    of_quadratic,
    of_terms_with_one_peak,
    of_alike_classes,
    of_two_sharpest_classes,
)
