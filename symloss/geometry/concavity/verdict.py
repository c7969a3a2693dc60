"""Prove that a risk is concave, or else search it, and say which was done."""

from __future__ import annotations

from fractions import Fraction
from functools import lru_cache
from itertools import groupby

from sympy import Eq, Expr, Or, Symbol
from sympy.logic.boolalg import Boolean

from symloss.algebra.decide import Range, decide, range_of, sample_parameters
from symloss.algebra.decide.facts import cases_of
from symloss.algebra.decide.samples import ends_of
from symloss.algebra.given import Given, in_words, parameters_of
from symloss.algebra.terms import size
from symloss.errors import SymlossError
from symloss.exact.conversions import to_fraction, to_rational
from symloss.geometry.concavity.proving.attempts import Attempt, attempt
from symloss.geometry.concavity.proving.conditions import Cell, cells_of, simplified, union_of
from symloss.geometry.concavity.proving.inquiry import lying_in
from symloss.geometry.concavity.proving.proof import Proof
from symloss.geometry.concavity.searching.refutation import (
    class_counts,
    far_counts,
    fault_at,
    refusal,
    setting_of,
)
from symloss.geometry.concavity.searching.witness import Fault
from symloss.geometry.risk import Properness
from symloss.nodes import Vector, is_finite, substitute, unnamed

SAMPLES = 6
"""The number of values of the parameters at which a risk with no proof is searched."""

_BISECTIONS, _MOST_BISECTIONS = 3, 10
_LONGEST_QUOTED = 12
_MOST_PARAMETERS_SPLIT = 2


@lru_cache(maxsize=256)
def assess(expr: Expr, given: Given) -> Properness:
    """Return why the risk ``expr`` is concave, and for which parameters, or refuse it."""
    expr = given.sized(unnamed(expr))
    if not cases_of(given):
        raise SymlossError(f"No values satisfy {given.condition}. Correct the conditions.")
    first = attempt(expr, given)
    if first.proof:
        return _proved([first], expr, given, given.condition)
    if parameters_of(expr):
        return _with_parameters(expr, given, first)
    if fault := fault_at(expr, given):
        raise refusal(fault, given)
    slow = attempt(expr, given, thorough=True)
    return _proved([slow], expr, given, given.condition) if slow.proof else _checked(expr, given)


def _with_parameters(expr: Expr, given: Given, first: Attempt) -> Properness:
    if len(parameters_of(expr)) > _MOST_PARAMETERS_SPLIT and (found := _by_terms(expr, given)):
        return found
    cells = cells_of(expr, given, first)
    proved = [cell for cell in cells if cell.is_proved]
    if not all(cell.is_thin for cell in proved):
        return _proved_in(proved, cells, expr, given)
    turns = range(len(sample_parameters(expr, given, SAMPLES)))
    if not turns:
        raise SymlossError(
            f"No values were found that satisfy {given.condition}, so the risk cannot be checked. "
            "State the conditions as ranges, or give the parameters values."
        )
    faults = [fault_at(expr, given, turn) for turn in turns]
    # An end counts only against the risk: one that passes shows too little of its range.
    faults += filter(None, (fault_at(expr, given.also(Eq(*end))) for end in _ends(expr, given)))
    fault = next(filter(None, faults), None)
    if fault is None:
        slow = attempt(expr, given, thorough=True)
        return (
            _proved([slow], expr, given, given.condition) if slow.proof else _checked(expr, given)
        )
    if (condition := _faultless_range(expr, given, faults, proved)) is not None:
        return _checked(expr, Given(given.n, condition), fault)
    if proved:
        return _proved_in(proved, cells, expr, given)
    raise refusal(fault, given)


def _ends(expr: Expr, given: Given) -> list[tuple[Symbol, Expr]]:
    """Pair a lone parameter with each end of its range, or a value close to an open one."""
    symbol, *others = parameters_of(expr, given.condition)
    if others or isinstance(symbol, Vector):
        return []
    values = (
        end if end is not None and is_finite(substitute(expr, {symbol: end})) else inside
        for end, inside in ends_of(symbol, given)
    )
    return [(symbol, value) for value in values if cases_of(given.also(Eq(symbol, value)))]


def _by_terms(expr: Expr, given: Given) -> Properness | None:
    """Make each term of a sum concave, as many parameters have too many signs to try."""
    known = given
    for term in expr.args if expr.is_Add else ():
        cells = cells_of(term, known, attempt(term, known))
        proved = [cell for cell in cells if cell.is_proved]
        if all(cell.is_thin for cell in proved):
            return None
        known = Given(given.n, union_of(proved, cells, known))
    found = attempt(expr, known)
    return _proved([found], expr, given, known.condition) if found.proof else None


def _proved_in(proved: list[Cell], cells: list[Cell], expr: Expr, given: Given) -> Properness:
    attempts = [cell.attempt for cell in sorted(proved, key=lambda c: c.is_thin) if cell.attempt]
    condition = union_of(proved, cells, given)
    wide = [cell for cell in proved if not cell.is_thin] or proved
    strict = [cell for cell in proved if cell.attempt and cell.attempt.strict]
    scope = ""
    constant = (cell for cell in cells if cell.attempt is None and is_finite(cell.formula))
    if any(decide(condition, given.also(cell.condition)) is not False for cell in constant):
        attempts.append(Attempt(Proof(), strict=False))
    if len({cell.attempt.proof.steps for cell in wide if cell.attempt and cell.attempt.proof}) > 1:
        first = in_words(union_of(wide[:1], cells, given))
        scope += f" That is for {first}; the other cases are proved one by one."
    if 0 < len(strict) < len(proved):
        scope += f" It is strictly concave for {in_words(union_of(strict, cells, given))}."
    return _proved(attempts, expr, given, condition, scope)


def _proved(
    attempts: list[Attempt], expr: Expr, given: Given, condition: Boolean, scope: str = ""
) -> Properness:
    verdicts = {found.strict for found in attempts}
    strict = verdicts.pop() if len(verdicts) == 1 else None
    if strict and _has_singular_end(expr, Given(given.n, condition)):
        strict = None
    if condition != given.condition and not decide(condition, given):
        needed = in_words(condition) if size(condition) <= _LONGEST_QUOTED else "its condition"
        scope += f" The proof needs {needed}, so other values are left out."
    steps = attempts[0].proof.told() if attempts[0].proof else ""
    kind = "strictly concave" if strict else "concave"
    reason = f"The risk is {kind}: {steps or 'it is linear'}.{scope}"
    return Properness("proved", strict, reason, condition)


def _has_singular_end(expr: Expr, given: Given) -> bool:
    """Say whether a parameter may be at an end at which the risk is a limit, and may be flatter."""
    return any(
        closed and not is_finite(substitute(expr, {symbol: to_rational(end)}))
        for symbol in parameters_of(expr)
        for end, closed in range_of(symbol, given).ends
    )


def _checked(expr: Expr, given: Given, elsewhere: Fault | None = None) -> Properness:
    counts = [*class_counts(expr, given), *far_counts(expr, given)]
    scope = "" if given.n else f", at values of n from {counts[0]} to {counts[-1]:.7g}"
    if parameters_of(expr):
        scope += ", at sample values of the parameters"
    reason = (
        "There is no proof. A search of chords, of the Hessian, and around kinks and sharp "
        f"features found no fault{scope}."
    )
    if elsewhere is not None:
        setting = setting_of(elsewhere.landscape.parameters)
        reason += (
            f" It found one for {setting}, so the range is cut down to {in_words(given.condition)}."
        )
    return Properness("checked", None, reason, given.condition)


def _faultless_range(
    expr: Expr, given: Given, faults: list[Fault | None], proved: list[Cell]
) -> Boolean | None:
    """Return the runs of a lone parameter's values with no fault, if they add to those proved."""
    symbol, *others = parameters_of(expr, given.condition)
    if others or isinstance(symbol, Vector):
        return None
    values = [sample[symbol] for sample in sample_parameters(expr, given, SAMPLES)]
    values += [fault.landscape.parameters[symbol] for fault in faults[len(values) :] if fault]
    spans = (range_of(symbol, given.also(cell.condition)) for cell in proved)
    known = {to_rational(span.low): True for span in spans if span.low == span.high}
    passed = dict(zip(values, (fault is None for fault in faults), strict=True))
    tried = sorted((passed | known).items())
    runs = [[value for value, _ in run] for _, run in groupby(tried, key=lambda pair: pair[1])]
    ranges = []
    for k in range(0 if tried[0][1] else 1, len(runs), 2):
        whole = Range()
        low = _edge(expr, given, symbol, runs[k][0], runs[k - 1][-1]) if k else whole.low
        last = k + 1 == len(runs)
        high = whole.high if last else _edge(expr, given, symbol, runs[k][-1], runs[k + 1][0])
        ranges.append(Range.closed(low, high) & range_of(symbol, given))
    if all(faults) and all(span.low == span.high for span in ranges):
        return None
    return simplified(given.condition & Or(*(lying_in(symbol, span) for span in ranges)), given.n)


def _edge(expr: Expr, given: Given, symbol: Symbol, good: Expr, bad: Expr) -> Fraction:
    """Return a value that has no fault, moved from ``good`` towards ``bad`` by bisection."""
    start = good
    for turn in range(_MOST_BISECTIONS):
        if turn >= _BISECTIONS and abs(bad - good) <= abs(good - start):
            break
        middle = (good + bad) / 2
        middle = middle.limit_denominator(max(int(2 / abs(good - bad)), 1))
        there = given.also(Eq(symbol, middle))
        if middle not in (good, bad) and cases_of(there):
            good, bad = (good, middle) if fault_at(expr, there) else (middle, bad)
    return to_fraction(good)
