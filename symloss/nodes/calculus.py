"""Differentials and gradients of index-free expressions.

At a kink, tied pieces share equally. A ``Piecewise`` is differentiated piece by piece.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache, lru_cache

from sympy import Abs, Add, Expr, Function, Mul, Piecewise, S, Symbol, log, sign

from symloss.errors import SymlossError
from symloss.nodes.aggregates import RunningSum, SumOver
from symloss.nodes.base import Node, Tangent, depends_on, is_vector, owner, symbols_of
from symloss.nodes.cases import piecewise
from symloss.nodes.entries import Entry, Stack, Within
from symloss.nodes.substitution import Binder, fresh
from symloss.nodes.symbols import Coordinate, V, Vector


def differential(expr: Expr, directions: Mapping[Symbol, Expr]) -> Expr:
    """Return the rate at which ``expr`` changes as each symbol moves in its direction."""

    @cache
    def d(node: Expr) -> Expr:
        if not any(s in directions or owner(s) in directions for s in symbols_of(node)):
            return S.Zero
        if node in directions:
            return S(directions[node])
        if isinstance(node, Coordinate):
            return Entry(directions[node.vector], node.position)
        return node.tangent(d) if isinstance(node, Node) else _stock_tangent(node, d)

    return d(expr)


def derivative(expr: Expr, symbol: Symbol) -> Expr:
    """Differentiate in a scalar, or in a vector that ``expr`` uses only entry by entry."""
    return differential(expr, {symbol: S.One})


def gradient(expr: Expr, vector: Vector) -> Expr:
    """Return the vector of partial derivatives of the scalar ``expr``."""
    direction = fresh(V)
    return _transposed(differential(expr, {vector: direction}), S.One, direction)


def _stock_tangent(node: Expr, d: Tangent) -> Expr:
    args = node.args
    if node.is_Add:
        return Add(*map(d, args))
    if node.is_Mul:
        changes = ((k, d(arg)) for k, arg in enumerate(args))
        return Add(*(Mul(*args[:k], c, *args[k + 1 :]) for k, c in changes if c is not S.Zero))
    if node.is_Pow:
        base, exponent = args
        through_base = exponent * base ** (exponent - 1) * d(base)
        change = d(exponent)
        return through_base if change is S.Zero else through_base + node * log(base) * change
    if isinstance(node, Piecewise):
        return piecewise(*((d(piece), condition) for piece, condition in args))
    if isinstance(node, Abs):
        return sign(args[0]) * d(args[0])
    if isinstance(node, sign):
        return S.Zero
    if isinstance(node, Function):
        return node.fdiff(1) * d(args[0])
    raise SymlossError(f"Cannot differentiate {node}.")


@lru_cache(maxsize=1 << 12)
def _holds_problem(expr: Expr) -> bool:
    return isinstance(expr, Binder) or any(map(_holds_problem, expr.args))


@lru_cache(maxsize=1 << 12)
def _transposed(linear: Expr, weight: Expr, direction: Vector) -> Expr:
    """Return the g with ``<g, direction> = weight * linear``, summed if these are vectors."""
    if linear is S.Zero:
        return S.Zero
    if linear == direction:
        return weight

    def into(part: Expr, share: Expr) -> Expr:
        # A scalar inside a vector expression acts on every class.
        broadcast = is_vector(linear) and not is_vector(part)
        return _transposed(part, SumOver(share) if broadcast else share, direction)

    if weight is not S.One and not is_vector(linear) and _holds_problem(linear):
        # The change of a root recurs wherever the root does, and is worth transposing just once.
        return weight * _transposed(linear, S.One, direction)
    args = linear.args
    match linear:
        case Coordinate():
            return Within(weight, linear.position, linear.position)
        case Add():
            return Add(*(into(term, weight) for term in args))
        case Mul():
            (moving,) = (factor for factor in args if depends_on(factor, direction))
            return into(moving, Mul(weight, *(factor for factor in args if factor != moving)))
        case SumOver():
            return into(linear.body, weight)
        case RunningSum():
            return into(linear.body, RunningSum(weight, -linear.key))
        case Entry():
            return into(args[0], Within(weight, args[1], args[1]))
        case Within():
            return _masked(linear, weight, direction)
        case Stack():
            parts = enumerate(args, start=1)
            return Add(*(_transposed(part, Entry(weight, k), direction) for k, part in parts))
        case Piecewise() if not any(is_vector(condition) for _, condition in args):
            return piecewise(*((into(piece, weight), condition) for piece, condition in args))
    return _masked(linear, weight, direction)


def _masked(choice: Expr, weight: Expr, direction: Vector) -> Expr:
    """Transpose an entrywise choice, keeping each coefficient inside the piece that defines it."""
    pieces = [choice.args[0]] if isinstance(choice, Within) else [pair[0] for pair in choice.args]
    terms = [_coefficients(piece, direction) for piece in pieces]
    total = S.Zero
    for part in dict.fromkeys(part for found in terms for part in found):
        shares = [weight * found.get(part, S.Zero) for found in terms]
        if isinstance(choice, Within):
            share = Within(shares[0], *choice.args[1:])
        else:
            share = piecewise(*zip(shares, (pair[1] for pair in choice.args), strict=True))
        total += _transposed(part, share if is_vector(part) else SumOver(share), direction)
    return total


def _coefficients(linear: Expr, direction: Vector) -> dict[Expr, Expr]:
    """Write a linear expression as a sum of coefficients times irreducible linear parts."""
    found: dict[Expr, Expr] = {}
    for term in Add.make_args(linear):
        factors = Mul.make_args(term)
        moving = next((factor for factor in factors if depends_on(factor, direction)), None)
        if moving is None:
            continue
        scale = Mul(*(factor for factor in factors if factor != moving))
        inner = _coefficients(moving, direction) if moving.is_Add else {moving: S.One}
        for part, coefficient in inner.items():
            found[part] = found.get(part, S.Zero) + scale * coefficient
    return found
