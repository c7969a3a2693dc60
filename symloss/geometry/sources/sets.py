"""The risk of a superprediction set: the least expected loss of its points.

The set is the part of the non-negative orthant where a condition holds. The condition is in the
signless ``V``: in ``X``, sympy would try to settle each inequality by finding roots.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import takewhile

from sympy import Add, And, Eq, Expr, Ne, Or, S, Symbol, ordered, to_nnf
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symloss.algebra.decide import is_nonnegative, is_positive, sign_of
from symloss.algebra.given import Given
from symloss.algebra.homogeneity import degree
from symloss.algebra.shapes.polyhedral import MOST_CORNERS
from symloss.algebra.terms import MOST_CLASSES_WORKED_OUT
from symloss.algebra.tidy import cleaned, tidy
from symloss.errors import SymlossError
from symloss.geometry.antipolar.rules import by_definition, by_structure
from symloss.geometry.concavity import assess
from symloss.geometry.concavity.proving.domain import INSIDE
from symloss.geometry.derive import make_risk, standard_form
from symloss.geometry.risk import Origin, Properness, Risk, Step
from symloss.geometry.sources.graphs import risk_of_graph
from symloss.geometry.sources.multipliers import support_point
from symloss.geometry.sources.pieces import upper_pieces
from symloss.geometry.sources.probing import settings
from symloss.geometry.sources.set_checks import NoEdgeError, checked_edge
from symloss.nodes import (
    Binder,
    Indicator,
    Maximum,
    MaxOver,
    Minimum,
    MinOver,
    Named,
    P,
    Root,
    RunningSum,
    Stack,
    SumOver,
    V,
    X,
    contains,
    depends_on,
    substitute,
    write_out,
)

_SCALE = Symbol("scale_", positive=True)
_LEVEL = (
    "The sides of the condition are equal inside the set too, which hides its edge. Write it "
    "so that they are equal only on the edge, as 'prod(x) >= 1' for 'min(prod(x), 1) >= 1'."
)


def risk_of_set(condition: Boolean, given: Given) -> Risk:
    """Return the support function of a set that is convex and closed upward."""
    return risk_of_clauses(map(_excess, And.make_args(to_nnf(condition, False))), given)


def risk_of_clauses(excesses: Iterable[Expr], given: Given) -> Risk:
    """Do the same for the ``X`` at which each of these is at most 0."""
    origin = Origin("set", (), tuple(excesses))
    clauses = [excess for clause in origin.arguments for excess in _binding(clause, given)]
    return replace(_of_excesses(clauses, given), origin=origin)


def _of_excesses(clauses: list[Expr], given: Given) -> Risk:
    excess = _greatest(clauses)
    domains = _domain(excess, given)
    is_level = True
    for setting in settings(excess, given):
        try:
            edge = checked_edge(excess, [*map(MaxOver, domains + clauses)], setting)
            is_level &= setting.is_extreme or bool((setting.at(excess, X, 2 * edge[:1]) == 0).any())
        except NoEdgeError:
            if not setting.is_extreme:
                raise
    if (gauge := _explicit_gauge(clauses, given)) is not None:
        return _from_antigauge(gauge, given)
    pieces = [piece for clause in clauses for piece in _pieces(clause, given)]
    if pieces != clauses and (gauge := _explicit_gauge(pieces, given)) is not None:
        risk = _from_antigauge(gauge, given)
        # A program with very many pieces is slower than one with a root.
        if is_level or len(pieces) <= MOST_CORNERS or not contains(risk.expr, Binder):
            return risk
    if closed := _by_lagrange(excess, given) or _from_corner(clauses, domains, given):
        return closed
    if is_level:
        # An excess that is 0 inside the set does not mark its edge, so no root can find that.
        if pieces == clauses:
            raise SymlossError(_LEVEL)
        return _of_excesses(pieces, given)
    return _from_antigauge(_implicit_gauge(clauses, given), given)


def _greatest(clauses: Sequence[Expr]) -> Expr:
    return Maximum(*map(MaxOver, clauses)) if clauses else S.NegativeOne


def _from_corner(clauses: list[Expr], domains: list[Expr], given: Given) -> Risk | None:
    """If the entries have floors, as in ``sum(log(x - 1)) >= 0``, measure them from there."""
    corner = _floors([*clauses, *domains], given)
    if corner == 0:
        return None
    moved = (substitute(clause, {X: X + corner}) for clause in clauses)
    if not (left := [excess for clause in moved for excess in _binding(clause, given)]):
        return None
    gauge = _explicit_gauge(left, given)
    risk = _by_lagrange(_greatest(left), given) if gauge is None else _from_antigauge(gauge, given)
    if risk is None:
        return None
    expr = risk.expr + SumOver(corner * P)
    step = Step("The set is moved by the floors of its entries, which adds a linear term.")
    if risk.loss is None:
        return replace(risk, expr=standard_form(expr, given), steps=(step,))
    return replace(risk, expr=expr, loss=risk.loss + corner, steps=(step,))


def _floors(excesses: Sequence[Expr], given: Given) -> Expr:
    """Return the vector that these plainly keep x above."""
    floors: dict[Symbol, list[Expr]] = {x: [] for x in (X, *X.coordinates(given.n or 0))}
    for excess in excesses:
        body = excess.body if isinstance(excess, MaxOver) else excess
        level, moving = body.as_independent(*floors, as_Add=True)
        scale, entry = moving.as_coeff_Mul()
        if entry in floors and scale < 0 and is_positive(level, given):
            floors[entry].append(-level / scale)
    shared = Maximum(*own) if (own := floors.pop(X)) else S.Zero
    if not any(floors.values()):
        return shared
    each = Stack(*(Maximum(*own) if own else S.Zero for own in floors.values()))
    return each if shared == 0 else Maximum(shared, each)


def _implicit_gauge(clauses: Sequence[Expr], given: Given) -> Expr:
    """Return the largest t with x/t in the set. A clause is tried only where it has a value."""
    partial = [clause for clause in clauses if _domain(clause, given)]
    if not partial:
        return Root(_SCALE, substitute(_greatest(clauses), {X: P / _SCALE}), 0, S.Infinity)
    outer = [e for c in clauses for e in (_domain(c, given) if c in partial else [c])]
    reach = _explicit_gauge(outer, given) or _implicit_gauge(list(dict.fromkeys(outer)), given)
    return Root(_SCALE, substitute(_greatest(partial), {X: P / _SCALE}), 0, reach)


def _pieces(clause: Expr, given: Given) -> list[Expr]:
    """Split a clause with kinks into smooth ones that all have to hold, as of a polyhedron."""
    if given.n is None or given.n > MOST_CLASSES_WORKED_OUT:
        return [clause]
    pieces = upper_pieces(write_out(MaxOver(clause), given.n), given)
    if len(pieces) == 1:
        return [clause]
    return [excess for piece in ordered(pieces) for excess in _binding(piece, given)]


def _binding(excess: Expr, given: Given) -> list[Expr]:
    """Return a clause's excess; or its domain, if it holds wherever it has a value."""
    return _domain(excess, given) if is_nonnegative(-excess, given) else [excess]


def _excess(condition: Boolean) -> Expr:
    """Return what is at most 0, in every entry, just in the closure of the set."""
    if isinstance(condition, And | Or):
        parts = (MaxOver(_excess(part)) for part in condition.args)
        return (Maximum if isinstance(condition, And) else Minimum)(*parts)
    if condition in (S.true, S.false):
        return S.NegativeOne if condition else S.One
    if not isinstance(condition, Relational) or isinstance(condition, Eq | Ne):
        raise SymlossError("A set is given by inequalities, as in 'sum(exp(-x)) <= 1'.")
    return substitute(condition.lts - condition.gts, {V: X})


def _domain(expr: Expr, given: Given) -> list[Expr]:
    """Return excesses that are at most 0 wherever ``expr`` has a real value."""
    # A factor that is 0 spares the others from having a value. Cases come as such factors.
    is_guarded = expr.is_Mul and any(map(_is_switch, expr.args))
    if is_guarded or not depends_on(expr, X):
        return []
    found = [excess for arg in expr.args for excess in _domain(arg, given)]
    if expr.func in INSIDE:
        inside = INSIDE[expr.func][0](expr.args[0])
    elif expr.is_Pow and expr.exp.is_integer is False:
        inside = expr.base
    else:
        return found
    return found if is_nonnegative(inside, given) else [*found, -inside]


def _is_switch(factor: Expr) -> bool:
    return isinstance(factor, Indicator) or isinstance(1 - factor, Indicator)


def _explicit_gauge(clauses: Sequence[Expr], given: Given) -> Expr | None:
    gauges = list(takewhile(bool, (_homogeneous_gauge(clause, given) for clause in clauses)))
    if len(gauges) < len(clauses):
        return None
    return standard_form(substitute(Minimum(*gauges), {X: P}), given)


def _homogeneous_gauge(excess: Expr, given: Given) -> Expr | None:
    """Return the largest t with x/t in the set, if the clause has terms of just two degrees."""
    groups: dict[Expr, Expr] = {}
    for term in Add.make_args(-excess):
        if (order := degree(term, X)) is None:
            return None
        groups[order] = groups.get(order, S.Zero) + term
    if len(groups) != 2:
        return None
    (first, above), (second, below) = groups.items()
    if is_positive(below, given):
        (second, below), (first, above) = groups.items()
    if not (is_positive(above, given) and is_positive(-below, given)):
        return None
    if sign_of(first - second, given) != 1:
        return None
    ratio = -above / below if first != 0 else -below / above
    return MinOver(cleaned(ratio ** (1 / (first - second if first != 0 else second)), given))


def _from_antigauge(gauge: Expr, given: Given) -> Risk:
    """The risk is the antipolar of the set's antigauge, which is a function of ``P``."""
    is_explicit = not contains(gauge, Root)
    convex = assess(gauge, given) if is_explicit else Properness("checked", None, "")
    known = given.also(convex.condition)
    dual = (by_structure(gauge, known) if is_explicit else None) or by_definition(gauge, known)
    expr, loss = (substitute(given.sized(part), {X: P}) for part in (dual.value, dual.loss))
    step = Step("The Bayes risk is the antipolar of the set's antigauge.", "L", expr)
    reason = "the risk is the support function of a set"
    verdict = Properness(convex.status, dual.strict, _qualified(reason, convex), convex.condition)
    if contains(expr, Binder, Named):
        return Risk(expr, given, verdict, loss=loss, homogeneous=True, steps=(step,))
    return Risk(standard_form(expr, given), given, verdict, steps=(step,))


def _qualified(reason: str, convex: Properness) -> str:
    return reason if convex.status == "proved" else f"{reason} that a search found to be convex"


def _by_lagrange(excess: Expr, given: Given) -> Risk | None:
    if (point := support_point(excess, given)) is None:
        return risk_of_graph(excess, given)
    rule = "The loss is the point of the set at which p is normal to it, by Lagrange's rule."
    expr = SumOver(P * point)
    if contains(point, Root, RunningSum):
        verdict = Properness("proved", None, "the risk is the support function of a set")
        return Risk(expr, given, verdict, loss=point, homogeneous=True, steps=(Step(rule),))
    return replace(make_risk(tidy(expr, given), given), steps=(Step(rule),))
