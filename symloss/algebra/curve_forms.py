"""Short forms of a function of one variable, given the signs of its factors on an interval."""

from __future__ import annotations

from functools import cmp_to_key, lru_cache

from sympy import (
    Abs,
    Add,
    Basic,
    Dummy,
    Expr,
    Mul,
    Piecewise,
    Pow,
    S,
    Symbol,
    asin,
    atan,
    cancel,
    collect,
    count_ops,
    default_sort_key,
    exp,
    expand,
    expand_mul,
    factor_terms,
    log,
    pi,
    rem,
    sift,
    sqrt,
    together,
)
from sympy.functions.elementary.hyperbolic import HyperbolicFunction, InverseHyperbolicFunction

from symloss.algebra.given import Given
from symloss.algebra.line import AT, RealLine, factored, inner
from symloss.algebra.pieces import Piece
from symloss.algebra.series.radicals import raised
from symloss.algebra.terms import dense_degree, irrationals_in, is_radical, is_small, size
from symloss.errors import SymlossError
from symloss.nodes import Root, contains, depends_on, mapped, substitute, symbols_of

_LARGEST_EXPANSION = 600
_MOST_IRRATIONALS = 3
_HIGHEST_CANCELLED = 40


def shortest(function: Expr, low: Expr, high: Expr, line: RealLine) -> Expr:
    """Return the shortest of a few forms that equal ``function`` on the interval."""
    if contains(function, Root, Piecewise):
        return _without_fractions(_by_even_and_odd_parts(function))
    if len(irrationals_in(function)) > _MOST_IRRATIONALS and not is_small(function):
        return function
    bases = _Bases(low, high, line)
    # Sympy splits some powers as it rebuilds them, which leaves work for a second pass.
    parted = bases.split(bases.split(function))
    gathered = bases.restored(bases.gathered(parted))
    forms = [_without_fractions(bases.restored(parted)), gathered]
    if is_small(parted) and size(expanded := expand(parted)) <= _LARGEST_EXPANSION:
        grouped = bases.by_irrational_part(expanded)
        forms += [factored(forms[0]), factored(grouped), factor_terms(grouped)]
        forms += [expand_mul(grouped, deep=False), grouped]
    if (reduced := _rationalised(function) or _rationalised(forms[0])) is not None:
        forms.insert(0, _without_fractions(reduced))
    return min((_upright(_collected(f), inner(low, high)) for f in forms[::-1]), key=count_ops)


@lru_cache(maxsize=256)
def shortest_in(variable: Symbol, piece: Piece, given: Given) -> Expr:
    """Return ``shortest`` for a piece in any variable, or the piece as it is if that fails."""
    function = substitute(piece.expr, {variable: AT})
    try:
        return substitute(
            shortest(function, piece.lower, piece.upper, RealLine(given)), {AT: variable}
        )
    except SymlossError:
        return piece.expr


def shortest_constant(value: Expr, line: RealLine) -> Expr:
    """Return a short form of a constant, which may hold parameters."""
    value = line.plain(value)
    if symbols_of(value):
        return shortest(value, S.Zero, S.One, line)
    if contains(value, Root) and not is_small(value):
        return value
    # Sympy leaves a product such as 3^(3/4) 15^(1/4) as it is.
    fourth = value**4
    return (
        min(raised(fourth, S.One / 4), value, key=count_ops)
        if fourth.is_Rational
        else _collected(value)
    )


class _Bases:
    """Symbols for the positive factors of a function, so that roots and logarithms split."""

    def __init__(self, low: Expr, high: Expr, line: RealLine) -> None:
        self._interval, self._line = (low, high), line
        self._bases: dict[Symbol, Expr] = {}

    def split(self, node: Basic) -> Basic:
        """Split each root and logarithm over its factors, from the inside out."""
        node = mapped(node, self.split).replace(Abs, self._absolute)
        if node.is_number:
            return node
        if isinstance(node, HyperbolicFunction | InverseHyperbolicFunction):
            return self.split(node.rewrite(exp if isinstance(node, HyperbolicFunction) else log))
        if node.is_Add:
            return self._cancelled(node)
        if isinstance(node, exp):
            return exp(expand(node.args[0]))
        if isinstance(node, asin | atan) and isinstance(node.args[0], node.inverse()):
            angle = node.args[0].args[0]
            return angle if self._sign(pi / 2 - angle) == self._sign(pi / 2 + angle) == 1 else node
        if isinstance(node, log) and (powers := self._positive_powers(node.args[0])):
            return Add(*(exponent * log(base) for base, exponent in powers))
        if node.is_Pow and not node.exp.is_Integer and (powers := self._positive_powers(node.base)):
            return Mul(*(base ** (exponent * node.exp) for base, exponent in powers))
        return node

    def _absolute(self, expr: Expr) -> Expr:
        sign = self._sign(expr)
        return sign * expr if sign else Abs(expr)

    def _cancelled(self, total: Expr) -> Expr:
        """Multiply out a polynomial if that is shorter, and put a ratio in lowest terms."""
        if total.has(log, exp) or not is_small(total):
            return total
        if symbols_of(total) == {AT} and total.is_polynomial(AT):
            return min(total, expand(total), key=count_ops)
        ratio = factored(total).xreplace(self._bases)
        is_ratio = ratio.is_rational_function(AT) and not total.is_polynomial(AT, *self._bases)
        return factored(ratio) if is_ratio else total

    def gathered(self, node: Expr) -> Expr:
        """Put each sum over one denominator, and take out the lowest power of each base."""
        if node.is_Add and (whole := self._as_base(node)) is not None:
            return whole
        node = mapped(node, self.gathered)
        if not (node.is_Add and node.has(*self._bases)):
            return node
        constant, rest = node.as_independent(AT, *self._bases, as_Add=True)
        forms = (self._over_one_denominator(node), constant + self._over_one_denominator(rest))
        return min(forms, key=count_ops)

    def _over_one_denominator(self, total: Expr) -> Expr:
        top, bottom = together(total).as_numer_denom()
        return _with_plain_exponents(self._over_common_powers(top) / bottom)

    def _over_common_powers(self, total: Expr) -> Expr:
        if total.is_Mul:
            return Mul(*map(self._over_common_powers, total.args))
        if not total.is_Add:
            return total
        tables = [term.powsimp().as_powers_dict() for term in total.args]
        common = S.One
        for base in dict.fromkeys(base for table in tables for base in table if not base.is_number):
            exponents = [S(table.get(base, 0)) for table in tables]
            if all(
                self._line.proved_sign(factored(e - exponents[0]), *self._interval) is not None
                for e in exponents
            ):
                common *= base ** min(exponents, key=cmp_to_key(self._line.compare))
        rest = Add(*(_with_plain_exponents(term / common) for term in total.args))
        return _with_plain_exponents(common * factor_terms(rest))

    def by_irrational_part(self, total: Expr) -> Expr:
        """Group terms by their roots and logarithms, and factor the coefficient of each."""
        groups: dict[Expr, Expr] = {}
        for term in Add.make_args(total):
            special = S.One
            for part in Mul.make_args(term):
                base, exponent = part.as_base_exp()
                if base in self._bases:
                    special *= base ** (exponent - exponent.as_coeff_Add()[0] // 1)
                elif part.has(log) or not part.is_rational_function(AT, *self._bases):
                    special *= part
            groups[special] = groups.get(special, S.Zero) + term / special
        terms = []
        for special, coefficient in groups.items():
            parts = Mul.make_args(factored(coefficient.xreplace(self._bases)))
            powers = (part.as_base_exp() for part in parts)
            terms.append(Mul(special, *((self._as_base(b) or b) ** e for b, e in powers)))
        return self.restored(Add(*terms))

    def restored(self, node: Expr) -> Expr:
        """Put the bases back, and join like powers, as in ``sqrt(1 - x**2)``."""
        if not node.is_Mul:
            return self._bases.get(node) or mapped(node, self.restored)
        alike: dict[Expr, list[Expr]] = {}
        factors = []
        for part in node.args:
            base, exponent = part.as_base_exp()
            if base in self._bases:
                alike.setdefault(exponent, []).append(self._bases[base])
            else:
                factors.append(self.restored(part))
        for exponent, bases in alike.items():
            product = Mul(*bases)
            forms = (product, expand(product) if is_small(product) else product)
            factors.append(min(forms, key=count_ops) ** exponent)
        return _with_plain_exponents(Mul(*factors))

    def _sign(self, expr: Expr) -> int | None:
        if symbols_of(expr) & set(self._bases) and expr.is_positive:
            return 1
        expr = expr.xreplace(self._bases)
        sign = self._line.proved_sign(expr, *self._interval)
        if sign is None and expr.is_Add and is_small(expr):
            # A sum such as x + sqrt(1 + x^2) has the sign of the term that outweighs the rest.
            for root in (term for term in expr.args if any(map(is_radical, Mul.make_args(term)))):
                margin = expand(root**2 - (expr - root) ** 2)
                if self._line.proved_sign(margin, *self._interval) == 1:
                    return self._line.proved_sign(root, *self._interval)
        return sign

    def _as_base(self, expr: Expr) -> Expr | None:
        """Write ``expr`` as a rational multiple of a base, if it is one."""
        content, primitive = expr.as_content_primitive()
        for symbol, base in self._bases.items():
            if base in (primitive, -primitive):
                return (content if base == primitive else -content) * symbol
        return None

    def _positive_powers(self, expr: Expr) -> list[tuple[Expr, Expr]] | None:
        """Factor ``expr``, which is positive, into powers of positive bases."""
        powers = []
        product = factored(expr)
        if not expr.is_rational_function(AT, *self._bases):
            # Factoring would make a long product of a sum such as a^(10/3) + b^(10/3).
            product = min(product, factor_terms(together(expr)), key=count_ops)
        for part in Mul.make_args(product):
            base, exponent = (part, S.One) if part.is_Rational else part.as_base_exp()
            sign = self._sign(base)
            if not sign or (sign < 0 and not exponent.is_Integer):
                return None
            base = sign * base
            if not (base.is_number or base in self._bases):
                hidden, base = base, base.xreplace(self._bases)
                if base != hidden and (more := self._positive_powers(base)):
                    # With the bases put back, it may factor further.
                    powers += [(factor, power * exponent) for factor, power in more]
                    continue
                symbol = Symbol(f"base{len(self._bases)}_", positive=True)
                if self._as_base(base) is None:
                    self._bases[symbol] = base
                base = self._as_base(base) or symbol
            powers.append((base, exponent))
        return powers


def _by_even_and_odd_parts(function: Expr) -> Expr:
    """Write a function of roots, and their equations, as ``a + b x`` wherever that is shorter."""
    names: dict[Expr, Expr] = {}

    def hide(node: Expr) -> Expr:
        return names.setdefault(node, Dummy()) if isinstance(node, Root) else mapped(node, hide)

    def shortened(root: Expr) -> Expr:
        if not depends_on(root, AT):
            return root
        return root.func(root.bound, _by_even_and_odd_parts(root.residual), root.lower, root.upper)

    own = hide(function)
    if is_small(own) and not contains(own, Piecewise) and not (slope := own.diff(AT)).has(AT):
        level, slope = (
            factor_terms(expand(part, power_exp=False, log=False))
            for part in (own.xreplace({AT: S.Zero}), slope)
        )
        own = min(own, level + slope * AT, key=count_ops)
    return own.xreplace({name: shortened(root) for root, name in names.items()})


def _rationalised(function: Expr) -> Expr | None:
    """Write each log's argument and coefficient as ``a + b sqrt(r)``, if that is the one root."""
    roots = [n for n in function.atoms(Pow) if not n.exp.is_Integer and depends_on(n, AT)]
    if len({n.base for n in roots}) != 1 or not all((2 * n.exp).is_Integer for n in roots):
        return None
    scale, square = factored(roots[0].base).as_content_primitive()
    root = Dummy(positive=True)
    hidden = function.xreplace({n: (sqrt(scale) * root) ** (2 * n.exp) for n in roots})
    logs = {n: Dummy() for n in sorted(hidden.atoms(log), key=default_sort_key) if n.has(AT, root)}
    ratio = hidden.xreplace(logs)
    parts = (*Add.make_args(ratio), *(n.args[0] for n in logs))
    if not all(part.is_rational_function(AT, root) and is_small(part) for part in parts):
        return None
    if dense_degree(together(ratio)) * (1 + len(irrationals_in(ratio))) > _HIGHEST_CANCELLED:
        return None

    def reduced(part: Expr) -> Expr:
        top, bottom = cancel(part).as_numer_denom()
        mirror = bottom.xreplace({root: -root}) if bottom.has(root) else S.One
        top, bottom = (rem(expand(side * mirror), root**2 - square, root) for side in (top, bottom))
        return top / bottom

    def by_root(part: Expr) -> Expr:
        plain = part.xreplace({root: S.Zero})
        apart = factored(plain) + factored(part - plain)
        return min(apart, factored(part), key=count_ops)

    ratio = reduced(ratio)
    terms = (
        by_root(ratio.diff(name)) * log(by_root(reduced(n.args[0]))) for n, name in logs.items()
    )
    rest = by_root(ratio.xreplace(dict.fromkeys(logs.values(), S.Zero)))
    is_linear = not any(ratio.diff(name).has(*logs.values()) for name in logs.values())
    return Add(rest, *terms).xreplace({root: sqrt(square)}) if is_linear else None


def _collected(node: Expr) -> Expr:
    """Collect the powers of ``AT`` in each sum, and pair off factors, wherever that is shorter."""
    node = mapped(node, _collected)
    if not ((node.is_Add or node.is_Mul) and is_small(node)):
        return node
    if node.is_Mul:
        return min(node, _paired(node), key=count_ops)

    def short(part: Expr) -> Expr:
        return part if depends_on(part, AT) else min(part, _paired(factored(part)), key=count_ops)

    return min(collect(node, AT, short), node, key=count_ops)


def _paired(product: Expr) -> Expr:
    """Multiply out the sums that have one exponent, as in ``(x**2 - 1)**2``, if that is shorter."""
    sums, others = sift(Mul.make_args(product), lambda f: f.as_base_exp()[0].is_Add, binary=True)
    for exponent, parts in sift(sums, lambda part: part.as_base_exp()[1]).items():
        whole = Mul(*(part.as_base_exp()[0] for part in parts))
        paired = [expand_mul(whole) ** exponent] if exponent.is_Integer else parts
        others += min(parts, paired, key=count_ops)
    return Mul(*others)


def _with_plain_exponents(product: Expr) -> Expr:
    powers = (part.as_base_exp() for part in Mul.make_args(product.powsimp(combine="exp")))
    return Mul(*(base ** factored(exponent) for base, exponent in powers))


@lru_cache(maxsize=1 << 10)
def _without_fractions(node: Expr) -> Expr:
    """Write ``(1/2 - x/2) y`` as ``(1 - x) y/2``."""
    if isinstance(node, Root) and not depends_on(node, AT):
        return node
    node = mapped(node, _without_fractions)
    if isinstance(node, Root):
        return node.func(node.bound, node.residual.primitive()[1], node.lower, node.upper)
    if node.is_Pow and node.base.is_Add and node.exp.is_Integer:
        content, primitive = node.base.primitive()
        return content**node.exp * primitive**node.exp
    if not node.is_Mul:
        return node
    return Mul(*(part for arg in node.args for part in (arg.primitive() if arg.is_Add else [arg])))


def _upright(expr: Expr, point: Expr) -> Expr:
    """Turn round each factor that is plainly negative, as in ``(1 - x)`` for ``-(x - 1)``."""
    if isinstance(expr, Root):
        return expr
    if not expr.is_Mul:
        return mapped(expr, lambda arg: _upright(arg, point))
    sign, factors = 1, []
    for part in expr.args:
        base, exponent = part.as_base_exp()
        is_quick = base.is_Add and exponent.is_Integer and is_small(base)
        if is_quick and (value := base.xreplace({AT: point})).is_Rational and value < 0:
            sign, part = sign * (-1) ** int(exponent % 2), (-base) ** exponent
        factors.append(_upright(part, point))
    return expr if sign == 1 and tuple(factors) == expr.args else Mul(sign, *factors)
