"""Compare a derived value with a stated one. Stated formulas are evaluated by sympy alone."""

from collections.abc import Mapping, Sequence
from typing import Any

from sympy import Indexed, Interval, MatrixBase, N, Rational, Tuple, sympify
from sympy.logic.boolalg import BooleanAtom

import symloss as sl

Sample = Mapping[str, Any]

ARGUMENTS = ("v", "p", "q", "x", "theta")
"""The names that a sample may give to a formula's arguments, in the order it takes them."""
DIGITS = 40


def samples(letters: str = "p", sizes: Sequence[int] = (2, 3, 5), **choices: Any) -> list[Sample]:
    """Return a distribution for each letter, at each size and each choice of the parameters."""
    found: list[Sample] = [
        {"n": n} | {letter: _distribution(n, k) for k, letter in enumerate(letters)} for n in sizes
    ]
    for name, values in choices.items():
        found = [{**sample, name: sympify(value)} for sample in found for value in values]
    return found


def is_vector(value: Any) -> bool:
    """Whether ``value`` has entries."""
    return isinstance(value, list | tuple | Tuple | MatrixBase)


def agree(derived: Any, stated: Any, sample: Sample, tolerance: float) -> bool:
    """Whether the two are equal at ``sample``; or, for an interval, whether one is in the other."""
    if isinstance(derived, sl.Formula):
        parameters = {name: sample[name] for name in derived.parameters}
        derived = derived(*(sample[name] for name in ARGUMENTS if name in sample), **parameters)
    if is_vector(derived) and not is_vector(stated):
        return all(
            agree(entry, stated, {**sample, "y": y}, tolerance)
            for y, entry in enumerate(derived, start=1)
        )
    if is_vector(derived):
        return len(derived) == len(stated) and all(
            agree(*pair, sample, tolerance) for pair in zip(derived, stated, strict=True)
        )
    if isinstance(derived, bool | BooleanAtom) or isinstance(stated, str):
        return bool(derived == stated)
    if isinstance(stated, Interval):
        return bool(stated.contains(N(derived, DIGITS)))
    first, second = _number(derived, sample), _number(stated, sample)
    return bool(first == second or abs(first - second) < tolerance)


def _distribution(n: int, variant: int) -> tuple[Rational, ...]:
    weights = [(3 + 2 * variant) ** k % 11 + k for k in range(1, n + 1)]
    return tuple(Rational(weight, sum(weights)) for weight in weights)


def _number(value: Any, sample: Sample) -> Any:
    expr = sympify(value)
    scalars = {name: entry for name, entry in sample.items() if not is_vector(entry)}
    expr = expr.subs({s: scalars[s.name] for s in expr.free_symbols if s.name in scalars}).doit()
    entries = {e: sample[e.base.name][e.indices[0] - 1] for e in expr.atoms(Indexed)}
    return N(expr.xreplace(entries), DIGITS)
