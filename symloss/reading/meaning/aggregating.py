"""Build an aggregate: free of its indices if that can be done, and written out if not."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Protocol

from sympy import And, Expr, Lt, Ne, Piecewise, S, Symbol, signsimp
from sympy.logic.boolalg import Boolean

from symloss.nodes import MaxOver, N, Share, Stack, is_vector, substitute, symbols_of
from symloss.reading.faults import MAX_LENGTH, MAX_WRITTEN_OUT, Fault, too_long
from symloss.reading.meaning.functions import FUNCTIONS
from symloss.reading.meaning.ranges import Range, is_position, range_of
from symloss.reading.meaning.sums import AGGREGATES, Inseparable, aggregate, as_limit, entrywise
from symloss.reading.meaning.survey import OVER_CLASSES, Survey
from symloss.reading.syntax.terms import Term, call, number

Scope = Mapping[str, Expr]
"""The value of each index that is in force."""

_COMBINATIONS = {"sum": "+", "prod": "*", "max": "max", "min": "min"}
_NEEDS_N = "This has to be written out term by term. Give n, as in n=3, and numbers for any limits."

_MOST_REPORTS = 6


class _Builder(Protocol):
    facts: Survey
    n: int | None

    def expression(self, term: Term, scope: Scope) -> Expr: ...
    def condition(self, term: Term, scope: Scope) -> Boolean: ...
    def sized(self, expr: Any) -> Any: ...


class Aggregator:
    """Builds the aggregates of one formula, and keeps track of the indices that are open."""

    def __init__(self, builder: _Builder) -> None:
        self.builder, self.facts = builder, builder.facts
        self.open: list[Symbol] = []
        self.written = self.size = 0

    def build(self, term: Term, scope: Scope, *, may_list: bool = True) -> Expr:
        if term.value == "mean":
            if len(term.parts) > 1:
                raise Fault("A mean runs over all the classes. Divide a sum instead.")
            return self.build(replace(term, value="sum"), scope) / N
        if term.value in ("argmax", "argmin"):
            raise Fault(f"{term.value} can stand only in a test, as in [y = {term.value}(p)].")
        span = range_of(term, scope, self.facts.vectors)
        if len(span.entries) == 1 and not span.indices and self._needs_index(term, span):
            return self.build(_by_index(term, span, f"entry {len(scope)}"), scope)
        if not span.indices:
            return self._over_vector(term, span, scope)
        self._require_classes(term, span, scope)
        if self._is_series(term, span) or (may_list and self._is_among_few_reports(term, span)):
            return self._written_out(term, span, scope)
        try:
            return self._index_free(term, span, scope)
        except Inseparable:
            if self.open:
                raise
            return self._written_out(term, span, scope)

    def share(self, choice: Term, scope: Scope) -> Expr:
        """Return the vector that is 1 at an argmax or argmin, with ties sharing equally."""
        sign = 1 if choice.value == "argmax" else -1
        signed = call("*", number(sign), choice.parts[0])
        term = replace(choice, value="max", parts=(signed, *choice.parts[1:]))
        largest = self.build(term, scope, may_list=False)
        if not isinstance(largest, MaxOver):
            raise Fault(f"This {choice.value} must run over all the classes.", choice.at)
        return Share(largest.body)

    def for_each_class(self, term: Term, index: str, *, is_condition: bool = False) -> Any:
        """Build ``term`` as a vector over ``index``, or as a condition on every entry."""
        build = self.builder.condition if is_condition else self.builder.expression
        try:
            with self._opened([index]) as (scope, (symbol,)):
                return entrywise(build(term, scope), symbol)
        except Inseparable:
            classes = self._points(Range([index], [], {}, {}), {})
            entries = [build(term, scope) for scope, _ in classes]
            return And(*entries) if is_condition else Stack(*entries)

    @contextmanager
    def _opened(self, names: list[str]) -> Iterator[tuple[Scope, list[Symbol]]]:
        outer = self.open
        depths = range(len(outer), len(outer) + len(names))
        symbols = [Symbol(f"index{depth}_", integer=True, positive=True) for depth in depths]
        values = [symbol - int(self.facts.from_zero) for symbol in symbols]
        self.open = outer + symbols
        try:
            yield dict(zip(names, values, strict=True)), symbols
        finally:
            self.open = outer

    def _needs_index(self, term: Term, span: Range) -> bool:
        """Say whether the x of ``for x in p`` meets other classes, and so cannot stand for p."""
        inner = (part for root in term.parts for part in root.walk())
        mixing = (part for part in inner if part.kind == "over" or part.is_call(*OVER_CLASSES))
        return bool(self.open) or any(span.entries.keys() & part.free_names() for part in mixing)

    def _over_vector(self, term: Term, span: Range, scope: Scope) -> Expr:
        can_filter = term.value == "sum" and span.entries
        if len(span.entries) > 1 or (span.conditions and not can_filter):
            raise Fault("Give this an index, as in sum(p[i] for i in range(n) if ...).")
        entries = {name: self.builder.expression(v, scope) for name, v in span.entries.items()}
        unbound = {inner.value for inner in term.parts[0].walk(into_sums=False)} - {
            *scope,
            *entries,
        }
        if "i" in unbound - self.facts.outside_sums:
            advice = f"For the index, write {term.value}_i and p_i. For a parameter, rename it."
            raise Fault(f"The i here may be the index or a parameter. {advice}")
        body = self.builder.expression(term.parts[0], {**scope, **entries})
        if not (is_vector(body) or self._holds_vector(term.parts[0])):
            advice = "pi is the constant: write p_i" if body.has(S.Pi) else "Use p or p_i"
            raise Fault(f"This {term.value} runs over the classes, but holds no vector. {advice}.")
        tests = (self.builder.condition(test, {**scope, **entries}) for test in span.conditions)
        body = Piecewise((body, And(*tests)), (0, True))
        if not symbols_of(body).isdisjoint(self.open):
            raise Inseparable
        return AGGREGATES[term.value](body)

    def _holds_vector(self, body: Term) -> bool:
        """A vector may cancel, as in ``sum(p/p)``."""
        terms = body.walk(into_sums=False)
        return any(term.kind == "list" or term.value in self.facts.vectors for term in terms)

    def _require_classes(self, term: Term, span: Range, scope: Scope) -> None:
        """Refuse a listed position that is no class, which would otherwise be left out."""
        for name in (name for name in span.listed if is_position(name, term)):
            for item in span.listed[name]:
                place = self.builder.expression(item, scope) + int(self.facts.from_zero)
                is_inside = place.is_Integer and 1 <= place <= (self.builder.n or place)
                if place.is_number and not is_inside:
                    raise self._beyond_classes()

    def _beyond_classes(self) -> Fault:
        return Fault(f"This runs beyond the classes, which are 1 to {self.builder.n or 'n'}.")

    def _is_series(self, term: Term, span: Range) -> bool:
        """Say whether the indices are counters with numbers for limits, as in a sum of powers."""
        named = {name for condition in span.conditions for name in condition.names()}
        counters = not any(is_position(index, term) for index in span.indices)
        is_listed = any(not is_position(index, term) for index in span.listed)
        if not counters or named != set(span.indices):
            return is_listed
        if term.value in ("sum", "prod") and all(map(_is_lower_limit, span.conditions)):
            raise Fault("This series has no end. Give an upper limit, or its closed form.", term.at)
        return True

    def _is_among_few_reports(self, term: Term, span: Range) -> bool:
        """Say whether this is as ``min_k sum_y p_y c(y, k)``, which reads best as a list."""
        sums = (inner for inner in term.parts[0].walk() if inner.kind == "over")
        is_cost = any({*span.indices} & {*inner.parts[0].names()} for inner in sums)
        is_few = not self.open and 0 < (self.builder.n or 0) <= _MOST_REPORTS
        return is_few and is_cost and term.value in ("min", "max")

    def _index_free(self, term: Term, span: Range, scope: Scope) -> Expr:
        with self._opened(span.indices) as (values, indices):
            scope = {**scope, **values}
            tests = [self.builder.condition(condition, scope) for condition in span.conditions]
            for name, index in zip(span.indices, indices, strict=True):
                tests = [t for t in tests if self._restricts(t, index, is_position(name, term))]
            body = self.builder.expression(term.parts[0], scope)
        if is_vector(body):
            raise Fault("This runs over an index, but holds a whole vector. Write p_i for p.")
        if term.value == "sum" and len(indices) == 2 and _is_over_pairs(body, tests, *indices):
            body, tests = body / 2, [Ne(*indices)]
        while indices:
            index = indices.pop()
            own = [test for test in tests if index in symbols_of(test) or not indices]
            tests = [test for test in tests if test not in own]
            body = aggregate(term.value, body, index, own, [*self.open, *indices])
        return body

    def _restricts(self, test: Boolean, index: Symbol, picks_classes: bool) -> bool:
        """Say whether ``test`` may leave out a class. No limit may reach beyond the classes."""
        side, end = as_limit(test, index) or (0, S.Zero)
        if not side or not symbols_of(end).isdisjoint(self.open):
            return test is not S.true
        beyond = self.builder.sized(end - N if side > 0 else 1 - end)
        if picks_classes and beyond.is_positive:
            raise self._beyond_classes()
        if not (picks_classes or beyond.is_nonpositive):
            raise Inseparable
        return beyond != 0

    def _written_out(self, term: Term, span: Range, scope: Scope) -> Expr:
        points = list(self._points(span, scope))
        self.size += len(points) * sum(1 for _ in term.parts[0].walk())
        if self.size > MAX_LENGTH:
            raise too_long()
        neutral = {"sum": S.Zero, "prod": S.One}.get(term.value)
        if neutral is None and not (points and all(test is S.true for _, test in points)):
            raise Fault(f"This {term.value} must run over classes that its limits alone decide.")
        values = [(self.builder.expression(term.parts[0], at), test) for at, test in points]
        cases = (
            v if test is S.true else Piecewise((v, test), (neutral, True)) for v, test in values
        )
        return FUNCTIONS[_COMBINATIONS[term.value]].apply(*cases)

    def _points(self, span: Range, scope: Scope) -> Iterator[tuple[Scope, Boolean]]:
        """Yield a scope for each value of the indices, with what is left of the conditions."""
        if not span.indices:
            # Numbers compare far sooner than a number and the symbol n.
            known = {self.facts.count_name: self.builder.sized(N), **scope}
            tests = (self.builder.sized(self.builder.condition(c, known)) for c in span.conditions)
            if (test := And(*tests)) is not S.false:
                yield scope, test
            return
        name, *rest = span.indices
        values: Any
        if name in span.listed:
            values = [self.builder.expression(item, scope) for item in span.listed[name]]
        else:
            first, last = self._ends(name, span, scope)
            values = range(first, min(last, first + MAX_WRITTEN_OUT) + 1)
        self.written += len(values)
        if self.written > MAX_WRITTEN_OUT:
            raise Fault(f"This has to be written out, in over {MAX_WRITTEN_OUT:,} terms. Lower n.")
        for value in values:
            yield from self._points(span._replace(indices=rest), {**scope, name: S(value)})

    def _ends(self, name: str, span: Range, scope: Scope) -> tuple[int, int]:
        shift, n, index = int(self.facts.from_zero), self.builder.n, Term("name", name)
        lowers: list[int] = []
        uppers: list[int] = []
        for test in span.conditions:
            if test.is_call("<=", "<", ">=", ">") and index in test.parts:
                limit = test.parts[1 - test.parts.index(index)]
                if set(limit.names()).isdisjoint(span.indices):
                    value = self.builder.sized(self.builder.expression(limit, scope))
                    if not value.is_Rational:
                        raise self._cannot_write()
                    is_upper = (test.parts[0] == index) == test.is_call("<=", "<")
                    step = int(test.is_call("<", ">") and value.is_Integer)
                    if is_upper:
                        uppers.append(int(value) - step)
                    else:
                        lowers.append(int(value) + step)
        if not uppers and n is None:
            raise self._cannot_write()
        return max(lowers, default=1 - shift), min(uppers, default=(n or 0) - shift)

    def _cannot_write(self) -> Exception:
        # The limits may become numbers once an outer sum is written out.
        return Inseparable() if self.open else Fault(_NEEDS_N)


def _by_index(over: Term, span: Range, letter: str) -> Term:
    """Rewrite ``f(x) for x in v`` as a sum of ``f(v_k)`` over k."""
    ((name, vector),), index = span.entries.items(), Term("name", letter)
    entry = {Term("name", name): Term("entry", None, (vector, index), vector.at)}
    body, *tests = (part.replaced(entry) for part in (over.parts[0], *span.conditions))
    return replace(over, parts=(body, index, *tests))


def _is_lower_limit(test: Term) -> bool:
    """Say whether this is as ``k >= 1`` or ``0 < k``."""
    if not test.is_call("<=", "<", ">=", ">"):
        return False
    return not test.parts[test.is_call(">=", ">")].names()


def _is_over_pairs(body: Expr, tests: list[Boolean], first: Symbol, second: Symbol) -> bool:
    """Say whether this is a sum over i < j of a symmetric body: half of that over i != j."""
    orders = (Lt(first, second).canonical, Lt(second, first).canonical)
    is_ordered = len(tests) == 1 and tests[0].is_Relational and tests[0].canonical in orders
    swap = {first: second, second: first}
    return is_ordered and signsimp(substitute(body, swap)) == signsimp(body)
