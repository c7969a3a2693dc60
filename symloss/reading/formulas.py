"""Read formulas, conditions and risks."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from numbers import Integral
from types import MappingProxyType
from typing import Any

import numpy as np
from sympy import Add, And, Basic, Eq, Expr, Integer, S
from sympy.logic.boolalg import Boolean

from symloss.algebra.given import Given, parameters_of
from symloss.errors import SymlossError
from symloss.exact.conversions import to_rational
from symloss.nodes import (
    Aggregate,
    Entry,
    N,
    P,
    Vector,
    contains,
    depends_on,
    is_vector,
    subexpressions,
    vector_parameter,
)
from symloss.reading.arithmetic import checked, decimal_value
from symloss.reading.faults import MAX_CLASSES, Fault, pointing_into
from symloss.reading.meaning.ambiguities import refuse_ambiguities
from symloss.reading.meaning.building import Builder
from symloss.reading.meaning.ranges import conjuncts
from symloss.reading.meaning.survey import split_coordinate, survey
from symloss.reading.syntax.from_sympy import term_of
from symloss.reading.syntax.parsing import Statement, parse
from symloss.reading.syntax.spelling import GREEK
from symloss.reading.syntax.terms import Term, call, number

_NONE: Mapping[str, Any] = MappingProxyType({})
_ARGUMENT = re.compile(r"\s*(?:\\(?:mathbf|bm|boldsymbol|left)\s*)?\{?\\?([a-zA-Z_]+)\}?\s*(;.*)?")


def read_formula(
    source: Any,
    *,
    vectors: Mapping[str, Vector] = _NONE,
    scalars: Mapping[str, Expr] = _NONE,
    n: int | None = None,
) -> Expr:
    """Read text, LaTeX, a sympy expression or a number.

    ``vectors`` and ``scalars`` say which names are the variables. Any other is a parameter.
    """
    expr, condition = read_with_condition(source, vectors=vectors, scalars=scalars, n=n)
    if condition is not S.true:
        raise SymlossError(
            f"The condition {condition} cannot stand here. Give one on parameters in where=, and "
            "write one on the variable into the formula."
        )
    return expr


def read_with_condition(
    source: Any,
    *,
    vectors: Mapping[str, Vector] = _NONE,
    scalars: Mapping[str, Expr] = _NONE,
    n: int | None = None,
) -> tuple[Expr, Boolean]:
    """Do the same, and also return the conditions that follow the formula."""
    with pointing_into(source):
        statement = _statement(source, [*vectors, *scalars])
        letter = _argument_of(statement)
        if letter and len(scalars) == 1 and scalars.keys().isdisjoint(statement.body.names()):
            scalars = {letter: next(iter(scalars.values()))}
        builder = _builder(statement, vectors, scalars, n)
        stated = (_condition(builder, condition) for condition in statement.conditions)
        return builder.expression(statement.body, {}), And(*stated)


def read_condition(
    source: Any,
    *,
    vectors: Mapping[str, Vector] = _NONE,
    scalars: Mapping[str, Expr] = _NONE,
    n: int | None = None,
) -> Boolean:
    """Read a condition, or a list of them. One with a free index holds at every class."""
    if isinstance(source, list | tuple):
        return And(*(read_condition(s, vectors=vectors, scalars=scalars, n=n) for s in source))
    with pointing_into(source):
        statement = _statement(source, [*vectors, *scalars], is_condition=True)
        builder = _builder(statement, vectors, scalars, n)
        return And(*(_condition(builder, term) for term in (statement.body, *statement.conditions)))


def read_risk(source: Any, n: Any = None, where: Any = None, p: Vector = P) -> tuple[Expr, Given]:
    """Read a scalar in ``p``, with the number of classes and the conditions on its parameters."""
    expr, given = read_with_given(source, {"p": p}, n, where)
    if not is_vector(expr):
        return expr, given
    if contains(expr, Aggregate) or given.n != 2 or not depends_on(expr, p):
        raise SymlossError(
            "A risk is one number, but this has one for each class. A bare p is the second of "
            "two classes; with more, put it inside a sum, as in '1 - sum(p^2)'."
        )
    return Entry(expr, 2), given


def read_with_given(
    source: Any,
    vectors: Mapping[str, Vector],
    n: Any = None,
    where: Any = None,
    *,
    outcome: str = "",
    is_condition: bool = False,
) -> tuple[Any, Given]:
    """Read a formula in one vector, and work out what may be assumed of it.

    Coordinates and numeric limits alone fix n, by the largest. ``outcome`` is a name for the
    class that occurs. Used as an index, it gives the result an entry for each class; used as a
    vector, it is a vector parameter.
    """
    n, where = read_class_count(n), True if where is None else where
    with pointing_into(source):
        statement = _statement(source, vectors, is_condition=is_condition)
        n = n or _stated_count(_remarks(where, vectors))
        statement = _in_outcome(statement, outcome) if outcome else statement
        vectors = _renamed(vectors, statement)
        if outcome and not _is_index(outcome, statement.body, vectors):
            vectors, outcome = {**vectors, outcome: vector_parameter(outcome)}, ""
        builder = _builder(statement, vectors, _NONE, n, [outcome])
        facts = builder.facts
        # In p^n (1 - p), with no sum, n is only a number.
        if "n" in statement.definitions and (facts.is_open or "n" not in facts.names):
            count = builder.expression(Term("name", "n"), {})
            builder.n = builder.n or read_class_count(count)
        is_guessed = builder.n is None and not facts.is_open
        if is_guessed and outcome not in statement.body.subscripts():
            uses_vector = facts.last or facts.names & vectors.keys()
            builder.n = read_class_count(max(facts.last, 2)) if uses_vector else None
        if is_condition:
            expr = _condition(builder, statement.body)
        elif outcome:
            expr = builder.aggregator.for_each_class(statement.body, outcome)
        else:
            expr = builder.expression(statement.body, {})
        _require_variable(expr, builder)
        if isinstance(expr, Expr) and is_vector(expr) and not outcome:
            _refuse_whole_vector(statement, vectors)
        stated = [_condition(builder, condition) for condition in statement.conditions]
    known = {name: vector_parameter(name) for name in sorted(facts.vectors)} | dict(vectors)
    counted = {facts.count_name: N}
    stated.append(read_condition(where, vectors=known, scalars=counted))
    given = Given(builder.n, And(*stated).xreplace({Eq(N, builder.n or N): S.true}))
    if is_guessed and builder.n:
        _refuse_unnamed_class(expr, next(iter(vectors.values())), builder.n)
    _check_conditions(given, vectors)
    return expr, given


def _remarks(where: Any, variables: Collection[str]) -> Iterator[Term]:
    for part in where if isinstance(where, list | tuple) else [where]:
        with pointing_into(part):
            yield from _statement(part, variables, is_condition=True).body.items()


def _stated_count(remarks: Iterable[Term]) -> int | None:
    """Return the number of classes that a remark ``n = 3`` gives."""
    for remark in conjuncts(list(remarks)):
        match remark:
            case Term("call", "=", (Term("name", "n"), Term("number", count))):
                return read_class_count(count)
    return None


def _refuse_unnamed_class(expr: Basic, vector: Vector, n: int) -> None:
    """Refuse ``sqrt(1 - p1 - p2)``, whose n would be taken for 2."""
    sums = (node for node in subexpressions(expr) if node.is_Add and len(node.args) == n + 1)
    if any(node == 1 - Add(*vector.coordinates(n)) for node in sums):
        raise SymlossError(
            f"With {n} classes, 1 less their probabilities is 0. If it is one more, pass n={n + 1}."
        )


def read_class_count(n: Any) -> int | None:
    """Return the number of classes, or ``None`` if it stays a symbol."""
    if n is None or (isinstance(n, Basic | str) and str(getattr(n, "name", n)) == "n"):
        return None
    count = S(n) if isinstance(n, bool) else read_formula(n)
    if not (isinstance(count, Integer) and 2 <= count <= MAX_CLASSES):
        limits = f"a whole number from 2 to {MAX_CLASSES:,}, not {count}"
        raise SymlossError(f"The number of classes n must be {limits}. Leave it out for any n.")
    return int(count)


def _statement(source: Any, variables: Collection[str], *, is_condition: bool = False) -> Statement:
    if isinstance(source, str):
        return parse(source, variables, is_condition=is_condition)
    if is_condition and isinstance(source, list | tuple) and source:
        parts = (_statement(part, variables, is_condition=True).body for part in source)
        return Statement(call("and", *parts))
    if isinstance(source, Basic):
        return Statement(term_of(source))
    return Statement(number(_plain_value(source)))


def _plain_value(value: Any) -> Basic:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, bool | np.bool_):
        return S(bool(value))
    if isinstance(value, Integral | Fraction):
        return checked(to_rational(value))
    if not (isinstance(value, float | np.floating | Decimal) or hasattr(value, "_mpf_")):
        kind = type(value).__name__
        if kind == "Formula":
            raise Fault("Cannot read a Formula. Give its .expr, with the same where=.")
        raise Fault(f"Cannot read a {kind}. Give text, LaTeX, a sympy expression or a real number.")
    decimal = Decimal(str(value))
    if decimal.is_nan():
        raise Fault("nan is not a number. Give a real one.")
    if decimal.is_infinite():
        return S.NegativeInfinity if decimal < 0 else S.Infinity
    return decimal_value(decimal)


def _builder(
    statement: Statement,
    vectors: Mapping[str, Vector],
    scalars: Mapping[str, Expr],
    n: int | None,
    indices: Collection[str] = (),
) -> Builder:
    facts = survey(statement, vectors, indices)
    refuse_ambiguities(statement, facts)
    return Builder(statement, facts, vectors, scalars, n or facts.length)


def _argument_of(statement: Statement) -> str:
    """Return the variable that a left side such as ``L(q) =`` names."""
    named = _ARGUMENT.fullmatch(statement.argument.removesuffix("\\right"))
    return named[1] if named else ""


def _in_outcome(statement: Statement, outcome: str) -> Statement:
    """Read ``y_true`` or the unit vector ``e_y`` as the outcome, if nothing else names it."""
    name = Term("name", outcome)
    for other in (Term("name", f"{outcome}_true"), Term("entry", None, (Term("name", "e"), name))):
        if outcome not in statement.body.replaced({other: number(0)}).names():
            statement = replace(statement, body=statement.body.replaced({other: name}))
    return statement


def _renamed(vectors: Mapping[str, Vector], statement: Statement) -> Mapping[str, Vector]:
    """Let ``L(q) = ...`` say what the variable is called. Failing that, p and x stand in."""
    roots = (statement.body, *(value for _, value in statement.definitions.values()))
    stems = {split_coordinate(name)[0] for root in roots for name in set(root.names())}
    letters = (_argument_of(statement), "x", "p", "p_hat", "y_hat", "y_pred", "y_prob")
    letter = next((name for name in letters if name in stems), None)
    if letter is None or stems & vectors.keys():
        return vectors
    return {letter: next(iter(vectors.values()))}


def _condition(builder: Builder, term: Term) -> Boolean:
    free = [name for name in term.subscripts(into_sums=False) if name != builder.facts.count_name]
    if free:
        return builder.aggregator.for_each_class(term, free[0], is_condition=True)
    return builder.condition(term, {})


def _is_index(name: str, body: Term, vectors: Collection[str]) -> bool:
    """Tell the y of ``p_y`` or ``[y = 1]`` from that of ``y_i`` or ``(y - p)^2``."""
    picked = [term.parts[0].value for term in body.walk() if term.kind == "entry"]
    names = body.names()
    if any(term.value in ("argmax", "argmin") for term in body.walk()):
        return True
    has_whole_vector = any(names.count(vector) > picked.count(vector) for vector in vectors)
    is_number = name in names and name not in picked and not has_whole_vector
    return is_number or name in body.subscripts()


def _require_variable(expr: Expr, builder: Builder) -> None:
    """Refuse ``q*(1 - q)``, which is surely not meant as a constant."""
    if not isinstance(expr, Expr):
        return
    if any(node in (S.Infinity, S.NegativeInfinity) for node in subexpressions(expr)):
        raise Fault("The formula must be finite. Infinity can only be the order of a norm.")
    stems = {split_coordinate(name)[0] for name in builder.facts.names}
    parameters = parameters_of(expr)
    if stems & builder.vectors.keys() or not parameters:
        return
    if expr.is_Symbol and len(expr.name) > 3 and expr.name.isalpha() and expr.name not in GREEK:
        raise Fault("Give a formula, such as '1 - sum(p^2)'. Named losses are like sl.brier().")
    if not expr.as_independent(*parameters, as_Add=False)[1].is_Symbol:
        letter, names = next(iter(builder.vectors)), ", ".join(map(str, parameters[:5]))
        raise Fault(
            f"The formula holds {names}, but no {letter}. Write it in {letter}, or start it with "
            f"'L({parameters[0]}) ='."
        )


def _refuse_whole_vector(statement: Statement, vectors: Collection[str]) -> None:
    """Bold type or bars would do nothing to a lone probability, so a vector may be meant."""
    for name in vectors:
        if name in statement.bold:
            raise Fault(f"A bold {name} is the whole vector. Write a sum, or <a, b>.")
        for term in statement.body.walk(into_sums=False):
            if term == call("abs", Term("name", name)):
                raise Fault(f"This may be a norm. For that, write norm({name}, 2).", term.at)


def _check_conditions(given: Given, vectors: Mapping[str, Vector]) -> None:
    for name, vector in vectors.items():
        if depends_on(given.condition, vector):
            raise SymlossError(f"'where' is for parameters, and cannot restrict {name}.")
    if given.sized(given.condition) is S.false:
        raise SymlossError("The conditions can never hold. Check 'where'.")
