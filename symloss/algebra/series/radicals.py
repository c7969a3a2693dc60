"""Powers of exact numbers that stay quick, and short forms of the numbers that result."""

from __future__ import annotations

from functools import lru_cache

from sympy import (
    Add,
    Expr,
    Mul,
    Pow,
    Rational,
    S,
    count_ops,
    expand,
    expand_log,
    factor_terms,
    factorrat,
    log,
    logcombine,
    radsimp,
    sqrtdenest,
)

from symloss.errors import SymlossError
from symloss.nodes import Node, contains, sign_of_number, subexpressions

MOST_BITS = 1 << 20
"""The size of the largest power of a rational that is worked out."""
_MOST_TIDIED_NODES = 60
_MOST_EXPANDED_POWER = 6
_TRIAL_DIVISORS = 1 << 15


def raised(base: Expr, exponent: Expr) -> Expr:
    """Return ``base**exponent``.

    For an exponent such as 1.11, sympy's own power builds and factors an integer of hundreds of
    digits. Raising each prime on its own does not.
    """
    if not (base.is_number and exponent.is_Rational):
        return base**exponent
    content, rest = base.as_coeff_Mul(rational=True)
    if (max(abs(content.p), content.q).bit_length() - 1) * abs(exponent) > MOST_BITS:
        raise SymlossError(
            f"The exact value holds a power of over {MOST_BITS} bits. Use to_numpy() instead."
        )
    if exponent.q <= 2 or content <= 0:
        return base**exponent
    primes = factorrat(content, limit=_TRIAL_DIVISORS).items()
    return Mul(*(Pow(prime, count * exponent) for prime, count in primes), rest**exponent)


@lru_cache(maxsize=1 << 12)
def tidy_number(value: Expr) -> Expr:
    """Return the shortest of a few equal forms. A large value is left as it is."""
    nodes = [
        node for node, _ in zip(subexpressions(value), range(_MOST_TIDIED_NODES), strict=False)
    ]
    is_large = len(nodes) == _MOST_TIDIED_NODES
    if is_large or not any(isinstance(node, Add) for node in nodes) or contains(value, Node):
        return value
    is_flat = value.is_Add and not any(term.has(Add, log) for term in value.args)
    if is_flat:
        return value
    if sign_of_number(value) == 0:
        return S.Zero
    exponents = [node.exp for node in nodes if node.is_Pow and node.exp.is_Rational]
    if any(abs(exponent) > _MOST_EXPANDED_POWER or exponent.q > 4 for exponent in exponents):
        return value
    forms = [value, expand(value, log=False)]
    if value.is_number:
        if any(exponent.q == 2 for exponent in exponents):
            forms.append(expand(radsimp(_denested(value), max_terms=3), log=False))
        forms.append(expand(expand_log(value, factor=True)))
        forms.append(_one_logarithm(forms[-1]))
    return min([*forms, *map(factor_terms, forms[1:])], key=count_ops)


def _denested(value: Expr) -> Expr:
    """Undo square roots of a + b sqrt(c), where that can be done."""

    def is_nested(node: Expr) -> bool:
        is_root = node.is_Pow and node.exp.is_Rational and node.exp.q == 2
        return is_root and len(node.base.args) == 2 and node.base.args[0].is_Rational

    return value.replace(is_nested, lambda root: sqrtdenest(root.base**S.Half) ** root.exp.p)


def _one_logarithm(value: Expr) -> Expr:
    """Combine logarithms, unless that would raise their arguments to powers."""
    weights = {abs(term.as_coeff_Mul()[0]) for term in Add.make_args(value) if not term.is_Rational}
    return logcombine(value) if weights == {Rational(1)} else value
