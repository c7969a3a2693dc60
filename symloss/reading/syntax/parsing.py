"""Parse a whole text: a left side, the formula, and the parts and conditions after "where"."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cache
from graphlib import CycleError, TopologicalSorter

from lark import Lark, UnexpectedToken

from symloss.reading.faults import MAX_LENGTH, Fault, too_long
from symloss.reading.syntax.phrases import Phrases, finished
from symloss.reading.syntax.spelling import INTERVALS, RELATIONS, letter_name
from symloss.reading.syntax.terms import Term, call, number
from symloss.reading.syntax.tokens import tokenise
from symloss.reading.syntax.words import ENDS_OPERAND, Token

_WRAPPED = re.compile(
    r"""\s*+(?:(["'`])|\{\\(?:display|text)style)(?P<body>.*)(?(1)\1|\})\s*+""", re.DOTALL
)
_RETURN = re.compile(r"[\n;][ \t]*+return\b")
_LETTER = re.compile(r"\\[a-z]+|[^\W\d_]")
_BOLD = re.compile(r"\\(?:mathbf|bm|boldsymbol|vec)\s*+\{?\s*+(\\[a-zA-Z]++|[a-zA-Z](?![a-zA-Z]))")
_OPERATION = re.compile(r"[\s$]*+(?:\\(?:exp|log|ln|sqrt)\b|e\^)|.*?(?:''|′′)")
_CONSTANT_ARGUMENT = re.compile(r",\s*+(e|E|pi)\b")
_NEGATED = re.compile(r"\s*+1?\s*+[-−]\s*+\\?[a-z]++\s*+")
_FIRST_CLASS = re.compile(r"\s*+p\s*+,\s*+1\s*+[-−]\s*+p\s*+")
_SUBJECTS = ("name", "entry")
_COUNT = Term("name", "n")
_LEFT_SIDE = re.compile(
    r"""
    (?:\s|\$|\\[\[(]|\\displaystyle|\\begin\{(?:equation|align|gather|multline|split)[a-z]*\*?\})*+
    (?: (?:[\w.]++\s*+(?:=|<-)\s*+)?(?:lambda\s|@|function|def\s+\w++)
        \s*+(?P<bracket>\()?(?P<bound>[a-zA-Z]+)
        (?(bracket)(?:[,:][^()]*+)?\)(?:\s*+->[^:\n]*+)?:?|(?:,[\w\s,=.]*+)?\s*+:)(?:\s*+return\b)?
      | (?P<mapped>[a-zA-Z]+)\s*+(?:->|↦|\\mapsto)
      | return\b | = | \w++\s*+<-
      | &?\s*(?:\{\}(?:[_^](?:\w|\\\w++|\{[^{}]*+\}))\s*+)?
        (?!\\(?:sum|prod|max|min|frac|begin|left)|(?i:sum|prod|max|min|total)[^a-z]|[\dΣΠ])
        (?![px][\d_\W])
        (?:[\w\\*'′̲]|(?<=[a-z]{3})[ ]|[ ](?=[(_])
           |\^\{?[\w*\\]++\}?|\{(?:[^{}=]|\{[^{}=]*+\})*+\}){1,80}?
        (?:[(\[](?P<arguments>(?:[^()\[\]=]|\(x\)){1,80})[)\]])?
        [\s&]*+(?::?=(?!=)|≔|\\coloneqq|\\triangleq|\\equiv)
    )""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Statement:
    """A formula with what the text says round it."""

    body: Term
    argument: str = ""
    """The text in the brackets of a left side such as ``L(q) =``."""
    definitions: dict[str, tuple[str, Term]] = field(default_factory=dict)
    """The index, or "", and the value of each named part."""
    conditions: tuple[Term, ...] = ()
    bold: frozenset[str] = frozenset()
    """The letters that are set in bold, as vectors are."""


@cache
def _parser() -> Lark:
    return Lark.open_from_package(
        __name__, "grammar.lark", parser="lalr", lexer="basic", transformer=Phrases()
    )


def parse(text: str, variables: Collection[str], *, is_condition: bool = False) -> Statement:
    """Parse ``text``, in which ``variables`` may be run together with other names."""
    if len(text) > MAX_LENGTH:
        limit = f"{len(text):,} characters, and the limit is {MAX_LENGTH:,}"
        raise Fault(f"The formula has {limit}. Write it with sums over the classes.")
    if wrapped := _WRAPPED.fullmatch(text):
        # Spaces keep every offset as it was.
        text = " " * wrapped.start("body") + wrapped["body"]
    left = None if is_condition else _LEFT_SIDE.match(text)
    argument = (left["bound"] or left["mapped"] or left["arguments"] or "") if left else ""
    if left and (_OPERATION.match(left[0]) or _NEGATED.fullmatch(argument)):
        raise Fault("The left side holds an operation. Solve for the function itself.", 0)
    if left and left["bound"] and (constant := _CONSTANT_ARGUMENT.search(left[0])):
        raise Fault(f"{constant[1]} is a constant. Rename this argument.", constant.start(1))
    tokens = _tokens(text, left.end() if left else 0, variables)
    tokens = tokens if is_condition else _with_remark_marked(tokens)
    if not tokens:
        raise Fault("The formula is empty. Give one such as '1 - sum(p^2)'.")
    body, *remarks = (_parsed(segment, len(text.rstrip())) for segment in _segments(tokens))
    body = _with_shared_bounds(body) if is_condition else body
    is_qualified = body.is_call("for") or (body.kind, body.value) == ("list", "")
    if is_qualified and not is_condition and all(map(_is_remark, body.parts[1:])):
        body, *remarks = *body.parts, *remarks
    definitions, conditions = {}, []
    for remark in (item for term in remarks for item in _with_shared_bounds(term).items()):
        if _states_domain(remark, argument) or remark == call("=", _COUNT, _COUNT):
            continue
        if not remark.is_call("="):
            conditions.append(remark)
            continue
        name, index = _defined(remark.parts[0])
        if name in definitions or name in variables:
            raise Fault(f"{name} already has a meaning. Choose another name.", remark.at)
        definitions[name] = index, remark.parts[1]
    if definitions:
        _check_expansion(body, definitions)
    if _FIRST_CLASS.fullmatch(argument) and all(term.kind != "entry" for term in body.walk()):
        first = {Term("name", "p"): Term("name", "p1")}
        body = body.replaced(first)
        definitions = {k: (index, v.replaced(first)) for k, (index, v) in definitions.items()}
    if left and left["arguments"]:
        _require_one_variable(body, argument, variables)
    bold = frozenset(map(letter_name, _BOLD.findall(text, left.end() if left else 0)))
    return Statement(body, argument, definitions, tuple(conditions), bold)


def _require_one_variable(body: Term, argument: str, variables: Collection[str]) -> None:
    """Refuse ``L(q) = q^p``, in which either letter may be the parameter."""
    letter = letter_name(argument.strip()) if _LETTER.fullmatch(argument.strip()) else ""
    bare = {term.value for term in body.walk(into_sums=False) if term.kind == "name"}
    if letter in bare - {*variables, "y", "n"} and (others := sorted(bare & {*variables})):
        raise Fault(
            f"The left side makes {letter} the variable, so {others[0]} would be a parameter. "
            f"Rename {others[0]}, or leave the left side out."
        )


def _tokens(text: str, start: int, variables: Collection[str]) -> list[Token]:
    """Return the tokens. The lines before a function's ``return`` go last, as named parts."""
    if not (end := _RETURN.search(text, start)) or not text.lstrip().startswith("def "):
        return tokenise(text, start, variables)
    parts = tokenise(text[: end.start()], start, variables)
    where = [Token("WHERE", "where", start)] if parts else []
    return [*tokenise(text, end.end(), variables), *where, *parts]


def _with_remark_marked(tokens: list[Token]) -> list[Token]:
    r"""Put "where" before an inequality that only space sets apart, as in ``\quad (a > 0)``."""
    depth = 0
    for k, token in enumerate(tokens[1:], 1):
        depth += (tokens[k - 1].type == "OPEN") - (tokens[k - 1].type == "_CLOSE")
        if token.apart and not depth and tokens[k - 1].type in ENDS_OPERAND:
            starts = token.type in ("NAME", "NUMBER") or (token.type, token.text) == ("OPEN", "(")
            if starts and any(t.type == "RELATION" and t.text != "=" for t in tokens[k : k + 3]):
                return [*tokens[:k], Token("WHERE", "where", token.at), *tokens[k:]]
    return tokens


def _with_shared_bounds(term: Term) -> Term:
    """Read ``a, b > 0`` as ``a > 0, b > 0``."""
    if (term.kind, term.value) != ("list", ""):
        return term
    *others, last = term.parts
    items = [last]
    for item in reversed(others):
        is_bound = items[-1].is_call("<", "<=", ">", ">=", "in")
        if item.kind in _SUBJECTS and is_bound and items[-1].parts[0].kind in _SUBJECTS:
            item = call(items[-1].value, item, *items[-1].parts[1:], at=item.at)
        elif _is_split_range(item, items[-1]):
            raise Fault("This may bound each name on one side or on both. Write 'and'.", item.at)
        items.append(item)
    return Term("list", "", tuple(reversed(items)), term.at)


def _is_split_range(first: Term, second: Term) -> bool:
    """Say whether two tests are as ``0 < a, b < 1``."""
    if not (first.is_call("<", "<=") and second.is_call("<", "<=")):
        return False
    (low, one), (other, high) = first.parts, second.parts
    are_named = one.kind in _SUBJECTS and other.kind in _SUBJECTS and one != other
    return are_named and not (low.names() or high.names())


def _is_remark(term: Term) -> bool:
    return term.is_call(*RELATIONS, "in", "and", "or")


def _states_domain(remark: Term, argument: str) -> bool:
    """Say whether this only says that a name is real, or that the variable is a probability."""
    letter = letter_name(argument.strip()) if _LETTER.fullmatch(argument.strip()) else "p"
    p, ends = Term("name", letter), (number(0), number(1))
    if remark.is_call("in") and _is_real_space(remark.parts[1]):
        return True
    if remark.is_call("in") and remark.parts[0] == p:
        region = remark.parts[1]
        is_interval = region.kind == "list" and region.value in INTERVALS
        return region.parts == ends if is_interval else region.names()[:1] == ["Delta"]
    links = [link.is_call("<", "<=") and link.parts for link in remark.parts]
    return remark.is_call("and") and links == [(ends[0], p), (p, ends[1])]


def _is_real_space(region: Term) -> bool:
    return (region.parts[0] if region.is_call("^") else region) == Term("name", "R")


def _check_expansion(body: Term, definitions: dict[str, tuple[str, Term]]) -> None:
    """Refuse named parts that are circular, or that would be too long written out."""
    uses = {name: definitions.keys() & value.names() for name, (_, value) in definitions.items()}
    sizes: dict[str, int] = {}

    def size(value: Term) -> int:
        return sum(sizes.get(term.value, 1) if term.kind == "name" else 1 for term in value.walk())

    try:
        for name in TopologicalSorter(uses).static_order():
            sizes[name] = min(size(definitions[name][1]), MAX_LENGTH + 1)
    except CycleError as error:
        name = min(error.args[1])
        raise Fault(f"{name} is defined by itself. Give one of the parts another name.") from None
    if size(body) > MAX_LENGTH:
        raise too_long()


def _defined(left: Term) -> tuple[str, str]:
    if left.kind == "name":
        return left.value, ""
    if left.kind == "entry" and left.parts[0].kind == "name":
        base, position = left.parts
        if position.kind == "name":
            return base.value, position.value
        if position.kind == "number":
            return f"{base.value}{position.value}", ""
    raise Fault("Only a name can be defined, as in 'where s = sum(p^2)'.", left.at)


def _segments(tokens: list[Token]) -> Iterator[list[Token]]:
    """Split at "where", and after it before each ``name =``, as layout alone may part them."""
    cuts, depth, name = [0], 0, 0
    for k, token in enumerate(tokens):
        depth += (token.type == "OPEN") - (token.type == "_CLOSE")
        if depth == 0 and token.type == "WHERE":
            cuts.append(k)
        elif depth == 0 and token.type == "NAME" and tokens[k - 1].type != "UNDER":
            name = k
        elif depth == 0 and token.text == "=" and len(cuts) > 1 and name > cuts[-1] + 1:
            cuts.append(name)
    for start, end in zip(cuts, [*cuts[1:], len(tokens)], strict=True):
        start += tokens[start].type == "WHERE"
        while end < len(tokens) and end > start and tokens[end - 1].type in ("COMMA", "_AND"):
            end -= 1
        yield tokens[start:end]


def _parsed(tokens: list[Token], end: int) -> Term:
    parser = _parser().parse_interactive("")
    before = Token("EDGE", "", 0)
    for token in (*tokens, Token("$END", "", end)):
        try:
            result = parser.feed_token(token)  # type: ignore[arg-type]
        except UnexpectedToken:
            raise _unexpected(before, token) from None
        before = token
    return finished(result)


def _unexpected(before: Token, token: Token) -> Fault:
    if before.type in ("BIG", "FUNCTION"):
        message = f"{before.text} needs an argument, as in {before.text}(p)."
        return Fault(f"{message} No parameter can have its name.", before.at)
    if token.type == "$END":
        return Fault("The formula stops too soon. Add what is missing.", token.at)
    if token.type == "_CLOSE":
        return Fault("Something is missing before this bracket. Add it.", token.at)
    if token.type == "STOP":
        return Fault(
            "Cannot read this point. To multiply, write *; for an inner product, @.", token.at
        )
    return Fault(f"'{token.text}' cannot stand here. Remove it, or add what is missing.", token.at)
