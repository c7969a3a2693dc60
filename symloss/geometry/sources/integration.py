"""Antiderivatives on (0, 1), by a few rules whose work is bounded by size."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from sympy import (
    Add,
    Dummy,
    Expr,
    Mul,
    Poly,
    S,
    Symbol,
    acos,
    apart,
    asin,
    asinh,
    atan,
    atanh,
    cancel,
    cos,
    cosh,
    count_ops,
    erf,
    erfc,
    exp,
    expand,
    factor,
    factor_list,
    ilcm,
    log,
    pi,
    sin,
    sinh,
    sqrt,
    together,
)
from sympy.simplify.fu import TR8

from symloss.algebra.decide import sign_of
from symloss.algebra.given import Given
from symloss.nodes import subexpressions

MAX_DEGREE = 120
"""The total degree of a polynomial or rational function that is multiplied out."""
_MOST_OPERATIONS = 400
_MOST_FRACTION_DEGREE = 16
_DEEPEST = 6

_WAVES = {exp: exp, sin: lambda z: -cos(z), cos: sin, sinh: cosh, cosh: sinh}
_SIMPLER_WHEN_DIFFERENTIATED = (log, atan, asin, acos, asinh, atanh, erf, erfc)


def antiderivative(function: Expr, t: Symbol, given: Given) -> Expr | None:
    """Return an antiderivative in the positive ``t``, where ``given`` holds, or ``None``."""
    return _Problem(t, given).solve(function)


def degree_of(expr: Expr, t: Symbol) -> Expr:
    """Bound the degree in ``t`` of what multiplying out would give."""
    if not expr.has(t) or expr.is_Symbol:
        return S(int(expr == t))
    if expr.is_Pow and expr.exp.is_Rational:
        return degree_of(expr.base, t) * abs(expr.exp)
    return (sum if expr.is_Mul else max)(degree_of(arg, t) for arg in expr.args)


@dataclass(frozen=True)
class _Problem:
    t: Symbol
    given: Given
    depth: int = 0

    def solve(self, function: Expr) -> Expr | None:
        scale, moving = function.as_independent(self.t, as_Add=False)
        if not moving.has(self.t):
            return function * self.t
        # A risk needs the integral of t times its weight too.
        is_too_high = not moving.is_Add and degree_of(moving, self.t) > MAX_DEGREE + 1
        if is_too_high or self.depth > _DEEPEST or count_ops(moving) > _MOST_OPERATIONS:
            return None
        if moving.is_Add:
            found = self.solve_each(moving.args)
        else:
            answers = (rule(self, moving) for rule in _RULES)
            found = next((answer for answer in answers if answer is not None), None)
        return None if found is None else scale * found

    def solve_each(self, terms: tuple[Expr, ...]) -> Expr | None:
        answers = []
        for term in terms:
            if (answer := self.solve(term)) is None:
                return None
            answers.append(answer)
        return Add(*answers)

    @property
    def deeper(self) -> _Problem:
        return replace(self, depth=self.depth + 1)

    def split(self, function: Expr) -> tuple[Poly, Expr]:
        """Split a product into its polynomial factor and the rest."""
        factors = Mul.make_args(function)
        plain = [factor for factor in factors if factor.is_polynomial(self.t)]
        return Poly(Mul(*plain), self.t), Mul(*(f for f in factors if f not in plain))

    def polynomial(self, expr: Expr, degree: int) -> list[Expr] | None:
        """Return the coefficients, highest first, if ``expr`` is a polynomial of that degree."""
        found = Poly(expr, self.t).all_coeffs() if expr.is_polynomial(self.t) else []
        return found if len(found) == degree + 1 else None

    def log_of_size(self, expr: Expr) -> Expr | None:
        side = sign_of(expr, self.given)
        return log(side * expr) if side else None


def _power_of_line(problem: _Problem, function: Expr) -> Expr | None:
    """A polynomial times any power of a linear function, by powers of that function."""
    polynomial, rest = problem.split(function)
    if rest == 1:
        return polynomial.integrate().as_expr()
    line, power = rest.powsimp().as_base_exp()
    if power.has(problem.t) or (coefficients := problem.polynomial(line, 1)) is None:
        return None
    slope, offset = coefficients
    shifted = Poly(polynomial.as_expr().subs(problem.t, (problem.t - offset) / slope), problem.t)
    terms = []
    for (k,), coefficient in shifted.terms():
        order = power + k + 1
        term = problem.log_of_size(line) if order == 0 else line**order / order
        if term is None:
            return None
        terms.append(coefficient * term / slope)
    return Add(*terms)


def _power_of_quadratic(problem: _Problem, function: Expr) -> Expr | None:
    """A polynomial times a whole or half power of a quadratic, by reduction."""
    polynomial, rest = problem.split(function)
    pairs = [factor.as_base_exp() for factor in Mul.make_args(rest)]
    if not all((2 * power).is_Integer for _, power in pairs):
        return None
    power = min(power for _, power in pairs)
    quadratic = Mul(*(base for base, _ in pairs))
    extra = Mul(*(base ** (own - power) for base, own in pairs))
    if not extra.is_polynomial(problem.t) or problem.polynomial(quadratic, 2) is None:
        return None
    if power.is_Integer and len(pairs) > 1:
        return None  # Partial fractions give the plainer form.
    return _reduced(problem, polynomial * Poly(extra, problem.t), quadratic, power)


def _reduced(problem: _Problem, top: Poly, quadratic: Expr, power: Expr) -> Expr | None:
    """Write ``top`` in powers of the quadratic, with a linear remainder at each."""
    divisor, terms = Poly(quadratic, problem.t), []
    a, b, _ = divisor.all_coeffs()
    while not top.is_zero:
        top, remainder = top.div(divisor)
        slope, offset = remainder.nth(1), remainder.nth(0)
        odd = (
            problem.log_of_size(quadratic)
            if power == -1
            else quadratic ** (power + 1) / (power + 1)
        )
        even = _plain_power(problem, quadratic, power)
        if odd is None or even is None:
            return None
        terms.append(slope / (2 * a) * odd + (offset - slope * b / (2 * a)) * even)
        power += 1
    return Add(*terms)


def _plain_power(problem: _Problem, quadratic: Expr, k: Expr) -> Expr | None:
    """Integrate Q^k, from (Q' Q^k)' = 2a(2k + 1) Q^k + k D Q^(k - 1), with D the discriminant."""
    a, b, c = Poly(quadratic, problem.t).all_coeffs()
    slope, discriminant = 2 * a * problem.t + b, factor(b**2 - 4 * a * c)
    opens, roots = sign_of(a, problem.given), sign_of(discriminant, problem.given)
    if not (opens and roots):
        return None
    if k == -1:
        return 2 * atan(slope / sqrt(-discriminant)) / sqrt(-discriminant) if roots < 0 else None
    if k == -S.Half and opens < 0:
        return -asin(slope / sqrt(discriminant)) / sqrt(-a)
    if k == -S.Half and roots < 0:
        return asinh(slope / sqrt(-discriminant)) / sqrt(a)
    if k == -S.Half:
        side = sign_of(slope, problem.given)
        return side * log(side * slope + 2 * sqrt(a * quadratic)) / sqrt(a) if side else None
    if k in (0, -3 * S.Half):
        return problem.t if k == 0 else -2 * slope / (discriminant * sqrt(quadratic))
    other = _plain_power(problem, quadratic, k - 1 if k > 0 else k + 1)
    if other is None:
        return None
    if k > 0:
        return (slope * quadratic**k - k * discriminant * other) / (2 * a * (2 * k + 1))
    return (slope * quadratic ** (k + 1) - 2 * a * (2 * k + 3) * other) / ((k + 1) * discriminant)


def _partial_fractions(problem: _Problem, function: Expr) -> Expr | None:
    t = problem.t
    if not function.is_rational_function(t) or degree_of(function, t) > 2 * _MOST_FRACTION_DEGREE:
        return None
    bottom = Poly(cancel(function).as_numer_denom()[1], t)
    if bottom.degree() > _MOST_FRACTION_DEGREE or len(function.free_symbols) > 4:
        return None
    factors = [part for part, _ in factor_list(bottom)[1]]
    if any(part.degree() > 2 for part in factors):
        return None
    whole = apart(function, t)
    if len(factors) == 1 and factors[0].degree() == 2 and not whole.is_Add:
        whole = _over_real_roots(whole, factors[0], problem.given)
    return None if whole == function else problem.deeper.solve_each(Add.make_args(whole))


def _over_real_roots(fraction: Expr, quadratic: Poly, given: Given) -> Expr:
    """Split a linear function over a quadratic whose roots are real but not rational."""
    t, (a, b, c) = quadratic.gen, quadratic.all_coeffs()
    top = cancel(fraction * quadratic.as_expr())
    if not top.is_polynomial(t) or sign_of(b**2 - 4 * a * c, given) != 1:
        return fraction
    gap = sqrt(b**2 - 4 * a * c)
    roots = {side: (side * gap - b) / (2 * a) for side in (1, -1)}
    return Add(*(side * top.subs(t, root) / gap / (t - root) for side, root in roots.items()))


def _rationalised(problem: _Problem, function: Expr) -> Expr | None:
    """Chebyshev's cases: roots of one linear function, or of the ratio of two."""
    t, u = problem.t, Dummy("u", positive=True)
    powers = (node for node in subexpressions(function) if node.is_Pow and node.base.has(t))
    radicals = [node for node in powers if not node.exp.is_Integer]
    lines = list(dict.fromkeys(node.base for node in radicals))
    if not 1 <= len(lines) <= 2 or not all(node.exp.is_Rational for node in radicals):
        return None
    order = ilcm(1, *(node.exp.q for node in radicals))
    if order > _MOST_FRACTION_DEGREE or any(problem.polynomial(line, 1) is None for line in lines):
        return None
    top, bottom = (*lines, S.One)[:2]
    slope, offset = (Poly(top - u**order * bottom, t).nth(k) for k in (1, 0))
    inverse, below = -offset / slope, Dummy(positive=True)
    sizes = {top: u**order * below, bottom: below}
    changed = function.xreplace({node: sizes[node.base] ** node.exp for node in radicals})
    changed = changed.subs(below, bottom).subs(t, inverse) * inverse.diff(u)
    if not changed.is_rational_function(u):
        return None
    within = Given(None, problem.given.condition.subs(t, inverse))
    # The signs of logarithms' arguments need the range of u itself.
    rises = sign_of((top / bottom).diff(t), problem.given)
    for end in (0, 1) if rises else ():
        side, there = sign_of(t - end, problem.given), (top / bottom).subs(t, end)
        if side and there.is_finite and there.is_positive:
            within = within.also((u - there ** (S.One / order)) * side * rises > 0)
    found = _Problem(u, within, problem.depth + 1).solve(factor(changed))
    return None if found is None else found.subs(u, (top / bottom) ** (S.One / order))


def _wave(problem: _Problem, function: Expr) -> Expr | None:
    """A polynomial times exp, sin, cos, sinh or cosh of a linear function, by parts."""
    polynomial, rest = problem.split(function)
    if rest.is_Pow and not rest.base.has(problem.t):
        rest = exp(rest.exp * log(rest.base), evaluate=False)
    if rest.func not in _WAVES or (line := problem.polynomial(rest.args[0], 1)) is None:
        return None
    total, scale = S.Zero, S.One
    while not polynomial.is_zero:
        own, rest = _WAVES[rest.func](rest.args[0]).as_coeff_Mul()
        scale *= own / line[0]
        total += scale * polynomial.as_expr() * rest
        polynomial = -polynomial.diff()
    return total


def _bell(problem: _Problem, function: Expr) -> Expr | None:
    """A polynomial times a Gaussian, by lowering the degree."""
    polynomial, rest = problem.split(function)
    coefficients = problem.polynomial(rest.args[0], 2) if isinstance(rest, exp) else None
    if coefficients is None or sign_of(coefficients[0], problem.given) != -1:
        return None
    (a, b, c), t, total = coefficients, problem.t, S.Zero
    while polynomial.degree() > 0:
        quotient, remainder = polynomial.div(Poly(2 * a * t + b, t))
        total += quotient.as_expr() * rest
        polynomial = remainder - quotient.diff()
    area = sqrt(-pi / a) * exp(c - b**2 / (4 * a)) / 2
    return total + polynomial.as_expr() * area * erf(sqrt(-a) * (t + b / (2 * a)))


def _chain(problem: _Problem, function: Expr) -> Expr | None:
    """A power of some function times that function's derivative."""
    for part in Mul.make_args(function):
        inner, power = part.as_base_exp()
        if inner.has(problem.t) and not power.has(problem.t):
            ratio = cancel(together(function / part / inner.diff(problem.t)))
            whole = problem.log_of_size(inner) if power == -1 else part * inner / (power + 1)
            if not ratio.has(problem.t) and whole is not None:
                return ratio * whole
    return None


def _by_parts(problem: _Problem, function: Expr) -> Expr | None:
    """Differentiate a logarithm or an inverse function, and integrate the rest."""
    for part in Mul.make_args(function):
        base, power = part.as_base_exp()
        if isinstance(base, _SIMPLER_WHEN_DIFFERENTIATED) and power.is_Integer and power > 0:
            other = problem.deeper.solve(function / part)
            if other is None or other.has(*_SIMPLER_WHEN_DIFFERENTIATED):
                return None
            terms = tuple(term * part.diff(problem.t) for term in Add.make_args(other))
            rest = problem.deeper.solve_each(terms)
            return None if rest is None else other * part - rest
    return None


def _multiplied_out(problem: _Problem, function: Expr) -> Expr | None:
    """Distribute over sums that are not polynomials, and turn products of waves into sums."""
    polynomial, rest = problem.split(function)
    flat = TR8(rest) if rest.has(sin, cos) else rest
    terms = Add.make_args(expand(flat, deep=False, power_exp=False))
    if len(terms) == 1:
        return None
    return problem.deeper.solve_each(tuple(polynomial.as_expr() * term for term in terms))


_RULES: tuple[Callable[[_Problem, Expr], Expr | None], ...] = (
    _power_of_line,
    _power_of_quadratic,
    _partial_fractions,
    _wave,
    _bell,
    _chain,
    _rationalised,
    _by_parts,
    _multiplied_out,
)
