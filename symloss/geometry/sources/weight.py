"""The two-class risk whose second derivative is minus a given weight."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from sympy import Abs, Add, Basic, Expr, Mul, Piecewise, Poly, S, Symbol, expand, factor

from symloss.algebra.branches import exact_pieces
from symloss.algebra.decide import is_nonnegative, is_positive, sign_of
from symloss.algebra.given import Given, parameters_of
from symloss.algebra.limits import limit_or_nan
from symloss.algebra.line import AT, RealLine
from symloss.algebra.pieces import Piece
from symloss.algebra.terms import dense_degree, size
from symloss.algebra.tidy import tidy
from symloss.errors import SymlossError
from symloss.geometry.derive import loss_of, make_risk, standard_form
from symloss.geometry.risk import Origin, Properness, Risk, Step
from symloss.geometry.sources.beta_terms import without_beta_terms
from symloss.geometry.sources.integration import MAX_DEGREE, antiderivative, degree_of
from symloss.geometry.sources.probing import settings
from symloss.geometry.weight import LONE
from symloss.nodes import (
    P,
    Stack,
    is_finite,
    mapped,
    subexpressions,
    substitute,
    symbols_of,
    write_out,
)

_STEP = Symbol("step_", positive=True)
_MOST_PLAIN_TERMS = 8
_MOST_FACTORED = 300
_GRID = np.linspace(0, 1, 1010)[1:-1]  # A prime number of cells misses simple fractions.
_INSTEAD = "Give from_risk a risk whose second derivative is minus the weight."


def risk_of_weight(weight: Expr, given: Given) -> Risk:
    """Integrate a weight in p1 and p2 twice. The risk is 0 at each end where it is finite."""
    if not parameters_of(weight):
        _refuse_negative(weight, given)
    inside = given.also(LONE < 1)
    along = substitute(write_out(weight, 2), {P: Stack(1 - LONE, LONE)})
    along = _with_roots_split(along, inside)
    elementary, betas = without_beta_terms(along, inside)
    branches = exact_pieces(RealLine(given), elementary, LONE, AT)
    if branches is None:
        raise SymlossError(f"Cannot find where the weight changes branch. {_INSTEAD}")
    tests = [*(P.at(2) < branch.upper for branch in branches[:-1]), True]
    pieces, slopes = _joined_pieces(branches, inside)
    start, end = _end_heights(pieces[0], pieces[-1], inside)

    def by_cases(curves: Iterable[Expr]) -> Expr:
        forms = (_in_both_probabilities(curve, along, given) for curve in curves)
        return Piecewise(*zip(forms, tests, strict=True))

    expr = by_cases(curve - start * (1 - LONE) - end * LONE for curve in pieces)
    expr += P.at(1) * betas[0] + P.at(2) * betas[1]
    risk = _assessed(expr, weight, along, given)
    # Each partial loss is the tangent's height at one end.
    pairs = list(zip(pieces, slopes, strict=True))
    first = betas[0] + by_cases(curve - LONE * slope - start for curve, slope in pairs)
    second = betas[1] + by_cases(curve + (1 - LONE) * slope - end for curve, slope in pairs)
    is_better = any(map(_is_steep, pieces)) or size(Stack(first, second)) < size(loss_of(risk))
    rule = "Integrate the weight twice and negate it. The risk is 0 at each end where it is finite."
    steps = (Step(rule, "L", risk.expr),)
    loss = Stack(first, second) if is_better else None
    return replace(risk, loss=loss, origin=Origin("weight", (), (weight,)), steps=steps)


def _assessed(expr: Expr, weight: Expr, along: Expr, given: Given) -> Risk:
    """Return the risk with its verdict, which the weight's sign gives where it is known."""
    inside = given.also(LONE < 1)
    bases = (node.base for node in subexpressions(along) if node.is_Pow)
    if is_positive(along, inside) and all(sign_of(base, inside) for base in bases):
        verdict = Properness("proved", True, "the weight is positive")
        return Risk(standard_form(expr, given), given, verdict)
    try:
        risk = make_risk(expr, given)
    except SymlossError:
        _refuse_negative(weight, given)
        raise
    verdict = Properness("proved", risk.properness.strict, "the weight is not negative")
    return replace(risk, properness=verdict) if is_nonnegative(along, inside) else risk


def _refuse_negative(weight: Expr, given: Given) -> None:
    for setting in settings(weight, given):
        values = setting.at(weight, P, np.stack([1 - _GRID, _GRID], axis=-1))
        for k in np.flatnonzero(~(values >= -1e-12))[:1]:
            fault = "not real" if np.isnan(values[k]) else f"negative, {values[k]:.3g},"
            raise SymlossError(
                f"The weight is {fault} at p = {_GRID[k]:.3g}. A proper loss needs a weight "
                f"that is at least 0 all over (0, 1).{setting}"
            ) from None


def _with_roots_split(expr: Basic, inside: Given) -> Basic:
    """Write a root of a product or a quotient as a product of roots, where signs are known."""
    expr = mapped(expr, lambda arg: _with_roots_split(arg, inside))
    if not expr.is_Pow or expr.exp.is_Integer or not _is_plain(expr.base.as_numer_denom()[0]):
        return expr
    powers = factor(expr.base).as_powers_dict()
    signs = {base: sign_of(base, inside) for base in powers}
    may_be_negative = any(not signs[base] and not S(powers[base]).is_even for base in powers)
    if (len(powers) == 1 and 1 in powers.values()) or may_be_negative:
        return expr
    sizes = {base: sign * base if sign else Abs(base) for base, sign in signs.items()}
    return Mul(*(sizes[base] ** (power * expr.exp) for base, power in powers.items()))


def _is_plain(expr: Expr) -> bool:
    """Say whether ``expr`` is a polynomial that is small enough to factor."""
    return bool(expr.is_polynomial(LONE)) and degree_of(expr, LONE) <= MAX_DEGREE


def _joined_pieces(branches: list[Piece], inside: Given) -> tuple[list[Expr], list[Expr]]:
    """Return the risk and its slope on each piece, both continuous across the cuts."""
    pieces: list[Expr] = []
    slopes: list[Expr] = []
    for branch, start, end in branches:
        within = inside.also(start < LONE).also(end > LONE)
        _refuse_poles(branch, start, end, within)
        slope = -_integral(branch, within)
        piece = LONE * slope + _integral(LONE * branch, within)
        if pieces:
            rise, turn = (
                _beside(before, start, -1, inside) - _beside(after, start, 1, inside)
                for before, after in ((pieces[-1], piece), (slopes[-1], slope))
            )
            piece, slope = piece + rise + turn * (LONE - start), slope + turn
        pieces.append(piece)
        slopes.append(slope)
    return pieces, slopes


def _beside(curve: Expr, cut: Expr, side: int, inside: Given) -> Expr:
    """Return the limit at a cut from one side, which must be finite."""
    value = curve.subs(LONE, cut)
    powers = (node for node in subexpressions(value) if node.is_Pow)
    if is_finite(value) and all(power.base != 0 for power in powers):
        return value
    limit = limit_or_nan(curve.subs(LONE, cut + side * _STEP), _STEP, inside)
    if limit.has(S.NaN, Piecewise):
        raise SymlossError(
            f"Whether the loss is finite at p = {cut} depends on the parameters. Bound them in "
            f"where=: a power of abs(p - {cut}) needs an exponent above -1."
        )
    if not is_finite(limit):
        raise _pole()
    return limit


def _integral(function: Expr, within: Given) -> Expr:
    found = antiderivative(function, LONE, within)
    if found is None:
        hint = " It may help to give the parameters values, or signs in where=."
        raise SymlossError(
            "No elementary antiderivative of the weight was found: it has none, or is beyond the "
            f"rules, which stop at degree {MAX_DEGREE}. "
            f"{_INSTEAD}{hint * bool(symbols_of(function) - {LONE})}"
        )
    return found


def _refuse_poles(branch: Expr, start: Expr, end: Expr, inside: Given) -> None:
    """Raise if a polynomial denominator vanishes between two cuts, or may for some parameters."""
    for term in Add.make_args(branch):
        for base, power in term.as_powers_dict().items():
            is_pole = power.is_Rational and power <= -1 and base.has(LONE) and _is_plain(base)
            if not is_pole or sign_of(base, inside):
                continue
            curve = Poly(base, LONE)
            if not curve.domain.is_Numerical:
                zero = base.subs(LONE, P)
                raise SymlossError(f"The weight has a pole if {zero} = 0. Rule that out in where=.")
            ends = (start, end) if start.is_Rational and end.is_Rational else (0, 1)
            if curve.count_roots(*ends) > sum(curve.eval(cut) == 0 for cut in ends):
                raise _pole()


def _pole() -> SymlossError:
    return SymlossError(
        "The weight has a pole inside (0, 1), so the loss would be infinite. "
        "Poles can be only at 0 and 1."
    )


def _end_heights(first: Expr, last: Expr, inside: Given) -> list[Expr]:
    """Return the limits of the risk at 0 and at 1, with 0 in place of an infinite one."""
    heights = []
    for near_end in (first, last.subs(LONE, 1 - LONE)):
        height = limit_or_nan(expand(near_end, multinomial=False), LONE, inside)
        if height.has(S.NaN, Piecewise):
            raise SymlossError(
                "Whether the risk is finite at 0 and 1 depends on the parameters. Bound them in "
                "where=: near an end, the weight p^a needs a > -2."
            )
        heights.append(S.Zero if height.has(S.Infinity, S.NegativeInfinity) else height)
    return heights


def _in_both_probabilities(curve: Expr, weight: Expr, given: Given) -> Expr:
    """Write a function of the lone probability in p1 and p2, as briefly as may be."""
    p1, p2 = P.coordinates(2)
    if _is_steep(curve) and not _is_steep(mirrored := curve.subs(LONE, 1 - LONE)):
        return Poly(mirrored, LONE).as_expr(p1)
    if _is_steep(curve):
        both = Poly(Poly(curve, LONE).homogenize(p1).as_expr().subs(p1, p1 + LONE), LONE, p1)
        return both.as_expr(p2, p1)
    bases = (node.base for node in subexpressions(weight) if node.is_Pow and _is_plain(node.base))
    spellings = {LONE: p2, 1 - LONE: p1, LONE - 1: -p1}
    typed = {base.expand(): base for base in bases}

    def visit(node: Basic) -> Basic:
        return spellings[node] if node in spellings else mapped(typed.get(node, node), visit)

    return min((tidy(visit(form), given) for form in (curve, _gathered(curve))), key=size)


def _is_steep(curve: Expr) -> bool:
    """Say whether this is a polynomial that would cancel badly, unless put in Bernstein form."""
    return bool(curve.is_polynomial(LONE)) and Poly(curve, LONE).length() > _MOST_PLAIN_TERMS


def _gathered(curve: Expr) -> Expr:
    """Collect the rational coefficient of each logarithm or radical, and factor it."""
    groups: dict[Expr, Expr] = {}
    for term in Add.make_args(expand(curve, multinomial=False, deep=False, power_exp=False)):
        rational = special = S.One
        for base, power in term.as_powers_dict().items():
            if power.is_Rational and base.is_rational_function(LONE) and base.has(LONE):
                rational *= base ** (power // 1)
                special *= (base.expand() if _is_plain(base) else base) ** (power % 1)
            elif (base**power).has(LONE):
                special *= base**power
            else:
                rational *= base**power
        groups[special] = groups.get(special, S.Zero) + rational
    return Add(*(special * _factored(c) for special, c in groups.items()))


def _factored(scale: Expr) -> Expr:
    is_quick = size(scale) < _MOST_FACTORED and dense_degree(scale) <= 2 * MAX_DEGREE
    return factor(scale) if is_quick else scale
