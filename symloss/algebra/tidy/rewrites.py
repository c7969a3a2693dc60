"""Local rewrites, each an identity inside the simplex, applied from the leaves up."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import product
from math import comb, prod

from sympy import (
    Abs,
    Add,
    And,
    Basic,
    Eq,
    Expr,
    LambertW,
    Mul,
    Piecewise,
    Pow,
    S,
    Tuple,
    cos,
    cosh,
    exp,
    factor_terms,
    log,
    sign,
    sin,
    sinh,
    tan,
    tanh,
)

from symloss.algebra.decide import decided, is_nonnegative, is_positive, sign_of
from symloss.algebra.given import Given, parameters_of
from symloss.algebra.terms import (
    MOST_CLASSES_WORKED_OUT,
    canonical_exponent,
    common_factor,
    is_constant,
    is_probability,
    multiples_among,
    powers_of,
    split_constant,
)
from symloss.nodes import (
    INDEX,
    Binder,
    Entry,
    ExtremeOver,
    Extremum,
    Lead,
    MaxOver,
    MinOver,
    N,
    Named,
    P,
    ProductOver,
    Q,
    RunningSum,
    Share,
    Stack,
    SumOver,
    Within,
    contains,
    is_vector,
    mapped,
    piecewise,
    split_scalar,
    symbols_of,
    write_out,
)

MOST_TERMS = 200
"""A product is multiplied out only if that gives at most this many terms."""

_MOST_COMPARED = 6
_TANGENTS = {sin: (cos, tan), sinh: (cosh, tanh)}


def cleaned(expr: Expr, given: Given) -> Expr:
    """Merge powers, settle known signs and use ``sum(p) = 1``, but multiply nothing out."""
    return _rewritten(S(expr), given, False)


def normal_form(expr: Expr, given: Given) -> Expr:
    """Clean ``expr``, multiply out products and logarithms, and give each term its own sum."""
    return _rewritten(S(expr), given, True)


@lru_cache(maxsize=1 << 14)
def _rewritten(expr: Basic, given: Given, expand: bool) -> Basic:
    if expr == N and given.n is not None:
        return S(given.n)
    if expr.is_Atom or isinstance(expr, Named | Binder):
        return expr
    if expr.is_Add:
        expr = _without_whole_leads(_fewest_coordinates(expr, given.n))
        if not expr.is_Add:
            return _rewritten(expr, given, expand)
    # Constants are left whole, to be factored as coefficients.
    inner = expand and not is_constant(expr)
    if inner and isinstance(expr, log) and (split := _logarithm(expr, given)) != expr:
        return _rewritten(split, given, expand)  # Before its argument is multiplied out.
    node = mapped(expr, lambda arg: _rewritten(arg, given, inner))
    changed = _rewrite_once(node, given, inner) if type(node) is type(expr) else node
    settled = changed == node and type(node) is type(expr)
    return node if settled else _rewritten(changed, given, expand)


def _rewrite_once(node: Basic, given: Given, expand: bool) -> Basic:
    match node:
        case Mul():
            merged = _with_tangents(_merged_powers(node))
            return _multiplied_out(node) if expand and merged == node else merged
        case Pow():
            return _power(node, given, expand)
        case exp():
            return _exponential(node)
        case log() if expand:
            return _logarithm(node, given)
        case Abs():
            (inside,) = node.args
            known = (side * inside for side in (1, -1) if is_nonnegative(side * inside, given))
            return next(known, node)
        case sign():
            known_sign = sign_of(node.args[0], given)
            return node if known_sign is None else S(known_sign)
        case SumOver():
            return _sum(node, given, expand)
        case ProductOver():
            return _product(node, given)
        case ExtremeOver():
            return _extreme(node, given)
        case Extremum() if _has_few_constant_pieces(node):
            return node.func(*undominated(node.args, given, node.sign))
        case Lead() if _has_few_constant_pieces(node):
            signs = {sign_of(node.args[0] - rival, given) for rival in node.args[1:]}
            return S.Zero if -1 in signs else S.One if signs == {1} else node
        case Piecewise() if is_constant(Tuple(*(test for _, test in node.args))):
            return piecewise(*((value, decided(test, given)) for value, test in node.args))
        case Share():
            _, scale, body = _affine_parts(node.args[0])
            direction = sign_of(scale, given)
            return Share(direction * body) if direction else node
        case Within():
            return _within(node, given, expand)
        case RunningSum() if (key := _plain_key(node.key, given)) != node.key:
            return RunningSum(node.body, key)
        case RunningSum() if expand and node.body.is_Add:
            return Add(*(RunningSum(term, node.key) for term in node.body.args))
        case Entry() if node.args[0] == RunningSum(P, INDEX) and node.args[1] == (given.n or N):
            return S.One
    return node


def undominated(values: Iterable[Expr], given: Given, side: int = 1) -> list[Expr]:
    """Return the values that may be the greatest, or with a ``side`` of -1 the least."""
    kept: list[Expr] = []
    for value in values:
        if not any(is_nonnegative(side * (other - value), given) for other in kept):
            kept = [other for other in kept if not is_nonnegative(side * (value - other), given)]
            kept.append(value)
    return kept


def _has_few_constant_pieces(node: Basic) -> bool:
    return len(node.args) <= _MOST_COMPARED and symbols_of(node) <= {N, *parameters_of(node)}


def _fewest_coordinates(total: Expr, n: int | None) -> Expr:
    """Add the multiple of ``sum(p) - 1`` that leaves the fewest terms, so 1 - p1 may be p2."""
    if n is None or 2 * len(total.args) <= n + 1:
        return total
    slopes = {}
    for term in total.args:
        slope, rest = split_constant(term)
        if is_probability(rest):
            slopes[rest] = slope
    if not slopes:
        return total
    slope = Counter(slopes.values()).most_common(1)[0][0]
    moved = total - Add(*(slope * p for p in P.coordinates(n))) + slope
    return moved if len(Add.make_args(moved)) < len(total.args) else total


def _without_whole_leads(total: Expr) -> Expr:
    """The shares of all the pieces of one extreme add up to 1."""
    if not contains(total, Lead):
        return total
    alike: dict[tuple[Expr, frozenset[Expr]], dict[Expr, Expr]] = {}
    for term in Add.make_args(total):
        scale, lead = split_constant(term)
        if isinstance(lead, Lead) and len(set(lead.args)) == len(lead.args):
            alike.setdefault((scale, frozenset(lead.args)), {})[lead.args[0]] = term
    for (scale, pieces), terms in alike.items():
        if terms.keys() == pieces:
            total += scale - Add(*terms.values())
    return total


def _merged_powers(term: Expr) -> Expr:
    powers, scale = powers_of(term), S.One
    for group in multiples_among([base for base in powers if not base.is_Atom]):
        # A whole power of a multiple of z joins any power of z.
        base, *others = sorted(group, key=lambda base: powers[base].is_Integer)
        for other in others:
            if powers[other].is_Integer and (ratio := group[other] / group[base]).is_Rational:
                scale *= ratio ** powers[other]
                powers[base] += powers.pop(other)
    if len(powers) == len(term.args):
        return term
    return Mul(scale, *(base ** canonical_exponent(power) for base, power in powers.items()))


def _with_tangents(term: Expr) -> Expr:
    for top, power in (factor.as_base_exp() for factor in Mul.make_args(term)):
        if type(top) in _TANGENTS and power.is_Integer and power > 0:
            bottom, ratio = (function(*top.args) for function in _TANGENTS[type(top)])
            if bottom**-power in term.args:
                return term * (ratio * bottom / top) ** power
    return term


def _multiplied_out(term: Expr) -> Expr:
    factors = [(part,) if is_constant(part) else Add.make_args(part) for part in term.args]
    if 1 < prod(map(len, factors)) <= MOST_TERMS:
        return Add(*(Mul(*choice) for choice in product(*factors)))
    masks = [part for part in term.args if isinstance(part, Within)]
    if masks and (others := split_scalar(term)[1] / masks[0]) != 1:
        body, first, last = masks[0].args
        return split_scalar(term)[0] * Within(others * body, first, last)
    return term


def _power(node: Expr, given: Given, expand: bool) -> Expr:
    base, exponent = node.base, canonical_exponent(node.exp)
    if base.is_Pow and is_nonnegative(base.base, given):
        return base.base ** (base.exp * exponent)
    if base is S.Zero and is_positive(exponent, given):
        return base
    if is_constant(base):
        return base**exponent
    if base.is_Add and exponent.is_even and all(t.could_extract_minus_sign() for t in base.args):
        return (-base) ** exponent
    if base.is_Add and exponent.is_Integer and (scale := common_factor(base)).q > 1:
        return scale**exponent * (base / scale) ** exponent
    if isinstance(base, exp):
        return exp(base.exp * exponent)
    if expand and base.is_Mul:
        free = [part for part in base.args if is_positive(part, given)]
        rest = Mul(*(part for part in base.args if part not in free))
        return Mul(*(part**exponent for part in free), rest**exponent) if free else base**exponent
    if expand and base.is_Add and exponent.is_Integer and exponent > 1:
        terms = len(base.args)
        if exponent <= 12 and comb(terms + exponent - 1, terms - 1) <= MOST_TERMS // 4:
            lower = Add.make_args(normal_form(base ** (exponent - 1), given))
            return Add(*(a * b for a in lower for b in base.args))
    return base**exponent


def _exponential(node: Expr) -> Expr:
    """Turn ``exp(a log z)`` into a power, and the exponential of a sum of those into a product."""
    powers, kept = [], []
    for term in Add.make_args(node.exp):
        scale, rest = split_constant(term)
        inside = rest.body if isinstance(rest, SumOver) else rest
        logs = [part for part in Mul.make_args(inside) if isinstance(part, log)]
        weight = inside / logs[0] if len(logs) == 1 else P
        if any(s == P or is_probability(s) for s in symbols_of(weight)):
            kept.append(term)
            continue
        power = logs[0].args[0] ** weight
        powers.append((ProductOver(power) if isinstance(rest, SumOver) else power) ** scale)
    return Mul(*powers) * exp(Add(*kept)) if powers else node


def _logarithm(node: Expr, given: Given) -> Expr:
    (inside,) = node.args
    if inside.is_Mul:
        free = [part for part in inside.args if is_positive(part, given)]
        rest = Mul(*(part for part in inside.args if part not in free))
        return Add(*map(log, free), log(rest))
    if inside.is_Pow and (inside.exp.is_odd or is_positive(inside.base, given)):
        return inside.exp * log(inside.base)
    if (
        isinstance(inside, LambertW)
        and len(inside.args) == 1
        and is_positive(inside.args[0], given)
    ):
        return log(inside.args[0]) - inside
    if isinstance(inside, ProductOver) and is_positive(inside.body, given):
        return SumOver(log(inside.body))
    return inside.exp if isinstance(inside, exp) else node


def _sum(node: SumOver, given: Given, expand: bool) -> Expr:
    body = node.body
    if body in (P, Q) or isinstance(body, Share):
        return S.One
    for clause in And.make_args(given.condition):
        if isinstance(clause, Eq) and clause.lhs == node and clause.rhs.is_number:
            return clause.rhs
    if body in (INDEX, INDEX**2):
        return N * (N + 1) / 2 if body == INDEX else N * (N + 1) * (2 * N + 1) / 6
    if isinstance(body, Within) and body.is_single:
        return Entry(body.args[0], body.args[1])
    if _is_known_vector(body, given):
        return write_out(node, given.fixed_n)
    if body.is_Add and expand:
        return Add(*map(SumOver, body.args))
    for part in Mul.make_args(body):
        if isinstance(part, Share) and body / part in (part.args[0], -part.args[0]):
            return MaxOver(body / part) if body / part == part.args[0] else MinOver(body / part)
    return node


def _is_known_vector(body: Expr, given: Given) -> bool:
    """Say whether the entries of ``body`` are listed, so that a sum of them is just a number."""
    if given.n is None or given.n > MOST_CLASSES_WORKED_OUT:
        return False
    return all(s == INDEX or is_constant(s) for s in symbols_of(body))


def _product(node: ProductOver, given: Given) -> Expr:
    body = node.body
    if _is_known_vector(body, given):
        return write_out(node, given.fixed_n)
    if body.is_Pow and not is_vector(body.exp) and is_positive(body.base, given):
        return ProductOver(body.base) ** body.exp
    if body.is_Pow and is_positive(scale := split_scalar(body.base)[0], given):
        return scale ** SumOver(body.exp) * ProductOver((body.base / scale) ** body.exp)
    scale, rest = split_scalar(body)
    return scale**N * ProductOver(rest)


def _affine_parts(body: Expr) -> tuple[Expr, Expr, Expr]:
    """Write a vector as a scalar, plus a scalar times a vector."""
    terms = Add.make_args(body)
    shift = Add(*(term for term in terms if not is_vector(term)))
    return shift, *split_scalar(Add(*filter(is_vector, terms)))


def _plain_key(key: Expr, given: Given) -> Expr:
    """Drop a scale of known sign, which leaves the order as it is."""
    scale, body = split_scalar(factor_terms(key))
    return key if scale.is_number else (sign_of(scale, given) or scale) * body


def _extreme(node: ExtremeOver, given: Given) -> Expr:
    if _is_known_vector(node.body, given):
        return write_out(node, given.fixed_n)
    if node.body == INDEX:
        return N if node.sign > 0 else S.One
    shift, scale, body = _affine_parts(node.body)
    direction = sign_of(scale, given)
    if not direction:
        return node
    return shift + scale * (MaxOver if direction == node.sign else MinOver)(body)


def _within(node: Within, given: Given, expand: bool) -> Expr:
    body, first, last = node.args
    if first == 1 and last == (given.n or N):
        return body
    if not expand or isinstance(body, Piecewise | Stack):
        return node
    if body.is_Add:
        return Add(*(Within(term, first, last) for term in body.args))
    scale, rest = split_scalar(body)
    return scale * Within(rest, first, last)
