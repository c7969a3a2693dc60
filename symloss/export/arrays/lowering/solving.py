"""Roots and optima in an array program: sub-programs, handed to the functions in ``solvers``."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, partial, reduce
from itertools import chain
from typing import Protocol

from sympy import Abs, Add, Basic, Expr, Mul, Piecewise, S, Symbol, log

from symloss.algebra.kinks import JUMPS, switches
from symloss.export.arrays import solvers
from symloss.export.arrays.lowering.shortcuts import (
    gate_of,
    level_of_squares,
    straightened,
    water_level_of,
)
from symloss.export.arrays.lowering.steep import Heights, Stretch, clip_of
from symloss.export.arrays.precise_solvers import precise_root, precise_solution
from symloss.export.arrays.rewrites.branches import sealed
from symloss.export.arrays.rewrites.economies import economised
from symloss.export.arrays.rewrites.overwriting import clipped_in_place
from symloss.export.arrays.rewrites.watching import paths_of, where_used
from symloss.export.arrays.runtime.levels import water_level
from symloss.export.arrays.terms import (
    CLASSES,
    FALSE,
    NAN,
    TRUE,
    ZERO,
    Kernel,
    Term,
    apply,
    both,
    call,
    named_input,
    spread,
    where,
)
from symloss.export.arrays.walking import in_order
from symloss.nodes import (
    Argmax,
    Binder,
    Crossing,
    Maximum,
    MaxOver,
    Root,
    SumOver,
    Vector,
    contains,
    depends_on,
    derivative,
    is_vector,
    piecewise,
    subexpressions,
    substitute,
    symbols_of,
)
from symloss.nodes.solving.batch import Template, template_of
from symloss.nodes.solving.curvature import derivatives_of
from symloss.nodes.solving.listing import listed
from symloss.nodes.solving.roots import slope_of

_INNER = Symbol("inner_", real=True)


class Lowerer(Protocol):
    """What is needed of the lowering that met the node, which calls this module in turn."""

    is_exact: bool
    n: int | None
    values: dict[Symbol, Term]

    def __call__(self, expr: Basic) -> Term: ...

    def inside(self, values: Mapping[Symbol, Term], n: int | None) -> Lowerer: ...


def lower_unsolved(node: Binder, lower: Lowerer) -> Term:
    """Return the term for a ``Root``, a ``Stretch``, an ``Optimum`` or an ``Argmax``."""
    if isinstance(node, Stretch):
        return _lower_stretch(node, lower)
    if isinstance(node, Crossing) and not lower.is_exact and (found := level_of_squares(node)):
        return -_level(found, 2, lower)
    # An optimum and its point are one call.
    kind = next((kind for kind in (Crossing, Root) if isinstance(node, kind)), Argmax)
    template, listing, operands = _posed(kind(*node.args), lower)
    problem = template.problem
    if isinstance(node, Root):
        return _root(template, lower, listing, operands)
    if lower.is_exact:
        solution = call(precise_solution, listing, CLASSES, *operands, vector=True)
    else:
        parts, n = derivatives_of(problem.objective, problem.bound), node.size or lower.n
        exprs = (parts.value, parts.gradient, problem.cost)
        objective = _kernel("objective", template, lower, n, exprs, _sealed)
        solution = call(solvers.solution_of, listing, objective, CLASSES, *operands, vector=True)
    if isinstance(node, Argmax):
        return call(solvers.point_of, solution, vector=True)
    return apply("entry", solution, 1)


def lower_level(node: MaxOver, lower: Lowerer) -> Term | None:
    """Return a term that needs no sort, if ``node`` is the level of a projection."""
    found = water_level_of(node)
    return found and _level(found, 1, lower)


def is_root(term: Term) -> bool:
    """Say whether the term calls for a root, in floats or through wide numbers."""
    return term.op == "call" and solvers.root_of in (term.detail, term.args[0].detail)


def moving_jumps(root: Root, symbols: Iterable[Symbol]) -> list[Expr]:
    """Return what is 0 at each jump on which a root may rest, if any moves with the ``symbols``."""
    nodes = (node for node in subexpressions(root.residual) if isinstance(node, JUMPS))
    known, found = set(symbols_of(root.residual)), chain.from_iterable(map(switches, nodes))
    jumps = [
        jump
        for jump in dict.fromkeys(found)
        if root.bound in symbols_of(jump) and known >= set(symbols_of(jump)) and not is_vector(jump)
    ]
    moves = any(depends_on(jump, symbol) for symbol in symbols for jump in jumps)
    return jumps if moves and not isinstance(root, Crossing) else []


def size_of_root(root: Term) -> Term:
    """Return the error that rounding leaves in a root, in units of the last place of 1."""
    problem, residual, _, _, size, _, _, _, *inputs = root.args
    return call(solvers.size_of_error, problem, residual, size, *inputs, root, vector=False)


def unsolved(result: Term) -> Term:
    """Find the rows in which floats were not enough for a root."""
    roots = filter(is_root, in_order(result))
    return where_used(result, [(root, apply("below", root, -math.inf)) for root in roots])


def blunt(result: Term) -> Term:
    """Find, for torch and jax, the rows in which they were not enough for an optimum."""
    optima = (term for term in in_order(result) if term.detail is solvers.solution_of)
    return where_used(result, [(it, call(solvers.lacks_digits, it, vector=False)) for it in optima])


def solved_if_used(result: Term) -> Term:
    """Give nan to a solver in a branch that the parameters rule out, so that it stops at once."""
    paths = paths_of(result)
    new: dict[Term, Term] = {}
    for term in in_order(result):
        args = [new[arg] for arg in term.args]
        if term.op == "call" and CLASSES in args:
            is_used = reduce(both, (test for test in paths[term] if not test.varies), TRUE)
            first = args.index(CLASSES) + 1
            args[first:] = (a if a.varies else where(is_used, a, NAN) for a in args[first:])
        new[term] = term.with_args(args)
    return new[result]


def _root(template: Template, lower: Lowerer, listing: Term, operands: list[Term]) -> Term:
    root, vector = template.problem, template.entrywise
    if lower.is_exact:
        kernel = partial(_kernel, template=template, lower=lower, n=None, finish=list)
        residual = kernel("precise_residual", exprs=(root.residual, slope_of(root)))
        bracket = kernel("precise_bracket", exprs=(root.lower, root.upper))
        return call(precise_root, listing, residual, bracket, CLASSES, *operands, vector=vector)
    is_inner = any(term.detail == "t" for term in lower.values.values())
    watched = FALSE if is_inner or vector else TRUE
    arguments = (listing, *_root_kernels(template, lower), watched, CLASSES, *operands)
    return call(solvers.root_of, *arguments, vector=vector)


def _level(problem: tuple[Expr, Expr], power: int, lower: Lowerer) -> Term:
    scores, volume = map(lower, problem)
    parts = scores.args if scores.op == "add" and len(scores.args) == 2 else None
    is_from_top = parts is not None and parts[0] is -apply("largest", parts[1])
    top = ZERO if is_from_top else apply("largest", scores)
    return call(water_level, scores, top, volume, power, vector=False)


def _root_kernels(template: Template, lower: Lowerer) -> tuple[Term, ...]:
    root = template.problem
    kernel = partial(_kernel, template=template, lower=lower, n=lower.n)
    straight, gate = root.func(root.bound, straightened(root), *root.args[2:]), gate_of(root)
    jumps = moving_jumps(root, template.symbols)
    leverage = root.args[4:]  # Only a `Weight` has one.
    size = Mul(_balanced_size(root), _inner_imbalance(root), *leverage)
    # Powers share their work, but a positive one cannot be had from a negative one at 0.
    finish = _clipped if contains(root.residual, Maximum) else economised
    return (
        kernel("residual", exprs=(straight.residual, slope_of(straight)), finish=finish),
        kernel("bracket", exprs=(root.lower, root.upper)),
        kernel("gate", exprs=(gate,)) if gate is not None else FALSE,
        kernel("residual_size", exprs=(size,), finish=_clipped),
        kernel("guarded_residual", exprs=(straight.residual,), finish=_sealed),
        kernel("switches", exprs=(*jumps, *(derivative(jump, root.bound) for jump in jumps)))
        if jumps
        else FALSE,
    )


def _lower_stretch(node: Stretch, lower: Lowerer) -> Term:
    *problem, order, part = node.args
    template, listing, operands = _posed(Crossing(*problem), lower)
    root, gate = template.problem, gate_of(template.problem)
    clip = next(filter(None, (clip_of(sub, root.bound) for sub in subexpressions(root.residual))))
    kernel = partial(_kernel, template=template, lower=lower, n=lower.n)
    kernels = (
        kernel("residual", exprs=(root.residual,), finish=_clipped),
        kernel("bracket", exprs=(root.lower, root.upper)),
        kernel("gate", exprs=(gate,)) if gate is not None else FALSE,
        kernel("kinks", exprs=(clip.kinks,)),
    )
    arguments = (listing, *kernels, lower(order), CLASSES, *operands)
    stretch = call(solvers.stretch_of, *arguments, vector=True)
    if isinstance(node, Heights):
        return call(solvers.heights_of, stretch, vector=True)
    return apply("entry", stretch, int(part))


def _posed(node: Binder, lower: Lowerer) -> tuple[Template, Term, list[Term]]:
    """Return a problem's template, a function that gives its listing, and its inputs."""
    template, inputs = template_of(node)
    text = Term("text", detail=repr(listed(template)))
    operands = [spread(lower(part)) if is_vector(part) else lower(part) for part in inputs]
    return template, Term("function", detail=Kernel("problem", (), (text,))), operands


def _apart(outputs: Iterable[Term]) -> list[Term]:
    return [economised([output])[0] for output in outputs]


def _clipped(outputs: Iterable[Term]) -> list[Term]:
    return clipped_in_place(_apart(outputs))


def _sealed(outputs: Iterable[Term]) -> list[Term]:
    return list(sealed(Term("bundle", *outputs)).args)


def _balanced_size(root: Root) -> Expr:
    """Return the size of a residual's terms. Where two alone balance, the cheaper gives it."""
    constant, moving = root.residual.as_coeff_Add()
    if isinstance(root, Crossing) and constant and _uncancelled(moving) in (moving, -moving):
        return 2 * abs(constant)
    return _uncancelled(root.residual)


def _inner_imbalance(root: Root) -> Expr:
    """Return by how many last places the roots within fail their equations, as steep ones do."""
    misses, known = [], set(symbols_of(root.residual))
    for inner in subexpressions(root.residual):
        if isinstance(inner, Crossing) and not is_vector(inner) and known >= set(symbols_of(inner)):
            t, residual, _, _ = inner.opened()
            left = substitute(residual, {t: inner})
            misses.append(_size(left) * 2**52 / _uncancelled(left))
    return Maximum(1, *misses)


@lru_cache(maxsize=1024)
def _uncancelled(expr: Expr) -> Expr:
    """Return the size of the terms that make up ``expr``, which sets its rounding error."""
    if expr.is_Add or expr.is_Mul or isinstance(expr, SumOver):
        return expr.func(*map(_uncancelled, expr.args))
    if isinstance(expr, log):
        return _size(expr) + _uncancelled(expr.args[0]) / _size(expr.args[0])
    if isinstance(expr, Piecewise):
        return piecewise(*((_uncancelled(piece), test) for piece, test in expr.args))
    inner = expr.args[0] if expr.is_Pow or (expr.is_Function and len(expr.args) == 1) else S.One
    if _may_cancel(inner) and not (is_vector(expr) and expr.is_Pow and expr.exp.is_Integer):
        # A function of a sum that cancels, as an entropy does at a vertex, passes the error on.
        slope = derivative(expr.func(_INNER, *expr.args[1:]), _INNER).xreplace({_INNER: inner})
        return _size(expr) + _size(slope) * _uncancelled(inner)
    return _size(expr)


def _may_cancel(expr: Expr) -> bool:
    if is_vector(expr):
        return (
            expr.is_Add
            and expr.as_coeff_Add()[0] == 1
            and (1 - expr).is_extended_nonnegative is True
        )
    return contains(expr, Add) and contains(expr, SumOver)


def _size(expr: Expr) -> Expr:
    return expr if expr.is_extended_nonnegative else Abs(expr, evaluate=expr.is_Number)


def _kernel(
    name: str,
    template: Template,
    lower: Lowerer,
    n: int | None,
    exprs: Iterable[Expr],
    finish: Callable[[Iterable[Term]], list[Term]] = _apart,
) -> Term:
    """Return a sub-program of the bound variable and the template's inputs."""
    names: dict[Symbol, str] = {template.problem.bound: "t"}
    names |= {symbol: f"c{k}" for k, symbol in enumerate(template.symbols, start=1)}
    inputs = {
        symbol: named_input(label, vector=isinstance(symbol, Vector), varies=True)
        for symbol, label in names.items()
    }
    outputs = finish(map(lower.inside(inputs, n), exprs))
    return Term("function", detail=Kernel(name, tuple(inputs.values()), tuple(outputs)))
