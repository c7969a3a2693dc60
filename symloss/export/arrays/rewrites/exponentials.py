"""Take the largest exponent out of a sum of exponentials, which would otherwise overflow."""

from __future__ import annotations

from functools import reduce

from symloss.export.arrays import terms
from symloss.export.arrays.terms import ONE, ZERO, Term, apply
from symloss.export.arrays.walking import in_order

Scaled = tuple[Term, Term]
"""``(e, f)`` stands for ``exp(e) * f``."""


def with_shifted_exponentials(result: Term) -> Term:
    """Carry exponents apart from their factors for as long as possible."""
    known: dict[Term, Scaled] = {}
    for term in in_order(result):
        parts = [known[arg] for arg in term.args]
        scaled = _scaled(term, parts) if term.op == "exp" or _has_exponent(parts) else None
        known[term] = scaled or (ZERO, term.with_args(map(_joined, parts)))
    return _joined(known[result])


def _has_exponent(parts: list[Scaled]) -> bool:
    return any(exponent is not ZERO for exponent, _ in parts)


def _joined(part: Scaled, shift: Term = ZERO) -> Term:
    exponent = part[0] - shift
    return part[1] if exponent is ZERO else apply("exp", exponent) * part[1]


def _scaled(term: Term, parts: list[Scaled]) -> Scaled | None:
    exponents, factors = zip(*parts, strict=True)
    match term.op:
        case "exp" if term.varies:
            return _joined(parts[0]), ONE
        case "neg" | "mul":
            return terms.add(*exponents), term.with_args(factors)
        case "div":
            return exponents[0] - exponents[1], term.with_args(factors)
        case "pow" if exponents[1] is ZERO:
            return exponents[0] * factors[1], term.with_args(factors)
        case "log":
            return ZERO, exponents[0] + term.with_args(factors)
        case "total":
            top = apply("largest", exponents[0])
            return top, apply("total", _joined(parts[0], top))
        case "add" if not any(factor.op == "neg" or (factor.number or 0) < 0 for factor in factors):
            top = reduce(lambda a, b: a if a is b else apply("maximum", a, b), exponents)
            return top, terms.add(*(_joined(part, top) for part in parts))
    return None
