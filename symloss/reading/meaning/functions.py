"""The functions and operators, over expressions that have been read."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import sympy
from sympy import Abs, And, Basic, Expr, LambertW, Not, Or, Piecewise, Rel, S, log
from sympy.logic.boolalg import Boolean

from symloss.nodes import (
    IncompleteBeta,
    Indicator,
    Maximum,
    MaxOver,
    Minimum,
    MinOver,
    SumOver,
    contains,
    cumulative,
    is_vector,
    mapped,
    subexpressions,
)
from symloss.nodes.base import absolute
from symloss.nodes.evaluation import COMPARISONS
from symloss.reading.arithmetic import add, exponential, factors_of, multiply, power
from symloss.reading.faults import Fault
from symloss.reading.syntax.spelling import RELATIONS, TRIGONOMETRIC

_EUCLIDEAN = S(2)
_REAL = sympy.Dummy(real=True).assumptions0
_MOST_COMPARED_POWER = 32


class Function(NamedTuple):
    """How to apply a function, and how many arguments it takes (none listed: any number)."""

    apply: Callable[..., Any]
    counts: tuple[int, ...] = (1,)
    takes_conditions: bool = False


def _absolute(z: Expr) -> Expr:
    # Sympy would split what it cannot see to be real into real and imaginary parts.
    return absolute(z) if z.is_extended_real and not _is_free(z) else Abs(z, evaluate=False)


def _is_free(z: Expr) -> bool:
    """Say whether this is a symbol for any real number, which sympy is slow to find out."""
    return z.is_Symbol and z.assumptions0 == _REAL


def _divide(top: Expr, bottom: Expr) -> Expr:
    return multiply(top, power(bottom, S.NegativeOne))


def _logarithm(z: Expr, base: Expr = S.Exp1) -> Expr:
    # There is nothing to evaluate at a symbol, and finding that out is slow.
    natural = log(z, evaluate=not z.is_Symbol)
    return natural if base is S.Exp1 else natural / log(base)


def _lambert(z: Expr, branch: Expr = S.Zero) -> Expr:
    if branch not in (0, -1):
        raise Fault("LambertW is real only on the branches 0 and -1.")
    return LambertW(z, branch)


def _incomplete_beta(x: Expr, a: Expr, b: Expr) -> Expr:
    if not (a.is_number and b.is_number and a > 0 and b > -1 and b != 0):
        raise Fault("IncompleteBeta(x, a, b) needs numbers a > 0 and b > -1, and b is not 0.")
    return IncompleteBeta(x, a, b)


def _entropy(vector: Expr) -> Expr:
    if not (vector.is_Symbol and is_vector(vector)):
        raise Fault("entropy takes the vector p alone, as some libraries normalise any other.")
    return -SumOver(vector * log(vector))


def _norm(vector: Expr, order: Expr = _EUCLIDEAN) -> Expr:
    size = _absolute(_vector(vector, "A norm"))
    if order.is_zero or is_vector(order):
        raise Fault("The order of a norm is one number, and is not 0.")
    if order.is_infinite:
        return MaxOver(size) if order is S.Infinity else MinOver(size)
    return power(SumOver(power(size, order)), 1 / order)


def _vector(expr: Expr, user: str) -> Expr:
    if not is_vector(expr):
        raise Fault(f"{user} needs a vector, such as p, but this is one number.")
    return expr


def _compare(relation: str, left: Expr, right: Expr) -> Boolean:
    relation = "==" if relation == "=" else relation
    if left.is_Rational and right.is_Rational:
        # Sympy would evaluate both in floats first, at each index value of a sum.
        return S(COMPARISONS[relation](left.p * right.q, right.p * left.q))
    sides = _without_cases(left), _without_cases(right)
    # To judge a sign in a positive symbol, sympy multiplies a polynomial out and finds its roots.
    for node in (node for side in sides for node in subexpressions(side) if node.is_Pow):
        is_high = node.base.is_Add and node.exp.is_Integer and node.exp > _MOST_COMPARED_POWER
        if is_high and any(symbol.is_positive for symbol in node.base.free_symbols):
            raise Fault(f"In a condition, a sum's power may be at most {_MOST_COMPARED_POWER}.")
    return Rel(*sides, relation, evaluate=not _is_open(left, right))


def _is_open(left: Expr, right: Expr) -> bool:
    """Say whether sympy, which would take a millisecond to try, cannot compare two sides."""
    return _is_free(left) and left != right and (right.is_Rational or _is_free(right))


def _indicator(test: Boolean) -> Expr:
    is_open = test.is_Relational and _is_open(test.lhs, test.rhs)
    return Piecewise((1, test), (0, True), evaluate=not is_open)


def _without_cases(expr: Basic) -> Basic:
    """Sympy would lift cases out of a condition, even from inside a sum."""
    if not contains(expr, Piecewise):
        return expr
    if not isinstance(expr, Piecewise):
        return mapped(expr, _without_cases)
    (value, test), (other, always) = expr.args[0], expr.args[-1]
    if len(expr.args) != 2 or always is not S.true or not hasattr(test, "gts"):
        raise Fault("A condition cannot hold such cases. Write them with max, min or abs.")
    is_strict = test.rel_op in ("<", ">")
    holds = 1 - Indicator(test.lts - test.gts) if is_strict else Indicator(test.gts - test.lts)
    return _without_cases(holds * value + (1 - holds) * other)


def _error_tail(z: Expr) -> Expr:
    if z.is_number:
        exponential(z**2)  # The tail is about its reciprocal, so it has as many digits.
    return sympy.erfc(z)


def _elementary(name: str) -> Callable[[Expr], Expr]:
    function = getattr(sympy, name)
    grows = name in ("exp", "sinh", "cosh", "sech", "csch")
    return partial(exponential, function=function) if grows else function


FUNCTIONS = {
    "+": Function(add, ()),
    "*": Function(multiply, ()),
    "/": Function(_divide, (2,)),
    "^": Function(power, (2,)),
    "max": Function(Maximum, ()),
    "min": Function(Minimum, ()),
    "abs": Function(_absolute),
    "relu": Function(partial(Maximum, 0)),
    "sqrt": Function(lambda z: power(z, S.Half)),
    "cbrt": Function(lambda z: power(z, S.One / 3)),
    "square": Function(lambda z: power(z, S(2))),
    "log": Function(_logarithm, (1, 2)),
    "log2": Function(partial(_logarithm, base=S(2))),
    "log10": Function(partial(_logarithm, base=S(10))),
    "log1p": Function(lambda z: log(1 + z)),
    "expm1": Function(lambda z: exponential(z) - 1),
    "xlogy": Function(lambda x, y: x * log(y), (2,)),
    "entr": Function(lambda z: -z * log(z)),
    "entropy": Function(_entropy),
    "softplus": Function(lambda z: log(1 + exponential(z))),
    "sigmoid": Function(lambda z: 1 / (1 + exponential(-z))),
    "logsigmoid": Function(lambda z: -log(1 + exponential(-z))),
    "logit": Function(lambda z: log(z) - log(1 - z)),
    "logaddexp": Function(lambda a, b: log(exponential(a) + exponential(b)), (2,)),
    "logsumexp": Function(lambda z: log(SumOver(exponential(_vector(z, "logsumexp"))))),
    "softmax": Function(lambda z: exponential(z) / SumOver(exponential(_vector(z, "softmax")))),
    "erfc": Function(_error_tail),
    "lambertw": Function(_lambert, (1, 2)),
    "incompletebeta": Function(_incomplete_beta, (3,)),
    "norm": Function(_norm, (1, 2)),
    "dot": Function(lambda a, b: SumOver(_vector(a * b, "An inner product")), (2,)),
    "cumsum": Function(lambda z: cumulative(_vector(z, "cumsum"))),
    **{name: Function(_elementary(name)) for name in (*TRIGONOMETRIC, "exp", "erf", "sign")},
    **{relation: Function(partial(_compare, relation), (2,)) for relation in RELATIONS},
    "and": Function(And, (), takes_conditions=True),
    "or": Function(Or, (), takes_conditions=True),
    "not": Function(Not, takes_conditions=True),
    "indicator": Function(_indicator, takes_conditions=True),
}


def require_real(value: Any) -> Any:
    """Refuse a result such as 1/0 or sqrt(-1) where it arises."""
    if not isinstance(value, Expr):
        return value
    factors = set(factors_of(value))
    if not factors.isdisjoint((S.NaN, S.ComplexInfinity)) or isinstance(value, sympy.AccumBounds):
        raise Fault("This has no value: it divides by 0, takes the log of 0, or the like.")
    imaginary = S.ImaginaryUnit in factors
    if imaginary or (value.is_number and not value.is_Number and not value.evalf(5).is_Number):
        raise Fault("This is not a real number.")
    return value
