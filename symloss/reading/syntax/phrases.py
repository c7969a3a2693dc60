"""From the grammar's rules to terms: what each function, script and sum sign applies to."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from lark import Transformer

from symloss.reading.arithmetic import decimal_value
from symloss.reading.faults import Fault, set_apart
from symloss.reading.syntax.applications import applied, decorated, enclosed, stray_factor, summed
from symloss.reading.syntax.ellipses import continued
from symloss.reading.syntax.scripts import Script, scripted
from symloss.reading.syntax.spelling import ENGLISH, GREEK, TRIGONOMETRIC
from symloss.reading.syntax.terms import Term, call, number
from symloss.reading.syntax.words import Token

_PRODUCTS = ("run", "product")
_ONES = (number(1), call("*", number(-1), number(1)))


class Phrase(NamedTuple):
    """A term, with what its neighbours need to know of how it was written."""

    term: Term
    first: Token
    form: str = "other"
    """``"name"``, ``"group"``, ``"prefix"`` (a function with no argument yet), ``"big"``, ..."""
    inner: Any = None
    """A group's contents, a prefix's scripts, a run's factors, or a big operator's stray factor."""
    is_doubled: bool = False
    """Whether it is braces round brackets, as the subscript of ``p_{(1)}`` is."""


class Phrases(Transformer):
    """One method a rule of ``grammar.lark``. The parser calls them as it goes."""

    def numeral(self, children: list[Token]) -> Phrase:
        (token,) = children
        try:
            value = decimal_value(token.text)
        except Fault as fault:
            raise Fault(str(fault), token.at) from None
        return Phrase(number(value, token.at), token, "number")

    def name(self, children: list[Token]) -> Phrase:
        (token,) = children
        return Phrase(Term("name", token.text, at=token.at), token, "name")

    def dots(self, children: list[Token]) -> Phrase:
        return Phrase(Term("dots", at=children[0].at), children[0])

    def group(self, children: list[Any]) -> Phrase:
        opening, contents = children
        commas = contents.inner if contents.form == "listing" else ()
        items = contents.term.parts if commas else (finished(contents),)
        is_doubled = contents.form == "group" and opening.text + contents.first.text in ("{(", "{[")
        return Phrase(enclosed(opening, items, commas), opening, "group", items, is_doubled)

    def fraction(self, children: list[Any]) -> Phrase:
        token, top, bottom = children
        if top.term.names()[:1] == ["d"] and _is_differential(bottom.term):
            raise Fault("A derivative cannot be read. Write out what it comes to.", token.at)
        return Phrase(call("/", top.term, bottom.term, at=token.at), token, "fraction")

    def root(self, children: list[Any]) -> Phrase:
        token, order, body = children
        return Phrase(call("^", body.term, call("/", number(1), order.term), at=token.at), token)

    def script(self, children: list[Any]) -> Script:
        if children[0].type == "OPEN_METHOD":
            return Script(children[0], Term("list", "(", children[1].inner), False, "(")
        mark, *signs, last = children if len(children) > 1 else (*children, *children)
        term = Term("name", last.text, at=last.at) if isinstance(last, Token) else last.term
        negative = sum(sign.text == "-" for sign in signs) % 2 == 1
        first = last if isinstance(last, Token) else last.first
        bracket = first.text if first.type == "OPEN" else ""
        is_doubled = not isinstance(last, Token) and last.is_doubled
        if is_doubled and mark.type == "POWER" and term.kind == "number" and term.value.is_Integer:
            raise Fault("This may be a label or a power. Use a subscript, or no brackets.", term.at)
        is_rank = mark.type == "UNDER" and is_doubled
        return Script(mark, term, negative, "(" if is_rank else bracket)

    def power(self, children: list[Any]) -> Phrase:
        base, *scripts = children
        form = "bracketed" if base.form == "group" else "other"
        term = scripted(base.term, scripts, base.first.text if base.form == "group" else "")
        if term.kind == "name" and len(term.value.split("_")[0]) > 1:
            form = "name"
        return Phrase(term, base.first, form)

    def application(self, children: list[Any]) -> Phrase:
        function, *scripts, group = children
        bracket = group.first.text
        if bracket == "{" and group.term.kind == "list":
            arguments = group.term.parts
        else:
            arguments = group.inner if bracket in ("(", "[", "{", r"\{") else (group.term,)
        return Phrase(applied(function, scripts, arguments, bracket), function, "function")

    def prefix(self, children: list[Any]) -> Phrase:
        function, *scripts = children
        if function.text == "indicator" and scripts:
            return Phrase(call("indicator", scripts[0].term, at=function.at), function)
        return Phrase(Term("name", function.text), function, "prefix", scripts)

    def big(self, children: list[Any]) -> Phrase:
        sign, *scripts, body = children
        if body.form == "bracketed" and not body.first.spaced:
            _refuse_unclear_power(sign, body)
        term = summed(sign, scripts, finished(body))
        phrase = Phrase(term, sign, "big", stray_factor(term) if body.form in _PRODUCTS else None)
        is_turned = term.value in ("max", "min") and phrase.inner and _hides_a_sign(phrase.inner)
        if term.value == "prod" or is_turned:
            _check_end(phrase)
        return phrase

    def run(self, children: list[Phrase]) -> Phrase:
        for left, right in itertools.pairwise(children):
            if right.first.apart and left.form != "prefix":
                raise set_apart(right.first.at)
        factors = _with_arguments(children)
        for left, right in itertools.pairwise(factors):
            _check_neighbours(left, right, is_last=right is factors[-1])
        if len(factors) == 1:
            return factors[0]
        term = continued("*", [factor.term for factor in factors])
        return Phrase(_with_inner_products(term, "T", "⊤"), factors[0].first, "run", factors)

    def signed(self, children: list[Any]) -> Phrase:
        sign, operand = children
        term = _signed(sign, finished(operand))
        factors = operand.inner if operand.form == "run" else [operand]
        return Phrase(term, sign, "run", factors)

    def product(self, children: list[Any]) -> Phrase:
        factors = [finished(children[0])]
        for left, sign, right in zip(children[::2], children[1::2], children[2::2], strict=False):
            if sign.text == "/":
                factors += _divided(left, sign, right)
            elif sign.text == "@":
                factors = [call("dot", continued("*", factors), finished(right))]
            else:
                factors.append(finished(right))
        term = _with_inner_products(continued("*", factors), "⊤")
        return Phrase(term, children[0].first, "product")

    def sum(self, children: list[Any]) -> Phrase:
        for before, operand, after in zip(
            children[1::2], children[2::2], children[3::2], strict=False
        ):
            if operand.term.kind == "dots" and before.text != after.text:
                raise Fault("The signs round these dots differ. Write a sum over i.", before.at)
        rest = map(_signed, children[1::2], map(finished, children[2::2]))
        return Phrase(continued("+", [finished(children[0]), *rest]), children[0].first)

    def span(self, children: list[Phrase]) -> Phrase:
        return _joined("..", children)

    def relation(self, children: list[Any]) -> Phrase:
        sides = [finished(side) for side in children[::2]]
        links = zip(sides, children[1::2], sides[1:], strict=False)
        chain = [call(sign.text, left, right, at=sign.at) for left, sign, right in links]
        return Phrase(chain[0] if len(chain) == 1 else call("and", *chain), children[0].first)

    def negation(self, children: list[Any]) -> Phrase:
        return Phrase(call("not", finished(children[1]), at=children[0].at), children[0])

    def conjunction(self, children: list[Phrase]) -> Phrase:
        return _joined("and", children)

    def disjunction(self, children: list[Phrase]) -> Phrase:
        return _joined("or", children)

    def clause(self, children: list[Any]) -> Phrase:
        operands = [finished(child) for child in children[::2]]
        return Phrase(decorated(operands, children[1::2]), children[0].first)

    def listing(self, children: list[Any]) -> Phrase:
        items = tuple(finished(child) for child in children[::2])
        term = Term("list", "", items, children[1].at)
        return Phrase(term, children[0].first, "listing", children[1::2])


def finished(phrase: Phrase) -> Term:
    if phrase.form == "prefix":
        name = phrase.first.text
        raise Fault(f"{name} needs an argument, as in {name}(x).", phrase.first.at)
    return phrase.term


def _joined(function: str, children: Sequence[Phrase]) -> Phrase:
    return Phrase(call(function, *map(finished, children)), children[0].first)


def _signed(sign: Token, term: Term) -> Term:
    if sign.text == "+" or term.kind == "dots":
        return term
    if term.is_call("*") and term.parts[0] == number(-1):
        return continued("*", term.parts[1:])
    if term.is_call("*"):
        return replace(term, parts=(number(-1), *term.parts))
    return call("*", number(-1), term, at=sign.at)


def _with_arguments(phrases: list[Phrase]) -> list[Phrase]:
    """Give each function without brackets the factors after it, up to the next function."""
    done: list[Phrase] = []  # From the right, so that log log n nests.
    for phrase in reversed(phrases):
        if phrase.form == "prefix" and done:
            taken = [done.pop()]
            while done and done[-1].form not in ("function", "bare", "big"):
                taken.append(done.pop())
            _check_reach(phrase.first, taken)
            if taken[-1].form == "fraction" and done and done[-1].form == "big":
                raise _unclear_reach(phrase.first, done[-1].first.at)  # It may be a mean.
            argument = continued("*", [factor.term for factor in taken])
            term = applied(phrase.first, phrase.inner, (argument,), "")
            phrase = Phrase(term, phrase.first, "bare")
        finished(phrase)
        done.append(phrase)
    return done[::-1]


def _check_reach(function: Token, taken: list[Phrase]) -> None:
    """Only ``sin pi p`` and ``log 2p`` are sure to mean one argument of several factors."""
    _check_end(taken[0])
    for left, right in itertools.pairwise(taken):
        is_multiple = left.form == "number" and not right.first.spaced and function.text != "sqrt"
        if right.first.type == "OPEN" or not (is_multiple or function.text in TRIGONOMETRIC):
            raise _unclear_reach(function, right.first.at)


def _is_differential(term: Term) -> bool:
    """Say whether this is as the ``dp`` or ``dp^2`` under a derivative's bar."""
    is_product = all(part.is_call("*", "^") or not part.parts for part in term.walk())
    return is_product and term.names() in (["dp"], ["dv"], ["d", "p"], ["d", "v"])


def _hides_a_sign(factor: Term) -> bool:
    """A logarithm may be negative, and so turn a maximum into a minimum unnoticed."""
    inner = (term.parts[0] for term in factor.walk() if term.is_call("log"))
    return not all(z.value == "n" or (z.kind == "number" and z.value > 1) for z in inner)


def _check_end(phrase: Phrase) -> None:
    """Refuse a big operator whose last factor changes the value if it is moved outside."""
    if phrase.form == "big" and phrase.inner is not None:
        message = f"This may be inside the {phrase.term.value} or outside it. Add brackets."
        raise Fault(message, phrase.inner.at)


def _unclear_reach(function: Token, at: int) -> Fault:
    name = function.text
    return Fault(f"This may be inside {name} or outside it. Add brackets, as in {name}(...).", at)


def _check_neighbours(left: Phrase, right: Phrase, *, is_last: bool) -> None:
    for word in (phrase.term for phrase in (left, right) if phrase.form == "name"):
        if word.value in ENGLISH:
            raise Fault(f"Cannot read the word '{word.value}'. Write it in symbols.", word.at)
    if left.form == "name" and right.first.type == "OPEN" and right.first.text in ("(", "["):
        stem = left.term.value.rstrip("0123456789")
        is_call = right.term.kind == "list" and not right.first.spaced
        if is_call or (len(stem) > 1 and stem not in GREEK):
            raise _unknown_function(left.term)
    held = right.term.parts[0] if right.form == "bracketed" and right.term.parts else right.term
    if right.form in ("group", "bracketed") and held.kind == "name" and right.first.text == "(":
        is_applied = left.first.text == "p" or held.value == "x"
        if is_applied and left.first.type == "NAME" and not right.first.spaced:
            message = "This may be an argument or a factor. Leave an argument out, or write *."
            raise Fault(message, right.first.at)
    if left.form == "name" and right.form == "group" and not right.first.spaced:
        is_bare = len(right.term.names()) == 1 and not right.term.is_call("+")
        if left.term.value == "Gamma" or (left.term.value in ("Phi", "sigma") and is_bare):
            raise _unknown_function(left.term)
    if left.form == "number" and right.form == "fraction" and _is_plain_fraction(right.term):
        raise Fault("A mixed number may be a sum or a product. Write + or *.", right.first.at)
    if right.form == "number" and left.form in ("number", "name"):
        raise Fault("An operator is missing before this number.", right.first.at)
    # Text that is copied from a PDF has lost its raised and lowered digits.
    is_trailing = is_last or (not right.first.spaced and left.form in ("group", "function"))
    if right.form == "number" and is_trailing and right.term != number(1):
        message = "This number may be a factor, an exponent or a subscript. Write *, ^ or _."
        raise Fault(message, right.first.at)


def _is_plain_fraction(term: Term) -> bool:
    return all(part.kind == "number" for part in term.parts)


def _unknown_function(name: Term) -> Fault:
    from_list = "exp, log, sqrt, abs, sum, prod, max, min, norm, cumsum, sin, ..., erf, LambertW"
    advice = f"The functions are {from_list}. To multiply, write {name.value}*(...)."
    return Fault(f"Unknown function '{name.value}'. {advice}", name.at)


def _divided(left: Phrase, slash: Token, right: Phrase) -> list[Term]:
    """Return the factors that ``/ right`` adds to a product."""
    divisor, *rest = right.inner if right.form == "run" else (right,)
    before = left.inner[-1] if left.form == "run" else left
    is_open_ended = before.form == "bare" and before.first.text != "sqrt"
    if is_open_ended and divisor.form not in ("function", "bare", "big"):
        raise _unclear_reach(before.first, slash.at)
    ones = _ONES[:1] if slash.latex else _ONES
    if before.term.is_call("^") and before.term.parts[1] in ones and before.form != "group":
        raise Fault("This may be part of the exponent. Add brackets, as in p^(1/2).", slash.at)
    _check_end(divisor)
    if not rest:
        return [call("^", finished(right), number(-1), at=slash.at)]
    is_apart = (
        rest[0].first.spaced and not right.first.spaced and divisor.form in ("number", "group")
    )
    if right.first.type == "SIGN" or not (is_apart or rest[0].form == "big"):
        message = "This may be above the line or below it. Add brackets, as in (1/2)*x or 1/(2*x)."
        raise Fault(message, rest[0].first.at)
    return [call("^", divisor.term, number(-1), at=slash.at), *(factor.term for factor in rest)]


def _refuse_unclear_power(sign: Token, body: Phrase) -> None:
    """``sum_i(x)^2`` looks like a call, and reads like a sum of squares."""
    if sign.text in ("sum", "prod") and body.term.is_call("^") and body.first.text == "(":
        message = f"The power may be inside the {sign.text} or outside it. Add brackets."
        raise Fault(message, body.term.parts[1].at)


def _with_inner_products(product: Term, *marks: str) -> Term:
    """Read ``w^T p``, where one of ``marks`` stands for the T."""
    for k, factor in enumerate(product.parts[:-1] if product.is_call("*") else ()):
        if not factor.is_call("^") or factor.parts[1].kind == "number":
            continue
        base, mark = factor.parts
        if mark.value in marks or (mark.value in ("T", "t") and base == product.parts[k + 1]):
            exponents = (term.parts[1] for term in product.walk() if term.is_call("^"))
            if mark.value == "T" and sum("T" in power.names() for power in exponents) > 1:
                raise Fault(
                    "T may be a transpose or a parameter. Rename it, or write <a, b>.", mark.at
                )
            inner = call("dot", base, continued("*", product.parts[k + 1 :]))
            return continued("*", [*product.parts[:k], inner])
    return product
