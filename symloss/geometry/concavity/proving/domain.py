"""Proofs that an expression is real and finite, or smooth, throughout its domain."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import sympy
from sympy import And, Basic, Expr, Not, Piecewise, S, cos, exp, sin

from symloss.algebra.decide import Range, Signs
from symloss.algebra.given import parameters_of
from symloss.algebra.kinks import KINKS
from symloss.geometry.concavity.proving.inquiry import Inquiry, variable_in
from symloss.geometry.concavity.structure import moves, replaced
from symloss.nodes import (
    INDEX,
    Binder,
    IncompleteBeta,
    N,
    Node,
    P,
    RunningSum,
    Within,
    depends_on,
    is_vector,
    subexpressions,
    symbols_of,
)

Need = tuple[Expr, Signs]

_ENTIRE = (
    *(sympy.exp, sympy.sin, sympy.cos, sympy.sinh, sympy.cosh, sympy.tanh, sympy.sech),
    *(sympy.atan, sympy.asinh, sympy.erf, sympy.erfc),
)
# A function is analytic where this is positive, and some are continuous up to where it is zero.
INSIDE: dict[type, tuple[Callable[[Expr], Expr], Signs]] = {
    sympy.log: (lambda z: z, Signs.POSITIVE),
    sympy.asin: (lambda z: (1 - z) * (1 + z), Signs.NONNEGATIVE),
    sympy.acos: (lambda z: (1 - z) * (1 + z), Signs.NONNEGATIVE),
    sympy.atanh: (lambda z: (1 - z) * (1 + z), Signs.POSITIVE),
    sympy.acosh: (lambda z: z - 1, Signs.NONNEGATIVE),
    sympy.LambertW: (lambda z: z + exp(-1), Signs.NONNEGATIVE),
    sympy.tan: (lambda z: cos(z) ** 2, Signs.POSITIVE),
    sympy.sec: (lambda z: cos(z) ** 2, Signs.POSITIVE),
    sympy.cot: (lambda z: sin(z) ** 2, Signs.POSITIVE),
    sympy.csc: (lambda z: sin(z) ** 2, Signs.POSITIVE),
    sympy.coth: (lambda z: z**2, Signs.POSITIVE),
    sympy.csch: (lambda z: z**2, Signs.POSITIVE),
}
_UNKNOWN: Need = (S.Zero, Signs.POSITIVE)


def is_smooth(expr: Expr, variables: tuple[Expr, ...], inquiry: Inquiry) -> bool:
    """Say whether ``expr`` is proved analytic in ``variables``, wherever the inquiry allows."""
    for node in subexpressions(expr):
        if node.args and any(depends_on(node, variable) for variable in variables):
            if isinstance(node, (Node, *KINKS)):
                return False
            needs = _needs(node, inquiry)
            if not all(inquiry.shows(part, signs & Signs.NONZERO) for part, signs in needs):
                return False
    return True


def is_defined(expr: Basic, inquiry: Inquiry) -> bool:
    """Say whether ``expr`` is proved real and finite inside the simplex.

    It may still divide by a parameter's expression that is zero, where it stands for its limit.
    """
    pending, seen = [expr], {expr}
    while pending:
        node = pending.pop()
        if isinstance(node, Within | Piecewise):
            if not all(is_defined(part, known) for part, known in _guarded(node, inquiry)):
                return False
            continue
        for part, signs in _needs(node, inquiry):
            removable = signs == Signs.NONZERO and not moves(part) and _may_be_a_limit(part)
            if inquiry.signs(part) == Signs.ZERO if removable else not inquiry.shows(part, signs):
                return False
        fresh = [arg for arg in node.args if arg not in seen]
        seen.update(fresh)
        pending += fresh
    return True


def _may_be_a_limit(divisor: Expr) -> bool:
    """With no parameter to move it, a divisor that is 0 at one class leaves no value at all."""
    return bool(parameters_of(divisor)) or not is_vector(divisor)


def _needs(node: Basic, inquiry: Inquiry) -> list[Need]:
    """Return the signs on which the value of ``node`` depends, given values for its arguments."""
    if node.is_Atom:
        return [_UNKNOWN] if node.is_number and not node.is_real else []
    if node.is_Pow:
        base, exponent = node.args
        if exponent.is_Integer:
            return [(base, Signs.NONZERO)] if exponent < 0 else []
        if inquiry.signs(base) == Signs.POSITIVE:
            return []
        rises = inquiry.signs(exponent) == Signs.POSITIVE
        return [(base, Signs.NONNEGATIVE if rises else Signs.POSITIVE)]
    if isinstance(node, IncompleteBeta):
        return [(node.args[0], Signs.POSITIVE), (1 - node.args[0], Signs.POSITIVE)]
    if node.func in INSIDE and len(node.args) == 1:
        inside, signs = INSIDE[node.func]
        return [(inside(node.args[0]), signs)]
    unknown = node.is_Function and isinstance(node, Expr) and not isinstance(node, _ENTIRE + KINKS)
    return [_UNKNOWN] if unknown or (isinstance(node, Binder) and moves(node)) else []


def _guarded(node: Within | Piecewise, inquiry: Inquiry) -> Iterator[tuple[Basic, Inquiry]]:
    """Yield the parts of a choice, each with what is known wherever it is chosen."""
    if isinstance(node, Within):
        body, first, last = node.args
        for key, spare in ((INDEX, N - last), (-INDEX, first - 1)):
            if inquiry.signs(spare) == Signs.POSITIVE:
                share, inside = variable_in(Range(0, 1), "share")
                body = replaced(body, {RunningSum(P, key): share})
                inquiry = inquiry.assuming(inside)
                break
        yield body, inquiry.assuming((first <= INDEX) & (last >= INDEX))
        return
    if node.args[-1].cond is not S.true:
        yield S.NaN, inquiry
    passed = S.true
    for piece, condition in node.args:
        yield condition, inquiry
        known = And(passed, condition)
        # What holds of one entry need not hold of the others, inside an aggregate.
        mixed = is_vector(known) and any(isinstance(n, Node) for n in subexpressions(piece))
        yield piece, inquiry if mixed or not symbols_of(known) else inquiry.assuming(known)
        passed = And(passed, Not(condition))
