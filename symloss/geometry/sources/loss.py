"""The risk of a given loss, which must be proper."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import mpmath
import numpy as np
from sympy import Abs, Add, Expr, Piecewise, Rational, S, piecewise_fold, sign
from sympy.core.relational import Relational

from symloss.algebra.decide import sign_of
from symloss.algebra.given import Given
from symloss.algebra.kinks import NOT_CONTINUOUS
from symloss.algebra.terms import size
from symloss.algebra.tidy import cleaned, normal_form, tidy
from symloss.errors import ImproperLossError, NotConcaveError, SymlossError
from symloss.geometry.concavity.searching.features import approach, features_of
from symloss.geometry.concavity.searching.landscape import Landscape
from symloss.geometry.derive import loss_of, make_risk
from symloss.geometry.risk import Risk, Step
from symloss.geometry.sources.edge_cases import require_limits_on_boundary
from symloss.geometry.sources.probing import Point, Setting, beaten, settings
from symloss.nodes import (
    INDEX,
    Coordinate,
    Entry,
    ExtremeOver,
    Extremum,
    MaxOver,
    MinOver,
    N,
    P,
    RunningSum,
    Share,
    Stack,
    SumOver,
    Vector,
    contains,
    cumulative,
    depends_on,
    is_vector,
    mapped,
    subexpressions,
    substitute,
    symbols_of,
    write_entries,
    write_out,
)
from symloss.nodes.aggregates import OverClasses
from symloss.nodes.base import mixes_classes
from symloss.numeric.arithmetic import PRECISION_LOCK

_DIGITS = 80
_NEGLIGIBLE = 10.0**-60
_POINTS = 120
_MOST_TESTS = 6
_SLOPE_POINTS = 4
_MOST_SUSPECTS = 16
_MOST_CLASSES_BESIDE_KINKS = 100
_STEP_DIGITS = (2, 4, 8, 16, 28)
_DEPTHS = (20, 60, 200, 1000, 4000)
_FEW_CLASSES, _MOST_DIGITS_IN_ALL = 5, 60_000


def risk_of_loss(loss: Expr, typed: Expr, given: Given) -> Risk:
    """Return the Bayes risk of a loss vector in ``P``, or refuse it with a witness.

    ``typed`` is the same loss in ``CLOSED``, which keeps its cases for the boundary.
    """
    try:
        risk = make_risk(_expected(loss, given), given)
    except NotConcaveError as error:
        _refuse_if_beaten(loss, given, error.witness)
        raise ImproperLossError(f"The loss is not proper. {error}", error.witness) from None
    derived = loss_of(risk)
    _refuse_if_beaten(loss, risk.given)
    step = Step("The Bayes risk is the expected loss of the honest report.", "L", risk.expr)
    risk = replace(risk, steps=(step,))
    if not (is_gradient := _are_equal(loss, derived, risk.given)):
        for setting in settings(loss, risk.given, is_thorough=True):
            _refuse_pairs(loss, setting, _downhill_pairs(loss, derived, setting))
    if not (require_limits_on_boundary(typed, risk.given) and is_gradient):
        reason = f"{risk.properness.reason} A search found no report that beats the honest one."
        risk = replace(risk, properness=replace(risk.properness, status="checked", reason=reason))
    # Where it jumps, the given loss may break ties otherwise than by the mean.
    own = cleaned(loss, risk.given)
    is_better = size(own) < size(derived) and not _may_jump(loss, risk.given)
    return replace(risk, loss=own) if is_better else risk


def _may_jump(loss: Expr, given: Given) -> bool:
    """Say whether it has cases, or a kink and a divisor that could make one, as in ``|z|/z``."""
    powers = (node for node in subexpressions(loss) if node.is_Pow)
    divisors = (power.base for power in powers if not power.exp.is_positive)
    return contains(loss, sign, Piecewise, RunningSum) or (
        contains(loss, Abs, Extremum, ExtremeOver)
        and (contains(loss, *NOT_CONTINUOUS) or not all(sign_of(z, given) for z in divisors))
    )


def _expected(loss: Expr, given: Given) -> Expr:
    """Return the expected loss of the honest report."""
    expected = SumOver(P * loss)
    if given.n is not None and contains(loss, Stack):
        expected = write_out(expected, given.n)
        tests = {node for node in subexpressions(expected) if isinstance(node, Relational)}
        return tidy(piecewise_fold(expected) if len(tests) <= _MOST_TESTS else expected, given)
    forms = [expected, _with_order_swapped(expected, given)]
    expected = min((tidy(form, given) for form in forms), key=size)
    for share in (node for node in subexpressions(loss) if isinstance(node, Share)):
        side, score = share.args[0].as_coeff_Mul()
        extreme = (MaxOver if side > 0 else MinOver)(score)
        expected = normal_form(expected, given).xreplace({SumOver(score * share): extreme})
    return expected


def _with_order_swapped(expected: Expr, given: Given) -> Expr:
    """Sum over the outcome first, where the loss holds a running sum."""
    swaps = {
        SumOver(P * node): SumOver(node.body * RunningSum(P, -node.key))
        for node in subexpressions(normal_form(expected, given))
        if isinstance(node, RunningSum)
    }
    if not swaps:
        return expected
    heads = cumulative(P)
    by_heads = {RunningSum(P, -INDEX): 1 - heads + P, SumOver(INDEX * P): N + 1 - SumOver(heads)}
    return normal_form(normal_form(expected, given).xreplace(swaps).xreplace(by_heads), given)


def at_each_outcome(expr: Expr, outcome: Vector, given: Given) -> Expr:
    """Return the loss vector of a formula that holds the outcome as a one-hot vector.

    With two classes and no sum, p is the lone probability, and the outcome is the label 0 or 1.
    """
    if is_vector(expr):
        if given.n != 2:
            raise SymlossError("A loss in the label y and a bare p has two classes. Use p_y.")
        return Stack(*(Entry(substitute(expr, {outcome: label}), 2) for label in (0, 1)))

    def visit(node: Expr) -> Expr:
        if not depends_on(node, outcome):
            return node
        for switch in (outcome, cumulative(outcome)) if isinstance(node, SumOver) else ():
            if _is_entrywise_in(node.body, switch):
                cold, hot = (node.body.xreplace({switch: value}) for value in (S.Zero, S.One))
                change = hot - cold if switch == outcome else RunningSum(hot - cold, -INDEX)
                return SumOver(cold) + change
        if isinstance(node, OverClasses | Coordinate):
            raise SymlossError(
                "A one-hot y or cumsum(y) can stand in plain sums only. Write the loss with p_y."
            )
        return mapped(node, visit)

    return visit(expr)


def _is_entrywise_in(expr: Expr, switch: Expr) -> bool:
    """Say whether ``expr`` uses the outcome only through ``switch``, and entry by entry."""
    (outcome,) = symbols_of(switch) - {INDEX}
    if expr == switch or not depends_on(expr, outcome):
        return True
    is_plain = bool(expr.args) and not mixes_classes(expr)
    return is_plain and all(_is_entrywise_in(arg, switch) for arg in expr.args)


def _are_equal(first: Expr, second: Expr, given: Given) -> bool:
    gap = first - second
    if given.n is None or not contains(gap, Stack):
        return cleaned(tidy(gap, given), given) == 0
    p = P.coordinates(given.n)
    entries = (entry.xreplace({p[0]: 1 - Add(*p[1:])}) for entry in write_entries(gap, given.n))
    return all(tidy(entry, given) == 0 for entry in entries)


def _refuse_if_beaten(loss: Expr, given: Given, chord: tuple[Point, ...] = ()) -> None:
    """Try every pair of some simple points, and the ends of a chord against its midpoint."""
    for setting in settings(loss, given):
        points = _simple_points(setting.n)
        grid = np.array(points, dtype=float)
        expected = grid @ _vectors(loss, setting, grid).T  # Rows are truths, columns are reports.
        honest = expected.diagonal()[:, None]
        truths, reports = np.nonzero(honest - expected > 1e-9 * np.abs(honest))
        pairs = [(points[t], points[r]) for t, r in zip(truths[:8], reports[:8], strict=True)]
        # A witness in very many classes comes as runs of entries, and is of no use here.
        if chord and len(chord[0]) == setting.n and not isinstance(chord[0][0], tuple):
            middle = tuple((a + b) / 2 for a, b in zip(*chord, strict=True))
            pairs += [(tuple(end), middle) for end in chord]
        _refuse_pairs(loss, setting, pairs)


def _simple_points(n: int) -> list[Point]:
    """Return points inside the simplex, those with small denominators first."""
    chance = np.random.default_rng(0)
    tops = [4 + k if k < _POINTS // 2 else 2 ** (k % 12 + 2) for k in range(_POINTS)]
    count = min(_POINTS, 4 + 20_000 // n)
    weights = (chance.integers(1, top, n).tolist() for top in tops[:count])
    return list(dict.fromkeys(_normalised(w) for w in ([1] * n, *weights)))


def _normalised(weights: Any) -> Point:
    total = sum(weights)
    return tuple(Rational(weight, total) for weight in weights)


def _vectors(loss: Expr, setting: Setting, points: Any, *, precise: bool = False) -> Any:
    values = setting.at(loss, P, points, precise=precise)
    return np.broadcast_to(values if is_vector(loss) else values[..., None], np.shape(points))


def _downhill_pairs(loss: Expr, derived: Expr, setting: Setting) -> Iterator[tuple[Point, Point]]:
    """Where the loss is not the risk's gradient, it does too well under a truth close by."""
    reports = [*_simple_points(setting.n), *_beside_kinks(loss, setting)]
    grid = np.array(reports, dtype=float)
    own, wanted = (_vectors(e, setting, grid) for e in (loss, derived))
    suspects = np.flatnonzero(np.ptp(own - wanted, axis=1) > 1e-9 * np.abs(own).max(axis=1))
    # Floats miss a small gap, so a few plain points are tried to many digits in any case.
    plain = _simple_points(setting.n)[-_SLOPE_POINTS:]
    deep = _beside_faces(setting.n)
    for report in (*plain, *(reports[k] for k in suspects[:_MOST_SUSPECTS]), *deep):
        with PRECISION_LOCK, mpmath.workdps(_DIGITS + _depth(report)):
            own, wanted = (_vectors(e, setting, report, precise=True) for e in (loss, derived))
            gap = own - wanted
        low, high = int(np.argmin(gap)), int(np.argmax(gap))
        if gap[high] - gap[low] > _NEGLIGIBLE * (1 + abs(own[high]) + abs(own[low])):
            for step in (min(report[high], report[low]) / 10**digits for digits in _STEP_DIGITS):
                moves = {low: step, high: -step}
                yield tuple(q + moves.get(k, S.Zero) for k, q in enumerate(report)), report


def _beside_faces(n: int) -> Iterator[Point]:
    """Yield points with one very rare class, where a cap on an unbounded loss comes into play."""
    depths = (depth for depth in _DEPTHS if depth * n <= _MOST_DIGITS_IN_ALL)
    for depth, rare in product(depths, (0, n - 1) if n > _FEW_CLASSES else range(n)):
        others = _normalised([(k + 1) * (k != rare) for k in range(n)])
        share = Rational(1, 10**depth)
        yield tuple(share if k == rare else q * (1 - share) for k, q in enumerate(others))


def _depth(point: Point) -> int:
    """Return about how many zeros the least entry starts with."""
    least = min(point)
    return max(0, int((least.q.bit_length() - least.p.bit_length()) * math.log10(2)))


def _beside_kinks(loss: Expr, setting: Setting) -> Iterator[Point]:
    """Yield points on both sides of each kink, since a piece may be too narrow for a grid."""
    if setting.n > _MOST_CLASSES_BESIDE_KINKS:
        return
    landscape = Landscape(SumOver(P * loss), setting.values, (1,) * setting.n)
    chance = np.random.default_rng(0)
    for feature in (feature for feature in features_of(loss) if feature.is_kink):
        with np.errstate(all="ignore"):
            path, _ = approach(landscape, feature, landscape.spread(8, 2, chance), chance)
        for digits in (2, 5, 9):
            moved = path[-1] * np.exp(10.0 ** (1 - digits) * chance.normal(size=path[-1].shape))
            for point in moved / moved.sum(axis=1, keepdims=True):
                entries = [Rational(f"{entry:.{digits}g}") for entry in point]
                entries[point.argmax()] += 1 - sum(entries)
                yield from [tuple(entries)] if min(entries) > 0 else []


def _refuse_pairs(loss: Expr, setting: Setting, pairs: Any) -> None:
    """Raise at the first (truth, report) at which the report wins, to many digits."""
    for truth, report in pairs:
        depth = _depth(truth)
        with PRECISION_LOCK, mpmath.workdps(_DIGITS + depth):
            vectors = _vectors(loss, setting, [truth, report], precise=True)
            honest, other = vectors @ [mpmath.mpf(q.p) / q.q for q in truth]
            gain = honest - other
        if gain * 10**depth > _NEGLIGIBLE * (1 + abs(honest)):
            advice = (
                "Lower is better, so negate a score; or give from_risk a risk to get a proper loss."
            )
            raise beaten(truth, report, gain, f"{advice}{setting}")
