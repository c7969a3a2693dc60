"""Keep a branch that is not taken from putting nan into a derivative.

Automatic differentiation multiplies the branch's derivative by zero, which gives nan if that
derivative is infinite. So where an operation fails, it is given harmless operands instead, and its
own result is passed on with no derivative.
"""

from __future__ import annotations

import math

from symloss.export.arrays import terms
from symloss.export.arrays.rewrites.watching import ARCS
from symloss.export.arrays.terms import HALF, ONE, TWO, ZERO, Term, apply, where
from symloss.export.arrays.walking import in_order

_MAY_FAIL = frozenset(
    {"div", "pow", "log", "log1p", "exp", "expm1", "exp_curve", "log_curve", "sinh", "cosh"}
    | {"asin", "acos", "acosh", "atanh", "lambert", "lambert_lower"}
)
_OVERFLOWING = frozenset({"exp", "expm1", "sinh", "cosh"})
_PASS_FAILURE = frozenset({"mul", "sin", "cos", "tan", "tanh", "atan", "asinh", "erf", "erfc"})
_UNDIFFERENTIATED = terms.TESTS | terms.DOUBTS | {"call"}
"""A test has no derivative, and a solver guards its own operands."""

_HARMLESS = {"acosh": TWO, "lambert_lower": -HALF / 2}


def sealed(value: Term) -> Term:
    """Guard ``value`` wherever an operation may fail without its result being used."""
    ordered = in_order(value)
    differentiated, always_used = {value}, {value}
    for term in reversed(ordered):
        if term in differentiated and term.op not in _UNDIFFERENTIATED:
            differentiated.update(term.args)
            if term in always_used and term.op not in terms.CHOICES:
                always_used.update(term.args)
    # An overflow in a sum such as 1 + exp(z) may vanish from the value, but not from its slope.
    summed = {arg for term in ordered if term.op == "add" for arg in term.args}
    may_fail: set[Term] = set()
    new: dict[Term, Term] = {}
    for term in ordered:
        inherits = any(arg in may_fail for arg in term.args) and term.op not in terms.TESTS
        is_finite_number = term.op == "number" and abs(term.number) < math.inf
        if inherits or (term.op in (*_MAY_FAIL, "call", "number") and not is_finite_number):
            may_fail.add(term)
        is_linear = (
            term.op == "mul" and sum(a.op != "number" or a in may_fail for a in term.args) < 2
        )
        is_risky = term.op in _MAY_FAIL or (inherits and term.op in _PASS_FAILURE and not is_linear)
        # A root of a clipped value has an infinite slope on the whole of the clipped region.
        is_needed = term not in always_used or (_is_root(term) and term.args[0].is_clipped)
        is_needed |= term in summed and term.op in _OVERFLOWING
        new[term] = term.with_args(new[arg] for arg in term.args)
        if is_risky and is_needed and term in differentiated and new[term].args:
            new[term] = _guarded(new[term])
    return new[value]


def _is_root(term: Term) -> bool:
    return term.op == "pow" and (term.args[1].op != "number" or term.args[1].number % 1 != 0)


def _guarded(term: Term) -> Term:
    is_fine = abs(term) < math.inf
    if _is_root(term):
        is_fine &= apply("!=", term.args[0], ZERO)
    if term.op in ARCS:
        is_fine &= apply("!=", abs(term.args[0]), ONE)
    harmless = _HARMLESS.get(term.op, HALF)
    operands = (arg if arg.op == "number" else where(is_fine, arg, harmless) for arg in term.args)
    return where(is_fine, term.with_args(operands), apply("frozen", term))
