"""What brackets, functions, sum signs and keywords make of the terms that they are given."""

from __future__ import annotations

from collections.abc import Sequence

from symloss.reading.faults import Fault
from symloss.reading.syntax.calls import TRUE, call_of, method_call, spans
from symloss.reading.syntax.ellipses import continued
from symloss.reading.syntax.scripts import Script
from symloss.reading.syntax.spelling import INTERVALS, RELATIONS, TRIGONOMETRIC
from symloss.reading.syntax.terms import Term, call, number
from symloss.reading.syntax.words import Token


def enclosed(opening: Token, items: Sequence[Term], commas: Sequence[Token]) -> Term:
    """Return what the items between a pair of brackets stand for."""
    bracket, at = opening.text, opening.at
    if bracket == "cases":
        return _cases(items, commas, at)
    if function := {"|": "abs", "||": "norm", "<": "dot"}.get(bracket):
        return call(function, *items, at=at)
    if commas and commas[0].text == ":" and items[0].kind == "number":
        raise Fault("Write a range out, or as the limits of a sum: i = 1..3.", commas[0].at)
    if len(items) > 1 or bracket in INTERVALS:
        return Term("list", bracket, tuple(items), commas[0].at if commas else at)
    if bracket == "[" and items[0].is_call(*RELATIONS, "in", "and", "or", "not"):
        return call("indicator", items[0], at=at)
    return items[0]


def _cases(items: Sequence[Term], commas: Sequence[Token], at: int) -> Term:
    rows = [[items[0]]]
    for comma, item in zip(commas, items[1:], strict=True):
        if comma.text == "\\\\":
            rows.append([])
        rows[-1].append(item)
    if short := next((row for row in rows if len(row) == 1), None):
        raise Fault("This case needs a condition after '&', or 'otherwise'.", short[0].at)
    pairs = (Term("list", "(", (value, call("and", *tests))) for value, *tests in rows)
    return call("piecewise", *pairs, at=at)


def applied(
    function: Token, scripts: Sequence[Script], arguments: Sequence[Term], bracket: str
) -> Term:
    """Apply a function with its scripts, as in ``log_2^2(x)``."""
    name, at = function.text, function.at
    below, above = _limits(scripts)
    if name == "log" and bracket == "[":
        arguments = arguments[::-1]  # Mathematica puts the base first.
    if below is not None:
        if name not in ("log", "lambertw"):
            raise Fault(f"{name} takes no subscript.", below.at)
        arguments = (*arguments, below)
    if function.takes_axis and not scripts:
        return method_call(name, arguments[0], arguments[1:])
    if above is None:
        return call_of(name, arguments, at)
    if above != call("*", number(-1), number(1)):
        return call("^", call_of(name, arguments, at), above)
    if f"a{name}" not in TRIGONOMETRIC:
        raise Fault(f"This may be an inverse or a reciprocal. Write 1/{name}(...) for one.", at)
    return call(f"a{name}", *arguments, at=at)


def summed(sign: Token, scripts: Sequence[Script], body: Term) -> Term:
    """Apply a prefix such as ``sum_{i=1}^n`` or ``max_i`` to the product after it."""
    name = {"Σ": "sum", "Π": "prod"}.get(sign.text, sign.text)
    below, above = _limits(scripts)
    said = spans(below.items()) if below else []
    if above is not None:
        said = _up_to(said, above)
    if body.kind == "list" and name in ("max", "min"):
        body = continued(name, body.parts)
    return Term("over", name, (body, *said), sign.at)


def stray_factor(over: Term) -> Term | None:
    """Return the last factor of an aggregate's body, if it may be meant to stand outside."""
    body, *said = over.parts
    indices = {name for term in said for name in term.names()} - {"n"} or {*body.subscripts(), "p"}
    is_inside = not body.is_call("*") or indices & body.parts[-1].free_names()
    return None if is_inside else body.parts[-1]


def _up_to(said: list[Term], last: Term) -> list[Term]:
    """Put the upper limit into ``i = 1``, ``i, j = 1``, ``i`` or ``j != i``."""
    if not said:
        raise Fault("An upper limit needs a lower one, as in sum_{i=1}^n.", last.at)
    starts = [term.parts[1] for term in said if term.is_call("=")]
    declared = [t if t.parts else call("=", t, next(iter(starts), number(1))) for t in said]
    limited = [
        call("=", term.parts[0], call("..", term.parts[1], last)) if term.is_call("=") else term
        for term in declared
    ]
    # Which names of a condition are indices is known only later.
    return limited if limited != declared else [*said, call("up to", last)]


def _limits(scripts: Sequence[Script]) -> tuple[Term | None, Term | None]:
    found: dict[str, Term] = {}
    for script in scripts:
        if script.mark.type in found or script.mark.type.endswith("METHOD"):
            raise Fault("There is one script too many here. Add brackets.", script.mark.at)
        found[script.mark.type] = script.signed
    return found.get("UNDER"), found.get("POWER")


def decorated(operands: Sequence[Term], keywords: Sequence[Token]) -> Term:
    """Read Python's ``a if test else b`` and ``body for i in range(n) if test``."""
    words = [keyword.text for keyword in keywords]
    split = words.index("for") if "for" in words else len(words)
    if words[:split] != ["if", "else"] * (split // 2) or "else" in words[split:]:
        raise Fault("Write a choice as 'a if condition else b'.", keywords[0].at)
    values, tests = operands[: split + 1 : 2], [*operands[1:split:2], TRUE]
    pairs = [Term("list", "(", pair) for pair in zip(values, tests, strict=True)]
    body = call("piecewise", *pairs, at=keywords[0].at) if split else operands[0]
    return call("for", body, *operands[split + 1 :]) if words[split:] else body
