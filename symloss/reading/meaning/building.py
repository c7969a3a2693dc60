"""From terms to expressions: what each name means, and what each aggregate runs over."""

from __future__ import annotations

import itertools
import string
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sympy import And, Basic, Expr, Integer, Or, Piecewise, S, Tuple
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean, BooleanAtom, BooleanFunction

from symloss.nodes import (
    Entry,
    MaxOver,
    MinOver,
    N,
    Stack,
    Vector,
    is_vector,
    parameter,
    substitute,
    vector_parameter,
)
from symloss.nodes.sized import class_count, unexposed
from symloss.reading.faults import MAX_BRANCHES, MAX_CLASSES, NOWHERE, Fault, too_deep
from symloss.reading.meaning.aggregating import Aggregator, Scope
from symloss.reading.meaning.ambiguities import MATRIX
from symloss.reading.meaning.functions import FUNCTIONS, require_real
from symloss.reading.meaning.survey import Survey, split_coordinate
from symloss.reading.syntax.parsing import Statement
from symloss.reading.syntax.spelling import PRIME
from symloss.reading.syntax.terms import Term, call, number

CONSTANTS = {
    **dict.fromkeys(("e", "E"), S.Exp1),
    **dict.fromkeys(("pi", "Pi"), S.Pi),
    **dict.fromkeys(("oo", "inf", "Inf", "infinity", "Infinity"), S.Infinity),
    **dict.fromkeys(("True", "true"), S.true),
    **dict.fromkeys(("False", "false"), S.false),
}
_ALL_CLASSES = ("Y", "C", "K", "N", "I", "X", "Omega", "classes")
_DEEPEST = 100


@dataclass
class Builder:
    """Builds the expressions of one statement."""

    statement: Statement
    facts: Survey
    vectors: Mapping[str, Vector]
    scalars: Mapping[str, Expr]
    n: int | None
    depth: int = 0

    def __post_init__(self) -> None:
        self.aggregator = Aggregator(self)
        self.parts: dict[tuple[str, Expr | None], Expr] = {}

    def expression(self, term: Term, scope: Scope) -> Expr:
        value = self._build(term, scope)
        if not isinstance(value, Expr):
            raise Fault("This is a condition, where a number should be.", term.at)
        return value

    def condition(self, term: Term, scope: Scope) -> Boolean:
        if term.kind == "list" and term.value == "":
            return And(*(self.condition(item, scope) for item in term.parts))
        value = self._build(term, scope)
        if not isinstance(value, Relational | BooleanAtom | BooleanFunction):
            raise Fault("This is not a condition. Write one such as 'a > 0'.", term.at)
        return value

    def _build(self, term: Term, scope: Scope) -> Any:
        self.depth += 1
        try:
            if self.depth > _DEEPEST:
                raise too_deep()
            return getattr(self, f"_{term.kind}")(term, scope)
        except Fault as fault:
            fault.at = term.at if fault.at == NOWHERE else fault.at
            raise
        finally:
            self.depth -= 1

    def _number(self, term: Term, scope: Scope) -> Basic:
        return term.value

    def _dots(self, term: Term, scope: Scope) -> Expr:
        raise Fault("Dots need a term on each side, as in p_1 + ... + p_n.")

    def _name(self, term: Term, scope: Scope) -> Basic:
        name = term.value
        if name in scope:
            return scope[name]
        if name in self.scalars:
            return self.scalars[name]
        if name in self.statement.definitions:
            return self._defined(name, None)
        if name in self.facts.vectors:
            return self.vectors.get(name) or vector_parameter(name)
        if name == self.facts.count_name:
            return N
        if name in CONSTANTS:
            return CONSTANTS[name]
        if name == "⊤":
            raise Fault("A transpose goes on the first of two vectors. Or write <a, b>.")
        if name.endswith(PRIME):
            raise Fault("Only the index of a sum can hold a prime. Rename this.")
        stem, position = split_coordinate(name)
        if position is not None and stem in self.facts.vectors:
            if (name, None) not in self.parts:
                vector = self._name(Term("name", stem), {})
                self.parts[name, None] = self._at(vector, Integer(position), is_typed=True)
            return self.parts[name, None]
        stem, _, label = name.rpartition("_")
        if stem in self.vectors and label in ("max", "min"):
            return {"max": MaxOver, "min": MinOver}[label](self.vectors[stem])
        if stem in self.vectors:
            raise Fault(f"Cannot read {name}. An index is one letter, and {stem} takes no accent.")
        if stem and (letters := set(label) - set(string.digits)) and letters <= scope.keys():
            raise Fault(MATRIX)
        return parameter(name)

    def _defined(self, name: str, position: Expr | None) -> Expr:
        """Return the value of a named part, at ``position`` if it has an index."""
        index, value = self.statement.definitions[name]
        if index and position is None:
            raise Fault(f"{name} is defined with an index. Write {name}_{index}.")
        key = name, position if index else None
        if key not in self.parts:
            self.parts[key] = self.expression(value, {index: position} if index else {})
        return self.parts[key] if index or position is None else self._at(self.parts[key], position)

    def _entry(self, term: Term, scope: Scope) -> Expr:
        base, label = term.parts
        is_typed = label.kind == "number"
        if base.kind == "name" and is_typed and label.value.is_Integer:
            joined = f"{base.value}{label.value}"
            if base.value not in self.statement.definitions or joined in self.statement.definitions:
                return self.expression(Term("name", joined, at=term.at), scope)
        for name in label.names():
            if name not in scope and name != self.facts.count_name:
                advice = "Put the whole summand in brackets, as in sum_i (p_i - p_i^2)."
                raise Fault(f"No sum here runs over the index {name}. {advice}", label.at)
        if label.kind == "list":
            raise Fault(MATRIX, label.at)
        position = self.expression(label, scope)
        if base.kind == "name" and base.value in self.statement.definitions:
            return self._defined(base.value, position)
        return self._at(self.expression(base, scope), position, is_typed=is_typed)

    def _at(self, vector: Expr, position: Expr, *, is_typed: bool = False) -> Expr:
        if not is_vector(vector):
            raise Fault("Only a vector has entries, and this is one number.")
        if self.facts.from_zero and is_typed:
            raise Fault("The sums here count from 0, but coordinates count from 1. Count from 1.")
        position = self.sized(position + 1 if self.facts.from_zero else position)
        if not (position.is_Integer and 1 <= position.p <= (self.n or MAX_CLASSES)):
            self._check_position(position)
        return Entry(vector, position)

    def _check_position(self, position: Expr) -> None:
        if not position.is_integer or (position - 1).is_negative:
            raise Fault("Classes count 1, 2, ..., n, as in p1 or p_n.")
        if (position - (self.n or N)).is_positive or (position - MAX_CLASSES).is_positive:
            count = self.n or f"n, and at most {MAX_CLASSES:,},"
            raise Fault(f"This names class {position}, but there are {count} classes.")

    def sized(self, expr: Any) -> Any:
        return expr if self.n is None or expr.is_Number else substitute(expr, {N: self.n})

    def _list(self, term: Term, scope: Scope) -> Expr:
        if term.value == "" or term.value == "{":
            raise Fault("A comma cannot stand here. For a decimal, use a point, as in 0.5.")
        entries = [self.expression(item, scope) for item in term.parts]
        if any(map(is_vector, entries)):
            raise Fault("A list holds one number a class. For a decimal, use a point, as in 0.5.")
        if len(entries) != self.n:
            message = (
                f"This list has {len(entries)} entries, but there are {self.n or 'n'} classes."
            )
            raise Fault(f"{message} For a decimal, use a point, as in 0.5.")
        return Stack(*entries)

    def _own(self, term: Term, scope: Scope) -> Expr:
        if class_count(term.value) not in (None, self.n):
            raise Fault(f"This formula is for {class_count(term.value)} classes, not {self.n}.")
        return unexposed(term.value, self.vectors)

    def _call(self, term: Term, scope: Scope) -> Basic:
        name, parts = term.value, term.parts
        if name == "piecewise":
            return self._piecewise(parts, scope)
        if name == "where" and len(parts) == 3:
            pairs = ((parts[1], parts[0]), (parts[2], Term("name", "True")))
            return self._piecewise(tuple(Term("list", "(", pair) for pair in pairs), scope)
        if name == "kronecker":
            return self._delta(term, scope)
        if name == "indicator" and (share := self._chosen(parts, scope)) is not None:
            return share
        if name == "abs" and (described := self._set_named(parts[0])):
            return self.expression(Term("over", "sum", (number(1), *described.parts)), {})
        if name == "abs" and parts[0].value in self._sets_of_classes:
            return N
        if name == "in":
            return self._membership(parts[0], parts[1], scope)
        if name == "len":
            raise Fault("Write n for the number of classes.")
        if name not in FUNCTIONS:
            raise Fault(f"'{name}' can only give the range of a sum, as in sum(p_i^2, i=1..n).")
        function = FUNCTIONS[name]
        if function.counts and len(parts) not in function.counts:
            counts = " or ".join(map(str, function.counts))
            message = f"{name} takes {counts} argument{'s' * (counts != '1')}, not {len(parts)}."
            raise Fault(message + " For a decimal, use a point." * (len(parts) > 1))
        read = self.condition if function.takes_conditions else self.expression
        return require_real(function.apply(*[read(part, scope) for part in parts]))

    def _delta(self, term: Term, scope: Scope) -> Expr:
        """Read ``delta_ij`` as Kronecker's if both letters are indices, or a name if neither is."""
        letters = term.names()
        name, free = f"delta_{''.join(letters)}", [k for k in letters if k not in scope]
        if len(free) == 1:
            advice = (
                f"Write [{' = '.join(letters)}] for the test, or give the parameter a new name."
            )
            raise Fault(f"{name} may be Kronecker's delta, but {free[0]} is no index. {advice}")
        test = call("indicator", call("=", *term.parts))
        return self.expression(Term("name", name, at=term.at) if free else test, scope)

    def _chosen(self, tests: tuple[Term, ...], scope: Scope) -> Expr | None:
        """Read ``[y = argmax(p)]``."""
        if len(tests) != 1 or not tests[0].is_call("=", "!=", "in"):
            return None
        for position, choice in itertools.permutations(tests[0].parts):
            if choice.kind == "over" and choice.value in ("argmax", "argmin"):
                share = self.aggregator.share(choice, scope)
                value = self._at(share, self.expression(position, scope))
                return 1 - value if tests[0].value == "!=" else value
        return None

    def _piecewise(self, pairs: tuple[Term, ...], scope: Scope) -> Expr:
        if any(pair.kind != "list" or len(pair.parts) != 2 for pair in pairs):
            raise Fault("Give each case as (value, condition), as in Piecewise((0, a < 0), ...).")
        if len(pairs) > MAX_BRANCHES:
            limit = f"{len(pairs):,} cases, and the limit is {MAX_BRANCHES}"
            raise Fault(f"The formula has {limit}. Write it with max, min or a sum.")
        tests = [self.condition(pair.parts[1], scope) for pair in pairs]
        taken = tests.index(S.true) + 1 if S.true in tests else len(tests)
        live = [k for k in range(taken) if tests[k] is not S.false]
        cases = [Tuple(self.expression(pairs[k].parts[0], scope), tests[k]) for k in live]
        return require_real(Piecewise(*cases) if cases else S.NaN)

    @cached_property
    def _sets_of_classes(self) -> set[str]:
        """The undefined sets that indices run over, each of which stands for all the classes."""
        sets = {term.parts[1].value for term in self.statement.body.walk() if term.is_call("in")}
        return sets.intersection(_ALL_CLASSES) - self.statement.definitions.keys()

    def _set_named(self, name: Term) -> Term | None:
        """Return the index and the tests, if the name is defined as ``K = {i: test}``."""
        _, value = self.statement.definitions.get(name.value, ("", name))
        is_set = name.kind == "name" and value.kind == "list" and value.value in ("{", r"\{")
        return value if is_set and value.parts[0].kind == "name" else None

    def _membership(self, member: Term, values: Term, scope: Scope) -> Boolean:
        """Read ``a in (0, 1]``, ``a in {1, 2}`` and ``i in K``."""
        if described := self._set_named(values):
            index, *tests = described.parts
            return self.condition(
                call("and", *tests), {index.value: self.expression(member, scope)}
            )
        if values.kind == "name":
            if values.value not in (_ALL_CLASSES if member.value in scope else ("R",)):
                raise Fault(f"Say what {values.value} is, as in 'where S = {{i: p_i > 1/n}}'.")
            if len(self._sets_of_classes) > 1:
                raise Fault("Two sets of classes are named. Say what each is, after 'where'.")
            return S.true
        if values.kind == "list" and values.value in ("{", r"\{"):
            return Or(*(self.condition(call("=", member, item), scope) for item in values.parts))
        if values.kind != "list" or len(values.parts) != 2 or len(values.value) != 2:
            raise Fault("Give an interval, as in 'a in (0, 1]'.", values.at)
        left, right = ("<" if bracket in "()" else "<=" for bracket in values.value)
        ends = call(left, values.parts[0], member), call(right, member, values.parts[1])
        return self.condition(call("and", *ends), scope)

    def _over(self, term: Term, scope: Scope) -> Expr:
        return require_real(self.aggregator.build(term, scope))
