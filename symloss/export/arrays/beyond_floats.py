"""The outputs of the kernels that work in balls, or exactly, from the formula as it stands."""

from __future__ import annotations

from sympy import Symbol

from symloss.algebra.definition import Domain
from symloss.errors import SymlossError
from symloss.export.arrays import terms
from symloss.export.arrays.differences import change_among_balls
from symloss.export.arrays.lowering import poles
from symloss.export.arrays.lowering.plain import ExactLowering
from symloss.export.arrays.lowering.solving import moving_jumps
from symloss.export.arrays.precise_solvers import exact_rows
from symloss.export.arrays.program import Program
from symloss.export.arrays.rewrites import scaling
from symloss.export.arrays.terms import Term, apply
from symloss.export.arrays.walking import rewritten
from symloss.nodes import (
    INDEX,
    N,
    Root,
    SumOver,
    V,
    derivative,
    fresh,
    gradient,
    is_vector,
    subexpressions,
    symbols_of,
    unnamed,
)
from symloss.nodes.solving.batch import Template
from symloss.nodes.solving.listing import listed

WEIGHTS = terms.named_input("weights", vector=True, varies=True)
FORMULA = terms.named_input("formula", vector=False, varies=False)
ROWS = terms.named_input("rows", vector=False, varies=True)

_PAST_FLOATS = 12
"""This power of a vanishing step is 0 as a float, and its reciprocal is infinite."""


def precise(program: Program) -> list[Term]:
    """Return the formula, with no rewrite that suits floats."""
    return [ExactLowering(_inputs(program))(program.definition.expr)]


def weighted_gradient(program: Program) -> list[Term]:
    """Return, for each input, the gradient of the values' sum under the ``WEIGHTS``."""
    expr, inputs, weights = program.definition.expr, _inputs(program), fresh(V)
    unknown = [terms.NAN] * len(inputs)
    if any(moving_jumps(node, inputs) for node in subexpressions(expr) if isinstance(node, Root)):
        return unknown
    lower = ExactLowering(inputs | {weights: WEIGHTS})
    total = SumOver(weights * expr) if program.signature.per_class else weights.at(1) * expr
    try:
        slopes = [lower((gradient if is_vector(s) else derivative)(total, s)) for s in inputs]
    except SymlossError:  # A program's kinks may move with a parameter.
        return unknown
    for k, point in enumerate(program.points):
        if program.domains[k] is Domain.SIMPLEX:
            mean = apply("total", slopes[k] * point) / apply("total", point)
            slopes[k] = (slopes[k] - mean) / apply("total", point)
    return slopes


def change(program: Program) -> list[Term]:
    """Return zeros that have, in the ``ROWS``, the derivatives that those two kernels give."""
    inputs = (FORMULA, terms.CLASSES, ROWS, *program.points, *program.parameters)
    return [terms.call(change_among_balls, *inputs, vector=True)]


def exact(program: Program) -> list[Term]:
    """Return a call for the exact values."""
    signature, expr = program.signature, unnamed(program.definition.expr)
    listing = listed(Template(expr, tuple(_inputs(program)), signature.per_class))
    texts = (Term("text", detail=repr(text)) for text in (listing, signature.domains))
    inputs = (terms.SIZE, *program.points, *program.parameters)
    return [terms.call(exact_rows, *texts, *inputs, vector=True)]


def _inputs(program: Program) -> dict[Symbol, Term]:
    """Return the term for each argument, and then each parameter, which steps past its poles."""
    definition = program.definition
    symbols = (*(argument.symbol for argument in definition.arguments), *definition.parameters)
    used = (rewritten(point, scaling.spelt_out) for point in program.arguments)
    values = dict(zip(symbols, (*used, *program.parameters), strict=True))
    for pole in program.poles:
        place, side = ExactLowering({})(pole.value), pole.side(definition.given)
        values[pole.parameter] = place + apply("nudged", values[pole.parameter] - place, side)
    for divisor, parameter, side in poles.other_divisors(
        definition.expr, definition.given, program.poles
    ):
        if not symbols_of(divisor) <= {*definition.parameters, N, INDEX}:
            continue  # It holds the point, or the unknown of a root.
        sizes = ExactLowering(values)(divisor)
        if is_vector(divisor) and not is_vector(parameter):
            sizes = apply("smallest", abs(sizes))
        is_singular = apply("==", sizes, terms.ZERO)
        step = side * apply("nudged", terms.ZERO, terms.ONE) ** terms.constant(_PAST_FLOATS)
        values[parameter] += terms.where(is_singular, step, terms.ZERO)
    return values
