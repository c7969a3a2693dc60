"""Match brackets, and tell opening bars from closing ones."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from symloss.reading.faults import MAX_NESTING, Fault, too_deep
from symloss.reading.syntax.spelling import RELATIONS
from symloss.reading.syntax.words import ENDS_OPERAND, STARTS_OPERAND, Token

_CLOSING = {"(": ")", "[": "]", "{": "}", r"\{": r"\}", "<": ">", "cases": r"\end{cases}"}


@dataclass
class _Level:
    opening: Token
    is_interval: bool = False
    has_relation: bool = False
    is_call: bool = False
    commas: list[tuple[Token, str]] = field(default_factory=list)
    """Each comma, and whether it is ``"decimal"`` in look, ``"spaced"``, or neither."""

    def refuse_decimal_comma(self) -> None:
        """Take ``0,5`` for two numbers only where a list can stand, and is not spaced out."""
        looks = [look for _, look in self.commas]
        if "decimal" not in looks:
            return
        may_list = self.is_call or self.is_interval or self.opening.text in ("[", "{", r"\{")
        is_tuple = self.opening.text == "(" and len(looks) > 1
        if "spaced" in looks or not (may_list or is_tuple):
            comma, _ = self.commas[looks.index("decimal")]
            raise Fault("This looks like a decimal comma. Use a point, as in 0.5.", comma.at)


def match_brackets(tokens: list[Token]) -> list[Token]:
    """Return the tokens with each bar made an opening, a closing or an "or"."""
    matcher = _Matcher()
    for token, after in zip(tokens, [*tokens[1:], Token("EDGE", "", 0)], strict=False):
        matcher.take(token, after)
    if len(matcher.levels) > 1:
        opening = matcher.levels[-1].opening
        closing = _CLOSING.get(opening.text, opening.text)
        raise Fault(f"This bracket is never closed. Add the '{closing}'.", opening.at)
    matcher.levels[0].refuse_decimal_comma()
    return matcher.done[1:]


class _Matcher:
    def __init__(self) -> None:
        self.done = [Token("EDGE", "", 0)]
        self.levels = [_Level(self.done[0])]
        self.closed = self.levels[0]

    @property
    def inside(self) -> str:
        return self.levels[-1].opening.text

    @property
    def after_operand(self) -> bool:
        # The sign in (z)_+ ends an operand too.
        return self.done[-1].type in ENDS_OPERAND or [t.text for t in self.done[-2:]] == ["_", "+"]

    def take(self, token: Token, after: Token) -> None:
        if token.type == "BAR":
            self._bar(token, after)
        elif token.type == "OPEN" or (token.text == "<" and self._opens_angle(token)):
            self._open(token)
        elif token.type == "_CLOSE":
            self._close(token)
        elif token.text == ">" and self.inside == "<":
            self._close(replace(token, text="<"))
        elif token.type == "COMMA":
            self._comma(token, after)
        else:
            if token.type == "RELATION":
                self._note_new_test()
            self.levels[-1].has_relation |= token.type == "RELATION" or token.text in RELATIONS
            self.done.append(token)

    def _note_new_test(self) -> None:
        """The comma of ``a<1,0<b`` is no decimal one, as it has a test on each side."""
        level = self.levels[-1]
        if level.has_relation and level.commas and level.commas[-1][0] is self.done[-2]:
            level.commas[-1] = (self.done[-2], "")

    def _comma(self, comma: Token, after: Token) -> None:
        before = self.done[-1]
        if (before.text, after.type) == ("{", "_CLOSE"):
            raise Fault("This is a decimal comma. Use a point, as in 0.5.", comma.at)
        is_decimal = (before.text + after.text).isdigit() and not comma.spaced
        look = "spaced" if after.spaced else "decimal" if is_decimal else ""
        self.levels[-1].commas.append((comma, look if comma.text == "," else ""))
        self.done.append(comma)

    def _opens_angle(self, token: Token) -> bool:
        return token.type == "RELATION" and not self.after_operand

    def _open(self, token: Token) -> None:
        if len(self.levels) > MAX_NESTING:
            raise too_deep(token.at)
        before, opening = self.done[-1], replace(token, type="OPEN")
        is_interval = before.text == "in" and token.text in "(["
        is_call = before.type in ("FUNCTION", "RELATION") and before.text not in ("sum", "prod")
        self.levels.append(_Level(opening, is_interval, before.text in RELATIONS, is_call))
        self.done.append(opening)

    def _close(self, token: Token) -> None:
        if len(self.levels) == 1:
            raise Fault("This bracket closes nothing. Remove it, or open it earlier.", token.at)
        self.closed = self.levels.pop()
        self.closed.refuse_decimal_comma()
        opening = self.closed.opening
        if self.closed.is_interval and token.text in "([":
            opening.text += _CLOSING[token.text]
        elif opening.text != token.text:
            wanted = _CLOSING.get(opening.text, opening.text)
            raise Fault(f"The brackets do not match. A '{wanted}' must come first.", token.at)
        self.levels[-1].has_relation |= self.closed.has_relation
        self.done.append(replace(token, type="_CLOSE"))

    def _bar(self, bar: Token, after: Token) -> None:
        single = replace(bar, text="|")
        if not self.after_operand:
            self._open(bar)
        elif self.inside == bar.text:
            self._close(bar)
        elif self.inside == "|" and len(self.levels) > 1:
            self._close(single)
            self._bar(single, after)
        elif self.inside == "||" and after.type not in STARTS_OPERAND:
            self._split_opening()
            self._close(single)
        elif self._joins_conditions(bar, after):
            self.done.append(replace(bar, type="_OR"))
        else:
            self._open(bar)

    def _split_opening(self) -> None:
        """Take the start of ``||a| - b|`` for two bars after all."""
        opening = self.levels[-1].opening
        opening.text = "|"
        place = next(k for k in reversed(range(len(self.done))) if self.done[k] is opening)
        self.done.insert(place, replace(opening))
        self.levels.append(_Level(opening))

    def _joins_conditions(self, bar: Token, after: Token) -> bool:
        follows_condition = self.done[-1].type == "_CLOSE" and self.closed.has_relation
        is_spaced = bar.spaced and after.spaced and self.levels[-1].has_relation
        return is_spaced or (follows_condition and self.closed.opening.text == "(")
