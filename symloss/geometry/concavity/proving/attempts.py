"""One try at a proof of concavity, over the spellings of a risk."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from sympy import Expr, S

from symloss.algebra.given import Given, parameters_of
from symloss.algebra.terms import size
from symloss.algebra.tidy import normal_form, tidy
from symloss.geometry.concavity.proving.domain import is_defined
from symloss.geometry.concavity.proving.inquiry import Inquiry
from symloss.geometry.concavity.proving.proof import Proof
from symloss.geometry.concavity.proving.rules import Prover
from symloss.geometry.concavity.proving.strictness import strictness
from symloss.geometry.concavity.searching.flats import has_flat_segment
from symloss.nodes import write_out

MOST_WRITTEN_CLASSES = 12
_LARGEST_RESPELT = 400


@dataclass(frozen=True)
class Attempt:
    """A proof and what it shows of strictness, or else the signs that could not be decided."""

    proof: Proof | None
    strict: bool | None = None
    doubts: tuple[tuple[Expr, Given], ...] = ()


def attempt(expr: Expr, given: Given, *, thorough: bool = False) -> Attempt:
    """Try to prove that ``expr`` is real, finite and concave inside the simplex."""
    inquiry = Inquiry(given, thorough)
    prover, best = Prover(inquiry), None
    defined = any(is_defined(form, inquiry) for form in _as_typed(expr, given))
    for spelling in _spellings(expr, given) if defined else ():
        if proof := prover.prove(spelling, S.One):
            strict = strictness(proof, given)
            if strict is None and has_flat_segment(expr, given):
                strict = False
            if strict is not None or parameters_of(expr):
                return Attempt(proof, strict)
            best = best or Attempt(proof)
    return best or Attempt(None, doubts=tuple(dict.fromkeys(inquiry.doubts)))


def _as_typed(expr: Expr, given: Given) -> Iterator[Expr]:
    """Yield the spellings that have a value at just the same points."""
    yield expr
    if given.n is not None and given.n <= MOST_WRITTEN_CLASSES and size(expr) <= _LARGEST_RESPELT:
        yield write_out(expr, given.n)


def _spellings(expr: Expr, given: Given) -> Iterator[Expr]:
    yield from _as_typed(expr, given)
    if size(expr) <= _LARGEST_RESPELT:
        yield normal_form(expr, given)
        yield tidy(expr, given)
