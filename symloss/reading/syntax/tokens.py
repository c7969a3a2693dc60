"""From text or LaTeX to the grammar's terminals."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache

from lark import Lark

from symloss.reading.faults import Fault, set_apart
from symloss.reading.syntax.brackets import match_brackets
from symloss.reading.syntax.spelling import (
    FUNCTIONS,
    GREEK,
    LAYOUT,
    PRIME,
    SIGNS,
    SIZES,
    letter_name,
)
from symloss.reading.syntax.words import ENDS_OPERAND, Token, resolve_words

_LATEX = re.compile(r"[\\$]|[_^]\{")
_FONT = re.compile(r"(\\[a-zA-Z]+)\*?\s*\{?(.*?)\}?", re.DOTALL)
_POSITION = re.compile(r"\[(\[)?\s*(-?[0-9]+|[i-ny])(\s*[-+]\s*([0-9]+|[i-n]))*\s*\](?(1)\])")
_OTHER_POSITION = re.compile(r"\[\s*+([a-zA-Z]\w*+|[0-9]+\s*\*\s*[i-n](\s*[-+]\s*[0-9]+)?)\s*+\]")
_PLAIN_NAME = re.compile(r"[a-zA-Z][a-zA-Z0-9]*(_[a-zA-Z][a-zA-Z0-9]*)*")
_BOLD = (r"\mathbf", r"\bm", r"\boldsymbol", r"\vec")
_INDEX = re.compile(r"(?:sum|prod|max|min|[∑Σ∏])(?:\\limits)?\s*_\{?([a-z])|\b([i-k])\s*=\s*1")
_EQUATION_NUMBER = r"[(\[]([A-Z]\.?)?[0-9]+(\.[0-9]+)*[a-d]?[)\]]"
_NUMBERED = re.compile(
    rf"\A\s*+{_EQUATION_NUMBER}\s++(?P<first>)|(?<![\w(\[])(?P<last>){_EQUATION_NUMBER}[\s$.]*+\Z"
)
_TAKES_AXIS = re.compile(
    r"(j?np|numpy|torch)\.(a?max|a?min|sum|prod|mean|cumsum|logsumexp|softmax)"
)
_PRIMES = ("'", "′", "’", r"^\prime", r"^{\prime}")
_CASE_WORDS = ("if", "for", "when")
_PROSE = (*_CASE_WORDS, "otherwise", "else", "where", "with", "and", "or")
_ONE_LETTER_FUNCTIONS = {"W": "lambertw", "B": "incompletebeta"}
_IN_CASES = {("_CLOSE", "("): "cases", ("COMMA", ";"): "\\\\"}
_ADVICE = {
    "!": "Factorials are not supported. For a negation, write 'not'.",
    "%": "For a percentage, divide by 100. For an inner product, write @.",
    "'": "A name cannot hold a prime or a quotation mark.",
    "±": "Choose one sign.",
}


@cache
def _lexer() -> Lark:
    return Lark.open_from_package(__name__, "tokens.lark", parser=None, lexer="basic")


def tokenise(text: str, start: int, variables: Collection[str]) -> list[Token]:
    """Return the tokens of ``text`` from the offset ``start`` on, with brackets matched."""
    scanner = _Scanner(text)
    scanner.scan(text[start:], start)
    tokens = resolve_words(list(_with_arguments(scanner.tokens)), variables, scanner.latex)
    tokens = _without_punctuation(_with_equation_numbers(tokens, text))
    return match_brackets(list(_with_positions(tokens, text, variables)))


class _Scanner:
    """Gives each piece its plain spelling, and drops what is only layout."""

    def __init__(self, text: str) -> None:
        self.latex, self.is_aligned = bool(_LATEX.search(text)), "\\begin" in text or "\\\\" in text
        self.tokens: list[Token] = []
        self.spaced = self.apart = False
        self.side = ""
        self.brackets = [""]
        self.last_bold: int | None = None
        self.row_start = 0

    @property
    def in_cases(self) -> bool:
        return self.brackets[-1] == "cases"

    def scan(self, text: str, offset: int) -> None:
        for piece in _lexer().lex(text):
            getattr(self, f"_{piece.type.lower()}")(piece.value, offset + (piece.start_pos or 0))

    def _emit(self, kind: str, text: str, at: int) -> None:
        if (kind, text) == ("OPEN", "(") and self._follows("WORD", "cases"):
            text, at = "cases", self.tokens.pop().at
        elif self.in_cases and (kind, text) in _IN_CASES:
            text = _IN_CASES[kind, text]
        if kind == "OPEN":
            self.brackets.append(text)
        elif kind == "_CLOSE" and len(self.brackets) > 1:
            self.brackets.pop()
        self.tokens.append(Token(kind, text, at, self.spaced, self.latex, self.apart))
        self.spaced, self.apart, self.side = False, False, ""

    def _follows(self, kind: str, text: str) -> bool:
        return bool(self.tokens) and (self.tokens[-1].type, self.tokens[-1].text) == (kind, text)

    def _follows_letter(self) -> bool:
        last = self.tokens[-1] if self.tokens and not self.spaced else None
        return last is not None and last.type == "WORD" and len(last.text) == 1

    def _space(self, text: str, at: int) -> None:
        self.spaced = True
        # Outside LaTeX, a line that goes on is indented or in brackets.
        self.apart |= text.endswith("\n") and not self.latex and len(self.brackets) == 1

    def _gap(self, text: str, at: int) -> None:
        self.spaced, self.apart = True, not self.is_aligned or len(self.tokens) != self.row_start

    def _number(self, text: str, at: int) -> None:
        # The 01 of c_{01} is no number, as its 0 would be lost.
        is_label = re.fullmatch("0[0-9]+", text) and "UNDER" in (t.type for t in self.tokens[-2:])
        self._emit("NAME" if is_label else "NUMBER", text.replace("−", "-"), at)

    def _method(self, text: str, at: int) -> None:
        if (name := FUNCTIONS.get(text.strip(".()"))) is None:
            raise Fault(f"Unknown method {text}. Write out what it stands for.", at)
        self._emit("METHOD" if text.endswith(")") else "OPEN_METHOD", name, at)

    def _count(self, text: str, at: int) -> None:
        self._emit("NAME", "n", at)

    def _word(self, text: str, at: int) -> None:
        if text in SIGNS:
            self._sign(text, at)
        elif self.in_cases and text in _CASE_WORDS:
            self._emit("COMMA", "&", at)
        elif self.in_cases and text in ("otherwise", "else"):
            self._emit("COMMA", "&", at)
            self._emit("NAME", "True", at)
        else:
            word = text.rpartition(".")[2].removeprefix("reduce_")
            self._emit("WORD", word if word.isascii() else letter_name(word[0]) + word[1:], at)
            self.tokens[-1].takes_axis = bool(_TAKES_AXIS.fullmatch(text))

    def _raised(self, text: str, at: int, mark: tuple[str, str] = ("POWER", "^")) -> None:
        self._emit(*mark, at)
        self._emit("OPEN", "{", at)
        self.scan(unicodedata.normalize("NFKC", text.replace("ᐟ", "/")), at)
        self._emit("_CLOSE", "{", at)

    def _lowered(self, text: str, at: int) -> None:
        self._raised(text, at, ("UNDER", "_"))

    def _text(self, text: str, at: int) -> None:
        parts = _FONT.fullmatch(text)
        assert parts is not None
        font, body = parts[1], parts[2].replace("\\_", "_ ").strip().replace("_ ", "_")
        name = letter_name(body) if body.startswith("\\") else body
        self.apart |= font.startswith((r"\text", r"\mbox")) and parts[2].startswith((" ", "("))
        if font in (r"\mathbb", r"\mathbf", r"\mathds") and body in ("1", "I"):
            self._emit("INDICATOR", body, at)
        elif (font, body) == (r"\mathbb", "E"):
            raise Fault("Write an expectation out, as a sum of p_i times its terms.", at)
        elif font.startswith(r"\operatorname") and body in _ONE_LETTER_FUNCTIONS:
            self._emit("FUNCTION", _ONE_LETTER_FUNCTIONS[body], at)
        elif not _PLAIN_NAME.fullmatch(name) or name.lower() in FUNCTIONS or name in _PROSE:
            self.spaced = True
            self.scan(parts[2], at + parts.start(2))
            self.spaced = True
        elif font in (r"\hat", r"\bar", r"\tilde"):
            self._emit("NAME", f"{name}_{font[1:]}", at)
        else:
            if (
                font in _BOLD
                and self.last_bold == len(self.tokens) - 2
                and self._follows("TIMES", "*")
            ):
                self.tokens[-1].text = "@"
            self.last_bold = len(self.tokens) if font in _BOLD else None
            self._emit("NAME", name, at)

    def _environment(self, text: str, at: int) -> None:
        if "cases" in text:
            self._emit("OPEN" if text.startswith(r"\begin") else "_CLOSE", "cases", at)

    def _command(self, text: str, at: int) -> None:
        if text in SIGNS:
            self._sign(text, at)
        elif text.startswith("\\\\"):
            self._break("\\\\", at)
        elif size := SIZES.fullmatch(text):
            self.side = "OPEN" if size[1] else "_CLOSE" if size[2] else ""
        elif LAYOUT.fullmatch(text):
            self.spaced = True
        elif (word := re.sub(r"\W", "", text)).lower() in FUNCTIONS:
            self._emit("WORD", word, at)
        elif (name := letter_name(text)) in GREEK:
            self._emit("NAME", name, at)
        else:
            raise Fault(f"Unknown command {text}. Write out what it stands for.", at)

    def _break(self, text: str, at: int) -> None:
        """Rows and columns part cases, and the lines under a sum sign. Elsewhere they align."""
        if self.in_cases or (self.brackets[-1] == "{" and text != "&"):
            self._emit("COMMA", text, at)
        self.spaced, self.row_start = True, len(self.tokens)

    def _sign(self, text: str, at: int) -> None:
        if text == "&" and self.is_aligned:
            self._break(text, at)
        elif (text == "." and self.side) or (text == "~" and self.latex):
            self.side, self.spaced = "", True
        elif text == "'" and self._follows("WORD", "p") and not self.spaced:
            self.scan("^⊤", at - 1)
        elif text in _PRIMES and self._follows_letter():
            self.tokens[-1].type, self.tokens[-1].text = "NAME", self.tokens[-1].text + PRIME
        elif text in ("^+", "^{+}"):
            self.scan("_+", at)
        elif text in SIGNS:
            kind, plain = SIGNS[text].split()
            self._emit(self.side if self.side and kind == "BAR" else kind, plain, at)
        elif unicodedata.name(text, "").startswith("VULGAR FRACTION"):
            if self.tokens and self.tokens[-1].type == "NUMBER":
                raise Fault("A mixed number may be a sum or a product. Write + or *.", at)
            for kind, piece in _vulgar_fraction(text):
                self._emit(kind, piece, at)
        elif (plain := unicodedata.normalize("NFKC", text)) != text and plain.isascii():
            self.scan(plain, at)
        else:
            advice = _ADVICE.get(text, "Remove it, or write out what it stands for.")
            raise Fault(f"Cannot read the character {text!r}. {advice}", at)


def _vulgar_fraction(text: str) -> list[tuple[str, str]]:
    top, bottom = unicodedata.normalize("NFKC", text).split("⁄")
    return [("OPEN", "("), ("NUMBER", top), ("TIMES", "/"), ("NUMBER", bottom), ("_CLOSE", "(")]


def _with_arguments(tokens: list[Token]) -> Iterator[Token]:
    r"""Put braces round the one-character arguments of ``\frac12``, and find ``\sqrt[3]``."""
    pending = tokens[::-1]
    owed = [0]  # At each level of braces, the arguments that a fraction has yet to be given.
    while pending:
        token = pending.pop()
        after = pending[-1] if pending else token
        if owed[-1]:
            owed[-1] -= 1
            if token.type in ("NUMBER", "WORD", "NAME"):
                if token.type != "NAME" and len(token.text) > 1:
                    kind = "NUMBER" if token.text[1:].isdigit() else "WORD"
                    pending.append(Token(kind, token.text[1:], token.at + 1))
                    token = replace(token, text=token.text[0])
                yield from (Token("OPEN", "{", token.at), token, Token("_CLOSE", "{", token.at))
                continue
        if token.type == "FRACTION":
            owed[-1] = 2
        elif token.type == "OPEN":
            owed.append(0)
        elif token.type == "_CLOSE" and len(owed) > 1:
            owed.pop()
        elif token.type == "FUNCTION" and token.text == "sqrt" and after.text == "[":
            token = replace(token, type="ROOT")
        elif token.type == "INDICATOR":
            applied = after.type in ("OPEN", "UNDER")
            kind, text = ("FUNCTION", "indicator") if applied else ("NUMBER", "1")
            token = replace(token, type=kind, text=text)
        elif token.type == "NAME" and token.text in ("Sigma", "Pi") and after.type == "UNDER":
            token = replace(token, type="BIG", text="Σ" if token.text == "Sigma" else "Π")
        yield token


def _with_equation_numbers(tokens: list[Token], text: str) -> list[Token]:
    """Set apart what may be an equation number, at either end, so that it is never a factor."""
    for found in _NUMBERED.finditer(text):
        at = max(found.start("first"), found.start("last"))
        for k in (k for k, token in enumerate(tokens) if k and token.at == at and token.spaced):
            tokens[k].apart = True
            if tokens[k - 1].type in ("COMMA", "STOP"):
                raise set_apart(at)
    return tokens


def _without_punctuation(tokens: list[Token]) -> list[Token]:
    """Drop what ends a sentence or a row, and tell the dots of ``1..n`` from an ellipsis."""
    kept: list[Token] = []
    for token, after in zip(tokens, [*tokens[1:], Token("EDGE", "", 0)], strict=False):
        ends = after.type in ("EDGE", "WHERE") or (after.type, after.text) == ("_CLOSE", "cases")
        if token.type in ("COMMA", "STOP") and (
            ends or after.text in ("&", "\\\\") or after.type in ("_AND", "_OR", "KEYWORD")
        ):
            continue
        if token.type == "DOTS" and kept and kept[-1].type in ENDS_OPERAND:
            is_span = after.type in ("NUMBER", "NAME", "OPEN") and kept[-2:][0].type != "UNDER"
            token = replace(token, type="_TO") if is_span else token
        kept.append(token)
    return kept


def _with_positions(tokens: list[Token], text: str, variables: Collection[str]) -> Iterator[Token]:
    """Make subscripts of ``p[i]``, ``p(1)``, and ``w(i)`` under a sum. Other brackets multiply."""
    indices = {"".join(groups) for groups in _INDEX.findall(text)}
    for k, token in enumerate(tokens):
        if k and token.type == "OPEN" and not token.spaced:
            before, inside = tokens[k - 1], [t.text for t in tokens[k : k + 3]]
            is_applied = before.type == "NAME" and inside[::2] == ["(", "("]
            is_index = is_applied and inside[1].removesuffix(PRIME) in indices
            if is_applied and (
                (is_index and (before.text == "p" or tokens[k - 2].type != "UNDER"))
                or (inside[1].isdigit() and before.text in variables)
            ):
                token.text = tokens[k + 2].text = "["
                yield Token("UNDER", "_", token.at)
            elif before.type in ("NAME", "_CLOSE") and _POSITION.match(text, token.at):
                yield Token("UNDER", "_", token.at)
            elif before.type == "NAME" and inside[:2] == ["[", "len"]:
                raise Fault("Classes count from 1 here. For the last, write p[n].", token.at)
            elif before.type == "NAME" and _OTHER_POSITION.match(text, token.at):
                yield Token("UNDER", "_", token.at)
        yield token
