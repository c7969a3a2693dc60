"""Subscripts and superscripts, in either order."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from symloss.reading.faults import Fault
from symloss.reading.syntax.calls import method_call
from symloss.reading.syntax.spelling import GREEK, PRIME
from symloss.reading.syntax.terms import Term, call, number
from symloss.reading.syntax.words import Token

_COSTS = ("a", "b", "c", "C", "w", "alpha", "beta", "gamma", "lambda", "pi")
"""Letters whose subscript + may name the positive class."""


class Script(NamedTuple):
    """A subscript, a superscript, or a method such as ``.sum()``."""

    mark: Token
    term: Term
    negative: bool
    bracket: str
    """The bracket round it, if any."""

    @property
    def signed(self) -> Term:
        return call("*", number(-1), self.term) if self.negative else self.term


def scripted(base: Term, scripts: Sequence[Script], bracket: str) -> Term:
    """Apply scripts to a base that stands in ``bracket``. Powers group from the right."""
    tower, negatives = [base], [False]
    for script in scripts:
        if script.mark.type == "POWER":
            tower.append(script.term)
            negatives.append(script.negative)
        elif script.mark.type.endswith("METHOD"):
            tower[-1] = method_call(script.mark.text, tower[-1], script.term.parts)
        else:
            level = 0 if _passes_to_base(tower, scripts, script, bracket) else -1
            on_base = level == 0 or len(tower) == 1
            tower[level] = _subscripted(tower[level], script, bracket if on_base else "")
    result = None
    for term, negative in zip(reversed(tower), reversed(negatives), strict=True):
        result = term if result is None else call("^", term, result)
        result = call("*", number(-1), result) if negative else result
    assert result is not None
    return result


def _passes_to_base(
    tower: list[Term], scripts: Sequence[Script], script: Script, bracket: str
) -> bool:
    """In ``p^2_i`` the subscript is p's, and in ``p_i^w_i`` it is w's."""
    if len(tower) != 2 or scripts[0].mark.type != "POWER" or script.bracket == "[":
        return False
    if script.mark.latex and tower[0].kind == "name" and tower[0].value != "e":
        return True
    if scripts[0].bracket or tower[1].kind != "name" or bracket == "||":
        return True
    if tower[0].kind != "name" or tower[0].value == "e":
        return False
    below, above = tower[0].value, tower[1].value
    is_one_name = script.term == number(0) or len(str(script.term.value)) > 1
    if is_one_name or (len(above) > 1 and above not in GREEK):
        return False
    message = f"This subscript may belong to {below} or to {above}."
    raise Fault(f"{message} Write {below}_i^{above} or {below}^({above}_i).", script.mark.at)


def _subscripted(base: Term, script: Script, bracket: str) -> Term:
    label = script.term
    if label == Term("name", "+"):
        if base.kind == "name" and not bracket and base.value in _COSTS:
            raise Fault(
                "This may be a name or a positive part. Add brackets, or rename it.", base.at
            )
        return call("relu", base)
    if bracket in ("|", "||"):
        return call("norm", base.parts[0], _order(label), at=base.at)
    if script.bracket == "(" or label.value == "-":
        advice = "A sort is a sum under a condition, as in sum_{j: p_j >= p_i}."
        raise Fault(f"Cannot read this subscript. {advice}", script.mark.at)
    if base == Term("name", "delta") and (pair := _two_indices(label)):
        return call("kronecker", *pair, at=base.at)
    if base.kind == "name" and label.kind == "list" and label.parts[0].kind == "number":
        # In B_{2,i} the number is part of the name.
        base = Term("name", f"{base.value}{label.parts[0].value}_row", at=base.at)
        label = label.parts[1] if len(label.parts) == 2 else label
    is_word = len(str(label.value).removesuffix(PRIME)) > 1
    if base.kind == label.kind == "name" and is_word and script.bracket != "[":
        joint = "" if label.value.isdigit() else "_"
        return Term("name", f"{base.value}{joint}{label.value}", at=base.at)
    return Term("entry", None, (base, label), base.at)


def _two_indices(label: Term) -> list[Term]:
    """Return the indices of Kronecker's delta, as in ``ij`` or ``k,y``."""
    is_plain = all(part.kind == "name" for part in label.parts) and label.value in ("*", "", "{")
    letters = "".join(label.names()) if is_plain or label.kind == "name" else ""
    is_pair = len(letters) == len(set(letters) & set("cijkly")) == 2
    return [Term("name", letter, at=label.at) for letter in letters] if is_pair else []


def _order(label: Term) -> Term:
    """Return the order of a norm, which may be given as the name of its space."""
    is_scripted = label.kind == "entry" or label.is_call("^")
    if is_scripted and label.parts[0].value in ("ell", "l", "L"):
        return label.parts[1]
    if label.kind == "name" and re.fullmatch("L[0-9]", label.value):
        return number(int(label.value[1:]))
    if label.kind == "name" and label.value in ("F", "TV"):
        raise Fault("Give the order of this norm as a number.", label.at)
    return Term("name", "oo", at=label.at) if label == Term("name", "max") else label
