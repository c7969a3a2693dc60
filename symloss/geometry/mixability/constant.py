"""Find the sharpness by a theorem, or else on a line that a global search cannot beat."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations, product
from math import inf, isclose
from typing import Any

from sympy import And, Expr, Float, Integer, Piecewise, S, Symbol, factor, oo, radsimp
from sympy.logic.boolalg import Boolean

from symloss.algebra.decide import at_sample, is_positive, is_proved, sample_parameters
from symloss.algebra.decide.samples import samples_near_ends
from symloss.algebra.given import Given, parameters_of
from symloss.algebra.terms import HIGHEST_DEGREE, dense_degree, size
from symloss.algebra.tidy import tidy, undominated
from symloss.errors import SymlossError
from symloss.geometry.concavity.proving.conditions import simplified
from symloss.geometry.concavity.searching.landscape import (
    Landscape,
    block_sizes,
    is_symmetric,
)
from symloss.geometry.concavity.searching.refutation import class_counts
from symloss.geometry.mixability.families import RULES
from symloss.geometry.mixability.lines import (
    curve_between,
    has_corner,
    has_steep_antipolar,
    highest_seen,
    is_unbounded,
    line_from_vertex,
    sharpness_across,
    sharpness_of_curve,
)
from symloss.geometry.mixability.survey import (
    TOLERANCE,
    Summit,
    beyond_floor,
    has_kink,
    highest_summit,
    levels_of,
    summit_of,
)
from symloss.geometry.risk import Origin, Risk
from symloss.nodes import (
    Aggregate,
    Binder,
    Maximum,
    N,
    Vector,
    contains,
    depends_on,
    evaluate,
    unnamed,
)
from symloss.nodes.unsolved import settled_value

DIGITS = 8
"""The digits of a constant that only a search in several dimensions can find."""

_MOST_CLASSES_SINGLED_OUT = 6
_MOST_SYMBOLIC_CLASSES = 200
_LARGEST_RATIONALISED = 60
_GROWTH = 1000
_FAR = 1000


def mixability(risk: Risk) -> Expr:
    """Return the largest eta for which the loss is eta-mixable: 0 if none, oo if it is linear."""
    if _is_steep_by_origin(risk):
        return S.Zero
    return _reciprocal(_sharpness(risk.given.sized(unnamed(risk.expr)), risk.given), risk.given)


def depends_on_classes(constant: Expr) -> bool:
    """Say whether a constant needs the number of classes to have a value."""
    return depends_on(constant, N) or contains(constant, Aggregate)


def _is_steep_by_origin(risk: Risk) -> bool:
    """An antipolar is easier to judge from the risk that it came from, than from its roots."""
    match risk.origin:
        case Origin("antipolar", (part,)):
            given, expr = risk.given, risk.given.sized(unnamed(part.expr))
            if contains(expr, Binder) or not (is_symmetric(expr) or given.n == 2):
                return False
            return any(has_steep_antipolar(line, given) for line in _vertex_lines(expr, given))
        case Origin("combination", parts, weights):
            pairs = zip(parts, weights, strict=True)
            return any(is_positive(w, risk.given) and _is_steep_by_origin(p) for p, w in pairs)
        case Origin("normalised" | "shifted", (part,)):
            return _is_steep_by_origin(part)
    return False


def _reciprocal(sharpness: Expr, given: Given) -> Expr:
    if isinstance(sharpness, Piecewise):
        pieces, left = [], given
        for piece, test in sharpness.args:
            pieces.append((_reciprocal(piece, given), _solved(test, left)))
            left = left.also(~test)
        return Piecewise(*pieces)
    if sharpness in (S.Zero, oo) or contains(sharpness, Binder, Float):
        return oo if sharpness == 0 else 1 / sharpness
    if sharpness.is_rational_function() and dense_degree(sharpness) <= HIGHEST_DEGREE:
        sharpness = min(sharpness, factor(sharpness), key=size)
    found = tidy(1 / sharpness, given)
    if found.is_algebraic and found.is_number and size(found) <= _LARGEST_RATIONALISED:
        return min(found, radsimp(found.expand()).expand(), key=size)
    return found


def _solved(test: Boolean, given: Given) -> Boolean:
    if test is S.true:
        return test
    parts = And.make_args(simplified(test & given.condition, given.n))
    return And(*(part for part in parts if not is_proved(part, given)))


@lru_cache(maxsize=128)
def _sharpness(expr: Expr, given: Given) -> Expr:
    for rule in RULES:
        if (found := rule(expr, given)) is not None:
            return found
    if given.n is None or parameters_of(expr):
        return _with_symbols(expr, given)
    landscape = Landscape(expr, {}, block_sizes(expr, given.n))
    if has_kink(landscape) or _has_steep_face(expr, given):
        return oo
    seen = _highest_on_lines(expr, given)
    # With two classes the one line is everything. With more, floats have to see the rest.
    if given.n > 2 and landscape.overflows:
        raise _undecided("its formula overflows in floats", seen)
    landscape, summit = highest_summit(expr, given.n)
    for found in _through_summit(landscape, summit, given):
        if found is not None and max(summit.sharpness, seen) <= _as_float(found) * (1 + TOLERANCE):
            return found
    return _numeric(landscape, summit, seen)


def _highest_on_lines(expr: Expr, given: Given) -> float:
    """Return a sharpness that is attained, perhaps nearer the boundary than the search goes."""
    return max(map(highest_seen, _vertex_lines(expr, given)))


def _through_summit(landscape: Landscape, summit: Summit, given: Given) -> Iterator[Expr | None]:
    """Yield the exact sharpness on the simple paths that the summit seems to lie on."""
    pairs = [({0}, {1})] if landscape.n == 2 else summit.groups(landscape)
    for are_rare, groups in product((False, True), pairs):
        curve = curve_between(landscape.expr, given, *groups, are_rare=are_rare)
        yield sharpness_of_curve(curve, given)
    heavy, light = levels_of(landscape, summit)
    if is_symmetric(landscape.expr) and heavy > 1 and light > 0:
        yield sharpness_across(landscape.expr, given, heavy, light)
    for line in _vertex_lines(landscape.expr, given):
        if highest_seen(line) > summit.sharpness * (1 + TOLERANCE):
            yield sharpness_of_curve(line, given)


def _as_float(number: Expr) -> float:
    return float(settled_value(number, 2, 53))


def _has_steep_face(expr: Expr, given: Given) -> bool:
    lines = _vertex_lines(expr, given)
    return any(is_unbounded(line, given) or has_corner(line, given) for line in lines)


def _vertex_lines(expr: Expr, given: Given) -> Iterator[Expr]:
    """Yield the risk on lines from the middle of a face to the opposite vertex."""
    if is_symmetric(expr):
        yield line_from_vertex(expr, given)
        return
    classes = set(range(given.n or 0))
    for k in range(min(len(classes), _MOST_CLASSES_SINGLED_OUT)):
        yield curve_between(expr, given, {k}, classes - {k})


def _with_symbols(expr: Expr, given: Given) -> Expr:
    """Take the sharpest edge, unless the search beats it at a sample of the symbols."""
    has_others = not is_symmetric(expr) and (given.n or inf) <= _MOST_CLASSES_SINGLED_OUT
    edges = combinations(range(given.fixed_n if has_others else 2), 2)
    heights = [sharpness_of_curve(curve_between(expr, given, {j}, {k}), given) for j, k in edges]
    known = dict.fromkeys(height for height in heights if height is not None)
    found = oo if oo in known else Maximum(*undominated(known, given)) if known else None
    if found == oo or (found is not None and given.n == 2):
        return found
    counts = [n for n in class_counts(expr, given) if n <= _MOST_SYMBOLIC_CLASSES]
    if found is not None and all(
        _is_unbeaten(found, expr, Given(n, given.condition), on_lines=n == counts[0])
        for n in counts
    ):
        return found
    if _has_steep_face(expr, given) or _has_kink_at_every_count(expr, given):
        return oo
    names = [symbol.name for symbol in (*([] if given.n else [N]), *parameters_of(expr))]
    raise SymlossError(
        f"No formula in {', '.join(names)} was found for the mixability constant of this loss. "
        f"Give values first, as in .subs({names[0]}=...)."
    )


def _has_kink_at_every_count(expr: Expr, given: Given) -> bool:
    landscapes = (Landscape(expr, {}, block_sizes(expr, n)) for n in class_counts(expr, given))
    return not parameters_of(expr) and all(map(has_kink, landscapes))


def _is_unbeaten(sharpness: Expr, expr: Expr, given: Given, *, on_lines: bool) -> bool:
    n = given.n or 2
    samples = sample_parameters(expr, given, 3)
    for values in (*samples, *_far_samples(samples[:1], given), *samples_near_ends(expr, given)):
        landscape = Landscape(expr, values, block_sizes(expr, n))
        bound = evaluate(sharpness, values, n).item() * (1 + TOLERANCE)
        if landscape.overflows and values not in samples:
            continue  # Floats can tell nothing so far out.
        if (
            has_kink(landscape)
            or landscape.overflows
            or not summit_of(landscape).sharpness <= bound
        ):
            return False
        if on_lines and values is samples[0]:
            member = given.sized(at_sample(expr, values))
            if _highest_on_lines(member, Given(n)) > bound:
                return False
    return bool(samples)


def _far_samples(samples: list[dict[Symbol, Any]], given: Given) -> Iterator[dict[Symbol, Any]]:
    """Yield the samples with one scalar made far larger or smaller, where that is allowed."""
    for values, scale in product(samples, (Integer(_FAR), 1 / Integer(_FAR))):
        for symbol in (symbol for symbol in values if not isinstance(symbol, Vector)):
            far = values | {symbol: values[symbol] * scale}
            if is_proved(at_sample(given.condition, far), Given(given.n)):
                yield far


def _numeric(landscape: Landscape, rough: Summit, seen: float) -> Expr:
    # A search that moves only some of the classes can show no more than a bound, or a blow-up.
    finer = [summit_of(landscape, polished=True)] if landscape.is_whole else []
    summit = max([rough, *finer], key=lambda found: found.sharpness)
    first, previous, last = beyond_floor(landscape, summit)
    if last > _GROWTH * previous > _GROWTH**2 * first > _GROWTH**3 * summit.sharpness > 0:
        return oo
    settled = isclose(previous, last, rel_tol=0.1**DIGITS / 10) and last > 0
    # A summit that rises as it is polished may be a singular point, as at the tip of a cone.
    steady = all(isclose(found.sharpness, last, rel_tol=1e-2) for found in (rough, summit))
    highest = max(summit.sharpness, last)
    if settled and landscape.is_whole and steady and seen <= highest * (1 + TOLERANCE):
        return Float(highest, DIGITS)
    raise _undecided("the search for its sharpest point does not settle", max(highest, seen))


def _undecided(reason: str, highest: float) -> SymlossError:
    bound = f" The constant is at most {1 / highest:.3g}." if highest > 0 else ""
    return SymlossError(f"The mixability constant of this risk cannot be decided: {reason}.{bound}")
