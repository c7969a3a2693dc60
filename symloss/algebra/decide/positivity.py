"""The sign of a polynomial whose variables lie in intervals and simplices.

In barycentric coordinates, a polynomial whose coefficients share a sign has that sign.
"""

from __future__ import annotations

import random
from collections.abc import Sequence
from itertools import product
from math import comb, inf, prod

from flint import fmpq, fmpq_mpoly_ctx, fmpq_poly

from symloss.algebra.decide.ranges import NONNEGATIVE, Range
from symloss.algebra.decide.rational import MOST_TERMS, Polynomial
from symloss.algebra.decide.signs import Signs, union
from symloss.exact.conversions import to_fmpq, to_fraction

_MOST_CLOSED_ENDS = 8
_MOST_ISOLATED_ROOTS = 256
_MOST_FREE_VARIABLES = 3
_ELEVATIONS = (0, 4)
_PROBES = 16
_SHARES = (fmpq(1, 64), fmpq(1, 2), fmpq(63, 64))


def polynomial_signs(
    polynomial: Polynomial, ranges: dict[int, Range], simplex: Sequence[int] = (), rest: bool = True
) -> Signs:
    """Return the signs of a polynomial, given the range of each variable by its index.

    The variables in ``simplex`` are positive instead, and sum to at most 1; ``rest`` says that
    they sum to less.
    """
    if polynomial.is_constant():
        return Signs.of(polynomial.leading_coefficient()) if polynomial else Signs.ZERO
    if len(ranges) == 1 and not simplex and polynomial.total_degree() <= _MOST_ISOLATED_ROOTS:
        ((index, values),) = ranges.items()
        return _signs_on_line(polynomial, index, values)
    if _changes_sign(polynomial, ranges, simplex):
        return Signs.ANY
    free = [index for index, values in ranges.items() if values == Range()]
    if len(free) > _MOST_FREE_VARIABLES:
        return Signs.ANY
    if free:
        halves = ({**ranges, free[0]: half} for half in (NONNEGATIVE, -NONNEGATIVE))
        return union(polynomial_signs(polynomial, half, simplex, rest) for half in halves)
    for elevation in _ELEVATIONS:
        signs = _signs_of_coefficients(polynomial, ranges, simplex, rest, elevation)
        if signs != Signs.ANY:
            break
    return signs


def _changes_sign(polynomial: Polynomial, ranges: dict[int, Range], simplex: Sequence[int]) -> bool:
    """Try a few points, which costs far less than a proof that fails."""
    chance, seen = random.Random(0), Signs.NONE
    ends = {index: _probes(values) for index, values in ranges.items()}
    ends |= {index: [share / len(simplex) for share in _SHARES] for index in simplex}
    point = [fmpq(0)] * len(polynomial.degrees())
    for _ in range(_PROBES):
        for index, options in ends.items():
            point[index] = chance.choice(options)
        seen |= Signs.of(polynomial(*point))
        if Signs.NONZERO in seen:
            return True
    return False


def _probes(values: Range) -> list[fmpq]:
    if values == Range():
        return [1 / (1 - share) - 1 / share for share in _SHARES]
    return [_from_end(s if values.is_bounded else s / (1 - s), values) for s in _SHARES]


def _signs_on_line(polynomial: Polynomial, index: int, values: Range) -> Signs:
    coefficients = {int(monomial[index]): c for monomial, c in polynomial.terms()}
    line = fmpq_poly([coefficients.get(k, 0) for k in range(max(coefficients) + 1)])
    scale, factors = line.factor()
    signs = Signs.of(scale)
    for factor, power in factors:
        signs *= _signs_of_irreducible(factor, values) ** int(power)
    return signs


def _signs_of_irreducible(line: Polynomial, values: Range) -> Signs:
    if line.degree() == 1:
        constant, slope = (Range.point(to_fraction(c)) for c in line.coeffs())
        return (values * slope + constant).signs
    roots = (Range.around(root.real) for root, _ in line.complex_roots() if root.imag == 0)
    if any(not (root & values).is_empty for root in roots):
        return Signs.ANY
    return Signs.of(line(to_fmpq(values.inner_point)))


def _signs_of_coefficients(
    polynomial: Polynomial,
    ranges: dict[int, Range],
    simplex: Sequence[int],
    rest: bool,
    elevation: int,
) -> Signs:
    degrees = [int(degree) for degree in polynomial.degrees()]
    size = prod(degrees[k] + 1 + elevation for k, values in ranges.items() if values.is_bounded)
    size *= comb(len(simplex) + int(polynomial.total_degree()) + elevation, len(simplex))
    if size > 5 * MOST_TERMS:
        return Signs.ANY
    # Variable k becomes the distance from one end, and its partner the distance from the other.
    count = len(degrees)
    variables = fmpq_mpoly_ctx.get(("z", 2 * count), "lex").gens()
    images = [_from_end(variables[k], ranges.get(k, NONNEGATIVE)) for k in range(count)]
    form = polynomial.compose(*images)
    vanishing = [] if rest or not simplex else [[count + simplex[0]]]
    if simplex:
        form = _homogenised(form, simplex, count + simplex[0], elevation)
    for k, values in ranges.items():
        if values.is_bounded:
            form = _homogenised(form, [k], count + k, elevation)
        closed = [closed for end, closed in values.ends if abs(end) != inf]
        vanishing.append(
            [index for index, shut in zip((k, count + k), closed, strict=False) if shut]
        )
    signs = union(Signs.of(c) for c in form.coeffs())
    if signs == Signs.NONZERO:
        return Signs.ANY
    return signs if _survives(form, [*filter(None, vanishing)]) else signs | Signs.ZERO


def _from_end(variable: Polynomial, values: Range) -> Polynomial:
    if values.is_bounded:
        return to_fmpq(values.low) + to_fmpq(values.high - values.low) * variable
    return to_fmpq(values.high) - variable if values.low == -inf else to_fmpq(values.low) + variable


def _homogenised(form: Polynomial, group: Sequence[int], slack: int, elevation: int) -> Polynomial:
    """Make ``form`` homogeneous in a group of variables that, with a slack one, sum to 1."""
    context = form.context()
    total = sum(context.gen(index) for index in (*group, slack))
    parts: dict[int, dict] = {}
    for monomial, c in form.terms():
        parts.setdefault(sum(int(monomial[index]) for index in group), {})[monomial] = c
    result = context.constant(0)
    for degree in range(max(parts, default=0) + elevation + 1):
        result = result * total + context.from_dict(parts.get(degree, {}))
    return result


def _survives(form: Polynomial, vanishing: list[list[int]]) -> bool:
    """Say whether a term is left however one variable from each list is set to zero."""
    if len(vanishing) > _MOST_CLOSED_ENDS:
        return False
    monomials = form.monoms()
    return all(
        any(not any(monomial[index] for index in zeros) for monomial in monomials)
        for zeros in product(*vanishing)
    )
